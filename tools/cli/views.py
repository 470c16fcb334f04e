"""How results look in the terminal."""

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

import click

from lorelog.projections.text.moments import local
from lorelog.tools.cli.output import bold, dim, indented, line, plural, safe, table

if TYPE_CHECKING:
    from lorelog.projections.queries.chats import Chat
    from lorelog.projections.queries.entries import Entry
    from lorelog.projections.queries.links import Links
    from lorelog.projections.queries.pages import Message
    from lorelog.projections.queries.passages import Passage
    from lorelog.projections.queries.people import Profile
    from lorelog.projections.queries.results import File, Result, Results


def ref(text: str) -> str:
    return click.style(line(text), fg="cyan")


def _highlighted(result: "Result") -> str:
    pieces, done = [], 0
    for start, end in result.highlights:
        pieces += [
            safe(result.snippet[done:start]),
            click.style(safe(result.snippet[start:end]), fg="yellow", bold=True),
        ]
        done = end
    return "".join(pieces) + safe(result.snippet[done:])


def _files(files: Sequence["File"]) -> Iterator[str]:
    return (f"  + {line(file.name)}  {dim(file.path or 'not on disk')}" for file in files)


def result(found: "Result") -> Iterator[str]:
    notes = [
        f"{found.matches}{'+' * found.more_matches} matches" * (found.matches > 1),
        "by meaning" if found.found_by == ["meaning"] else "partial" * found.partial,
        found.kind.replace("_", " ") * (found.kind not in ("text", "document", "entry")),
    ]
    who = [found.author] * found.ref.startswith("msg:")
    title = f"{found.title} › {found.heading}" if found.heading and found.heading != found.title else found.title
    yield f"{bold(title)}  {dim(' · '.join([found.source, *who, local(found.ts), *filter(None, notes)]))}"
    if text := safe(found.text) if isinstance(found.text, str) else _highlighted(found).strip():
        yield indented(text)
    yield from _files(found.attachments)
    yield f"  {ref(found.ref)}\n"


def results(found: "Results") -> Iterator[str]:
    if found.notice:
        yield safe(found.notice) + "\n" * bool(found.results)
    for one in found.results:
        yield from result(one)


def message(shown: "Message", *, is_main: bool = False) -> Iterator[str]:
    notes = [local(shown.ts), shown.kind * (shown.kind != "text"), "edited" * bool(shown.edited)]
    notes += [
        f"forwarded from {shown.forwarded_from}" * bool(shown.forwarded_from),
        f"reply to {shown.reply_to}" * bool(shown.reply_to),
    ]
    yield f"{'▶ ' * is_main}{bold(shown.author)}  {dim(' · '.join(filter(None, notes)))}  {ref(shown.ref)}"
    if shown.subject:
        yield f"  {dim('Subject:')} {line(shown.subject)}"
    if shown.text:
        yield indented(safe(shown.text))
    yield from _files(shown.attachments)
    yield ""


def chats(listed: Sequence["Chat"]) -> Iterator[str]:
    rows = [
        (
            local(chat.last_ts),
            chat.source,
            f"{chat.messages:,}",
            chat.title[:50] + " (hidden)" * chat.archived,
            chat.ref,
        )
        for chat in listed
    ]
    return table(("last", "source", "messages", "title", "ref"), rows, "No chats. `lorelog import` brings them in.")


def entry(shown: "Entry", *, with_evidence: bool = False) -> Iterator[str]:
    notes = [
        shown.status,
        local(shown.ts),
        shown.due and f"due {shown.due}",
        shown.client and f"proposed by {shown.client}",
    ]
    notes += [shown.superseded_by and f"replaced by {shown.superseded_by}"]
    yield f"{ref(shown.ref)}  {dim(' · '.join(filter(None, notes)))}"
    yield indented(safe(shown.text))
    for label, targets in (("about", shown.about), ("members", shown.members)):
        if targets:
            yield f"  {dim(label + ':')} {' '.join(map(ref, targets))}"
    for cited in shown.cited:
        change = "" if cited.state == "unchanged" else click.style(f"  {cited.state} since it was cited", fg="red")
        yield f"  {dim('evidence:')} {ref(cited.ref)} {dim(cited.author or '')}{change}"
        if with_evidence and cited.text:
            yield indented(safe(cited.text), "    │ ")
    yield ""


def entries(listed: Sequence["Entry"], empty: str, *, with_evidence: bool = False) -> Iterator[str]:
    yield from (row for one in listed for row in entry(one, with_evidence=with_evidence))
    yield from [] if listed else [empty]


def links(found: "Links") -> Iterator[str]:
    for link in found.out:
        yield (
            f"→ {line(link.text)}  {ref(link.target) if link.target else dim(' '.join([link.state, *link.candidates]))}"
        )
    yield from (f"← {line(link.title)}  {ref(link.source)}" for link in found.incoming)


def profile(person: "Profile") -> Iterator[str]:
    yield f"{bold(person.name)}  {ref(person.ref)}  {dim(' '.join('#' + tag for tag in person.tags))}"
    yield from (f"  {ref(contact)}" for contact in person.contacts)
    if others := [name for name in (*person.names, *person.addresses) if name != person.name]:
        yield f"  {dim('also:')} {line(', '.join(others))}"
    yield from (f"  ← {line(link.title)}  {ref(link.source)}" for link in (*person.member_of, *person.notes))
    yield ""
    yield from (row for one in (*person.facts, *person.tasks) for row in entry(one))
    yield from (row for one in person.latest for row in result(one))


def passages(found: Sequence["Passage"]) -> Iterator[str]:
    conversation = None
    for passage in found:
        if passage.conversation_id != conversation:
            yield "\n" * (conversation is not None) + bold(passage.title)
        conversation = passage.conversation_id
        yield f"{line(passage.author)}  {dim(local(passage.ts) + ' · part' * passage.is_cut)}  {ref(passage.ref)}"
        yield indented(safe(passage.text), "> ")


def counted(**counts: int) -> str:
    return ", ".join(plural(number, noun) for noun, number in counts.items())
