"""Speed and memory at scale, beside the baseline and ripgrep.

python tests/benchmarks/speed.py FOLDER --messages 1000000 [PART...]
"""

import argparse
import asyncio
import json
import shutil
import statistics
import sys
import time
from pathlib import Path

import apsw
import baseline
import corpus
import psutil
from measuring import LORELOG, isolate, lorelog, median_ms, megabytes, p95, process, row, timed

from lorelog import Archive

EMPTY_SERVER = """
import anyio
from mcp import types
from mcp.server.lowlevel import Server
from mcp.server.stdio import stdio_server
async def call(context, parameters):
    return types.CallToolResult(content=[])
async def tools(context, parameters):
    return types.ListToolsResult(tools=[types.Tool(name="memex_search", input_schema={"type": "object"})])
async def main():
    server = Server("empty", on_call_tool=call, on_list_tools=tools)
    async with stdio_server() as streams:
        await server.run(*streams, server.create_initialization_options())
anyio.run(main)
"""


def importing(folder, home):
    shutil.rmtree(home, ignore_errors=True)
    for old in folder.glob("baseline.db*"):
        old.unlink()
    theirs = process(sys.executable, baseline.__file__, folder / "result.json", folder / "baseline.db")
    ours = lorelog(home, "import", folder / "result.json")
    row("first import", *(f"{seconds:.1f} s, {peak:.0f} MB" for seconds, peak in (ours, theirs)))
    row(
        "on disk",
        f"{megabytes(home / 'log'):.0f} MB log + {megabytes(home / 'index'):.0f} MB index",
        f"{megabytes(folder / 'baseline.db'):.0f} MB",
    )
    row("rebuild", "{:.1f} s, {:.0f} MB".format(*lorelog(home, "rebuild")), "")


def searching(folder, home):
    db, archive, everything = apsw.Connection(str(folder / "baseline.db")), Archive(home), ([], [])
    archive.search("warm up")
    for kind, asked in corpus.queries().items():
        ours = [min(timed(archive.search, query, by="words", **options) for _ in range(2)) for query, options in asked]
        theirs = [min(timed(baseline.search, db, query, **options) for _ in range(2)) for query, options in asked]
        row(
            f"search, {kind}: median / p95",
            *(f"{statistics.median(times):.0f} / {p95(times):.0f} ms" for times in (ours, theirs)),
        )
        everything[0].extend(ours)
        everything[1].extend(theirs)
    row("search, all five kinds: p95", *(f"{p95(times):.0f} ms" for times in everything))
    words = [query for kind in ("rare", "common") for query, _ in corpus.queries()[kind][:8]]
    whole = statistics.median(lorelog(home, "search", word)[0] for word in words)
    grep = statistics.median(
        process("rg", "-i", "-c", "-w", word, folder / "result.json", allowed=(0, 1))[0] for word in words
    )
    row("`lorelog search`, whole process", f"{whole * 1000:.0f} ms", f"ripgrep: {grep * 1000:.0f} ms")
    asked, position = corpus.queries()["common"] + corpus.queries()["rare"], archive.status().events * 9 // 10
    past, plain = (
        [timed(archive.search, query, by="words", as_of=moment) for query, _ in asked] for moment in (position, None)
    )
    row("search with `--as-of`: p95", f"{p95(past):.0f} ms", f"without: {p95(plain):.0f} ms")


def browsing(folder, home):
    notes = folder / "notes"
    notes.mkdir(exist_ok=True)
    for number in range(500):
        (notes / f"Note {number}.md").write_text(f"Met [[Name{2 + number % 50} Sample]], see [[Note {number // 2}]].")
    archive = Archive(home)
    archive.ingest(notes, embed=False)
    person = archive.people.show("Name2 Sample").ref
    calls = {
        "overview": archive.overview,
        "chats": archive.chats,
        "recent": archive.recent,
        "one page of the largest chat": lambda: archive.show("chat:telegram/1/1", offset=-100, limit=100),
        "people show": lambda: archive.people.show(person),
        "links": lambda: archive.links(person),
    }
    for name, call in calls.items():
        row(name, f"{median_ms(call):.0f} ms", "")


