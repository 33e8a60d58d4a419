"""Run the channel's read-only server."""

import asyncio
import errno
import logging
import os
import signal
import socket
import ssl
from collections.abc import Callable
from pathlib import Path

from aiohttp import web

from macgpu.channel import Channel
from macgpu.errors import MacgpuError
from macgpu.serving.connections import IDLE_SECONDS, Connections, Log, listen, raise_descriptor_limit
from macgpu.serving.handler import MOUNT, ChannelHandler

SHUTDOWN_SECONDS = 2


class _LibraryLog(logging.Handler):
    """aiohttp's complaints quote the request, token and all. Only the kind of fault is passed on."""

    def __init__(self, log: Log) -> None:
        super().__init__()
        self._log = log

    def emit(self, record: logging.LogRecord) -> None:
        error = record.exc_info[1] if record.exc_info else None
        self._log(f"A request failed: {type(error).__name__ if error else 'unknown cause'}")


def tls_context(certificate: Path, key: Path) -> ssl.SSLContext:
    def no_passphrase() -> bytes:
        raise MacgpuError(
            f"The key {key} is protected by a passphrase.",
            "Make a copy without a passphrase (`openssl pkey -in KEY -out COPY`), and pass it to --key.",
        )

    context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    try:
        context.load_cert_chain(certificate, key, no_passphrase)
    except ssl.SSLError as error:
        mismatch = "MISMATCH" in (error.reason or "") or error.reason == "NO_CERTIFICATE_ASSIGNED"
        cause = "do not belong together" if mismatch else "are not a PEM certificate and a PEM key"
        raise MacgpuError(
            f"{certificate} and {key} {cause}.",
            "Pass the certificate chain to --cert, and its private key to --key.",
        ) from None
    return context


def serve(
    channel: Channel,
    host: str,
    port: int,
    tls: ssl.SSLContext | None,
    ready: Log,
    log: Log,
    reload_tls: Callable[[], ssl.SSLContext] | None = None,
) -> None:
    """Serve until SIGINT or SIGTERM. `ready` is given the channel's URL once it can be reached.

    SIGHUP never stops the server. After it, new connections get the context that `reload_tls` returns.
    """
    try:
        listeners = listen(host, port)
    except (OSError, UnicodeError) as error:
        raise _cannot_listen(host, port, error) from None
    url = f"{'https' if tls else 'http'}://{_name_in_url(host)}:{listeners[0].getsockname()[1]}{MOUNT}"
    try:
        asyncio.run(_Server(channel, tls, log).run(listeners, lambda: ready(url), reload_tls))
    finally:
        for listener in listeners:
            listener.close()


class _Server:
    def __init__(self, channel: Channel, tls: ssl.SSLContext | None, log: Log) -> None:
        self._tls, self._log = tls, log
        self._connections = Connections(raise_descriptor_limit(), log)
        self._handler = ChannelHandler(channel, log, self._connections)

    async def run(
        self,
        listeners: list[socket.socket],
        ready: Callable[[], None],
        reload_tls: Callable[[], ssl.SSLContext] | None,
    ) -> None:
        loop, stop = asyncio.get_running_loop(), asyncio.Event()
        for number in (signal.SIGINT, signal.SIGTERM):
            loop.add_signal_handler(number, stop.set)
        loop.add_signal_handler(signal.SIGHUP, self._reload, reload_tls)
        logger = logging.Logger(__name__, logging.WARNING)
        logger.addHandler(_LibraryLog(self._log))
        http = web.Server(self._handler, access_log=None, logger=logger, keepalive_timeout=IDLE_SECONDS)

        async def start(client: socket.socket) -> None:
            await loop.connect_accepted_socket(http, client, ssl=self._tls)

        jobs = [stop.wait(), self._connections.watch()]
        jobs += [self._connections.accept(listener, start) for listener in listeners]
        tasks = list(map(asyncio.ensure_future, jobs))
        ready()
        ended, running = await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
        for task in running:
            task.cancel()
        self._connections.drop_all()
        await http.shutdown(SHUTDOWN_SECONDS / 2)  # aiohttp waits twice.
        for task in ended:
            task.result()

    def _reload(self, reload_tls: Callable[[], ssl.SSLContext] | None) -> None:
        if reload_tls is None:
            self._log("Received SIGHUP. There is no certificate to reload, so the server continues.")
            return
        try:
            self._tls = reload_tls()
            self._log("Reloaded the certificate.")
        except (MacgpuError, OSError) as error:
            self._log(f"Keeping the old certificate: {error}")


def _name_in_url(host: str) -> str:
    if host in ("0.0.0.0", "::"):
        return socket.gethostname()
    return f"[{host}]" if ":" in host else host


def _cannot_listen(host: str, port: int, error: Exception) -> MacgpuError:
    number = getattr(error, "errno", None)
    if number in (errno.EADDRINUSE, errno.EACCES):
        cause, fix = os.strerror(number), "Choose another --port. Ports below 1024 may need root."
    else:
        cause = "this machine has no such address"
        fix = "Pass one of this machine's addresses to --host, or 0.0.0.0 to listen on all of them."
    return MacgpuError(f"Cannot listen on {host}, port {port}: {cause}.", fix)
