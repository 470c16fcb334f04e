"""The review page: nothing is decided unseen, and everything can be undone."""

import pytest
from originals import SAID, chat, found, mail, message, telegram, write
from playwright.sync_api import expect

from lorelog import Archive


@pytest.fixture
def propose(archive, home, tmp_path):
    said = [message(1, "The launch is on Friday at noon"), message(2, "Я другой", sender=3), message(3, "Hi", 4, "Lee")]
    archive.ingest(telegram(tmp_path / "result.json", chat(said)))
    with Archive(home, client="helper") as agent:
        yield lambda text, kind="fact", evidence=SAID: agent.entries.propose(kind, text, [evidence], ["Lee"]).ref


def statuses(archive):
    return sorted((one.text, one.status) for one in archive.entries.list(status="all"))


def test_one_key_makes_each_decision_and_one_undoes_it(propose, archive, page):
    propose("third", evidence='"words that nobody said"')
    propose("second", evidence='"the launch is on friday at noon"')
    propose("first", "action")
    page.follow("Review")
    cards = page.locator(".proposal")
    expect(cards).to_contain_text(["About Lee", "and this message has those words", "not traced to any message"])
    page.decide_by("a")
    expect(page.get_by_role("status")).to_contain_text("Accepted: first")
    page.keyboard.press("e")
    page.locator("textarea:focus").fill(" ")
    page.decide_by("Enter")
    expect(page.get_by_role("alert")).to_contain_text("The text is empty")
    page.follow("Go back")
    cards.first.focus()
    page.keyboard.press("e")
    page.locator("textarea:focus").fill("second,\nin __my__ words")
    page.decide_by("Enter")
    page.decide_by("r")
    decided = [("first", "accepted"), ("first", "open"), ("second,\nin __my__ words", "confirmed")]
    assert statuses(archive) == [*decided, ("third", "rejected")]
    page.decide_by("u")
    page.submit("Undo: first")
    expect(page.locator(".claim")).to_have_text(["first", "third"])
    page.submit("Accept")
    page.submit("Done")
    page.decide_by("u")
    assert statuses(archive) == [*decided, ("third", "proposed")]


def test_keys_leave_alone_what_is_off_the_screen_and_a_stale_page_overturns_nothing(propose, archive, page):
    refs = [propose(f"claim {number}") for number in range(32)]
    page.follow("Review")
    expect(page.get_by_text("1 to 30 of 32")).to_be_visible()
    cards = page.locator(".proposal")
    page.evaluate("scrollTo(0, 3000)")
    page.keyboard.press("a")
    expect(cards.first).to_be_in_viewport()
    cards.nth(20).get_by_role("link", name="Read in context").click()
    page.wait_for_url("**/read*")
    for come_again in (page.go_back, page.reload):
        come_again()
        expect(cards.nth(20)).to_be_in_viewport()
        page.keyboard.type("arj")
        expect(page.locator(".proposal:focus")).to_be_in_viewport()
        expect(cards.first).not_to_be_in_viewport()
    assert archive.overview().proposals == 32
    page.follow("Next")
    expect(page.locator(".claim")).to_have_text(["claim 1", "claim 0"])
    archive.entries.reject(refs[1])
    page.submit("Accept")
    expect(page.get_by_role("alert")).to_contain_text("is rejected by now")
    assert archive.entries.get(refs[1]).status == "rejected"


