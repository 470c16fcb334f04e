"""What `setup` finds besides the AI tools in their usual places."""

import json

import pytest
from formats import chat_db, emlx, texted
from originals import SESSION, lines, mail, turn, write

from lorelog.adapters.reading import places


@pytest.mark.parametrize("settings", [None, ".var/app/md.obsidian.Obsidian/config", "snap/obsidian/current/.config"])
def test_obsidians_vaults_are_offered_once(lorelog, user, settings):
    vault = write(user / "Garden/Beans.md", "Sow in May").parent
    listed = {"a": {"path": str(vault)}, "b": {"path": str(user / "Gone")}, "c": 7}
    write((user / settings if settings else places.app_data()) / "obsidian/obsidian.json", {"vaults": listed})
    assert lorelog.json("setup", "--dry-run")["vaults"] == [str(vault)]
    assert lorelog.json("setup", "--no-service", input="y\nn\n")["import"]["added"] == 0
    assert lorelog.json("setup", "--no-service", "--yes")["import"]["sources"] == {"notes": 1}
    assert not lorelog.json("setup", "--dry-run").get("vaults")


def test_private_mail_and_messages_need_a_yes_of_their_own(lorelog, user):
    texted(chat_db(user / "Library/Messages/chat.db"), 1, "hello")
    write(user / "Library/Mail/V10/A/INBOX.mbox/S/Data/Messages/1.emlx", emlx(mail(1, "hello").as_bytes()))
    done = lorelog.json("setup", "--no-service", "--yes")
    assert (set(done["private"]), done["import"]["added"]) == ({"imessage", "mail"}, 0)
    assert lorelog.json("setup", "--no-service", input="y\ny\ny\n")["import"]["sources"] == {"imessage": 1, "mail": 1}
    assert "private" not in lorelog.json("setup", "--dry-run")


def test_claude_desktop_from_the_microsoft_store_is_connected_and_read(lorelog, user, monkeypatch):
    monkeypatch.setenv("LOCALAPPDATA", str(user / "Local"))
    desktop = user / "Local/Packages/Claude_abc123/LocalCache/Roaming/Claude"
    task = desktop / "local-agent-mode-sessions/a/b/local_1"
    write(task / f".claude/projects/p/{SESSION}.jsonl", lines(turn(1, "user", "Sort my receipts")))
    assert lorelog.json("setup", "--no-service", "--yes")["import"]["sources"] == {"claude-cowork": 1}
    assert "lorelog" in json.loads((desktop / "claude_desktop_config.json").read_text("utf-8"))["mcpServers"]
