"""What an erasure takes along, what it leaves, and what it keeps from coming back."""

import json
import shutil

import pytest
from originals import (
    CREW,
    SAID,
    chat,
    claude_session,
    first_ref,
    found,
    lines,
    mail,
    message,
    telegram,
    traces,
    turn,
    write,
    zipped,
)
from systems import move_to

from lorelog import Archive
from lorelog.eventlog.events import ChatSeen

KEY = "ghp_" + "zq7x" * 9
TALK = ["Kai: zanzibar on Friday?", "Mira: ok", "Kai: <Media omitted>", "Kai: bring the quixote map", "Mira: yes"]


def android(hour, talk=TALK):
    return "".join(f"14.03.2026, {hour}:{n * 7:02} - {line}\n" for n, line in enumerate(talk))


def ios(hour, talk=TALK):
    said = (line.replace("<Media omitted>", "\u200eimage omitted") for line in talk)
    return "".join(f"[14.03.26, {hour}:{n * 7:02}:3{n}] {line}\n" for n, line in enumerate(said))


@pytest.mark.parametrize("again", [android(10), android(13), ios(18)])
def test_an_erased_whatsapp_chat_stays_out_under_any_name_zone_and_phone(archive, home, tmp_path, again):
    archive.ingest(write(tmp_path / "WhatsApp Chat with Kai.txt", android(10)))
    archive.forgetting.erase(archive.chats()[0].ref, confirmed=True)
    move_to("America/St_Johns")
    report = archive.ingest(write(tmp_path / "WhatsApp Chat with Sardonyx.txt", again))
    assert (report.added, report.excluded) == (0, len(TALK))
    archive.close()
    assert traces("zanzibar", home) + traces("sardonyx", home) == []
    later = (
        again + "15.03.2026, 09:00 - Kai: something new\n"
        if again[0] != "["
        else again + "[15.03.26, 09:00:00] Kai: something new\n"
    )
    archive.ingest(write(tmp_path / "WhatsApp Chat with Sardonyx.txt", later))
    assert [(one.title, one.messages) for one in archive.chats()] == [("Sardonyx", 1)]
    other = ["Lev: dinner?", "Mira: ok", "Lev: at eight", "Lev: bring wine", "Mira: yes"]
    assert archive.ingest(write(tmp_path / "WhatsApp Chat with Lev.txt", android(11, other))).added == len(other)


def test_a_short_erased_chat_stays_out_when_its_contact_is_renamed(archive, tmp_path):
    def talk(name):
        return [f"{name}: Your results are ready for you", "Me: thanks a lot", "Me: see you on Monday"]

    archive.ingest(write(tmp_path / "WhatsApp Chat with Dr Lee.txt", ios(10, talk("Dr Lee"))))
    archive.forgetting.erase(archive.chats()[0].ref, confirmed=True)
    assert archive.ingest(write(tmp_path / "WhatsApp Chat with Clinic.txt", android(15, talk("Clinic")))).added == 0


def test_an_erased_meeting_stays_out_when_it_is_mended_and_renamed(archive, tmp_path):
    def transcript(name, *said):
        cues = (f"00:00:{n:02}.000 --> 00:00:{n:02}.900\n<v Kai>{text}.\n\n" for n, text in enumerate(said))
        return write(tmp_path / name, "WEBVTT\n\n" + "".join(cues))

    rest = ["The plan", "Zanzibar it is", "Agreed", "Bye"]
    archive.ingest(transcript("2026-03-14 call.vtt", "Helo", *rest))
    archive.forgetting.erase(archive.chats()[0].ref, confirmed=True)
    assert archive.ingest(transcript("copy.vtt", "Hello", *rest)).added == 0
    assert archive.ingest(transcript("other.vtt", "Hi", "The plan", "Is new", "Agreed", "Bye", "Wait")).added == 6


def test_an_erased_note_stays_out_wherever_its_file_goes(filled, home, tmp_path):
    write(tmp_path / "vault/private/Diary.md", "the sardonyx is under the third plank")
    filled.ingest()
    filled.forgetting.erase(first_ref(filled, "sardonyx"), confirmed=True)
    (tmp_path / "vault/private").rename(tmp_path / "vault/personal")
    assert filled.ingest().added == 0
    write(tmp_path / "vault/personal/Diary.md", "the sardonyx is under the fourth plank")
    write(tmp_path / "vault/Copy.md", "the sardonyx is under the third plank")
    filled.ingest()
    filled.ingest((tmp_path / "vault").rename(tmp_path / "renamed"))
    assert found(filled, "sardonyx") == []
    write(tmp_path / "renamed/Copy.md", "a new note that began as a copy")
    assert filled.ingest().added == 1
    filled.close()
    assert traces("sardonyx", home) == []


