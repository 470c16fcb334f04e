"""How a thing was run, what was done after an error, and what the user decided."""

import json

import msgspec
import pytest
from originals import codex, codex_said, rollout
from work import Work

from lorelog import Archive
from lorelog.eventlog import reader
from lorelog.eventlog.events import MessageSeen
from lorelog.projections.text import calls, prompts

ERROR = "Exit code 1\n  File \"/code/shop/a.py\", line 7\nKeyError: E42 'tax' in /tmp/x1/rates.json at 12"


def write_work(user):
    work = Work(user).ask("Test it").run("pytest -x", ERROR, failed=True).say("The rate is missing")
    work.run("grep -r KeyError .").edit("rates.json").run("pytest -x", "3 passed").run("ls", "pytest.ini").run(
        "git add tests/pytest.py"
    )
    work.commit("3fa85f6", "Make pytest pass").reject("Bash", {"command": "pytest --slow"}, "Слишком долго")
    work.reject("ExitPlanMode", {"plan": "Rewrite it all"}, "Only the cart")
    work.call("ExitPlanMode", {"plan": "Rewrite the cart"}, "User has approved your plan.")
    answered = 'User has answered your questions: "Which store?"="SQLite". You can now continue with them.'
    work.call("AskUserQuestion", {"questions": [{"question": "Which store?"}]}, answered)
    work.reject("Edit", {"file_path": "/code/shop/a.py"}).ask("Leave that file alone")
    work.call("ExitPlanMode", {"plan": "Then the till"}, None).save()


@pytest.fixture(params=["today", "from the calls alone"])
def work(request, archive, user, home, tmp_path):
    """The first release stored neither a result's call and status, nor the words inside calls."""
    write_work(user)
    archive.ingest()
    if request.param == "today":
        yield archive.work
        return
    stored = [one for one in reader.newest_first(home / "log") if not getattr(one, "text", "").startswith("Rewrite")]
    with Archive(tmp_path / "old") as old:
        for event in reversed(stored):
            if not isinstance(event, MessageSeen):
                old.store.append([event])
            elif not (event.kind == "text" and event.reply_to):
                old.store.append([msgspec.structs.replace(event, reply_to="", failed=None)])
        yield old.work


def test_a_program_s_runs_are_not_its_mentions(work):
    runs = work.commands("pytest").commands
    assert [(run.command, bool(run.failed)) for run in runs] == [("pytest -x", False), ("pytest -x", True)]
    assert work.commands("tests").commands == work.commands("тесты").commands == runs
    assert [run.ref for run in work.commands(failed=True).commands] == [runs[1].ref]
    assert (work.commands("pytest", limit=1).next_offset, work.commands("cargo").commands) == (1, [])


@pytest.mark.parametrize(
    "pasted",
    ["KeyError", "Traceback\n  File b.py\nKeyError: E42 'tax' in /tmp/y/rates.json at 99", "tax keyerror", "E42"],
)
def test_an_error_leads_to_what_was_done_next(work, pasted):
    (run,) = work.commands(pasted).commands
    assert (run.command, run.output) == ("pytest -x", ERROR.splitlines()[-1])
    sequel = [("said", "The rate is missing"), ("command", "grep -r KeyError ."), ("edit", "/code/shop/rates.json")]
    assert [(step.action, step.text) for step in run.next] == [*sequel, ("command", "pytest -x")]


def test_plans_answers_and_rejections(work):
    found = work.decisions().decisions[::-1]
    assert [(one.kind, one.text, one.outcome, one.about) for one in found] == [
        ("rejection", "Слишком долго", "rejected", "pytest --slow"),
        ("plan", "Rewrite it all", "rejected", None),
        ("rejection", "Only the cart", "rejected", "Rewrite it all"),
        ("plan", "Rewrite the cart", "accepted", None),
        ("answer", "SQLite", None, "Which store?"),
        ("rejection", "", "rejected", "Edit a.py"),
        ("plan", "Then the till", None, None),
    ]
    assert (found[1].reason, found[5].next.text) == ("Only the cart", "Leave that file alone")
    assert [one.text for one in work.decisions("which stores").decisions] == ["SQLite"]


def test_a_plan_of_codex_and_a_command_of_the_user(archive, user):
    plan = codex_said("assistant", "Here.\n<proposed_plan>\nSplit the cart\n</proposed_plan>")
    rollout(user, codex_said("user", "Plan it"), plan, codex_said("user", "Implement the plan."))
    typed = Work(user).ask("<bash-input>make</bash-input>")
    typed.ask("<bash-stdout></bash-stdout><bash-stderr>sh: make: not found</bash-stderr>").save()
    archive.ingest()
    assert [(one.text, one.outcome) for one in archive.work.decisions().decisions] == [("Split the cart", "accepted")]
    assert [(run.command, run.by, run.failed) for run in archive.work.commands("not found").commands] == [
        ("make", "user", True)
    ]


