"""IMAP, strictly read-only: folders are opened with EXAMINE and mails fetched with PEEK, over verified TLS."""

import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from typing import Any

import msgspec

from lorelog.adapters.mail import inventory
from lorelog.adapters.original import Original
from lorelog.eventlog import refs
from lorelog.eventlog.errors import Unreadable
from lorelog.eventlog.events import Event

KEYRING_SERVICE = "lorelog"
_ATTEMPTS = 3
_FETCH_BYTES = 16 << 20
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
    if account.password_command:
        import subprocess

        try:
            # The user's own command line, from their config: nothing from a mail or a server goes into it.
            done = subprocess.run(
                account.password_command, shell=True, capture_output=True, text=True, timeout=120, check=True
            )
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

    import imapclient

    context = ssl.create_default_context(cafile=os.path.expanduser(account.ca_file) or None)
    try:
        client = imapclient.IMAPClient(
            account.host, account.port, ssl=not account.starttls, ssl_context=context, timeout=60
        )
        if account.starttls:
            client.starttls(context)
    except ssl.SSLCertVerificationError as error:
        raise Unreadable(
            f"the certificate of {account.host} is not trusted ({error.verify_message}); see --ca-file"
        ) from None
    client.normalise_times = False
    try:
        try:
            if account.oauth:
                client.oauth2_login(account.user, secret)
            elif secret.isascii():
                client.login(account.user, secret)
            else:
                client.plain_login(account.user, secret)
        except imapclient.exceptions.LoginError:
            raise Unreadable(
                f"{account.host} refused the login of {account.user}. Check the password or token"
            ) from None
        yield client
    finally:
        with suppress(OSError, imapclient.exceptions.IMAPClientError):
            client.logout()


class _Reader:
    def __init__(self, original: Original, name: str, account: Account) -> None:
        from lorelog.adapters.mail import message

        self.original = original
        self.account = account
        self.limit = message.MAX_BYTES
        self.mailbox = message.Mailbox(original, name)
        # For each folder and UIDVALIDITY, the ref of each UID.
        self.folders: dict[str, dict[int, str]] = original.carry.setdefault("folders", {})

    def present(self) -> set[str]:
        return {ref for mails in self.folders.values() for ref in mails.values()}

    def _names(self, client: Any) -> list[str]:
        listed = [(name, {flag.lower() for flag in flags}) for flags, _, name in client.list_folders()]
        # Gmail shows each mail under every label, and once in "All Mail".
        everything = [name for name, flags in listed if b"\\all" in flags and client.has_capability("X-GM-EXT-1")]
        return list(self.account.folders) or everything or [name for name, flags in listed if not flags & _LEFT_OUT]

    def read(self, client: Any) -> Iterator[Event]:
        seen = set()
        for name in self._names(client):
            selected = client.select_folder(name, readonly=True)
            seen.add(key := refs.short_id(name, selected[b"UIDVALIDITY"]))
            uids, before = client.search("ALL") if selected[b"EXISTS"] else [], self.folders.get(key, {})
            held = self.folders[key] = {uid: before[uid] for uid in uids if uid in before}
            for run in self._runs(client, [uid for uid in uids if uid not in held]):
                for uid, fetched in sorted(client.fetch(run, ["BODY.PEEK[]", "INTERNALDATE"]).items()):
                    if b"BODY[]" in fetched:
                        with self.original:
                            event = self.mailbox.read(
                                fetched[b"BODY[]"], fetched.get(b"INTERNALDATE") or datetime.now(UTC)
                            )
                            held[uid] = event.ref
                            yield event
        for key in self.folders.keys() - seen:
            del self.folders[key]

    def _runs(self, client: Any, uids: list[int]) -> Iterator[list[int]]:
        for start in range(0, len(uids), 200):
            run, total = [], 0
            for uid, fetched in sorted(client.fetch(uids[start : start + 200], ["RFC822.SIZE"]).items()):
                size = fetched.get(b"RFC822.SIZE", 0)
                if size > self.limit:
                    self.original.problem(
                        f"mail {uid} is larger than the limit of {self.limit >> 20} MB, and was skipped"
                    )
                    continue
                run.append(uid)
                if (total := total + size) > _FETCH_BYTES:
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
                if not set(original.carry.get("present", [])) <= reader.present():
                    yield from reader.read(client)  # it may have been moved into a folder that was already passed
        except (OSError, IMAPClientError) as error:
            failure = str(error).replace(secret, "***") if secret else str(error)
        else:
            failure = None
            break
    original.unchanged += len(held & reader.present())
    if failure is not None:
        original.problem(
            f"{login.host} could not be read to the end ({failure}). The next import goes on from here", fatal=True
        )
    yield from inventory.deletions(original, reader.present(), complete=failure is None)
