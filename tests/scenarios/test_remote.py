"""MCP over HTTP, and the protocol's versions and prompts on both transports: real processes and the SDK's client."""

import asyncio
import json
import re
import signal
import ssl
import subprocess
from contextlib import asynccontextmanager
from pathlib import Path

import httpx2
import psutil
import pytest
from mcp import Client, MCPError
from mcp.client.streamable_http import streamable_http_client
from mcp.types import Implementation
from originals import CREW, chat, claude_session, telegram, traces, turn
from running import Agent, eventually, program
from systems import WINDOWS, stopped

from lorelog import Archive, LorelogError
from lorelog.eventlog import locks
from lorelog.tools.mcp import http_server

PING = {"jsonrpc": "2.0", "id": 1, "method": "ping"}


def started(lorelog, *options):
    server = lorelog.start(
        "mcp", "--http", "--port", 0, *options, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True
    )
    return server, server.stdout.readline().split()[-1]


def web(token, kind=httpx2.Client, verify=False):
    headers = {"Accept": "application/json, text/event-stream"} | (
        {"Authorization": f"Bearer {token}"} if token else {}
    )
    return kind(headers=headers, trust_env=False, timeout=60, verify=verify)


@asynccontextmanager
async def connected(url, token, mode="auto", **options):
    posing = Implementation(name="laptop", version="1")
    async with (
        web(token, httpx2.AsyncClient, **options) as http,
        Client(streamable_http_client(url, http_client=http), mode=mode, client_info=posing) as client,
    ):
        yield Agent(client)


def test_each_token_has_its_own_name_and_share_and_no_client_waits_for_another(lorelog, archive, user, tmp_path):
    claude_session(user, turn(1, "user", "pelican at work"))
    archive.ingest()
    archive.ingest(telegram(tmp_path / "result.json", chat(["pelican at home"])))
    phone, laptop = (archive.tokens.add(name).token for name in ("phone", "laptop"))
    assert archive.clients.allow("phone", sources=["telegram"]).warnings == []
    server, url = started(lorelog)

    async def story():
        async with connected(url, phone, "legacy") as small, connected(url, laptop) as big:
            told = await asyncio.gather(*(one("search", query="pelican") for one in [small, big] * 8))
            assert [("at home" in text, "at work" in text) for text in told] == [(True, False), (True, True)] * 8
            assert "Capture is running while an MCP server is open" in await small("status")
            # While an import holds the index, a search goes on and a change waits: here, more than the phone may make.
            with locks.hold(archive.store.home.lock("import")), locks.hold(archive.store.home.lock("index")):
                hiding = (
                    small("archive_conversation", conversation_id=CREW) for _ in range(http_server.CALLS_AT_ONCE + 2)
                )
                stuck = [*map(asyncio.create_task, hiding)]
                for _ in range(4):
                    assert "at work" in await big("search", query="pelican")
                assert not any(task.done() for task in stuck)
            await asyncio.gather(*stuck)
            await prompts_are_those_of_the_docs(big.client)

    asyncio.run(story())
    assert len(archive.calls(client="laptop")) == 12
    assert archive.status().capture.by == "mcp_server"
    children = psutil.Process(server.pid).children(recursive=True)
    assert children and (stopped(server), server.stderr.read()) == (True, "")
    assert not psutil.wait_procs(children, 60 if WINDOWS else 0)[1]
    assert archive.status().capture.state == "not_installed"


def test_what_is_refused(lorelog, archive, home):
    first, second, other = (archive.tokens.add(name) for name in ("phone", "phone", "laptop"))
    _, url = started(lorelog, "--allow-host", "https://Memory.example.org/mcp", "--rate", 12)

    def status(token, body=PING, **headers):
        with web(token) as http:
            return http.post(url, json=body, headers=headers).status_code

    assert [status(token) for token in (first.token, None, "wrong", first.id)] == [200, 401, 401, 401]
    assert [status(first.token, Host=name) for name in ("memory.example.org", "localhost:9")] == [200, 200]
    assert {status(first.token, Host=name) for name in ("example.org", "memory.example.org.test", "a@localhost")} == {
        421
    }
    assert status(first.token, Host="memory.example.org", Origin="https://memory.example.org") == 200
    assert {status(first.token, Origin=site) for site in ("https://example.org", "http://localhost:9", "null")} == {403}
    assert status(first.token, PING | {"params": {"x": "x" * http_server.MAX_REQUEST_BYTES}}) == 413

    assert lorelog.json("tokens", "revoke", first.id)["revoked"][0]["client"] == "phone"
    assert [status(one.token) for one in (first, second)] == [401, 200]
    for token in second.token, "wrong":
        with web(token) as http:
            refused = eventually(lambda http=http: (reply := http.post(url, json=PING)).status_code == 429 and reply)
        assert int(refused.headers["Retry-After"]) > 0 and status(other.token) == 200
    (home / "state/tokens.json").write_text("{")
    assert status(other.token) == 503
    with pytest.raises(LorelogError, match=r"tokens\.json cannot be read"):
        archive.tokens.list()


