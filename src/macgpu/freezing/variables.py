"""Keep a file's `variables:` as a conda package, so that every way of installing a lock sets them."""

import json
import shlex
from collections.abc import Iterator, Mapping
from pathlib import Path

from macgpu.channel import Entry
from macgpu.findings import Finding
from macgpu.formats.credentials import is_secret_variable
from macgpu.freezing.codes import CODES
from macgpu.freezing.packages import Packages
from macgpu_doctor.core.wording import listing

PACKAGE = "environment-variables"


def secret_variables(subject: str, variables: Mapping[str, str]) -> Iterator[Finding]:
    if names := [name for name, value in variables.items() if is_secret_variable(name, value)]:
        yield CODES.finding(
            "secret-variable",
            subject,
            f"Variables are published with the lock, and these look like secrets: {listing(names)}.",
            f"Add `{' '.join(f'--without {name}' for name in names)}`, and set them on each Mac with "
            "`conda env config vars set`.",
        )


def variables_package(variables: Mapping[str, str], packages: Packages) -> Entry:
    """conda and micromamba read etc/conda/env_vars.d when they activate an environment, in any shell.

    But they put a value between single quotes as it is, and some put the name in capitals. A variable that
    this would change is set by a script.
    """
    plain = {name: value for name, value in variables.items() if "'" not in value and name == name.upper()}
    others = sorted(variables.keys() - plain.keys())
    exports = [f"export {name}={shlex.quote(variables[name])}" for name in others]
    files = {f"env_vars.d/{PACKAGE}.json": json.dumps(plain, indent=2, sort_keys=True)}
    if others:
        files[f"activate.d/{PACKAGE}.sh"] = "\n".join(exports)
        files[f"deactivate.d/{PACKAGE}.sh"] = f"unset {' '.join(others)}"

    def fill(tree: Path) -> None:
        for name, text in files.items():
            (path := tree / "etc/conda" / name).parent.mkdir(parents=True)
            path.write_text(f"{text}\n", "utf-8", "replace")

    index = {"name": PACKAGE, "version": "1", "depends": []}
    return packages.make(index, "", json.dumps(files), {"variables": sorted(variables)}, fill)
