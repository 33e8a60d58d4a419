"""Gather the facts about a package, wheel, folder or binary in one pass. The checks judge them later."""

import re
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from macgpu.audit.secrets import Secret, find_secrets
from macgpu.audit.tree import FILE, ROOT, Node, Tree
from macgpu.errors import MacgpuError
from macgpu.formats.conda_manifest import PackageInfo
from macgpu.formats.conda_package import SUFFIXES, InfoFolder, read_package
from macgpu.formats.folder import read_file, read_folder
from macgpu.formats.macho import MachO, MachOError, read_macho
from macgpu.formats.members import Member
from macgpu.formats.specs import spec_name
from macgpu.formats.wheel import SITE_PACKAGES, WheelInfo, installed_path, is_optional, read_wheel

_NAMED_AS_CODE = re.compile(r"bin/[^/]+|.*\.so(?:\.\d+)*|.*\.dylib", re.DOTALL)


@dataclass(eq=False)
class Contents:
    """What one audited path holds. Files go by their path within the archive or the folder."""

    path: Path
    package: PackageInfo | None = None  # Also of a folder that is an unpacked package.
    wheel: WheelInfo | None = None
    disk_folder: Path | None = None  # The folder that paths start from, unless this is an archive.
    installed: dict[str, str] = field(default_factory=dict)  # The environment's packages, with versions.

    binaries: dict[str, MachO] = field(default_factory=dict)
    damaged: dict[str, str] = field(default_factory=dict)  # Mach-O files, with what is wrong.
    linux_libraries: list[str] = field(default_factory=list)  # And programs in bin/.
    false_libraries: list[str] = field(default_factory=list)  # Named as libraries, in no binary format.
    absolute_links: dict[str, str] = field(default_factory=dict)  # An archive's, with their targets.
    secrets: list[Secret] = field(default_factory=list)
    tree: Tree = field(init=False)

    @property
    def name(self) -> str:
        return self.path.name or str(self.path)

    @property
    def distribution(self) -> str:
        """The name of the package or wheel, as `requirements` spells it."""
        if self.wheel:
            return _pip_name(self.wheel.name)
        return self.package.name if self.package else ""

    @property
    def requirements(self) -> list[str]:
        if self.wheel:
            return [_pip_name(spec_name(line)) for line in self.wheel.requires if not is_optional(line)]
        return list(map(spec_name, self.package.depends)) if self.package else []

    def place(self, path: str) -> str:
        """Where a file is in `tree` once it is installed."""
        if self.disk_folder:
            return f"{ROOT}{self.disk_folder / path}"
        if self.wheel:
            path = installed_path(path)
        elif path.startswith("site-packages/"):  # As noarch Python packages have it.
            path = SITE_PACKAGES + path.removeprefix("site-packages")
        return f"{ROOT}/{path}"

    @property
    def prefix(self) -> str:
        """The place in `tree` beside which dependencies are installed."""
        return f"{ROOT}{self.disk_folder or ''}"

    def show(self, place: str) -> str:
        """A place as the user knows it."""
        return place.replace(ROOT, "" if self.disk_folder else "$PREFIX", 1)


def _pip_name(name: str) -> str:
    return re.sub(r"[-_.]+", "-", name).lower()


def read_contents(path: Path, *, scan_secrets: bool = True) -> Contents:
    """Raises ArchiveError for a damaged archive, and MacgpuError for a path of no kind that we know."""
    contents = Contents(path)
    if path.is_dir():
        _read_folder(contents, scan_secrets)
    elif not path.is_file():
        raise MacgpuError(f"{path} is not a file or a folder.", "Check the path.")
    elif path.name.lower().endswith((*SUFFIXES, ".whl")):
        _read_archive(contents, scan_secrets)
    else:
        _read_lone_file(contents)
    return contents


def read_binary(file: Path) -> MachO | None:
    """A file on disk that is not under audit. None if it is not a sound binary, or cannot be opened."""
    contents = Contents(file)
    with suppress(OSError):
        read_file(file, file.name, lambda member: _inspect(contents, member))
    return contents.binaries.get(file.name)


