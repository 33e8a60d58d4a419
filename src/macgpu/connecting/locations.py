"""The files that `connect` writes, and the other files in which conda may find our channel."""

import os
from pathlib import Path

from macgpu.channel.access import CHANNEL_NAME
from macgpu.connecting import condarc_text
from macgpu.tools.condarc import all_settings, is_condarc_name, path_from_environment


def netrc_path() -> Path:
    return path_from_environment("NETRC") or Path.home() / ".netrc"


def condarc_path() -> Path:
    """$CONDARC, unless it has a name that conda passes over in silence; else ~/.condarc."""
    chosen = path_from_environment("CONDARC")
    if chosen and chosen.is_dir():
        return chosen / f"{CHANNEL_NAME}.yml"
    if chosen and is_condarc_name(chosen):
        return chosen
    return Path.home() / ".condarc"


def rival_files(url: str) -> list[Path]:
    """Other files in which our name leads elsewhere, and which conda would heed."""
    ours = os.path.realpath(condarc_path())
    key, value = condarc_text.setting_for(url)
    rivals, stronger = [], False
    for path, settings in all_settings():
        if os.path.realpath(path) == ours:
            stronger = True
            continue
        by_url = (settings.get(condarc_text.BY_URL) or {}).get(CHANNEL_NAME, [url])
        by_parent = (settings.get(condarc_text.BY_PARENT) or {}).get(CHANNEL_NAME, value)
        if by_url != [url] or (stronger and key == condarc_text.BY_PARENT and by_parent != value):
            rivals.append(path)
    return rivals
