"""Long items, in pieces that each fit a page. A page or a snippet then costs the same, however long the item is.

A long text is stored only here. Its pieces come first, and then those of its attachments' texts.
"""

import re
from collections.abc import Iterator, Sequence

import msgspec
import zstandard

from lorelog.projections import sql
from lorelog.projections.sql import Database
from lorelog.projections.tables import Projection, Version, word_index
from lorelog.projections.text import content, words
from lorelog.projections.text.content import NO_DETAILS, Details, Kind

# By `content.size`.
PIECE = 30_000
# The start of the next piece is indexed with each, so that a phrase is found across the cut.
OVERLAP = 500

_TABLES = """
CREATE TABLE long_items(
    place INTEGER PRIMARY KEY, first INT, pieces INT, all_pieces INT, characters INT, ticks INT, short BLOB);
CREATE TABLE pieces(id INTEGER PRIMARY KEY, part INT, start INT, text BLOB);
CREATE VIRTUAL TABLE piece_words USING fts5(tokens, content='', columnsize=0, tokenize="ascii tokenchars '+#'");
"""


def is_long(kind: Kind, size: int) -> bool:
    """An entry is read whole wherever it is shown."""
    return size > PIECE and kind not in (Kind.entry, Kind.proposal)


def _cut(text: str) -> Iterator[tuple[int, int]]:
    """At the end of a line if one is near, and else at a space."""
    start = 0
    while start < len(text):
        end = min(start + PIECE, len(text))
        while (size := content.size(text[start:end])) > PIECE:
            end = start + (end - start) * PIECE // size
        if end < len(text):
            half = (start + end) // 2
            end = text.rfind("\n", half, end) + 1 or text.rfind(" ", half, end) + 1 or end
        yield start, end
        start = end


def _parts(version: Version) -> list[str]:
    """Nothing, for an item that is not long. A text that is short itself stays in `texts`."""
    if len(version.text) * 4 <= PIECE and not version.details.attachments:  # most are, and this spares measuring them
        return []
    attached = [file.text for file in version.details.attachments]
    text = version.text if is_long(version.kind, content.size(version.text)) else ""
    return [text, *attached] if text or sum(map(len, attached)) > PIECE else []


def _pieces(parts: Sequence[str]) -> Iterator[tuple[int, int, str, str]]:
    """Part, start, text and tokens."""
    for part, text in enumerate(parts):
        for start, end in _cut(text):
            yield part, start, text[start:end], word_index.indexed("", text[start : end + OVERLAP], NO_DETAILS, "")


def _pack_short(version: Version, *, is_cut: bool) -> bytes:
    files = tuple(msgspec.structs.replace(file, text="") for file in version.details.attachments)
    details = msgspec.structs.replace(version.details, attachments=files)
    return msgspec.msgpack.encode((None if is_cut else version.text, details))


def unpack_short(short: bytes) -> tuple[str | None, Details]:
    """What is not in pieces: the text if that is short itself, and the details without the attachments' texts."""
    return msgspec.msgpack.decode(short, type=tuple[str | None, Details])


def _add(db: Database, versions: Sequence[Version]) -> None:
    for version in versions:
        if not (parts := _parts(version)):
            continue
        first, counts = sql.value(db, "SELECT coalesce(max(id), 0) + 1 FROM pieces"), [0] * len(parts)
        for number, (part, start, text, tokens) in enumerate(_pieces(parts), first):
            db.execute(
                "INSERT INTO pieces VALUES (?,?,?,?)", (number, part, start, zstandard.compress(text.encode(), 1))
            )
            db.execute("INSERT INTO piece_words(rowid, tokens) VALUES (?,?)", (number, tokens))
            counts[part] += 1
        ticks = max((len(run[0]) for run in re.finditer("`+", parts[0])), default=0)
        short = _pack_short(version, is_cut=bool(parts[0]))
        row = version.place, first, counts[0], sum(counts), len(version.text), ticks, short
        db.execute("INSERT INTO long_items VALUES (?,?,?,?,?,?,?)", row)


def _forget(db: Database, versions: Sequence[Version]) -> None:
    for version in versions:
        if parts := _parts(version):
            first = sql.value(db, "SELECT first FROM long_items WHERE place = ?", version.place)
            for number, (_, _, _, tokens) in enumerate(_pieces(parts), first):
                db.execute("DELETE FROM pieces WHERE id = ?", (number,))
                db.execute(
                    "INSERT INTO piece_words(piece_words, rowid, tokens) VALUES ('delete',?,?)", (number, tokens)
                )
            db.execute("DELETE FROM long_items WHERE place = ?", (version.place,))


def unpack(packed: bytes) -> str:
    try:
        return zstandard.decompress(packed).decode()
    except (zstandard.ZstdError, UnicodeDecodeError):
        raise sql.DAMAGE[0]("a stored text is damaged") from None


def text_at(db: Database, place: int, up_to: int = 2**62) -> str:
    """A long text: all of it, or the pieces that start before `up_to`."""
    query = """
        SELECT p.text FROM long_items l JOIN pieces p ON p.id >= l.first AND p.id < l.first + l.pieces
        WHERE l.place = ? AND p.start < ? ORDER BY p.id"""
    return "".join(unpack(packed) for (packed,) in sql.rows(db, query, place, up_to))


_CONTENTS = """
    SELECT i.key, i.since, l.pieces, l.characters, l.ticks, l.short, p.part, p.start, p.text FROM long_items l
    LEFT JOIN items i ON i.body = l.place LEFT JOIN pieces p ON p.id >= l.first AND p.id < l.first + l.all_pieces"""
PROJECTION = Projection(
    tables=_TABLES, version=words.VERSION, contents={"long texts": _CONTENTS}, add=_add, forget=_forget
)
