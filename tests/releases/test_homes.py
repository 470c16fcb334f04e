"""What a release stored opens, whole, in every later one. Never change the homes or what is expected of them."""

import shutil
from pathlib import Path
from typing import get_args

import pytest
from originals import found, said

from lorelog import Archive
from lorelog.eventlog import reader
from lorelog.eventlog.events import KnownEvent

HOMES = Path(__file__).parent
# Two mails that the first release garbled. Their refs hash the wrong words, so only its homes have them.
GARBLED = {"msg:mail/local/4sm7jjqt5o/zvllgg6bnlbx", "msg:mail/local/ncajxoo2mj/4f7pqpbhr7eb"}


def test_a_home_of_format_1_opens_whole(tmp_path):
    with Archive(shutil.copytree(HOMES / "format-1", tmp_path / "old")) as archive:
        assert (archive.audit.verify().ok, archive.audit.verify().devices, archive.status().unknown_events) == (
            True,
            2,
            0,
        )
        assert said(archive, "chat:telegram/1/77") == [
            ("user", "The launch is on Monday"),
            ("user", "Я в отпуске, ключ [erased]"),
        ]
        assert archive.show("msg:telegram/1/77/1", version=1).text == "The launch is on Friday"
        assert found(archive, "launch", as_of=4) == ["The launch is on Friday"]
        assert [(chat.title, chat.archived) for chat in archive.chats(archived=True)] == [
            ("Launch crew", False),
            ("Family", True),
        ]
        (note,) = archive.search("posters", tag="work").results
        assert (note.path, archive.history(note.ref).moves[0].old_path) == ("Scheme.md", "Plan.md")
        person = archive.people.show("kaiser")
        assert (len(person.contacts), [link.source for link in person.notes]) == (2, [note.ref])
        assert sorted((entry.kind, entry.status) for entry in archive.entries.list(status="all")) == [
            ("action", "accepted"),
            ("fact", "proposed"),
            ("memory", "rejected"),
            ("task", "open"),
        ]
        assert ([call.client for call in archive.calls()], found(archive, "crane")) == (["helper"], ["crane"])
        assert archive.sources.list()[2].enabled is False
        archive.entries.add("note", "written later")
        assert archive.audit.verify().ok and archive.audit.check().ok


def test_the_released_homes_hold_every_event_type():
    assert {type(event) for log in HOMES.glob("*/log") for event in reader.newest_first(log)} == set(
        get_args(KnownEvent)
    )


@pytest.fixture
def originals(tmp_path):
    """The files that the release read into `imported`: every format, with and without ids."""
    return shutil.copytree(HOMES / "originals", tmp_path / "originals")


def read_again(archive, originals):
    (folder,) = archive.sources.folders()
    archive.sources.attach_folder(folder.id, str(originals / "notes"))
    return archive.ingest(*sorted(originals.iterdir()), reread=True)


def test_the_same_originals_add_nothing_to_the_home_that_the_release_made_of_them(originals, tmp_path):
    with Archive(shutil.copytree(HOMES / "imported", tmp_path / "old")) as archive:
        events = archive.status().events
        report = read_again(archive, originals)
        assert (report.news, report.unchanged, report.failed, report.unknown) == (2, 103, False, {})
        # All that is new are the bytes of attachments, which that release did not keep, and two corrected mails.
        new = archive.audit.events(limit=archive.status().events - events)
        corrected = {event["ref"] for event in new if "sha256" not in str(event.get("attachments"))}
        assert (report.changed, corrected) == (2, GARBLED)
        assert report.kept_files == archive.audit.verify().files > 0
        events = archive.status().events
        assert (read_again(archive, originals).kept_files, archive.status().events) == (0, events)


