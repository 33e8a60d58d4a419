"""~/.conda/condarc.d/macgpu.yml, which tells every conda client where `macgpu` is."""

from __future__ import absolute_import, unicode_literals

import json
from collections import OrderedDict

from macgpu_doctor.core.conda_settings import CHANNEL, FROZEN_CHANNEL
from macgpu_doctor.install import certificates, condarc_text, disk, edits, places
from macgpu_doctor.install.address import file_url, folder_of, is_plain

_HEADING = "# macgpu replaces this file each time that you connect. Delete it to disconnect.\n"
_REMOVING = edits.Wording(
    "remove the earlier address of `macgpu` from {}", "Removed the earlier address of `macgpu` from {}"
)
_COPYING = edits.Wording(
    "also store the address in {}, which hides macgpu's own file from micromamba",
    "Also stored the address in {}, which hides macgpu's own file from micromamba",
)
_DISABLING = edits.Wording(
    "turn `ssl_verify` into a comment in {}, where it overrules --cert",
    "Turned `ssl_verify` into a comment in {}, where it overruled --cert",
)


def link_for(url):
    # type: (str) -> str
    """The symbolic link through which the clients reach a folder, if they cannot take its own path."""
    folder, link = folder_of(url), places.own("folder/" + CHANNEL)
    return link if folder and not is_plain(folder) and is_plain(link) else ""


def client_url(url):
    # type: (str) -> str
    """The address that the clients are given for the channel at `url`."""
    return file_url(link_for(url)) if link_for(url) else url


def setting_for(url, may_use_parent):
    # type: (str, bool) -> tuple[str, dict[str, object]]
    """The key, and the entries under it, that make the channel's name lead to `url`.

    conda appends the name to a URL under `custom_channels`. `custom_multichannels` takes whole URLs, but a
    name there does not lead on to the names below it, so the frozen channel needs its own entry. Of two
    entries where one begins with the other, conda mangles the shorter. A `.` keeps them apart.
    """
    parent, _, last = url.rpartition("/")
    if may_use_parent and last == CHANNEL and not parent.endswith("/"):
        return "custom_channels", {CHANNEL: parent}
    scheme, _, rest = url.partition("://")
    host, _, path = rest.partition("/")
    top, above_frozen = (url, "{}://{}/./{}".format(scheme, host, path)) if path else (url + "/.", url)
    return "custom_multichannels", {CHANNEL: [top], FROZEN_CHANNEL: [above_frozen + "/frozen"]}


def _edited(path, text, copied, is_new_certificate):
    # type: (str, str, tuple[str, list[str]] | None, bool) -> list[edits.Edit]
    """`text` is the user's file with no address in it. `copied` is a setting to put there."""
    found = []  # type: list[edits.Edit]
    if copied:
        text = condarc_text.with_entries(text, *copied)
    if text.encode("latin-1") != disk.read(path):
        found += edits.needed(path, text.encode("latin-1"), _COPYING if copied else _REMOVING)
    if is_new_certificate and condarc_text.without_ssl_verify(text) != text:
        found += edits.needed(path, condarc_text.without_ssl_verify(text).encode("latin-1"), _DISABLING)
    return found


def address_edits(url, has_certificate, is_new_certificate, for_micromamba):
    # type: (str, bool, bool, bool) -> list[edits.Edit]
    """The new address comes first, so that the name never leads to conda's public host in between.

    conda merges the entries of all files. micromamba takes each setting from one file alone, and reads only
    $CONDARC if that is set. So we use the setting that the user's files leave free, and otherwise copy ours.
    """
    texts = OrderedDict(
        (path, condarc_text.without_addresses(edits.read_settings(path).decode("latin-1")))
        for path in places.user_settings_files()
    )
    is_free = not any(condarc_text.has_setting(text, "custom_channels") for text in texts.values())
    key, values = setting_for(client_url(url), is_free)
    entries = ["{}: {}".format(name, json.dumps(values[name])) for name in sorted(values)]
    own = condarc_text.with_entries(_HEADING, key, entries)
    if has_certificate:
        own += "ssl_verify: {}\n".format(json.dumps(certificates.bundle_path()))
    found = edits.needed(
        places.settings_file(), own.encode("ascii"), edits.storing("the address of `macgpu`")
    )
    for path, text in texts.items():
        hides_ours = condarc_text.has_setting(text, key) or path == disk.absolute(disk.variable("CONDARC"))
        copied = (key, entries) if for_micromamba and hides_ours else None
        found += _edited(path, text, copied, is_new_certificate)
    return found
