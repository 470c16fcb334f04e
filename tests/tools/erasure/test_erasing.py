"""The trash, erasing and secrets."""

import pytest
from originals import (
    CREW,
    SAID,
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

from lorelog import LorelogError

KEY = "ghp_" + "zq7x" * 9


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


def test_erase_takes_no_guess_at_what_a_loose_name_means(filled):
    with pytest.raises(LorelogError, match="Nothing in the archive"):
        filled.forgetting.erase("Quix", confirmed=True)
    assert found(filled, "zanzibar")
