"""Importing, and choosing what is imported."""

import glob
import os
from collections.abc import Iterator
from typing import Any

import click

from lorelog.adapters import registry
from lorelog.adapters.adapter import Policy
from lorelog.adapters.mail.imap import Account
from lorelog.projections.text.moments import local
from lorelog.tools.cli import options
from lorelog.tools.cli.options import archive
from lorelog.tools.cli.output import emit, line, table
from lorelog.tools.home.config import FILE_KINDS, MOST_KEPT_MB
from lorelog.tools.ingest.report import Report
from lorelog.tools.wording import plural, size

commands = click.Group()


def report_lines(report: Report) -> Iterator[str]:
    outcomes = ("added", "changed", "moved", "deleted", "restored", "excluded", "unchanged")
    counts = {name: getattr(report, name) for name in outcomes}
    yield ", ".join(f"{count:,} {name}" for name, count in counts.items() if count or name == "added") + "."
    yield from (f"  {count:>9,}  {source}" for source, count in report.sources.items())
    if report.kept_files:
        yield f"Kept {plural(report.kept_files, 'attachment')}, {size(report.kept_bytes)}."
    if report.files_not_kept:
        yield f"Left {plural(report.files_not_kept, 'attachment')} in the originals; see `lorelog sources keep --help`."
    if unknown := ", ".join(f"{name} ({count})" for name, count in report.unknown.items()):
        yield f"Records of unknown types were kept as they stand, for `search --tools`: {line(unknown)}"
    for problem in report.problems[:50]:
        label = click.style("failed", fg="red") if problem.fatal else click.style("problem", fg="yellow")
        yield f"{label}: {line(problem.text)}."
    if more := max(len(report.problems) - 50, 0) + report.more_problems:
        yield f"{more:,} more problems; --json lists the first thousand."
    if not (any(counts.values()) or report.problems):
        yield "Nothing was found to import. Name an export or a folder of notes, or try `lorelog demo`."


def _expanded(paths: tuple[str, ...]) -> Iterator[str]:
    """The shells of Windows leave `*.json` to the program."""
    for path in paths:
        yield from (sorted(glob.glob(path.replace("[", "[[]"))) if os.name == "nt" else []) or [path]


@commands.command("import")
@click.argument("paths", nargs=-1, type=options.TypedPath())
@click.option("--source", help="Only this source. With `notes`, a folder is taken for notes whatever is in it.")
@click.option("--no-embed", is_flag=True, help="Leave the vectors for search by meaning until later.")
@click.option("--allow-deletions", is_flag=True, help="Go ahead even if most of a folder or mailbox has vanished.")
@click.option("--date-order", type=click.Choice(["dmy", "mdy"]), help="For WhatsApp dates that could be either.")
@click.option("--reread", is_flag=True, help="Read files again even if they have not changed.")
@click.option("--inbox", "only_inbox", is_flag=True, help="Only what waits in the home's inbox folder.")
@options.as_json
def import_(paths: tuple[str, ...], no_embed: bool, **given: Any) -> None:
    """Import files, folders or zips; without any, all that is found or configured.

    \b
      lorelog import                                 AI tools, followed folders, mail and the inbox
      lorelog import ~/Downloads/ChatExport          the format is told by content
      lorelog import ~/Obsidian                      a folder of notes is followed from then on
    """
    report = archive().ingest(*_expanded(paths), embed=not no_embed, **given)
    emit(report, report_lines(report), failed=report.failed)


@commands.group(invoke_without_command=True)
@options.as_json
@click.pass_context
def sources(context: click.Context) -> None:
    """Switch sources on and off, and leave out projects or chats."""
    if context.invoked_subcommand is None:
        _show_sources()


def _show_sources(only: str | None = None) -> None:
    found = [state for state in archive().sources.list() if only is None or state.source == registry.spelt(only)]
    rows = []
    for state in found:
        left_out = [f"not {pattern}" for pattern in (*state.exclude_projects, *state.exclude_chats)]
        switch, where = "on" if state.enabled else "off", "; ".join([*state.found[:2], *left_out])
        rows.append((state.source, switch, state.policy, f"{state.items:,}", local(state.last_ts), where))
    lines = list(table(("source", "state", "policy", "items", "latest", "where"), rows))
    if any(state.policy != "keep" for state in found):
        lines.append("A policy holds for followed folders and mailboxes. A file that you imported once always stays.")
    emit({"sources": found}, lines)


@sources.command("list")
@options.as_json
def list_sources() -> None:
    """List every source, with where it was found."""
    _show_sources()


def _add_switch(name: str, summary: str) -> None:
    @sources.command(name, help=summary)
    @click.argument("source")
    @options.as_json
    def switch(source: str) -> None:
        archive().sources.switch(source, enabled=name == "enable")
        _show_sources(source)


def _add_patterns(name: str, summary: str) -> None:
    @sources.command(name, help=summary)
    @click.argument("source")
    @click.option("--project", "projects", multiple=True, metavar="PATTERN", help="A path or name; * is a wildcard.")
    @click.option("--chat", "chats", multiple=True, metavar="PATTERN", help="A title, id or ref; * is a wildcard.")
    @options.as_json
    def patterns(source: str, projects: tuple[str, ...], chats: tuple[str, ...]) -> None:
        if not projects and not chats:
            raise click.UsageError("Give --project or --chat.")
        archive().sources.exclude(source, projects, chats, undo=name == "include")
        _show_sources(source)


