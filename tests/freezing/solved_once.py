"""tests/channel/faults.py for `freeze`. It forks dozens of runs, so they share the solver's first answer."""

import runpy
import sys
from pathlib import Path

from macgpu.channel import open_channel
from macgpu.freezing import freeze, resolving

solve, answers = resolving.solve_for_high_sierra, {}


def solve_once(channels, requests, without):
    if (key := repr((requests, without))) not in answers:
        answers[key] = solve(channels, requests, without=without)
    return answers[key]


if __name__ == "__main__":
    resolving.solve_for_high_sierra = solve_once
    freeze(open_channel(Path(sys.argv[2])), [Path(sys.argv[-1])], dry_run=True)
    runpy.run_path(str(Path(__file__).parents[1] / "channel" / "faults.py"), run_name="__main__")
