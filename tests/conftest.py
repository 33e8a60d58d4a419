import os
import shutil

from hypothesis import settings

from macgpu.tools import toolchain
from macgpu.tools.environments import cache_folder, ensure_environment

# Tests that give macgpu an empty home folder still share the tools that are already installed.
os.environ["MACGPU_CACHE"] = str(cache_folder())

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=150)
settings.load_profile("seeded")


def pytest_configure():
    """Take from conda-forge the system's programs that a small machine lacks."""
    for program, package in (("git", "git"), ("ps", "procps-ng"), ("unshare", "util-linux")):
        if not shutil.which(program):
            os.environ["PATH"] += os.pathsep + str(ensure_environment(package, [package]) / "bin")


def pytest_runtest_setup(item):
    """A test that puts a stub in conda-forge's place could not install the builder's tools from it."""
    if item.get_closest_marker("slow"):
        toolchain.conda_build()
        toolchain.cctools()
