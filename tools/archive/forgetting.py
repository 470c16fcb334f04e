"""The trash, and deciding what an erasure covers. `scrub` then removes it from every file."""

from collections.abc import Sequence
from datetime import datetime

import msgspec

from lorelog.adapters import registry
from lorelog.eventlog import refs, secrets
from lorelog.eventlog.errors import NotFound
from lorelog.eventlog.events import ChatSeen, Event, ItemRestored, ItemsErased, SecretsErased
from lorelog.projections import sql
from lorelog.projections.index import follower
from lorelog.projections.queries import chats, history
from lorelog.projections.queries.history import Trashed
from lorelog.projections.queries.identities import Identities
from lorelog.projections.queries.selection import sender_ids
from lorelog.projections.queries.view import View
from lorelog.projections.tables import erasures
from lorelog.projections.text import content, words
from lorelog.tools.erasure import exports, scrub
from lorelog.tools.home.store import Store

_KEYS_PER_EVENT = 50_000
OUT_OF_REACH = (
    "the originals: session files, exports, notes folders and mailboxes",
    "backups and snapshots made before now, and versions kept by a file-sync tool",
    "other computers, until they next sync",
    "other items that quote the text; search for it to find them",
)


class Erasure(msgspec.Struct):
    """`exports` are files in the home that hold the text, and go with it."""

    erased: bool = False
    items: int = 0
    versions: int = 0
    examples: list[str] = []
    exports: list[str] = []
    out_of_reach: list[str] = []


class FoundSecret(msgspec.Struct):
    id: str
    kind: str
    hint: str
    refs: list[str]
    ts: datetime


class _Plan:
    def __init__(self, view: View) -> None:
        self.view = view
        self.keys: set[int] = set()
        self.groups: set[int] = set()
        self.kept: list[Event] = []
        self.preview = Erasure(out_of_reach=list(OUT_OF_REACH))

    def add(self, name: str) -> None:
        view, source = self.view, name.removeprefix("source:")
        if name.startswith("source:") or name in (*registry.sources(), "obsidian"):
            source = registry.spelt(source)
            if source not in (*registry.sources(), "vcard") and not chats.has_source(view, source):
                raise NotFound.of(name)
            self.groups.add(erasures.source_key(source))
            self._rows("chat", sql.column(view.db, "SELECT id FROM chats WHERE source = ?", source))
        elif sql.value(view.db, "SELECT 1 FROM items WHERE key = ?", refs.key(name)):
            self._rows("key", [refs.key(name)])
        elif sql.value(view.db, "SELECT 1 FROM chats WHERE ref = ?", name):
            self._chat(name)
        elif refs.kind(name) in ("person", "contact") and (contacts := Identities(view).contacts_of(name)):
            contacts = [name] if refs.kind(name) == "contact" else contacts
            self.groups.update(refs.key(ref) for contact in contacts for ref in (contact, refs.person_of(contact)))
            self._rows("sender", sender_ids(view, contacts))
        elif not erasures.was_erased(view.db, name):  # otherwise this is an interrupted erasure, run again
            raise NotFound.of(name)  # a title or a part of a ref is too loose for what cannot be undone

    def _chat(self, ref: str) -> None:
        family = [
            ref,
            *(child for child, _, parent in self.view.marks("parent") if parent == ref and "/agent-" in child),
        ]
        self.groups.update(map(refs.key, family))
        self._rows(
            "chat",
            sql.column(self.view.db, "SELECT id FROM chats WHERE key IN carray(?)", sql.each(map(refs.key, family))),
        )

    def _rows(self, column: str, values: list[int]) -> None:
        view, condition = self.view, f"i.{column} IN {sql.listed(values)}"
        rows = list(sql.rows(view.db, f"SELECT i.key, i.origin, i.digest FROM items i WHERE {condition}"))
        new = {key for key, _, _ in rows} - self.keys
        self.preview.items += len(new)
        self.preview.versions += sum(key in new for key, _, _ in rows)
        self.keys |= new | {origin ^ digest for _, origin, digest in rows if origin}
        titles: dict[str, str] = {}
        for item in view.each_item(f"{condition} AND i.body IS NOT NULL", every_version=True):
            if item.details.path:
                self.keys.add(refs.key(refs.place(item.chat.removeprefix("folder:"), item.details.path)))
            elif item.is_message and item.text:
                self.keys.add(erasures.wording_key(item.source, item.ts, item.text))
            if column == "key" and view.catalog.is_agent(item.source):
                title = titles.setdefault(item.chat, view.mark("title", item.chat) or "")
                if title and words.name_key(title).rstrip(".…")[:30] in words.name_key(item.text):
                    self.keys.add(erasures.title_key(item.chat))
                    self.kept.append(
                        ChatSeen(
                            ref=item.chat,
                            project=view.mark("project", item.chat) or "",
                            parent=view.mark("parent", item.chat) or "",
                        )
                    )
            if len(self.preview.examples) < 5 and item.until is None:
                self.preview.examples.append(f"{item.ref}  {chats.first_line(secrets.mask(item.text))}")

    def events(self) -> list[Event]:
        keys = sorted(self.keys)
        runs = [keys[start : start + _KEYS_PER_EVENT] for start in range(0, len(keys), _KEYS_PER_EVENT)] or [[]] * bool(
            self.groups
        )
        return [
            *(
                ItemsErased(items=tuple(run), groups=tuple(sorted(self.groups)) * (run is runs[-1]), final=True)
                for run in runs
            ),
            *self.kept,
        ]


