"""An environment that `install` made: how it is recognized, and how a failed change is undone.

Only a folder with the marker file is ever changed. While a change is under way the marker says so, and a copy
made of hard links waits beside the environment. conda and micromamba replace files and never write into
them, so the copy stays as it was.
"""

from __future__ import absolute_import, unicode_literals

import json
import os
import shutil
from contextlib import contextmanager

from macgpu_doctor.compat import TYPE_CHECKING, NamedTuple, native, to_text
from macgpu_doctor.core.errors import MacgpuError
from macgpu_doctor.install import disk, places

if TYPE_CHECKING:
    from typing import Any, Iterator, Sequence  # noqa: F401

_MARKER = "conda-meta/macgpu-install"  # The clients take every .json file there for a package's record.
_MARKER_VERSION = 1

# `name` is the environment's in the channel. `packages` are the names that came with it, unlike add-ons.
# `state` is "ready", or during a change "creating" or "updating".
Marker = NamedTuple("Marker", [("name", str), ("revision", int), ("packages", "list[str]"), ("state", str)])
READY, _CREATING, _UPDATING = "ready", "creating", "updating"


def _undo_folder(prefix):
    # type: (str) -> str
    """The copy lies one level below, where the clients do not list it as an environment."""
    return "{}/.{}.macgpu-undo".format(*os.path.split(prefix))


def read_marker(prefix):
    # type: (str) -> Marker | None
    try:
        document = json.loads(disk.read(prefix + "/" + _MARKER).decode("utf-8"))
        marker = Marker._make(document[field] for field in Marker._fields)
    except (ValueError, KeyError, TypeError, EnvironmentError):
        return None
    if document.get("version") != _MARKER_VERSION:
        raise MacgpuError(
            "{} was made by a later release of macgpu.".format(prefix),
            "Download macgpu-doctor.pyz from the channel again, or update macgpu.",
        )
    return marker


def write_marker(prefix, marker):
    # type: (str, Marker) -> None
    document = dict(marker._asdict(), version=_MARKER_VERSION)
    disk.write(prefix + "/" + _MARKER, json.dumps(document, sort_keys=True).encode("ascii") + b"\n")


def _registry():
    # type: () -> str
    """conda's own list of the user's environments."""
    return places.home(".conda/environments.txt")


def _registered():
    # type: () -> list[str]
    return [line.strip() for line in to_text(disk.read(_registry())).splitlines() if line.startswith("/")]


def register(prefix):
    # type: (str) -> None
    if prefix not in map(disk.real, _registered()):
        disk.write(_registry(), "".join(line + "\n" for line in _registered() + [prefix]).encode("utf-8"))


def made_here(parents):
    # type: (Sequence[str]) -> dict[str, str]
    """The folder of each environment that `install` made, by its name in the channel."""
    prefixes = [parent + "/" + name for parent in parents for name in disk.names(parent)] + _registered()
    markers = [(read_marker(prefix), prefix) for prefix in reversed(prefixes)]
    return {marker.name: disk.real(prefix) for marker, prefix in markers if marker}


def records(prefix):
    # type: (str) -> dict[str, dict[str, Any]]
    """Each installed package's record, by the path of its file."""
    found = {}
    for name in disk.names(prefix + "/conda-meta"):
        path = prefix + "/conda-meta/" + name
        if name.endswith(".json") and not name.startswith("."):
            try:
                found[path] = json.loads(disk.read(path).decode("utf-8"))
            except ValueError:
                raise MacgpuError(
                    "{} is damaged.".format(path), "Give --prefix a new folder, or delete the environment."
                )
    return found


def installed(prefix):
    # type: (str) -> dict[str, dict[str, Any]]
    """Each installed package's record, by its name."""
    return {record["name"]: record for record in records(prefix).values()}


def _copy_by_links(source, target):
    # type: (Any, Any) -> None
    """The paths are native, since an environment may hold a name that is not UTF-8."""
    os.mkdir(target)
    is_rewritten = os.path.basename(source) == native("conda-meta")
    for name in os.listdir(source):
        old, new = os.path.join(source, name), os.path.join(target, name)
        if os.path.islink(old):
            os.symlink(os.readlink(old), new)
        elif os.path.isdir(old):
            _copy_by_links(old, new)
        elif is_rewritten:
            shutil.copy2(old, new)
        else:
            try:
                os.link(old, new)
            except EnvironmentError:  # Not every disk has hard links.
                shutil.copy2(old, new)
    shutil.copystat(source, target)


def _put_back(prefix, aside):
    # type: (str, str) -> None
    if disk.exists(prefix):
        disk.rename(prefix, aside)
    if disk.exists(_undo_folder(prefix) + "/before"):
        disk.rename(_undo_folder(prefix) + "/before", prefix)


def is_interrupted(prefix):
    # type: (str) -> bool
    marker = read_marker(prefix)
    return marker.state != READY if marker else False


def recover(prefix):
    # type: (str) -> str
    """Undo the change of a run that was killed. Returns where its result was moved, if it may hold files
    that the user has added since."""
    marker, undo, aside = read_marker(prefix), _undo_folder(prefix), ""
    has_copy = disk.exists(undo + "/before")
    if marker and marker.state == _CREATING:
        disk.remove(undo)
        disk.make_folder(undo)
        _put_back(prefix, undo + "/failed")
    elif marker and marker.state == _UPDATING and has_copy:
        aside = disk.unused_name(prefix + "-interrupted")
        _put_back(prefix, aside)
        disk.remove(aside + "/" + _MARKER)
    elif has_copy and not disk.exists(prefix):
        _put_back(prefix, "")
    disk.remove(undo)
    return aside


@contextmanager
def changing(prefix, name):
    # type: (str, str) -> Iterator[None]
    """The block installs into `prefix`, and writes its marker last. If it fails, all is as it was before."""
    before, undo, had_folder = read_marker(prefix), _undo_folder(prefix), disk.is_folder(prefix)
    try:
        disk.make_folder(undo)
        if before:
            _copy_by_links(native(prefix), native(undo + "/copying"))
            disk.rename(undo + "/copying", undo + "/before")
            write_marker(prefix, before._replace(state=_UPDATING))
        else:
            write_marker(undo + "/new", Marker(name, 0, [], _CREATING))
            disk.write(undo + "/new/conda-meta/history", b"")
            disk.rename(undo + "/new", prefix)
        try:
            yield
        except BaseException:
            _put_back(prefix, undo + "/failed")
            if had_folder:
                disk.make_folder(prefix)
            raise
    finally:
        if not before or (disk.exists(prefix) and not is_interrupted(prefix)):  # Else the copy is needed.
            disk.remove(undo)
