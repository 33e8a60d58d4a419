"""Tell the user what cannot be had, and what to change."""

import textwrap
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass

from macgpu.building.stacks import load_stacks
from macgpu.channel.storage.coverage import widest_first
from macgpu.channel.storage.dependencies import Builds, Pool
from macgpu.errors import MacgpuError
from macgpu.findings import Finding
from macgpu.formats.specs import spec_name
from macgpu.freezing.codes import CODES, lines
from macgpu.freezing.pins import Unmet
from macgpu.freezing.requests import Request
from macgpu.project import Project
from macgpu.tools.solver import Build
from macgpu_doctor.core.frameworks import BY_PACKAGE, Framework
from macgpu_doctor.core.wording import listing


@dataclass(frozen=True)
class Reasons:
    """`pool` has the channel's own packages."""

    pool: Pool
    project: Project

    def lacking(self, specs: Sequence[str], above: tuple[str, ...] = ()) -> str:
        """A macgpu package that `specs` need, directly or not, and that the channel cannot supply."""
        for spec in specs:
            if self.pool.is_ours(spec) and spec not in above:
                builds = [entry for entry in self.pool.providers(spec) if not entry.yanked]
                gaps = [self.lacking(entry.depends, (*above, spec)) for entry in builds] or [spec]
                if all(gaps):
                    return gaps[-1]
        return ""

    def not_in_channel(self, name: str, spec: str, lead: str = "", nearest: str = "") -> Finding:
        """`lead` says what needs the package."""
        framework, package = BY_PACKAGE.get(spec_name(spec)), spec_name(spec)
        held = [each for each in widest_first(self.pool.named(package)) if not each.entry.yanked]
        releases = [
            each.entry.version + (f" (not for {each.left_out})" if each.left_out else "") for each in held
        ]
        title = framework.title if framework else package
        message = f"{lead or f'It needs {spec}, which the channel lacks'}. The channel has "
        message += f"{title} {listing(releases)}." if releases else f"no build of {title}."
        fixes = [f"Pin {nearest}, or add --relax to take that release."] if nearest else []
        fixes.append(self._how_to_get(framework, spec))
        return CODES.finding("not-in-channel", name, message, "\n".join(fixes))

    def refusals(
        self, name: str, request: Request, conda: Sequence[Unmet], pip: Sequence[Unmet]
    ) -> Iterator[Finding]:
        listed = []
        for each in conda:
            written = request.written_as.get(each.text, each.text)
            if each.framework:
                lead = f"`{written}` cannot be installed: {each.reason}"
                yield self.not_in_channel(name, each.framework.package, lead)
            elif gap := self.lacking([each.text]):
                lead = f"`{written}` needs {gap}, which the channel lacks" if gap != written else ""
                yield self.not_in_channel(name, gap, lead, each.nearest and f"{each.name}={each.nearest}")
            else:
                listed.append(each)
        if listed:
            rows = [_row(request.written_as.get(each.text, each.text), each) for each in listed]
            message = lines("These entries cannot be installed on macOS 10.13:", rows)
            yield CODES.finding("no-solution", name, message, _fix(listed))
        if pip:
            message = lines(
                "These entries under `pip:` have no usable wheel:", [_row(each.text, each) for each in pip]
            )
            others = (
                "\nFor a package with no wheel, list conda-forge's package among the conda dependencies, or "
                "build a wheel with `pip wheel` and list its path under `pip:`."
            )
            yield CODES.finding(
                "no-wheel", name, message, _fix(pip) + others * (not all(e.can_relax for e in pip))
            )

    def _how_to_get(self, framework: Framework | None, spec: str) -> str:
        elsewhere = "If it is in another channel's folder, give that folder with --channel."
        if not framework:
            return f"Build it with `macgpu build`, or add it with `macgpu publish`. {elsewhere}"
        commands: dict[str, str] = {}
        with suppress(MacgpuError):
            for stack in load_stacks(self.project):
                if version := stack.get(f"{framework.name}_version"):
                    commands.setdefault(version, f"`macgpu build {' '.join(stack.option)}` builds {version}")
        planned = Builds(Build(framework.package, version, "", 0, "") for version in commands)
        ways = [commands[build.version] for build in planned.matching(spec)] or commands.values()
        return ". ".join([*ways, "`macgpu import-wheel WHEEL` imports a GPU wheel of any release."])


def relaxed(name: str, request: Request, unmet: Sequence[Unmet]) -> Iterator[Finding]:
    rows = [
        f"{request.written_as.get(each.text, each.text)} -> "
        + (f"{each.name} {each.nearest}" if each.nearest else f"dropped, since {each.reason}")
        for each in unmet
    ]
    if rows:
        yield CODES.finding("relaxed", name, lines("--relax changed these entries:", rows))


def _row(written: str, unmet: Unmet) -> str:
    nearest = f" The nearest version is {unmet.nearest}." if unmet.nearest else ""
    details = "\n" + textwrap.indent(unmet.details, "    ") if unmet.details else ""
    return f"{written}: {unmet.reason}.{nearest}{details}"


def _fix(unmet: Sequence[Unmet]) -> str:
    fixes = []
    if any(each.can_relax for each in unmet):
        fixes.append(
            "Add --relax to take the nearest versions and to drop the packages that a Mac does not use."
        )
    if firm := dict.fromkeys(f"--without {each.name}" for each in unmet if not each.can_relax):
        rest = "the others" if fixes else "these entries"
        fixes.append(f"Correct or remove {rest}, or leave them out with `{' '.join(firm)}`.")
    return "\n".join(fixes)
