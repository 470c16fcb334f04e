"""The work in AI sessions, and carrying on from it."""

import os
from collections.abc import Iterator
from typing import Any

import click

from lorelog.projections.queries.repositories import checkout_of
from lorelog.projections.text.moments import local
from lorelog.tools.cli import options, views
from lorelog.tools.cli.options import reader
from lorelog.tools.cli.output import dim, emit, emit_data, safe, warn
from lorelog.tools.work.asking import Work
from lorelog.tools.work.telling import Teller

commands = click.Group()
_TELLER = Teller(local, lambda text: click.style(text, bold=True))


def _work() -> Work:
    return Work(reader().store)


def _emit(found: Any, lines: Iterator[str]) -> None:
    """The teller has taken control characters out of every quote."""
    notice, next_offset = getattr(found, "notice", None), getattr(found, "next_offset", None)
    rows = [
        *([safe(notice)] if notice else []),
        *lines,
        *(["\n" + dim(views.more(next_offset))] if next_offset else []),
    ]
    emit(found, "\n".join(rows).lstrip("\n"))


def show_outline(ref: str, as_of: str | None) -> None:
    found = _work().outline(ref, as_of=as_of)
    _emit(found, _TELLER.outline(found))


@commands.command()
@click.option("--project", help="Its path or folder name; `.` for this folder. Default: the latest sessions anywhere.")
@click.option("--client", help="Keep to what this client may see. Default: the limits for `*`.")
@click.option("--source", help="Only this source, which may be one that is no AI tool.")
@click.option("--all-sources", is_flag=True, help="Also quote chats and mail, and not only AI sessions.")
@options.as_json
def brief(project: str | None, **given: Any) -> None:
    """Say where the work stopped, in exact quotes and under 2,000 characters.

    \b
      lorelog brief --project .
    """
    found = _work().brief(project, **given)
    emit(
        found, found.text or f"lorelog has no earlier sessions{f' for {safe(found.project)}' if found.project else ''}."
    )


@commands.command()
@options.filters()
@click.option("--all-sources", is_flag=True, help="Also the mail and chats of those days.")
@options.as_json
def digest(**given: Any) -> None:
    """Say what was done in a period, by project and day. Default: the last seven days.

    \b
      lorelog digest --since "last week"
      lorelog digest --since yesterday --project . --all-sources
    """
    found = _work().digest(**given)
    _emit(found, _TELLER.digest(found))


@commands.command()
@click.argument("name", metavar="PATH|COMMIT")
@options.filters()
@options.limit(50)
@options.offset
@options.as_json
def blame(name: str, **given: Any) -> None:
    """List the sessions that touched a file or made a commit, and what was asked.

    \b
      lorelog blame src/cart.py
      lorelog blame 3fa85f6
    """
    found = _work().blame(name, **given)
    _emit(found, _TELLER.blame(found))


@commands.command()
@click.argument("query", nargs=-1)
@options.filters()
@options.limit(100)
@options.offset
@options.as_json
def decisions(query: tuple[str, ...], **given: Any) -> None:
    """List plans with their outcome, your answers, and your rejections with their reasons.

    \b
      lorelog decisions --project .
    """
    found = _work().decisions(" ".join(query), **given)
    _emit(found, _TELLER.decisions(found))


@commands.command("commands", context_settings={"ignore_unknown_options": True, "help_option_names": ["--help"]})
@click.argument("query", nargs=-1, type=click.UNPROCESSED)
@click.option("--failed", is_flag=True, help="Only the runs that failed.")
@click.option("--everywhere", is_flag=True, help="Inside a repository, do not keep to its runs.")
@options.filters()
@options.limit(100, short=False)
@options.offset
@options.as_json
def runs(query: tuple[str, ...], everywhere: bool, **given: Any) -> None:
    """Show how a command was run or, given an error's text, the runs that printed it and what was done next.

    Inside a repository that has such runs, only those are shown.

    \b
      lorelog commands pytest
      lorelog commands "No module named 'shop'"
    """
    if typos := [word for word in query if word.startswith("--") and word[2:3].isalpha() and " " not in word]:
        raise click.NoSuchOption(typos[0], f"No such option: {typos[0]}. Put a command with options in quotes.")
    asked, is_open = " ".join(query), not (everywhere or given["project"] or given["chat"])
    here: dict[str, Any] = given | {"project": "."}
    any_here: dict[str, Any] = here | {"limit": 1, "offset": 0}
    with reader().store.noting():  # the user gave no such filter, and should hear nothing of it
        is_in_project = is_open and checkout_of(os.getcwd()) and reader().chats(project=".", limit=1)
    if is_in_project and _work().commands(asked, **any_here).commands:
        found = _work().commands(asked, **here)
        found.notice = "In this repository. Add --everywhere for all projects."
    else:
        found = _work().commands(asked, **given)
    _emit(found, _TELLER.commands(found))


@commands.command()
@click.argument("ref")
@click.option("--to", metavar="TOOL", help="Print a first prompt that hands the session to this tool.")
@options.as_json
def resume(ref: str, to: str | None) -> None:
    """Print the command that reopens a session in its own tool, or a hand-off for another.

    \b
      lorelog resume "cart totals"
      codex "$(lorelog resume 'cart totals' --to codex)"
    """
    if to is not None:
        text = _work().hand_off(ref, to)
        emit_data({"text": text}, text + "\n")
        return
    found = _work().resume(ref)
    if found.notice:
        warn(found.notice)
    emit(found, safe(found.line))
