"""Serving the page to this computer's user, and to nobody else."""

import hmac
import secrets
import socket
import threading
import webbrowser
from collections.abc import Callable
from contextlib import suppress

import uvicorn
from starlette.datastructures import MutableHeaders
from starlette.requests import Request
from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from lorelog.eventlog.errors import LorelogError, cause_of
from lorelog.tools.archive.facade import Archive
from lorelog.tools.home.layout import Home
from lorelog.tools.web import routes

MAX_REQUEST_BYTES = 1 << 20
_HEADERS = {
    "content-security-policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
        "form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
    ),
    "x-content-type-options": "nosniff",
    "x-dns-prefetch-control": "off",
    "referrer-policy": "same-origin",
    "cross-origin-resource-policy": "same-origin",
    "cross-origin-opener-policy": "same-origin",
    "cache-control": "no-store",
}


class Guard:
    """Other sites in the same browser can reach a loopback port. The token, Host and Origin keep them out."""

    def __init__(self, app: ASGIApp, token: str, port: int) -> None:
        self.app = app
        self.token = token
        self.cookie = f"lorelog-{port}"
        self.hosts = (f"127.0.0.1:{port}", f"localhost:{port}")

    def _is_token(self, given: str | None) -> bool:
        return hmac.compare_digest((given or "").encode("utf-8", "replace"), self.token.encode())

    def _refusal(self, request: Request) -> str | None:
        host, origin, length = (request.headers.get(name) for name in ("host", "origin", "content-length"))
        if host not in self.hosts:
            return "This page answers only at the address that `lorelog web` printed."
        if origin != f"http://{host}" and (origin is not None or request.method not in ("GET", "HEAD")):
            return "This request came from another site."
        if request.headers.get("sec-fetch-site") in ("cross-site", "same-site") and "token" not in request.query_params:
            return "This request came from another site."
        if not (self._is_token(request.query_params.get("token")) or self._is_token(request.cookies.get(self.cookie))):
            return "Open the link that `lorelog web` printed: it holds the key to this page."
        is_form = request.method == "POST" and request.url.path != routes.UPLOAD
        if is_form and not (length and length.isdigit() and int(length) <= MAX_REQUEST_BYTES):
            return "The request is too large."
        return None

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        request = Request(scope)
        refusal = self._refusal(request)

        async def send_guarded(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                for name, value in _HEADERS.items():
                    headers.setdefault(name, value)
                if refusal is None and "token" in request.query_params:
                    headers.append("set-cookie", f"{self.cookie}={self.token}; HttpOnly; SameSite=Strict; Path=/")
            await send(message)

        await (PlainTextResponse(refusal, 403) if refusal else self.app)(scope, receive, send_guarded)


def serve(home: Home, port: int, announce: Callable[[str], object], *, open_browser: bool) -> None:
    try:
        listener = socket.create_server(("127.0.0.1", port))
    except OSError as error:
        cause = cause_of(error).partition(" (while")[0]
        raise LorelogError(f"Port {port} cannot be used: {cause}. Leave --port out to get a free one.") from None
    port, token = listener.getsockname()[1], secrets.token_urlsafe(32)
    link = f"http://127.0.0.1:{port}/?token={token}"
    with Archive(home.path) as archive, suppress(KeyboardInterrupt):
        app = Guard(routes.application(archive), token, port)
        announce(f"lorelog is at {link}\nThe link is private to you. Press Ctrl+C to stop.")
        if open_browser:
            threading.Thread(target=webbrowser.open, args=(link,), daemon=True).start()
        # No access log: it would hold the token and every query.
        quiet = uvicorn.Config(app, access_log=False, log_level="error", lifespan="off", ws="none", server_header=False)
        uvicorn.Server(quiet).run([listener])
