"""What is imported: sources, folders of notes and mail accounts."""

import os
from collections.abc import Sequence
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path

import msgspec

from lorelog.adapters import registry
from lorelog.adapters.adapter import Policy
from lorelog.adapters.mail import imap
from lorelog.eventlog import refs
from lorelog.eventlog.errors import BadRequest, LorelogError, NotFound
from lorelog.projections.queries import chats
from lorelog.tools.home import config
from lorelog.tools.home.layout import absolute
from lorelog.tools.home.store import AsOf, Store
from lorelog.tools.ingest import followed, readings
from lorelog.tools.ingest.readings import Trouble


class SourceState(msgspec.Struct):
    source: str
    enabled: bool
    policy: str
    found: Sequence[str]
    chats: int
    items: int
    last_ts: datetime | None
    exclude_projects: tuple[str, ...] = ()
    exclude_chats: tuple[str, ...] = ()
    keeps: tuple[str, ...] = ()
    keeps_up_to_mb: int = 0
    # On this computer.
    last_read: datetime | None = None


class FolderState(msgspec.Struct):
    """A folder without a path came from another computer, or was removed here."""

    id: str
    path: str | None
    documents: int


class MailState(msgspec.Struct):
    name: str
    host: str
    user: str


def _existing_folder(path: str) -> Path:
    found = absolute(path)
    if not found.is_dir():
        raise LorelogError(f"{found} is not a folder. Check the path.")
    return found


