import json
import os

from originals import MARCH, SESSION, append, claude_session, found, lines, only_chat, said, turn, write

from lorelog.eventlog.dialogue import QUOTED_MARK

FORK = "99999999-2222-4333-8444-555555555555"


def test_turns_tools_title_and_project_are_read(archive, user):
    work = [{"type": "thinking", "thinking": "hmm"}, {"type": "text", "text": "Looking."}]
    work.append({"type": "tool_use", "id": "t1", "name": "Bash", "input": {"command": "ls"}})
    claude_session(
        user,
        turn(1, "user", "<system-reminder>be brief</system-reminder>\nFix the cart"),
        turn(2, "assistant", work),
        turn(3, "user", [{"type": "tool_result", "tool_use_id": "t1", "content": "cart.py"}]),
        {"type": "hologram"},
    )
    report = archive.ingest()
    assert (report.problems, report.unknown) == ([], {"hologram": 1})
    assert (only_chat(archive).title, only_chat(archive).project) == ("Fix the cart", "/code/shop")
    assert said(archive) == [("user", "Fix the cart"), ("assistant", "Looking.")]
    assert [kind for kind, _ in said(archive, tools=True)] == [
        "context",
        "user",
        "reasoning",
        "assistant",
        "tool_call",
        "tool_result",
        "context",
    ]
    assert archive.show(only_chat(archive).ref).messages[0].ts.timestamp() == MARCH + 1
    assert (found(archive, "cart.py"), found(archive, "cart.py", tools=True)) == ([], ["cart.py"])


def test_the_users_title_beats_later_generated_ones(archive, user):
    path = claude_session(user, turn(1, "user", "hi"), {"type": "custom-title", "customTitle": "Mine"})
    archive.ingest()
    append(path, lines({"type": "ai-title", "aiTitle": "Generated"}))
    archive.ingest()
    assert only_chat(archive).title == "Mine"


def test_forked_and_compacted_sessions_double_nothing(archive, user):
    first = turn(1, "user", "pelican")
    os.utime(claude_session(user, first), (MARCH, MARCH))
    summary = turn(2, "user", "Summary: pelican", FORK, isCompactSummary=True)
    claude_session(user, first | {"sessionId": FORK}, summary, turn(3, "user", "onward", FORK), session=FORK)
    archive.ingest()
    assert [one.conversation_id for one in archive.search("pelican").results] == [f"chat:claude-code/local/{SESSION}"]
    assert said(archive, FORK) == [("user", "onward")]


def test_a_subagent_is_a_chat_under_its_session(archive, user):
    parent = claude_session(user, turn(1, "user", "delegate"))
    child = write(
        parent.with_suffix("") / "subagents/agent-a1.jsonl", lines(turn(2, "user", "search", isSidechain=True))
    )
    write(child.with_suffix(".meta.json"), {"description": "Find TODOs"})
    archive.ingest()
    chat = archive.show("chat:claude-code/local/agent-a1")
    assert (chat.title, chat.parent, chat.messages[0].author) == (
        "Find TODOs",
        f"chat:claude-code/local/{SESSION}",
        "parent agent",
    )


def test_a_growing_file_is_read_from_where_it_stopped(archive, user):
    path = claude_session(user, turn(1, "user", "one"), {"type": "hologram"})
    line = json.dumps(turn(2, "assistant", "two")) + "\n"
    append(path, line[:40])
    (problem,) = archive.ingest().problems
    assert (problem.line, problem.fatal) == (3, False) and "half-written" in problem.cause
    append(path, line[40:])
    report = archive.ingest()
    assert (report.added, report.unchanged, report.unknown, report.problems) == (1, 2, {}, [])


def test_bad_lines_are_named_and_the_rest_is_read(archive, user):
    good = [
        lines(turn(n, "user", text)).encode()
        for n, text in enumerate(["first", "bad BYTE", "half \ud83d", "nul\0here", "last"])
    ]
    data = b"\xef\xbb\xbf" + good[0] + good[1].replace(b"BYTE", b"\xff") + good[2] + b"{oops\n" + good[3]
    path = write(user / "session.jsonl", data + b'{"type": "user", "message": 5}\n' + good[4])
    report = archive.ingest(path)
    assert [(problem.path, problem.line) for problem in report.problems] == [(str(path), line) for line in (2, 3, 4, 6)]
    assert [text for _, text in said(archive)] == ["first", "bad \ufffd", "half \ufffd", "nul\0here", "last"]


