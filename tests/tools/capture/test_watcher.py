import os

from originals import database, write

from lorelog.tools.capture import watcher


def test_a_journal_that_goes_while_it_is_looked_at_is_no_failure(archive, user, monkeypatch):
    store = database(user / "wirecat.db", "CREATE TABLE other(id)")
    monkeypatch.setenv("MESSAGING_STORE", str(store))
    watching, stat = watcher.Watcher(archive.store), os.stat
    watching._look_for_sources()
    journal = write(user / "wirecat.db-wal", "")

    def removed_after_the_first_look(path, **options):
        found = stat(path, **options)
        if path == str(journal):
            journal.unlink()
        return found

    monkeypatch.setattr(os, "stat", removed_after_the_first_look)
    watching._wait_for_changes()
    assert not journal.exists() and "wirecat" in watching._due
