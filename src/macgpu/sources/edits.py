"""Try a recipe's source edits. The recipes' own script reads and makes them."""

import json
from collections.abc import Collection
from pathlib import Path

from macgpu.building.recipe_scripts import run_script
from macgpu.building.recipes import Recipe
from macgpu.sources.results import SourcesReport

SOURCE_EDITS = "source_edits.ini"
_SCRIPT = "scripts/helpers/source_edits.py"


def edited_files(recipe: Recipe) -> list[str]:
    """Raises MacgpuError if the edits cannot be read."""
    if not (recipe.folder / SOURCE_EDITS).exists():
        return []
    return list(dict.fromkeys(edit["file"] for edit in json.loads(run_script(_SCRIPT, str(recipe.folder)))))


def make_edits(recipe: Recipe, tree: Path, lacking: Collection[str]) -> SourcesReport:
    """Make those that match. The files in `lacking` are of a source that could not be had."""
    report, unchecked = SourcesReport(), []
    for edit in json.loads(run_script(_SCRIPT, str(recipe.folder), str(tree))):
        subject, file, matches = f"{recipe.name}: the edit [{edit['name']}]", edit["file"], edit["matches"]
        fix = f"Compare upstream's text with `find` in {recipe.folder / SOURCE_EDITS}, and correct the edit."
        report.edits += bool(matches)
        if file in lacking:
            unchecked.append(f"[{edit['name']}]")
        elif not matches:
            cause = f"It matches nothing in {file}." if (tree / file).is_file() else f"There is no {file}."
            result = "The build will stop." if edit["needed"] else "It is optional."
            message = f"{cause} {result}\nIts reason: {edit['why']}"
            report.note("edit-matches-nothing", subject, message, fix, None if edit["needed"] else "warning")
        elif matches != edit["expected"]:
            message = f"It makes {matches} changes in {file}, and its `count` is {edit['expected']}."
            if matches > edit["expected"]:
                report.note("edit-count-differs", subject, f"{message} The build will stop.", fix, "error")
            else:
                report.note("edit-count-differs", subject, message, fix, "warning")
    if unchecked:
        message = f"These edits were not tried, because their source is missing: {', '.join(unchecked)}."
        report.note("unchecked", f"{recipe.name}: source edits", message)
    return report
