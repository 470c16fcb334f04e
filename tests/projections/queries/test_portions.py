"""A page opens at the piece that has the words, and reads no more of a long message than that."""

import pytest
from originals import first_ref, mail, write

from lorelog.projections.queries.long_items import LongItem
from lorelog.projections.queries.portions import Spot
from lorelog.projections.queries.windows import Place

FILLER = "Plain words on a line, и по-русски.\n" * 6000


@pytest.fixture
def opened(archive, tmp_path):
    letter = mail(1, f"{FILLER}The pelican nests in useBirdHouse today, 東京の鳥.\n{FILLER}")
    letter.add_attachment("A short list of storks", filename="list.txt")
    letter.add_attachment(f"{FILLER}The heron fishes at dawn.\n", filename="long.txt")
    archive.ingest(write(tmp_path / "letter.eml", letter.as_bytes()))
    ref = first_ref(archive, "pelican")

    def parts(near):
        (turn,) = archive.reading.window(ref, Place(spot=Spot(near=near))).turns
        return [turn.piece, *turn.attached]

    return parts


@pytest.mark.parametrize(
    ("near", "part"),
    [("pelican nests in useBi", 0), ("House today, 東", 0), ("京の鳥", 0), ("of storks", 1), ("heron fishes at da", 2)],
)
def test_words_are_found_in_their_piece_though_they_are_cut(opened, near, part):
    parts = opened(near)
    assert [number for number, piece in enumerate(parts) if piece.at is not None] == [part]
    assert parts[part].text[parts[part].at :].startswith(near)


def test_words_that_are_nowhere_open_the_start(opened):
    assert [(piece.number, piece.at) for piece in opened("no such words here")] == [(1, None)] * 3


def test_only_the_pieces_that_are_shown_are_read(opened, monkeypatch):
    read, piece = set(), LongItem.piece
    monkeypatch.setattr(LongItem, "piece", lambda item, number: read.add(number) or piece(item, number))
    monkeypatch.delattr(LongItem, "text")
    assert opened("heron fishes at dawn")[2].number > 5
    assert len(read) == 3
