"""Browsing and reading."""

import os
import shutil
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

import click
from click.core import ParameterSource
from msgspec.structs import replace

from lorelog.eventlog.errors import LorelogError
from lorelog.projections.queries.pages import ChatPage, Message, Page
from lorelog.projections.queries.people import Profile
from lorelog.projections.queries.selection import MAX_LIMIT
from lorelog.projections.text.moments import local
from lorelog.tools.cli import options, output, views, working
from lorelog.tools.cli.options import archive, reader
from lorelog.tools.cli.output import bold, dim, emit, line, notes, safe, saving, table, warn
from lorelog.tools.copies import transcripts
from lorelog.tools.copies.vault import file_name
from lorelog.tools.wording import plural, size

T = TypeVar("T")
commands = click.Group()
_MOST_USAGES = 20
_OF_CHATS = ("offset", "limit", "since", "until", "subagents")
_subagents = click.option("--subagents", is_flag=True, help="In an AI session, also the messages of its subagents.")


def _page(page: Page, messages: Iterable[Message]) -> Iterator[str]:
    tags = ["#" + tag for tag in page.tags]
    if isinstance(page, Profile):
        yield from views.profile(page)
        return
    if isinstance(page, ChatPage):
        yield f"{bold(page.title)}  {notes(page.source, page.project, plural(page.total, 'message'), *tags)}\n"
        yield from (row for message in messages for row in views.message(message))
        yield from (f"↳ {line(one.title)}  {notes('subagent')}  {views.ref(one.ref)}" for one in page.subagents)
    elif page.entry:
        yield from views.entry(page.entry, with_evidence=True)
        if tags:
            yield dim(" ".join(tags))
    else:
        version = page.versions > 1 and f"version {page.version} of {page.versions}"
        yield f"{bold(page.title)}  {notes(page.source, page.path or page.conversation_id, version, *tags)}\n"
        if page.path:
            yield safe(page.text)
        for message in () if page.path else (*page.before, page, *page.after):
            yield from views.message(message, is_main=message is page and bool(page.before or page.after))
    if page.parent:
        yield f"↑ {notes('started from')}  {views.ref(page.parent)}"
    yield from (f"← {line(link.title)}  {views.ref(link.source)}" for link in page.links.incoming)


def _warn_unused(*names: str) -> None:
    source = click.get_current_context().get_parameter_source
    if unused := [f"--{name}" for name in names if source(name) != ParameterSource.DEFAULT]:
        warn(f"Not applied to this: {', '.join(unused)}.")


def _stretch(listing: Callable[..., Sequence[T]], limit: int, offset: int) -> Sequence[T]:
    """If more follow, the command ends by saying so: on stderr, which leaves a table or JSON as scripts read it."""
    found = listing(limit=min(limit + 1, MAX_LIMIT), offset=offset)
    if len(found) > limit:
        click.get_current_context().call_on_close(partial(warn, views.more(offset + limit)))
    return found[:limit]


@commands.command()
@click.argument("ref")
@click.option("--context", "-C", type=click.IntRange(0), default=2, show_default=True, help="Messages on each side.")
@click.option("--version", type=click.IntRange(1, 2**31), help="An earlier version; see `lorelog history`.")
@click.option("--offset", type=int, default=0, help="In a chat, start here. Negative counts from the end.")
@click.option("--limit", type=click.IntRange(1, MAX_LIMIT), help="In a chat, at most this many messages.")
@click.option("--since", metavar="TIME", help="In a chat, only what was said since.")
@click.option("--until", metavar="TIME", help="In a chat, only what was said until, that day or month included.")
@_subagents
@click.option("--outline", is_flag=True, help="Of an AI session: each request with its outcome.")
@options.tools
@options.as_of
@options.as_json
def show(ref: str, outline: bool, **given: Any) -> None:
    """Show anything by its ref: a message, chat, document, entry or person.

    \b
      lorelog show msg:telegram/1/77/1 --context 5
      lorelog show "Launch crew" --offset -20
    """
    if outline:
        _warn_unused("version", "context", "tools", *_OF_CHATS)
        working.show_outline(ref, given["as_of"])
        return
    page, messages = reader().stream(ref, **given)
    _warn_unused(*(["version", "context"] if isinstance(page, ChatPage) else _OF_CHATS))
    is_narrowed = given["offset"] or given["since"] or given["until"]
    if isinstance(page, ChatPage) and is_narrowed and page.offset >= page.total:
        warn("No message is in that stretch. Check --offset, --since and --until.")
    if isinstance(page, ChatPage) and output.wants_json():
        output.emit_list(page, "messages", messages)
    else:
        emit(page, _page(page, messages))


@commands.command()
@options.as_of
@options.as_json
def overview(as_of: str | None) -> None:
    """Show what the archive holds, and whether capture is running."""
    found = archive().overview(as_of=as_of)
    rows = [(one.source, f"{one.items:,}", one.chats or None, local(one.last_ts)) for one in found.sources]
    empty = "The archive is empty. Run `lorelog import`, or try `lorelog demo`."
    lines = [found.capture.summary, *found.warnings, "", *table(("source", "items", "chats", "latest"), rows, empty)]
    if found.chats:
        lines += ["", *views.chats(found.chats)]
    if found.tokens:
        used = [
            (f"{one.input:,}", f"{one.output:,}", f"{one.cached:,}", one.model, one.project) for one in found.tokens
        ]
        lines += ["", *table(("tokens in", "out", "cached", "model", "project"), used[:_MOST_USAGES])]
    if len(found.tokens) > _MOST_USAGES:
        lines.append(
            dim(f"And {len(found.tokens) - _MOST_USAGES:,} more: see --json, or the table `tokens` in `lorelog sql`.")
        )
    if found.proposals:
        lines.append(f"\n{plural(found.proposals, 'proposal')} to review: `lorelog proposals list`.")
    emit(found, lines)


