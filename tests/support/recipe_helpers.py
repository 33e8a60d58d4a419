"""Run the helpers in scripts/helpers on real Python 3.6, as a recipe does."""

import os
import subprocess

from macgpu.tools import toolchain
from support.cli import REPOSITORY
from support.tools import tool

HELPERS = REPOSITORY / "scripts" / "helpers"


def python36(*arguments, status=0, env=None):
    """Run Python 3.6 with the helpers importable, in the C locale and with cctools on PATH."""
    inherited = {
        name: value for name, value in os.environ.items() if not name.startswith(("MACGPU_", "PIP_"))
    }
    path = f"{toolchain.cctools()}{os.pathsep}{os.environ['PATH']}"
    env = {**inherited, "PATH": path, "LC_ALL": "C", "PYTHONPATH": HELPERS, **(env or {})}
    result = subprocess.run(
        [tool("python-3.6", "python"), "-B", *map(str, arguments)],
        env={name: str(value) for name, value in env.items()},
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
    )
    assert "Traceback (most recent call last)" not in result.stderr, result.stderr
    assert result.returncode == status, result.stdout + result.stderr
    return result


def helper(name, *arguments, **options):
    """`name` is a shared helper's, or the path of a recipe's own script."""
    return python36(HELPERS / f"{name}.py" if isinstance(name, str) else name, *arguments, **options)


def refusal(name, *arguments, **options):
    """The one message with which a helper fails."""
    message = helper(name, *arguments, status=1, **options).stderr
    assert message.startswith("error: ") and message.count("error: ") == 1, message
    return message
