"""Imports point one way, as docs/architecture.md lays them out."""

import ast
import re
import subprocess
import sys

import pytest

from macgpu.cli import COMMANDS
from support.cli import REPOSITORY

PACKAGE = REPOSITORY / "src" / "macgpu"
DOCTOR = REPOSITORY / "src" / "macgpu_doctor"


def depths(heading):
    table = (REPOSITORY / "docs/architecture.md").read_text().split(heading)[1].split("\n\n")[0]
    rows = [re.findall(r"`(\w+)`", row.split("|")[1]) for row in table.strip().splitlines()[1:]]
    return {name: depth for depth, row in enumerate(rows) for name in row}


DEPTH = depths("| Modules | Job |")
BOTTOM = depths("| Bottom layer | Contents |")


def imports(path):
    for node in ast.walk(ast.parse(path.read_text())):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            assert node.level == 0, f"{path} has a relative import"
            yield from (f"{node.module}.{alias.name}" for alias in node.names)


def part(path, package=PACKAGE):
    return path.relative_to(package).parts[0].removesuffix(".py")


def doctor_edges(package):
    return {
        (part(path, package), name.split(".")[1])
        for path in package.rglob("*.py")
        for name in imports(path)
        if name.startswith("macgpu_doctor.") and name != "macgpu_doctor.__version__"
    }


def test_the_bottom_layer_imports_only_downwards():
    edges = {(above, below) for above, below in doctor_edges(DOCTOR) if above in BOTTOM and above != below}
    assert ("stacks", "core") in edges
    assert [(above, below) for above, below in edges if BOTTOM[above] >= BOTTOM.get(below, -1)] == []


def test_below_building_only_the_bottom_layer_of_the_doctor_is_used():
    edges = {(above, below) for above, below in doctor_edges(PACKAGE) if DEPTH[above] > DEPTH["building"]}
    assert ("audit", "core") in edges
    assert [(above, below) for above, below in edges if below not in BOTTOM] == []


def test_the_table_names_every_part():
    assert {part(path) for path in PACKAGE.rglob("*.py")} - {"__init__"} == set(DEPTH)


def test_each_part_imports_only_those_below_it():
    edges = {
        (part(path), name.split(".")[1])
        for path in PACKAGE.rglob("*.py")
        for name in imports(path)
        if name.startswith("macgpu.") and name != "macgpu.__version__"
    }
    assert ("channel", "audit") in edges
    assert [(above, below) for above, below in edges if above != below and DEPTH[above] >= DEPTH[below]] == []


@pytest.mark.parametrize("folder", ["src/macgpu_doctor", "src/macgpu/runner/on_mac", "scripts/helpers"])
def test_what_runs_on_the_mac_needs_only_the_standard_library(folder):
    # framework_checks.py is the exception that its name says.
    paths = [path for path in (REPOSITORY / folder).rglob("*.py") if path.name != "framework_checks.py"]
    own = {path.stem for path in paths} if folder == "scripts/helpers" else {folder.removeprefix("src/")}
    used = {name.split(".")[0] for path in paths for name in imports(path)}
    assert "os" in used
    assert used - own - sys.stdlib_module_names <= {"urlparse"}  # Python 2.7 has it.


def test_only_the_command_layer_knows_the_terminal():
    users = {
        part(p) for p in PACKAGE.rglob("*.py") for name in imports(p) if re.match(r"(click|rich)\b", name)
    }
    assert users == {"cli", "commands"}


def test_help_loads_no_library():
    script = (
        "import sys; from macgpu.cli import cli; cli(['--help'], standalone_mode=False); print(*sys.modules)"
    )
    shown = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout
    loaded = set(shown.splitlines()[-1].split())
    assert {f"macgpu.commands.{module}" for module in COMMANDS.values()} <= loaded
    assert loaded & {"aiohttp", "jinja2", "macgpu.channel", "rattler", "requests", "rich", "yaml"} == set()
