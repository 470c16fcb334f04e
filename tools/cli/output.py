"""Printing. Archived text is data: its control sequences never reach the terminal."""

import re
import sys
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from itertools import chain, islice
from pathlib import Path
from typing import Any, BinaryIO

import click
import msgspec

from lorelog.eventlog import files
from lorelog.eventlog.patterns import lazy

_QUIET_SECONDS = 5
_CONTROL = lazy("[\0-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")
# A listing in a pipe often ends on a terminal. Direction marks are part of the words, and give it no orders.
_COMMANDING = re.compile("[\0-\x08\x0b-\x1f\x7f-\x9f]")


def safe(text: object) -> str:
    defused = _CONTROL if sys.stdout.isatty() else _COMMANDING
    return defused.sub(lambda found: ascii(found[0])[1:-1], str(text).replace("\r\n", "\n"))


def line(text: object) -> str:
    return " ".join(safe(text).split())


def dim(text: object) -> str:
    return click.style(line(text), dim=True)


def bold(text: object) -> str:
    return click.style(line(text), bold=True)


def notes(*parts: object) -> str:
    """Those of the parts that are not empty or False, dimmed."""
    return dim(" · ".join(str(part) for part in parts if part))


def indented(text: str, margin: str = "  ") -> str:
    return "\n".join(margin + row for row in text.split("\n"))


def table(header: Sequence[str], rows: Iterable[Sequence[object]], empty: str = "") -> Iterator[str]:
    cells = [["" if cell is None else line(cell) for cell in row] for row in rows]
    if not cells and empty:
        yield empty
        return
    widths = [max(map(len, column)) for column in zip(header, *cells, strict=True)]
    yield click.style("  ".join(map(str.ljust, header, widths)).rstrip(), dim=True)
    yield from ("  ".join(map(str.ljust, row, widths)).rstrip() for row in cells)


def wants_json() -> bool:
    return bool(click.get_current_context().meta.get("json"))


def _json(result: Any) -> str:
    encoded = msgspec.json.encode(result, enc_hook=str).decode()
    return _CONTROL.sub(lambda found: f"\\u{ord(found[0]):04x}", encoded)


def emit(result: Any, lines: Iterable[str] | str, *, failed: bool = False) -> None:
    """Print the result as JSON if that was asked for, and otherwise the lines, which must be safe already."""
    context = click.get_current_context()
    for remark in chain.from_iterable(context.meta.get("remarks", ())):
        if remark not in (getattr(result, "notice", None) or ""):
            warn(remark)
    if wants_json():
        click.echo(_json(result))
    else:
        _write(f"{row}\n" for row in ([lines] if isinstance(lines, str) else lines))
    if failed:
        context.exit(1)


def _write(parts: Iterable[str]) -> None:
    """A few at a time, since each `echo` flushes."""
    rest = iter(parts)
    while some := list(islice(rest, 200)):
        click.echo("".join(some), nl=False)


def emit_list(result: Any, name: str, values: Iterable[Any]) -> None:
    """As JSON, with a list of any length in the place of the result's empty one."""
    before, _, after = _json(result).partition(f'"{name}":[]')
    listed = ("," * bool(number) + _json(value) for number, value in enumerate(values))
    _write(chain([f'{before}"{name}":['], listed, [f"]{after}\n"]))


def emit_text(result: dict[str, Any], name: str, parts: Iterable[str]) -> None:
    """A text of any length, for another program: in JSON beside the result, or else the very text, in UTF-8."""
    if wants_json():
        _write(chain([_json(result | {name: ""})[:-2]], (_json(part)[1:-1] for part in parts), ['"}\n']))
    elif sys.stdout.isatty():
        _write(map(safe, parts))
    else:
        sys.stdout.buffer.writelines(part.encode() for part in parts)


def emit_data(result: Any, text: str) -> None:
    """As `emit`, for what another program will read. A file or a pipe gets the very text, in UTF-8."""
    if sys.stdout.isatty() or wants_json():
        emit(result, safe(text).removesuffix("\n"))
    else:
        click.echo(text.encode(), nl=False)


def saving(path: Path) -> AbstractContextManager[BinaryIO]:
    """A file is replaced whole or not at all. A link stays a link, and a pipe or a device what it is."""
    return path.open("wb") if path.exists() and not path.is_file() else files.replacing(path.resolve())


def warn(text: object) -> None:
    click.echo(safe(text), err=True)


@contextmanager
def progress(job: str) -> Iterator[Callable[[int, int], None]]:
    """A bar on a terminal. Elsewhere a long job with a known end gives a line now and then."""
    bar: Any = None
    said = time.monotonic()

    def tell(done: int, total: int) -> None:
        nonlocal bar, said
        if total and not sys.stderr.isatty() and time.monotonic() - said > _QUIET_SECONDS:
            said = time.monotonic()
            warn(f"{job}: {done / total:.0%}")
        if bar is None and sys.stderr.isatty():
            from tqdm import tqdm

            unit = "" if total else " items"
            bar = tqdm(desc=job, total=total or None, unit=unit, unit_scale=True, leave=False, delay=0.3)
        if bar is not None:
            bar.update(done - bar.n)

    try:
        yield tell
    finally:
        if bar is not None:
            bar.close()
