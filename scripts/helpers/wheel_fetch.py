"""Fetch one wheel for High Sierra by name with pip, and check it against a pinned hash.

pip's configuration files apply, so the user's own index does. conda-build hides PIP_* variables from a
build script, and prints those that a recipe asks for, passwords included. So they come in a file instead:
$MACGPU_PIP_ENVIRONMENT may name a JSON object of them.
"""

import argparse
import glob
import importlib.util
import json
import os
import re
import shutil
import subprocess
import sys
import sysconfig
import tempfile
from typing import Dict, List

from entry_point import run
from folder_settings import kept_file, kept_sources
from macgpu_error import MacgpuError

_PLATFORM = "macosx_10_13_x86_64"
# A credential can be in any part of an index's URL but its host.
_URL = re.compile(r"(\w+://)(?:[^/\s]*@)?([^/\s]*)\S*")
_REQUEST_PATH = re.compile(r"(?<=\s)/\S*")


def _pip() -> List[str]:
    """This Python's pip, or else the copy that its standard library keeps for new environments."""
    if importlib.util.find_spec("pip"):
        return [sys.executable, "-m", "pip"]
    bundled = glob.glob(os.path.join(glob.escape(sysconfig.get_path("stdlib")), "ensurepip/*/pip-*.whl"))
    if not bundled:
        raise MacgpuError(f"{sys.executable} has no pip.", "Install pip beside conda-build.")
    return [sys.executable, os.path.join(bundled[0], "pip")]


def _pip_environment() -> Dict[str, str]:
    environment = dict(os.environ)
    environment.pop("PIP_NO_INDEX", None)  # conda-build sets it.
    path = environment.get("MACGPU_PIP_ENVIRONMENT")
    if path:
        with open(path, encoding="utf-8-sig") as file:
            try:
                settings = dict(json.load(file))
            except (TypeError, ValueError):
                raise MacgpuError(
                    f"MACGPU_PIP_ENVIRONMENT names {path}, which is not a JSON object."
                ) from None
        environment.update({name: str(value) for name, value in settings.items() if name.startswith("PIP_")})
    return environment


def fetch_wheel(requirement: str, sha256: str, python: str, folder: str) -> None:
    """Download `name==version` for Python `python` into `folder`. With MACGPU_SOURCES, copy it from there."""
    sources = kept_sources()
    if sources:
        shutil.copy(kept_file(sources, sha256, requirement), folder)
        return
    with tempfile.NamedTemporaryFile("w", suffix=".txt") as requirements:
        requirements.write(f"{requirement} --hash=sha256:{sha256}\n")
        requirements.flush()
        command = [*_pip(), "download", "--quiet", "--disable-pip-version-check"]
        command += ["--no-input", "--no-cache-dir", "--no-deps", "--only-binary=:all:", "--require-hashes"]
        command += ["--platform", _PLATFORM, "--python-version", python]
        command += ["--requirement", requirements.name, "--dest", folder]
        pip = subprocess.run(
            command,
            env=_pip_environment(),
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
        )
    if pip.returncode == 0:
        return
    output = pip.stdout.decode("ascii", "replace")
    if "DO NOT MATCH THE HASHES" in output:
        raise MacgpuError(
            f"The wheel that pip found for {requirement} does not have the pinned sha256, {sha256}.",
            "Your package index serves another file under that name. Use one that has the official wheel.",
        )
    last_lines = "\n".join(output.strip().splitlines()[-3:])
    raise MacgpuError(
        f"pip could not download {requirement}:\n" + _REQUEST_PATH.sub("/...", _URL.sub(r"\1\2", last_lines)),
        "Check the network, and the index that `pip config list` shows.",
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("requirement", metavar="NAME==VERSION")
    parser.add_argument("--sha256", required=True)
    parser.add_argument("--python", required=True, metavar="VERSION", help="such as 3.6")
    parser.add_argument("--dest", required=True, metavar="FOLDER")
    arguments = parser.parse_args()
    fetch_wheel(arguments.requirement, arguments.sha256, arguments.python, arguments.dest)
    print(f"Downloaded {arguments.requirement}, with the pinned sha256.")


if __name__ == "__main__":
    run(main)
