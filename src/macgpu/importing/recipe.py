"""Write a project for the builder: a recipe for the wheel, and the siblings that the channel lacks."""

import shlex
from collections.abc import Iterable
from pathlib import Path

import yaml

from macgpu.audit.device_code import ARCHITECTURES_KEY
from macgpu.building.recipe_files import HELPERS_LINK, read_recipe_files, write_files
from macgpu.importing.package import WheelPackage
from macgpu.importing.wheel import spell_architectures
from macgpu.project import Project, bundled_project
from macgpu_doctor.core.frameworks import TENSORFLOW

RECIPE = "wheel"


def helper_commands(package: WheelPackage, wheel: str, prefix: str) -> list[list[str]]:
    """The helpers that install, pin and relink the wheel, each with its arguments."""
    install = ["wheel_install.py", wheel, "--prefix", prefix, "--python", package.python]
    install += [f"--exclude={glob}" for glob in package.excluded]
    if package.wheel.framework == TENSORFLOW:  # Or pip brings a second build for another name.
        install += ["--name=tensorflow", "--name=tensorflow-gpu", "--name=tensorflow-cpu"]
    pins = ["gpu_pins.py", package.name, "--prefix", prefix]
    if package.partner and not package.wheel.device_code:  # It finds PyTorch's libraries loaded already.
        return [install, pins]
    relink = ["relink.py", prefix, "--prefix", prefix, "--cuda", package.stack.cuda]
    relink += [f"--opens-cuda={glob}" for glob in package.wheel.kind.opens_cuda]
    return [install, pins, relink]


def _build_script(package: WheelPackage) -> str:
    lines = ["#!/bin/bash", "set -euo pipefail", ""]
    for helper, *arguments in helper_commands(package, "$WHEEL", "$PREFIX"):
        words = (f'"{word}"' if word.startswith("$") else shlex.quote(word) for word in arguments)
        lines.append(f'"$SYS_PYTHON" -B "$RECIPE_DIR/{HELPERS_LINK}/{helper}" {" ".join(words)}')
    return "\n".join([*lines, ""])


def _meta(package: WheelPackage, number: int, wheel: Path) -> str:
    """No text of the wheel's is copied as it stands, so none can be read as Jinja or as a selector."""
    framework, kind, stack = package.wheel.framework, package.wheel.kind, package.stack
    script = f"{HELPERS_LINK}/framework_checks.py"
    checks = f"python {script} {framework.name} --cuda {stack.cuda} --cudnn {stack.cudnn.partition('.')[0]}"
    test = (
        {"files": [script], "commands": [checks]}
        if framework.has_gpu_code
        else {"imports": [framework.module]}
    )
    document = {
        "package": {"name": package.name, "version": package.version},
        "build": {
            "number": number,
            "string": f"{package.build_prefix}_{number}",
            "run_exports": package.run_exports,
            "script_env": [f"WHEEL={wheel}", "MACGPU_INSTALL_NAME_TOOL"],
            **({"track_features": package.track_features} if package.track_features else {}),
            # As in recipes/tensorflow-1.1: relink.py sets the rpaths, and the audit checks them.
            "binary_relocation": False,
            "detect_binary_files_with_prefix": False,
            "overlinking_ignore_patterns": ["*"],
        },
        "requirements": {"run": package.depends, "run_constrained": [package.alias, *package.constrains]},
        "test": test,
        "about": {
            "home": kind.home,
            "license": kind.license,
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
    root: Path, source: Project, package: WheelPackage, number: int, siblings: Iterable[str]
) -> Project:
    """`root` is outside the home folder. The wheel is reached by a link in it, so its path stays private."""
    project, ours = Project(root), bundled_project()
    wheel = root / "input.whl"
    recipes = {}
    for name in siblings:
        owner = source if (source.recipes / name).is_dir() else ours
        recipes[name] = read_recipe_files(owner.recipes / name, owner).all
    recipes[RECIPE] = {
        "meta.yaml": _meta(package, number, wheel).encode(),
        "build.sh": _build_script(package).encode(),
    }
    for name, helper in package.wheel.kind.link_scripts:
        script = (ours.helpers / helper).read_bytes()
        recipes[RECIPE][name] = script.replace(b"@CUDA_VERSION@", package.stack.cuda.encode())
    project.helpers.parent.mkdir()
    project.helpers.symlink_to(ours.helpers)
    for recipe, files in recipes.items():
        write_files(files, project.recipes / recipe)
    wheel.symlink_to(package.wheel.path.absolute())
    project.base_config.write_text(yaml.safe_dump({k: [v] for k, v in package.stack.values.items()}))
    return project
