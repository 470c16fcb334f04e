"""The trash, erasing, and secrets."""

import sys
from collections.abc import Iterator

import click
from msgspec.structs import asdict

from lorelog.projections.text.moments import local
from lorelog.tools.archive.forgetting import Erasure
from lorelog.tools.cli import options
from lorelog.tools.cli.options import agrees, archive
from lorelog.tools.cli.output import emit, line, table, warn
from lorelog.tools.wording import plural

commands = click.Group()
_NOT_CONFIRMED = "Nothing was erased. Add --yes to go ahead."


def _lines(erasure: Erasure) -> Iterator[str]:
    items = plural(erasure.items, "item")
    if erasure.erased:
        yield f"Erased from {items}." if erasure.items else "Nothing is left to erase."
    elif erasure.versions:
        yield f"This erases {items} in {plural(erasure.versions, 'version')}, for good:"
        yield from (f"  {line(example)}" for example in erasure.examples)
    else:
        yield f"This erases from {items}, for good."
    removes, rewrites = ("Removed", "Rewrote") if erasure.erased else ("Also removes", "Also rewrites")
    if erasure.attachments:
        yield f"{removes} {plural(erasure.attachments, 'kept attachment')}, unless another message has the same file."
    yield from (f"{removes} {line(path)}." for path in erasure.exports)
    yield from (f"{rewrites} {line(path)}, without what is erased." for path in erasure.rewritten)
    yield from map(line, erasure.notes)
    yield "lorelog cannot reach:"
    yield from (f"  - {line(place)}" for place in erasure.out_of_reach)


@commands.command()
@click.argument("refs", nargs=-1, required=True)
@options.yes
@click.option("--dry-run", is_flag=True, help="Only show what would be erased.")
@options.as_json
def erase(refs: tuple[str, ...], yes: bool, dry_run: bool) -> None:
    """Erase a message, chat, document, entry, person or source for good, on every computer.

    \b
      lorelog erase chat:telegram/1/77 --dry-run
      lorelog erase source:whatsapp
    """
    if dry_run or not yes:
        preview = archive().forgetting.erase(*refs)
        if dry_run:
            emit(preview, _lines(preview))
            return
        warn("\n".join(_lines(preview)))
        if not agrees("Erase?"):
            emit(preview, _NOT_CONFIRMED, failed=True)
    done = archive().forgetting.erase(*refs, confirmed=True)
    emit(done, _lines(done))


@commands.group()
def trash() -> None:
    """See what was deleted at its source. It is erased after 30 days."""


@trash.command("list")
@options.as_json
def list_trash() -> None:
    """List what is in the trash."""
    found = archive().forgetting.trash()
    rows = [(one.ref, local(one.deleted_at), local(one.expires_at), one.label.removeprefix(one.ref)) for one in found]
    emit({"items": found}, table(("ref", "deleted", "erased on", "was"), rows, "The trash is empty."))


@trash.command()
@click.argument("ref")
@click.option("--undo", is_flag=True, help="Put what was restored back into the trash.")
@options.as_json
def restore(ref: str, undo: bool) -> None:
    """Bring an item back into the archive. `lorelog export REF -o FILE` then gives its file back."""
    archive().forgetting.restore(ref, undo=undo)
    emit({"ref": ref}, f"{line(ref)} is {'in the trash again' if undo else 'back'}.")


@trash.command()
@options.yes
@options.as_json
def empty(yes: bool) -> None:
    """Erase everything in the trash now. In a terminal, it asks first."""
    count = archive().forgetting.trash_size()
    if count and not yes and sys.stdin.isatty() and not agrees(f"Erase {plural(count, 'item')} for good?"):
        emit({"erased": False, "items": count}, _NOT_CONFIRMED, failed=True)
    done = archive().forgetting.empty_trash()
    emit(done, _lines(done))


@commands.command()
@click.argument("ids", nargs=-1)
@click.option("--erase", "erases", is_flag=True, help="Replace those with these IDS, or all, by [erased].")
@options.yes
@click.option("--dry-run", is_flag=True, help="With --erase, only show what would change.")
@options.as_json
def secrets(ids: tuple[str, ...], erases: bool, yes: bool, dry_run: bool) -> None:
    """List keys, tokens and passwords that were pasted into the archive, or erase just those."""
    found = [secret for secret in archive().forgetting.secrets() if not ids or secret.id in ids]
    rows = []
    for one in found:
        where = f"{one.refs[0]} and {len(one.refs) - 1} more" if one.refs[1:] else one.refs[0]
        rows.append((one.id, one.kind, one.hint, local(one.ts), where))
    listing = list(table(("id", "kind", "starts", "first seen", "in"), rows, "No secrets were found."))
    if not erases:
        emit({"secrets": found}, listing)
        return
    if dry_run or (found and not yes):
        preview = archive().forgetting.erase_secrets(ids, confirmed=False)
        result, lines = asdict(preview) | {"secrets": found}, [*listing, *_lines(preview)]
        if dry_run:
            emit(result, lines)
            return
        click.echo("\n".join(lines), err=True)
        if not agrees(f"Erase {plural(len(found), 'secret')} for good?"):
            emit(result, _NOT_CONFIRMED, failed=True)
    done = archive().forgetting.erase_secrets(ids)
    emit(done, _lines(done))
