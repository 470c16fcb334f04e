"""A computer reports only the changes that it saw itself."""

import os
import shutil
import time
import unicodedata
from datetime import UTC, datetime

import pytest
from originals import MARCH, first_ref, found, write

from lorelog import Archive
from lorelog.eventlog.events import ItemDeleted, NoteEdited


def note(path, text, day=None):
    write(path, text)
    if day is not None:
        os.utime(path, (MARCH + day * 86400,) * 2)
    return path


def held(archive):
    return {one.path: one.text for one in archive.recent(full=True).results}


def on_disk(vault):
    return {file.relative_to(vault).as_posix(): file.read_text("utf-8") for file in vault.rglob("*.md")}


@pytest.fixture
def vault(archive, tmp_path):
    for name in ("Plan", "Old", "Name", "Same", "Other"):
        note(tmp_path / f"vault/{name}.md", f"{name.lower()} first", 1)
    archive.ingest(tmp_path / "vault")
    return tmp_path / "vault"


def work_on(archive, vault):
    note(vault / "Plan.md", "plan second", 5)
    note(vault / "New.md", "fresh", 5)
    (vault / "Old.md").unlink()
    (vault / "Name.md").rename(vault / "Renamed.md")
    archive.ingest()


@pytest.fixture
def other(archive, tmp_path):
    with Archive(tmp_path / "other") as opened:
        yield opened


def sync(tmp_path, *archives):
    for archive in (*archives, *archives):
        archive.copies.sync(tmp_path / "shared")


def attach(archive, folder):
    archive.sources.attach_folder(archive.sources.folders()[0].id, str(folder))
    return archive.ingest()


@pytest.mark.parametrize("copy", [shutil.copy2, shutil.copyfile])
def test_an_older_copy_on_another_computer_changes_nothing_until_it_is_worked_on(archive, other, vault, tmp_path, copy):
    older = shutil.copytree(vault, tmp_path / "older", copy_function=copy)
    work_on(archive, vault)
    sync(tmp_path, archive, other)
    assert attach(other, older).news == 0
    for file in older.iterdir():
        os.utime(file, (time.time() + 5,) * 2)
    assert (other.ingest().news, other.ingest(reread=True).news) == (0, 0)
    sync(tmp_path, archive, other)
    assert (archive.ingest().news, held(archive), held(other)) == (0, on_disk(vault), on_disk(vault))
    note(older / "Name.md", "name, edited there")
    (older / "Same.md").unlink()
    other.ingest()
    sync(tmp_path, archive, other)
    assert archive.ingest(reread=True).news == 0
    assert (held(archive)["Renamed.md"], found(archive, "same")) == ("name, edited there", [])


def test_an_older_text_that_the_archive_never_saw_is_kept_and_a_later_one_wins(archive, other, vault, tmp_path):
    copy = shutil.copytree(vault, tmp_path / "copy")
    note(copy / "Plan.md", "plan draft", 0)
    note(copy / "Same.md", "same, but later", 9)
    sync(tmp_path, archive, other)
    attach(other, copy)
    sync(tmp_path, archive, other)
    ref = first_ref(archive, "plan")
    assert [archive.show(ref, version=n).text for n in (1, 2)] == ["plan draft", "plan first"]
    assert (archive.show(ref).text, held(archive)["Same.md"]) == ("plan first", "same, but later")
    assert archive.audit.check().ok


def test_a_first_look_before_any_sync_does_not_undo_an_edit(archive, other, vault, tmp_path):
    older = shutil.copytree(vault, tmp_path / "older")
    work_on(archive, vault)
    vault.rename(tmp_path / "away")
    other.ingest(older.rename(vault))
    sync(tmp_path, archive, other)
    assert held(archive) == on_disk(tmp_path / "away")


@pytest.mark.parametrize("loses_state", [False, True])
def test_a_lone_computer_reports_a_revert_a_move_and_a_deletion(archive, home, vault, loses_state):
    work_on(archive, vault)
    archive.close()
    if loses_state:
        shutil.rmtree(home / "state")
    time.sleep(0.02)  # file times are coarse
    note(vault / "Plan.md", "plan first", 1)
    note(vault / "Old.md", "old first", 1)
    (vault / "New.md").unlink()
    (vault / "Same.md").rename(vault / "Moved.md")
    with Archive(home) as again:
        report = again.ingest()
        assert (held(again), report.moved, report.restored, report.added) == (on_disk(vault), 1, 1, 0)


def test_an_older_copy_attached_on_the_same_computer_changes_nothing(archive, vault, tmp_path):
    older = shutil.copytree(vault, tmp_path / "older")
    work_on(archive, vault)
    report = attach(archive, older)
    assert (report.news, held(archive)) == (0, on_disk(vault))
    assert any("1 of the folder's notes" in problem.cause for problem in report.problems)


