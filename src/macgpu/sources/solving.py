"""Solve, for High Sierra, every environment that a build on the Mac will make."""

from collections.abc import Sequence

from macgpu.building import job
from macgpu.building.steps import Step
from macgpu.sources.results import SourcesReport
from macgpu.tools.environments import conda_forge
from macgpu.tools.rattler_process import RattlerError
from macgpu.tools.solver import solve_for_high_sierra
from macgpu.tools.toolchain import CONDA_BUILD_ON_MAC

_MAX_REASON_LINES = 12


def solve_environments(steps: Sequence[Step]) -> SourcesReport:
    """Our own packages need not exist yet: each is replaced by what it will depend on."""
    advice = "Check that conda-forge, or your mirror of it, still has the builds for macOS 10.13."
    wanted = {frozenset(CONDA_BUILD_ON_MAC): ("scripts/prepare-mac: conda-build", advice)}
    for step in steps:
        for name, specs in job.environments(step, steps).items():
            subject = f"{step.stem}: the {'run' if name == 'test' else name} environment"
            fix = f"Change the pins in {step.recipe.folder / 'meta.yaml'}, or in a recipe that it needs."
            wanted.setdefault(frozenset(specs), (subject, fix))
    report = SourcesReport()
    try:
        solutions = solve_for_high_sierra([conda_forge()], map(sorted, wanted))
    except RattlerError as error:
        message = f"{error.message}\nNo environment was solved."
        report.note("unreachable", conda_forge(), message, error.fix)
        return report
    for (subject, fix), solution in zip(wanted.values(), solutions, strict=True):
        if lines := solution.failure.splitlines():
            reason = lines[:_MAX_REASON_LINES] + ["..."] * (len(lines) > _MAX_REASON_LINES)
            report.note("unsolvable", subject, "\n".join(["It cannot be made on macOS 10.13.", *reason]), fix)
        else:
            report.environments += 1
    return report
