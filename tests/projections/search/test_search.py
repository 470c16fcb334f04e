import time

import pytest
from originals import CREW, MARCH, chat, found, message, telegram, write

TEXTS = [
    "We are deciding on the venue",
    "Я в отпуске, еще неделю",
    "Lunch at the Café Zürich",
    "明日は東京で会議があります",
    "call get_user_by_id in src/auth.ts",
    "get the user by id from the auth src, ts says",
    "rewrite it in C++ or C#",
    "plan c is the deployment to staging",
    "deploy to production",
    "the venue, deciding later",
    "She bought a ticket 🎟",
    "Условия кредита в каналах",
]


@pytest.fixture
def filled(archive, tmp_path):
    archive.ingest(telegram(tmp_path / "result.json", chat(TEXTS)))
    return archive


@pytest.mark.parametrize(
    ("query", "wanted"),
    [
        ("decided venue", [0, 9]),
        ("отпуск ещё", [1]),
        ("CAFE zurich", [2]),
        ("東京", [3]),
        ("京東", []),
        ("get_user_by_id", [4]),
        ("src/auth.ts", [4]),
        ("C++", [6]),
        ("c#", [6]),
        ('"deciding on the venue"', [0]),
        ('"decided on the venue"', []),
        ('"deciding" "decided"', []),
        ('"decided" deciding', []),
        ("«venue deciding»", [9]),
        ("deplo*", [7, 8]),
        ("deploym*", [7]),
        ("deploy -staging", [8]),
        ('venue -"deciding later"', [0]),
        ("lunch OR отпуск", [1, 2]),
        ("buy", [10]),
        ("кредит канал", [11]),
        ("🎟", [10]),
    ],
)
def test_words_are_found_in_any_form_and_quotes_as_typed(filled, query, wanted):
    assert sorted(map(TEXTS.index, found(filled, query))) == wanted
    assert all(one.highlights for one in filled.search(query).results if not one.partial)


@pytest.mark.parametrize(
    "query", ['"', "(", "NEAR(", "zz:*", "OR", "-", "*", "'; DROP TABLE items", "§c1", "\0", "", "-venue"]
)
def test_no_query_is_a_syntax_error(filled, query):
    result = filled.search(query)
    assert result.results or result.notice.startswith("Nothing matched")


def test_partial_matches_follow_the_full_ones_and_are_marked(filled):
    results = filled.search("deploy production", group=False).results
    assert [(one.snippet, one.partial) for one in results] == [(TEXTS[8], False), (TEXTS[7], True)]


def test_a_question_finds_the_answer_by_its_neighbour_speaker_and_date(archive, tmp_path):
    def exchange(start, ts, answer):
        return [
            message(start, "Where did you go on holiday?", 3, "Mira", ts),
            message(start + 1, answer, 2, "Kai", ts + 60),
        ]

    messages = exchange(1, MARCH, "Lisbon, it was lovely") + exchange(3, MARCH + 90 * 86400, "Oslo, it was cold")
    archive.ingest(telegram(tmp_path / "result.json", chat(messages)))
    for month, place in (("March", "Lisbon"), ("June", "Oslo")):
        assert place in archive.search(f"Where did Kai go on holiday in {month}?", group=False).results[0].snippet


def test_recency_breaks_near_ties_but_does_not_bury_a_better_old_match(archive, tmp_path):
    now = time.time()
    messages = [message(1, "pelican one two", ts=now - 9e7), message(2, "pelican one two three", ts=now)]
    messages += [message(3, "heron heron", ts=now - 9e7), message(4, "heron " + "filler " * 60, ts=now)]
    archive.ingest(telegram(tmp_path / "result.json", chat(messages)))
    assert found(archive, "pelican")[0] == "pelican one two three"
    assert found(archive, "pelican", half_life_days=0)[0] == "pelican one two"
    assert found(archive, "heron")[0] == "heron heron"


def test_a_snippet_is_an_exact_piece_around_the_match(archive, tmp_path):
    text = "Ünï  «code»\n" * 200 + "The Pelican's nest. " + "tail " * 200
    archive.ingest(telegram(tmp_path / "result.json", chat([text])))
    (hit,) = archive.search("pelicans nests").results
    assert len(hit.snippet) <= 360 and hit.snippet in text
    assert [hit.snippet[start:end] for start, end in hit.highlights] == ["Pelican", "nest"]


@pytest.mark.parametrize(
    ("answer", "after", "question"),
    [
        ("We added a config file.", "This stops the linter wrapping links.", "what stops the linter wrapping links?"),
        ("Мы добавили файл.", "Это чинит перенос ссылок.", "что чинит перенос ссылок?"),
        ("Why does the linter wrap links?", "A rule is on.", "linter wrap links"),
    ],
)
def test_a_snippet_shows_the_sentence_that_answers(archive, tmp_path, answer, after, question):
    filler = "The linter has run, and перенос too. " * 30
    archive.ingest(telegram(tmp_path / "result.json", chat([f"{filler}{answer} {after} {filler}"])))
    (hit,) = archive.search(question).results
    assert hit.snippet[slice(*hit.focus)].strip() == f"{answer} {after}"


