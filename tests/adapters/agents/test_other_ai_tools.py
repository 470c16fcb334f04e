import json
from contextlib import closing

import apsw
import pytest
import zstandard
from originals import (
    MARCH,
    SESSION,
    append,
    claude_session,
    database,
    found,
    iso,
    lines,
    only_chat,
    said,
    traces,
    turn,
    write,
    zipped,
)
from systems import native

DIALOGUE = [("user", "Fix the cart"), ("assistant", "Done.")]
KEYS = (
    "PRAGMA journal_mode = wal; CREATE TABLE ItemTable(key TEXT UNIQUE, value); "
    "CREATE TABLE cursorDiskKV(key TEXT UNIQUE ON CONFLICT REPLACE, value)"
)


def cowork(user):
    task = user / native(".config/Claude/local-agent-mode-sessions/org/account/local_1")
    write(task.with_suffix(".json"), {"title": "Cart", "userSelectedFolders": ["/code/shop"]})
    turns = lines(*(turn(n, *spoken, cwd="/sessions/vm") for n, spoken in enumerate(DIALOGUE)))
    write(task / "audit.jsonl", turns.replace("Done", "Audited"))
    write(task / f".claude/projects/-sessions-vm/{SESSION}.jsonl", turns)


def rollout(session, *more, ts=MARCH, **meta):
    def item(role, text):
        return "response_item", {"type": "message", "role": role, "content": [{"type": "input_text", "text": text}]}

    records = [("session_meta", {"id": session, "cwd": "/code/shop", **meta})]
    records += [("session_meta", {"id": meta["forked_from_id"]})] if meta else []
    records += [item("user", "<environment_context>bash</environment_context>"), item(*DIALOGUE[0])]
    records += [
        ("event_msg", {"type": "user_message", "message": "Fix the cart"}),
        ("event_msg", {"type": "agent_message", "message": "Done."}),
    ]
    records += [item(*spoken) for spoken in more]
    return lines(*({"timestamp": iso(ts), "type": kind, "payload": payload} for kind, payload in records))


def codex(user):
    write(user / ".codex/session_index.jsonl", lines({"id": "s1", "thread_name": "Cart"}))
    write(user / ".codex/sessions/2026/03/14/rollout-s1.jsonl.zst", zstandard.compress(rollout("s1").encode()))


def gemini(user):
    write(user / ".gemini/tmp/shop/.project_root", "/code/shop")
    asked = {"id": "1", "timestamp": iso(MARCH), "type": "user", "content": [{"text": "Fix the cart"}]}
    answer = {"id": "2", "timestamp": iso(MARCH), "type": "gemini", "content": "Done."}
    records = (
        {"sessionId": "s1", "projectHash": "0"},
        asked,
        answer | {"content": ""},
        answer,
        {"$set": {"summary": "Cart"}},
    )
    write(user / ".gemini/tmp/shop/chats/session-1.jsonl", lines(*records))


def cursor(user):
    storage = user / native(".config/Cursor/User")
    write(storage / "workspaceStorage/w/workspace.json", {"folder": "file:///code/shop"})
    database(
        storage / "workspaceStorage/w/state.vscdb",
        KEYS,
        ItemTable=[("composer.composerData", {"allComposers": [{"composerId": "c1"}]})],
    )
    headers = [{"bubbleId": "b2", "type": 1}, {"bubbleId": "b1", "type": 2}]
    rows = [
        ("composerData:c1", {"name": "Cart", "fullConversationHeadersOnly": headers}),
        ("bubbleId:c1:b1", {"text": "Done."}),
    ]
    rows += [("bubbleId:c1:b2", {"text": "Fix the cart", "createdAt": iso(MARCH)}), ("composerData:empty", None)]
    database(
        storage / "globalStorage/state.vscdb",
        KEYS,
        cursorDiskKV=rows,
        ItemTable=[("cursorAuth/accessToken", "logintoken")],
    )
    spoken = [("user", "<user_query>\nFix the cart\n</user_query>"), DIALOGUE[1]]
    transcript = lines(
        *({"role": role, "message": {"content": [{"type": "text", "text": text}]}} for role, text in spoken)
    )
    write(user / ".cursor/projects/code-shop/agent-transcripts/c1/c1.jsonl", transcript)


