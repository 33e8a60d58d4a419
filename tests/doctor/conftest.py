import itertools

import pytest

from macgpu_doctor.checks import judge
from macgpu_doctor.core.runtime import RuntimePackage
from macgpu_doctor.facts_file import read_facts, write_facts
from macgpu_doctor.offer import Offer
from macgpu_doctor.probes import gather
from macgpu_doctor.probes.machine import Machine
from macgpu_doctor.stacks import bundled_stacks
from support.mac_outputs import HOME, READY


@pytest.fixture(scope="session")
def stacks():
    return bundled_stacks()


@pytest.fixture(scope="session")
def empty_builds(stacks):
    """A channel that holds no file of NVIDIA's, so that the Mac's own toolkit and cuDNN are judged."""
    builds = []
    for stack in stacks:
        tag = "cuda" + stack.cuda.replace(".", "")
        builds.append(RuntimePackage("cudatoolkit-mac", stack.cuda, f"{tag}_2"))
        builds.append(RuntimePackage("cudnn-mac", stack.cudnn, f"{tag}_external_2"))
    return Offer("channel", builds, False)


@pytest.fixture(scope="session")
def lay_out(tmp_path_factory):
    """Write a Mac under a new root, with its commands in /usr/bin."""
    folder, numbers = tmp_path_factory.mktemp("macs"), itertools.count()

    def write(mac):
        root = folder / f"mac {next(numbers)}"
        mac.write_commands(root / "usr/bin")
        mac.write_files(root)
        return root

    return write


@pytest.fixture(scope="session")
def facts_of(lay_out):
    """A Mac's facts, gathered with the bare PATH of a command over ssh, and passed through a facts file."""

    def facts(mac, **environ):
        machine = Machine(str(lay_out(mac)), {"HOME": HOME, "PATH": "/usr/bin:/bin", **environ})
        return read_facts(write_facts(gather(machine)))._replace(free_disk_gb=100)

    return facts


@pytest.fixture(scope="session")
def ready(facts_of):
    return facts_of(READY)


@pytest.fixture(scope="session")
def examine(facts_of, stacks, empty_builds):
    """{code: finding}, in the doctor's order, for a Mac or for its facts, with the empty builds."""

    def findings(mac, purpose="install", building=(), **environ):
        facts = mac if isinstance(mac, tuple) else facts_of(mac, **environ)
        found = judge(facts, purpose, stacks, building, offer=empty_builds)
        return {finding.code: finding for finding in found}

    return findings
