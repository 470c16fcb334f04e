"""Changing one member of a YAML settings file, and leaving its comments and layout as they are."""

import json
from typing import Any


def loads(text: str) -> dict[object, Any]:
    """A key without a value counts as absent. Raises ValueError."""
    import yaml

    try:
        settings = yaml.safe_load(text)
    except yaml.YAMLError as error:
        raise ValueError(" ".join(str(error).split())) from None
    if not isinstance(settings, dict | None):
        raise ValueError("it is not a mapping")
    return {key: value for key, value in (settings or {}).items() if value is not None}


def _member(mapping: Any, name: str) -> Any:
    """The nodes of its key and its value, or None."""
    pairs = mapping.value if mapping and mapping.id == "mapping" else []
    return next((pair for pair in reversed(pairs) if pair[0].value == name), None)


def _end(node: Any) -> int:
    """Of its last character. A block's own end mark lies behind the comments that follow it."""
    while node.id != "scalar" and not node.flow_style:
        node = node.value[-1][1] if node.id == "mapping" else node.value[-1]
    return int(node.end_mark.index)


def _line_start(text: str, at: int) -> int:
    return text.rfind("\n", 0, at) + 1


def _line_end(text: str, at: int) -> int:
    return text.find("\n", at - 1) + 1


def _block(name: str, value: object, indent: int) -> str:
    import yaml

    written = yaml.safe_dump({name: value}, sort_keys=False, allow_unicode=True, width=1 << 20)
    return "".join(" " * indent + line for line in written.splitlines(keepends=True))


def _changed(text: str, section: str, name: str, servers: dict[object, Any]) -> str:
    import yaml

    outer = _member(yaml.compose(text, yaml.SafeLoader), section)
    if outer is None:
        return text + _block(section, servers, 0)
    key, held = outer
    if held.id != "mapping" or held.flow_style:
        before, after = text[: held.start_mark.index], text[held.end_mark.index :]
        if held.value and held.id == "mapping":
            return before + json.dumps(servers, ensure_ascii=False, default=str) + after
        rest_of_line, _, after = after.partition("\n")
        return f"{before.rstrip(' ')}{rest_of_line}\n{_block(name, servers[name], key.start_mark.column + 2)}{after}"
    first, inner = held.value[0][0], _member(held, name)
    written = _block(name, servers[name], first.start_mark.column) if name in servers else ""
    if inner is None:
        start = end = _line_end(text, _end(held))
    else:
        start, end = _line_start(text, inner[0].start_mark.index), _line_end(text, _end(inner[1]))
    if not servers and text[key.end_mark.index : start].strip() == ":":
        start = _line_start(text, key.start_mark.index)
    return text[:start] + written + text[end:]


def edited(text: str, section: str, name: str, value: object) -> str:
    """Set `section.name`, or remove it for None. Raises ValueError if anything else would change with it."""
    settings = loads(text)
    servers = {key: held for key, held in (settings.get(section, {}) | {name: value}).items() if key != name or value}
    newline = "\r\n" if "\r\n" in text else "\n"
    lines = text.replace("\r\n", "\n")
    changed = _changed(lines if lines.endswith("\n") or not lines else lines + "\n", section, name, servers)
    if {section: {}} | loads(changed) != settings | {section: servers}:
        raise ValueError("other settings would change too")
    return changed.replace("\n", newline)


def with_item(text: str, section: str, name: str, at: int, item: object) -> str:
    """Set, add or, for None, remove item number `at` of the list `section.name`. The others keep their text."""
    import yaml

    items = loads(text).get(section, {}).get(name) or []
    wanted = [*items[:at], *([item] if item else []), *items[at + 1 :]]
    held = _member(_member(yaml.compose(text, yaml.SafeLoader), section)[1], name)[1] if items else None
    if not (held and wanted) or held.flow_style:
        return edited(text, section, name, wanted or None)
    newline = "\r\n" if "\r\n" in text else "\n"
    text = text if text.endswith("\n") else text + newline
    start = end = _line_end(text, _end(held.value[min(at, len(items) - 1)]))
    if at < len(items):
        start = _line_start(text, held.value[at].start_mark.index)
    lines = yaml.safe_dump([item], sort_keys=False, allow_unicode=True, width=1 << 20).splitlines() if item else []
    return text[:start] + "".join(" " * held.start_mark.column + line + newline for line in lines) + text[end:]
