from datetime import UTC, datetime

import pytest
from originals import MARCH, database, found, iso, lines, only_chat, said, write, zipped


@pytest.mark.parametrize(
    "start",
    [
        "14/03/26, 21:05 - ",
        "3/14/26, 9:05\u202fPM - ",
        "\u200e[14.03.2026, 21:05:00] ",
        "2026-03-14, 9:05 p. m. - ",
        "[2026/3/14 下午9:05:00] ",
        "14.03.2026 г., 21.05 - ",
    ],
)
@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_whatsapp_dates_are_read_in_any_locale(archive, tmp_path, start, encoding):
    text = f"{start}Мира: two\r\nlines: here\r\n{start}Kai joined\r\n"
    assert archive.ingest(write(tmp_path / "WhatsApp Chat with Мира.txt", text.encode(encoding))).problems == []
    assert said(archive) == [("user", "two\nlines: here"), ("system", "Kai joined")]
    assert (only_chat(archive).title, only_chat(archive).last_ts) == ("Мира", datetime(2026, 3, 14, 21, 5, tzinfo=UTC))


def test_whatsapp_dates_that_could_be_either_are_not_guessed(archive, tmp_path):
    path = write(tmp_path / "chat.txt", "03/04/26, 10:00 - Kai: hi\n")
    report = archive.ingest(path)
    assert report.failed and report.added == 0 and "--date-order" in report.problems[0].cause
    archive.ingest(path, date_order="mdy")
    assert only_chat(archive).last_ts.month == 3


def test_overlapping_whatsapp_exports_store_each_message_once(archive, tmp_path):
    rows = [
        "[14.03.26, 10:00:01] Kai: ok",
        "[14.03.26, 10:00:02] Kai: ok",
        "[15.03.26, 10:00:00] Mira: \u200e<attached: 00000003-a.txt>",
    ]
    archive.ingest(write(tmp_path / "first.txt", "\n".join(rows[:2])))
    report = archive.ingest(zipped(tmp_path / "later.zip", {"_chat.txt": "\n".join(rows), "00000003-a.txt": "pelican"}))
    assert (report.sources, only_chat(archive).messages) == ({"whatsapp": 1}, 3)
    assert archive.search("pelican").results[0].attachments[0].path == f"{tmp_path / 'later.zip'}!/00000003-a.txt"


def test_slack_mentions_threads_and_people_come_out_as_slack_shows_them(archive, tmp_path):
    day = [{"user": "U1", "ts": f"{MARCH}.0001", "text": "<@U1> a &lt; b, see <https://example.org|the page>"}]
    day.append({"user": "U1", "ts": f"{MARCH}.0002", "thread_ts": f"{MARCH}.0001", "text": "yes"})
    users = [{"id": "U1", "team_id": "T1", "name": "kai", "real_name": "Kai Sample"}]
    export = zipped(
        tmp_path / "slack.zip",
        {"users.json": users, "channels.json": [{"id": "C1", "name": "general"}], "general/2026-03-14.json": day},
    )
    assert archive.ingest(export).problems == []
    first, second = archive.show("chat:slack/T1/C1").messages
    assert (first.text, second.reply_to) == ("@Kai Sample a < b, see the page (https://example.org)", first.ref)
    assert archive.people.show("@kai").name == "Kai Sample"


