"""Whatever is in the log, and whatever fails in a query, the home goes on working."""

from datetime import UTC, datetime, timedelta, timezone

import apsw
import pytest
from originals import CREW, answers, chat, found, lines, message, telegram, traces, write

from lorelog import LorelogError
from lorelog.eventlog.events import AgentCalled, ChatSeen, MessageSeen, NoteEdited
from lorelog.projections import sql

NOON = datetime(2026, 3, 14, 12, tzinfo=UTC)


def said(number, text, **more):
    return MessageSeen(**{"ref": f"msg:telegram/1/77/{number}", "ts": NOON, "role": "user", "text": text} | more)


def everything_works(lorelog, tmp_path, query="pelican"):
    for words in (("search", query), ("chats",), ("recent",), ("overview",), ("rebuild",), ("rebuild", "--check")):
        lorelog(*words)
    lorelog("export", CREW)
    lorelog("sql", "SELECT count(*) FROM messages")
    lorelog("backup", tmp_path / "backup")


def test_numbers_and_times_out_of_range_are_mended_before_the_log_takes_them(archive, lorelog, tmp_path):
    times = ["0001-01-01T00:00:00+14:00", "9999-12-31T23:59:59-12:00", "0001-01-01T00:00:00Z", "1901-01-01T00:00:00Z"]
    records = [{"source": "sms", "chat": "a", "id": n, "ts": ts, "text": "pelican"} for n, ts in enumerate(times)]
    huge = [message(number, "pelican", ts=1_700_000_000) for number in (2**63, -(2**64))]
    report = archive.ingest(write(tmp_path / "a.jsonl", lines(*records)), telegram(tmp_path / "b.json", chat(huge)))
    assert not report.failed and len(found(archive, "pelican", source="telegram")) == 2
    assert len(found(archive, "pelican")) + len(report.problems) >= 6
    assert all(abs(event.get("seq", 0)) < 2**63 for event in archive.audit.events())
    everything_works(lorelog, tmp_path)
    with pytest.raises(LorelogError, match="cannot be stored"):
        archive.store.record(said(1, "heron", seq=2**63))


def test_a_home_whose_log_holds_bad_events_works_and_can_erase_them(archive, lorelog, home, tmp_path):
    bad = [
        said(2, "zanzibar", ts=NOON.replace(tzinfo=None)),
        said(3, "quixote", ref="msg:telegram/3", sender="1"),
        ChatSeen(ref="chat:telegram/1/78", title="Sardonyx", ts=NOON.replace(tzinfo=None)),
        AgentCalled(ts=NOON, tool="search", duration_ms=2**64, outcome="ok"),
        NoteEdited(ref="document:a", ts=NOON.replace(tzinfo=None), folder="f", path="a.md", text="marzipan"),
    ]
    far = [datetime.min.replace(tzinfo=timezone(timedelta(hours=14))), datetime.max.replace(tzinfo=UTC)]
    odd = [said(4, "pelican", seq=2**63), *(said(5 + n, "pelican", ts=ts) for n, ts in enumerate(far))]
    archive.store.log.append([said(1, "pelican"), *bad, *odd, said(9, "pelican")], "import")
    assert len(found(archive, "pelican")) == 5
    everything_works(lorelog, tmp_path)
    named = [finding.text for finding in archive.doctor() if "set aside" in finding.text]
    assert len(named) == len(bad) and "msg:telegram/1/77/2" in named[0]
    archive.forgetting.erase(CREW, "msg:telegram/3", "chat:telegram/1/78", "source:notes", confirmed=True)
    assert archive.audit.verify().ok and archive.audit.check().ok
    archive.close()
    assert [traces(word, home) for word in ("zanzibar", "quixote", "sardonyx", "marzipan")] == [[]] * 4


def test_only_damage_costs_the_index(archive, tmp_path):
    archive.ingest(telegram(tmp_path / "result.json", chat(["pelican"])))
    before, generation = answers(archive, ["pelican"]), "SELECT generation FROM state"
    first = sql.value(archive.store.db(), generation)
    for wrong in ("SELECT nothing FROM items", "SELECT * FROM nowhere", "SELECT abs(-9223372036854775808)"):
        with pytest.raises(apsw.SQLError):
            archive.store.read(lambda view, wrong=wrong: sql.value(view.db, wrong))
    archive.store.db().execute("CREATE TRIGGER t AFTER INSERT ON items BEGIN SELECT json('{'); END")
    with pytest.raises(apsw.SQLError):
        archive.entries.add("note", "heron")
    archive.store.index._db.execute("DROP TRIGGER t")
    assert (found(archive, "heron"), sql.value(archive.store.db(), generation)) == (["heron"], first)
    archive.store.db().execute("DROP TABLE marks")
    assert answers(archive, ["pelican"])["chats"] == before["chats"]
    assert sql.value(archive.store.db(), generation) != first
