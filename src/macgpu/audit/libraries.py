"""Libraries that dyld will not find, and paths that lead to the builder's own machine."""

from collections import defaultdict
from collections.abc import Iterator
from posixpath import basename, dirname, relpath

from macgpu.audit import system
from macgpu.audit.codes import Fault, fault
from macgpu.audit.contents import Contents
from macgpu.audit.cuda import disagrees_with_pin
from macgpu.audit.dependencies import Dependencies
from macgpu.audit.dyld import Link, is_useless
from macgpu.audit.environment import Image
from macgpu.audit.nvidia import parse_library
from macgpu.audit.suppliers import Suppliers
from macgpu.findings import Severity
from macgpu.formats.macho import Version
from macgpu_doctor.core.frameworks import TOOLKIT_PACKAGE
from macgpu_doctor.core.wording import column, few, listing

MATCH_THE_LIBRARY = (
    "Install the release of the library that the binary was built with, or build it again with this one."
)
PLACES_TRIED = "macOS looks for it at:"
_ANY_VERSION = Version.unpack(0xFFFFFFFF)  # dyld's only wildcard. A library of version 0.0.0 is not excused.


def check_libraries(contents: Contents, dependencies: Dependencies, links: list[Link]) -> Iterator[Fault]:
    suppliers = Suppliers(contents, dependencies)
    own_places = {basename(path): contents.place(path) for path in contents.binaries}
    stray_symlinks = {
        path: target
        for path, target in contents.absolute_links.items()
        if system.builder_folder(contents.tree.adopt(target))
    }

    unresolved: dict[str, list[Link]] = defaultdict(list)
    leaked: dict[str, list[Link]] = defaultdict(list)
    doubted: list[Link] = []
    unchecked: dict[str, list[str]] = defaultdict(list)
    for link in (link for link in links if not link.target.source):
        name = link.library.name
        if disagrees_with_pin(link.library, dependencies):
            continue  # The check of CUDA's versions names the cause.
        if any(
            f"{place}/".startswith(f"{target}/")
            for place in link.target.places
            for target in stray_symlinks.values()
        ):
            continue  # The symlink is the cause.
        if system.builder_folder(contents.tree.adopt(name)):
            leaked[name].append(link)
        elif system.is_meant_as_apples(name, link.target.places) and not parse_library(name):
            if not link.library.weak:  # A weak link is how a program uses what a later macOS adds.
                doubted.append(link)
        elif basename(name) not in own_places and (candidates := suppliers.might_supply(link)):
            unchecked[basename(name)] += candidates
        else:
            unresolved[name].append(link)

    for name, misses in unresolved.items():
        holder = own_places.get(basename(name)) or dependencies.holder(basename(name))
        yield _unresolved(contents, misses, _fix(contents, dependencies, misses[0], holder))
    yield from map(_leaked, leaked.values())
    if stray_symlinks:
        yield _leaked_symlinks(stray_symlinks)
    if doubted:
        yield _doubted(doubted)
    yield from _check_compatibility(links)
    yield from _check_rpaths(contents)
    if unchecked:
        yield _unchecked(contents, unchecked)


def _severity(links: list[Link]) -> Severity:
    return "warning" if all(link.library.weak for link in links) else "error"


def _load_fault(code: str, subject: str, message: str, fix: str, links: list[Link]) -> Fault:
    users = (link.user.path for link in links)
    return fault(code, subject, message, fix, severity=_severity(links), binaries=users)


def _needed_by(links: list[Link]) -> str:
    users = few(link.user.path for link in links)
    if _severity(links) == "warning":
        return (
            f"It is weakly linked by {users}, which will load without it, but will crash on a call into it."
        )
    return f"It is needed by {users}."


def _unresolved(contents: Contents, misses: list[Link], fix: str) -> Fault:
    name = misses[0].library.name
    places = [contents.show(place) for link in misses for place in link.target.places]
    message = f"macOS will not find this library. {_needed_by(misses)}\n"
    message += f"{PLACES_TRIED}{column([*places, system.fallback_path(name)])}"
    rpaths = (rpath for link in misses for rpath in link.user.macho.rpaths)
    if is_useless(name) and not name.startswith("@rpath/"):
        message += (
            "\nThe library's name is a relative path, so macOS looks in the user's working folder and not "
            "in the rpaths."
        )
    elif any(map(is_useless, rpaths)):
        message += "\nRpaths that are relative, or use Linux's $ORIGIN, find nothing."
    return _load_fault("unresolved-dylib", name, message, fix, misses)