def old_cursor(user):
    workspace = user / native(".config/Cursor/User/workspaceStorage/w")
    write(workspace / "workspace.json", {"folder": "file:///code/shop"})
    bubbles = [{"type": "user", "text": "Fix the cart"}, {"type": "ai", "rawText": "Done."}]
    tab = {"tabId": "t1", "chatTitle": "Cart", "lastSendTime": MARCH * 1000, "bubbles": bubbles}
    database(
        workspace / "state.vscdb", KEYS, ItemTable=[("workbench.panel.aichat.view.aichat.chatdata", {"tabs": [tab]})]
    )


def cline(user):
    storage = user / native(".config/Code/User/globalStorage/saoudrizwan.claude-dev")
    write(storage / "state/taskHistory.json", [{"id": "17", "cwdOnTaskInitialization": "/code/shop"}])
    says = [("text", "Fix the cart"), ("api_req_started", "{}"), ("completion_result", "Done.")]
    write(
        storage / "tasks/17/ui_messages.json",
        [{"ts": MARCH * 1000 + n, "type": "say", "say": say, "text": text} for n, (say, text) in enumerate(says)],
    )


def continue_dev(user):
    history = [
        {"message": {"role": role, "content": [{"type": "text", "text": text}]}, "contextItems": []}
        for role, text in DIALOGUE
    ]
    write(
        user / ".continue/sessions/s1.json",
        {"sessionId": "s1", "title": "Cart", "workspaceDirectory": "file:///code/shop", "history": history},
    )
    write(user / ".continue/sessions/sessions.json", [{"sessionId": "s1", "dateCreated": str(MARCH * 1000)}])


def zed(user):
    messages = [
        {"User": {"id": "u", "content": [{"Text": "Fix the cart"}]}},
        {"Agent": {"content": [{"Thinking": {"text": "hmm"}}, {"Text": "Done."}]}},
    ]
    data = zstandard.compress(json.dumps({"version": "0.3.0", "messages": messages}).encode())
    schema = "CREATE TABLE threads(id, summary, updated_at, data_type, data, folder_paths)"
    database(
        user / native(".local/share/zed/threads/threads.db"),
        schema,
        threads=[("z1", "Cart", iso(MARCH), "zstd", data, "/code/shop")],
    )


def opencode(user):
    database(
        user / ".local/share/opencode/opencode.db",
        "CREATE TABLE session(id, title, directory, time_created); CREATE TABLE message(id, session_id, "
        "time_created, data);"
        "CREATE TABLE part(id, message_id, session_id, data)",
        session=[("s1", "Cart", "/code/shop", MARCH * 1000)],
        message=[(role, "s1", MARCH * 1000 + n, {"role": role}) for n, (role, _) in enumerate(DIALOGUE)],
        part=[(f"p-{role}", role, "s1", {"type": "text", "text": text}) for role, text in DIALOGUE],
    )


def old_opencode(user):
    storage = user / ".local/share/opencode/storage"
    write(
        storage / "session/p/s1.json",
        {"id": "s1", "projectID": "p", "directory": "/code/shop", "title": "Cart", "time": {}},
    )
    for n, (role, text) in enumerate(DIALOGUE):
        write(storage / f"message/s1/m{n}.json", {"id": f"m{n}", "role": role, "time": {"created": MARCH * 1000}})
        write(storage / f"part/m{n}/p.json", {"id": f"p{n}", "type": "text", "text": text})


TOOLS = [
    (cowork, "claude-cowork"),
    (codex, "codex"),
    (gemini, "gemini-cli"),
    (cursor, "cursor"),
    (old_cursor, "cursor"),
    (cline, "cline"),
]
TOOLS += [(continue_dev, "continue"), (zed, "zed"), (opencode, "opencode"), (old_opencode, "opencode")]


