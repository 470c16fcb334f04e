"""What an adapter declares: all that is particular to one source."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from datetime import datetime
from pathlib import Path
from typing import Literal

import msgspec

from lorelog.adapters.original import Original
from lorelog.eventlog.events import Event

# A `store` is another program's archive, with messages of many sources. The kind `agent` is an AI tool.
Kind = Literal["agent", "chat", "mail", "notes", "contacts", "store"]
Policy = Literal["keep", "trash", "erase"]
Read = Callable[[Original], Iterator[Event]]
# The time, author and text of a message.
Said = tuple[datetime, str, str]
# What a tool's settings say about an MCP server or a hook.
Entry = dict[str, object]
# With `none`, the tool splits the line into words itself, as `sh` would.
Shell = Literal["sh", "powershell", "cmd", "none"]
# After this long a tool gives up on the hook, which ends itself sooner.
HOOK_SECONDS = 5


class Sample(msgspec.Struct, frozen=True):
    """The start of a file, by which its format is told."""

    path: Path
    head: str
    tables: set[str] = set()

    def has_keys(self, *keys: str) -> bool:
        """Whether this is JSON with all these keys. Inside a string, their quotation marks would be escaped."""
        is_json = self.head.lstrip("\0 \t\r\n").startswith(("{", "["))
        return is_json and all(re.search(f'"(?:{key})"\\s*:', self.head) for key in keys)

    @property
    def is_json_lines(self) -> bool:
        is_named = self.path.name.endswith((".jsonl", ".jsonl.zst", ".ndjson"))
        return is_named or bool(re.match(r"\s*\{.*\}\s*\n\s*\{", self.head))


class Place(msgspec.Struct, frozen=True):
    """Where a tool keeps its history: a folder, and glob patterns within it."""

    root: Path
    patterns: tuple[str, ...]


def usual_entry(command: Sequence[str], variables: dict[str, str]) -> Entry:
    entry: Entry = {"command": command[0], "args": list(command[1:])}
    return entry | {"env": variables} if variables else entry


def stdio_entry(command: Sequence[str], variables: dict[str, str]) -> Entry:
    return {"type": "stdio", **usual_entry(command, variables)}


class Hook(msgspec.Struct, frozen=True):
    """A command that a tool runs when a session starts, as one of a list in its settings."""

    settings: Path
    # The keys that lead down to the list.
    section: tuple[str, ...] = ("hooks", "SessionStart")
    # The entry without its command, and the key for that.
    entry: Entry = msgspec.field(default_factory=lambda: {"type": "command", "timeout": HOOK_SECONDS})
    command_key: str = "command"
    # Whether the list holds groups, each with its own list of `hooks`.
    is_grouped: bool = True
    # What else the file must say.
    required: Entry = {}
    # Where the tool looks for context in the JSON that the command prints.
    field: str = "hookSpecificOutput"
    # It runs with every prompt, and does not say which is the first.
    is_repeated: bool = False
    shell: Shell = "sh"
    windows_shell: Shell = "powershell"
    # What is left for the user to do.
    note: str | None = None
    # A list that the tool ignores while this one is there. An earlier setup may have put the hook into it.
    hides: "Hook | None" = None


class Plugin(msgspec.Struct, frozen=True):
    """A JavaScript module that a tool loads, where it has no hook that can add context."""

    path: Path
    # It may await `brief(folder)`, or `briefOnce(session, folder)`. They give text, perhaps empty, and never throw.
    script: str
    # JSON files that must lie beside it, by name.
    manifests: dict[str, Entry] = {}
    # The keys that lead to the tool's list of plugins in its settings, and what switches this one on there.
    switch: tuple[tuple[str, ...], Entry] | None = None


class Client(msgspec.Struct, frozen=True):
    """Where and how a tool lists its MCP servers. `sign` is the folder by which it is known to be installed."""

    name: str
    sign: Path
    settings: Path
    # A key, or the keys that lead down to it.
    section: str | tuple[str, ...] = "mcpServers"
    entry: Callable[[Sequence[str], dict[str, str]], Entry] = usual_entry
    is_json5: bool = False
    # How a new session is given the brief.
    hook: Hook | Plugin | None = None
    # The folder of the user's skills.
    skills: Path | None = None


class Adapter(msgspec.Struct, frozen=True, kw_only=True):
    source: str
    kind: Kind
    # When it rises, the originals that still exist are read again.
    version: int = 1
    aliases: tuple[str, ...] = ()
    # For a store: the sources that it holds, if they are known beforehand.
    holds: tuple[str, ...] = ()
    # What happens to an item when its original disappears, unless the user says otherwise.
    policy: Policy = "keep"
    recognises: Callable[[Sample], bool]
    # Of two adapters that recognise a file, the one with the higher precedence reads it.
    precedence: int = 0
    # Recognises a file only when the user names this source.
    accepts: Callable[[Sample], bool] = lambda sample: False
    read: Read
    # Reads only after the AI tools on this computer, since it joins their chats.
    follows_sessions: bool = False
    places: Callable[[], Iterable[Place]] | None = None
    # Where private mail or messages usually are. `setup` asks about it, and it is followed only once it was named.
    private_place: Callable[[], Path] | None = None
    # The environment variables that move those places.
    variables: tuple[str, ...] = ()
    # Folders that are entered when a copy of a home folder is imported, though their names start with a dot.
    hidden_folders: tuple[str, ...] = ()
    # Its files that a folder's import would take for notes, or leave out as hidden.
    markdown_names: tuple[str, ...] = ()
    # Where a tool writes a session twice: the file that is read in place of this one, if any.
    instead: Callable[[Path], Path | None] = lambda path: path
    # The folder that holds only this original's session, if there is one. The rest of it is not taken for notes.
    own_folder: Callable[[Path], Path | None] = lambda path: None
    clients: Callable[[], Iterable[Client]] = tuple
    # The words of the command that reopens a session in its project's folder. `{}` stands for its id.
    resume: tuple[str, ...] = ()
    # Other files that are read with the original: a change in one of them counts as a change.
    companions: Callable[[Path], Iterable[Path]] = lambda path: ()
    # Files of the same export that are neither notes nor originals of their own, by their path from `depth` folders up.
    belongs: str = ""
    depth: int = 0
    # Matches the names of zips that lie side by side and are one export: a message in one has its files in another.
    parts: str = ""
    # Matches the first line of a record, if an erasure can take whole records out of the file.
    record_start: bytes = b""
    # For a format without ids. Given a chat, the further refs to bar with each message: see `chats/echoes.py`.
    echoes: Callable[[Sequence[Said]], list[list[str]]] | None = None
