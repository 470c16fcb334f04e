"""Registering the MCP server with the clients on this computer."""

import tomllib
from functools import partial
from typing import Any

import msgspec

from lorelog.adapters import registry
from lorelog.adapters.adapter import Client
from lorelog.tools.capture import service
from lorelog.tools.home.layout import Home
from lorelog.tools.setup import jsonc, saving, yaml_text

_SERVER = "lorelog"


class Change(msgspec.Struct):
    """`action` is add, update, remove, none or failed."""

    client: str
    path: str
    action: str
    entry: dict[str, Any] | None = None
    cause: str | None = None
    backup: str | None = None


def known() -> list[Client]:
    return [client for adapter in registry.adapters() for client in adapter.clients()]


def _section(client: Client) -> tuple[str, ...]:
    return (client.section,) if isinstance(client.section, str) else client.section


def _edited_toml(text: str, section: str, entry: dict[str, Any] | None) -> str:
    import tomlkit

    document: Any = tomlkit.parse(text)
    if section not in document:
        document[section] = tomlkit.table(is_super_table=True)
    if entry is None:
        del document[section][_SERVER]
    else:
        document[section][_SERVER] = entry
    return tomlkit.dumps(document)


def _entry(client: Client, text: str) -> dict[str, Any] | None:
    found: object
    if client.settings.suffix == ".yaml":
        found = yaml_text.loads(text)
    else:
        found = tomllib.loads(text) if client.settings.suffix == ".toml" else jsonc.loads(text, json5=client.is_json5)
    entry: dict[str, Any] | None = msgspec.convert(jsonc.mapping(found, _section(client)).get(_SERVER), dict | None)
    return entry


def _merged(present: dict[str, Any] | None, wanted: dict[str, Any]) -> dict[str, Any]:
    """What the user added to the entry, such as approvals, stays."""
    entry = (present or {}) | wanted
    for name, variables in wanted.items():
        if present and isinstance(variables, dict) and name in present:
            entry[name] = msgspec.convert(present[name], dict) | variables
    return entry


def _edited(client: Client, wanted: dict[str, Any] | None, written: str) -> str:
    """With the entry, or for None without it. Raises ValueError for settings that cannot be read."""
    text = before = written.removeprefix("\ufeff")
    present, section = _entry(client, text), _section(client)
    entry = _merged(present, wanted) if wanted else None
    if entry == present:
        return written
    if client.settings.suffix == ".toml":
        text = _edited_toml(text, section[0], entry)
    elif client.settings.suffix == ".yaml":
        text = yaml_text.edited(text, section[0], _SERVER, entry)
    elif entry:
        text = jsonc.put(text, section, _SERVER, entry)
    else:
        text = jsonc.drop(text, section, _SERVER)
    if _entry(client, text) != entry:
        raise ValueError("the change did not read back")
    return written.removesuffix(before) + text


def _apply(client: Client, wanted: dict[str, Any], *, remove: bool, write: bool) -> Change:
    path, change = client.settings, Change(client.name, str(client.settings), "none")
    if remove and not saving.mentions_lorelog(path):
        return change
    added, removed, text = partial(_edited, client, wanted), partial(_edited, client, None), saving.read(path)
    present = _entry(client, text.removeprefix("\ufeff"))
    change.entry = None if remove else _merged(present, wanted)
    if (changed := removed(text) if remove else added(text)) == text:
        return change
    saving.check_writable(path)
    if remove:
        change.action, change.backup = "remove", saving.undo(path, added, removed) if write else None
    else:
        change.action, change.backup = "update" if present else "add", saving.save(path, changed) if write else None
    return change


def found(only: str | None = None) -> list[Client]:
    """Those on this computer. One that is named counts even if it is not."""
    candidates = [client for client in known() if only in (None, client.name)]
    present = [client for client in candidates if client.sign.is_dir() or client.settings.exists()]
    return candidates[:1] if only and not present else present


def register(home: Home, only: str | None = None, *, remove: bool = False, write: bool = False) -> list[Change]:
    """What would change in each client that is found, or in the one that is named. With `write`, change it."""
    changes = []
    for client in found(only):
        entry = client.entry(service.command(home, "mcp", "--client", client.name), service.carried_environment())
        try:
            change = _apply(client, entry, remove=remove, write=write)
        except (OSError, ValueError) as error:
            change = Change(client.name, str(client.settings), "failed", cause=saving.refusal(error))
        changes.append(change)
    return changes