_add_switch("enable", "Import from a source again.")
_add_switch("disable", "Stop importing from a source. What is in the archive stays.")
_add_patterns("exclude", "Leave projects or chats out of later imports. `lorelog erase` removes what is already in.")
_add_patterns("include", "Take back a pattern that was excluded.")


@sources.command()
@click.argument("source")
@click.argument("policy", type=click.Choice(["keep", "trash", "erase"]), required=False)
@options.as_json
def policy(source: str, policy: Policy | None) -> None:
    """Show or set what happens to an item when it disappears from a followed folder or mailbox."""
    if policy:
        archive().sources.set_policy(source, policy)
    _show_sources(source)


@sources.command()
@click.argument("source")
@click.argument("kinds", nargs=-1, type=click.Choice(FILE_KINDS))
@click.option("--undo", is_flag=True, help="Stop keeping these kinds. What is kept already stays.")
@click.option("--up-to", type=click.IntRange(1, MOST_KEPT_MB), metavar="MB", help="The largest file. Default: 25.")
@options.as_json
def keep(source: str, kinds: tuple[str, ...], undo: bool, up_to: int | None) -> None:
    """Show or set which attachments are kept. By default: documents, and everything in mail.

    \b
      lorelog sources keep telegram pictures sound       then import the export again
    """
    state = archive().sources.keep(source, kinds, up_to_mb=up_to, undo=undo)
    what = f"{', '.join(state.keeps)}, up to {state.keeps_up_to_mb} MB each" if state.keeps else "no attachments"
    emit(state, f"Imports from {state.source} keep {what}.")


@commands.group()
def folders() -> None:
    """Follow folders of notes."""


@folders.command("add")
@click.argument("path", type=options.TypedPath())
@click.option("--ignore", multiple=True, metavar="PATTERN", help="Leave out these names or paths.")
@options.as_json
def add_folder(path: str, ignore: tuple[str, ...]) -> None:
    """Follow a folder from the next import on."""
    folder = archive().sources.add_folder(path, ignore)
    emit(folder, f"Following {line(folder.path)} as {folder.id}. `lorelog import` reads it now.")


@folders.command("list")
@options.as_json
def list_folders() -> None:
    """List the folders, with their ids."""
    found = archive().sources.folders()
    rows = [(folder.id, f"{folder.documents:,}", folder.path or "(not followed here)") for folder in found]
    empty = "No folders. Add one with `lorelog folders add PATH`."
    emit({"folders": found}, table(("id", "documents", "path"), rows, empty))


@folders.command()
@click.argument("folder_id", metavar="ID")
@click.argument("path", type=options.TypedPath())
@options.as_json
def attach(folder_id: str, path: str) -> None:
    """Say where a folder is now, or is on this computer. All refs stay."""
    folder = archive().sources.attach_folder(folder_id, path)
    emit(folder, f"{folder.id} is now {line(folder.path)}.")


@folders.command("remove")
@click.argument("folder_id", metavar="ID")
@options.as_json
def remove_folder(folder_id: str) -> None:
    """Stop following a folder. Its documents stay in the archive."""
    folder = archive().sources.remove_folder(folder_id)
    emit(folder, f"{folder.id} is no longer followed. `lorelog erase folder:{folder.id}` would erase its documents.")


@commands.group()
def mail() -> None:
    """Follow mail accounts over IMAP, read-only."""


@mail.command("add")
@click.argument("name")
@click.option("--host", required=True, help="The IMAP server.")
@click.option("--user", help="Default: NAME.")
@click.option("--port", type=click.IntRange(1, 65535), help="Default: 993, or 143 with --starttls.")
@click.option("--starttls", is_flag=True, help="Connect in plain text, and switch to TLS before logging in.")
@click.option("--oauth", is_flag=True, help="The secret is an OAuth 2 access token.")
@click.option("--password-env", default="", metavar="VARIABLE", help="Take the secret from this environment variable.")
@click.option("--password-command", default="", metavar="COMMAND", help="Take the secret from what this prints.")
@click.option(
    "--ca-file", default="", type=options.TypedPath(resolve_path=False), help="Trust this certificate authority."
)
@click.option("--folder", "folders", multiple=True, help="Only these folders. Default: all but junk, trash and drafts.")
@options.as_json
def add_mail(name: str, user: str | None, port: int | None, ca_file: str, **given: Any) -> None:
    """Add an account. Unless told where the password is, it asks and puts it into the system keyring.

    \b
      lorelog mail add me@example.org --host imap.example.org
    """
    port = port or (143 if given["starttls"] else 993)
    account = Account(user=user or name, port=port, ca_file=ca_file and os.path.abspath(ca_file), **given)
    is_elsewhere = account.password_env or account.password_command
    password = None if is_elsewhere else click.prompt("Password", hide_input=True, err=True)
    archive().sources.add_mail(name, account, password)
    emit({"name": name}, f"Added {line(name)}. `lorelog import --source mail` reads it now.")


@mail.command("list")
@options.as_json
def list_mail() -> None:
    """List the accounts and Maildirs."""
    found = archive().sources.mail_accounts()
    rows = [(account.name, account.host, account.user) for account in found]
    emit({"accounts": found}, table(("name", "host", "user"), rows, "No accounts. Add one with `lorelog mail add`."))


@mail.command("remove")
@click.argument("name")
@options.as_json
def remove_mail(name: str) -> None:
    """Stop following an account. Its mails stay in the archive."""
    archive().sources.remove_mail(name)
    emit({"name": name}, f"{line(name)} is no longer followed.")
