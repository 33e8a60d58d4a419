"""conda, which is seldom on the PATH of a command over ssh, and what its settings do to `-c macgpu`."""

from __future__ import absolute_import, unicode_literals

import posixpath
import re

from macgpu_doctor.compat import TYPE_CHECKING
from macgpu_doctor.core import conda_settings
from macgpu_doctor.core.conda_settings import CHANNEL, FROZEN_CHANNEL
from macgpu_doctor.core.frameworks import CUDNN_PACKAGE
from macgpu_doctor.core.runtime import RUNTIME_PACKAGES, RuntimePackage, holds_nvidia_files
from macgpu_doctor.core.versions import version_key
from macgpu_doctor.facts import ChannelRoute, Conda
from macgpu_doctor.probes.machine import Machine  # noqa: F401
from macgpu_doctor.probes.privacy import public_path, public_url
from macgpu_doctor.tables.conda import FIRST_SOUND, MICROMAMBA_PROGRAM

if TYPE_CHECKING:
    from typing import Sequence  # noqa: F401

    from macgpu_doctor.core.conda_settings import Obstacle, Settings  # noqa: F401

_FOLDER_NAMES = ("miniforge3", "mambaforge", "miniconda3", "anaconda3", "miniconda", "anaconda", "conda")
_OLD_FOLDER_NAMES = ("miniconda2", "anaconda2")
_CASKS = ("/usr/local/Caskroom/miniforge/base", "/usr/local/Caskroom/miniconda/base")


def _environments(machine):
    # type: (Machine) -> list[str]
    """conda's own list of the user's environments, installations included."""
    lines = machine.read_text(machine.home + "/.conda/environments.txt").splitlines()
    return [line.strip() for line in lines if line.startswith("/")]


def conda_programs(machine, profile_path=()):
    # type: (Machine, Sequence[str]) -> list[str]
    """Each conda that can be found, the one that the user runs first."""
    parents = (machine.home, machine.home + "/opt", "/opt", "", "/usr/local")
    prefixes = [parent + "/" + name for name in _FOLDER_NAMES + _OLD_FOLDER_NAMES for parent in parents]
    candidates = [machine.environ.get("CONDA_EXE") or "conda", "conda"]
    candidates += [folder + "/conda" for folder in reversed(profile_path)]
    candidates += [prefix + "/bin/conda" for prefix in prefixes + list(_CASKS) + _environments(machine)]
    return [program for program in map(machine.which, candidates) if program]


def micromamba_programs(machine):
    # type: (Machine) -> list[str]
    """Each micromamba that can be found. `micromamba shell init` sets MAMBA_EXE, and leaves PATH alone."""
    at_home = (MICROMAMBA_PROGRAM, "bin/micromamba", ".local/bin/micromamba")
    candidates = [machine.environ.get("MAMBA_EXE") or "micromamba", "micromamba"]
    candidates += [machine.home + "/" + path for path in at_home] + ["/usr/local/bin/micromamba"]
    return [program for program in map(machine.which, candidates) if program]


def _prefix(machine, program):
    # type: (Machine, str) -> str
    return posixpath.dirname(posixpath.dirname(machine.resolve(program)))


def _settings(machine, program, is_conda):
    # type: (Machine, str, bool) -> Settings | None
    """The client's own reading of its files and variables."""
    if not is_conda:
        return conda_settings.parse_micromamba(machine.output(program, *conda_settings.MICROMAMBA_SHOW) or "")
    shown = machine.output(program, *conda_settings.SHOW)
    sources = shown and machine.output(program, *conda_settings.SHOW_SOURCES)
    return conda_settings.parse_conda(shown or "", sources or "")


def _route(settings):
    # type: (Settings) -> ChannelRoute
    route = conda_settings.route(settings)
    return ChannelRoute(route.setting, public_url(route.urls[0]) if route.setting and route.urls else "")


def _obstacles(settings):
    # type: (Settings) -> list[Obstacle]
    """A setting that blocks the channel itself is named once, whatever else it blocks."""
    found = conda_settings.obstacles(settings)
    named = [obstacle.setting for obstacle in found]
    for name in (FROZEN_CHANNEL, "conda-forge"):
        found += [each for each in conda_settings.obstacles(settings, name) if each.setting not in named]
    if _route(settings).setting and not conda_settings.route(settings, FROZEN_CHANNEL).setting:
        found.append(conda_settings.Obstacle(FROZEN_CHANNEL, "", []))
    return found


