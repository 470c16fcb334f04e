import random

from hypothesis import given
from hypothesis import strategies as st
from originals import chat, telegram, traces

from lorelog.eventlog.events import Attachment
from lorelog.projections import sql
from lorelog.projections.tables import texts, word_index
from lorelog.projections.text import identifiers, words
from lorelog.projections.text.content import NO_DETAILS, Details


def test_every_text_comes_back_whatever_was_stored_and_removed_around_it():
    chance, db, held = random.Random(1), sql.connect(":memory:"), {}
    db.execute(texts.PROJECTION.tables)

    def content():
        text = chance.choice([None, "", "я" * chance.choice([1, 40, 40, 40, 9000]), str(chance.random())])
        file = Attachment("a.pdf", text="x" * chance.choice([0] * 200 + [200_000]))
        return text, Details(attachments=(file,)) if chance.random() < 0.1 else NO_DETAILS

    for count in (1, 1, 0, 3000, 1, 50, 1, 1, 700, 2):
        new = [content() for _ in range(count)] if count != 3000 else [("ok", NO_DETAILS)] * count
        stored = texts.store(db, new)
        assert held.keys().isdisjoint(stored)
        held.update(zip(stored, new, strict=True))
        texts.remove(db, gone := chance.sample(sorted(held), len(held) // 5))
        reader = texts.Reader(db)
        assert {reader.read(one) for one in gone} <= {(None, NO_DETAILS)}
        held = {one: held[one] for one in held.keys() - gone}
        assert {one: reader.read(one) for one in sorted(held)} == held


def test_a_message_that_is_erased_from_a_full_block_leaves_its_neighbours_and_no_trace(archive, home, tmp_path):
    chance = random.Random(2)
    lines = [chance.randbytes(40).hex() for _ in range(2000)]
    lines[900] += " pelican"
    archive.ingest(telegram(tmp_path / "result.json", chat(lines)))
    ref = archive.search("pelican").results[0].ref
    archive.close()
    assert home / "index/lorelog.db" in traces(lines[900], home)
    archive.forgetting.erase(ref, confirmed=True)
    assert not traces(lines[900], home)
    assert {one.text for one in archive.recent(limit=2000, full=True).results} == {*lines[:900], *lines[901:]}


@given(
    st.lists(st.sampled_from([*"aB1 _+#\\n-.=<\0\x1c\u0338\u0301\u00a0«я’＋日", "c++", "useState", "went"])).map(
        "".join
    )
)
def test_the_index_has_the_tokens_that_a_query_would_make_of_the_same_text(text):
    tokens = word_index.indexed("", text, NO_DETAILS, "").split()
    assert [one for one in tokens if one[0] != word_index.FAINT] == words.tokens(text).split()
    assert {one[1:] for one in tokens if one[0] == word_index.FAINT} == set(identifiers.tokens(text))
