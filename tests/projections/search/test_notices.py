"""Corrections, and what a search says of matches that it does not show."""

import pytest
from originals import CREW, MARCH, append, chat, claude_session, iso, message, telegram, turn, write

from lorelog import Archive

TEXTS = ["Я в отпуске до мая", "The kubernetes migration is done", "Хорошо, объявление готово", "a form", "the farm"]


@pytest.fixture
def filled(archive, tmp_path):
    archive.ingest(telegram(tmp_path / "result.json", chat(TEXTS)))
    return archive


@pytest.mark.parametrize(
    ("typed", "meant", "wanted"),
    [
        ("migartion", "migration", 1),
        ("kuberntes migration", "kubernetes", 1),
        ("kubrenetis", "kubernetes", 1),
        ("отпсуке", "отпуске", 0),
        ("jngecr", "отпуск", 0),
        ("jngecr, мая", "отпуск,", 0),
        ("d jngecrt", "отпуске", 0),
        ("[jhjij", "хорошо", 2),
        ("j,]zdktybt", "объявление", 2),
        ("ьшпкфешщт", "migration", 1),
    ],
)
def test_a_word_that_the_archive_lacks_is_corrected_and_the_notice_says_so(filled, typed, meant, wanted):
    found = filled.search(typed)
    assert found.results[0].snippet == TEXTS[wanted] and found.results[0].highlights
    assert repr(meant) in found.notice.partition("a search for")[2]
    assert sum(count for *_, count in filled.histogram(typed)) == 1


@pytest.mark.parametrize("query", ['"migartion"', "migartion*", "farm -migartion", "form", "frm", "zebra"])
def test_quotes_prefixes_exclusions_known_words_and_far_ones_stay_as_typed(filled, query):
    assert "lacks" not in (filled.search(query).notice or "")


def test_a_word_outside_the_filters_is_not_corrected_to_one_within(filled, tmp_path):
    filled.ingest(telegram(tmp_path / "other.json", chat(["the firm"], 78, "Family")))
    found = filled.search("firm", chat=CREW)
    assert not found.results and "1 match is outside the filters" in found.notice


@pytest.fixture
def scattered(filled, user, tmp_path):
    calls = [{"type": "tool_use", "name": "Bash", "input": {"command": word}} for word in ("pelican", "pelican stork")]
    claude_session(user, turn(1, "user", "hello"), turn(2, "assistant", calls))
    filled.ingest()
    filled.ingest(telegram(tmp_path / "other.json", chat(["heron", "heron", "a heron"], 78, "Family")))
    filled.hide("chat:telegram/1/78")
    return filled


@pytest.mark.parametrize(
    ("query", "where", "told", "remedy"),
    [
        ("pelican", {}, "2 matches are in tool calls and output: add --tools", {"tools": True}),
        ("heron", {}, "3 matches are in hidden chats: add --archived", {"archived": True}),
        ("kubernetes", {"since": "2026-04"}, "1 match is outside the filters: drop them", {}),
        ("kubernetes", {"role": "assistant"}, "1 match is outside the filters: drop them", {}),
        (
            "stork",
            {"source": "telegram"},
            "1 match is in tool output or hidden chats",
            {"tools": True, "archived": True},
        ),
    ],
)
def test_the_notice_counts_the_matches_elsewhere_and_its_advice_finds_them(scattered, query, where, told, remedy):
    found = scattered.search(query, **where)
    assert not found.results and told in found.notice
    assert len(scattered.search(query, group=False, **remedy).results) == int(told[0])


def test_an_agent_is_advised_in_the_names_of_its_own_parameters(scattered, lorelog):
    async def story(agent):
        for word, parameter in (("pelican", "include_tools"), ("heron", "include_archived")):
            assert f"add {parameter}=true" in await agent("search", query=word)
            assert "msg:" in await agent("search", query=word, **{parameter: True})

    lorelog.as_agent(story)


@pytest.mark.parametrize("limit", ['sources = ["notes"]', 'tags = ["work"]', "as_of"])
def test_what_a_reader_may_not_see_changes_nothing_that_it_is_told(archive, home, user, tmp_path, limit):
    """Not a correction, a notice, a count, a score or a bar."""
    queries = ["budget", "budgte", "pelican", "pelicna", "зудшсфт", "heron", "stork", "kubrenetis", "open budget plan"]
    queries += ["what did Kai say about the budget?", "what did I do in March 2026?"]
    archive.store.log.now = lambda: (MARCH + 10**6) * 10**6
    archive.ingest(write(tmp_path / "vault/Open.md", "The open budget for kubernetes #work").parent)
    past = {"as_of": iso(MARCH + 10**6 + 60)} if limit == "as_of" else {}
    append(home / "config.toml", "" if past else f"[clients.tester]\n{limit}")

    def told():
        with Archive(home, client="tester") as reader:
            return [
                (reader.search(query, explain=True, **past, **where), reader.histogram(query, **past, **where))
                for query in queries
                for where in ({}, {"until": "2001"}, {"tools": True, "archived": True})
            ]

    before = told()
    archive.store.log.now = lambda: (MARCH + 10**7) * 10**6
    texts = ["pelican budget plan", "budgte", "kubrenetic", message(9, "budget", ts=MARCH - 10**8)]
    archive.ingest(telegram(tmp_path / "result.json", chat(texts, name="Budget"), chat(["heron"], 78)))
    archive.ingest(claude_session(user, turn(1, "assistant", [{"type": "thinking", "thinking": "stork"}])))
    archive.hide("chat:telegram/1/78")
    assert told() == before
    assert any("a search for 'kubernetes'" in (found.notice or "") for found, _ in before)


@pytest.mark.parametrize("typed", ["swordfihs", "swordfeesh", "ыцщквашыр"])
def test_a_correction_never_spells_out_a_masked_secret(archive, home, tmp_path, typed):
    archive.ingest(telegram(tmp_path / "result.json", chat(["password: swordfish"])))
    with Archive(home, client="tester") as agent:
        found = agent.search(typed)
    assert not found.results and "swordfish" not in found.notice
    assert "'swordfish'" in archive.search(typed).notice


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        *((slip, "house") for slip in ("hosue", "hose", "hpuse", "hause")),
        ("daata", "data"),
        ("дтаа", "дата"),
        *((word, None) for word in ("horse", "Olga", "дача")),
    ],
)
def test_a_short_word_is_corrected_only_by_a_likely_slip(archive, tmp_path, typed, meant):
    archive.ingest(telegram(tmp_path / "result.json", chat(["house", "data", "ola", "дата"])))
    assert [one.snippet for one in archive.search(typed).results] == ([meant] if meant else [])
