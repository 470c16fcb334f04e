"""Time travel, erasure, backups and snapshots."""

import hashlib
import json
import re
import shutil
import subprocess
from contextlib import closing
from datetime import UTC, datetime

import apsw
import duckdb
import pytest
from originals import (
    CREW,
    answers,
    append,
    chat,
    claude_session,
    first_ref,
    found,
    lines,
    message,
    telegram,
    traces,
    turn,
    write,
    zipped,
)
from running import program

from lorelog import Archive, LorelogError
from lorelog.eventlog import segments

SAID, KEY = "msg:telegram/1/77/1", "ghp_" + "zq7x" * 9


@pytest.fixture
def filled(archive, tmp_path):
    family = chat([message(1, "heron at the lake", 3, "Mira")], 78, "Family")
    archive.ingest(telegram(tmp_path / "result.json", chat(["zanzibar treasure map"], name="Quixote club"), family))
    for name, text in {
        "Plan.md": f"pelican with [[Mira]] and [[Other]], see {SAID}",
        "Other.md": "stork",
        "Third.md": "crane",
    }.items():
        write(tmp_path / "vault" / name, text)
    archive.ingest(tmp_path / "vault")
    return archive


def test_as_of_gives_what_a_query_gave_at_that_moment(filled, tmp_path):
    queries, recorded = ["pelican", "where is the heron?"], []
    steps = [
        lambda: write(tmp_path / "vault/Plan.md", "pelican pelican, heron #birds"),
        lambda: (tmp_path / "vault/Other.md").rename(tmp_path / "vault/Moved.md"),
        lambda: filled.entries.edit(filled.entries.add("task", "feed the pelican", about=["Mira"]).ref, done=True),
        lambda: filled.people.link("Mira", "Kai Sample"),
        lambda: filled.tags.set(CREW, ["work"]),
        lambda: filled.hide("Family"),
    ]
    for step in steps:
        recorded.append((datetime.now(UTC), filled.status().events, answers(filled, queries)))
        step()
        filled.ingest()
    for moment, position, answered in recorded:
        assert answers(filled, queries, moment) == answers(filled, queries, position) == answered
    assert filled.chats(as_of="2020-01") == []


@pytest.mark.parametrize("target", [SAID, CREW, "contact:telegram/1/2", "source:telegram"])
def test_after_erase_no_file_holds_the_text_and_no_import_brings_it_back(filled, home, tmp_path, target):
    zipped(home / "inbox/again.zip", {"result.json": (tmp_path / "result.json").read_bytes()})
    filled.ingest()
    filled.ingest(telegram(tmp_path / "edited.json", chat([message(1, "zanzibar, edited")], name="Quixote club")))
    filled.copies.sync(tmp_path / "shared")
    before, preview = filled.status().events, filled.forgetting.erase(target)
    assert (preview.erased, len(preview.exports), found(filled, "zanzibar")) == (False, 2, ["zanzibar, edited"])
    assert "originals" in filled.forgetting.erase(target, confirmed=True).out_of_reach[0]
    alone = write(tmp_path / "one.json", chat(["zanzibar treasure map"], name="Other name"))
    filled.ingest(tmp_path / "result.json", tmp_path / "edited.json", alone, reread=True)
    assert found(filled, "zanzibar") + found(filled, "zanzibar", as_of=before) == []
    assert filled.audit.verify().ok and filled.audit.check().ok
    assert (found(filled, "stork"), bool(found(filled, "heron"))) == (["stork"], target != "source:telegram")
    filled.close()
    for word in ["zanzibar", "treasur", *["quixot"] * (target in (CREW, "source:telegram"))]:
        assert traces(word, home, tmp_path / "shared") == []


def test_an_erased_chat_takes_what_is_said_in_it_later(filled, tmp_path):
    filled.forgetting.erase(CREW, confirmed=True)
    filled.ingest(
        telegram(
            tmp_path / "later.json", chat([message(1, "zanzibar"), message(2, "fresh", ts=4_000_000_000)], name="Club")
        )
    )
    assert ([one.text for one in filled.show(CREW).messages], filled.show(CREW).title) == (["fresh"], "Club")


