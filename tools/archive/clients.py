"""What each MCP client may see, and changing that without writing TOML."""

import difflib
import os
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any, TypedDict, Unpack

import msgspec

from lorelog.adapters import registry
from lorelog.eventlog import refs
from lorelog.eventlog.errors import BadRequest, LorelogError, NotFound
from lorelog.projections.queries import chats, pages
from lorelog.projections.queries.links import Graph
from lorelog.projections.queries.scope import Denied, Place, Scope
from lorelog.projections.queries.view import View
from lorelog.projections.tables import journal
from lorelog.projections.text import words
from lorelog.projections.text.projects import covers
from lorelog.tools.archive.tokens import Tokens
from lorelog.tools.home import config
from lorelog.tools.home.store import Store
from lorelog.tools.ingest import followed
from lorelog.tools.setup import clients as setup

OTHERS = "*"
_LISTS = Denied.__struct_fields__
_PLACES = tuple(name for name in _LISTS if name != "tags")


class Limits(TypedDict, total=False):
    sources: Sequence[str]
    folders: Sequence[str]
    projects: Sequence[str]
    chats: Sequence[str]
    tags: Sequence[str]


class Share(msgspec.Struct):
    """`section` is the one in config.toml that applies, if any. `sees` says the same as `limits`, in words."""

    client: str
    section: str | None
    sees: str
    limits: config.Client
    items: int


class Shares(msgspec.Struct):
    clients: list[Share]
    warnings: list[str]

    def grouped(self) -> dict[str, str]:
        """What is seen, by the names of all who see just that."""
        found: dict[str, list[str]] = {}
        for share in self.clients:
            name = "any other client" if share.client == OTHERS else share.client
            found.setdefault(f"{share.sees} ({share.items:,} items)", []).append(name)
        return {", ".join(names): sees for sees, names in found.items()}


def _listed(view: View, lists: Scope | Denied, names: Sequence[str]) -> list[str]:
    def titled(ref: str) -> str:
        return f"{ref} ({chats.first_line(chats.title(view, ref))})" if chats.get(view, ref) else ref

    values = ((name, value) for name in names for value in getattr(lists, name) or ())
    return [titled(value) if name == "chats" else f"{name[:-1]} {value}" for name, value in values]


def _in_words(view: View, limits: config.Client) -> str:
    scope = msgspec.structs.replace(limits.scope, deny=Denied())
    whole = (name for name in scope.sources or () if scope.has_place(Place("", name, name in scope.agents)))
    within = f" in {' or '.join(scope.agents)}" if scope.agents else ""
    places = [f"source {name}" for name in whole] + _listed(view, scope, ("folders", "chats"))
    places += [project + within for project in _listed(view, scope, ("projects",))]
    if (not places and any(getattr(scope, name) is not None for name in _PLACES)) or scope.tags == ():
        return "nothing"
    said = f"only {', '.join(places)}" if places else "everything"
    if scope.tags:
        said += f"{', where it is' if places else ' that is'} tagged {' or '.join(scope.tags)}"
    if denied := _listed(view, limits.deny, _LISTS):
        said += f", but not {', '.join(denied)}"
    return said if limits.mask_secrets else f"{said}, with secrets unmasked"


def _absent(view: View, denied: Denied) -> list[str]:
    """An exclusion with a slip in it excludes nothing."""
    held = chats.tallies(view)
    sources, places = {*registry.sources(), refs.ENTRY_SOURCE, *(one.source for one in held)}, {one.ref for one in held}
    projects = {project for _, _, project in view.marks("project")}
    tags = "".join(f"/{words.name_key(tag)}/" for tag in Graph(view).all_tags()) if denied.tags else ""
    return [
        *(f"source {name}" for name in denied.sources if name not in sources),
        *(f"folder {name}" for name in denied.folders if f"folder:{name}" not in places),
        *(f"project {name}" for name in denied.projects if not any(covers(name, one) for one in projects)),
        *(f"chat {name}" for name in denied.chats if name not in places),
        *(f"tag {name}" for name in denied.tags if f"/{words.name_key(name).removeprefix('#')}/" not in tags),
    ]


def _widen(limits: dict[str, Any], sources: Sequence[str]) -> None:
    """A whole source takes the place of the parts of it that were allowed before."""
    if limits.get("chats"):
        limits["chats"] = [chat for chat in limits["chats"] if refs.source(chat) not in sources]
    if refs.DOCUMENT_SOURCE in sources and limits.pop("folders", None) is not None:
        limits.setdefault("sources", [])


