"""What has become of each step of a plan so far."""

from collections.abc import Sequence
from dataclasses import dataclass

from macgpu.building.plan import Plan
from macgpu.building.steps import State, Step, StepOutcome
from macgpu.building.waiting import held_back


@dataclass(frozen=True)
class BuildReport:
    """A build has not succeeded if a step failed, or if one that the user named is not made."""

    outcomes: Sequence[StepOutcome]
    succeeded: bool


class Results:
    """Each step has its planned outcome until another one is recorded."""

    def __init__(self, plan: Plan) -> None:
        self.plan = plan
        self.outcomes = dict(plan.outcomes)

    def steps(self, state: State) -> list[Step]:
        return [step for step, outcome in self.outcomes.items() if outcome.state == state]

    def record(self, outcome: StepOutcome) -> None:
        self.outcomes[outcome.step] = outcome

    def held_back(self, step: Step) -> StepOutcome | None:
        return held_back(step, self.outcomes, self.plan.request, self.plan.published)

    def report(self) -> BuildReport:
        unmade = any(not self.outcomes[step].is_available for step in self.plan.choice.named)
        return BuildReport(list(self.outcomes.values()), not self.steps("failed") and not unmade)
