"""What holds for every tool, in every way that it has stored its sessions."""

import json
import shutil
from contextlib import closing
from pathlib import Path

import agent_homes as homes
import apsw
import msgspec
import pytest
from agent_homes import ANSWER, OUTPUT, PROJECT, PROMPT, SOURCE_OF
from originals import MARCH, append, found, iso, lines, only_chat, said, traces, write
from systems import native

from lorelog import Archive
from lorelog.adapters import registry
from lorelog.adapters.original import Original
from lorelog.adapters.reading.records import loosely
from lorelog.eventlog.events import ChatSeen, MessageSeen
from lorelog.tools.ingest import recognising

DIALOGUE = [("user", PROMPT), ("assistant", ANSWER)]
IN_LINES = [
    *(homes.copilot, homes.vscode_log, homes.goose_file, homes.qwen_code, homes.pi, homes.kimi, homes.kimi_cli),
    *(homes.kimi_context, homes.openclaw, homes.hermes_file, homes.antigravity, homes.grok, homes.grok_history),
    homes.droid,
]
WITH_TOKENS = [homes.copilot, homes.aider, homes.qwen_code, homes.pi, homes.kimi, homes.roo, homes.openclaw_database]
WITH_TOKENS += [homes.grok, homes.amp, homes.droid]
WITHOUT_PROJECT = (homes.hermes_file, homes.hermes_snapshot)


def over(layouts):
    return pytest.mark.parametrize("layout", list(layouts), ids=lambda layout: layout.__name__)


@pytest.fixture(autouse=True)
def own_faults_raise(user, monkeypatch):
    monkeypatch.setenv("LORELOG_DEBUG", "1")


def events(layout, user):
    return list(registry.adapter_of(SOURCE_OF[layout]).read(Original(layout(user), lambda: None)))


@over(SOURCE_OF)
def test_a_session_is_found_on_its_own_and_read_word_for_word(layout, archive, user, home):
    layout(user)
    report = archive.ingest()
    assert (report.problems, dict(report.unknown), list(report.sources)) == ([], {}, [SOURCE_OF[layout]])
    assert said(archive) == DIALOGUE
    assert layout in WITHOUT_PROJECT or only_chat(archive).project.replace("\\", "/").endswith(PROJECT)
    assert traces("sk-hush", home) == []
    again = archive.ingest(reread=True)
    assert (again.added, again.changed) == (0, 0)


@over(layout for layout in SOURCE_OF if layout is not homes.aider)
def test_a_result_follows_its_call(layout, user):
    call, result = [one for one in events(layout, user) if isinstance(one, MessageSeen) and "tool" in one.kind]
    assert json.loads(call.text.partition(" ")[2]) == homes.ARGUMENTS
    assert (result.text, result.reply_to) == (OUTPUT, call.ref)
    assert result.failed or SOURCE_OF[layout] == "hermes" or layout in (homes.kimi_context, homes.grok_history)


@over(WITH_TOKENS)
def test_tokens_are_counted_with_the_cached_ones_apart(layout, user):
    (tokens,) = [one for one in events(layout, user) if isinstance(one, ChatSeen)][-1].tokens
    assert (tokens.input, tokens.output, tokens.cached) == (70, 5, 30)


@pytest.mark.parametrize(("forked", "counted"), [(-60, 1), (60, 0)])
def test_a_fork_does_not_count_the_tokens_of_its_parent(forked, counted, user):
    when = iso(MARCH + forked)
    grok, kimi = homes.grok(user), homes.kimi(user)
    append(grok, lines(homes.grok_update(6, "background_tasks", tasks=[])))
    write(grok.with_name("summary.json"), {"parent_session_id": "s0", "forked_at": when})
    write(kimi.parents[2] / "state.json", {"forkedFrom": "s0", "createdAt": when})
    for path in (grok, kimi):
        original = Original(path, lambda: None)
        *_, chat = recognising.recognise(path).read(original)
        assert (len(chat.tokens), original.unknown) == (counted, {})