class Clients:
    def __init__(self, store: Store) -> None:
        self._store = store

    def _known(self) -> Sequence[str]:
        """Those that `setup` can register, those that have called, and those that have a token."""
        names = [one.name for one in setup.known()]
        names += self._store.read(lambda view: journal.clients(view.db))
        names += [token.client for token in Tokens(self._store).list()]
        return [*{name.lower(): name for name in names}.values()]

    def list(self) -> Shares:
        store, settings, known = self._store, self._store.config, self._known()
        sections, found = {name.lower(): name for name in settings.clients}, Shares([], [])
        unknown = [name for key, name in sections.items() if key not in (OTHERS, *map(str.lower, known))]
        described: dict[config.Client, tuple[str, int]] = {}
        for name in (*known, *unknown, OTHERS):
            if (limits := settings.client(name)) not in described:
                described[limits] = self._described(name, limits)
            sees, items = described[limits]
            found.clients.append(Share(name, sections.get(name.lower()) or sections.get(OTHERS), sees, limits, items))
        for name in unknown:
            close = difflib.get_close_matches(name.lower(), known, n=1)
            hint = f"Did you mean {close[0]}?" if close else f"It applies to `lorelog mcp --client {name}`."
            found.warnings.append(f"[clients.{name}] in config.toml matches no known client, so it limits none. {hint}")
        for name, limits in settings.clients.items():
            if limits.deny != Denied():
                absent = store.read(partial(_absent, denied=limits.scope.deny))
                found.warnings += [f"[clients.{name}] denies {one}, which the archive does not have." for one in absent]
        return found

    def _described(self, name: str, limits: config.Client) -> tuple[str, int]:
        items = self._store.read(lambda view: sum(tally.items for tally in chats.tallies(view)), client=name)
        return self._store.read(lambda view: _in_words(view, limits)), items

    def _as_stored(self, given: Limits) -> dict[str, Sequence[str]]:
        """A limit must mean the same later, so titles become refs, and relative paths absolute."""
        held = self._store.read(chats.tallies)

        def folder(name: str) -> str:
            found = followed.folder_at(self._store.config, Path(name)) or name.removeprefix("folder:")
            if found not in self._store.config.folders and all(one.ref != f"folder:{found}" for one in held):
                raise NotFound(f"There is no folder {name!r}. `lorelog folders list` shows their ids.")
            return found

        def chat(name: str) -> str:
            if refs.kind(ref := self._store.read(lambda view: pages.resolve(view, name))) not in ("chat", "meeting"):
                raise BadRequest(f"{name} is not a chat. `lorelog chats` lists them.")
            return ref

        def project(name: str) -> str:
            return os.path.abspath(os.path.expanduser(name)) if name.startswith((".", "~")) else name

        sources = [refs.ENTRY_SOURCE, *(one.source for one in held), *(one.source for one in registry.adapters())]
        return {
            "sources": [registry.named(name, *sources) for name in given.get("sources", ())],
            "folders": [*map(folder, given.get("folders", ()))],
            "projects": [*map(project, given.get("projects", ()))],
            "chats": [*map(chat, given.get("chats", ()))],
            "tags": [tag.strip().removeprefix("#") for tag in given.get("tags", ())],
        }

    def allow(self, client: str, *, everything: bool = False, **given: Unpack[Limits]) -> Shares:
        """Take back what was denied. Anything else is added to the client's list, beyond which it then sees nothing."""
        limits = {} if everything else self._current(client)
        named = self._named(given, everything=everything)
        has_list = any(limits.get(name) is not None for name in _PLACES)
        if named.keys() == {"tags"} and not any(map(limits.get, _PLACES)):  # else they would narrow nothing
            limits = {name: value for name, value in limits.items() if name not in _PLACES}
        for name, values in named.items():
            denied = limits.setdefault("deny", {}).get(name, ())
            limits["deny"][name] = [value for value in denied if value not in values]
            if name == "sources":
                _widen(limits, values)
            # A list narrows what the client sees, so taking back a denial does not start one.
            is_listed = has_list if name == "sources" else limits.get(name) is not None
            if new := [value for value in values if value not in denied or is_listed]:
                limits[name] = [*dict.fromkeys([*limits.get(name, ()), *new])]
        return self._save(client, limits)

    def deny(self, client: str, *, everything: bool = False, **given: Unpack[Limits]) -> Shares:
        """Keep these from the client, whatever else it is allowed."""
        limits: dict[str, Any] = {"sources": []} if everything else self._current(client)
        for name, values in self._named(given, everything=everything).items():
            denied = limits.setdefault("deny", {})
            denied[name] = [*dict.fromkeys([*denied.get(name, ()), *values])]
        return self._save(client, limits)

    def _named(self, given: Limits, *, everything: bool) -> dict[str, Sequence[str]]:
        if self._store.client is not None:
            raise LorelogError("Only the user changes what a client may see.")
        if everything == any(given.values()):
            raise BadRequest("Give either --everything, or some of --source, --folder, --project, --chat and --tag.")
        named = {name: values for name, values in self._as_stored(given).items() if values}
        if not all(value for values in named.values() for value in values):
            raise BadRequest("A limit is empty. Name a source, a folder, a project, a chat or a tag.")
        return named

    def _current(self, client: str) -> dict[str, Any]:
        """A client without a section starts from what it had until now."""
        limits: dict[str, Any] = msgspec.to_builtins(self._store.config.client(client))
        return limits

    def _save(self, client: str, limits: dict[str, Any]) -> Shares:
        sections = {name.lower(): name for name in self._store.config.clients}
        wanted = msgspec.json.decode(msgspec.json.encode(msgspec.convert(limits, config.Client)))
        with config.editing(self._store.home, "clients", sections.get(client.lower(), client)) as table:
            for key in table.keys() - wanted.keys():
                del table[key]
            table.update({key: value for key, value in wanted.items() if table.get(key) != value})
        found = self.list()
        if client == OTHERS and (own := [name for name in sections.values() if name != OTHERS]):
            found.warnings.append(f"This does not apply to {', '.join(own)}: each has limits of its own.")
        return found
