"""The word index: FTS5 over the stems of every version, by its place.

FTS5 lists the rows of a token quickly, and tells anything more about a row slowly. So what ranking needs to know is
indexed as tokens of its own, with a sign before them that no text gives.
"""

from collections import Counter
from collections.abc import Iterator, Sequence
from functools import lru_cache

from lorelog.projections.sql import Database
from lorelog.projections.tables import Projection, Version
from lorelog.projections.text import content, identifiers, words
from lorelog.projections.text.content import Kind

# A word that the text has more than once; one that it only quotes, or has inside an identifier; one of its speaker.
REPEATED, FAINT, SPEAKER = "¶", "¦", "§"

_TABLES = """
CREATE VIRTUAL TABLE words USING fts5(tokens, content='', columnsize=0, tokenize="ascii tokenchars '+#'");
INSERT INTO words(words, rank) VALUES ('hashsize', 33554432), ('automerge', 8), ('pgsz', 4000);
CREATE VIRTUAL TABLE vocabulary USING fts5vocab(words, row);
"""
_CACHED = 300_000


def _signed(sign: str, tokens: Sequence[str]) -> str:
    return f" {sign}{f' {sign}'.join(tokens)}" if tokens else ""


@lru_cache(1000)
def _speaker(name: str) -> str:
    return _signed(SPEAKER, words.tokens(name).split())


class _Parts(dict[str, str]):
    """The tokens of the parts of identifiers, for each run of text between spaces."""

    def __missing__(self, chunk: str) -> str:
        is_plain = chunk.isalpha() and chunk[1:].islower()
        found = "" if is_plain else _signed(FAINT, identifiers.tokens(chunk))
        if len(chunk) < 200:
            if len(self) >= _CACHED:
                self.clear()
            self[chunk] = found
        return found


_parts = _Parts().__getitem__


def _rows(versions: Sequence[Version]) -> Iterator[tuple[int, str]]:
    for version in sorted(versions, key=lambda version: version.place):  # FTS5 starts a new segment when ids go down
        if version.kind != Kind.proposal:
            own, quoted = content.own_and_quoted(version.source, version.text, version.details)
            tokens = words.tokens(own)
            repeated = [token for token, count in Counter(tokens.split()).items() if count > 1]
            signed = (
                _signed(REPEATED, repeated),
                _signed(FAINT, words.tokens(quoted).split()),
                _speaker(version.speaker),
            )
            yield version.place, "".join([tokens, *signed, *map(_parts, dict.fromkeys(own.split()))])


def _add(db: Database, versions: Sequence[Version]) -> None:
    db.executemany("INSERT INTO words(rowid, tokens) VALUES (?,?)", _rows(versions))


def _forget(db: Database, versions: Sequence[Version]) -> None:
    db.executemany("INSERT INTO words(words, rowid, tokens) VALUES ('delete',?,?)", _rows(versions))


_CONTENTS = {"search": "SELECT * FROM vocabulary"}
PROJECTION = Projection(tables=_TABLES, version=words.VERSION, contents=_CONTENTS, add=_add, forget=_forget)
