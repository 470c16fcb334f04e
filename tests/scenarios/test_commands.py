"""The installed command, as a person or a script uses it."""

import os
import stat

import pytest
from originals import CREW, chat, claude_session, telegram, turn, write
from systems import WINDOWS, needs_posix, on_a_terminal


@pytest.fixture
def filled(lorelog, user, tmp_path):
    claude_session(user, turn(1, "user", "We decided on Postgres"))
    lorelog("import")
    lorelog("import", telegram(tmp_path / "result.json", chat(["pelican \x1b]0;owned\x07 \x9b2J", "=1+1", "heron"])))
    return lorelog


def test_import_then_search_gives_the_exact_words_with_date_and_ref(filled, home):
    (hit,) = filled.json("search", "deciding")["results"]
    assert (hit["snippet"], hit["ts"], hit["project"], hit["found_by"], hit["partial"]) == (
        "We decided on Postgres",
        "2026-03-14T09:00:01Z",
        "/code/shop",
        ["words"],
        False,
    )
    assert {"ref", "conversation_id", "source", "title", "author", "role", "matches", "attachments"} <= hit.keys()
    shown = filled("search", "deciding", "-heron").stdout
    assert "We decided on Postgres" in shown and "2026-03-14" in shown and hit["ref"] in shown
    assert filled.json("show", hit["ref"])["text"] == "We decided on Postgres"
    assert "does not prove" in filled.json("search", "zebra")["notice"]
    events = filled.json("log", "verify")["events"]
    assert (filled.json("import")["added"], filled.json("log", "verify")["events"]) == (0, events)
    if not WINDOWS:  # which has no POSIX modes
        assert {stat.S_IMODE(path.stat().st_mode) for path in [home, *home.rglob("*")]} == {0o600, 0o700}


def test_every_command_prints_for_people_and_as_one_json_document(filled, tmp_path):
    said, kai = "msg:telegram/1/77/1", "contact:telegram/1/2"
    task = filled.json("task", "add", "Call", "--due", "3d", "--about", kai, "--evidence", said)["ref"]
    commands = [
        "overview",
        "chats",
        "projects",
        "recent",
        "status",
        "doctor heron",
        "brief",
        "ask pelican",
        "sources list",
        "folders list",
        "mail list",
    ]
    commands += [
        "people list",
        "people choose",
        "tag list",
        "task list",
        "proposals list",
        "agents log",
        "agents report",
        "model status",
        "service status",
    ]
    commands += [
        "log show",
        "trash list",
        "secrets",
        f"show {CREW}",
        f"show {kai}",
        f"show {task}",
        f"history {said}",
        f"diff {said}",
    ]
    commands += [
        f"links {said}",
        f"tag add {said} x",
        f"task done {task}",
        f"archive {CREW} --undo",
        "organization add Acme --member " + kai,
    ]
    for command in commands:
        assert isinstance(filled.json(*command.split()), dict)
        printed = filled(*command.split()).stdout
        assert printed.strip() and not set(printed) & set("\x1b\x07\x9b"), command


@needs_posix("pseudo-terminals")
def test_a_terminal_gets_highlights_but_never_an_archived_control_sequence(filled):
    shown = on_a_terminal(filled.words("search", "pelican"))
    assert "\x1b[1mpelican" in shown and "\x1b]0" not in shown and "\\x1b]0;owned" in shown


@pytest.mark.parametrize(
    ("command", "code"),
    [
        ("show msg:none", 1),
        ("search a --since soon", 2),
        ("search a --sinec 3d", 2),
        ("search a --source telegrma", 2),
        ("import /no/such", 1),
        ("search a --by meaning", 1),
        ("search a --as-of 999", 2),
        ("sql DROP", 1),
    ],
)
def test_a_failure_names_its_cause_without_a_traceback(filled, command, code):
    done = filled(*command.split(), code=code)
    assert 0 < len((done.stdout + done.stderr).strip().splitlines()) <= 5


def test_a_broken_config_is_named(lorelog, home):
    write(home / "config.toml", "[clients.cursor]\nsorces = []\n")
    assert "sorces" in lorelog("search", "a", code=1).stderr


def test_sql_is_read_only_and_csv_holds_no_formula(filled, tmp_path):
    assert filled.json("sql", "SELECT source, count(*) FROM messages GROUP BY 1 ORDER BY 1")["rows"] == [
        ["claude-code", 1],
        ["telegram", 3],
    ]
    assert filled.json("sql", "SELECT count(*) FROM events WHERE type = 'message_seen' AND ts < now()")["rows"] == [[4]]
    assert filled("sql", "--csv", "SELECT text FROM messages WHERE text LIKE '=%'").stdout == "text\n'=1+1\n"
    for statement in (
        "DELETE FROM messages",
        f"COPY messages TO '{tmp_path}/out.csv'",
        f"FROM read_text('{tmp_path}/result.json')",
        "INSTALL httpfs",
    ):
        filled("sql", statement, code=1)
    assert not (tmp_path / "out.csv").exists()


def test_doctor_explains_an_empty_search_and_names_the_cure(filled):
    filled("archive", CREW)
    filled("sources", "disable", "codex")
    told = filled("doctor", "heron").stdout
    assert f"lorelog archive --undo {CREW}" in told and "lorelog sources enable codex" in told


def test_brief_quotes_where_a_project_stopped(filled):
    told = filled("brief", "--project", "shop").stdout
    assert "> We decided on Postgres" in told and "msg:claude-code/" in told and "heron" not in told


def test_the_demo_never_mixes_with_a_real_archive(filled, user):
    filled("demo", code=1)
    filled.home = user / "demo"
    assert "Postgres" in filled("demo").stdout
    assert (filled.json("import")["added"], filled.json("demo")["results"][0]["project"]) == (0, "/projects/bookings")


def test_the_shell_completes_commands(lorelog):
    asking = os.environ | {"_LORELOG_COMPLETE": "bash_complete", "COMP_WORDS": "lorelog sea", "COMP_CWORD": "1"}
    assert "search" in lorelog(env=asking).stdout
