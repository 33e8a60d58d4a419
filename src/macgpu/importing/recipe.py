"""Write a project for the builder: a recipe for the wheel, and the siblings that the channel lacks."""

import shlex
from collections.abc import Iterable
from pathlib import Path

import yaml

from macgpu.audit.device_code import ARCHITECTURES_KEY
from macgpu.building.recipe_files import read_recipe_files, write_files
from macgpu.importing.package import Package
from macgpu.importing.wheel import spell_architectures
from macgpu.project import Project

RECIPE = "wheel"

_HELPERS = (
    "cuda_toolkit",
    "framework_checks",
    "load_commands",
    "macgpu_error",
    "recipe_error",
    "relink",
    "wheel_install",
)


def helper_commands(package: Package, wheel: str, prefix: str) -> list[list[str]]:
    """The helpers that install and relink the wheel, each with its arguments."""
    install = ["wheel_install.py", wheel, "--prefix", prefix, "--python", package.python]
    install += [f"--exclude={glob}" for glob in package.excluded]
    relink = ["relink.py", prefix, "--prefix", prefix, "--cuda", package.stack.cuda]
    relink += [f"--opens-cuda={glob}" for glob in package.wheel.framework.opens_cuda]
    return [install, relink]


def _build_script(package: Package) -> str:
    lines = ["#!/bin/bash", "set -euo pipefail", ""]
    for helper, *arguments in helper_commands(package, "$WHEEL", "$PREFIX"):
        words = (f'"{word}"' if word.startswith("$") else shlex.quote(word) for word in arguments)
        lines.append(f'"$SYS_PYTHON" -B "$RECIPE_DIR/{helper}" {" ".join(words)}')
    return "\n".join([*lines, ""])


def _meta(package: Package, number: int, wheel: Path) -> str:
    """No text of the wheel's is copied as it stands, so none can be read as Jinja or as a selector."""
    framework, stack = package.wheel.framework, package.stack
    checks = f"{framework.name} --cuda {stack.cuda} --cudnn {stack.cudnn.partition('.')[0]}"
    document = {
        "package": {"name": package.name, "version": package.version},
        "build": {
            "number": number,
            "string": f"{package.build_prefix}_{number}",
            "script_env": [f"WHEEL={wheel}", "MACGPU_INSTALL_NAME_TOOL"],
            # As in recipes/tensorflow-1.1: relink.py sets the rpaths, and the audit checks them.
            "binary_relocation": False,
            "detect_binary_files_with_prefix": False,
            "overlinking_ignore_patterns": ["*"],
        },
        "requirements": {"run": package.depends, "run_constrained": package.constrains},
        "test": {"files": ["framework_checks.py"], "commands": [f"python framework_checks.py {checks}"]},
        "about": {
            "home": framework.home,
            "license": framework.license,
            "summary": f"{framework.title} with CUDA {stack.cuda} for macOS High Sierra, from a wheel",
        },
        "extra": {
            # Without it, the audit would hold the wheel to the architectures that our own recipes promise.
            ARCHITECTURES_KEY: spell_architectures(package.wheel.architectures),
            "macgpu-wheel-sha256": package.wheel.sha256,
            "macgpu-wheel-version": str(package.wheel.version),
        },
    }
    return yaml.safe_dump(document, sort_keys=False, width=1000)


def write_project(
    root: Path, source: Project, package: Package, number: int, siblings: Iterable[str]
) -> Project:
    """`root` is outside the home folder. The wheel is reached by a link in it, so its path stays private."""
    project = Project(root)
    wheel = root / "input.whl"
    recipes = {name: read_recipe_files(source.recipes / name) for name in siblings}
    recipes[RECIPE] = {f"{name}.py": (source.helpers / f"{name}.py").read_bytes() for name in _HELPERS}
    recipes[RECIPE]["meta.yaml"] = _meta(package, number, wheel).encode()
    recipes[RECIPE]["build.sh"] = _build_script(package).encode()
    for name, path in package.wheel.framework.link_scripts:
        script = (source.recipes / path).read_bytes()
        recipes[RECIPE][name] = script.replace(b"@CUDA_VERSION@", package.stack.cuda.encode())
    for recipe, files in recipes.items():
        write_files(files, project.recipes / recipe)
    wheel.symlink_to(package.wheel.path.absolute())
    project.base_config.write_text(yaml.safe_dump({k: [v] for k, v in package.stack.values.items()}))
    return project
