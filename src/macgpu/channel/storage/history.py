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
from macgpu.channel.storage.entries import LOST_REASON
from macgpu.checksums import digest

_UNDONE = ""
_FILE = "file "
_FORMAT_2_PRUNING = "pruning of "


def _values(catalog: Catalog) -> Iterator[tuple[str, Any]]:
    """The keys are stored, and they also complete "It lacks the latest ..."."""
    for entry in catalog.entries.values():
        if entry.yanked:
            yield f"yank of {entry.path}", entry.yank_reason
        for patch in entry.patches:
            yield f"patch of {patch.name} in the {patch.key} of {entry.path}", (patch.specs, patch.reason)
    for path, entry in catalog.frozen.items():
        if entry.sha256:
            yield f"record of {path}", (entry.depends, entry.constrains)
    for name, lock in catalog.locks.items():
        yield f"lock of {name}", (lock.environment, lock.specs, lock.packages, *filter(None, [lock.request]))
    for name, revisions in catalog.earlier.items():
        for lock in revisions:
            yield f"revision {lock.revision} of the lock {name}", lock.packages
    for path, sha256 in catalog.extras.items():
        yield _FILE + path, sha256


def _state(value: Any) -> str:
    return digest(json.dumps(value, sort_keys=True).encode())[:12]


def with_history(catalog: Catalog, before: Catalog) -> Catalog:
    """`catalog`, remembering each state of `before` that it replaces."""
    old, new = dict(_values(before)), dict(_values(catalog))
    replaced = {
        key: (*before.history.get(key, ()), _state(old[key]) if key in old else _UNDONE)
        for key in {*old, *before.history}
        if old.get(key) != new.get(key)
    }
    return replace(catalog, history={**before.history, **replaced})


def _states(catalog: Catalog) -> dict[str, tuple[str, ...]]:
    """Each thing's states so far. The present one is last."""
    now = {key: _state(value) for key, value in _values(catalog)}
    return {key: (*catalog.history.get(key, ()), now.get(key, _UNDONE)) for key in {*now, *catalog.history}}


def _covers(states: Sequence[str], others: Sequence[str]) -> bool:
    """Whether all of `others` are among `states`, in their order."""
    remaining = iter(states)
    return all(state in remaining for state in others)


def behind_in(catalog: Catalog, other: Catalog) -> list[str]:
    """What would be lost if `catalog` replaced `other`, each as words that complete "It lacks ...".

    Pruning does not count: it frees space in one copy, and says nothing of what the channel should offer.
    """
    lacking, absent = [], set()
    for entry in other.all_packages():
        known = catalog.package(entry.path)
        if known is None or entry.sha256 not in (known.sha256, ""):
            lacking.append(f"the package {entry.path}")
            absent.add(entry.path)
        elif not set(entry.smoke_results) <= set(known.smoke_results):
            lacking.append(f"a smoke result of {entry.path}")
    states, own, values = _states(catalog), dict(_values(catalog)), dict(_values(other))
    for key, theirs in sorted(_states(other).items()):
        ours, value = states.get(key, ()), values.get(key)
        if _covers(ours, theirs) or key.rpartition(" ")[2] in absent or key.startswith(_FORMAT_2_PRUNING):
            continue
        if (ours[-1:] or (_UNDONE,)) == theirs[-1:]:  # They agree now, whatever the way there.
            continue
        if key in own and _lost_only_the_reason(value, own[key]):
            continue
        # Format 1 replaced the doctor and the environment files without a trace, so to differ proves nothing.
        if not key.startswith(_FILE) or _covers(theirs, ours):
            reason = f" (reason: {value})" if key.startswith("yank ") and value else ""
            lacking.append(f"the {'undoing of the' if value is None else 'latest'} {key}{reason}")
    return lacking


def _lost_only_the_reason(value: Any, own: Any) -> bool:
    """Whether `value` is what a repair with no catalog makes of a yank or a patch."""
    return bool(value == LOST_REASON or (isinstance(own, tuple) and value == (own[0], LOST_REASON)))
