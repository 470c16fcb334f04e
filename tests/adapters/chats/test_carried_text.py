"""The ways in which messengers carry words outside a message's plain text."""

import pytest
from formats import slack, wirecat
from originals import MARCH, chat, database, found, message, said, telegram, write


def plain(text):
    return {"type": "plain", "text": text}


def test_a_rich_message_reads_as_telegram_shows_it(archive, tmp_path):
    link = {"type": "text_link", "href": "https://example.org/tide", "text": plain("table")}
    nested = {"type": "list", "kind": "bullet", "items": [{"task_state": "checked", "text": plain("oars")}]}
    blocks = [
        {"type": "heading", "level": 2, "text": plain("Launch")},
        {"type": "paragraph", "text": {"type": "concat", "text": [plain("See the "), link, {"type": "empty"}]}},
        {"type": "list", "kind": "ordered", "start": 3, "items": [{"text": plain("wax")}, {"blocks": [nested]}]},
        {"type": "quote", "text": plain("Row"), "caption": plain("Lee")},
        {"type": "table", "title": plain("Crew"), "rows": [{"cells": [{"text": plain("Kai")}, {"text": plain("2")}]}]},
        {
            "type": "details",
            "title": plain("More"),
            "blocks": [{"type": "math", "formula": "x^2"}, {"type": "divider"}],
        },
        {"type": "file", "file": "files/map.txt", "caption": {"text": plain("Chart"), "credit": plain("Navy")}},
        {"type": "sonar", "ping": "whale"},
    ]
    write(tmp_path / "files/map.txt", "shoals")
    export = telegram(tmp_path / "result.json", chat([message(1, "", rich_message={"blocks": blocks})]))
    report = archive.ingest(export)
    text = "## Launch\nSee the table\n3. wax\n4. - [x] oars\n> Row\n> Lee\nCrew\nKai | 2\nMore\nx^2\nChart\nNavy\n"
    assert (report.problems, report.unknown) == ([], {"rich sonar": 1})
    assert found(archive, "shoals") == found(archive, "tide") == [text + '{"ping": "whale"}']


def test_a_message_in_an_unknown_shape_is_kept_and_counted(archive, tmp_path):
    export = telegram(tmp_path / "result.json", chat([message(1, "", hologram={"scene": "harbour"}), message(2, "")]))
    report = archive.ingest(export, slack(tmp_path / "slack", {"user": "U1", "hologram": {"scene": "harbour"}}))
    assert (report.unknown, len(found(archive, "harbour"))) == ({"message with hologram": 2}, 2)


def section(*elements):
    listed = [{"type": "text", "text": one} if isinstance(one, str) else one for one in elements]
    return {"type": "rich_text_section", "elements": listed}


def rich(*elements):
    return {"type": "rich_text", "elements": list(elements)}


def mrkdwn(text, kind="section"):
    return {"type": kind, "text": {"type": "mrkdwn", "text": text}}


KAI, HIVES = {"type": "user", "user_id": "U1"}, {"type": "channel", "channel_id": "C1"}
STEPS = {"type": "rich_text_list", "style": "ordered", "elements": [section("a < b"), section(KAI, " in ", HIVES)]}
LETTERED = {"type": "rich_text_list", "style": "ordered", "indent": 1, "elements": [section("wax"), section("wire")]}
DAY = {"type": "date", "timestamp": MARCH, "format": "{date}"}
TABLE = {"type": "table", "rows": [[{"type": "raw_text", "text": "Hive"}, rich(section("Kilos"))]]}
CARD = {"fallback": "Scale", "title": "Scale", "text": "Heavy", "fields": [{"title": "Kilos", "value": 41}]}


