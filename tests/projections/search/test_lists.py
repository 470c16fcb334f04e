"""Pages, orders and cuts, wherever a list is shown."""

import re
import subprocess
import time
from urllib.request import HTTPCookieProcessor, ProxyHandler, build_opener

import pytest
from originals import MARCH, chat, claude_session, iso, message, telegram, turn

from lorelog.projections.queries.view import View

DAY = 86400


@pytest.fixture
def filled(archive, tmp_path):
    """Thirty chats of four messages. Many have equal scores and equal times, and a third have only some words."""
    texts = ["red kite", "a red hat", "the kite is red", "kite"]
    chats = [
        chat([message(n, texts[n if number % 3 else 1], ts=MARCH + (number + n) % 7 * DAY) for n in range(4)], number)
        for number in range(1, 31)
    ]
    archive.ingest(telegram(tmp_path / "result.json", *chats))
    return archive


def paged(listing, **options):
    found, offset = [], 0
    while offset is not None:
        page = listing(limit=7, offset=offset, **options)
        assert page.results
        found += [one.ref for one in page.results]
        offset = page.next_offset
    return found


@pytest.mark.parametrize(
    ("query", "sort", "hits", "chats"),
    [
        ("red kite", "relevance", 120, 30),
        ("red kite", "date_asc", 40, 20),
        ("red", "date_desc", 100, 30),
        ("where is my red hat?", "relevance", 100, 30),
        ("where is my red hat?", "date_desc", 50, 30),
    ],
)
def test_pages_neither_repeat_nor_skip(filled, query, sort, hits, chats):
    for group in (False, True):
        whole = [one.ref for one in filled.search(query, sort=sort, group=group, limit=1000).results]
        assert paged(filled.search, query=query, sort=sort, group=group) == whole
        assert len(set(whole)) == len(whole) == (chats if group else hits)


def test_an_order_by_date_has_every_chat_at_its_first_or_last_match(filled):
    every = filled.search("red", group=False, limit=1000).results
    for sort, pick in (("date_asc", min), ("date_desc", max)):
        times = [pick(one.ts for one in every if one.conversation_id == listed.ref) for listed in filled.chats()]
        results = filled.search("red", sort=sort, limit=1000).results
        assert [one.ts for one in results] == sorted(times, reverse=pick is max)


def test_a_list_says_where_it_ends(filled):
    assert [filled.search("red", limit=limit).next_offset for limit in (29, 30)] == [29, None]
    assert filled.search("red", offset=40).notice == "The list ends at result 30, so none is left after the first 40."
    assert "the 50 closest" in filled.search("where is my red hat?", sort="date_asc").notice
    assert len(set(paged(filled.recent))) == 120


def test_a_hit_that_the_view_withholds_is_left_out(filled, monkeypatch):
    by_place = View.by_place
    monkeypatch.setattr(View, "by_place", lambda view, places: by_place(view, list(places)[1:]))
    found = filled.search("red", limit=5)
    assert (len(found.results), found.next_offset) == (4, 5)


