import base64
import mailbox
import os

import pytest
from originals import first_ref, found, mail, only_chat, write

RUSSIAN = "Привет! Высылаю счёт за отпуск."


def raw(body, charset, kind="text/plain", subject=b"Hi"):
    return (
        b"From: kai@example.org\r\nSubject: "
        + subject
        + f"\r\nContent-Type: {kind}; charset={charset}\r\n\r\n".encode()
        + body
    )


@pytest.mark.parametrize(
    ("real", "declared"),
    [
        ("koi8-r", "koi8-r"),
        ("cp866", "ibm866"),
        ("koi8-r", "us-ascii"),
        ("cp1251", "utf-8"),
        ("cp1251", "x-unknown"),
    ],
)
def test_legacy_charsets_come_out_right(archive, tmp_path, real, declared):
    archive.ingest(write(tmp_path / "a.eml", raw(RUSSIAN.encode(real), declared, subject="Счёт за март".encode(real))))
    assert (found(archive, "отпуск"), only_chat(archive).title) == ([RUSSIAN], "Счёт за март")


def test_western_text_is_not_taken_for_russian(archive, tmp_path):
    archive.ingest(write(tmp_path / "a.eml", raw("Größe à côté, déjà vu".encode("latin-1"), "iso-8859-1")))
    assert found(archive, "deja") == ["Größe à côté, déjà vu"]


def test_a_character_split_between_encoded_words_and_html_only_mail_are_read(archive, tmp_path):
    halves = [b"=?utf-8?B?" + base64.b64encode(half) + b"?=" for half in ("Счёт".encode()[:3], "Счёт".encode()[3:])]
    html = b"<style>p{}</style><p>One&nbsp;&amp; <b>two</b></p><blockquote>before<br>that</blockquote>"
    archive.ingest(write(tmp_path / "a.eml", raw(html, "utf-8", "text/html", b"\r\n ".join(halves))))
    assert found(archive, "счет") == ["One\xa0& two\n> before\n> that"]


def test_attachments_keep_their_names_and_their_text_is_found(archive, tmp_path):
    made = mail(1, "See attached")
    made.add_attachment("pelican", filename="Очень длинное название отчёта за март.txt")
    archive.ingest(write(tmp_path / "a.eml", made.as_bytes()))
    assert archive.search("pelican").results[0].attachments[0].name == "Очень длинное название отчёта за март.txt"


def test_an_mbox_gives_threads_in_which_a_quote_does_not_outrank_its_original(archive, tmp_path):
    box = mailbox.mbox(tmp_path / "All mail.mbox")
    original = "From now on the pelican budget is frozen, along with a good many other things that I list here."
    box.add(mail(1, original))
    box.add(mail(2, "Ok\n> pelican budget\n> only quoted heron", "Re: Plans", In_Reply_To="<1@example.org>"))
    box.add(mail(3, "Third", "Re: Plans", In_Reply_To="<2@example.org>"))
    box.add(mail(1, original, X_Gmail_Labels="Starred"))
    box.close()
    archive.ingest(tmp_path / "All mail.mbox")
    assert (only_chat(archive).title, only_chat(archive).messages) == ("Plans", 3)
    assert (found(archive, "pelican budget")[0], len(found(archive, "heron"))) == (original, 1)


def test_a_maildir_that_is_not_mounted_loses_nothing_until_that_is_allowed(archive, tmp_path):
    mailbox.Maildir(tmp_path / "Maildir").add(mail(1, "heron"))
    archive.ingest(tmp_path / "Maildir")
    (tmp_path / "Maildir").rename(tmp_path / ".away")
    report = archive.ingest()
    assert report.failed and "--allow-deletions" in report.problems[-1].cause
    assert found(archive, "heron") == ["heron"]
    report = archive.ingest(allow_deletions=True)
    assert (report.failed, report.deleted, found(archive, "heron")) == (False, 1, [])


def test_a_maildir_is_followed_through_flags_moves_and_deletions(archive, tmp_path):
    box = mailbox.Maildir(tmp_path / "Maildir")
    keys = [box.add(mail(n, word)) for n, word in enumerate(["pelican", "heron", "stork"])]
    archive.ingest(tmp_path / "Maildir")
    ref = first_ref(archive, "pelican")
    (tmp_path / "Maildir/new" / keys[2]).rename(tmp_path / "Maildir/cur" / f"{keys[2]}:2,S")
    box.add_folder("Archive").add(box.pop(keys[0]))
    box.remove(keys[1])
    report = archive.ingest()
    assert (report.added, report.deleted, first_ref(archive, "pelican"), found(archive, "heron")) == (0, 1, ref, [])
    box.add(mail(1, "heron"))
    assert (archive.ingest().restored, found(archive, "heron")) == (1, ["heron"])


@pytest.mark.parametrize("codec", ["punycode", "idna", "undefined"])
def test_a_codec_that_is_no_charset_loses_no_text(archive, tmp_path, codec):
    odd = f"From: kai@example.org\nContent-Type: text/plain; charset={codec}\n\nheron at the caf\xe9\n"
    report = archive.ingest(write(tmp_path / "a.mbox", b"From kai Sat Mar 14 09:00:00 2026\n" + odd.encode("latin-1")))
    assert (len(report.problems), found(archive, "heron")) == (1, ["heron at the café"])


@pytest.mark.parametrize(
    "odd",
    [
        b"Content-Type: multipart/mixed; boundary*=a; boundary*0=b\n\n",
        b"Content-Type: message/rfc822\n\n" * 2000,
    ],
    ids=["parameters", "nesting"],
)
def test_a_mail_that_cannot_be_read_is_named_and_costs_only_itself(archive, tmp_path, odd):
    mails = [b"From: kai@example.org\n" + odd, mail(1, "heron").as_bytes()]
    box = b"".join(b"From kai Sat Mar 14 09:00:00 2026\n" + one + b"\n" for one in mails)
    report = archive.ingest(write(tmp_path / "a.mbox", box))
    assert [(problem.line, problem.fatal) for problem in report.problems] == [(1, False)]
    assert found(archive, "heron") == ["heron"]


def test_nothing_is_deleted_from_a_maildir_while_a_file_in_it_cannot_be_read(archive, tmp_path):
    box = mailbox.Maildir(tmp_path / "Maildir")
    keys = [box.add(mail(n, word)) for n, word in enumerate(["pelican", "heron", "stork"])]
    archive.ingest(tmp_path / "Maildir")
    box.remove(keys[1])
    os.truncate(huge := write(tmp_path / "Maildir/new/huge", ""), 201 << 20)
    assert (archive.ingest().failed, found(archive, "heron")) == (True, ["heron"])
    huge.unlink()
    assert archive.ingest().deleted == 1
