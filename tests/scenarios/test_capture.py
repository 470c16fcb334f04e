"""A real watcher process, the service files, and setup."""

import json
import plistlib
import subprocess
import sys
import time
import tomllib
from pathlib import Path
from xml.etree import ElementTree

import json5
import pytest
from originals import append, chat, claude_session, found, lines, message, turn, write, zipped
from running import eventually, program
from systems import native, needs_posix, stopped

from lorelog.tools.capture import service
from lorelog.tools.home.layout import Home


@pytest.fixture
def watching(lorelog, archive, request):
    process = lorelog.start("watch", *getattr(request, "param", ()))
    eventually(lambda: archive.status().capture.state == "running")
    return process


@pytest.mark.parametrize("watching", [(), ("--poll",)], indirect=True)
def test_sessions_that_appear_grow_shrink_and_vanish_lose_nothing(watching, archive, user, home):
    path = claude_session(user, turn(1, "user", "pelican"))
    eventually(lambda: found(archive, "pelican"))
    time.sleep(1.1)  # polling tells times apart by whole seconds
    append(path, lines(turn(2, "assistant", "heron")))
    eventually(lambda: found(archive, "heron"))
    time.sleep(1.1)
    write(path, lines(turn(3, "user", "stork")))
    eventually(lambda: found(archive, "stork"))
    path.unlink()
    claude_session(user, turn(1, "user", "crane", "other"), session="other")
    eventually(lambda: found(archive, "crane"))
    assert len(found(archive, "pelican OR heron OR stork")) == 3
    assert stopped(watching) and "1 added" in (home / "state/ingest.log").read_text("utf-8")


def test_a_folder_that_is_added_later_is_followed(watching, lorelog, archive, tmp_path):
    note = write(tmp_path / "vault/a.md", "pelican")
    lorelog("folders", "add", note.parent)
    eventually(lambda: found(archive, "pelican"))
    write(note, "heron")
    eventually(lambda: found(archive, "heron"))
    assert "already running" in lorelog("watch", code=1).stderr


def test_the_inbox_waits_for_a_copy_and_keeps_attachment_paths_valid(watching, archive, home, tmp_path):
    export = zipped(
        tmp_path / "export.zip",
        {"result.json": chat([message(1, "pelican", photo="photos/a.jpg")]), "photos/a.jpg": "picture"},
    )
    with eventually(lambda: (home / "inbox").is_dir() and (home / "inbox/export.zip").open("wb", buffering=0)) as copy:
        copy.write(export.read_bytes()[:100])
        write(home / "inbox/junk.json", "{}")
        assert "format" in eventually(lambda: list(home.glob("failed/junk.json.reason.txt")))[0].read_text("utf-8")
        copy.write(export.read_bytes()[100:])
    write(tmp_path / "folder/files/b.txt", "attached")
    write(tmp_path / "folder/result.json", chat([message(1, "heron", file="files/b.txt")], number=78)).parent.rename(
        home / "inbox/folder"
    )
    eventually(lambda: not list((home / "inbox").iterdir()))
    paths = [Path(archive.search(word).results[0].attachments[0].path) for word in ("pelican", "heron")]
    assert [path.read_text("utf-8") for path in paths] == ["picture", "attached"] and (
        home / "imported/export.zip"
    ).exists()
    assert archive.sources.folders() == []


def test_status_tells_the_three_states_apart(lorelog, archive):
    assert lorelog.json("status")["capture"]["state"] == "not_installed"
    write(service.definition_path(archive.store.home), service.definition(archive.store.home))
    assert "installed but stopped" in lorelog("service", "status").stdout
    lorelog.start("watch")
    eventually(lambda: archive.overview().capture.state == "running")


@needs_posix("systemd")
def test_the_service_unit_passes_its_real_parser(tmp_path, monkeypatch):
    monkeypatch.setenv("CODEX_HOME", '/odd "place" 100%')
    home = Home(tmp_path / 'my <home> & 50% "$x"')
    unit = write(tmp_path / "lorelog.service", service.definition(home, "linux"))
    checked = subprocess.run([program("systemd-analyze"), "verify", unit], capture_output=True, text=True)
    assert (checked.returncode, [line for line in checked.stderr.splitlines() if "lorelog" in line]) == (0, [])


def test_the_files_for_launchd_and_task_scheduler_keep_odd_names(tmp_path):
    home = Home(tmp_path / 'my <home> & 50% "$x"')
    assert plistlib.loads(service.definition(home, "darwin"))["ProgramArguments"][-2:] == [str(home.path), "watch"]
    task = ElementTree.fromstring(service.definition(home, "win32"))
    assert task.findtext(".//{*}Command") == sys.executable.replace("python.exe", "pythonw.exe")
    assert "my <home> & 50%" in task.findtext(".//{*}Arguments")


SETTINGS = {
    ".claude.json": '{\n  "theme": "dark",\n  "projects": {"a": {"mcpServers": {}}}\n}\n',
    ".config/Claude/claude_desktop_config.json": '{"mcpServers": {"other": {"command": "x"}}}',
    ".cursor/mcp.json": '\ufeff{\r\n  "a": "// no comment"\r\n}\r\n',
    ".config/zed/settings.json": (
        '// mine\n{\n  /* font */ "size": 14, // big\n  "context_servers": {\n    // none yet\n  },\n}\n'
    ),
    ".codex/config.toml": '# mine\nmodel = "x"\n\n[mcp_servers.other]\ncommand = "x"  # keep\n',
    ".gemini/settings.json": '{"general": {}}',
}


def test_setup_registers_everywhere_keeps_settings_and_can_be_taken_back(lorelog, user, archive):
    def files():
        return {path: path.read_bytes() for path in user.rglob("*") if path.is_file()}

    for name, text in SETTINGS.items():
        write(user / native(name), text)
    for folder in (".continue", ".config/Code/User/globalStorage/saoudrizwan.claude-dev"):
        (user / native(folder)).mkdir(parents=True)
    claude_session(user, turn(1, "user", "pelican"))
    before = files()
    assert "add" in lorelog("setup", "--dry-run").stdout and "--yes" in lorelog("setup", code=1).stdout
    assert files() == before and not lorelog.home.exists()
    changes = lorelog.json("setup", "--yes", "--no-service")["clients"]
    assert (len(changes), found(archive, "pelican")) == (8, ["pelican"])
    for change in changes:
        text = Path(change["path"]).read_text("utf-8-sig")
        settings = {"codex": tomllib.loads, "zed": json5.loads}.get(change["client"], json.loads)(text)
        entry = settings[{"codex": "mcp_servers", "zed": "context_servers"}.get(change["client"], "mcpServers")][
            "lorelog"
        ]
        assert entry["args"][-3:] == ["mcp", "--client", change["client"]]
        assert not change["backup"] or Path(change["backup"]).read_bytes() == before[Path(change["path"])]
    assert subprocess.run([entry["command"], *entry["args"]], stdin=subprocess.DEVNULL).returncode == 0
    after = files()
    lorelog("setup", "--yes", "--no-service")
    assert files() == after
    lorelog("setup", "--remove", "--yes")
    assert files() == before


def test_setup_leaves_a_broken_settings_file_alone(lorelog, user):
    path = write(user / ".cursor/mcp.json", '{"mcpServers": ')
    assert "cannot be read" in lorelog("setup", "cursor", "--yes", code=1).stdout
    assert path.read_text("utf-8") == '{"mcpServers": '
