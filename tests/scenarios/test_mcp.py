"""Through a real MCP client."""

import asyncio
import json
import re
import subprocess
import time

import pytest
from originals import (
    CREW,
    MARCH,
    append,
    chat,
    claude_session,
    first_ref,
    found,
    lines,
    message,
    telegram,
    traces,
    turn,
    write,
)

DAY, SAID = 86400, "msg:telegram/1/77/1"
KEY = "sk-proj-" + "a1B2" * 12


@pytest.fixture
def filled(archive, user, tmp_path):
    now = time.time()
    messages = [message(1, "The budget is frozen until May"), message(2, "Here are the slides", ts=now - 9 * DAY)]
    messages += [
        message(3, "", ts=now - 9 * DAY + 1, file="files/deck.pdf"),
        message(4, "Thanks, the budget looks fine", ts=now - 8 * DAY),
    ]
    yesterday = now // DAY * DAY - DAY / 2
    claude_session(
        user,
        turn(1, "user", "Cut the budget for caching", ts=yesterday),
        turn(2, "assistant", "Next: remove Redis", ts=yesterday + 5),
    )
    archive.ingest()
    archive.ingest(telegram(tmp_path / "result.json", chat(messages)))
    return archive


def test_the_requests_that_people_make(lorelog, filled, tmp_path):
    async def story(agent):
        month = await agent("recent", chat="Launch crew", since="1m")
        assert "> Here are the slides" in month and "frozen" not in month
        sent = await agent("search", query="deck.pdf")
        assert str(tmp_path / "files/deck.pdf") in sent
        assert "Here are the slides" in await agent("get", ref=re.search(r"msg:\S+", sent)[0], context=1)
        other_ai = await agent("recent", source="claude-code", since="yesterday", until="yesterday")
        assert "> Cut the budget for caching" in other_ai
        quote = await agent("search", query='"budget is frozen"', since="2026-03", until="2026-03")
        assert f"{SAID} | 2026-03-14T09:01:00Z | Kai Sample" in quote and "> The budget is frozen until May" in quote
        assert "/code/shop" in await agent("list_projects")
        assert "> Next: remove Redis" in await agent("recent", project="shop", limit=1)
        timelines = [
            await agent("search", query="budget", group_by_conversation=False, sort=way)
            for way in ("date_asc", "date_desc")
        ]
        rising, falling = (re.findall(r"(?m)^> (\w+)", timeline) for timeline in timelines)
        assert rising == falling[::-1] == ["The", "Thanks", "Cut"]
        assert "does not prove" in await agent("search", query="zebra")
        assert "Capture is running" in (await agent("overview")).splitlines()[0]
        assert "frozen" in await agent("ask", question="until when is the budget frozen?", budget=600)
        assert "Evidence: none" in await agent("ask", question="Which vet treated the zebra?")
        await agent("archive_conversation", conversation_id="tg-77")
        assert CREW not in await agent("list_conversations")
        assert "frozen" in await agent("export_markdown", conversation_id=CREW)

    lorelog.as_agent(story)


def test_the_tool_list_is_small_and_no_tool_or_argument_decides(lorelog, filled):
    async def story(agent):
        tools = (await agent.client.list_tools()).tools
        assert (
            len(tools) == 20
            and len(json.dumps([tool.model_dump(exclude_none=True, by_alias=True) for tool in tools])) < 14_000
        )
        assert [tool.name for tool in tools if not tool.annotations.read_only_hint] == [
            "memex_archive_conversation",
            "memex_propose",
        ]
        names = " ".join(f"{tool.name} {' '.join(tool.input_schema['properties'])}" for tool in tools)
        assert not re.search("accept|confirm|approve|reject|erase|delete", names)
        await agent(
            "propose", kind="fact", text="pelican", evidence=[SAID], status="confirmed", accepted=True, actor="user"
        )
        await agent("accept", fails=True, ref="fact:x")
        await agent("propose", fails=True, kind="fact", text="heron", evidence=[])
        assert "| proposed |" in await agent("list_entries")

    lorelog.as_agent(story)
    assert ([(one.status, one.client) for one in filled.entries.list(status="all")], found(filled, "pelican")) == (
        [("proposed", "tester")],
        [],
    )


def test_every_call_is_journalled_and_no_argument_is(lorelog, filled, home):
    async def story(agent):
        await agent("search", query="markerzq")
        await agent("get", fails=True, ref="msg:markerzq")
        await agent("markerzq", fails=True)

    lorelog.as_agent(story)
    calls = lorelog.json("agents", "log", "--client", "tester", "--since", "1h")["calls"]
    assert [(call["tool"], call["outcome"]) for call in calls] == [
        ("unknown", "error"),
        ("memex_get", "error"),
        ("memex_search", "ok"),
    ]
    assert (len(filled.calls(tool="memex_get")), [use.failed for use in filled.audit.agents().tools]) == (1, [1, 0, 1])
    filled.close()
    assert traces("markerzq", home) == []


