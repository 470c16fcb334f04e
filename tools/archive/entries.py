"""Writing entries and tags, proposing, and deciding on proposals."""

import os
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from typing import Any

import msgspec

from lorelog.eventlog import refs, wall_clock
from lorelog.eventlog.errors import BadRequest, LorelogError, NotFound, Stale
from lorelog.eventlog.events import (
    ActionProposed,
    DecisionUndone,
    EntryWithdrawn,
    EntryWritten,
    Event,
    FactProposed,
    MemoryProposed,
    NoteProposed,
    ProposalDecided,
    QuoteGiven,
    TagSet,
)
from lorelog.projections.queries import entries, pages, quotes, subjects
from lorelog.projections.queries.entries import Entry
from lorelog.projections.queries.links import Graph
from lorelog.projections.queries.projects import Projects
from lorelog.projections.queries.view import Item, View
from lorelog.projections.tables import erasures
from lorelog.projections.text import moments, words
from lorelog.projections.text.content import Kind
from lorelog.tools.home.meaning import Meaning
from lorelog.tools.home.store import AsOf, Store

MAX_PROPOSAL_CHARACTERS = 10_000
MAX_NOTE_CHARACTERS = 100_000
MAX_OPEN_PROPOSALS = 5000
MAX_REFS = 100
_PROPOSALS = {"fact": FactProposed, "memory": MemoryProposed, "action": ActionProposed, "note": NoteProposed}
_QUOTATION_MARKS = "\"'“”„«»‘’"
# More words than this are a quotation, even if a chat's title has them.
_LONGEST_NAME = 3
_NOT_DECIDED = "{} is not a proposal that was accepted or rejected. `lorelog proposals list --status all` shows those."


class Proposal(msgspec.Struct):
    ref: str
    status: str
    repeated: bool
    # How many of its quotations no message has so far.
    untied: int = 0


def _few(names: Sequence[str]) -> Sequence[str]:
    if len(names) > MAX_REFS:
        raise BadRequest(f"{len(names)} refs were given, and the limit is {MAX_REFS}. Name the most telling ones.")
    return names


def _existing(view: View, names: Sequence[str]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(subjects.resolve(view, name) for name in _few(names)))


def _apart(evidence: Sequence[str]) -> Iterator[str]:
    """Refs come in brackets or backticks, and several in one text. Those are not quotations."""
    for given in evidence:
        named = re.findall(refs.PATTERN, given)
        yield from named if named and not words.split(re.sub(refs.PATTERN, " ", given)) else [given.strip()]


def _quotation(view: View, given: str) -> str | None:
    """The words, if that is what a piece of evidence is."""
    bare = given.strip(_QUOTATION_MARKS).strip()
    if re.fullmatch(refs.PATTERN, bare):
        return None
    if bare == given and len(bare.split()) <= _LONGEST_NAME:
        with suppress(NotFound):
            subjects.resolve(view, bare)
            return None
    # A garbled ref has several words too, but no spaces.
    count = len(words.split(bare)) if bare != given or " " in bare else 1
    if count < quotes.FEWEST_WORDS or len(bare) > MAX_PROPOSAL_CHARACTERS:
        step = "Give a ref from a search, or the user's whole sentence in quotation marks."
        raise BadRequest(f"{bare[:80]!r} is no ref, and too {'long' if bare[200:] else 'short'} to quote. {step}")
    return bare


def _project_entries(view: View, about: Sequence[str]) -> list[EntryWritten]:
    """A project folder gets its entry when the user first says that something is about it."""
    unwritten = (ref for ref in about if refs.kind(ref) == "project" and not view.item(ref))
    names = {ref: Projects(view).name_of(ref) for ref in unwritten}
    return [EntryWritten(ref=ref, ts=datetime.now(UTC), text=name) for ref, name in names.items() if name]


def _words(text: str) -> str:
    if not text.strip():
        raise BadRequest("The text is empty. Say what to keep.")
    return text


def _due(when: str | None) -> str:
    return moments.deadline(when).isoformat() if when else ""


def _as_event(item: Item, **changes: Any) -> EntryWritten:
    kept = {name: getattr(item.details, name) for name in ("about", "evidence", "members", "supersedes", "due", "done")}
    event = EntryWritten(ref=item.ref, ts=wall_clock.from_seconds(item.ts / 1000), text=item.text, **kept)
    return msgspec.structs.replace(event, **changes)


