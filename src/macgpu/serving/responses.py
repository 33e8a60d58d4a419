"""Answer a request for one file, with the conditions and ranges of RFC 9110.

aiohttp's FileResponse will not do: it ignores an entity tag in If-Range, so that a resumed download can mix
two files. It also follows symbolic links, and opens the file only after judging the conditions.
"""

import asyncio
import os
import re
import time
from collections.abc import Callable, Sequence
from email.utils import formatdate, mktime_tz, parsedate_tz
from http import HTTPStatus
from pathlib import Path
from typing import BinaryIO

from aiohttp import ETag, hdrs, web

_CONTENT_TYPES = {
    ".html": "text/html; charset=utf-8",
    ".json": "application/json",
    ".txt": "text/plain; charset=utf-8",
    ".yml": "text/plain; charset=utf-8",
}
_ONE_RANGE = re.compile(r"bytes=[ \t]*([0-9]{0,30})-([0-9]{0,30})", re.IGNORECASE)
_SMALLEST_PIECE, _LARGEST_TLS_PIECE, _LARGEST_PIECE = 64 * 1024, 256 * 1024, 4 * 1024 * 1024


def wanted_range(header: str, size: int) -> range | None:
    """The bytes that a Range header asks for: empty if the file has none of them, None for the whole file.

    As the RFC allows, a malformed header or a list of ranges is ignored.
    """
    match = _ONE_RANGE.fullmatch(header.strip())
    first, last = match.groups() if match else ("", "")
    if not first:
        return range(max(size - int(last), 0), size) if last else None
    if last and int(last) < int(first):
        return None
    return range(int(first), min(int(last) + 1, size) if last else size)


def _is_listed(tag: str, tags: Sequence[ETag], *, weak: bool) -> bool:
    return any(each.value in (tag, "*") and (weak or not each.is_weak) for each in tags)


def _date(request: web.BaseRequest, header: str) -> int | None:
    """A date that cannot be read counts as none. aiohttp's own properties fail on an enormous year."""
    try:
        date = parsedate_tz(request.headers.get(header, ""))
        return mktime_tz(date) if date else None
    except (ValueError, OverflowError):
        return None


def _unmet_condition(request: web.BaseRequest, tag: str, modified: int) -> HTTPStatus | None:
    if request.if_match is not None:
        if not _is_listed(tag, request.if_match, weak=False):
            return HTTPStatus.PRECONDITION_FAILED
    elif (since := _date(request, hdrs.IF_UNMODIFIED_SINCE)) is not None and modified > since:
        return HTTPStatus.PRECONDITION_FAILED
    if request.if_none_match is not None:
        if _is_listed(tag, request.if_none_match, weak=True):
            return HTTPStatus.NOT_MODIFIED
    elif (since := _date(request, hdrs.IF_MODIFIED_SINCE)) is not None and modified <= since:
        return HTTPStatus.NOT_MODIFIED
    return None


def describe(request: web.BaseRequest, file: BinaryIO, name: str) -> tuple[web.StreamResponse, range]:
    """The status and headers for an open file, and which of its bytes are to follow."""
    facts = os.fstat(file.fileno())
    size, modified = facts.st_size, int(facts.st_mtime)
    tag = f"{facts.st_ino:x}-{facts.st_mtime_ns:x}-{size:x}"  # HFS+ keeps whole seconds; the inode helps.
    validators = {hdrs.ETAG: f'"{tag}"', hdrs.LAST_MODIFIED: formatdate(modified, usegmt=True)}
    if status := _unmet_condition(request, tag, modified):
        return web.Response(status=status, headers=validators), range(0)

    part = None
    same_file = request.headers.get(hdrs.IF_RANGE) in (None, *validators.values())
    if request.method == hdrs.METH_GET and same_file:
        part = wanted_range(request.headers.get(hdrs.RANGE, ""), size)
    if part is not None and not part:
        status = HTTPStatus.REQUESTED_RANGE_NOT_SATISFIABLE
        return web.Response(status=status, headers={hdrs.CONTENT_RANGE: f"bytes */{size}"}), range(0)

    response = web.StreamResponse(headers=validators)
    response.headers[hdrs.ACCEPT_RANGES] = "bytes"
    response.headers[hdrs.CONTENT_TYPE] = _CONTENT_TYPES.get(Path(name).suffix, "application/octet-stream")
    if part:
        response.set_status(HTTPStatus.PARTIAL_CONTENT)
        response.headers[hdrs.CONTENT_RANGE] = f"bytes {part.start}-{part.stop - 1}/{size}"
    part = part or range(size)
    response.content_length = len(part)
    return response, part if request.method == hdrs.METH_GET else range(0)


async def send(
    request: web.BaseRequest,
    response: web.StreamResponse,
    file: BinaryIO,
    part: range,
    on_progress: Callable[[], None],
) -> None:
    """Send the headers, then `part` of the file. Raises ConnectionError if the client leaves.

    Pieces grow while each takes under a second: large ones are cheap, and small ones show that a slow
    client is still there.
    """
    await response.prepare(request)
    sent_quickly, largest = 0, _LARGEST_TLS_PIECE if request.secure else _LARGEST_PIECE
    while part:
        size = min(max(sent_quickly // 4, _SMALLEST_PIECE), largest)
        piece, started = part[:size], time.monotonic()
        if await _send_piece(request, response, file, piece) < len(piece):
            response.force_close()  # The file has been cut. This tells the client that its copy is not whole.
            return
        on_progress()
        part = part[size:]
        sent_quickly = sent_quickly + size if time.monotonic() - started < 1 else 0


async def _send_piece(
    request: web.BaseRequest, response: web.StreamResponse, file: BinaryIO, piece: range
) -> int:
    loop, transport = asyncio.get_running_loop(), request.transport
    if transport is None or transport.is_closing():
        raise ConnectionResetError
    if not request.secure:
        return await loop.sendfile(transport, file, piece.start, len(piece))
    data = await loop.run_in_executor(None, os.pread, file.fileno(), len(piece), piece.start)
    await response.write(data)
    return len(data)
