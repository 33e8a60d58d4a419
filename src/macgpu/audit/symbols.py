"""Bind each import as dyld does: in the library that it names, and in those that this one re-exports.

The rules are those of resolveTwolevel in ImageLoaderMachOCompressed.cpp and findExportedSymbol in
ImageLoaderMachO.cpp. macOS's own libraries are not at hand, so a table says what they lack.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import cache
from posixpath import basename

from macgpu.audit.codes import Fault, fault
from macgpu.audit.contents import Contents
from macgpu.audit.dyld import Link
from macgpu.audit.environment import Image
from macgpu.audit.libraries import MATCH_THE_LIBRARY
from macgpu.audit.report import Outcome
from macgpu.audit.suppliers import Suppliers
from macgpu.audit.target import older_build
from macgpu.findings import Severity
from macgpu.formats.symbols import FLAT
from macgpu_doctor.core.wording import column, few
from macgpu_doctor.tables import is_sourced
from macgpu_doctor.tables.late_symbols import LateSymbol, late_symbol

_LONGEST_SHOWN = 200


@dataclass
class _Gap:
    """What one library lacks, and the links of the binaries that need it."""

    names: set[bytes] = field(default_factory=set)
    links: list[Link] = field(default_factory=list)


class Binder:
    """`links` are those of every loaded binary, since a library's re-exports are among its own."""

    def __init__(self, links: Iterable[Link], suppliers: Suppliers) -> None:
        self._links = {(link.user, link.position): link for link in links}
        self._is_macos = cache(
            lambda link: link.target.source == "macOS" and not suppliers.might_supply(link)
        )
        self._late = cache(_late)

    def check(self, contents: Contents, links: Iterable[Link]) -> tuple[list[Fault], Counter[Outcome]]:
        """The faults of the binaries in `contents`, whose links these are, and a count of their imports."""
        counts: dict[tuple[Image, int], Counter[Outcome]] = {}
        gaps: dict[Image | str, _Gap] = defaultdict(_Gap)
        for link in links:
            outcomes = {name: self._bind(link, name) for name in link.imports}
            counts[link.user, link.position] = Counter(outcomes.values())
            if missing := [name for name, outcome in outcomes.items() if outcome == "missing"]:
                gap = gaps[link.target.image or basename(link.library.name)]
                gap.names.update(missing)
                gap.links.append(link)
        total: Counter[Outcome] = Counter()
        for count in counts.values():
            total.update(count)
        total["flat"] = sum(len(binary.imports(FLAT)) for binary in contents.binaries.values())
        return [_fault(contents, gap) for gap in gaps.values()], total

    def _bind(self, first: Link, wanted: bytes) -> Outcome:
        outcome: Outcome = "missing"
        pending: list[tuple[Link | None, bytes]] = [(first, wanted)]
        seen = set()
        while pending:
            link, name = pending.pop()
            image = link.target.image if link else None
            if link and self._is_macos(link):
                if not self._late(name):
                    outcome = "from_macos"
            elif not image or not image.macho.symbols:
                outcome = "unreadable"
            elif (image, name) not in seen:
                seen.add((image, name))
                if (export := image.macho.symbols.export(name)) is None:
                    pending += [(self._links.get((image, at)), name) for at in _reexported(image)]
                elif export.position is None:
                    return "bound"
                else:
                    pending.append((self._links.get((image, export.position)), export.name))
        return outcome


def _reexported(image: Image) -> Iterator[int]:
    return (position for position, library in enumerate(image.macho.dependencies) if library.reexported)


def _text(name: bytes) -> str:
    return name.decode(errors="backslashreplace")


def _late(name: bytes) -> LateSymbol | None:
    return late_symbol(_text(name))


def _fault(contents: Contents, gap: _Gap) -> Fault:
    library, image = gap.links[0].library, gap.links[0].target.image
    names = sorted(gap.names, key=lambda name: (len(name) > _LONGEST_SHOWN, name))
    rows = {} if image else {name: row for name in names if (row := _late(name))}
    is_certain = not rows or any(is_sourced(row.confidence) for row in rows.values())
    if image:
        holder = image.path
        if image.owner and image.owner is not contents:
            holder += f" of {image.owner.name}"
        fix = MATCH_THE_LIBRARY
    else:
        holder, fix = "High Sierra" if is_certain else "High Sierra probably", older_build(contents)
    lines = (_shortened(name) + (f" (macOS {rows[name].release})" if name in rows else "") for name in names)
    users = [link.user.path for link in gap.links]
    count = f"{len(names):,} symbol{'' if len(names) == 1 else 's'}"
    message = f"{holder} lacks {count}:{column(lines, 4)}\nNeeded by {few(users)}."
    severity: Severity = "error" if is_certain else "warning"
    return fault("missing-symbol", library.name, message, fix, severity=severity, binaries=users)


def _shortened(name: bytes) -> str:
    return _text(name[:_LONGEST_SHOWN]) + ("..." if len(name) > _LONGEST_SHOWN else "")
