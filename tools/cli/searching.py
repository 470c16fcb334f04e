"""Finding things."""

import re
from typing import Any, get_args

import click

from lorelog.projections.search import By, Sort
from lorelog.tools.cli import options, views
from lorelog.tools.cli.options import reader
from lorelog.tools.cli.output import emit

commands = click.Group()


class _Search(click.Command):
    """`-n 200` is the limit, as in other commands. It is no short option, or `-nginx` could not leave out a word."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        end = args.index("--") if "--" in args else len(args)
        spelt = [re.sub(r"^-n=?(\d+)$", r"--limit=\1", "--limit" if one == "-n" else one) for one in args[:end]]
        return super().parse_args(ctx, spelt + args[end:])


@commands.command(cls=_Search, context_settings={"ignore_unknown_options": True, "help_option_names": ["--help"]})
@click.argument("query", nargs=-1, required=True, type=click.UNPROCESSED)
@options.filters()
@click.option("--sort", type=click.Choice(get_args(Sort)), default="relevance", help="The order.")
@click.option("--half-life-days", type=click.FloatRange(0), help="How fast the boost for recent items fades; 0: off.")
@options.limit(10, short=False)
@options.offset
@click.option("--no-group", is_flag=True, help="Every hit, not the best of each chat.")
@click.option("--full", is_flag=True, help="The whole text of each hit.")
@options.tools
@click.option("--by", type=click.Choice(get_args(By)), default="both", help="Meaning needs `lorelog model install`.")
@click.option("--explain", is_flag=True, help="What each feature of a hit adds to its score.")
@options.as_json
def search(query: tuple[str, ...], no_group: bool, **given: Any) -> None:
    """Search everything, by words or with a whole question.

    \b
      lorelog search postgres migration
      lorelog search '"exact phrase" deploy* -staging'
      lorelog search "what did Kai say about the budget?" --since 2w -n 30
    """
    # `-word` leaves a word out, but `--word` beside other words is a mistyped option.
    typos = [word for word in query if word.startswith("--") and word[2:3].isalpha()]
    if typos and len(query) > 1:
        raise click.NoSuchOption(typos[0])
    found = reader().search(" ".join(query), group=not no_group, **given)
    emit(found, views.results(found))


@commands.command()
@options.filters()
@options.limit(20)
@options.offset
@click.option("--full", is_flag=True, help="The whole text of each item.")
@options.tools
@options.as_json
def recent(**given: Any) -> None:
    """Show the latest messages and notes.

    \b
      lorelog recent --source claude-code --since yesterday
    """
    found = reader().recent(**given)
    emit(found, views.results(found))
