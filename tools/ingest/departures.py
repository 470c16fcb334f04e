"""Mails that have left a followed mailbox. At the end of an import, those that no other place holds are deleted."""

import os
from collections.abc import Iterator
from pathlib import Path

import msgspec

from lorelog.adapters.mail import files
from lorelog.adapters.mail.inventory import Inventory
from lorelog.adapters.original import Original, is_most
from lorelog.eventlog import refs
from lorelog.eventlog.events import ItemDeleted
from lorelog.tools.home.config import Config
from lorelog.tools.ingest.reading import Importer, failures_reported


def _identity(ref: str) -> str:
    """The same in every thread and account."""
    return ref.rpartition("/")[2]


class _Mailboxes:
    def __init__(self, importer: Importer, config: Config) -> None:
        self.importer = importer
        self.config = config
        self.accounts = [f"imap:{name}" for name in config.mail]
        self.inventories = {name: self._inventory(name) for name in (*config.maildirs, *self.accounts)}
        self._deleted: set[str] = set()
        self._on_disk: dict[str, set[str] | None] = {}

    def _inventory(self, name: str) -> Inventory:
        return msgspec.convert(self.importer.positions.get(refs.key(name)).carry, Inventory)

    def _look_into(self, name: str) -> set[str] | None:
        """The identities of the mails that a Maildir holds right now, if all of it can be read. Imports nothing."""
        if name not in self._on_disk:
            intake, is_followed = self.importer.intake, name in self.inventories
            position = self.importer.positions.get(refs.key(name if is_followed else f"beside:{name}"))
            original = Original(Path(name).expanduser(), intake.known, carry=position.carry)
            with failures_reported(original):
                held = files.held_in_maildir(original)
            is_whole = not any(problem.fatal for problem in original.problems)
            self._on_disk[name] = set(map(_identity, held)) if is_whole else None
            if not is_followed:
                position.carry = original.to_carry()
                intake.was_read(position)
        return self._on_disk[name]

    def _unfollowed_beside(self, name: str) -> Iterator[str]:
        followed = [os.path.realpath(os.path.expanduser(path)) for path in self.config.maildirs]
        for path in files.maildirs_beside(Path(name).expanduser()) if name in self.config.maildirs else ():
            if not any(path.resolve().is_relative_to(other) for other in followed):
                yield str(path)

    def _gone(self, name: str, left: set[str], original: Original) -> tuple[set[str], set[str]]:
        """Of the mails that left a mailbox: those that are gone, and those of which that cannot be told yet."""
        left = left - self.importer.positions.given_among(left)
        unsure: set[str] = set()
        for other, inventory in self.inventories.items():
            if other != name and left:
                listed = left.intersection(inventory.present)
                held = listed.difference(inventory.missing)
                unsure |= held.intersection(inventory.borrowed)
                if is_most(len(inventory.missing), len(inventory.present)) and not original.allow_deletions:
                    unsure |= listed - held  # its disk may only be unplugged
                left -= held | unsure
        since = min(self.inventories[name].noticed, self.importer.started)
        unread = [other for other in self.accounts if self.inventories[other].looked < since]
        for other in (*self.config.maildirs, *self._unfollowed_beside(name)) if left else ():
            if other == name or not left:
                continue
            if (there := self._look_into(other)) is None:
                unread += [other] if other in self.inventories else []
            elif moved := {ref for ref in left if _identity(ref) in there}:
                left -= moved
                if other in self.inventories:
                    unsure |= moved
                else:
                    original.problem(f"{len(moved)} of its mails stay: they are in {other}, which is not followed")
        if left and unread:
            original.problem(f"{len(left)} of its mails have left; they stay until {unread[0]} has been read")
            return set(), unsure | left
        return left, unsure

    def settle(self, name: str) -> None:
        importer, inventory = self.importer, self.inventories[name]
        original = Original(Path(name), importer.intake.known, allow_deletions=importer.options.allow_deletions)
        missing = set(inventory.missing)
        gone, unsure = self._gone(name, missing, original) if self.config.policy("mail") != "keep" else (set(), set())
        # A mailbox with nothing left may only be unplugged, however much of it is held elsewhere.
        total = len(inventory.present)
        if gone and original.may_delete(total if len(missing) == total else len(gone), total):
            for ref in sorted(gone - self._deleted):
                self._deleted.add(ref)
                importer.intake.take(ItemDeleted(ref=ref), original)
        else:
            unsure |= gone
        inventory.present, inventory.missing = sorted(set(inventory.present) - missing | unsure), sorted(unsure)
        position = importer.positions.get(refs.key(name))
        position.carry |= msgspec.to_builtins(inventory)
        importer.intake.was_read(position)
        importer.report.add_reading(original)


def settle(importer: Importer) -> None:
    """For the mailboxes that this import read to their end."""
    if importer.missing_from:
        importer.intake.commit()
        mailboxes = _Mailboxes(importer, importer.intake.store.config)
        for name in mailboxes.inventories:
            if name in importer.missing_from:
                mailboxes.settle(name)
