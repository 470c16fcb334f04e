"""Backups, and repair from one."""

import random
import shutil
import subprocess
import sys
import time

import pytest
from originals import (
    SAID,
    answers,
    chat,
    found,
    message,
    telegram,
    traces,
    write,
)
from running import program

from lorelog import Archive, LorelogError
from lorelog.eventlog import segments


@pytest.mark.parametrize("encrypted", [False, True])
def test_a_backup_restores_whole_and_never_over_an_archive(filled, tmp_path, encrypted):
    key, backup = tmp_path / "key" if encrypted else None, tmp_path / "backup"
    if key:
        filled.copies.create_key(key)
    assert filled.copies.backup(backup, key).events == filled.status().events
    assert bool(traces("zanzibar", write(tmp_path / "look/b", backup.read_bytes()).parent)) != encrypted
    if key:
        assert subprocess.check_output([program("age"), "-d", "-i", key, backup]).startswith(b"log/")
    with pytest.raises(LorelogError, match="never overwritten"):
        filled.copies.restore(backup, key)
    with pytest.raises(LorelogError, match="not a lorelog backup"):
        filled.copies.backup(tmp_path / "result.json")
    with Archive(tmp_path / "new") as restored:
        with pytest.raises(LorelogError, match=r"damaged|not a whole"):
            restored.copies.restore(write(tmp_path / "cut", backup.read_bytes()[:1000]), key)
        restored.copies.restore(backup, key)
        assert answers(restored, ["heron"]) == answers(filled, ["heron"])


def test_backups_and_plain_copies_are_valid_while_an_import_writes(filled, lorelog, home, tmp_path):
    importing = lorelog.start(
        "import", *(telegram(tmp_path / f"{n}.json", chat(["word"] * 2000, number=100 + n)) for n in range(10))
    )
    copies = []
    while importing.poll() is None and len(copies) < 30:
        copies.append(shutil.copytree(home / "log", tmp_path / f"copy{len(copies)}/log").parent)
        filled.copies.backup(tmp_path / "backup")
    assert (
        all(Archive(copy).audit.verify().ok for copy in copies)
        and Archive(tmp_path / "new").copies.restore(tmp_path / "backup").ok
    )
    assert found(Archive(copies[-1]), "stork") == ["stork"]


def test_repair_mends_damage_from_a_backup_without_bringing_erased_text_back(filled, lorelog, home, tmp_path):
    filled.copies.backup(tmp_path / "backup")
    filled.forgetting.erase(SAID, confirmed=True)
    path = home / "log" / segments.find(home / "log")[0].name
    data = path.read_bytes()
    path.write_bytes(data[:20] + b"\0\0\0" + data[23:])
    (fault,) = lorelog.json("log", "verify", code=1)["problems"]
    assert (fault["offset"], fault["first_event"], found(filled, "stork"), found(filled, "heron")) == (
        0,
        1,
        ["stork"],
        [],
    )
    assert lorelog.json("log", "repair", "--from", tmp_path / "backup")["ok"]
    assert found(filled, "heron") == ["heron at the lake"]
    filled.close()
    assert traces("zanzibar", home) == []


def test_a_backup_that_holds_more_is_replaced_only_on_request(filled, lorelog, tmp_path):
    backup, key = tmp_path / "backup", tmp_path / "key"
    filled.copies.create_key(key)
    filled.copies.backup(backup)
    older = shutil.copytree(filled.store.home.path, tmp_path / "older")
    filled.forgetting.erase(SAID, confirmed=True)
    events = filled.copies.backup(backup, key).events
    before = backup.read_bytes()
    Archive(older).entries.add("note", "written in the older copy")
    for home, given, cause in ((tmp_path / "typo", key, f"holds {events} events"), (older, key, "events that the")):
        with pytest.raises(LorelogError, match=cause):
            Archive(home).copies.backup(backup, given)
    assert "cannot be compared" in lorelog("backup", backup, code=1).stderr and backup.read_bytes() == before
    assert not lorelog.json("backup", backup, "--force")["encrypted"]


@pytest.mark.parametrize("encrypted", [False, True])
def test_a_killed_backup_leaves_nothing_behind(archive, lorelog, tmp_path, encrypted):
    write(tmp_path / "export/files/a.bin", random.Random(1).randbytes(24 << 20))
    archive.ingest(telegram(tmp_path / "export/result.json", chat([message(1, "", file="files/a.bin")])))
    archive.copies.create_key(tmp_path / "key")
    earlier_draft = write(tmp_path / "out/.backup.123.draft", "zanzibar")
    running = lorelog.start("backup", tmp_path / "out/backup", *["--key", tmp_path / "key"] * encrypted)
    while running.poll() is None and earlier_draft.exists():
        time.sleep(0.001)
    time.sleep(0.02)
    running.kill()
    running.wait()
    if sys.platform != "linux":  # there a draft needs a name, and the next backup removes it
        archive.copies.backup(tmp_path / "out/backup", force=True)
    assert {file.name for file in (tmp_path / "out").iterdir()} <= {"backup"}
