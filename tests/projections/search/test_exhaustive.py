"""Search takes shortcuts. It must still give what reading every turn would."""

import random
import time
from collections import Counter

import pytest
from originals import chat, iso, lines, message, telegram, turn, write
from reference import DAY, Reference

from lorelog.projections.search import ranking

SYLLABLES = "ba ko mi du ra zo fen lu".split()
WORDS = ["pelican", "отпуск", "Mira", "отпуске", *(a + b + "k" for a in SYLLABLES for b in SYLLABLES)]
WORDS += ["useHeronStork", "heron", "HeronStork", "stork"]
FREQUENCIES = [1 / rank for rank in range(1, len(WORDS) + 1)]
PEOPLE = {2: "Kai", 3: "Mira", 4: "Олег"}
QUERIES = [
    "{common}",
    "{0}",
    "{common} {0}",
    "{0} {1}",
    "{0} {common} {1}",
    "{name} {0}",
    "{0} OR {1}",
    "{0} {1} -{common}",
    '"{common} {0}"',
    "HeronStork {0}",
    "what did {name} say about {0} and {common}?",
    "why is the {0} {1} a {2}?",
    "what did I say about {0} {1} last week?",
    "where was the {common} {0} in {month}?",
    "the {0} and the {1} of {2} {common}",
]


def text(rng):
    length = rng.choice([2, 3, 5, 8, 8, 20, 60]) if rng.random() < 0.99 else 900
    return " ".join(rng.choices(WORDS, FREQUENCIES, k=length)) + rng.choice(["", ".", "?"])


def moments(rng, start, count):
    """In bursts, from two turns a day to a hundred."""
    found = []
    while len(found) < count:
        first = start + rng.randrange(100 * DAY)
        found += range(first, first + 60 * rng.choice([2, 3, 8, 25, 100]), 60)
    return sorted(found[:count])


@pytest.fixture
def selections(archive, tmp_path):
    """Fills the archive, and later edits, deletes and hides some of it."""
    rng, now = random.Random(1), int(time.time()) // DAY * DAY
    start, chats, sessions = now - 101 * DAY, [], []
    for number, count in enumerate([1500, 600, 300, *[60] * 12], 1):
        said = [(rng.choice(list(PEOPLE)), ts) for ts in moments(rng, start, count)]
        messages = [message(n, text(rng), who, PEOPLE[who], ts) for n, (who, ts) in enumerate(said, 1)]
        chats.append(chat(messages, number, f"Club {rng.choice(WORDS[4:20])}"))
    for number in range(8):
        name, records = f"{number:08}-2222-4333-8444-555555555555", []
        for n, ts in enumerate(moments(rng, start, 50)):
            call = [{"type": "tool_use", "name": "Bash", "input": {"command": text(rng)}}]
            records.append(turn(n, "assistant" if n % 3 else "user", call if n % 3 == 2 else text(rng), name, ts))
        records.append({"type": "custom-title", "customTitle": f"Work on {rng.choice(WORDS[4:20])}"})
        sessions.append(write(tmp_path / f"{name}.jsonl", lines(*records)))
    notes = [write(tmp_path / f"vault/Note {n}.md", text(rng)) for n in range(40)]
    archive.store.log.now = lambda: (now - 3600) * 10**6
    archive.ingest(telegram(tmp_path / "result.json", *chats), *sessions, tmp_path / "vault")

    archive.store.log.now = lambda: now * 10**6
    for edited in (one for club in chats for one in rng.sample(club["messages"], 10)):
        edited.update(text=text(rng), edited_unixtime=str(now))
    chats[1]["messages"] += [message(1000 + n, text(rng), ts=ts) for n, ts in enumerate(moments(rng, start, 80))]
    for changed, deleted in zip(notes[:6], notes[6:12], strict=True):
        write(changed, text(rng))
        deleted.unlink()
    archive.ingest(telegram(tmp_path / "later.json", *chats), tmp_path / "vault")
    archive.hide("chat:telegram/1/3")
    assert len(archive.forgetting.trash()) == 6
    return [
        {},
        {"as_of": iso(now - 60)},
        {"archived": True, "tools": True},
        {"since": iso(start + 30.5 * DAY), "until": iso(start + 70.3 * DAY)},
        {"person": "Mira"},
        {"role": "assistant", "source": "claude-code"},
        {"chat": "chat:telegram/1/2", "as_of": iso(now - 60)},
    ]


def questions(rng):
    for form in QUERIES:
        common, name = rng.choice(WORDS[:2]), rng.choice(list(PEOPLE.values()))
        month = time.strftime("%B", time.gmtime(time.time() - 50 * DAY))
        yield form.format(*rng.sample(WORDS[4:], 3), common=common, name=name, month=month)


def agrees(results, scores, grouped):
    """Hits with equal scores may come in any order."""
    best = {}
    for one, score in sorted(scores.items(), key=lambda entry: -entry[1]):
        best.setdefault(one.item.conversation_id if grouped else one.item.ref, score)
    by_ref = {one.item.ref: score for one, score in scores.items()}
    wanted = list(best.values())[:10]
    return (
        len({one.conversation_id if grouped else one.ref for one in results}) == len(results)
        and [by_ref.get(one.ref) for one in results] == pytest.approx(wanted)
        and [one.score for one in results] == pytest.approx(wanted, abs=0.006)
    )


def comparisons(archive, selections):
    rng = random.Random(2)
    for number, where in enumerate(selections):
        half_life = 0 if number % 2 else 30
        reference = Reference(archive, half_life, **where)
        for query in questions(rng):
            scores = reference.scores(query)
            for group in (True, False):
                found = archive.search(query, group=group, half_life_days=half_life, explain=True, **where)
                yield (query, group, where), agrees(found.results, scores, group)


def test_the_top_ten_are_those_of_reading_everything(archive, selections):
    compared = list(comparisons(archive, selections))
    different = [case for case, is_same in compared if not is_same]
    assert len(compared) >= 200 and len(different) <= len(compared) // 100, different


def test_the_comparison_notices_bounds_that_are_too_tight(archive, selections, monkeypatch):
    monkeypatch.setattr(ranking, "_ROUNDING", -2.0)
    assert not all(is_same for _, is_same in comparisons(archive, selections))


def test_counts_and_the_histogram_are_those_of_reading_everything(archive, selections):
    assert len(Reference(archive, 0).full("pelican")) > 2000
    for where in selections:
        reference = Reference(archive, 0, **where)
        for query in ("pelican", "pelican отпуск -bakok", '"pelican отпуск"', "heron OR mimik"):
            full = [one.item for one in reference.full(query)]
            results = archive.search(query, limit=1000, **where).results
            counts = {one.conversation_id: one.matches for one in results if not one.partial}
            assert full and counts == Counter(item.conversation_id for item in full), (query, where)
            bars, days = archive.histogram(query, **where), [item.ts.timestamp() // DAY for item in full]
            assert [count for *_, count in bars] == [sum(low <= day <= high for day in days) for low, high, _ in bars]
            assert sum(count for *_, count in bars) == len(full)
