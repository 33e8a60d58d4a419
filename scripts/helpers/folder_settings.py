"""The folders that environment variables name: where builds work, and where kept sources are."""

import glob
import hashlib
import os
from pathlib import Path
from typing import Optional

from macgpu_error import MacgpuError

_CHOOSE = "Set MACGPU_WORK to a folder that you own, outside your home folder and with no space in its path."
KEEP_SOURCES = "Download it with `macgpu sources --to DIR`, or build without --sources and MACGPU_SOURCES."


def path_setting(name: str) -> Optional[str]:
    """The full path that an environment variable gives, if it is set."""
    given = os.path.expanduser(os.environ.get(name, ""))
    if given and not os.path.isabs(given):
        raise MacgpuError(
            f"{name} is {given}, but conda-build runs in a folder of its own.",
            f'Give the full path: {name}="$PWD/{given}"',
        )
    return given or None


def folder_setting(name: str) -> Optional[str]:
    """The folder that an environment variable names, if it is set. It must be there."""
    folder = path_setting(name)
    if folder and not os.path.isdir(folder):
        raise MacgpuError(f"{name} is {folder}, which is not a folder.", "Correct the path, or unset it.")
    return folder and os.path.realpath(folder)


def is_in_home(folder: str) -> bool:
    home = os.path.realpath(os.path.expanduser("~"))
    return home != "/" and (os.path.realpath(folder) + "/").startswith(home + "/")


def work_folder() -> str:
    """macgpu's own work folder: $MACGPU_WORK, or a private one in /var/tmp, which outlasts a restart."""
    chosen = path_setting("MACGPU_WORK")
    folder = chosen or f"/var/tmp/macgpu-{os.getuid()}"
    if is_in_home(folder):
        raise MacgpuError(
            f"{folder} is in the home folder, whose path would end up in the binaries.", _CHOOSE
        )
    os.makedirs(folder, 0o700, exist_ok=True)
    if not chosen and (os.path.islink(folder) or os.stat(folder).st_uid != os.getuid()):
        raise MacgpuError(f"{folder} is a link, or belongs to another user.", _CHOOSE)
    return os.path.realpath(folder)


def kept_sources() -> Optional[str]:
    """The folder that `macgpu sources --to` filled. With it, a recipe fetches nothing."""
    return folder_setting("MACGPU_SOURCES")


def kept_file(sources: str, sha256: str, what: str) -> str:
    """The file of `sources` that has this hash."""
    for path in glob.glob(os.path.join(glob.escape(sources), "files", sha256, "*")):
        if hashlib.sha256(Path(path).read_bytes()).hexdigest() == sha256:
            return path
    raise MacgpuError(f"{sources} does not have {what} with the sha256 {sha256}.", KEEP_SOURCES)
