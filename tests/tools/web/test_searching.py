"""The search page."""

import pytest
from originals import MARCH, chat, lines, message, telegram, write
from playwright.sync_api import expect
from systems import move_to

LATE = MARCH + 14 * 3600


@pytest.fixture(autouse=True)
def filled(user, archive, tmp_path, monkeypatch):
    """At 23:00 in London it is the next day in Tokyo."""
    move_to("Asia/Tokyo")
    herons = [chat([message(1, f"heron {n}", ts=LATE if n else MARCH)], n, f"Pond {n}") for n in range(15)]
    storks = [message(1, "stork", 3, "Kai"), message(2, "stork too"), message(3, "someday", ts=MARCH + 10**9)]
    own = {"source": "diary", "chat": "d", "id": "1", "ts": MARCH, "role": "user", "text": "Пеликаны"}
    storks += [message(4, "wireless driver"), message(5, "hard driv")]
    archive.ingest(telegram(tmp_path / "result.json", *herons, chat(storks)), write(tmp_path / "a.jsonl", lines(own)))


def test_results_come_as_you_type_work_by_keyboard_and_outlast_back(page):
    page.keyboard.type("пелик")
    expect(page.locator("mark")).to_have_text(["Пеликаны"])
    page.get_by_role("searchbox").fill("wireless driv")
    expect(page.locator("mark")).to_have_text(["wireless", "driver"])
    page.get_by_role("searchbox").fill("heron")
    page.keyboard.press("ArrowDown")
    titles = page.locator(".result .title")
    expect(titles.first).to_be_focused()
    assert (titles.count(), page.locator(".pager").count()) == (15, 0)
    for _ in range(12):
        page.keyboard.press("ArrowDown")
    page.decide_by("Enter")
    expect(page.locator("#hit mark")).to_have_text("heron")
    page.go_back()
    expect(page.get_by_role("searchbox")).to_have_value("heron")
    expect(titles.nth(12)).to_be_focused()
    expect(titles.nth(12)).to_be_in_viewport()
    page.keyboard.press("/")
    page.get_by_text("Filters").click()
    page.get_by_label("Source").select_option("diary")
    expect(page.locator(".empty")).to_contain_text("outside the filters")
    page.get_by_label("Project").fill("nowhere")
    expect(page.locator(".empty")).to_contain_text("No project matches 'nowhere'")
    page.go_back()
    expect(page.get_by_role("heading", name="Latest chats")).to_be_visible()


def test_charts_dates_and_namesakes_work_without_javascript(open_page):
    page = open_page(java_script_enabled=False)
    expect(page.locator("figcaption")).to_contain_text("2026-03-15")
    page.follow("2026-03-15, telegram: 14")
    expect(page.locator(".result")).to_have_count(14)
    page.get_by_role("searchbox").fill("heron")
    page.get_by_label("Since").fill("the other day")
    page.submit("Search")
    expect(page.locator("#problem")).to_contain_text("is not a time")
    page.get_by_label("Since").fill("2026-03")
    page.get_by_label("As of").fill("2090")
    page.submit("Search")
    expect(page.get_by_label("Since")).to_have_value("2026-03")
    expect(page.get_by_text("From 2026-03-01 00:00 to 2026-03-15 23:59")).to_be_visible()
    page.follow("2026-03-14: 1")
    expect(page.locator(".snippet")).to_have_text(["heron 0"])
    page.get_by_label("As of").fill("2020")
    page.submit("Go")
    expect(page.get_by_role("status")).to_contain_text("2020-12-31")
    expect(page.get_by_role("searchbox")).to_have_value("heron")
    expect(page.locator("[name=source] option")).to_have_text(["All", "telegram"])
    page.visit("/search", q="stork", person="Kai")
    expect(page.locator(".namesakes")).to_contain_text("2 people fit “Kai”, and these results are by 1 of them")
    page.follow("Kai Sample")
    expect(page.locator(".snippet")).to_have_text(["stork too"])
