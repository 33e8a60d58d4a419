"""Projects for the builder's tests: copies of the real one, and small ones that build in a second."""

import shutil
import subprocess
from pathlib import Path

from macgpu.project import Project
from support.cli import REPOSITORY
from support.packages import stub_channel

REAL_RECIPES = sorted(path.parent.name for path in REPOSITORY.glob("recipes/*/meta.yaml"))

_CACHES = shutil.ignore_patterns("__pycache__")
_META = """\
{{% set build_number = {number} %}}
package:
  name: {name}
  version: "1.0"
build:
  number: {{{{ build_number }}}}
  string: cuda{{{{ cuda_version | replace(".", "") }}}}_{{{{ build_number }}}}
  activate_in_script: false  # Spares three starts of conda.
requirements:
  run:
{run}
test:
  commands:
    - "true"
about:
  home: https://example.org
  license: Unlicense
  summary: A recipe for a test
extra:
  macgpu-needs-mac: {needs_mac}
  recipe-maintainers:
    - macgpu
"""


def copy_checkout(folder):
    """What a clone would hold if all the work in this checkout were committed."""
    listing = ["git", "ls-files", "-z", "--cached", "--others", "--exclude-standard"]
    names = subprocess.run(listing, cwd=REPOSITORY, capture_output=True, text=True, check=True).stdout
    for name in filter(None, names.split("\0")):
        source = REPOSITORY / name
        if source.is_symlink() or source.is_file():
            Path(folder, name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(source, Path(folder, name), follow_symlinks=False)
    return Project(Path(folder))


def small_project(folder, *real_recipes):
    """The real stacks and helpers, and only these of the real recipes."""
    project = Project(Path(folder))
    project.recipes.mkdir(parents=True)
    for name in ("conda_build_config.yaml", "LICENSE"):
        shutil.copy(REPOSITORY / name, folder)
    shutil.copytree(REPOSITORY / "scripts/helpers", project.helpers, ignore=_CACHES)
    doctor = ["src/macgpu_doctor"] if "doctor" in real_recipes else []
    for name in ("variants", *doctor, *(f"recipes/{recipe}" for recipe in real_recipes)):
        shutil.copytree(REPOSITORY / name, project.root / name, symlinks=True, ignore=_CACHES)
    return project


def add_recipe(project, name, script="true", *, run=(), number=0, needs_mac=False):
    folder = project.recipes / name
    folder.mkdir(exist_ok=True)
    requirements = "\n".join(f"    - {spec}" for spec in run)
    meta = _META.format(name=name, number=number, run=requirements, needs_mac=str(needs_mac).lower())
    (folder / "meta.yaml").write_text(meta)
    (folder / "build.sh").write_text(f"set -e\n{script}\n")
    return folder


def edit(path, old, new):
    text = Path(path).read_text()
    assert old in text
    Path(path).write_text(text.replace(old, new))


def offline(folder, third_party=None):
    """The variables for a build that works in `folder`, with a stub in conda-forge's place."""
    stubs = stub_channel(Path(folder, "third-party"), third_party or {})
    return {
        "MACGPU_WORK": str(Path(folder, "work")),
        "MACGPU_CONDA_FORGE": stubs.as_uri(),
        "CONDA_PKGS_DIRS": str(Path(folder, "pkgs")),
    }
