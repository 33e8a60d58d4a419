"""The token's place in .netrc, which every conda client reads."""

from __future__ import absolute_import, unicode_literals

import re
import sys

from macgpu_doctor.compat import TYPE_CHECKING, to_text
from macgpu_doctor.core.access import TOKEN
from macgpu_doctor.core.errors import MacgpuError
from macgpu_doctor.install import disk, edits, netrc_text, places
from macgpu_doctor.probes.machine import Machine

if TYPE_CHECKING:
    from macgpu_doctor.install.clients import Client  # noqa: F401
    from macgpu_doctor.install.netrc_text import Credential  # noqa: F401

# What every client's .netrc parser reads alike: printable ASCII, with no space, quote or backslash.
_NETRC_WORD = re.compile(r"(?!#)[!#-\[\]-~]{1,1024}\Z")
# requests, through which conda downloads, has followed $NETRC since 2.25.
_OLD_REQUESTS = re.compile(r"requests-2\.(?:1?[0-9]|2[0-4])\.")
_FIND_FAULT = """
import netrc, sys
try:
    netrc.netrc(sys.argv[1])
except netrc.NetrcParseError as error:
    print(error.lineno or 1)
"""
_FORM = (
    "Each entry should read `machine HOST login NAME password SECRET`. Python also misreads a comment that\n"
    "follows a blank line or has no space after the #. Correct the line, and run the command again."
)


def check_storable(credential):
    # type: (Credential) -> None
    if not all(map(_NETRC_WORD.match, credential)):
        raise MacgpuError(
            "The name or the token has a space, a quote or another character that .netrc cannot hold.",
            "Copy the token again, with nothing around it.",
        )


def _text(path):
    # type: (str) -> str
    """Without a byte order mark, which conda takes for a part of the first keyword."""
    data = edits.read_settings(path)
    try:
        return data.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        raise MacgpuError(
            "{}, line {}, is not UTF-8 text.".format(path, data.count(b"\n", 0, error.start) + 1),
            "Save the file as UTF-8, and run the command again.",
        )


def stored(host):
    # type: (str) -> Credential | None
    found = netrc_text.credentials(_text(places.netrc()), host)
    return found[-1] if found else None


def _unreadable_line(text, python):
    # type: (str, str) -> str
    """About where that Python's parser gives up. Its own message may quote a password."""
    with disk.scratch() as folder:
        disk.write(folder + "/netrc", netrc_text.masked(text).encode("ascii"))
        return (Machine().output(python, "-S", "-c", _FIND_FAULT, folder + "/netrc") or "").strip()


def _paths(client):
    # type: (Client | None) -> list[str]
    paths, usual = [places.netrc()], places.home(".netrc")
    packages = disk.names(client.root + "/conda-meta") if client and client.is_conda else []
    ignores_variable = any(map(_OLD_REQUESTS.match, packages))
    return paths + [usual] if ignores_variable and disk.real(usual) != disk.real(paths[0]) else paths


def token_edits(host, credential, client):
    # type: (str, Credential, Client | None) -> tuple[list[edits.Edit], list[tuple[str, str]]]
    """The edits that store the token, and warnings with their fixes."""
    found, warnings = [], []
    has_conda = bool(client and client.is_conda)
    python = client.root + "/bin/python" if client and has_conda else to_text(sys.executable)
    for path in _paths(client):
        old = _text(path)
        text = netrc_text.with_credential(old, host, credential)
        line = _unreadable_line(text, python) if len(text.splitlines()) > 1 else ""
        if line:
            fault = "conda ignores all of {}, because of a fault near line {}.".format(path, line)
            if has_conda:
                raise MacgpuError(fault + " Nothing was changed.", _FORM)
            warnings.append((fault, _FORM))
        replaced = {each.password for each in netrc_text.credentials(old, host)} - {credential.password, ""}
        if not all(map(TOKEN.match, replaced)):
            backup = disk.unused_name(path + ".before-macgpu")
            found += edits.needed(backup, disk.read(path), edits.storing("the old passwords"), edits.PRIVATE)
            message = "{} can hold only one password for {}, so the token replaces the old one."
            warnings.append((message.format(path, host), ""))
        wording = edits.storing("the token for " + host)
        found += edits.needed(path, text.encode("utf-8"), wording, edits.PRIVATE)
    return found, warnings