def test_results_that_come_out_of_order_keep_their_calls(archive, user):
    work = Work(user).ask("Both").run("slow", None).run("quick", "fine")
    late = {"type": "tool_result", "tool_use_id": f"{work.id}/1", "content": "broke", "is_error": True}
    work.add("user", [late]).save()
    archive.ingest()
    assert archive.audit.sql("SELECT command, failed FROM commands ORDER BY ts").rows == [
        ["slow", True],
        ["quick", False],
    ]


def test_erased_work_is_gone_and_secrets_in_it_are_masked(archive, user, home):
    key = "ghp_" + "k" * 18 + "Zq7" * 6
    made = Work(user).ask("Deploy").run(f"deploy --token {key}").edit("heron.py", new=f"{'x' * 1985}\n{key}").save()
    archive.ingest()
    with Archive(home, client="agent") as agent:
        assert key[4:14] not in repr([agent.work.commands("deploy"), agent.work.blame("heron.py"), agent.brief()])
        assert agent.work.commands(key[:14]).commands == [] != archive.work.commands(key[:14]).commands
    archive.forgetting.erase(made.ref, confirmed=True)
    assert (archive.work.blame("heron.py").sessions, archive.work.commands().commands) == ([], [])
    assert archive.audit.check().ok


def test_a_command_is_found_by_what_the_agent_said_it_is_for(archive, user):
    work = Work(user).ask("Go").call("Bash", {"command": "pnpm dev", "description": "Start the server"})
    work.run("cat log", "dev server down").run("uv run mypy .").save()
    archive.ingest()
    for asked, command in {"dev server": "pnpm dev", "types": "uv run mypy ."}.items():
        assert [run.command for run in archive.work.commands(asked).commands] == [command]


def test_a_command_that_goes_on_running_ends_in_a_later_call(archive, user):
    def ran(number, name, arguments, state, printed=""):
        output = f"Chunk ID: a\nWall time: 9 seconds\nProcess {state}\nOutput:\n{printed}"
        yield codex("response_item", type="function_call", name=name, arguments=json.dumps(arguments), call_id=number)
        yield codex("response_item", type="function_call_output", output=output, call_id=number)

    rollout(
        user,
        codex_said("user", "Test it"),
        *ran("1", "exec_command", {"cmd": "cargo test"}, "running with session ID 71"),
        *ran("2", "exec_command", {"cmd": "git commit -m Slow"}, "running with session ID 72"),
        *ran("3", "write_stdin", {"session_id": 71}, "running with session ID 71"),
        *ran("4", "write_stdin", {"session_id": 72}, "exited with code 0", "[main 3fa85f6] Slow\n 1 file changed"),
        *ran("5", "write_stdin", {"session_id": 71}, "exited with code 101", "panicked at the till"),
    )
    work = Work(user, start=-99).ask("Build").run("make", "Command running in background with ID: b1")
    work.call("BashOutput", {"bash_id": "b1"}, "<status>failed</status>\n<exit_code>2</exit_code>")
    work.run("serve", "Command running in background with ID: b2").call("BashOutput", {"bash_id": "b2"}, "up").save()
    archive.ingest()
    ended = {run.command: run.failed for run in archive.work.commands().commands}
    assert ended == {"cargo test": True, "git commit -m Slow": False, "make": True, "serve": None}
    assert [run.command for run in archive.work.commands("panicked at the till").commands] == ["cargo test"]
    assert archive.audit.sql("SELECT hash FROM commits").rows == [["3fa85f6"]]


@pytest.mark.parametrize("is_in_one_file", [False, True])
def test_a_plan_that_is_accepted_for_a_new_session_is_not_rejected(archive, user, is_in_one_file):
    plan = "# Tax\n\nAdd the rates."
    old = Work(user).ask("Plan the tax").reject("ExitPlanMode", {"plan": plan + "\n"}).save()
    advice = "If you need specific details from before exiting plan mode, read the full transcript at: a.jsonl"
    new = old if is_in_one_file else Work(user, "two", start=50)
    new.ask(f"Implement the following plan:\n\n{plan}\n\n\n{advice}").say("Done").save()
    archive.ingest()
    for found in (archive.work.decisions(), archive.work.decisions(chat=old.ref), archive.work.brief()):
        assert [(one.kind, one.text.strip(), one.outcome) for one in found.decisions] == [("plan", plan, "accepted")]


def test_a_common_word_matches_no_decision(work):
    assert work.decisions("why the vite?").decisions == []
    assert work.decisions("what of the store?").notice is None


def test_the_first_release_kept_the_user_s_commands_in_their_tags():
    assert calls.typed("<bash-input> make test</bash-input>").command == "make test"
    assert prompts.is_for_the_tool("<bash-input>make</bash-input>") and prompts.is_for_the_tool("<bash-stderr>no")


def test_a_repository_without_sessions_shows_all_runs_and_no_word_of_a_filter(archive, user, lorelog, tmp_path):
    Work(user).ask("Test it").run("pytest -q").save()
    archive.ingest()
    (tmp_path / "other/.git").mkdir(parents=True)
    done = lorelog("commands", "pytest", cwd=tmp_path / "other")
    assert ("pytest -q" in done.stdout, done.stderr) == (True, "")
