import pytest
from originals import SESSION, claude_session, found, said, turn

from lorelog.adapters.agents import wrappers
from lorelog.eventlog import refs
from lorelog.eventlog.dialogue import QUOTED_MARK

REMINDER = "<system-reminder>be brief</system-reminder>"


@pytest.mark.parametrize(
    "prompt",
    [
        "We send <user_query>a question</user_query> and lose the rest.",
        "<user_query>a question</user_query> is what we send",
        "Why is there a <system-reminder>note</system-reminder> in my log?",
        "<ide_selection>x</ide_selection> is a tag of yours",
        "It looks so:\n```\n<environment_context>\nbash\n</environment_context>\n```",
        "<command-name>/clear</command-name> shows up in titles",
        "Strip every `<system-reminder>` from it",
    ],
)
def test_a_prompt_that_mentions_a_tag_is_kept_whole(archive, user, prompt):
    claude_session(user, turn(1, "user", prompt), turn(2, "user", f"{prompt}\n{REMINDER}"))
    archive.ingest()
    assert said(archive, tools=True) == [("user", prompt), ("context", REMINDER), ("user", prompt)]
    assert wrappers.split_query(prompt) == (prompt, "")
    assert wrappers.split_query(f"<user_query>\n{prompt}\n</user_query>") == (prompt, "")


def ran(user, command, output):
    commands = {"a": command, "b": "date"}
    calls = [{"type": "tool_use", "id": key, "name": "Bash", "input": {"command": commands[key]}} for key in "ab"]
    outputs = {"a": output, "b": "Saturday"}
    results = [{"type": "tool_result", "tool_use_id": key, "content": outputs[key]} for key in "ab"]
    claude_session(user, turn(1, "assistant", calls), turn(2, "user", results))


@pytest.mark.parametrize(
    "command",
    [
        "lorelog search pelican && make test",
        "make test\nlorelog brief pelican",
        "git commit -m 'Explain lorelog search pelican'",
        "lorelog search pelican | python report.py",
        'lorelog search "$(make pelican)"',
    ],
)
def test_a_command_that_does_more_than_ask_lorelog_is_kept_and_shifts_no_ref(archive, user, command):
    ran(user, command, f"{QUOTED_MARK}] 3 herons failed")
    archive.ingest()
    assert [len(found(archive, word, tools=True)) for word in ("pelican", "herons")] == [1, 1]
    first_result = refs.short_id(turn(2, "user", "")["uuid"], "tool", "tool_result", 1)
    assert archive.show(f"msg:claude-code/local/{SESSION}/{first_result}").text == "Saturday"


@pytest.mark.parametrize(
    "command",
    [
        "cd /code && lorelog search 'pelican; heron' 2>&1 | head -5",
        "TZ=UTC ~/.local/bin/lorelog --home '/my home' show pelican; lorelog recent",
    ],
)
def test_a_command_that_only_asks_lorelog_is_not_echoed(archive, user, command):
    ran(user, command, "a pelican")
    archive.ingest()
    assert found(archive, "pelican", tools=True) == []
