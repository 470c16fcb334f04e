"""Sessions as people think of them: with their subagents, in their repository."""

import shutil

import pytest
from originals import codex_said, rollout
from work import Work, git

from lorelog import Archive
from lorelog.adapters import registry


@pytest.fixture
def family(archive, user):
    parent = Work(user).ask("Count the herons").call("Task", {"prompt": "Count"}, None)
    helper = Work(user, "a1", "/code/shop/.claude/worktrees/a1", 2, "side", parent).ask("Count herons")
    helper.edit("birds.py").commit("3fa85f6", "Count").say("Nine herons").save()
    Work(user, "w1", parent=parent).ask("Warmup").say("Ready").save()
    Work(user, "w2", parent=Work(user, "gone")).say("I am ready to help").save()
    parent.ts += 20
    parent.say("There are nine").save()
    rollout(user, codex_said("user", "Feed the pelican"))
    spawned = {"subagent": {"thread_spawn": {"parent_thread_id": "s"}}}
    rollout(user, codex_said("user", "Find the pelican"), id="t", source=spawned)
    rollout(user, codex_said("user", "Wash the pelican"), id="u", forked_from_id="s")
    archive.ingest()
    return parent, helper


def test_subagents_fold_in_lists_and_counts_but_not_in_json(archive, family, lorelog):
    parent, helper = family
    folded = {chat.ref: chat.subagents for chat in archive.chats(fold=True)}
    assert folded == {parent.ref: 1, "chat:codex/local/s": 1, "chat:codex/local/u": 0}
    listed = {chat["ref"]: chat["parent"] for chat in lorelog.json("chats")["chats"]}
    assert (len(listed), len(archive.chats()), listed[helper.ref]) == (7, 7, parent.ref)
    assert "agent-" not in lorelog("chats").stdout and "agent-w1" in lorelog("chats", "--subagents").stdout
    assert [(one.project, one.chats) for one in archive.projects()] == [("/code/shop", 3)]
    assert {one.source: one.chats for one in archive.overview().sources} == {"claude-code": 1, "codex": 2}


@pytest.mark.parametrize("sort", ["relevance", "date_asc"])
def test_a_session_and_its_subagents_are_one_result(archive, family, sort):
    parent, helper = family
    assert [one.matches for one in archive.search("herons", sort=sort).results] == [3]
    assert len(archive.search("pelican", sort=sort).results) == 2
    (hit,) = archive.search("nine herons", sort=sort).results
    assert (hit.conversation_id, hit.parent, hit.parent_title) == (helper.ref, parent.ref, "Count the herons")
    assert len(archive.search("herons", chat=parent.ref, group=False).results) == 3


def test_links_go_both_ways_and_subagents_go_with_their_parent(archive, family, lorelog):
    parent, helper = family
    assert helper.ref in lorelog("show", parent.ref).stdout and parent.ref in lorelog("show", helper.ref).stdout
    (session,) = archive.work.blame("/code/shop/birds.py").sessions
    assert (session.ref, session.asked, session.actions[0].subagent) == (parent.ref, "Count the herons", helper.ref)
    (told,) = archive.work.outline(parent.ref).outline
    assert ([one.path for one in told.files], [one.hash for one in told.commits]) == (["birds.py"], ["3fa85f6"])
    archive.hide(parent.ref)
    archive.forgetting.erase("chat:codex/local/s", confirmed=True)
    assert [one.snippet for one in archive.search("herons OR pelican").results] == ["Wash the pelican"]


def test_a_repository_is_one_project_from_anywhere_inside_it(archive, user, home, tmp_path, lorelog):
    shop, side, inner = tmp_path / "shop", tmp_path / "side", tmp_path / "shop/vendor/inner"
    for folder in (user, shop, inner):
        git(folder, "init")
    git(shop, "commit", "--allow-empty", "-m", "Start")
    git(shop, "worktree", "add", str(side))
    folders = [shop, shop / "web", side, side / "api", inner, user / "a", user / "b", tmp_path / "shop-2"]
    for number, folder in enumerate(folders):
        folder.mkdir(exist_ok=True)
        Work(user, str(number), folder, number * 10, branch="").ask(f"Task {number}").edit("a.py").save()
    archive.ingest()
    for folder in (shop, shop / "web", side / "api"):
        chats = lorelog.json("chats", "--project", ".", cwd=folder)["chats"]
        assert {chat["title"][-1] for chat in chats} - {"4"} == set("0123")
    assert [one["asked"] for one in lorelog.json("blame", "./a.py", cwd=side)["sessions"]] == ["Task 2", "Task 0"]
    shutil.rmtree(side)
    archive.audit.rebuild()
    counts = {one.project: one.chats for one in archive.projects()}
    assert counts == {str(shop): 4} | dict.fromkeys(map(str, folders[4:]), 1)
    archive.clients.deny("agent", projects=[str(shop)])
    with Archive(home, client="agent") as agent:
        assert {chat.title[-1] for chat in agent.chats()} == set("567")


def test_projects_of_another_computer_are_told_from_the_log(archive, user):
    places = {"/home/kai": "main", "/home/kai/shop": "main", "/home/kai/shop/web": "main", "/w": "HEAD", "/w/notes": ""}
    places |= {"/home/kai/.codex/worktrees/1f/shop": "", "/home/kai/shop/.worktrees/fix/web": ""}
    for folder, branch in places.items():
        Work(user, folder, folder, branch=branch).ask("Hello there").save()
    archive.ingest()
    counts = {one.project: one.chats for one in archive.projects()}
    assert counts == {"/home/kai": 1, "/home/kai/shop": 4, "/w": 1, "/w/notes": 1}
    assert len(archive.chats(project="/home/kai/shop/docs")) == 4


def test_tokens_by_model_and_project(archive, user):
    for name, folder in (("a", "/code/shop"), ("b", "/code/shop/web")):
        work = Work(user, name, folder).ask("Count").say("Nine")
        work.records[-1]["message"] |= {"id": name, "model": "m", "usage": {"input_tokens": 5, "output_tokens": 2}}
        work.save()
    archive.ingest()
    assert [(one.project, one.model, one.input, one.output) for one in archive.overview().tokens] == [
        ("/code/shop", "m", 10, 4)
    ]
    assert archive.audit.sql("SELECT sum(output) FROM tokens").rows == [[4]]


def test_each_ai_tool_is_known_by_its_module_s_name():
    assert all(registry.is_agent(one.source) == (one.kind == "agent") for one in registry.adapters())


def test_a_project_by_its_name_as_it_is_spoken(archive, user):
    Work(user, cwd="/code/TideTables").ask("High water").say("Six").save()
    archive.ingest()
    assert archive.work.brief("tide tables").stopped.last.request.text == "High water"
    assert archive.work.brief("- -").stopped is None


def test_a_worktree_that_is_named_for_a_branch_with_a_slash(archive, user):
    Work(user, cwd="/code/shop/.worktrees/kai/tax", branch="kai/tax").ask("Tax").edit("src/cart.py").save()
    archive.ingest()
    assert [one.asked for one in archive.work.blame("/code/shop/src/cart.py").sessions] == ["Tax"]


def test_a_warm_up_is_not_the_last_work_in_a_project(archive, user):
    Work(user).ask("Count the herons").save()
    archive.ingest()
    (before,) = archive.projects()
    Work(user, "w1", start=90 * 86_400, parent=Work(user, "gone")).ask("Warmup").say("Ready").save()
    archive.ingest()
    (after,) = archive.projects()
    assert (after.messages, after.last_ts) == (3, before.last_ts)
