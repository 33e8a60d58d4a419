"""The user's conda or micromamba: find one that is new enough, and ask it for its settings."""

from __future__ import absolute_import, unicode_literals

import os
from collections import OrderedDict
from contextlib import contextmanager

from macgpu_doctor.compat import TYPE_CHECKING, NamedTuple
from macgpu_doctor.core import conda_settings
from macgpu_doctor.core.conda_settings import Settings
from macgpu_doctor.core.errors import MacgpuError
from macgpu_doctor.core.redaction import redact
from macgpu_doctor.core.versions import version_key
from macgpu_doctor.install import disk, places
from macgpu_doctor.probes.conda import client_version, conda_programs, micromamba_programs
from macgpu_doctor.probes.machine import Machine
from macgpu_doctor.tables.conda import FIRST_SOUND

if TYPE_CHECKING:
    from typing import Callable, Iterator, Mapping, Sequence  # noqa: F401

    from macgpu_doctor.install.edits import Edit  # noqa: F401

CONDA, MICROMAMBA = "conda", "micromamba"
_OLDEST = {CONDA: FIRST_SOUND, MICROMAMBA: "2.0"}
_TIMEOUT_SECONDS = 120  # An old Mac with a cold disk is slow to start conda.

_Fields = NamedTuple("_Fields", [("kind", str), ("program", str), ("version", str), ("settings", Settings)])


class Client(_Fields):
    """`settings` are as they were when it was found. They have no sources yet, if it is conda."""

    __slots__ = ()

    @property
    def is_conda(self):
        # type: () -> bool
        return self.kind == CONDA

    @property
    def title(self):
        # type: () -> str
        return "{} {}".format(self.kind, self.version)

    @property
    def root(self):
        # type: () -> str
        return "{}".format(self.settings.values.get("root_prefix") or "")

    def folders(self, setting):
        # type: (str) -> list[str]
        """`envs_dirs` or `pkgs_dirs`."""
        return list(self.settings.values.get(setting) or [])


def _machine(variables):
    # type: (Mapping[str, str]) -> Machine
    machine = Machine(timeout=_TIMEOUT_SECONDS)
    machine.environ.update(variables)
    return machine


def root_variables(program):
    # type: (str) -> dict[str, str]
    """Until a shell is set up for it, the channel's micromamba must be told where its environments are."""
    is_ours = disk.real(program) == disk.real(places.micromamba())
    return {"MAMBA_ROOT_PREFIX": places.micromamba_root()} if is_ours else {}


def _no_settings(machine, program, question):
    # type: (Machine, str, Sequence[str]) -> MacgpuError
    question = [word for word in question if word != "--json"]
    answer = machine.run([program] + question, with_errors=True)
    text = answer.text if answer else "It gave no answer."
    # The cause comes before conda's crash report, which ends in pages of general advice.
    reason = text.partition("# >>>>")[0].strip() or text.strip() or "It printed no reason."
    return MacgpuError(
        "{} cannot show its settings:\n{}".format(program, redact(reason).strip()[:800]),
        "Fix what stops `{} {}`, and run the command again.".format(program, " ".join(question)),
    )


def ask_settings(kind, program, variables, needs_sources):
    # type: (str, str, Mapping[str, str], Callable[[Settings], bool]) -> Settings
    """conda must be started again to say which file gives which setting, so it is asked only if need be."""
    machine = _machine(dict(root_variables(program), **variables))
    question = conda_settings.SHOW if kind == CONDA else conda_settings.MICROMAMBA_SHOW  # type: Sequence[str]
    shown = machine.output(program, *question) or ""
    if kind == CONDA:
        settings = conda_settings.parse_conda(shown, "")
        if settings and needs_sources(settings):
            settings = conda_settings.parse_conda(
                shown, machine.output(program, *conda_settings.SHOW_SOURCES) or ""
            )
    else:
        settings = conda_settings.parse_micromamba(shown)
    if settings is None:
        raise _no_settings(machine, program, question)
    return settings


def open_client(kind, program, version):
    # type: (str, str, str) -> Client
    settings = ask_settings(kind, program, {}, lambda settings: False)
    if kind == MICROMAMBA:  # Its settings leave out the defaults.
        machine, question = _machine(root_variables(program)), ("info", "--json")
        info = conda_settings.json_object(machine.output(program, *question) or "")
        if not info:
            raise _no_settings(machine, program, question)
        root = info["base environment"]
        settings.values.update(
            root_prefix=root,
            envs_dirs=info.get("envs directories") or [root + "/envs"],
            pkgs_dirs=info.get("package cache"),
        )
    return Client(kind, program, version, settings)


def forget_indexes(client):
    # type: (Client) -> None
    """micromamba, and the mamba that shares conda's cache, keep an index under the channel's name. After a
    change of address they would go on using the old one."""
    _machine(root_variables(client.program)).run([client.program, "clean", "--index-cache", "--yes"])


def find_client():
    # type: () -> tuple[Client | None, list[str]]
    """conda, or else micromamba. Also a sentence about each program that was passed over."""
    machine = _machine({})
    passed_over = []  # type: list[str]
    for kind, programs in ((CONDA, conda_programs(machine)), (MICROMAMBA, micromamba_programs(machine))):
        for program in OrderedDict((disk.real(each), each) for each in programs).values():
            version = client_version(machine, program)
            if version_key(version) >= version_key(_OLDEST[kind]):
                return open_client(kind, program, version), passed_over
            error = None if version else _no_settings(machine, program, ["--version"])
            if error and "condarc" in error.message:  # Another client would read that file too.
                raise error
            reason = "is {} {}, and the packages need {} or later".format(kind, version, _OLDEST[kind])
            passed_over.append("{} {}.".format(program, reason if version else "does not start"))
    return None, passed_over


def _mirror(folder, copy, changed):
    # type: (str, str, Mapping[str, bytes]) -> None
    """Fill `copy` with links to what `folder` holds, but with the `changed` files, by their paths in it."""
    disk.make_folder(copy)
    inside = {}  # type: dict[str, dict[str, bytes]]
    for path, data in changed.items():
        name, _, rest = path.partition("/")
        if rest:
            inside.setdefault(name, {})[rest] = data
        else:
            disk.write(copy + "/" + name, data)
    for name, files in inside.items():
        _mirror(folder + "/" + name, copy + "/" + name, files)
    for name in set(disk.names(folder)) - set(disk.names(copy)):
        disk.link(copy + "/" + name, folder + "/" + name)


@contextmanager
def previewing(edits):
    # type: (Sequence[Edit]) -> Iterator[tuple[dict[str, str], dict[str, str]]]
    """Variables under which a client sees the edits as made, and the real folder behind each copy.

    conda ranks a file by its place. So the edits go into a copy of the folder, among links to the rest.
    """
    tops, variables, originals = {"HOME": places.home()}, {}, {}
    if disk.variable("CONDARC"):
        tops["CONDARC"] = disk.absolute(disk.variable("CONDARC"))
    with disk.scratch() as scratch:
        for name, top in tops.items():
            folder = top if disk.is_folder(top) else os.path.dirname(top)
            inside = [edit for edit in edits if (edit.path + "/").startswith(top + "/")]
            if inside:
                copy = scratch + "/" + name
                _mirror(folder, copy, {edit.path[len(folder) :].lstrip("/"): edit.data for edit in inside})
                variables[name], originals[copy] = copy + top[len(folder) :], folder
        yield variables, originals
