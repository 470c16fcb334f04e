"""A home that was put back to an older state, and written on."""

import platform
import shutil

import pytest
from originals import answers, chat, found, telegram, traces

from lorelog import Archive
from lorelog.eventlog import device, refs, writer

TOKEN = "ghp_" + "a1B2" * 9


def add(archive, *words):
    return [archive.entries.add("note", f"pelican {word}").ref for word in words]


def put_back(archive, copy):
    """In place, as rsync or a snapshot of the disk does: the home is the same folder."""
    archive.close()
    home = archive.store.home.path
    for name in ("log", "index"):
        shutil.rmtree(home / name)
    shutil.copytree(copy, home, dirs_exist_ok=True)


@pytest.mark.parametrize("segment_bytes", [1, 900, 1 << 20])
@pytest.mark.parametrize("lost_ones_were_seen", [True, False])
def test_both_histories_reach_every_computer(archive, home, tmp_path, monkeypatch, segment_bytes, lost_ones_were_seen):
    monkeypatch.setattr(writer, "SEGMENT_BYTES", segment_bytes)
    shared, other = tmp_path / "shared", Archive(tmp_path / "other")
    add(archive, "one", "two")
    archive.close()
    shutil.copytree(home, tmp_path / "copy")
    add(archive, "three", "four", "five")
    archive.copies.sync(shared)
    other.copies.sync(shared if lost_ones_were_seen else tmp_path / "elsewhere")
    put_back(archive, tmp_path / "copy")
    doomed, *_ = add(archive, "zanzibar", "six", "seven", TOKEN)
    if not lost_ones_were_seen:
        archive.copies.sync(tmp_path / "elsewhere")
        other.copies.sync()
    reports = [one.copies.sync(shared) for one in (archive, other)]
    assert [report.problems for report in reports] == [[], []] and "Both were kept" in reports[0].notes[0]
    other.forgetting.erase(doomed, confirmed=True)
    other.forgetting.erase_secrets()
    add(archive, "eight")
    with Archive(tmp_path / "new") as new:
        for one in (archive, other, new, archive):
            assert one.copies.sync(shared).problems == []
        for one in (archive, other, new):
            assert len(found(one, "pelican")) == 9 and answers(one, ["pelican"]) == answers(new, ["pelican"])
            assert one.audit.verify().ok and one.audit.check().ok and not one.copies.sync().notes
            one.close()
    assert [traces(word, shared, home, tmp_path / "other") for word in ("zanzibar", TOKEN.lower())] == [[], []]


def test_repair_brings_back_what_the_older_copy_lacked(archive, home, tmp_path):
    add(archive, "one")
    archive.close()
    shutil.copytree(home, tmp_path / "copy")
    add(archive, "two")
    archive.copies.backup(tmp_path / "backup")
    put_back(archive, tmp_path / "copy")
    add(archive, "three")
    assert archive.copies.repair(tmp_path / "backup").ok and len(found(archive, "pelican")) == 3
    assert archive.copies.backup(tmp_path / "backup").events == archive.status().events


def test_a_new_host_name_changes_nothing(archive, home, tmp_path, monkeypatch):
    monkeypatch.setattr(device, "_MACHINE_ID", tmp_path / "as on macOS and Windows")
    export = telegram(tmp_path / "result.json", chat(["pelican"]))
    archive.ingest(export)
    name, state = device.recorded(home / "state")[0], home / "state"
    as_released = refs.short_id(platform.node(), state.resolve(), state.stat().st_ino)
    (state / "device").write_text(f"{name} {as_released}\n")
    archive.ingest(export)
    monkeypatch.setattr(platform, "node", lambda: "another-network")
    add(archive, "one")
    assert (device.recorded(state), archive.audit.verify().devices) == ((name, True), 1)
