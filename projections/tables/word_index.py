"""The word index: the tokens of every version, in FTS5."""

from collections.abc import Iterator, Sequence

from lorelog.projections.sql import Database
from lorelog.projections.tables import Projection, Version
from lorelog.projections.text import words
from lorelog.projections.text.content import Kind

_TABLE = """
CREATE VIRTUAL TABLE {0} USING fts5(own, quoted, content='', columnsize=0, tokenize="ascii tokenchars '+#'");
INSERT INTO {0}({0}, rank) VALUES ('hashsize', 33554432), ('automerge', 8), ('pgsz', 4000);
CREATE VIRTUAL TABLE {0}_terms USING fts5vocab({0}, row);
"""
# Facets are left out, since they are row numbers.
_CONTENTS = (
    "SELECT * FROM (SELECT * FROM words_terms UNION ALL SELECT * FROM tool_words_terms) WHERE term NOT LIKE '§%'"
)


def facet(kind: str, value: object) -> str:
    """A token that no text gives. With it a filter narrows a search inside the word index."""
    return f"§{kind}{value}".replace("-", "").replace("_", "")


def _rows(versions: Sequence[Version]) -> Iterator[tuple[str, list[tuple[int, str, str]]]]:
    found: dict[str, list[tuple[int, str, str]]] = {"words": [], "tool_words": []}
    for version in versions:
        if version.kind != Kind.proposal:
            own, quoted = version.tokens
            row = version.id, f"{own} §c{version.chat} §s{version.sender} {facet('o', version.source)}", quoted
            found["words" if version.kind.is_searched else "tool_words"].append(row)
    return ((table, sorted(rows)) for table, rows in found.items())  # FTS5 starts a new segment whenever ids go down


def _add(db: Database, versions: Sequence[Version]) -> None:
    for table, rows in _rows(versions):
        db.executemany(f"INSERT INTO {table}(rowid, own, quoted) VALUES (?,?,?)", rows)


def _forget(db: Database, versions: Sequence[Version]) -> None:
    for table, rows in _rows(versions):
        db.executemany(f"INSERT INTO {table}({table}, rowid, own, quoted) VALUES ('delete',?,?,?)", rows)


_TABLES = _TABLE.format("words") + _TABLE.format("tool_words")
PROJECTION = Projection(tables=_TABLES, version=words.VERSION, contents={"search": _CONTENTS}, add=_add, forget=_forget)
