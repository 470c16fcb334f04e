"""The web page in real Chromium, and its guards."""

import http.client
import re
import subprocess
from urllib.parse import urlsplit

import psutil
import pytest
from originals import CREW, MARCH, chat, claude_session, first_ref, found, mail, message, telegram, turn, write
from playwright.sync_api import expect, sync_playwright
from running import program

from lorelog import Archive

HOSTILE = (
    "pelican <script>window.owned=1</script><img src=x onerror='window.owned=1'> ![p](/leak.png) "
    "[go](javascript:alert(1))"
)
SAID = "msg:telegram/1/77/1"


@pytest.fixture
def served(archive, lorelog, user, tmp_path):
    archive.store.log.now = lambda: MARCH * 10**6
    messages = [
        message(1, "The launch is on Friday", file="files/page.html"),
        *(message(n, f"filler {n}") for n in range(2, 300)),
    ]
    messages += [
        message(300, "A heron landed"),
        *(message(n, f"filler {n}") for n in range(301, 400)),
        message(400, "Another heron", ts=MARCH - 10**7),
    ]
    write(tmp_path / "files/page.html", "<script>alert(1)</script>")
    work = [
        {"type": "tool_use", "name": "Bash", "input": {"command": "ls"}},
        {"type": "text", "text": "Use **bold** and\n\n```py\ncode()\n```\n\n|a|b|\n|-:|-|\n|1|2|"},
    ]
    session = claude_session(user, turn(1, "user", HOSTILE), turn(2, "assistant", work))
    notes = [
        write(tmp_path / "vault" / name, text)
        for name, text in (("Plan.md", "stork\nold line [[Kai Sample]]"), ("B.md", "see [[Plan]]"), ("C.md", "crane"))
    ]
    archive.ingest(
        telegram(tmp_path / "result.json", chat(messages, name="<b>Crew</b>")),
        session,
        tmp_path / "vault",
        write(tmp_path / "a.eml", mail(1, "Hi").as_bytes()),
    )
    archive.store.log.now = lambda: (MARCH + 10**7) * 10**6
    write(notes[0], "stork\nnew line [[Kai Sample]]")
    notes[2].unlink()
    archive.ingest(tmp_path / "vault")
    process = lorelog.start("web", "--no-open", stdout=subprocess.PIPE, text=True)
    process.link = re.search(r"http://\S+", process.stdout.readline())[0]
    return process


@pytest.fixture
def page(served):
    quiet = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"]
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=program("chromium"), args=quiet)
        page, errors, requested = (
            browser.new_context(permissions=["clipboard-read", "clipboard-write"]).new_page(),
            [],
            [],
        )
        page.on("console", lambda line: errors.append(line.text) if line.type == "error" else None)
        page.on("pageerror", errors.append)
        page.on("request", lambda request: requested.append(request.url))
        expect.set_options(timeout=30_000)
        page.goto(served.link)
        yield page
        assert errors == []
        assert {urlsplit(url).netloc for url in requested} == {urlsplit(served.link).netloc} and not [
            url for url in requested if url.endswith(("leak.png", "/x"))
        ]
        browser.close()


def search(page, query):
    page.get_by_role("link", name="Search", exact=True).click()
    page.get_by_role("searchbox").press_sequentially(query)
    expect(page.locator("mark").first).to_have_text(query)


def test_search_as_you_type_narrow_by_date_and_read_at_the_hit(page):
    expect(page.get_by_text("Capture is not installed")).to_be_visible()
    search(page, "heron")
    expect(page.get_by_text("by words")).to_be_visible()
    page.locator(".chart a").last.click()
    expect(page.locator(".snippet")).to_have_text(["A heron landed"])
    page.get_by_role("link", name="<b>Crew</b>").click()
    expect(page.locator("#hit")).to_be_in_viewport()
    assert page.locator(".message").count() == 61
    page.locator("#hit .ref").click()
    assert page.evaluate("navigator.clipboard.readText()") == "msg:telegram/1/77/300"
    page.get_by_role("link", name="First").click()
    with page.expect_download() as download:
        page.get_by_role("link", name="page.html").click()
    assert download.value.suggested_filename == "page.html"


def test_markdown_is_rendered_tools_are_folded_and_markup_stays_text(page):
    search(page, "pelican")
    page.locator(".result .title").click()
    expect(page.locator("#hit")).to_contain_text("<script>window.owned=1</script>")
    expect(page.locator(".prose strong")).to_have_text("bold")
    expect(page.locator(".prose pre")).to_have_text("code()")
    expect(page.get_by_text('Bash {"command"')).to_be_hidden()
    assert (
        page.evaluate("window.owned") is None
        and page.locator("main img, main script, a[href^=javascript]").count() == 0
    )


