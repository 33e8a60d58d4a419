"""Keep a compile from one attempt to the next, so that a mistake costs minutes.

conda-build's folders have new names and new dates on every run, and make or Bazel would start again for
either. So the compile sees only a folder of its own, which holds the source and copies of conda-build's
environments. The folder's name is a digest of what make and Bazel cannot see change: the source, the toolkit,
cuDNN, Xcode, Python and NumPy. In it, each finished wheel is kept under a digest of the rest: the edits, the
switches and the architectures.
"""

import fcntl
import filecmp
import glob
import hashlib
import json
import os
import shutil
from typing import Any, Dict, Optional, Sequence

from compiled_build import Build, step
from cudnn_files import dotted, sha256_of
from folder_settings import work_folder
from macgpu_error import MacgpuError
from preflight import CompileTools
from toolkit_view import make_view

# `macgpu clean` knows a kept compile by the first of these, and leaves it alone while the second is locked.
KEY_FILE = "macgpu-compile.txt"
_LOCK_FILE = "lock"


def compiles_folder() -> str:
    folder = os.path.join(work_folder(), "compiles")
    os.makedirs(folder, 0o700, exist_ok=True)
    return folder


def digest(facts: Any) -> str:
    return hashlib.sha256(json.dumps(facts, sort_keys=True).encode()).hexdigest()[:12]


def remove(path: str) -> None:
    """Remove a file, a link or a folder, if it is there. Bazel leaves folders that are read-only."""
    if os.path.isdir(path) and not os.path.islink(path):
        for parent, _, _ in os.walk(path):
            os.chmod(parent, 0o700)
        shutil.rmtree(path)
    elif os.path.lexists(path):
        os.remove(path)


def mirror(source: str, target: str) -> None:
    """Make `target` a copy of `source`. A file keeps its date for as long as it keeps its content."""
    entries = {entry.name: entry for entry in os.scandir(source) if entry.name != "__pycache__"}
    if os.path.islink(target) or not os.path.isdir(target):
        remove(target)
        os.makedirs(target)
    for name in set(os.listdir(target)) - set(entries) - {"__pycache__"}:
        remove(os.path.join(target, name))
    for name, entry in entries.items():
        copy = os.path.join(target, name)
        if entry.is_symlink():
            remove(copy)
            os.symlink(os.readlink(entry.path), copy)
        elif entry.is_dir():
            mirror(entry.path, copy)
        elif (
            os.path.islink(copy)
            or not os.path.isfile(copy)
            or not filecmp.cmp(entry.path, copy, shallow=False)
        ):
            remove(copy)
            shutil.copy(entry.path, copy)


def _installed(prefix: str, package: str) -> str:
    """A conda package's version and build."""
    records = glob.glob(os.path.join(glob.escape(prefix), "conda-meta", package + "-*.json"))
    parts = (os.path.basename(record)[: -len(".json")].rsplit("-", 2) for record in records)
    return next((f"{version} {build}" for name, version, build in parts if name == package), "none")


