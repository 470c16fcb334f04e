"""One chat, meeting or message is stored once, and two are never taken for one."""

import os
import re
import shutil
from datetime import UTC, datetime, timedelta

import pytest
from originals import MARCH, append, chat, database, found, lines, message, only_chat, said, telegram, turn, write

from lorelog import Archive
from lorelog.eventlog import refs
from lorelog.eventlog.events import MessageSeen

TALK = [(0, "Kai", "Are we on for Friday?"), (1, "Me", "Yes"), (1, "Kai", "ok"), (1, "Me", "ok"), (60, "Kai", "PHOTO")]
TALK += [(61, "Me", "Nice heron"), (2000, "Kai", "Tickets are booked"), (2001, "Me", "Thanks"), (2061, "Me", "Thanks")]


def android(rows, hours=0, photo="<Media omitted>"):
    start = datetime(2026, 3, 14, 9) + timedelta(hours=hours)
    text = "".join(f"{start + timedelta(minutes=at):%d.%m.%y, %H:%M} - {who}: {words}\n" for at, who, words in rows)
    return text.replace("PHOTO", photo)


def ios(rows, photo="\u200eimage omitted"):
    start = datetime(2026, 3, 14, 9, 0, 7)
    text = "".join(
        f"[{start + timedelta(minutes=at):%d.%m.%Y, %H:%M:%S}] {who}: {words}\r\n" for at, who, words in rows
    )
    return text.replace("PHOTO", photo)


def talks(archive):
    return sorted([(one.author, one.text) for one in archive.show(held.ref).messages] for held in archive.chats())


@pytest.mark.parametrize("names", [("Kai", "Lee"), ("Family", "Family"), (None, None), ("Kai", None)])
@pytest.mark.parametrize("friend", ["Kai", "Lee"])
def test_whatsapp_chats_that_share_greetings_stay_two(archive, tmp_path, names, friend):
    one = [(0, "Kai", "Dinner?"), (900, "Kai", "Happy new year!"), (900, "Me", "Thanks"), (990, "Kai", "Skating?")]
    two = [(5, friend, "Keys?"), (900, friend, "Happy new year!"), (900, "Me", "Thanks"), (950, friend, "Found")]
    for folder, name, rows in zip("ab", names, (one, two), strict=True):
        write(tmp_path / "in" / folder / (f"WhatsApp Chat with {name}.txt" if name else "_chat.txt"), android(rows))
    assert (archive.ingest(tmp_path / "in").added, archive.ingest(tmp_path / "in", reread=True).news) == (8, 0)
    assert talks(archive) == sorted([row[1:] for row in rows] for rows in (one, two))


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("WhatsApp Chat with Kai.txt", android(TALK)),
        ("WhatsApp Chat with Kai.txt", android(TALK[3:])),
        ("WhatsApp Chat with Kai.txt", android(TALK[7:])),
        ("WhatsApp Chat with Kai S.txt", android(TALK).replace("Kai:", "Kai S:")),
        ("WhatsApp Chat with Kai.txt", android(TALK, photo="IMG-20260314-WA0001.jpg (file attached)")),
        ("WhatsApp Chat with Kai.txt", android(TALK, hours=-5.5)),
        ("WhatsApp Chat with Kai.txt", android(TALK[:5], hours=2) + android(TALK[5:], hours=3)),
        ("_chat.txt", ios(TALK)),
        ("_chat.txt", ios(TALK[4:], photo="\u200e<attached: 00000004-PHOTO.jpg>".replace("PHOTO", "P"))),
    ],
    ids=["longer", "tail", "short tail", "renamed", "media", "zone", "summer time", "ios", "ios tail"],
)
def test_a_whatsapp_chat_exported_again_doubles_nothing(archive, tmp_path, name, text):
    first = write(tmp_path / "a/WhatsApp Chat with Kai.txt", android(TALK[:8]))
    archive.ingest(first)
    assert archive.ingest(again := write(tmp_path / "b" / name, text)).added == 1
    assert archive.ingest(first, again, reread=True).news == 0
    texts = [words for _, words in said(archive)]
    assert texts[:4] + texts[5:] == [words for _, _, words in TALK if words != "PHOTO"]


