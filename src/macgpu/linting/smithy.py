"""conda-smithy's recipe lint, as findings."""

import re
import subprocess
import tempfile
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from macgpu.building.recipe_files import read_recipe_files, write_files
from macgpu.errors import MacgpuError
from macgpu.findings import Finding
from macgpu.linting.codes import CODES
from macgpu.project import Project
from macgpu.tools import toolchain

# Patterns of `RECIPE: MESSAGE`, for rules of conda-forge that do not fit here.
_WAIVED = (
    # It wants `stdlib("c")` for a lowest macOS. We need a highest one, and only __osx can say that.
    r".*constraint on the `__osx` virtual package",
    # The builder and the audit read these keys of `extra`.
    r".*The extra section contained an unexpected subsection name\. macgpu-",
    # The doctor comes from this project, which has no public address.
    r"doctor: The home item is expected",
)
_VERDICT = re.compile(
    r"^\./(?P<recipe>.+?) (?:(?P<lint>has some lint:)|(?:also )?has some suggestions:|is in fine form)"
    r"\n(?P<items>(?:  .*\n)*)",
    re.MULTILINE,
)


def _findings(verdict: re.Match[str]) -> Iterator[Finding]:
    subject = f"recipes/{verdict['recipe']}"
    for item in re.split(r"^  (?! )", verdict["items"], flags=re.MULTILINE):
        message = " ".join(item.split())
        if message and not any(re.match(waived, f"{verdict['recipe']}: {message}") for waived in _WAIVED):
            if verdict["lint"]:
                yield CODES.finding("smithy-lint", subject, message, "Change meta.yaml as the message says.")
            else:
                yield CODES.finding("smithy-hint", subject, message)


def smithy_findings(
    project: Project, folders: Sequence[Path], notify: Callable[[str], None]
) -> list[Finding]:
    program = toolchain.conda_smithy(notify)
    findings: list[Finding] = []
    with tempfile.TemporaryDirectory() as scratch:
        names = []
        for folder in folders:
            try:
                write_files(read_recipe_files(folder, project).all, Path(scratch, folder.name))
                names.append(folder.name)
            except MacgpuError as error:
                subject = f"recipes/{folder.name}"
                findings.append(CODES.finding("unreadable-recipe", subject, error.message, error.fix))
        while names:
            command = [str(program), "recipe-lint", *(f"./{name}" for name in names)]
            child = subprocess.run(command, cwd=scratch, capture_output=True, text=True, errors="replace")
            verdicts = list(_VERDICT.finditer(child.stdout))
            findings += (finding for verdict in verdicts for finding in _findings(verdict))
            names = [name for name in names if name not in {verdict["recipe"] for verdict in verdicts}]
            if names:  # It crashed on this one, and never came to the rest.
                cause = (child.stderr.strip().splitlines() or ["no output"])[-1]
                fix = (
                    "conda-smithy leaves the stack's keys undefined, so write (KEY | string).split(), not "
                    "KEY.split()."
                )
                message = f"conda-smithy could not check the recipe: {cause}"
                findings.append(CODES.finding("smithy-failed", f"recipes/{names.pop(0)}", message, fix))
    return findings
