"""Libraries that dyld will not find, and paths that lead to the builder's own machine."""

from collections import defaultdict
from collections.abc import Iterator
from posixpath import basename, dirname, relpath

from macgpu.audit import system
from macgpu.audit.codes import CODES
from macgpu.audit.contents import Contents
from macgpu.audit.cuda import disagrees_with_pin
from macgpu.audit.dependencies import Dependencies
from macgpu.audit.dyld import Load, Loader, Search, is_useless
from macgpu.audit.nvidia import parse_library
from macgpu.audit.suppliers import Suppliers
from macgpu.findings import Finding, Severity
from macgpu_doctor.core.wording import column, few, listing


def check_libraries(contents: Contents, dependencies: Dependencies) -> Iterator[Finding]:
    suppliers = Suppliers(contents, dependencies)
    loads = Loader(contents, suppliers.supply).load_all()
    own_places = {basename(path): contents.place(path) for path in contents.binaries}
    stray_links = {
        path: target
        for path, target in contents.absolute_links.items()
        if system.builder_folder(contents.tree.adopt(target))
    }

    unresolved: dict[str, list[Search]] = defaultdict(list)
    leaked: dict[str, list[Search]] = defaultdict(list)
    doubted: list[Search] = []
    unchecked: dict[str, list[str]] = defaultdict(list)
    for search in (search for load in loads for search in load.misses):
        name = search.library.name
        if disagrees_with_pin(search.library, dependencies):
            continue  # The check of CUDA's versions names the cause.
        if any(
            f"{place}/".startswith(f"{target}/") for place in search.places for target in stray_links.values()
        ):
            continue  # The link is the cause.
        if system.builder_folder(contents.tree.adopt(name)):
            leaked[name].append(search)
        elif system.is_meant_as_apples(name, search.places) and not parse_library(name):
            if not search.library.weak:  # A weak link is how a program uses what a later macOS adds.
                doubted.append(search)
        elif basename(name) not in own_places and (candidates := suppliers.might_supply(search)):
            unchecked[basename(name)] += candidates
        else:
            unresolved[name].append(search)

    for name, searches in unresolved.items():
        holder = own_places.get(basename(name)) or suppliers.holder(basename(name))
        yield _unresolved(contents, searches, _fix(contents, dependencies, searches[0], holder))
    yield from map(_leaked, leaked.values())
    if stray_links:
        yield _leaked_links(stray_links)
    if doubted:
        yield _doubted(doubted)
    yield from _check_compatibility(contents, loads)
    yield from _check_rpaths(contents)
    if unchecked:
        yield _unchecked(contents, unchecked)


def _severity(searches: list[Search]) -> Severity:
    return "warning" if all(search.library.weak for search in searches) else "error"


def _needed_by(searches: list[Search]) -> str:
    users = few(search.binary for search in searches)
    if _severity(searches) == "warning":
        return f"Weakly linked by {users}: loading goes on without it, but a call into it crashes."
    return f"Needed by {users}."


def _unresolved(contents: Contents, searches: list[Search], fix: str) -> Finding:
    name = searches[0].library.name
    places = [contents.show(place) for search in searches for place in search.places]
    message = f"dyld will not find it. {_needed_by(searches)}\n"
    message += f"Sought at:{column([*places, system.fallback_path(name)])}"
    rpaths = (rpath for search in searches for rpath in contents.binaries[search.binary].rpaths)
    if is_useless(name) and not name.startswith("@rpath/"):
        message += "\nIts name is relative, so dyld takes it from the user's working folder, not the rpaths."
    elif any(map(is_useless, rpaths)):
        message += "\nRpaths that are relative, or use Linux's $ORIGIN, find nothing."
    return CODES.finding("unresolved-dylib", name, message, fix, severity=_severity(searches))


