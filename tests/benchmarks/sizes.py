"""What agents pay: the sizes of results, and the cost of a page of something huge. All through a real MCP client.

python tests/benchmarks/sizes.py LIFETIME SESSIONS FOLDER [--baseline PROGRAM] [--only sizes|pages]

LIFETIME and SESSIONS are those of lifetime.py. PROGRAM is the `lorelog` of another version, which is measured in the
same run. What FOLDER already holds is used again.
"""

import argparse
import asyncio
import json
import os
import re
import statistics
import subprocess
import time
from contextlib import asynccontextmanager
from itertools import cycle, islice
from pathlib import Path

import psutil
import questions
import zstandard
from mcp import Client, StdioServerParameters
from measuring import LORELOG, isolate, process, row

CHAT_SIZES, TEXT_SIZES = (2_000, 200_000), (200_000, 20_000_000)
NEEDLE = "The pelican nests behind the old lighthouse."
FEWEST_MESSAGES = 10


def records(path):
    with zstandard.open(path, "rt", encoding="utf-8") as lines:
        yield from map(json.loads, lines)


def as_telegram(path, said):
    messages = [
        {
            "id": number,
            "type": "message",
            "date_unixtime": str(ts),
            "from": name,
            "from_id": f"user{name}",
            "text": text,
        }
        for number, (ts, name, text) in enumerate(said, 100_000)
    ]
    chat = {"name": "Crew", "type": "private_supergroup", "id": 1234567890, "messages": messages}
    path.write_text(json.dumps({"personal_information": {"user_id": 987654321}, "chats": {"list": [chat]}}))
    return path


def group(data, count):
    found = islice(records(data / "groups.jsonl.zst"), count)
    return [(1_600_000_000 + 20 * number, one["author"], one["text"]) for number, one in enumerate(found)]


