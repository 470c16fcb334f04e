"""What the archive must hold. Every text names its item, as `#12#`, so the model needs no rule of the product."""

import re
from collections import defaultdict
from dataclasses import dataclass, field
from pathlib import Path

TRASHED = "(in the trash)"


@dataclass
class Item:
    texts: set = field(default_factory=set)
    # What may be current. There are several only where the docs leave the case open.
    current: set = field(default_factory=set)
    refs: set = field(default_factory=set)
    may_double: bool = False
    was_deleted: bool = False
    file: bytes | None = None


def number_in(text):
    found = re.search(r"#(\d+)#", text)
    return int(found[1]) if found else None


def listed(archive):
    return archive.recent(limit=10_000, full=True, tools=True).results


def kept(archive, ref, version):
    if any(file.kept for file in archive.show(ref, version=version).attachments):
        return Path(archive.attachment(ref, version=version).path).read_bytes()
    return None


class Model:
    def __init__(self):
        self.items = defaultdict(Item)

    def read(self, text, *, wins):
        """A computer has imported a text. `wins` is None if it may or may not become the current one."""
        item = self.items[number_in(text)]
        item.texts.add(text)
        if wins is not False or not item.current:
            self.became(number_in(text), text, surely=wins)

    def became(self, number, state, *, surely):
        item = self.items[number]
        item.was_deleted |= state == TRASHED
        item.current = {state} if surely else item.current | {state}

    def look(self, archive):
        """The state of each item on one computer. Its refs are noted, since they must never change."""
        trash = {one.ref for one in archive.forgetting.trash()}
        states = {number: TRASHED for number, item in self.items.items() if item.refs & trash}
        for one in listed(archive):
            if (number := number_in(one.text)) in self.items:
                item = self.items[number]
                item.refs.add(one.ref)
                assert item.may_double or len(item.refs) == 1, f"#{number}# is doubled or has a new ref: {item.refs}"
                states[number] = one.text
        return states

    def is_behind(self, states, number):
        """Whether another computer knows more of an item, or may."""
        return number in self.items and self.items[number].current != {states.get(number)}

    def check_current(self, archive, *, is_final):
        """On a computer that has every event. An edit that crossed a deletion waits for its computer's next import."""
        states = self.look(archive)
        for number, item in self.items.items():
            allowed = item.current | {TRASHED} if item.was_deleted and not is_final else item.current
            assert number in states, f"#{number}# is lost"
            assert item.may_double or states[number] in allowed, f"{states[number]!r} is current, and not {allowed}"
        for one in listed(archive):
            item = self.items.get(number_in(one.text))
            assert item and one.text in item.texts, f"nobody wrote {one.text!r}"

    def check_nothing_is_lost(self, archive):
        """With the trash restored."""
        by_number = defaultdict(list)
        for one in listed(archive):
            by_number[number_in(one.text)].append(one)
        for number, item in self.items.items():
            held = by_number[number]
            assert {one.ref for one in held} == item.refs, f"#{number}# has lost a ref"
            versions = [(one.ref, old.version) for one in held for old in archive.history(one.ref).versions]
            lost = item.texts - {archive.show(ref, version=version).text for ref, version in versions}
            assert not lost, f"{lost} cannot be read"
            if item.file:
                current = {kept(archive, one.ref, None) for one in held} - {None}
                # An edit may have replaced the file, so one that was exported without it leaves it to its old version.
                found = current or {kept(archive, *version) for version in versions} - {None}
                assert found == {item.file}, f"#{number}# has the files {found}"
