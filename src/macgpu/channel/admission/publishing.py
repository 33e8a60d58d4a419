"""Let packages into a channel: all of them, or none."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal

from macgpu.channel.admission import refusals
from macgpu.channel.admission.auditing import audit_packages
from macgpu.channel.storage.channel import Channel
from macgpu.channel.storage.coverage import narrower_build
from macgpu.channel.storage.dependencies import index_steps
from macgpu.channel.storage.entries import Entry
from macgpu.channel.storage.lock_checks import hidden_locks
from macgpu.channel.storage.transaction import Transaction
from macgpu.checksums import Checksums, checksums, has_digest
from macgpu.errors import MacgpuError
from macgpu.findings import Finding, has_errors

Action = Literal["published", "unchanged", "restored"]


@dataclass(frozen=True)
class PublishOutcome:
    """What happened to one package. "restored": its file in the channel had been lost or altered."""

    entry: Entry
    action: Action
    findings: tuple[Finding, ...] = ()


class PublishRefused(MacgpuError):
    """Nothing was published. `findings` holds every reason, and the audit's warnings."""

    def __init__(self, findings: Sequence[Finding]) -> None:
        errors = [finding for finding in findings if finding.severity == "error"]
        causes = (f"{error.subject} [{error.code}]: {error.message}" for error in errors)
        fixes = dict.fromkeys(error.fix for error in errors if error.fix)
        super().__init__("\n".join(["Nothing was published.", *causes]), "\n".join(fixes))
        self.findings = list(findings)


def publish(
    channel: Channel, packages: Iterable[Path], dry_run: bool = False, fewer_gpus: bool = False
) -> list[PublishOutcome]:
    """Return one outcome for each distinct package, in the order given, or raise PublishRefused.

    `fewer_gpus` accepts a build that solvers would prefer to one that runs on more GPUs.
    """
    if dry_run:
        return _Batch(channel, None).admit(packages, fewer_gpus)
    with channel.transaction() as change:
        batch = _Batch(channel, change)
        outcomes = batch.admit(packages, fewer_gpus)
        for outcome in outcomes:
            if outcome.action != "unchanged":
                change.move(batch.files[outcome.entry.filename], outcome.entry.path)
        added = [outcome.entry for outcome in outcomes if outcome.action == "published"]
        catalog = batch.catalog.with_entries(outcome.entry for outcome in outcomes)
        channel.save(change, catalog, index_steps(catalog.published(), added))
    return outcomes


class _Batch:
    """The packages of one call. Each is copied into `change` first, so what is checked is what goes in."""

    def __init__(self, channel: Channel, change: Transaction | None) -> None:
        self._channel = channel
        self._change = change
        self._findings: list[Finding] = []
        self._sources: dict[str, Path] = {}
        self._sums: dict[str, Checksums] = {}
        self.catalog = channel.catalog()
        self.files: dict[str, Path] = {}
        """By file name, the bytes that may enter the channel."""

    def admit(self, packages: Iterable[Path], fewer_gpus: bool) -> list[PublishOutcome]:
        spellings = {filename.lower(): filename for filename in self.catalog.entries}
        given = list(dict.fromkeys(map(Path, packages)))
        for path in given:
            if fault := refusals.unusable(path) or refusals.case_clash(path.name, spellings):
                self._findings.append(fault)
            else:
                self._take(path)

        outcomes = {name: self._repeat(name) for name in self._sums if name in self.catalog.entries}
        entering = {name: self._sums[name] for name in self.files}
        for name, audited in audit_packages(entering, self._locate, self.catalog.offered()):
            findings = tuple(refusals.reworded(audited.findings, self.files[name], self._sources[name]))
            if known := outcomes.get(name):  # These bytes are already published, whatever the audit now says.
                entry = audited.entry.with_upkeep_of(known.entry) if audited.entry else known.entry
                outcomes[name] = replace(known, entry=entry, action="restored")
                continue
            self._findings += findings
            if audited.entry:
                outcomes[name] = PublishOutcome(audited.entry, "published", findings)

        added = [outcome.entry for outcome in outcomes.values() if outcome.action == "published"]
        refused = [path.name for path in given if path.name not in outcomes]
        self._findings += refusals.clashes(self._channel.root, self.catalog, added, self._locate)
        self._findings += refusals.missing_dependencies(self.catalog, added, refused)
        after = self.catalog.with_entries(added)
        for entry in added:
            found = (
                *narrower_build(after, entry, "warning" if fewer_gpus else "error"),
                *hidden_locks(after, entry),
            )
            self._findings += found
            outcome = outcomes[entry.filename]
            outcomes[entry.filename] = replace(outcome, findings=(*outcome.findings, *found))
        if has_errors(self._findings):
            raise PublishRefused(self._findings)
        return [outcomes[name] for name in self._sums]

    def _take(self, path: Path) -> None:
        name = path.name
        if name in self._sums:
            if not has_digest(path, self._sums[name].sha256):
                self._findings.append(refusals.given_twice(self._sources[name], path))
            return
        known = self.catalog.entries.get(name)
        if known and self._channel.holds_package(known):
            sums = checksums(path)  # Whichever way this goes, it needs no room on the disk.
        elif self._change is None:
            self.files[name] = path
            sums = checksums(path)
        else:
            self.files[name] = self._change.scratch_path(name)
            with self.files[name].open("wb") as copy:
                sums = checksums(path, copy)
        if known and not known.describes(sums):
            self.files.pop(name, None)
            self._findings.append(refusals.name_taken(known))
        else:
            self._sources[name], self._sums[name] = path, sums

    def _locate(self, name: str) -> Path:
        return self.files.get(name) or self._channel.root / self.catalog.entries[name].path

    def _repeat(self, name: str) -> PublishOutcome:
        entry = self.catalog.entries[name]
        findings = (refusals.still_yanked(entry),) if entry.yanked else ()
        return PublishOutcome(replace(entry, pruned=False), "unchanged", findings)
