from itertools import permutations

import pytest
from originals import CREW, chat, first_ref, found, mail, message, telegram, write

from lorelog import Archive, LorelogError

KAI, SAID = "contact:telegram/1/2", "msg:telegram/1/77/1"


def targets(archive, ref):
    return [(link.text, link.target or link.state) for link in archive.links(ref).out]


@pytest.fixture
def crew(archive, tmp_path):
    archive.ingest(telegram(tmp_path / "result.json", chat(["The launch is on Friday"])))
    return archive


def test_contacts_are_one_person_only_once_linked_and_unlink_undoes_it(crew, tmp_path):
    crew.ingest(write(tmp_path / "a.eml", mail(1, "The launch budget").as_bytes()))
    before = crew.people.list()
    assert (len(before.people), len(before.suggestions), len(found(crew, "launch", person=KAI))) == (2, 1, 1)
    person = crew.people.link(KAI, "contact:mail/local/kai@example.org")
    assert ({one.source for one in person.latest}, len(found(crew, "launch", person=person.ref))) == (
        {"mail", "telegram"},
        2,
    )
    assert [crew.show(one.ref).ref for one in before.people] == [person.ref] * 2
    crew.people.unlink(KAI)
    assert crew.people.list() == before


def test_links_resolve_as_obsidian_resolves_them(archive, tmp_path):
    text = "[[Plan]] [[deep/plan#Date|when]] ![[Local]] [up](../My%20Note.md) [[nick]] [[Nobody]] [web](https://example.org/a.md)"
    code = " `[[Inline]]`\n\n```\n[[Fenced]]\n```\n\n    [[Indented]]\n\nPlain Plan is no link."
    notes = {
        "work/Source.md": text + code,
        "Plan.md": "root",
        "a/deep/Plan.md": "nested",
        "work/Local.md": "near",
        "b/Local.md": "far",
        "My Note.md": "---\naliases: [nick]\n---\nmine",
    }
    for name, content in notes.items():
        write(tmp_path / "vault" / name, content)
    archive.ingest(tmp_path / "vault")
    refs, source = (
        {word: first_ref(archive, word) for word in ("root", "nested", "near", "mine")},
        first_ref(archive, "Source"),
    )
    wanted = [
        ("Plan", "root"),
        ("deep/plan", "nested"),
        ("Local", "near"),
        ("up", "mine"),
        ("nick", "mine"),
        ("Nobody", "waiting"),
    ]
    assert targets(archive, source) == [(label, refs.get(word, word)) for label, word in wanted]
    assert (
        [link.source for link in archive.links(refs["near"]).incoming],
        archive.links(first_ref(archive, "far")).incoming,
    ) == ([source], [])


@pytest.mark.parametrize("order", list(permutations(range(3))))
def test_a_link_to_a_person_is_the_same_for_every_order_of_arrival(archive, tmp_path, order):
    arrivals = [write(tmp_path / "vault/Met.md", f"Met [[kai sample]] after {SAID}.").parent]
    arrivals += [telegram(tmp_path / f"{account}.json", chat(["hi"]), account=account) for account in (1, 2)]
    for step, arrival in enumerate(order, 1):
        archive.ingest(arrivals[arrival])
        if 0 in order[:step]:
            assert (
                archive.links(first_ref(archive, "met")).out[0].state == ["waiting", "resolved", "ambiguous"][step - 1]
            )
    note, person = first_ref(archive, "met"), archive.people.choose("Kai Sample", KAI)
    for _ in range(2):
        assert targets(archive, note) == [("kai sample", person.ref), (SAID, SAID)]
        assert [link.source for link in archive.people.show(KAI).notes] == [note]
        archive.audit.rebuild()


def test_every_kind_of_ref_can_be_shown_tagged_written_about_and_cited(crew, tmp_path):
    crew.ingest(write(tmp_path / "vault/a.md", "paper").parent)
    kinds = ("note", "task", "memory", "fact", "organization", "project", "meeting")
    refs = [crew.entries.add(kind, f"pelican {kind}").ref for kind in kinds]
    refs += [
        SAID,
        CREW,
        KAI,
        crew.people.show(KAI).ref,
        first_ref(crew, "paper"),
        crew.entries.propose("action", "do", [SAID]).ref,
    ]
    for ref in refs:
        note = crew.entries.add("note", "remark", about=[ref], evidence=[ref])
        assert (crew.show(ref).ref, crew.tags.set(ref, ["x"])) == (ref, ["x"])
        assert note.ref in [link.source for link in crew.links(ref).incoming]
    assert len(found(crew, "pelican", tag="x")) == len(kinds)


def test_a_superseded_fact_leaves_the_results_and_stays_in_the_history(crew):
    old = crew.entries.add("fact", "Kai lives in Oslo", about=["Kai Sample"])
    new = crew.entries.add("fact", "Kai lives in Rome", about=[KAI], supersedes=old.ref)
    assert (found(crew, "lives"), [fact.ref for fact in crew.people.show(KAI).facts]) == (
        ["Kai lives in Rome"],
        [new.ref],
    )
    assert [version.ref for version in crew.history(new.ref).versions] == [old.ref, new.ref]


def test_a_proposal_counts_only_once_accepted_and_a_repeat_is_recognised(crew, home):
    agent = Archive(home, client="helper").entries
    fact, action, wrong = (
        agent.propose(kind, f"pelican {kind}", [SAID], [KAI]) for kind in ("fact", "action", "memory")
    )
    assert (found(crew, "pelican"), crew.people.show(KAI).facts, crew.entries.list("fact")) == ([], [], [])
    with pytest.raises(LorelogError, match="Nothing in the archive"):
        agent.propose("fact", "made up", ["msg:telegram/1/77/999"])
    crew.entries.accept(fact.ref, "pelican, reworded")
    task = crew.entries.accept(action.ref, due="2027-01-02")
    crew.entries.reject(wrong.ref)
    assert (task.kind, task.due, crew.people.show(KAI).tasks) == ("task", "2027-01-02", [task])
    assert sorted(found(crew, "pelican")) == ["pelican action", "pelican, reworded"]
    again = agent.propose("memory", "Pelican  memory.", [SAID])
    assert (again.ref, again.status, again.repeated, crew.entries.proposals()) == (wrong.ref, "rejected", True, [])
    assert crew.entries.edit(task.ref, done=True).status == "done"
    assert [(one.client, one.accepted, one.rejected) for one in crew.audit.agents().proposals] == [("helper", 2, 1)]


def test_an_entry_says_when_its_evidence_was_edited_or_deleted(crew, tmp_path):
    ref = crew.entries.add("fact", "It is Friday", evidence=[SAID]).ref
    crew.ingest(telegram(tmp_path / "later.json", chat([message(1, "The launch is on Monday")])))
    assert [(one.state, one.text) for one in crew.entries.get(ref).cited] == [("edited", "The launch is on Friday")]
    crew.forgetting.erase(SAID, confirmed=True)
    assert [(one.state, one.text) for one in crew.entries.get(ref).cited] == [("deleted", None)]


def test_taking_a_tag_off_closes_the_past_to_a_limited_client_too(crew, home):
    write(home / "config.toml", '[clients.helper]\ntags = ["work"]\n')
    crew.tags.set(CREW, ["work"])
    agent, then = Archive(home, client="helper"), crew.status().events
    assert found(agent, "launch", as_of=then)
    crew.tags.set(CREW, ["work"], present=False)
    assert found(agent, "launch", as_of=then) == []
