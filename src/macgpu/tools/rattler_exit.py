"""End a program that has used py-rattler, which sometimes aborts while the interpreter exits."""

import asyncio
import os
import sys
from collections.abc import Coroutine
from typing import Any, NoReturn

from macgpu_doctor.core.redaction import redact


def run_and_exit(work: Coroutine[Any, Any, None]) -> NoReturn:
    """Leave with no clean-up: with status 0, or with status 1 and the reason on standard error."""
    status = 0
    try:
        asyncio.run(work)
        sys.stdout.flush()
    except Exception as error:  # py-rattler's errors share no base class.
        print(redact(str(error)), file=sys.stderr, flush=True)
        status = 1
    os._exit(status)