def test_erasing_a_document_takes_its_versions_and_bars_its_file(filled, home, tmp_path):
    ref = first_ref(filled, "stork")
    write(tmp_path / "vault/Other.md", "stork again")
    filled.ingest()
    filled.forgetting.erase(ref, confirmed=True)
    write(tmp_path / "vault/Other.md", "stork once more")
    assert (filled.ingest().added, [event["type"] for event in filled.audit.events(ref=ref)]) == (0, ["items_erased"])
    filled.close()
    assert traces("stork", home) == []


def test_erasing_a_prompt_takes_the_title_that_was_made_of_it(archive, user, home):
    claude_session(
        user,
        turn(1, "user", "zanzibar plans"),
        turn(2, "assistant", "Sure"),
        {"type": "ai-title", "aiTitle": "Zanzibar plans"},
    )
    archive.ingest()
    archive.forgetting.erase(first_ref(archive, "zanzibar"), confirmed=True)
    archive.ingest(reread=True)
    assert [(one.title, one.project) for one in archive.chats()] == [("Sure", "/code/shop")]
    archive.close()
    assert traces("zanzibar", home) == []


@pytest.mark.parametrize("way", ["expiry", "empty", "policy"])
def test_the_trash_is_erased_in_the_end_and_the_name_can_be_used_again(filled, home, tmp_path, way):
    if way == "policy":
        filled.sources.set_policy("notes", "erase")
    (tmp_path / "vault/Other.md").unlink()
    filled.ingest()
    today = filled.store.log.now
    if way == "expiry":
        for days, left in ((29, 1), (31, 0)):
            filled.store.log.now = lambda days=days: today() + days * 86400 * 10**6
            filled.ingest()
            assert len(filled.forgetting.trash()) == left
    elif way == "empty":
        filled.forgetting.empty_trash()
    filled.close()
    assert traces("stork", home) == []
    write(tmp_path / "vault/Other.md", "ibis")
    assert (filled.ingest().added, found(filled, "ibis"), filled.audit.check().ok) == (1, ["ibis"], True)


def test_a_secret_is_erased_and_the_text_around_it_stays(filled, lorelog, user, home, tmp_path):
    path = claude_session(user, turn(1, "user", f"use {KEY} to push"))
    write(tmp_path / "vault/Other.md", f"token {KEY}, and sk-{'b' * 30}")
    filled.ingest()
    secret = next(one for one in lorelog.json("secrets")["secrets"] if one["kind"] == "GitHub token")
    assert len(secret["refs"]) == 2 and KEY not in lorelog("secrets").stdout
    lorelog("secrets", secret["id"], "--erase", code=1)
    lorelog("secrets", secret["id"], "--erase", "--yes")
    append(path, lines(turn(2, "user", f"push with {KEY}")))
    assert filled.ingest(reread=True).changed == 0
    assert (sorted(found(filled, "push")), len(filled.forgetting.secrets())) == (
        ["push with [erased]", "use [erased] to push"],
        1,
    )
    assert filled.audit.verify().ok
    filled.close()
    assert traces("zq7x", home) == []


@pytest.mark.parametrize("encrypted", [False, True])
def test_a_backup_restores_whole_and_never_over_an_archive(filled, tmp_path, encrypted):
    key, backup = tmp_path / "key" if encrypted else None, tmp_path / "backup"
    if key:
        filled.copies.create_key(key)
    assert filled.copies.backup(backup, key).events == filled.status().events
    assert bool(traces("zanzibar", write(tmp_path / "look/b", backup.read_bytes()).parent)) != encrypted
    if key:
        assert subprocess.check_output([program("age"), "-d", "-i", key, backup]).startswith(b"log/")
    with pytest.raises(LorelogError, match="never overwritten"):
        filled.copies.restore(backup, key)
    with pytest.raises(LorelogError, match="not a lorelog backup"):
        filled.copies.backup(tmp_path / "result.json")
    with Archive(tmp_path / "new") as restored:
        with pytest.raises(LorelogError, match=r"damaged|not a whole"):
            restored.copies.restore(write(tmp_path / "cut", backup.read_bytes()[:1000]), key)
        restored.copies.restore(backup, key)
        assert answers(restored, ["heron"]) == answers(filled, ["heron"])