class Forgetting:
    def __init__(self, store: Store) -> None:
        self._store = store

    def trash(self) -> Sequence[Trashed]:
        return self._store.read(history.trash)

    def restore(self, ref: str) -> None:
        """Bring an item back into the archive. Its original is not written again."""
        if ref not in [item.ref for item in self.trash()]:
            raise NotFound(f"{ref} is not in the trash. `lorelog trash list` shows what is.")
        self._store.record(ItemRestored(ref=ref))
        self._store.meaning.catch_up_if_small()

    def _carry_out(self, preview: Erasure, events: Sequence[Event]) -> Erasure:
        self._store.record(*events)
        removed = scrub.finish(self._store)
        if self._store.config.sync.folder:
            from lorelog.tools.copies import sync

            preview.out_of_reach += [
                f"the sync folder, for now: {problem}" for problem in sync.with_remembered(self._store).problems
            ]
        preview.out_of_reach += [f"{path}, which lorelog cannot read" for path in exports.unreadable(self._store.home)]
        if follower.totals(self._store.db())[2]:
            preview.out_of_reach.append("damaged batches of the log, until `lorelog log repair` has mended them")
        return msgspec.structs.replace(preview, erased=True, exports=removed)

    def empty_trash(self) -> Erasure:
        keys = tuple(refs.key(item.ref) for item in self.trash())
        return self._carry_out(
            Erasure(items=len(keys), out_of_reach=list(OUT_OF_REACH)), [ItemsErased(items=keys)] if keys else []
        )

    def erase(self, *names: str, confirmed: bool = False) -> Erasure:
        """Erase messages, chats, documents, entries, people or sources for good. Unless `confirmed`, only a preview."""

        def planned(view: View) -> _Plan:
            plan = _Plan(view)
            for name in names:
                plan.add(name)
            return plan

        plan = self._store.read(planned)
        if confirmed:
            return self._carry_out(plan.preview, plan.events())
        plan.preview.exports = list(map(str, exports.holding(self._store, exports.would_erase(plan.keys, plan.groups))))
        return plan.preview

    def secrets(self) -> Sequence[FoundSecret]:
        """Keys, tokens and passwords in any version of any item."""

        def search(view: View) -> list[FoundSecret]:
            found: dict[str, FoundSecret] = {}
            for item in view.each_item(every_version=True):
                for text in (item.text, *content.extras(item.details)):
                    for secret in secrets.find(text):
                        hint = text[secret.start : secret.start + min(6, (secret.end - secret.start) // 4)] + "…"
                        entry = found.setdefault(
                            secret.fingerprint,
                            FoundSecret(secret.fingerprint, secret.kind, hint, [], sql.moment(item.ts)),
                        )
                        entry.refs += [item.ref] * (item.ref not in entry.refs[-20:])
            return list(found.values())

        return self._store.read(search)

    def erase_secrets(self, ids: Sequence[str] = ()) -> Erasure:
        """Replace these secrets, or all, by `[erased]` wherever they stand. The text around them stays."""
        found = {secret.id: secret for secret in self.secrets()}
        if unknown := set(ids) - found.keys() - erasures.secrets(self._store.db()):
            raise NotFound(f"There is no secret {unknown.pop()}. `lorelog secrets` lists their ids.")
        chosen = [found[name] for name in ids or found if name in found]
        preview = Erasure(
            items=len({ref for secret in chosen for ref in secret.refs}), out_of_reach=list(OUT_OF_REACH[:3])
        )
        return self._carry_out(
            preview, [SecretsErased(fingerprints=tuple(secret.id for secret in chosen))] if chosen else []
        )