@pytest.mark.parametrize(
    ("record", "text"),
    [
        ({"text": "*Un*true <@U1>", "blocks": [rich(section("Untrue ", KAI))]}, "*Un*true @Kai"),
        ({"text": "a. wax\nb. wire", "blocks": [rich(LETTERED)]}, "a. wax\nb. wire"),
        ({"text": ":thumbsup: ok", "blocks": [rich(section({"type": "emoji", "name": "+1"}, " ok"))]}, ":thumbsup: ok"),
        ({"text": f"<!date^{MARCH}^{{date}}|14 March>", "blocks": [rich(section(DAY))]}, "14 March"),
        ({"blocks": [rich(section(DAY))]}, "2026-03-14 09:00:00+00:00"),
        ({"text": "This content can't be displayed.", "blocks": [mrkdwn("Lid open")]}, "Lid open"),
        ({"blocks": [{"type": "table", "rows": [[mrkdwn("a"), mrkdwn(""), mrkdwn("c")]]}]}, "a |  | c"),
        ({"text": "", "blocks": [rich(STEPS)]}, "1. a < b\n2. @Kai in #hives"),
        ({"text": "Alert", "blocks": [mrkdwn("Alert", "header"), mrkdwn("Lid open")]}, "Alert\nLid open"),
        ({"text": "New data", "blocks": [{"type": "divider"}, TABLE]}, "New data\nHive | Kilos"),
        ({"text": "Tally", "blocks": [rich(section("Tally")), TABLE]}, "Tally\nHive | Kilos"),
        ({"blocks": [{"type": "context", "elements": [{"type": "image", "alt_text": "A queen"}]}]}, "A queen"),
        ({"blocks": [{"type": "markdown", "text": "**Wet** <b>"}]}, "**Wet** <b>"),
        ({"blocks": [{"type": "gauge", "reading": "damp"}]}, '{"reading": "damp"}'),
        ({"text": "Report", "attachments": [CARD]}, "Report\nScale\nHeavy\nKilos: 41"),
        ({"attachments": [{"fallback": "[no preview available]", "blocks": [mrkdwn("Inner")]}]}, "Inner"),
        ({"attachments": [{"is_share": True, "fallback": "[May] Lee: Stung", "text": "Stung"}]}, "Stung"),
    ],
)
def test_slacks_words_are_read_once_wherever_they_are(archive, tmp_path, record, text):
    assert archive.ingest(slack(tmp_path / "slack", {"user": "U1"} | record)).problems == []
    assert said(archive) == [("user", text)]


def test_what_others_wrote_and_what_files_hold_is_found_but_is_not_the_authors_text(archive, tmp_path):
    cards = [{"is_share": True, "author_name": "Lee", "text": "drones"}, {"from_url": "https://a.b", "text": "nectar"}]
    files = [
        {"name": "a.py", "title": "Counter", "preview": "tally"},
        {"transcription": {"preview": {"content": "hum"}}},
    ]
    archive.ingest(slack(tmp_path / "slack", {"user": "U1", "text": "Look", "attachments": cards, "files": files}))
    assert [found(archive, word) for word in ("drones", "nectar", "counter", "tally", "hum")] == [["Look"]] * 5


def test_the_record_of_an_edit_in_slack_is_a_version_of_its_message(archive, tmp_path):
    first = {"user": "U1", "ts": f"{MARCH}.0001", "text": "at five"}
    change = {"subtype": "message_changed", "message": first | {"text": "at six"}, "previous_message": first}
    export = slack(tmp_path / "slack", first | {"text": "at six", "edited": {"ts": f"{MARCH + 1}.0"}}, change)
    archive.ingest(export)
    assert (said(archive), archive.ingest(export, reread=True).news) == ([("user", "at six")], 0)
    assert {archive.show(f"msg:slack/T1/C1/{MARCH}.0001", version=n).text for n in (1, 2)} == {"at five", "at six"}


