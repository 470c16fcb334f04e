"""The protocol, over stdio."""

import logging
import re
import time
from contextlib import suppress
from typing import Any

import anyio
from mcp import types
from mcp.server.lowlevel import Server
from mcp.server.stdio import stdio_server

from lorelog import __version__
from lorelog.eventlog.errors import LorelogError
from lorelog.tools.archive.facade import Archive
from lorelog.tools.capture.guest import Guest
from lorelog.tools.home.layout import Home
from lorelog.tools.mcp.calling import Tool
from lorelog.tools.mcp.tools import INSTRUCTIONS, TOOLS


def _answer(archive: Archive, guest: Guest, name: str, arguments: dict[str, Any]) -> types.CallToolResult:
    """The one place where a failure becomes text. Every call goes into the journal, without its arguments."""
    started, outcome = time.time(), "error"
    try:
        if name not in TOOLS:
            raise LorelogError(f"There is no such tool. The tools are: {', '.join(TOOLS)}.")
        guest.wait()
        answer, outcome = TOOLS[name].call(archive, arguments), "ok"
    except LorelogError as error:
        answer = str(error)[:2000]
    except Exception as error:
        logging.getLogger("lorelog.mcp").exception("%s failed", name)
        answer = f"lorelog failed ({type(error).__name__}). The user can run `lorelog doctor`."
    with suppress(LorelogError):  # a full or read-only disk must not stop reading
        archive.note_call(name if name in TOOLS else "unknown", started, outcome)
    text = answer.encode("utf-8", "replace").decode()
    return types.CallToolResult(content=[types.TextContent(type="text", text=text)], is_error=outcome != "ok")


def _described(tool: Tool) -> types.Tool:
    hints = types.ToolAnnotations(read_only_hint=not tool.writes, open_world_hint=False)
    if tool.writes:
        hints.destructive_hint, hints.idempotent_hint = False, True
    return types.Tool(name=tool.name, description=tool.description, input_schema=tool.schema(), annotations=hints)


async def _serve(home: Home, client: str | None, guest: Guest) -> None:
    archives: dict[str, Archive] = {}
    one_at_a_time = anyio.CapacityLimiter(1)

    async def listing(context: Any, parameters: Any) -> types.ListToolsResult:
        return types.ListToolsResult(tools=list(map(_described, TOOLS.values())))

    async def call(context: Any, parameters: types.CallToolRequestParams) -> types.CallToolResult:
        introduced = context.session.client_params
        own_name = re.sub(r"[^\w .@/-]", "", introduced.client_info.name if introduced else "")[:60]
        name = client or own_name or "unknown"
        if name not in archives:
            archives[name] = Archive(home.path, client=name)
        asked = archives[name], guest, parameters.name, parameters.arguments or {}
        return await anyio.to_thread.run_sync(_answer, *asked, limiter=one_at_a_time)

    server = Server("lorelog", version=__version__, instructions=INSTRUCTIONS, on_list_tools=listing, on_call_tool=call)
    async with stdio_server() as (reading, writing):
        await server.run(reading, writing, server.create_initialization_options())


def serve(home: Home, client: str | None, guest: Guest) -> None:
    anyio.run(_serve, home, client, guest)
