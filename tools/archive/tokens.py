"""Bearer tokens for `lorelog mcp --http`. Each stands for one client, and so for that client's share."""

import hmac
import re
import secrets
from collections.abc import Sequence
from datetime import UTC, datetime
from hashlib import sha256

import msgspec

from lorelog.eventlog import files, locks
from lorelog.eventlog.errors import BadRequest, LorelogError, NotFound
from lorelog.tools.home.store import Store

# What a client's name is made of.
NAME_CHARACTERS, LONGEST_NAME = r"\w .@/-", 60
_ID_LENGTH = 8


class Token(msgspec.Struct):
    id: str
    client: str
    created: datetime


class NewToken(Token):
    """The only place where the secret ever stands."""

    token: str


class _Stored(msgspec.Struct):
    sha256: str
    client: str
    created: datetime

    @property
    def shown(self) -> Token:
        return Token(self.sha256[:_ID_LENGTH], self.client, self.created)


def _hashed(token: str) -> str:
    """A token is 256 random bits, so it needs neither a salt nor a slow hash."""
    return sha256(token.encode("utf-8", "replace")).hexdigest()


class Tokens:
    """They are kept in `state/`, so that no backup or sync brings a revoked one back."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._path = store.home.state / "tokens.json"

    def _stored(self) -> Sequence[_Stored]:
        try:
            return msgspec.json.decode(files.read(self._path), type=tuple[_Stored, ...])
        except FileNotFoundError:
            return ()
        except (OSError, UnicodeDecodeError, msgspec.DecodeError) as error:
            raise LorelogError(f"{self._path} cannot be read: {error}. Remove it, and make new tokens.") from None

    def _check_user(self) -> None:
        if self._store.client is not None:
            raise LorelogError("Only the user makes and revokes tokens.")

    def list(self) -> Sequence[Token]:
        return [one.shown for one in self._stored()]

    def add(self, client: str) -> NewToken:
        self._check_user()
        if not re.fullmatch(f"[{NAME_CHARACTERS}]{{1,{LONGEST_NAME}}}", client) or client != client.strip():
            step = f"Use up to {LONGEST_NAME} letters, digits and `.@/-_`, such as phone."
            raise BadRequest(f"{client[:100]!r} is not a name for a client. {step}")
        token = f"lorelog_{secrets.token_hex(32)}"
        new = _Stored(_hashed(token), client, datetime.now(UTC).replace(microsecond=0))
        with self._store.writing(), locks.hold(self._store.home.lock("tokens")):
            files.replace(self._path, msgspec.json.encode([*self._stored(), new]))
        return NewToken(new.shown.id, client, new.created, token)

    def revoke(self, name: str) -> Sequence[Token]:
        """One token, by its id or as itself, or all those of a client."""
        self._check_user()
        with self._store.writing(), locks.hold(self._store.home.lock("tokens")):
            held = self._stored()
            gone = [one for one in held if name == one.shown.id or _hashed(name) == one.sha256]
            gone = gone or [one for one in held if one.client.lower() == name.lower()]
            if not gone:
                raise NotFound("No token has that id or client. `lorelog tokens list` shows them.")
            files.replace(self._path, msgspec.json.encode([one for one in held if one not in gone]))
        return [one.shown for one in gone]

    def client_of(self, token: str) -> str | None:
        """Read anew each time, so that a running server obeys a revocation at once."""
        given = _hashed(token).encode()
        return next((one.client for one in self._stored() if hmac.compare_digest(one.sha256.encode(), given)), None)
