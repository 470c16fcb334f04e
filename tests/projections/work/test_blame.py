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
    monkeypatch.chdir(shop)
    assert archive.work.blame("HEAD~1") == found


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


def test_a_folder_or_a_name_without_its_ending(shop):
    assert told(shop.blame("lib")) == told(shop.blame("/code/shop/lib")) == told(shop.blame("lib/"))
    assert told(shop.blame("cart")) == told(shop.blame("cart.py")) == told(shop.blame("c*.py"))
    assert told(shop.blame("shop/**/*.py")) == told(shop.blame("*.py"))
    assert shop.blame("shop/*.py").sessions == []
    assert ("in their paths" in shop.blame("cart").notice, shop.blame("car").sessions) == (True, [])


def test_every_change_a_page_at_a_time(shop):
    first, second = shop.changes(limit=1), shop.changes(limit=1, offset=1)
    assert (first.sessions[0].asked, first.next_offset) == ("Drop the old one", 1)
    assert (told(second), second.next_offset) == ([("Round the totals", [("edit", "/code/shop/src/cart.py")])], None)


def test_the_lines_that_differ_are_found_in_the_whole_edit(archive, user):
    same = "".join(f"line {n}\n" for n in range(500))
    Work(user).ask("Tidy").edit("a.py", f"twice\n{same}twice\n", f"new\ntwice\n{same}").save()
    archive.ingest()
    (edit,) = archive.work.blame("a.py").sessions[0].actions
    assert (edit.removed, edit.added) == (["twice"], ["new"])


def test_a_quiet_commit_whose_hash_is_asked_for(archive, user):
    work = Work(user).ask("Ship").run("git commit -qm One && git rev-parse --short HEAD", "1111111")
    work.run("git rev-parse HEAD && git commit -qm Two", "1" * 40)
    work.run("git commit -qm Three; git commit -qm Four; git log -1 --format=%h", "4444444").save()
    archive.ingest()
    assert archive.audit.sql("SELECT hash, message FROM commits WHERE hash NOTNULL ORDER BY 1").rows == [
        ["1111111", "One"],
        ["4444444", "Four"],
    ]


def test_a_project_that_was_worked_on_from_elsewhere(archive, user):
    Work(user, cwd="/code").ask("Start the till").edit("till/a.py").commit("1111111", "Open").save()
    Work(user, "two", "/other").ask("Look").call("Read", {"file_path": "/code/till/a.py"}).commit("2222222", "B").save()
    archive.ingest()
    found = archive.work.commits(project="till")
    assert ([one.asked for one in found.sessions], "changed its files" in found.notice) == (["Start the till"], True)
    assert "No project matches 'shed'" in archive.work.commands(project="shed").notice


def test_an_endless_path_is_no_file(archive, user):
    Work(user).ask("Go").edit("a/" * 50_000).edit("b.py").save()
    archive.ingest()
    assert [file.path for file in archive.work.brief().stopped.files] == ["b.py"]


def test_a_worktree_s_folder_stands_for_the_repository_s_files(archive, user, tmp_path, monkeypatch):
    shop = tmp_path / "shop"
    git(shop, "init")
    git(shop, "commit", "--allow-empty", "-m", "Open")
    git(shop, "worktree", "add", tmp_path / "side")
    Work(user, cwd=shop).ask("Round").edit("cart.py").save()
    archive.ingest()
    monkeypatch.chdir(tmp_path / "side")
    assert [one.asked for one in archive.work.blame(".").sessions] == ["Round"]
