"""The folder that builds run in. conda-build records its paths in packages, so it is not under home."""

import os
import re
import stat
import tempfile
from pathlib import Path

from macgpu.errors import MacgpuError

_CHOOSE = (
    "Set MACGPU_WORK to a folder of your own, outside your home folder and with no spaces or symbols in "
    "its path."
)
_PLAIN = re.compile(r"[A-Za-z0-9_./+@-]+")


def check_work_folder(folder: str, home: str) -> None:
    if not _PLAIN.fullmatch(folder):
        raise MacgpuError(f"conda-build cannot work in {folder}: the path has a space or a symbol.", _CHOOSE)
    if home.strip("/") and f"{folder}/".startswith(f"{home.rstrip('/')}/"):
        raise MacgpuError(f"{folder} is in the home folder, whose path would end up in packages.", _CHOOSE)


def work_folder() -> Path:
    """$MACGPU_WORK, or a private folder in /var/tmp, which outlasts a restart."""
    chosen = os.environ.get("MACGPU_WORK")
    shared = "/var/tmp" if os.access("/var/tmp", os.W_OK) else tempfile.gettempdir()
    folder = Path(os.path.expanduser(chosen)) if chosen else Path(shared, f"macgpu-{os.getuid()}")
    check_work_folder(str(folder.resolve()), str(Path.home().resolve()))
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    found = folder.lstat()
    if not chosen and (found.st_uid != os.getuid() or not stat.S_ISDIR(found.st_mode)):
        raise MacgpuError(f"{folder} belongs to another user, or is not a folder.", _CHOOSE)
    return folder.resolve()
