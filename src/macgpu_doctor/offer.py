"""What a channel offers a Mac, read from its catalog: full or empty runtime packages, and micromamba."""

from __future__ import absolute_import, unicode_literals

import json
import os

from macgpu_doctor.compat import TYPE_CHECKING, NamedTuple, native, to_text
from macgpu_doctor.core.errors import MacgpuError
from macgpu_doctor.core.runtime import RUNTIME_PACKAGES, RuntimePackage

if TYPE_CHECKING:
    from typing import Any  # noqa: F401

CATALOG = "macgpu-channel.json"

# `source` says where the catalog was read. `packages` are the runtime packages that are not yanked.
Offer = NamedTuple("Offer", [("source", str), ("packages", "list[RuntimePackage]"), ("has_micromamba", bool)])
NO_OFFER = Offer("", [], False)

_FIX = "Give --channel the channel's folder, or a copy of its {}.".format(CATALOG)


def runtime_packages(records):
    # type: (Any) -> list[RuntimePackage]
    """The builds of cudatoolkit-mac and cudnn-mac among some index records."""
    return [
        RuntimePackage(*(to_text(record[key]) for key in RuntimePackage._fields))
        for record in records
        if record["name"] in RUNTIME_PACKAGES
    ]


def read_offer(path):
    # type: (str) -> Offer
    """`path` is a channel's folder or its catalog. Raises MacgpuError."""
    if "://" in path:
        message = "The doctor reads only a local copy of a channel, and contacts no server."
        raise MacgpuError(message, _FIX + "\nTo check against a server, run `install ADDRESS --dry-run`.")
    catalog = os.path.join(path, CATALOG) if os.path.isdir(native(path)) else path
    try:
        with open(native(catalog), "rb") as file:
            document = json.loads(file.read().decode("utf-8-sig"))
        rows = [row for row in document["packages"].values() if row.get("yank_reason") is None]
        return Offer(
            catalog, runtime_packages(row["record"] for row in rows), bool(document.get("micromamba"))
        )
    except EnvironmentError as error:
        raise MacgpuError("Cannot read {}: {}.".format(catalog, to_text(error.strerror)), _FIX)
    except (ValueError, KeyError, TypeError, AttributeError, RuntimeError):
        raise MacgpuError("{} is damaged, or is not a channel's catalog.".format(catalog), _FIX)


def find_offer(path, usual_folder):
    # type: (str | None, str) -> Offer
    """The offer of the channel that the user named, or else of `usual_folder` if that is a channel."""
    if path is None and not os.path.isfile(native(os.path.join(usual_folder, CATALOG))):
        return NO_OFFER
    return read_offer(usual_folder if path is None else path)
