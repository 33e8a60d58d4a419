"""How a recipe helper fails: with a cause and a fix, and no traceback."""

import os
import sys
from typing import Callable

# Every helper imports this one. Where a recipe links single helpers, those that they need are found here.
sys.path.append(os.path.dirname(os.path.realpath(__file__)))

from macgpu_error import MacgpuError

RecipeError = MacgpuError


def run(main: Callable[[], None]) -> None:
    """Call a helper's `main`, and turn an expected failure into a message and exit status 1."""
    try:
        main()
    except RecipeError as error:
        sys.exit(error.report())
    except OSError as error:
        sys.exit("error: " + (f"{error.filename}: {error.strerror}" if error.filename else str(error)))
