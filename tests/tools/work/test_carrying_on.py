"""The outline, the digest, the brief, and reopening a session."""

import re

import pytest
from originals import chat, codex_said, found, rollout, telegram
from systems import WINDOWS
from work import Work

from lorelog import LorelogError

DAY = 86_400


def to_dos(**statuses):
    return {"todos": [{"content": name, "status": status} for name, status in statuses.items()]}


@pytest.fixture
def shop(archive, user):
    work = Work(user, branch="totals").ask("/model").ask("Round the totals")
    work.reject("Bash", {"command": "npm test"}, "use pnpm").call("TodoWrite", to_dos(Round="pending", Tax="pending"))
    work.edit("cart.py").commit("3fa85f6", "Round totals").say("They are rounded.")
    work.ts += DAY
    work.ask("Теперь налог").say("Приступать?").ask("да").edit("tax.py")
    work.call("TodoWrite", to_dos(Round="completed", Tax="in_progress")).say("Налог почти готов.")
    work.ask("Excellent work, thank you!").say("You are welcome!").ask("/exit").save()
    Work(user, "idle", start=2 * DAY).ask("/clear").save()
    Work(user, "other", "/code/till", start=5).ask("Open the till").run("make", "Exit code 2\nno rule", True).save()
    archive.ingest()
    return work


def test_an_outline_has_each_request_with_its_outcome(archive, shop, lorelog):
    told = [(one.request.text, one.outcome.text, len(one.commits)) for one in archive.work.outline(shop.ref).outline]
    assert told == [("Round the totals", "They are rounded.", 1), ("Теперь налог", "Налог почти готов.", 0)]
    assert "changed tax.py" in lorelog("show", shop.ref, "--outline").stdout


def test_a_digest_goes_by_project_and_day(archive, shop, tmp_path):
    archive.ingest(telegram(tmp_path / "result.json", chat(["Is it ready?", "Soon"])))
    digest = archive.work.digest(since="2026-03")
    days = [
        (one.project, day.day.day, len(day.commits), len(day.decisions)) for one in digest.projects for day in one.days
    ]
    assert (days, digest.chats) == ([("/code/shop", 14, 1, 1), ("/code/shop", 15, 0, 0), ("/code/till", 14, 0, 0)], [])
    (later,) = archive.work.digest(since="2026-03-15").projects
    assert [one.request.text for one in later.days[0].sessions[0].outline] == ["Теперь налог"]
    (talk,) = archive.work.digest(since="2026-03", project="shop", all_sources=True).chats
    assert (talk.title, talk.messages, talk.last.text) == ("Launch crew", 2, "Soon")
    assert "No work is recorded" in archive.work.digest(since="2026-04").notice


def test_a_brief_has_the_last_real_request_and_this_project_s_entries(archive, shop):
    cited = archive.show(shop.ref).messages[1].ref
    archive.entries.add("memory", "Totals are in cents", evidence=[cited])
    archive.entries.add("task", "Ask about VAT", about=[archive.entries.add("project", "Shop").ref])
    archive.entries.add("task", "Buy milk")
    archive.entries.propose("memory", "Unaccepted", [cited])
    text = archive.brief("shop").text
    wanted = (
        "Теперь налог",
        "почти готов",
        "> Tax\n",
        "tax.py, cart.py",
        "branch totals",
        "3fa85f6",
        "use pnpm",
        "cents",
        "VAT",
    )
    assert [one for one in wanted if one not in text] == []
    assert [one for one in ("Excellent", "welcome", "milk", "Unaccepted", "till", "/clear") if one in text] == []
    assert all(archive.show(re.search(r"\((\w+:\S+)\)", line)[1]) for line in text.splitlines())
    assert "The last command failed" in archive.brief("till").text and "Broke off" in archive.brief("till").text


