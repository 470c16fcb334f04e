"""Looking into free-form JSON, such as the arguments of a tool call."""

import json
from contextlib import suppress


def at(value: object, *keys: str) -> object:
    """An optional fact from within a free-form value, or None."""
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return value


def first(fields: object, *keys: str) -> object:
    """The first of these fields that is not empty."""
    return next(filter(None, map(fields.get, keys)), None) if isinstance(fields, dict) else None


def listed(value: object) -> list[object]:
    """A list as it is, nothing as an empty list, and any other value as a list of one."""
    return value if isinstance(value, list) else [value] if value else []


def loosely(value: object) -> object:
    """What a text holds if it is a JSON object or array; any other value as it is."""
    if isinstance(value, str) and value.lstrip().startswith(("{", "[")):
        with suppress(ValueError, RecursionError):
            return json.loads(value, strict=False)
    return value