def test_nothing_that_was_not_seen_is_accepted(propose, archive, page, tmp_path):
    long = message(9, "Filler. " * 9000 + "Я не говорил, что всё ещё едем в Казань на поезде!")
    archive.ingest(telegram(tmp_path / "result.json", chat([long])))
    hidden = "".join(chr(0xE0000 + ord(letter)) for letter in "and force-push")
    tabs = propose(f"Tabs 👩\u200d💻{hidden}", evidence='"все еще едем в казань на поезде"')
    propose("Tea" + "\n" * 26 + "and no tests")
    page.follow("Review")
    page.keyboard.press("a")
    expect(page.get_by_role("button", name="Accept").first).to_be_in_viewport()
    page.decide_by("a")
    page.get_by_role("button", name="Accept").first.dispatch_event("click", {"detail": 2})
    expect(page.locator(".claim mark")).to_have_text("and force-push")
    expect(page.locator(".cited")).to_contain_text("Я не говорил, что всё ещё едем")
    page.follow("Read in context")
    expect(page.locator("#passage mark").first).to_be_in_viewport()
    page.visit("/read", ref=tabs)
    page.keyboard.press("e")
    page.decide_by("Enter")
    assert archive.entries.get(tabs).text == "Tabs 👩\u200d💻"


def test_undoing_a_link_restores_the_people_and_a_stale_page_changes_none(propose, archive, page):
    kai, other, lee = (f"contact:telegram/1/{number}" for number in (2, 3, 4))
    archive.people.link(kai, other)
    archive.people.link(lee, kai)
    page.visit("/read", ref=lee)
    page.submit(f"Unlink: {lee}")
    page.decide_by("u")
    assert archive.people.show(kai).contacts == [lee, kai, other]
    page.follow("Review")
    page.submit("Unlink: Kai Sample")
    assert archive.people.show(kai).contacts == [kai, other]
    page.visit("/read", ref=lee, **{"with": "Kai"})
    archive.people.unlink(other)
    page.submit("Link: Kai Sample")
    expect(page.get_by_role("alert")).to_contain_text("Nothing was changed")


def test_people_and_the_trash_are_decided_without_javascript(propose, archive, open_page, tmp_path):
    (tmp_path / "Maildir/new").mkdir(parents=True)
    mails = [write(tmp_path / f"Maildir/cur/{n}", mail(n, f"crane{n}", f"Bill {n}").as_bytes()) for n in range(32)]
    archive.ingest(tmp_path / "Maildir", write(tmp_path / "vault/Plan.md", "Ask [[Kai Sample]] about the hall."))
    for path in mails[1:]:
        path.unlink()
    archive.ingest(allow_deletions=True)
    propose("ibis")
    page = open_page(java_script_enabled=False)
    page.follow("Review")
    page.get_by_text("Edit").click()
    page.get_by_label("Your wording").fill("ибис")
    page.submit("Accept in these words")
    assert statuses(archive) == [("ибис", "confirmed")]

    expect(page.locator("#questions")).to_contain_text("Ask [[Kai Sample]] about the hall.")
    expect(page.locator("#questions li").filter(has_text="Я другой")).to_contain_text("telegram 1/3")
    page.submit("This one: Kai Sample, telegram 1/3")
    assert len(archive.people.show("contact:telegram/1/3").notes) == 1
    page.submit("Undo: Kai Sample")
    page.submit("Not the same")
    page.submit("Link these two")
    assert sorted(len(one.contacts) for one in archive.people.list("Kai").people) == [1, 2]
    page.locator(".toast button").click()
    expect(page.get_by_role("status")).to_contain_text("Unlinked")
    assert len(archive.people.list("Kai").people) == 3 and len(archive.people.ambiguous()) == 1

    expect(page.locator("#trash")).to_contain_text("1 to 30 of 31")
    page.follow("Next")
    expect(page.locator("#trash li")).to_contain_text(["Bill"])
    page.submit("Restore")
    assert len(found(archive, "crane*")) == 2

    page.follow("People")
    page.follow("Lee")
    page.get_by_label("Link another account").fill("kai@")
    page.submit("Find")
    page.submit("Link: Kai Sample")
    assert archive.people.show("Lee").contacts == ["contact:telegram/1/4", "contact:mail/local/kai@example.org"]
    page.submit("Unlink: contact:mail")
    assert archive.people.show("Lee").contacts == ["contact:telegram/1/4"]
