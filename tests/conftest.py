import gc
import os
import shutil

import pytest
from hypothesis import settings

from macgpu.tools import toolchain
from macgpu.tools.environments import cache_folder, ensure_environment
from support.clients import QUICK_CONDA

# Tests that give macgpu an empty home folder still share the tools that are already installed.
os.environ["MACGPU_CACHE"] = str(cache_folder())
# The tests start conda and macgpu thousands of times, and each would compile its modules again.
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
os.environ.update(QUICK_CONDA)
os.environ["OPENBLAS_NUM_THREADS"] = "1"  # Its idle threads spin, on cores that other tests need.
gc.set_threshold(100_000)  # As the macgpu command does.

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=150)
settings.load_profile("seeded")


def pytest_configure():
    """Take from conda-forge the system's programs that a small machine lacks."""
    for program, package in (("git", "git"), ("ps", "procps-ng"), ("unshare", "util-linux")):
        if not shutil.which(program):
            os.environ["PATH"] += os.pathsep + str(ensure_environment(package, [package]) / "bin")


def _uses_a_module_fixture(item):
    return any(each[-1].scope in ("module", "class") for each in item._fixtureinfo.name2fixturedefs.values())


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """Share the work out evenly: the long groups first, then single slow tests, and the quick files last.

    The tests of a file that use a module's fixture form one group, so that only one worker pays for it.
    Files that share a fixture name their group themselves.
    """
    slow = {item for item in items if item.get_closest_marker("slow")}
    named = {item for item in items if item.get_closest_marker("xdist_group")}
    sharing = named | set(filter(_uses_a_module_fixture, items))
    long_files = {item.path for item in slow & sharing}
    for item in items:
        if item not in named and (item in sharing or item not in slow):
            item.add_marker(pytest.mark.xdist_group(f"{item.path.parent.name}-{item.path.stem}"))
    alone = slow - sharing
    items.sort(key=lambda item: 1 if item in alone else 0 if item.path in long_files else 2)


def pytest_collection_finish():
    gc.freeze()  # The collector need not go through the modules and the thousands of tests again and again.


def pytest_runtest_setup(item):
    """A test that puts a stub in conda-forge's place could not install the builder's tools from it."""
    if item.get_closest_marker("slow"):
        toolchain.conda_build()
        toolchain.cctools()
        toolchain.seven_zip()
