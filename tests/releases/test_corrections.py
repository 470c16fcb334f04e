"""`misread` is what release 0.1.0 made of the originals in it. Never change either."""

import shutil
from pathlib import Path

from formats import memex, slack
from originals import MARCH, SESSION, found, lines, said, write

from lorelog import Archive
from lorelog.eventlog import reader

MISREAD = Path(__file__).parent / "misread"
GAINED = "jars inspect mites clover heather gently orchard lid tally shipped foundation gloves fondant".split()


def transcripts(archive):
    pages = (archive.show(chat.ref, tools=True) for chat in archive.chats())
    return {
        one.ref: (one.role, one.kind, one.author, one.text, len(one.attachments))
        for page in pages
        for one in page.messages
    }


def test_a_home_of_that_release_gains_each_correction_under_its_refs(archive, tmp_path):
    home = shutil.copytree(MISREAD, tmp_path / "old")
    originals = sorted((home / "originals").rename(tmp_path / "originals").iterdir())
    held = {event.ref for event in reader.newest_first(home / "log") if event.ref.startswith("msg:")}
    archive.ingest(*originals)
    with Archive(home) as old:
        assert found(old, "orchard") == found(old, "gently") == []
        assert old.ingest(*originals).problems == []
        assert {word: len(found(old, word)) for word in GAINED} == dict.fromkeys(GAINED, 1)
        assert transcripts(old) == transcripts(archive)
        assert len(transcripts(old).keys() - held) == 2 and held < transcripts(old).keys()  # a report, and a provider
        events = old.status().events
        old.ingest(*originals, reread=True)
        assert old.status().events == events


def test_that_releases_copy_of_a_session_from_memex_is_hidden_once_the_session_is_there(tmp_path):
    home = shutil.copytree(MISREAD / "log", tmp_path / "old/log").parent
    turns = [("user", "Any queens?"), ("assistant", "Two virgins hatched")]
    session = ({"source": "openclaw", "chat": SESSION, "ts": 9, "role": role, "text": text} for role, text in turns)
    rows = [("openclaw", "openclaw-tg-7", *turn, {"session_id": SESSION}) for turn in turns]
    with Archive(home) as old:
        old.ingest(write(tmp_path / "a.jsonl", lines(*session)), memex(tmp_path / "memex.db", *rows))
        assert (found(old, "queens"), said(old, "openclaw-tg-7")) == (["Any queens?"], turns)


def test_a_record_of_an_edit_that_was_stored_as_a_message_is_no_longer_found_beside_it(archive, tmp_path):
    first, change = {"user": "U1", "text": "at six"}, {"user": "U1", "text": "at six", "subtype": "message_changed"}
    archive.ingest(slack(tmp_path / "slack", first, change))  # without the original, it is read as that release did
    export = slack(tmp_path / "slack", first, change | {"original": {"ts": f"{MARCH}.0001", "text": "at five"}})
    archive.ingest(export)
    assert (found(archive, "six"), archive.ingest(export, reread=True).news) == (["at six"], 0)
    assert archive.show(f"msg:slack/T1/C1/{MARCH + 1}.0001")
