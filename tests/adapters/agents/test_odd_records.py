import json
import os
import sys

import pytest
from originals import MARCH, append, claude_session, codex, database, found, iso, lines, said, turn, write

from lorelog import Archive


@pytest.fixture(autouse=True)
def own_faults_raise(user, monkeypatch):
    monkeypatch.setenv("LORELOG_DEBUG", "1")


def test_a_bad_block_costs_only_itself(archive, user):
    claude_session(user, turn(1, "assistant", ["before", 5, {"type": "text", "text": 5}, "after"]))
    assert [problem.line for problem in archive.ingest().problems] == [1, 1]
    assert said(archive) == [("assistant", "before"), ("assistant", "after")]


def test_ids_that_differ_only_in_their_type_are_different_turns(archive, user):
    claude_session(user, *(turn(1, "user", "again", uuid=name) for name in (1, 1.0, True)))
    assert archive.ingest().added == 3


def test_no_depth_of_nesting_makes_lorelog_itself_fail(archive, user):
    record = lines(turn(1, "user", [{"type": "tool_result", "content": "DEEP"}]), turn(1, "user", "hi", uuid="DEEP"))
    limit = sys.getrecursionlimit()
    deep = [record.replace('"DEEP"', "[" * depth + '"a"' + "]" * depth) for depth in range(limit - 200, limit)]
    append(claude_session(user, turn(1, "user", "first")), "".join(deep) + lines(turn(2, "user", "last")))
    report = archive.ingest()
    assert report.added > 2 and not report.failed
    assert (found(archive, "first"), found(archive, "last")) == (["first"], ["last"])


@pytest.mark.parametrize("session_id", ["half \ud83d", 10**30, {"a": 1}], ids=ascii)
def test_a_session_with_any_id_is_read_on_in_the_same_chat(archive, user, session_id):
    path = write(user / ".codex/sessions/rollout.jsonl", lines(codex("session_meta", id=session_id)))
    for text in ("one", "two"):
        append(path, lines(codex("event_msg", type="user_message", message=text)))
        assert archive.ingest().added == 1
    assert said(archive) == [("user", "one"), ("user", "two")]


def test_a_rollout_read_line_by_line_gives_what_one_reading_gives(archive, user, tmp_path):
    path = write(user / ".codex/sessions/rollout.jsonl", lines(codex("session_meta", id="s")))
    asked = codex("event_msg", type="user_message", message="again")
    repeated = codex("response_item", type="message", role="user", content="again")
    thought = codex("response_item", type="reasoning", summary=[{"text": "hmm"}])
    for record in (asked, repeated, thought, thought, asked):
        append(path, lines(record))
        archive.ingest()
    assert [kind for kind, _ in said(archive, tools=True)] == ["user", "reasoning", "reasoning", "user"]
    with Archive(tmp_path / "fresh") as fresh:
        fresh.ingest()
        pages = [one.show("chat:codex/local/s", tools=True) for one in (archive, fresh)]
    assert [one.ref for one in pages[0].messages] == [one.ref for one in pages[1].messages]


def test_a_rewritten_session_is_read_from_the_top(archive, user):
    claude_session(user, turn(1, "user", "heron"))
    archive.ingest()
    claude_session(user, turn(2, "user", "stork"), turn(3, "user", "crane"))
    assert (archive.ingest().problems, found(archive, "stork")) == ([], ["stork"])


def test_a_damaged_row_costs_only_its_thread(archive, tmp_path):
    sound = json.dumps({"messages": [{"User": {"content": [{"Text": "pelican"}]}}]})
    stored = [("zstd", b"not compressed"), ("json", "{oops"), ("json", "[1]"), ("json", None), ("json", sound)]
    threads = [(f"z{number}", "Cart", iso(MARCH), *data) for number, data in enumerate(stored)]
    schema = "CREATE TABLE threads(id, summary, updated_at, data_type, data)"
    report = archive.ingest(database(tmp_path / "threads.db", schema, threads=threads))
    assert [problem.fatal for problem in report.problems] == [False] * 4
    assert said(archive) == [("user", "pelican")]


def opencode_store(path, message):
    schema = """CREATE TABLE session_v2(id, title, directory, time_created);
        CREATE TABLE session_message(id, session_id, type, seq, time_created, data)"""
    sessions, messages = [("s", "Cart", "/code/shop", MARCH)], [("m", "s", "user", 0, MARCH, message)]
    database(path, schema, session_v2=sessions, session_message=messages)


@pytest.mark.parametrize("given", ["work.db", "{data}/work.db", "{data}/opencode-beta.db", "{user}/work.db"])
def test_opencodes_database_is_found_where_its_variable_puts_it(archive, user, monkeypatch, given):
    data = user / ".local/share/opencode"
    monkeypatch.setenv("OPENCODE_DB", named := given.format(data=data, user=user))
    opencode_store(data / named, {"text": "Fix it"})
    report = archive.ingest()
    assert (report.added, report.unchanged, said(archive)) == (1, 0, [("user", "Fix it")])


@pytest.mark.parametrize(
    ("address", "path"), [("file:///C:/my%20shop/a.png", "C:/my shop/a.png"), ("file:///shop/a.png", "/shop/a.png")]
)
def test_a_file_that_opencode_names_by_its_address_has_its_path(archive, user, address, path):
    message = {"text": "See this", "files": [{"uri": address, "name": "a.png"}]}
    opencode_store(user / ".local/share/opencode/opencode.db", message)
    archive.ingest()
    assert [file.path for file in archive.show(archive.chats()[0].ref).messages[0].attachments] == [path]


def test_geminis_project_is_read_as_utf8_in_any_locale(lorelog, archive, user):
    write(user / ".gemini/tmp/shop/.project_root", "/code/магазин")
    session = {"sessionId": "s", "projectHash": "h", "messages": [{"id": "m", "type": "user", "content": "Fix it"}]}
    write(user / ".gemini/tmp/shop/chats/session-1.json", session)
    lorelog("import", env=os.environ | {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"})
    assert [chat.project for chat in archive.chats()] == ["/code/магазин"]
