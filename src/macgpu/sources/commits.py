"""Keep the commits of a recipe's git_source.ini. The recipes' own script fetches them."""

import json
import os
import re
from collections.abc import Callable, Sequence
from pathlib import Path

from macgpu.building.recipe_scripts import run_script
from macgpu.building.recipes import Recipe
from macgpu.errors import MacgpuError
from macgpu.sources.results import Source, SourcesReport
from macgpu.sources.store import Store
from macgpu.tools import toolchain
from macgpu.tools.environments import ensure_environment
from macgpu_doctor.core.redaction import redact

GIT_SOURCE = "git_source.ini"
_NO_ANSWER = re.compile(
    "resolve|to connect|look up|no answer|timed out|too slow|SSL|TLS|certificate|error: (407|429|5)",
    re.IGNORECASE,
)


def _path_with_git(notify: Callable[[str], None]) -> str:
    if toolchain.system_program("git"):
        return toolchain.search_path()
    return os.pathsep.join([str(ensure_environment("git", ["git"], notify) / "bin"), toolchain.search_path()])


def keep_commits(
    recipe: Recipe, store: Store, tree: Path, files: Sequence[str], notify: Callable[[str], None]
) -> tuple[SourcesReport, list[str]]:
    """Also put `files` in `tree`. Returns with the report those that are in a commit that is missing."""
    report = SourcesReport()
    arguments = [*["--offline"] * store.read_only, "--", str(recipe.folder), str(store.folder), str(tree)]
    try:
        answer = run_script("scripts/helpers/git_source.py", *arguments, *files, PATH=_path_with_git(notify))
    except MacgpuError as error:
        report.note("unreadable-source", f"{recipe.name}: {GIT_SOURCE}", error.message, error.fix)
        return report, list(files)
    lacking: list[str] = []
    for commit in json.loads(answer):
        name, url, state = commit["path"] or "repository", commit["url"], commit["state"]
        path = "" if state == "missing" else commit["kept"]
        report.sources.append(Source(recipe.name, name, "commit", redact(url), commit["hash"], state, path))
        subject = f"{recipe.name}: {name}"
        if state == "missing":
            lacking += [file for file in files if file.startswith(os.path.join(commit["path"], ""))]
        if "error" in commit and state != "missing":
            report.note("unreadable-source", subject, commit["error"], commit["fix"])
        elif "error" in commit:
            code = "unreachable" if _NO_ANSWER.search(commit["error"].replace(url, "")) else "dead-link"
            fix = f"{commit['fix']}\nOr put a clone that has {commit['hash']} in the folder that --to names."
            report.note(code, subject, commit["error"], fix)
            if not commit["path"]:
                report.note(
                    "unchecked",
                    f"{recipe.name}: submodules",
                    "They are listed in the commit that is missing.",
                )
        elif moved := commit.get("moved"):
            fix = f"Keep the commit with --to, or give the new address in {recipe.folder / GIT_SOURCE}."
            report.note("moved-repository", subject, f"{url} now leads to {moved}", fix)
    return report, lacking