def test_a_whatsapp_chat_that_was_decoded_wrongly_is_corrected(archive, tmp_path):
    text, path = android([(0, "דנה", "שלום לכולם"), (1, "דנה", "ok"), (2, "Me", "מה נשמע")]), tmp_path / "_chat.txt"
    archive.ingest(write(path, text.encode("cp1255").decode("cp1251")))
    assert archive.ingest(write(path, text)).added == 0
    assert talks(archive) == [[("דנה", "שלום לכולם"), ("דנה", "ok"), ("Me", "מה נשמע")]]


def test_a_whatsapp_message_that_was_cut_short_is_completed(archive, tmp_path):
    path = write(tmp_path / "_chat.txt", android(TALK[:7])[:-8])
    archive.ingest(path)
    archive.ingest(write(path, android(TALK)))
    assert (found(archive, "tickets"), only_chat(archive).messages) == (["Tickets are booked"], 9)


MEETING = [(1, "Kai", "Good morning everyone."), (5, "Lee", "Can you hear me?"), (9, "Kai", "Yes, go on.")]
MEETING += [(15, "Lee", "The budget is approved."), (20, "Kai", "We ship on Friday.")]


def vtt(path, cues):
    return write(
        path, "WEBVTT\n" + "".join(f"\n00:{at:02}.000 --> 00:59.000\n<v {who}>{said}\n" for at, who, said in cues)
    )


def turns(archive):
    return {one.text: one.ref for one in archive.show(only_chat(archive).ref).messages}


@pytest.mark.parametrize(
    ("name", "cues"),
    [
        ("a.vtt", [(1, "Kai", "Good morning, everyone."), *MEETING[1:]]),
        ("a.vtt", [*MEETING[:4], (20, "Kai", "We ship on Fridays.")]),
        ("b.vtt", [(1, "Kai", "Good morning, everyone."), *MEETING[1:]]),
        ("a.vtt", [(0, "Lee", "Recording."), *MEETING]),
        ("a.vtt", [(0, "Lee", "Recording."), *((at + 3, who, said) for at, who, said in MEETING)]),
        ("a.vtt", [(at, who.replace("Kai", "Kai Sample"), said) for at, who, said in MEETING]),
        ("b.vtt", MEETING),
    ],
)
def test_a_mended_transcript_is_the_same_meeting_and_its_turns_keep_their_refs(archive, tmp_path, name, cues):
    archive.ingest(vtt(tmp_path / "a.vtt", MEETING))
    before = turns(archive)
    archive.ingest(path := vtt(tmp_path / name, cues))
    assert talks(archive) == [[cue[1:] for cue in cues]]
    assert set(before.values()) <= set(turns(archive).values())
    assert all(before.get(text, ref) == ref for text, ref in turns(archive).items())
    assert archive.ingest(path, reread=True).news == 0 and archive.audit.check().ok


def test_a_cue_that_is_removed_shifts_nothing(archive, tmp_path):
    archive.ingest(vtt(tmp_path / "a.vtt", MEETING))
    before = turns(archive)
    assert (archive.ingest(vtt(tmp_path / "a.vtt", MEETING[1:])).news, turns(archive)) == (0, before)


@pytest.mark.parametrize("name", ["b.vtt", "b/a.vtt"])
@pytest.mark.parametrize(
    "rest",
    [
        [(15, "Lee", "Hiring is paused.")],
        [(15, "Lee", "The budget is not approved."), (20, "Kai", "We ship on Monday.")],
    ],
)
def test_two_meetings_with_the_same_opening_stay_two(archive, tmp_path, name, rest):
    paths = vtt(tmp_path / "a.vtt", MEETING), vtt(tmp_path / name, MEETING[:3] + rest)
    archive.ingest(*paths)
    assert talks(archive) == sorted([cue[1:] for cue in cues] for cues in (MEETING, MEETING[:3] + rest))
    assert archive.ingest(*paths, reread=True).news == 0


