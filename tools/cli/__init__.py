"""The `lorelog` command. Each module holds the commands of one subject, and is loaded only when one of them is run."""

import gc
import os
import sys
from importlib import import_module
from typing import Any

import click

from lorelog.eventlog.errors import BadRequest, LorelogError, cause_of
from lorelog.tools.cli.output import safe

# Heading in the help, module, and commands.
_COMMANDS = (
    ("Start here", "setting_up", "setup demo"),
    ("Import", "importing", "import sources folders mail"),
    ("Search", "searching", "search recent"),
    ("Search", "asking", "ask"),
    ("The work in AI sessions", "working", "brief digest blame decisions commands resume"),
    ("Read", "reading", "show overview chats projects archive export attachment history diff links"),
    ("People and tags", "people", "people tag"),
    ("Your entries, and agents", "entries", "note task memory fact organization project meeting proposals agents"),
    ("Your entries, and agents", "clients", "clients tokens"),
    ("Run", "running", "watch service status doctor mcp web model"),
    ("The log", "auditing", "log rebuild sql snapshot"),
    ("Keep", "copying", "backup restore sync key"),
    ("Forget", "forgetting", "trash erase secrets"),
)
_HOME_HELP = "The archive's folder. Default: LORELOG_HOME, or ~/.lorelog."
_HEADINGS = {name: heading for heading, _, names in _COMMANDS for name in names.split()}
_MODULES = {name: module for _, module, names in _COMMANDS for name in names.split()}


class _Lorelog(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_MODULES)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in _MODULES:
            return None
        command: click.Command = import_module(f"{__name__}.{_MODULES[cmd_name]}").commands.commands[cmd_name]
        return command

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        for heading in dict.fromkeys(_HEADINGS.values()):
            with formatter.section(heading):
                found = {name.ljust(12): self.get_command(ctx, name) for name in _MODULES if _HEADINGS[name] == heading}
                formatter.write_dl([(name, one.get_short_help_str(90)) for name, one in found.items() if one])

    def invoke(self, ctx: click.Context) -> Any:
        """The one place where a failure becomes text."""
        try:
            return super().invoke(ctx)
        except (click.ClickException, click.Abort, click.exceptions.Exit, BrokenPipeError, EOFError):
            raise
        except Exception as error:
            if os.environ.get("LORELOG_DEBUG"):
                raise
            text = f"lorelog failed ({type(error).__name__}: {error}). Set LORELOG_DEBUG=1 to see where."
            if isinstance(error, LorelogError):
                text = str(error)
            elif isinstance(error, OSError):
                text = f"{error.filename or 'A file'}: {cause_of(error)}. Check the path, its permissions and the disk."
            click.echo(f"Error: {safe(text)}", err=True)
            ctx.exit(2 if isinstance(error, BadRequest) else 1)


@click.group(cls=_Lorelog, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110})
@click.option("--home", metavar="DIR", type=click.Path(), help=_HOME_HELP)
@click.version_option(package_name="lorelog")
def lorelog(home: str | None) -> None:
    """Your AI sessions, chats, mail and notes: kept word for word, and searchable by you and your agents.

    \b
      lorelog setup                    import what is here, and connect your AI tools
      lorelog search "launch date"     find it again
      lorelog import result.json       add an export or a folder of notes
    """


def main() -> None:
    gc.set_threshold(200_000)  # an import makes millions of short-lived objects, and hardly any cycles
    for stream in (sys.stdout, sys.stderr):
        if hasattr(stream, "reconfigure"):
            stream.reconfigure(encoding="utf-8", errors="replace")
    lorelog(prog_name="lorelog")
