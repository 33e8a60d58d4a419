"""repodata.json, with the records that conda-index would write.

Its `info` has two more keys, which clients ignore. One is a stamp that names the catalog it was made from, so
that a catalog which is older than the index can be told from an index that was altered. The other keeps the
records of the removed files, so that their hashes outlast even both copies of the catalog.
"""

import json
import re
from collections.abc import Iterable, Mapping
from typing import Any

from macgpu.channel.storage.entries import Entry

STAMP_KEY = "macgpu_catalog"
REMOVED_KEY = "macgpu_removed"
_STAMP = re.compile(rf'"{STAMP_KEY}":\s*"([0-9a-f]+)"'.encode())

# Keys of a package's index.json that conda-index leaves out of its record.
_NOT_INDEXED = {
    "arch",
    "binstar",
    "has_prefix",
    "machine",
    "mtime",
    "operatingsystem",
    "platform",
    "requires_features",
    "target-triplet",
    "ucs",
}


def index_record(index: Mapping[str, Any], *, size: int, md5: str, sha256: str) -> dict[str, Any]:
    """The record of a package, from its info/index.json and the figures of its file."""
    record = {key: value for key, value in index.items() if key not in _NOT_INDEXED}
    return dict(sorted({**record, "md5": md5, "sha256": sha256, "size": size}.items()))


def index_document(subdir: str, entries: Iterable[Entry], stamp: str) -> dict[str, Any]:
    """A subdir's index. As on conda-forge, a yanked file has no record and is named under `removed`."""
    document: dict[str, Any] = {
        "info": {"subdir": subdir.rpartition("/")[2], **({STAMP_KEY: stamp} if stamp else {})},
        "packages": {},
        "packages.conda": {},
        "removed": [],
        "repodata_version": 1,
    }
    for entry in entries:
        if entry.subdir != subdir:
            continue
        if entry.yanked or entry.pruned:
            document["removed"].append(entry.filename)
            if stamp:
                document["info"].setdefault(REMOVED_KEY, {})[entry.filename] = entry.record
        else:
            section = "packages.conda" if entry.filename.endswith(".conda") else "packages"
            document[section][entry.filename] = entry.record
    return document


def encode_index(subdir: str, entries: Iterable[Entry], stamp: str = "") -> bytes:
    return json.dumps(index_document(subdir, entries, stamp), separators=(",", ":")).encode() + b"\n"


def stamp_in(start: bytes) -> str:
    """The stamp in the first bytes of an index. Empty if format 1 or 2, or another tool, wrote the index."""
    match = _STAMP.search(start)
    return match[1].decode() if match else ""


def indexed_records(document: Any) -> dict[str, Any]:
    """The records of a parsed index, by file name. Raises ValueError if it is no index."""
    try:
        return {**document["packages"], **document["packages.conda"]}
    except (KeyError, TypeError):
        raise ValueError("not an index") from None
