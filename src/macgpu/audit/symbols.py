"""Bind each import as dyld does: in the library that it names, and in those that this one re-exports.

The rules are those of resolveTwolevel in ImageLoaderMachOCompressed.cpp and findExportedSymbol in
ImageLoaderMachO.cpp. macOS's own libraries are not at hand, so a table says what they lack.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from functools import cache
from posixpath import basename

from macgpu.audit.codes import Fault, fault
from macgpu.audit.contents import Contents
from macgpu.audit.dyld import Link
from macgpu.audit.environment import Image
from macgpu.audit.libraries import MATCH_THE_LIBRARY
from macgpu.audit.report import Binding
from macgpu.audit.suppliers import Suppliers
from macgpu.audit.target import older_build
from macgpu.findings import Severity
from macgpu.formats.symbols import FLAT
from macgpu_doctor.core.wording import column, few
from macgpu_doctor.tables import is_sourced
from macgpu_doctor.tables.late_symbols import LateSymbol, late_symbol

_LONGEST_SHOWN = 200


class Binder:
    """`links` are those of every loaded binary, since a library's re-exports are among its own."""

    def __init__(self, links: Iterable[Link], suppliers: Suppliers) -> None:
        self._links = {(link.user, link.position): link for link in links}
        self._is_macos = cache(
            lambda link: link.target.source == "macOS" and not suppliers.might_supply(link)
        )
        self._late = cache(_late)

    def check(self, contents: Contents, links: Iterable[Link]) -> tuple[list[Fault], Counter[Binding]]:
        """The faults of the binaries in `contents`, whose links these are, and a count of their imports."""
        by_library: dict[Image | tuple[str, bool], list[Link]] = defaultdict(list)
        for link in (link for link in links if link.imports):
            by_library[link.target.image or (basename(link.library.name), self._is_macos(link))].append(link)
        faults = []
        counts: dict[tuple[Image, int], Counter[Binding]] = {}  # One link may end differently in two loads.
        for group in by_library.values():
            bindings = self._bind(group[0], {name for link in group for name in link.imports})
            counts |= {
                (link.user, link.position): Counter(map(bindings.__getitem__, link.imports)) for link in group
            }
            if missing := {name for name, binding in bindings.items() if binding == "missing"}:
                needing = [link for link in group if counts[link.user, link.position]["missing"]]
                faults.append(_fault(contents, missing, needing))
        total: Counter[Binding] = Counter()
        for count in counts.values():
            total.update(count)
        for binary in contents.binaries.values():
            total["flat"] += len(binary.imports(FLAT))
            total["unreadable"] += binary.unread_imports
        return faults, total

    def _bind(self, first: Link, names: set[bytes]) -> dict[bytes, Binding]:
        bindings: dict[bytes, Binding] = dict.fromkeys(names, "missing")
        # Each search is for pairs: the imported name, and the one under which this library may have it.
        pending: list[tuple[Link | None, set[tuple[bytes, bytes]]]] = [
            (first, {(name, name) for name in names})
        ]
        searched: dict[Image, set[tuple[bytes, bytes]]] = defaultdict(set)
        while pending:
            link, sought = pending.pop()
            sought = {pair for pair in sought if bindings[pair[0]] != "bound"}
            image = link.target.image if link else None
            if link and self._is_macos(link):
                bindings.update(
                    (name, "from_macos") for name, alias in sought if not self._late(alias, link.library.name)
                )
            elif not image or not image.macho.symbols:
                bindings.update((name, "unreadable") for name, _ in sought)
            elif sought := sought - searched[image]:
                searched[image] |= sought
                exports = image.macho.symbols.exports(alias for _, alias in sought)
                rest = {pair for pair in sought if pair[1] not in exports}
                onward = defaultdict(set, {position: set(rest) for position in _reexported(image)})
                for name, alias in sought - rest:
                    if (export := exports[alias]).position is None:
                        bindings[name] = "bound"
                    else:
                        onward[export.position].add((name, export.name))
                pending += [(self._links.get((image, position)), pairs) for position, pairs in onward.items()]
        return bindings


def _reexported(image: Image) -> Iterator[int]:
    return (position for position, library in enumerate(image.macho.dependencies) if library.reexported)


def _text(name: bytes) -> str:
    return name.decode(errors="backslashreplace")


def _late(name: bytes, install_name: str = "") -> LateSymbol | None:
    return late_symbol(_text(name), install_name)


def _fault(contents: Contents, missing: set[bytes], links: list[Link]) -> Fault:
    library, image = links[0].library, links[0].target.image
    names = sorted(missing, key=lambda name: (len(name) > _LONGEST_SHOWN, name))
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
    users = [link.user.path for link in links]
    count = f"{len(names):,} symbol{'' if len(names) == 1 else 's'}"
    message = (
        f"{holder} lacks {count}:{column(lines, 4)}\n{'It is' if len(names) == 1 else 'They are'} needed by "
        f"{few(users)}."
    )
    severity: Severity = "error" if is_certain else "warning"
    return fault("missing-symbol", library.name, message, fix, severity=severity, binaries=users)


def _shortened(name: bytes) -> str:
    return _text(name[:_LONGEST_SHOWN]) + ("..." if len(name) > _LONGEST_SHOWN else "")
