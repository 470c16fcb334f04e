"""WhatsApp and Telegram chats, and the many ways in which their exports reach an archive."""

import json
import shutil
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from functools import partial

from originals import MARCH, chat, message, write, zipped

from simulation.model import number_in


@dataclass(frozen=True)
class Said:
    ts: int
    author: str
    text: str
    file: bytes | None
    edited: int = 0

    @property
    def number(self):
        return number_in(self.text)

    @property
    def file_name(self):
        return f"DOC-20260314-WA{self.number:04}.xlsx"


def hand_over(world, computer, name, text, files, written=0):
    """Import an export in one of the ways that people do. A slow writer pauses after at least `written` bytes."""
    way = world.chance.choice(["folder", "zip", "inbox", "inbox zip", "slowly", "slowly in the inbox"])
    folder = computer.home / "inbox" if "inbox" in way else computer.disk / "Downloads"
    place, data = folder / f"export{next(world.numbers)}", text.encode()
    cut = written + int((len(data) - written) * world.chance.random())
    given = place.with_suffix(".zip") if "zip" in way else place / name if "slowly" in way else place
    read = computer.read_inbox if "inbox" in way else partial(computer.ingest, given)
    world.tell(computer.name, "imports", name, way, data[:cut][-40:] if "slowly" in way else "")
    if "zip" in way:
        zipped(given, {name: data, **files})
    else:
        if "slowly" in way:
            write(place / name, data[:cut])
            for file, content in list(files.items())[:1]:
                write(place / file, content[:9])
            read(may_fail=True)
            world.later()
        # A writer that keeps its file open goes on wherever that has been moved.
        places = (top / place.name for top in (folder, computer.home / "imported", computer.home / "failed"))
        place = next(filter(lambda path: path.exists(), places), place)
        for file, content in {name: data, **files}.items():
            write(place / file, content)
    read()
    if world.maybe():
        for top in (computer.disk / "Downloads", computer.home / "imported"):
            shutil.rmtree(top, ignore_errors=True)
    return way


class Chat:
    def __init__(self, world):
        self.world, self.model, self.chance = world, world.model, world.chance
        self.said, self.title = [], "Kai"
        self.grow(8)

    def grow(self, count):
        world = self.world
        for _ in range(count):
            ts = (self.said[-1].ts if self.said else MARCH) + self.chance.choice([5, 20, 300, 3600, 40_000])
            text = world.sentence() + self.chance.choice(["", "", "\nand: a second line"])
            file = world.document() if world.maybe(0.2) else None
            self.said.append(Said(ts, ("Kai", "Me")[len(self.said) % 2], text, file))

    def step(self, computer):
        self.grow(self.chance.randrange(4))
        if self.world.maybe(0.2):
            self.title = self.chance.choice(["Kai", "Kai Sample", "Trip"])
        if self.world.maybe(0.3):
            self.edit()
        start = 0 if self.world.maybe() else self.chance.randrange(len(self.said))
        self.export(computer, self.said[start:], with_files=self.world.maybe())

    def finish(self, computer):
        """Exports are not followed."""


