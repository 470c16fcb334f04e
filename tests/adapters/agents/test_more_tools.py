"""What is particular to each of the tools in `agent_homes.py`."""

import json
import sys

import agent_homes as homes
import pytest
import zstandard
from agent_homes import ANSWER, MS, PROMPT, copilot_event, grok_update, kimi_step, pi_entry, qwen_record, text
from originals import MARCH, append, database, found, iso, lines, said, write
from running import eventually

from lorelog.adapters import registry


@pytest.fixture(autouse=True)
def own_faults_raise(user, monkeypatch):
    monkeypatch.setenv("LORELOG_DEBUG", "1")


def later(archive, ref=None):
    """What was said after the usual question and answer."""
    assert archive.ingest().problems == []
    return said(archive, ref)[2:]


def parents(archive):
    return {one.ref.rpartition("/")[2]: one.parent and one.parent.rpartition("/")[2] for one in archive.chats()}


def test_qwen_tells_steering_and_answers_from_notices_and_files(archive, user):
    asked = {"questions": [{"question": "Which?", "options": [{"label": "Old"}]}]}
    answered = {"output": "User has provided the following answers:\n\n**Till**: the new\none"}
    files = {"text": "\n--- Content from referenced files ---"}, {"text": "secret heron"}
    records = [
        qwen_record(5, "user", {"text": "see @a.txt"}, *files),
        qwen_record(6, "user", {"text": "task done"}, subtype="notification"),
        qwen_record(7, "user", {"text": "[mid]: stop"}, subtype="mid_turn_user_message")
        | {"systemPayload": {"displayText": "stop"}},
        qwen_record(8, "assistant", {"functionCall": {"id": "q", "name": "ask_user_question", "args": asked}}),
        qwen_record(9, "tool_result", {"functionResponse": {"id": "q", "response": answered}}),
    ]
    append(homes.qwen_code(user), lines(*records))
    expected = [("user", "see @a.txt"), ("user", "stop"), ("assistant", "Which?\nOld"), ("user", "the new\none")]
    assert later(archive) == expected


def test_a_file_that_reads_like_an_answer_is_not_the_users(archive, user):
    append(homes.pi(user), lines(pi_entry(5, "toolResult", [text("User responded: yes")], toolCallId="c9")))
    assert later(archive) == []


def test_a_qwen_fork_adds_its_own_turns_and_a_subagent_has_its_parent(archive, user):
    path = homes.qwen_code(user)
    archive.ingest()
    copied = qwen_record(1, "user", {"text": PROMPT}, session="s2", forkedFrom={"sessionId": "s1"})
    write(path.with_name("s2.jsonl"), lines(copied, qwen_record(7, "user", {"text": "forked"}, session="s2")))
    write(path.parents[1] / "subagents/s1/agent-a.jsonl", lines(qwen_record(8, "user", {"text": "look"})))
    assert archive.ingest().added == 2
    assert parents(archive) == {"s1": None, "s2": "s1", "agent-a": "s1"}
    assert archive.show("chat:qwen-code/local/agent-a").messages[0].author == "parent agent"


def test_a_pi_fork_adds_its_own_turns_though_it_is_read_first(archive, user):
    path = homes.pi(user)
    header, *copied = homes.pi_entries("s2")
    skill = '<skill name="tidy" location="/s">\nBe tidy\n</skill>\n\nthe shelf'
    own = pi_entry(9, "user", skill), {"type": "compaction", "id": "k", "summary": "so far"}
    named = {"type": "session_info", "id": "n", "name": "Shelf"}
    header |= {"parentSession": str(path), "timestamp": iso(MARCH + 8)}
    archive.ingest(write(path.with_name("s2.jsonl"), lines(header, *copied, *own, named)))
    assert archive.ingest().added == 0
    assert said(archive, "chat:pi/local/s1") == [("user", PROMPT), ("assistant", ANSWER)]
    assert (said(archive, "chat:pi/local/s2"), parents(archive)["s2"]) == ([("user", "the shelf")], "s1")
    assert "Shelf" in [one.title for one in archive.chats()]


@pytest.mark.parametrize(
    "written",
    [
        "[Telegram Kai id:2 +3m 2026-03-14 09:00 UTC] [x] feed the cat\n[message_id: 7]",
        "Conversation info (untrusted metadata):\n```json\n{}\n```\n\n[Sat 2026-03-14 09:00 UTC] [x] feed the cat",
        "System: [2026-03-14 09:00:00] Exec finished\n\nSender: ⟦openclaw:ctx⟧\n```json\n{}\n```\n[x] feed the cat",
    ],
)
def test_openclaws_envelopes_are_context(archive, user, written):
    append(homes.openclaw(user), lines(pi_entry(5, "user", written), pi_entry(6, "user", "[OpenClaw heartbeat poll]")))
    assert later(archive) == [("user", "[x] feed the cat")]


