"""How often `ask` calls a miss: for questions that the home answers, and for those that it does not.

python tests/benchmarks/misses.py LIFETIME RECALL SESSIONS FOLDER [--model] [--most N] [--fit]

LIFETIME is lifetime.py's DATA, RECALL is recall.py's, and SESSIONS holds the Claude Code sessions. Two homes hold the
whole haystack and half of the dialogues each, so a question is answerable in one and not in the other. `--fit` prints
weights for projections/search/evidence.py from one part of the questions, and without it only the rest is asked. What
FOLDER already holds is used again.
"""

import argparse
import json
import math
import os
import re
import shutil
import statistics
import time
from collections import Counter, defaultdict
from pathlib import Path
from typing import NamedTuple

import numpy as np
import questions
import zstandard
from measuring import isolate, row

from lorelog import Archive
from lorelog.projections.search import answers, candidates, evidence
from lorelog.projections.text.word_forms import STOP_WORDS
from lorelog.tools.archive import gathering

CHOSEN = {"conv-26", "conv-41", *(f"/projects/100K-{n}" for n in (1, 3, 5, 7, 9))}
SIDES = (
    ["conv-26", "conv-43", "conv-49", *(f"/projects/100K-{n}" for n in (1, 5, 9, 13, 17))],
    ["conv-41", "conv-47", *(f"/projects/100K-{n}" for n in (3, 7, 11, 15, 19))],
)
PARAGRAPHS_PER_ARTICLE = 5
# In fitting: what a set counts for, if not one; and a false miss, beside a miss that goes unnoticed.
SHARES = {
    "LoCoMo": 3,
    "BEAM, one project": 1.5,
    "Coding": 1.5,
    "LoCoMo, about people in the home": 0.4,
    "LoCoMo, keywords": 0.5,
    "Three messages": 0.5,
}
FALSE_MISS = 1.5


class Case(NamedTuple):
    set: str
    is_chosen: bool
    home: str
    text: str
    where: dict
    # None if the home does not answer it.
    question: questions.Question | None


def needles(lifetime):
    found = defaultdict(list)
    with zstandard.open(lifetime / "needles.jsonl.zst", "rt", encoding="utf-8") as lines:
        for one in map(json.loads, lines):
            found[one.get("project") or one["chat"]].append(one)
    return found


def keywords(text):
    """As an agent would shorten it: the four longest words, in their order."""
    found = [word for word in re.findall(r"\w+", text) if word.lower() not in STOP_WORDS]
    return " ".join(word for word in found if word in sorted(found, key=len)[-4:])


