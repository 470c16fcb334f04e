"""What the model adds to words, and the reranker to both: the share of a question's evidence among the first ten.

python tests/benchmarks/meaning.py HOME QUESTIONS [--every N]

HOME has the model installed. Each line of QUESTIONS has a `set`, a `question`, the refs of its `evidence`, and perhaps
a `project`. Times are of the processor, over all threads.
"""

import argparse
import json
import statistics
import tempfile
import time
from collections import defaultdict
from pathlib import Path

from measuring import isolate, p95, row

from lorelog import Archive
from lorelog.projections.search import answers


def by_words(archive, question, where):
    return archive.search(question, group=False, by="words", **where).results


def with_the_model(archive, question, where):
    return archive.search(question, group=False, **where).results


def reranked(archive, question, where):
    found = archive.search(question, limit=answers.CANDIDATES, group=False, explain=True, **where).results
    return answers.reranked(found, answers.reranker_odds(archive.model.reranker(), question, found))


def measure(method, archive, questions):
    shares, times = defaultdict(list), []
    for asked in questions:
        start = time.process_time()
        found = method(archive, asked["question"], {"project": asked.get("project")})[:10]
        times.append((time.process_time() - start) * 1000)
        evidence = set(asked["evidence"])
        shares[asked["set"]].append(len(evidence & {one.ref for one in found}) / len(evidence))
    recalls = (f"{name} {statistics.mean(found):.3f}" for name, found in shares.items())
    row(method.__name__, *recalls, f"{statistics.median(times):.0f} / {p95(times):.0f} ms")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("home", type=Path)
    parser.add_argument("questions", type=Path)
    parser.add_argument("--every", type=int, default=1, help="ask only every Nth question")
    given = parser.parse_args()
    questions = [json.loads(line) for line in given.questions.read_text().splitlines()[:: given.every]]
    with tempfile.TemporaryDirectory() as folder, Archive(given.home.absolute()) as archive:
        isolate(Path(folder))
        for method in (by_words, with_the_model, reranked):
            measure(method, archive, questions)
