"""Make macgpu-doctor.pyz: this package as one file, which any Python from 2.7 on can run."""

from __future__ import absolute_import, unicode_literals

import io
import os
import zipfile

from macgpu_doctor.compat import TYPE_CHECKING
from macgpu_doctor.stacks import STACKS_FILE, bundled_stacks, encode_stacks

if TYPE_CHECKING:
    from typing import Sequence  # noqa: F401

    from macgpu_doctor.stacks import Stack  # noqa: F401

PYZ_NAME = "macgpu-doctor.pyz"

_SHEBANG = b"#!/usr/bin/env python\n"
_UNIX = 3


def _sources():
    # type: () -> dict[str, bytes]
    package = os.path.dirname(os.path.abspath(__file__))
    sources = {}
    for folder, _, names in os.walk(package):
        for name in names:
            if name.endswith(".py") and not name.startswith("."):
                path = os.path.join(folder, name)
                with open(path, "rb") as file:
                    sources["macgpu_doctor/" + os.path.relpath(path, package)] = file.read()
    return sources


def pyz_bytes(stacks=None):
    # type: (Sequence[Stack] | None) -> bytes
    """The pyz, with a project's `stacks`, or else those that came with macgpu.

    The same sources give the same bytes on any machine: no dates, and no compression, which varies by zlib.
    """
    members = _sources()
    members["__main__.py"] = members["macgpu_doctor/__main__.py"]
    members["macgpu_doctor/" + STACKS_FILE] = encode_stacks(stacks or bundled_stacks())
    pyz = io.BytesIO()
    pyz.write(_SHEBANG)
    with zipfile.ZipFile(pyz, "w") as archive:
        for name in sorted(members):
            entry = zipfile.ZipInfo(name)
            entry.create_system = _UNIX
            entry.external_attr = 0o100644 << 16
            archive.writestr(entry, members[name])
    return pyz.getvalue()