@over(layout for layout in SOURCE_OF if layout not in WITHOUT_PROJECT)
def test_an_excluded_project_stays_out(layout, archive, user):
    layout(user)
    archive.sources.exclude(SOURCE_OF[layout], projects=["shop"])
    report = archive.ingest()
    assert report.added == 0 and report.excluded


@over(SOURCE_OF)
def test_a_named_file_and_a_copied_home_go_to_their_own_adapter(layout, archive, tmp_path):
    path = layout(tmp_path / "copy")
    assert list(archive.ingest(path).sources) == [SOURCE_OF[layout]]
    top = path.relative_to(tmp_path / "copy").parts[0]
    assert archive.ingest(tmp_path / "copy" / top).added == 0
    with Archive(tmp_path / "other") as other:
        assert list(other.ingest(tmp_path / "copy" / top).sources) == [SOURCE_OF[layout]]
        assert said(other) == DIALOGUE and not other.store.config.folders


@over(IN_LINES)
def test_keys_of_other_formats_inside_a_session_mislead_nobody(layout, tmp_path):
    path = layout(tmp_path / "copy")
    keys = "sessionId projectHash parentUuid uuid payload mapping author chat_messages source chat ts text record_type"
    append(path, lines({"type": "note", "input": dict.fromkeys(keys.split(), "response_item")}))
    assert recognising.recognise(path).source == SOURCE_OF[layout]


def test_no_original_of_another_tool_is_taken(tmp_path):
    originals = Path(__file__).parents[2] / "releases/originals"
    taken = [recognising.recognise(path) for path in originals.rglob("*") if path.is_file()]
    sources = {adapter.source for adapter in taken if adapter}
    assert {"claude-code", "cline", "cursor", "opencode"} <= sources and sources.isdisjoint(homes.LAYOUTS)


@over([*IN_LINES, homes.aider])
def test_a_file_that_is_read_while_it_grows_gives_each_message_once(layout, archive, user, tmp_path):
    path = layout(user)
    written = path.read_text("utf-8").splitlines(keepends=True)
    with Archive(tmp_path / "at-once") as at_once:
        at_once.ingest()
        whole = at_once.show(only_chat(at_once).ref, tools=True).messages
    write(path, "")
    for line in written:
        append(path, line)
        archive.ingest()
    grown = archive.show(only_chat(archive).ref, tools=True).messages
    assert [(one.ref, one.text) for one in grown] == [(one.ref, one.text) for one in whole]


@over(IN_LINES)
def test_an_unknown_record_is_kept_and_a_bad_one_costs_no_other(layout, archive, user):
    path = layout(user)
    *earlier, last = path.read_text("utf-8").splitlines(keepends=True)
    write(path, "".join([*earlier, "{oops\n", last, lines({"type": "hologram", "role": "ghost", "content": "heron"})]))
    archive.ingest()
    assert said(archive) == DIALOGUE
    assert (found(archive, "heron"), len(found(archive, "heron", tools=True))) == ([], 1)


@over(layout for layout in SOURCE_OF if layout is not homes.aider)
def test_a_store_whose_format_has_changed_is_a_problem(layout, archive, user):
    path, turns = layout(user), [{"type": "hologram", "who": "person", "text": "heron"}]
    if is_database := path.suffix in (".db", ".sqlite"):
        with closing(apsw.Connection(str(path))) as db:
            query = "SELECT name FROM sqlite_schema WHERE name IN ('messages', 'message', 'part', 'transcript_events')"
            for (table,) in db.execute(query).fetchall():
                db.execute(f"CREATE TABLE {table}_v9 AS SELECT * FROM {table}; DELETE FROM {table}")
    elif path.suffix == ".jsonl":
        write(path, lines(*turns))
    elif isinstance(document := json.loads(path.read_text("utf-8")), dict):
        write(path, {key: document[key] for key in document.keys() - {"messages", "requests"}} | {"turns": turns})
    else:
        write(path, turns)
    assert archive.ingest().failed and archive.overview().warnings
    assert is_database or found(archive, "heron", tools=True)


