"""Keep the wheel that a recipe asks pip for. The recipes' own script fetches it."""

import os
import re
import tempfile
import zipfile
from pathlib import Path

from macgpu.building.recipe_scripts import run_script
from macgpu.building.steps import Step
from macgpu.errors import MacgpuError
from macgpu.sources.files import FIND_A_COPY
from macgpu.sources.results import Source, SourcesReport, State
from macgpu.sources.store import Store

_NO_ANSWER = re.compile("connection broken.*|.*timed out.*", re.IGNORECASE)


def keep_wheel(step: Step, store: Store) -> SourcesReport:
    """A recipe names its wheel by the variables WHEEL_NAME, WHEEL_VERSION and WHEEL_SHA256."""
    variables = dict(item.partition("=")[::2] for item in step.recipe.items("build", "script_env"))
    name, version, sha256 = (variables.get(f"WHEEL_{key}", "") for key in ("NAME", "VERSION", "SHA256"))
    if not (name and version and sha256):
        return SourcesReport()
    requirement, sha256 = f"{name}=={version}", sha256.lower()
    python = ".".join(step.stack.values["python"].split(".")[:2])

    def outcome(state: State, path: Path | None = None) -> SourcesReport:
        source = Source(step.recipe.name, name, "wheel", requirement, sha256, state, store.relative(path))
        return SourcesReport([source])

    with store.mutex_for(sha256):
        if kept := store.kept(sha256):
            return outcome("kept", kept)
        if store.read_only:
            return outcome("missing")
        if found := store.found(sha256):
            return outcome("found", store.copy_in(found, sha256, _own_name(found)))
        with tempfile.TemporaryDirectory(prefix="wheel-", dir=store.partial("")) as scratch:
            arguments = [requirement, "--sha256", sha256, "--python", python, "--dest", scratch]
            variables = {"MACGPU_SOURCES": "", "PIP_RETRIES": os.environ.get("PIP_RETRIES", "1")}
            try:
                run_script("scripts/helpers/wheel_fetch.py", *arguments, **variables)
            except MacgpuError as error:
                report = outcome("missing")
                fix = f"{error.fix}\n{FIND_A_COPY.format(f'the wheel with the sha256 {sha256}')}"
                code, message = _judge(error.message)
                report.note(code, f"{step.recipe.name}: {requirement}", message, fix)
                return report
            (wheel,) = Path(scratch).iterdir()
            return outcome("fetched", store.move_in(wheel, sha256, wheel.name))


def _judge(message: str) -> tuple[str, str]:
    """The code and the message. After a lost connection, pip blames the version."""
    if lost := _NO_ANSWER.search(message):
        reason = re.search(r"\[Errno -?\d+\] ([^'\")]+)", lost[0])
        return "unreachable", f"pip cannot reach its index: {reason[1] if reason else lost[0]}"
    return "wrong-hash" if "pinned sha256" in message else "dead-link", message


def _own_name(wheel: Path) -> str:
    """A wheel's name says which Python it is for, and a copy may have been renamed."""
    with zipfile.ZipFile(wheel) as archive:
        info = next(name for name in archive.namelist() if re.fullmatch(r"[^/]+\.dist-info/WHEEL", name))
        tags = re.findall(r"(?m)^Tag: *([\w.]+)-([\w.]+)-([\w.]+)", archive.read(info).decode())
    parts = (".".join(dict.fromkeys(part)) for part in zip(*tags, strict=True))
    return "-".join([info.removesuffix(".dist-info/WHEEL"), *parts]) + ".whl"
