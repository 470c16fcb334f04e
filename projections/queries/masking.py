"""Masking the secrets in an answer, whatever its shape. So a new field or tool cannot forget to."""

import re
from functools import lru_cache
from typing import Any, TypeVar, cast

import msgspec

from lorelog.eventlog import refs, secrets

Answer = TypeVar("Answer")
MASK = "[masked "
_REF = re.compile(refs.PATTERN)


def _text(text: str) -> str:
    return secrets.mask(text) if text and not _REF.fullmatch(text) else text  # a masked ref leads nowhere


# Names, titles and paths come many times in one answer.
_SHORT, _short_text = 300, lru_cache(1000)(_text)


def _masked(value: Any) -> Any:
    if isinstance(value, str):
        return _short_text(value) if len(value) < _SHORT else _text(value)
    if isinstance(value, msgspec.Struct):
        fields = {name: _masked(getattr(value, name)) for name in value.__struct_fields__}
        return msgspec.structs.replace(value, **fields)
    if isinstance(value, dict):
        return {_masked(key): _masked(field) for key, field in value.items()}
    if isinstance(value, tuple) and hasattr(value, "_fields"):
        return type(value)(*map(_masked, value))
    return type(value)(map(_masked, value)) if isinstance(value, list | tuple | set | frozenset) else value


def masked(answer: Answer) -> Answer:
    return cast("Answer", _masked(answer))