@pytest.mark.parametrize(("key", "native"), [("pk", "native_id"), ("id", "external_id")])
def test_wirecat_is_followed_as_it_grows_with_accounts_kept_apart(archive, user, key, native):
    schema = f"""
        CREATE TABLE accounts({key} INTEGER PRIMARY KEY, provider, {native});
        CREATE TABLE identities({key}, {native}, name);
        CREATE TABLE chats({key}, account_{key}, {native}, title);
        CREATE TABLE messages({key} INTEGER PRIMARY KEY, chat_{key}, {native}, sender_identity_{key},
            sent_at, edited_at, text)"""
    path = database(
        user / ".local/share/WireCat/wirecat.db",
        schema,
        accounts=[(1, "telegram", "1"), (2, "telegram", "2"), (3, "max", "1")],
        identities=[(1, "9", "Kai")],
        chats=[(n, n, "77", "Crew") for n in (1, 2, 3)],
        messages=[(n, n, "42", 1, MARCH * 1000, None, f"text {n}") for n in (1, 2, 3)],
    )
    assert archive.ingest().sources == {"telegram": 2, "max": 1}
    database(
        path,
        f"UPDATE messages SET text = 'edited', edited_at = {MARCH * 1000 + 5} WHERE {key} = 1",
        messages=[(4, 1, "43", 1, MARCH, None, "new")],
    )
    report = archive.ingest()
    assert (report.added, report.changed, archive.show("msg:telegram/1/77/42").text) == (1, 1, "edited")
    database(path, "ALTER TABLE messages RENAME sent_at TO moment")
    assert "no column sent_at" in archive.ingest().problems[0].cause


def test_any_tool_can_drop_json_lines_into_the_inbox(archive, home):
    record = {
        "source": "signal",
        "chat": "a/b",
        "title": "Family",
        "id": 1,
        "ts": iso(MARCH),
        "author": "Kai",
        "text": "hello",
    }
    write(home / "inbox/signal.jsonl", lines(record, record | {"id": 2, "ts": "soon"}))
    assert [problem.line for problem in archive.ingest().problems] == [2]
    assert (archive.show("msg:signal/local/a%2Fb/1").title, found(archive, "hello", source="signal")) == (
        "Family",
        ["hello"],
    )
    assert [path.name for path in (home / "imported").iterdir()] == ["signal.jsonl"]


@pytest.mark.parametrize(
    "text",
    [
        "WEBVTT\n\nNOTE made by hand\n\n00:01.000 --> 00:02.000\n<v Kai Sample>We ship</v>\n\n00:02.000 "
        "--> 00:03.000\n<v Kai Sample>on Friday.</v>\n\nlast\n01:05.000 --> 01:06.000\n<v Мира>Да &amp; нет</v>\n",
        "1\r\n00:00:01,000 --> 00:00:02,000\r\nKai Sample: "
        "We ship on Friday.\r\n\r\n2\r\n00:01:05,000 --> 00:01:06,000\r\nМира: <i>Да & нет</i>\r\n",
    ],
)
def test_a_transcript_becomes_a_meeting_with_speakers_and_times(archive, tmp_path, text):
    archive.ingest(write(tmp_path / "GMT20260314-090000_Recording.vtt", text))
    meeting = archive.show(archive.search('"ship on Friday"').results[0].conversation_id)
    assert meeting.ref.startswith("meeting:")
    assert [(one.author, one.text, one.ts.timestamp() - MARCH) for one in meeting.messages] == [
        ("Kai Sample", "We ship on Friday.", 1),
        ("Мира", "Да & нет", 65),
    ]


def test_vcards_give_contacts(archive, tmp_path):
    cards = (
        "BEGIN:VCARD\r\nFN:Kai Sam\r\n ple\r\nNICKNAME:kaiser\r\nitem1.EMAIL;TYPE=work:Kai@example.org\r\nEND:VCARD\r\n"
    )
    cards += "BEGIN:VCARD\r\nN;CHARSET=UTF-8;ENCODING=QUOTED-PRINTABLE:;=D0=9C=D0=B8=\r\n=D1=80=D0=B0\r\nEND:VCARD\r\n"
    archive.ingest(write(tmp_path / "book.vcf", cards))
    assert [person.name for person in archive.people.list().people] == ["Kai Sample", "Мира"]
    assert archive.people.show("kaiser").addresses == ["kai@example.org"]


