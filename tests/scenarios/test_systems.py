"""Promises that Windows and macOS make hard to keep. They hold on every system."""

import os
import plistlib
import subprocess
import sys
import threading
from contextlib import closing
from datetime import UTC, datetime
from types import SimpleNamespace
from xml.etree import ElementTree

import apsw
import pytest
from originals import CREW, chat, claude_session, found, message, telegram, traces, turn, write, zipped
from running import eventually
from systems import WINDOWS, move_to

from lorelog import Archive
from lorelog.eventlog import files, segments
from lorelog.projections import sql
from lorelog.projections.text import moments
from lorelog.tools.capture import service
from lorelog.tools.home.layout import Home


def open_for_a_moment(path):
    """As a virus scanner or another lorelog does."""
    threading.Timer(1, path.open("rb").close).start()


def test_an_erasure_outwaits_a_reader_of_the_log(archive, home, tmp_path):
    archive.ingest(telegram(tmp_path / "result.json", chat(["zanzibar"])))
    open_for_a_moment(home / "log" / segments.find(home / "log")[0].name)
    archive.forgetting.erase(CREW, confirmed=True)
    assert traces("zanzibar", home) == []


def test_a_file_is_replaced_and_removed_once_its_reader_has_left(tmp_path):
    open_for_a_moment(path := write(tmp_path / "config.toml", "old"))
    files.replace(path, b"new")
    assert files.read(path) == b"new"
    open_for_a_moment(path)
    files.remove(path)
    assert not path.exists()


@pytest.mark.parametrize("harm", ["PRAGMA user_version = 7", "DROP TABLE state"])
def test_an_index_is_replaced_while_a_server_has_it_open(archive, lorelog, home, tmp_path, harm):
    archive.ingest(telegram(tmp_path / "result.json", chat(["pelican"])))
    with Archive(home) as server:
        assert found(server, "pelican")
        with closing(apsw.Connection(str(home / "index/lorelog.db"))) as db:
            db.execute(harm)
        lorelog("import", telegram(tmp_path / "more.json", chat(["heron"], number=78)))
        assert sorted(found(server, "pelican OR heron")) == ["heron", "pelican"]
    assert lorelog.json("rebuild", "--check")["ok"]


@pytest.mark.parametrize("is_damaged", [False, True])
def test_a_database_that_is_emptied_keeps_no_text(tmp_path, is_damaged):
    path = tmp_path / "a.db"
    with closing(sql.connect(path)) as db:
        db.execute("PRAGMA journal_mode = wal; CREATE TABLE t(a); INSERT INTO t VALUES ('zanzibar')").fetchall()
    if is_damaged:
        write(path, b"x" * 200 + path.read_bytes()[200:])
    with closing(apsw.Connection(str(path))) as other:
        assert is_damaged or sql.schema(other)
        sql.empty_database(path)
        assert sql.schema(other) == set() and other.pragma("user_version") < 0
    assert traces("zanzibar", tmp_path) == []


def test_times_before_1970_are_read_asked_for_and_shown(archive, tmp_path):
    move_to("Asia/Tokyo")
    assert moments.parse("1970") == datetime(1969, 12, 31, 15, tzinfo=UTC)
    assert moments.local(moments.parse("1965-03-14T09:26")) == "1965-03-14 09:26"
    archive.ingest(write(tmp_path / "_chat.txt", "01.01.1970, 03:00 - Kai: pelican\n14.03.2026, 10:01 - Lee: heron\n"))
    assert found(archive, "pelican OR heron", since="1960", until="1970") == ["pelican"]


@pytest.mark.parametrize("folder", ["what?", "aux", "10:30", "so on."])
def test_a_zip_is_read_whatever_another_system_allowed_in_its_names(archive, tmp_path, folder):
    report = archive.ingest(zipped(tmp_path / "export.zip", {f"{folder}/result.json": chat([message(1, "pelican")])}))
    assert (report.problems, found(archive, "pelican")) == ([], ["pelican"])


def test_arguments_stay_as_they_were_typed(lorelog, tmp_path):
    write(tmp_path / "deployment.txt", "")
    for text in ("deploy*", "~ costs %PATH% and $PATH"):
        assert lorelog.json("note", "add", text, cwd=tmp_path)["text"] == text


def test_import_takes_a_pattern_in_the_systems_own_shell(lorelog, archive, user):
    for number, word in enumerate(["heron", "pelican"]):
        telegram(user / f"{word}.json", chat([word], number=number))
    subprocess.run(f"{subprocess.list2cmdline(lorelog.words('import'))} ~/*.json", shell=True, check=True)
    assert sorted(found(archive, "pelican OR heron")) == ["heron", "pelican"]


def test_the_logon_task_captures_without_a_console_or_the_shells_variables(archive, home, tmp_path, monkeypatch):
    claude_session(tmp_path / "else where", turn(1, "user", "pelican"))
    monkeypatch.setenv("CLAUDE_CONFIG_DIR", str(tmp_path / "else where/.claude"))
    task = ElementTree.fromstring(service.definition(Home(home), "win32"))
    monkeypatch.delenv("CLAUDE_CONFIG_DIR")
    assert task.findtext(".//{*}LogonType") == "InteractiveToken"
    line = f'"{task.findtext(".//{*}Command")}" {task.findtext(".//{*}Arguments")}'
    if WINDOWS:
        watcher = subprocess.Popen(line, creationflags=subprocess.DETACHED_PROCESS)
    else:
        watcher = subprocess.Popen(f"exec {line} >&- 2>&-", shell=True)
    try:
        assert eventually(lambda: watcher.poll() is not None or found(archive, "pelican")) == ["pelican"]
    finally:
        watcher.kill()
        watcher.wait()


@pytest.mark.parametrize(("refused", "trouble"), [({"bootstrap"}, None), ({"bootstrap", "kickstart"}, "bootstrap")])
def test_launchd_starts_an_agent_that_is_loaded_already_or_says_why_not(home, user, monkeypatch, refused, trouble):
    steps = []
    agent = user / "agent.plist"
    with monkeypatch.context() as macos:
        macos.setattr(service, "sys", SimpleNamespace(platform="darwin", executable=sys.executable))
        macos.setattr(os, "getuid", lambda: 501, raising=False)
        macos.setattr(service, "definition_path", lambda home: agent)
        macos.setattr(service, "_run", lambda step: steps.append(step) or (step[1] if step[1] in refused else None))
        assert service.install(Home(home)) == trouble
    label = plistlib.loads(service.definition(Home(home), "darwin"))["Label"]
    assert steps[-2:] == [
        ["launchctl", "bootstrap", "gui/501", str(agent)],
        ["launchctl", "kickstart", f"gui/501/{label}"],
    ]


LOADS_NUMPY = """
import time
from lorelog.tools.capture import guest
guest.exit_with_parent()
time.sleep(0.5)
import numpy
print("loaded", flush=True)
time.sleep(600)
"""


def test_a_helper_loads_numpy_while_it_watches_stdin_and_ends_with_its_parent():
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-P", "-c", LOADS_NUMPY], **pipes) as helper:
        (giving_up := threading.Timer(60, helper.kill)).start()
        assert helper.stdout.readline().strip() == b"loaded"
        helper.stdin.close()
        assert helper.wait() == 0
        giving_up.cancel()
