"""The installed `lorelog web`, in real Chromium."""

import os
import re
import subprocess
from urllib.parse import urlencode, urlsplit

import pytest
from playwright.sync_api import expect, sync_playwright
from running import program

_QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"]


@pytest.fixture(scope="module")
def browser(tmp_path_factory):
    chromium = program("chromium")
    expect.set_options(timeout=30_000)
    with sync_playwright() as playwright:
        apart = {**os.environ, "HOME": str(tmp_path_factory.mktemp("browser"))}
        yield playwright.chromium.launch(executable_path=chromium, args=_QUIET, env=apart)


@pytest.fixture
def served(lorelog):
    process = lorelog.start("web", "--no-open", stdout=subprocess.PIPE, text=True)
    process.link = re.search(r"http://\S+", process.stdout.readline())[0]
    return process


@pytest.fixture
def open_page(browser, served):
    """No page may have a fault in its script, or ask for anything but lorelog's own pages."""
    contexts, errors, requested = [], [], []
    site = served.link.partition("/?")[0]

    def opened(**options):
        contexts.append(browser.new_context(permissions=["clipboard-read", "clipboard-write"], **options))
        page = contexts[-1].new_page()
        page.on("console", lambda line: errors.append(line.text) if line.type == "error" else None)
        page.on("pageerror", lambda error: errors.append(str(error)))
        page.on("request", lambda request: requested.append(request.url))
        page.visit = lambda path, **fields: page.goto(f"{site}{path}?{urlencode(fields)}")
        page.follow = lambda name: _loading(page, page.get_by_role("link", name=name).first.click)
        page.submit = lambda name: _loading(page, page.get_by_role("button", name=name).first.click)
        page.decide_by = lambda key: _loading(page, lambda: page.keyboard.press(key))
        page.goto(served.link)
        return page

    yield opened
    for context in contexts:
        context.close()
    assert [error for error in errors if not re.search("a status of 40[049]", error)] == []
    assert {urlsplit(url).netloc for url in requested if not url.startswith("data:")} <= {urlsplit(site).netloc}
    assert not [url for url in requested if url.endswith(("leak.png", "/x"))]


def _loading(page, act):
    with page.expect_event("load"):
        act()


@pytest.fixture
def page(open_page):
    return open_page()
