"""Whatever people do to their originals and homes, nothing is lost, doubled or garbled.

`LORELOG_SEEDS=100-200` runs other seeds. A failure prints the story that led to it.
"""

import os
import random
from types import SimpleNamespace

import pytest
from originals import answers
from simulation.chats import Telegram, WhatsApp
from simulation.files import Dumps, Feed, Meeting, Session
from simulation.mails import Mail
from simulation.notes import Vault
from simulation.world import World

from lorelog.eventlog import device, writer
from lorelog.tools.ingest import arrivals

HABITS = {habit.__name__: [habit] for habit in (Vault, Mail, WhatsApp, Telegram, Meeting, Feed, Dumps, Session)}
HABITS["Everything"] = [habit for (habit,) in HABITS.values()]
if given := os.environ.get("LORELOG_SEEDS"):
    CASES = [(habits, seed) for habits in HABITS for seed in range(*map(int, given.split("-")))]
else:  # an odd seed has three computers
    CASES = [(habits, 1) for habits in HABITS] + [(habits, 0) for habits in ("Vault", "Mail", "WhatsApp", "Feed")]


@pytest.mark.parametrize(("habits", "seed"), CASES)
def test_the_archive_holds_what_the_model_says(tmp_path, monkeypatch, habits, seed):
    monkeypatch.setattr(writer, "SEGMENT_BYTES", 6000)
    monkeypatch.setattr(arrivals, "SETTLES_IN", 0)
    monkeypatch.setattr(arrivals, "SETTLES_SLOWLY_IN", 0)
    # Device ids decide the order in which files travel.
    monkeypatch.setattr(device, "os", SimpleNamespace(urandom=random.Random(seed).randbytes))
    world = World(tmp_path, seed, HABITS[habits])
    try:
        for _ in range(20):
            world.step()
        world.finish()
        archive = world.computers[0].archive
        world.model.check_current(archive, is_final=True)
        final = answers(archive, ["pelican"]), archive.forgetting.trash()
        for other in (computer.archive for computer in world.computers):
            assert other is archive or (answers(other, ["pelican"]), other.forgetting.trash()) == final
            assert other.audit.verify().ok and other.audit.check().ok
        for trashed in archive.forgetting.trash():
            archive.forgetting.restore(trashed.ref)
        world.model.check_nothing_is_lost(archive)
    finally:
        print(*world.story, sep="\n")
        for computer in world.computers:
            computer.archive.close()
