"""The trash, and erasing."""

from collections.abc import Sequence

import msgspec

from lorelog.adapters import registry
from lorelog.eventlog import refs
from lorelog.eventlog.errors import NotFound
from lorelog.eventlog.events import Event, ItemRestored, SecretsErased
from lorelog.projections.index import follower
from lorelog.projections.queries import chats, erasing, history
from lorelog.projections.queries.view import View
from lorelog.projections.tables import erasures
from lorelog.tools.copies import sync
from lorelog.tools.erasure import exports, pasted_secrets, scrub
from lorelog.tools.home.meaning import Meaning
from lorelog.tools.home.store import Store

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


def _plan(view: View, names: Sequence[str]) -> erasing.Plan:
    plan, sources = erasing.Plan(view), registry.sources()
    sources += [alias for adapter in registry.adapters() for alias in adapter.aliases]
    for name in names:
        if not name.startswith("source:") and name not in sources:
            plan.add(name)
            continue
        source = registry.spelt(name.removeprefix("source:"))
        adapter = registry.adapter_of(source)
        if not (source in sources or chats.has_source(view, source) or (adapter and adapter.kind == "contacts")):
            raise NotFound.of(name)
        plan.add_source(source)
    return plan


class Forgetting:
    def __init__(self, store: Store, meaning: Meaning) -> None:
        self._store = store
        self._meaning = meaning

    def trash(self) -> Sequence[history.Trashed]:
        return self._store.read(history.trash)

    def restore(self, ref: str) -> None:
        """Bring an item back into the archive. Its original is not written again."""
        if ref not in [item.ref for item in self.trash()]:
            raise NotFound(f"{ref} is not in the trash. `lorelog trash list` shows what is.")
        self._store.record(ItemRestored(ref=ref))
        self._meaning.catch_up_if_small()

    def _carry_out(self, preview: Erasure, events: Sequence[Event]) -> Erasure:
        self._store.record(*events)
        removed = scrub.finish(self._store)
        missed = preview.out_of_reach
        if self._store.config.sync.folder:
            missed += [f"the sync folder, for now: {problem}" for problem in sync.with_remembered(self._store).problems]
        missed += [f"{path}, which lorelog cannot read" for path in exports.unreadable(self._store.home)]
        if follower.totals(self._store.db()).damaged_places:
            missed.append("damaged batches of the log, until `lorelog log repair` has mended them")
        return msgspec.structs.replace(preview, erased=True, exports=removed)

    def empty_trash(self) -> Erasure:
        keys = tuple(refs.key(item.ref) for item in self.trash())
        preview = Erasure(items=len(keys), out_of_reach=list(OUT_OF_REACH))
        return self._carry_out(preview, [erasing.unbarred(self._store.db(), keys)] if keys else [])

    def erase(self, *names: str, confirmed: bool = False) -> Erasure:
        """Erase messages, chats, documents, entries, people or sources for good. Unless `confirmed`, only a preview."""
        plan = self._store.read(lambda view: _plan(view, names))
        preview = Erasure(False, plan.items, plan.versions, plan.examples, out_of_reach=list(OUT_OF_REACH))
        if confirmed:
            return self._carry_out(preview, plan.events())
        preview.exports = list(map(str, exports.holding(self._store, exports.would_erase(plan.keys, plan.groups))))
        return preview

    def secrets(self) -> Sequence[pasted_secrets.FoundSecret]:
        self._store.read(lambda view: None)  # finishes an interrupted erasure first
        return pasted_secrets.find(self._store)

    def erase_secrets(self, ids: Sequence[str] = ()) -> Erasure:
        """Replace these secrets, or all, by `[erased]` wherever they stand. The text around them stays."""
        found = {secret.id: secret for secret in self.secrets()}
        if unknown := set(ids) - found.keys() - erasures.secrets(self._store.db()):
            raise NotFound(f"There is no secret {unknown.pop()}. `lorelog secrets` lists their ids.")
        chosen = tuple(name for name in ids or found if name in found)
        holders = {ref for name in chosen for ref in found[name].refs}
        preview = Erasure(items=len(holders), out_of_reach=list(OUT_OF_REACH[:3]))
        return self._carry_out(preview, [SecretsErased(fingerprints=chosen)] if chosen else [])
