"""Give a channel a lock and frozen packages, with no solve."""

import tempfile
from dataclasses import asdict, replace

from macgpu.channel import Entry, layout
from macgpu.channel.storage.indexes import index_record
from macgpu.channel.storage.locks import SIGNATURE, Lock
from macgpu.checksums import checksums, digest
from macgpu.formats.conda_package import read_index
from support.packages import make_package


def freeze_file(change, path):
    """Stage a package's file for frozen/, and return its entry."""
    record = index_record(read_index(path), **asdict(checksums(path)))
    entry = Entry.from_record(path.name, f"frozen/{record['subdir']}", record)
    change.write(entry.path, path.read_bytes())
    return entry


def add_lock(channel, name, *ours, version="1.0", with_file=False):
    """The lock names the paths `ours` and a frozen `six` of that version. A micromamba is kept too.

    `with_file` also publishes an environment file that asks for that version, as `freeze` does.
    """
    with tempfile.TemporaryDirectory() as forge, channel.transaction() as change:
        six = freeze_file(change, make_package(forge, "six", version, subdir="noarch", noarch="generic"))
        program = {"bin/micromamba": b"#!/bin/sh\n"}
        micromamba = freeze_file(change, make_package(forge, "micromamba", "2.5.0", files=program))
        catalog, lock = (
            channel.catalog().with_frozen([six, micromamba]),
            Lock(name, ("six",), (six.path, *ours)),
        )
        if with_file:
            path, text = layout.environment_path(name), f"# {SIGNATURE}\ndependencies: [six={version}]\n"
            lock = replace(lock, specs=(f"six={version}",), request={"pip": ["tqdm"]}, environment_file=text)
            catalog = replace(catalog, extras={**catalog.extras, path: digest(text.encode())})
            change.write(path, text.encode())
        channel.save(change, replace(catalog.with_lock(name, lock), micromamba=micromamba.path))
