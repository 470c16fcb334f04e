"""Cline 4, opencode 2 and Cursor's command line, and how each meets the store that came before it."""

import json
import os
from contextlib import closing

import apsw
import pytest
from originals import MARCH, append, database, found, iso, lines, only_chat, said, write
from systems import native

MS = MARCH * 1000


def cline(user, *messages, name="s1", agent="lead"):
    folder = user / ".cline/data/sessions/s1"
    write(folder / "s1.json", {"started_at": iso(MARCH), "cwd": "/code/shop", "metadata": {"title": "Cart"}})
    numbered = [
        {"id": f"m{n}", "role": role, "content": content, **dict(*more)}
        for n, (role, content, *more) in enumerate(messages)
    ]
    about = {
        "version": 1,
        "updated_at": iso(MARCH),
        "agent": agent,
        "sessionId": name if name == "s1" else f"s1__{name}",
    }
    return write(folder / f"{name}.messages.json", about | {"messages": numbered})


def text(said):
    return {"type": "text", "text": said}


def test_a_cline_session_with_questions_files_and_a_subagent(archive, user):
    prompt = '<user_input mode="act"><mode_notice>Now in act mode.</mode_notice>\nFix the cart</user_input>'
    steps = [{"query": "ls", "result": "cart.py\nheron.py", "success": True}]
    cline(
        user,
        ("user", [text(prompt), {"type": "file", "path": "/code/shop/a.txt", "content": "pelican"}]),
        ("assistant", [{"type": "tool_use", "id": "q", "name": "ask_question", "input": {"question": "How?"}}]),
        ("user", [{"type": "tool_result", "tool_use_id": "q", "content": "Gently"}]),
        ("user", [{"type": "tool_result", "tool_use_id": "c", "content": steps}]),
        ("user", [text("[SYSTEM] This run is not complete")]),
        ("user", [text("Context summary")], {"metadata": {"displayRole": "system"}}),
        ("user", [text('<user_command slash="team">share it</user_command>')]),
    )
    cline(user, ("user", [text("Look around")]), name="scout", agent="subagent")
    report = archive.ingest()
    assert (report.problems, report.unknown) == ([], {})
    assert [text for _, text in said(archive, "chat:cline/local/s1") if text] == [
        "Fix the cart",
        "How?",
        "Gently",
        "/team share it",
    ]
    assert found(archive, "heron", tools=True) == ["cart.py\nheron.py"] and found(archive, "pelican")
    assert {(one.title, one.project, one.parent) for one in archive.chats()} == {
        ("Cart", "/code/shop", None),
        ("Look around", "/code/shop", "chat:cline/local/s1"),
    }
    assert archive.ingest(user / ".cline").news == 0


@pytest.mark.parametrize("has_task", [True, False])
def test_a_cline_task_that_goes_on_as_a_session_is_said_once(archive, user, has_task):
    if has_task:
        write(
            user / ".cline/data/tasks/s1/ui_messages.json",
            [{"ts": MS - 9, "type": "say", "say": "task", "text": "Fix it"}],
        )
    warning = "Warning: this is a legacy conversation, which means tool names may have changed."
    cline(user, ("user", [text("<task>\nFix it\n</task>")]), ("user", warning), ("user", "Go on"))
    archive.ingest()
    assert said(archive) == [("user", "Fix it"), ("user", "Go on")]


FIRST = """CREATE TABLE session(id, title, directory, time_created, version);
CREATE TABLE message(id, session_id, time_created, data); CREATE TABLE part(id, message_id, session_id, data);"""
SECOND = """CREATE TABLE session_v2(id, title, directory, time_created, version, fork_session_id);
CREATE TABLE session_message(id, session_id, type, seq, time_created, data);
CREATE TABLE session_part(message_id, session_id, ordinal, data);"""


def opencode(user, schema, **tables):
    return database(user / ".local/share/opencode/opencode.db", schema, **tables)


@pytest.mark.parametrize("afterwards", ["", "DROP TABLE session; DROP TABLE message; DROP TABLE part;"])
def test_an_upgrade_of_opencode_doubles_nothing(archive, user, afterwards):
    old = [("s", "Cart", "/code/shop", MS, "1.9.0")]
    parts = [("p", "m1", "s", text("Fix it")), ("q", "m1", "s", text("the file") | {"synthetic": True})]
    opencode(user, FIRST, session=old, message=[("m1", "s", MS, {"role": "user"})], part=parts)
    archive.ingest()
    copied = [("m1", "s", "user", 0, MS, {"text": "Fix it"}), ("m1x", "s", "synthetic", 1, MS, {"text": "the file"})]
    later = ("m2", "s", "user", 2, MS + 5000, {"text": "Go on"})
    opencode(user, afterwards + SECOND, session_v2=[(*old[0], None)], session_message=[*copied, later])
    assert archive.ingest().added == 1
    assert said(archive, tools=True) == [("user", "Fix it"), ("context", "the file"), ("user", "Go on")]


