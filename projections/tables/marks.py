"""Marks: small values set on a ref, such as a title, a tag or a decision. The latest by clock holds."""

from collections.abc import Iterable, Iterator

from lorelog.eventlog import events, refs
from lorelog.eventlog.events import Description, Event
from lorelog.projections import sql
from lorelog.projections.tables import Projection
from lorelog.projections.text import words

_TABLES = """
CREATE TABLE marks(
    topic TEXT, subject TEXT, name TEXT, value TEXT, key INT, ts INT, since INT, until INT, device TEXT, position INT);
CREATE INDEX marks_by_subject ON marks(topic, subject, name);
CREATE INDEX marks_by_name ON marks(topic, name);
CREATE INDEX marks_by_key ON marks(key);
"""

_OnPeople = events.ContactLinked | events.ContactsToldApart | events.NameChosen
_Choice = events.ChatHidden | events.TagSet | events.ProposalDecided | events.DecisionUndone
MarkEvent = Description | _OnPeople | _Choice | events.ItemDeleted | events.ItemRestored


def of_event(event: Event) -> Iterator[tuple[str, str, str]]:
    """Topic, name and value. An empty value takes the mark off."""
    match event:
        case events.ChatSeen():
            fields = ("title", event.title), ("project", event.project), ("parent", event.parent)
            in_git = ("branch", event.branch), ("repository", event.repository), ("worktree", event.worktree)
            yield from ((topic, "", text) for topic, text in (*fields, *in_git) if text)
            yield from (("tokens", used.model, f"{used.input} {used.output} {used.cached}") for used in event.tokens)
            if event.untitled:
                yield "title", "", ""
            if event.alias:
                yield "alias", event.alias, "1"
        case events.ContactSeen():
            yield "person", refs.person_of(event.ref), "1"
            yield "contact", "", event.name or event.ref.rpartition("/")[2]
            yield from (("called", words.name_key(name), name) for name in (event.name, *event.nicknames) if name)
            yield from (("address", address, address) for address in event.addresses)
        case events.ChatHidden():
            yield "hidden", "", "1" if event.hidden else ""
        case events.TagSet():
            yield "tag", words.name_key(event.tag), event.tag if event.present else ""
        case events.ContactLinked():
            yield "link", "", event.to
        case events.ContactsToldApart():
            yield "apart", str(event.other), "1" if event.apart else ""
        case events.NameChosen():
            yield "choice", f"{event.note}|{words.name_key(event.name)}", "" if event.undone else "1"
        case events.ProposalDecided():
            yield "decision", "", "accepted" if event.accepted else "rejected"
        case events.DecisionUndone():
            yield "decision", "", ""
        case events.ItemDeleted():
            yield "trash", "", event.label or event.ref
        case events.ItemRestored():
            yield "trash", "", ""


def happened(event: Event) -> int:
    """When the marked thing happened, for erasures that reach up to a moment."""
    if isinstance(event, Description):
        return sql.milliseconds(event.ts) if event.ts else 0
    return event.clock // 1000


def _apply(db: sql.Database, event: Event) -> None:
    if isinstance(event, MarkEvent):
        origin = refs.key(event.ref), happened(event), event.clock, event.device, event.position
        for topic, name, value in dict.fromkeys(of_event(event)):
            db.execute("INSERT INTO marks VALUES (?,?,?,?,?,?,?,NULL,?,?)", (topic, event.ref, name, value, *origin))
            _settle(db, topic, event.ref, name)


def remove(db: sql.Database, rowids: Iterable[int]) -> None:
    query = "DELETE FROM marks WHERE rowid IN carray(?) RETURNING topic, subject, name"
    for topic, subject, name in set(sql.rows(db, query, sql.each(rowids))):
        _settle(db, topic, subject, name)


def _settle(db: sql.Database, topic: str, subject: str, name: str) -> None:
    query = "SELECT rowid, since FROM marks WHERE (topic, subject, name) = (?,?,?) ORDER BY since, device, value"
    found = list(sql.rows(db, query, topic, subject, name))
    untils = [*(since for _, since in found[1:]), None]
    changes = [(until, rowid) for until, (rowid, _) in zip(untils, found, strict=False)]
    db.executemany("UPDATE marks SET until = ?1 WHERE rowid = ?2 AND until IS NOT ?1", changes)


def has(db: sql.Database, ref: str) -> bool:
    return bool(sql.value(db, "SELECT 1 FROM marks WHERE key = ?", refs.key(ref)))


def trashed_keys(db: sql.Database, among: Iterable[int]) -> list[int]:
    if not sql.value(db, "SELECT 1 FROM marks WHERE topic = 'trash'"):
        return []
    query = "SELECT key FROM marks WHERE key IN carray(?) AND +topic = 'trash' AND until IS NULL AND value != ''"
    return sql.column(db, query, sql.each(among))


PROJECTION = Projection(tables=_TABLES, contents={"marks": "SELECT * FROM marks"}, apply=_apply)
