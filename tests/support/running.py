"""Running the installed command, and real MCP clients."""

import asyncio
import json
import os
import shutil
import socket
import subprocess
import sys
import time
from contextlib import asynccontextmanager
from pathlib import Path

import pytest

PROGRAM = str(Path(sys.executable).with_name("lorelog"))


class Command:
    def __init__(self, home):
        self.home = home
        self._started = []

    def words(self, *arguments):
        return [PROGRAM, "--home", str(self.home), *map(str, arguments)]

    def __call__(self, *arguments, code=0, **options):
        options.setdefault("input", "")
        done = subprocess.run(self.words(*arguments), capture_output=True, encoding="utf-8", timeout=300, **options)
        assert "Traceback" not in done.stderr
        assert done.returncode == code, done.stdout + done.stderr
        return done

    def json(self, *arguments, **options):
        return json.loads(self(*arguments, "--json", **options).stdout)

    def start(self, *arguments, **options):
        options = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL, **options}
        self._started.append(subprocess.Popen(self.words(*arguments), **options))
        return self._started[-1]

    def stop_all(self):
        for process in self._started:
            process.kill()
            process.wait()

    @asynccontextmanager
    async def client(self, name="tester"):
        from mcp import Client, StdioServerParameters
        from mcp.types import Implementation

        server = StdioServerParameters(command=PROGRAM, args=self.words("mcp")[1:], env=dict(os.environ))
        async with Client(server, client_info=Implementation(name=name, version="1")) as client:
            yield Agent(client)

    def as_agent(self, story, name="tester"):
        async def run():
            async with self.client(name) as agent:
                return await story(agent)

        return asyncio.run(run())


class Agent:
    def __init__(self, client):
        self.client = client

    async def __call__(self, tool, *, fails=False, **arguments):
        result = await self.client.call_tool(f"memex_{tool}", arguments)
        text = "".join(part.text for part in result.content)
        assert fails is None or bool(result.is_error) == fails, text
        assert len(text.encode()) <= 36_000
        return text


def eventually(condition, seconds=60):
    """Waits generously: how fast things are is for the benchmarks to say."""
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.05)
    return found


def program(name):
    return shutil.which(name) or shutil.which(name, path="/usr/sbin") or pytest.skip(f"{name} is not installed")


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]