def _inspect(contents: Contents, member: Member) -> None:
    start = member.content.peek(4)
    try:
        binary = read_macho(member.content)
    except MachOError as error:
        contents.damaged[member.path] = str(error)
        return
    if binary:
        contents.binaries[member.path] = binary
    elif start == b"\x7fELF":
        if _NAMED_AS_CODE.fullmatch(member.path):  # A cubin is ELF too.
            contents.linux_libraries.append(member.path)
    elif member.content.position == 0 and member.path.endswith("-darwin.so"):
        contents.damaged[member.path] = "it is a Python extension, and does not start as Mach-O"
    elif member.content.position == 0 and member.path.endswith((".so", ".dylib")):
        contents.false_libraries.append(member.path)


def _read_archive(contents: Contents, scan_secrets: bool) -> None:
    is_wheel = contents.path.name.lower().endswith(".whl")
    nodes: dict[str, Node] = {}

    def visit(member: Member) -> None:
        if member.path.startswith("info/") and not is_wheel:
            contents.secrets += find_secrets(member) if scan_secrets else []
            return
        nodes[member.path] = Node("link", member.target) if member.kind == "symlink" else FILE
        if member.kind == "file":
            _inspect(contents, member)
        elif member.kind == "hardlink" and member.target in contents.binaries:
            contents.binaries[member.path] = contents.binaries[member.target]
        elif member.target.startswith("/"):
            contents.absolute_links[member.path] = member.target

    if is_wheel:
        contents.wheel = read_wheel(contents.path, visit)
    else:
        contents.package = read_package(contents.path, visit)
    placed = {contents.place(path).removeprefix(f"{ROOT}/"): node for path, node in nodes.items()}
    contents.tree = Tree.of_archive(placed, _placeholders(contents))


def _read_folder(contents: Contents, scan_secrets: bool) -> None:
    info = InfoFolder(contents.path)
    is_package = (contents.path / "info" / "index.json").is_file()

    def visit(member: Member) -> None:
        if is_package and member.path.startswith("info/"):
            kept = info.keep(member)
            contents.secrets += find_secrets(kept) if scan_secrets else []
        else:
            _inspect(contents, member)

    read_folder(contents.path, visit)
    if is_package:
        contents.package = info.parse()
    _place_on_disk(contents, contents.path.resolve())


def _read_lone_file(contents: Contents) -> None:
    real = contents.path.resolve()
    read_file(real, real.name, lambda member: _inspect(contents, member))
    if not (contents.binaries or contents.damaged or contents.linux_libraries):
        raise MacgpuError(
            f"{contents.path} is not a Mach-O program or library.",
            "Give a .conda, a .tar.bz2, a .whl, a macOS binary or a folder.",
        )
    _place_on_disk(contents, real.parent)


def _place_on_disk(contents: Contents, folder: Path) -> None:
    """Absolute paths that lead into the audited folder, or into the environment around it, hold there."""
    contents.disk_folder = folder
    prefixes = _placeholders(contents)
    if contents.path.is_dir():
        prefixes |= dict.fromkeys([str(folder), str(contents.path.absolute())], contents.prefix)
    environment = next((path for path in (folder, *folder.parents) if (path / "conda-meta").is_dir()), None)
    if environment and not contents.package:
        prefixes[str(environment)] = f"{ROOT}{environment}"
        records = (path.stem.rsplit("-", 2) for path in (environment / "conda-meta").glob("*-*-*.json"))
        contents.installed = {name: version for name, version, _build in records}
    contents.tree = Tree.of_disk(prefixes)


def _placeholders(contents: Contents) -> dict[str, str]:
    """The build-time prefixes that conda replaces in the binaries when it installs them."""
    listed = (contents.package and contents.package.paths) or {}
    placeholders = (listed[path].placeholder for path in contents.binaries if path in listed)
    return dict.fromkeys(filter(None, placeholders), contents.prefix)
