"""Give a channel a lock and frozen packages, with no solve."""

import json
import shutil
import tempfile
from dataclasses import replace
from pathlib import Path

from macgpu.channel import Entry
from macgpu.channel.storage.locks import Lock
from support.packages import index_folder, make_package


def add_lock(channel, name, *ours, version="1.0"):
    """The lock names the paths `ours` and a frozen `six` of that version. A micromamba is kept too."""
    with tempfile.TemporaryDirectory() as scratch, channel.transaction() as change:
        forge, frozen = Path(scratch), []
        make_package(forge / "noarch", "six", version, subdir="noarch", noarch="generic")
        make_package(forge / "osx-64", "micromamba", "2.5.0", files={"bin/micromamba": b"#!/bin/sh\n"})
        for index in sorted(index_folder(forge).glob("*/repodata.json")):
            ((filename, record),) = json.loads(index.read_text())["packages.conda"].items()
            frozen.append(Entry.from_record(filename, f"frozen/{index.parent.name}", record))
            staged = shutil.copy(index.with_name(filename), change.scratch_path(filename))
            change.move(Path(staged), frozen[-1].path)
        six, micromamba = frozen
        catalog = channel.catalog().with_frozen(frozen)
        catalog = catalog.with_lock(name, Lock(name, ("six",), (six.path, *ours)))
        channel.save(change, replace(catalog, micromamba=micromamba.path))