def test_a_short_erased_note_stays_out_under_another_name(filled, tmp_path):
    filled.forgetting.erase(first_ref(filled, "stork"), confirmed=True)
    for old, new in (("Other.md", "Second.md"), ("Second.md", "Last.md")):
        (tmp_path / "vault" / old).rename(tmp_path / "vault" / new)
        assert filled.ingest().added == 0


def test_the_erase_policy_takes_the_title_and_one_that_was_left_can_be_erased(archive, user, home):
    sessions = [f"{n}1111111-2222-4333-8444-555555555555" for n in range(3)]
    paths = [
        claude_session(user, turn(1, "user", "hi", one), {"type": "ai-title", "aiTitle": title}, session=one)
        for one, title in zip(sessions, ["Zanzibar", "Two", "Three"], strict=True)
    ]
    archive.sources.set_policy("claude-code", "erase")
    archive.ingest()
    paths[0].unlink()
    assert archive.ingest().deleted == 1
    archive.store.record(ChatSeen(ref="chat:codex/local/left", title="Quixote"))
    archive.forgetting.erase("chat:codex/local/left", confirmed=True)
    archive.close()
    assert traces("zanzibar", home) + traces("quixote", home) == []


@pytest.mark.parametrize("packed", ["a zip", "a zip in a folder"])
def test_erasing_one_message_of_an_export_loses_nothing_else(archive, lorelog, home, tmp_path, packed):
    sent = [message(n, text, file=f"files/{n}.jpg") for n, text in enumerate(["zanzibar", "heron", "stork"], 1)]
    export = telegram(tmp_path / "result.json", chat(sent), chat(["left out"], 78, "Family")).read_bytes()
    members = {"result.json": export, "readme.bin": "mine"} | {f"files/{n}.jpg": f"picture{n}" for n in (1, 2, 3)}
    archive.sources.exclude("telegram", chats=["Family"])
    zipped(home / "inbox" / ("export.zip" if packed == "a zip" else "folder/export.zip"), members)
    archive.ingest()
    told = lorelog("erase", SAID, "--dry-run").stdout
    assert all(part in told for part in ("export.zip.", "result.json.", "1.jpg.", "1 message of result.json not in"))
    archive.forgetting.erase(SAID, confirmed=True)
    archive.close()
    assert [bool(traces(word, home)) for word in ("zanzibar", "picture1", "picture2", "mine")] == [0, 0, 1, 1]
    with Archive(tmp_path / "new") as new:
        new.ingest(*home.glob("imported/**/*.rest.jsonl"))
        assert [(one.title, one.text) for one in new.recent(full=True).results] == [("Family", "left out")]
    archive.forgetting.erase(CREW, confirmed=True)
    assert traces("picture2", home) == []


def test_the_files_within_a_removed_session_are_kept_whatever_the_settings(archive, home):
    picture = {"type": "image", "source": {"type": "base64", "media_type": "image/png", "data": "aGVyb24="}}
    turns = turn(1, "user", "zanzibar"), turn(2, "user", [picture, {"type": "text", "text": "stork"}])
    write(home / "inbox/session.jsonl", lines(*turns))
    archive.ingest()
    assert len(archive.forgetting.erase(first_ref(archive, "zanzibar"), confirmed=True).exports) == 1
    assert archive.attachment(first_ref(archive, "stork")).size == len("heron")


def test_an_mbox_and_an_address_book_lose_only_what_is_erased(archive, home):
    letters = [b"From a@b Sat Mar 14 09:00:00 2026\n%s\n" % mail(n, text).as_bytes() for n, text in enumerate("abc")]
    cards = [f"BEGIN:VCARD\nFN:{name}\nNOTE:met in {name}ville\nEND:VCARD\n" for name in ("Ann", "Bob", "Cy")]
    write(home / "inbox/all.mbox", b"".join(letters))
    write(home / "inbox/book.vcf", "".join(cards))
    archive.ingest()
    gone = first_ref(archive, "b"), archive.people.show("Bob").ref
    assert len(archive.forgetting.erase(*gone).rewritten) == 2
    assert archive.forgetting.erase(*gone, confirmed=True).exports == []
    left = (home / "imported/all.mbox").read_bytes(), (home / "imported/book.vcf").read_text("utf-8")
    assert left == (letters[0] + letters[2], cards[0] + cards[2])


