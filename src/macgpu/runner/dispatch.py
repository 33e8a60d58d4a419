"""Give a Mac a job: the recipes, the packages that they need, and the commands to run."""

import io
import json
import os
import tempfile
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import Any

from macgpu.building import job
from macgpu.building.graph import with_dependencies
from macgpu.building.kept_sources import KEPT
from macgpu.building.local_sources import pack_source
from macgpu.building.machine import TELLING_BYTES, TELLING_FILES, BuildMachine, describe_mac
from macgpu.building.nvidia_copies import STEP_VARIABLES
from macgpu.building.request import Request
from macgpu.building.steps import Progress, Step
from macgpu.building.workspace import check_work_folder
from macgpu.channel import Channel, Entry
from macgpu.channel.layout import INDEX, SUBDIRS
from macgpu.channel.storage.indexes import encode_index
from macgpu.checksums import digest, file_digest
from macgpu.errors import MacgpuError
from macgpu.formats.conda_package import SUFFIXES
from macgpu.formats.specs import spec_name
from macgpu.runner.link import Link, program_source

# The only variables of ours that go to the Mac. The folders are the Mac's.
FORWARDED = ("MACGPU_BAZEL_CACHE", "MACGPU_BAZEL_DISTDIR", "MACGPU_JOBS")
# ssh passes on a locale that the Mac may not have, and Python 3.6 then reads source files as ASCII.
_LOCALE = {"LANG": "en_US.UTF-8"}


@dataclass(frozen=True)
class Mac:
    """`root` is the runner's folder. `conda` is the folder that holds conda and conda-build."""

    machine: BuildMachine
    home: str
    root: PurePosixPath
    conda: str | None
    conda_forge: str

    @property
    def channel(self) -> str:
        """Where the Mac has its copies of our packages."""
        return (self.root / "channel").as_uri()


def enter(link: Link) -> Mac:
    found = link.call("enter")
    machine = describe_mac(found["macos"], link.call("file_starts", TELLING_BYTES, *TELLING_FILES))
    return Mac(machine, found["home"], PurePosixPath(found["root"]), found["conda"], found["conda_forge"])


def step_folder(step: Step) -> str:
    return f"steps/{step.stem}"


def busy(link: Link, status: Mapping[str, Any]) -> MacgpuError:
    stems = ", ".join(step["stem"] for step in (status["job"] or {}).get("steps", ()))
    return MacgpuError(
        f"{link.destination} is busy with another build: {stems}.",
        f"Wait for that build to finish, or stop it with: macgpu build --on {link.destination} --cancel",
    )


def _needed_packages(steps: Sequence[Step], channel: Channel) -> list[Entry]:
    """What the channel has of the steps' requirements, and of theirs, in the steps' stacks."""
    stacks = {None, *(step.stack.cuda for step in steps)}
    offered = [entry for entry in channel.entries() if not entry.yanked and entry.stack in stacks]
    names = {name for step in steps for name in step.recipe.requirements}
    while True:
        needed = [entry for entry in offered if entry.name in names]
        more = {spec_name(spec) for entry in needed for spec in entry.depends} - names
        if not more:
            return needed
        names |= more


def _kept(mac: Mac, request: Request) -> PurePosixPath | None:
    return mac.root / KEPT if request.sources else None


def _step_document(step: Step, steps: Sequence[Step], mac: Mac, request: Request) -> dict[str, Any]:
    folder, kept = mac.root / step_folder(step), _kept(mac, request)
    forwarded = {name: os.environ[name] for name in FORWARDED if name in os.environ}
    forwarded |= job.request_environment(request) | dict(step.environ)
    after = [other for other in with_dependencies([step], steps) if other is not step]
    channels = [mac.channel, mac.conda_forge]
    built = [(mac.root / step_folder(other) / "out").as_uri() for other in after]
    arguments = job.build_arguments(
        step, folder, mac.root / "sources", [*built, *channels], test=True, kept=kept
    )
    return {
        "stem": step.stem,
        "fingerprint": str(step.fingerprint),
        "environ": job.SETTINGS | job.job_environment(folder, kept) | _LOCALE | forwarded,
        "after": [other.stem for other in after],
        "solves": [
            (name, [f"{mac.conda}/conda", *job.solve_arguments(name, specs, folder, channels)])
            for name, specs in job.environments(step, steps).items()
        ],
        "build": [f"{mac.conda}/conda-build", *arguments],
        "packages": [f"{step_folder(step)}/out/*/{step.stem}{suffix}" for suffix in SUFFIXES],
    }


def start_job(
    link: Link, mac: Mac, steps: Sequence[Step], request: Request, channel: Channel, progress: Progress
) -> None:
    """Send all that `steps` need, and leave the Mac building them."""
    check_work_folder(str(mac.root), mac.home)
    if mac.conda is None:
        raise MacgpuError(
            f"{link.destination} has no conda-build of version 24 or later.",
            f"Run: ssh {link.destination} bash -s < scripts/prepare-mac",
        )
    sources = request.sources.require(steps, progress.warning) if request.sources else []
    document = {
        "steps": [_step_document(step, steps, mac, request) for step in steps],
        "keep_awake": job.KEEP_AWAKE,
        "unset": [*job.UNSET, *STEP_VARIABLES, "LC_ALL", "LC_CTYPE"],
    }
    if not link.call("claim", data=json.dumps(document).encode()):
        raise busy(link, link.call("status"))

    if request.sources and sources:
        progress.notice(f"Sending the sources that {link.destination} does not have yet.")
        for name in sources:
            with (request.sources.folder / name).open("rb") as source:
                link.send(source, f"{KEPT}/{name}", file_digest(request.sources.folder / name))
    packages = _needed_packages(steps, channel)
    for entry in packages:
        with (channel.root / entry.path).open("rb") as source:
            link.send(source, f"channel/{entry.path}", entry.sha256)
    files = {f"channel/{subdir}/{INDEX}": encode_index(subdir, packages) for subdir in SUBDIRS}
    files["worker.py"] = program_source("worker")
    for step in steps:
        link.call("remove", step_folder(step))
        folder = mac.root / step_folder(step)
        for name, content in job.job_files(step, folder, mac.channel, _kept(mac, request)).items():
            files[f"{step_folder(step)}/{name}"] = content
    for path, content in files.items():
        link.send(io.BytesIO(content), path, digest(content))
    for step in steps:
        for name in job.executables(step):
            link.call("make_executable", f"{step_folder(step)}/{name}")
        _send_local_sources(link, step)
    link.call("start")


def _send_local_sources(link: Link, step: Step) -> None:
    """The Mac gets a copy of each source folder, where a build on this machine has a link to it."""
    for number, name in zip(step.recipe.outside_sources, job.source_links(step), strict=True):
        with tempfile.NamedTemporaryFile() as archive:
            pack_source(step.recipe, number, archive)
            archive.seek(0)
            link.send(archive, f"{step_folder(step)}/{name}.tar", file_digest(Path(archive.name)))
        link.call("unpack", f"{step_folder(step)}/{name}.tar", f"{step_folder(step)}/{name}")
