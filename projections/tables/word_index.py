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
from lorelog.projections.text.content import Details, Kind

# A word that the text has more than once; one that it only quotes, or has inside an identifier; one of its speaker.
REPEATED, FAINT, SPEAKER = "¶", "¦", "§"
# A word of a note's title.
TITLE = "¤"

_TABLES = """
CREATE VIRTUAL TABLE words USING fts5(tokens, content='', columnsize=0, tokenize="ascii tokenchars '+#'");
INSERT INTO words(words, rank) VALUES ('hashsize', 33554432), ('automerge', 8), ('pgsz', 4000);
CREATE VIRTUAL TABLE vocabulary USING fts5vocab(words, row);
"""
_CACHED, _FEW_TOKENS = 300_000, 30
_ASIDE = "\0"


def _signed(sign: str, tokens: Sequence[str]) -> str:
    return f" {sign}{f' {sign}'.join(tokens)}" if tokens else ""


@lru_cache(1000)
def _speaker(name: str) -> str:
    return _signed(SPEAKER, words.tokens(name).split())


class _Chunks(dict[str, str]):
    """The tokens of each run of text between spaces, and then those of its identifiers' parts between two `_ASIDE`s."""

    def __missing__(self, chunk: str) -> str:
        found = " ".join(map(words.stem, words.split(chunk)))
        if parts := identifiers.tokens(chunk):
            found += _ASIDE + _signed(FAINT, parts) + _ASIDE
        if len(chunk) < 200:
            if len(self) >= _CACHED:
                self.clear()
            self[chunk] = found
        return found


_chunk_tokens = _Chunks().__getitem__


def indexed(source: str, text: str, details: Details, speaker: str) -> str:
    """All tokens of one version."""
    own, quoted = content.own_and_quoted(source, text, details)
    # Parts go to the end, so that they break no phrase.
    pieces = " ".join(map(_chunk_tokens, own.split())).split(_ASIDE)
    tokens, parts = "".join(pieces[::2]), dict.fromkeys(pieces[1::2])
    faint = _signed(FAINT, words.tokens(quoted).split()) if quoted else ""
    title = _signed(TITLE, words.tokens(details.file_title).split()) if details.path else ""
    return "".join([tokens, _repeated(tokens.split()), faint, _speaker(speaker), title, *parts])


def _rows(versions: Sequence[Version]) -> Iterator[tuple[int, str]]:
    for one in sorted(versions, key=lambda version: version.place):  # FTS5 starts a new segment when ids go down
        if one.kind != Kind.proposal:
            yield one.place, indexed(one.source, one.text, one.details, one.speaker)


def _repeated(tokens: list[str]) -> str:
    if len(tokens) < _FEW_TOKENS and len(set(tokens)) == len(tokens):
        return ""
    return _signed(REPEATED, [token for token, count in Counter(tokens).items() if count > 1])


def _add(db: Database, versions: Sequence[Version]) -> None:
    db.executemany("INSERT INTO words(rowid, tokens) VALUES (?,?)", _rows(versions))


def _forget(db: Database, versions: Sequence[Version]) -> None:
    db.executemany("INSERT INTO words(words, rowid, tokens) VALUES ('delete',?,?)", _rows(versions))


_CONTENTS = {"search": "SELECT * FROM vocabulary"}
PROJECTION = Projection(tables=_TABLES, version=words.VERSION, contents=_CONTENTS, add=_add, forget=_forget)
