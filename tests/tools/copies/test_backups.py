"""Backups, and repair from one."""

import shutil
import subprocess

import pytest
from originals import (
    SAID,
    answers,
    chat,
    found,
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
