"""Everything at once on one home, with random kill -9: capture, clients, the web page, copies, decisions and erasing.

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
from email.message import EmailMessage
from email.utils import formatdate
from pathlib import Path

import httpx2
import psutil
from mcp import Client, MCPError, StdioServerParameters
from mcp.client.streamable_http import streamable_http_client
from measuring import LORELOG, isolate, row

from lorelog import Archive
from lorelog.eventlog import reader

PAGES = "search?q=pelican", "?", "review?", "people?", "sources?", "projects?"
QUESTIONS = (
    ("memex_ask", {"question": "which pelican came last?"}),
    ("memex_brief", {}),
    ("memex_work", {"what": "decisions"}),
    ("memex_list_conversations", {}),
    ("memex_list_entries", {}),
)


class Soak:
    def __init__(self, folder, seconds):
        self.folder, self.home, self.end = folder, folder / "home", time.monotonic() + seconds
        self.chance, self.counts, self.errors = random.Random(1), Counter(), []
        self.written, self.proposed, self.memory = 0, set(), []
        self.files, self.erased, self.note = {}, [], ""

    @property
    def is_on(self):
        return time.monotonic() < self.end

    def record(self):
        self.written += 1
        return {
            "type": "user",
            "uuid": str(self.written),
            "sessionId": "s",
            "cwd": "/code/shop",
            "message": {"content": f"pelican {self.written}"},
        }

    async def start(self, *arguments):
        return await asyncio.create_subprocess_exec(
            LORELOG, "--home", self.home, *arguments, stdout=subprocess.PIPE, stderr=subprocess.PIPE
        )

    async def do(self, *arguments):
        """Whether it ran to its end."""
        await self.finish(process := await self.start(*arguments), arguments[0])
        return process.returncode == 0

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
            await self.do(*arguments)
            await asyncio.sleep(pause)

    async def mails_and_notes(self):
        while self.is_on:
            mail, name = EmailMessage(), f"letter{len(self.files)}"
            mail["Subject"], mail["From"], mail["Message-ID"] = name, "kai@example.org", f"<{name}@example.org>"
            mail["Date"], self.files[name] = formatdate(), self.chance.randbytes(20_000)
            mail.set_content(f"stork {name}")
            mail.add_attachment(self.files[name], "application", "octet-stream", filename="data.bin")
            (self.folder / f"exports/{name}.eml").write_bytes(mail.as_bytes())
            self.note = f"# Plan\n\nswan {name}\n"
            (self.folder / "notes/draft").write_text(self.note)
            (self.folder / "notes/draft").replace(self.folder / "notes/Plan.md")
            await asyncio.sleep(3)

    async def erasing(self):
        while self.is_on:
            word = f"heron{self.chance.randbytes(8).hex()}"
            line = {"source": "talk", "chat": word[-6:], "id": 1, "ts": time.time(), "text": word}
            (path := self.folder / "talk.jsonl").write_text(json.dumps(line) + "\n")
            if await self.do("import", path) and await self.do("erase", f"chat:talk/local/{word[-6:]}", "--yes"):
                self.erased.append(word)
            await asyncio.sleep(10)

    async def deciding(self):
        decided = set()
        while self.is_on:
            if ref := min(self.proposed - decided, default=None):
                decided.add(ref)
                if await self.do("proposals", "accept", ref):
                    await self.do("proposals", "undo", ref)
            await asyncio.sleep(5)

    async def hooks(self):
        while self.is_on:
            command = sys.executable, "-m", "lorelog.tools.work.hook", self.home, "claude-code", "context"
            hook = await asyncio.create_subprocess_exec(*command, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
            told, _ = await hook.communicate(b'{"cwd": "/code/shop"}')
            self.counts["hooks with a brief" if told else "hooks without"] += 1
            await asyncio.sleep(5)

    async def web(self):
        browser = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        while self.is_on:
            process = await self.start("web", "--no-open")
            link = re.search(r"(http://\S+/)\?(\S+)", (await process.stdout.readline()).decode())
            ending = asyncio.ensure_future(self.finish(process, "web"))
            while link and not ending.done():
                address = f"{link[1]}{self.chance.choice(PAGES)}&{link[2]}"
                try:
                    await asyncio.to_thread(lambda address=address: browser.open(address).read())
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
                    await self.converse(client)

    async def remote_agent(self, token):
        headers = {"Authorization": f"Bearer {token}"}
        while self.is_on:
            process = await self.start("mcp", "--http", "--port", "0", "--rate", "10000")
            said = (await process.stdout.readline()).decode().split()
            ending = asyncio.ensure_future(self.finish(process, "http"))
            while said and not ending.done():
                with suppress(MCPError, ExceptionGroup):  # killed
                    async with (
                        httpx2.AsyncClient(headers=headers, trust_env=False, timeout=120) as http,
                        Client(streamable_http_client(said[-1], http_client=http)) as client,
                    ):
                        await self.converse(client)
                await asyncio.sleep(0.5)
            await ending

    async def converse(self, client):
        while self.is_on:
            found = await self.call(client, "memex_search", query="pelican")
            if ref := re.search(r"msg:\S+", found):
                tool, arguments = self.chance.choice([*QUESTIONS, ("memex_get", {"ref": ref[0]})])
                await self.call(client, tool, **arguments)
            if ref and self.chance.random() < 0.2:
                fact = {"kind": "fact", "text": str(self.chance.random()), "evidence": [ref[0]]}
                self.proposed.add((await self.call(client, "memex_propose", **fact)).split()[0])
            await asyncio.sleep(1)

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

    async def run(self, token):
        commands = (
            self.repeat("watch"),
            self.repeat("import", self.folder / "exports"),
            self.repeat("rebuild", pause=8),
            self.repeat("sync", pause=15),
            self.repeat("backup", self.folder / "backup.lorelog", pause=20),
        )
        agents = *map(self.agent, ("spared", "a", "b")), self.remote_agent(token)
        people = self.sessions(), self.mails_and_notes(), self.erasing(), self.deciding(), self.hooks(), self.web()
        await asyncio.gather(self.killer(), *commands, *agents, *people)


def prepared(root):
    for name in ("exports", "notes"):
        (root / name).mkdir()
    (root / "notes/Plan.md").write_text("# Plan\n")
    with Archive(root / "home") as archive:
        archive.ingest(root / "notes")
        archive.copies.sync(root / "shared")
        return archive.tokens.add("phone").token


def losses(soak, archive):
    """How many things are lost, how many doubled, and how many outlive their erasure."""
    events = list(reader.newest_first(archive.store.home.log))
    texts = Counter(one.text for one in events if getattr(one, "ref", "").startswith("msg:claude-code"))
    proposals = soak.proposed - {entry.ref for entry in archive.entries.list(status="all")}
    lost = soak.written - len(texts) + len(proposals) + (archive.search("swan", full=True).results[0].text != soak.note)
    for name, data in soak.files.items():
        mail = archive.search(f'"stork {name}"').results[0]
        lost += Path(archive.attachment(mail.ref, "data.bin").path).read_bytes() != data
    remaining = {getattr(one, "text", "") for one in events}.intersection(soak.erased)
    return lost, sum(texts.values()) - len(texts), len(remaining)


if __name__ == "__main__":
    root = Path(sys.argv[1]).absolute()
    isolate(root)
    token = prepared(root)
    soak = Soak(root, float(sys.argv[2]) if sys.argv[2:] else 600)
    asyncio.run(soak.run(token))
    archive, other = Archive(soak.home), Archive(root / "other")
    archive.ingest(root / "exports")
    archive.ingest()
    archive.copies.sync()
    other.copies.sync(root / "shared")
    lost, doubled, remaining = map(sum, zip(losses(soak, archive), losses(soak, other), strict=True))
    is_sound = all(one.audit.verify().ok and one.audit.check().ok for one in (archive, other))
    is_sound = is_sound and Archive(root / "restored").copies.restore(root / "backup.lorelog").ok
    row(dict(soak.counts), f"{soak.written} messages, {len(soak.files)} mails, {len(soak.proposed)} proposals")
    row(f"{lost} lost, {doubled} doubled, {remaining} not erased; logs, indexes and backup sound: {is_sound}")
    row(f"{len(soak.errors)} errors", *list(dict.fromkeys(soak.errors))[:8])
    row(
        "memory of the spared server, by quarter",
        *(f"{soak.memory[len(soak.memory) * n // 4 - 1]:.0f} MB" for n in (1, 2, 3, 4)),
    )
    sys.exit(bool(lost or doubled or remaining or soak.errors or not is_sound))