class KeptCompile:
    """`with KeptCompile(...)` keeps other builds out of the folder.

    `source` identifies the source. `libraries` names the host packages that are compiled against, beyond
    Python and NumPy.
    """

    def __init__(
        self,
        root: str,
        name: str,
        build: Build,
        machine: CompileTools,
        source: Any,
        libraries: Sequence[str] = (),
    ) -> None:
        self._build = build
        cudnn = machine.cudnn
        self._key = {
            "source": source,
            "toolkit": machine.toolkit,
            "cuDNN": [dotted(cudnn.version), sha256_of(cudnn.header, cudnn.library)],
            "Xcode": [machine.compiler, machine.sdk],
            **{package: _installed(build.prefix, package) for package in ("python", "numpy", *libraries)},
        }
        self._family = os.path.join(root, f"{name}-{build.version}-cuda{build.cuda}-")
        self.folder = self._family + digest(self._key)
        self.tree = self.path(name)
        self.originals = self.path("originals")
        self.view = self.path("cuda")
        self.prefix = self.path("host")
        self.build_prefix = self.path("build")
        self.python = os.path.join(self.prefix, "bin", "python")
        self.cudnn = cudnn._replace(header=self._kept(cudnn.header), library=self._kept(cudnn.library))

    def path(self, name: str) -> str:
        return os.path.join(self.folder, name)

    def _kept(self, path: str) -> str:
        real, prefix = os.path.realpath(path), os.path.realpath(self._build.prefix)
        return self.prefix + real[len(prefix) :] if real.startswith(prefix + "/") else real

    def __enter__(self) -> "KeptCompile":
        os.makedirs(self.folder, 0o700, exist_ok=True)
        self._lock = open(self.path(_LOCK_FILE), "w")
        os.set_inheritable(self._lock.fileno(), True)
        try:
            fcntl.flock(self._lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            self._lock.close()
            raise MacgpuError(
                f"Another build is using {self.folder}.",
                f"Wait for it, or end it. `lsof {self._lock.name}` names its processes.",
            ) from None
        if os.environ.get("MACGPU_FRESH") == "1" or not os.path.exists(self.path(KEY_FILE)):
            self._start_over()
        print(f"This compile is kept in {self.folder}. `macgpu clean` frees it.", flush=True)
        return self

    def __exit__(self, *error: object) -> None:
        self._lock.close()

    def _start_over(self) -> None:
        remove(self.path(KEY_FILE))  # First, so that a folder that is half emptied is never taken up again.
        for name in set(os.listdir(self.folder)) - {_LOCK_FILE}:
            remove(self.path(name))
        for other in glob.glob(glob.escape(self._family) + "*/" + KEY_FILE):
            with open(other) as file:
                lines = file.read().splitlines()
            differing = [part for part, line in self._key_lines().items() if line not in lines]
            print(f"Not using {os.path.dirname(other)}: it differs in {', '.join(differing)}.", flush=True)
        with open(self.path(KEY_FILE), "w") as file:
            file.writelines(line + "\n" for line in self._key_lines().values())

    def _key_lines(self) -> Dict[str, str]:
        return {part: f"{part}: {json.dumps(value, sort_keys=True)}" for part, value in self._key.items()}

    def lay_out(self) -> None:
        """Bring the copies of conda-build's environments up to date, and link the toolkit."""
        step("Copying the build's environments")
        for source, target in (
            (self._build.prefix, self.prefix),
            (self._build.build_prefix, self.build_prefix),
        ):
            if os.path.isdir(source):
                mirror(source, target)
        make_view(self.view, self._build.cuda, self.cudnn)

    def is_done(self, stage: str, settings: Any = None) -> bool:
        """Whether `mark_done` was last called for this stage with these settings."""
        return os.path.exists(self.path(f"{stage}.{digest(settings)}.done"))

    def mark_undone(self, stage: str) -> None:
        for mark in glob.glob(glob.escape(self.path(stage)) + ".*.done"):
            os.remove(mark)

    def mark_done(self, stage: str, settings: Any = None) -> None:
        os.sync()  # Or a power cut could keep the mark and lose the work.
        open(self.path(f"{stage}.{digest(settings)}.done"), "w").close()

    def finished_wheel(self, settings: Any) -> Optional[str]:
        for wheel in glob.glob(glob.escape(self.path("finished/" + digest(settings))) + "/*.whl"):
            step("Taking the finished compile of an earlier attempt")
            print("To compile again, use `macgpu build --fresh` or set MACGPU_FRESH=1.", flush=True)
            return wheel
        return None

    def keep_wheel(self, wheel: str, settings: Any) -> None:
        folder = self.path("finished/" + digest(settings))
        os.makedirs(folder, exist_ok=True)
        with open(wheel, "rb") as file:
            os.fsync(file.fileno())
        os.rename(wheel, os.path.join(folder, os.path.basename(wheel)))