@pytest.mark.parametrize(
    "layouts",
    [
        (homes.goose_file, homes.goose),
        (homes.hermes_file, homes.hermes_snapshot, homes.hermes),
        (homes.openclaw, homes.openclaw_database),
        (homes.vscode, homes.vscode_log),
    ],
    ids=lambda layouts: layouts[0].__name__,
)
def test_a_session_that_moved_into_a_new_store_is_there_once(layouts, archive, user):
    for layout in layouts:
        layout(user)
        archive.ingest()
    assert said(archive) == DIALOGUE


@pytest.mark.parametrize(
    ("layout", "variable", "folder", "target"),
    [
        (homes.copilot, "COPILOT_HOME", ".copilot", ""),
        (homes.goose, "GOOSE_PATH_ROOT", ".local/share/goose", "data"),
        (homes.qwen_code, "QWEN_RUNTIME_DIR", ".qwen", ""),
        (homes.pi, "PI_CODING_AGENT_SESSION_DIR", ".pi/agent/sessions", ""),
        (homes.kimi, "KIMI_CODE_HOME", ".kimi-code", ""),
        (homes.kimi_cli, "KIMI_SHARE_DIR", ".kimi", ""),
        (homes.openclaw, "OPENCLAW_STATE_DIR", ".openclaw", ""),
        (homes.hermes, "HERMES_HOME", ".hermes", ""),
        (homes.grok, "GROK_HOME", ".grok", ""),
        (homes.droid, "FACTORY_HOME_OVERRIDE", ".factory", ".factory"),
        (homes.crush, "CRUSH_GLOBAL_DATA", ".local/share/crush", ""),
        (homes.aider, "LORELOG_AIDER_FOLDERS", "code", ""),
    ],
)
def test_a_variable_moves_the_place(layout, variable, folder, target, archive, user, tmp_path, monkeypatch):
    layout(user)
    shutil.move(user / native(folder), tmp_path / "moved" / target)
    monkeypatch.setenv(variable, str(tmp_path / "moved"))
    archive.ingest()
    assert said(archive) == DIALOGUE


def spoilt(value):
    """Each way in which one value inside it can be something else."""
    yield from (None, 7, "x\ud83d\0", [], [[7]], {"type": {}}, True)
    for key in value if isinstance(value, dict) else range(len(value)) if isinstance(value, list) else ():
        for inner in spoilt(value[key]):
            changed = value.copy()
            changed[key] = inner
            yield changed


@over(layout for layout in SOURCE_OF if layout is not homes.aider)
def test_no_value_of_another_type_makes_an_adapter_fail(layout, user):
    path, adapter = layout(user), registry.adapter_of(SOURCE_OF[layout])

    def read():
        original = Original(path, lambda: None)
        count = len(list(adapter.read(original)))
        msgspec.json.encode(original.to_carry())
        return count

    counts = []
    if path.suffix in (".db", ".sqlite"):
        with closing(apsw.Connection(str(path))) as db:
            columns = "SELECT t.name, c.name FROM sqlite_schema t, pragma_table_info(t.name) c WHERE NOT c.pk"
            for table, column in db.execute(columns).fetchall():
                for row, held in db.execute(f"SELECT rowid, {column} FROM {table}").fetchall():
                    inner = map(json.dumps, spoilt(loosely(held))) if loosely(held) != held else ()
                    for value in (None, 7, b"\xff", *inner, held):
                        db.execute(f"UPDATE {table} SET {column} = ? WHERE rowid = ?", (value, row))
                        counts.append(read())
    else:
        is_lines, written = path.suffix == ".jsonl", path.read_text("utf-8")
        document = list(map(json.loads, written.splitlines())) if is_lines else json.loads(written)
        for changed in list(spoilt(document))[7:]:
            write(path, lines(*changed) if is_lines else json.dumps(changed))
            recognising.recognise(path)
            counts.append(read())
    assert min(counts, default=0) < max(counts)
