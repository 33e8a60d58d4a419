"""What became of each source."""

from dataclasses import dataclass, field
from typing import Literal

from macgpu.findings import Finding
from macgpu.sources.codes import CODES
from macgpu_doctor.core.redaction import redact

Kind = Literal["archive", "wheel", "commit", "bazel"]
# `kept` was in the folder already, `found` was taken from a file that the user put there, and `unused` is
# declared to Bazel but not asked for.
State = Literal["fetched", "kept", "found", "missing", "unused"]


@dataclass(frozen=True)
class Source:
    """`hash` is a sha256, or a commit's. `path` is its place in the folder, if it is there."""

    recipe: str
    name: str
    kind: Kind
    address: str
    hash: str
    state: State
    path: str = ""


@dataclass
class SourcesReport:
    """`edits` counts those that matched, and `environments` those that were solved."""

    sources: list[Source] = field(default_factory=list)
    findings: list[Finding] = field(default_factory=list)
    edits: int = 0
    environments: int = 0

    def note(self, code: str, subject: str, message: str, fix: str = "", severity: str | None = None) -> None:
        self.findings.append(CODES.finding(code, redact(subject), redact(message), redact(fix), severity))

    def include(self, other: "SourcesReport") -> None:
        """Stacks share sources, and each is listed once."""
        self.sources += [source for source in other.sources if source not in self.sources]
        self.findings += [finding for finding in other.findings if finding not in self.findings]
        self.edits += other.edits
        self.environments += other.environments
