"""With the real model."""

import json
import os
import shutil
import subprocess
import sys

import pytest
from originals import CREW, chat, first_ref, message, telegram, traces, write
from running import eventually
from systems import WINDOWS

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


NOTES = {
    "holiday": "В июле беру отпуск на две недели. Надо заранее купить билеты и забронировать гостиницу.",
    "doctor": "Записался к врачу на четверг, взять с собой полис и старые анализы.",
    "tax": "До тридцатого апреля подать декларацию и заплатить налог за квартиру.",
    "ипотека": "The bank approved our mortgage, and we sign the papers on Monday.",
    "тормоза": "Took the car to the garage; they say the brakes need replacing before winter.",
}


def test_one_word_finds_its_note_in_another_language_among_empty_templates(filled, tmp_path):
    for number, text in enumerate(NOTES.values()):
        write(tmp_path / f"vault/{number}.md", text)
    for field in ("birthday", "year", "season", "start", "rating", "loc"):
        form = f"---\ncategories: []\n{field}:\ncreated: {{{{date}}}}\n---\n![[Events.base]]\n"
        write(tmp_path / f"vault/Templates/{field}.md", form)
    filled.ingest(tmp_path / "vault")
    assert {word: hits(filled, word, source="notes")[0][0] for word in NOTES} == NOTES
    assert {text for text, _ in hits(filled, "holiday")} == {NOTES["holiday"], TEXTS[0]}
    assert "отпуск" in hits(filled, "when is my holiday?")[0][0]


def test_a_word_that_is_akin_shows_its_own_passage_of_a_long_note(filled, tmp_path):
    filler = "The meeting covered quarterly numbers. " * 200
    filled.ingest(write(tmp_path / "vault/a.md", f"{filler}\n\n## Лето\n\nСогласовать отпуск.\n\n{filler}").parent)
    assert "отпуск" in hits(filled, "holiday", source="notes")[0][0]


def test_a_real_word_keeps_its_meaning_when_it_is_corrected_and_a_slip_takes_that_of_its_correction(filled, tmp_path):
    filled.ingest(telegram(tmp_path / "more.json", chat(["The Holliday junction has four arms"], 5)))
    assert "search for 'holliday'" in filled.search("holiday").notice
    assert (TEXTS[0], ["meaning"]) in hits(filled, "holiday")
    assert hits(filled, "jngecr")[0] == (TEXTS[0], ["words", "meaning"])


@pytest.mark.parametrize("by", ["both", "meaning"])
def test_pages_by_meaning_neither_repeat_nor_skip(filled, tmp_path, by):
    kinds = "A trip to the sea", "The trip by train was long", "Поездка на море", "Sea salt"
    crowd = [message(n, f"{kinds[n % 4]}, {n}") for n in range(1, 200)]
    filled.ingest(telegram(tmp_path / "crowd.json", chat(crowd, 5)))

    def page(offset, limit):
        found = filled.search("how was the trip to the sea?", offset=offset, limit=limit, group=False, by=by)
        return [one.ref for one in found.results]

    whole = page(0, 240)
    assert len(whole) > 60 and [ref for offset in range(0, 240, 40) for ref in page(offset, 40)] == whole


def test_ask_puts_what_answers_before_what_shares_its_words_and_does_without_a_reranker(filled, home, tmp_path):
    texts = ["Не помню, где живёт Лена", "С прошлой осени Лена живёт в Казани, в старом доме у самой реки"]
    filled.ingest(telegram(tmp_path / "more.json", *(chat([text], number) for number, text in enumerate(texts, 5))))

    def first():
        return filled.ask("Где сейчас живёт Лена?").passages[0].text

    assert (filled.model.status().reranker, first()) == (True, texts[1])
    shutil.rmtree(home / "model/reranker")
    assert (filled.model.status().reranker, first()) == (False, texts[0])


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
    if WINDOWS:  # which removes no open file
        filled.close()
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
    without_network = ["unshare", "--net", "--map-root-user"] if sys.platform == "linux" else []
    printed = subprocess.check_output(
        [*without_network, sys.executable, "-P", "-c", guarded, *lorelog.words("search", "vacation", "--json")[1:]]
    )
    assert json.loads(printed)["results"][0]["snippet"] == TEXTS[0]


def test_a_download_with_other_hashes_is_refused_and_another_model_gets_new_vectors(filled, tmp_path, monkeypatch):
    source = shutil.copytree(
        model_files.download(meaning.DEFAULT_MODEL),
        tmp_path / "own",
        copy_function=shutil.copy if WINDOWS else lambda old, new: os.symlink(os.path.realpath(old), new),
    )
    config = (source / "config.json").read_text("utf-8")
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


def test_the_model_is_removed_and_installed_again_while_a_server_uses_it(filled, installed, home):
    with Archive(home) as server:
        assert hits(server, "vacation") == [(TEXTS[0], ["meaning"])]
        filled.model.remove()
        shutil.copytree(installed, home / "model", copy_function=os.link)
        filled.ingest()
        assert hits(server, "vacation") == [(TEXTS[0], ["meaning"])]


def test_damaged_vectors_are_dropped_and_words_still_answer(filled, home):
    filled.close()
    path = home / "index/vectors.db"
    path.write_bytes(path.read_bytes()[:8192].ljust(path.stat().st_size, b"x"))
    assert hits(filled, "overdue invoice") == [(TEXTS[1], ["words"])]
    filled.ingest()
    assert hits(filled, "vacation") == [(TEXTS[0], ["meaning"])]
