"""Exact quotes that answer a question."""

from typing import Any

import click

from lorelog.tools.cli import options, views
from lorelog.tools.cli.options import archive
from lorelog.tools.cli.output import bold, emit, safe

commands = click.Group()


@commands.command()
@click.argument("question", nargs=-1, required=True)
@click.option(
    "--budget", type=click.IntRange(100, 10**6), default=8000, show_default=True, help="At most this many characters."
)
@click.option("--model", is_flag=True, help="Have the model under [ask] in config.toml write an answer.")
@click.option("--allow-remote", is_flag=True, help="Allow that model to be on another computer.")
@options.tools
@options.filters()
@options.as_json
def ask(question: tuple[str, ...], **given: Any) -> None:
    """Gather the passages that answer a question, or say that none does. Nothing is sent without --model.

    \b
      lorelog ask "when is the launch?"
    """
    found = archive().ask(" ".join(question), **given)
    lines = [safe(found.answer) + "\n"] if found.answer else []
    if found.notice:
        lines.append(bold(" ".join([found.notice, *found.invalid_citations])) + ("\n" if found.passages else ""))
    emit(found, [*lines, *views.passages(found.passages)])