def _overriding(settings):
    # type: (Settings) -> Obstacle | None
    """The setting that wins over an address that some file gives the channel."""
    route, addresses = conda_settings.route(settings), []
    for given in settings.sources.values():
        parent = (given.get("custom_channels") or {}).get(CHANNEL)
        addresses += [parent.rstrip("/") + "/" + CHANNEL] if parent else []
    winner = conda_settings.Obstacle(CHANNEL, route.setting, route.sources)
    loses = any(winner in conda_settings.obstacles(settings, CHANNEL, address) for address in addresses)
    return winner if loses and route.setting else None


def _public(obstacle, home):
    # type: (Obstacle, str) -> Obstacle
    """A source is a file, or a variable of conda's."""
    sources = [public_path(source, home) if "/" in source else source for source in obstacle.sources]
    return obstacle._replace(sources=sources)


def client_version(machine, program):
    # type: (Machine, str) -> str
    result = machine.run([program, "--version"], with_errors=True)  # Old releases print it on stderr.
    text = result.text if result and result.status == 0 else ""
    match = re.search(r"^(?:conda )?([0-9]+(?:\.[0-9]+)+)", text, re.MULTILINE)
    return match.group(1) if match else ""


def runtime_packages(machine):
    # type: (Machine) -> list[RuntimePackage]
    """The builds of cudatoolkit-mac and cudnn-mac in the user's environments."""
    prefixes = _environments(machine) + [machine.environ.get("CONDA_PREFIX")]
    names = [
        name for prefix in prefixes if prefix for name in machine.names(prefix + "/conda-meta", "*.json")
    ]
    stems = {tuple(name[: -len(".json")].rsplit("-", 2)) for name in names}
    return [RuntimePackage(*stem) for stem in sorted(stems) if stem[0] in RUNTIME_PACKAGES]


def _cudnn_packages(machine):
    # type: (Machine) -> list[str]
    full = [package for package in runtime_packages(machine) if holds_nvidia_files(*package)]
    return sorted({package.version for package in full if package.name == CUDNN_PACKAGE})


def _has_conda_build(machine, programs):
    # type: (Machine, list[str]) -> bool
    """The Anaconda of High Sierra's day has conda-build 3, which macgpu cannot use. 24 came next."""
    builders = ["conda-build"] + [_prefix(machine, program) + "/bin/conda-build" for program in programs]
    prefixes = [_prefix(machine, builder) for builder in map(machine.which, builders) if builder]
    return any(not machine.names(prefix + "/conda-meta", "conda-build-[0-3].*.json") for prefix in prefixes)


def conda(machine, profile_path, starts_it=True):
    # type: (Machine, list[str], bool) -> Conda
    """`profile_path` has the folders that the shell's start-up files add to PATH."""
    programs, micromambas = conda_programs(machine, profile_path), micromamba_programs(machine)
    if not programs and not micromambas:
        return Conda("", "", None, _has_conda_build(machine, programs), [], None, None)
    if programs and not starts_it:
        has_conda_build = _has_conda_build(machine, programs)
        return Conda("conda", "", None, has_conda_build, _cudnn_packages(machine), None, None)
    version = client_version(machine, programs[0]) if programs else ""
    # As in `install`, micromamba takes the place of a conda that is too old.
    is_conda = not micromambas or version_key(version) >= version_key(FIRST_SOUND)
    program = programs[0] if is_conda else micromambas[0]
    settings = _settings(machine, program, is_conda)
    overriding = settings and _overriding(settings)
    return Conda(
        program="conda" if is_conda else "micromamba",
        version=version if is_conda else client_version(machine, program),
        channel=_route(settings) if settings else None,
        has_conda_build=_has_conda_build(machine, programs),
        cudnn_packages=_cudnn_packages(machine),
        obstacles=[_public(each, machine.home) for each in _obstacles(settings)] if settings else None,
        overriding=_public(overriding, machine.home) if overriding else None,
    )
