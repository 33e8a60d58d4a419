"""What conda-build is given for a step, here or on a runner: a folder of files, and its arguments."""

import json
import os
import re
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path, PurePath

from macgpu.building.fingerprint import INPUTS_FILE
from macgpu.building.kept_sources import redirected
from macgpu.building.request import Request
from macgpu.building.steps import Step
from macgpu.building.yaml_files import clean_bytes
from macgpu.formats.specs import spec_name

# The quickest, since `repack` compresses the package again.
ZSTD_LEVEL = 1
KEEP_AWAKE = ("caffeinate", "-i", "-s")
# A user's CONDA_SUBDIR=osx-64, meant for installing, would make conda-build take this machine for a Mac.
UNSET = ("CONDA_SUBDIR", "CONDA_BLD_PATH", "PYTHONHOME", "PYTHONPATH")
SETTINGS = {"PYTHONUNBUFFERED": "1", "CONDA_REPORT_ERRORS": "false", "CONDA_NOTIFY_OUTDATED_CONDA": "false"}
_CLOBBER, _APPEND = "clobber.yaml", "append.yaml"


def build_environment(environ: Mapping[str, str]) -> dict[str, str]:
    return {name: value for name, value in environ.items() if name not in UNSET} | SETTINGS


def request_environment(request: Request) -> dict[str, str]:
    return {"MACGPU_FRESH": "1"} if request.fresh else {}


def job_environment(folder: PurePath, kept: PurePath | None = None) -> dict[str, str]:
    """Here and below, `kept` is where conda-build finds the folder of `macgpu sources --to`."""
    return {"XDG_CONFIG_HOME": str(folder / "config")} | ({"MACGPU_SOURCES": str(kept)} if kept else {})


def source_links(step: Step) -> dict[str, Path]:
    """{name in the step's folder: target}. A package records its sources' paths, so it is shown links.

    Each leads to the folder above, because conda-build would copy a link and not what is in it.
    """
    return {f"source-{number}": path.parent for number, path in step.recipe.outside_sources.items()}


def _needs_no_activation(step: Step) -> bool:
    """Whether it only repackages files, with conda-build's own Python and no environment of its own."""
    script = step.files.own.get("build.sh", b"")
    if b"CONDA_" in script or step.recipe.is_set("build", "activate_in_script"):
        return False
    return step.recipe.has_full_build or (b"SYS_PYTHON" in script and not has_build_environments(step))


def _clobbered(step: Step, folder: PurePath, kept: PurePath | None) -> dict[str, object]:
    """What is laid over the recipe: a build string where it has none, and the links to its sources."""
    sections: dict[str, object] = {}
    if not step.recipe.value("build", "string"):
        sections["build"] = {"string": step.recipe.build_string}
    elif _needs_no_activation(step):  # Activating takes three starts of conda.
        sections["build"] = {"activate_in_script": False}
    sources = [redirected(source, kept) if kept else dict(source) for source in step.recipe.sources]
    for number, path in step.recipe.outside_sources.items():
        key = "path" if "path" in sources[number] else "git_url"
        sources[number][key] = str(folder / f"source-{number}" / path.name)
    if sources != step.recipe.sources:
        sections["source"] = sources if isinstance(step.recipe.meta["source"], list) else sources[0]
    return sections


def job_files(step: Step, folder: PurePath, channel: str, kept: PurePath | None = None) -> dict[str, bytes]:
    """The content of the step's folder. `channel` is the URL of our own packages."""
    files = {f"recipe/{name}": content for name, content in step.files.all.items()}
    files[f"recipe/{INPUTS_FILE}"] = step.inputs.encode()
    # conda-build forgets --override-channels after its first solve, and would then use the channels of
    # ~/.condarc and record them in the package. conda reads this file first, and `#!final` ends the list.
    condarc = f"channels:  #!final\n  - {channel}\n"
    # These are meant for the user's own environments.
    condarc += "pinned_packages: []  #!final\ncreate_default_packages: []  #!final\n"
    files["config/conda/.condarc"] = condarc.encode()
    for number, path in enumerate(step.stack.files):
        files[f"stack-{number}.yaml"] = clean_bytes(path.read_bytes())
    if sections := _clobbered(step, folder, kept):
        files[_CLOBBER] = json.dumps(sections).encode()
    if step.recipe.host_pins:
        files[_APPEND] = json.dumps({"requirements": {"host": step.recipe.host_pins}}).encode()
    return files