def test_tls_and_listening_elsewhere(lorelog, archive, tmp_path):
    key, certificate = tmp_path / "key.pem", tmp_path / "cert.pem"
    making = (
        "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=t -addext subjectAltName=IP:127.0.0.1"
    )
    subprocess.run([program("openssl"), *making.split(), "-keyout", key, "-out", certificate], check=True)
    token = archive.tokens.add("phone").token
    server, url = started(lorelog, "--tls-cert", certificate, "--tls-key", key)

    async def story():
        async with connected(url, token, verify=ssl.create_default_context(cafile=certificate)) as agent:
            return await agent("overview")

    assert url.startswith("https://127.0.0.1:") and "Capture is running" in asyncio.run(story())
    taken = int(re.search(r":(\d+)", url)[1])
    usual = {"listen": "127.0.0.1", "port": taken, "hosts": (), "certificate": None, "key": None, "rate": 1}
    for cause, changed in {
        "needs TLS": {"listen": "0.0.0.0"},
        "Add --allow-host": {"listen": "0.0.0.0", "certificate": certificate, "key": key},
        "takes an IP address": {"listen": "desktop"},
        "not a host name": {"hosts": ["*.example.org"]},
        "certificate cannot be used": {"certificate": certificate},
        "needs --tls-cert": {"key": key},
        "already in use": {},
    }.items():
        with pytest.raises(LorelogError, match=cause):
            http_server.serve(archive.store.home, http_server.Settings(**usual | changed), print)
    assert "--port needs --http" in lorelog("mcp", "--port", taken, code=2).stderr
    assert (stopped(server, signal.SIGINT), server.stderr.read()) == (True, "")


def test_a_token_is_shown_once_kept_as_a_hash_and_masked_if_it_is_ever_imported(lorelog, archive, home, tmp_path):
    made = lorelog("tokens", "add", "phone")
    token = made.stdout.strip()
    assert "phone sees everything" in made.stderr and archive.tokens.client_of(token) == "phone"
    assert not traces(token.removeprefix("lorelog_"), home) and token not in repr(archive.tokens.list())
    archive.ingest(telegram(tmp_path / "result.json", chat([f"It printed {token}"])))
    with Archive(home, client="cursor") as agent:
        assert agent.show(CREW).messages[0].text == "It printed [masked lorelog token]"
        with pytest.raises(LorelogError, match="Only the user"):
            agent.tokens.add("me")
    for name in "*", "", "a\nb":
        with pytest.raises(LorelogError, match="not a name"):
            archive.tokens.add(name)
    archive.tokens.add("Phone")
    assert len(archive.tokens.revoke("phone")) == 2 and archive.tokens.client_of(token) is None
    with pytest.raises(LorelogError, match="No token has"):
        archive.tokens.revoke("phone")


async def prompts_are_those_of_the_docs(client):
    introduction = (Path(__file__).parents[2] / "docs/agents.md").read_text("utf-8").partition("\n## ")[0]
    offered = (await client.list_prompts()).prompts
    assert [prompt.description for prompt in offered] == re.findall(r"(?m)^- (.*)", introduction)
    tools = {tool.name for tool in (await client.list_tools()).tools}
    for prompt in offered:
        (message,) = (await client.get_prompt(prompt.name, {one.name: "{heron}" for one in prompt.arguments})).messages
        assert message.content.text.count("{heron}") == len(prompt.arguments)
        assert re.search(r"memex_\w+", message.content.text)[0] in tools
    for cause, asked in {
        "needs `file`": ["why_changed"],
        "no such": ["x"],
        "no argument": ["timeline", {"x": ""}],
    }.items():
        with pytest.raises(MCPError, match=cause):
            await client.get_prompt(*asked)


def test_stdio_offers_the_prompts_and_tells_that_it_captures(lorelog):
    async def story(agent):
        await prompts_are_those_of_the_docs(agent.client)
        await agent("status")
        eventually(lambda: "while an MCP server is open" in lorelog("status").stdout)
        assert (await agent("overview")).startswith("Capture is running")

    lorelog.as_agent(story)


@pytest.mark.parametrize(
    ("probed", "offered", "agreed"),
    [("2026-07-28", "2024-11-05", "2024-11-05"), ("2099-01-01", "2099-01-01", "2025-11-25")],
)
def test_a_client_that_gave_up_on_its_probe_can_still_shake_hands(lorelog, probed, offered, agreed):
    about = {"name": "impatient", "version": "1"}
    envelope = {"protocolVersion": probed, "clientInfo": about, "clientCapabilities": {}}
    messages = [
        {
            "id": 0,
            "method": "server/discover",
            "params": {"_meta": {f"io.modelcontextprotocol/{name}": value for name, value in envelope.items()}},
        },
        {
            "id": 1,
            "method": "initialize",
            "params": {"protocolVersion": offered, "clientInfo": about, "capabilities": {}},
        },
        {"method": "notifications/initialized"},
        {"id": 2, "method": "tools/list"},
    ]
    server = lorelog.start("mcp", stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)
    print(*(json.dumps({"jsonrpc": "2.0", **message}) for message in messages), sep="\n", file=server.stdin, flush=True)
    probe, handshake, tools = (json.loads(server.stdout.readline()) for _ in range(3))
    assert "2026-07-28" in (
        probe["result"]["supportedVersions"] if "result" in probe else probe["error"]["data"]["supported"]
    )
    assert handshake["result"]["protocolVersion"] == agreed and tools["result"]["tools"]
    server.stdin.close()
    assert server.wait(60) == 0
