"""`lorelog --help` is the first thing that a newcomer reads."""

import re
import subprocess
import sys

import click

from lorelog.tools.cli import lorelog as root


def test_help_leads_with_ten_commands_and_names_each_of_the_others_once(lorelog):
    _, first, others, _ = re.split(r"Start here:|More commands:|`lorelog COMMAND", lorelog("--help").stdout)
    leading = re.findall(r"(?m)^  (\w+) ", first)
    following = re.findall(r"\w+", re.sub(r"(?m)^  \S.*?  ", "", others))
    assert (len(leading), leading[0]) == (10, "setup")
    assert sorted(leading + following) == sorted(root.list_commands(click.Context(root)))


def test_help_loads_no_command():
    code = "import sys, lorelog.tools.cli as cli; cli.lorelog(['-h'], standalone_mode=False); print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-P", "-c", code], text=True).splitlines()[-1].split()
    assert "lorelog.tools.cli" in loaded
    assert {name for name in loaded if name.startswith("lorelog.tools.cli.")} <= {"lorelog.tools.cli.output"}
    assert [name for name in loaded if name.startswith(("lorelog.adapters", "lorelog.projections"))] == []
