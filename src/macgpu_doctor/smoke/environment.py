"""Find the user's Python, which is seldom the one that runs macgpu, and what is installed in it."""

from __future__ import absolute_import, unicode_literals

import json
import re

from macgpu_doctor.compat import TYPE_CHECKING, NamedTuple
from macgpu_doctor.core.errors import MacgpuError
from macgpu_doctor.core.frameworks import GPU_FRAMEWORKS
from macgpu_doctor.probes.machine import Machine  # noqa: F401

if TYPE_CHECKING:
    from typing import Sequence  # noqa: F401

Package = NamedTuple("Package", [("name", str), ("version", str), ("build", str)])

# `frameworks` has the names that framework_checks.py takes; `packages` has those that came from our recipes.
# `from_outside` has the frameworks that Python finds outside the environment's folder.
Environment = NamedTuple(
    "Environment",
    [
        ("python", str),
        ("version", str),
        ("prefix", str),
        ("frameworks", "list[str]"),
        ("from_outside", "list[str]"),
        ("packages", "list[Package]"),
    ],
)

_RECORD = re.compile(r"(.+-mac)-([^-]+)-([^-]+)\.json$")
_MARK = "macgpu:"

# It looks without importing, and ignores the working folder, which may be a source tree.
_PROBE = """
import sys
sys.path[:] = [entry for entry in sys.path if entry]
import json, platform
def location(module):
    if sys.version_info[0] == 2:
        import pkgutil
        loader = pkgutil.find_loader(module)
        return loader and loader.get_filename(module)
    import importlib.util
    spec = importlib.util.find_spec(module)
    return getattr(spec, "has_location", False) and spec.origin
found = [(name, location(module)) for name, module in json.loads(sys.argv[1])]
frameworks = [name for name, path in found if path]
outside = [name for name, path in found if path and not path.startswith(sys.prefix + "/")]
print("macgpu:" + json.dumps([platform.python_version(), sys.prefix, frameworks, outside]))
"""


def _inspect(machine, python):
    # type: (Machine, str) -> Environment | None
    modules = json.dumps([(framework.name, framework.module) for framework in GPU_FRAMEWORKS])
    lines = (machine.output(python, "-c", _PROBE, modules) or "").splitlines()
    answers = [line for line in lines if line.startswith(_MARK)]
    if not answers:
        return None
    version, prefix, found, outside = json.loads(answers[-1][len(_MARK) :])
    records = (_RECORD.match(name) for name in machine.names(prefix + "/conda-meta"))
    packages = [Package(*record.groups()) for record in records if record]
    # One that conda installed counts even if its files are gone, so that smoke can say so.
    names = [package.name for package in packages]
    frameworks = [each.name for each in GPU_FRAMEWORKS if each.name in found or each.package in names]
    return Environment(python, version, prefix, frameworks, outside, packages)


def usual_pythons(machine):
    # type: (Machine) -> list[str]
    """Those of the active environments, then what typing `python` would start."""
    active = [machine.environ.get(name) for name in ("VIRTUAL_ENV", "CONDA_PREFIX")]
    return [prefix + "/bin/python" for prefix in active if prefix] + ["python", "python3"]


def find_environment(machine, candidates):
    # type: (Machine, Sequence[str]) -> Environment
    """The first of the candidates (programs, or environments' folders) that has a framework."""
    tried = []  # type: list[str]
    for candidate in candidates:
        python = machine.which(candidate) or machine.which(candidate + "/bin/python")
        environment = _inspect(machine, python) if python and python not in tried else None
        if environment and environment.frameworks:
            return environment
        if environment:
            tried.append(environment.python)
    fix = "Activate the framework's environment (`conda activate NAME`), or name its Python with --python."
    if not tried:
        raise MacgpuError("Found no Python that starts at {}.".format(" or ".join(candidates)), fix)
    raise MacgpuError("Neither PyTorch nor TensorFlow is installed for {}.".format(" or ".join(tried)), fix)