def wirecat(path, chat_id, texts):
    schema = """
        CREATE TABLE accounts(pk, provider, native_id);
        CREATE TABLE identities(pk, native_id);
        CREATE TABLE chats(pk, account_pk, native_id);
        CREATE TABLE messages(pk INTEGER PRIMARY KEY, chat_pk, native_id, sender_identity_pk, sent_at, text)"""
    rows = [(n, 1, str(n), 1, (MARCH + n * 60) * 1000, text) for n, text in texts.items()]
    return database(path, schema, accounts=[(1, "telegram", "1")], chats=[(1, 1, chat_id)], messages=rows)


@pytest.mark.parametrize(("kind", "marked"), [("private_group", "-77"), ("public_supergroup", "-1000000000077")])
@pytest.mark.parametrize("whole_account", [True, False])
@pytest.mark.parametrize("order", [1, -1])
def test_a_telegram_group_is_one_chat_in_an_export_and_in_wirecat(
    archive, tmp_path, kind, marked, whole_account, order
):
    group = chat(["one", "two", message(3, "", sticker_emoji="🙂")], kind=kind)
    export = telegram(tmp_path / "result.json", group) if whole_account else write(tmp_path / "result.json", group)
    store = wirecat(tmp_path / "wirecat.db", marked, {2: "two", 3: "", 4: "four"})
    archive.ingest(*[export, store][::order])
    archive.ingest(database(store, "SELECT 1", messages=[(5, 1, "5", 1, (MARCH + 300) * 1000, "five")]))
    assert archive.ingest(export, store, reread=True).news == 0
    assert [text for _, text in said(archive)] == ["one", "two", "🙂", "four", "five"]


def test_a_person_and_a_group_with_the_same_bare_id_stay_two(archive, tmp_path):
    archive.ingest(telegram(tmp_path / "result.json", chat([message(1, "hello", ts=MARCH + 7)], kind="personal_chat")))
    archive.ingest(wirecat(tmp_path / "wirecat.db", "-77", {1: "group"}))
    assert len(archive.chats()) == 2


def test_a_telegram_id_beyond_64_bits_is_an_ordinary_message(archive, tmp_path):
    export = telegram(
        tmp_path / "result.json", chat([message(2**63, "heron", ts=MARCH), message(-(2**70), "heron", ts=MARCH)])
    )
    assert (archive.ingest(export).problems, found(archive, "heron")) == ([], ["heron", "heron"])
    assert archive.show(f"msg:telegram/1/77/{2**63}").text == "heron"


def line(text, **more):
    return lines({"source": "signal", "chat": "c", "id": 1, "ts": MARCH, "text": text} | more)


@pytest.mark.parametrize("way", ["one file", "appended", "rewritten", "three files", "three files at once"])
def test_an_edit_and_back_ends_at_the_first_text_and_reading_again_changes_nothing(archive, home, tmp_path, way):
    (folder := tmp_path / "in").mkdir()
    for n, text in enumerate(["five", "six", "five"]):
        path = folder / (f"{n}.jsonl" if "files" in way else "a.jsonl")
        write(path, line(text)) if way == "rewritten" else append(path, line(text))
        if way not in ("one file", "three files at once"):
            archive.ingest(path)
    archive.ingest(folder)
    versions = archive.history("msg:signal/local/c/1").versions
    assert (said(archive), len(versions)) == ([("user", "five")], 3)
    archive.close()
    shutil.rmtree(home / "state")
    with Archive(home) as again:
        for path in sorted(folder.iterdir(), reverse=True):
            assert again.ingest(path).news == 0
            shutil.copyfile(path, home / "inbox" / path.name)
        assert again.ingest().news == 0


def test_a_file_that_grows_does_not_undo_an_edit_which_the_first_release_stored(archive, tmp_path):
    for text in ("five", "six"):
        ts = datetime.fromtimestamp(MARCH, UTC)
        archive.store.record(MessageSeen(ref="msg:signal/local/c/1", ts=ts, role="user", text=text))
    path = write(tmp_path / "a.jsonl", line("five") + line("other", id=2))
    os.utime(path, (path.stat().st_mtime + 60,) * 2)
    assert (archive.ingest(path).changed, archive.show("msg:signal/local/c/1").text) == (0, "six")


