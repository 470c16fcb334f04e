"""`config.toml`: sources, switches and paths on this computer."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Annotated, Any

import msgspec

from lorelog.adapters import registry
from lorelog.adapters.adapter import Policy
from lorelog.eventlog import files, locks, refs
from lorelog.eventlog.errors import LorelogError
from lorelog.projections.queries.scope import Denied, Names, Scope
from lorelog.tools.home.layout import Home

DEFAULT_MODEL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
FILE_KINDS = ("documents", "pictures", "sound", "video")
# A kept file passes through memory whole.
MOST_KEPT_MB = 500


class _Section(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """A misspelt key is an error: it could be the one that was meant to keep something private."""


class Source(_Section, frozen=True):
    enabled: bool = True
    policy: Policy | None = None
    exclude_projects: tuple[str, ...] = ()
    exclude_chats: tuple[str, ...] = ()
    # Which attachments are kept. By default: documents, and everything in mail.
    keep_documents: bool | None = None
    keep_pictures: bool | None = None
    keep_sound: bool | None = None
    keep_video: bool | None = None
    keep_up_to_mb: Annotated[int, msgspec.Meta(ge=1, le=MOST_KEPT_MB)] = 25


class Folder(_Section, frozen=True):
    path: str
    ignore: tuple[str, ...] = ()


class Client(_Section, frozen=True, omit_defaults=True):
    sources: Names | None = None
    folders: Names | None = None
    tags: Names | None = None
    mask_secrets: bool = True
    projects: Names | None = None
    chats: Names | None = None
    deny: Denied = Denied()

    def __post_init__(self) -> None:
        for chat in (*(self.chats or ()), *self.deny.chats):
            if refs.kind(chat) not in ("chat", "meeting"):
                raise ValueError(f"{chat!r} is not the ref of a chat, as `lorelog chats` gives it")

    @property
    def scope(self) -> Scope:
        sources = self.sources and tuple(map(registry.spelt, self.sources))
        deny = msgspec.structs.replace(
            self.deny,
            sources=tuple(map(registry.spelt, self.deny.sources)),
            projects=tuple(map(os.path.expanduser, self.deny.projects)),
        )
        projects = self.projects and tuple(map(os.path.expanduser, self.projects))
        agents = tuple(filter(registry.is_agent, sources or ()))
        return Scope(sources, self.folders, self.tags, projects, self.chats, deny, agents)


class Endpoint(_Section, frozen=True):
    url: str = ""
    model: str = ""
    api_key_env: str = ""


class Model(_Section, frozen=True):
    name: str = DEFAULT_MODEL
    path: str = ""


class Sync(_Section, frozen=True):
    folder: str = ""
    key: str = ""


class Config(_Section, frozen=True):
    half_life_days: Annotated[float, msgspec.Meta(ge=0)] = 30
    sources: dict[str, Source] = {}
    folders: dict[str, Folder] = {}
    maildirs: tuple[str, ...] = ()
    # By source, the databases of private messages that the user has named.
    databases: dict[str, tuple[str, ...]] = {}
    mail: dict[str, dict[str, object]] = {}
    clients: dict[str, Client] = {}
    ask: Endpoint = Endpoint()
    model: Model = Model()
    sync: Sync = Sync()

    def source(self, name: str) -> Source:
        return self.sources.get(name, Source())

    def policy(self, source: str) -> Policy:
        return self.source(source).policy or registry.policy(source)

    def kept_kinds(self, source: str) -> tuple[str, ...]:
        adapter, chosen = registry.adapter_of(source), self.source(source)
        usual = FILE_KINDS if adapter and adapter.kind == "mail" else FILE_KINDS[:1]
        switches = {kind: getattr(chosen, f"keep_{kind}") for kind in FILE_KINDS}
        return tuple(kind for kind, switch in switches.items() if (kind in usual if switch is None else switch))

    def client(self, name: str) -> Client:
        named = {key.lower(): client for key, client in self.clients.items()}
        return named.get(name.lower()) or named.get("*") or Client()


def _text(home: Home) -> str:
    try:
        return files.read(home.config).decode("utf-8-sig").replace("\r\n", "\n")
    except FileNotFoundError:
        return ""
    except UnicodeDecodeError:
        raise LorelogError(f"{home.config} is not UTF-8. Save it again as UTF-8.") from None


def load(home: Home) -> Config:
    text = _text(home)
    try:
        return msgspec.toml.decode(text, type=Config) if text else Config()
    except msgspec.DecodeError as error:
        step = "Mend it, or remove it to get the defaults."
        raise LorelogError(f"{home.config} cannot be read: {error}. {step}") from None


@contextmanager
def editing(home: Home, *section: str) -> Iterator[Any]:
    """A table of the config, to change in place. The user's comments and order are kept."""
    import tomlkit

    with locks.hold(home.lock("config")):
        load(home)
        before = _text(home)
        document = tomlkit.parse(before)
        table: Any = document
        for depth, name in enumerate(section, 1):
            if name not in table:
                table[name] = tomlkit.table(is_super_table=depth < len(section) or None)
            table = table[name]
        yield table
        if (after := tomlkit.dumps(document)) != before:
            files.replace(home.config, after.encode())