def executables(step: Step) -> list[str]:
    """Those of `job_files` that can be run."""
    return [f"recipe/{name}" for name in step.files.all if os.access(step.recipe.folder / name, os.X_OK)]


def channel_arguments(channels: Iterable[str]) -> list[str]:
    return ["--override-channels", *(word for channel in channels for word in ("-c", channel))]


def build_arguments(
    step: Step,
    folder: PurePath,
    sources: PurePath,
    channels: Sequence[str],
    *,
    test: bool,
    kept: PurePath | None = None,
) -> list[str]:
    """The package goes to `folder`/out."""
    arguments = [str(folder / "recipe"), *channel_arguments(channels), "--no-anaconda-upload"]
    for number in range(len(step.stack.files)):
        # With -e, conda-build does not read a ~/conda_build_config.yaml, which no fingerprint covers.
        arguments += ["-m" if number else "-e", str(folder / f"stack-{number}.yaml")]
    if _clobbered(step, folder, kept):
        arguments += ["--clobber-file", str(folder / _CLOBBER)]
    if step.recipe.host_pins:
        arguments += ["--append-file", str(folder / _APPEND)]
    arguments += ["--croot", str(folder / "build"), "--no-build-id", "--cache-dir", str(sources)]
    arguments += ["--output-folder", str(folder / "out"), "--zstd-compression-level", str(ZSTD_LEVEL)]
    arguments += [] if test else ["--no-test"]
    tests = "macos" if test else "skipped"
    return [*arguments, "--extra-meta", f"macgpu_fingerprint={step.fingerprint}", f"macgpu_tests={tests}"]


def _pinned(step: Step, specs: Iterable[str]) -> list[str]:
    """As conda-build reads specs: a bare name takes the stack's key of that name, and 3.6 means 3.6.*."""
    pinned = (f"{spec} {step.stack.values.get(spec.replace('-', '_'), '')}".strip() for spec in specs)
    return [f"{spec}.*" if re.fullmatch(r"\S+ +[\w.]+", spec) else spec for spec in pinned]


def _installed(step: Step) -> list[str]:
    return _pinned(step, step.recipe.items("requirements", "run"))


def has_build_environments(step: Step) -> bool:
    return any(step.recipe.items("requirements", key) for key in ("build", "host"))


def environments(step: Step, unbuilt: Sequence[Step]) -> dict[str, list[str]]:
    """The specs of each environment that conda-build will make for `step`.

    A sibling that is not built yet is replaced by what it will depend on.
    """

    def expand(specs: Iterable[str], above: tuple[Step, ...]) -> Iterable[str]:
        for spec in specs:
            sibling = next(
                (s for s in unbuilt if above[-1].needs(s) and s.recipe.package == spec_name(spec)), None
            )
            if sibling is None:
                yield spec
            elif sibling not in above:
                yield from expand(_installed(sibling), (*above, sibling))

    wanted = {
        "build": _pinned(step, step.recipe.items("requirements", "build")),
        "host": _pinned(step, [*step.recipe.items("requirements", "host"), *step.recipe.host_pins]),
        "test": _installed(step) + step.recipe.items("test", "requires"),
    }
    expanded = {name: list(dict.fromkeys(expand(specs, (step,)))) for name, specs in wanted.items()}
    return {name: specs for name, specs in expanded.items() if specs}


def solve_arguments(name: str, specs: Sequence[str], folder: PurePath, channels: Sequence[str]) -> list[str]:
    """Arguments for conda that show whether one of the `environments` can be made, and install nothing."""
    platform = [] if name == "build" else ["--platform", "osx-64"]
    where = ["--prefix", str(folder / "solve"), "--no-default-packages", *channel_arguments(channels)]
    return ["create", "--dry-run", "--quiet", "--yes", *platform, *where, *specs]


def unsolved(environment: str) -> str:
    return f"its {environment} environment cannot be solved"


def not_built(step: Step, status: int) -> str:
    return f"conda-build ended with status {status}" if status else f"conda-build did not make {step.stem}"
