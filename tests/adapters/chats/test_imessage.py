import plistlib
from contextlib import closing
from pathlib import Path

import apsw
import pytest
from formats import APPLE_MARCH, archived, chat_db, texted
from originals import MARCH, database, found, said, traces, write
from systems import needs_posix

KAI = "chat:imessage/local/+15550100"


@pytest.fixture
def store(user):
    return chat_db(user / "Library/Messages/chat.db")


def test_messages_are_read_as_the_app_shows_them(archive, store):
    texted(store, 1, "Rehearsal?", date=APPLE_MARCH + 1)
    texted(store, 2, body=archived("Да, в семь"), mine=1, chat=2, reply="G1")
    texted(store, 3, "Loved “Rehearsal?”", reaction=2000)
    texted(store, 4, body=archived("la " * 100), chat=None)
    texted(store, 5, title="Choir", chat=3, handle=2)
    texted(store, 6, body=archived("o" * 70_000), chat=4, handle=2)
    assert archive.ingest(store).problems == []
    first, second, third = archive.show(KAI).messages
    assert [(one.author, one.ts.timestamp() - MARCH) for one in (first, second)] == [("+15550100", 1), ("Me", 2)]
    assert (second.text, second.reply_to, third.text) == ("Да, в семь", first.ref, "la " * 100)
    assert {chat.title for chat in archive.chats()} == {"+15550100", "Choir", "+15550100, lee@example.org"}
    assert said(archive, "chat:imessage/local/chat7") == [("system", "[renamed the group] Choir")]
    assert said(archive, "chat:imessage/local/chat8") == [("user", "o" * 70_000)]


def test_it_is_read_only_once_named_and_is_followed_from_then_on(archive, store):
    for row in range(1, 121):
        texted(store, row, f"line {row}")
    assert (archive.ingest().added, archive.ingest(store).added) == (0, 120)
    edits = [{"d": APPLE_MARCH + n, "t": archived(text)} for n, text in ((1, "line 1"), (200, "two"), (300, "three"))]
    with closing(apsw.Connection(str(store))) as db:
        change = "UPDATE message SET text = ?, date_edited = ?, message_summary_info = ? WHERE ROWID = ?"
        db.execute(change, ("three", (APPLE_MARCH + 300) * 10**9, plistlib.dumps({"ec": {"0": edits}}), 1))
        db.execute(change, (None, (APPLE_MARCH + 301) * 10**9, plistlib.dumps({"rp": [0]}), 2))
    texted(store, 121, "new")
    report = archive.ingest()
    assert (report.added, report.unchanged < 60, said(archive)[:2]) == (
        1,
        True,
        [("user", "three"), ("user", "line 2")],
    )
    assert len(archive.history("msg:imessage/local/+15550100/G1").versions) == 3
    assert archive.ingest(reread=True).news == 0
    archive.sources.switch("imessage", enabled=False)
    texted(store, 122, "unwanted")
    assert archive.ingest().added == 0


def test_attachments_are_kept_from_beside_the_database_and_nowhere_else(archive, store, user):
    texted(store, 1, "\ufffcThe score")
    texted(store, 2, body=archived("\ufffc", transcript="sing louder"))
    write(store.parent / "Attachments/ab/score.txt", "crescendo")
    write(user / "private.txt", "diary")
    files = [(1, "~/Library/Messages/Attachments/ab/score.txt"), (2, "Attachments/../../../private.txt"), (3, None)]
    joins = [(1, 1), (1, 2), (2, 3)]
    database(store, "SELECT 1", attachment=[(*file, None, None) for file in files], message_attachment_join=joins)
    assert (archive.ingest(store.parent).kept_files, archive.sources.folders()) == (1, [])
    assert [found(archive, word) for word in ("crescendo", "louder", "diary")] == [["The score"], [""], []]


def test_an_erased_message_leaves_no_trace_in_a_database_that_came_through_the_inbox(archive, home, tmp_path):
    dropped = texted(texted(chat_db(tmp_path / "chat.db"), 1, body=archived("falsetto")), 2, "stays")
    write(home / "inbox/chat.db", dropped.read_bytes())
    assert (archive.ingest().added, archive.store.config.databases) == (2, {})
    archive.forgetting.erase("msg:imessage/local/+15550100/G1", confirmed=True)
    assert (archive.ingest(dropped).added, traces("falsetto", home), said(archive)) == (0, [], [("user", "stays")])


@needs_posix("Full Disk Access")
def test_a_refusal_names_full_disk_access(archive, store, monkeypatch):
    archive.ingest(texted(store, 1, "one"))
    texted(store, 2, "two")
    opening = Path.open

    def refusing(path, *given, **named):
        if path == store:
            raise PermissionError(1, "Operation not permitted", str(path))
        return opening(path, *given, **named)

    monkeypatch.setattr(Path, "open", refusing)
    for report in (archive.ingest(), archive.ingest(store)):
        assert report.failed and "Full Disk Access" in report.problems[0].cause


def test_a_row_with_invalid_utf8_costs_only_its_bad_bytes(archive, store):
    texted(texted(store, 1, "?"), 2, "after")
    database(
        store, "UPDATE message SET text = CAST(x'6869ff' AS TEXT), group_title = CAST(x'ff' AS TEXT) WHERE ROWID = 1"
    )
    report = archive.ingest(store)
    assert (report.failed, said(archive)) == (False, [("user", "hi\ufffd"), ("user", "after")])


def test_a_message_with_a_picture_in_it_keeps_the_wording_before_its_edit(archive, store):
    edits = [{"d": APPLE_MARCH + n, "t": archived(text)} for n, text in ((1, "at six"), (9, "at ten"))]
    summary = plistlib.dumps({"otr": {"0": {}, "1": {}, "2": {}}, "ec": {"2": edits}}).hex()
    texted(store, 1, "The hall\ufffcat ten")
    database(store, f"UPDATE message SET date_edited = {APPLE_MARCH + 9}, message_summary_info = x'{summary}'")
    archive.ingest(store)
    texts = [archive.show("msg:imessage/local/+15550100/G1", version=number).text for number in (1, 2)]
    assert texts == ["The hall\nat six", "The hall\nat ten"]