class Telegram(Chat):
    def __init__(self, world):
        super().__init__(world)
        self.exports, self.edits = [], {}

    def edit(self):
        at = self.chance.choice(range(len(self.said))[-5:])
        old = self.said[at]
        text = self.world.edited(old.text) if self.world.maybe(0.7) else old.text.rpartition(" v")[0] or old.text
        self.said[at] = Said(old.ts, old.author, text, old.file, self.world.later())

    def _record(self, one, *, with_files):
        more = {"edited_unixtime": str(one.edited)} if one.edited else {}
        if one.file:
            absent = "(File not included. Change data exporting settings to download.)"
            more |= {"file": f"files/{one.file_name}" if with_files else absent, "file_name": one.file_name}
        return message(one.number, one.text, 1 + (one.author == "Kai"), one.author, one.ts, **more)

    def export(self, computer, said, *, with_files):
        self.exports.append(said)
        said = self.chance.choice(self.exports) if self.world.maybe(0.25) else said
        whole = chat([self._record(one, with_files=with_files) for one in said], name=self.title)
        states, is_of_account = computer.look(), not self.edits or self.world.maybe(0.7)
        # An export of one chat does not name its account, so only shared messages tell.
        if is_of_account or not any(one.number in states for one in said):
            whole = {"personal_information": {"user_id": 1}, "chats": {"list": [whole]}}
        self.world.tell("Telegram has", f"#{said[0].number}# to #{said[-1].number}#", next(iter(whole)), with_files)
        files = {f"files/{one.file_name}": one.file for one in said if one.file and with_files}
        hand_over(self.world, computer, "result.json", json.dumps(whole, ensure_ascii=False, indent=1), files)
        for one in said:
            latest = self.edits[one.number] = max(one.edited, self.edits.get(one.number, 0))
            self.model.read(one.text, wins=one.edited == latest)
            if one.file and with_files:
                self.model.items[one.number].file = one.file


class WhatsApp(Chat):
    def __init__(self, world):
        super().__init__(world)
        self.hours, self.forms, self.imported, self.is_in_doubt = 0, set(), set(), False

    def edit(self):
        """Only the latest can be edited. Without ids both wordings stay, so the model takes it for a new message."""
        old = self.said.pop()
        self.forms.add("edited")
        self.said.append(Said(old.ts, old.author, f"{self.world.sentence()} <This message was edited>", None))

    def _text(self, one, *, with_files):
        if not one.file:
            return one.text
        return f"{one.file_name} (file attached)\n{one.text}" if with_files else f"<Media omitted>\n{one.text}"

    def export(self, computer, said, *, with_files):
        if self.world.maybe(0.2):
            self.hours = self.chance.choice([0, 1, -5, 5.5])
        states, numbers = computer.look(), {one.number for one in said}
        self.forms.add((self.title, self.hours, with_files))
        # Under another name or in another zone, only a fair number of shared messages tells the chat.
        is_told = len(numbers & states.keys()) >= 6 and self.imported <= states.keys()
        if len(self.forms) > 1 and not is_told:
            if self.world.maybe(0.97):
                self.world.catch_up(computer)
                said, states = self.said, computer.look()
            self.is_in_doubt |= sum(one.number in states for one in said) < 6 or not self.imported <= states.keys()
        lines, telling = [], [n for n, one in enumerate(said, 1) if one.number in states][:6]
        for one in said:
            ts = datetime.fromtimestamp(one.ts, UTC) + timedelta(hours=self.hours)
            lines.append(f"{ts:%d.%m.%y, %H:%M} - {one.author}: {self._text(one, with_files=with_files)}\n")
        self.world.tell("WhatsApp has", f"#{said[0].number}# to #{said[-1].number}#", self.hours, with_files)
        files = {one.file_name: one.file for one in said if one.file and with_files}
        # Until its first date is there, the file can only be taken for a note.
        written = len("".join(lines[: telling[-1]]).encode()) if telling and len(self.forms) > 1 else 18
        name = f"WhatsApp Chat with {self.title}.txt"
        if "slowly" in hand_over(self.world, computer, name, "".join(lines), files, written):
            # A ref hashes the words that were there at first, so computers that have not met can differ on it.
            self.forms.add("cut short")
            for number in (numbers & self.imported) - states.keys():
                self.model.items[number].may_double = True
        for one in said:
            if with_files or not one.file or one.number not in states:
                wins = None if self.model.is_behind(states, one.number) else True
                self.model.read(self._text(one, with_files=with_files), wins=wins)
            self.imported.add(one.number)
            self.model.items[one.number].may_double |= self.is_in_doubt
            if one.file and with_files:
                self.model.items[one.number].file = one.file
