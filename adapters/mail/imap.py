"""IMAP, strictly read-only: folders are opened with EXAMINE and mails fetched with PEEK, over verified TLS."""

import os
import subprocess
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from typing import Any

import msgspec

from lorelog.adapters.mail import inventory
from lorelog.adapters.mail.mailbox import Mailbox
from lorelog.adapters.mail.message import MAX_BYTES
from lorelog.adapters.original import Original, Skipped
from lorelog.adapters.reading import records
from lorelog.eventlog import refs
from lorelog.eventlog.errors import Unreadable
from lorelog.eventlog.events import Event

KEYRING_SERVICE = "lorelog"
_ATTEMPTS = 3
_FETCH_BYTES = 16 << 20
_UIDS_AT_ONCE = 50_000  # imaplib refuses an answer of more than a million bytes
_LEFT_OUT = {b"\\noselect", b"\\nonexistent", b"\\junk", b"\\trash", b"\\drafts"}


class Account(msgspec.Struct, frozen=True, omit_defaults=True, forbid_unknown_fields=True):
    """Says where the secret is, and never holds it."""

    host: str
    user: str
    port: int = 993
    starttls: bool = False
    oauth: bool = False
    password_env: str = ""
    password_command: str = ""
    ca_file: str = ""
    folders: tuple[str, ...] = ()


class _Folders(msgspec.Struct):
    folders: dict[str, dict[int, str]] = {}  # for each folder and UIDVALIDITY, the ref of each UID


class _Fetched(msgspec.Struct, rename={"size": "RFC822.SIZE", "body": "BODY[]", "received": "INTERNALDATE"}):
    uid: int
    size: int = 0
    body: bytes | msgspec.UnsetType | None = msgspec.UNSET
    received: datetime | None = None


def account(name: str, settings: Mapping[str, object]) -> Account:
    try:
        return msgspec.convert(settings, Account)
    except msgspec.ValidationError as error:
        raise Unreadable(f"[mail.{name}] in config.toml is wrong: {error}") from None


def _secret(name: str, account: Account) -> str:
    if account.password_env:
        if not (secret := os.environ.get(account.password_env)):
            raise Unreadable(f"the environment variable {account.password_env} is not set")
        return secret
    if command := account.password_command:
        try:
            # The user's own command line, from their config: nothing from a mail or a server goes into it.
            done = subprocess.run(command, shell=True, capture_output=True, text=True, timeout=120, check=True)
        except subprocess.SubprocessError as error:
            raise Unreadable(f"the password command failed ({getattr(error, 'returncode', 'timed out')})") from None
        return done.stdout.partition("\n")[0]
    import keyring

    with suppress(keyring.errors.KeyringError):
        if secret := keyring.get_password(KEYRING_SERVICE, name):
            return secret
    raise Unreadable(f"the system keyring has no password for {name}. Run `lorelog mail add` again")


@contextmanager
def _connected(account: Account, secret: str) -> Iterator[Any]:
    import ssl

    from imapclient import IMAPClient, exceptions

    context = ssl.create_default_context(cafile=os.path.expanduser(account.ca_file) or None)
    try:
        client = IMAPClient(account.host, account.port, ssl=not account.starttls, ssl_context=context, timeout=60)
        if account.starttls:
            client.starttls(context)
    except ssl.SSLCertVerificationError as error:
        cause = f"the certificate of {account.host} is not trusted ({error.verify_message}); see --ca-file"
        raise Unreadable(cause) from None
    client.normalise_times = False
    try:
        if account.oauth:
            client.oauth2_login(account.user, secret)
        elif secret.isascii():
            client.login(account.user, secret)
        else:
            client.plain_login(account.user, secret)
        yield client
    except exceptions.LoginError:
        raise Unreadable(f"{account.host} refused the login of {account.user}. Check the password or token") from None
    finally:
        with suppress(OSError, exceptions.IMAPClientError):
            client.logout()


