"""Chats, sessions, projects and notes, as the page shows them."""

import base64

from originals import CREW, MARCH, SAID, SESSION, chat, claude_session, first_ref, mail, message, telegram, turn, write
from playwright.sync_api import expect

TYPED = (
    "pelican __init__.py 2*3*4 **so** <script>window.owned=1</script><img src=x onerror='window.owned=1'> "
    "![p](/leak.png) [go](javascript:alert(1))"
)
PIXEL = base64.b64decode("R0lGODlhAQABAIAAAAAAAP///yH5BAEAAAAALAAAAAABAAEAAAIBRAA7")


def open_hit(page, query):
    page.visit("/search", q=query)
    page.locator(".result .title").first.click()
    page.wait_for_url("**/read*")


def test_a_long_chat_is_read_through_once_and_opens_at_any_month(archive, page, tmp_path):
    said = [message(n, f"day {n}", ts=MARCH + n * 86_400) for n in range(1, 151)]
    archive.ingest(telegram(tmp_path / "result.json", chat(said, name="<b>Crew</b>")))
    page.follow("Chats")
    page.follow("<b>Crew</b>")
    texts = page.locator(".message .plain")
    expect(texts.last).to_be_in_viewport()
    page.follow("Earlier")
    expect(texts.last).to_have_text("day 90")
    expect(texts.last).to_be_in_viewport()
    page.follow("First")
    read = texts.all_inner_texts()
    while page.get_by_role("link", name="Later").count():
        page.follow("Later")
        read += texts.all_inner_texts()
    assert read == [one["text"] for one in said]
    page.get_by_label("Month").select_option("2026-05")
    page.submit("Jump")
    expect(texts.first).to_have_text("day 48")
    open_hit(page, '"day 75"')
    expect(page.locator("#hit")).to_be_in_viewport()
    page.locator("#hit .ref").click()
    assert (texts.count(), page.evaluate("navigator.clipboard.readText()")) == (61, "msg:telegram/1/77/75")


def test_a_message_shows_all_that_is_held_of_it(archive, page, tmp_path):
    write(tmp_path / "files/dot.gif", PIXEL)
    write(tmp_path / "files/page.html", "<script>alert(1)</script>")
    link = {"type": "text_link", "text": "the hall", "href": "https://example.org/hall"}
    said = [message(1, "On Monday"), message(2, [link], text_entities=[link], reply_to_message_id=1)]
    said += [message(3, "", photo="files/dot.gif"), message(4, "", file="files/page.html")]
    archive.sources.keep("telegram", ["pictures"])
    archive.ingest(telegram(tmp_path / "result.json", chat(said)), write(tmp_path / "a.eml", mail(1, "Hi").as_bytes()))
    archive.ingest(telegram(tmp_path / "result.json", chat([message(1, "On Friday", edited_unixtime=str(MARCH + 99))])))
    page.visit("/read", ref=CREW)
    expect(page.locator(".reply")).to_have_text("In reply to Kai Sample On Friday")
    expect(page.get_by_role("link", name="https://example.org/hall")).to_be_visible()
    expect(page.get_by_alt_text("dot.gif")).to_have_js_property("naturalWidth", 1)
    with page.expect_download() as download:
        page.get_by_role("link", name="page.html").click()
    assert download.value.suggested_filename == "page.html"
    page.follow("edited, 2 versions")
    expect(page.locator(".diff td")).to_have_text(["On Monday", "On Friday"])
    page.follow("Version 1")
    expect(page.locator("article")).to_have_text("On Monday")
    page.follow("Read in its chat")
    expect(page.locator("#hit .ref")).to_have_text(SAID)
    open_hit(page, "Plans")
    expect(page.locator("#hit")).to_contain_text("To: me@example.org")


def test_an_attachment_is_read_whole_and_opens_at_the_hit(archive, open_page, tmp_path):
    terms = "".join(f"Пункт {n}.\n" for n in range(4000)) + "Неустойка.\n"
    letter = mail(1, "See the lease")
    letter.add_attachment(terms, filename="lease.txt")
    archive.ingest(write(tmp_path / "a.eml", letter.as_bytes()))
    page = open_page(java_script_enabled=False)
    open_hit(page, "неустойка")
    expect(page.locator(".attached mark")).to_be_in_viewport()
    page.follow("Chats")
    page.follow("Plans")
    page.get_by_text("Its text").click()
    page.follow("Show all of it")
    read = page.locator(".attached").text_content()
    while page.get_by_role("link", name="Next part").count():
        page.follow("Next part")
        read += page.locator(".attached").text_content()
    assert read.strip() == terms.strip()


def test_a_digest_skips_the_weeks_without_work(archive, page, user):
    claude_session(user, turn(1, "user", "Round the tax"), turn(2, "user", "Print it", ts=MARCH + 90 * 86_400))
    archive.ingest()
    page.visit("/project", name="shop", tab="digest")
    expect(page.locator(".round")).to_contain_text(["Print it"])
    page.follow("Earlier work")
    expect(page.locator(".round")).to_contain_text(["Round the tax"])
    expect(page.locator(".pager a")).to_have_text(["The latest ⇥"])


