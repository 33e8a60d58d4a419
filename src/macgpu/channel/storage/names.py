"""A NAME-VERSION-BUILD means one package, whether it is published or frozen.

conda keeps one copy of each in its cache, whichever channel it came from, and a lock searches both channels.
"""

from collections.abc import Iterable, Iterator

from macgpu.channel import layout
from macgpu.channel.codes import CODES
from macgpu.channel.storage.catalog import Catalog
from macgpu.channel.storage.entries import Entry
from macgpu.findings import Finding


def clashing(entries: Iterable[Entry], others: Iterable[Entry]) -> Iterator[tuple[Entry, Entry]]:
    """Each of `entries`, with each of `others` that has its NAME-VERSION-BUILD and other bytes."""
    by_stem: dict[str, list[Entry]] = {}
    for entry in entries:
        by_stem.setdefault(entry.stem.lower(), []).append(entry)
    for other in others if by_stem else ():
        for entry in by_stem.get(other.stem.lower(), ()):
            if entry.sha256 != other.sha256 if other.sha256 else entry.md5 != other.md5:
                yield entry, other


def frozen_clashes(catalog: Catalog, entries: Iterable[Entry]) -> Iterator[Finding]:
    """Why some of `entries` may not be frozen. Those that are already frozen are passed over."""
    new = [
        entry
        for entry in entries
        if layout.is_frozen(entry.path)
        and not (entry.path in catalog.frozen and catalog.frozen[entry.path].sha256 == entry.sha256)
    ]
    # Where a frozen file's hashes were lost, its source's record decides, as it did the first time.
    frozen = (
        other
        for other in catalog.frozen.values()
        if other.md5 and not (other.pruned and _is_twin(other, new))
    )
    for entry, other in clashing(new, [*catalog.entries.values(), *frozen]):
        message = f"The channel has other bytes under this name, version and build, as {other.path}."
        fix = f"Ask for another version or build of {entry.name} in the environment file."
        yield CODES.finding("name-taken", entry.path, message, fix)


def _is_twin(pruned: Entry, new: Iterable[Entry]) -> bool:
    """conda-forge has some builds in both formats. Once one is pruned, the other may take its place."""
    return any(entry.stem == pruned.stem and entry.filename != pruned.filename for entry in new)
