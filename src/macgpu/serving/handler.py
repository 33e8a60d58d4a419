"""Answer one request. Without a valid token nothing is given away, not even which files exist."""

import base64
import ipaddress
import re
import time
from contextlib import suppress
from http import HTTPStatus
from typing import BinaryIO
from urllib.parse import unquote

from aiohttp import hdrs, web

from macgpu.channel import Channel, layout
from macgpu.errors import MacgpuError
from macgpu.serving import responses
from macgpu.serving.connections import Connections, Log
from macgpu.serving.plain_files import open_plain_file
from macgpu.serving.tokens import TokenStore
from macgpu_doctor.core.access import is_loopback
from macgpu_doctor.core.conda_settings import CHANNEL

MOUNT = f"/{CHANNEL}/"
_TOKEN_PREFIX = re.compile(r"/t/([^/]+)(.*)", re.DOTALL)
_COMMON_HEADERS = {
    hdrs.CACHE_CONTROL: "private, no-cache",
    hdrs.SERVER: CHANNEL,
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
}
# A token put in the wrong place, or mistyped, is still nearly a token.
_SECRET_LIKE = re.compile(r"(?<=/t/)[^/]+|mg-[0-9a-z]{8,}|[0-9a-f]{20,}", re.IGNORECASE)
_NOT_PLAIN = re.compile(r"[^!-~]")
# One text for a missing, revoked or expired token, so that the answer does not tell which it was.
_ADVICE = {
    HTTPStatus.UNAUTHORIZED: "Sign in with your name and token, or ask the channel's owner for a new token.\n"
}


class _RefusalError(Exception):
    """An answer other than a file. Keywords are headers, with `_` for `-`."""

    def __init__(self, status: HTTPStatus, **headers: str) -> None:
        named = {name.replace("_", "-"): value for name, value in headers.items()}
        text = f"{status.value} {status.phrase}\n{_ADVICE.get(status, '')}"
        self.response = web.Response(status=status, text=text, headers=named)


class ChannelHandler:
    """Handles each request, and writes one line about it to `log`."""

    def __init__(self, channel: Channel, log: Log, connections: Connections) -> None:
        self._root = channel.root
        self._tokens = TokenStore(channel)
        self._log = log
        self._connections = connections

    async def __call__(self, request: web.BaseRequest) -> web.StreamResponse:
        path, path_token = _split_token(unquote(request.rel_url.raw_path))
        holder, connection = None, self._connections.of(request)
        on_progress = connection.note_progress if connection else lambda: None
        try:
            holder = self._identify(request, path_token)
            on_progress()
            name = _requested_file(request, path)
            file = self._open(name)
        except _RefusalError as refusal:
            return self._finish(request, holder, path, refusal.response)
        with file:
            response, part = responses.describe(request, file, name)
            self._finish(request, holder, path, response)
            try:
                await responses.send(request, response, file, part, on_progress)
            except ConnectionError:
                response.force_close()
        return response

    def _identify(self, request: web.BaseRequest, path_token: str) -> str:
        """The token's name. Either credential will do: .netrc may hold an old one beside a good URL."""
        login, password = _basic_credential(request)
        try:
            holder = self._tokens.holder(password, login) or self._tokens.holder(path_token)
        except (MacgpuError, OSError) as error:
            self._log(f"Refusing every request, because the tokens cannot be read: {error}")
            raise _RefusalError(HTTPStatus.SERVICE_UNAVAILABLE) from error
        if holder is None:
            raise _RefusalError(HTTPStatus.UNAUTHORIZED, WWW_Authenticate=f'Basic realm="{CHANNEL}"')
        return holder

    def _open(self, name: str) -> BinaryIO:
        try:
            file = open_plain_file(self._root, name)
        except OSError as error:
            self._log(f"Cannot read {_loggable(name)}: {error.strerror}")
            raise _RefusalError(HTTPStatus.SERVICE_UNAVAILABLE) from error
        if file is None:
            raise _RefusalError(HTTPStatus.NOT_FOUND)
        return file

    def _finish(
        self, request: web.BaseRequest, holder: str | None, path: str, response: web.StreamResponse
    ) -> web.StreamResponse:
        """Add the headers that every answer has, and log it."""
        response.headers.update(_COMMON_HEADERS)
        now = time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime())
        asked = f"{_loggable(request.method)} {_loggable(path)}"
        self._log(f"{now} {_client_address(request)} {holder or '-'} {asked} {response.status}")
        return response


def _client_address(request: web.BaseRequest) -> str:
    """A proxy on this machine may name the client. It puts that address last, after any that it was sent."""
    if request.remote and is_loopback(request.remote):
        forwarded = ",".join(request.headers.getall(hdrs.X_FORWARDED_FOR, [])).rpartition(",")[2]
        with suppress(ValueError):
            return str(ipaddress.ip_address(forwarded.partition("%")[0].strip()))
    return request.remote or "-"


def _split_token(path: str) -> tuple[str, str]:
    """A path without conda's /t/TOKEN prefix, and the token."""
    match = _TOKEN_PREFIX.fullmatch(path)
    return (match[2], match[1]) if match else (path, "")


def _basic_credential(request: web.BaseRequest) -> tuple[str, str]:
    """aiohttp's own decoder belongs to BasicAuth, which it has deprecated and will remove in 4.0."""
    scheme, _, encoded = request.headers.get(hdrs.AUTHORIZATION, "").partition(" ")
    try:
        decoded = base64.b64decode(encoded).decode() if scheme.lower() == "basic" else ""
    except ValueError:
        decoded = ""
    login, _, password = decoded.partition(":")
    return login, password


def _requested_file(request: web.BaseRequest, path: str) -> str:
    if request.method not in (hdrs.METH_GET, hdrs.METH_HEAD):
        raise _RefusalError(HTTPStatus.METHOD_NOT_ALLOWED, Allow="GET, HEAD")
    # Relative redirects keep a token prefix, or a proxy's, without repeating it.
    if path in ("/", MOUNT.rstrip("/")):
        raise _RefusalError(HTTPStatus.FOUND, Location=f"{CHANNEL}/")
    name = path.removeprefix(MOUNT) or layout.PAGE
    if not path.startswith(MOUNT) or not layout.is_public(name):
        raise _RefusalError(HTTPStatus.NOT_FOUND)
    return name


def _loggable(text: str) -> str:
    return _NOT_PLAIN.sub("?", _SECRET_LIKE.sub("***", text))[:300] or "/"
