"""The watcher, four MCP clients, the web page, imports and rebuilds on one home, with random kill -9.

python tests/benchmarks/soak.py NEW_FOLDER [SECONDS]
"""

import asyncio
import json
import os
import random
import re
import subprocess
import sys
import time
import urllib.error
import urllib.request
from collections import Counter
from contextlib import suppress
from pathlib import Path

import psutil
from mcp import Client, MCPError, StdioServerParameters
from measuring import LORELOG, isolate, row

from lorelog import Archive
from lorelog.eventlog import reader


class Soak:
    def __init__(self, folder, seconds):
        self.folder, self.home, self.end = folder, folder / "home", time.monotonic() + seconds
        self.chance, self.counts, self.errors = random.Random(1), Counter(), []
        self.written, self.proposed, self.memory = 0, set(), []

    @property
    def is_on(self):
        return time.monotonic() < self.end

    def record(self):
        self.written += 1
        return {
            "type": "user",
            "uuid": str(self.written),
            "sessionId": "s",
            "message": {"content": f"pelican {self.written}"},
        }

    async def start(self, *arguments):
        return await asyncio.create_subprocess_exec(
            LORELOG, "--home", self.home, *arguments, stdout=subprocess.PIPE, stderr=subprocess.PIPE
        )

    async def finish(self, process, name):
        """Until it ends, is killed, or the soak is over."""
        output = asyncio.ensure_future(process.communicate())
        if not (await asyncio.wait([output], timeout=max(self.end - time.monotonic(), 0)))[0]:
            process.kill()
        text = b"".join(await output).decode()
        self.counts[name] += 1
        if process.returncode not in (0, -9) or re.search("locked|Traceback|Error", text):
            self.errors.append(f"{name}: {text[-300:]}")

    async def sessions(self):
        path = Path.home() / ".claude/projects/p/s.jsonl"
        path.parent.mkdir(parents=True)
        while self.is_on:
            with path.open("a") as file:
                file.write(json.dumps(self.record()) + "\n")
            await asyncio.sleep(0.2)

    async def repeat(self, *arguments, pause=2):
        while self.is_on:
            if arguments[0] == "import":
                (self.folder / f"exports/{self.written}.jsonl").write_text(
                    "".join(json.dumps(self.record()) + "\n" for _ in range(300))
                )
            await self.finish(await self.start(*arguments), arguments[0])
            await asyncio.sleep(pause)

    async def web(self):
        browser = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        while self.is_on:
            process = await self.start("web", "--no-open")
            link = re.search(r"(http://\S+/)\?(\S+)", (await process.stdout.readline()).decode())
            ending = asyncio.ensure_future(self.finish(process, "web"))
            while link and not ending.done():
                try:
                    await asyncio.to_thread(
                        lambda link=link: browser.open(f"{link[1]}search?q=pelican&{link[2]}").read()
                    )
                    self.counts["pages"] += 1
                except urllib.error.HTTPError as error:
                    self.errors.append(f"page: {error}")
                except Exception:  # killed
                    break
                await asyncio.sleep(0.5)
            await ending

    async def agent(self, name):
        server = StdioServerParameters(
            command=LORELOG, args=["--home", str(self.home), "mcp", "--client", name], env=dict(os.environ)
        )
        while self.is_on:
            with suppress(MCPError, ExceptionGroup):  # killed
                async with Client(server) as client:
                    while self.is_on:
                        found = await self.call(client, "memex_search", query="pelican")
                        if (ref := re.search(r"msg:\S+", found)) and self.chance.random() < 0.2:
                            told = await self.call(
                                client, "memex_propose", kind="fact", text=str(self.chance.random()), evidence=[ref[0]]
                            )
                            self.proposed.add(told.split()[0])
                        await asyncio.sleep(0.5)

    async def call(self, client, tool, **arguments):
        result = await client.call_tool(tool, arguments)
        self.counts["calls"] += 1
        self.errors += [f"{tool}: {result.content[0].text}"] * bool(result.is_error)
        return result.content[0].text

    async def killer(self):
        """One server is spared, to show whether a long-lived process grows."""
        while self.is_on:
            await asyncio.sleep(self.chance.uniform(1, 5))
            with suppress(psutil.Error, IndexError):
                children = psutil.Process().children(recursive=True)
                spared = [child for child in children if "spared" in child.cmdline()]
                self.memory += [child.memory_info().rss / 1e6 for child in spared]
                self.chance.choice([child for child in children if child not in spared]).kill()
                self.counts["kills"] += 1

    async def run(self):
        (self.folder / "exports").mkdir()
        commands = self.repeat("watch"), self.repeat("import", self.folder / "exports"), self.repeat("rebuild", pause=8)
        await asyncio.gather(
            self.sessions(), self.web(), self.killer(), *commands, *map(self.agent, ("spared", "a", "b", "c"))
        )


if __name__ == "__main__":
    root = Path(sys.argv[1]).absolute()
    isolate(root)
    soak = Soak(root, float(sys.argv[2]) if sys.argv[2:] else 600)
    asyncio.run(soak.run())
    archive = Archive(soak.home)
    archive.ingest(root / "exports")
    archive.ingest()
    texts = Counter(
        event.text for event in reader.newest_first(soak.home / "log") if getattr(event, "ref", "").startswith("msg:")
    )
    lost = soak.written - len(texts) + len(soak.proposed - {entry.ref for entry in archive.entries.list(status="all")})
    doubled, is_sound = sum(texts.values()) - len(texts), archive.audit.verify().ok and archive.audit.check().ok
    row(dict(soak.counts), f"{soak.written} messages, {len(soak.proposed)} proposals")
    row(f"{lost} lost, {doubled} doubled, {len(soak.errors)} errors, log and index sound: {is_sound}", *soak.errors[:5])
    row(
        "memory of the spared server, by quarter",
        *(f"{soak.memory[len(soak.memory) * n // 4 - 1]:.0f} MB" for n in (1, 2, 3, 4)),
    )
    sys.exit(bool(lost or doubled or soak.errors or not is_sound))
