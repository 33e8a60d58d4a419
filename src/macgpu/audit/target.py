"""Files that are damaged, or were made for something other than an Intel Mac on High Sierra."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterator
from posixpath import basename

from macgpu.audit.codes import Fault, fault
from macgpu.audit.contents import Contents
from macgpu.findings import has_errors
from macgpu_doctor.core.versions import is_after_high_sierra
from macgpu_doctor.core.wording import column, few, listing

# Weak dylib, rpath, re-exported dylib, dyld info, upward dylib and main.
_KNOWN_REQUIRED_COMMANDS = {0x80000018, 0x8000001C, 0x8000001F, 0x80000022, 0x80000023, 0x80000028}
_LATER_COMMANDS = {0x80000033: "LC_DYLD_EXPORTS_TRIE", 0x80000034: "LC_DYLD_CHAINED_FIXUPS"}
_MAX_HEADER_SIZE = 32 * 1024  # MAX_MACH_O_HEADER_AND_LOAD_COMMANDS_SIZE of dyld.

_REBUILD = "Build it with MACOSX_DEPLOYMENT_TARGET=10.13 or lower."
_REBUILD_FOR_X86_64 = "Build it with -arch x86_64."
_OLDER_WHEEL = (
    "Use an earlier release of the wheel, or build it with MACOSX_DEPLOYMENT_TARGET=10.13 or lower."
)
_REINSTALL = (
    "Install older builds of the packages that hold these files. "
    "On a machine that does not run High Sierra, set CONDA_OVERRIDE_OSX=10.13.6 first."
)


def check_files(contents: Contents) -> Iterator[Fault]:
    if contents.damaged:
        yield _file_fault(
            "damaged-binary",
            contents.damaged,
            "These files are damaged:"
            f"{column(f'{path}: {reason}' for path, reason in contents.damaged.items())}",
            "Copy or build the files again. A full disk, or a tool that rewrites binaries, can cause this "
            "damage.",
        )
    if contents.false_libraries:
        yield _file_fault(
            "not-a-library",
            contents.false_libraries,
            "These files are named like libraries, but are not macOS binaries:"
            f"{column(contents.false_libraries, 5)}",
            "Check each file. It may be a symbolic link that was packed as text, or its first bytes may be "
            "damaged.",
        )
    if contents.package and contents.package.paths is None:
        yield fault(
            "no-file-list",
            contents.name,
            "The package has neither info/paths.json nor info/files, so the audit cannot tell whether a "
            "file is missing.",
            "Make the package with conda-build.",
        )
    if contents.path.is_dir() and not (contents.package or contents.binaries or contents.damaged):
        yield fault(
            "nothing-to-audit",
            contents.name,
            "The folder holds no macOS binary. The audit does not open the packages and wheels inside a "
            "folder.",
            "Name the packages or wheels themselves.",
        )


def check_platform(contents: Contents, failing: Collection[str] | None = None) -> list[Fault]:
    """`failing` are the binaries that have another fault, if their libraries and symbols were checked."""
    faults = [
        *_check_operating_system(contents),
        *_check_architecture(contents),
        *_check_minimum_macos(contents, failing),
        *check_load_commands(contents),
    ]
    # Where both are wrong, Mach-O files tell a more exact story than the metadata does.
    is_explained = contents.binaries and has_errors([each.finding for each in faults])
    if (other := _declared_platform(contents)) and not is_explained:
        fix = "Use a build for Intel Macs: osx-64, or a wheel tagged macosx and x86_64."
        return [fault("wrong-platform", contents.name, f"It was made for {other}.", fix)]
    return faults


def _file_fault(code: str, paths: Collection[str], message: str, fix: str) -> Fault:
    return fault(code, listing(paths, at_most=1), message, fix, binaries=paths)


def _declared_platform(contents: Contents) -> str | None:
    """The platform that the metadata names, if it is not ours."""
    if contents.package:
        subdir = contents.package.index.get("subdir")
        return None if subdir in (None, "osx-64", "noarch") else str(subdir)
    tags = contents.wheel.tags if contents.wheel else []
    platforms = [tag.rpartition("-")[2] for tag in tags]
    return None if any(name.startswith(("macosx", "any")) for name in platforms) else few(platforms)


def _is_spare(contents: Contents, linux_file: str) -> bool:
    """Some projects carry a helper for each system. In a package, its name must show that it is one."""
    if not contents.binaries or linux_file.endswith(("-linux-gnu.so", "-darwin.so", ".dylib")):
        return False
    twin = f"{basename(linux_file).partition('.')[0]}.dylib"
    return not contents.package or "linux" in linux_file.lower() or twin in map(basename, contents.binaries)


def _check_operating_system(contents: Contents) -> Iterator[Fault]:
    foreign = defaultdict(list)
    for path in contents.linux_libraries:
        if not _is_spare(contents, path):
            foreign["Linux"].append(path)
    for path, binary in contents.binaries.items():
        if binary.platforms and not binary.min_macos:
            foreign[listing(binary.platforms)].append(path)
    for system, paths in foreign.items():
        message = f"These files were built for {system}, not macOS: {few(paths)}."
        yield _file_fault("wrong-platform", paths, message, "Use a build for macOS.")


def _check_architecture(contents: Contents) -> Iterator[Fault]:
    sound = {
        _twin_name(path) for path, binary in contents.binaries.items() if "x86_64" in binary.architectures
    }
    wrong = {
        path: binary
        for path, binary in contents.binaries.items()
        if "x86_64" not in binary.architectures and _twin_name(path) not in sound
    }
    old = [
        path
        for path, binary in wrong.items()
        if binary.kind == "executable" and "i386" in binary.architectures
    ]
    if old:
        message = (
            "These programs are 32-bit. High Sierra runs them, but the audit does not check them: "
            f"{few(old)}."
        )
        yield fault(
            "wrong-architecture", listing(old, at_most=1), message, _REBUILD_FOR_X86_64, severity="warning"
        )
    if wrong := {path: binary for path, binary in wrong.items() if path not in old}:
        found = listing(name for binary in wrong.values() for name in binary.architectures)
        message = f"There is no x86_64 code, only {found}, in {few(wrong)}."
        yield fault(
            "wrong-architecture",
            listing(wrong, at_most=1),
            message,
            _REBUILD_FOR_X86_64,
            severity="error",
            binaries=wrong,
        )


def _twin_name(path: str) -> str:
    """The same for launcher_arm64 and launcher_x86_64: the first is only meant for other Macs."""
    return re.sub(r"(?<=[-_/])(?:arm64|aarch64|x86[_-]64|amd64|x64|i386)(?=/|$)", "*", path)


def older_build(contents: Contents) -> str:
    """The fix for a binary that is too new."""
    if contents.installed:
        return _REINSTALL
    return _OLDER_WHEEL if contents.wheel else _REBUILD


def _check_minimum_macos(contents: Contents, failing: Collection[str] | None) -> Iterator[Fault]:
    too_new = {
        path: binary.min_macos
        for path, binary in contents.binaries.items()
        if binary.min_macos and is_after_high_sierra(str(binary.min_macos))
    }
    if too_new:
        versions = few(map(str, sorted(too_new.values())))
        message = f"The minimum macOS is {versions}, and High Sierra is 10.13: {few(too_new)}."
        if may_load := [path for path in too_new if failing is not None and path not in failing]:
            which = "" if len(may_load) == len(too_new) else f" in {few(may_load)}"
            message += (
                f"\nOnly the declared version is too high{which}. No symbol was found missing, so the file "
                "may load."
            )
        # dyld does not refuse a file for its stamp, so any fault that stops one is named before this.
        yield fault("macos-too-new", listing(too_new, at_most=1), message, older_build(contents))


def check_load_commands(contents: Contents) -> Iterator[Fault]:
    unknown = {
        path: commands
        for path, binary in contents.binaries.items()
        if (commands := binary.required_commands - _KNOWN_REQUIRED_COMMANDS)
    }
    if unknown:
        numbers = sorted(set().union(*unknown.values()))
        names = listing(
            (f"{_LATER_COMMANDS.get(number, 'load command')} ({number:#x})" for number in numbers), at_most=3
        )
        message = f"High Sierra's dyld cannot read {names}, and refuses {few(unknown)}."
        yield _file_fault("unsupported-load-command", unknown, message, older_build(contents))
    if large := [path for path, binary in contents.binaries.items() if binary.header_size > _MAX_HEADER_SIZE]:
        message = f"High Sierra's dyld reads at most 32 KiB of load commands, and refuses {few(large)}."
        yield _file_fault("header-too-large", large, message, "Link with fewer rpaths.")
    if wide := [path for path, binary in contents.binaries.items() if binary.has_64_bit_fat_header]:
        message = (
            f"High Sierra cannot read a universal file that has a 64-bit header, and refuses {few(wide)}."
        )
        fix = "Keep only the Intel code with `lipo -thin x86_64`, or run lipo without -fat64."
        yield _file_fault("unsupported-fat-header", wide, message, fix)