def long_text(data, size):
    texts, length = [], 0
    for one in cycle(records(data / "sessions.jsonl.zst")):
        texts.append(one["text"])
        if (length := length + len(one["text"])) > size:
            break
    texts.insert(len(texts) * 9 // 10, NEEDLE)
    return "\n".join(texts)


class Program:
    def __init__(self, path, folder):
        self.path, self.folder = str(path), folder

    def home(self, name, originals):
        if not (home := self.folder / name).exists():
            subprocess.run([self.path, "--home", home, "import", *originals()], capture_output=True)
        return home

    def json(self, home, *arguments):
        return json.loads(subprocess.check_output([self.path, "--home", home, *arguments, "--json"]))

    @asynccontextmanager
    async def agent(self, home):
        server = StdioServerParameters(command=self.path, args=["--home", str(home), "mcp"], env=dict(os.environ))
        async with Client(server) as client:

            async def call(tool, **arguments):
                result = await client.call_tool(f"memex_{tool}", arguments)
                assert not result.is_error, result
                return result.content[0].text

            call.client = client
            await call("status")
            yield call


async def header_share(program, home):
    """All that is not the text of a message, or the line of an attachment, is header."""
    whole = said = 0
    async with program.agent(home) as call:
        for chat in program.json(home, "chats")["chats"]:
            if chat["messages"] < FEWEST_MESSAGES:
                continue
            said += sum(len(one["text"]) for one in program.json(home, "show", chat["ref"])["messages"])
            onward = {}
            while onward is not None:
                text = await call("get_conversation", conversation_id=chat["ref"], **onward)
                whole += len(re.sub(r"(?m)^attachment: .*\n?", "", text))
                name, value = [(None, 0), *re.findall(r"(page|offset)=(\d+)\.\]$", text)][-1]
                onward = name and {"offset": onward.get("offset", 0), name: int(value)}
    return f"{1 - said / whole:.1%}"


async def sizes(program, data, sessions):
    folder, found = program.folder, {}
    coding = program.home("coding", lambda: [sessions])
    found["Headers, coding sessions"] = await header_share(program, coding)
    busy = program.home("group", lambda: [as_telegram(folder / "group.json", group(data, 2000))])
    found["Headers, a Telegram group"] = await header_share(program, busy)
    two = [one for one in records(data / "needles.jsonl.zst") if one["chat"] == "conv-26"]
    said = [(one["ts"], one["author"], one["text"]) for one in two]
    private = program.home("private", lambda: [as_telegram(folder / "private.json", said)])
    found["Headers, a Telegram dialogue"] = await header_share(program, private)
    asked = questions.load(data)
    async with program.agent(program.home("lifetime", lambda: [sessions, *data.glob("*.zst")])) as call:
        lengths = [len(await call("search", query=one.text, **one.where)) for one in asked[::3]]
        tools = [one.model_dump(exclude_none=True, by_alias=True) for one in (await call.client.list_tools()).tools]
    found["Ten hits, median / most"] = f"{statistics.median(lengths):,.0f} / {max(lengths):,}"
    async with program.agent(coding) as call:
        held = [
            one.evidence in await call("search", query=one.text, group_by_conversation=False)
            for one in asked
            if isinstance(one.evidence, str)
        ]
    found["Coding questions whose answer stands in the ten snippets"] = f"{sum(held)} of {len(held)}"
    return found | {"The tool list": f"{len(json.dumps(tools)):,}"}


async def timed(program, home, tool, series):
    """The median of the calls, and the server's peak memory."""
    async with program.agent(home) as call:
        times = []
        for arguments in series:
            start = time.perf_counter()
            await call(tool, **arguments)
            times.append(time.perf_counter() - start)
        (server,) = psutil.Process().children()
        peak = re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{server.pid}/status").read_text())[1]
    return f"{statistics.median(times) * 1000:,.0f} ms, {int(peak) / 1024:.0f} MB"


def command(program, home, *arguments):
    return "{:.1f} s, {:.0f} MB".format(*process(program.path, "--home", home, *arguments))


async def pages(program, data, sessions):
    found, chat = {}, "chat:telegram/987654321/1234567890"
    for count in CHAT_SIZES:
        path, middle = program.folder / "chat.json", count // 500
        home = program.home(f"chat{count}", lambda path=path, count=count: [as_telegram(path, group(data, count))])
        for name, tool, series in (
            ("The next page of an export", "export_markdown", [{"page": middle + n} for n in range(3)]),
            ("A jump to a page of an export", "export_markdown", [{"page": middle}]),
            ("A stretch", "get_conversation", [{"offset": count // 2 + 200 * n} for n in range(3)]),
        ):
            series = [{"conversation_id": chat, **one} for one in series]
            found[f"{name}, {count:,} messages"] = await timed(program, home, tool, series)
        for name in ("export", "show"):
            found[f"`lorelog {name}`, {count:,} messages"] = command(program, home, name, chat)
    for size in TEXT_SIZES:
        path, said = program.folder / "text.json", [(1_600_000_000, "Kai", long_text(data, size))]
        home = program.home(f"text{size}", lambda path=path, said=said: [as_telegram(path, said)])
        ref, middle = f"msg{chat[4:]}/100000", size // 80_000
        series = [{"ref": ref, "page": middle + n} for n in range(3)]
        found[f"A page of a {size / 1e6:g} MB message"] = await timed(program, home, "get", series)
        series = [{"query": query} for query in ("pelican", '"old lighthouse"', "where does the pelican nest?")]
        found[f"A search that hits a {size / 1e6:g} MB message"] = await timed(program, home, "search", series)
    return found


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("data", "sessions", "folder"):
        parser.add_argument(name, type=Path)
    parser.add_argument("--baseline", type=Path)
    parser.add_argument("--only", choices=("sizes", "pages"))
    given = parser.parse_args()
    isolate(given.folder)
    paths = {"lorelog": LORELOG} | ({"baseline": given.baseline} if given.baseline else {})
    programs = [Program(path, given.folder / name) for name, path in paths.items()]
    for program in programs:
        program.folder.mkdir(exist_ok=True)
    for part in (sizes, pages):
        if given.only in (None, part.__name__):
            columns = [asyncio.run(part(program, given.data, given.sessions)) for program in programs]
            row("", *paths)
            for name in sorted(columns[0], key=lambda name: name.partition(",")[0] * (part is pages)):
                row(name, *(column[name] for column in columns))


if __name__ == "__main__":
    main()