def _fix(contents: Contents, dependencies: Dependencies, link: Link, holder: str | None) -> str:
    name = link.library.name
    if holder:
        folder = f"@loader_path/{relpath(dirname(holder), dirname(link.user.place))}"
        folder = folder.removesuffix("/.")
        if name == f"@rpath/{basename(name)}":
            return f"The library is at {contents.show(holder)}. Add the rpath {folder}."
        return f"The library is at {contents.show(holder)}. Link it as {folder}/{basename(name)}."
    if not (library := parse_library(name)):
        return "Ship the library, or depend on the package that has it, and link it through an rpath."
    if contents.wheel:
        return (
            "Run `macgpu import-wheel`, which turns the wheel into a package that can find CUDA's libraries."
        )
    if contents.package and not dependencies.pins(library.package):
        return f"Add {library.package} to the run requirements, and the toolkit's lib folder to the rpaths."
    if dependencies.holds_libraries(library.package):
        parts = (
            "the libraries that PyTorch and TensorFlow need"
            if library.package == TOOLKIT_PACKAGE
            else "one release"
        )
        return (
            f"{library.package} holds only {parts}. Build without this library, or ship it in a package of "
            "its own."
        )
    return "Add these rpaths: the environment's lib, the toolkit's lib, and /usr/local/cuda/lib."


def _leaked(misses: list[Link]) -> Fault:
    name = misses[0].library.name
    return _load_fault(
        "builder-path",
        name,
        f"This path belongs to {system.builder_folder(name)} on the machine that made the build. "
        + _needed_by(misses),
        "Build on a machine where the compiler cannot find that library, or take it from a conda package "
        "and link it through @rpath.",
        misses,
    )


def _leaked_symlinks(symlinks: dict[str, str]) -> Fault:
    lines = (f"{path} -> {target}" for path, target in symlinks.items())
    return fault(
        "builder-path",
        listing(symlinks, at_most=1),
        f"Symbolic links lead to the machine that made the build:{column(lines, 5)}",
        "Pack the file itself, or a relative link to it.",
    )


def _doubted(misses: list[Link]) -> Fault:
    names = [link.library.name for link in misses]
    return fault(
        "unknown-system-library",
        listing(names, at_most=1),
        f"High Sierra is not known to have these libraries:{column(names)}\nThey are needed by "
        f"{few(link.user.path for link in misses)}.",
        "Look for the file on a High Sierra Mac. If it is not there, build with the 10.13 SDK.",
    )


def _unchecked(contents: Contents, candidates: dict[str, list[str]]) -> Fault:
    lines = (f"{name}, perhaps from {few(sources)}" for name, sources in candidates.items())
    return fault(
        "unchecked-dylib",
        contents.name,
        "These libraries were not checked, because the audit could not read the packages that may supply "
        f"them:{column(lines, 30)}",
        "Install the package with its dependencies, and audit the environment's folder.",
    )


def _check_compatibility(links: list[Link]) -> Iterator[Fault]:
    too_old: dict[Image, list[Link]] = defaultdict(list)
    for link in links:
        if (found := link.target.image) and found.macho.identity:
            required = link.library.compatibility_version
            if required != _ANY_VERSION and found.macho.identity.compatibility_version < required:
                too_old[found].append(link)
    for found, group in too_old.items():
        wanted = max(link.library.compatibility_version for link in group)
        yield _load_fault(
            "incompatible-dylib",
            found.path,
            f"Its compatibility version is below {wanted}, so macOS refuses to load it. {_needed_by(group)}",
            MATCH_THE_LIBRARY,
            group,
        )


def _check_rpaths(contents: Contents) -> Iterator[Fault]:
    """Neither kind stops a load. Where a library is missing for want of a good rpath, that is the error."""
    rpaths = [(rpath, path) for path, binary in contents.binaries.items() for rpath in binary.rpaths]
    leaked = {pair for pair in rpaths if system.builder_folder(contents.tree.adopt(pair[0]))}
    if leaked:
        yield fault(
            "builder-rpath",
            contents.name,
            f"Rpaths of {few(sorted(path for _, path in leaked))} lead to the builder's machine. "
            "Any library that a user has in these folders could be loaded:"
            f"{column(sorted(rpath for rpath, _ in leaked), 5)}",
            "Remove them with `install_name_tool -delete_rpath`.",
            severity="warning" if contents.package else "info",
        )
    if useless := [pair for pair in rpaths if is_useless(pair[0]) and pair not in leaked]:
        yield fault(
            "useless-rpath",
            contents.name,
            f"Rpaths of {few(path for _, path in useless)} are relative, or use Linux's $ORIGIN, and "
            f"find nothing:{column((rpath for rpath, _ in useless), 5)}",
            "Start them with @loader_path, or remove them.",
        )
