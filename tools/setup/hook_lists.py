"""Putting lorelog's command into a tool's list of hooks, and taking it out. The user's own stay as they are written."""

import re
import tomllib
from collections.abc import Iterator
from typing import Any

import msgspec

from lorelog.adapters.adapter import Entry, Hook
from lorelog.tools.capture.service import HOOK_MODULE
from lorelog.tools.setup import jsonc, yaml_text

# The keys and numbers that lead from the list down to an entry.
_Place = tuple[jsonc.Key, ...]
# A header and its keys. A formatter may have indented them, and the user may have put comments among them.
_TOML_TABLE = r"(?m)(?:^\r?\n)?^[ \t]*\[\[ *{} *\]\].*\n(?:(?:[ \t]*(?:#.*|\r)?\n)*[ \t]*\w+ *=.*\n?)+"


def _loads(hook: Hook, text: str) -> Any:
    if hook.settings.suffix == ".toml":
        return tomllib.loads(text)
    return yaml_text.loads(text) if hook.settings.suffix == ".yaml" else jsonc.loads(text)


def _listed(hook: Hook, text: str) -> list[dict[str, Any]]:
    *section, name = hook.section
    listed = jsonc.mapping(_loads(hook, text), section).get(name) or []
    if not isinstance(listed, list) or not all(isinstance(one, dict) for one in listed):
        raise ValueError(f"`{name}` is not a list of hooks")
    return listed


def _entries(hook: Hook, text: str) -> Iterator[tuple[_Place, Entry]]:
    for at, one in enumerate(_listed(hook, text)):
        if hook.is_grouped:
            group = msgspec.convert(one.get("hooks", []), list[Entry])
            yield from (((at, "hooks", inner), entry) for inner, entry in enumerate(group))
        else:
            yield (at,), one


def _is_own(hook: Hook, entry: Entry) -> bool:
    return HOOK_MODULE in str(entry.get(hook.command_key))


def own(hook: Hook, text: str) -> list[tuple[_Place, Entry]]:
    """Raises ValueError for settings that cannot be read."""
    return [(place, entry) for place, entry in _entries(hook, text) if _is_own(hook, entry)]


def _json(hook: Hook, text: str, place: _Place | None, entry: Entry | None) -> str:
    if place and entry:
        return jsonc.put(text, (*hook.section, *place), hook.command_key, entry[hook.command_key])
    listed = jsonc.mapping(jsonc.loads(text), hook.section[:-1]).get(hook.section[-1])
    if place and listed:
        is_alone = hook.is_grouped and len(listed[int(place[0])]["hooks"]) == 1
        keys = (*hook.section, *(place[:1] if is_alone else place))
        return jsonc.drop(text, keys[:-1], keys[-1])
    item = {"hooks": [entry]} if hook.is_grouped else entry
    if isinstance(listed, list):  # at the end, since Codex knows the hooks that the user trusts by their numbers
        text = jsonc.append(text, hook.section, item)
    else:
        text = jsonc.put(text, hook.section[:-1], hook.section[-1], [item])
    for key, value in hook.required.items():
        text = text if key in jsonc.loads(text) else jsonc.put(text, (), key, value)
    return text


def _toml(hook: Hook, text: str, place: _Place | None, entry: Entry | None) -> str:
    import tomlkit

    (name,), newline = hook.section, "\r\n" if "\r\n" in text else "\n"
    document: Any = tomlkit.parse(text)
    if isinstance(listed := document.get(name), tomlkit.items.Array):
        if place:
            del listed[int(place[0])]
        if entry:
            listed.append(inline := tomlkit.inline_table())
            inline.update(entry)
        return tomlkit.dumps(document)
    # As text, since tomlkit takes the comments that follow a table for a part of it.
    table = f"\n[[{name}]]\n{tomlkit.dumps(entry)}".replace("\n", newline) if entry else ""
    for found in re.finditer(_TOML_TABLE.format(name), text):
        if HOOK_MODULE in found[0]:
            return text[: found.start()] + table + text[found.end() :]
    return text + table


def _changed(hook: Hook, text: str, place: _Place | None, entry: Entry | None) -> str:
    """Set the entry at `place`, or add it without one, or remove what is there for None."""
    if hook.settings.suffix == ".yaml":
        section, name = hook.section
        return yaml_text.with_item(text, section, name, int(place[0]) if place else len(_listed(hook, text)), entry)
    return (_toml if hook.settings.suffix == ".toml" else _json)(hook, text, place, entry)


def _rest(hook: Hook, text: str) -> str:
    others = [entry for _, entry in _entries(hook, text) if not _is_own(hook, entry)]
    settings = {key: value for key, value in _loads(hook, text).items() if key not in (hook.section[0], *hook.required)}
    return repr([others, settings])  # as text, so that NaN equals itself


def edited(hook: Hook, written: str, command: str | None) -> str:
    """With this command once, or for None without any of lorelog's. Raises ValueError if that cannot be done safely."""
    text = before = written.removeprefix("\ufeff")
    for _ in own(hook, text)[1 if command else 0 :]:
        text = _changed(hook, text, own(hook, text)[-1][0], None)
    place, present = next(iter(own(hook, text)), (None, hook.entry))
    # What the user changed stays: the timeout, or a variable before the command.
    if command and f" {command}" not in f" {present.get(hook.command_key)}":
        text = _changed(hook, text, place, present | {hook.command_key: command})
    runs_it = [f" {command}" in f" {entry[hook.command_key]}" for _, entry in own(hook, text)]
    if runs_it != ([True] if command else []) or _rest(hook, text) != _rest(hook, before):
        raise ValueError("the change did not read back")
    return written.removesuffix(before) + text
