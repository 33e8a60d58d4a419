"""Mistakes that conda-build lets pass, and that would cost hours on the Mac or reach a user."""

import re
from collections.abc import Iterator
from pathlib import Path

from macgpu.building import graph
from macgpu.building.recipe_files import HELPERS_LINK, RecipeFiles
from macgpu.building.recipes import recipe_folders
from macgpu.building.releases import unmade_releases
from macgpu.building.stacks import Stack, UnknownKey, load_stacks, read_stack, stack_files
from macgpu.building.steps import Step
from macgpu.building.yaml_files import clean_bytes, flow_lists, read_text
from macgpu.errors import MacgpuError
from macgpu.findings import Finding
from macgpu.formats.specs import spec_name
from macgpu.linting.codes import CODES
from macgpu.project import Project
from macgpu_doctor.core.frameworks import ALIAS_BUILD, BY_PACKAGE, CUDNN_PACKAGE, TOOLKIT_PACKAGE

# code: (a line that is not a comment, the fix)
_FORBIDDEN = {
    "imports-macgpu": (r"^\s*(import|from)\s+macgpu\b", "Move the code to the recipe or to scripts/helpers."),
    "conda-compiler": (r"\{\{\s*compiler\(", "Remove it. The build scripts use Xcode's clang."),
    "march-native": (r"-m(arch|cpu)=native", "Remove the flag."),
    "dyld-variable": (r"^\s*(export\s+)?DYLD_\w+=", "Give the binaries an rpath, with relink.py."),
}
_IMPORT = re.compile(rb"^\s*(?:import|from)\s+(\w+)", re.MULTILINE)


def _flow_lists(path: Path, project: Project) -> Iterator[Finding]:
    for number, line in flow_lists(read_text(path)):
        message = f"conda-build reads the brackets of `{line}` as a selector, and silently drops the line."
        fix = "Put each value on a line of its own, after a dash."
        yield CODES.finding("flow-list", f"{path.relative_to(project.root)}:{number}", message, fix)


def _stack_files(project: Project) -> Iterator[Finding]:
    """The faults of the base file, or else those of each variant file."""
    base: Stack | None = None
    for path in stack_files(project):
        subject = str(path.relative_to(project.root))
        try:
            if dropped := list(_flow_lists(path, project)):
                yield from dropped
            else:
                stack = read_stack(path, base)
                base = base or stack
                target = stack.values.get("target_platform", "not set")
                if target != "osx-64" and (stack is base or target != base.values.get("target_platform")):
                    fix = "Set target_platform to osx-64."
                    yield CODES.finding("wrong-target", subject, f"target_platform is {target}.", fix)
        except MacgpuError as error:
            code = "unknown-stack-key" if isinstance(error, UnknownKey) else "unreadable-stack"
            yield CODES.finding(code, subject, error.message, error.fix)
        if base is None:
            return


def _script(name: str, content: bytes, subject: str) -> Iterator[Finding]:
    if name.endswith((".py", ".sh", ".yaml")):
        for number, line in enumerate(content.decode(errors="replace").split("\n"), 1):
            for code, (pattern, fix) in _FORBIDDEN.items():
                if re.search(pattern, re.sub(r"(^|\s)#.*", "", line)):
                    yield CODES.finding(code, f"{subject}:{number}", CODES.rows[code].meaning, fix)


def _recipe_text(folder: Path, files: RecipeFiles, project: Project) -> Iterator[Finding]:
    for name, content in files.own.items():
        subject = f"recipes/{folder.name}/{name}"
        if "/" in name:
            continue
        yield from _script(name, content, subject)
        if name.endswith(".sh") and clean_bytes(saved := (folder / name).read_bytes()) != saved:
            message = "Under plain conda-build, bash fails on CRLF or a BOM."
            yield CODES.finding("windows-text", subject, message, "Save it as UTF-8 with LF line endings.")
        needs_links = name.endswith(".py") and project.has_links
        for module in sorted(set(_IMPORT.findall(content))) if needs_links else ():
            file = f"{module.decode()}.py"
            places = (folder / file, folder / HELPERS_LINK / file)
            if (project.helpers / file).exists() and not any(place.exists() for place in places):
                fix = f"In the recipe's folder: ln -s ../../scripts/helpers {HELPERS_LINK}"
                yield CODES.finding("helper-not-linked", subject, f"The recipe lacks the helper {file}.", fix)


