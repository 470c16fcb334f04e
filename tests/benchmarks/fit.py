"""Fits the weights of ranking, and checks them on questions that they were not fitted on.

python tests/benchmarks/fit.py DATA HOME

HOME holds the lifetime archive and the coding sessions, as `lifetime.py` leaves it. It prints the weights to put into
`projections/search/features.py`. Candidates are the best under today's weights, so run it again after a large change.
"""

import argparse
import time
from collections import Counter, defaultdict
from pathlib import Path
from typing import NamedTuple

import numpy as np
import questions
from measuring import row

from lorelog import Archive
from lorelog.projections import sql
from lorelog.projections.queries.selection import Selection
from lorelog.projections.search import spelling
from lorelog.projections.search.features import SET_BY_HAND, WEIGHTS
from lorelog.projections.search.ranking import Ranker

CANDIDATES, FOLDS, RIDGE, SMALL_SET = 200, 5, 0.003, 100
FITTED = np.array([name not in SET_BY_HAND and not name.startswith("meaning") for name in WEIGHTS._fields])


class Case(NamedTuple):
    question: questions.Question
    features: np.ndarray
    answers: np.ndarray


def case(archive, question):
    def read(view):
        now = time.time_ns() // 10**6
        matches = spelling.matches(Selection(view, question.where), question.text, sql.moment(now), tools=False)
        hits = Ranker(matches, now, archive.store.config.half_life_days).best(CANDIDATES, grouped=False)
        items = view.by_place(hit.place for hit in hits)
        answers = [question.is_answered_by(items[hit.place].ref, items[hit.place].text) for hit in hits]
        return Case(question, np.array([hit.features for hit in hits]), np.array(answers))

    return archive.store.read(read)


def fit(cases):
    """Newton's method on the softmax of each question's candidates. All sets but small ones count the same."""
    cases = [one for one in cases if one.answers.any()]
    sizes = {name: max(size, SMALL_SET) for name, size in Counter(one.question.set for one in cases).items()}
    weights = np.where(FITTED, 0.0, WEIGHTS)
    for _ in range(15):
        slope, curve = RIDGE * weights, RIDGE * np.eye(len(weights))
        for question, features, answers in cases:
            scores = features @ weights
            chances = np.exp(scores - scores.max())
            chances /= chances.sum()
            mean = chances @ features
            slope = slope + (mean - features[answers].mean(0)) / sizes[question.set]
            curve = curve + ((features.T * chances) @ features - np.outer(mean, mean)) / sizes[question.set]
        step = np.linalg.solve(curve[FITTED][:, FITTED], slope[FITTED])
        weights[FITTED] -= step / max(np.abs(step).max(), 1)
    return weights


def recalls(pairs):
    """By set, for cases each with the weights to rank it by."""
    found = defaultdict(list)
    for (question, features, answers), weights in pairs:
        order = np.argsort(-features @ weights, kind="stable") if len(answers) else []
        found[question.set].append(question.recall(answers[order].tolist()))
    return [f"{np.mean(shares):.3f}" for shares in found.values()]


def held_out(cases, group):
    fitted = {name: fit([one for one in cases if group(one) != name]) for name in set(map(group, cases))}
    return recalls((one, fitted[group(one)]) for one in cases)


def report(cases):
    weights = fit(cases)
    subjects = list(dict.fromkeys(one.question.subject for one in cases))
    row("weights", *dict.fromkeys(one.question.set for one in cases))
    row("today's", *recalls((one, np.array(WEIGHTS)) for one in cases))
    row("fitted on all", *recalls((one, weights) for one in cases))
    row("fitted on other dialogues", *held_out(cases, lambda one: subjects.index(one.question.subject) % FOLDS))
    row("fitted on the other sets", *held_out(cases, lambda one: one.question.set))
    print(", ".join(f"{name}={weight:.1f}" for name, weight in zip(WEIGHTS._fields, weights, strict=True)))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("home", type=Path)
    given = parser.parse_args()
    with Archive(given.home) as opened:
        report([case(opened, question) for question in questions.load(given.data)])