class Sources:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._home = store.home

    def found(self) -> dict[str, Sequence[str]]:
        """Where each source that is switched on has been found. This changes nothing, not even a new home."""
        settings = self._store.config
        return {
            name: paths for name, paths in self._places(settings).items() if paths and settings.source(name).enabled
        }

    def vaults(self) -> Sequence[str]:
        """Obsidian's vaults on this computer that are not followed."""
        return [str(path) for path in followed.new_vaults(self._store.config)]

    def private(self) -> dict[str, str]:
        """By source, the mail and messages on this computer that are read only once the user names them."""
        return {source: str(path) for source, path in followed.new_private_places(self._store.config).items()}

    def follow_private(self, source: str) -> None:
        path = Path(self.private()[source])
        if source == "mail":
            followed.remember_maildir(self._home, path)
        else:
            followed.remember_database(self._home, source, path)

    def _places(self, settings: config.Config) -> dict[str, Sequence[str]]:
        found: dict[str, Sequence[str]] = {
            source: [str(place.root) for place in adapter.places() if place.root.is_dir()]
            for adapter in registry.adapters()
            if adapter.places
            for source in adapter.holds or [adapter.source]
        }
        found |= settings.databases
        found["notes"] = [folder.path for folder in settings.folders.values()]
        return found | {"mail": [*settings.maildirs, *(f"imap:{name}" for name in settings.mail)]}

    def list(self) -> Sequence[SourceState]:
        settings = self._store.config
        scope = self._store.read(lambda view: view.scope)
        tallies = {
            tally.source: tally for tally in self._store.read(lambda view: chats.by_source(view, chats.tallies(view)))
        }
        places = {} if scope.is_limited else self._places(settings)
        states, read_at = [], readings.load(self._home).at
        whole = self._store.read(lambda view: list(filter(view.has_all_of, registry.sources())))
        for name in dict.fromkeys([*whole, *tallies]):
            source, tally = settings.source(name), tallies.get(name)
            counts = (tally.chats, tally.items, tally.last_ts) if tally else (0, 0, None)
            state = SourceState(name, source.enabled, settings.policy(name), places.get(name, []), *counts)
            if not scope.is_limited:
                state.exclude_projects, state.exclude_chats = source.exclude_projects, source.exclude_chats
                state.last_read = datetime.fromtimestamp(read_at[name], UTC) if name in read_at else None
            state.keeps, state.keeps_up_to_mb = settings.kept_kinds(name), source.keep_up_to_mb
            states.append(state)
        return states

    def held(self, as_of: AsOf = None) -> Sequence[str]:
        """The names of those that have items, the ones that a JSON Lines file made up too."""
        return sorted({tally.source for tally in self._store.read(chats.tallies, as_of)})

    def troubles(self) -> Sequence[Trouble]:
        """What went wrong at the last reading of each original, in the last 30 days. Failures come first."""
        return [*readings.load(self._home).troubles.values()]

    def dismiss_troubles(self, source: str) -> None:
        """Any that still holds comes back with the next reading."""
        with self._store.writing():
            readings.forget_troubles(self._home, source)

    def _named(self, source: str) -> str:
        return registry.named(source, *(state.source for state in self.list()))

    def switch(self, source: str, *, enabled: bool) -> None:
        name = self._named(source)
        with config.editing(self._home, "sources", name) as table:
            table["enabled"] = enabled

    def set_policy(self, source: str, policy: Policy) -> None:
        name = self._named(source)
        adapter = registry.adapter_of(name)
        is_followed = adapter and (adapter.places or adapter.policy != "keep")
        if policy != "keep" and not is_followed:
            cause = f"{name} comes from exports, whose removal lorelog cannot see."
            raise BadRequest(f"{cause} Use `lorelog erase` for it.")
        with config.editing(self._home, "sources", name) as table:
            table["policy"] = policy

    def exclude(
        self, source: str, projects: Sequence[str] = (), chats: Sequence[str] = (), *, undo: bool = False
    ) -> None:
        name = self._named(source)
        with config.editing(self._home, "sources", name) as table:
            for key, given in (("exclude_projects", projects), ("exclude_chats", chats)):
                if named := list(map(os.path.expanduser, given)):
                    patterns = dict.fromkeys([*table.get(key, []), *named])
                    table[key] = [pattern for pattern in patterns if not (undo and pattern in named)]

    def keep(
        self, source: str, kinds: Sequence[str] = (), *, up_to_mb: int | None = None, undo: bool = False
    ) -> SourceState:
        """Keep the bytes of these kinds of attachment too, from the next reading of an original on."""
        name = self._named(source)
        if not set(kinds) <= set(config.FILE_KINDS) or not 1 <= (up_to_mb or 1) <= config.MOST_KEPT_MB:
            raise BadRequest(f"Name some of {', '.join(config.FILE_KINDS)}, and at most {config.MOST_KEPT_MB} MB.")
        changes = {f"keep_{kind}": not undo for kind in kinds} | ({"keep_up_to_mb": up_to_mb} if up_to_mb else {})
        if changes:
            with config.editing(self._home, "sources", name) as table:
                table.update(changes)
        return next(state for state in self.list() if state.source == name)

    def folders(self) -> Sequence[FolderState]:
        tallies = self._store.read(chats.tallies)
        counts = {one.ref.removeprefix("folder:"): one.items for one in tallies if refs.kind(one.ref) == "folder"}
        paths = {name: folder.path for name, folder in self._store.config.folders.items()}
        return [FolderState(name, paths.get(name), counts.get(name, 0)) for name in sorted({*paths, *counts})]

    def add_folder(self, path: str, ignore: Sequence[str] = ()) -> FolderState:
        followed.follow_move(self._store, _existing_folder(path))
        name, _ = followed.remember_folder(self._home, _existing_folder(path))
        if ignore:
            with config.editing(self._home, "folders", name) as table:
                table["ignore"] = [*dict.fromkeys([*table.get("ignore", []), *ignore])]
        return self._folder(name)

    def _folder(self, name: str) -> FolderState:
        name = followed.folder_at(self._store.config, Path(name)) or name.removeprefix("folder:")
        for folder in self.folders():
            if folder.id == name:
                return folder
        raise NotFound(f"There is no folder {name!r}. `lorelog folders list` shows their ids.")

    def attach_folder(self, name: str, path: str) -> FolderState:
        folder, place = self._folder(name), _existing_folder(path)
        if (other := followed.folder_at(self._store.config, place)) not in (None, folder.id):
            raise LorelogError(f"{place} is already followed as {other}. Run `lorelog folders remove {other}` first.")
        with config.editing(self._home, "folders", folder.id) as table:
            table["path"] = str(place)
        return self._folder(folder.id)

    def remove_folder(self, name: str) -> FolderState:
        """Stop following it. Its documents stay."""
        folder = self._folder(name)
        with config.editing(self._home, "folders") as table:
            table.pop(folder.id, None)
        return msgspec.structs.replace(folder, path=None)

    def mail_accounts(self) -> Sequence[MailState]:
        settings = self._store.config
        accounts = {name: imap.account(name, table) for name, table in settings.mail.items()}
        states = [MailState(name, account.host, account.user) for name, account in accounts.items()]
        return states + [MailState(path, "Maildir", "") for path in settings.maildirs]

    def add_mail(self, name: str, account: imap.Account, password: str | None = None) -> None:
        if password is not None:
            import keyring

            try:
                keyring.set_password(imap.KEYRING_SERVICE, name, password)
            except keyring.errors.KeyringError:
                step = "Use --password-env or --password-command."
                raise LorelogError(f"This computer has no keyring for the password. {step}") from None
        with config.editing(self._home, "mail", name) as table:
            table.clear()
            table.update(msgspec.json.decode(msgspec.json.encode(account)))

    def remove_mail(self, name: str) -> None:
        """Stop following it. Its mails stay."""
        settings = self._store.config
        if name not in (*settings.mail, *settings.maildirs):
            raise NotFound(f"There is no mail account {name!r}. `lorelog mail list` shows them.")
        with config.editing(self._home) as table:
            if name in settings.maildirs:
                table["maildirs"].remove(name)
                return
            del table["mail"][name]
        if not {"password_env", "password_command"} & settings.mail[name].keys():
            import keyring

            with suppress(keyring.errors.KeyringError):
                keyring.delete_password(imap.KEYRING_SERVICE, name)
