"""The `lorelog` command. Each module holds the commands of one subject, and is loaded only when one of them is run."""

import atexit
import gc
import os
import sys
from importlib import import_module
from typing import Any

import click

from lorelog.eventlog.errors import BadRequest, LorelogError, cause_of
from lorelog.tools.cli.output import safe

# What a newcomer needs. The help says it from here, since loading the commands would take a second.
_FIRST = {
    "setup": "Import your AI sessions, keep capturing, and connect your AI tools.",
    "demo": "Try it on a small invented history, in a home of its own.",
    "import": "Add an export, a mailbox or a folder of notes.",
    "search": "Find it again, by words or with a whole question.",
    "ask": "Gather the passages that answer a question.",
    "show": "Read a message, chat, note or person by its ref.",
    "brief": "Say where the work in a project stopped.",
    "web": "Open the archive in the browser.",
    "status": "Show whether capture is running.",
    "doctor": "Explain why a search is empty, and name the cure.",
}
# Subject in the help, module, and commands.
_COMMANDS = (
    ("Sources", "setting_up", "setup demo"),
    ("Sources", "importing", "import sources folders mail"),
    ("Reading", "searching", "search recent"),
    ("Reading", "asking", "ask"),
    ("Reading", "reading", "show overview chats projects archive export attachment history diff links"),
    ("Work in AI sessions", "working", "brief digest blame decisions commands resume"),
    ("People and tags", "people", "people tag"),
    ("Your entries", "entries", "note task memory fact organization project meeting"),
    ("Agents", "entries", "proposals agents"),
    ("Agents", "clients", "clients tokens"),
    ("Running", "running", "watch service status doctor mcp web model"),
    ("The log", "auditing", "log rebuild sql snapshot"),
    ("Copies", "copying", "backup restore sync key"),
    ("Forgetting", "forgetting", "trash erase secrets"),
)
_LONG_LIVED = frozenset(("mcp", "watch", "web"))
_HOME_HELP = "The archive's folder. Default: LORELOG_HOME, or ~/.lorelog."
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
        others: dict[str, list[str]] = {}
        for subject, _, names in _COMMANDS:
            others.setdefault(subject, []).extend(name for name in names.split() if name not in _FIRST)
        with formatter.section("Start here"):
            formatter.write_dl(list(_FIRST.items()))
        with formatter.section("More commands"):
            formatter.write_dl([(subject, ", ".join(names)) for subject, names in others.items()])
        formatter.write_paragraph()
        formatter.write_text("`lorelog COMMAND --help` tells what a command does, with its options.")

    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        """The commands come before the options."""
        self.format_commands(ctx, formatter)
        click.Command.format_options(self, ctx, formatter)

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
    """Your AI sessions, chats, mail and notes: kept word for word, and searchable by you and your agents."""


def main() -> None:
    if _LONG_LIVED.isdisjoint(sys.argv):
        gc.set_threshold(200_000)  # a command makes many short-lived objects, and ends before its cycles matter
    atexit.register(gc.freeze)  # a last collection would only delay the exit
    for stream in (sys.stdout, sys.stderr):
        if hasattr(stream, "reconfigure"):
            stream.reconfigure(encoding="utf-8", errors="replace")
    # On Windows, click would put file names in the place of `deploy*`, and a variable in that of `%OS%` in a note.
    lorelog(prog_name="lorelog", windows_expand_args=False)
