"""What an HTTP request passes before the protocol sees it: Host, Origin, token and rate."""

import ipaddress
import logging
import math
import re
import time
from collections import defaultdict
from collections.abc import Iterable

from mcp import types
from starlette.requests import Request
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Receive, Scope, Send

from lorelog.eventlog.errors import BadRequest, LorelogError
from lorelog.tools.archive.tokens import Tokens

PATH = "/mcp"
# The key under which a request that passed has its client's name.
CLIENT = "lorelog.client"
_AUTHORITY = r"(?:\[([0-9a-f:.]+)\]|([a-z0-9_-]+(?:\.[a-z0-9_-]+)*)\.?)(?::\d{1,5})?"
_LOOPBACK = ("localhost", "127.0.0.1", "::1")


def _name_in(authority: str) -> str | None:
    """Without the port, which a tunnel changes."""
    found = re.fullmatch(_AUTHORITY, authority.lower())
    return (found[1] or found[2]) if found else None


def host_name(given: str) -> str:
    """From a name, an IP address, or the link that a tunnel printed."""
    try:
        return str(ipaddress.ip_address(given))
    except ValueError:
        if name := _name_in(re.sub(r"(?i)^https?://", "", given).partition("/")[0]):
            return name
    raise BadRequest(f"{given!r} is not a host name. Give the whole name in ASCII, such as memory.example.org.")


class _Allowance:
    """So many requests a minute, which may all come at once."""

    def __init__(self, rate: int) -> None:
        self._rate, self._left, self._counted = rate, float(rate), time.monotonic()

    def take(self) -> int:
        """Zero if there was one to take, and otherwise the seconds until there is."""
        now = time.monotonic()
        self._left, self._counted = min(self._left + (now - self._counted) * self._rate / 60, self._rate), now
        if self._left < 1:
            return math.ceil((1 - self._left) * 60 / self._rate)
        self._left -= 1
        return 0


class _Refusal(Exception):
    def __init__(self, status: int, text: str, headers: dict[str, str] | None = None) -> None:
        error = {"code": types.INVALID_REQUEST, "message": text}
        self.response = JSONResponse({"jsonrpc": "2.0", "id": None, "error": error}, status, headers)


class Gate:
    def __init__(self, app: ASGIApp, tokens: Tokens, hosts: Iterable[str], rate: int) -> None:
        self._app = app
        self._tokens = tokens
        self._hosts = set(hosts)
        self._rate = rate
        # Behind a tunnel all come from one address, so those without a token share an allowance, under None.
        self._allowances = defaultdict[str | None, _Allowance](lambda: _Allowance(rate))

    def _check_names(self, request: Request) -> None:
        """Any site in the user's browser can reach a loopback port, also under a name of its own."""
        host = ",".join(request.headers.getlist("host")).lower()
        if (name := _name_in(host)) not in (*_LOOPBACK, *self._hosts):
            step = f"If it is your tunnel's, start the server with --allow-host {name or 'NAME'}."
            raise _Refusal(421, f"This server does not answer to that host name. {step}")
        own = {f"{request.scope['scheme']}://{host}", f"https://{host}", *(f"https://{one}" for one in self._hosts)}
        if not own.issuperset(origin.lower() for origin in request.headers.getlist("origin")):
            raise _Refusal(403, "This request came from another site.")

    def _client(self, request: Request) -> str:
        scheme, _, token = request.headers.get("authorization", "").partition(" ")
        try:
            client = self._tokens.client_of(token.strip()) if scheme.lower() == "bearer" else None
        except LorelogError as error:  # it names a path, which is not for strangers
            logging.getLogger("lorelog.mcp").error("%s", error)
            raise _Refusal(503, "The server cannot read its tokens. `lorelog tokens list` says why.") from None
        if wait := self._allowances[client and client.lower()].take():
            text = f"That is more than {self._rate} requests a minute. Try again in {wait} s."
            raise _Refusal(429, text, {"Retry-After": str(wait)})
        if client is None:
            cause = "That token is unknown or revoked." if token else "Send `Authorization: Bearer TOKEN`."
            challenge = {"WWW-Authenticate": 'Bearer error="invalid_token"' if token else "Bearer"}
            raise _Refusal(401, f"{cause} `lorelog tokens add NAME` makes one.", challenge)
        return client

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        request = Request(scope)
        try:
            self._check_names(request)
            # Before the token: a client that looks for OAuth's documents must learn that there are none.
            if scope["path"].rstrip("/") != PATH:
                raise _Refusal(404, f"The MCP endpoint is {PATH}.")
            client = self._client(request)
        except _Refusal as refusal:
            await refusal.response(scope, receive, send)
        else:
            await self._app({**scope, CLIENT: client}, receive, send)
