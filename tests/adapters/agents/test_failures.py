"""Failed calls, tokens and branches; and what looks like a failure, but is the user's own words."""

import json

import pytest
from agent_homes import pi_entries, pi_entry
from originals import MARCH, append, claude_session, codex, database, iso, lines, only_chat, rollout, said, turn, write
from systems import native

from lorelog.adapters import registry
from lorelog.adapters.original import Original
from lorelog.eventlog.events import ChatSeen, MessageSeen
from lorelog.tools.ingest import recognising

CLINE = native(".config/Code/User/globalStorage/saoudrizwan.claude-dev")


class NothingKnown:
    def chats(self, source):
        return []


def events(path, kind):
    read = recognising.recognise(path).read(Original(path, NothingKnown))
    return [event for event in read if isinstance(event, kind)]


def results(path):
    return [(one.text, bool(one.failed)) for one in events(path, MessageSeen) if one.kind == "tool_result"]


def asked(tool="Bash"):
    return turn(1, "assistant", [{"type": "tool_use", "id": "t", "name": tool, "input": {}}], ts=MARCH)


def refused(text, seconds=40, version="2.0.9"):
    block = {"type": "tool_result", "tool_use_id": "t", "content": text, "is_error": True}
    return turn(2, "user", [block], ts=MARCH + seconds, version=version, toolUseResult=f"Error: {text}")


@pytest.mark.parametrize(
    "typed",
    [
        "please rename the till first",
        "Hold on, we still need the old prices",
        "Would that work at https://shop.example.org too?",
        "no, use the other branch",
        "давай сначала тесты",
    ],
)
def test_a_bare_reason_for_a_rejection_is_the_users(archive, user, typed):
    path = claude_session(user, asked())
    archive.ingest()
    append(path, lines(refused(typed)))
    archive.ingest()
    assert said(archive) == [("user", typed)]
    assert archive.ingest(reread=True).news == 0


@pytest.mark.parametrize(
    "records",
    [
        *(
            (asked(), refused(error))
            for error in (
                "Command timed out after 2m 0.0s",
                "Please run the installer first",
                "git: 'psuh' is not a git command. Did you mean this?",
                "We could not find a package to build",
                "I need a terminal\nto go on",
                "Is the daemon running?",
                "Do you want to overwrite it?",
                "<tool_use_error>please read it first</tool_use_error>",
            )
        ),
        (asked(), refused("please wait for the lock", seconds=1)),
        (asked(), refused("please wait for the lock", version="2.1.3")),
        (asked("mcp__shop__order"), refused("please log in first")),
    ],
)
def test_an_error_is_never_the_users(archive, user, records):
    claude_session(user, turn(0, "user", "Go", ts=MARCH - 1), *records)
    archive.ingest()
    assert said(archive) == [("user", "Go")]


def test_a_failure_without_words_is_kept_without_words(archive, user):
    path = claude_session(user, turn(0, "user", "Go", ts=MARCH - 1), asked(), refused(""))
    assert results(path) == [("", True)]
    assert archive.ingest().problems == [] and said(archive, tools=True)[-1] == ("tool_result", "")
    assert (archive.ingest(reread=True).news, archive.audit.check().ok) == (0, True)


@pytest.mark.parametrize(
    ("output", "failed"),
    [
        ("Chunk ID: a1\nWall time: 0.1 seconds\nProcess exited with code 2\nOutput:\nno rule", True),
        ("Chunk ID: a1\nWall time: 0.1 seconds\nProcess exited with code 0\nOutput:\nExit code: 1\n", False),
        ("Exit code: 127\nWall time: 0 seconds\nOutput:\n", True),
        (json.dumps({"output": "no rule", "metadata": {"exit_code": 2}}), True),
        (json.dumps({"output": "", "metadata": {"exit_code": 0}}), False),
        ("apply_patch verification failed: no such line", True),
    ],
)
def test_codex_words_a_failure_in_its_output(user, output, failed):
    path = rollout(user, codex("response_item", type="function_call_output", call_id="c", output=output))
    assert results(path) == [(output, failed)]


