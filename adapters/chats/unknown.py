"""A message whose words are in a field that the adapter does not know."""

import json
from collections.abc import Container

from lorelog.adapters.original import Original


def as_written(original: Original, what: str, record: object, usual: Container[str] = ()) -> str:
    """The fields beyond the usual ones as JSON, so that they can be found. The report counts it."""
    fields = record.items() if isinstance(record, dict) else ()
    rest = {key: value for key, value in fields if key not in usual and value and isinstance(value, str | list | dict)}
    if not rest:
        return ""
    original.skip(what or f"message with {next(iter(rest))}")
    return json.dumps(rest, ensure_ascii=False)
