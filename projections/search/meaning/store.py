"""Keeping vectors in step with the index, and finding the nearest."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from lorelog.projections import sql
from lorelog.projections.queries.selection import Selection
from lorelog.projections.queries.view import NOW
from lorelog.projections.search.meaning import state
from lorelog.projections.search.meaning.encoder import Matrix, normalised
from lorelog.projections.search.meaning.model import Model
from lorelog.projections.sql import Database
from lorelog.projections.tables import pieces
from lorelog.projections.tables.items import SHELF_SHIFT
from lorelog.projections.tables.texts import Reader
from lorelog.projections.text import content

PASSAGE_CHARACTERS = 420
SHORTEST_PASSAGE = 40
MOST_PASSAGES = 2000
_SIGN_WORDS = 6
_ROW = np.dtype(
    [
        *((name, np.int64) for name in ("item", "since", "until")),
        *((name, np.int32) for name in ("passage", "chat", "sender")),
        ("refined", np.bool_),
        *((name, np.uint64, _SIGN_WORDS) for name in ("cheap", "full")),
    ]
)


class _Item(NamedTuple):
    id: int
    since: int
    until: int
    chat: int
    sender: int
    digest: int


class _Passage(NamedTuple):
    id: int
    cheap: bytes
    full: bytes | None
    start: int
    end: int


def _passage_length(text: str) -> int:
    """`text` is the rest, or enough of it. A passage ends before a heading, or else at the best boundary that fits."""
    if heading := re.search(r"\n#{1,6} ", text[SHORTEST_PASSAGE:PASSAGE_CHARACTERS]):
        return SHORTEST_PASSAGE + heading.start() + 1
    if len(text) <= PASSAGE_CHARACTERS * 1.2:
        return len(text)
    boundaries = (r"\n\s*\n", SHORTEST_PASSAGE), (r"(?:[.!?]\s|[\n。])", 140), (r"\s", 140)
    cuts = (re.match(f"(?s).{{{least},}}{boundary}", text[:PASSAGE_CHARACTERS]) for boundary, least in boundaries)
    return next((cut.end() for cut in cuts if cut), PASSAGE_CHARACTERS)


def passages(text: str) -> Iterator[tuple[int, int]]:
    """Stretches that fit the model."""
    start = 0
    for _ in range(MOST_PASSAGES):
        end = start + _passage_length(text[start : start + 2 * PASSAGE_CHARACTERS])
        if text[start:end].strip():
            yield start, end
        if (start := end) == len(text):
            return


def _packed(vectors: Matrix) -> list[bytes]:
    scaled = vectors * (127 / np.maximum(np.abs(vectors).max(axis=1, keepdims=True), 1e-9))
    return [row.tobytes() for row in np.rint(scaled).astype(np.int8)]


def unpacked(blobs: Sequence[bytes | None], dimension: int) -> Matrix:
    joined = b"".join(blob or bytes(dimension) for blob in blobs)
    return normalised(np.frombuffer(joined, np.int8).reshape(-1, dimension).astype(np.float32))


def _signs(vectors: Matrix) -> NDArray[np.uint64]:
    bits = np.zeros((len(vectors), _SIGN_WORDS * 64), bool)
    bits[:, : vectors.shape[1]] = vectors[:, : _SIGN_WORDS * 64] > 0
    return np.packbits(bits, axis=1).view(np.uint64)


def text_of(items: Database, item: int) -> str:
    """As much of it as can have passages."""
    query = "SELECT i.body, i.stored, l.short FROM items i LEFT JOIN long_items l ON l.place = i.body WHERE i.id = ?"
    place, stored, short = sql.row(items, query, item) or (None, 0, None)
    if place is None:
        return ""
    text, _ = pieces.unpack_short(short) if short else Reader(items).read(stored)
    return pieces.text_at(items, place, (MOST_PASSAGES + 2) * PASSAGE_CHARACTERS) if text is None else text


class Vectors:
    def __init__(self, db: Database, model: Model) -> None:
        self.db = db
        self.model = model
        self._loaded: list[tuple[int, int, int]] = []
        self._columns: dict[str, NDArray[Any]] = {}

    def recall_tokens(self, texts: Sequence[Sequence[int]]) -> list[int]:
        """Load the stored vectors of these texts' tokens, and return the tokens that have none."""
        model = self.model
        query = "SELECT id, vector FROM tokens WHERE id IN carray(?)"
        for token, vector in sql.rows(self.db, query, sql.each(model.unknown_tokens(texts))):
            model.table[token], model.in_table[token] = np.frombuffer(vector, np.float16), True
        return model.unknown_tokens(texts)

    def _held(self, digests: Iterable[int]) -> dict[int, list[_Passage]]:
        held = defaultdict(list)
        query = "SELECT digest, id, cheap, full, start, end FROM passages WHERE digest IN carray(?) ORDER BY id"
        for digest, *passage in sql.rows(self.db, query, sql.each(digests)):
            held[digest].append(_Passage(*passage))
        return held

    def update(self, items: Database, shelves: Sequence[int], *, refine: bool = False) -> int:
        """List these shelves anew, giving new texts a cheap vector and, with `refine`, all a full one."""
        query = f"""
            SELECT id, since, coalesce(until, ?), chat, sender, digest FROM items i
            WHERE id BETWEEN ? AND ? AND {content.IS_SEARCHED} AND body IS NOT NULL AND until IS NOT since"""
        with items:
            stamps = state.stamps(items, shelves)
            bounds = {shelf: (shelf << SHELF_SHIFT, ((shelf + 1) << SHELF_SHIFT) - 1) for shelf in shelves}
            listed = {shelf: [*map(_Item._make, sql.rows(items, query, NOW, *ids))] for shelf, ids in bounds.items()}
            holders = {item.digest: item.id for rows in listed.values() for item in rows}
            held = self._held(holders)
            wanted = [
                digest
                for digest in holders
                if digest not in held or (refine and not all(passage.full for passage in held[digest]))
            ]
            texts = {digest: text_of(items, holders[digest]) for digest in wanted}
        with self.db:
            self._add_cheap({digest: text for digest, text in texts.items() if digest not in held})
            if refine:
                self._add_full(texts)
            held.update(self._held(texts))
            for shelf, rows in listed.items():
                self._list(shelf, stamps.get(shelf), rows, held)
        return sum(map(len, listed.values()))

    def _add_cheap(self, texts: dict[int, str]) -> None:
        cut = [(digest, start, end) for digest, text in texts.items() for start, end in passages(text)]
        for first in range(0, len(cut), 4096):
            run = cut[first : first + 4096]
            tokens = self.model.tokenize([texts[digest][start:end] for digest, start, end in run])
            self.model.learn(new := self.recall_tokens(tokens))
            self.db.executemany(
                "INSERT OR IGNORE INTO tokens VALUES (?,?)",
                [(token, self.model.table[token].tobytes()) for token in new],
            )
            rows = [(*piece, vector) for piece, vector in zip(run, _packed(self.model.cheap(tokens)), strict=True)]
            self.db.executemany("INSERT INTO passages VALUES (NULL,?,?,?,?,NULL)", rows)

    def _add_full(self, texts: dict[int, str]) -> None:
        lacking = [
            (passage.id, texts[digest][passage.start : passage.end])
            for digest, held in self._held(texts).items()
            for passage in held
            if not passage.full
        ]
        if lacking:
            vectors = _packed(self.model.full(self.model.tokenize([text for _, text in lacking])))
            self.db.executemany(
                "UPDATE passages SET full = ? WHERE id = ?",
                zip(vectors, (passage for passage, _ in lacking), strict=True),
            )

    def _list(self, shelf: int, stamp: str | None, found: list[_Item], held: dict[int, list[_Passage]]) -> None:
        if stamp is None:
            self.db.execute("DELETE FROM shelves WHERE id = ?", (shelf,))
            return
        pairs = [(item, passage) for item in found for passage in held.get(item.digest, ())]
        rows = np.zeros(len(pairs), _ROW)
        rows["item"] = [item.id for item, _ in pairs]
        for name in ("since", "until", "chat", "sender"):
            rows[name] = [getattr(item, name) for item, _ in pairs]
        rows["passage"] = [passage.id for _, passage in pairs]
        rows["refined"] = [bool(passage.full) for _, passage in pairs]
        for name in ("cheap", "full"):
            rows[name] = _signs(unpacked([getattr(passage, name) for _, passage in pairs], self.model.about.dimension))
        counts = sum(item.until == NOW for item in found), len(rows), int(rows["refined"].sum())
        self.db.execute(
            "INSERT OR REPLACE INTO shelves VALUES (?,?,random(),?,?,?,?)", (shelf, stamp, *counts, rows.tobytes())
        )

    def _load(self) -> dict[str, NDArray[Any]]:
        """Every shelf, as one array for each field. Only the shelves that changed are read again."""
        shelves = list(sql.rows(self.db, "SELECT id, revision, passages FROM shelves ORDER BY id"))
        if shelves != self._loaded or not self._columns:
            starts = dict(
                zip(self._loaded, np.cumsum([0, *(count for *_, count in self._loaded)]).tolist(), strict=False)
            )
            total, at = sum(count for *_, count in shelves), 0
            columns = {name: np.zeros((*_ROW[name].shape, total), _ROW[name].base) for name in _ROW.names or ()}
            for shelf in shelves:
                count, old = shelf[2], starts.get(shelf)
                rows = np.frombuffer(
                    b"" if old is not None else sql.value(self.db, "SELECT rows FROM shelves WHERE id = ?", shelf[0]),
                    _ROW,
                )
                for name, column in columns.items():
                    column[..., at : at + count] = (
                        rows[name].T if old is None else self._columns[name][..., old : old + count]
                    )
                at += count
            self._loaded, self._columns = shelves, columns
        return self._columns

    def _allowed(self, selection: Selection, columns: dict[str, NDArray[Any]]) -> NDArray[np.bool_]:
        view = selection.view
        allowed = (
            columns["until"] == NOW
            if view.clock == NOW
            else (columns["since"] <= view.clock) & (columns["until"] > view.clock)
        )
        if selection.filters.get("tag") or view.scope.is_limited:
            passing = sql.column(view.db, f"SELECT id FROM items i WHERE {selection.condition}")
            return np.asarray(allowed & np.isin(columns["item"], passing))
        if selection.since or selection.until:
            allowed &= (columns["item"] >= selection.first_id) & (columns["item"] <= selection.last_id)
        for name, ids in (("chat", selection.chats), ("sender", selection.senders)):
            if ids is not None:
                allowed &= np.isin(columns[name], list(ids))
        return np.asarray(allowed & ~np.isin(columns["chat"], list(selection.hidden)) if selection.hidden else allowed)

    def nearest(self, selection: Selection, cheap: Matrix, full: Matrix, count: int) -> dict[int, int]:
        """The item of each of the nearest passages, judged roughly by the signs of their vectors."""
        with self.db:
            columns = self._load()
        allowed, found = self._allowed(selection, columns), dict[int, int]()
        for name, query, among in (("cheap", cheap, allowed), ("full", full, allowed & columns["refined"])):
            if not among.any():
                continue
            distance = np.zeros(len(among), np.uint16)
            for column, word in zip(columns[name], _signs(query[None])[0], strict=True):
                distance += np.bitwise_count(column ^ word)
            distance[~among] = 1000
            # Everything up to a distance, so that ties do not depend on the order of rows.
            reach = min(int(np.searchsorted(np.cumsum(np.bincount(distance)), count)), 999)
            near = np.flatnonzero(distance <= reach)
            near = near[np.argsort(distance[near], kind="stable")[: count * 3]]
            found.update(zip(columns["passage"][near].tolist(), columns["item"][near].tolist(), strict=True))
        return found
