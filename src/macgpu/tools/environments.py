"""Conda environments of tools, installed from conda-forge into the user's cache on first use."""

import hashlib
import os
import shutil
from collections.abc import Callable, Sequence
from pathlib import Path

from macgpu.errors import MacgpuError
from macgpu.mutex import mutex

_COMPLETE = ".macgpu-complete"


def cache_folder() -> Path:
    """$MACGPU_CACHE, or the platform's cache folder for this user."""
    if chosen := os.environ.get("MACGPU_CACHE"):
        return Path(os.path.expanduser(chosen)).absolute()
    from platformdirs import user_cache_path

    return user_cache_path("macgpu")


def downloads_folder() -> Path:
    """Where py-rattler keeps indexes and packages."""
    return cache_folder() / "downloads"


def conda_forge() -> str:
    """The channel of third-party packages: conda-forge, or the mirror that $MACGPU_CONDA_FORGE names."""
    return os.environ.get("MACGPU_CONDA_FORGE") or "conda-forge"


def ensure_environment(
    name: str, specs: Sequence[str], notify: Callable[[str], None] = lambda message: None
) -> Path:
    """Return the prefix of an environment that holds `specs`, and install it first if need be.

    Safe to call from several processes. An install that was cut short is started again.
    """
    digest = hashlib.sha256("\n".join(specs).encode()).hexdigest()[:8]
    prefix = cache_folder() / "tools" / f"{name}-{digest}"
    if (prefix / _COMPLETE).exists():
        return prefix

    with mutex(prefix.parent / "install.lock"):
        if not (prefix / _COMPLETE).exists():
            notify(f"Installing {', '.join(specs)} into {prefix} (once).")
            shutil.rmtree(prefix, ignore_errors=True)
            _install(prefix, specs)
            (prefix / _COMPLETE).touch()
    return prefix


def _install(prefix: Path, specs: Sequence[str]) -> None:
    from macgpu.tools.rattler_process import RattlerError, run_rattler

    try:
        run_rattler("install", [conda_forge()], downloads_folder(), specs=list(specs), prefix=str(prefix))
    except RattlerError as error:
        raise MacgpuError(
            f"Could not install {', '.join(specs)} from conda-forge: {error.message}",
            f"{error.fix} The tools also need free disk space in {cache_folder()}.",
        ) from None