def test_what_lorelog_itself_answered_is_not_kept(archive, user):
    calls = [
        ("a", "mcp__lorelog__memex_search", {"query": "pelican"}),
        ("b", "Bash", {"command": "lorelog search pelican"}),
    ]
    path = claude_session(
        user,
        turn(
            1,
            "assistant",
            [{"type": "tool_use", "id": key, "name": name, "input": given} for key, name, given in calls],
        ),
    )
    archive.ingest()
    append(
        path,
        lines(turn(2, "user", [{"type": "tool_result", "tool_use_id": key, "content": "a pelican"} for key in "ab"])),
    )
    archive.ingest()
    assert found(archive, "pelican", tools=True) == []


def test_patterns_and_switches_keep_sessions_out_until_they_are_taken_back(archive, user):
    path = claude_session(user, turn(1, "user", "private", cwd="/code/secret/api"))
    archive.sources.exclude("claude-code", projects=["/code/secret"])
    assert archive.ingest().excluded == 1
    append(path, lines(turn(2, "user", "more", cwd="/code/secret/api")))
    assert (archive.ingest().added, archive.status().events) == (0, 0)
    archive.sources.exclude("claude-code", projects=["/code/secret"], undo=True)
    archive.sources.switch("claude-code", enabled=False)
    assert archive.ingest().added == 0
    archive.sources.switch("claude-code", enabled=True)
    assert archive.ingest().added == 2


def test_a_deleted_session_stays_unless_the_policy_says_otherwise(archive, user):
    path = claude_session(user, turn(1, "user", "pelican"))
    claude_session(user, turn(1, "user", "heron", FORK), session=FORK)
    archive.ingest()
    path.unlink()
    assert (archive.ingest().deleted, found(archive, "pelican")) == (0, ["pelican"])
    archive.sources.set_policy("claude-code", "trash")
    assert (archive.ingest().deleted, found(archive, "pelican OR heron")) == (1, ["heron"])


def test_an_answer_of_lorelog_is_known_by_its_mark_where_its_call_is_not_seen(archive, user):
    results = [{"type": "tool_result", "content": text} for text in (f"{QUOTED_MARK}] a pelican", "one pelican")]
    claude_session(user, turn(1, "user", results))
    archive.ingest()
    assert found(archive, "pelican", tools=True) == ["one pelican"]


def test_turns_that_a_resumed_session_starts_with_stay_with_the_session_before(archive, user):
    claude_session(user, turn(1, "user", "earlier"), turn(2, "user", "later", FORK), session=FORK)
    archive.ingest()
    assert (said(archive, SESSION), said(archive, FORK)) == ([("user", "earlier")], [("user", "later")])


def test_a_prompt_typed_while_the_agent_works_is_the_users(archive, user):
    queued = {"type": "attachment", "uuid": "q", "attachment": {"commandMode": "prompt", "prompt": "and the tests"}}
    claude_session(user, turn(1, "user", "fix it"), queued)
    archive.ingest()
    assert said(archive) == [("user", "fix it"), ("user", "and the tests")]


def test_a_plan_and_a_reason_for_a_rejection_are_speech_and_move_no_ref(archive, user):
    plan = {"type": "tool_use", "id": "t1", "name": "ExitPlanMode", "input": {"plan": "Move the cart to Redis"}}
    refusal = "The user doesn't want to proceed with this tool use. The tool use was rejected."
    reason = {
        "type": "tool_result",
        "tool_use_id": "t1",
        "content": f"{refusal} The reason for the rejection: No Redis",
    }
    records = [
        turn(1, "assistant", [plan, {"type": "text", "text": "Shall I?"}]),
        turn(2, "user", [reason, {"type": "text", "text": "Try again"}]),
        turn(3, "user", [reason | {"content": refusal}]),
    ]
    claude_session(user, *records)
    archive.ingest()
    assert said(archive) == [
        ("assistant", "Move the cart to Redis"),
        ("assistant", "Shall I?"),
        ("user", "No Redis"),
        ("user", "Try again"),
    ]
    assert sorted(found(archive, "redis")) == ["Move the cart to Redis", "No Redis"]
    messages = archive.show(only_chat(archive).ref, tools=True).messages
    # As they were before plans and reasons were read: citations rest on them.
    assert [one.ref.rpartition("/")[2] for one in messages if one.kind != "text" or "Redis" not in one.text] == [
        "xqpegrrj3s",
        "qm44z6oxiu",
        "6ja3uz3j4m",
        "eiagjkqsao",
        "743rgolvs3",
    ]
