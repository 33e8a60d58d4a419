"""What the channel knows of one package file."""

from collections.abc import Iterable, Mapping
from dataclasses import asdict, dataclass, field, replace
from typing import Any, Literal

from macgpu.formats.specs import spec_name

AuditResult = Literal["passed", "warnings", "failed"]

PATCHABLE = ("depends", "constrains")


@dataclass(frozen=True)
class Patch:
    """In the index, `specs` replace those for the package `name` under `key`, one of PATCHABLE."""

    key: str
    name: str
    specs: tuple[str, ...]
    reason: str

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
    stack: str | None = None
    """The CUDA version that it is for, such as "10.0"."""
    gpus: str = ""
    """The GPUs that its device code runs on, in users' terms. Empty if it has no device code."""
    audit: AuditResult = "passed"
    """No package enters as "failed", but a repair audits each one again."""
    tested_on_mac: bool = False
    fingerprint: str | None = None
    """The builder's digest of the recipe and its inputs."""
    holds_cudnn: bool = False
    yank_reason: str | None = None
    record: Mapping[str, Any] = field(default_factory=dict, compare=False, repr=False)
    """Its record in repodata.json."""
    patches: tuple[Patch, ...] = ()
    smoke_results: tuple[SmokeResult, ...] = ()
    pruned: bool = False
    """Its file was deleted on purpose."""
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
        entry = replace(self, yank_reason=known.yank_reason, smoke_results=known.smoke_results)
        return entry.with_patches(known.patches) if known.patches else entry

    def upkeep_document(self) -> dict[str, Any]:
        """The patches, the smoke results and `pruned` as JSON, each only if it applies."""
        if not (self.patches or self.smoke_results or self.pruned):
            return {}
        document = {
            "patches": list(map(asdict, self.patches)),
            "smoke_results": list(map(asdict, self.smoke_results)),
            "pruned": self.pruned,
        }
        return {key: value for key, value in document.items() if value}

    def document(self) -> dict[str, Any]:
        """The entry as `--json` prints it."""
        apart = ("record", "unpatched_record", "patches", "smoke_results", "pruned")
        return {key: value for key, value in vars(self).items() if key not in apart} | self.upkeep_document()
