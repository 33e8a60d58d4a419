"""What is to become of each step, given the channel and the machines at hand, and then what became of it."""

from collections.abc import Sequence
from dataclasses import dataclass

from macgpu.building.changes import has_other_shared_files, published_outcome
from macgpu.building.choose import Choice, channel_has
from macgpu.building.graph import with_dependencies
from macgpu.building.machine import BuildMachine
from macgpu.building.request import Request
from macgpu.building.steps import Progress, State, Step, StepOutcome
from macgpu.channel import Entry, open_channel


@dataclass(frozen=True)
class BuildReport:
    """A build has not succeeded if a step failed, or if one that the user named is not made."""

    outcomes: Sequence[StepOutcome]
    succeeded: bool


class Plan:
    """Making a plan changes nothing. `runner` is the Mac that compiles, if it is not this machine."""

    def __init__(
        self,
        choice: Choice,
        request: Request,
        published: Sequence[Entry],
        here: BuildMachine,
        runner: BuildMachine | None = None,
    ) -> None:
        self.choice, self.request, self.here = choice, request, here
        self._published, self._runner = published, runner
        self._entries = {entry.stem: entry for entry in published}
        self.outcomes: dict[Step, StepOutcome] = {}
        for step in choice.steps:
            if entry := self._entries.get(step.stem):
                self.outcomes[step] = published_outcome(step, entry, request)
            else:
                self.outcomes[step] = self.held_back(step) or self._place(step)

    def steps(self, state: State) -> list[Step]:
        return [step for step, outcome in self.outcomes.items() if outcome.state == state]

    def record(self, outcome: StepOutcome) -> None:
        self.outcomes[outcome.step] = outcome

    def published_meanwhile(self, step: Step) -> StepOutcome | None:
        """The outcome, if another build has published this step since the plan was made."""
        entries = open_channel(self.request.channel).entries()
        return next((published_outcome(step, e, self.request) for e in entries if e.stem == step.stem), None)

    def held_back(self, step: Step) -> StepOutcome | None:
        """Why the packages that `step` needs keep it from being built, if they do."""
        needed = [
            outcome
            for other, outcome in self.outcomes.items()
            if step.needs(other)
            and not channel_has(other.recipe.package, step, self.request.project, self._published)
        ]
        available = {outcome.step.recipe.package for outcome in needed if outcome.is_available}
        for outcome in needed:
            # Another build of it will not do where the failed one was meant for every stack of this step.
            was_meant = set(step.stacks) <= set(outcome.step.stacks)
            has_failed = outcome.state in ("failed", "skipped") and not outcome.needs_bump
            if has_failed and (was_meant or outcome.step.recipe.package not in available):
                return StepOutcome(step, "skipped", f"it needs {outcome.step.stem}")
        for outcome in sorted(needed, key=lambda outcome: outcome.state != "yanked"):
            if outcome.step.recipe.package in available:
                continue
            if outcome.state == "yanked":
                return StepOutcome(step, "waiting", f"for {outcome.step.stem}, which is yanked", outcome.fix)
            fix = outcome.fix
            if not (step.recipe.is_alias or step.recipe.is_noarch):  # Its own command makes both.
                fix = fix.replace(self._command(outcome.step), self._command(step))
            return StepOutcome(step, "waiting", f"for {outcome.step.recipe.package}", fix)
        return None

    def announce(self, progress: Progress) -> None:
        """Tell of the published packages whose recipes or shared files have changed."""
        for outcome in self.outcomes.values():
            if outcome.needs_bump:
                progress.finished(outcome)
        older = [
            step for step in self.steps("published") if has_other_shared_files(step, self._entries[step.stem])
        ]
        if older:
            progress.notice(
                "The shared helpers, the licence or the doctor may have changed since these recipes were "
                f"built: {', '.join(dict.fromkeys(step.recipe.name for step in older))}. Their packages stay "
                "published. To build one with the change, bump its build number."
            )

    def report(self) -> BuildReport:
        unmade = any(not self.outcomes[step].is_available for step in self.choice.named)
        return BuildReport(list(self.outcomes.values()), not self.steps("failed") and not unmade)

    def _command(self, step: Step) -> str:
        folder = step.recipe.folder
        name = folder.name if folder.parent == self.request.project.recipes else str(folder)
        return self.request.command_line(name, *step.stack.option)

    def _place(self, step: Step) -> StepOutcome:
        """Where the step can be built, or what it waits for."""
        if step.lacks_cudnn:
            archive = f"for NVIDIA's archive of cuDNN {step.stack.cudnn} (optional)"
            return StepOutcome(step, "waiting", archive, f"{self._command(step)} --cudnn PATH")
        if not step.recipe.needs_mac:
            return StepOutcome(step, "planned-on-mac" if self._is_tested_on_the_runner(step) else "planned")
        mac = self._runner or self.here
        if mac.runs(step.stack):
            return StepOutcome(step, "planned-on-mac" if self._runner else "planned")
        on = "" if self.here.is_high_sierra and not self._runner else " --on USER@MAC"
        toolkit = f"the CUDA {step.stack.get('cuda_min') or step.stack.cuda} toolkit on the Mac"
        lacks = toolkit if mac.is_high_sierra else "a High Sierra Mac"
        return StepOutcome(step, "waiting", f"for {lacks}", self._command(step) + on)

    def _is_tested_on_the_runner(self, step: Step) -> bool:
        """What imports compiled code is made and tested there, even if that code is published by now."""
        runner, recipe = self._runner, step.recipe
        if not runner or recipe.is_alias or recipe.is_noarch or recipe.outside_sources:
            return False
        needed = with_dependencies([step], self.choice.steps)
        return any(other.recipe.needs_mac and runner.runs(other.stack) for other in needed)