def test_results_group_by_chat_and_obey_filters(archive, tmp_path):
    late = message(1, "pelican late", 3, "Mira", MARCH + 40 * 86400)
    archive.ingest(telegram(tmp_path / "result.json", chat(["pelican a", "pelican b"]), chat([late], 78, "Family")))
    assert {one.title: one.matches for one in archive.search("pelican").results} == {"Launch crew": 2, "Family": 1}
    for only_late in ({"chat": "fam"}, {"person": "Mira"}, {"since": "2026-04"}):
        assert found(archive, "pelican", **only_late) == ["pelican late"]
    assert found(archive, "pelican", until="2026-03-14", sort="date_desc") == ["pelican b", "pelican a"]
    archive.hide(CREW)
    assert (found(archive, "pelican"), len(found(archive, "pelican", archived=True)), len(archive.chats())) == (
        ["pelican late"],
        3,
        1,
    )


def test_a_common_word_still_reaches_old_chats_and_both_ends_of_time(archive, tmp_path):
    busy = [message(n, f"pelican {n}", ts=MARCH + n * 3600) for n in range(1, 2501)]
    archive.ingest(
        telegram(tmp_path / "result.json", chat(busy), chat([message(1, "pelican old", ts=MARCH - 10**8)], 78))
    )
    assert sorted((one.matches, one.more_matches) for one in archive.search("pelican").results) == [
        (1, False),
        (2500, False),
    ]
    assert [found(archive, "pelican", sort=way, limit=2) for way in ("date_asc", "date_desc")] == [
        ["pelican old", "pelican 1"],
        ["pelican 2500", "pelican 2499"],
    ]


def apart(archive, tmp_path, *texts):
    """Each text in a chat of its own."""
    archive.ingest(telegram(tmp_path / "result.json", *(chat([text], n) for n, text in enumerate(texts, 1))))


def ranked(archive, query):
    return [one.text for one in archive.search(query, full=True).results]


def marked(hit):
    return [hit.snippet[start:end] for start, end in hit.highlights]


def test_keywords_put_what_has_them_all_first_and_a_question_does_not(archive, tmp_path):
    long = "Why did the " + "filler " * 900 + "backup " + "filler " * 900 + "nightly " + "filler " * 900 + "fail"
    short = "The backup failed: disk full"
    apart(archive, tmp_path, long, short, *(f"nightly walk {n}" for n in range(20)))
    assert ranked(archive, "nightly backup fail")[:2] == [long, short]
    assert ranked(archive, "why did the nightly backup fail?")[0] == short


def test_a_remembered_sentence_comes_first_with_or_without_quotes(archive, tmp_path):
    sentence = "we leave the key under the blue pot"
    said = "filler " * 500 + sentence
    apart(archive, tmp_path, said, "blue key, blue pot, leave", "under the pot we leave the blue key")
    assert ranked(archive, sentence)[0] == ranked(archive, f'"{sentence}"')[0] == said


def test_words_that_stand_together_beat_words_far_apart(archive, tmp_path):
    texts = ["red " + "filler " * gap + "kite" + " filler" * (60 - 2 * gap) for gap in (0, 5, 20)]
    apart(archive, tmp_path, *texts)
    assert ranked(archive, "red kite") == texts


def test_a_part_finds_an_identifier_and_the_whole_ranks_first(archive, tmp_path):
    texts = ["call useDebounceCallback(x)", "we debounce it, and then a callback", "the DebounceCallback type"]
    apart(archive, tmp_path, *texts)
    results = archive.search("debounce").results
    assert results[0].snippet == texts[1] and sorted(map(marked, results)) == [["Debounce"], ["Debounce"], ["debounce"]]
    assert ranked(archive, "useDebounceCallback")[0] == texts[0]
    whole, inside = archive.search("DebounceCallback").results
    assert (whole.snippet, inside.snippet) == (texts[2], texts[0])
    assert (marked(inside), inside.partial) == (["DebounceCallback"], False)


def test_an_identifier_is_found_beside_a_text_that_repeats_its_parts(archive, tmp_path):
    apart(archive, tmp_path, "the DebounceCallback type", "debounce, debounce a callback, callback")
    assert found(archive, "DebounceCallback") == ["the DebounceCallback type"]


@pytest.mark.parametrize(
    ("query", "written"),
    [("cafe", "Cafe\u0301"), ("замок", "за\u0301мок"), ("שלום", "שָׁלוֹם"), ("كتب", "كَتَبَ"), ("strasse", "Straße")],
)
def test_marks_may_be_left_out_and_the_word_is_highlighted_as_written(archive, tmp_path, query, written):
    apart(archive, tmp_path, f"ﬁrst ({written}) last")
    (hit,) = archive.search(query).results
    assert (marked(hit), hit.partial) == ([written], False)


def test_explain_gives_the_parts_of_each_score(filled, lorelog):
    results = filled.search("deploy production", group=False, explain=True).results
    assert [one.score for one in results] == pytest.approx([sum(one.features.values()) for one in results], abs=0.05)
    assert ["has_all" in one.features for one in results] == [True, False]
    assert "\n  score " in lorelog("search", "deploy", "--explain").stdout
    assert not {"score", "features"} & lorelog.json("search", "deploy")["results"][0].keys()


@pytest.mark.parametrize("query", ["kyoto", "kyoto temples"])
def test_a_long_note_with_the_words_as_its_title_beats_a_short_one_that_links_to_it(archive, tmp_path, query):
    write(tmp_path / "notes/Kyoto temples.md", "Kyoto has many temples. " + "Go early, before the crowds. " * 100)
    write(tmp_path / "notes/Trip.md", "See [[Kyoto temples]]")
    for number in range(20):
        write(tmp_path / f"notes/{number}.md", "Water the plants")
    archive.ingest(tmp_path / "notes")
    assert [one.title for one in archive.search(query).results] == ["Kyoto temples", "Trip"]