def called(number, name, output, **given):
    call = {"type": "tool_use", "id": f"t{number}", "name": name, "input": given}
    result = {"type": "tool_result", "tool_use_id": f"t{number}", "content": output}
    return turn(2 * number, "assistant", [call]), turn(2 * number + 1, "user", [result])


def test_a_session_is_shown_as_typed_with_its_work_and_its_project(archive, page, user):
    answer = f"Use **bold** in [tax](src/tax.py), {TYPED[8:].replace('**', '')}\n\n```py\ncode()\n```\n\n|a|b|\n|-:|-|"
    steps = [
        *called(2, "ExitPlanMode", "User has approved your plan.", plan="Round the tax"),
        *called(3, "Edit", "ok", file_path="/code/shop/src/tax.py", old_string="floor", new_string="round"),
        *called(4, "Bash", "[main 3fa85f6] Round it", command="git commit -m 'Round it'"),
        *(step for n in range(5, 50) for step in called(n, "Bash", f"listing {n}", command="ls")),
    ]
    claude_session(user, turn(1, "user", TYPED), turn(2, "assistant", answer), *steps)
    archive.ingest()
    page.visit("/read", ref=f"chat:claude-code/local/{SESSION}")
    expect(page.locator(".message > .plain")).to_have_text(TYPED)
    prose = page.locator(".prose").first
    expect(prose.locator("strong, em, pre")).to_have_text(["bold", "code()"])
    expect(prose).to_contain_text("__init__.py 2*3*4")
    assert page.evaluate("window.owned") is None
    assert page.locator("main img, main script, a[href^=javascript]").count() == 0
    page.get_by_text("Source", exact=True).first.click()
    assert (page.locator(".source .plain").first.inner_text(), prose.is_visible()) == (answer, False)
    page.locator(".work summary").last.click()
    page.get_by_role("link", name="More steps").click()
    expect(page.locator(".step .plain").last).to_have_text("listing 49")
    expect(page.locator("aside")).to_contain_text(f"cd /code/shop && claude --resume {SESSION}")
    expect(page.locator("aside li")).to_contain_text(["src/tax.py", "3fa85f6 Round it", "pelican __init__.py"])
    page.get_by_text("Source", exact=True).first.click()
    page.follow("tax")
    expect(page.locator("del, ins")).to_have_text(["- floor", "+ round"])
    for tab, told in {"Brief": "Broke off", "Digest": "46 commands", "Decisions": "Round the tax"}.items():
        page.follow(tab)
        expect(page.locator("main")).to_contain_text(told)


def test_a_very_long_session_lists_its_files_on_request(archive, page, user):
    edits = (step for n in range(1, 301) for step in called(n, "Write", "ok", file_path=f"f{n}.py", content="x"))
    claude_session(user, turn(1, "user", "Write them all"), *edits)
    archive.ingest()
    page.visit("/read", ref=SESSION)
    page.follow("List its files and commits")
    expect(page.get_by_title("Its history")).to_have_count(300)


def test_a_note_opens_at_the_hit_with_its_links_and_versions(archive, page, tmp_path):
    archive.store.log.now = lambda: MARCH * 10**6
    code = "".join(f"line_{n} = {n} * 2\n" for n in range(2500))
    prose = "".join(f"Абзац {n}.\n\n" for n in range(300))
    write(tmp_path / "vault/in/Long.md", f"```\n{code}```\n\n{prose}Цапли **прилетели**.\n\n{prose}")
    plan = write(tmp_path / "vault/My plan.md", "# Dates\n\nold line")
    write(tmp_path / "vault/in/B.md", "see [the plan](../My%20plan.md#Dates), [[Long]] and [none](None.md)")
    archive.ingest(tmp_path / "vault")
    archive.store.log.now = lambda: (MARCH + 10**7) * 10**6
    archive.ingest(write(plan, "# Dates\n\nnew line").parent)
    open_hit(page, "цапля")
    expect(page.locator(".prose p mark")).to_have_text("Цапли")
    expect(page.locator(".prose mark")).to_be_in_viewport()
    expect(page.locator(".prose strong")).to_have_text("прилетели")
    page.follow("Previous part")
    expect(page.locator(".prose pre")).to_contain_text("line_2499 = 2499 * 2")
    page.follow("Previous part")
    expect(page.locator(".prose pre")).to_contain_text("line_0 = 0 * 2")
    page.visit("/read", ref=first_ref(archive, "none"))
    expect(page.locator(".prose a[href]")).to_have_text(["the plan", "Long"])
    page.follow("the plan")
    expect(page.locator(":target")).to_have_text("Dates")
    expect(page.locator(".diff .replace td")).to_have_text(["old line", "new line"])
    page.follow("Version 1")
    expect(page.locator(".prose")).to_contain_text("old line")
    page.follow("Read the latest")
    page.visit("/read", ref=first_ref(archive, "new line"))
    page.get_by_label("As of").fill("2026-04")
    page.submit("Go")
    expect(page.locator(".prose")).to_contain_text("old line")
    expect(page.get_by_role("status")).to_contain_text("2026-04-30 23:59")
    page.follow("Back to now")
    expect(page.locator(".prose")).to_contain_text("new line")
