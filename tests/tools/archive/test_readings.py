"""What the archive can say of its imports afterwards."""

import pytest
from originals import append, chat, claude_session, found, lines, telegram, traces, turn, write

from lorelog.eventlog.errors import BadRequest


def test_a_problem_is_remembered_until_its_original_is_read_without_it(archive, user, tmp_path):
    session = claude_session(user, turn(1, "user", "pelican"))
    append(session, "not json\n" + lines(turn(2, "user", "heron")))
    export = write(tmp_path / "result.json", b"\0\1")
    archive.ingest(export)
    archive.ingest()
    archive.ingest()
    told = [(one.source, one.is_fatal, one.problems[0].line) for one in archive.sources.troubles()]
    assert told == [("", True, None), ("claude-code", False, 2)]
    archive.ingest(telegram(export, chat(["stork"])))
    assert [one.source for one in archive.sources.troubles()] == ["claude-code"]
    assert [one.source for one in archive.sources.list() if one.last_read] == ["claude-code", "telegram"]
    archive.sources.dismiss_troubles("claude-code")
    assert archive.sources.troubles() == []


def test_an_erasure_takes_the_names_of_files_out_of_the_problems(archive, home, tmp_path):
    archive.ingest(write(tmp_path / "zqdiary.bin", b"\0\1"))
    assert traces("zqdiary", home)
    archive.forgetting.erase(archive.entries.add("note", "x").ref, confirmed=True)
    assert traces("zqdiary", home) == []


def test_the_inbox_is_imported_alone_and_tells_what_failed(archive, user, home, lorelog):
    claude_session(user, turn(1, "user", "pelican"))
    assert archive.inbox.place_for("../..\\.hidden:a\n.json") == home / "inbox/hidden_a_.json"
    with pytest.raises(BadRequest, match="unfinished download"):
        archive.inbox.place_for("export.zip.part")
    telegram(archive.inbox.place_for("result.json"), chat(["stork"]))
    write(archive.inbox.place_for("result.json"), b"\0\1")
    lorelog("import", "--inbox", code=1)
    state = archive.inbox.state()
    assert ([one.name for one in state.imported], state.waiting) == (["result.json"], [])
    assert [(one.name, one.reason[:22]) for one in state.failed] == [("result (2).json", "the format is not one ")]
    assert (found(archive, "stork"), found(archive, "pelican"), archive.sources.troubles()) == (["stork"], [], [])
