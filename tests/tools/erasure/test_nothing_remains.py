"""After each kind of erasure no file holds what was erased, it does not return, and nothing else is lost."""

import os
import random
import re
import shutil
from pathlib import Path

import msgspec
import planting
import pytest
from originals import traces
from planting import Plot
from systems import move_to

from lorelog import Archive
from lorelog.eventlog import events, kept, reader, refs
from lorelog.projections import sql
from lorelog.projections.text import words

ORIGINALS = Path(__file__).parents[2] / "releases/originals"
CHAT, KAI = "chat:telegram/1/77", "contact:telegram/1/2"


def planted_in(plot, about):
    """The markers in the events whose ref starts with one of these."""
    said = str([event for event in plot.events if event.ref.startswith(about)])
    return [marker for marker in plot.markers if marker in said]


def delete(archive, *gone):
    archive.store.record(*(events.ItemDeleted(ref=ref) for ref in gone))


def expire(archive):
    later = archive.store.log.now() + 31 * 86_400 * 10**6
    archive.store.log.now = lambda: later
    archive.ingest()


def erase(*names):
    return lambda archive, plot: archive.forgetting.erase(*names, confirmed=True)


def messages(plot):
    return list(dict.fromkeys(event.ref for event in plot.events if event.ref.startswith("msg:telegram")))


ENTRIES = ("fact:", "task:", "project:", "memory:", "action:", "note:", "quote:", "entry:")
ERASURES = {
    "message": (erase("msg:telegram/1/77/1"), ("msg:telegram/1/77/1",)),
    "each message": (lambda archive, plot: erase(*messages(plot))(archive, plot), ("msg:telegram", CHAT)),
    "chat": (erase(CHAT), ("msg:telegram", CHAT)),
    "person": (erase(refs.person_of(KAI)), ("msg:telegram", CHAT, KAI)),
    "source": (erase("source:telegram"), ("msg:telegram", CHAT, KAI)),
    "document": (erase("document:a"), ("document:a",)),
    "folder": (erase("folder:f"), ("document:",)),
    "entries": (erase("source:lorelog"), ENTRIES),
    "emptied trash": (
        lambda archive, plot: (delete(archive, *messages(plot), "document:a"), archive.forgetting.empty_trash()),
        ("msg:telegram", CHAT, "document:a"),
    ),
    "expired trash": (
        lambda archive, plot: (delete(archive, *messages(plot), "document:a"), expire(archive)),
        ("msg:telegram", CHAT, "document:a"),
    ),
    "secrets": (lambda archive, plot: archive.forgetting.erase_secrets(), ()),
}


def with_kept_files(archive, plot):
    for number, event in enumerate(plot.events):
        if isinstance(event, events.MessageSeen):
            data = f"{event.attachments[0].text} {plot.secret()}".encode()
            archive.store.kept.put(name := kept.name_of(data), data)
            file = msgspec.structs.replace(event.attachments[0], sha256=name)
            plot.events[number] = msgspec.structs.replace(event, attachments=(file,))


def remaining(wanted, *folders):
    """The word index writes a word as what it adds to the one before, so it is asked as well as searched."""
    found = {word for word in wanted if traces(word, *folders)}
    for index in (file for folder in folders for file in folder.glob("index/lorelog.db")):
        db = sql.connect(index)
        vocabulary = " ".join(sql.column(db, "SELECT term FROM vocabulary"))
        found |= {word for word in wanted if re.search(rf"\b{words.stem(word)}\b", vocabulary)}
        db.close()
    return found