def test_an_older_file_does_not_undo_an_edit_and_a_stated_edit_holds(archive, tmp_path):
    archive.ingest(write(tmp_path / "a.jsonl", line("five") + line("six")))
    os.utime(older := write(tmp_path / "older.jsonl", line("five") + line("other", id=2)), (MARCH, MARCH))
    assert (archive.ingest(older).changed, found(archive, "six")) == (0, ["six"])
    archive.ingest(write(tmp_path / "b.jsonl", line("seven", edited=MARCH + 5)))
    assert archive.show("msg:signal/local/c/1").text == "seven"


@pytest.mark.parametrize(
    ("ts", "meant"),
    [
        ("20240314", (2024, 3, 14)),
        (20240314, (2024, 3, 14)),
        ("2024", (2024, 1, 1)),
        ("20240314093005", (2024, 3, 14, 9, 30, 5)),
        *((MARCH * unit, (2026, 3, 14, 9)) for unit in (1, 10**3, 10**6, 10**9)),
        (f"{MARCH}000000", (2026, 3, 14, 9)),
    ],
)
def test_a_time_in_digits_is_read_as_it_was_meant(archive, tmp_path, ts, meant):
    archive.ingest(write(tmp_path / "a.jsonl", line("hello", ts=ts)))
    assert only_chat(archive).last_ts == datetime(*meant, tzinfo=UTC)


def test_a_message_that_was_dated_1970_is_corrected_under_its_ref(archive, tmp_path):
    wrong = datetime.fromtimestamp(20240314, UTC)
    ref = f"msg:signal/local/c/{refs.short_id(wrong, None, 'hello')}"
    archive.store.record(MessageSeen(ref=ref, ts=wrong, role="user", text="hello"))
    path = write(tmp_path / "a.jsonl", line("hello", id=None, ts="20240314"))
    assert (archive.ingest(path).added, archive.ingest(path, reread=True).news) == (0, 0)
    assert (archive.show(ref).ts.year, only_chat(archive).messages) == (2024, 1)


