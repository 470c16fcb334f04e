"""A vault of notes, with a copy on each computer."""

import shutil
from typing import NamedTuple

from simulation.model import TRASHED, number_in


class Note(NamedTuple):
    path: str
    text: str
    written: int


class Copy:
    """`read` is the vault as its computer last imported it, in the computer's `life`."""

    def __init__(self, root):
        self.root, self.notes, self.read, self.life = root, {}, {}, None


class Vault:
    def __init__(self, world):
        self.world, self.model, self.chance = world, world.model, world.chance
        self.copies = {computer: Copy(computer.disk / "vault") for computer in world.computers}
        self.older, self.wordings, self.paths = [], {}, {}
        first = world.computers[0]
        for _ in range(6):
            self.create(self.copies[first], None)
        first.ingest(self.copies[first].root)
        self.id = first.archive.sources.folders()[0].id
        self.finish(first)
        for copy in self.copies.values():
            self.replace(copy, self.copies[first].notes, with_times=True)

    def put(self, copy, note):
        number = number_in(note.text)
        if number in copy.notes:
            self.delete(copy, copy.notes[number])
        self.world.write(copy.root / note.path, note.text, note.written)
        self.wordings.setdefault(number, []).append(note.text)
        copy.notes[number] = note

    def replace(self, copy, notes, *, with_times):
        notes, now = dict(notes), self.world.later()
        shutil.rmtree(copy.root, ignore_errors=True)
        copy.notes = {}
        for note in notes.values():
            self.put(copy, note if with_times else note._replace(written=now))

    def create(self, copy, _):
        text = self.world.sentence()
        self.put(copy, Note(f"n{number_in(text)}.md", f"{text}\r\n\n  - end \n", self.world.later()))

    def edit(self, copy, note):
        self.put(copy, Note(note.path, self.world.edited(note.text), self.world.later()))

    def revert(self, copy, note):
        self.put(copy, Note(note.path, self.chance.choice(self.wordings[number_in(note.text)]), self.world.later()))

    def touch(self, copy, note):
        self.put(copy, note._replace(written=self.world.later()))

    def rename(self, copy, note):
        self.put(copy, note._replace(path=f"r{next(self.world.numbers)}.md"))

    def move(self, copy, note):
        self.put(copy, note._replace(path=f"{self.chance.choice('xy')}/{note.path.rpartition('/')[2]}"))

    def delete(self, copy, note):
        (copy.root / copy.notes.pop(number_in(note.text)).path).unlink()

    def step(self, computer):
        world, copy = self.world, self.copies[computer]
        for _ in range(self.chance.randint(1, 2)):
            deed = self.chance.choice("create edit edit edit revert touch rename move delete copy folder".split())
            if deed == "copy":
                (source, notes), with_times = self.chance.choice(self._sources()), world.maybe()
                world.tell(computer.name, "copies the vault of", source, "with times" * with_times)
                self.replace(copy, notes, with_times=with_times)
            elif deed == "folder":
                world.tell(computer.name, "renames the vault")
                copy.root = copy.root.rename(copy.root.with_name(f"vault{next(world.numbers)}"))
            elif deed != "delete" or len(copy.notes) > 4:
                note = self.chance.choice(list(copy.notes.values()))
                world.tell(computer.name, deed, note.path, f"#{number_in(note.text)}#" * (deed != "create"))
                getattr(self, deed)(copy, note)
        self.older.append((f"step {len(world.story)}", dict(copy.notes)))
        if world.maybe(0.85):
            self.finish(computer)

    def _sources(self):
        return [(computer.name, copy.notes) for computer, copy in self.copies.items()] + self.older[-6::3]

    def finish(self, computer):
        copy, states = self.copies[computer], computer.look()
        is_new_place = all(one.path != str(copy.root) for one in computer.archive.sources.folders())
        if self.id not in {one.id for one in computer.archive.sources.folders()}:
            self.world.catch_up(computer)
            states = computer.look()
        is_plain_to_see = copy.life == computer.life and all(
            states.get(number) == note.text and self.paths.get(number) == {note.path}
            for number, note in copy.notes.items()
        )
        is_plain_to_see &= sum(number in self.paths for number in states) < 2 * len(copy.notes)
        if is_new_place and not is_plain_to_see:
            computer.archive.sources.attach_folder(self.id, str(copy.root))
        self.world.later()
        self.world.tell(computer.name, "imports the vault")
        computer.ingest(copy.root, allow_deletions=True)
        remembers = copy.life == computer.life and not is_new_place
        for number in copy.read.keys() - copy.notes.keys():
            # If another computer has moved it, this may be the first half of that move.
            is_plain = remembers and len(self.paths[number]) == 1 and not self.model.is_behind(states, number)
            self.model.became(number, TRASHED, surely=is_plain)
        for number, note in copy.notes.items():
            self._expect(number, note, copy.read.get(number), states, remembers=remembers)
        copy.read, copy.life = dict(copy.notes), computer.life

    def _expect(self, number, note, before, states, *, remembers):
        is_behind, item = self.model.is_behind(states, number), self.model.items[number]
        is_renamed = note.path not in self.paths.setdefault(number, {note.path})
        self.paths[number].add(note.path)
        # A file that is new here, under a new name, may be a new note with the same words.
        item.may_double |= remembers and not before and (is_renamed or is_behind)
        # Under another name, and with no word of the first, it can only be taken for a new note.
        item.may_double |= number not in states and len(self.paths[number]) > 1
        is_unknown = note.text not in item.texts
        is_in_place = before and before.path == note.path
        # The trash has no words to compare with.
        item.may_double |= states.get(number) == TRASHED and is_unknown and not is_in_place
        if before and before.text == note.text:
            # A move repeats the text, which a computer that is behind cannot know to be old.
            is_open = is_behind or states.get(number) == TRASHED
            wins = None if is_open and (before.path != note.path or not remembers) else False
            if wins is None and before.path != note.path:  # and whoever renames a deleted note still wants it
                item.current |= item.texts if TRASHED in item.current else {states.get(number)} & item.texts
        elif remembers and (is_unknown or (is_in_place and states.get(number) == before.text and not is_behind)):
            wins = True
        else:
            wins = None if before or remembers or is_unknown or is_behind else False
        self.model.read(note.text, wins=wins)
