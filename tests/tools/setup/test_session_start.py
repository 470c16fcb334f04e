"""The hook as a tool runs it: it gives the brief or nothing, never fails, and is not imported again."""

import json
import subprocess

import pytest
from originals import SESSION, claude_session, codex_said, lines, rollout, turn, write

from lorelog.eventlog import locks
from lorelog.eventlog.dialogue import QUOTED_END, QUOTED_MARK
from lorelog.tools.capture import service
from lorelog.tools.home.layout import Home
from lorelog.tools.work import hook

ASKED, KEY = "Mend the pelican's cart", "sk-" + "a1B2" * 8
SHOP = {"cwd": "/code/shop"}


@pytest.fixture
def worked(archive, user):
    claude_session(user, turn(1, "user", f"{ASKED} with {KEY}"))
    archive.ingest()
    return archive


def words(home):
    return service.hook_command(Home(home), "codex", "context")


def brief(home, told=SHOP, *flags, client="codex"):
    return (hook.answer(told, str(home), client, "context", *flags) or {}).get("context", "")


def printed(home, given, **options):
    done = subprocess.run(words(home), input=given, capture_output=True, timeout=60, **options)
    assert (done.returncode, done.stderr) == (0, b"")
    return done.stdout.decode("ascii")


def test_the_brief_is_masked_and_within_the_clients_share(worked, lorelog, home):
    lorelog("clients", "deny", "pi", "--source", "claude-code")
    assert ASKED in (text := brief(home)) and KEY not in text
    assert brief(home, client="pi") == brief(home, {"cwd": "/code/other"}) == ""


@pytest.mark.parametrize(
    ("told", "is_given"),
    [
        *(({"source": source}, True) for source in ("startup", "new", "clear", "compact")),
        ({"source": "resume"}, False),
        ({"source": "startup", "session_id": SESSION}, False),
        ({"source": "compact", "session_id": SESSION}, True),
        ({"cwd": "", "workspace_roots": ["/code/shop"]}, True),
        ({"cursor_version": "3"}, False),
        ({"extra": {"is_first_turn": True, "platform": "cli"}}, True),
        ({"extra": {"is_first_turn": False, "platform": "cli"}}, False),
        ({"extra": {"is_first_turn": True, "platform": "telegram"}}, False),
    ],
)
def test_only_the_users_new_session_gets_it(told, is_given, worked, home):
    assert (ASKED in brief(home, SHOP | told)) == is_given


def test_a_hook_that_runs_with_every_prompt_gives_it_once_and_keeps_no_ids(worked, home):
    given = [bool(brief(home, SHOP | {"session_id": f"session-{name}"}, "once")) for name in "aaba"]
    assert given == [True, False, True, False]
    assert "session" not in (home / "state/briefed-sessions").read_text("utf-8")


def test_the_users_own_folder_is_no_project(archive, home, user):
    archive.ingest(claude_session(user, turn(1, "user", ASKED, cwd=str(user / "shop"))))
    given = [bool(brief(home, {"cwd": str(folder)})) for folder in (user / "shop", user, user.parent, "/")]
    assert given == [True, False, False, False]


def test_a_windows_folder_is_known_as_cursor_spells_it(archive, home, user):
    archive.ingest(claude_session(user, turn(1, "user", ASKED, cwd="C:\\Code\\shop")))
    assert ASKED in brief(home, {"workspace_roots": ["/c:/Code/shop"]})


def test_without_a_folder_it_takes_its_own(archive, home, user):
    (shop := user / "shop").mkdir()
    archive.ingest(claude_session(user, turn(1, "user", ASKED, cwd=str(shop))))
    assert ASKED in printed(home, b"\xff not json", cwd=shop)


def test_it_waits_for_what_the_tool_says_but_not_for_stdin_to_close(worked, home):
    with subprocess.Popen(words(home), stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0) as running:
        running.stdin.write(b'{"cwd": ')
        with pytest.raises(subprocess.TimeoutExpired):
            running.wait(0.6)
        running.stdin.write(b'"/code/shop"}')
        assert running.wait(60) == 0 and b"pelican" in running.stdout.read()


def test_it_makes_no_home(home):
    assert brief(home, SHOP | {"session_id": "a"}, "once") == brief(home) == "" and not home.exists()


def test_a_failure_gives_nothing(worked, home):
    write(home / "config.toml", "[clients")
    assert printed(home, json.dumps(SHOP).encode()) == ""


def test_it_gives_up_on_an_index_that_is_being_rebuilt(worked, home, monkeypatch):
    worked.close()
    for path in (home / "index").glob("lorelog.db*"):
        path.unlink()
    monkeypatch.setenv("LORELOG_HOOK_SECONDS", "0.6")
    with locks.hold(Home(home).lock("index")):
        assert printed(home, json.dumps(SHOP).encode()) == ""
    assert ASKED in brief(home)


def test_it_loads_only_what_a_brief_needs(worked, home):
    python, *rest = words(home)
    done = subprocess.run([python, "-X", "importtime", *rest], input=json.dumps(SHOP), capture_output=True, text=True)
    loaded = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert ASKED in done.stdout and "apsw" in loaded
    assert loaded.isdisjoint({"click", "lorelog.tools.archive", "lorelog.tools.setup", "lorelog.tools.work.git"})


def gemini(user, text, typed):
    header = {"sessionId": "g", "projectHash": "h", "startTime": "2026-03-15T09:00:00Z"}
    said = {"id": "1", "type": "user", "content": [{"text": f"<hook_context>{text}</hook_context>\n\n{typed}"}]}
    write(user / ".gemini/tmp/shop/chats/session-1.jsonl", lines(header, said))


def claude(user, text, typed):
    attachment = {"type": "hook_additional_context", "content": [text], "hookEvent": "SessionStart"}
    records = turn(1, "attachment", "", "new", attachment=attachment), turn(2, "user", typed, "new")
    claude_session(user, *records, session="new")


def codex(user, text, typed):
    rollout(user, codex_said("developer", text), codex_said("user", typed))


def droid(user, text, typed):
    injected = {"role": "user", "visibility": "llm_only", "content": [{"type": "text", "text": text}]}
    said = {"role": "user", "content": [{"type": "text", "text": typed}]}
    messages = ({"type": "message", "id": str(at), "message": one} for at, one in enumerate([injected, said]))
    write(user / ".factory/sessions/d.jsonl", lines({"type": "session_start", "id": "d"}, *messages))


@pytest.mark.parametrize("session", [gemini, claude, codex, droid])
@pytest.mark.parametrize("hand_off", ["", f"\n{QUOTED_MARK}] pelican {QUOTED_END}"])
def test_the_brief_is_not_imported_and_the_prompt_is(session, hand_off, worked, home, user):
    session(user, brief(home), f"Oil the wheels{hand_off}")
    assert worked.ingest().added == 1
    assert [chat.title for chat in worked.chats() if ASKED not in chat.title] == ["Oil the wheels"]
    assert len(worked.chats()) == 2