def dialogue_cases(lifetime, held, contents):
    """`contents` gains the messages of each tiny home."""
    speakers = {name: list(dict.fromkeys(one.get("author") for one in said)) for name, said in held.items()}
    for n, asked in enumerate(one for one in questions.load(lifetime) if one.set != "coding"):
        name = asked.subject if asked.where else asked.subject.rpartition("/")[2]
        side, text, is_chosen = int(name in SIDES[1]), asked.text, name in CHOSEN
        own, other = f"side-{side}", f"side-{1 - side}"
        others = [one for one in SIDES[1 - side] if one[0] == name[0]]
        stranger = others[n % len(others)]
        if asked.where:
            yield Case("BEAM, one project", is_chosen, own, text, asked.where, asked)
            yield Case("BEAM, one project", is_chosen, other, text, {"project": stranger}, None)
            yield Case("BEAM, no filter", is_chosen, own, text, {}, asked)
            yield Case("BEAM, no filter", is_chosen, other, text, {}, None)
            continue
        for label, typed in ("LoCoMo", text), ("LoCoMo, keywords", keywords(text)):
            yield Case(label, is_chosen, own, typed, {}, asked)
            yield Case(label, is_chosen, other, typed, {}, None)
        swapped = dict(zip(speakers[name], speakers[stranger], strict=True))
        about_others = re.sub(r"\w+", lambda word, swapped=swapped: swapped.get(word[0], word[0]), text)
        yield Case("LoCoMo, about people in the home", is_chosen, other, about_others, {}, None)
        if n % 4 == 0 and len(asked.evidence) == 1:
            said, at = held[name], int(min(asked.evidence).rpartition("/")[2]) - 1
            for label, middle, answer in ("with", at, asked), ("without", (at + len(said) // 2) % len(said), None):
                contents[f"tiny-{n}-{label}"] = said[max(middle - 1, 0) :][:3]
                yield Case("Three messages", is_chosen, f"tiny-{n}-{label}", text, {}, answer)


def coding_cases():
    for n, asked in enumerate(questions.coding(questions.CODING, "coding")):
        yield Case("Coding", n % 2 == 0, "side-0", asked.text, {}, asked)
        yield Case("Coding", n % 2 == 0, "side-1", asked.text, {}, None)
        yield Case("Coding, the sessions alone", n % 2 == 0, "sessions", asked.text, {}, asked)


def russian_cases(recall, contents):
    def article(paragraph):
        return (paragraph - 1) // PARAGRAPHS_PER_ARTICLE

    for one in json.loads((recall / "xquad/result.json").read_bytes())["messages"]:
        message = {"source": "wiki", "chat": "xquad", "id": one["id"], "ts": int(one["date_unixtime"])}
        contents.setdefault(f"xquad-{article(one['id']) % 2}", []).append(message | {"text": one["text"]})
    for one in json.loads((recall / "xquad/questions.json").read_bytes()):
        number, refs = article(one["evidence"][0]), frozenset(f"msg:wiki/local/xquad/{n}" for n in one["evidence"])
        for label, text in ("Russian", one["ru"]), ("English about Russian", one["en"]):
            asked = questions.Question(label, text, {}, refs, "")
            yield Case(label, number < 24, f"xquad-{number % 2}", text, {}, asked)
            yield Case(label, number < 24, f"xquad-{1 - number % 2}", text, {}, None)


class Homes:
    def __init__(self, given):
        self.given, self.folder = given, given.folder.absolute() / ("model" if given.model else "words")
        held = needles(given.lifetime)
        self.contents = {f"side-{n}": [one for name in side for one in held[name]] for n, side in enumerate(SIDES)}
        self.cases = [*dialogue_cases(given.lifetime, held, self.contents), *coding_cases()]
        beam = [case for case in self.cases if case.set == "BEAM, no filter" and case.question]
        self.cases += [case._replace(set="Coding, the sessions alone", home="sessions", question=None) for case in beam]
        self.cases += russian_cases(given.recall, self.contents)

    def path(self, name):
        if not (home := self.folder / name).exists():
            draft = home.with_suffix(".draft")
            shutil.rmtree(draft, ignore_errors=True)
            self._build(name, draft)
            draft.rename(home)
        return home

    def _build(self, name, home):
        if name.startswith("side"):
            shutil.copytree(self.path("haystack"), home, ignore=shutil.ignore_patterns("model"))
        home.mkdir(parents=True, exist_ok=True)
        if self.given.model and name != "empty":
            shutil.copytree(self.path("empty") / "model", home / "model", copy_function=os.link)
        paths = [self.given.sessions] if name in ("side-0", "sessions") else []
        if name == "haystack":
            paths += [self.given.lifetime / f"{part}.jsonl.zst" for part in ("groups", "sessions")]
        if name in self.contents:
            paths.append(home / "messages.jsonl")
            paths[-1].write_text("".join(json.dumps(one) + "\n" for one in self.contents[name]))
        with Archive(home) as archive:
            if paths:
                archive.ingest(*paths)
            else:
                archive.model.install()

    def asked(self):
        """Each case with its open archive. A set that is too large is thinned out evenly."""
        sets, homes = defaultdict(list), defaultdict(list)
        for case in self.cases:
            if case.is_chosen == self.given.fit:
                sets[case.set, bool(case.question)].append(case)
        for cases in sets.values():
            for case in cases[:: math.ceil(len(cases) / self.given.most)]:
                homes[case.home].append(case)
        for name, cases in homes.items():
            with Archive(self.path(name)) as archive:
                yield from ((case, archive) for case in cases)


def recall(case, answer):
    found = sum(case.question.is_answered_by(one.ref, one.text) for one in answer.passages)
    return min(found, 1) if isinstance(case.question.evidence, str) else found / len(case.question.evidence)


def measure(given):
    figures = defaultdict(lambda: defaultdict(list))
    for case, archive in Homes(given).asked():
        start = time.process_time()
        answer, own = archive.ask(case.text, **case.where), figures[case.set]
        own["ms"].append((time.process_time() - start) * 1000)
        side = "answerable" if case.question else "absent"
        own[side].append(answer.evidence != "strong")
        own[f"{side} none"].append(answer.evidence == "none")
        own[f"{side} size"].append(sum(one.cost for one in answer.passages))
        if case.question:
            own["recall"].append(recall(case, answer))
    row(
        "set",
        "misses (none) of absent",
        "misses of answerable",
        "recall",
        "characters, absent / answerable",
        "median ms",
    )
    for name, own in sorted(figures.items()):
        mean = defaultdict(float, {key: statistics.mean(values) for key, values in own.items()})
        shares = (
            f"{mean[side]:.2f} ({mean[f'{side} none']:.2f}) of {len(own[side])}" for side in ("absent", "answerable")
        )
        sizes = f"{mean['absent size']:,.0f} / {mean['answerable size']:,.0f}"
        row(name, *shares, f"{mean['recall']:.2f}", sizes, f"{statistics.median(own['ms']):.0f}")


def regression(clues, answerable, shares):
    """Logistic, by Newton's method, with a little shrinking. Each question counts by its likeliest hit."""
    likeliest, rows = np.zeros(len(clues), int), np.arange(len(clues))
    for _ in range(4):
        own, weights = clues[rows, likeliest], np.zeros(clues.shape[2])
        shrinking = np.diag(0.002 * own.var(axis=0) + 1e-9)
        for _ in range(30):
            chance = 1 / (1 + np.exp(-own @ weights))
            slope = own.T @ (shares * (chance - answerable)) + shrinking @ weights
            weights -= np.linalg.solve(own.T * (shares * chance * (1 - chance)) @ own + shrinking, slope)
        likeliest = (clues @ weights).argmax(axis=1)
    return weights


def clues_of(case, archive):
    found = gathering.find(archive, case.text, answers.CANDIDATES, None, case.where, tools=False)
    said = archive.store.read(lambda view: candidates.found(view, found.asked, found.said))[: evidence.JUDGED]
    return [one.clues for one in (said * evidence.JUDGED)[: evidence.JUDGED]]


def fit(given):
    asked = (one for one in Homes(given).asked() if given.model or one[0].set != "English about Russian")
    cases, clues = zip(*((case, own) for case, archive in asked if (own := clues_of(case, archive))), strict=True)
    counts = Counter((case.set, bool(case.question)) for case in cases)
    answerable, clues = np.array([bool(case.question) for case in cases]), np.array(clues)
    shares = np.array([SHARES.get(case.set, 1) / counts[case.set, bool(case.question)] for case in cases])
    shares *= np.where(answerable, FALSE_MISS, 1)
    for means in ("reranker", "meaning") if given.model else ("words",):
        if means == "meaning":
            clues[:, :, evidence.Clues._fields.index("reranker")] = 0
        print(means, evidence.Clues(*regression(clues, answerable, shares / shares.sum()).round(2).tolist()))


def arguments():
    parser = argparse.ArgumentParser(description=__doc__)
    for argument in "lifetime", "recall", "sessions", "folder":
        parser.add_argument(argument, type=Path)
    parser.add_argument("--model", action="store_true", help="with the model and the reranker")
    parser.add_argument("--most", type=int, default=1000, help="questions of each set and kind")
    parser.add_argument("--fit", action="store_true", help="fit the weights, on the other part of the questions")
    given = parser.parse_args()
    isolate(given.folder.absolute())
    return given


if __name__ == "__main__":
    given = arguments()
    (fit if given.fit else measure)(given)
