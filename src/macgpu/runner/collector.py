"""Follow a Mac's job, bring back what it makes, and publish it."""

import shutil
import tempfile
import time
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path, PurePosixPath
from typing import Any

from macgpu.building import job
from macgpu.building.changes import published_meanwhile
from macgpu.building.process import Log
from macgpu.building.publish import explain_failure, publish_package
from macgpu.building.results import Results
from macgpu.building.steps import Progress, Step, StepOutcome
from macgpu.building.workspace import work_folder
from macgpu.channel import Channel
from macgpu.runner.dispatch import Mac, step_folder
from macgpu.runner.link import Link

POLL_SECONDS = 1.0

Status = Mapping[str, Any]


def result_of(step: Step, status: Status) -> Mapping[str, Any] | None:
    """What the Mac made of this recipe, if it has tried it. The shared files may have changed since."""
    result = status["results"].get(step.stem)
    is_ours = result and step.fingerprint.is_same_recipe(result["fingerprint"])
    return result if is_ours and "skipped" not in result else None


class Collector:
    """Puts an outcome in `results` for each step that is `planned-on-mac`."""

    def __init__(self, link: Link, mac: Mac, results: Results, channel: Channel, progress: Progress) -> None:
        self._link, self._mac, self._results = link, mac, results
        self._request = results.plan.request
        self._channel, self._progress = channel, progress
        self._work = work_folder()
        self._collected: list[Step] = []
        self._logs: dict[Step, tuple[Log, int]] = {}
        self._shown: tuple[str, str] | None = None

    def pending(self) -> list[Step]:
        return self._results.steps("planned-on-mac")

    def collect(self, status: Status) -> None:
        """Deal with the steps that have ended, and with those that they hold back."""
        for step in self.pending():
            if outcome := self._results.held_back(step):
                self._finish(outcome)
            elif result := result_of(step, status):
                self._copy_log(step).end()
                self._finish(self._outcome(step, result))
                self._collected.append(step)

    def follow(self) -> None:
        """Show the job's log, and collect each step as it ends."""
        while self.pending():
            status = self._link.call("status")
            self._show(status)
            self.collect(status)
            for step in self.pending() if not status["busy"] else ():
                self._finish(self._results.held_back(step) or self._stopped(step, status))
            time.sleep(POLL_SECONDS if self.pending() else 0)

    def tidy(self) -> None:
        """Have the Mac forget what has been reported, so that a failed step is tried afresh next time."""
        status = self._link.call("status")
        stems = [step["stem"] for step in (status["job"] or {}).get("steps", ())]
        in_use = status["busy"] and any(stem not in status["results"] for stem in stems)
        for step in self._collected:
            keep = in_use or self._results.outcomes[step].state == "failed"
            self._link.call("remove", step_folder(step) + ("/result.json" if keep else ""))

    def _finish(self, outcome: StepOutcome) -> None:
        self._results.record(outcome)
        self._shown = None
        self._progress.finished(outcome)

    def _show(self, status: Status) -> None:
        state = status["state"] if status["busy"] else None
        step = next((step for step in self.pending() if state and step.stem == state["stem"]), None)
        if not state or not step:
            return
        if self._shown != (state["doing"], step.stem):
            self._shown = state["doing"], step.stem
            if state["doing"] == "solving":
                self._progress.notice(f"Solving the environments of {step.stem}.")
            else:
                self._progress.started(step, self._link.destination, status["now"] - state["since"])
        self._copy_log(step)

    def _log_path(self, step: Step) -> Path:
        return self._work / f"{step.stem}.log"

    def _copy_log(self, step: Step) -> Log:
        log, offset = self._logs.get(step) or (Log(self._log_path(step), self._progress.output), 0)
        for chunk in self._link.chunks(f"{step_folder(step)}/build.log", offset):
            log.feed(chunk)
            offset += len(chunk)
        self._logs[step] = log, offset
        return log

    def _failed(self, outcome: StepOutcome) -> StepOutcome:
        folder = f"{self._link.destination}:{self._mac.root / step_folder(outcome.step)}"
        return replace(outcome, log=self._log_path(outcome.step), folder=folder)

    def _stopped(self, step: Step, status: Status) -> StepOutcome:
        if "skipped" in (status["results"].get(step.stem) or ()):
            return StepOutcome(step, "skipped", "a package that it needs has failed on the Mac")
        if done := published_meanwhile(step, self._request):  # Someone else has collected it, and tidied.
            return done
        self._copy_log(step).end()
        said = b"".join(self._link.chunks("worker.log")).decode(errors="replace").strip().splitlines()
        why = said[-1] if said else "It may have been restarted, or its disk may be full."
        again = "Run the command again. The compile continues from where it stopped."
        return self._failed(StepOutcome(step, "failed", f"the Mac stopped before it was done. {why}", again))

    def _outcome(self, step: Step, result: Mapping[str, Any]) -> StepOutcome:
        if "package" not in result:
            unsolved = result.get("unsolved")
            reason = job.unsolved(unsolved) if unsolved else job.not_built(step, result["status"])
            return self._failed(explain_failure(step, reason, self._log_path(step)))
        if done := published_meanwhile(step, self._request):  # By someone else who follows this job.
            return done
        folder = Path(tempfile.mkdtemp(prefix="fetched-", dir=self._work))
        package = folder / PurePosixPath(result["package"]).name
        try:
            self._link.fetch(result["package"], package, result["sha256"])
            outcome = publish_package(step, package, self._channel, self._mac.home, self._request.fewer_gpus)
        except BaseException:  # The Mac keeps its copy for the next run.
            shutil.rmtree(folder)
            raise
        if outcome.state == "built":
            shutil.rmtree(folder)
        kept = "" if outcome.state == "built" else str(folder)
        return replace(outcome, seconds=result["seconds"], log=self._log_path(step), folder=kept)
