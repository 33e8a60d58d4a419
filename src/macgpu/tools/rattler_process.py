"""Run a job of `rattler_child` in a process of its own: py-rattler sometimes aborts as Python exits."""

import json
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from macgpu.errors import MacgpuError
from macgpu.tools.network import solver_advice
from macgpu_doctor.core.redaction import redact

_LONGEST_REASON = 1500
# With `python -m`, a logging.py in the user's working folder would take the standard library's place.
_START = """
import gc, sys
gc.set_threshold(100_000)  # As in `cli.main`.
sys.path[:] = filter(None, sys.path)
from macgpu.tools.rattler_child import main
main()
"""


class RattlerError(MacgpuError):
    """A job failed. The message is py-rattler's reason, with no secret in it."""


def run_rattler(job: str, channels: Sequence[str | Path], cache: Path, **arguments: Any) -> Any:
    """Return the job's result. The request goes by standard input, since a channel may hold a login."""
    urls = [Path(channel).as_uri() if Path(channel).is_absolute() else str(channel) for channel in channels]
    child = subprocess.run(
        [sys.executable, "-c", _START, job],
        input=json.dumps({"channels": urls, "cache": str(cache), **arguments}),
        capture_output=True,
        encoding="utf-8",
        errors="replace",
    )
    if child.returncode:
        reason = redact(child.stderr).strip()[-_LONGEST_REASON:]
        raise RattlerError(
            reason or f"py-rattler ended with status {child.returncode}.", solver_advice(reason)
        )
    return json.loads(child.stdout)
