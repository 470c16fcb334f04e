"""Recall in a lifetime's archive, beside plain FTS5 and Tantivy in the same run.

python tests/benchmarks/lifetime.py DATA SESSIONS FOLDER [--model]

DATA holds the archive as `*.jsonl.zst`, `questions.jsonl` and `coding-questions.jsonl`. SESSIONS holds the Claude Code
sessions that the coding questions are about. What FOLDER already holds is used again. It needs `pip install tantivy`.
"""

import argparse
import shutil
import statistics
from collections import defaultdict
from itertools import chain
from pathlib import Path

import baseline
import corpus
import questions
from measuring import isolate, row

from lorelog import Archive


def lorelog(folder, paths, by="words"):
    archive = Archive(folder)
    if paths:
        archive.ingest(*paths)

    def ask(question):
        whole = isinstance(question.evidence, str)
        found = archive.search(question.text, group=False, by=by, full=whole, **question.where).results
        return [(one.ref, one.text) for one in found]

    return ask


def opened(method, folder, source):
    """The way to ask it. `source` fills one that is new."""
    is_new = not folder.exists()
    folder.mkdir(exist_ok=True)
    return method(folder, source if is_new else None)


def with_model(folder):
    """Installing leaves cheap vectors only: the full model would take hours."""
    home = folder / "with-model"
    if not home.exists():
        shutil.copytree(folder / "lorelog", home)
        with Archive(home) as archive:
            archive.model.install(reranker=False)
    return lorelog(home, None, by="both")


def main(data, sessions, folder, model):
    methods = {"lorelog": opened(lorelog, folder / "lorelog", [*corpus.files(data), sessions])}
    if model:
        methods["lorelog, with the model"] = with_model(folder)
    spoken = Archive(folder / "lorelog").recent(source="claude-code", limit=100_000, full=True).results
    for name, method in baseline.METHODS.items():
        rows = chain(baseline.rows(corpus.files(data)), ((one.ref, "", 0, one.text) for one in spoken))
        methods[name] = opened(method, folder / name, rows)
    asked = questions.load(data) + questions.coding(data / "coding-questions.jsonl", "six")
    sets = list(dict.fromkeys(question.set for question in asked))
    row("method", *sets)
    for name, ask in methods.items():
        recalls = defaultdict(list)
        for question in asked:
            recalls[question.set].append(question.recall([question.is_answered_by(*hit) for hit in ask(question)]))
        row(name, *(f"{statistics.mean(recalls[one]):.3f}" for one in sets))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    for argument in "data", "sessions", "folder":
        parser.add_argument(argument, type=Path)
    parser.add_argument("--model", action="store_true", help="by words and meaning too")
    given = parser.parse_args()
    isolate(given.folder.absolute())
    main(given.data, given.sessions, given.folder.absolute(), given.model)
