"""The word index: FTS5 over the stems of every version, by its place.

FTS5 lists the rows of a token quickly, and tells anything more about a row slowly. So what ranking needs to know is
indexed as tokens of its own, with a sign before them that no text gives.
"""

from collections.abc import Iterator, Sequence
from functools import lru_cache

from lorelog.projections.sql import Database
from lorelog.projections.tables import Projection, Version
from lorelog.projections.text import content, identifiers, words
from lorelog.projections.text.content import Details, Kind

# A word that the text only quotes, or has inside an identifier; one of its speaker; one of a note's title.
FAINT, SPEAKER, TITLE = "¦", "§", "¤"

_TABLES = """
CREATE VIRTUAL TABLE words USING fts5(tokens, content='', columnsize=0, tokenize="ascii tokenchars '+#'");
INSERT INTO words(words, rank) VALUES ('hashsize', 25165824), ('automerge', 8), ('pgsz', 4000);
CREATE VIRTUAL TABLE vocabulary USING fts5vocab(words, row);
"""
_CACHED = 200_000
# For UTF-8. With fewer signs on them, more runs are alike. Those that stay bear on the words beside them.
_WITHOUT_PUNCTUATION = bytes(c if c > 127 or chr(c).isalnum() or chr(c) in "+#_\\" else ord(" ") for c in range(256))
_ASIDE = "\0"


def _signed(sign: str, tokens: Sequence[str]) -> str:
    return f" {sign}{f' {sign}'.join(tokens)}" if tokens else ""


@lru_cache(10_000)
def _speaker(name: str) -> str:
    return _signed(SPEAKER, words.tokens(name).split())


def _of_run(run: str) -> str:
    """Its tokens, and then those of its identifiers' parts between two `_ASIDE`s."""
    if run.isascii() and (run.isdigit() or (run.isalpha() and run[1:].islower())):  # as most are
        return words.stem(run.lower())
    tokens, parts = " ".join(map(words.stem, words.split(run))), identifiers.tokens(run)
    return tokens + _ASIDE + _signed(FAINT, parts) + _ASIDE if parts else tokens


class _Runs(dict[bytes, str]):
    """Most runs of text repeat, so a text costs little more than splitting it."""

    def __missing__(self, run: bytes) -> str:
        found = _of_run(run.decode())
        if len(run) < 200:
            if len(self) >= _CACHED:
                self.clear()
            self[run] = found
        return found


_run_tokens = _Runs().__getitem__


def _tokens(text: str) -> tuple[str, str]:
    """Those of its words, and those of its identifiers' parts. The parts are kept apart, to break no phrase."""
    tokens = " ".join(map(_run_tokens, text.encode().translate(_WITHOUT_PUNCTUATION).split()))
    if _ASIDE not in tokens:
        return tokens, ""
    pieces = tokens.split(_ASIDE)
    return "".join(pieces[::2]), "".join(dict.fromkeys(pieces[1::2]))


def indexed(source: str, text: str, details: Details, speaker: str) -> str:
    """All tokens of one version."""
    own, quoted = content.own_and_quoted(source, text, details)
    tokens, parts = _tokens(own)
    faint = _signed(FAINT, _tokens(quoted)[0].split()) if quoted else ""
    title = _signed(TITLE, words.tokens(details.file_title).split()) if details.path else ""
    return f"{tokens}{faint}{_speaker(speaker)}{title}{parts}"


def _rows(versions: Sequence[Version]) -> Iterator[tuple[int, str]]:
    """Versions come in the order of their places, which FTS5 needs: it starts a new segment when ids go down."""
    proposal = Kind.proposal
    for one in versions:
        if one.kind != proposal:
            yield one.place, indexed(one.source, one.text, one.details, one.speaker)


def _add(db: Database, versions: Sequence[Version]) -> None:
    db.executemany("INSERT INTO words(rowid, tokens) VALUES (?,?)", _rows(versions))


def _forget(db: Database, versions: Sequence[Version]) -> None:
    db.executemany("INSERT INTO words(words, rowid, tokens) VALUES ('delete',?,?)", _rows(versions))


_CONTENTS = {"search": "SELECT * FROM vocabulary"}
PROJECTION = Projection(tables=_TABLES, version=words.VERSION, contents=_CONTENTS, add=_add, forget=_forget)
