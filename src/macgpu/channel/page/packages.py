"""What the page says of each package, and the line that installs each build of a framework by name."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cache
from typing import NamedTuple

from macgpu.channel.page.gpus import Gpus, shared_gpus
from macgpu.channel.storage.catalog import Catalog
from macgpu.channel.storage.coverage import widest_first
from macgpu.channel.storage.dependencies import Pool
from macgpu.channel.storage.entries import Entry, SmokeResult
from macgpu.formats.specs import pinned_version
from macgpu_doctor.core.frameworks import ALIAS_BUILD, BY_NAME, BY_PACKAGE, CUDNN_PACKAGE, install_specs
from macgpu_doctor.core.runtime import RUNTIME_PACKAGES, holds_nvidia_files
from macgpu_doctor.core.versions import major_minor, version_key

_VERSION = re.compile(r"\d+(\.\d+)*")


class Stack(NamedTuple):
    """The versions that a build was made for. One that the build does not pin is empty."""

    cuda: str
    cudnn: str
    python: str

    @classmethod
    def of(cls, entry: Entry) -> "Stack":
        return _stack(entry.stack or "", entry.depends)

    def admits(self, other: "Stack") -> bool:
        """Whether builds for the two stacks could share an environment. cuDNN's own specs judge cuDNN."""
        pairs = (self.cuda, other.cuda), (self.python, other.python)
        return all(mine == theirs for mine, theirs in pairs if mine and theirs)

    def __str__(self) -> str:
        titles = ("CUDA", "cuDNN", "Python")
        return ", ".join(f"{title} {version}" for title, version in zip(titles, self, strict=True) if version)


@cache
def _stack(cuda: str, depends: tuple[str, ...]) -> Stack:
    python = pinned_version(depends, "python")
    return Stack(
        major_minor(cuda) if _VERSION.fullmatch(cuda) else "",
        pinned_version(depends, CUDNN_PACKAGE),
        python and major_minor(python),
    )


@dataclass(frozen=True)
class Package:
    entry: Entry
    left_out: str
    """The cards that another build of the package runs on, and this one does not."""
    lacks: str
    """A dependency that the channel can no longer meet, if there is one."""

    @property
    def can_install(self) -> bool:
        return not (self.entry.yanked or self.lacks)

    @property
    def stack(self) -> Stack:
        return Stack.of(self.entry)

    @property
    def gpus(self) -> Gpus | None:
        return shared_gpus([self.entry.gpus]) if self.entry.gpus else None

    @property
    def alias_of(self) -> str:
        is_alias = self.entry.name in BY_NAME and self.entry.build.startswith(ALIAS_BUILD)
        return BY_NAME[self.entry.name].package if is_alias else ""

    @property
    def is_empty_runtime(self) -> bool:
        """Whether this is a toolkit or a cuDNN that relies on NVIDIA's files being installed on the Mac."""
        name, version, build = self.entry.name, self.entry.version, self.entry.build
        return name in RUNTIME_PACKAGES and not holds_nvidia_files(name, version, build)

    @property
    def smoke_results(self) -> Iterable[SmokeResult]:
        """They are stored in order of date for each GPU and macOS, so each outcome keeps its latest."""
        return {result.summary: result for result in self.entry.smoke_results}.values()


@dataclass(frozen=True)
class Build:
    """A build of a framework with GPU code. `specs` make a solver choose it."""

    package: Package
    title: str
    environment: str
    specs: tuple[str, ...]


def list_packages(catalog: Catalog, pool: Pool) -> list[Package]:
    """By name, then the widest and the newest first. Builds that cannot be installed come last."""
    entries = sorted(catalog.published(), key=_solver_order)
    lacks = _unmet_needs(pool, catalog.offered())
    left_out = {
        build.entry.filename: build.left_out
        for build in widest_first(each for each in entries if each.gpus and each.filename not in lacks)
    }
    packages = (
        Package(entry, left_out.get(entry.filename, ""), lacks.get(entry.filename, ""))
        for entry, _ in widest_first(entries)
    )
    return sorted(packages, key=lambda package: (package.entry.name, not package.can_install))


def _solver_order(entry: Entry) -> tuple[object, ...]:
    """Good enough to order a list; the solver has the real rules."""
    newest_first = [*(-int(number[:18]) for number in re.findall(r"\d+", entry.version)), 1]
    is_last_resort = bool(entry.record.get("track_features"))
    return entry.name, is_last_resort, newest_first, version_key(entry.stack or ""), -entry.build_number


def _unmet_needs(pool: Pool, offered: Sequence[Entry]) -> dict[str, str]:
    """By file name, a spec that stops each package from installing, directly or through another package."""
    is_ours = cache(pool.is_ours)
    needs = [(entry, spec) for entry in offered for spec in entry.depends if is_ours(spec)]

    @cache
    def providers(spec: str, stack: Stack) -> list[str]:
        offers = (each for each in pool.matching(spec) if not each.yanked)
        return [each.filename for each in offers if stack.admits(Stack.of(each))]

    unmet: dict[str, str] = {}
    while True:
        known = len(unmet)
        for entry, spec in needs:
            if all(filename in unmet for filename in providers(spec, Stack.of(entry))):
                unmet.setdefault(entry.filename, spec)
        if len(unmet) == known:
            return unmet


def framework_builds(packages: Sequence[Package]) -> list[Build]:
    """One for each version, stack and set of GPUs. Its specs name only what tells it from the others."""
    distinct: dict[tuple[str, str, Stack, str], Package] = {}
    for package in packages:
        entry, framework = package.entry, BY_PACKAGE.get(package.entry.name)
        if framework and framework.has_gpu_code and package.can_install:
            distinct.setdefault((entry.name, entry.version, package.stack, entry.gpus), package)
    builds_per_stack = Counter(key[:3] for key in distinct)
    stacks_per_toolkit = Counter((name, version, stack.cuda) for name, version, stack in builds_per_stack)
    builds = []
    for (name, version, stack, _), package in distinct.items():
        framework = BY_PACKAGE[name]
        specs = install_specs(framework, version, stack.cuda).split()[: 2 if stack.cuda else 1]
        shown = stack if stacks_per_toolkit[name, version, stack.cuda] > 1 else Stack(stack.cuda, "", "")
        pins = {CUDNN_PACKAGE: shown.cudnn, "python": shown.python}
        specs += (f"{other}={pin}" for other, pin in pins.items() if pin)
        title = f"{framework.title} {version}" + (f" ({shown})" if any(shown) else "")
        if builds_per_stack[name, version, stack] > 1:
            specs[0] += f"={package.entry.build}"
            title += f", build {package.entry.build}"
        environment = re.sub(r"[^\w.]+", "-", title.lower()).strip("-")
        builds.append(Build(package, title, environment, tuple(specs)))
    return builds