def _fix(contents: Contents, dependencies: Dependencies, search: Search, holder: str | None) -> str:
    name = search.library.name
    if holder:
        folder = f"@loader_path/{relpath(dirname(holder), dirname(contents.place(search.binary)))}"
        folder = folder.removesuffix("/.")
        if name == f"@rpath/{basename(name)}":
            return f"It is at {contents.show(holder)}. Add the rpath {folder}."
        return f"It is at {contents.show(holder)}. Link it as {folder}/{basename(name)}."
    if not (library := parse_library(name)):
        return "Ship the library, or depend on the package that has it, and link it through an rpath."
    if contents.wheel:
        return "`macgpu import-wheel` makes a package of the wheel that has the rpaths."
    if contents.package and not dependencies.pins(library.package):
        return f"Add {library.package} to the run requirements, and the toolkit's lib folder to the rpaths."
    return "Add these rpaths: the environment's lib, the toolkit's lib, and /usr/local/cuda/lib."


def _leaked(searches: list[Search]) -> Finding:
    name = searches[0].library.name
    return CODES.finding(
        "builder-path",
        name,
        f"This path belongs to {system.builder_folder(name)} on the machine that made the build. "
        + _needed_by(searches),
        "Build without that library in reach, or take it from a conda package and link it through @rpath.",
        severity=_severity(searches),
    )


def _leaked_links(links: dict[str, str]) -> Finding:
    lines = (f"{path} -> {target}" for path, target in links.items())
    return CODES.finding(
        "builder-path",
        listing(links, at_most=1),
        f"Symbolic links lead to the machine that made the build:{column(lines, 5)}",
        "Pack the file itself, or a relative link to it.",
    )


def _doubted(searches: list[Search]) -> Finding:
    names = [search.library.name for search in searches]
    return CODES.finding(
        "unknown-system-library",
        listing(names, at_most=1),
        f"High Sierra is not known to have:{column(names)}\n{_needed_by(searches)}",
        "Look for the file on a High Sierra Mac. If it is not there, build with the 10.13 SDK.",
    )


def _unchecked(contents: Contents, candidates: dict[str, list[str]]) -> Finding:
    lines = (f"{name}, perhaps from {few(sources)}" for name, sources in candidates.items())
    return CODES.finding(
        "unchecked-dylib",
        contents.name,
        f"These are unchecked, because what may supply them could not be read:{column(lines, 30)}",
        "Install it with its dependencies, and audit the environment's folder.",
    )


def _check_compatibility(contents: Contents, loads: list[Load]) -> Iterator[Finding]:
    too_old: dict[str, list[Search]] = defaultdict(list)
    for search, found in (link for load in loads for link in load.links):
        identity = contents.binaries[found].identity
        declared = identity.compatibility_version if identity else None
        if declared and any(declared) and declared < search.library.compatibility_version:
            too_old[found].append(search)
    for found, searches in too_old.items():
        wanted = max(search.library.compatibility_version for search in searches)
        yield CODES.finding(
            "incompatible-dylib",
            found,
            f"Its compatibility version is below {wanted}, so dyld refuses it. {_needed_by(searches)}",
            "Install the release of the library that was built against, or build against this one.",
            severity=_severity(searches),
        )


def _check_rpaths(contents: Contents) -> Iterator[Finding]:
    """Neither kind stops a load. Where a library is missing for want of a good rpath, that is the error."""
    rpaths = [(rpath, path) for path, binary in contents.binaries.items() for rpath in binary.rpaths]
    leaked = {pair for pair in rpaths if system.builder_folder(contents.tree.adopt(pair[0]))}
    if leaked:
        yield CODES.finding(
            "builder-rpath",
            contents.name,
            f"Rpaths of {few(sorted(path for _, path in leaked))} lead to the builder's machine. "
            f"Whatever a user has there can be loaded:{column(sorted(rpath for rpath, _ in leaked), 5)}",
            "Remove them with `install_name_tool -delete_rpath`.",
            severity="warning" if contents.package else "info",
        )
    if useless := [pair for pair in rpaths if is_useless(pair[0]) and pair not in leaked]:
        yield CODES.finding(
            "useless-rpath",
            contents.name,
            f"Rpaths of {few(path for _, path in useless)} are relative, or use Linux's $ORIGIN, and "
            f"find nothing:{column((rpath for rpath, _ in useless), 5)}",
            "Start them with @loader_path, or remove them.",
        )