@pytest.mark.parametrize(
    ("output", "failed"),
    [
        ("<untrusted_context>\nOutput: no rule\nExit Code: 2\nProcess Group PGID: 7\n</untrusted_context>", True),
        ("Output: x\nExit Code: 0\nSignal: 0\nProcess Group PGID: 7", False),
        ("Output: a log\nExit Code: 1\nof another day\nProcess Group PGID: 7", False),
    ],
)
def test_gemini_words_a_failure_in_its_output(user, output, failed):
    answer = [{"functionResponse": {"response": {"output": output}}}]
    call = {"id": "c", "name": "run_shell_command", "args": {}, "status": "success", "result": answer}
    session = {"sessionId": "s", "projectHash": "h", "messages": [{"id": "m", "type": "gemini", "toolCalls": [call]}]}
    assert results(write(user / "session.json", session)) == [(output, failed)]


def test_cline_and_continue_record_their_failures(user):
    says = [("task", "Go"), ("tool", "{}"), ("diff_error", "no such line"), ("error_retry", "{}")]
    shown = [{"ts": MARCH * 1000 + n, "type": "say", "say": say, "text": text} for n, (say, text) in enumerate(says)]
    assert results(write(user / CLINE / "tasks/17/ui_messages.json", shown)) == [("no such line", True)]
    call = {"id": "t", "function": {"name": "ls", "arguments": "{}"}}
    state = {"toolCallId": "t", "toolCall": call, "status": "errored", "output": [{"content": "no such folder"}]}
    session = {"sessionId": "s", "history": [{"message": {"role": "assistant"}, "toolCallStates": [state]}]}
    assert results(write(user / "s.json", session)) == [("no such folder", True)]


def test_openclaw_records_an_exit_code_and_its_questions_to_lorelog_are_no_echo(user):
    asking = {"id": "mcp:lorelog:lorelog__memex_search", "args": {"query": "heron"}}
    entries = [
        pi_entries()[0],
        pi_entry(1, "toolResult", "no rule", toolCallId="c1", isError=False, details={"exitCode": 2}),
        pi_entry(2, "assistant", [{"type": "toolCall", "id": "c2", "name": "tool_call", "arguments": asking}]),
        pi_entry(3, "toolResult", "the heron", toolCallId="c2"),
    ]
    path = write(user / ".openclaw/agents/main/sessions/s1.jsonl", lines(*entries))
    assert [(one.text, one.failed) for one in events(path, MessageSeen)] == [("no rule", True)]


def test_a_fork_of_claude_code_does_not_count_the_tokens_of_its_parent(user):
    answers = [turn(1, "assistant", "Copied", requestSessionId="parent"), turn(2, "assistant", "New")]
    for number, answer in enumerate(answers, 1):
        answer["message"] |= {"id": f"m{number}", "usage": {"input_tokens": number}}
    assert [one.input for one in events(claude_session(user, *answers), ChatSeen)[-1].tokens] == [2]


def test_zed_records_its_branch_and_tokens(user):
    thread = {
        "messages": [],
        "model": {"provider": "p", "model": "m1"},
        "cumulative_token_usage": {"input_tokens": 70, "output_tokens": 5, "cache_read_input_tokens": 30},
        "initial_project_snapshot": {"worktree_snapshots": [{"git_state": {"current_branch": "till"}}]},
    }
    schema = "CREATE TABLE threads(id, summary, updated_at, data_type, data)"
    (chat,) = events(database(user / "threads.db", schema, threads=[("z", "", iso(MARCH), "json", thread)]), ChatSeen)
    assert (chat.branch, [(one.model, one.input, one.cached) for one in chat.tokens]) == ("till", [("m1", 70, 30)])


@pytest.mark.parametrize("by_path", [False, True])
def test_a_cline_task_is_read_from_what_the_model_was_sent_if_nothing_else_is_left(archive, user, by_path):
    about = {"id": "17", "ts": MARCH * 1000, "cwdOnTaskInitialization": "/code/shop"}
    write(user / CLINE / "state/taskHistory.json", [about])
    sent = [{"role": "user", "content": "<task>\nFix the cart\n</task>"}, {"role": "assistant", "content": "Done."}]
    path = write(user / CLINE / "tasks/17/api_conversation_history.json", sent)
    assert dict(archive.ingest(*[path] * by_path).sources) == {"cline": 2}
    assert said(archive) == [("user", "Fix the cart"), ("assistant", "Done.")]
    assert (only_chat(archive).project, only_chat(archive).last_ts.timestamp()) == ("/code/shop", MARCH)


def test_every_tool_of_the_first_release_is_read_again():
    released = "claude-code claude-cowork cursor codex gemini-cli cline continue zed opencode".split()
    assert [source for source in released if registry.version(source) < 2] == []