@pytest.mark.parametrize("kind", ERASURES)
def test_no_field_of_any_event_outlives_its_erasure_on_any_computer(archive, home, tmp_path, kind):
    plot, (carry_out, about) = Plot("all", kind), ERASURES[kind]
    said = plot.chat(CHAT, sender="2", project=plot.text())
    plot.chat("chat:claude-code/local/a")
    plot.plant(events.ContactSeen, ref=KAI)
    plot.plant(events.NameChosen, ref=KAI)
    plot.plant(events.ContactsToldApart, ref=KAI)
    plot.plant(events.ContactLinked, ref=KAI, to="")
    for ref in ("document:a", "document:b"):
        plot.note(ref, "f")
        plot.note(ref, "f", shape=events.FileMoved)
    plot.entries([said])
    plot.the_rest("document:a", plot.events)
    with_kept_files(archive, plot)
    planting.store(archive, [plot], [plot])
    folders = home, tmp_path / "other", tmp_path / "shared"
    with Archive(folders[1]) as other:
        archive.copies.sync(folders[2])
        other.copies.sync(folders[2])
        carry_out(archive, plot)
        for one in (archive, other, archive):
            assert one.copies.sync().problems == [] and one.audit.verify().ok and one.audit.check().ok
    archive.close()
    gone = set(planted_in(plot, about)) if about else {secret[4:] for secret in plot.secrets}
    assert gone and remaining(gone, *folders) == set()
    logged = "".join(map(str, reader.newest_first(folders[1] / "log")))
    assert [marker for marker in set(plot.markers) - gone if marker not in logged] == []


def held(archive):
    """The words of each item, and the bytes of its kept files."""
    found = {}
    for event in reader.newest_first(archive.store.home.log):
        if isinstance(event, events.ItemEvent):
            files = {archive.store.kept.read(name) for name in kept.named_in(event)}
            found.setdefault(event.ref, set()).update({event.text}, files)
    return found


def long_words(value):
    return set(re.findall(r"[^\W\d_]{4,}", " ".join(events.texts_in(value)).lower()))


@pytest.mark.parametrize("source", sorted(path.name for path in ORIGINALS.iterdir() if path.name != "contacts"))
@pytest.mark.parametrize("whole", [False, True], ids=["item", "chat"])
def test_what_was_erased_leaves_its_export_and_does_not_return_from_a_moved_one(
    archive, home, tmp_path, monkeypatch, source, whole
):
    shutil.copytree(ORIGINALS / source, home / "inbox" / source)
    for path in home.glob("inbox/**/*"):
        os.utime(path, (1_700_000_000, 1_700_000_000))
    monkeypatch.setattr("lorelog.tools.ingest.arrivals.quiet_for", lambda path: 10**6)
    archive.ingest()
    before, chance = held(archive), random.Random(source)
    found = archive.recent(limit=999, full=True, archived=True).results
    chosen = chance.choice(sorted((one for one in found if long_words(one.text)), key=lambda one: one.text))
    preview = archive.forgetting.erase(chosen.conversation_id if whole else chosen.ref)
    done = archive.forgetting.erase(chosen.conversation_id if whole else chosen.ref, confirmed=True)
    after = held(archive)
    touched = [(sorted(one.exports), sorted(one.rewritten)) for one in (preview, done)]
    assert touched[0] == touched[1] != ([], []) and chosen.ref not in after
    assert all(after[ref] == before[ref] for ref in after) and len(before) - len(after) == preview.items
    archive.close()
    logged = [source, *(msgspec.to_builtins(event) for event in reader.newest_first(home / "log"))]
    others = " ".join(events.texts_in(logged)).lower()
    own = {word for word in long_words(chosen.text) if word not in others and words.stem(word) not in others}
    # Such a word may also be in the index's schema, or be a key or a value of the format.
    assert remaining(own, home) <= remaining(own, empty_home(tmp_path)) | keywords(ORIGINALS / source, own)
    moved = shutil.copytree(ORIGINALS / source, tmp_path / "elsewhere/renamed", copy_function=shutil.copy)
    for file in moved.rglob("*"):
        is_telling = file.stat().st_size > 60  # a note of a few letters is known only by its name
        if is_telling and file.suffix in (".txt", ".vtt", ".srt", ".md", ".eml", ".mbox") and "cursor" not in source:
            file.rename(file.with_stem(f"{file.stem} again"))
    move_to("Asia/Kathmandu")
    archive.ingest(moved)
    texts = [set().union(*found.values()) for found in (before, after, held(archive))]
    assert texts[0] - texts[2] == texts[0] - texts[1] != set()


def keywords(folder, among):
    written = " ".join(file.read_text(errors="replace").lower() for file in folder.rglob("*") if file.is_file())
    return {word for word in among if re.search(rf'"\w*{word}\w*"\s*:', written)}


def empty_home(tmp_path):
    """Its schema has English words too."""
    with Archive(tmp_path / "empty") as empty:
        empty.ingest()
    return tmp_path / "empty"
