"""`ask` stops when the evidence does, and says when there is little or none."""

import time

import pytest
from originals import MARCH, chat, mail, telegram, write
from work import Work

from lorelog import Archive

TALK = [
    "The launch moved to Friday, because the payment provider was late",
    "Our dentist is Dr. Ozols, on Baker Street",
    "The provider of the office coffee changed again",
    "Friday lunch is on me",
    "Запуск перенесли на пятницу из-за платёжного шлюза",
    "Кофе в офисе опять закончился",
]


@pytest.fixture
def filled(archive, tmp_path):
    archive.ingest(telegram(tmp_path / "result.json", *(chat([text], n, f"Chat {n}") for n, text in enumerate(TALK))))
    return archive


def matched(answer):
    return [one.text for one in answer.passages if not one.is_neighbour]


def test_it_stops_where_the_evidence_does(filled):
    for question, said in ("Why did the launch move to Friday?", TALK[0]), ("Почему перенесли запуск?", TALK[4]):
        answer = filled.ask(question)
        assert (answer.evidence, matched(answer), answer.notice) == ("strong", [said], None)
    assert len(filled.search("Why did the launch move to Friday?").results) > 1


def test_a_miss_is_admitted_with_what_is_lacking(filled, lorelog):
    weak = filled.ask("Who repaired the office printer?")
    assert (weak.evidence, matched(weak)) == ("weak", [TALK[2]])
    assert "evidence is weak" in weak.notice and "lacks 'repaired', 'printer'" in weak.notice
    for question in "Which coffee does Ingrid like?", "Какой кофе любит Ингрид?", "pelican", "?":
        answer = filled.ask(question)
        assert (answer.evidence, answer.passages) == ("none", []) and answer.notice.startswith("Nothing")
    assert lorelog.json("ask", "Which coffee does Ingrid like?")["evidence"] == "none"


def test_a_slip_a_wrong_filter_and_a_small_budget_are_each_named(filled):
    corrected = filled.ask("dentsit")
    assert matched(corrected) == [TALK[1]] and "lacks 'dentsit'" in corrected.notice
    assert filled.ask("dentist", chat="Familly").notice.count("Familly") in (1, 2)
    assert "Raise the budget" in filled.ask("dentist", budget=10).notice


def test_a_name_counts_as_said_if_it_is_that_of_the_speaker_the_tool_or_the_project(filled, user):
    Work(user).ask("Cache the prices in Redis").say("Done").save()
    filled.ingest()
    for question in "What did I tell Claude about prices in Shop?", "What did Kai say about the dentist?":
        assert filled.ask(question).evidence == "strong"
    assert filled.ask("What did I tell Ingrid about prices?").evidence != "strong"


def test_the_prompt_that_an_agent_is_working_on_is_no_evidence_for_itself(filled, user):
    question, now = "What is the plumber's phone number?", int(time.time()) - MARCH - 30
    work = Work(user, start=now).ask(question).say("Let me look for that number.").save()
    filled.ingest()
    assert filled.search(question).results and filled.ask(question).evidence == "none"
    work.say("The plumber's phone number is 555 0100").ask("Thanks").save()
    filled.ingest()
    assert "555 0100" in str(matched(filled.ask(question)))


def test_accepted_memories_and_facts_come_first_however_much_was_said(filled, user, home):
    shop = Work(user)
    for n in range(60):
        shop.ask(f"Package manager? The package manager, take {n}")
    shop.save()
    till = Work(user, "till", "/code/till").ask("Hello").save()
    filled.ingest()
    old = filled.entries.add("memory", "The package manager is npm")
    filled.entries.add("memory", "The package manager is pnpm, as it is quick and saves disk space", supersedes=old.ref)
    filled.entries.add("memory", "The office manager is Lena")
    with Archive(home, client="helper") as agent:
        agent.entries.propose("fact", "The package manager is bun", [shop.ref])
        filled.entries.accept(agent.entries.propose("fact", "The package manager is yarn here", [till.ref]).ref)

    def known(**where):
        passages = filled.ask("Which package manager?", **where).passages
        found = [one.text.split()[4].strip(",") for one in passages if one.kind == "entry"]
        assert all(one.kind == "entry" for one in passages[: len(found)])
        return sorted(found)

    assert known() == known(project="till") == ["pnpm", "yarn"]
    assert (known(project="shop"), known(source="claude-code")) == (["pnpm"], [])


def test_tool_output_is_read_on_request(filled, user, lorelog):
    Work(user).ask("Build it").run("make", "error: linker cannot find libheron").say("It fails").save()
    filled.ingest()
    question = "What could the linker not find?"
    assert filled.ask(question).evidence == "none" and "--tools" in filled.ask(question).notice
    answer = filled.ask(question, tools=True)
    assert [one.kind for one in answer.passages if "libheron" in one.text] == ["tool_result"]
    assert answer.evidence == "strong" and "libheron" in lorelog("ask", "--tools", question).stdout


def test_a_long_text_or_an_attachment_gives_the_part_that_answers(archive, tmp_path):
    filler, said = "Nothing of note happened. " * 5000, "The heron nests behind the old mill. "
    texts = [filler[:cut] + " " + said + filler for cut in (29_980, 70_000)]
    letter = mail(1, "See the file")
    letter.add_attachment("The stork winters in Sudan", filename="birds.txt")
    archive.ingest(telegram(tmp_path / "result.json", chat(texts)), write(tmp_path / "1.eml", letter.as_bytes()))
    answer = archive.ask("Where does the heron nest?")
    assert answer.evidence == "strong"
    assert [
        said in one.text and one.is_cut and one.text in text for one, text in zip(answer.passages, texts, strict=True)
    ] == [True] * 2
    (passage,) = archive.ask("Where does the stork winter?").passages
    assert (passage.kind, passage.text.strip()) == ("attachment", "The stork winters in Sudan")


def test_turns_that_follow_each_other_are_shown_in_their_order(archive, tmp_path):
    said = ["Hello", "What is the gate code?", "Wait", "The gate code of the garage is 4417", "Thanks"]
    archive.ingest(telegram(tmp_path / "result.json", chat(said)))
    assert archive.search("garage gate code").results[0].ref.endswith("/4")
    assert [one.text for one in archive.ask("What is the gate code of the garage?").passages] == said
