"""The hook as a tool runs it: it gives the brief or nothing, never fails, and is not imported again."""

import json
import subprocess

import pytest
from originals import claude_session, codex_said, lines, rollout, turn, write

from lorelog.eventlog import locks
from lorelog.eventlog.dialogue import QUOTED_END, QUOTED_MARK
from lorelog.tools.capture import service
from lorelog.tools.home.layout import Home

ASKED, KEY = "Mend the pelican's cart", "sk-" + "a1B2" * 8
SHOP = {"cwd": "/code/shop"}


@pytest.fixture
def worked(archive, user):
    claude_session(user, turn(1, "user", f"{ASKED} with {KEY}"))
    archive.ingest()
    return archive


def words(home, *more, client="codex"):
    return service.hook_command(Home(home), client, "context", *more)


def brief(home, told=SHOP, *more, client="codex", **options):
    given = told if isinstance(told, bytes) else json.dumps(told).encode()
    done = subprocess.run(words(home, *more, client=client), input=given, capture_output=True, timeout=60, **options)
    assert (done.returncode, done.stderr) == (0, b"")
    return json.loads(done.stdout)["context"] if done.stdout else ""


def test_the_brief_is_masked_and_within_the_clients_share(worked, lorelog, home):
    lorelog("clients", "deny", "pi", "--source", "claude-code")
    assert ASKED in (text := brief(home)) and KEY not in text
    assert brief(home, client="pi") == brief(home, {"cwd": "/code/other"}) == ""


@pytest.mark.parametrize(
    ("told", "is_given"),
    [
        *(({"source": source}, True) for source in ("startup", "new", "clear", "compact")),
        ({"source": "resume"}, False),
        ({"cwd": "", "workspace_roots": ["/code/shop"]}, True),
        ({"cursor_version": "3"}, False),
        ({"extra": {"is_first_turn": True, "platform": "cli"}}, True),
        ({"extra": {"is_first_turn": False, "platform": "cli"}}, False),
        ({"extra": {"is_first_turn": True, "platform": "telegram"}}, False),
    ],
)
def test_only_the_users_new_session_gets_it(told, is_given, worked, home):
    assert (ASKED in brief(home, SHOP | told)) == is_given


def test_a_hook_that_runs_with_every_prompt_gives_it_once(worked, home):
    given = [bool(brief(home, SHOP | {"session_id": session}, "once")) for session in "aaba"]
    assert given == [True, False, True, False]


@pytest.mark.parametrize("told", [b"", b"not json", b"[1]", b"\xff", b"{}"])
def test_without_a_folder_it_takes_its_own(told, archive, home, user, tmp_path):
    archive.ingest(claude_session(user, turn(1, "user", ASKED, cwd=str(tmp_path))))
    assert ASKED in brief(home, told, cwd=tmp_path)


@pytest.mark.parametrize("told", [b"", json.dumps(SHOP).encode()])
def test_it_does_not_wait_for_stdin_to_close(told, worked, home):
    with subprocess.Popen(words(home), stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0) as hook:
        hook.stdin.write(told)
        assert (hook.wait(60), b"pelican" in hook.stdout.read()) == (0, bool(told))


def test_it_makes_no_home(home):
    assert brief(home, SHOP | {"session_id": "a"}, "once") == brief(home) == "" and not home.exists()


def test_broken_settings_and_odd_input_give_nothing(worked, home):
    assert brief(home, {"cwd": 5}) == brief(home, SHOP, "once") == ""
    write(home / "config.toml", "[clients")
    assert brief(home) == ""


def test_it_gives_up_on_an_index_that_is_being_rebuilt(worked, lorelog, home, monkeypatch):
    worked.close()
    for path in (home / "index").glob("lorelog.db*"):
        path.unlink()
    with locks.hold(Home(home).lock("index")), monkeypatch.context() as usual:
        usual.delenv("LORELOG_HOOK_SECONDS")
        assert brief(home) == ""
    assert lorelog.json("rebuild", "--check")["ok"] and ASKED in brief(home)


def test_it_loads_neither_the_command_line_nor_the_facade(worked, home):
    python, *rest = words(home)
    done = subprocess.run([python, "-X", "importtime", *rest], input=json.dumps(SHOP), capture_output=True, text=True)
    loaded = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "apsw" in loaded and loaded.isdisjoint({"click", "lorelog.tools.archive", "lorelog.tools.setup"})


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