def test_opencode_2_with_a_fork_an_unfinished_answer_and_the_users_replies(archive, user):
    def tool(name, **state):
        return {"type": "tool", "id": name, "name": name, "state": {"status": "completed", "input": {}, **state}}

    refusal = tool("edit", status="error", error={"type": "permission.rejected", "message": "Not that file"})
    asked = tool("question", content=[text("answered")], metadata={"answers": [["Redis", "files"]]})
    messages = [
        ("a", "s", "user", 0, MS, {"text": "Fix it"}),
        ("b", "s", "assistant", 1, MS + 1, {"content": [refusal, asked]}),
        ("c", "s", "assistant", 2, MS + 2, {"content": []}),
        ("d", "s", "idle", 3, MS + 3, {}),
        ("e", "f", "user", 0, MS, {"text": "Fix it"}),
        ("g", "f", "shell", 1, MS + 9, {"command": "ls", "exit": 0, "output": {"output": "heron.py"}}),
    ]
    sessions = [("s", "Cart", "/code/shop", MS, "2.0.0", None), ("f", "Fork", "/code/shop", MS, "2.0.0", "s")]
    opencode(user, SECOND, session_v2=sessions, session_message=messages, session_part=[("c", "s", 0, text("So far"))])
    report = archive.ingest()
    assert (report.problems, report.unknown, found(archive, "heron", tools=True)) == ([], {}, ["heron.py"])
    typed = ["Fix it", "Not that file", "Redis", "files"]
    assert said(archive) == [*(("user", text) for text in typed), ("assistant", "So far")]


def prompt(words, stamp="Saturday, Mar 14, 2026, 2:30 PM (UTC+5:30)"):
    return f"<timestamp>{stamp}</timestamp>\n<user_query>\n{words}\n</user_query>"


def transcript(user, *turns):
    records = ({"role": role, "message": {"content": [text(words)]}} for role, words in turns)
    return write(user / ".cursor/projects/code-shop/agent-transcripts/c1/c1.jsonl", lines(*records))


@pytest.mark.parametrize(
    "stamp",
    [
        "Saturday, Mar 14, 2026, 2:30 PM (UTC+5:30)",
        "Friday, March 13, 2026, 11:00 PM (UTC-10)",
        "Saturday, Mar 14, 2026, 9:00 AM (UTC)",
        "Sunday, Mar 14, 2026, 12:00 PM (UTC+3)",
    ],
)
def test_cursors_stated_times_are_the_turns(archive, user, stamp):
    path = transcript(
        user, ("user", prompt("Count", stamp)), ("assistant", "Nine.\n\n[REDACTED]"), ("assistant", "[REDACTED]")
    )
    append(path, lines({"type": "turn_ended"}))
    assert archive.ingest().unknown == {}
    messages = archive.show(only_chat(archive).ref).messages
    assert [(one.text, one.ts.timestamp()) for one in messages] == [("Count", MARCH), ("Nine.", MARCH)]
    assert archive.ingest(reread=True).news == 0


def test_cursors_command_line_store_joins_its_transcript(archive, user):
    called = {"type": "tool-call", "toolCallId": "t", "toolName": "Shell", "args": {"command": "ls"}}
    turns = [
        {"role": "system", "content": "You are an assistant"},
        {"role": "user", "content": "<user_info>\nWorkspace Path: /code/shop\n</user_info>\nSome rules"},
        {"role": "user", "content": [text(prompt("Count"))]},
        {"role": "assistant", "content": [{"type": "redacted-reasoning"}, text("Nine."), called]},
        {"role": "tool", "content": [{"type": "tool-result", "toolCallId": "t", "result": "heron.py"}]},
    ]
    blobs = [
        ("graph", b"\x0a\x20\xff"),
        ("file", b'{"name": "shop"}'),
        *(("id", json.dumps(one).encode()) for one in turns),
    ]
    about = json.dumps({"agentId": "c1", "name": "Counting", "createdAt": MS}).encode().hex()
    schema = "CREATE TABLE blobs(id, data); CREATE TABLE meta(key, value)"
    database(user / ".cursor/chats/0f/c1/store.db", schema, blobs=blobs, meta=[("0", about)])
    transcript(user, ("user", prompt("Count")), ("assistant", "Nine."))
    report = archive.ingest()
    assert (report.problems, report.unknown, said(archive)) == ([], {}, [("user", "Count"), ("assistant", "Nine.")])
    assert (only_chat(archive).title, only_chat(archive).project) == ("Counting", "/code/shop")
    assert found(archive, "heron", tools=True) == ["heron.py"]


def test_a_cursor_row_that_is_rewritten_at_the_same_size_and_time_is_read(archive, user):
    rows = [("composerData:c", {"createdAt": MS}), ("bubbleId:c:b", {"type": 2, "text": "heron"})]
    path = user / native(".config/Cursor/User/globalStorage/state.vscdb")
    before = database(path, "CREATE TABLE cursorDiskKV(key UNIQUE, value)", cursorDiskKV=rows).stat()
    archive.ingest()
    with closing(apsw.Connection(str(path))) as db:
        db.execute("UPDATE cursorDiskKV SET value = replace(value, 'heron', 'stork')")
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert (archive.ingest().changed, said(archive)) == (1, [("assistant", "stork")])
