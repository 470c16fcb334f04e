"""An index of another version is built anew, once, and nobody is left waiting in silence."""

from contextlib import ExitStack, closing, contextmanager

import apsw
from originals import chat, found, telegram

from lorelog import Archive
from lorelog.projections.index import follower
from lorelog.tools.mcp.building import Builder


def outdated(archive, home, tmp_path, count):
    archive.ingest(telegram(tmp_path / "result.json", chat([f"pelican {n}" for n in range(count)])))
    archive.close()
    with closing(apsw.Connection(str(home / "index/lorelog.db"))) as db:
        db.pragma("user_version", 7)


def test_the_build_tells_how_many_events_it_has_done_and_happens_once(archive, home, tmp_path, monkeypatch):
    outdated(archive, home, tmp_path, 5000)
    monkeypatch.setattr(follower, "TRANSACTION_EVENTS", 1)
    told = []

    @contextmanager
    def progress(job):
        yield lambda done, total: told.append((job, done, total))

    for _ in range(2):
        with Archive(home, progress=progress) as opened:
            assert found(opened, '"pelican 4999"') == ["pelican 4999"]
    assert told == [("Building the index", done, archive.status().events) for done in (0, 2000, 4000)]


def test_a_client_that_asks_during_the_build_is_told_so_and_later_gets_its_answer(archive, home, tmp_path, lorelog):
    outdated(archive, home, tmp_path, 3)

    async def story(agent):
        meanwhile = await agent("search", query="pelican", fails=True)
        building.close()
        assert "is building its index" in meanwhile and "0% is done" in meanwhile
        assert "pelican 2" in await agent("search", query="pelican 2")

    with ExitStack() as building:
        building.enter_context(archive.store.index.locked())  # as a process that is building does
        lorelog.as_agent(story)


def test_a_server_keeps_its_private_copy_where_the_home_cannot_be_written(archive, home, tmp_path):
    outdated(archive, home, tmp_path, 3)
    (lock := home / "state/index.lock").unlink()
    lock.mkdir()  # no lock can be taken, even by root
    builder, copies = Builder(archive.store.home), []
    for _ in range(2):
        builder.wait(archive.store)
        copies.append(archive.store.read(lambda view: view.db))
    assert archive.store.index.is_temporary and copies[0] is copies[1]
