"""Outside data becomes a struct here, and only the errors of this step count as bad input."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import TypeVar

import msgspec

from lorelog.adapters.original import Original
from lorelog.eventlog.loose import at as at
from lorelog.eventlog.loose import listed as listed
from lorelog.eventlog.loose import loosely as loosely

Shape = TypeVar("Shape")
# A JSON object with free-form values.
Fields = dict[str, object]


def decoded(original: Original, value: object, shape: type[Shape]) -> Shape | None:
    """None, with a problem in the report, for a value of another shape. A spoilt optional field costs only itself."""
    try:
        return msgspec.convert(value, shape)
    except (msgspec.ValidationError, UnicodeEncodeError) as error:
        cause = str(error)
    if isinstance(value, dict) and issubclass(shape, msgspec.Struct):
        fields = [field for field in msgspec.structs.fields(shape) if field.encode_name in value]
        sound = {field.encode_name: value[field.encode_name] for field in fields if _fits(value, field)}
        with suppress(msgspec.ValidationError):
            record = msgspec.convert(sound, shape)
            if any(value[field.encode_name] for field in fields if field.encode_name not in sound):
                original.problem(f"a field of unexpected shape was left out ({cause})")
            return record
    original.refuse(cause)
    return None


def each(original: Original, values: object, shape: type[Shape]) -> Iterator[Shape]:
    """Those of the values that have the shape. Anything empty counts as no values."""
    if isinstance(values, str | dict) or not isinstance(values, Iterable):
        values = decoded(original, values or [], list)
    for value in values or ():
        if (record := decoded(original, value, shape)) is not None:
            yield record


def _fits(record: Fields, field: msgspec.structs.FieldInfo) -> bool:
    try:
        msgspec.convert(record[field.encode_name], field.type)
    except (msgspec.ValidationError, UnicodeEncodeError):
        return False
    return True
