"""Computers that sync through folders, late and in part, and whose homes come to harm."""

import os
import random
import shutil
from itertools import count

from originals import MARCH, write
from systems import move_to

from lorelog import Archive
from lorelog.tools.ingest import inbox, run
from lorelog.tools.ingest.finding import Options
from simulation.model import Model

WORDS = """pelican heron stork crane ibis budget ticket harbour lantern meadow copper violin orchard glacier saddle
    pepper anchor marble thistle walnut ferry candle привет Straße naïve 東京 שלום 🙂 e\u0301te\u0301 50% a_b""".split()
ZONES = ["UTC", "CET-1", "EST5", "IST-5:30"]


class Computer:
    def __init__(self, world, name):
        self.world, self.name, self.zone = world, name, "UTC"
        self.disk = world.root / name
        self.home, self.shared = self.disk / "home", self.disk / "shared"
        # Rises whenever the home forgets what it has read.
        self.life = 0
        self.disk.mkdir()
        self.open()

    def open(self):
        self.archive = Archive(self.home)
        self.archive.store.log.now = self.world.microseconds

    def sit_down(self):
        move_to(self.zone)

    def ingest(self, *paths, may_fail=False, **options):
        report = self.archive.ingest(*paths, embed=False, **options)
        assert may_fail or not report.failed, report.problems
        return report

    def read_inbox(self, *, may_fail=False):
        """Alone, as the watcher does, so that each habit knows when its own originals were read."""
        with run.importing(self.archive.store, Options()) as (finder, importer):
            inbox.receive_all(finder, importer)
        assert may_fail or not importer.report.failed, importer.report.problems

    def look(self):
        return self.world.model.look(self.archive)

    def sync(self):
        report = self.archive.copies.sync(self.shared)
        self.life += bool(report.notes)  # of two histories, the later becomes a new device
        return report

    def lose_index(self):
        self.archive.close()
        shutil.rmtree(self.home / "index")
        self.open()

    def lose_state(self):
        self.archive.close()
        shutil.rmtree(self.home / "state")
        self.life += 1
        self.open()

    def back_up(self):
        self.archive.copies.backup(self.disk / "backup", force=True)
        self.archive.close()
        shutil.rmtree(self.disk / "snapshot", ignore_errors=True)
        shutil.copytree(self.home, self.disk / "snapshot")
        self.open()

    def _give_up_home(self):
        # What no other copy holds, nothing could bring back.
        self.world.catch_up(self.world.computers[self.world.computers.index(self) - 1])
        self.archive.close()
        self.life += 1

    def restore(self):
        self._give_up_home()
        shutil.rmtree(self.home)
        self.open()
        self.archive.copies.restore(self.disk / "backup")

    def put_back(self):
        """In place, as rsync or a snapshot of the disk does."""
        self._give_up_home()
        for file in [file for file in self.home.rglob("*") if file.is_file()]:
            file.unlink()
        shutil.copytree(self.disk / "snapshot", self.home, dirs_exist_ok=True)
        self.open()

    def travel(self):
        self.zone = self.world.chance.choice(ZONES)


class World:
    """`story` is what happened, for reading a failure. The clock moves by minutes, and dates all files and events."""

    def __init__(self, root, seed, habits):
        self.root, self.chance, self.model, self.story = root, random.Random(seed), Model(), []
        self.now, self._ticks, self.numbers = MARCH + 30 * 86400, count(), count(1)
        self.computers = [Computer(self, name) for name in "ABC"[: 2 + seed % 2]]
        self.habits = [habit(self) for habit in habits]
        self.settle()
        for computer in self.computers:
            computer.back_up()

    def microseconds(self):
        return self.now * 10**6 + next(self._ticks) * 100

    def later(self):
        self.now, self._ticks = self.now + 60, count()
        return self.now

    def tell(self, *words):
        self.story.append(" ".join(map(str, words)))

    def maybe(self, odds=0.5):
        return self.chance.random() < odds

    def sentence(self):
        return f"#{next(self.numbers)}# {' '.join(self.chance.sample(WORDS, 7))}"

    def edited(self, text):
        return f"{text} v{next(self.numbers)}"

    def document(self):
        return b"\xff\x00\r\n" + self.chance.randbytes(40)

    def write(self, path, content, written=None):
        os.utime(write(path, content), (written or self.later(),) * 2)
        return path

    def deliver(self, source, target, *, whole):
        for file in sorted(file for file in source.shared.rglob("*") if file.is_file()):
            data, place = file.read_bytes(), target.shared / file.relative_to(source.shared)
            conflicts, share = self.maybe(0.3), self.chance.choice([1, 1, self.chance.random()])
            if place.exists() and place.read_bytes() == data:
                continue
            if place.exists() and (whole or conflicts):
                place = place.with_name(file.name.replace(".zst", f".sync-conflict-{source.name}.zst"))
            write(place, data if whole else data[: int(len(data) * share)])

    def catch_up(self, computer):
        for other in self.computers:
            if other is not computer:
                other.sync()
                self.deliver(other, computer, whole=True)
        computer.sync()

    def settle(self):
        for computer in self.computers * 2:
            self.catch_up(computer)
        assert [computer.sync().problems for computer in self.computers] == [[]] * len(self.computers)

    def step(self):
        chance, computer = self.chance, self.chance.choice(self.computers)
        self.later()
        if self.maybe(0.25):
            mishap = chance.choice("lose_index lose_state back_up back_up restore put_back put_back travel".split())
            self.tell(computer.name, mishap)
            getattr(computer, mishap)()
        if has_everything := self.maybe(0.6):
            self.tell(computer.name, "catches up")
            self.catch_up(computer)
        elif self.maybe():
            other = chance.choice([other for other in self.computers if other is not computer])
            self.tell(computer.name, "gets a part of", other.name)
            other.sync()
            self.deliver(other, computer, whole=False)
            computer.sync()
        computer.sit_down()
        chance.choice(self.habits).step(computer)
        if has_everything:
            self.model.check_current(computer.archive, is_final=False)
        else:
            computer.look()

    def finish(self):
        """Everything arrives, and each computer looks at what it follows once more, as its watcher would."""
        self.settle()
        for computer in self.computers:
            self.later()
            for habit in self.habits:
                habit.finish(computer)
            computer.look()
        self.settle()
