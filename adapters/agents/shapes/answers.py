"""What the user answered, from the result of a call that asked them. Each tool words it in its own way."""

import re

from lorelog.adapters.reading.records import at, loosely
from lorelog.eventlog import dialogue

_COPILOT = re.compile(r"(?s)User (?:responded|selected): ?(.*)")
_QWEN = re.compile(r"(?s)User has provided the following answers:\n(\n\*\*.*)")
_DROID = re.compile(r"(?ms)^\[answer\] (.*?)(?=\n\n\d+\. \[question\] |\Z)")
_GROK_NOTES = re.compile(r'(?s) user notes: (.*?)(?=, "[^\n]{0,500}?"="|\. You can now continue with)')


def in_result(result: str) -> list[str]:
    if found := _COPILOT.fullmatch(result):
        return [found[1]]
    if found := _QWEN.fullmatch(result):
        return re.split(r"\n\*\*[^\n]*?\*\*: ", found[1])[1:]
    fields = loosely(result)
    given = at(fields, "answers") or at(fields, "user_response") or _DROID.findall(result)
    return [*dialogue.answers(given, result), *_GROK_NOTES.findall(result)]
