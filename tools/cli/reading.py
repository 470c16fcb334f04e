"""Browsing and reading."""

from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from lorelog.projections.text.moments import local
from lorelog.tools.cli import options, views
from lorelog.tools.cli.options import archive
from lorelog.tools.cli.output import bold, dim, emit, line, plural, safe, table

if TYPE_CHECKING:
    from lorelog.projections.queries.pages import Page

commands = click.Group()


def _page(page: "Page") -> Iterator[str]:
    from lorelog.projections.queries.pages import ChatPage, ItemPage

    tags = ["#" + tag for tag in page.tags]
    if isinstance(page, ChatPage):
        yield (
            f"{bold(page.title)}  "
            f"{dim(' · '.join(filter(None, [page.source, page.project, plural(page.total, 'message'), *tags])))}\n"
        )
        yield from (row for message in page.messages for row in views.message(message))
    elif not isinstance(page, ItemPage):
        yield from views.profile(page)
        return
    elif page.entry:
        yield from views.entry(page.entry, with_evidence=True)
        yield from [dim(" ".join(tags))] if tags else []
    else:
        version = f"version {page.version} of {page.versions}" * (page.versions > 1)
        yield (
            f"{bold(page.title)}  "
            f"{dim(' · '.join(filter(None, [page.source, page.path or page.conversation_id, version, *tags])))}\n"
        )
        for message in (*page.before, page, *page.after):
            yield from (
                [safe(page.text)]
                if page.path
                else views.message(message, is_main=message is page and bool(page.before or page.after))
            )
    yield from (f"← {line(link.title)}  {views.ref(link.source)}" for link in page.links.incoming)


@commands.command()
@click.argument("ref")
@click.option(
    "--context", "-C", type=click.IntRange(0), default=2, show_default=True, help="Messages before and after."
)
@click.option("--version", type=click.IntRange(1, 2**31), help="An earlier version; see `lorelog history`.")
@click.option("--offset", type=int, default=0, help="In a chat, start here. Negative counts from the end.")
@click.option("--limit", type=click.IntRange(1, 1_000_000), help="In a chat, at most this many messages.")
@options.tools
@options.as_of
@options.as_json
def show(ref: str, **given: Any) -> None:
    """Show anything by its ref: a message, chat, document, entry or person.

    \b
      lorelog show msg:telegram/1/77/1 --context 5
      lorelog show "Launch crew" --offset -20
    """
    page = archive().show(ref, **given)
    emit(page, _page(page))


@commands.command()
@options.as_of
@options.as_json
def overview(as_of: str | None) -> None:
    """Show what the archive holds, and whether capture is running."""
    found = archive().overview(as_of=as_of)

    def lines() -> Iterator[str]:
        yield found.capture.summary + "\n"
        rows = [
            (tally.source, f"{tally.items:,}", tally.chats or None, local(tally.last_ts)) for tally in found.sources
        ]
        yield from table(
            ("source", "items", "chats", "latest"),
            rows,
            "The archive is empty. Run `lorelog import`, or try `lorelog demo`.",
        )
        yield from ["", *views.chats(found.chats)] if found.chats else []
        yield from (
            [f"\n{plural(found.proposals, 'proposal')} to review: `lorelog proposals list`."] if found.proposals else []
        )

    emit(found, lines())


@commands.command()
@options.filters
@options.limit(1000)
@options.as_json
def chats(**given: Any) -> None:
    """List chats, the latest first."""
    found = archive().chats(**given)
    emit({"chats": found}, views.chats(found))


@commands.command()
@options.filters
@options.limit(1000)
@options.as_json
def projects(**given: Any) -> None:
    """List the projects that AI sessions worked in."""
    found = archive().projects(**given)
    rows = [(local(one.last_ts), one.chats, f"{one.messages:,}", ", ".join(one.sources), one.project) for one in found]
    emit(
        {"projects": found},
        table(("last", "chats", "messages", "sources", "project"), rows, "No projects. They come with AI sessions."),
    )


@commands.command("archive")
@click.argument("ref")
@click.option("--undo", is_flag=True, help="Show it again.")
@options.as_json
def hide(ref: str, undo: bool) -> None:
    """Hide a chat from searches and lists. Nothing is deleted."""
    chat = archive().hide(ref, hidden=not undo)
    emit(
        {"ref": chat, "archived": not undo},
        f"{line(chat)} is {'shown again' if undo else 'hidden; --undo shows it again'}.",
    )


@commands.command()
@click.argument("ref")
@click.option(
    "--output",
    "-o",
    type=click.Path(dir_okay=False, path_type=Path),
    help="Write this file, with the text exactly as it is.",
)
@options.tools
@options.as_of
@options.as_json
def export(ref: str, output: Path | None, **given: Any) -> None:
    """Print a chat or a document as Markdown."""
    text = archive().export(ref, **given)
    if output:
        from lorelog.eventlog import files

        files.replace(output.absolute(), text.encode())
    emit({"ref": ref, "markdown": text}, f"Wrote {line(output)}." if output else safe(text).removesuffix("\n"))


@commands.command()
@click.argument("ref")
@options.as_of
@options.as_json
def history(ref: str, as_of: str | None) -> None:
    """List the versions and moves of a message, document or entry."""
    found = archive().history(ref, as_of=as_of)
    rows = [
        (one.version, local(one.ts), local(one.recorded_at), f"{one.characters:,}", one.path) for one in found.versions
    ]
    moves = [
        f"{local(move.recorded_at)}  moved from {line(move.old_path)} to {line(move.path)}" for move in found.moves
    ]
    emit(found, [*table(("version", "written", "recorded", "characters", "path"), rows), *moves])


@commands.command()
@click.argument("ref")
@click.option("--from", "old", type=int, help="Default: the version before --to.")
@click.option("--to", "new", type=int, help="Default: the latest version.")
@options.as_of
@options.as_json
def diff(ref: str, old: int | None, new: int | None, as_of: str | None) -> None:
    """Show what changed between two versions."""
    found = archive().diff(ref, old, new, as_of=as_of)
    colours = {"+": "green", "-": "red", "@": "cyan"}
    rows = [click.style(row, fg=colours.get(row[:1])) for row in safe(found.diff).split("\n")]
    emit(found, rows if found.diff else f"Versions {found.old} and {found.new} have the same lines.")


@commands.command()
@click.argument("ref")
@options.as_of
@options.as_json
def links(ref: str, as_of: str | None) -> None:
    """Show what something links to, and what links to it."""
    found = archive().links(ref, as_of=as_of)
    emit(found, list(views.links(found)) or "No links.")
