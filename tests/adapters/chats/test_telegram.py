import json

import pytest
from originals import CREW, MARCH, chat, found, message, said, telegram, write, zipped

from lorelog.adapters.reading import json_stream


def test_formatting_replies_forwards_and_attachments_are_kept(archive, tmp_path):
    write(tmp_path / "files/deck.txt", "pelican budget")
    messages = [
        message(
            1,
            ["See ", {"type": "text_link", "text": "this", "href": "https://example.org/heron"}, "!"],
            forwarded_from="Mira",
        ),
        message(2, "", file="files/deck.txt", mime_type="text/plain", reply_to_message_id=1),
        message(3, "", photo="(File not included. Change data exporting settings to download.)"),
        message(4, "", file="../../etc/passwd"),
    ]
    archive.ingest(telegram(tmp_path / "result.json", chat(messages)))
    first, second, third, fourth = archive.show(CREW).messages
    assert (first.text, first.forwarded_from, first.author, first.ts.timestamp()) == (
        "See this!",
        "Mira",
        "Kai Sample",
        MARCH + 60,
    )
    assert (second.reply_to, second.attachments[0].path) == (first.ref, str(tmp_path / "files/deck.txt"))
    assert (third.attachments[0].path, fourth.attachments[0].path, found(archive, "heron")) == (
        None,
        None,
        ["See this!"],
    )
    assert [(one.ref, one.snippet) for one in archive.search("pelican").results] == [(second.ref, "pelican budget")]


def test_an_edit_is_a_version_and_an_older_export_does_not_undo_it(archive, tmp_path):
    for name, text, edited in (("a", "at six", 0), ("c", "at eight", 200), ("b", "at seven", 100)):
        more = {"edited_unixtime": str(MARCH + edited)} if edited else {}
        archive.ingest(telegram(tmp_path / f"{name}.json", chat([message(1, text, **more)])))
    assert (said(archive), found(archive, "six")) == ([("user", "at eight")], [])
    assert [archive.show("msg:telegram/1/77/1", version=n).text for n in (1, 2, 3)] == [
        "at six",
        "at seven",
        "at eight",
    ]


@pytest.mark.parametrize("whole_first", [True, False])
def test_a_one_chat_export_joins_its_own_account_and_no_other(archive, tmp_path, whole_first):
    messages = [message(n, f"word {n}") for n in range(1, 400)]
    exports = [telegram(tmp_path / "whole.json", chat(messages)), write(tmp_path / "one.json", chat(messages[-5:]))]
    archive.ingest(*(exports if whole_first else exports[::-1]))
    assert [one.messages for one in archive.chats()] == [399]
    archive.ingest(write(tmp_path / "other.json", chat([message(399, "another account", ts=MARCH + 777)])))
    assert sorted(one.messages for one in archive.chats()) == [1, 399]


def test_a_personal_chat_names_its_account_by_who_else_speaks(archive, tmp_path):
    archive.ingest(
        write(
            tmp_path / "one.json", chat([message(1, "hi", 2), message(2, "hello", 9)], number=2, kind="personal_chat")
        )
    )
    archive.ingest(
        write(
            tmp_path / "two.json", chat([message(1, "hi", 2), message(2, "hello", 8)], number=2, kind="personal_chat")
        )
    )
    assert [one.ref for one in archive.chats()] == ["chat:telegram/8/2", "chat:telegram/9/2"]


@pytest.mark.parametrize("chunk", [7, 1 << 20])
def test_telegrams_own_invalid_json_is_mended_and_a_cut_file_is_read_up_to_the_cut(
    archive, tmp_path, monkeypatch, chunk
):
    monkeypatch.setattr(json_stream, "_CHUNK", chunk)
    emoji = message(2, [{"type": "custom_emoji", "text": "ok", "document_id": "BARE"}])
    text = json.dumps(chat(["page FEED break", emoji, "never finished"], number=1234567), indent=1)
    text = text.replace("FEED", "\\x0C").replace('"BARE"', "stickers/a (1).webp").partition("finished")[0]
    report = archive.ingest(write(tmp_path / "result.json", text))
    assert said(archive, "chat:telegram/unknown/1234567") == [("user", "page \f break"), ("user", "ok")]
    assert [(problem.fatal, "cut off" in problem.cause) for problem in report.problems] == [(True, True)]
    assert text.count("\n") - 7 < report.problems[0].line <= text.count("\n") + 1


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1251"])
def test_an_export_saved_in_another_encoding_reads_the_same(archive, tmp_path, encoding):
    text = json.dumps(chat(["Привет, как отпуск?"]), ensure_ascii=False, indent=1, sort_keys=True).replace("\n", "\r\n")
    problems = archive.ingest(write(tmp_path / "result.json", text.encode(encoding))).problems
    assert [problem.cause.split()[-1] for problem in problems] == ["cp1251"] * (encoding == "cp1251")
    assert said(archive) == [("user", "Привет, как отпуск?")]


