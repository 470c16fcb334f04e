"""Speed, memory and size at a quarter of a million and a million messages, beside plain FTS5 and Tantivy.

python tests/benchmarks/speed.py DATA FOLDER [PART...] [--copies N...]

DATA is that of lifetime.py. The other parts use what `importing` left in FOLDER. It needs `pip install tantivy`.
"""

import argparse
import asyncio
import random
import shutil
import statistics
import subprocess
import sys
import time
from functools import partial
from pathlib import Path

import baseline
import corpus
import psutil
import questions
from measuring import LORELOG, cpu_ms, isolate, lorelog, megabytes, p95, process, row, timed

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
ERASED_MESSAGES, PROCESSES = 7000, 21


class Run:
    def __init__(self, data, folder, copies):
        self.folder = folder / str(copies)
        self.folder.mkdir(exist_ok=True)
        self.home = self.folder / "lorelog"
        self.files = corpus.copies(data, copies, folder)
        self.questions = [one for one in questions.load(data) if one.set != "coding"]
        self.some = random.Random(1).sample(self.questions, PROCESSES)


def _cost(usage):
    return f"{usage.cpu:.1f} s, {usage.megabytes:.0f} MB"


def _spread(times):
    return f"{statistics.median(times):.1f} / {p95(times):.1f} ms"


def importing(run):
    for name in ("lorelog", *baseline.METHODS):
        shutil.rmtree(run.folder / name, ignore_errors=True)
        (run.folder / name).mkdir()
    ours = lorelog(run.home, "import", *run.files)
    theirs = [
        process(sys.executable, baseline.__file__, name, run.folder / name, *run.files) for name in baseline.METHODS
    ]
    row("first import: CPU, memory", *map(_cost, [ours, *theirs]))
    log, index = megabytes(run.home / "log"), megabytes(run.home / "index")
    sizes = (f"{megabytes(run.folder / name):.0f} MB" for name in baseline.METHODS)
    row("on disk", f"{log + index:.0f} MB: {log:.0f} log, {index:.0f} index", *sizes)
    row("rebuild: CPU, memory", _cost(lorelog(run.home, "rebuild")))


def _search(archive, group, question):
    return archive.search(question.text, by="words", group=group, **question.where)


def searching(run):
    """By turns, so that a busy moment of the machine falls on all alike."""
    theirs = [method(run.folder / name) for name, method in baseline.METHODS.items()]
    keywords = [one._replace(text=" ".join(baseline.keywords(one)[-3:])) for one in run.questions[::4]]
    for name, asked, group in (
        ("a question", run.questions, False),
        ("a question, the best hit of each chat", run.questions[1::2], True),
        ("three keywords, the best hit of each chat", keywords, True),
    ):
        with Archive(run.home) as archive:  # each starts with nothing cached
            methods = [partial(_search, archive, group), *theirs]
            times = [[cpu_ms(ask, question) for ask in methods] for question in asked]
        row(f"{name}: median / p95", *map(_spread, zip(*times, strict=True)))


def starting(run):
    from mcp import Client, StdioServerParameters

    async def first_answer(command, query):
        start, settings = time.perf_counter(), {"HOME": str(run.folder.parent / "user")}
        async with Client(StdioServerParameters(command=command[0], args=command[1:], env=settings)) as client:
            assert not (await client.call_tool("memex_search", {"query": query})).is_error
            return time.perf_counter() - start

    asked = [" ".join(baseline.keywords(one)[-3:]) for one in run.some]
    libraries = sys.executable, "-c", "import apsw, click, msgspec, zstandard"
    times = [(lorelog(run.home, "search", words).seconds, process(*libraries).seconds) for words in asked]
    ours, bare = map(statistics.median, zip(*times, strict=True))
    row("`lorelog search`, whole process", f"{ours:.3f} s", f"Python with its libraries: {bare:.3f} s")
    commands = [LORELOG, "--home", str(run.home), "mcp"], [sys.executable, "-c", EMPTY_SERVER]

    def serve(name):
        times = [[asyncio.run(first_answer(command, words)) for command in commands] for words in asked]
        ours, empty = map(statistics.median, zip(*times, strict=True))
        row(f"MCP server, start to first answer, {name}", f"{ours:.2f} s", f"empty server: {empty:.2f} s")

    serve("starting its own watcher")
    with subprocess.Popen([LORELOG, "--home", run.home, "watch"], stderr=subprocess.PIPE) as watcher:
        watcher.stderr.readline()
        serve("beside a running watcher")
        watcher.terminate()


def keeping(run):
    copy, snapshot = run.folder / "copy", run.folder / "snapshot"
    for old in (copy, snapshot):
        shutil.rmtree(old, ignore_errors=True)
    row("`log verify`", f"{lorelog(run.home, 'log', 'verify').seconds:.1f} s")
    usage = lorelog(run.home, "snapshot", snapshot)
    row("Parquet snapshot", f"{usage.seconds:.1f} s, {usage.megabytes:.0f} MB")
    shutil.copytree(run.home, copy)
    with Archive(copy) as archive:
        chat = min(archive.chats(limit=10**6), key=lambda one: abs(one.messages - ERASED_MESSAGES))
    row(f"erasing a chat of {chat.messages:,} messages", f"{lorelog(copy, 'erase', chat.ref, '--yes').seconds:.1f} s")
    for old in (copy, snapshot):
        shutil.rmtree(old)


def meaning(run):
    """Only if it is named, as it takes long."""
    copy = run.folder / "with-model"
    if not copy.exists():
        shutil.copytree(run.home, copy)
        lorelog(copy, "model", "install", "--no-embed")
        usage = lorelog(copy, "import", run.files[0])
        rate = Archive(copy).status().items / usage.seconds
        row("becoming searchable by meaning", f"{rate:,.0f} messages/s, {usage.megabytes:.0f} MB")
    before, archive = psutil.Process().memory_info().rss, Archive(copy)
    archive.search("warm up")
    times = [timed(archive.search, one.text, **one.where) for one in run.questions[::4]]
    used = (psutil.Process().memory_info().rss - before) / 1e6
    row("a question by words and meaning: median / p95", f"{_spread(times)}, {used:.0f} MB")


PARTS = {part.__name__: part for part in (importing, searching, starting, keeping, meaning)}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("folder", type=Path)
    parser.add_argument("parts", nargs="*", default=[name for name in PARTS if name != "meaning"])
    parser.add_argument("--copies", nargs="+", type=int, default=[1, corpus.MILLION])
    given = parser.parse_args()
    isolate(given.folder.absolute())
    for count in given.copies:
        row(f"copies: {count}", "lorelog", *baseline.METHODS)
        current = Run(given.data, given.folder.absolute(), count)
        for name in given.parts:
            PARTS[name](current)
