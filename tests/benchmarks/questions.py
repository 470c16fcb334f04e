"""Questions with known answers, for the lifetime archive."""

import json
from pathlib import Path
from typing import NamedTuple

CODING = Path(__file__).with_name("coding-questions.jsonl")


class Question(NamedTuple):
    set: str
    text: str
    where: dict
    # Refs, of which each counts; or a piece of text, of which any one holder is enough.
    evidence: frozenset | str
    # Questions about one dialogue are kept together when some are held out.
    subject: str

    @property
    def k(self):
        return 5 if isinstance(self.evidence, str) else 10

    def is_answered_by(self, ref, text):
        return self.evidence in text if isinstance(self.evidence, str) else ref in self.evidence

    def recall(self, answers):
        """`answers` says for each hit, in order, whether it is evidence."""
        found = sum(answers[: self.k])
        return min(found, 1) if isinstance(self.evidence, str) else found / len(self.evidence)


def _lines(path):
    return map(json.loads, path.read_text(encoding="utf-8").splitlines())


def coding(path, name):
    return [Question(name, one["question"], {}, one["answer_holds"], one["answer_holds"]) for one in _lines(path)]


def load(data):
    found = []
    for one in _lines(data / "questions.jsonl"):
        where = {"project": one["project"]} if "project" in one else {}
        subject = one.get("project") or one["evidence"][0].rpartition("/")[0]
        found.append(Question(one["set"], one["question"], where, frozenset(one["evidence"]), subject))
    return found + coding(CODING, "coding")
