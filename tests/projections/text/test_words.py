import unicodedata

import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from originals import chat, telegram

from lorelog.projections.text import words
from lorelog.projections.text.word_forms import BASE_FORMS

ALIKE = [
    ("שָׁלוֹם", "שלום"),
    ("בְּרֵאשִׁ֖ית", "בראשית"),
    ("مُحَمَّدٌ", "محمد"),
    ("كتـــاب", "كتاب"),
    ("أحمد إسلام آمن ٱلله", "احمد اسلام امن الله"),
    ("کتابی", "كتابي"),
    ("می\u200cروم", "میروم"),
    ("ܫܠܵܡܵܐ", "ܫܠܡܐ"),
    ("Οδός ᾠδῇ", "ΟΔΟΣ ωδη"),
    ("за\u0301мок Ёлка вои\u0306на\u0301 И\u0306од", "замок елка война йод"),
    ("Tiếng Việt Đường", "tieng viet duong"),
    ("Straße İzmir Łódź Œuvre", "strasse izmir lodz oeuvre"),
    ("ज\u093cरूर \u095eोन", "जरूर फोन"),
    ("क्\u200dष", "क्ष"),
    ("葛\U000e0100 ❤\ufe0f 1\ufe0f\u20e3", "葛 ❤ 1"),
    ("co\u00adop\u202ber\u2066a\u061cte", "cooperate"),
    ("ｶﾞｽ か\u3099", "ガス が"),
    (unicodedata.normalize("NFD", "한글"), "한글"),
]


@pytest.mark.parametrize(("marked", "bare"), ALIKE)
def test_marks_that_may_be_left_out_are_ignored(marked, bare):
    assert words.tokens(marked) == words.tokens(bare) != ""


@pytest.mark.parametrize(
    "pair", ["мой мои", "мо\u0301й мои", "काम कम", "कुल कूल", "क्रम करम", "பல் பல", "ปู่ ปู", "が か", "パ バ", "မေ့ မေ"]
)
def test_marks_of_the_spelling_tell_words_apart(pair):
    one, other = pair.split()
    assert words.split(one) != words.split(other)


@pytest.mark.parametrize(
    ("text", "wanted"),
    [
        ("हिन्दी भाषा।", "हिन्दी भाषा"),
        ("தமிழ்,বাংলা", "தமிழ் বাংলা"),
        ("ދިވެހި", "ދިވެހި"),
        ("ที่นี่", "ที่ นี่"),
        ("C++を get_user", "c++ を get user"),
    ],
)
def test_a_mark_never_cuts_a_word(text, wanted):
    assert words.split(text) == wanted.split()


@pytest.mark.parametrize(
    "marked",
    [
        "|Deploying| |C++|, «|Ёлки|»",
        "|Straße| |ﬁle|_|İzmir| |за\u0301мки\u0301|!",
        "(|שָׁלוֹם|) |हिन्दी|। |co\u00adop|",
        "|東||京||ｶﾞ| |ที่| |❤\ufe0f|",
    ],
)
def test_spans_are_whole_words_as_they_were_written(marked):
    text = marked.replace("|", "")
    wanted = [(word, words.tokens(word)) for word in marked.split("|")[1::2]]
    assert [(text[start:end], token) for start, end, token in words.spans(text)] == wanted


@given(st.text(st.characters() | st.sampled_from("".join(marked for marked, _ in ALIKE) + ' "§¦¶¨')))
def test_any_text_has_the_same_clean_tokens_by_every_way(text):
    found = [token for _, _, token in words.spans(text)]
    assert found == words.tokens(text).split() == [words.stem(word) for word in words.split(text)]
    assert set(' "§¦¶').isdisjoint("".join(found))


def test_a_search_finds_a_word_with_its_marks_or_without(archive, tmp_path):
    texts = ["שָׁלוֹם עולם", "جاء احمد", "मेरा काम", "बहुत कम", "ที่นี่มีปู", "η οδός μας"]
    archive.ingest(telegram(tmp_path / "result.json", chat(texts)))
    for query, number in {"שלום": 0, '"שלום עולם"': 0, "أَحْمَد": 1, "काम": 2, "कम": 3, "ปู": 4, "ΟΔΟΣ": 5}.items():
        assert [result.text for result in archive.search(query, full=True).results] == [texts[number]]


ENDINGS = (
    "s es ies ied ed ing ying y ly ably ibility bilities ational ization ency iness alism fully icate e ll".split()
)


@given(
    st.text("abdeilsty", min_size=1, max_size=7) | st.sampled_from(sorted(BASE_FORMS)), st.sampled_from(["", *ENDINGS])
)
@example("sk", "ies")
@example("d", "ying")
@example("poss", "ibility")
def test_a_word_starts_as_its_stem_says(start, ending):
    assert (start + ending).startswith(tuple(words.starts_of(words.stem(start + ending))))