def test_review_takes_one_key_for_each_decision(page, archive, home):
    with Archive(home, client="helper") as agent:
        for text in ("ibis third", "ibis second", "ibis first"):
            agent.entries.propose("action" if "first" in text else "fact", text, [SAID])
    page.get_by_role("link", name="Review", exact=True).click()
    expect(page.locator(".proposal").first).to_contain_text("The launch is on Friday")
    for left, keys in ((3, ["a"]), (2, ["e", "End", "!", "Enter"]), (1, ["r"])):
        expect(page.locator(".proposal")).to_have_count(left)
        expect(page.locator(".proposal").first).to_be_focused()
        for key in keys:
            page.keyboard.press(key)
    for button in ("Kai Sample (telegram", "Link them", "Done", "Restore"):
        page.get_by_role("button", name=button).click()
        expect(page.get_by_role("button", name=button)).to_have_count(0)
    assert sorted((one.text, one.status) for one in archive.entries.list(status="all")) == [
        ("ibis first", "accepted"),
        ("ibis first", "done"),
        ("ibis second!", "confirmed"),
        ("ibis third", "rejected"),
    ]
    assert (found(archive, "crane"), len(archive.people.show("Kai Sample").contacts)) == (["crane"], 2)


def test_a_document_shows_versions_and_links_and_the_date_control_turns_time_back(page):
    search(page, "stork")
    page.locator(".result .title").click()
    expect(page.locator(".diff .replace td")).to_have_text(["old line [[Kai Sample]]", "new line [[Kai Sample]]"])
    expect(page.get_by_role("link", name="B", exact=True)).to_be_visible()
    page.get_by_label("As of").fill("2026-04-01")
    page.get_by_role("button", name="Go").click()
    expect(page.locator("article")).to_contain_text("old line")
    page.set_viewport_size({"width": 360, "height": 700})
    for name in ("Overview", "Search", "Chats", "Review", "People"):
        page.get_by_role("link", name=name, exact=True).click()
        expect(page.get_by_role("status")).to_contain_text("2026-04-01")
        assert page.evaluate("document.documentElement.scrollWidth") <= 360
    page.get_by_role("link", name="Kai Sample").first.click()
    expect(page.locator(".ring")).to_be_visible()
    page.get_by_role("link", name="Back to now").click()
    expect(page.get_by_role("status")).to_have_count(0)


def test_only_this_computer_with_the_token_gets_in(served, archive):
    address = urlsplit(served.link)
    task = archive.entries.add("task", "x").ref

    def ask(path, method="GET", body=None, **headers):
        connection = http.client.HTTPConnection(address.netloc)
        connection.request(method, path, body, headers)
        return connection.getresponse()

    allowed = ask(f"/?{address.query}")
    cookie = allowed.headers["set-cookie"].partition(";")[0]
    assert (
        "default-src 'none'" in allowed.headers["content-security-policy"]
        and "unsafe" not in allowed.headers["content-security-policy"]
    )
    assert {one.laddr.ip for one in psutil.Process(served.pid).net_connections() if one.status == "LISTEN"} == {
        "127.0.0.1"
    }
    refused = [
        ask("/"),
        ask("/?token=wrong"),
        ask("/static/page.css"),
        ask("/", Cookie=cookie, Host="rebound.example"),
        ask("/", Cookie=cookie, Origin="http://other.example"),
    ]
    refused += [
        ask("/decide", "POST", f"action=done&ref={task}", Cookie=cookie, **origin)
        for origin in ({}, {"Origin": "null"}, {"Origin": "http://127.0.0.1:1"})
    ]
    assert ([one.status for one in refused], archive.entries.get(task).status) == ([403] * 8, "open")
    file = ask(f"/file?ref={SAID}", Cookie=cookie)
    assert (file.headers["content-type"], file.headers["content-disposition"][:10]) == (
        "application/octet-stream",
        "attachment",
    )
    for path in (
        "/file?ref=/etc/passwd",
        f"/file?ref={SAID}&n=1",
        f"/file?ref={CREW}",
        "/static/../routes.py",
        f"/file?ref={first_ref(archive, 'stork')}",
    ):
        assert ask(path, Cookie=cookie).status == 404