def test_backups_and_plain_copies_are_valid_while_an_import_writes(filled, lorelog, home, tmp_path):
    importing = lorelog.start(
        "import", *(telegram(tmp_path / f"{n}.json", chat(["word"] * 2000, number=100 + n)) for n in range(10))
    )
    copies = []
    while importing.poll() is None and len(copies) < 30:
        copies.append(shutil.copytree(home / "log", tmp_path / f"copy{len(copies)}/log").parent)
        filled.copies.backup(tmp_path / "backup")
    assert (
        all(Archive(copy).audit.verify().ok for copy in copies)
        and Archive(tmp_path / "new").copies.restore(tmp_path / "backup").ok
    )
    assert found(Archive(copies[-1]), "stork") == ["stork"]


def test_repair_mends_damage_from_a_backup_without_bringing_erased_text_back(filled, lorelog, home, tmp_path):
    filled.copies.backup(tmp_path / "backup")
    filled.forgetting.erase(SAID, confirmed=True)
    path = home / "log" / segments.find(home / "log")[0].name
    data = path.read_bytes()
    path.write_bytes(data[:20] + b"\0\0\0" + data[23:])
    (fault,) = lorelog.json("log", "verify", code=1)["problems"]
    assert (fault["offset"], fault["first_event"], found(filled, "stork"), found(filled, "heron")) == (
        0,
        1,
        ["stork"],
        [],
    )
    assert lorelog.json("log", "repair", "--from", tmp_path / "backup")["ok"]
    assert found(filled, "heron") == ["heron at the lake"]
    filled.close()
    assert traces("zanzibar", home) == []


@pytest.mark.parametrize("form", ["parquet", "sqlite", "markdown"])
def test_the_same_position_gives_the_same_snapshot(filled, tmp_path, form):
    first = filled.copies.snapshot(tmp_path / "first", form)
    filled.ingest(write(tmp_path / "vault/Plan.md", "changed"))
    filled.audit.rebuild()
    assert (
        filled.copies.snapshot(tmp_path / "again", form, as_of=first.position)
        == first
        != filled.copies.snapshot(tmp_path / "now", form)
    )
    with pytest.raises(LorelogError, match="overwrites nothing"):
        filled.copies.snapshot(tmp_path / "first", form)


def test_snapshots_open_in_other_programs_and_obey_filters(filled, tmp_path):
    filled.copies.snapshot(tmp_path / "p", person="Mira")
    assert duckdb.execute(
        "SELECT text, year(ts) FROM read_parquet(?)", [str(tmp_path / "p/messages.parquet")]
    ).fetchall() == [("heron at the lake", 2026)]
    for name, digest in json.loads((tmp_path / "p/manifest.json").read_text())["sha256"].items():
        assert hashlib.sha256((tmp_path / "p" / name).read_bytes()).hexdigest() == digest
    filled.copies.snapshot(tmp_path / "s.db", "sqlite", source="notes")
    with closing(apsw.Connection(str(tmp_path / "s.db"))) as db:
        assert db.execute("SELECT (SELECT count(*) FROM messages), count(*) FROM documents").get == (0, 3)


def test_every_link_in_a_vault_leads_to_a_file_and_no_title_escapes_it(filled, tmp_path):
    import yaml

    title = '../../x: "[[y]]"\n---\nCON'
    filled.ingest(telegram(tmp_path / "odd.json", chat(["hi"], 90, title), chat(["ho"], 91, title)))
    filled.copies.snapshot(tmp_path / "out", "markdown")
    files = {
        path.relative_to(tmp_path / "out").as_posix()[:-3]: path.read_text()
        for path in (tmp_path / "out").rglob("*.md")
    }
    links = [
        link
        for name, text in files.items()
        if " x " not in f" {name.rpartition('/')[2]}"
        for link in re.findall(r"\[\[([^]|#]+)(?:#(\^\w+))?", text)
    ]
    assert len(links) > 12 and any(block for _, block in links)
    for target, block in links:
        assert any(f"/{name}".endswith(f"/{target}") and block in text for name, text in files.items()), target
    assert [
        yaml.safe_load(text.split("\n---\n")[0])["title"]
        for name, text in files.items()
        if name.startswith("Chats/telegram/x")
    ] == [title] * 2


def test_erase_takes_no_guess_at_what_a_loose_name_means(filled):
    with pytest.raises(LorelogError, match="Nothing in the archive"):
        filled.forgetting.erase("Quix", confirmed=True)
    assert found(filled, "zanzibar")