def test_openclaws_checkpoints_add_nothing_and_its_reset_sessions_are_read(archive, user):
    path = homes.openclaw(user)
    write(path.with_name(f"s1.checkpoint.{'1' * 36}.jsonl"), lines(*homes.pi_entries("copy"), pi_entry(8, "user", "x")))
    reset = lines(homes.pi_entries("s0")[0], pi_entry(9, "user", "earlier")).encode()
    write(path.with_name("s0.jsonl.reset.2026-03-14T09-00-00Z.zst"), zstandard.compress(reset))
    archive.ingest()
    archive.ingest(path.parent)
    assert parents(archive) == {"s0": None, "s1": None}


def test_openclaws_database_gives_packed_entries_and_only_changed_sessions(archive, user):
    path = homes.openclaw_database(user)
    archive.ingest()
    packed = zstandard.compress(json.dumps(pi_entry(9, "user", "look")).encode())
    window = ("s2", "agent:main:subagent:1", MS + 9, "agent:main:main")
    database(path, "", transcript_events=[("s2", 1, None, MS + 9, packed)], session_windows=[window])
    report = archive.ingest()
    assert (report.added, report.unchanged, parents(archive)["s2"]) == (1, 0, "s1")


def test_copilot_gives_answers_reasons_and_subagents_to_their_speakers(archive, user):
    ask = {"toolCallId": "q", "name": "ask_user", "arguments": {"question": "Which?", "choices": ["Old"]}}
    events = [
        copilot_event(7, "user.message", content="<skill-context/>", source="skill-pdf"),
        copilot_event(8, "assistant.message", toolRequests=[ask]),
        copilot_event(9, "human_response.recorded", toolCallId="q", response={"answer": "New"}),
        copilot_event(10, "tool.execution_complete", toolCallId="q", result={"content": "User responded: New"}),
        copilot_event(11, "permission.completed", result={"feedback": "not there"}),
        copilot_event(12, "assistant.message", content="found it") | {"agentId": "a"},
    ]
    append(homes.copilot(user), lines(*events))
    assert later(archive, "chat:copilot/local/s1") == [
        ("assistant", "Which?\nOld"),
        ("user", "New"),
        ("user", "not there"),
    ]
    assert parents(archive) == {"s1": None, "agent-s1-a": "s1"}
    assert "Till: slow" in [one.title for one in archive.chats()]


def test_a_hermes_compaction_doubles_nothing_and_steering_is_the_users(archive, user):
    steered = "ok\n\n[OUT-OF-BAND USER MESSAGE — from the user]\nuse b-trees\n[/OUT-OF-BAND USER MESSAGE]"
    rows = [
        homes.hermes_row(50, "user", PROMPT),
        homes.hermes_row(50, "user", "[CONTEXT COMPACTION — REFERENCE ONLY] so far"),
        homes.hermes_row(50, "assistant", ANSWER),
        homes.hermes_row(60, "tool", steered, tool_call_id="c2"),
        homes.hermes_row(70, "user", "[System note: a new day]\n\n" + PROMPT),
        homes.hermes_row(80, "user", "\0json:" + json.dumps([text("and this")])),
    ]
    database(homes.hermes(user), "", messages=rows)
    assert later(archive) == [("user", "use b-trees"), ("user", PROMPT), ("user", "and this")]


def test_goose_joins_chunks_and_survives_a_compaction(archive, user):
    path = homes.goose(user)
    chunks = [(None, "m9", "s1", "assistant", json.dumps([text(words)]), MARCH + 9) for words in ("Do", "ne")]
    database(path, "", messages=chunks)
    assert later(archive) == [("assistant", "Done")]
    summary = (None, "m10", "s1", "user", json.dumps([text("so far")]), MARCH + 10, {"userVisible": False})
    database(path, "UPDATE messages SET id = id + 100; ALTER TABLE messages ADD metadata_json", messages=[summary])
    assert later(archive) == [("assistant", "Done")]


def test_kimi_tells_the_users_words_from_injections(archive, user):
    rejection = 'Tool "Bash" was not run because the user rejected the approval request. Reason: too wide'
    records = [
        homes.kimi_message(7, "plan mode is on", origin={"kind": "injection"}),
        kimi_step(8, "tool.call", toolCallId="p", name="ExitPlanMode", args={}, display={"plan": "1. Index"}),
        kimi_step(9, "tool.result", toolCallId="p", result={"output": rejection}),
    ]
    append(homes.kimi(user), lines(*records))
    assert later(archive) == [("assistant", "1. Index"), ("user", "too wide")]


def test_a_session_that_kimi_code_took_over_adds_only_its_new_turns(archive, user):
    old, folder = homes.kimi_cli(user).parent, user / ".kimi-code/sessions/wd/ses_s1"
    write(folder / "state.json", {"custom": {"kimi_cli_session_id": "s1", "kimi_cli_source_path": str(old)}})
    write(folder / "agents/main/wire.jsonl", lines(homes.kimi_message(None, PROMPT), homes.kimi_message(9, "go on")))
    archive.ingest()
    assert (said(archive, "chat:kimi/local/ses_s1"), parents(archive)["ses_s1"]) == ([("user", "go on")], "s1")


