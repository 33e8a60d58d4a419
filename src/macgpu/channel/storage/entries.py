"""What the channel knows of one package file."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Literal

from macgpu.channel.storage.fields import (
    columns,
    flag,
    list_of,
    optional_text,
    stored,
    text,
    texts,
    write_row,
)
from macgpu.checksums import Checksums
from macgpu.formats.specs import spec_name

AuditResult = Literal["passed", "warnings", "failed"]

PATCHABLE = ("depends", "constrains")
LOST_REASON = "The reason was lost with the channel's catalog."


@dataclass(frozen=True)
class Patch:
    """In the index, `specs` replace those for the package `name` under `key`, one of PATCHABLE."""

    key: str
    name: str
    specs: tuple[str, ...]
    reason: str

    @classmethod
    def read(cls, row: Mapping[str, Any]) -> "Patch":
        if row["key"] not in PATCHABLE:
            raise ValueError(f"{row['key']!r:.40} cannot be patched")
        return cls(row["key"], text(row["name"]), texts(row["specs"]), text(row["reason"]))

    @property
    def change(self) -> str:
        return f"{self.key} {', '.join(self.specs)}" if self.specs else f"{self.key} drops {self.name}"

    def apply(self, specs: Iterable[str]) -> list[str]:
        """The new specs take the place of the first old one, or else come last."""
        specs = list(specs)
        names = [*map(spec_name, specs), self.name]
        first = names.index(self.name)
        return [
            *specs[:first],
            *self.specs,
            *(spec for spec in specs[first:] if spec_name(spec) != self.name),
        ]


@dataclass(frozen=True, order=True)
class SmokeResult:
    """One run of `macgpu smoke` on a Mac. `gpu` is empty if the framework never saw one."""

    gpu: str
    macos: str
    macos_build: str
    date: str
    passed: bool
    failed_check: str

    @classmethod
    def read(cls, row: Mapping[str, Any]) -> "SmokeResult":
        gpu, macos, build, date = (text(row[key]) for key in ("gpu", "macos", "macos_build", "date"))
        return cls(gpu, macos, build, date, flag(row["passed"]), text(row["failed_check"]))

    @property
    def summary(self) -> str:
        return f"{'passed' if self.passed else 'failed'} on {self.place}"

    @property
    def place(self) -> str:
        check = f", in the {self.failed_check} check" if self.failed_check else ""
        return f"{self.gpu or 'an unknown GPU'}, macOS {self.macos} ({self.macos_build}){check}"


@dataclass(frozen=True)
class Entry:
    """A published package, or a frozen one. `depends` and `record` are as the index has them: patched."""

    filename: str
    subdir: str
    """The channel's folder that holds it: osx-64 or noarch, after `frozen/` for a frozen package."""
    name: str
    version: str
    build: str
    build_number: int
    depends: tuple[str, ...]
    size: int
    sha256: str
    """Empty if it was lost with the catalog. Such an entry is not offered, and only keeps its name taken."""
    stack: str | None = stored(None, optional_text)
    """The CUDA version that it is for, such as "10.0"."""
    gpus: str = stored("", text)
    """The GPUs that its device code runs on, in users' terms. Empty if it has no device code."""
    audit: AuditResult = stored("passed", text)  # noqa: RUF009
    """No package enters as "failed", but a repair audits each one again."""
    tested_on_mac: bool = stored(False, flag)
    fingerprint: str | None = stored(None, optional_text)
    """The builder's digest of the recipe and its inputs."""
    holds_cudnn: bool = stored(False, flag)
    yank_reason: str | None = stored(None, optional_text, upkeep=True)
    record: Mapping[str, Any] = field(default_factory=dict, compare=False, repr=False)
    """Its record in repodata.json."""
    patches: tuple[Patch, ...] = stored((), list_of(Patch.read), sparse=True, upkeep=True)
    smoke_results: tuple[SmokeResult, ...] = stored((), list_of(SmokeResult.read), sparse=True, upkeep=True)
    pruned: bool = stored(False, flag, sparse=True, upkeep=True)
    """Its file was deleted on purpose."""
    holds_toolkit: bool = stored(False, flag)
    from_index: bool = stored(False, flag, sparse=True)
    """A repair took its record from the index, and has not been able to read its file."""
    unpatched_record: Mapping[str, Any] | None = field(default=None, compare=False, repr=False)
    """None if it has no patches."""

    @classmethod
    def from_record(cls, filename: str, subdir: str, record: Mapping[str, Any], **facts: Any) -> "Entry":
        return cls(
            filename,
            subdir,
            record["name"],
            record["version"],
            record["build"],
            record["build_number"],
            tuple(record.get("depends", ())),
            record["size"],
            record["sha256"],
            record=record,
            **facts,
        )

    @property
    def path(self) -> str:
        """Where the file is, relative to the channel."""
        return f"{self.subdir}/{self.filename}"

    @property
    def stem(self) -> str:
        """NAME-VERSION-BUILD, by which conda knows the package in either format."""
        return f"{self.name}-{self.version}-{self.build}"

    @property
    def yanked(self) -> bool:
        return self.yank_reason is not None

    @property
    def holds_nvidia_files(self) -> bool:
        """A channel with such a package should stay private."""
        return self.holds_cudnn or self.holds_toolkit

    @property
    def md5(self) -> str:
        return str(self.record.get("md5") or "")

    def describes(self, sums: Checksums) -> bool:
        """Whether a file has the recorded bytes. A lock's MD5 serves where the SHA-256 was lost."""
        return self.sha256 == sums.sha256 if self.sha256 else self.md5 == sums.md5

    @property
    def constrains(self) -> tuple[str, ...]:
        return tuple(self.record.get("constrains") or ())

    def with_patches(self, patches: Iterable[Patch]) -> "Entry":
        """The entry with these patches in place of any that it has."""
        patches = tuple(patches)
        original = self.unpatched_record or self.record
        record = dict(original)
        for patch in patches:
            record[patch.key] = patch.apply(record.get(patch.key) or ())
        return replace(
            self,
            depends=tuple(record.get("depends", ())),
            record=record,
            patches=patches,
            unpatched_record=original if patches else None,
        )

    def with_upkeep_of(self, known: "Entry") -> "Entry":
        """For an entry that was read from the file again: add what no file holds."""
        upkeep = {name: getattr(known, name) for name, column in columns(Entry).items() if column.is_upkeep}
        entry = replace(self, **upkeep).with_patches(known.patches)
        return entry.with_patches(entry.patches_to(known.record)) if known.from_index else entry

    def patches_to(self, record: Mapping[str, Any]) -> Iterator[Patch]:
        """The patches that turn the file's own record into `record`. A known patch keeps its reason."""
        reasons = {(patch.key, patch.name, patch.specs): patch.reason for patch in self.patches}
        for key in PATCHABLE:
            old, new = (each.get(key) or () for each in (self.unpatched_record or self.record, record))
            for name in dict.fromkeys(map(spec_name, [*new, *old])):
                before, after = (
                    tuple(each for each in specs if spec_name(each) == name) for specs in (old, new)
                )
                if before != after:
                    yield Patch(key, name, after, reasons.get((key, name, after), LOST_REASON))

    def document(self) -> dict[str, Any]:
        """The entry as `--json` prints it."""
        apart = ("record", "unpatched_record", *columns(Entry))
        return {key: value for key, value in vars(self).items() if key not in apart} | write_row(self)
