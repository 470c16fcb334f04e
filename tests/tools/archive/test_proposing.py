import time

import pytest
from originals import append, claude_session, lines, traces, turn

from lorelog import Archive, LorelogError

SAID = "I keep zqbees on the roof"


@pytest.fixture
def agent(home):
    with Archive(home, client="helper") as opened:
        yield opened


def test_a_quotation_is_tied_to_its_message_when_that_arrives(archive, agent, user, lorelog):
    path = claude_session(user, turn(1, "assistant", f"You said: {SAID}", ts=time.time() - 60))
    archive.ingest()
    proposal = agent.entries.propose("memory", "Is a beekeeper", [f"“{SAID.lower()}”"])
    [cited] = archive.entries.get(proposal.ref).cited
    assert (proposal.untied, cited.state, cited.text) == (1, "quoted", SAID.lower())
    assert "tied to no message" in lorelog("proposals", "list").stdout
    assert [one.ref for one in archive.entries.list(status="all")] == [proposal.ref]
    assert len(archive.search("zqbees", tools=True, group=False).results) == 1
    archive.entries.accept(proposal.ref)

    append(path, lines(turn(2, "user", f"By the way, {SAID}. Remember that.", ts=time.time() - 30)))
    archive.ingest()
    [said] = archive.search("zqbees", role="user", source="claude-code").results
    entry = archive.entries.get(proposal.ref)
    assert (entry.evidence, entry.cited[0].state) == ([said.ref], "unchanged")
    assert [link.target for link in archive.links(proposal.ref).out] == [said.ref]
    assert [link.source for link in archive.links(said.ref).incoming] == [proposal.ref]


def test_a_few_common_words_are_not_tied_to_an_old_message_and_one_is_refused(archive, agent, user):
    claude_session(user, turn(1, "user", "yes please"), turn(2, "user", SAID))
    archive.ingest()
    assert [agent.entries.propose("fact", said, [said]).untied for said in ('"yes please"', SAID)] == [1, 0]
    for evidence in ("nope", "msg:telegram/1/2/3", "telegram/1/2/3", "`msg:telegram/1/2/3`"):
        with pytest.raises(LorelogError, match=r"too short|Nothing in the archive"):
            agent.entries.propose("fact", "x", [evidence])


@pytest.mark.parametrize("before", [10, 4280, 30_000])
def test_a_quotation_is_found_in_a_long_message_and_across_its_cuts(archive, agent, user, before):
    said = " ".join(f"hive{number}" for number in range(200))
    claude_session(user, turn(1, "user", "filler " * before + said + " filler" * 30_000))
    archive.ingest()
    [cited] = archive.entries.get(agent.entries.propose("fact", "Has many hives", [said]).ref).cited
    assert cited.ref == archive.recent(source="claude-code").results[0].ref
    assert said in cited.text and len(cited.text) <= 60_000


def test_refs_in_brackets_or_in_one_text_are_not_taken_for_a_quotation(archive, agent, user):
    claude_session(user, turn(1, "user", "hello"), turn(2, "user", SAID))
    archive.ingest()
    both = [one.ref for one in archive.recent().results]
    proposal = agent.entries.propose("fact", "Is a beekeeper", [f" [{both[0]}], `{both[1]}`."])
    assert (proposal.untied, archive.entries.get(proposal.ref).evidence) == (0, both)


def test_a_quotation_is_no_proposal_to_decide_on(archive, agent):
    [quote] = archive.entries.get(agent.entries.propose("memory", "Is a beekeeper", [SAID]).ref).evidence
    for decide in (archive.entries.accept, archive.entries.reject, archive.entries.undo):
        with pytest.raises(LorelogError, match="is not a"):
            decide(quote)
    assert (archive.show(quote).status, archive.search("zqbees").results) == ("quoted", [])


def test_the_start_of_an_id_supersedes_and_undoes_as_the_ref_does(archive, agent):
    old = archive.entries.add("fact", "The launch is on the 14th")
    new = archive.entries.add("fact", "The launch is on the 15th", supersedes=old.ref[:-2])
    assert (new.supersedes, [one.ref for one in archive.entries.list("fact")]) == (old.ref, [new.ref])
    task = archive.entries.accept(agent.entries.propose("action", "Buy a hive", [SAID]).ref)
    assert archive.entries.undo(task.ref[:-2]).status == "proposed"


@pytest.mark.parametrize("erased", ["message", "proposal"])
def test_a_quotation_is_erased_with_its_message_and_with_its_proposal(archive, agent, user, home, erased):
    if erased == "message":
        claude_session(user, turn(1, "user", "hello"), turn(2, "user", SAID, ts=time.time()))
        archive.ingest()
    proposal = archive.entries.get(agent.entries.propose("memory", "Is a beekeeper", [SAID]).ref)
    agent.close()
    archive.forgetting.erase(proposal.evidence[0] if erased == "message" else proposal.ref, confirmed=True)
    archive.close()
    assert traces("zqbee", home) == []


def test_a_client_with_limits_never_reads_what_another_quoted(archive, agent, home):
    proposal = agent.entries.get(agent.entries.propose("memory", "Is a beekeeper", [SAID]).ref)
    archive.clients.allow("other", sources=["lorelog"])
    with Archive(home, client="other") as other:
        assert other.entries.get(proposal.ref).cited == []
        with pytest.raises(LorelogError):
            other.show(proposal.evidence[0])


def test_a_whole_note_is_proposed_and_accepted_like_the_rest(archive, lorelog):
    note = "# Hives\n\n" + "Two zqbees colonies. " * 1000

    async def story(agent):
        return await agent("propose", kind="note", text=note)

    ref = lorelog.as_agent(story).split()[0]
    assert archive.search("zqbees").results == []
    lorelog("proposals", "accept", ref)
    assert [(one.ref, one.text) for one in archive.search("zqbees", full=True).results] == [(ref, note)]


def test_about_a_name_means_the_project_and_not_a_chat_with_it_in_its_title(archive, agent, user):
    claude_session(user, turn(1, "user", "Rename the shop and Acme"))
    archive.ingest()
    proposal = agent.entries.propose("fact", "It sells hats", [SAID], about=["shop"])
    assert archive.entries.list("project") == []
    accepted = archive.entries.accept(proposal.ref)
    [project] = archive.entries.list("project")
    acme = archive.entries.add("organization", "Acme")
    assert (project.text, accepted.about) == ("shop", [project.ref])
    assert archive.entries.add("task", "Call", about=["Shop", "/code/shop", "acme"]).about == [project.ref, acme.ref]
    assert "It sells hats" in archive.brief("shop").text
