"""Showing and changing what clients see, and the brief that feeds them."""

import pytest
from originals import CREW, chat, claude_session, message, telegram, turn, write

from lorelog import LorelogError

KEY = "sk-" + "a1B2" * 8


@pytest.fixture
def worked(archive, user, tmp_path):
    for number, folder in enumerate(["/w/app", "/w/app-secret", "/w/app/web", "/x/w/app"]):
        session = f"{number}1111111-2222-4333-8444-555555555555"
        claude_session(user, turn(number, "user", f"work{number} {KEY}", session, cwd=folder), session=session)
    archive.ingest()
    archive.ingest(telegram(tmp_path / "result.json", chat([message(9, "private words")])))
    return archive


def test_a_project_is_its_folder_and_what_is_under_it(worked):
    def found(project):
        return sorted(chat.project for chat in worked.chats(project=project))

    assert found("/w/app") == found("/w/app/") == ["/w/app", "/w/app/web"]
    assert found("app") == found("w/app") == ["/w/app", "/w/app/web", "/x/w/app"]
    assert (found("/w/app-s"), found("/w/ap"), found("secr")) == ([], [], ["/w/app-secret"])


def test_a_brief_quotes_ai_sessions_masked_and_within_the_limits_of_its_client(worked, lorelog):
    told = lorelog("brief").stdout
    assert "work3" in told and "private" not in told and KEY not in told
    assert all("private" in lorelog("brief", *asked).stdout for asked in (["--all-sources"], ["--source", "telegram"]))
    worked.clients.allow("cursor", projects=["/w/app-secret"])
    assert [one.text for one in worked.brief(client="Cursor", all_sources=True).passages] == ["work1 [masked API key]"]
    worked.clients.deny("*", everything=True)
    assert worked.brief().passages == [] and "work1" in lorelog("brief", "--client", "cursor").stdout


def test_a_section_or_an_exclusion_that_matches_nothing_is_reported(worked, lorelog, home):
    write(home / "config.toml", '[clients.cursr]\nsources = []\n[clients.zed]\ndeny = { sources = ["telegarm"] }\n')
    for command in ("status", "doctor"):
        told = lorelog(command).stdout
        assert "[clients.cursr] in config.toml matches no known client" in told and "Did you mean cursor?" in told
        assert "denies source telegarm" in told and "cursor, " in told and ": everything (5 items)" in told
    write(home / "config.toml", '[clients.zed]\ndeny = { chats = ["Launch crew"] }\n')
    assert "not the ref of a chat" in lorelog("status", code=1).stderr


def test_a_change_starts_from_what_applied_and_keeps_the_users_comments(worked, lorelog, home):
    write(home / "config.toml", '# mine\n[clients."*"]\nsources = ["telegram", "codex"]  # why\n')
    (shown,) = lorelog.json("clients", "deny", "cursor", "--chat", "launch")["clients"]
    assert (shown["sees"], shown["items"]) == (f"only source telegram, source codex, but not {CREW} (Launch crew)", 0)
    worked.clients.allow("*", tags=["#work"])
    assert all(comment in (home / "config.toml").read_text("utf-8") for comment in ("# mine", "# why"))
    for wrong in ({}, {"sources": ["telegarm"]}, {"chats": ["nowhere"]}, {"folders": ["x"]}, {"tags": [" "]}):
        with pytest.raises(LorelogError):
            worked.clients.deny("cursor", **wrong)


def test_allowing_after_denying_gives_what_was_asked_for(worked):
    def sees(shares, name):
        return next(share.sees for share in shares.clients if share.client == name)

    worked.clients.deny("*", everything=True)
    assert sees(worked.clients.allow("cursor", tags=["work"]), "cursor") == "everything that is tagged work"
    worked.clients.allow("zed", chats=[CREW])
    worked.clients.deny("zed", sources=["telegram"])
    assert sees(worked.clients.allow("zed", sources=["telegram"]), "zed") == "only source telegram"
    assert "does not apply to cursor, zed" in worked.clients.deny("*", sources=["mail"]).warnings[-1]
