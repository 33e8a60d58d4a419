"""Measure and delete the compiles and the failed builds that a machine has kept.

As a program, it takes the arguments of `clean`, and prints JSON.
"""

import fcntl
import glob
import json
import os
import re
import shutil
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, Iterator  # noqa: F401

# As scripts/helpers/kept_compile.py names a compile's folder, and the file that says that it is whole.
_COMPILE = re.compile(r".+-cuda[\d.]+-[0-9a-f]{12}$")
_KEY_FILE = "macgpu-compile.txt"


def _folders(parent):
    # type: (str) -> list[str]
    names = sorted(os.listdir(parent)) if os.path.isdir(parent) else []
    paths = [os.path.join(parent, name) for name in names]
    return [path for path in paths if os.path.isdir(path) and not os.path.islink(path)]


def _has(folder, name):
    # type: (str, str) -> bool
    return os.path.exists(os.path.join(folder, name))


def _kept(work, bazel_cache):
    # type: (str, str) -> Iterator[tuple[str, str, str]]
    """Each folder, its kind, and the lock that is held while it is in use. The user's own are passed over."""
    for folder in _folders(os.path.join(work, "compiles")) + _folders(bazel_cache):
        if _COMPILE.match(os.path.basename(folder)) and _has(folder, "lock"):
            yield folder, "compile", os.path.join(folder, "lock")
    for folder in _folders(work):
        if _has(folder, "stack-0.yaml"):
            yield folder, "build", os.path.join(work, "." + os.path.basename(folder) + ".lock")
    for folder in _folders(os.path.join(work, "runner", "steps")):
        is_uncollected = _has(folder, "result.json") and glob.glob(folder + "/out/*/*-*-*")
        if not is_uncollected:
            yield folder, "build", os.path.join(work, "runner", "lock")


def _size(folder):
    # type: (str) -> int
    """Bazel and conda make hard links, so each file counts once."""
    blocks = {}
    for parent, _, names in os.walk(folder):
        for name in names:
            try:
                found = os.lstat(os.path.join(parent, name))
            except OSError:  # A running build has deleted it.
                continue
            blocks[found.st_ino] = found.st_blocks
    return 512 * sum(blocks.values())


def _delete(folder):
    # type: (str) -> None
    if _has(folder, _KEY_FILE):  # First, so that a folder that is half emptied is never taken up again.
        os.remove(os.path.join(folder, _KEY_FILE))
    for parent, _, _ in os.walk(folder):  # Bazel leaves folders that are read-only.
        os.chmod(parent, 0o700)
    for inner in _folders(folder):  # The files by which it is known go last.
        shutil.rmtree(inner)
    shutil.rmtree(folder)


def clean(work, bazel_cache, state):
    # type: (str, str, str) -> list[dict[str, Any]]
    """`state` is "freed", or "kept" to delete nothing. A folder that a build is using is always left."""
    results = []
    for folder, kind, lock_path in _kept(work, bazel_cache):
        result = {"folder": folder, "kind": kind, "bytes": _size(folder), "state": state}
        results.append(result)
        with open(lock_path, "a") as lock:
            try:
                fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except IOError:
                result["state"] = "in use"
            if result["state"] == "freed":
                _delete(folder)
    return results


if __name__ == "__main__":
    sys.stdout.write(json.dumps(clean(*sys.argv[1:])))
