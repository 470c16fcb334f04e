"""How results look in the terminal."""

from collections.abc import Iterator, Sequence

import click

from lorelog.projections.queries.chats import Chat
from lorelog.projections.queries.entries import Entry
from lorelog.projections.queries.links import Links
from lorelog.projections.queries.pages import Message, origins
from lorelog.projections.queries.passages import Passage
from lorelog.projections.queries.people import Profile
from lorelog.projections.queries.results import SHOWN_BY_DEFAULT, File, Result, Results, matches_in
from lorelog.projections.text.moments import local
from lorelog.tools.cli.output import bold, dim, indented, line, notes, safe, table
from lorelog.tools.wording import plural

_QUOTED = "as the agent quoted it: it is tied to no message so far"


def ref(text: str) -> str:
    return click.style(line(text), fg="cyan")


def _highlighted(result: Result) -> str:
    pieces, done = [], 0
    for start, end in result.highlights:
        pieces.append(safe(result.snippet[done:start]))
        pieces.append(click.style(safe(result.snippet[start:end]), fg="yellow", bold=True))
        done = end
    return "".join(pieces) + safe(result.snippet[done:])


def _files(files: Sequence[File]) -> Iterator[str]:
    return (f"  + {line(file.name)}  {dim('kept' if file.kept else file.path or 'not on disk')}" for file in files)


def result(found: Result) -> Iterator[str]:
    title = f"{found.title} › {found.heading}" if found.heading and found.heading != found.title else found.title
    title = f"{found.parent_title} › {title}" if found.parent else title
    author, work = (
        found.ref.startswith("msg:") and found.author,
        found.kind not in SHOWN_BY_DEFAULT and found.kind.replace("_", " "),
    )
    how = "by meaning" if found.found_by == ["meaning"] else found.partial and "partial"
    attached = found.from_attachment and not isinstance(found.text, str) and "from an attachment"
    yield f"{bold(title)}  {notes(found.source, author, local(found.ts), matches_in(found), how, work, attached)}"
    if text := safe(found.text) if isinstance(found.text, str) else _highlighted(found).strip():
        yield indented(text)
    yield from _files(found.attachments)
    if isinstance(found.features, dict):
        parts = " ".join(f"{part:+.2f} {name}" for name, part in found.features.items())
        yield "  " + dim(f"score {found.score:.2f} = {parts}")
    yield f"  {ref(found.ref)}\n"


def results(found: Results) -> Iterator[str]:
    if found.notice:
        yield f"{safe(found.notice)}\n" if found.results else safe(found.notice)
    for one in found.results:
        yield from result(one)
    if found.next_offset:
        yield dim(more(found.next_offset))


def more(offset: int) -> str:
    return f"More follow. To go on, add --offset {offset}."


def message(shown: Message, *, is_main: bool = False) -> Iterator[str]:
    about = notes(local(shown.ts), shown.kind != "text" and shown.kind, shown.edited and "edited", *origins(shown))
    yield f"{'▶ ' if is_main else ''}{bold(shown.author)}  {about}  {ref(shown.ref)}"
    if shown.subject:
        yield f"  {dim('Subject:')} {line(shown.subject)}"
    if shown.text:
        yield indented(safe(shown.text))
    yield from _files(shown.attachments)
    yield ""


def chats(listed: Sequence[Chat]) -> Iterator[str]:
    rows = []
    for chat in listed:
        title = f"{chat.title[:50]} (hidden)" if chat.archived else chat.title[:50]
        title += f" (+{plural(chat.subagents, 'subagent')})" if chat.subagents else ""
        rows.append((local(chat.last_ts), chat.source, f"{chat.messages:,}", title, chat.ref))
    return table(("last", "source", "messages", "title", "ref"), rows, "No chats. `lorelog import` brings them in.")


def entry(shown: Entry, *, with_evidence: bool = False) -> Iterator[str]:
    facts = ("due", shown.due), ("proposed by", shown.client), ("replaced by", shown.superseded_by)
    known = [f"{label} {value}" for label, value in facts if value]
    yield f"{ref(shown.ref)}  {notes(shown.status, local(shown.ts), *known)}"
    yield indented(safe(shown.text))
    for label, targets in (("about", shown.about), ("members", shown.members)):
        if targets:
            yield f"  {dim(label + ':')} {' '.join(map(ref, targets))}"
    for cited in shown.cited:
        state = _QUOTED if cited.state == "quoted" else f"{cited.state} since it was cited"
        change = "" if cited.state == "unchanged" else click.style(f"  {state}", fg="red")
        yield f"  {dim('evidence:')} {ref(cited.ref)} {dim(cited.author or '')}{change}"
        if with_evidence and cited.text:
            yield indented(safe(cited.text), "    │ ")
    yield ""


def entries(listed: Sequence[Entry], empty: str, *, with_evidence: bool = False) -> Iterator[str]:
    yield from (row for one in listed for row in entry(one, with_evidence=with_evidence))
    if not listed:
        yield empty


def links(found: Links) -> Iterator[str]:
    for link in found.out:
        target = ref(link.target) if link.target else dim(" ".join([link.state, *link.candidates]))
        yield f"→ {line(link.text)}  {target}"
    yield from (f"← {line(link.title)}  {ref(link.source)}" for link in found.incoming)


def profile(person: Profile) -> Iterator[str]:
    yield f"{bold(person.name)}  {ref(person.ref)}  {dim(' '.join('#' + tag for tag in person.tags))}"
    yield from (f"  {ref(contact)}" for contact in person.contacts)
    if others := [name for name in (*person.names, *person.addresses) if name != person.name]:
        yield f"  {dim('also:')} {line(', '.join(others))}"
    yield from (f"  ← {line(link.title)}  {ref(link.source)}" for link in (*person.member_of, *person.notes))
    yield ""
    yield from (row for one in (*person.facts, *person.tasks) for row in entry(one))
    yield from (row for one in person.latest for row in result(one))


def passages(found: Sequence[Passage]) -> Iterator[str]:
    conversation = None
    for passage in found:
        if passage.conversation_id != conversation:
            yield f"\n{bold(passage.title)}" if conversation else bold(passage.title)
        conversation = passage.conversation_id
        about = notes(
            local(passage.ts), passage.kind not in SHOWN_BY_DEFAULT and passage.kind, passage.is_cut and "part"
        )
        yield f"{line(passage.author)}  {about}  {ref(passage.ref)}"
        yield indented(safe(passage.text), "> ")
