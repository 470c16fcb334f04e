"""The page offers only what it can give."""

from originals import CREW, chat, message, telegram, write
from playwright.sync_api import expect


def test_an_attachment_whose_file_is_gone_has_no_link(archive, page, home, tmp_path):
    for name in ("here.jpg", "gone.jpg", "lost.txt"):
        write(tmp_path / "files" / name, name)
    said = [message(1, "", photo="files/here.jpg"), message(2, "heron", photo="files/gone.jpg")]
    archive.ingest(telegram(tmp_path / "result.json", chat([*said, message(3, "", file="files/lost.txt")])))
    for path in [tmp_path / "files/gone.jpg", *home.glob("files/*/*")]:
        path.unlink()
    page.visit("/read", ref=CREW)
    expect(page.locator(".file a")).to_have_text(["here.jpg"])
    expect(page.locator(".file")).to_contain_text(["original place", "changed or gone", "not on this computer"])
    page.visit("/search", q="heron")
    expect(page.locator(".file")).to_contain_text("gone.jpg")
    expect(page.locator(".file a")).to_have_count(0)


def test_a_file_that_is_only_named_as_a_picture_is_not_shown_as_one(archive, page, tmp_path):
    write(tmp_path / "files/fake.png", "not a picture")
    archive.sources.keep("telegram", ["pictures"])
    archive.ingest(telegram(tmp_path / "result.json", chat([message(1, "", photo="files/fake.png")])))
    page.visit("/read", ref=CREW)
    expect(page.locator(".file")).to_contain_text("kept in the archive")
    expect(page.locator(".picture")).to_have_count(0)


def test_a_time_that_is_not_over_shows_the_present(archive, page):
    archive.entries.add("task", "Feed the heron")
    for ahead in ("2099", "tomorrow"):
        page.visit("/review", as_of=ahead)
        expect(page.locator(".banner")).to_contain_text("as it stands now")
        expect(page.locator("main")).not_to_contain_text("the past")
        expect(page.get_by_role("button", name="Done")).to_be_enabled()
    page.visit("/review", as_of="1")
    expect(page.locator(".banner")).to_contain_text("in the past")
