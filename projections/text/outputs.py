"""What the result of a tool call tells: whether it ran, how it ended, and the commits that it shows."""

import re
from collections.abc import Iterator

import msgspec

from lorelog.eventlog.loose import at, first, listed, loosely
from lorelog.eventlog.patterns import lazy

_EDGE = 400
# Where each tool states it. The same words in the middle of the output are the command's own.
_CODE_AT_START = lazy(
    r"(?:Error: )?Exit code:? (-?\d{1,10})$"
    r"|(?:(?:Chunk ID|Wall time|Command): .*\n)*+Process exited with code (-?\d{1,10})$"
    r"|(?s:.*?)<exit_code>(-?\d{1,10})</exit_code>",
    re.MULTILINE,
)
_CODE_AT_END = lazy(
    r"^(?:Exit Code: |\[?(?:Command|Process) exited with code |<[\w :]*with exit code )(-?\d{1,10})[\]>.]*"
    r"(?:\n(?:(?:Signal|Background PIDs|Process Group PGID): .*|</\w+>))*\s*\Z",
    re.MULTILINE,
)
# Some state it only when it is not 0.
_ENDED_WELL = lazy(r"\nProcess Group PGID: \d+(?:\n</\w+>)?\s*\Z")
_NOT_RUN = lazy(
    r"<tool_use_error>|Claude requested permissions to|This command requires approval|Permission to use \w+ "
    r"|\[Request interrupted by user|apply_patch verification failed|Warmup$"
    r"|String to replace not found|Found \d+ matches of the string|No changes to make:|File does not exist\.|EISDIR:"
    r"|File has (?:not been read yet|been modified since read|been unexpectedly modified)"
)
# How the output of a failure ends, for a session that does not tell.
_FAILURE = lazy(
    r"(?m)^(?:.*: (?:command )?not found|fatal: .*|npm (?:ERR!|error) .*|[\w.]+(?:Error|Exception): .*"
    r"|=+ .*\b[1-9]\d* (?:failed|errors?)\b.* =+|[1-9]\d* (?:failed|errors?)\b.* in [\d.]+s.*|FAIL(?:\t.*)?"
    r"|FAILED \(\w+=.*|error: (?:could not compile|test failed).*|Found [1-9]\d* errors?(?:\.| in .*)"
    r"|make(?:\[\d+\])?: \*\*\* .*)\s*\Z"
)
_STILL_RUNNING = lazy(r"(?:Command running in background with ID:|(?:.*\n){0,3}Process running with session ID) (\w+)")
_STREAM = lazy(r"</?bash-std(?:out|err)>")
_MADE = lazy(r"(?m)^(?:Output: )?\[([^\s\[\]]++(?: HEAD)?)(?: \([^)\n]{1,40}\))? ([0-9a-f]{7,64})\] (.*)")
_LISTED = lazy(r"(?m)^(?:Output: )?[ *|/\\_.-]*+([0-9a-f]{7,64}) (?:- )?(?:\([^)\n]*+\) )?(.+)")
_DESCRIBED = lazy(r"(?m)^(?:Output: )?commit ([0-9a-f]{7,64})\b.*\n(?:\w+: .*\n){1,5}\n {4}(.+)")
_ERROR = lazy(r"(?i)error|exception|fail|fatal|panic|denied|not found|no such|cannot|can't|ошибк|не удалось|❌")


class Output(msgspec.Struct):
    text: str
    code: int | None = None

    @property
    def has_run(self) -> bool:
        return not _NOT_RUN.match(self.text)

    @property
    def ends_in_failure(self) -> bool:
        return bool(_FAILURE.search(self.text[-_EDGE:]))

    @property
    def is_running(self) -> bool:
        return self.code is None and bool(job_in(self.text))


def job_in(result: str) -> str:
    """The name under which a command goes on running."""
    return found[1] if (found := _STILL_RUNNING.match(result[:_EDGE])) else ""


def read(result: str) -> Output:
    """Some tools wrap what a command printed in JSON, or in tags."""
    if _STREAM.match(result):
        return Output("\n".join(filter(None, _STREAM.split(result))))
    texts, codes = [], []
    for part in listed(loosely(result)) if re.match(r'\[?\{\s*"', result) else ():
        printed = [at(part, key) for key in ("output", "stdout", "stderr", "result", "error")]
        texts += [text for text in printed if isinstance(text, str) and text]
        about = at(part, "metadata") or part
        codes += [code for key in ("exit_code", "exitCode") if isinstance(code := at(about, key), int)]
        if first(part, "query") and isinstance(success := at(part, "success"), bool):
            codes.append(int(not success))
    if codes:
        return Output("\n".join(texts), max(codes, key=abs))
    text = "\n".join(texts) or result
    stated = _CODE_AT_START.match(text[:_EDGE]) or _CODE_AT_END.search(text[-_EDGE:])
    if stated:
        return Output(text, int(stated[stated.lastindex or 1]))
    return Output(text, 0 if _ENDED_WELL.search(text[-_EDGE:]) else None)


class Made(msgspec.Struct):
    branch: str
    hash: str
    subject: str
    # Whether git's count of changes follows, as it does for all but an empty commit or a merge.
    is_counted: bool


def commits_made(text: str) -> Iterator[Made]:
    for found in _MADE.finditer(text) if "] " in text else ():
        is_counted = re.match(r"(?:\r?\n (?:Author|Date): .*)*\r?\n \d+ ", text[found.end() : found.end() + _EDGE])
        yield Made(found[1], found[2], found[3].strip(), bool(is_counted))


def commits_listed(text: str) -> list[tuple[str, str]]:
    """Hash and subject, as `git log` prints them."""
    return [(found[1], found[2].strip()) for shape in (_LISTED, _DESCRIBED) for found in shape.finditer(text)]


def is_error(line: str) -> bool:
    return bool(_ERROR.search(line))


def error_in(text: str, length: int = 300) -> str:
    """An exact piece: from the line that ends a traceback, or the first that speaks of an error, or else the end."""
    is_traceback = "Traceback (most recent call last)" in text
    found = re.search(r"(?m)^(?:E +)?[\w.]+(?:Error|Exception)\b", text) if is_traceback or "\nE  " in text else None
    if found := found or _ERROR.search(text):
        start = max(text.rfind("\n", 0, found.start()) + 1, found.start() - length // 2)
        return text[start : start + length].strip()
    return text.rstrip()[-length:].strip()