def test_an_html_export_is_read_across_pages_and_joins_the_json_of_the_same_chat(archive, tmp_path):
    def page(number, author, text):
        return f"""<div class="page_wrap"><div class="page_header"><div class="text bold">Launch crew</div></div>
        <div class="message service" id="message-1"><div class="body details">14 March 2026</div></div>
        <div class="message default clearfix" id="message{number}"><div class="body">
        <div class="pull_right date details" title="14.03.2026 12:0{number}:00 UTC+03:00">12:01</div>
        {author and f'<div class="from_name">{author}</div>'}<div class="text">\n{text}\n</div></div></div></div>"""

    write(tmp_path / "export/messages.html", page(1, "Kai Sample", "one<br>a &lt; <strong>b</strong>"))
    write(tmp_path / "export/messages2.html", page(2, "", "two"))
    assert archive.ingest(tmp_path / "export").sources == {"telegram": 2}
    shown = [(one.author, one.text, one.ts.timestamp()) for one in archive.show("Launch crew").messages]
    assert shown == [("Kai Sample", "one\na < b", MARCH + 60), ("Kai Sample", "two", MARCH + 120)]
    assert archive.ingest(telegram(tmp_path / "result.json", chat(["one\na < b", "two", "three"]))).added == 1


def test_a_zip_cannot_write_outside_or_expand_without_bound(archive, tmp_path, home):
    sly = zipped(
        tmp_path / "sly.zip", {"../../../../escaped.md": "x", "/tmp/escaped.md": "x", "result.json": chat(["inside"])}
    )
    report = archive.ingest(sly, zipped(tmp_path / "bomb.zip", {"a.json": bytes(300 << 20)}))
    assert (report.added, list(tmp_path.rglob("escaped.md")), list((home / "state/scratch").iterdir())) == (1, [], [])
    assert [problem.fatal for problem in report.problems] == [False, False, True]
    assert "beyond the limit" in report.problems[-1].cause


def test_empty_unknown_and_missing_files_are_named_and_stop_nothing(archive, tmp_path):
    bad = [write(tmp_path / "empty.json", ""), write(tmp_path / "odd.json", {"a": 1}), tmp_path / "gone"]
    report = archive.ingest(*bad, telegram(tmp_path / "result.json", chat(["fine"])))
    assert (report.added, [problem.path for problem in report.problems], report.failed) == (
        1,
        list(map(str, bad)),
        True,
    )


def test_polls_places_people_and_service_messages_are_put_into_words(archive, tmp_path):
    messages = [
        message(1, "", poll={"question": "When?", "answers": [{"text": "Now"}]}),
        message(2, "", place_name="Pier", address="1 Quay", location_information={"latitude": 1.5, "longitude": 2}),
        message(3, "", contact_information={"first_name": "Lee", "last_name": "", "phone_number": "+1"}),
        message(4, "", type="service", action="invite_members", members=["Lee", None]),
    ]
    archive.ingest(telegram(tmp_path / "result.json", chat(messages)))
    assert said(archive) == [
        ("user", "When?\n- Now"),
        ("user", "Pier\n1 Quay\n1.5, 2"),
        ("user", "Lee +1"),
        ("system", "[invite members] Lee"),
    ]


def test_an_odd_message_or_field_costs_only_itself(archive, tmp_path):
    messages = [message(1, "undated", date_unixtime="soon"), {"text": "no id"}, message(3, "kept", file=7)]
    report = archive.ingest(telegram(tmp_path / "result.json", chat(messages)))
    assert ([problem.fatal for problem in report.problems], said(archive)) == ([False] * 3, [("user", "kept")])
