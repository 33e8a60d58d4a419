"""conda, conda-build and their companions: the user's own where they are on PATH, else our pinned ones."""

import os
import shutil
import sys
from collections.abc import Callable
from pathlib import Path

from macgpu.tools.environments import ensure_environment

Notify = Callable[[str], None]

ON_MAC = sys.platform == "darwin"

# The newest releases do not start on High Sierra, so there the solver picks the last ones that do.
CONDA_BUILD_ON_MAC = ("conda-build>=24.5",)
CONDA_BUILD = CONDA_BUILD_ON_MAC if ON_MAC else ("conda=26.1.1", "conda-build=26.3.0", "python=3.12")
CCTOOLS = ("cctools_osx-64=1030.6.3",)
BOA = ("boa=0.17.0",)
CONDA_SMITHY = ("conda-smithy=3.57.0",)
SEVEN_ZIP = ("7zip",)

_CCTOOLS_PREFIX = "x86_64-apple-darwin13.4.0-"
_SYSTEM_FOLDERS = ("/usr/bin", "/bin", "/usr/sbin", "/sbin")


def search_path() -> str:
    """PATH, then the system's folders: conda-build needs `du`, and build scripts need `sed`."""
    return os.pathsep.join(dict.fromkeys([*os.get_exec_path(), *_SYSTEM_FOLDERS]))


def system_program(name: str) -> str | None:
    return shutil.which(name, path=search_path())


def _quiet(message: str) -> None:
    pass


def _is_outdated(program: Path) -> bool:
    """The Anaconda of High Sierra's day has conda-build 3, which lacks options that we pass. 24 came next."""
    return any(program.resolve().parents[1].glob("conda-meta/conda-build-[0-3].*.json"))


def _program(name: str, environment: str, specs: tuple[str, ...], notify: Notify) -> Path:
    prepared = [str(Path.home() / "miniforge3" / "bin")] if ON_MAC else []  # By scripts/prepare-mac.
    for folder in [*os.get_exec_path(), *prepared]:
        if found := shutil.which(name, path=folder):
            if not _is_outdated(Path(found)):
                return Path(found).absolute()
            notify(f"Not using {found}: its conda-build is older than 24.")
    return ensure_environment(environment, specs, notify) / "bin" / name


def conda_build(notify: Notify = _quiet) -> Path:
    return _program("conda-build", "conda-build", CONDA_BUILD, notify)


def conda(notify: Notify = _quiet) -> Path:
    """The conda of the installation that holds conda-build."""
    beside = conda_build(notify).resolve().with_name("conda")
    return beside if beside.exists() else _program("conda", "conda-build", CONDA_BUILD, notify)


def boa(notify: Notify = _quiet) -> Path:
    """`conda mambabuild`. boa holds conda-build back at 24.5, so it has an environment of its own."""
    return _program("conda-mambabuild", "boa", BOA, notify)


def conda_smithy(notify: Notify = _quiet) -> Path:
    return _program("conda-smithy", "conda-smithy", CONDA_SMITHY, notify)


def seven_zip(notify: Notify = _quiet) -> Path:
    """7-Zip, which reads NVIDIA's disk images."""
    return ensure_environment("7zip", SEVEN_ZIP, notify) / "bin" / "7zz"


def cctools(notify: Notify = _quiet) -> Path:
    """A folder with Apple's `otool` and `install_name_tool` for Linux, under those plain names.

    Those on PATH are not trusted: LLVM's install_name_tool corrupts a file whose header is full.
    """
    prefix = ensure_environment("cctools", CCTOOLS, notify)
    folder = prefix / "plain-names"
    folder.mkdir(exist_ok=True)
    for name in ("otool", "install_name_tool"):
        try:
            (folder / name).symlink_to(Path("..", "bin", _CCTOOLS_PREFIX + name))
        except FileExistsError:
            continue
    return folder
