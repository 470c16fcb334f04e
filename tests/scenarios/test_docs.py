"""The docs say what the product does."""

import re
import shlex
import subprocess
import sys
from pathlib import Path
from typing import get_args

import click
import msgspec
import pytest
from running import PROGRAM

from lorelog.adapters import registry
from lorelog.eventlog.events import Event, KnownEvent
from lorelog.projections.analytics.plain_tables import TABLES
from lorelog.tools.cli import lorelog as root
from lorelog.tools.home.config import Config
from lorelog.tools.mcp.tools import TOOLS
from lorelog.tools.setup import clients

ROOT = Path(__file__).parents[2]
PAGES = {path.name: path for path in [*ROOT.glob("*.md"), *sorted(ROOT.glob("docs/*.md"))]}


def text(name):
    return PAGES[name].read_text("utf-8")


def blocks(name, language):
    return re.findall(rf"(?s)```{language}\n(.*?)```", text(name))


@pytest.mark.parametrize("name", PAGES)
def test_the_commands_code_settings_and_links_of_each_page_work(name, lorelog, tmp_path, monkeypatch):
    monkeypatch.setenv("LORELOG_HOME", str(lorelog.home))
    commands = [
        shlex.split(line[2:], comments=True) for block in blocks(name, "console") for line in block.splitlines()
    ]
    programs = [[PROGRAM, *words[1:]] for words in commands] + [
        [sys.executable, "-c", code] for code in blocks(name, "python")
    ]
    if programs:
        lorelog("demo")
    for program in programs:
        done = subprocess.run(program, cwd=tmp_path, capture_output=True, input=b"")
        assert done.returncode == 0 and done.stdout, (program, done.stderr)
    for settings in blocks(name, "toml"):
        assert msgspec.toml.decode(settings, type=Config) != Config()
    for target, anchor in re.findall(r"\]\(((?:docs/|\.\./)?[\w.-]+\.(?:md|png))(?:#([\w-]+))?\)(?!`)", text(name)):
        linked = PAGES[name].parent / target
        assert linked.exists() and (
            not anchor or f"# {anchor.replace('-', ' ')}\n" in linked.read_text("utf-8").lower()
        ), target


def test_every_command_has_help_and_is_listed():
    for name in root.list_commands(click.Context(root)):
        command = root.get_command(click.Context(root), name)
        (listed, *_) = re.findall(rf"`{name}\b([^`]*)`", text("commands.md"))
        below = getattr(command, "commands", {})
        assert not below or set(listed.strip().split("\\|")) == below.keys(), name
        for one in (command, *below.values()):
            assert one.help and all(
                option.help or option.hidden for option in one.params if isinstance(option, click.Option)
            )


def test_every_source_variable_and_client_is_described():
    pages = text("sources.md") + text("ai-tools.md") + text("getting-started.md")
    agents = [adapter for adapter in registry.adapters() if adapter.kind == "agent"]
    assert [name for one in agents for name in (one.source, *one.variables) if f"`{name}`" not in pages] == []
    assert [one.name for one in clients.known() if f"| `{one.name}` |" not in text("getting-started.md")] == []


def test_every_tool_event_and_table_is_described():
    assert [name for name in TOOLS if f"`{name}`" not in text("agents.md")] == []
    for event in get_args(KnownEvent):
        (row,) = re.findall(rf"(?m)^\| [^|]*`{event.__struct_config__.tag}`.*", text("log-format.md"))
        own = set(event.__struct_fields__) - set(Event.__struct_fields__)
        assert "As `note_edited`" in row or own <= set(re.findall(r"`(\w+)`", row))
    for name, table in TABLES.items():
        (row,) = re.findall(rf"(?m)^\| `{name}` \|(.*)", text("time-travel.md"))
        assert re.findall(r"`(\w+)`", row) == list(table.columns)
