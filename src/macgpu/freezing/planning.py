"""Decide which files need a solve, solve those, and gather what there is to store."""

from collections.abc import Sequence

from macgpu.channel import Entry, layout
from macgpu.channel.storage.catalog import Catalog
from macgpu.channel.storage.locks import Lock
from macgpu.errors import MacgpuError
from macgpu.findings import Finding, has_errors
from macgpu.formats.environment_files import specs_in
from macgpu.formats.specs import spec_name
from macgpu.freezing.codes import CODES, FreezeRefused
from macgpu.freezing.frameworks import foreign_framework, own_name
from macgpu.freezing.packages import Packages, is_made
from macgpu.freezing.reasons import Reasons
from macgpu.freezing.requests import plain_name
from macgpu.freezing.resolving import Resolver
from macgpu.freezing.selection import Job, Options
from macgpu.freezing.solving import Earlier
from macgpu.freezing.storing import Changes
from macgpu.tools.rattler_process import RattlerError
from macgpu_doctor.core.wording import listing


class Planner:
    def __init__(
        self, catalog: Catalog, options: Options, packages: Packages, resolver: Resolver, reasons: Reasons
    ) -> None:
        self._catalog, self._options, self._packages = catalog, options, packages
        self._resolver, self._reasons = resolver, reasons
        self.findings: list[Finding] = []

    def servable(self, jobs: Sequence[Job]) -> list[Job]:
        """Where no file was named, one that the channel cannot serve is skipped, and is no error."""
        kept = []
        for job in jobs:
            if other := next((each for each in job.findings if each.code == "other-environment"), None):
                self.findings.append(other._replace(severity="warning"))
            elif not self._is_frozen(job) and (spec := self._lacking(job)):
                message = f"Skipped: the channel has no {spec}."
                self.findings.append(CODES.finding("not-in-channel", job.name, message, severity="info"))
            else:
                kept.append(job)
        if not (kept or self._catalog.locks):
            gaps = "".join(
                f"\n{each.subject}: {each.message.removeprefix('Skipped: ')}" for each in self.findings
            )
            raise MacgpuError(
                f"The channel can serve none of the environment files.{gaps}",
                "Build their packages with `macgpu build`, or give an environment file of your own.",
            )
        return kept

    def plan(self, jobs: Sequence[Job]) -> Changes:
        """Only a new or changed file, or an update, takes the network. Raises FreezeRefused."""
        self._check_update_packages(jobs)
        changes = Changes(self._catalog.locks)
        for job in jobs:
            lock = self._catalog.locks.get(job.name)
            if lock and self._is_frozen(job):
                self._keep(job, lock, changes)
            else:
                self._solve(job, changes)
        if has_errors(self.findings):
            raise FreezeRefused(self.findings)
        if changes.solved and not self._catalog.micromamba:
            draft = self._resolver.micromamba()
            self.findings += draft.findings
            for entry in draft.members:
                changes.frozen[entry.path], changes.micromamba = entry, entry.path
        return changes

    def _lacking(self, job: Job) -> str:
        """With --relax, any release will do."""
        specs = job.request.specs
        return self._reasons.lacking([*map(spec_name, specs)] if job.relax else specs)

    def _is_frozen(self, job: Job) -> bool:
        """A lost package that was made from a wheel can only come back through a solve."""
        lock, earlier = self._catalog.locks.get(job.name), self._earlier(job)
        return (
            lock is not None
            and not (earlier.moves_all or earlier.moving)
            and job.request.is_frozen_as(lock)
            and (job.relax or not lock.request.get("relax"))
            and all(self._packages.is_held(entry) for entry in earlier.members if is_made(entry))
        )

    def _keep(self, job: Job, lock: Lock, changes: Changes) -> None:
        # A lock of channel format 2 may hold a CPU build. It stays, and `update_findings` warns of it.
        is_on_cpu = any(foreign_framework(each.name, each.build) for each in self._catalog.members(lock))
        self.findings += [each for each in job.findings if not (is_on_cpu and each.code == "cpu-build")]
        path = layout.environment_path(job.name)
        if lock.environment != job.environment:
            changes.renamed[job.name] = job.lock(lock.packages, bool(lock.request.get("relax")))
            changes.environment_files[path] = job.text
        elif set(specs_in(job.text)) == set(lock.specs):
            changes.environment_files[path] = job.text
        elif lock.environment_file:
            changes.environment_files[path] = lock.environment_file.encode()

    def _solve(self, job: Job, changes: Changes) -> None:
        self.findings += job.findings
        if any(
            each.code in ("cpu-build", "other-channel", "other-environment") for each in _errors(job.findings)
        ):
            return
        try:
            draft = self._resolver.environment(job, self._earlier(job))
        except FreezeRefused as refusal:
            self.findings += refusal.findings
            return
        except RattlerError:
            if not (spec := self._lacking(job)):  # That much is certain without conda-forge.
                raise
            self.findings.append(self._reasons.not_in_channel(job.name, spec))
            return
        self.findings += draft.findings
        changes.environment_files[layout.environment_path(job.name)] = job.text
        changes.solved[job.name] = job.lock([entry.path for entry in draft.members], draft.is_relaxed)
        changes.frozen |= {entry.path: entry for entry in draft.members if layout.is_frozen(entry.path)}

    def _earlier(self, job: Job) -> Earlier:
        lock = self._catalog.locks.get(job.name)
        members = self._catalog.members(lock) if lock else []
        names = self._options.update_packages
        moving = [entry for entry in members if any(_is_called(entry, name) for name in names)]
        return Earlier(members, moving, self._options.update)

    def _check_update_packages(self, jobs: Sequence[Job]) -> None:
        moving = [entry for job in jobs for entry in self._earlier(job).moving]
        names = self._options.update_packages
        if unknown := [name for name in names if not any(_is_called(entry, name) for entry in moving)]:
            raise MacgpuError(
                f"--update-package names {listing(unknown)}, which is in none of these locks.",
                "Check the spelling against NAME.lock.yml. To add a package, list it in the environment "
                "file.",
            )


def _is_called(entry: Entry, name: str) -> bool:
    """pytorch, torch and pytorch-cuda-mac all mean the framework and its alias."""

    def plain(text: str) -> str:
        return plain_name(own_name(text.lower().removesuffix("-pypi") if is_made(entry) else text.lower()))

    return plain(entry.name) == plain(name)


def _errors(findings: Sequence[Finding]) -> list[Finding]:
    return [finding for finding in findings if finding.severity == "error"]