def serving(folder, home):
    from mcp import Client, StdioServerParameters

    async def first_answer(*command):
        start = time.perf_counter()
        async with Client(
            StdioServerParameters(command=command[0], args=list(command[1:]), env={"HOME": str(folder / "user")})
        ) as client:
            await client.call_tool("memex_search", {"query": "the"})
            return time.perf_counter() - start

    commands = (LORELOG, "--home", str(home), "mcp"), (sys.executable, "-c", EMPTY_SERVER)
    ours, empty = (statistics.median(asyncio.run(first_answer(*command)) for _ in range(7)) for command in commands)
    row("MCP server, start to first answer", f"{ours:.2f} s", f"empty server: {empty:.2f} s")


def keeping(folder, home):
    copy = folder / "copy"
    for old in (copy, folder / "snapshot"):
        shutil.rmtree(old, ignore_errors=True)
    row("`log verify`", f"{lorelog(home, 'log', 'verify')[0]:.1f} s", "")
    row("Parquet snapshot", "{:.1f} s, {:.0f} MB".format(*lorelog(home, "snapshot", folder / "snapshot")), "")
    shutil.copytree(home, copy)
    size = Archive(copy).show("chat:telegram/1/20", limit=1).total
    row(f"erase one chat of {size:,} messages", f"{lorelog(copy, 'erase', 'chat:telegram/1/20', '--yes')[0]:.1f} s", "")
    shutil.rmtree(copy)


def meaning(folder, home):
    copy = folder / "with-model"
    if not copy.exists():
        shutil.copytree(home, copy)
        lorelog(copy, "model", "install", "--no-embed")
        seconds, peak = lorelog(copy, "import", folder / "result.json")
        row(
            "becoming searchable by meaning",
            f"{Archive(copy).status().items / seconds:,.0f} messages/s, {peak:.0f} MB",
            "",
        )
    asked = [entry for kind in corpus.queries().values() for entry in kind]
    before, archive = psutil.Process().memory_info().rss, Archive(copy)
    archive.search("warm up")
    times = [timed(archive.search, query, **options) for query, options in asked]
    used = (psutil.Process().memory_info().rss - before) / 1e6
    row(
        "search by words and meaning: median / p95",
        f"{statistics.median(times):.0f} / {p95(times):.0f} ms, {used:.0f} MB",
        "",
    )


def peers(folder, home):
    """At a size that they can hold. See peers.py for how to install them."""
    import peers

    words, asked = corpus.Words(), [query for kind in corpus.queries().values() for query, _ in kind[:8]]
    messages = [
        {"id": n, "date_unixtime": corpus.END - n * 99, "from": "Kai", "from_id": "user2", "text": words.text()}
        for n in range(1, 2001)
    ]
    export = folder / "small.json"
    export.write_text(json.dumps({"type": "private_group", "id": 1, "messages": messages}))

    def ours(export, folder):
        shutil.rmtree(folder / "small", ignore_errors=True)
        lorelog(folder / "small", "import", export)
        archive = Archive(folder / "small")
        return lambda query, k: archive.search(query, limit=k, group=False)

    for name, method in (
        ("lorelog, by words", ours),
        ("MemPalace", peers.mempalace),
        ("Basic Memory, by words", peers.basic_memory),
    ):
        start = time.perf_counter()
        search = method(export, folder)
        took = time.perf_counter() - start
        row(
            f"2,000 messages: {name}",
            f"import {took:.1f} s",
            f"search p95 {p95([timed(search, query, 10) for query in asked]):.0f} ms",
        )


PARTS = {part.__name__: part for part in (importing, searching, browsing, serving, keeping, meaning, peers)}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("parts", nargs="*", help=", ".join(PARTS))
    parser.add_argument("--messages", type=int, default=200_000)
    given = parser.parse_intermixed_args()
    work = given.folder.absolute() / str(given.messages)
    isolate(work)
    if not (work / "result.json").exists():
        corpus.write_export(work / "result.json", given.messages)
    row(f"{given.messages:,} messages", "lorelog", "baseline")
    for name in given.parts or list(PARTS)[:-1]:
        PARTS[name](work, work / "home")