def test_a_spoilt_line_or_photo_costs_a_vcard_nothing_else(archive, tmp_path):
    cards = [
        "BEGIN:VCARD\nVERSION:2.1\nFN:Kai\nNOTE;CHARSET=none;QUOTED-PRINTABLE:=41\nPHOTO;BASE64:A\nEND:VCARD",
        "BEGIN:VCARD\nVERSION:2.1\nFN;CHARSET=Windows-1252;quoted-printable:J=FCrgen",
        "TEL;X-CUSTOM(CHARSET=UTF-8,ENCODING=QUOTED-PRINTABLE,=D0=9C):+7 900 1\nEND:VCARD",
    ]
    assert [problem.line for problem in archive.ingest(write(tmp_path / "book.vcf", "\n".join(cards))).problems] == [4]
    assert [person.name for person in archive.people.list().people] == ["Jürgen", "Kai"]
    assert archive.people.show("Jürgen").addresses == ["+79001"]


def test_a_caption_without_spaces_does_not_stall_the_import(archive, tmp_path):
    archive.ingest(write(tmp_path / "a.vtt", f"WEBVTT\n\n00:01.000 --> 00:02.000\n{'会议' * 500}\n"))
    assert [one.text for one in archive.recent(full=True).results] == ["会议" * 500]


def test_a_whatsapp_date_that_does_not_exist_costs_one_message(archive, tmp_path):
    path = write(tmp_path / "_chat.txt", "[31.02.26, 10:00:00] Kai: never\n[14.03.26, 10:00:00] Kai: fine\n")
    assert ([problem.line for problem in archive.ingest(path).problems], said(archive)) == ([1], [("user", "fine")])


def test_odd_slack_records_cost_only_themselves(archive, tmp_path):
    write(tmp_path / "slack/users.json", [{"id": "U1", "profile": {"real_name": "Kai", "email": False}}])
    write(tmp_path / "slack/channels.json", [{"id": "C1", "name": "general", "members": [7]}])
    day = [5, {"ts": "soon"}, {"user": "U1", "ts": f"{MARCH}.0001", "text": "<@U1>", "files": None}]
    write(tmp_path / "slack/general/2026-03-14.json", day)
    assert [problem.fatal for problem in archive.ingest(tmp_path / "slack").problems] == [False] * 3
    assert said(archive, "chat:slack/local/C1") == [("user", "@Kai")]


def test_a_sentence_that_another_speaker_finishes_stays_theirs(archive, tmp_path):
    text = "WEBVTT\n\n00:01.000 --> 00:02.000\n<v Kai>We ship\n\n00:02.000 --> 00:03.000\n<v Lee>on Friday.\n"
    archive.ingest(write(tmp_path / "a.vtt", text))
    assert [one.author for one in archive.search("Friday").results] == ["Lee"]


def test_wirecat_keeps_what_was_deleted_there_and_is_read_anew_when_rebuilt(archive, tmp_path):
    schema = """
        CREATE TABLE accounts(pk, provider, native_id);
        CREATE TABLE identities(pk, native_id);
        CREATE TABLE chats(pk, account_pk, native_id);
        CREATE TABLE attachments(message_pk, name, kind);
        CREATE TABLE messages(pk INTEGER PRIMARY KEY, chat_pk, native_id, sender_identity_pk, sent_at, text,
            deleted_at, updated_at)"""
    rows = {"accounts": [(1, "max", "1")], "chats": [(1, 1, "7")], "attachments": [(1, None, "photo")]}
    path = database(tmp_path / "wirecat.db", schema, **rows, messages=[(1, 1, "42", 1, MARCH, "first", None, None)])
    archive.ingest(path)
    archive.ingest(database(path, f"UPDATE messages SET text = '', deleted_at = {MARCH}, updated_at = {MARCH}"))
    archive.ingest(database(path, "DELETE FROM messages", messages=[(1, 1, "43", 1, MARCH + 1, "rebuilt", None, None)]))
    assert said(archive) == [("user", "first"), ("user", "rebuilt")]
    assert archive.show("msg:max/1/7/42").attachments[0].name == "photo"
