"""Put one candidate environment together: conda's packages, the aliases, pip's wheels and the variables."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING

from macgpu.audit.contents import Contents, read_contents
from macgpu.channel import Channel, Entry
from macgpu.findings import Finding
from macgpu.formats.archives import ArchiveError
from macgpu.formats.conda_manifest import ListedFile
from macgpu.formats.specs import spec_name
from macgpu.freezing.codes import CODES, FreezeRefused
from macgpu.freezing.packages import Packages, is_made
from macgpu.freezing.pins import Unmet
from macgpu.freezing.reasons import Reasons, relaxed
from macgpu.freezing.requests import plain_name
from macgpu.freezing.selection import Job
from macgpu.freezing.solving import CondaSolver, Earlier, Solved
from macgpu.freezing.variables import variables_package
from macgpu_doctor.core.wording import few, listing

if TYPE_CHECKING:
    from macgpu.freezing.pip.wheels import Wheels


@dataclass
class Draft:
    members: list[Entry]
    findings: list[Finding] = field(default_factory=list)
    is_relaxed: bool = False


@dataclass
class Workshop:
    """What the environments of one run share. `read` has each package's contents, by its file."""

    channel: Channel
    packages: Packages
    reasons: Reasons
    read: dict[Path, Contents] = field(default_factory=dict)
    wheels: "Wheels | None" = None

    def files_of(self, entry: Entry) -> Mapping[str, ListedFile]:
        """A damaged package has none. The audit will name it."""
        file = self.packages.file(entry)
        with suppress(ArchiveError):
            if file not in self.read:
                self.read[file] = read_contents(file, scan_secrets=False)
            if package := self.read[file].package:
                return package.paths or {}
        return {}


@dataclass
class _FromPip:
    packages: list[Entry] = field(default_factory=list)
    unmet: list[Unmet] = field(default_factory=list)
    left_out: set[str] = field(default_factory=set)
    needs: tuple[str, str] | None = None
    """The package of a framework that conda has to add, and the project that needs it."""


