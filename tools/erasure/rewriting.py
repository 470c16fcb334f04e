"""Taking what is erased out of an export, and leaving the rest as it is. Each way is checked by reading the result."""

import json
import re
import shutil
from collections.abc import Collection, Iterator
from pathlib import Path

from lorelog.eventlog import files, secrets
from lorelog.tools.erasure.examining import Export, Findings

MOST_BYTES = 512 << 20


def _is_clean(before: Findings, after: Findings) -> bool:
    return not after.erased and after.staying == before.staying and after.unread <= before.unread


def _records(path: Path, start: re.Pattern[bytes]) -> Iterator[tuple[range, list[bytes]]]:
    """Each with the numbers of its lines."""
    first, lines = 1, list[bytes]()
    with path.open("rb") as file:
        for line in file:
            if lines and start.match(line):
                yield range(first, first + len(lines)), lines
                first, lines = first + len(lines), []
            lines.append(line)
    yield range(first, first + len(lines)), lines


def without_records(export: Export, found: Findings, scratch: Path, *, acts: bool) -> bool:
    """For a format whose records stand one after another. Returns whether it can be done."""
    if not export.adapter.record_start or not found.staying or found.erased != {export.path} or found.leaking:
        return False
    draft = files.make_folder(scratch / "draft") / export.path.name
    with draft.open("wb") as file:
        for numbers, lines in _records(export.path, re.compile(export.adapter.record_start)):
            file.writelines(lines if found.lines.isdisjoint(numbers) else ())
    is_clean = _is_clean(found, export.examine(draft))
    if is_clean and acts:
        with draft.open("rb") as source, files.replacing(export.path) as target:
            shutil.copyfileobj(source, target)
    files.remove(draft)
    return is_clean


def _redacted(data: bytes, tokens: Collection[str], fingerprints: Collection[str]) -> bytes:
    """A token goes wherever it stands, as an escape before it can hide it from patterns. A password may be a word."""
    escaped = [json.dumps(token, ensure_ascii=only)[1:-1] for token in tokens for only in (True, False)]
    text = data.decode("utf-8", "surrogateescape")
    for spelling in sorted({*tokens, *escaped, *(one.replace("/", "\\/") for one in escaped)}, key=len, reverse=True):
        text = text.replace(spelling, secrets.ERASED)
    return secrets.redact(text, fingerprints).encode("utf-8", "surrogateescape")


def without_secrets(export: Export, found: Findings, paths: Collection[Path], *, acts: bool) -> bool:
    """Returns whether it was done or, without `acts`, whether it looks possible."""
    if found.erased or any(path.stat().st_size > MOST_BYTES for path in paths):
        return False
    before = {path: path.read_bytes() for path in paths}
    after = {path: _redacted(data, found.tokens, export.coverage.fingerprints) for path, data in before.items()}
    if any(b"\0" in before[path][:4096] or before[path] == after[path] for path in found.leaking):
        return False
    if not acts:
        return True
    for path, data in after.items():
        files.replace(path, data)
    now = export.examine()
    is_clean = _is_clean(found, now) and not now.leaking
    for path, data in () if is_clean else before.items():
        files.replace(path, data)
    return is_clean
