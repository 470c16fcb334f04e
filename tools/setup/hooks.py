"""Installing the session-start hook and the skill with the clients that take them."""

import sys
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import NamedTuple

from lorelog.adapters.adapter import Client, Entry, Hook, Plugin
from lorelog.tools.capture import service
from lorelog.tools.home.layout import Home
from lorelog.tools.setup import clients, hook_lists, jsonc, own_files, saving, shell_lines

_NAME = "lorelog"


class HookChange(clients.Change, kw_only=True):
    """`kind` is hook or skill. `client` names all that share the file. `note` is what is left for the user to do."""

    kind: str
    note: str | None = None


class _Part(NamedTuple):
    """What lorelog has in one file."""

    kind: str
    path: Path
    added: saving.Edit
    removed: saving.Edit
    is_whole_file: bool = False
    note: str | None = None


def _whole_file(kind: str, path: Path, text: str) -> _Part:
    return _Part(kind, path, lambda _: text, lambda _: "", is_whole_file=True)


def _listed(home: Home, client: Client, hook: Hook) -> _Part:
    words = service.hook_command(home, client.name, hook.field, *(["once"] if hook.is_repeated else []))
    line = shell_lines.line(words, hook.windows_shell if sys.platform == "win32" else hook.shell)
    edit = partial(hook_lists.edited, hook)
    return _Part("hook", hook.settings, partial(edit, command=line), partial(edit, command=None), note=hook.note)


def _switched(section: tuple[str, ...], entry: Entry | None, written: str) -> str:
    """A plugin that the user has switched off stays off."""
    text = written.removeprefix("\ufeff")
    if (_NAME in jsonc.mapping(jsonc.loads(text, json5=True), section)) == bool(entry):
        return written
    changed = jsonc.put(text, section, _NAME, entry) if entry else jsonc.drop(text, section, _NAME)
    return written.removesuffix(text) + changed


def _plugin(home: Home, client: Client, plugin: Plugin) -> Iterator[_Part]:
    yield _whole_file("hook", plugin.path, own_files.plugin(plugin, service.hook_command(home, client.name, "context")))
    for name, fields in plugin.manifests.items():
        yield _whole_file("hook", plugin.path.with_name(name), own_files.manifest(fields))
    if plugin.switch:
        section, entry = plugin.switch
        yield _Part("hook", client.settings, partial(_switched, section, entry), partial(_switched, section, None))


def _parts(home: Home, client: Client, *, remove: bool) -> Iterator[_Part]:
    if isinstance(client.hook, Hook):
        yield _listed(home, client, client.hook)
        if remove and client.hook.hides:
            yield _listed(home, client, client.hook.hides)
    elif client.hook:
        yield from _plugin(home, client, client.hook)
    if client.skills:
        yield _whole_file("skill", client.skills / _NAME / "SKILL.md", own_files.SKILL)


def _write(part: _Part, text: str, wanted: str, *, remove: bool) -> str | None:
    """Returns where the backup is, if there was anything of the user's to keep."""
    if not part.is_whole_file:
        return saving.undo(part.path, part.added, part.removed) if remove else saving.save(part.path, wanted)
    backup = saving.back_up(part.path) if text and not own_files.is_same(text, part.added("")) else None
    if remove:
        saving.delete(part.path)
    else:
        saving.replace(part.path, wanted)
    return backup


def _apply(part: _Part, change: HookChange, *, remove: bool, write: bool) -> None:
    if remove and not saving.mentions_lorelog(part.path):
        return
    text = saving.read(part.path)
    if part.is_whole_file and part.path.exists() and own_files.MARK not in text:
        change.cause = "it is not lorelog's"
        return
    if (wanted := part.removed(text) if remove else part.added(text)) == text:
        return
    saving.check_writable(part.path)
    if remove:
        change.action = "remove"
    else:
        change.action, change.note = "add" if part.removed(text) == text else "update", part.note
    if write:
        change.backup = _write(part, text, wanted, remove=remove)


def _still_used(home: Home, leaving: str) -> set[Path]:
    """The files of the other clients that are connected. Many read the same folder of skills."""
    connected = {change.client for change in clients.register(home, remove=True) if change.action != "none"}
    staying = [client for client in clients.found() if client.name in connected - {leaving}]
    return {part.path for client in staying for part in _parts(home, client, remove=False)}


def install(home: Home, only: str | None = None, *, remove: bool = False, write: bool = False) -> list[HookChange]:
    """What would change for each client that is found, or for the one that is named. With `write`, change it."""
    # A client that was uninstalled may have left lorelog's files in a shared folder.
    chosen = [one for one in clients.known() if only in (None, one.name)] if remove else clients.found(only)
    present, parts, readers = clients.found(), {}, dict[Path, list[str]]()
    for client in chosen:
        for part in _parts(home, client, remove=remove):
            parts[part.path] = part
            readers.setdefault(part.path, []).extend([client.name] if only or client in present else [])
    kept, changes = _still_used(home, only) if remove and only else set(), []
    for path, part in parts.items():
        change = HookChange(", ".join(dict.fromkeys(readers[path])) or "no client", str(path), "none", kind=part.kind)
        try:
            if path in kept:
                change.cause = "other clients use it"
            else:
                _apply(part, change, remove=remove, write=write)
        except (OSError, ValueError) as error:
            change.action, change.cause = "failed", saving.refusal(error)
        if not remove or change.action != "none" or (change.cause and path.exists()):
            changes.append(change)
    return changes