class Composer:
    def __init__(self, workshop: Workshop, job: Job, earlier: Earlier) -> None:
        self._shop, self._job, self._request, self._earlier = workshop, job, job.request, earlier
        self._solver = CondaSolver(workshop.channel, workshop.packages, earlier, job.request.pip.entries)
        self._added: dict[str, str] = {}

    def compose(self, barred: Mapping[str, Entry]) -> Draft:
        """Raises FreezeRefused with every entry that cannot be met without the `barred` builds."""
        job, may_loosen = self._job, self._job.relax or not barred
        while True:
            solved = self._solver.solve([*self._request.specs, *self._added], list(barred), may_loosen)
            if solved.failure:
                message = f"It cannot be installed on macOS 10.13.\n{solved.failure}"
                fix = "Loosen or remove the pins that the solver names."
                raise FreezeRefused(
                    [*self._solver.findings, CODES.finding("no-solution", job.name, message, fix)]
                )
            members, pip = [], _FromPip()
            # A file that will be refused is worth the downloads only if pip's entries remain to be checked.
            if self._request.pip.entries or not self._firm(solved.unmet):
                members = self._shop.packages.obtain(solved.records)
                pip = self._from_pip(members, solved, barred)
            if not pip.needs or pip.needs[0] in (*self._added, *map(spec_name, self._request.specs)):
                break
            self._added[pip.needs[0]] = pip.needs[1]

        if self._firm(solved.unmet) or self._firm(pip.unmet) or pip.needs:
            raise FreezeRefused([*self._solver.findings, *self._refusals(solved, pip)])
        replaced = {entry.name for entry in pip.packages}
        members = [*(entry for entry in members if entry.name not in replaced), *pip.packages]
        members += [self._shop.packages.require(alias) for alias in self._solver.aliases(members)]
        if self._request.variables:
            members.append(variables_package(self._request.variables, self._shop.packages))
        unmet = [*solved.unmet, *pip.unmet]
        findings = [
            *self._solver.findings,
            *relaxed(job.name, self._request, unmet),
            *self._notes(members, pip),
        ]
        return Draft(members, findings, is_relaxed=bool(unmet))

    def _firm(self, unmet: Sequence[Unmet]) -> list[Unmet]:
        return [each for each in unmet if not (self._job.relax and each.can_relax)]

    def _refusals(self, solved: Solved, pip: _FromPip) -> Iterator[Finding]:
        written = {spec: f"{user} (pip)" for spec, user in self._added.items()}
        request = replace(self._request, written_as={**self._request.written_as, **written})
        yield from self._shop.reasons.refusals(
            self._job.name, request, self._firm(solved.unmet), self._firm(pip.unmet)
        )

    def _from_pip(self, members: Sequence[Entry], solved: Solved, barred: Mapping[str, Entry]) -> _FromPip:
        python = next((entry.version for entry in members if entry.name == "python"), "")
        if not (python and self._request.pip.entries):
            return _FromPip()
        # These imports bring four libraries that a file with no `pip:` does not need.
        from macgpu.freezing.pip.index import Index
        from macgpu.freezing.pip.releases import NeedsFramework, Releases, Surroundings
        from macgpu.freezing.pip.resolving import choose_wheels, wheel_packages
        from macgpu.freezing.pip.supplied import supplied_projects
        from macgpu.freezing.pip.wheels import Wheels, wheel_of

        shop, section = self._shop, self._request.pip
        shop.wheels = shop.wheels or Wheels(shop.packages)
        around = Surroundings(
            python,
            members,
            supplied_projects({entry: shop.files_of(entry) for entry in members}),
            solved.specs,
            taken_names={entry.name for entry in shop.channel.catalog().published()},
            locked=self._earlier.members,
            kept={entry.path for entry in self._earlier.kept},
            barred={wheel.filename for wheel in map(wheel_of, barred.values()) if wheel},
        )
        releases = Releases(section, around, Index(section.sources, python), shop.wheels, shop.packages)
        try:
            chosen = choose_wheels(releases, set(map(plain_name, self._request.without)))
        except NeedsFramework as need:
            return _FromPip(needs=(need.framework.package, need.needed_by))
        is_refused = self._firm(solved.unmet) or self._firm(chosen.unmet)
        return _FromPip(
            [] if is_refused else list(wheel_packages(chosen, releases)), chosen.unmet, chosen.left_out
        )

    def _notes(self, members: Sequence[Entry], pip: _FromPip) -> Iterator[Finding]:
        request, subject = self._request, self._request.subject
        for package, user in self._added.items():
            yield CODES.finding(
                "translated", subject, f"{package} was added, since {user} (pip) needs that framework."
            )
        installed = {plain_name(entry.name) for entry in members}
        used = [
            name for name in request.without if name in request.left_out or plain_name(name) in pip.left_out
        ]
        if gone := [name for name in used if plain_name(name) not in installed or name in request.variables]:
            yield CODES.finding("left-out", subject, f"--without left out {listing(gone)}.")
        for name in request.without:
            if plain_name(name) in installed:
                yield CODES.finding(
                    "not-frozen", subject, f"{name} stays in the lock, since another package needs it."
                )
            elif name not in used:
                message = f"--without {name} matches no package or variable of this file."
                yield CODES.finding("not-frozen", subject, message, "Check its spelling.")
        if request.variables:
            message = f"These variables are published with the lock: {listing(request.variables)}."
            yield CODES.finding("variables", subject, message)
        yield from self._overlaps(members)

    def _overlaps(self, members: Sequence[Entry]) -> Iterator[Finding]:
        if not any(map(is_made, members)):
            return
        owners: dict[str, tuple[Entry, str | None]] = {}
        for entry in sorted(members, key=is_made):
            shared: dict[str, list[str]] = {}
            for path, listed in self._shop.files_of(entry).items():
                place = path.rpartition("site-packages/")[2]
                other, sha256 = owners.setdefault(place, (entry, listed.sha256))
                if is_made(entry) and other != entry and sha256 != listed.sha256:
                    shared.setdefault(other.name, []).append(place)
            for name, places in shared.items():
                message = (
                    f"{name} has files of the same names, and only one copy is installed: {few(places)}."
                )
                fix = f"If the two are the same library, leave one out with `--without {entry.name}`."
                yield CODES.finding("files-overlap", entry.filename, message, fix)