def test_a_second_erasure_still_finds_what_came_with_the_export(archive, home):
    sent = [
        message(1, "zanzibar at noon"),
        message(2, "the quixote plan", file="files/a.pdf"),
        message(3, "stays here"),
    ]
    members = {"result.json": chat(sent), "files/a.pdf": "x", "files/a.pdf_thumb.jpg": "sardonyx"}
    zipped(home / "inbox/a.zip", members | {"index.json": [{"last": one["text"]} for one in sent]})
    archive.ingest()
    for word in ("zanzibar", "quixote"):
        archive.forgetting.erase(first_ref(archive, word), confirmed=True)
    archive.close()
    assert [traces(word, home) for word in ("zanzibar", "quixote", "sardonyx")] == [[]] * 3
    assert "stays here" in next(home.glob("imported/**/index.json")).read_text("utf-8")


def test_a_password_that_is_also_a_word_goes_only_where_it_is_one(archive, home):
    write(home / "inbox/result.json", chat(["postgres://app:postgres@db", "we moved to postgres"]))
    archive.ingest()
    archive.forgetting.erase_secrets()
    texts = [one["text"] for one in json.loads((home / "imported/result.json").read_text("utf-8"))["messages"]]
    assert texts == ["postgres://app:[erased]@db", "we moved to postgres"]


def test_lines_that_were_also_sent_to_an_erased_chat_stay_in_the_other(archive, tmp_path):
    def talk(name, *more):
        return ["Me: Is the flat still free?", "Me: ok", f"{name}: Thanks", *more]

    archive.ingest(write(tmp_path / "WhatsApp Chat with Ann.txt", android(10, talk("Ann"))))
    archive.forgetting.erase(archive.chats()[0].ref, confirmed=True)
    report = archive.ingest(write(tmp_path / "WhatsApp Chat with Bob.txt", android(12, talk("Bob", "Bob: it is"))))
    assert (report.added, report.excluded) == (4, 0)
    assert archive.ingest(write(tmp_path / "WhatsApp Chat with Cy.txt", android(10, ["Cy: hi", "Me: ok"]))).added == 2


def test_a_note_from_the_template_of_an_erased_one_is_imported(filled, tmp_path):
    template = "# Client\n\nGoals, people and dates\n"
    for text in (template, f"{template}sardonyx"):
        filled.ingest(write(tmp_path / "vault/acme/notes.md", text).parents[1])
    filled.forgetting.erase(first_ref(filled, "sardonyx"), confirmed=True)
    for text in (template, f"{template}marzipan"):
        filled.ingest(write(tmp_path / "vault/globex/notes.md", text).parents[1])
    assert len(found(filled, "marzipan")) == 1


def test_erasing_a_secret_leaves_the_export_whole_but_for_it(archive, lorelog, home, tmp_path):
    sent = [message(1, f"use\n{KEY}", file="files/a.jpg"), message(2, "env", file="files/env.cfg")]
    export = telegram(tmp_path / "result.json", chat(sent, name=f"Keys sk-{'b' * 30}")).read_text("utf-8")
    zipped(home / "inbox/export.zip", {"result.json": export, "files/a.jpg": "picture", "files/env.cfg": f"A={KEY}"})
    archive.ingest()
    preview = lorelog.json("secrets", "--erase", "--dry-run")
    assert [len(preview[name]) for name in ("secrets", "exports", "rewritten")] == [2, 1, 2] and traces("zq7x", home)
    done = archive.forgetting.erase_secrets()
    assert (done.exports, done.rewritten) == (preview["exports"], preview["rewritten"])
    left = json.loads(next(home.glob("imported/**/result.json")).read_text("utf-8"))
    assert left == json.loads(export.replace(KEY, "[erased]").replace(f"sk-{'b' * 30}", "[erased]"))
    assert archive.chats()[0].title == "Keys [erased]" and archive.attachment(SAID).size == len("picture")
    archive.close()
    assert traces("zq7x", home) + traces("b" * 30, home) == []


def test_an_ignore_file_keeps_the_sessions_of_its_project_out(archive, user, home, tmp_path):
    folders = ["secret", "secret/deep", "open", "open/clients/acme"]
    for number, folder in enumerate(folders):
        session = f"{number}1111111-2222-4333-8444-555555555555"
        claude_session(user, turn(1, "user", f"pelican{number}", session, cwd=str(tmp_path / folder)), session=session)
    write(tmp_path / "secret/.lorelogignore", "# nothing from here\n")
    write(tmp_path / "open/.lorelogignore", "clients/\n*.md\n")
    report = archive.ingest()
    assert (report.added, report.excluded, found(archive, "pelican*")) == (1, 3, ["pelican2"])
    assert traces("secret", home / "log") == []
    shutil.rmtree(tmp_path / "secret")
    assert archive.ingest().added == 2
