"""The central property: events applied one at a time, in any order, give the answers of a rebuild."""

import shutil
import tempfile
from datetime import UTC, datetime
from pathlib import Path

import apsw
import pytest
from hypothesis import given
from hypothesis import strategies as st
from originals import SAID, answers, chat, found, telegram
from systems import WINDOWS

from lorelog import Archive
from lorelog.eventlog import events, refs, secrets, segments
from lorelog.eventlog.writer import Log
from lorelog.projections.index import fingerprints
from lorelog.projections.tables.texts import store
from lorelog.projections.text.content import NO_DETAILS

KEY = "ghp_" + "zq7x" * 9
(SECRET,) = secrets.find(KEY)
one_of = st.sampled_from
times = st.integers(0, 3).map(lambda n: datetime(2026, 3, 1 + n // 2, n, tzinfo=UTC))
texts = st.lists(
    one_of(["pelican", "herons", "отпуск", "[[Kai]]", "[[a]]", "#tag", "msg:telegram/1/7/1", KEY]),
    min_size=1,
    max_size=3,
).map(" ".join)
chats = one_of(["chat:telegram/1/7", "chat:telegram/2/7"])
messages = st.builds(refs.message, chats, st.integers(1, 2))
documents, facts = one_of(["document:a", "document:b"]), one_of(["fact:a", "fact:b"])
contacts = one_of(["contact:telegram/1/1", "contact:telegram/1/2", "contact:telegram/2/1"])
items = messages | documents | facts
note = {
    "ref": documents,
    "ts": times,
    "folder": st.just("f"),
    "path": one_of(["a.md", "x/a.md", "b.md"]),
    "text": texts,
}
message = {
    "role": st.just("user"),
    "author": one_of(["Kai", "Mira"]),
    "sender": one_of("12"),
    "edited": st.none() | times,
}
any_event = st.one_of(
    *[
        st.builds(events.MessageSeen, ref=messages, ts=times, text=texts, **message).map(lambda event: event)
        for _ in range(4)
    ],
    st.builds(events.NoteEdited, **note),
    st.builds(events.FileMoved, moved_from=st.just("old.md"), **note),
    st.builds(events.ChatSeen, ref=chats, title=texts, project=one_of(["", "/a", "/b"])),
    st.builds(events.ContactSeen, ref=contacts, name=one_of(["Kai", "Lee"])),
    st.builds(events.ItemDeleted, ref=items),
    st.builds(events.ItemRestored, ref=items),
    st.builds(events.ChatHidden, ref=chats, hidden=st.booleans()),
    st.builds(events.TagSet, ref=items | chats, tag=st.just("tag"), present=st.booleans()),
    st.builds(events.ContactLinked, ref=contacts, to=contacts | st.just("")),
    st.builds(events.NameChosen, ref=contacts, name=st.just("Kai"), undone=st.booleans()),
    st.builds(events.ContactsToldApart, ref=contacts, other=contacts.map(refs.key), apart=st.booleans()),
    st.builds(events.FactProposed, ref=facts, ts=times, text=texts, evidence=st.tuples(items)),
    st.builds(
        events.EntryWritten, ref=facts, ts=times, text=texts, about=st.tuples(contacts), supersedes=facts | st.just("")
    ),
    st.builds(events.EntryWithdrawn, ref=facts, ts=times, text=texts),
    st.builds(events.DecisionUndone, ref=facts),
    st.builds(events.ProposalDecided, ref=facts, accepted=st.booleans()),
    st.builds(events.ItemsErased, items=st.tuples(items.map(refs.key)), final=st.booleans()),
    st.builds(events.ItemsErased, groups=st.tuples((chats | contacts).map(refs.key))),
    st.just(events.SecretsErased(fingerprints=(SECRET.fingerprint,))),
    st.builds(events.AgentCalled, ts=times, tool=st.just("memex_get"), duration_ms=st.just(1), outcome=st.just("ok")),
)
QUERIES = ["pelican", "heron отпуск", "what did Kai say about the pelican?"]


@given(st.lists(st.tuples(st.integers(0, 2), any_event), min_size=12, max_size=30), st.randoms(use_true_random=False))
def test_any_interleaving_of_devices_gives_the_answers_of_a_rebuild(history, chance):
    with (
        tempfile.TemporaryDirectory() as name,
        Archive(Path(name, "live")) as live,
        Archive(Path(name, "rebuilt")) as rebuilt,
    ):
        root, written = Path(name), rebuilt.store.home.log
        for tick, (device, event) in enumerate(history):
            Log(written, root / f"state{device}", now=lambda tick=tick: 1_790_000_000_000_000 + tick * 1000).append(
                [event], "agent:x"
            )
        waiting = {
            segment: segments.batches((written / segment.name).read_bytes()) for segment in segments.find(written)
        }
        while waiting:
            segment = chance.choice(sorted(waiting, key=lambda segment: waiting[segment][0].seal.first_clock))
            (live.store.home.log / segment.device).mkdir(parents=True, exist_ok=True)
            with (live.store.home.log / segment.name).open("ab") as file:
                file.write(waiting[segment].pop(0).pack())
            waiting = {segment: batches for segment, batches in waiting.items() if batches}
            live.store.db()
        if any(isinstance(event, events.SecretsErased) for _, event in history):
            # Only a sweep of the log takes a secret out of the rows that came before, and the next answer runs it.
            assert [archive.forgetting.secrets() for archive in (live, rebuilt)] == [[], []]
        assert fingerprints.of(live.store.db()) == fingerprints.of(rebuilt.store.db())
        middle = datetime.fromtimestamp(1_790_000_000.008, UTC)
        wanted = [answers(rebuilt, QUERIES, moment) for moment in (None, middle)]
        assert [answers(live, QUERIES, moment) for moment in (None, middle)] == wanted
        if WINDOWS:  # which removes no open file
            live.close()
        shutil.rmtree(live.store.home.index)
        assert answers(live, QUERIES) == wanted[0]


def test_a_secret_that_arrives_after_its_erasure_never_enters_the_index(archive):
    said = events.MessageSeen(ref=SAID, ts=datetime.now(UTC), role="user", text=f"use {KEY}")
    for event in (events.SecretsErased(fingerprints=(SECRET.fingerprint,)), said):
        archive.store.record(event)
    assert archive.store.view().item(SAID).text == "use [erased]"


@pytest.mark.parametrize("harm", ["garbage", "cut", "zeros", "outdated", "table"])
def test_a_damaged_or_outdated_index_rebuilds_itself(archive, tmp_path, home, harm):
    archive.ingest(telegram(tmp_path / "result.json", chat([f"pelican {n} " * 20 for n in range(2000)])))
    archive.close()
    path = home / "index/lorelog.db"
    data = path.read_bytes()
    if harm in ("outdated", "table"):
        db = apsw.Connection(str(path))
        db.execute("PRAGMA user_version = 7" if harm == "outdated" else "DROP TABLE texts")
        db.close()
    else:
        path.write_bytes(
            {"garbage": b"x" * 9000, "cut": data[:50_000], "zeros": data[:200_000].ljust(len(data), b"\0")}[harm]
        )
    assert found(archive, "pelican 1999") == ["pelican 1999 " * 20]


def test_rebuild_check_reports_a_difference_and_rebuild_mends_it(archive, tmp_path, lorelog):
    archive.ingest(telegram(tmp_path / "result.json", chat(["pelican"])))
    assert lorelog.json("rebuild", "--check")["ok"]
    (other,) = store(db := archive.store.db(), [("heron", NO_DETAILS)])
    db.execute("UPDATE items SET stored = ?", (other,))
    assert lorelog.json("rebuild", "--check", code=1)["differences"][0].startswith("items")
    lorelog("rebuild")
    assert found(archive, "pelican") == ["pelican"]
