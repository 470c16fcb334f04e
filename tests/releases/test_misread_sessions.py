"""`misread-sessions` is the log that release 0.1.0 made of the sessions below, with a tag and a memory on top."""

import shutil
from pathlib import Path

from originals import claude_session, codex_said, found, lines, rollout, said, turn, write

from lorelog import Archive

LOG = Path(__file__).parent / "misread-sessions"


def write_sessions(user):
    asked = {"type": "tool_use", "id": "t", "name": "AskUserQuestion", "input": {"questions": [{"question": "Which?"}]}}
    answer = 'User has answered your questions: "Which?"="pelican". You can now continue with the answers in mind.'
    claude_session(
        user,
        {"type": "summary", "summary": "Another session", "leafUuid": "elsewhere"},
        turn(1, "user", "<bash-input>ls</bash-input>"),
        turn(2, "user", "<bash-stdout>a</bash-stdout><bash-stderr></bash-stderr>"),
        turn(3, "user", "Fix the cart"),
        turn(4, "assistant", [asked, {"type": "text", "text": "Waiting"}]),
        turn(5, "user", [{"type": "tool_result", "tool_use_id": "t", "content": answer}]),
    )
    preamble = "# Context from my IDE setup:\n\n## Active file: a.py\n\n## My request for Codex:\nFeed the heron"
    reminder = '<codex_internal_context source="goal">Go on</codex_internal_context>'
    rollout(user, codex_said("user", preamble), codex_said("user", reminder), codex_said("assistant", "Fed"))
    rollout(user, codex_said("user", "[1] user: Feed the heron"), id="g", source={"subagent": {"other": "guardian"}})
    prompt = "<timestamp>Saturday, Mar 14, 2026, 9:00 AM (UTC)</timestamp>\n<user_query>\nCount\n</user_query>"
    turns = [("user", prompt), ("assistant", "[REDACTED]"), ("assistant", "Nine\n\n[REDACTED]")]
    records = ({"role": role, "message": {"content": [{"type": "text", "text": text}]}} for role, text in turns)
    write(user / ".cursor/projects/code-shop/agent-transcripts/c/c.jsonl", lines(*records))


def transcripts(archive):
    pages = (archive.show(chat.ref) for chat in archive.chats())
    return {page.ref: (page.title, [(one.ref, one.ts, one.text) for one in page.messages]) for page in pages}


def test_a_home_of_the_release_gains_the_corrections_under_the_same_refs(archive, user, tmp_path):
    write_sessions(user)
    archive.ingest()
    with Archive(shutil.copytree(LOG, tmp_path / "old")) as old:
        (memory,) = old.entries.list("memory")
        (cited,) = memory.evidence
        assert "Active file" in old.show(cited).text and len(old.chats()) == 4
        assert old.ingest().problems == []
        assert transcripts(old) == transcripts(archive)
        assert (old.show(cited).text, old.show(cited).tags) == ("Feed the heron", ["birds"])
        assert (found(old, "heron"), found(old, "pelican")) == (["Feed the heron"], ["pelican"])
        assert said(old, "chat:cursor/local/c") == [("user", "Count"), ("assistant", "Nine")]
        assert (old.ingest(reread=True).news, old.audit.check().ok) == (0, True)
