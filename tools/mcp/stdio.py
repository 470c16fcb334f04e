"""Serving one client over stdin and stdout, in whichever version of the protocol it speaks."""

import re
from collections.abc import Awaitable, Callable
from typing import Any

import anyio
from mcp import types
from mcp.server.lowlevel import Server
from mcp.server.stdio import stdio_server
from mcp.shared.message import SessionMessage

from lorelog.tools.archive.tokens import LONGEST_NAME, NAME_CHARACTERS
from lorelog.tools.capture.guest import Guest
from lorelog.tools.home.layout import Home
from lorelog.tools.mcp.server import Context, build

_Incoming = SessionMessage | Exception


def _own_name(context: Context) -> str:
    introduced = context.session.client_params
    name = introduced.client_info.name if introduced else ""
    return re.sub(f"[^{NAME_CHARACTERS}]", "", name)[:LONGEST_NAME] or "unknown"


def _is_probe(incoming: _Incoming) -> bool:
    message = incoming.message if isinstance(incoming, SessionMessage) else None
    return isinstance(message, types.JSONRPCRequest) and message.method == "server/discover"


async def _answer_apart(
    server: Server[Any], probe: _Incoming, write: Callable[[SessionMessage], Awaitable[None]]
) -> None:
    """The SDK fixes a connection's era by its first request, and a probe must not.

    A client that tires of waiting while this process starts sends `initialize` next, and would get error -32022.
    """
    asking, asked = anyio.create_memory_object_stream[_Incoming](1)
    answering, answers = anyio.create_memory_object_stream[SessionMessage](1)
    async with answers, anyio.create_task_group() as tasks, asking:
        tasks.start_soon(server.run, asked, answering, server.create_initialization_options())
        await asking.send(probe)
        await write(await answers.receive())


async def _serve(server: Server[Any]) -> None:
    passing, passed = anyio.create_memory_object_stream[_Incoming]()
    async with stdio_server() as (reading, writing), anyio.create_task_group() as tasks, reading, passing:
        tasks.start_soon(server.run, passed, writing, server.create_initialization_options())
        async for incoming in reading:
            if _is_probe(incoming):
                await _answer_apart(server, incoming, writing.send)
            else:
                await passing.send(incoming)


def serve(home: Home, client: str | None, guest: Guest) -> None:
    anyio.run(_serve, build(home, guest, lambda context: client or _own_name(context), at_once=1))
