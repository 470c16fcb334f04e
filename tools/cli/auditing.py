"""The log, replays of it, SQL over it, and snapshots."""

import csv
import io
from collections.abc import Iterable, Iterator
from typing import Any

import click
import msgspec

from lorelog.eventlog.verify import Verdict
from lorelog.tools.cli import options
from lorelog.tools.cli.options import archive
from lorelog.tools.cli.output import emit, emit_data, line, table
from lorelog.tools.wording import plural

commands = click.Group()
_FORMATS = click.Choice(["parquet", "sqlite", "markdown"])


def verdict_lines(verdict: Verdict) -> Iterator[str]:
    for fault in verdict.problems:
        events = f"events {fault.first_event} to {fault.last_event or 'the end'}"
        where = fault.segment if fault.is_of_file else f"{fault.segment}, offset {fault.offset}, {events}"
        yield f"{click.style('damage', fg='red')}: {where}: {line(fault.cause)}."
    yield from verdict.notes
    sound = f"{plural(verdict.events, 'event')} in {verdict.batches:,} batches from {plural(verdict.devices, 'device')}"
    if verdict.files:
        sound += f", and {plural(verdict.files, 'kept file')}"
    if verdict.ok:
        yield f"The log is whole: {sound}."
    else:
        yield f"{sound} are sound. `lorelog log repair --from BACKUP` mends the rest."


@commands.group()
def log() -> None:
    """Read, verify and repair the event log."""


@log.command()
@click.option("--ref", help="Tell the whole story of this item or chat.")
@click.option("--type", "kind", help="Only events of this type, such as note_edited.")
@click.option("--limit", "-n", type=click.IntRange(1), help="At most this many. Default: 50, or all with --ref.")
@options.as_json
def show(ref: str | None, kind: str | None, limit: int | None) -> None:
    """List the latest events. A position can be given to --as-of."""
    found = archive().audit.events(ref=ref, kind=kind, limit=limit or (None if ref else 50))
    rows = []
    for event in found:
        summary = next(filter(None, map(event.get, ("path", "text", "title", "name", "tag", "tool"))), "")
        place, when = f"{event['device']}:{event['position']}", event["recorded_at"][:19] + "Z"
        rows.append((place, when, event["actor"], event["type"], event.get("ref"), line(summary)[:60]))
    emit({"events": found}, table(("position", "recorded", "actor", "type", "ref", ""), rows, "No events."))


@log.command()
@options.as_json
def verify() -> None:
    """Check every byte of the log and the kept attachments, and the chain of each device."""
    verdict = archive().audit.verify()
    emit(verdict, verdict_lines(verdict), failed=not verdict.ok)


@log.command()
@click.option(
    "--from", "source", required=True, type=options.TypedPath(exists=True), help="A backup, home or sync folder."
)
@options.key
@options.as_json
def repair(source: str, key: str | None) -> None:
    """Take missing and damaged batches and attachments from another copy."""
    found = archive().copies.repair(source, key)
    restored = f"Batches restored: {found.batches_restored:,}; attachments: {found.files_restored:,}."
    emit(found, [restored, *verdict_lines(found)], failed=not found.ok)


@commands.command()
@click.argument("projection", required=False)
@click.option("--check", is_flag=True, help="Only compare the live index with a fresh replay.")
@options.as_json
def rebuild(projection: str | None, check: bool) -> None:
    """Compute the index anew from the log, while others go on using it."""
    found = archive().audit.check() if check else archive().audit.rebuild(projection)
    done = f"{'The index equals a replay of' if check else 'Replayed'} {plural(found.events, 'event')}."
    emit(found, done if found.ok else [*found.differences, "`lorelog rebuild` mends this."], failed=not found.ok)


def _inert(cell: str) -> str:
    """A spreadsheet would run a text that starts like a formula."""
    return f"'{cell}" if cell.lstrip().startswith(("=", "+", "-", "@")) else cell


def _csv(rows: Iterable[Iterable[object]]) -> str:
    lines = []
    for row in rows:
        text = io.StringIO()
        # The writer quotes a cell for the characters of its own line end, so that has to have both.
        csv.writer(text, lineterminator="\r\n").writerow(_inert(one) if isinstance(one, str) else one for one in row)
        lines.append(text.getvalue().removesuffix("\r\n") + "\n")
    return "".join(lines)


@commands.command()
@click.argument("query")
@click.option("--format", "form", type=click.Choice(["table", "csv", "json"]), default="table", help="Of the rows.")
@click.option("--csv", "form", flag_value="csv", help="Short for --format csv.")
@options.as_of
@options.as_json
def sql(query: str, form: str, as_of: str | None) -> None:
    """Run read-only SQL (DuckDB) over events, messages, versions, links, files, commands, commits and more.

    \b
      lorelog sql "SELECT source, count(*) FROM messages GROUP BY 1"
      lorelog sql "SHOW TABLES"
    """
    found = archive().audit.sql(query, as_of)
    click.get_current_context().meta["json"] |= form == "json"
    rows = msgspec.to_builtins(found.rows, enc_hook=str)
    if form == "csv":
        emit_data(found, _csv([found.columns, *rows]))
    else:
        emit(found, table([line(name) for name in found.columns], rows))


@commands.command()
@click.argument("out", type=options.TypedPath())
@click.option("--format", type=_FORMATS, default="parquet", show_default=True, help="markdown is an Obsidian vault.")
@options.filters("source", "project", "person")
@options.as_json
def snapshot(out: str, **given: Any) -> None:
    """Write the archive, as it is or was, in a form that other programs open.

    \b
      lorelog snapshot march --as-of 2026-03 --format markdown
    """
    manifest = archive().copies.snapshot(out, **given)
    emit(manifest, f"Wrote {line(out)}, covering {plural(manifest.position, 'event')}.")
