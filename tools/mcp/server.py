"""The protocol, whatever carries it: tools, prompts, and an archive for each client."""

import logging
import time
from collections import defaultdict
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import anyio
from mcp import MCPError, types
from mcp.server.context import ServerRequestContext
from mcp.server.lowlevel import Server

from lorelog import __version__
from lorelog.eventlog.errors import BadRequest, LorelogError
from lorelog.tools.archive.facade import Archive
from lorelog.tools.capture.guest import Guest
from lorelog.tools.home.layout import Home
from lorelog.tools.mcp import prompts
from lorelog.tools.mcp.building import Builder
from lorelog.tools.mcp.calling import Tool
from lorelog.tools.mcp.tools import INSTRUCTIONS, TOOLS

Context = ServerRequestContext[Any, Any]


def _answer(
    archive: Archive, ready: Callable[[Archive], None], name: str, arguments: dict[str, Any]
) -> types.CallToolResult:
    """The one place where a failure becomes text. Every call goes into the journal, without its arguments."""
    started, outcome = time.time(), "error"
    try:
        if name not in TOOLS:
            raise LorelogError(f"There is no such tool. The tools are: {', '.join(TOOLS)}.")
        ready(archive)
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


class _Desk:
    """One client's open archives. An archive serves one thread at a time, so each call under way has its own."""

    def __init__(self, at_once: int) -> None:
        self.limiter = anyio.CapacityLimiter(at_once)
        self.idle: list[Archive] = []


async def _list_tools(context: Context, parameters: Any) -> types.ListToolsResult:
    return types.ListToolsResult(tools=list(map(_described, TOOLS.values())))


async def _list_prompts(context: Context, parameters: Any) -> types.ListPromptsResult:
    def described(name: str, prompt: prompts.Prompt) -> types.Prompt:
        arguments = [
            types.PromptArgument(name=argument, description=f"Such as: {example}", required=True)
            for argument, example in prompt.examples.items()
        ]
        return types.Prompt(name=name, description=prompt.example, arguments=arguments)

    return types.ListPromptsResult(prompts=[described(*one) for one in prompts.PROMPTS.items()])


async def _get_prompt(context: Context, parameters: types.GetPromptRequestParams) -> types.GetPromptResult:
    try:
        content = types.TextContent(type="text", text=prompts.filled(parameters.name, parameters.arguments or {}))
    except BadRequest as error:
        raise MCPError(code=types.INVALID_PARAMS, message=str(error)) from None
    return types.GetPromptResult(messages=[types.PromptMessage(role="user", content=content)])


def build(home: Home, guest: Guest, client_of: Callable[[Context], str], *, at_once: int) -> Server[Any]:
    """Each client may have `at_once` calls under way. Its further calls wait, and no other client's."""
    desks = defaultdict[str, _Desk](lambda: _Desk(at_once))
    builder = Builder(home)

    def ready(archive: Archive) -> None:
        guest.wait()
        builder.wait(archive.store)

    async def call(context: Context, parameters: types.CallToolRequestParams) -> types.CallToolResult:
        client = client_of(context)
        desk = desks[client]

        def answer() -> types.CallToolResult:
            try:
                archive = desk.idle.pop()
            except IndexError:
                archive = Archive(home.path, client=client)
            try:
                return _answer(archive, ready, parameters.name, parameters.arguments or {})
            finally:
                desk.idle.append(archive)

        return await anyio.to_thread.run_sync(answer, limiter=desk.limiter)

    return Server(
        "lorelog",
        version=__version__,
        instructions=INSTRUCTIONS,
        on_list_tools=_list_tools,
        on_call_tool=call,
        on_list_prompts=_list_prompts,
        on_get_prompt=_get_prompt,
    )