@pytest.mark.parametrize(("make", "source"), TOOLS)
@pytest.mark.parametrize("by_path", [False, True])
def test_each_tool_gives_its_turns_times_title_and_project(archive, user, make, source, by_path):
    make(user)
    before = {path: path.read_bytes() for path in user.rglob("*") if path.is_file()}
    # Cursor's transcripts have no times, so they come after its database, as they do without paths.
    paths = sorted(user.iterdir(), key=lambda path: (path.name == ".cursor", path)) if by_path else []
    report = archive.ingest(*paths)
    assert not report.failed and (by_path or not report.problems)
    chat = only_chat(archive)
    assert said(archive) == DIALOGUE
    assert (chat.source, chat.project, chat.last_ts.timestamp()) == (source, "/code/shop", pytest.approx(MARCH, abs=1))
    assert chat.title == ("Fix the cart" if source == "cline" else "Cart")
    events = archive.status().events
    archive.ingest(*paths, reread=True)
    assert archive.status().events == events
    assert {path: path.read_bytes() for path in user.rglob("*") if path.is_file()} == before


@pytest.mark.parametrize("as_message_too", [False, True])
def test_a_result_that_continue_keeps_in_the_state_of_its_call_is_read_once(archive, user, as_message_too):
    call = {"id": "t1", "function": {"name": "ls", "arguments": '{"dir": "heron"}'}}
    state = {"toolCallId": "t1", "toolCall": call, "output": [{"content": "pelican.py"}]}
    history = [{"message": {"role": "assistant", "content": ""}, "toolCallStates": [state]}]
    history += [{"message": {"role": "tool", "content": "pelican.py", "toolCallId": "t1"}}] * as_message_too
    write(user / ".continue/sessions/s1.json", {"sessionId": "s1", "history": history})
    assert archive.ingest().added == 2
    assert found(archive, "heron", tools=True) == ['ls {"dir": "heron"}']
    assert found(archive, "pelican", tools=True) == ["pelican.py"]


def test_cursor_is_read_while_it_writes_and_its_login_token_never_is(archive, user, home):
    cursor(user)
    with closing(apsw.Connection(str(user / native(".config/Cursor/User/globalStorage/state.vscdb")))) as db:
        archive.ingest()
        db.execute("""INSERT INTO cursorDiskKV VALUES ('bubbleId:c1:b3', '{"type": 1, "text": "Thanks"}')""")
        db.execute(
            """BEGIN IMMEDIATE; INSERT INTO cursorDiskKV VALUES ('bubbleId:c1:b4', '{"type": 1, "text": "Not yet"}')"""
        )
        archive.ingest()
    assert said(archive) == [*DIALOGUE, ("user", "Thanks")]
    archive.close()
    assert traces("logintoken", home) == []


def test_a_zed_thread_that_has_changed_is_read_again(archive, user):
    zed(user)
    archive.ingest()
    messages = [{"User": {"content": [{"Text": text}]}} for text in ("Fix the cart", "Thanks")]
    with closing(apsw.Connection(str(user / native(".local/share/zed/threads/threads.db")))) as db:
        changed = iso(MARCH + 9), json.dumps({"messages": messages})
        db.execute("UPDATE threads SET updated_at = ?, data_type = 'json', data = ?", changed)
    archive.ingest()
    assert said(archive) == [*DIALOGUE, ("user", "Thanks")]


def test_an_opencode_session_that_has_grown_is_read_again(archive, user):
    opencode(user)
    archive.ingest()
    with closing(apsw.Connection(str(user / ".local/share/opencode/opencode.db"))) as db:
        db.execute("""INSERT INTO part VALUES ('q', 'assistant', 's1', '{"type": "text", "text": "Really."}')""")
    archive.ingest()
    assert said(archive) == [*DIALOGUE, ("assistant", "Really.")]


