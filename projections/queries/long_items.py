"""Reading a long item a piece at a time."""

from collections import Counter
from collections.abc import Iterable, Iterator
from functools import cached_property

import msgspec

from lorelog.eventlog import secrets
from lorelog.projections import sql
from lorelog.projections.tables import pieces
from lorelog.projections.text import words


class Piece(msgspec.Struct):
    """`part` is 0 in the item's own text, and else the number of an attachment. `more` opens the next piece."""

    number: int
    part: int
    text: str
    more: str


class LongItem:
    """Pieces are numbered from 0. The first `count` are those of the item's own text, if that is long."""

    def __init__(self, db: sql.Database, place: int, *, masks: bool) -> None:
        self._db, self._place, self._masks = db, place, masks
        query = "SELECT first, pieces, all_pieces, characters, ticks FROM long_items WHERE place = ?"
        self._first, self.count, self._all, self.characters, self.ticks = sql.row(db, query, place)

    @cached_property
    def text(self) -> str:
        whole = pieces.text_at(self._db, self._place)
        return secrets.mask(whole) if self._masks else whole

    @cached_property
    def _rows(self) -> list[tuple[int, int, int]]:
        """The number, part and start of each piece."""
        query = "SELECT id - ?1, part, start FROM pieces WHERE id >= ?1 AND id < ?1 + ? ORDER BY id"
        return list(sql.rows(self._db, query, self._first, self._all))

    def numbers(self, part: int) -> list[int]:
        return [number for number, own, _ in self._rows if own == part]

    def before(self, number: int) -> str:
        """The item's own text up to this piece, unmasked."""
        return pieces.text_at(self._db, self._place, self._rows[number][2])

    def piece(self, number: int) -> Piece:
        """A secret may lie across a cut, so it is looked for with the text on both sides."""
        query = "SELECT id - ?1, part, text FROM pieces WHERE id BETWEEN ?1 + ? AND ?1 + ?"
        near = sql.rows(self._db, query, self._first, max(number - 1, 0), min(number + 1, self._all - 1))
        held = {one: (part, pieces.unpack(packed)) for one, part, packed in near}
        part, text = held[number]
        before, after = (held[one][1] if held.get(one, (-1,))[0] == part else "" for one in (number - 1, number + 1))
        if not self._masks:
            return Piece(number, part, text, after[: pieces.OVERLAP])
        before, after = before[-secrets.LONGEST :], after[: secrets.LONGEST + pieces.OVERLAP]
        start, end = len(before), len(before) + len(text)
        return Piece(number, part, *secrets.mask_between(before + text + after, start, end, end + pieces.OVERLAP))

    def having(self, expression: str) -> list[int]:
        query = "SELECT rowid - ?1 FROM piece_words WHERE piece_words MATCH ? AND rowid >= ?1 AND rowid < ?1 + ?"
        return sql.column(self._db, query, self._first, expression, self._all)

    def texts_having(self, expression: str) -> Iterator[str]:
        return (piece.text + piece.more for piece in map(self.piece, self.having(expression)))

    def best(self, weighted: Iterable[tuple[str, float]]) -> int | None:
        """The first of the pieces that have the most of these expressions."""
        scores = Counter[int]()
        for expression, weight in weighted:
            scores.update(dict.fromkeys(self.having(expression), round(1000 * weight) + 1))
        return min(scores, key=lambda number: (-scores[number], number), default=None)

    def at(self, offset: int) -> tuple[int, int]:
        """The piece that has this character of the text, and where it stands there."""
        begun = [(number, offset - start) for number, _, start in self._rows[: self.count] if start <= offset]
        return begun[-1] if begun else (0, 0)

    def find(self, excerpt: str) -> tuple[Piece, int] | None:
        """The first piece in which this excerpt starts, and where. Its first and last word may be cut short."""
        inner = " ".join(f'"{token}"' for token in words.tokens(" ".join(excerpt.split()[1:-1])).split())
        for piece in map(self.piece, self.having(inner) if inner else range(self._all)):
            if 0 <= (at := (piece.text + piece.more).find(excerpt)) < len(piece.text):
                return piece, at
        return None
