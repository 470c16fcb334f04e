"""The overview and the sources."""

from originals import append, chat, claude_session, found, lines, telegram, turn, write
from playwright.sync_api import expect


def test_an_export_is_dropped_a_failure_is_told_and_a_source_is_switched(archive, page, user, tmp_path):
    session = claude_session(user, turn(1, "user", "pelican"))
    append(session, "not json\n" + lines(turn(2, "user", "heron")))
    archive.ingest()
    archive.clients.allow("cursor", sources=["telegram"])
    page.follow("Sources")
    expect(page.locator("#claude-code")).to_contain_text("last read")
    expect(page.locator("#claude-code .problems")).to_contain_text("line 2")
    expect(page.locator("#clients li").filter(has_text="cursor")).to_contain_text("Only source telegram")
    page.get_by_role("switch", name="claude-code").click()
    expect(page.get_by_role("switch", name="claude-code")).not_to_be_checked()
    assert not archive.store.config.source("claude-code").enabled

    export = telegram(tmp_path / "переписка.json", chat(["stork " * 250_000]))
    page.get_by_label("Drop an export").set_input_files([export, write(tmp_path / "odd.files", b"\0\1")])
    expect(page.locator("li").filter(has_text="переписка.json")).to_contain_text("imported")
    expect(page.locator("li").filter(has_text="odd.files")).to_contain_text("the format is not one")
    assert len(found(archive, "stork")) == 1
    page.follow("Overview")
    expect(page.locator(".health")).to_contain_text(["Capture is not installed", "1 import failed"])
    page.visit("/", as_of=archive.status().events)
    expect(page.locator(".tiles li")).to_have_count(2)
    expect(page.locator(".health")).to_have_count(0)