def test_a_question_about_a_time_alone_lists_its_conversations(archive, tmp_path):
    monday = (int(time.time()) // DAY - time.gmtime().tm_wday - 7) * DAY
    days = {"earlier": -9, "standup": 1, "roof": 2, "garden": 3}
    chats = [
        chat([message(1, word, ts=monday + day * DAY), message(2, f"{word} done", ts=monday + day * DAY + 60)], number)
        for number, (word, day) in enumerate(days.items(), 1)
    ]
    archive.ingest(telegram(tmp_path / "result.json", *chats))
    for query in ("what did I do last week", "что я делал на прошлой неделе?"):
        found = archive.search(query)
        assert [(one.snippet, one.partial) for one in found.results] == [
            (word, False) for word in ("garden", "roof", "standup")
        ]
        assert iso(monday)[:10] in found.notice
        assert sum(count for *_, count in archive.histogram(query)) == 3
    without = archive.search("what did I do last week -garden", limit=1)
    assert ([one.snippet for one in without.results], without.next_offset) == (["roof"], 1)
    assert archive.search("what did I do last week", until="2001").notice.startswith("Nothing is dated")
    assert [one.snippet for one in archive.search("done", since="last week", sort="date_asc").results] == [
        f"{word} done" for word in ("standup", "roof", "garden")
    ]


@pytest.fixture
def with_projects(filled, user):
    for number in range(3):
        name = f"{number:08}-2222-4333-8444-555555555555"
        claude_session(user, turn(number, "user", "hello", name, cwd=f"/code/p{number}"), session=name)
        filled.entries.add("fact", f"fact {number}")
    filled.ingest()
    return filled


def test_commands_say_how_to_go_on(with_projects, lorelog):
    assert "add --offset 10." in lorelog("search", "red").stdout
    assert lorelog.json("search", "red", "--offset", 10)["next_offset"] == 20
    assert "add --offset 30." in lorelog("chats", "--limit", 30).stderr
    rest = lorelog("chats", "--limit", 3, "--offset", 30)
    assert (re.findall(r"chat:\S+", rest.stdout), rest.stderr) == ([one.ref for one in with_projects.chats()[30:]], "")
    middle = lorelog("projects", "--limit", 1, "--offset", 1, "--json")
    assert re.findall(r'"project":"(.*?)"', middle.stdout) == ["/code/p1"] and "add --offset 2." in middle.stderr


def test_agents_are_told_how_to_go_on(with_projects, lorelog):
    async def followed(agent, tool, pattern, **arguments):
        told = [await agent(tool, **arguments)]
        while onward := re.search(r"offset=(\d+)", told[-1]):
            told.append(await agent(tool, offset=int(onward[1]), **arguments))
        found = re.findall(pattern, "\n".join(told))
        return len(told), len(found), len(set(found))

    async def story(agent):
        assert await followed(agent, "search", r"msg:\S+", query="red") == (3, 30, 30)
        assert await followed(agent, "recent", r"msg:\S+", source="telegram", limit=50) == (3, 120, 120)
        assert await followed(agent, "list_conversations", r"chat:\S+") == (2, 33, 33)
        assert await followed(agent, "list_projects", r"/code/\S+", limit=1) == (3, 3, 3)
        assert await followed(agent, "list_entries", r"> fact \d", limit=2) == (2, 3, 3)

    lorelog.as_agent(story)


def test_the_web_page_offers_a_next_page_only_if_there_is_one(filled, lorelog):
    server = lorelog.start("web", "--no-open", stdout=subprocess.PIPE, text=True)
    link = re.search(r"http://\S+", server.stdout.readline())[0]
    visitor = build_opener(ProxyHandler({}), HTTPCookieProcessor())
    visitor.open(link).close()

    def page(path):
        with visitor.open(link.partition("/?")[0] + path) as response:
            return response.read().decode()

    assert ["Next →" in page(path) for path in ("/search?q=red", "/search?q=red&offset=15", "/chats")] == [
        True,
        False,
        False,
    ]
    for listed in filled.chats():
        filled.hide(listed.ref)
    assert "tick “Also hidden chats”" in page("/search?q=red")


@pytest.mark.parametrize("sort", ["relevance", "date_asc", "date_desc"])
def test_a_query_that_only_excludes_says_so_in_every_order(filled, sort):
    found = filled.search("-staging", sort=sort)
    assert not found.results and "no word to look for" in found.notice


def test_a_sentence_sorted_by_date_keeps_what_has_its_words_in_another_order(archive, tmp_path):
    said = ["we moved the launch party to the harbour", "to the harbour we moved the launch party", "the harbour"]
    archive.ingest(telegram(tmp_path / "result.json", chat(said)))
    found = archive.search(said[0], sort="date_asc", group=False)
    assert [one.snippet for one in found.results] == said[:2]
    assert sum(count for *_, count in archive.histogram(said[0])) == 2
