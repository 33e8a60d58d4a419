"""The official Linux wheels of the frameworks, among the packages that our recipes pin."""

import re
import shlex
import subprocess
from dataclasses import dataclass
from pathlib import Path

import jinja2
import yaml

from macgpu.tools.environments import ensure_environment
from support.cli import REPOSITORY
from support.wheels import wheel

MAC_ONLY = ("cudatoolkit-mac", "cudnn-mac", "libcxx")


@dataclass(frozen=True)
class LinuxBuild:
    prefix: Path
    recipe: Path
    test_arguments: list[str]
    """What the recipe's own test passes to framework_checks.py."""

    @property
    def python(self):
        return self.prefix / "bin" / "python"


def _render(recipe, variant):
    config = yaml.safe_load((REPOSITORY / "conda_build_config.yaml").read_text())
    if variant:
        config |= yaml.safe_load((REPOSITORY / "variants" / variant).read_text())
    values = {key: choices[0] for key, choices in config.items()}
    return yaml.safe_load(jinja2.Template((recipe / "meta.yaml").read_text()).render(values, environ={}))


def linux_build(name, project, folder, variant=None):
    """A virtual environment in `folder` with the Linux wheel of `project` that recipes/`name` stands for."""
    recipe = REPOSITORY / "recipes" / name
    meta = _render(recipe, variant)
    pins = [pin for pin in meta["requirements"]["run"] if not pin.startswith(MAC_ONLY)]
    pins = [re.sub(r" (?=[\d.]+$)", " ==", pin) for pin in pins]  # py-rattler wants the operator.
    base = ensure_environment(f"run-pins-{name}", [*pins, "pip"])
    subprocess.run(
        [base / "bin/python", "-m", "venv", "--system-site-packages", "--without-pip", folder], check=True
    )
    python = next(base.glob("lib/python3.[6-9]")).name.removeprefix("python")
    download = wheel(f"{project}=={meta['package']['version']}", "manylinux1_x86_64", python)
    pip = [
        folder / "bin/python",
        "-m",
        "pip",
        "install",
        "--quiet",
        "--no-deps",
        "--no-index",
        "--no-compile",
    ]
    subprocess.run([*pip, download], check=True)
    (command,) = (line for line in meta["test"]["commands"] if "framework_checks.py" in line)
    return LinuxBuild(folder, recipe, shlex.split(command)[2:])
