"""What is installed with an audited path: its dependencies, theirs in turn, and the files that they hold."""

from collections import defaultdict, deque
from collections.abc import Collection, Iterable, Mapping, Sequence
from functools import cached_property
from pathlib import Path
from posixpath import basename

from macgpu.audit.contents import Contents, read_contents
from macgpu.audit.nvidia import parse_library
from macgpu.errors import MacgpuError
from macgpu.formats.archives import ArchiveError
from macgpu.formats.conda_package import read_file_names, read_index
from macgpu.formats.repodata import Record, read_records
from macgpu.formats.specs import best_match, spec_name


def required_among(contents: Contents, others: Iterable[Contents]) -> list[Contents]:
    """Those of `others` that a package or wheel names as dependencies, at any depth."""
    by_name = {other.distribution: other for other in others if other is not contents}
    required = [contents]
    for user in required:
        required += [by_name.pop(name) for name in user.requirements if name in by_name]
    return required[1:]


class Dependencies:
    """Dependencies that have been read already, and the names of the `unreadable` ones."""

    def __init__(
        self, contents: Contents, others: Sequence[Contents] = (), unreadable: Iterable[str] = ()
    ) -> None:
        self._contents = contents
        self._others = others
        self._unreadable = list(unreadable)

    @property
    def unreadable(self) -> list[str]:
        return self._unreadable

    def pins(self, name: str) -> list[str]:
        """The specs that say which version of a package is installed. Empty if it is not a dependency."""
        return [f"{name} {self._contents.installed[name]}.*"] if name in self._contents.installed else []

    def files_of(self, name: str) -> list[str] | None:
        """None unless it is a dependency that we can read."""
        return next((list(other.binaries) for other in self._others if other.distribution == name), None)

    def holds_libraries(self, name: str) -> bool:
        """Whether the cudatoolkit-mac or cudnn-mac that gets installed is a full build, not an empty one."""
        files = self.files_of(name)
        if files is None and name in self._contents.installed:  # An environment on disk.
            files = list(self._contents.binaries)
        return any(library.package == name for library in map(parse_library, files or ()) if library)

    def holder(self, file_name: str) -> str | None:
        """The place of a file of that name in a dependency."""
        places = (other.place(path) for other in self._others for path in other.binaries)
        return next((place for place in places if basename(place) == file_name), None)

    def holding(self, file_names: Collection[str]) -> list[Contents]:
        """The dependencies that may hold a file of one of these names, read whole."""
        return list(self._others)


def wheel_dependencies(wheel: Contents, others: Iterable[Contents]) -> Dependencies:
    """Only other wheels can meet a wheel's requirements."""
    given = required_among(wheel, (other for other in others if other.wheel))
    names = dict.fromkeys(name for user in (wheel, *given) for name in user.requirements)
    read = {contents.distribution for contents in (wheel, *given)}
    return Dependencies(wheel, given, ["python", *(name for name in names if name not in read)])


class PackageLookup:
    """The packages of a channel and those about to join it. Nothing is read until it is asked for."""

    def __init__(
        self, channel: Path | None, alongside: Iterable[Path], read: Mapping[Path, Contents]
    ) -> None:
        self._channel = channel
        self._alongside = list(dict.fromkeys(alongside))
        self._files: dict[Path, list[str]] = {}
        self._contents: dict[Path, Contents | None] = dict(read)

    @cached_property
    def _records(self) -> dict[str, list[Record]]:
        records = read_records(self._channel) if self._channel else {}
        for path in self._alongside:
            try:
                record = Record.from_index(path, read_index(path))
            except ArchiveError:
                continue  # Its own audit reports it.
            records.setdefault(record.name, []).insert(0, record)
        return records

    def choose(self, spec: str) -> Record | None:
        records = self._records.get(spec_name(spec))
        return best_match(spec, records) if records else None

    def files(self, record: Record) -> list[str]:
        if record.path not in self._files:
            if not record.path.is_file():
                raise MacgpuError(
                    f"{record.path} is in the channel's index, but the file is gone.",
                    "Run `macgpu verify` on the channel.",
                )
            read = self._contents.get(record.path)
            listed = read and read.package and read.package.paths
            self._files[record.path] = list(listed or read_file_names(record.path))
        return self._files[record.path]

    def contents(self, record: Record) -> Contents | None:
        """None if it is damaged, which its own audit reports."""
        if record.path not in self._contents:
            try:
                self._contents[record.path] = read_contents(record.path, scan_secrets=False)
            except ArchiveError:
                self._contents[record.path] = None
        return self._contents[record.path]


class ChannelDependencies(Dependencies):
    """A conda package's, worked out only if a binary needs something from outside."""

    def __init__(self, contents: Contents, lookup: PackageLookup) -> None:
        super().__init__(contents)
        self._lookup = lookup
        self._declared = contents.package.depends if contents.package else []
        self._damaged: set[str] = set()

    @cached_property
    def _closure(self) -> tuple[dict[str, list[str]], dict[str, Record]]:
        specs: dict[str, list[str]] = defaultdict(list)
        chosen: dict[str, Record] = {}
        pending = deque(self._declared)
        while pending:
            spec = pending.popleft()
            name = spec_name(spec)
            specs[name].append(spec)
            if len(specs[name]) == 1 and (record := self._lookup.choose(spec)):
                chosen[name] = record
                pending += record.depends
        return specs, chosen

    @cached_property
    def _by_file_name(self) -> dict[str, list[tuple[Record, str]]]:
        files = defaultdict(list)
        for record in self._closure[1].values():
            for path in self._lookup.files(record):
                files[basename(path).casefold()].append((record, path))
        return files

    @property
    def unreadable(self) -> list[str]:
        specs, chosen = self._closure
        readable = chosen.keys() - self._damaged
        return [name for name in specs if name not in readable and not name.startswith("__")]

    def pins(self, name: str) -> list[str]:
        specs = self._closure[0].get(name, [])
        return [spec for spec in specs if spec in self._declared] or specs

    def files_of(self, name: str) -> list[str] | None:
        record = self._closure[1].get(name)
        return self._lookup.files(record) if record and name not in self._damaged else None

    def holder(self, file_name: str) -> str | None:
        holders = self._by_file_name.get(file_name.casefold())
        return self._contents.place(holders[0][1]) if holders else None

    def holding(self, file_names: Collection[str]) -> list[Contents]:
        records = (record for name in file_names for record, _ in self._by_file_name.get(name.casefold(), ()))
        read = {record.name: self._lookup.contents(record) for record in records}
        self._damaged |= {name for name, contents in read.items() if not contents}
        return [contents for contents in read.values() if contents and contents is not self._contents]
