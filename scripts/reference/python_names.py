"""The Python names that other programs may rely on."""

import importlib
import inspect
from collections.abc import Iterator

from scripts.reference import table

MODULES = (
    "macgpu.audit",
    "macgpu.channel",
    "macgpu.errors",
    "macgpu.findings",
    "macgpu.formats.conda_package",
    "macgpu.freezing",
    "macgpu.linting",
    "macgpu.project",
    "macgpu_doctor.checks",
    "macgpu_doctor.explain",
    "macgpu_doctor.probes",
    "macgpu_doctor.tables",
)
_INTRO = """\
# Python names

These functions and classes keep their names and the parameters shown here in later releases.
Everything else in macgpu's modules may change. An expected failure raises `MacgpuError`.
"""


def _exported(name: str) -> Iterator[str]:
    module = importlib.import_module(name)
    own = (key for key, value in vars(module).items() if getattr(value, "__module__", "") == name)
    for key in sorted(getattr(module, "__all__", None) or (key for key in own if key[0] != "_")):
        value = getattr(module, key)
        if inspect.isfunction(value):
            yield f"`{key}({', '.join(inspect.signature(value).parameters)})`"
        elif inspect.isclass(value):
            yield f"`{key}`"


def files() -> dict[str, str]:
    rows = ((f"`{name}`", ", ".join(_exported(name))) for name in MODULES)
    return {"docs/reference/python.md": f"{_INTRO}\n{table(('Module', 'Exports'), rows)}"}
