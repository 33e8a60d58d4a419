"""Run conda-build for a step on this machine, in a folder of its own."""

import json
import os
import shutil
import sys
import tempfile
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from macgpu.building import job
from macgpu.building.changes import published_meanwhile
from macgpu.building.fingerprint import Fingerprint
from macgpu.building.kept_sources import KEPT
from macgpu.building.machine import BuildMachine
from macgpu.building.nvidia_copies import LICENSE_VARIABLE, SEVEN_ZIP_VARIABLE, inherited_environment
from macgpu.building.process import Log, run_logged
from macgpu.building.publish import explain_failure, publish_package
from macgpu.building.recipe_files import write_files
from macgpu.building.recipes import this_platform
from macgpu.building.request import Request
from macgpu.building.steps import Progress, Step, StepOutcome
from macgpu.building.workspace import work_folder
from macgpu.channel import Channel
from macgpu.formats.conda_package import SUFFIXES
from macgpu.mutex import mutex
from macgpu.tools import toolchain
from macgpu.tools.environments import conda_forge
from macgpu_doctor.core.frameworks import CUDNN_PACKAGE, TOOLKIT_PACKAGE


class CondaBuild:
    def __init__(self, request: Request, here: BuildMachine, channel: Channel, progress: Progress) -> None:
        self._request, self._here, self._channel, self._progress = request, here, channel, progress
        self._work = work_folder()
        self._is_boa = request.builder == "boa"
        self._program = (toolchain.boa if self._is_boa else toolchain.conda_build)(progress.notice)
        self._environ = job.build_environment(inherited_environment()) | job.request_environment(request)
        self._environ |= {"PATH": toolchain.search_path(), "MACGPU_WORK": str(self._work)}
        if not here.is_high_sierra:
            self._environ["CONDA_OVERRIDE_OSX"] = "10.13.6"
        if sys.platform != "darwin":
            cctools = toolchain.cctools(progress.notice)
            self._environ["PATH"] = os.pathsep.join([str(cctools), self._environ["PATH"]])
            self._environ["MACGPU_INSTALL_NAME_TOOL"] = str(cctools / "install_name_tool")
        elif tool := shutil.which("install_name_tool", path=f"{self._program.resolve().parent}:/usr/bin"):
            # Or the recipe would solve for one, and an Apple silicon Mac has none for macOS 10.13.
            self._environ["MACGPU_INSTALL_NAME_TOOL"] = tool

    def build_and_publish(self, step: Step) -> StepOutcome:
        """A failure keeps its folder."""
        with self._folder(step) as folder:
            if done := published_meanwhile(step, self._request):  # By the build that we waited for.
                shutil.rmtree(folder)
                return done
            start = time.monotonic()
            outcome = self._build(step, folder) or self._publish(step, folder)
            if outcome.state == "built":
                shutil.rmtree(folder, ignore_errors=True)
            kept = "" if outcome.state == "built" else str(folder)
            return replace(outcome, seconds=time.monotonic() - start, log=self._log(step), folder=kept)

    def solve(self, step: Step, unbuilt: Sequence[Step]) -> StepOutcome | None:
        """The failure, if one of the environments that `step` will need cannot be made."""
        if self._unpublished(step):
            return None
        self._progress.notice(f"Solving the environments of {step.stem}.")
        conda = str(toolchain.conda(self._progress.notice))
        with self._folder(step) as folder:
            for name, specs in job.environments(step, unbuilt).items():
                command = [conda, *job.solve_arguments(name, specs, folder, self._channels(folder))]
                if self._run(step, command, folder, {}):
                    return explain_failure(step, job.unsolved(name), self._log(step))
            shutil.rmtree(folder)
        return None

    def _log(self, step: Step) -> Path:
        return self._work / f"{step.stem}.log"

    def _channels(self, folder: Path) -> list[str]:
        return [(folder / "channel").as_uri(), conda_forge()]

    def _kept(self, folder: Path) -> Path | None:
        return folder / KEPT if self._request.sources else None

    @contextmanager
    def _folder(self, step: Step) -> Iterator[Path]:
        """A fresh folder for the step. Packages record their channels, so ours is reached by a link."""
        waiting = f"Waiting for another build of {step.stem}."
        with mutex(self._work / f".{step.stem}.lock", lambda: self._progress.notice(waiting)):
            folder = self._work / step.stem
            _remove(folder)
            write_files(job.job_files(step, folder, self._channels(folder)[0], self._kept(folder)), folder)
            for name in job.executables(step):
                (folder / name).chmod(0o755)
            (folder / "channel").symlink_to(self._channel.root)
            if sources := self._request.sources:
                (folder / KEPT).symlink_to(sources.folder)
            for name, target in job.source_links(step).items():
                (folder / name).symlink_to(target)
            yield folder

    def _run(self, step: Step, command: Sequence[str], folder: Path, environ: Mapping[str, str]) -> int:
        log = Log(self._log(step), self._progress.output)
        own = job.job_environment(folder, self._kept(folder))
        return run_logged(command, folder, {**self._environ, **own, **environ}, log)

    def _can_test(self, step: Step) -> bool:
        # boa cannot solve a test environment that needs __osx.
        if self._is_boa or not self._here.runs(step.stack):
            return False
        if (
            step.recipe.needs_mac
            or CUDNN_PACKAGE not in step.recipe.requirements
            or self._here.has_cudnn(step.stack)
        ):
            return True
        cudnns = (entry for entry in self._channel.entries() if entry.holds_cudnn and not entry.yanked)
        if any(entry.stack == step.stack.cuda and step.stack.takes_cudnn(entry.version) for entry in cudnns):
            return True
        self._progress.notice(f"Not testing {step.stem}: this Mac has no cuDNN {step.stack.cudnn}.")
        return False

    def _download_settings(self, step: Step) -> dict[str, str]:
        """The variables that let a full build download NVIDIA's files, if it has no other copy."""
        has_copy = not step.nvidia or step.given_copy or self._here.has_installed(step.recipe, step.stack)
        if has_copy or not self._request.accept_nvidia_license:
            return {}
        if step.recipe.package != TOOLKIT_PACKAGE:
            return {LICENSE_VARIABLE: "1"}
        return {LICENSE_VARIABLE: "1", SEVEN_ZIP_VARIABLE: str(toolchain.seven_zip(self._progress.notice))}

    def _pending_folder(self, step: Step) -> Path:
        """Where a package waits to be published, so that Ctrl-C or a full disk then costs no second build."""
        return self._work / f"unpublished-{step.stem}-{step.fingerprint}"

    def _unpublished(self, step: Step) -> Path | None:
        """A package that waits there. A change to the shared files does not spoil it."""
        start = f"unpublished-{step.stem}-"
        for package in self._work.glob(f"{start}*/{step.stem}.*"):
            stored = package.parent.name.removeprefix(start)
            if (
                step.fingerprint.is_same_recipe(stored)
                and Fingerprint.parse(stored).nvidia == step.fingerprint.nvidia
            ):
                return package
        return None

    def _publish(self, step: Step, folder: Path) -> StepOutcome:
        package = self._unpublished(step)
        assert package
        outcome = publish_package(step, package, self._channel, str(Path.home()), self._request.fewer_gpus)
        moved = package.rename(folder / package.name)
        package.parent.rmdir()
        return outcome if outcome.state == "built" else replace(outcome, file=moved)

    def _build(self, step: Step, folder: Path) -> StepOutcome | None:
        """The failure, or None once the package waits to be published."""
        if earlier := self._unpublished(step):
            if not self._request.fresh:
                return None
            shutil.rmtree(earlier.parent)
        test = self._can_test(step)
        self._progress.started(step, "")
        arguments = job.build_arguments(
            step, folder, self._work / "sources", self._channels(folder), test=test, kept=self._kept(folder)
        )
        if step.recipe.is_noarch and sys.platform != "darwin" and job.has_build_environments(step):
            # Its Python has to run here, and what it makes is the same on any platform.
            arguments += ["--variants", json.dumps({"target_platform": this_platform()})]
        awake = job.KEEP_AWAKE if toolchain.system_program(job.KEEP_AWAKE[0]) else ()
        # conda-build hides PIP_* from a build script and logs what it lets through, so they go by a file.
        with tempfile.NamedTemporaryFile("w", dir=self._work, prefix=".pip-") as pip_settings:
            json.dump({k: v for k, v in os.environ.items() if k.startswith("PIP_")}, pip_settings)
            pip_settings.flush()
            environ = {
                **step.environ,
                **self._download_settings(step),
                "MACGPU_PIP_ENVIRONMENT": pip_settings.name,
            }
            status = self._run(step, [*awake, str(self._program), *arguments], folder, environ)
        made = [path for suffix in SUFFIXES for path in folder.glob(f"out/*/{step.stem}{suffix}")]
        if status or not made:
            return explain_failure(step, job.not_built(step, status), self._log(step))
        self._pending_folder(step).mkdir(exist_ok=True)
        made[0].rename(self._pending_folder(step) / made[0].name)
        return None


def _remove(folder: Path) -> None:
    """Remove a failed build's folder, in which Bazel leaves folders that are read-only."""
    for parent, _, _ in os.walk(folder):
        os.chmod(parent, 0o700)
    if folder.exists():
        shutil.rmtree(folder)
