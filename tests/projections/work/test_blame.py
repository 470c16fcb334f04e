"""From a file or a commit to the conversation."""

import time

import pytest
from originals import MARCH, codex, codex_said, rollout
from work import Work, git


def told(blame):
    return [(one.asked, [(deed.action, deed.path) for deed in one.actions]) for one in blame.sessions]


@pytest.fixture
def shop(archive, user):
    first = Work(user).ask("Look around").call("Read", {"file_path": "/code/shop/src/cart.py"}).say("Seen")
    first.ask("Round the totals").say("Shall I?").ask("yes please").edit("src/cart.py", "int(x)", "round(x)")
    first.edit("src/cart.py", result="<tool_use_error>String to replace not found</tool_use_error>", failed=True)
    first.reject("Write", {"file_path": "/code/shop/src/cart.py"}).ask("Commit").commit(
        "3fa85f6", "Round totals"
    ).save()
    Work(user, "two", start=100).ask("Drop the old one").run("cd lib && git rm cart.py").edit("src/mycart.py").save()
    archive.ingest()
    return archive.work


def test_a_file_by_its_name_or_any_path(shop):
    rounding = ("Round the totals", [("read", "/code/shop/src/cart.py"), ("edit", "/code/shop/src/cart.py")])
    dropping = ("Drop the old one", [("delete", "/code/shop/lib/cart.py")])
    assert told(shop.blame("cart.py")) == told(shop.blame("Cart.py")) == [dropping, rounding]
    for name in ("src/cart.py", "/code/shop/src/cart.py", "src\\cart.py", "@src/cart.py:12"):
        assert told(shop.blame(name)) == [rounding], name
    assert told(shop.blame("lib/")) == [dropping] == told(shop.blame("cart.py", limit=1))
    edit = shop.blame("src/cart.py").sessions[0].actions[1]
    assert (edit.before, edit.after) == ("int(x)", "round(x)")
    assert "Files of that name: /code/shop/lib/cart.py" in shop.blame("/elsewhere/cart.py").notice


def test_a_commit_by_any_length_of_its_hash(shop):
    for name in ("3fa85f6", "3FA85F6" + "0" * 33, "3fa85f"):
        (session,) = shop.blame(name).sessions
        assert (session.asked, [deed.action for deed in session.actions]) == ("Commit", ["edit", "commit"])
    assert shop.commits("totals").sessions[0].actions[0].hash == "3fa85f6"
    assert (shop.blame("3fa85f7").sessions, shop.commits("shelves").sessions) == ([], [])


def test_only_what_made_a_commit_counts(archive, user):
    made = Work(user).ask("Ship").run("./release.sh", "[main 1111111] Release\n 2 files changed")
    made.run("cat old.log", "[main 2222222] Old\n 1 file changed")
    made.run("git commit -m Nothing", "nothing to commit, working tree clean", failed=True)
    made.run("git commit -qm Quiet", "").run("git merge -m Join side", "Merge made by the 'ort' strategy.")
    made.run("git log --oneline", "4444444 (HEAD -> main) Join\n3333333 Quiet\n5555555 By hand")
    made.run("git commit -qm Unlisted", "").save()
    Work(user, "two", start=100).ask("Look").run("git log --oneline", "6666666 Unlisted").save()
    archive.ingest()
    rows = archive.audit.sql("SELECT hash, message FROM commits ORDER BY ts").rows
    assert rows == [["1111111", "Release"], ["3333333", "Quiet"], ["4444444", "Join"], [None, "Unlisted"]]
    assert [digit for digit in "123456" if told(archive.work.blame(digit * 7))] == list("1346")
    assert "first seen in the output of msg:" in archive.work.blame("5555555").notice


def test_a_rebased_commit_is_found_through_git(archive, user, tmp_path, monkeypatch):
    shop = tmp_path / "shop"
    git(shop, "init")
    for subject in ("Round totals", "By hand"):
        git(shop, "commit", "--allow-empty", "-m", subject)
    Work(user, "old", shop).ask("Long ago").commit("1111111", "Round totals").save()
    Work(user, "new", shop, int(time.time()) - MARCH).ask("Just now").commit("2222222", "Round totals").save()
    archive.ingest()
    found = archive.work.blame(git(shop, "rev-parse", "HEAD~"))
    assert ([one.asked for one in found.sessions], "its subject" in found.notice) == (["Just now"], True)
    assert archive.work.blame(git(shop, "rev-parse", "HEAD")).sessions == []


def test_codex_patches_and_commits(archive, user):
    patch = "*** Begin Patch\n*** Update File: src/cart.py\n@@\n-a\n+b\n*** End Patch"
    printed = '{"output": "[main 3fa85f6] Fix\\n 1 file changed\\n", "metadata": {"exit_code": 0}}'
    rollout(
        user,
        codex_said("user", "Fix the cart"),
        codex("response_item", type="custom_tool_call", name="apply_patch", input=patch, call_id="1"),
        codex("response_item", type="function_call", name="shell", arguments='{"command": ["gc"]}', call_id="2"),
        codex("response_item", type="function_call_output", output=printed, call_id="2"),
    )
    archive.ingest()
    assert told(archive.work.blame("3fa85f6")) == [
        ("Fix the cart", [("edit", "/code/shop/src/cart.py"), ("commit", None)])
    ]
