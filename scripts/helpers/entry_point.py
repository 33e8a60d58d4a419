"""How a recipe helper fails: with a cause and a fix, and no traceback."""

import sys
from typing import Callable

from macgpu_error import MacgpuError


def run(main: Callable[[], None]) -> None:
    """Call a helper's `main`, and turn an expected failure into a message and exit status 1."""
    try:
        main()
    except MacgpuError as error:
        sys.exit(error.report())
    except OSError as error:
        sys.exit("error: " + (f"{error.filename}: {error.strerror}" if error.filename else str(error)))
