"""What the two recipes that repackage NVIDIA's libraries share: downloading, recognising and copying."""

import os
import shutil
from typing import Optional

from cudnn_files import sha256_of
from macgpu_error import MacgpuError


def is_license_accepted() -> bool:
    return os.environ.get("MACGPU_ACCEPT_NVIDIA_LICENSE") == "1"


def mirror_setting(name: str, fix: str) -> Optional[str]:
    """The address in an environment variable. conda-build logs its value, so it may hold no password."""
    mirror = os.environ.get(name, "")
    if "@" in mirror:
        raise MacgpuError(f"{name} cannot hold a user name or a password.", fix)
    return mirror.rstrip("/") or None


def download(url: str, sha256: str, folder: str, fix: str) -> str:
    """Download a file into `folder`, and return its path if it has the checksum on record."""
    # Imported here because they take longer to load than a folder takes to inspect.
    import http.client
    import urllib.request

    name = url.rpartition("/")[2]
    path = os.path.join(folder, name)
    print(f"Downloading {url}", flush=True)
    try:
        with urllib.request.urlopen(url, timeout=60) as response, open(path, "wb") as file:
            shutil.copyfileobj(response, file, 1 << 20)
    except (OSError, ValueError, http.client.HTTPException) as error:
        raise MacgpuError(f"Could not download {name}: {error}", fix) from None
    found = sha256_of(path)
    if found != sha256:
        os.remove(path)
        raise MacgpuError(
            f"The download of {name} has the sha256 {found}, not {sha256}. "
            "The download was cut short, or the server sent something else.",
            fix,
        )
    return path


def copy_unchanged(source: str, target: str, mode: int) -> None:
    """NVIDIA's libraries are signed, and macOS refuses to load one in which a byte has changed."""
    os.makedirs(os.path.dirname(target), exist_ok=True)
    shutil.copyfile(source, target)
    os.chmod(target, mode)
