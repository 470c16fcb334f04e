"""Serving many clients from one process, over Streamable HTTP."""

import ipaddress
import socket
import ssl
from collections.abc import Callable, Sequence
from contextlib import closing, suppress

import anyio
import msgspec
import uvicorn
from mcp.server.streamable_http_manager import StreamableHTTPSessionManager

from lorelog.eventlog.errors import BadRequest, LorelogError, cause_of
from lorelog.tools.archive.facade import Archive
from lorelog.tools.capture.guest import Guest
from lorelog.tools.home.layout import Home
from lorelog.tools.mcp import gate
from lorelog.tools.mcp.server import Context, build

MAX_REQUEST_BYTES = 1 << 20
# Several windows may share a token.
CALLS_AT_ONCE = 4
_Address = ipaddress.IPv4Address | ipaddress.IPv6Address


class Settings(msgspec.Struct, frozen=True):
    """`hosts` are the names that it answers to besides its address. `rate` is in requests a minute for each client."""

    listen: str
    port: int
    hosts: Sequence[str]
    certificate: str | None
    key: str | None
    rate: int


def _address(settings: Settings) -> _Address:
    try:
        address = ipaddress.ip_address("127.0.0.1" if settings.listen == "localhost" else settings.listen)
    except ValueError:
        raise BadRequest(f"--listen takes an IP address of this computer, and {settings.listen!r} is none.") from None
    if not address.is_loopback and not settings.certificate:
        step = "Add --tls-cert and --tls-key, or stay on loopback and use a tunnel."
        raise BadRequest(f"Other computers can reach {address}, so it needs TLS. {step}")
    if address.is_unspecified and not settings.hosts:
        raise BadRequest(f"No client asks for the host {address}. Add --allow-host with the name that they use.")
    return address


def _check_tls(settings: Settings) -> None:
    def refuse_to_ask() -> str:
        raise LorelogError("The TLS key has a passphrase. Give a copy without one, which only you can read.")

    if settings.key and not settings.certificate:
        raise BadRequest("--tls-key needs --tls-cert.")
    if settings.certificate:
        try:
            ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER).load_cert_chain(settings.certificate, settings.key, refuse_to_ask)
        except OSError as error:
            cause = getattr(error, "reason", None) or error.strerror
            step = "Give a certificate with --tls-cert and its own key with --tls-key, both in PEM."
            raise LorelogError(f"The TLS certificate cannot be used ({cause}). {step}") from None


def _listener(address: _Address, port: int) -> socket.socket:
    try:
        return socket.create_server(
            (str(address), port), family=socket.AF_INET6 if address.version == 6 else socket.AF_INET
        )
    except OSError as error:
        cause = cause_of(error).partition(" (while")[0]
        raise LorelogError(f"Port {port} of {address} cannot be used: {cause}. Check --port and --listen.") from None


def _client_of(context: Context) -> str:
    assert context.request is not None
    return str(context.request.scope[gate.CLIENT])


async def _run(manager: StreamableHTTPSessionManager, server: uvicorn.Server, listener: socket.socket) -> None:
    async with manager.run():
        # uvicorn raises a signal again once it has stopped, and the manager would wrap that in a group.
        with suppress(SystemExit, KeyboardInterrupt):
            await server.serve([listener])


def serve(home: Home, settings: Settings, announce: Callable[[str], object]) -> None:
    address, hosts = _address(settings), [*map(gate.host_name, settings.hosts)]
    _check_tls(settings)
    with Archive(home.path) as archive, _listener(address, settings.port) as listener, closing(Guest(home)) as guest:
        manager = StreamableHTTPSessionManager(
            build(home, guest, _client_of, at_once=CALLS_AT_ONCE),
            json_response=True,
            stateless=True,
            max_request_body_size=MAX_REQUEST_BYTES,
        )
        config = uvicorn.Config(
            gate.Gate(manager.handle_request, archive.tokens, [*hosts, str(address)], settings.rate),
            ssl_certfile=settings.certificate,
            ssl_keyfile=settings.key,
            proxy_headers=False,
            access_log=False,
            log_level="error",
            lifespan="off",
            ws="none",
            server_header=False,
            timeout_graceful_shutdown=5,
        )
        name = hosts[0] if address.is_unspecified else str(address)
        place = f"{f'[{name}]' if ':' in name else name}:{listener.getsockname()[1]}"
        step = "" if archive.tokens.list() else "No client can come in until `lorelog tokens add NAME` makes a token. "
        announce(f"lorelog serves MCP at http{'s' if config.is_ssl else ''}://{place}{gate.PATH}")
        announce(f"{step}Press Ctrl+C to stop.")
        with suppress(KeyboardInterrupt):
            anyio.run(_run, manager, uvicorn.Server(config), listener)
