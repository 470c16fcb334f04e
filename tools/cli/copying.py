"""Backups, and several computers."""

import click

from lorelog.tools.cli import options
from lorelog.tools.cli.auditing import verdict_lines
from lorelog.tools.cli.options import archive
from lorelog.tools.cli.output import emit, line, warn
from lorelog.tools.wording import plural

commands = click.Group()


@commands.command()
@click.argument("file", type=options.TypedPath(dir_okay=False))
@options.key
@click.option("--force", is_flag=True, help="Replace an earlier backup even if it holds more than this archive.")
@options.as_json
def backup(file: str, key: str | None, force: bool) -> None:
    """Write the whole archive into one verified file."""
    found = archive().copies.backup(file, key, force=force)
    state = ", encrypted" if found.encrypted else ""
    held = plural(found.events, "event") + (f" and {plural(found.files, 'attachment')}" if found.files else "")
    if not found.events:
        warn(f"The archive in {archive().store.home.path} is empty. Is that the home that you meant?")
    if missing := found.missing_files:
        warn(f"This home lacks {plural(missing, 'attachment')}, and so does the backup. See `lorelog log verify`.")
    emit(found, f"Wrote and checked {line(found.path)}: {held}{state}.")


@commands.command()
@click.argument("file", type=options.TypedPath(dir_okay=False))
@options.key
@options.as_json
def restore(file: str, key: str | None) -> None:
    """Restore a backup into an empty home. An archive is never overwritten."""
    verdict = archive().copies.restore(file, key)
    emit(verdict, verdict_lines(verdict), failed=not verdict.ok)


@commands.command()
@click.argument("folder", metavar="[DIR]", type=options.TypedPath(file_okay=False), required=False)
@options.key
@click.option("--stop", is_flag=True, help="Forget the folder, so that the watcher stops syncing.")
@options.as_json
def sync(folder: str | None, key: str | None, stop: bool) -> None:
    """Exchange with your other computers through a folder that Syncthing, iCloud, Dropbox or rsync carries.

    \b
      lorelog sync ~/Sync/lorelog --key ~/lorelog.key      the watcher goes on from here
    """
    if stop:
        archive().copies.stop_syncing()
        emit({"folder": None}, "This home no longer syncs.")
        return
    found = archive().copies.sync(folder, key)
    counts = f"Batches received: {found.received:,}; sent: {found.sent:,}."
    if found.files_received or found.files_sent or found.files_awaited:
        counts += f" Attachments received: {found.files_received:,}; sent: {found.files_sent:,}"
        counts += f"; yet to arrive: {found.files_awaited:,}." if found.files_awaited else "."
    emit(found, [counts, *map(line, (*found.notes, *found.problems))], failed=bool(found.problems))


@commands.command()
@click.argument("file", type=options.TypedPath(dir_okay=False))
@options.as_json
def key(file: str) -> None:
    """Make a key for encrypting backups and the sync folder."""
    public = archive().copies.create_key(file)
    advice = "Keep a copy in a safe place: without it, nothing encrypted can be read."
    emit({"path": file, "public_key": public}, f"Wrote {line(file)}. {advice}")
