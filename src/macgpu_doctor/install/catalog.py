"""What `install` reads of macgpu-channel.json, in formats 1 to 3. See docs/internals/channel-format.md."""

from __future__ import absolute_import, unicode_literals

import json
import re

from macgpu_doctor.compat import TYPE_CHECKING, NamedTuple, is_text
from macgpu_doctor.core.errors import MacgpuError

if TYPE_CHECKING:
    from typing import Any  # noqa: F401

    from macgpu_doctor.install.curl import Source  # noqa: F401

CATALOG = "macgpu-channel.json"
NEWEST_FORMAT = 3

# These become paths on this machine, and arguments of a client.
_PACKAGE_PATH = re.compile(
    r"(?:frozen/)?(?:osx-64|noarch)/[A-Za-z0-9_][A-Za-z0-9_.+!-]*\.(?:conda|tar\.bz2)\Z"
)
_WORD = re.compile(r"[A-Za-z0-9_][A-Za-z0-9_.+!-]*\Z")
_ENVIRONMENT_FILE = re.compile(r"environments/([A-Za-z0-9_][A-Za-z0-9_.+-]*)\.yml\Z")

_PackageFields = NamedTuple(
    "_PackageFields",
    [
        ("path", str),
        ("record", "dict[str, Any]"),  # As the channel's index has it, with any patches.
        ("cuda", str),
        ("gpus", str),  # See core/gpu_coverage.py.
        ("withdrawal", str),  # Why it can no longer be installed. Empty if it can.
    ],
)


class Package(_PackageFields):
    __slots__ = ()

    @property
    def name(self):
        # type: () -> str
        return "{name}".format(**self.record)

    @property
    def version(self):
        # type: () -> str
        return "{version}".format(**self.record)

    @property
    def filename(self):
        # type: () -> str
        return self.path.rpartition("/")[2]

    @property
    def size(self):
        # type: () -> int
        return int(self.record["size"])


Lock = NamedTuple("Lock", [("environment", str), ("revision", int), ("packages", "list[Package]")])

# `builds` are the channel's own packages. `files` has the SHA-256 of each environment file, by its stem.
Catalog = NamedTuple(
    "Catalog",
    [
        ("builds", "list[Package]"),
        ("locks", "dict[str, Lock]"),
        ("files", "dict[str, str]"),
        ("micromamba", "Package | None"),
    ],
)


def _word(value):
    # type: (Any) -> str
    if not (is_text(value) and _WORD.match(value)):
        raise ValueError("a name or a version has a character that none can have")
    return "{}".format(value)


def _package(path, row, patched):
    # type: (str, dict[str, Any], dict[str, Any]) -> Package
    record = patched.get(path) or row["record"]
    if not _PACKAGE_PATH.match(path) or int(record["size"]) < 0:
        raise ValueError("the entry of {} is not valid".format(path))
    for key in ("name", "version", "build", "sha256"):
        _word(record[key])
    withdrawal = "deleted" if row.get("pruned") else ""
    if row.get("yank_reason") is not None:
        withdrawal = "yanked ({})".format(row["yank_reason"].rstrip("."))
    return Package(path, record, row.get("stack") or "", row.get("gpus") or "", withdrawal)


def _patched_records(source, rows):
    # type: (Source, dict[str, Any]) -> dict[str, Any]
    """The catalog has a patched package's record as it was built. The index has the result."""
    records = {}
    for subdir in {path.rpartition("/")[0] for path, row in rows.items() if row.get("patches")}:
        index = json.loads(source.read(subdir + "/repodata.json").decode("utf-8"))
        for section in ("packages", "packages.conda"):
            records.update({subdir + "/" + name: record for name, record in index[section].items()})
    return records


def _decode(source, document):
    # type: (Source, dict[str, Any]) -> Catalog
    if int(document["version"]) > NEWEST_FORMAT:
        raise MacgpuError(
            "{} is a channel of format {}, and this program knows format {}.".format(
                source.name, document["version"], NEWEST_FORMAT
            ),
            "Download macgpu-doctor.pyz from the channel again, or update macgpu.",
        )
    rows = dict(document["packages"])
    rows.update(document.get("frozen") or {})
    patched = _patched_records(source, rows)
    packages = {path: _package(path, row, patched) for path, row in rows.items()}
    locks = {
        _word(name): Lock(
            row["environment"], int(row.get("revision", 1)), [packages[p] for p in row["packages"]]
        )
        for name, row in (document.get("locks") or {}).items()
    }
    files = [(_ENVIRONMENT_FILE.match(path), sha256) for path, sha256 in document["extras"].items()]
    return Catalog(
        builds=[packages[path] for path in sorted(document["packages"])],
        locks=locks,
        files={match.group(1): sha256 for match, sha256 in files if match},
        micromamba=packages[document["micromamba"]] if document.get("micromamba") else None,
    )


def read_catalog(source):
    # type: (Source) -> Catalog
    data = source.read(CATALOG)
    try:
        return _decode(source, json.loads(data.decode("utf-8")))
    except (ValueError, KeyError, TypeError, AttributeError, RuntimeError):
        raise MacgpuError(
            "The channel's catalog, {}/{}, is damaged.".format(source.name, CATALOG),
            "If this is a copy, make it again. Or ask the channel's owner to run `macgpu verify --repair`.",
        )
