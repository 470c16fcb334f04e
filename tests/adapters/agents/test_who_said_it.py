import json

import pytest
from originals import (
    MARCH,
    SESSION,
    append,
    claude_session,
    codex,
    codex_said,
    found,
    iso,
    lines,
    only_chat,
    rollout,
    said,
    turn,
    write,
)

OTHER = "99999999-2222-4333-8444-555555555555"


def call(name, **arguments):
    return {"type": "tool_use", "id": "t1", "name": name, "input": arguments}


def result(content, **more):
    return {"type": "tool_result", "tool_use_id": "t1", "content": content, **more}


QUESTION = call("AskUserQuestion", questions=[{"question": "Which store?", "options": [{"label": "Redis"}]}])
SENTENCE = (
    'Your questions have been answered: "Which store?"="files, as "plain" as can be", "When?"="завтра". '
    "You can now continue with these answers in mind."
)


def test_answers_are_the_users_words_and_the_question_is_the_agents(archive, user):
    outcome = {
        "questions": [{}],
        "answers": {"Which store?": "files"},
        "annotations": {"Which store?": {"notes": "no db"}},
    }
    claude_session(
        user,
        turn(1, "assistant", [QUESTION]),
        turn(2, "user", [result(SENTENCE)], toolUseResult=outcome),
        turn(3, "user", [result(SENTENCE)]),
        turn(4, "user", [result("a form")], toolUseResult={"answers": {"a": "not typed"}}),
    )
    archive.ingest()
    typed = ["files", "no db", 'files, as "plain" as can be', "завтра"]
    assert said(archive) == [("assistant", "Which store?\nRedis"), *(("user", text) for text in typed)]


def test_a_plan_that_only_the_approval_holds_is_read_once(archive, user):
    approval = [result("User has approved your plan.")]
    claude_session(
        user,
        turn(1, "assistant", [call("ExitPlanMode")]),
        turn(2, "user", approval, toolUseResult={"plan": "Split the cart"}),
        turn(3, "assistant", [call("ExitPlanMode", plan="Join it again")]),
        turn(4, "user", approval, toolUseResult={"plan": "Join it again"}),
    )
    archive.ingest()
    assert said(archive) == [("assistant", "Split the cart"), ("assistant", "Join it again")]


@pytest.mark.parametrize(
    ("opening", "title"),
    [
        (["<bash-input>ls</bash-input>", "<bash-stdout>a</bash-stdout><bash-stderr></bash-stderr>"], "Fix the cart"),
        (["<command-name>/model</command-name><command-args>opus</command-args>"], "Fix the cart"),
        (["/srv/shop/cart.py is slow"], "/srv/shop/cart.py is slow"),
    ],
)
def test_a_local_command_does_not_title_a_session(archive, user, opening, title):
    claude_session(user, *(turn(n, "user", text) for n, text in enumerate([*opening, "Fix the cart"])))
    archive.ingest()
    assert only_chat(archive).title == title and "<" not in str(said(archive))


def test_a_command_that_the_agent_answered_titles_its_session(archive, user):
    asked = "<command-name>/review</command-name><command-args>the cart</command-args>"
    claude_session(user, turn(1, "user", asked), turn(2, "assistant", "Fine"), turn(3, "user", "Thanks"))
    archive.ingest()
    assert only_chat(archive).title == "/review the cart"


def test_a_summary_titles_only_the_session_whose_turn_it_names(archive, user):
    earlier, own = turn(1, "user", "Old work", OTHER), turn(2, "user", "Fix the cart")
    path = claude_session(user, {"type": "summary", "summary": "Old", "leafUuid": earlier["uuid"]}, earlier, own)
    archive.ingest()
    assert archive.show(SESSION).title == "Fix the cart"
    append(path, lines({"type": "summary", "summary": "Cart", "leafUuid": own["uuid"]}))
    archive.ingest()
    assert archive.show(SESSION).title == "Cart"


