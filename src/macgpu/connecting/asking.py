"""Ask conda which of its settings keep it from a channel. With no conda, read the files as it would."""

import json
import os
import shutil
import subprocess
import tempfile
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from macgpu.connecting.locations import condarc_path
from macgpu.errors import MacgpuError
from macgpu.tools.condarc import all_settings, find_conda, path_from_environment
from macgpu_doctor.core import conda_settings
from macgpu_doctor.core.conda_settings import Obstacle, Settings
from macgpu_doctor.core.redaction import redact

TIMEOUT_SECONDS = 120  # An old Mac with a cold disk is slow to start conda.

_LISTS = (
    "allowlist_channels",
    "whitelist_channels",
    "denylist_channels",
    "migrated_channel_aliases",
    "subdirs",
)
_MAPS = ("custom_channels", "custom_multichannels", "migrated_custom_channels")
_SWITCHES = ("offline", "use_only_tar_bz2")
_TEXTS = ("channel_alias", "subdir")


@dataclass(frozen=True)
class _Trial:
    """The variables under which a client sees a draft of .condarc. `originals` map its folders back."""

    variables: Mapping[str, str]
    originals: Mapping[str, str]

    def run(self, *command: str) -> subprocess.CompletedProcess[str]:
        try:
            child = subprocess.run(
                command,
                env={**os.environ, **self.variables},
                input="",
                capture_output=True,
                encoding="utf-8",
                errors="replace",
                timeout=TIMEOUT_SECONDS,
            )
        except subprocess.TimeoutExpired:
            return subprocess.CompletedProcess(command, 1, "", f"It gave no answer in {TIMEOUT_SECONDS} s.")
        except OSError as error:
            return subprocess.CompletedProcess(command, 1, "", f"It does not start: {error.strerror}.")
        for copy, original in self.originals.items():
            child.stdout = child.stdout.replace(json.dumps(copy)[1:-1], json.dumps(original)[1:-1])
            child.stderr = child.stderr.replace(copy, original)
        return child


@dataclass(frozen=True)
class Clients:
    """The settings of each client that this user has."""

    settings: list[Settings]
    program: Literal["conda", "micromamba"] | None
    """conda, where there are both."""

    def obstacles(self, name: str, url: str | None = None) -> list[Obstacle]:
        found: dict[str, Obstacle] = {}
        for settings in self.settings:
            for obstacle in conda_settings.obstacles(settings, name, url):
                found.setdefault(obstacle.setting, obstacle)
        return list(found.values())


def ask_clients(draft: bytes | None = None) -> Clients:
    """`draft` is what .condarc is to be taken to hold, for a dry run."""
    conda, micromamba = find_conda(), shutil.which(os.environ.get("MAMBA_EXE") or "micromamba")
    with _trying(draft) as trial:
        if conda:
            return Clients([_ask_conda(trial, str(conda))], "conda")
        shown = trial.run(micromamba, *conda_settings.MICROMAMBA_SHOW).stdout if micromamba else ""
    answers = [_from_files(draft), conda_settings.parse_micromamba(shown)]
    return Clients([settings for settings in answers if settings], "micromamba" if micromamba else None)


def _ask_conda(trial: _Trial, conda: str) -> Settings:
    shown = trial.run(conda, *conda_settings.SHOW)
    sources = "" if shown.returncode else trial.run(conda, *conda_settings.SHOW_SOURCES).stdout
    if settings := conda_settings.parse_conda(shown.stdout, sources):
        return settings
    try:
        reason = str(json.loads(shown.stdout)["message"])
    except (ValueError, KeyError, TypeError):
        # The cause comes before conda's crash report, which ends in pages of general advice.
        reason = shown.stderr.partition("# >>>>")[0].strip() or shown.stderr or "It printed none."
    raise MacgpuError(
        f"{conda} cannot show its settings, so it is not known to reach the channel:\n"
        + redact(reason).strip()[:800],
        "Mend what stops `conda config --show --json`, and connect again.",
    )


@contextmanager
def _trying(draft: bytes | None) -> Iterator[_Trial]:
    """conda ranks a file by its place. So the draft goes in a copy of the folder, among links to the rest."""
    if draft is None:
        yield _Trial({}, {})
        return
    path, chosen = condarc_path(), path_from_environment("CONDARC")
    with tempfile.TemporaryDirectory(prefix="macgpu-connect-") as scratch:
        folder = Path(scratch).resolve()
        for other in path.parent.absolute().glob("*"):
            if other.name != path.name:
                (folder / other.name).symlink_to(other)
        (folder / path.name).write_bytes(draft)
        variables = {"HOME": str(folder)} if path.parent == Path.home() else {}
        if chosen and chosen in (path, path.parent):
            variables["CONDARC"] = str(folder / chosen.relative_to(path.parent))
        yield _Trial(variables, {str(folder): str(path.parent)})


def _from_files(draft: bytes | None) -> Settings:
    """Lists and maps add up over the sources, and otherwise the last one wins."""
    drafts = {} if draft is None else {condarc_path(): draft}
    sources = {str(path): _usable(given.get) for path, given in all_settings(drafts)}
    sources["envvars"] = _usable(lambda name: os.environ.get(f"CONDA_{name.upper()}"))
    values: dict[str, Any] = {}
    for given in sources.values():
        for name, value in given.items():
            if name in _LISTS:
                value = [*values.get(name, ()), *value]
            elif name in _MAPS:
                value = {**values.get(name, {}), **value}
            values[name] = value
    return Settings(values, sources)


def _usable(setting: Callable[[str], Any]) -> dict[str, Any]:
    """One source's settings about channels, each in the form that conda gives it."""
    found: dict[str, Any] = {}
    for name in (*_LISTS, *_MAPS, *_SWITCHES, *_TEXTS):
        value = setting(name)
        if name in _LISTS and isinstance(value, str | list):
            items = value.split(",") if isinstance(value, str) else map(str, value)
            found[name] = [item.strip() for item in items if item.strip()]
        elif name in _MAPS and isinstance(value, dict):
            kind = list if name == "custom_multichannels" else str
            found[name] = {str(key): each for key, each in value.items() if isinstance(each, kind)}
        elif name in _SWITCHES and value is not None:
            found[name] = str(value).lower() in ("true", "yes", "on", "y", "1")
        elif name in _TEXTS and value:
            found[name] = str(value)
    return found
