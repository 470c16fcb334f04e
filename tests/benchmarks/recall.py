"""Recall on LoCoMo and XQuAD, through the real import and search with default settings, beside other methods.

python tests/benchmarks/recall.py DATA FOLDER [METHOD...]

DATA holds `locomo/*/` and `xquad/`, each with a Telegram `result.json` and `questions.json`.
"""

import argparse
import json
import os
import re
import shutil
import statistics
from pathlib import Path

import apsw
import peers
from measuring import isolate, row

from lorelog import Archive


def numbers(results):
    return [int(result.ref.rpartition("/")[2]) for result in results.results]


def messages(export):
    return json.loads(export.read_bytes())["messages"]


def opened(export, folder, *, model):
    archive = Archive(folder / f"{export.parent.name}-{'model' if model else 'words'}")
    if model and not archive.model.is_installed:
        if not Archive(folder / "model").model.is_installed:
            Archive(folder / "model").model.install()
        shutil.copytree(folder / "model" / "model", archive.store.home.model, copy_function=os.link)
    archive.ingest(export)
    return archive


def fts5(export, folder):
    db = apsw.Connection(":memory:")
    db.execute("CREATE VIRTUAL TABLE words USING fts5(text, tokenize='unicode61 remove_diacritics 2')")
    db.executemany(
        "INSERT INTO words(rowid, text) VALUES (?,?)", [(one["id"], one["text"]) for one in messages(export)]
    )

    def search(question, k):
        any_word = " OR ".join(f'"{word}"' for word in re.findall(r"\w+", question))
        return [found for (found,) in db.execute("SELECT rowid FROM words(?) ORDER BY rank LIMIT ?", (any_word, k))]

    return search


def model_alone(export, folder):
    model, found = opened(export, folder, model=True).model.vectors().model, messages(export)
    vectors = model.full(model.tokenize([one["text"] for one in found]))
    return lambda question, k: [
        found[n]["id"] for n in (-vectors @ model.full(model.tokenize([question]))[0]).argsort()[:k]
    ]


def words(export, folder):
    archive = opened(export, folder, model=False)
    return lambda question, k: numbers(archive.search(question, limit=k, group=False))


def words_and_meaning(export, folder):
    archive = opened(export, folder, model=True)
    return lambda question, k: numbers(archive.search(question, limit=k, group=False))


METHODS = {
    method.__name__: method
    for method in (fts5, model_alone, words, words_and_meaning, peers.mempalace, peers.basic_memory)
}


def recall(method, data, folder):
    shares = {"question": [], "ru": [], "en": []}
    for export in sorted(data.rglob("result.json")):
        search = method(export, folder)
        for asked in json.loads(export.with_name("questions.json").read_bytes()):
            for field in shares.keys() & asked.keys():
                found = search(asked[field], 10 if field == "question" else 5)
                shares[field].append(len(set(found) & set(asked["evidence"])) / len(set(asked["evidence"])))
    return [statistics.mean(found) for found in shares.values()]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("folder", type=Path)
    parser.add_argument("methods", nargs="*", help=", ".join(METHODS))
    given = parser.parse_args()
    isolate(given.folder.absolute())
    row("method", "LoCoMo, k = 10", "XQuAD, Russian, k = 5", "XQuAD, English, k = 5")
    for name in given.methods or list(METHODS)[:4]:
        row(name, *(f"{share:.3f}" for share in recall(METHODS[name], given.data, given.folder.absolute())))