def _undoing(view: View, item: Item) -> list[Event]:
    known = entries.Entries(view)
    proposed = next((row for row in view.versions(item) if row.kind == Kind.proposal), None)
    if proposed is None or known.status(item) in ("proposed", "quoted"):
        raise LorelogError(_NOT_DECIDED.format(item.ref))
    undone: list[Event] = [DecisionUndone(ref=item.ref)]
    if entry := known.entry_of(item):
        first = _as_event(proposed)
        undone += [
            EntryWithdrawn(ref=entry.ref, ts=first.ts, text=first.text, about=first.about, evidence=first.evidence)
        ]
    return undone


class Entries:
    def __init__(self, store: Store, meaning: Meaning) -> None:
        self._store = store
        self._meaning = meaning

    def list(
        self, kind: str | None = None, *, status: str | None = None, about: str | None = None, as_of: AsOf = None
    ) -> Sequence[Entry]:
        subject = self._store.read(lambda view: _existing(view, [about])[0], as_of) if about else None
        return self._store.read(lambda view: entries.Entries(view).listed(kind, status, subject), as_of)

    def _refs(self, names: Sequence[str]) -> tuple[str, ...]:
        return self._store.read(lambda view: _existing(view, names)) if names else ()

    def get(self, ref: str) -> Entry:
        return self._store.read(lambda view: entries.Entries(view).describe(pages.item(view, ref)))

    def _write(self, entry: EntryWritten, *also: Event) -> Entry:
        self._store.record(*self._store.read(lambda view: _project_entries(view, entry.about)), entry, *also)
        self._meaning.catch_up_if_small()
        return self.get(entry.ref)

    def add(
        self,
        kind: str,
        text: str,
        *,
        about: Sequence[str] = (),
        evidence: Sequence[str] = (),
        members: Sequence[str] = (),
        supersedes: str | None = None,
        due: str | None = None,
        when: moments.When = None,
    ) -> Entry:
        if kind not in refs.ENTRY_KINDS or kind == "action":
            kinds = "note, task, memory, fact, organization, project or meeting"
            raise BadRequest(f"{kind!r} is not a kind of entry. Use {kinds}.")
        older = self._own(supersedes).ref if supersedes else ""
        if older and refs.kind(older) not in ("memory", "fact"):
            raise BadRequest(f"Only a memory or a fact can be superseded. Edit {supersedes} instead.")
        return self._write(
            EntryWritten(
                ref=f"{kind}:{refs.short_id(os.urandom(16).hex(), length=8)}",
                ts=moments.parse(when) or datetime.now(UTC),
                text=_words(text),
                about=self._refs(about),
                evidence=self._refs(evidence),
                members=self._refs(members),
                supersedes=older,
                due=_due(due),
            )
        )

    def _own(self, ref: str) -> Item:
        item = self._store.read(lambda view: pages.item(view, ref))
        if item.kind != Kind.entry:
            raise LorelogError(f"{ref} is not one of your entries, so it cannot be changed here.")
        return item

    def edit(
        self,
        ref: str,
        text: str | None = None,
        *,
        due: str | None = None,
        done: bool | None = None,
        add_members: Sequence[str] = (),
        remove_members: Sequence[str] = (),
    ) -> Entry:
        item = self._own(ref)
        added, removed = self._refs(add_members), (*self._refs(remove_members), *remove_members)
        members = tuple(member for member in dict.fromkeys([*item.details.members, *added]) if member not in removed)
        text = item.text if text is None else _words(text)
        due = item.details.due if due is None else _due(due)
        done = item.details.done if done is None else done
        return self._write(_as_event(item, text=text, due=due, done=done, members=members))

    def propose(self, kind: str, text: str, evidence: Sequence[str], about: Sequence[str] = ()) -> Proposal:
        """Each piece of evidence is a ref or a quotation. A quotation is tied to its message once that is imported."""
        if kind not in _PROPOSALS:
            raise BadRequest("The kind must be memory, fact, action or note.")
        if len(_words(text)) > (most := MAX_NOTE_CHARACTERS if kind == "note" else MAX_PROPOSAL_CHARACTERS):
            raise BadRequest(f"A proposed {kind} may have {most:,} characters. Shorten it.")
        if not evidence and kind != "note":
            raise BadRequest(
                "A proposal needs evidence: refs from a search, or the user's own words in quotation marks."
            )
        pieces = _few(list(_apart(evidence)))
        quoted = self._store.read(lambda view: [_quotation(view, given) for given in pieces])
        named = [given for given, said in zip(pieces, quoted, strict=True) if not said]
        cited, topics = self._refs(named), self._refs(about)
        # The same words get the same ref on every device, so a repeat is the same proposal.
        limited_to = self._store.client if self._store.config.client(self._store.client or "").scope.is_limited else ""
        ref = f"{kind}:{refs.short_id(kind, limited_to, ' '.join(words.fold(text).split()).rstrip('.!'), length=8)}"
        everything = self._store.view()
        if earlier := everything.item(ref):
            return Proposal(ref, entries.Entries(everything).status(earlier), True)
        if erasures.is_barred(everything.db, ref):
            return Proposal(ref, "rejected", True)
        if entries.undecided(everything) >= MAX_OPEN_PROPOSALS:
            step = "Propose no more until they are reviewed."
            raise LorelogError(f"{MAX_OPEN_PROPOSALS:,} proposals are waiting for the user. {step}")
        now = datetime.now(UTC)
        texts = {f"{refs.QUOTE}:{refs.short_id(ref, said, length=8)}": said for said in quoted if said}
        proposal = _PROPOSALS[kind](ref=ref, ts=now, text=text, evidence=(*cited, *texts), about=topics)
        self._store.record(*(QuoteGiven(ref=quote, ts=now, text=said) for quote, said in texts.items()), proposal)
        waiting = self._store.read(lambda view: sum(quotes.source(view, quote) is None for quote in texts))
        return Proposal(ref, "proposed", False, waiting)

    def proposals(self, status: str = "proposed", as_of: AsOf = None) -> Sequence[Entry]:
        found = self.list(status="all" if status == "accepted" else status, as_of=as_of)
        unwanted = ("proposed", "rejected") if status == "accepted" else ()
        return [entry for entry in found if entry.client is not None and entry.status not in unwanted]

    @contextmanager
    def _deciding(self, ref: str, was: str | None, *allowed: str) -> Iterator[Item]:
        """`was` is the status that the user saw. No other decision comes between that check and this one."""
        with self._store.deciding():
            item = self._store.read(lambda view: pages.item(view, ref))
            status = self._store.read(lambda view: entries.Entries(view).status(item))
            if was and status != was:
                raise Stale(f"{ref} is {status} by now, and no longer {was}. Nothing was changed: look at it again.")
            if allowed and status not in allowed:
                step = "`lorelog proposals list` shows the open ones."
                raise LorelogError(f"{ref} is not an open proposal: it is {status}. {step}")
            yield item

    def accept(
        self,
        ref: str,
        text: str | None = None,
        *,
        due: str | None = None,
        supersedes: str | None = None,
        was: str | None = None,
    ) -> Entry:
        """With `was`, only if that is still its status."""
        with self._deciding(ref, was, "proposed", "rejected") as item:
            own_ref = entries.task_of(item.ref) if refs.kind(item.ref) == "action" else item.ref
            older = self._own(supersedes).ref if supersedes else ""
            wording = item.text if text is None else _words(text)
            entry = _as_event(item, ref=own_ref, text=wording, due=_due(due), supersedes=older)
            return self._write(entry, ProposalDecided(ref=item.ref, accepted=True))

    def reject(self, ref: str, *, was: str | None = None) -> Entry:
        with self._deciding(ref, was, "proposed") as item:
            self._store.record(ProposalDecided(ref=item.ref, accepted=False))
        return self.get(ref)

    def undo(self, ref: str, *, was: str | None = None) -> Entry:
        """The proposal waits again, in the agent's words. What accepting it wrote stays in its history."""
        ref = self._store.read(lambda view: pages.item(view, ref)).ref
        proposal = "action:" + ref.removeprefix("task:") if refs.kind(ref) == "task" else ref
        if proposal != ref and not self._store.read(lambda view: view.item(proposal)):
            raise LorelogError(_NOT_DECIDED.format(ref))
        with self._deciding(proposal, was) as item:
            self._store.record(*self._store.read(lambda view: _undoing(view, item)))
        return self.get(item.ref)


class Tags:
    def __init__(self, store: Store) -> None:
        self._store = store

    def of(self, ref: str, as_of: AsOf = None) -> Sequence[str]:
        return self._store.read(lambda view: Graph(view).tags(pages.resolve(view, ref)), as_of)

    def all(self, as_of: AsOf = None) -> dict[str, list[str]]:
        return self._store.read(lambda view: Graph(view).all_tags(), as_of)

    def set(self, ref: str, tags: Sequence[str], *, present: bool = True) -> Sequence[str]:
        names = [_words(tag.strip().removeprefix("#")) for tag in tags]
        spellings = self._store.read(lambda view: Graph(view).spellings(pages.resolve(view, ref)))
        subjects = spellings[:1] if present else spellings
        self._store.record(*(TagSet(ref=subject, tag=name, present=present) for subject in subjects for name in names))
        left = self.of(ref)
        if not present and (written := {*map(words.name_key, names)} & {*map(words.name_key, left)}):
            raise LorelogError(f"#{written.pop()} is written in the text of {ref}. Remove it there.")
        return left
