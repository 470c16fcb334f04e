"""The user's own entries, and the proposals of agents."""

from datetime import datetime

import msgspec

from lorelog.eventlog import refs
from lorelog.projections import sql
from lorelog.projections.queries import quotes
from lorelog.projections.queries.links import Graph
from lorelog.projections.queries.selection import superseded
from lorelog.projections.queries.view import IN_CHAT, Item, View
from lorelog.projections.tables import items
from lorelog.projections.text.content import IS_PROPOSAL, Kind

OUT_OF_DATE = ("proposed", "rejected", "superseded", "accepted", "withdrawn")


class Evidence(msgspec.Struct):
    """`text` is what was cited; `state` is unchanged, edited, deleted, or quoted: it is tied to no message so far."""

    ref: str
    state: str
    text: str | None = None
    author: str | None = None
    ts: datetime | None = None
    # The agent's words, if it gave those and this is the message that has them.
    quoted: str | None = None


class Entry(msgspec.Struct):
    ref: str
    kind: str
    text: str
    status: str
    ts: datetime
    about: list[str]
    evidence: list[str]
    cited: list[Evidence]
    members: list[str]
    client: str | None
    due: str | None
    done: bool
    supersedes: str | None
    superseded_by: str | None


def task_of(action: str) -> str:
    return "task:" + action.partition(":")[2]


def waiting(view: View) -> list[int]:
    """The ids of the open proposals, newest first. It agrees with `Entries.status`, and loads no text."""
    query = f"""
        SELECT i.ref_end, i.id, {IS_PROPOSAL} FROM items i
        WHERE {IN_CHAT} AND {view.visible} ORDER BY i.ts DESC, i.since DESC"""
    found = list(sql.rows(view.db, query, items.ENTRIES))
    settled = {ref for ref, _, _ in view.marks("decision")}
    settled |= {ref.replace("task:", "action:") for ref, _, is_proposal in found if not is_proposal}
    return [
        number for ref, number, is_proposal in found if is_proposal and ref not in settled and refs.kind(ref) != "task"
    ]


def undecided(view: View) -> int:
    return len(waiting(view))


class Entries:
    def __init__(self, view: View) -> None:
        self.view = view
        self.graph = Graph(view)
        self._newer = superseded(view)

    def entry_of(self, proposal: Item) -> Item | None:
        """What accepting it wrote, if that still stands."""
        found = self.view.item(task_of(proposal.ref)) if refs.kind(proposal.ref) == "action" else proposal
        return found if found and found.kind == Kind.entry else None

    def status(self, item: Item) -> str:
        if quotes.is_quote(item.ref):
            return "quoted"
        if item.kind == Kind.proposal:
            if refs.kind(item.ref) == "task":
                return "withdrawn"
            if refs.kind(item.ref) == "action" and self.entry_of(item):
                return "accepted"
            return self.view.mark("decision", item.ref) or "proposed"
        if item.ref in self._newer:
            return "superseded"
        if refs.kind(item.ref) == "task":
            return "done" if item.details.done else "open"
        return "confirmed"

    def _quoted(self, ref: str) -> Evidence:
        quote = self.view.item(ref)
        if found := quotes.located(self.view, ref):
            (said, text), words = found, quote.text if quote else None
            return Evidence(said.ref, "unchanged", text, said.author or None, sql.moment(said.ts), words)
        return Evidence(ref, "quoted", quote.text, None, sql.moment(quote.ts)) if quote else Evidence(ref, "deleted")

    def _evidence(self, ref: str, cited_at: int) -> Evidence:
        if quotes.is_quote(ref):
            return self._quoted(ref)
        item = self.view.item(ref)
        if item is None:
            return Evidence(ref, "unchanged" if self.graph.canonical(ref) else "deleted")
        then = [row for row in self.view.versions(item) if row.since <= cited_at and row.until != row.since]
        cited = then[-1] if then else item
        state = "unchanged" if cited.digest == item.digest else "edited"
        return Evidence(ref, state, cited.text, item.author or None, sql.moment(item.ts))

    def _shown(self, targets: tuple[str, ...]) -> list[str]:
        """A limited reader does not learn the refs of things outside its scope."""
        if not self.view.scope.is_limited:
            return list(filter(None, targets))
        return [ref for ref in targets if ref and self.graph.canonical(quotes.tied(self.view, ref))]

    def describe(self, item: Item) -> Entry:
        details, rows = item.details, self.view.versions(item)
        evidence = self._shown(details.evidence)
        first_cited = {ref: min(row.since for row in [*rows, item] if ref in row.details.evidence) for ref in evidence}
        cited = {one.ref: one for one in (self._evidence(ref, clock) for ref, clock in first_cited.items())}
        newer = self.view.by_id([self._newer[item.ref]]) if item.ref in self._newer else {}
        return Entry(
            ref=item.ref,
            kind=refs.kind(item.ref),
            text=item.text,
            status=self.status(item),
            ts=sql.moment(item.ts),
            about=self._shown(details.about),
            evidence=list(cited),
            cited=list(cited.values()),
            members=self._shown(details.members),
            client=next((row.details.client for row in rows if row.details.client), None),
            due=details.due or None,
            done=details.done,
            supersedes=next(iter(self._shown((details.supersedes,))), None),
            superseded_by=next((found.ref for found in newer.values()), None),
        )

    def listed(self, kind: str | None = None, status: str | None = None, about: str | None = None) -> list[Entry]:
        """Newest first. Without a status, only what the user holds true or has to do; `all` lists everything."""
        subjects = set(self.graph.spellings(about)) if about else None
        found = []
        for item in self.view.items(IN_CHAT, items.ENTRIES, tail="ORDER BY i.ts DESC, i.since DESC"):
            is_about = subjects is None or not subjects.isdisjoint(item.details.about)
            if kind not in (None, refs.kind(item.ref)) or not is_about:
                continue
            held = self.status(item)
            if status in ("all", held) or (status is None and held not in OUT_OF_DATE):
                found.append(self.describe(item))
        return found
