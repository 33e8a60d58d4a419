"""Work out every edit that connecting needs, and only then make them."""

import json
import os
import re
import stat
from collections.abc import Callable
from dataclasses import dataclass, field
from itertools import count
from pathlib import Path

from macgpu.channel import layout
from macgpu.channel.access import ANY_LOGIN, TOKEN
from macgpu.channel.storage.catalog import Catalog, decode_catalog
from macgpu.connecting import condarc_text, locations, netrc_text, userfile
from macgpu.connecting.address import Address, folder_of
from macgpu.connecting.netrc_text import Credential
from macgpu.connecting.probe import RefusedError, fetch_catalog, find_channel
from macgpu.connecting.userfile import UserFile
from macgpu.errors import MacgpuError
from macgpu.files import clear_draft, write_atomically
from macgpu.tools.network import conda_network
from macgpu_doctor.core.conda_settings import CHANNEL

# What every client's .netrc parser reads alike: printable ASCII, with no space, quote or backslash.
_NETRC_WORD = re.compile(r"""(?!#)[^\x00-\x20"\\\x7f-\U0010ffff]{1,1024}""")


@dataclass(frozen=True)
class FileChange:
    """New content for a file. `description` says what is stored, such as "the token for HOST"."""

    path: Path
    data: bytes = field(repr=False)
    description: str
    private: bool = False


@dataclass(frozen=True)
class Connection:
    """A channel that has answered, and what must change for conda to use it."""

    url: str
    edits: list[FileChange]
    warnings: list[str]
    catalog: Catalog | None
    """None if it cannot be had, as from a server that gives out only indexes and packages."""

    @property
    def condarc(self) -> bytes | None:
        """What .condarc is to hold, if it changes."""
        return next((edit.data for edit in self.edits if edit.path == locations.condarc_path()), None)

    def save(self) -> None:
        for path in (locations.netrc_path(), locations.condarc_path()):
            clear_draft(path)  # A draft of .netrc holds every password.
        for edit in self.edits:
            write_atomically(edit.path, edit.data, mode=0o600 if edit.private else None)


def plan_connection(address: Address, login: str, ask_token: Callable[[], str]) -> Connection:
    """Check the channel. `ask_token` is called only if the server wants one and the address has none."""
    url, credential = _check(address, login, ask_token) if address.host else (address.url, None)
    edits, warnings = _netrc_edits(address.host, credential) if credential else ([], [])
    edits += _condarc_edits(url)
    for edit in edits:
        userfile.check_writable(edit.path)
    return Connection(url, edits, warnings, _catalog(url, credential))


def _catalog(url: str, credential: Credential | None) -> Catalog | None:
    try:
        if folder := folder_of(url):
            return decode_catalog((folder / layout.CATALOG).read_bytes(), folder)
        return decode_catalog(fetch_catalog(url, credential, conda_network()), Path())
    except (MacgpuError, OSError):  # conda needs only the indexes.
        return None


def _check(address: Address, login: str, ask_token: Callable[[], str]) -> tuple[str, Credential | None]:
    network = conda_network()
    try:
        return find_channel(address.url, None, network), None
    except RefusedError:
        pass
    login = login or address.login
    if token := address.token or ask_token().strip():
        credential = Credential(login or ANY_LOGIN, token)
    elif stored := netrc_text.credentials(UserFile.read(locations.netrc_path()).text, address.host):
        credential = Credential(login or stored[-1].login, stored[-1].password)
    else:
        raise MacgpuError(
            f"{address.url} needs a token, and none was given.",
            "Ask the channel's owner to run `macgpu token add YOUR-NAME`. Type it here, or pipe it in.",
        )
    if not (_NETRC_WORD.fullmatch(credential.login) and _NETRC_WORD.fullmatch(credential.password)):
        raise MacgpuError(
            "The name or the token has a space, a quote or another character that .netrc cannot hold.",
            "Copy the token again, with nothing around it.",
        )
    return find_channel(address.url, credential, network), credential


def _netrc_edits(host: str, credential: Credential) -> tuple[list[FileChange], list[str]]:
    file = UserFile.read(locations.netrc_path())
    edited = netrc_text.with_credential(file.text, host, credential)
    text = netrc_text.with_readable_comments(edited)
    if line := netrc_text.unreadable_line(text):
        raise MacgpuError(
            f"conda cannot read {file.path}: there is a fault near line {line}. Nothing was changed.",
            "Each entry should read `machine HOST login NAME password SECRET`. Mend it, and connect again.",
        )
    edits, warnings = [], []
    if text != edited:
        warnings.append(f"{file.path} has comments that stop conda from reading it. Each gets one more `#`.")
    if line := netrc_text.line_too_new(text):
        warnings.append(
            f"An older conda, such as 4.9, will ignore {file.path} because of the entry at line {line}. "
            "It needs every entry to have a password, no value with a space, and no comment inside."
        )
    old_passwords = {old.password for old in netrc_text.credentials(file.text, host)}
    if any(not TOKEN.fullmatch(password) for password in old_passwords - {credential.password, ""}):
        backup = _unused_name(file.path)
        edits.append(FileChange(backup, file.data, f"a copy of the old {file.path.name}", private=True))
        warnings.append(f"{file.path} can hold one password for {host}, so the token replaces the old one.")
    data = file.encode(text, keep_bom=False)  # To conda, a BOM is part of the first keyword.
    if data != file.data or stat.S_IMODE(file.path.stat().st_mode) != 0o600:
        edits.append(FileChange(file.path, data, f"the token for {host}", private=True))
    return edits, warnings


def _unused_name(path: Path) -> Path:
    names = (f"{path}.before-macgpu" + (f"-{number}" if number > 1 else "") for number in count(1))
    return Path(next(name for name in names if not os.path.lexists(name)))


def _condarc_edits(url: str) -> list[FileChange]:
    file = UserFile.read(locations.condarc_path())
    try:
        data = file.encode(condarc_text.with_channel(file.text, url), keep_bom=True)
    except condarc_text.UneditableError as error:
        key, entries = condarc_text.setting_for(url)
        setting = f"{key}: {json.dumps(entries)}"
        raise MacgpuError(
            f"{file.path} {error}. Nothing was changed.",
            f"Mend it and connect again. The setting needed is:\n{setting}",
        ) from None
    return [] if data == file.data else [FileChange(file.path, data, f"the address of `{CHANNEL}`")]
