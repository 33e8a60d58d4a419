"""Keep a file's `variables:` as a conda package, so that every way of installing a lock sets them."""

import json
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
    """conda and micromamba read etc/conda/env_vars.d when they activate an environment."""
    text = json.dumps(variables, indent=2, sort_keys=True)

    def fill(tree: Path) -> None:
        (folder := tree / "etc/conda/env_vars.d").mkdir(parents=True)
        (folder / f"{PACKAGE}.json").write_text(f"{text}\n")

    index = {"name": PACKAGE, "version": "1", "depends": []}
    return packages.make(index, "", text, {"variables": sorted(variables)}, fill)
