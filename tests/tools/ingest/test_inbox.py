import os
import sys

import pytest
from originals import MARCH, append, chat, first_ref, found, lines, message, said, write, zipped
from running import eventually

from lorelog.adapters.reading import zips


def line(text):
    return lines({"source": "signal", "chat": "c", "ts": MARCH, "text": text})


def names(folder):
    return sorted(path.name for path in folder.glob("*"))


@pytest.mark.skipif(sys.platform == "darwin", reason="macOS does not tell who writes to a file")
def test_a_file_that_is_open_for_writing_stays_in_the_inbox(archive, home):
    with write(home / "inbox/a.jsonl", line("one")).open("a") as file:
        write(home / "inbox/b.jsonl", line("finished"))
        report = archive.ingest()
        assert (report.added, report.failed, names(home / "inbox")) == (1, False, ["a.jsonl"])
        assert "still being written" in report.problems[0].cause
        file.write(line("two"))
    assert (archive.ingest().added, names(home / "inbox")) == (2, [])


def test_a_half_written_line_keeps_its_file_in_the_inbox(archive, home):
    path = write(home / "inbox/a.jsonl", line("one") + line("two")[:30])
    assert (archive.ingest().added, names(home / "inbox")) == (1, ["a.jsonl"])
    append(path, line("two")[30:])
    assert (archive.ingest().added, names(home / "imported")) == (1, ["a.jsonl"])


def test_a_line_that_is_never_finished_is_given_up(archive, home):
    os.utime(write(home / "inbox/a.jsonl", line("one")[:-4]), (1e9, 1e9))
    assert archive.ingest().failed and "a.jsonl" in names(home / "failed")


@pytest.mark.parametrize("place", ["imported", "inbox"])
def test_a_writer_that_had_only_paused_loses_nothing(archive, home, place):
    """It goes on in the moved file if it kept that open, and else under the old name."""
    write(home / "inbox/_chat.txt", "14.03.26, 10:00 - Kai: one\n14.03.26, 10:01 - Lee: the list\n")
    archive.ingest()
    append(home / place / "_chat.txt", "eggs\n14.03.26, 10:02 - Kai: three\n")
    assert archive.ingest().problems == []
    assert [text for _, text in said(archive)] == ["one", "the list\neggs", "three"]
    assert (names(home / "inbox"), names(home / "imported")) == ([], ["_chat.txt"])


def test_a_zip_that_failed_half_copied_is_joined_with_its_rest(archive, home, tmp_path):
    data = zipped(tmp_path / "a.zip", {"a.jsonl": line("heron")}).read_bytes()
    write(home / "inbox/a.zip", data[:60])
    assert archive.ingest().failed
    write(home / "inbox/a.zip", data[60:])
    assert (archive.ingest().added, names(home / "failed")) == (1, [])


def test_files_that_a_folder_gets_after_a_pause_join_their_export(archive, home):
    write(home / "inbox/export/result.json", chat([message(1, "see", file="files/a.txt")]))
    archive.ingest()
    write(home / "inbox/export/files/a.txt", "heron")
    archive.ingest()
    assert (names(home / "imported"), names(home / "imported/export")) == (["export"], ["files", "result.json"])
    assert (archive.sources.folders(), found(archive, "heron")) == ([], ["see"])


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.jsonl", line("one").replace(str(MARCH), '"soon"') * 2),
        ("result.json", chat([{"id": 1, "date": "never"}])),
        ("a.vtt", "WEBVTT\n\nsoon --> later\nHello\n"),
        ("a.pdf", "not a pdf"),
    ],
)
def test_an_original_of_which_nothing_could_be_read_has_failed(lorelog, home, tmp_path, name, content):
    write(home / "inbox" / name, content)
    lorelog("import", code=1)
    assert (names(home / "failed"), names(home / "imported")) == ([name, f"{name}.reason.txt"], [])
    for _ in range(2):
        lorelog("import", home / "failed" / name, code=1)


def nested(tmp_path, depth, members):
    for _ in range(depth):
        members = {"inner.zip": zipped(tmp_path / "made.zip", members).read_bytes(), "README.txt": "An export"}
    return members["inner.zip"]


@pytest.mark.parametrize("through_inbox", [False, True])
def test_zips_inside_a_zip_are_read_to_a_stated_depth(archive, home, tmp_path, through_inbox):
    def imported(name, depth):
        path = write(
            (home / "inbox" if through_inbox else tmp_path) / name, nested(tmp_path, depth, {"a.jsonl": line(name)})
        )
        return archive.ingest() if through_inbox else archive.ingest(path)

    assert (imported("heron.zip", zips.MAX_DEPTH).problems, found(archive, "heron")) == ([], ["heron.zip"])
    (problem,) = imported("stork.zip", zips.MAX_DEPTH + 1).problems
    assert problem.fatal and problem.path.endswith("inner.zip") and f"{zips.MAX_DEPTH} deep" in problem.cause


def test_zips_inside_a_zip_share_its_limit(archive, tmp_path, monkeypatch):
    monkeypatch.setattr(zips, "ALWAYS_ALLOWED_BYTES", 1 << 20)
    inner = zipped(tmp_path / "inner.zip", {"a.jsonl": line("heron") + " " * 600_000}).read_bytes()
    (problem,) = archive.ingest(zipped(tmp_path / "a.zip", {"1.zip": inner, "2.zip": inner})).problems
    assert problem.path.endswith("a.zip!/2.zip") and "beyond the limit of 1 MB" in problem.cause


def test_an_erased_note_leaves_no_copy_in_a_zip_inside_a_zip(archive, home, tmp_path):
    write(home / "inbox/a.zip", nested(tmp_path, 3, {"a.md": "zanzibar"}))
    archive.ingest()
    archive.forgetting.erase(first_ref(archive, "zanzibar"), confirmed=True)
    assert list((home / "imported").rglob("*.zip")) == []


def test_the_watcher_takes_back_a_file_whose_writer_goes_on(lorelog, archive, home):
    write(home / "inbox/a.jsonl", line("heron one"))
    lorelog.start("watch")
    eventually(lambda: names(home / "imported"))
    append(home / "imported/a.jsonl", line("heron two"))
    eventually(lambda: len(found(archive, "heron")) == 2 and names(home / "imported") == ["a.jsonl"])


@pytest.mark.parametrize("name", ["_chat.txt", "a.zip", "result.json"])
def test_another_file_of_the_same_name_is_not_glued_to_the_first(archive, home, tmp_path, name):
    first = {
        "_chat.txt": lambda path: write(path, "14.03.26, 10:00 - Kai: one\n"),
        "a.zip": lambda path: zipped(path, {"a.jsonl": line("one")}),
        "result.json": lambda path: write(path, chat(["one"])),
    }[name](home / "inbox" / name).read_bytes()
    archive.ingest()
    write(home / "inbox" / name, "Shopping list\neggs\n")
    archive.ingest()
    assert ((home / "imported" / name).read_bytes(), said(archive)) == (first, [("user", "one")])


def test_a_file_that_lines_beside_it_name_is_their_attachment(archive, home):
    write(home / "inbox/a.csv", "heron")
    write(home / "inbox/m.jsonl", line("see").replace("{", '{"attachments": [{"name": "a", "path": "a.csv"}], ', 1))
    report = archive.ingest()
    assert (report.failed, report.kept_files, names(home / "imported")) == (False, 1, ["a.csv", "m.jsonl"])
