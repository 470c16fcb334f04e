"""Every decision can be taken back, and one that was made on an old sight of things is refused."""

import pytest
from originals import MARCH, SAID, chat, found, mail, message, telegram, traces, write

from lorelog import Archive, LorelogError
from lorelog.eventlog.errors import BadRequest, Stale

KAIS = [f"contact:telegram/1/{number}" for number in (2, 3, 4)]


@pytest.fixture(autouse=True)
def namesakes(archive, tmp_path):
    said = [message(n, f"words {n}", sender=sender) for n, sender in enumerate((2, 2, 2, 3, 3, 4), 1)]
    write(tmp_path / "vault/Plan.md", "Ask [[Kai Sample]] about it.")
    archive.ingest(telegram(tmp_path / "result.json", chat(said)), tmp_path / "vault")


def propose(archive, kind, text="ibis nests here"):
    with Archive(archive.store.home.path, client="helper") as agent:
        return agent.entries.propose(kind, text, [SAID], [KAIS[0]]).ref


@pytest.mark.parametrize("kind", ["fact", "note", "action"])
def test_an_acceptance_is_undone_and_made_again(archive, lorelog, kind):
    ref = propose(archive, kind)
    before = archive.entries.get(ref)
    entry = archive.entries.accept(ref, "ibis, in my words")
    accepted_at = archive.status().events
    lorelog("proposals", "undo", entry.ref)
    assert archive.entries.proposals() == [before] == archive.review().proposals.shown
    assert (found(archive, "ibis"), archive.entries.list(), archive.overview().proposals) == ([], [], 1)
    assert [one.text for one in archive.entries.list(as_of=accepted_at)] == ["ibis, in my words"]
    with pytest.raises(LorelogError, match="not a proposal that was accepted or rejected"):
        archive.entries.undo(ref)
    assert archive.entries.accept(ref).status == entry.status
    assert (found(archive, "ibis"), archive.overview().proposals) == (["ibis nests here"], 0)
    assert archive.audit.check().ok


def test_undoing_brings_back_what_was_superseded_and_leaves_the_users_own_entries(archive):
    older = archive.entries.add("fact", "no birds")
    archive.entries.undo(archive.entries.accept(propose(archive, "fact"), supersedes=older.ref).ref)
    assert archive.entries.list() == [older]
    for own in (older, archive.entries.add("task", "count birds")):
        with pytest.raises(LorelogError, match="not a proposal"):
            archive.entries.undo(own.ref)


def test_erasing_an_action_takes_its_withdrawn_task_along(archive, home):
    ref = propose(archive, "action", "count the zqibises")
    archive.entries.undo(archive.entries.accept(ref).ref)
    archive.forgetting.erase(ref, confirmed=True)
    assert traces("zqibises", home) == []


def test_a_stale_or_empty_decision_changes_nothing(archive):
    ref = propose(archive, "fact")
    with pytest.raises(BadRequest, match="empty"):
        archive.entries.accept(ref, "")
    archive.entries.reject(ref)
    with pytest.raises(Stale, match="rejected by now"):
        archive.entries.accept(ref, was="proposed")
    with pytest.raises(Stale):
        archive.entries.undo(ref, was="confirmed")
    assert archive.entries.get(ref).status == "rejected"
    assert archive.entries.undo(ref, was="rejected").status == "proposed"


def suggested(archive):
    return [[person.contacts for person in pair.people] for pair in archive.review().pairs.shown]


def test_namesakes_are_linked_and_told_apart_a_pair_at_a_time(archive, lorelog):
    one, two, three = KAIS
    assert suggested(archive) == [[[one], [two]], [[one], [three]]]
    assert len(lorelog.json("people", "dismiss", one, two)["apart"]) == 1
    assert suggested(archive) == [[[one], [three]]]
    with pytest.raises(Stale):
        archive.people.link(one, two, seen=[one, two])
    lorelog("people", "dismiss", two, one, "--undo")
    archive.people.link(two, three)
    with pytest.raises(Stale):
        archive.people.link(one, two, seen=[one, two])
    archive.people.dismiss(one, three)
    assert archive.people.link(one, two).contacts == KAIS
    lorelog("people", "unlink", two, three, "--together")
    assert suggested(archive) == [[[one], [two, three]]]


@pytest.mark.parametrize("more", [1, 20])
def test_people_in_the_past_are_as_they_were_however_much_came_since(archive, tmp_path, more):
    then, position = archive.people.find(), archive.status().events
    later = [message(n, "later", sender=3 + n % 3, name="Кай", ts=MARCH + n * 10**6) for n in range(1, more + 1)]
    archive.ingest(telegram(tmp_path / "later.json", chat(later, 78)))
    assert archive.people.find(as_of=position) == then != archive.people.find()


def test_erasing_a_contact_that_was_told_apart_leaves_nothing_of_it(archive, home, tmp_path):
    archive.ingest(write(tmp_path / "a.eml", mail(1, "Hi", sender="Kai Sample <zqkai@example.org>").as_bytes()))
    archive.people.dismiss(KAIS[0], "zqkai@example.org")
    archive.forgetting.erase("source:mail", confirmed=True)
    assert archive.people.told_apart() == [] == traces("zqkai", home)


def test_a_choice_among_namesakes_is_undone(archive, lorelog):
    (question,) = archive.review().questions.shown
    assert [(one.messages, one.said) for one in question.candidates.shown] == [
        (3, "words 3"),
        (2, "words 5"),
        (1, "words 6"),
    ]
    archive.people.choose("Kai Sample", KAIS[1], question.note, if_waiting=True)
    with pytest.raises(Stale):
        archive.people.choose("Kai Sample", KAIS[0], question.note, if_waiting=True)
    lorelog("people", "choose", question.note, "Kai Sample", KAIS[1], "--undo")
    assert archive.review().questions.shown == [question]


def test_a_trashed_mail_is_named_and_a_restore_is_undone(archive, lorelog, tmp_path):
    (tmp_path / "Maildir/new").mkdir(parents=True)
    mails = [write(tmp_path / f"Maildir/cur/{n}", mail(n, f"crane{n}", f"Счёт {n}").as_bytes()) for n in (1, 2, 3)]
    archive.ingest(tmp_path / "Maildir")
    mails[0].unlink()
    archive.ingest()
    (gone,) = archive.forgetting.trash()
    assert gone.label == "Счёт 1, from Kai Sample, 2026-03-14 09:01"
    archive.forgetting.restore(gone.ref)
    lorelog("trash", "restore", gone.ref, "--undo")
    assert [one.label for one in archive.forgetting.trash()] == [gone.label] and not found(archive, "crane1")
    with pytest.raises(LorelogError, match="not something that was restored"):
        archive.forgetting.restore(SAID, undo=True)
