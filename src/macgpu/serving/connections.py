"""Accept connections, and drop those that are silent or have stalled, so that others always find room.

asyncio's own server accepts until the descriptors run out, and aiohttp sets no limit on a response.
"""

import asyncio
import errno
import resource
import socket
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import dataclass, field

from aiohttp import web

Log = Callable[[str], None]

SILENT_SECONDS = 15  # To show a valid token.
STALLED_SECONDS = 60  # To take the next piece of a file.
IDLE_SECONDS = 30  # Between two requests. aiohttp closes these.

_CROWDED_SILENT_SECONDS, _CROWDED_STALLED_SECONDS = 1, 3
_SECONDS_BETWEEN_NOTICES = 600
_DESCRIPTORS = 10240  # macOS's OPEN_MAX: it refuses a higher soft limit.
_SPARE_DESCRIPTORS = 32
_BACKLOG = 1024


def raise_descriptor_limit() -> int:
    """macOS starts a process with 256. Returns the limit that then holds."""
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    wanted = _DESCRIPTORS if hard == resource.RLIM_INFINITY else min(_DESCRIPTORS, hard)
    if soft == resource.RLIM_INFINITY:
        return wanted
    if soft < wanted:
        with suppress(ValueError, OSError):
            resource.setrlimit(resource.RLIMIT_NOFILE, (wanted, hard))
    return resource.getrlimit(resource.RLIMIT_NOFILE)[0]


def listen(host: str, port: int) -> list[socket.socket]:
    """A socket on each of the host's addresses that this machine has, all with one port."""
    listeners: list[socket.socket] = []
    for family, _, _, _, address in dict.fromkeys(socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)):
        try:
            place = (address[0], port, *address[2:])
            listeners.append(socket.create_server(place, family=family, backlog=_BACKLOG))
        except OSError as error:
            if error.errno not in (errno.EADDRNOTAVAIL, errno.EAFNOSUPPORT):
                raise
        else:
            listeners[-1].setblocking(False)
            port = listeners[-1].getsockname()[1]
    if not listeners:
        raise OSError(errno.EADDRNOTAVAIL, "no address")
    return listeners


@dataclass
class Connection:
    client: socket.socket
    has_token: bool = False
    last_progress: float = field(default_factory=time.monotonic)

    def note_progress(self) -> None:
        """Only a request with a valid token counts, and each piece of its answer."""
        self.has_token, self.last_progress = True, time.monotonic()

    def drop(self) -> None:
        """Whatever waits on the socket, a TLS handshake or a sendfile, then fails and closes it."""
        with suppress(OSError):
            self.client.shutdown(socket.SHUT_RDWR)


class Connections:
    """The open connections. Each may need two descriptors: its socket and a file."""

    def __init__(self, descriptors: int, log: Log) -> None:
        self._capacity = max((descriptors - _SPARE_DESCRIPTORS) // 2, 1)
        self._log = log
        self._open: dict[int, Connection] = {}
        self._starting: set[asyncio.Task[None]] = set()
        self._next_notice = 0.0

    def of(self, request: web.BaseRequest) -> Connection | None:
        client = request.get_extra_info("socket")
        return self._open.get(client.fileno()) if client else None

    async def accept(
        self, listener: socket.socket, start: Callable[[socket.socket], Awaitable[object]]
    ) -> None:
        """Hand each new client to `start`, for ever."""

        async def started(client: socket.socket) -> None:
            with suppress(OSError):  # A handshake that fails is the client's to report.
                await start(client)

        while True:
            await self._wait_for_room()
            try:
                client, _ = await asyncio.get_running_loop().sock_accept(listener)
            except ConnectionError:
                continue
            except OSError as error:
                self._notice(f"Cannot accept a connection: {error.strerror}.")
                await asyncio.sleep(0.1)
                continue
            self._open[client.fileno()] = Connection(client)
            task = asyncio.create_task(started(client))
            self._starting.add(task)
            task.add_done_callback(self._starting.discard)

    async def watch(self) -> None:
        while True:
            await asyncio.sleep(1)
            self._drop(self._quiet(SILENT_SECONDS, STALLED_SECONDS))

    def drop_all(self) -> None:
        for connection in self._open.values():
            connection.drop()

    async def _wait_for_room(self) -> None:
        """New clients wait in the kernel's queue meanwhile. Those with no token make room first."""
        while len(self._open) >= self._capacity:
            quiet = self._quiet(_CROWDED_SILENT_SECONDS, _CROWDED_STALLED_SECONDS)
            if len(self._open) >= self._capacity:
                silent = [connection for connection in quiet if not connection.has_token]
                self._drop(silent or quiet[: self._capacity // 10 + 1])
                await asyncio.sleep(0.05)

    def _quiet(self, silent: float, stalled: float) -> list[Connection]:
        """Those with no progress for so many seconds, the longest first. Also forgets the closed ones."""
        self._open = {number: each for number, each in self._open.items() if each.client.fileno() >= 0}
        now = time.monotonic()
        quiet = [
            c for c in self._open.values() if now - c.last_progress > (stalled if c.has_token else silent)
        ]
        return sorted(quiet, key=lambda connection: connection.last_progress)

    def _drop(self, connections: list[Connection]) -> None:
        for connection in connections:
            connection.drop()
        if connections:
            self._notice(
                f"Dropping silent or stalled connections: {len(self._open)} are open, "
                f"and there is room for {self._capacity}."
            )

    def _notice(self, line: str) -> None:
        if time.monotonic() >= self._next_notice:
            self._next_notice = time.monotonic() + _SECONDS_BETWEEN_NOTICES
            self._log(line)