def test_wirecats_texts_are_found_though_they_come_after_their_messages(archive, tmp_path):
    store = wirecat(
        tmp_path / "wirecat.db",
        accounts=[(1, "Signal", "1"), (2, "notes", "1")],
        chats=[(1, 1, "7"), (2, 2, "7")],
        messages=[(1, 1, "1", None, MARCH, ""), (2, 2, "2", None, MARCH, "the bill")],
        attachments=[(1, 1, "voice", None), (2, 2, "file", "bill.pdf")],
    )
    assert archive.ingest(store).sources == {"signal": 1, "wirecat-notes": 1}
    archive.ingest(database(store, "SELECT 1", transcripts=[(1, "1", "bring gloves", MARCH)]))
    archive.ingest(database(store, "SELECT 1", attachment_texts=[(2, "ninety euros", MARCH + 1)]))
    assert (found(archive, "gloves"), found(archive, "euros")) == ([""], ["the bill"])
    assert archive.ingest(store, reread=True).news == 0


def test_wirecats_newer_schema_has_mails_and_meetings_too(archive, tmp_path):
    schema = """
        CREATE TABLE accounts(id, provider, external_id);
        CREATE TABLE identities(id, external_id);
        CREATE TABLE chats(id, account_id, external_id);
        CREATE TABLE messages(id INTEGER PRIMARY KEY, chat_id, external_id, sender_identity_id, sent_at, text);
        CREATE TABLE message_transcripts(chat_id, message_external_id, text, heard_at);
        CREATE TABLE attachments(id, attachable_type, attachable_id, name, text, updated_at);
        CREATE TABLE email_threads(id, external_id, subject);
        CREATE TABLE emails(id, account_id, email_thread_id, external_id, subject, from_name, from_address, sent_at,
            received_at, created_at, updated_at, body_text, body_html, deleted_at);
        CREATE TABLE meetings(id, account_id, external_id, title, started_at, created_at, ended_at);
        CREATE TABLE meeting_summaries(id, meeting_id, source, title, overview, sections, next_steps, content,
            external_created_at, created_at, updated_at);
        CREATE TABLE meeting_transcripts(id, meeting_id, source, superseded_at);
        CREATE TABLE meeting_transcript_rows(id, meeting_transcript_id, position, start_ms, speaker_name, text,
            created_at)"""
    store = database(
        tmp_path / "wirecat.db",
        schema,
        accounts=[(1, "max", "1"), (2, "email", "me"), (3, "zoom", "me")],
        chats=[(1, 1, "7")],
        messages=[(1, 1, "5", None, MARCH, "listen")],
        message_transcripts=[(1, "5", "buzzing", MARCH)],
        attachments=[(1, "email", 1, "a.pdf", None, MARCH)],
        email_threads=[(1, "t", "Jars")],
        emails=[(1, 2, 1, "e", "Jars", "Lee", "l@example.org", MARCH, None, 0, 0, "See HTML", "<p>Enclosed</p>", None)],
        meetings=[(1, 3, "z", "Harvest", MARCH * 1000, 0, None)],
        meeting_summaries=[(1, 1, "zoom", None, "A good year", None, '["Order lids"]', None, None, MARCH, MARCH)],
        meeting_transcripts=[(1, 1, "vtt", None)],
        meeting_transcript_rows=[(1, 1, 0, 500, "Kai", "We spin on Sunday", MARCH)],
    )
    assert archive.ingest(store).sources == {"max": 1, "email": 1, "zoom": 2}
    database(store, f"UPDATE attachments SET text = 'invoice, overdue', updated_at = {MARCH + 1}")
    archive.ingest(store)
    database(store, f"UPDATE emails SET body_text = NULL, body_html = NULL, deleted_at = 1, updated_at = {MARCH + 2}")
    archive.ingest(store)
    assert [found(archive, word) for word in ("buzzing", "overdue", "spin", "lids")] == [
        ["listen"],
        ["See HTML\n\nEnclosed"],
        ["We spin on Sunday"],
        ['A good year\n\n["Order lids"]'],
    ]