@commands.command()
@options.filters()
@options.limit(1000)
@options.offset
@click.option("--subagents", is_flag=True, help="List subagents and warm-ups too, as --json does.")
@options.as_json
def chats(limit: int, offset: int, subagents: bool, **given: Any) -> None:
    """List chats, the latest first. A session stands for its subagents."""
    fold = not (subagents or output.wants_json())
    found = _stretch(partial(reader().chats, fold=fold, **given), limit, offset)
    emit({"chats": found}, views.chats(found))


@commands.command()
@options.filters()
@options.limit(1000)
@options.offset
@options.as_json
def projects(limit: int, offset: int, **given: Any) -> None:
    """List the projects that AI sessions worked in."""
    found = _stretch(partial(reader().projects, **given), limit, offset)
    rows = [(local(one.last_ts), one.chats, f"{one.messages:,}", ", ".join(one.sources), one.project) for one in found]
    empty = "No projects. They come with AI sessions."
    emit({"projects": found}, table(("last", "chats", "messages", "sources", "project"), rows, empty))


@commands.command("archive")
@click.argument("ref")
@click.option("--undo", is_flag=True, help="Show it again.")
@options.as_json
def hide(ref: str, undo: bool) -> None:
    """Hide a chat from searches and lists. Nothing is deleted."""
    chat = archive().hide(ref, hidden=not undo)
    state = "shown again" if undo else "hidden; --undo shows it again"
    emit({"ref": chat, "archived": not undo}, f"{line(chat)} is {state}.")


@commands.command()
@click.argument("ref")
@click.option(
    "--output", "-o", "path", type=options.TypedPath(dir_okay=False), help="Write this file, with the very text."
)
@options.tools
@_subagents
@options.as_of
@options.as_json
def export(ref: str, path: str | None, **given: Any) -> None:
    """Print a chat or a document as Markdown."""

    def parts() -> Iterator[str]:
        return transcripts.parts(*reader().stream(ref, **given))

    if path:
        with saving(Path(path)) as file:
            file.writelines(part.encode() for part in parts())
    if path and not output.wants_json():
        emit(None, f"Wrote {line(path)}.")
    else:
        output.emit_text({"ref": ref}, "markdown", parts())


@commands.command()
@click.argument("ref")
@click.argument("name", required=False)
@click.option(
    "--out", "-o", required=True, type=options.TypedPath(allow_dash=True), help="A file, a folder, or - for stdout."
)
@click.option("--version", type=click.IntRange(1, 2**31), help="Of an earlier version; see `lorelog history`.")
@options.as_of
@options.as_json
def attachment(ref: str, name: str | None, out: str, **given: Any) -> None:
    """Write an attachment of a message to a file. NAME is its name or number, if there are several.

    \b
      lorelog attachment msg:telegram/1/77/9 --out deck.pdf
    """
    found = archive().attachment(ref, name, **given)
    if found.redacted:
        warn("This file held a secret that was erased, so [erased] stands in its place.")
    with open(found.path, "rb") as source:
        if out == "-":
            shutil.copyfileobj(source, sys.stdout.buffer)
            return
        target = Path(out).absolute()
        if target.is_dir() and os.path.lexists(target := target / file_name(found.name)):
            raise LorelogError(f"{target} exists. Name the file itself with --out to replace it.")
        with saving(target) as copy:
            shutil.copyfileobj(source, copy)
    origin = "" if found.kept else f", from {line(found.path)}"
    emit(replace(found, path=str(target)), f"Wrote {line(target)}: {size(found.size)}{origin}.")


@commands.command()
@click.argument("ref")
@options.as_of
@options.as_json
def history(ref: str, as_of: str | None) -> None:
    """List the versions and moves of a message, document or entry."""
    found = reader().history(ref, as_of=as_of)
    versions = found.versions
    rows = [(one.version, local(one.ts), local(one.recorded_at), f"{one.characters:,}", one.path) for one in versions]
    moves = [f"{local(one.recorded_at)}  moved from {line(one.old_path)} to {line(one.path)}" for one in found.moves]
    emit(found, [*table(("version", "written", "recorded", "characters", "path"), rows), *moves])


@commands.command()
@click.argument("ref")
@click.option("--from", "old", type=int, help="Default: the version before --to.")
@click.option("--to", "new", type=int, help="Default: the latest version.")
@options.as_of
@options.as_json
def diff(ref: str, old: int | None, new: int | None, as_of: str | None) -> None:
    """Show what changed between two versions."""
    found = reader().diff(ref, old, new, as_of=as_of)
    colours = {"+": "green", "-": "red", "@": "cyan"}
    rows = [click.style(row, fg=colours.get(row[:1])) for row in safe(found.diff).split("\n")]
    emit(found, rows if found.diff else f"Versions {found.old} and {found.new} have the same lines.")


@commands.command()
@click.argument("ref")
@options.as_of
@options.as_json
def links(ref: str, as_of: str | None) -> None:
    """Show what something links to, and what links to it."""
    found = reader().links(ref, as_of=as_of)
    emit(found, list(views.links(found)) or "No links.")