def test_a_brief_of_much_is_still_short_and_has_some_of_each(archive, user, lorelog):
    long = "Очень длинный\x1b текст\n" * 300
    work = Work(user, branch="b" * 200).ask(long).call("ExitPlanMode", {"plan": long}, "User has approved your plan.")
    for number in range(9):
        work.reject("Bash", {"command": long}, long).edit(f"{'deep/' * 9}{number}.py").commit(
            f"{number}" * 7, "x" * 300
        )
        work.call("TaskCreate", {"subject": long}, f"Task #{number} created successfully")
    work.call("TaskUpdate", {"taskId": "0", "status": "completed"}).say(long).save()
    archive.ingest()
    for kind in ("task", "memory") * 9:
        archive.entries.add(kind, long, about=[work.ref])
    text = lorelog("brief", "--project", "shop").stdout
    labels = "Last request", "Answer", "Open to-dos, 8", "Files changed", "User's rejection", "Accepted", "Open task"
    assert (len(text) < 2000, [one for one in labels if f"\n{one} (" not in text], "\x1b" in text) == (True, [], False)


def test_resume_gives_the_tool_s_own_command(archive, shop, user, lorelog):
    going = 'pushd "/code/shop"' if WINDOWS else "cd /code/shop"
    assert lorelog("resume", shop.ref).stdout == f"{going} && claude --resume {shop.id}\n"
    helper = Work(user, "a", parent=shop).ask("Help").save()
    rollout(user, codex_said("user", "Feed the heron"), cwd="/code/it's; here")
    rollout(user, codex_said("user", "Feed the stork"), id="--yolo")
    archive.ingest()
    assert archive.work.resume(archive.show(helper.ref).messages[0].ref).command == f"claude --resume {shop.id}"
    going = 'pushd "/code/it\'s; here"' if WINDOWS else "cd '/code/it'\"'\"'s; here'"
    assert archive.work.resume("heron").line == f"{going} && codex resume s"
    with pytest.raises(LorelogError, match="no id that a command can take"):
        archive.work.resume("stork")
    shop.path.unlink()
    assert "--to TOOL" in lorelog("resume", shop.ref).stderr


def test_a_hand_off_needs_no_original_and_is_not_imported_again(archive, shop, user, lorelog):
    shop.path.unlink()
    text = lorelog.json("resume", shop.ref, "--to", "codex")["text"]
    assert all(one in text for one in ("Round the totals", "Теперь налог", "use pnpm", "tax.py", "> Tax", "3fa85f6"))
    rollout(user, codex_said("user", f"{text}\nand be quick"))
    Work(user, "asking").ask("Why?").run("lorelog blame cart.py | head", "Round the totals").save()
    archive.ingest()
    assert archive.show("chat:codex/local/s").messages[0].text == f"Carry on the work of {shop.ref}.\nand be quick"
    assert found(archive, '"Round the totals"', tools=True, group=False) == ["Round the totals"]
    archive.clients.deny("codex", projects=["shop"])
    lorelog("resume", shop.ref, "--to", "codex", code=1)
    lorelog("resume", shop.ref, "--to", "codx", code=2)


def test_an_agent_reaches_all_of_it(shop, lorelog):
    async def story(agent):
        assert "Налог почти готов" in await agent("brief", project="/code/shop/src")
        assert "# /code/till | 2026-03-14" in await agent("brief", since="2026-03")
        assert "> Round the totals" in await agent("work", what="file", query="cart.py")
        assert "commit 3fa85f6" in await agent("work", what="commit", query="3fa85f6")
        assert "> use pnpm" in await agent("work", what="decisions", project="shop")
        assert "> $ make" in await agent("work", what="commands", query="no rule")
        assert "changed tax.py" in await agent("get_conversation", conversation_id=shop.ref, outline=True)
        changed = await agent("work", what="file", project="shop")
        assert "edit cart.py" in changed and "edit tax.py" in changed
        assert "> Теперь налог" in await agent("work", what="decisions", query="налог")
        assert "No project matches 'shed'" in await agent("work", what="commit", project="shed")
        await agent("work", what="files", fails=True)

    lorelog.as_agent(story)