def _rendered(step: Step) -> Iterator[Finding]:
    recipe, subject = step.recipe, f"recipes/{step.recipe.name}"
    if recipe.build_string.rpartition("_")[2] != recipe.number:
        message = (
            f"Raising the build number, which is now {recipe.number}, would not change the package's file "
            "name."
        )
        fix = "End build/string with _ and the build number."
        yield CODES.finding("build-number-not-in-string", subject, message, fix)
    pins = {TOOLKIT_PACKAGE: step.stack.cuda, CUDNN_PACKAGE: step.stack.cudnn}
    for spec in recipe.items("requirements", "run"):
        version = pins.get(spec_name(spec))
        if version and [word.rstrip(".*") for word in spec.split()[1:2]] != [version]:
            message = f"The recipe requires `{spec}`, but its stack has {version}."
            fix = "Write the pin with the stack's key, as in {{ cuda_version }}.*"
            yield CODES.finding("pin-off-stack", subject, message, fix)
    framework = BY_PACKAGE.get(recipe.package)
    if framework and framework.name not in map(spec_name, recipe.items("requirements", "run_constrained")):
        message = f"Installing {framework.name} would overwrite this package's files."
        fix = (
            f"Allow only macgpu's alias, in run_constrained: {framework.name} {recipe.version} {ALIAS_BUILD}*"
        )
        yield CODES.finding("cpu-package-not-excluded", subject, message, fix)


def _together(folders: list[Path], stacks: list[Stack], steps: list[Step], root: Path) -> Iterator[Finding]:
    """What is wrong with the recipes as a set."""
    for place, message, fix in unmade_releases(folders, stacks, steps):
        yield CODES.finding(
            "no-recipe-for-version", f"{place.path.relative_to(root)}:{place.line}", message, fix
        )
    doubts: list[MacgpuError] = []
    try:
        graph.in_order(graph.merge_stacks(steps, doubts.append))
    except MacgpuError as error:
        yield CODES.finding("clashing-recipes", "recipes", error.message, error.fix)
    for doubt in doubts:
        yield CODES.finding("clashing-recipes", "recipes", doubt.message, doubt.fix, "warning")


def _recipes(project: Project, stacks: list[Stack]) -> Iterator[Finding]:
    for script in sorted(project.recipes.glob("[!.]*/build.sh")):
        if not script.with_name("meta.yaml").exists():
            message, fix = "The folder has no meta.yaml, so it is never built.", "Add a file of that name."
            yield CODES.finding("unreadable-recipe", f"recipes/{script.parent.name}", message, fix)
    for helper in sorted(project.helpers.glob("*.py")):
        yield from _script(helper.name, helper.read_bytes(), str(helper.relative_to(project.root)))
    readable, every_step = [], []
    for folder in recipe_folders(project):
        subject = f"recipes/{folder.name}"
        try:
            if dropped := list(_flow_lists(folder / "meta.yaml", project)):
                yield from dropped
                continue
            steps = list(graph.recipe_steps(folder, project, stacks, {}, "osx-64"))
        except MacgpuError as error:
            yield CODES.finding("unreadable-recipe", subject, error.message, error.fix)
            continue
        readable.append(folder)
        every_step += steps
        if not steps:
            fix = "Fix its `skip` selector, or remove the recipe."
            yield CODES.finding("unused-recipe", subject, "Every stack skips this recipe.", fix)
            continue
        yield from _recipe_text(folder, steps[0].files, project)
        for step in steps:
            yield from _rendered(step)
    yield from _together(readable, stacks, every_step, project.root)


def own_findings(project: Project) -> list[Finding]:
    findings = list(_stack_files(project))
    try:
        stacks = load_stacks(project)
    except MacgpuError as error:
        return findings or [CODES.finding("unreadable-stack", "variants", error.message, error.fix)]
    return list(dict.fromkeys([*findings, *_recipes(project, stacks)]))