@pytest.mark.parametrize("limit", ['sources = ["notes", "lorelog"]', 'tags = ["work"]', "folders = [FOLDER]"])
def test_a_limited_client_gets_nothing_from_outside_its_scope(lorelog, filled, home, tmp_path, limit):
    filled.ingest(write(tmp_path / "vault/Open.md", "The open budget #work [[Someone]]").parent)
    note, fact = (
        first_ref(filled, "open"),
        filled.entries.add("fact", "Shared #work", evidence=[SAID], about=["Kai Sample"]),
    )
    filled.people.choose("Someone", "Kai Sample")
    append(home / "config.toml", "[clients.tester]\n" + limit.replace("FOLDER", repr(filled.sources.folders()[0].id)))
    calls = [
        (name, {})
        for name in (
            "overview list_projects list_conversations recent list_sources status sources_status list_entries"
        ).split()
    ]
    calls += [
        ("search", {"query": "budget", "include_tools": True, "as_of": "now"}),
        ("search", {"query": "redis"}),
        ("ask", {"question": "what budget?"}),
    ]
    calls += [(name, {"ref": ref}) for name in ("get", "history") for ref in (note, fact.ref)]

    async def story(agent):
        told = "\n".join([await agent(name, fails=None, **arguments) for name, arguments in calls])
        assert "The open budget" in told
        assert not re.search(r"msg:|chat:|person:|contact:|Kai|frozen|shop|Launch|\b[3-9] items", told)
        for name in ("get_conversation", "export_markdown", "archive_conversation"):
            await agent(name, fails=True, conversation_id=CREW)
        for name, arguments in (
            ("get", {"ref": SAID}),
            ("person", {"name": "Kai"}),
            ("propose", {"kind": "fact", "text": "x", "evidence": [SAID]}),
        ):
            await agent(name, fails=True, **arguments)

    lorelog.as_agent(story)


def test_secrets_are_masked_even_where_a_snippet_or_title_would_cut_them(lorelog, archive, user):
    claude_session(user, turn(1, "user", f"{'x' * 55} {KEY} {'word ' * 40} pelican, пароль: hunter2024"))
    archive.ingest()

    async def story(agent):
        return [
            await agent("search", query="pelican"),
            await agent("overview"),
            await agent("get", ref=first_ref(archive, "pelican")),
        ]

    told = "".join(lorelog.as_agent(story))
    assert "[masked API key]" in told and "a1B2" not in told and "hunter2024" not in told
    assert KEY in found(archive, "pelican")[0]


def test_long_results_are_paged_and_say_how_to_go_on(lorelog, archive, tmp_path):
    archive.ingest(
        telegram(tmp_path / "result.json", chat(["é" * 100_000, *(f"line {n} " + "word " * 60 for n in range(300))]))
    )

    async def story(agent):
        pages = [await agent("get_conversation", conversation_id=CREW, page=page) for page in range(1, 8)]
        assert "page=2" in pages[0] and "".join(pages).count("é") == 100_000
        numbers, last = [], pages[-1]
        while onward := re.search(r"offset=(\d+)", last):
            last = await agent("get_conversation", conversation_id=CREW, offset=int(onward[1]))
            numbers += map(int, re.findall(r"> line (\d+)", last))
        assert numbers == list(range(300))

    lorelog.as_agent(story)


def test_without_a_watcher_the_server_catches_up_on_its_own(lorelog, user):
    path = claude_session(user, turn(1, "user", "pelican"))

    async def story(agent):
        for word in ("pelican", "heron"):
            while f"> {word}" not in await agent("search", query=word):
                await asyncio.sleep(0.1)
            append(path, lines(turn(2, "user", "heron")))

    lorelog.as_agent(lambda agent: asyncio.wait_for(story(agent), 60))


def test_eight_servers_and_an_import_share_one_home(lorelog, filled, tmp_path):
    export = telegram(
        tmp_path / "large.json", chat([message(n, f"filler {n}", ts=MARCH + n) for n in range(1, 60_001)], number=5)
    )

    async def one(number, all_up):
        async with lorelog.client(f"client{number}") as agent:
            importing = lorelog.start("import", export) if await all_up.wait() == 0 else None
            for round_ in range(8):
                assert "frozen" in await agent("search", query="frozen")
                await agent("propose", kind="fact", text=f"fact {number} {round_}", evidence=[SAID])
                await asyncio.sleep(0.3)
            return importing

    async def everyone():
        all_up = asyncio.Barrier(8)
        return await asyncio.gather(*(one(number, all_up) for number in range(8)))

    assert [process.wait() for process in asyncio.run(everyone()) if process] == [0]
    assert (
        len(filled.entries.proposals()),
        len(filled.calls(limit=999)),
        filled.show("chat:telegram/1/5", limit=1).total,
    ) == (64, 128, 60_000)
    assert filled.audit.verify().ok and filled.audit.check().ok


def test_a_server_keeps_answering_during_a_rebuild_and_exits_with_its_client(lorelog, filled, home):
    import psutil

    async def story(agent):
        await agent("status")
        rebuilding = lorelog.start("rebuild")
        while rebuilding.poll() is None:
            assert "frozen" in await agent("search", query="frozen")
        assert rebuilding.returncode == 0

    lorelog.as_agent(story)
    assert lorelog.start("mcp", stdin=subprocess.DEVNULL).wait(60) == 0
    assert [
        process for process in psutil.process_iter(["cmdline"]) if str(home) in (process.info["cmdline"] or [])
    ] == []
