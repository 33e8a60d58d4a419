"""Keep a compile from one attempt to the next, so that a mistake costs minutes.

conda-build's folders have new names and new dates on every run, and make or Bazel would start again for
either. So the compile sees only a folder of its own, which holds the source and copies of conda-build's
environments. The folder's key is what make and Bazel cannot see change: the source, the toolkit,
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
from pathlib import Path
from typing import Any, Container, Dict, List, Optional, Sequence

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


def mirror(source: str, target: str, left_out: Container[str] = ()) -> None:
    """Make `target` a copy of `source`, without the paths in `left_out`.

    A file keeps its date for as long as it keeps its content.
    """
    entries = {
        entry.name: entry
        for entry in os.scandir(source)
        if entry.name != "__pycache__" and entry.path not in left_out
    }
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
            mirror(entry.path, copy, left_out)
        else:
            is_file = os.path.isfile(copy) and not os.path.islink(copy)
            if not (is_file and filecmp.cmp(entry.path, copy, shallow=False)):
                remove(copy)
                shutil.copyfile(entry.path, copy)
            shutil.copymode(entry.path, copy)  # Always: the last attempt may have ended just before this.


def _record(prefix: str, package: str) -> Optional[str]:
    """The path of an installed conda package's record."""
    records = glob.glob(os.path.join(glob.escape(prefix), "conda-meta", package + "-*.json"))
    return next((path for path in records if os.path.basename(path).rsplit("-", 2)[0] == package), None)


def _installed(prefix: str, package: str) -> str:
    """A conda package's version and build."""
    record = _record(prefix, package)
    return " ".join(record[: -len(".json")].rsplit("-", 2)[1:]) if record else "none"


def _files_of(prefix: str, package: str) -> List[str]:
    record = _record(prefix, package)
    names = json.loads(Path(record).read_text("utf-8")).get("files", []) if record else []
    return [os.path.join(prefix, name) for name in names]


def _read_key(folder: str) -> Dict[str, Any]:
    """The key of a kept compile, or nothing if it cannot be read."""
    try:
        lines = (line.partition(": ") for line in Path(folder, KEY_FILE).read_text().splitlines())
        key = {part: json.loads(value) for part, _, value in lines}
    except (OSError, ValueError):
        return {}
    source = key.get("source")
    if (
        isinstance(source, list) and len(source) == 4
    ):  # macgpu 0.1.0 listed the submodules between the commits.
        key["source"] = [source[0], source[3]]
    return key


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
        self._key: Dict[str, Any] = {
            "source": source,
            "toolkit": machine.toolkit,
            "cuDNN": [dotted(cudnn.version), sha256_of(cudnn.header, cudnn.library)],
            "Xcode": [machine.compiler, machine.sdk],
            **{package: _installed(build.prefix, package) for package in ("python", "numpy", *libraries)},
        }
        self._family = os.path.join(root, f"{name}-{build.version}-cuda{build.cuda}-")
        # CMake and Bazel record the folder's path, so one that has this key is used under any name.
        same = [folder for folder, key in self._relatives().items() if key == self._key]
        self.folder = max(same, key=os.path.getmtime, default=self._family + digest(self._key))
        self.tree = self.path(name)
        self.originals = self.path("originals")
        self.view = self.path("cuda")
        self.prefix = self.path("host")
        self.build_prefix = self.path("build")
        self.python = os.path.join(self.prefix, "bin", "python")
        self.cudnn = cudnn._replace(header=self._kept(cudnn.header), library=self._kept(cudnn.library))
        # CMake would prefer the full toolkit's libraries to the view's, which go with nvcc and its headers.
        self._packages_left_out = ["cudatoolkit-mac"]

    def path(self, name: str) -> str:
        return os.path.join(self.folder, name)

    def _relatives(self) -> Dict[str, Dict[str, Any]]:
        """The key of each kept compile of this release and toolkit, by its folder."""
        keys = {folder: _read_key(folder) for folder in glob.glob(glob.escape(self._family) + "*")}
        return {folder: key for folder, key in keys.items() if key}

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
                f"Wait for that build, or stop it. `lsof {self._lock.name}` lists its processes.",
            ) from None
        if os.environ.get("MACGPU_FRESH") == "1" or not os.path.exists(self.path(KEY_FILE)):
            self._start_over()
        self._keep_cudnn_in_place()
        print(f"This compile is kept in {self.folder}. `macgpu clean` deletes it.", flush=True)
        return self

    def __exit__(self, *error: object) -> None:
        self._lock.close()

    def _start_over(self) -> None:
        remove(self.path(KEY_FILE))  # First, so that a folder that is half emptied is never taken up again.
        for name in set(os.listdir(self.folder)) - {_LOCK_FILE}:
            remove(self.path(name))
        for other, key in self._relatives().items():
            differing = [part for part, value in self._key.items() if key.get(part) != value]
            if differing:
                print(f"Not using {other}: it differs in {', '.join(differing)}.", flush=True)
        with open(self.path(KEY_FILE), "w") as file:
            file.writelines(f"{part}: {json.dumps(value)}\n" for part, value in self._key.items())

    def _keep_cudnn_in_place(self) -> None:
        """Go on with the Mac's own cuDNN if it has been packaged since. The copy would look new to make."""
        header, library = (
            os.path.realpath(os.path.join(self.view, name))
            for name in ("include/cudnn.h", "lib/libcudnn.dylib")
        )
        is_on_the_mac = all(
            os.path.isfile(path) and not path.startswith(self.folder + "/") for path in (header, library)
        )
        if is_on_the_mac and sha256_of(header, library) == self._key["cuDNN"][1]:
            self.cudnn = self.cudnn._replace(header=header, library=library)
            self._packages_left_out.append("cudnn-mac")

    def lay_out(self) -> None:
        """Bring the copies of conda-build's environments up to date, and link the toolkit."""
        step("Copying the build's environments")
        host = self._build.prefix
        mirror(
            host, self.prefix, {path for name in self._packages_left_out for path in _files_of(host, name)}
        )
        if os.path.isdir(self._build.build_prefix):
            mirror(self._build.build_prefix, self.build_prefix)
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
