"""What tests need of the machine itself, and cannot install."""

import functools
import os
import subprocess


def missing(reason):
    """Skip the test. CI must run everything, so there it fails."""
    import pytest  # The stand-in Mac's programs load this module, and start hundreds of times.

    (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)


@functools.cache
def _refusal():
    probe = ["unshare", "--user", "--map-root-user", "--mount", "--net", "mount", "-t", "tmpfs", "x", "/tmp"]
    result = subprocess.run(probe, capture_output=True, text=True)
    return (result.stderr.strip() or "unshare failed") if result.returncode else ""


def require_user_namespaces():
    if refusal := _refusal():
        missing(f"needs Linux's user namespaces: {refusal}")