def test_a_new_home_gives_the_same_originals_the_refs_that_the_release_gave(originals, archive):
    """Computers that run different releases read the same files, and then sync."""

    def refs(log):
        return {event.ref for event in reader.newest_first(log) if not event.ref.startswith("document:")}

    archive.ingest(*sorted(originals.iterdir()))
    now, then = refs(archive.store.home.log), refs(HOMES / "imported/log")
    assert (then - now, len(now)) == (GARBLED, len(then))


def test_a_home_with_kept_files_gives_them_back(tmp_path):
    with Archive(shutil.copytree(HOMES / "kept-files", tmp_path / "old")) as archive:
        (letter,) = archive.search("invoice").results
        contents = [Path(archive.attachment(letter.ref, name).path).read_bytes() for name in ("sum.bin", "keys.txt")]
        assert (contents, archive.audit.verify().files) == ([b"\0\1\2", b"token: [erased]"], 2)


def test_a_home_with_undone_decisions_has_them_as_they_were_left(tmp_path):
    with Archive(shutil.copytree(HOMES / "decisions", tmp_path / "old")) as archive:
        fact, note = archive.entries.get("fact:tjoqgp54"), archive.entries.get("note:jebjzph2")
        assert (fact.status, fact.text) == ("proposed", "Herons nest in May")
        assert [one.text for one in fact.cited] == ["the herons always nest in May"]
        assert (note.status, note.text, note.client) == ("confirmed", "# Route\n\nBy the river", "helper")
        assert found(archive, "herons", as_of=11) == ["Herons nest in June"]
        (pair,) = archive.people.told_apart()
        assert [person.contacts for person in pair] == [["contact:telegram/1/2"], ["contact:telegram/1/3"]]
        assert archive.audit.verify().ok and archive.audit.check().ok


def test_a_home_of_0_2_0_opens_whole(tmp_path):
    assert len({type(event) for event in reader.newest_first(HOMES / "0.2.0/log")}) == 28  # all that it had
    with Archive(shutil.copytree(HOMES / "0.2.0", tmp_path / "old")) as archive:
        verdict = archive.audit.verify()
        assert (verdict.ok, verdict.events, verdict.files, archive.status().unknown_events) == (True, 57, 2, 0)
        texts = ["The launch is on Monday", "Я в отпуске до марта", "Bring the crane"]
        assert [text for _, text in said(archive, "chat:telegram/1/77")] == texts
        assert archive.show("msg:telegram/1/77/1", version=1).text == "The launch is on Friday"
        assert (found(archive, "dinner"), found(archive, "dinner", archived=True)) == ([], ["Dinner at six"])
        assert (found(archive, "storks"), found(archive, "crane", tag="launch")) == (["Storks fly south"], texts[2:])
        (letter,) = archive.search("invoice").results
        contents = [Path(archive.attachment(letter.ref, name).path).read_bytes() for name in ("sum.bin", "keys.txt")]
        assert contents == [b"\0\1\2", b"token: [erased]\n"]
        (note,) = archive.search("posters", tag="work").results
        assert (note.path, archive.history(note.ref).moves[0].old_path) == ("Scheme.md", "Plan.md")
        assert [one.path for one in archive.search("geese").results] == ["Back.md"]
        kai = archive.people.show("contact:telegram/1/2")
        assert kai.contacts == ["contact:telegram/1/2", "contact:mail/local/kai@example.org"]
        assert ([link.source for link in kai.notes], len(archive.people.told_apart())) == ([note.ref], 1)
        assert {entry.ref: entry.status for entry in archive.entries.list(status="all")} == {
            "note:wrdvhyxg": "confirmed",
            "note:jebjzph2": "confirmed",
            "action:azsjfff2": "rejected",
            "memory:cjoufdze": "proposed",
            "fact:s4dqvono": "confirmed",
            "task:ko2nm2eo": "open",
        }
        (quote,) = archive.entries.get("memory:cjoufdze").cited
        assert quote.text == "I have always been very fond of herons"
        assert [call.client for call in archive.calls()] == ["helper"]
        archive.entries.add("note", "written later")
        assert archive.audit.verify().ok and archive.audit.check().ok
