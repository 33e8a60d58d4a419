"""tests/channel/faults.py for `freeze`. It forks many runs, so they share the solver's first answer."""

import runpy
import sys
from pathlib import Path

from macgpu.channel import open_channel
from macgpu.freezing import freeze, solving

solve, answers = solving.solve_for_high_sierra, {}


def solve_once(channels, requests, limits, wishes):
    if (key := repr((requests, limits.without, wishes))) not in answers:
        answers[key] = solve(channels, requests, limits, wishes=wishes)
    return answers[key]


if __name__ == "__main__":
    solving.solve_for_high_sierra = solve_once
    freeze(open_channel(Path(sys.argv[2])), [Path(sys.argv[-1])], dry_run=True)
    runpy.run_path(str(Path(__file__).parents[1] / "channel" / "faults.py"), run_name="__main__")
