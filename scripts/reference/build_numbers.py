"""What each recipe's own files were when it got its build number. A test holds them to that."""

import json
from typing import Any

from macgpu.building.fingerprint import file_digests
from macgpu.building.graph import recipe_steps
from macgpu.building.recipes import recipe_folders
from macgpu.building.stacks import load_stacks
from macgpu.project import Project, bundled_project

RECORD = "tests/recipes/build-numbers.json"


def record(project: Project) -> dict[str, Any]:
    return dict(json.loads((project.root / RECORD).read_text()))


def current(project: Project) -> dict[str, Any]:
    stacks, recipes = load_stacks(project), {}
    for folder in recipe_folders(project):
        step = next(recipe_steps(folder, project, stacks, {}, "osx-64"))
        recipes[folder.name] = {
            "version": step.recipe.version,
            "number": int(step.recipe.number),
            "files": file_digests(step.files.own),
        }
    return recipes


def updated(project: Project) -> dict[str, Any]:
    """A recipe's entry is replaced only once it has a new version or a higher build number."""
    before, recipes = record(project), current(project)
    for name, now in recipes.items():
        old = before.get(name)
        if old and old["version"] == now["version"] and old["number"] >= now["number"]:
            recipes[name] = old
    return recipes


def files() -> dict[str, str]:
    return {RECORD: json.dumps(updated(bundled_project()), indent=1, sort_keys=True) + "\n"}