def test_a_notification_in_the_users_turn_is_context(archive, user):
    claude_session(user, turn(1, "user", "Go"), turn(2, "user", "Task b1 ended", origin={"kind": "task-notification"}))
    archive.ingest()
    assert said(archive, tools=True) == [("user", "Go"), ("context", "Task b1 ended")]


def test_a_saved_output_is_read_from_beside_the_session_only(archive, user, tmp_path):
    saved = f"C:\\Users\\kai\\.claude\\projects\\shop\\{SESSION}\\tool-results\\t1.txt"
    outside = write(tmp_path / "x/tool-results/secret.txt", "heron")
    notices = [f"<persisted-output>\nFull output saved to: {path}\n\nPreview" for path in (saved, outside)]
    path = claude_session(user, *(turn(n, "user", [result(notice)]) for n, notice in enumerate(notices)))
    whole = write(path.with_suffix("") / "tool-results/t1.txt", "первая строка\npelican")
    archive.ingest()
    whole.unlink()
    assert archive.ingest(reread=True).news == 0
    assert found(archive, "pelican", tools=True) == ["первая строка\npelican"]
    assert (found(archive, "heron", tools=True), found(archive, "pelican")) == ([], [])


@pytest.mark.parametrize(
    ("written", "typed"),
    [
        ("# Files mentioned by the user:\n\n## a.py: /a.py\n\n## My request for Codex:\nFix it\n", "Fix it"),
        ("# Context from my IDE setup:\n## My request for Codex:\nselected\n## My request:\nFix it", "Fix it"),
        ("Why do I see\n## My request for Codex:\nin my log?", None),
        ('<codex_internal_context source="goal">\nGo on\n</codex_internal_context>', ""),
        ('<hook_prompt hook_run_id="1">Lint</hook_prompt>\n<hook_prompt hook_run_id="2">Test</hook_prompt>', ""),
        ("<user_shell_command>\n<command>\nls\n</command>\n</user_shell_command>", ""),
        (
            '<send_user_message_question_reply>[{"question":"Now?","answer":"Да"}]</send_user_message_question_reply>',
            "Да",
        ),
    ],
)
def test_what_codex_puts_around_a_prompt_is_context(archive, user, written, typed):
    rollout(user, codex_said("user", written))
    archive.ingest()
    spoken = [text for kind, text in said(archive, "chat:codex/local/s", tools=True) if kind == "user"]
    assert spoken == ([written] if typed is None else [typed] if typed else [])


def test_codex_says_itself_which_parts_are_not_the_users(archive, user):
    kinds = {"internal_chat_message_metadata_passthrough": {"content_item_kinds": ["future.reminder", "user.text"]}}
    content = [{"type": "input_text", "text": text} for text in ("Mind the time", "Fix it")]
    rollout(user, codex("response_item", type="message", role="user", content=content, **kinds))
    archive.ingest()
    assert said(archive, tools=True) == [("context", "Mind the time"), ("user", "Fix it")]


def test_a_guardian_session_is_context_however_it_grows(archive, user):
    path = rollout(user, codex_said("user", "[1] user: pelican"), source={"subagent": {"other": "guardian"}})
    archive.ingest()
    append(path, lines(codex_said("assistant", "allow pelican")))
    archive.ingest()
    assert (archive.chats(), found(archive, "pelican"), len(found(archive, "pelican", tools=True))) == ([], [], 2)


def test_codex_plans_and_answers_are_said_once(archive, user):
    reply = json.dumps({"answers": {"store": {"answers": ["Other", "user_note: plain files"]}}})
    rollout(
        user,
        codex(
            "response_item",
            type="function_call",
            name="request_user_input",
            call_id="c",
            arguments='{"questions": [{"question": "Where?"}]}',
        ),
        codex("response_item", type="function_call_output", call_id="c", output=reply),
        codex("event_msg", type="agent_message", message="Here it is."),
        codex_said("assistant", "Here it is.\n<proposed_plan>\n1. Write files\n</proposed_plan>"),
        codex_said("assistant", "Done.\n<oai-mem-citation>\nMEMORY.md\n</oai-mem-citation>"),
        codex("event_msg", type="agent_message", message="Done."),
    )
    archive.ingest()
    assert [text for _, text in said(archive)] == [
        "Where?",
        "Other",
        "plain files",
        "Here it is.",
        "1. Write files",
        "Done.",
    ]


