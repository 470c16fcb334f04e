"""Mentions: the links, tags and names in each version of a note, as written. `links` resolves them when asked."""

import posixpath
from collections.abc import Iterable, Iterator

from lorelog.eventlog import refs
from lorelog.projections import sql
from lorelog.projections.sql import Database
from lorelog.projections.text import markdown, words
from lorelog.projections.text.content import Details, Kind

TABLES = """
CREATE TABLE mentions(item INT, ordinal INT, kind TEXT, name TEXT, target TEXT, text TEXT, PRIMARY KEY(item, ordinal))
    WITHOUT ROWID;
CREATE INDEX mentions_by_name ON mentions(kind, name);
"""


def file_key(path: str) -> str:
    """How a link finds a file: by its name alone, in any case, with `.md` left out."""
    return words.name_key(posixpath.basename(path)).removesuffix(".md")


def _found(kind: Kind, ref: str, text: str, details: Details) -> Iterator[tuple[str, str, str, str]]:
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


def add(db: Database, item: int, kind: Kind, ref: str, text: str, details: Details) -> None:
    if kind != Kind.proposal:
        found = [(item, n, *mention) for n, mention in enumerate(_found(kind, ref, text, details))]
        db.executemany("INSERT INTO mentions VALUES (?,?,?,?,?,?)", found)


def remove(db: Database, items: Iterable[int]) -> None:
    db.execute("DELETE FROM mentions WHERE item IN carray(?)", (sql.each(items),))
