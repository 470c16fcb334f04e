"""The command that reopens a session in its own tool."""

import os
import re
import shlex
import subprocess
from urllib.parse import unquote

import msgspec

from lorelog.adapters import registry
from lorelog.adapters.adapter import Adapter
from lorelog.eventlog.errors import BadRequest, LorelogError
from lorelog.projections.queries import chats
from lorelog.projections.queries.chats import Chat
from lorelog.projections.work import outline
from lorelog.projections.work.survey import Survey

_DATABASES = (".db", ".sqlite", ".vscdb")


class Resume(msgspec.Struct):
    """`command` is to be run in `folder`. `notice` tells why it may not work on this computer."""

    ref: str
    command: str
    folder: str | None
    notice: str | None = None

    @property
    def line(self) -> str:
        if not self.folder:
            return self.command
        # `cd` in cmd.exe does not change the drive, and list2cmdline leaves an & unquoted.
        going = 'pushd "{}"'.format(self.folder.replace('"', "")) if os.name == "nt" else _quoted(["cd", self.folder])
        return f"{going} && {self.command}"


def _quoted(words: list[str]) -> str:
    return subprocess.list2cmdline(words) if os.name == "nt" else shlex.join(words)


def tool_named(name: str) -> str:
    agents = [adapter for adapter in registry.adapters() if adapter.kind == "agent"]
    names = dict.fromkeys(
        one for agent in agents for one in (agent.source, *(client.name for client in agent.clients()))
    )
    wanted = name.strip().lower()
    meant = [wanted] if wanted in names else [one for one in names if one in (f"{wanted}-code", f"{wanted}-cli")]
    if not meant:
        raise BadRequest(f"There is no tool {name!r}. Use one of: {', '.join(names)}.")
    return meant[0]


def session(survey: Survey, name: str) -> tuple[Chat, bool]:
    """The one that can be reopened, which for a subagent is its parent; and whether it is a subagent all the same."""
    named = outline.session_named(survey, name)
    chat = chats.get(survey.view, survey.family.root(named.ref)) or named
    return chat, bool(survey.view.mark("parent", chat.ref)) and survey.family.is_subagent(chat.ref)


def _is_gone(adapter: Adapter, session_id: str) -> bool:
    """A database may hold it, so only a tool with a file for each session is known to have lost one."""
    places = adapter.places() if adapter.places else ()
    files = (path for place in places for pattern in place.patterns for path in place.root.glob(pattern))
    return not any(
        path.suffix in _DATABASES or (session_id[:8] in str(path) and "subagents" not in path.parts) for path in files
    )


def command(chat: Chat, is_subagent: bool) -> Resume:
    adapter, session_id = registry.adapter_of(chat.source), unquote(chat.ref.rpartition("/")[2])
    instead = f"`lorelog resume {chat.ref} --to TOOL` hands it to a tool as text."
    if adapter is None or not adapter.resume:
        raise LorelogError(f"{chat.source} has no command that reopens a session. {instead}")
    if is_subagent or not re.fullmatch(r"\w[\w.:@+=-]*", session_id):
        cause = (
            "is a subagent whose parent is not in the archive" if is_subagent else "has no id that a command can take"
        )
        raise LorelogError(f"{chat.ref} {cause}. {instead}")
    found = Resume(chat.ref, _quoted([word.replace("{}", session_id) for word in adapter.resume]), chat.project)
    if _is_gone(adapter, session_id):
        found.notice = f"{chat.source} does not have this session on this computer. {instead}"
    elif chat.project and not os.path.isdir(chat.project):
        found.notice = f"Its folder, {chat.project}, is not on this computer."
    return found
