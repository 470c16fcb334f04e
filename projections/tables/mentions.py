"""Mentions: the links, tags and names in each version of a note, as written. `links` resolves them when asked."""

import posixpath
from collections.abc import Iterator, Sequence

from lorelog.eventlog import refs, secrets
from lorelog.projections import sql
from lorelog.projections.tables import Projection, Version
from lorelog.projections.text import markdown, words
from lorelog.projections.text.content import Details, Kind

_TABLES = """
CREATE TABLE mentions(
    item INT, ordinal INT, kind TEXT, name TEXT, target TEXT, text TEXT, is_secret INT, PRIMARY KEY(item, ordinal))
    WITHOUT ROWID;
CREATE INDEX mentions_by_name ON mentions(kind, name);
"""
_WRITTEN = (Kind.document, Kind.entry)
# Kind, name, target and text.
Mention = tuple[str, str, str, str]


def file_key(path: str) -> str:
    """How a link finds a file: by its name alone, in any case, with `.md` left out."""
    return words.name_key(posixpath.basename(path)).removesuffix(".md")


def found(ref: str, kind: Kind, text: str, details: Details) -> Iterator[Mention]:
    if kind not in _WRITTEN:
        return
    if kind == Kind.document:
        yield "path", file_key(details.path), details.path, ""
    elif refs.kind(ref) in ("organization", "project"):
        yield "alias", words.name_key(text.partition("\n")[0]), "", ""
    related = ("about", details.about), ("evidence", details.evidence), ("member", details.members)
    for relation, targets in (*related, ("supersedes", [details.supersedes] if details.supersedes else [])):
        yield from ((relation, target, target, target) for target in targets)
    note = markdown.parse(text)
    yield from (("tag", words.name_key(tag), "", tag) for tag in note.tags)
    yield from (("alias", words.name_key(alias), "", alias) for alias in note.aliases)
    for link in note.links:
        yield link.kind, link.target if link.kind == "ref" else file_key(link.target), link.target, link.text


def _rows(version: Version) -> Iterator[tuple[object, ...]]:
    """A tag or a link may be a piece of a secret. It is one if the masked text lacks it."""
    own = list(found(version.ref, version.kind, version.text, version.details))
    masked = secrets.mask(version.text) if any(kind != "path" for kind, *_ in own) else version.text
    harmless = set(own if masked == version.text else found(version.ref, version.kind, masked, version.details))
    return ((version.id, number, *mention, mention not in harmless) for number, mention in enumerate(own))


def _add(db: sql.Database, versions: Sequence[Version]) -> None:
    rows = [row for version in versions if version.kind in _WRITTEN for row in _rows(version)]
    db.executemany("INSERT INTO mentions VALUES (?,?,?,?,?,?,?)", rows)


def _forget(db: sql.Database, versions: Sequence[Version]) -> None:
    db.execute("DELETE FROM mentions WHERE item IN carray(?)", (sql.each(version.id for version in versions),))


_CONTENTS = "SELECT key, since, ordinal, m.kind, name, target, text FROM mentions m LEFT JOIN items i ON i.id = m.item"
PROJECTION = Projection(
    tables=_TABLES, version=secrets.VERSION, contents={"links": _CONTENTS}, add=_add, forget=_forget
)