@pytest.mark.parametrize("goes_back", [True, False])
def test_what_an_older_copy_spoilt_comes_back_and_a_lone_deletion_stands(
    archive, other, home, vault, tmp_path, goes_back
):
    work_on(archive, vault)
    sync(tmp_path, archive, other)
    ts, folder = datetime.fromtimestamp(MARCH + 86400, UTC), archive.sources.folders()[0].id
    back = NoteEdited(ref=first_ref(other, "plan"), ts=ts, folder=folder, path="Plan.md", text="plan first")
    other.store.record(*[back] * goes_back, ItemDeleted(ref=first_ref(other, "fresh"), label="New.md"))
    sync(tmp_path, archive, other)
    (home / "state/positions.db").unlink()
    report = archive.ingest()
    assert (held(archive)["Plan.md"], "New.md" in held(archive)) == ("plan second", goes_back)
    assert any("trash restore" in problem.cause for problem in report.problems) != goes_back


@pytest.mark.parametrize("name", ["Café.md", "Café/a.md"])
def test_names_that_differ_only_in_composition_are_two_notes(archive, vault, name):
    composed = note(vault / name, "heron one")
    if (decomposed := vault / unicodedata.normalize("NFD", name)).exists():
        pytest.skip("this file system has one name for both")
    note(decomposed, "heron two")
    assert (archive.ingest().added, archive.ingest(decomposed, composed).news) == (2, 0)
    ref = first_ref(archive, "two")
    composed.unlink()
    assert (archive.ingest().deleted, found(archive, "heron"), first_ref(archive, "two")) == (1, ["heron two"], ref)


def test_a_renamed_folder_is_the_same_folder(archive, vault, tmp_path):
    ref, moved = first_ref(archive, "plan"), vault.rename(tmp_path / "renamed")
    note(moved / "Plan.md", "plan second")
    report = archive.ingest(moved)
    assert (report.added, archive.show(ref).text, archive.ingest().failed) == (0, "plan second", False)
    assert [folder.path for folder in archive.sources.folders()] == [str(moved)]


def test_a_copy_or_a_stranger_with_the_same_names_is_another_folder(archive, vault, tmp_path):
    assert archive.ingest(shutil.copytree(vault, tmp_path / "copy")).added == 5
    for file in vault.rename(tmp_path / "stranger").iterdir():
        file.write_text("unrelated")
    assert (archive.ingest(tmp_path / "stranger").added, len(archive.sources.folders())) == (5, 3)


def test_a_note_that_was_decoded_wrongly_is_corrected_in_any_copy(archive, other, tmp_path):
    text = "שלום לכולם"
    archive.ingest(note(tmp_path / "vault/a.md", text.encode("cp1255").decode("cp1251"), 1).parent)
    sync(tmp_path, archive, other)
    attach(other, note(tmp_path / "copy/a.md", text, 1).parent)
    assert held(other) == {"a.md": text}


@pytest.fixture
def there(archive, other, vault, tmp_path):
    """The vault on the other computer, which follows it too."""
    sync(tmp_path, archive, other)
    attach(other, copy := shutil.copytree(vault, tmp_path / "there"))
    return copy


def test_a_note_that_two_computers_rename_stays_one(archive, other, vault, there, tmp_path):
    ref = first_ref(archive, "plan")
    for one, folder, name in ((archive, vault, "Here.md"), (other, there, "There.md")):
        (folder / "Plan.md").rename(folder / name)
        one.ingest()
        sync(tmp_path, archive, other)
    assert (found(archive, "plan"), archive.show(ref).path) == (["plan first"], "There.md")


@pytest.mark.parametrize("remembers", [True, False])
def test_renaming_an_older_copy_of_a_note_neither_doubles_it_nor_undoes_an_edit(
    archive, other, vault, there, tmp_path, remembers
):
    archive.ingest(note(vault / "Plan.md", "plan, with other words altogether").parent)
    sync(tmp_path, archive, other)
    (there / "Plan.md").rename(there / "Renamed.md")
    attach(other, there if remembers else there.rename(tmp_path / "elsewhere"))
    assert found(other, "plan") == ["plan, with other words altogether"]


def test_an_edit_outlives_an_earlier_deletion_that_its_computer_had_not_heard_of(
    archive, other, vault, there, tmp_path
):
    (vault / "Plan.md").unlink()
    archive.ingest()
    other.ingest(note(there / "Plan.md", "plan second").parent)
    sync(tmp_path, archive, other)
    assert (other.ingest().restored, found(other, "plan")) == (1, ["plan second"])
    sync(tmp_path, archive, other)
    assert (archive.ingest().news, found(archive, "plan")) == (0, ["plan second"])


def test_deleting_a_file_that_is_behind_leaves_the_newer_note(archive, other, vault, tmp_path):
    sync(tmp_path, archive, other)
    attach(other, shutil.copytree(vault, tmp_path / "copy"))
    archive.ingest(note(vault / "Plan.md", "plan second", 5).parent)
    sync(tmp_path, archive, other)
    for name in ("Plan", "Old"):
        (tmp_path / f"copy/{name}.md").unlink()
    assert (other.ingest().deleted, held(other)["Plan.md"]) == (1, "plan second")


def test_an_unknown_text_in_a_slow_copy_without_times_displaces_nothing(archive, other, vault, tmp_path):
    copy = shutil.copytree(vault, tmp_path / "copy")
    write(copy / "Plan.md", "a draft from before the first import")
    for seconds, file in enumerate(sorted(copy.iterdir(), key=lambda file: file.name != "Plan.md"), 1):
        os.utime(file, (time.time() + 10 * seconds,) * 2)
    sync(tmp_path, archive, other)
    attach(other, copy)
    assert held(other) == on_disk(vault)