def test_what_grok_rewinds_stays_beside_what_follows(archive, user):
    path = homes.grok(user)
    archive.ingest()
    write(path, lines(grok_update(60, "user_message_chunk", content=text("again"))))
    assert later(archive) == [("user", "again")]


def test_an_edited_amp_prompt_does_not_replace_the_first(archive, user):
    path = homes.amp(user)
    archive.ingest()
    edited = {"role": "user", "content": [text("again")], "meta": {"sentAt": MS + 60_000}}
    write(path, json.loads(path.read_text("utf-8")) | {"messages": [edited]})
    assert later(archive) == [("user", "again")]


def test_roo_finds_feedback_in_what_the_model_was_sent(archive, user):
    path = homes.roo_sent(user)
    denied = {"type": "tool_result", "tool_use_id": "c2", "content": '{"status":"denied","feedback":"not there"}'}
    answer = [text("[ask_followup_question for 'Which?'] Result:"), text("<answer>\nNew\n</answer>")]
    read = [text("[read_file for 'a'] Result:"), text("<file>\n<task>not mine</task></file>")]
    write(
        path,
        [*json.loads(path.read_text("utf-8")), *({"role": "user", "content": c} for c in ([denied], answer, read))],
    )
    assert later(archive) == [("user", "not there"), ("user", "New")]


def test_droid_gives_questions_and_answers_to_their_speakers(archive, user):
    ask = {"type": "tool_use", "id": "q", "name": "AskUser", "input": {"questionnaire": "1. [question] Which?"}}
    result = {"type": "tool_result", "tool_use_id": "q", "content": "1. [question] Which?\n[answer] New"}
    messages = [
        {"role": "assistant", "content": [ask]},
        {"role": "user", "content": [result]},
        {"role": "user", "content": "go on", "visibility": "llm_only"},
    ]
    records = [
        {"type": "message", "id": n, "timestamp": iso(MARCH + n), "message": m} for n, m in enumerate(messages, 7)
    ]
    append(homes.droid(user), lines(*records))
    assert later(archive) == [("assistant", "1. [question] Which?"), ("user", "New")]


def test_a_crush_answer_that_grows_in_its_row_keeps_its_ref_and_a_bad_row_costs_no_other(archive, user):
    path = homes.crush(user)
    archive.ingest()
    bad = ("m9", "s1", "user", b"[\xff", MARCH + 9, MARCH + 9)
    database(path, "UPDATE messages SET parts = replace(parts, 'add it', 'add it now')", messages=[bad])
    assert archive.ingest().changed == 1
    assert said(archive) == [("user", PROMPT), ("assistant", f"{ANSWER} now")]


def test_aider_has_a_chat_for_each_run_which_a_move_does_not_double(archive, user):
    path = homes.aider(user)
    empty = "\n# aider chat started at 2026-03-15 09:00:00\n\n> Aider v1  \n"
    asked = "\n# aider chat started at 2026-03-16 09:00:00\n\n#### /ask heron?  \n\n#### heron?  \n\nA bird.\n\n"
    append(path, empty + asked)
    archive.ingest()
    assert (len(archive.chats()), found(archive, "heron")) == (2, ["/ask heron?"])
    path.parent.rename(user / "code/store")
    assert archive.ingest().added == 0


def test_aider_is_looked_for_deeper_where_it_has_run_but_not_in_guarded_folders(user, monkeypatch):
    def projects():
        return [place.root.relative_to(user).parts[0] for place in registry.adapter_of("aider").places()]

    for folder in ("deep/er", "node_modules", "Documents"):
        homes.aider(user / folder)
    assert projects() == []
    (user / ".aider").mkdir()
    assert projects() == ["Documents", "deep"]
    monkeypatch.setattr(sys, "platform", "darwin")
    assert projects() == ["deep"]


def test_the_watcher_takes_in_tools_that_appear_while_it_runs(lorelog, archive, user):
    lorelog.start("watch")
    for layout in (
        homes.aider,
        homes.crush,
        homes.hermes,
        homes.openclaw_database,
        homes.vscode_log,
        homes.antigravity,
    ):
        layout(user)
    eventually(lambda: len(found(archive, "index missing")) == 6)
    append(user / "code/shop/.aider.chat.history.md", "\n#### heron  \n")
    eventually(lambda: found(archive, "heron"))


def test_an_edit_in_vs_code_is_kept_where_its_call_has_only_a_caption(archive, user):
    call = {"kind": "toolInvocationSerialized", "toolId": "copilot_applyPatch", "invocationMessage": "Using a patch"}
    edit = {"kind": "textEditGroup", "uri": {"path": "/code/shop/till.py"}, "edits": [[{"text": "heron = 1"}]]}
    request = {"requestId": "r1", "message": {"text": PROMPT}, "response": [call, edit]}
    write(homes.vscode(user), {"version": 3, "sessionId": "s1", "creationDate": MARCH, "requests": [request]})
    archive.ingest()
    ((deed,),) = [session.actions for session in archive.work.blame("till.py").sessions]
    assert "heron = 1" in archive.show(deed.ref).text