def test_a_codex_fork_adds_only_its_own_turns_and_a_repeated_prompt_is_kept(archive, user, monkeypatch):
    monkeypatch.setenv("CODEX_HOME", str(user / "moved"))
    path = write(user / "moved/sessions/rollout-s1.jsonl", rollout("s1"))
    archive.ingest()
    write(
        user / "moved/sessions/rollout-s2.jsonl",
        rollout("s2", ("user", "Another way"), ts=MARCH + 99, forked_from_id="s1"),
    )
    append(
        path,
        lines(
            {
                "timestamp": iso(MARCH + 5),
                "type": "event_msg",
                "payload": {"type": "user_message", "message": "Fix the cart"},
            }
        ),
    )
    archive.ingest()
    assert said(archive, "chat:codex/local/s1") == [*DIALOGUE, DIALOGUE[0]]
    assert said(archive, "chat:codex/local/s2") == [("user", "Another way")]


def test_a_chatgpt_zip_keeps_edited_branches_and_hides_injected_context(archive, tmp_path):
    def node(parent, role, text, **more):
        return {
            "parent": parent,
            "message": {"author": {"role": role}, "content": {"content_type": "text", "parts": [text]}, **more},
        }

    mapping = {
        "root": {"message": None},
        "hidden": node("root", "user", "About me", metadata={"is_visually_hidden_from_conversation": True}),
    }
    mapping |= {"b": node("a", "assistant", "No"), "a": node("hidden", "user", "First try", create_time=MARCH)}
    mapping |= {"c": node("hidden", "user", "Second try", create_time=MARCH + 9)}
    export = zipped(
        tmp_path / "export.zip",
        {
            "conversations-007.json": [{"id": "c1", "title": "Tries", "mapping": mapping}],
            "chat.html": "<p>No</p>",
            "user.json": {},
        },
    )
    report = archive.ingest(export)
    assert (report.problems, report.sources) == ([], {"chatgpt": 4})
    assert said(archive) == [("user", "First try"), ("assistant", "No"), ("user", "Second try")]


def test_a_claude_ai_export_is_read_with_the_text_of_its_attachments(archive, tmp_path):
    asked = {
        "uuid": "m1",
        "sender": "human",
        "text": "Read this",
        "attachments": [{"file_name": "a.txt", "extracted_content": "pelican"}],
    }
    answer = {
        "uuid": "m2",
        "sender": "assistant",
        "text": "x",
        "content": [{"type": "thinking", "thinking": "hmm"}, {"type": "text", "text": "Done."}],
    }
    archive.ingest(
        write(
            tmp_path / "conversations.json",
            [{"uuid": "c", "name": "Files", "created_at": iso(MARCH), "chat_messages": [asked, answer]}],
        )
    )
    assert (said(archive), found(archive, "pelican")) == (
        [("user", "Read this"), ("assistant", "Done.")],
        ["Read this"],
    )


def test_memex_comes_over_whole_without_doubling_the_sessions_on_disk(archive, user, tmp_path):
    claude_session(user, turn(1, "user", "still on disk"))
    live = f"claude-code-code-{SESSION[:8]}"
    old = database(
        tmp_path / "memex.db",
        "CREATE TABLE messages(id, source, conversation_id, msg_id, role, sender, text, ts);"
        "CREATE TABLE conversations(conversation_id, source, title, archived_at)",
        messages=[
            (1, "claude-code", live, "a", "user", "me", "still on disk", MARCH),
            (2, "claude-code", "claude-code-code-abcd1234", "b", "user", "me", "cleaned up", MARCH),
            (3, "telegram", "tg-77", "5", "assistant", "Kai", "hidden talk", MARCH),
        ],
        conversations=[("tg-77", "telegram", "Crew", MARCH)],
    )
    assert archive.ingest(old).problems == []
    assert (said(archive, live), said(archive, "claude-code-code-abcd1234")) == (
        [("user", "still on disk")],
        [("user", "cleaned up")],
    )
    assert (found(archive, "hidden"), found(archive, "hidden", chat="tg-77")) == ([], ["hidden talk"])
    archive.hide("tg-77", hidden=False)
    assert (archive.ingest(old, reread=True).added, found(archive, "hidden")) == (0, ["hidden talk"])