@pytest.mark.parametrize(
    ("name", "arguments", "is_kept"),
    [
        ("tool_call", {"name": "mcp__lorelog__memex_search", "arguments": {"query": "pelican"}}, False),
        ("execute", {"code": "return await tools.lorelog.memex_search({query: 'pelican'})"}, False),
        ("execute", {"code": "tools.lorelog.memex_search({query: 'pelican'}); tools.git.log()"}, True),
        ("Write", {"name": "memex_notes.md", "content": "pelican"}, True),
    ],
)
def test_a_question_to_lorelog_through_another_tool_is_no_echo(archive, user, name, arguments, is_kept):
    asked = {"type": "tool_use", "id": "t1", "name": name, "input": arguments}
    claude_session(user, turn(1, "assistant", [asked]), turn(2, "user", [result("pelican")]))
    archive.ingest()
    assert len(found(archive, "pelican", tools=True)) == 2 * is_kept


def gemini(user, *records):
    header = {"sessionId": "g", "projectHash": "0", "startTime": iso(MARCH)}
    return write(user / ".gemini/tmp/shop/chats/session-g.jsonl", lines(header, *records))


def test_a_gemini_patch_fills_in_and_never_masks(archive, user):
    def output(text):
        return [{"functionResponse": {"response": {"output": text}}}]

    calls = [{"id": "a", "name": "read", "result": output("pelican")}, {"id": "b", "name": "read"}]
    path = gemini(user, {"id": "m", "type": "gemini", "timestamp": iso(MARCH + 5), "content": "", "toolCalls": calls})
    archive.ingest()
    patched = [{"id": "a", "result": output("<tool_output_masked>")}, {"id": "b", "result": output("heron")}]
    append(path, lines({"$patch": {"id": "m", "content": [{"text": "Two birds"}], "toolCalls": patched}}))
    append(path, lines({"$patch": {"updates": [{"id": "m", "content": [{"functionCall": {}}]}], "removeIds": ["m"]}}))
    report = archive.ingest()
    assert (report.added, report.changed, report.unknown, report.problems) == (2, 0, {}, [])
    (answer,) = archive.show(only_chat(archive).ref).messages
    assert (answer.text, answer.ts.timestamp()) == ("Two birds", MARCH + 5)
    assert sorted(text for kind, text in said(archive, tools=True) if kind == "tool_result") == ["heron", "pelican"]


def test_geminis_plan_feedback_and_answers_are_speech(archive, user):
    def used(number, name, arguments, output):
        call = {
            "id": name,
            "name": name,
            "args": arguments,
            "result": [{"functionResponse": {"response": {"output": output}}}],
        }
        return {"id": str(number), "type": "gemini", "timestamp": iso(MARCH + number), "toolCalls": [call]}

    parts = [{"text": "See @a.py"}, {"text": "\n--- Content from referenced files ---"}, {"text": "x = 1"}]
    gemini(
        user,
        {"id": "u", "type": "user", "content": parts},
        used(1, "write_file", {"file_path": "/h/.gemini/tmp/shop/plans/cart.md", "content": "# Plan"}, "ok"),
        used(2, "exit_plan_mode", {}, "Plan rejected. User feedback: too big\n\nThe plan is stored at: cart.md"),
        used(3, "ask_user", {"questions": [{"question": "How big?"}]}, '{"answers": {"0": "half"}}'),
    )
    archive.ingest()
    assert said(archive) == [
        ("user", "See @a.py"),
        ("assistant", "# Plan"),
        ("user", "too big"),
        ("assistant", "How big?"),
        ("user", "half"),
    ]
