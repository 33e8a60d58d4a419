"""A channel of tiny packages with locks, and a Mac's owner who runs `install` against it."""

import json
import shlex
import shutil
import subprocess
import sys
import tempfile
from dataclasses import replace
from pathlib import Path

from macgpu.channel import Entry, open_channel, publish
from macgpu.channel.storage.locks import Lock
from macgpu.tools.environments import ensure_environment
from macgpu_doctor.facts_file import write_facts
from macgpu_doctor.probes import gather
from macgpu_doctor.probes.conda import conda_programs, micromamba_programs
from macgpu_doctor.probes.machine import Machine
from macgpu_doctor.pyz import PYZ_NAME, pyz_bytes
from support.clients import BUNDLE_VARIABLES, Client
from support.mac_outputs import HOME, READY
from support.machos import assemble, fatbin
from support.packages import index_folder, make_package
from support.tools import tool

EVERY_GPU = (30, 35, 50, 52, 61)
HIGH_SIERRA = "__osx >=10.13,<10.14"
# The environment's Python only notes how it was called. micromamba asks it what pip has installed.
PYTHON = b'#!/bin/sh\necho "$*" >> "$HOME/python-calls"\necho "{}"\n'


def framework(folder, name, version, cuda, gpus=EVERY_GPU):
    files = {f"lib/lib{name}.dylib": assemble(device_code=fatbin(gpus))}
    depends = [f"cudatoolkit-mac {cuda}.*", HIGH_SIERRA]
    return make_package(folder, name, version, files=files, depends=depends)


def third_party(folder, name, version="1.0", *, files=None, patch=None, subdir="osx-64", **index):
    """A package, and its record on conda-forge, where `patch` has changed it."""
    files = files or {f"share/{name}": version.encode()}
    with tempfile.TemporaryDirectory() as scratch:
        path = make_package(Path(scratch, subdir), name, version, files=files, subdir=subdir, **index)
        document = json.loads((index_folder(scratch) / subdir / "repodata.json").read_text())
        record = {**document["packages"], **document["packages.conda"]}[path.name]
        return Path(shutil.copy(path, folder)), {**record, **(patch or {})}


def freeze_by_hand(channel, name, builds, packages, *, micromamba=None, environment=None):
    """Make the lock of some paths of the channel's own `builds`, and of `third_party` packages."""
    with channel.transaction() as change:
        catalog, entries = channel.catalog(), []
        for path, record in [*packages, *filter(None, [micromamba])]:
            entries.append(Entry.from_record(path.name, f"frozen/{record['subdir']}", record))
            change.move(Path(shutil.copy(path, change.scratch_path(path.name))), entries[-1].path)
        catalog = catalog.with_frozen(entries)
        if micromamba:
            catalog = replace(catalog, micromamba=entries.pop().path)
        lock = Lock(environment or name, (), (*(entry.path for entry in entries), *builds))
        channel.save(change, catalog.with_lock(name, lock))


TORCH_BUILDS = ("osx-64/cudatoolkit-mac-10.0-0.conda", "osx-64/pytorch-cuda-mac-1.0.1-0.conda")
IN_TORCH = {"cudatoolkit-mac", "pytorch-cuda-mac", "ca-certificates", "python", "ipykernel", "six"}


def torch_packages(folder):
    return {
        "ca-certificates": third_party(folder, "ca-certificates", depends=["__unix"], suffix=".tar.bz2"),
        "python": third_party(folder, "python", "3.6.15", files={"bin/python": PYTHON}),
        "ipykernel": third_party(folder, "ipykernel", depends=["six"], patch={"depends": ["six <3"]}),
        "six": third_party(folder, "six", subdir="noarch", noarch="generic"),
    }


def make_channel(folder):
    """The lock `torch`, an add-on called `extra`, and a micromamba that starts the real one."""
    channel = open_channel(folder / "macgpu", create=True)
    toolkit, extra = make_package(folder, "cudatoolkit-mac", "10.0"), make_package(folder, "extra")
    publish(channel, [toolkit, framework(folder, "pytorch-cuda-mac", "1.0.1", "10.0"), extra])
    program = f'#!/bin/sh\nexec {shlex.quote(str(tool("micromamba-2.5", "micromamba")))} "$@"\n'.encode()
    micromamba = third_party(
        folder, "micromamba", "2.5.0", files={"bin/micromamba": program}, suffix=".tar.bz2"
    )
    freeze_by_hand(channel, "torch", TORCH_BUILDS, torch_packages(folder).values(), micromamba=micromamba)
    return channel


