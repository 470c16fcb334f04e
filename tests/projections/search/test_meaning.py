"""With the real model."""

import json
import os
import shutil
import subprocess
import sys

import pytest
from originals import CREW, chat, first_ref, message, telegram, traces, write
from running import eventually

from lorelog import Archive, LorelogError
from lorelog.projections import sql
from lorelog.tools.home import meaning, model_files

pytestmark = pytest.mark.xdist_group("model")
TEXTS = [
    "Летом мы едем в отпуск на море",
    "The invoice for the plumber is overdue",
    "Rename get_user_by_id before the release",
    "Fetch a user by their id",
    "ok",
]


@pytest.fixture(scope="module")
def installed(tmp_path_factory):
    with Archive(tmp_path_factory.mktemp("installed")) as archive:
        archive.model.install()
        return archive.store.home.model


@pytest.fixture
def filled(installed, archive, home, tmp_path):
    shutil.copytree(installed, home / "model", copy_function=os.link)
    archive.ingest(telegram(tmp_path / "result.json", *(chat([text], number) for number, text in enumerate(TEXTS, 77))))
    return archive


def hits(archive, query, **options):
    return [(one.snippet, one.found_by) for one in archive.search(query, **options).results]


def test_meaning_crosses_languages_keeps_exact_matches_on_top_and_ignores_nonsense(filled):
    assert hits(filled, "vacation") == hits(filled, "vacation", by="meaning") == [(TEXTS[0], ["meaning"])]
    assert hits(filled, "какой счёт за сантехника не оплачен?")[0][0] == TEXTS[1]
    assert hits(filled, "overdue invoice")[0] == (TEXTS[1], ["words", "meaning"])
    assert hits(filled, "get_user_by_id") == [(TEXTS[2], ["words"])]
    assert [hits(filled, query) for query in ("xqzvbn", "asdfgh qwerty", "фывапролд", "flibbertigibbet zorblax")] == [
        []
    ] * 4
    assert hits(filled, "vacation", by="words") == hits(filled, "vacation -море") == []


def test_filters_apply_before_the_cut(filled, tmp_path):
    crowd = [message(n, f"Holiday trip number {n}", ts=1_700_000_000) for n in range(1, 700)]
    filled.ingest(telegram(tmp_path / "crowd.json", chat(crowd, 5)))
    filled.tags.set(CREW, ["sea"])
    for narrow in ({"chat": CREW}, {"since": "2026"}, {"tag": "sea"}, {"as_of": 10}):
        assert hits(filled, "vacation", **narrow) == [(TEXTS[0], ["meaning"])]


def test_vectors_wait_for_no_embed_and_follow_edits_erasure_and_a_lost_index(filled, home, tmp_path):
    filler = "The meeting covered quarterly numbers. " * 40
    note = write(tmp_path / "vault/a.md", f"{filler}\n\n## Pets\n\nЩенок весь день лает и грызёт ботинки.\n\n{filler}")
    filled.ingest(note.parent, embed=False)
    assert (
        filled.status().model.vectors.searchable,
        hits(filled, "puppy"),
        len(hits(filled, "щенок", by="words")),
    ) == (5, [], 1)
    filled.ingest()
    progress = filled.status().model.vectors
    assert progress.searchable == 6 and progress.refined == progress.passages > 10
    assert "Щенок" in hits(filled, "a puppy barks and chews shoes")[0][0]
    write(note, "zanzibar has a telescope for looking at planets")
    filled.ingest()
    before = hits(filled, "astronomy"), hits(filled, "a puppy barks and chews shoes")
    assert "telescope" in before[0][0][0] and "Щенок" not in str(before[1])
    shutil.rmtree(home / "index")
    assert hits(filled, "astronomy") == before[0]
    filled.forgetting.erase(first_ref(filled, "zanzibar"), confirmed=True)
    assert (hits(filled, "astronomy"), sql.value(filled.model.vectors().db, "SELECT count(*) FROM passages")) == (
        [],
        len(TEXTS),
    )
    filled.close()
    assert traces("zanzibar", home / "index") == []


def test_cheap_vectors_serve_until_the_watcher_has_made_the_full_ones(
    installed, archive, lorelog, home, tmp_path, monkeypatch
):
    monkeypatch.setattr(meaning, "SMALL_BACKLOG", 0)
    shutil.copytree(installed, home / "model", copy_function=os.link)
    archive.ingest(telegram(tmp_path / "result.json", chat(TEXTS)))
    assert (archive.model.status().vectors.refined, hits(archive, "vacation")) == (0, [(TEXTS[0], ["meaning"])])
    lorelog.start("watch")
    eventually(lambda: archive.model.status().vectors.refined == len(TEXTS))


def test_search_opens_no_connection(filled, lorelog):
    guarded = (
        "import sys; sys.addaudithook(lambda event, _: event.startswith(('socket.conn', "
        "'socket.getaddr')) and sys.exit(9)); from lorelog.tools.cli import main; main()"
    )
    without_network = ["unshare", "--net", "--map-root-user"]
    printed = subprocess.check_output(
        [*without_network, sys.executable, "-P", "-c", guarded, *lorelog.words("search", "vacation", "--json")[1:]]
    )
    assert json.loads(printed)["results"][0]["snippet"] == TEXTS[0]


def test_a_download_with_other_hashes_is_refused_and_another_model_gets_new_vectors(filled, tmp_path, monkeypatch):
    source = shutil.copytree(
        model_files.download(meaning.DEFAULT_MODEL),
        tmp_path / "own",
        copy_function=lambda old, new: os.symlink(os.path.realpath(old), new),
    )
    config = (source / "config.json").read_text()
    (source / "config.json").unlink()
    write(source / "config.json", config + "\n")
    monkeypatch.setattr(model_files, "download", lambda name: source)
    with pytest.raises(LorelogError, match="known hashes"):
        filled.model.install()
    assert filled.model.install(folder=str(source), embed=False).vectors.searchable == 0
    filled.ingest()
    assert hits(filled, "vacation") == [(TEXTS[0], ["meaning"])]
    filled.model.remove()
    assert "model install" in filled.search("vacation").notice


def test_damaged_vectors_are_dropped_and_words_still_answer(filled, home):
    filled.close()
    path = home / "index/vectors.db"
    path.write_bytes(path.read_bytes()[:8192].ljust(path.stat().st_size, b"x"))
    assert hits(filled, "overdue invoice") == [(TEXTS[1], ["words"])]
    filled.ingest()
    assert hits(filled, "vacation") == [(TEXTS[0], ["meaning"])]