def _uids(client: Any, count: int | None) -> list[int]:
    """Asked for in ranges of UIDs, which leave no gap when another client deletes mail meanwhile."""
    if count == 0:
        return []
    # Searching for a sequence number gives that mail's UID.
    starts = [1, *(uid for at in range(_UIDS_AT_ONCE, count or 0, _UIDS_AT_ONCE) for uid in client.search(str(at)))]
    if len(starts) == 1:
        return list(client.search("ALL"))
    ranges = zip(starts, [*starts[1:], "*"], strict=True)
    return sorted({uid for first, last in ranges for uid in client.search(f"UID {first}:{last}")})


class _Reader:
    def __init__(self, original: Original, name: str, account: Account) -> None:
        self.original = original
        self.account = account
        self.mailbox = Mailbox(original, name)
        self.folders = original.remembered(_Folders).folders
        if original.rereads:
            self.folders.clear()

    def present(self) -> set[str]:
        return {ref for mails in self.folders.values() for ref in mails.values()}

    def _names(self, client: Any) -> list[str]:
        listed = [(name, {flag.lower() for flag in flags}) for flags, _, name in client.list_folders()]
        # Gmail shows each mail under every label, and once in "All Mail".
        everything = [name for name, flags in listed if b"\\all" in flags and client.has_capability("X-GM-EXT-1")]
        return list(self.account.folders) or everything or [name for name, flags in listed if not flags & _LEFT_OUT]

    def _fetch(self, client: Any, uids: list[int], *parts: str) -> Iterator[_Fetched]:
        answers = sorted(client.fetch(uids, parts).items())
        named = ({"uid": uid} | {name.decode("latin-1"): part for name, part in one.items()} for uid, one in answers)
        return records.each(self.original, named, _Fetched)

    def read(self, client: Any) -> Iterator[Event]:
        seen = set()
        for name in self._names(client):
            selected = client.select_folder(name, readonly=True)
            seen.add(key := refs.short_id(name, selected.get(b"UIDVALIDITY")))
            uids, before = _uids(client, selected.get(b"EXISTS")), self.folders.get(key, {})
            held = self.folders[key] = {uid: before[uid] for uid in uids if uid in before}
            for run in self._runs(client, [uid for uid in uids if uid not in held]):
                for mail in self._fetch(client, run, "BODY.PEEK[]", "INTERNALDATE"):
                    received = mail.received or datetime.now(UTC)
                    if mail.body is None:
                        self.original.refuse(f"the server has no text for mail {mail.uid}")
                    elif mail.body is not msgspec.UNSET and (event := self.mailbox.read(mail.body, received)):
                        held[mail.uid] = event.ref
                        yield event
        for key in self.folders.keys() - seen:
            del self.folders[key]

    def _runs(self, client: Any, uids: list[int]) -> Iterator[list[int]]:
        for start in range(0, len(uids), 200):
            run, total = [], 0
            for mail in self._fetch(client, uids[start : start + 200], "RFC822.SIZE"):
                if mail.size > MAX_BYTES:
                    self.original.problem(
                        f"mail {mail.uid} is over the limit of {MAX_BYTES >> 20} MB, and was skipped", kind=Skipped
                    )
                    continue
                run.append(mail.uid)
                if (total := total + mail.size) > _FETCH_BYTES:
                    yield run
                    run, total = [], 0
            if run:
                yield run


def read(original: Original, name: str, settings: Mapping[str, object]) -> Iterator[Event]:
    from imapclient.exceptions import IMAPClientError

    login = account(name, settings)
    reader, secret = _Reader(original, name, login), _secret(name, login)
    held, failure = reader.present(), None
    for _ in range(_ATTEMPTS):
        try:
            with _connected(login, secret) as client:
                yield from reader.read(client)
                if not reader.present().issuperset(original.remembered(inventory.Inventory).present):
                    yield from reader.read(client)  # it may have been moved into a folder that was already passed
            failure = None
            break
        except (OSError, IMAPClientError) as error:
            failure = str(error).replace(secret, "***") if secret else str(error)
    original.unchanged += len(held & reader.present())
    if failure is not None:
        cause = f"{login.host} could not be read to the end ({failure}). The next import goes on from here"
        original.problem(cause, fatal=True)
    inventory.update(original, reader.present(), complete=failure is None, borrowed=reader.mailbox.borrowed)
