import pytest
from formats import emlx
from originals import MARCH, found, mail, said, traces, write

BOX = "Library/Mail/V10/ACCOUNT/{}.mbox/STORE/Data/1"


def with_file(number):
    """The whole mail, and the same as Apple Mail stores it."""
    whole = mail(number, "The minutes")
    whole.add_attachment(b"quorum reached", "text", "plain", filename="minutes.txt")
    data = whole.as_bytes()
    part = whole.get_payload()[1]
    part["X-Apple-Content-Length"] = "20"
    part.set_payload("")
    return data, emlx(whole.as_bytes())


def test_a_whole_tree_is_followed_without_its_junk_and_gains_what_is_downloaded_later(archive, user):
    inbox = user / BOX.format("INBOX")
    for number in (1, 2, 3):
        write(inbox / f"Messages/{number}.emlx", emlx(mail(number, f"letter {number}").as_bytes()))
    write(inbox / "Messages/4.partial.emlx", with_file(4)[1])
    write(user / BOX.format("Junk") / "Messages/5.emlx", emlx(mail(5, "lottery").as_bytes()))
    assert archive.ingest().added == 0
    report = archive.ingest(user / "Library/Mail")
    assert (report.added, report.kept_files, report.problems) == (4, 0, [])
    write(inbox / "Attachments/4/2/minutes.txt", "quorum reached")
    write(user / BOX.format("Archive") / "Messages/9.emlx", (inbox / "Messages/1.emlx").read_bytes())
    for number in (1, 2):
        (inbox / f"Messages/{number}.emlx").unlink()
    report = archive.ingest()
    assert (report.added, report.deleted, report.kept_files, found(archive, "quorum")) == (0, 1, 1, ["The minutes"])
    assert sorted(found(archive, "letter")) == ["letter 1", "letter 3"]


@pytest.mark.parametrize("order", [1, -1])
@pytest.mark.parametrize("is_downloaded", [True, False])
def test_the_same_mail_from_apple_mail_and_from_elsewhere_is_one_message(archive, tmp_path, order, is_downloaded):
    whole, partial = with_file(1)
    if is_downloaded:
        write(tmp_path / "Attachments/1/2/renamed.txt", "quorum reached")
    archive.ingest(*[write(tmp_path / "a.eml", whole), write(tmp_path / "Messages/1.partial.emlx", partial)][::order])
    (hit,) = archive.search("quorum").results
    assert (said(archive), len(archive.history(hit.ref).versions) <= 2) == ([("user", "The minutes")], True)


def test_a_mail_without_a_date_takes_that_of_its_arrival_even_when_its_line_ends_changed(archive, tmp_path):
    data = emlx(b"From: kai@example.org\nSubject: Hi\n\none\ntwo\n", **{"date-received": MARCH})
    archive.ingest(write(tmp_path / "1.emlx", data.replace(b"\n", b"\r\n")))
    (hit,) = archive.search("two", full=True).results
    assert (hit.text, hit.ts.timestamp()) == ("one\ntwo", MARCH)


def test_erasing_a_mail_from_the_inbox_takes_its_detached_files_too(archive, home):
    write(home / "inbox/Work.mbox/Messages/1.partial.emlx", with_file(1)[1])
    write(home / "inbox/Work.mbox/Attachments/1/2/minutes.txt", "quorum reached")
    archive.ingest()
    archive.forgetting.erase(archive.search("quorum").results[0].ref, confirmed=True)
    assert traces("quorum", home) == []


@pytest.mark.parametrize(
    ("plain", "html", "text"),
    [
        ("See the HTML.", "<p>4417</p>", "See the HTML.\n\n4417"),
        ("请查看", "<p>屋顶漏水了</p>", "请查看\n\n屋顶漏水了"),
        (
            "The roof of the hall\nleaks again.",
            "<h1>The roof of the hall leaks again.</h1><p>Bring a bucket",
            "The roof of the hall\nleaks again.\n\nBring a bucket",
        ),
        ("See the HTML.", "<p>Your code is 4417</p>", "See the HTML.\n\nYour code is 4417"),
        (
            "Hall news\nUnsubscribe",
            "<p>Hall news<p>The roof leaks<p>Unsubscribe",
            "Hall news\nUnsubscribe\n\nThe roof leaks",
        ),
        (
            "The *roof*\nleaks <https://example.org>",
            "<p>The <b>roof</b> leaks</p>",
            "The *roof*\nleaks <https://example.org>",
        ),
    ],
)
def test_the_html_part_is_read_where_the_plain_one_lacks_its_words(archive, tmp_path, plain, html, text):
    both = mail(1, plain)
    both.add_alternative(html, subtype="html")
    archive.ingest(write(tmp_path / "a.eml", both.as_bytes()))
    assert said(archive) == [("user", text)]
