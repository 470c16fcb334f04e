"""The trash, and erasing."""

from collections.abc import Sequence

import msgspec

from lorelog.adapters import registry
from lorelog.eventlog import refs
from lorelog.eventlog.errors import NotFound
from lorelog.eventlog.events import Event, ItemDeleted, ItemRestored, SecretsErased
from lorelog.projections.index import follower
from lorelog.projections.queries import chats, erasing, history, trash
from lorelog.projections.queries.holdings import Holdings
from lorelog.projections.queries.view import View
from lorelog.projections.tables import erasures, kept_files
from lorelog.tools.copies import sync
from lorelog.tools.erasure import attachments, coverage, exports, pasted_secrets, scrub
from lorelog.tools.erasure.side_files import Erased
from lorelog.tools.home.meaning import Meaning
from lorelog.tools.home.store import Store
from lorelog.tools.wording import plural

OUT_OF_REACH = (
    "the originals: session files, exports, notes folders and mailboxes",
    "backups and snapshots made before now, and versions kept by a file-sync tool",
    "other computers, until they next sync",
    "other items that quote the text; search for it to find them",
)
_UNMARKED = "the same password where nothing around it marks it as one; search for it to find that"


class Erasure(msgspec.Struct):
    """`exports` are files in the home that hold the text and go with it. Those `rewritten` lose only the text."""

    erased: bool = False
    items: int = 0
    versions: int = 0
    examples: list[str] = []
    exports: list[str] = []
    out_of_reach: list[str] = []
    attachments: int = 0
    rewritten: list[str] = []
    # What becomes of the rest of those files.
    notes: list[str] = []


def _with_files(erasure: Erasure, touched: Sequence[exports.Touched]) -> Erasure:
    fates = {str(one.path): one.is_removed for one in touched}
    removed, rewritten = ([path for path in fates if fates[path] == fate] for fate in (True, False))
    stays = "The other messages and attachments of a removed export stay in the archive, or beside it."
    lost = "What lorelog does not read in it, such as reactions or an address book, goes with it."
    notes = [stays, lost] if any(one.rest for one in touched) else []
    for one in touched:
        if one.saved:
            notes.append(f"{plural(one.saved, 'message')} of {one.path.name} not in the archive: saved in {one.rest}.")
        if one.unread:
            notes.append(f"{plural(one.unread, 'record')} of {one.path.name} that lorelog cannot read: lost with it.")
    return msgspec.structs.replace(erasure, exports=removed, rewritten=rewritten, notes=notes + erasure.notes)


def _bar_echoes(view: View, plan: erasing.Plan) -> None:
    for chat in plan.chats:
        adapter = registry.adapter_of(source := refs.source(chat))
        if adapter and adapter.echoes and erasures.source_key(source) not in plan.groups:
            held = Holdings(view).messages(chat)
            echoes = adapter.echoes([(ts, author, text) for _, ts, _, author, text, _ in held])
            erased = (own for (ref, *_), own in zip(held, echoes, strict=True) if refs.key(ref) in plan.keys)
            plan.keys.update([refs.key(echo) for own in erased for echo in own])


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
    plan.add_quotes()
    _bar_echoes(view, plan)
    return plan


class Forgetting:
    def __init__(self, store: Store, meaning: Meaning) -> None:
        self._store = store
        self._meaning = meaning

    def trash(self, *, limit: int | None = None, offset: int = 0) -> Sequence[history.Trashed]:
        """The latest first."""
        log = self._store.home.log
        return self._store.read(lambda view: trash.labelled(view, log, history.trash(view)[offset:][:limit]))

    def trash_size(self) -> int:
        return len(self._store.read(history.trash))

    def restore(self, ref: str, *, undo: bool = False) -> None:
        """Bring an item back into the archive, or with `undo` into the trash. Its original is not written again."""
        if undo:
            self._store.record(ItemDeleted(ref=ref, label=self._store.read(lambda view: trash.last_label(view, ref))))
            return
        if ref not in [item.ref for item in self._store.read(history.trash)]:
            raise NotFound(f"{ref} is not in the trash. `lorelog trash list` shows what is.")
        self._store.record(ItemRestored(ref=ref))
        self._meaning.catch_up_if_small()

    def _carry_out(self, preview: Erasure, events: Sequence[Event]) -> Erasure:
        self._store.record(*events)
        touched = scrub.finish(self._store)
        missed = preview.out_of_reach
        if self._store.config.sync.folder:
            missed += [f"the sync folder, for now: {problem}" for problem in sync.with_remembered(self._store).problems]
        missed += [f"{path}, which lorelog cannot read" for path in exports.unreadable(self._store.home)]
        if follower.totals(self._store.db()).damaged_places:
            missed.append("damaged batches of the log, until `lorelog log repair` has mended them")
        return _with_files(msgspec.structs.replace(preview, erased=True), touched)

    def empty_trash(self) -> Erasure:
        keys = tuple(refs.key(item.ref) for item in self._store.read(history.trash))
        preview = Erasure(items=len(keys), out_of_reach=list(OUT_OF_REACH))
        return self._carry_out(preview, [erasing.unbarred(self._store.db(), keys)] if keys else [])

    def erase(self, *names: str, confirmed: bool = False) -> Erasure:
        """Erase messages, chats, documents, entries, people or sources for good. Unless `confirmed`, only a preview."""
        plan = self._store.read(lambda view: _plan(view, names))
        preview = Erasure(False, plan.items, plan.versions, plan.examples, out_of_reach=list(OUT_OF_REACH))
        preview.attachments = len({file.sha256 for file in plan.attachments if file.sha256})
        if confirmed:
            return self._carry_out(preview, plan.events())
        originals = attachments.in_exports(self._store, (file.path for file in plan.attachments))
        covered = coverage.planned(plan.keys, plan.groups)
        if exports.are_any(self._store.home):
            covered.texts = self._store.read(lambda view: Erased(plan.texts(view)))
        touched = exports.sweep(self._store, covered, acts=False)
        return _with_files(preview, [*map(exports.Touched, attachments.with_thumbnails(originals)), *touched])

    def secrets(self) -> Sequence[pasted_secrets.FoundSecret]:
        self._store.read(lambda view: None)  # finishes an interrupted erasure first
        return pasted_secrets.find(self._store)

    def erase_secrets(self, ids: Sequence[str] = (), *, confirmed: bool = True) -> Erasure:
        """Replace these secrets, or all, by `[erased]` wherever they stand. The text around them stays."""
        found = {secret.id: secret for secret in self.secrets()}
        if unknown := set(ids) - found.keys() - erasures.secrets(self._store.db()):
            raise NotFound(f"There is no secret {unknown.pop()}. `lorelog secrets` lists their ids.")
        chosen = tuple(name for name in ids or found if name in found)
        holders = {ref for name in chosen for ref in found[name].refs}
        preview = Erasure(items=len(holders), out_of_reach=[*OUT_OF_REACH[:3], _UNMARKED])
        in_files = attachments.holding(self._store, kept_files.needed(self._store.db()), chosen)
        if lost := sum(copy is None for _, copy in in_files):
            preview.attachments = lost
            preview.notes = ["Only a plain text file can lose just the secret. The text of others stays searchable."]
        if confirmed:
            return self._carry_out(preview, [SecretsErased(fingerprints=chosen)] if chosen else [])
        return _with_files(preview, exports.sweep(self._store, coverage.planned(fingerprints=chosen), acts=False))