@pytest.mark.parametrize("size", [140_000, 5_000_000])
@pytest.mark.parametrize("source", ["signal", "claude-code", "telegram"])
def test_a_format_is_told_though_its_keys_lie_behind_a_huge_value(archive, tmp_path, source, size):
    text = "heron " + 'a "b" ' * (size // 6)
    contents = {
        "signal": lines({"text": text, "source": "signal", "chat": "c", "ts": MARCH}),
        "claude-code": lines({"message": None} | turn(1, "user", text)),
        "telegram": {"about": text} | chat(["heron"]),
    }
    path = write(tmp_path / ("a.json" if source == "telegram" else "a.jsonl"), contents[source])
    assert archive.ingest(path).sources == {source: 1}


def test_an_erased_message_stays_out_of_an_export_from_another_zone_and_of_a_mended_transcript(archive, tmp_path):
    archive.ingest(write(tmp_path / "_chat.txt", android(TALK)), vtt(tmp_path / "a.vtt", MEETING))
    for word in ("tickets", "budget"):
        archive.forgetting.erase(archive.search(word).results[0].ref, confirmed=True)
    mended = vtt(tmp_path / "b.vtt", [(0, "Lee", "Recording."), *MEETING])
    assert archive.ingest(write(tmp_path / "_chat.txt", android(TALK, hours=3)), mended).added == 1
    assert found(archive, "tickets OR budget") == []


@pytest.mark.parametrize("is_held", [True, False])
@pytest.mark.parametrize("end", ["\n1", "09:0", "1 - ", "1 - M", "Me: Ye", "Kai: IMG-2026", "(file att", "heron\n"])
def test_a_whatsapp_export_may_be_read_wherever_its_writer_pauses(archive, tmp_path, end, is_held):
    rows = [*TALK[:5], (61, "Me", "Nice heron\nand stork"), *TALK[6:]]
    text, path = android(rows, photo="IMG-20260314-WA0001.jpg (file attached)"), tmp_path / "WhatsApp Chat with Kai.txt"
    if is_held:
        archive.ingest(write(path, android(rows)))
    for part in (text[: text.index(end, 20) + len(end)], text):
        archive.ingest(write(path, part))
    assert [words for _, words in said(archive)] == re.split(r"(?m)\n?^\d.*? - \w+: ", text.strip())[1:]


def test_a_whatsapp_export_may_begin_and_end_within_a_busy_minute(archive, tmp_path):
    rows = [(n // 6, ("Kai", "Me")[n % 2], f"word {n}") for n in range(12)]
    archive.ingest(write(tmp_path / "WhatsApp Chat with Kai.txt", android(rows[:9])))
    assert archive.ingest(write(tmp_path / "WhatsApp Chat with Trip.txt", android(rows[3:], hours=2))).added == 3


@pytest.mark.parametrize("is_held", [True, False])
@pytest.mark.parametrize("end", ["<v Le", "<v Lee>Can", "The budget is app"])
def test_a_transcript_may_be_read_wherever_its_writer_pauses(archive, tmp_path, end, is_held):
    text = (path := vtt(tmp_path / "a.vtt", MEETING)).read_text("utf-8")
    if is_held:
        archive.ingest(path)
    for part in (text[: text.index(end) + len(end)], text):
        os.utime(write(path, part), (MARCH, MARCH))
        archive.ingest(path)
    assert talks(archive) == [[cue[1:] for cue in MEETING]]


def test_a_transcript_from_before_several_mendings_is_the_same_meeting(archive, tmp_path):
    cues = list(MEETING)
    archive.ingest(older := vtt(tmp_path / "old/a.vtt", cues))
    for n in (3, 4):
        cues[n] = (*cues[n][:2], cues[n][2].replace(".", "!"))
        archive.ingest(vtt(tmp_path / "a.vtt", cues))
    assert (archive.ingest(older, reread=True).news, talks(archive)) == (0, [[cue[1:] for cue in cues]])


def test_an_unknown_text_in_a_file_from_before_an_edit_is_kept_as_an_earlier_version(archive, tmp_path):
    for text, day in (("five", 1), ("seven", 3), ("six", 2)):
        os.utime(path := write(tmp_path / f"{day}.jsonl", line(text)), (MARCH + day * 86400,) * 2)
        archive.ingest(path)
    assert [archive.show("msg:signal/local/c/1", version=n).text for n in (1, 2, 3)] == ["five", "six", "seven"]


def test_an_older_file_that_is_copied_slowly_does_not_undo_an_edit(archive, tmp_path):
    start = line("other", id=2)
    archive.ingest(write(tmp_path / "a.jsonl", start + line("five") + line("six")))
    for part in (start, start + line("five")):
        os.utime(write(tmp_path / "b.jsonl", part), (MARCH, MARCH))
        assert archive.ingest(tmp_path / "b.jsonl").news == 0


def test_the_same_lines_sent_to_two_people_who_answer_alike_are_two_chats(archive, tmp_path):
    for name in ("Ann", "Bob"):
        rows = [(0, "Me", "Happy new year!"), (0, "Me", "All the best"), (1, name, "Thanks")]
        assert archive.ingest(write(tmp_path / f"WhatsApp Chat with {name}.txt", android(rows))).added == 3
    assert sorted(one.title for one in archive.chats()) == ["Ann", "Bob"]


def test_two_short_meetings_of_one_name_with_the_same_greetings_stay_two(archive, tmp_path):
    for news in ("Yesterday I fixed the login", "Today we cancel the launch"):
        cues = [(1, "Kai", "Good morning."), (2, "Lee", "Morning."), (3, "Kai", f"{news}."), (4, "Lee", "Bye.")]
        assert archive.ingest(vtt(tmp_path / "standup.vtt", cues)).added == 4
