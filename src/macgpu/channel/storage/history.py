"""Tell whether one copy of a channel lacks a change that another has.

A package or a smoke result is never taken away, so it is enough to look for it. A yank, a patch, a lock and
the like can be replaced or undone. For each of those the catalog keeps a digest of every earlier state, and a
copy is behind if it has not been through all the states that the other has.
"""

import json
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

from macgpu.channel.storage.catalog import Catalog
from macgpu.checksums import digest

_UNDONE = ""
_FILE = "file "


def _values(catalog: Catalog) -> Iterator[tuple[str, Any]]:
    """The keys are stored, and they also complete "It lacks the latest ..."."""
    for entry in (*catalog.entries.values(), *catalog.frozen.values()):
        if entry.yanked:
            yield f"yank of {entry.path}", entry.yank_reason
        if entry.pruned:
            yield f"pruning of {entry.path}", True
        for patch in entry.patches:
            yield f"patch of {patch.name} in the {patch.key} of {entry.path}", (patch.specs, patch.reason)
    for path, entry in catalog.frozen.items():
        yield f"record of {path}", (entry.depends, entry.constrains)
    for name, lock in catalog.locks.items():
        yield f"lock of {name}", (lock.environment, lock.specs, lock.packages)
    for path, sha256 in catalog.extras.items():
        yield _FILE + path, sha256


def _states(catalog: Catalog) -> dict[str, tuple[str, ...]]:
    """Each thing's states so far. The present one is last."""
    now = {key: digest(json.dumps(value).encode())[:12] for key, value in _values(catalog)}
    return {key: (*catalog.history.get(key, ()), now.get(key, _UNDONE)) for key in {*now, *catalog.history}}


def with_history(catalog: Catalog, before: Catalog) -> Catalog:
    """`catalog`, remembering each state of `before` that it replaces."""
    now = _states(catalog)
    replaced = {key: old for key, old in _states(before).items() if old[-1] != now.get(key, [_UNDONE])[-1]}
    return replace(catalog, history={**before.history, **replaced})


def _covers(states: Sequence[str], others: Sequence[str]) -> bool:
    """Whether all of `others` are among `states`, in their order."""
    remaining = iter(states)
    return all(state in remaining for state in others)


def behind_in(catalog: Catalog, other: Catalog) -> list[str]:
    """What would be lost if `catalog` replaced `other`, each as words that complete "It lacks ..."."""
    lacking, absent = [], set()
    own = {entry.path: entry for entry in catalog.all_packages()}
    for entry in other.all_packages():
        known = own.get(entry.path)
        if known is None or known.sha256 != entry.sha256:
            lacking.append(f"the package {entry.path}")
            absent.add(entry.path)
        elif not set(entry.smoke_results) <= set(known.smoke_results):
            lacking.append(f"a smoke result of {entry.path}")
    states = _states(catalog)
    for key, theirs in sorted(_states(other).items()):
        ours = states.get(key, ())
        if _covers(ours, theirs) or key.rpartition(" ")[2] in absent:
            continue
        # Format 1 replaced the doctor and the environment files without a trace, so to differ proves nothing.
        if not key.startswith(_FILE) or _covers(theirs, ours):
            lacking.append(f"the {'undoing of the' if theirs[-1] == _UNDONE else 'latest'} {key}")
    return lacking