def save_facts(path, mac=READY):
    with tempfile.TemporaryDirectory() as root:
        mac.write_commands(Path(root, "usr/bin"))
        mac.write_files(Path(root))
        path.write_bytes(write_facts(gather(Machine(root, {"HOME": HOME, "PATH": "/usr/bin:/bin"}))))
    return path


def high_sierras_curl():
    """The folder of a curl of the release that macOS 10.13 has."""
    return ensure_environment("curl-7.54", ["curl=7.54.1"]) / "bin"


def _python(version):
    if version == "2.7":  # High Sierra has 2.7.10 to 2.7.16.
        return ensure_environment("python-2.7.12", ["python=2.7.12"]) / "bin/python"
    return sys.executable if version == "3" else tool(f"python-{version}", "python")


def save_pyz(folder):
    (folder / PYZ_NAME).write_bytes(pyz_bytes())
    return folder / PYZ_NAME


class Owner:
    """A home folder with one client, or with none. `python` is "2.7", "3.6" or, for this one, "3".

    Python 2.7 comes with High Sierra's curl.
    """

    def __init__(self, home, pyz, facts, kind="micromamba-2.5", python="2.7"):
        self.client = Client(home, kind or "micromamba-2.5")
        self.home, self.facts, self.env = self.client.home, facts, self.client.env
        self.start = [_python(python), "-S", pyz]
        self.env |= {
            "PATH": "/usr/bin:/bin",
            "SHELL": "/bin/bash",
            "MAMBA_ADD_PIP_AS_PYTHON_DEPENDENCY": "false",
        }
        if python == "2.7":
            (self.home / "old tools").mkdir()
            (self.home / "old tools/curl").symlink_to(high_sierras_curl() / "curl")
            self.env["PATH"] = f"{self.home}/old tools:{self.env['PATH']}"
        for name in (*BUNDLE_VARIABLES, "SSL_CERT_FILE"):
            self.env.pop(name, None)
        if kind:
            self.env["CONDA_EXE" if kind.startswith("conda") else "MAMBA_EXE"] = str(self.client.program)
        else:
            for name in ("MAMBA_ROOT_PREFIX", "CONDA_ENVS_PATH", "CONDA_PKGS_DIRS"):
                del self.env[name]
        self.env["CONDA_ENVS_DIRS"] = self.env.pop("CONDA_ENVS_PATH", str(self.home / "micromamba/envs"))
        self.envs = Path(self.env["CONDA_ENVS_DIRS"] if kind else self.env.pop("CONDA_ENVS_DIRS"))

    def command(self, *arguments):
        facts = ["--facts", self.facts] if self.facts else []
        return list(map(str, [*self.start, "install", *arguments, *facts]))

    def environment(self):
        """The ASCII locale of a command over ssh, and nothing that passes Linux off as a Mac."""
        given = {
            k: v
            for k, v in self.env.items()
            if k != "CONDA_SUBDIR" and (k != "CONDA_OVERRIDE_OSX" or not self.facts)
        }
        return {k: v for k, v in given.items() if "ADD_PIP" not in k} | {"LANG": "C"}

    def _hiding_other_clients(self):
        """`install` would find and prefer a client in one of the system's own folders."""
        machine = Machine(environ={"HOME": "/nonexistent", "PATH": self.env["PATH"]})
        others = [] if "CONDA_EXE" in self.env else conda_programs(machine)
        others += (
            []
            if "MAMBA_EXE" in self.env or self.client.kind.startswith("conda")
            else micromamba_programs(machine)
        )
        mounts = [word for path in others for word in ("--ro-bind", "/dev/null", Path(path).resolve())]
        return (
            [tool("bubblewrap", "bwrap"), "--die-with-parent", "--dev-bind", "/", "/", *mounts]
            if others
            else []
        )

    def install(self, *arguments, typed="", status=0, launcher=()):
        """The result gains `output`, which is both streams."""
        result = subprocess.run(
            [*map(str, [*self._hiding_other_clients(), *launcher]), *self.command(*arguments)],
            env=self.environment(),
            cwd=self.home,
            input=typed,
            capture_output=True,
            text=True,
        )
        result.output = result.stdout + result.stderr
        assert result.returncode == status and "Traceback" not in result.output, result.output
        assert "mg-" not in result.output
        return result
