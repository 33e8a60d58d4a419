"""What is installed with a package: its dependencies, theirs in turn, and the files of those we can read."""

from collections import defaultdict, deque
from collections.abc import Iterable
from functools import cached_property
from pathlib import Path

from macgpu.audit.contents import Contents
from macgpu.errors import MacgpuError
from macgpu.formats.archives import ArchiveError
from macgpu.formats.conda_package import read_file_names, read_index
from macgpu.formats.repodata import Record, read_records
from macgpu.formats.specs import best_match, spec_name


class PackageLookup:
    """The packages of a channel and those about to join it. Nothing is read until it is asked for."""

    def __init__(self, channel: Path | None, alongside: Iterable[Path]) -> None:
        self._channel = channel
        self._alongside = list(dict.fromkeys(alongside))
        self._files: dict[Path, list[str]] = {}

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
            self._files[record.path] = read_file_names(record.path)
        return self._files[record.path]


class Dependencies:
    """The dependencies of one audited path, worked out only if a binary needs something from outside."""

    def __init__(self, contents: Contents, lookup: PackageLookup) -> None:
        self._contents = contents
        self._lookup = lookup

    @cached_property
    def _closure(self) -> tuple[dict[str, list[str]], dict[str, Record]]:
        specs: dict[str, list[str]] = defaultdict(list)
        chosen: dict[str, Record] = {}
        pending = deque(self._contents.package.depends if self._contents.package else ())
        while pending:
            spec = pending.popleft()
            name = spec_name(spec)
            specs[name].append(spec)
            if len(specs[name]) == 1 and (record := self._lookup.choose(spec)):
                chosen[name] = record
                pending += record.depends
        return specs, chosen

    def pins(self, name: str) -> list[str]:
        """The specs that say which version of a package is installed. Empty if it is not a dependency."""
        if name in self._contents.installed:
            return [f"{name} {self._contents.installed[name]}.*"]
        specs = self._closure[0].get(name, [])
        declared = self._contents.package.depends if self._contents.package else []
        return [spec for spec in specs if spec in declared] or specs

    def files_of(self, name: str) -> list[str] | None:
        """None unless it is a dependency that we can read."""
        record = self._closure[1].get(name)
        return self._lookup.files(record) if record else None

    @cached_property
    def unseen(self) -> list[str]:
        """The names of the dependencies whose files we cannot list."""
        if wheel := self._contents.wheel:
            required = (line for line in wheel.requires if "extra" not in line.partition(";")[2])
            return ["python", *map(spec_name, required)]
        specs, chosen = self._closure
        return [name for name in specs if name not in chosen and not name.startswith("__")]

    @cached_property
    def places(self) -> dict[str, str]:
        """Where the readable dependencies install files, each keyed by itself with its case folded."""
        paths = (path for name in self._closure[1] for path in self.files_of(name) or ())
        return {place.casefold(): place for place in map(self._contents.place, paths)}
