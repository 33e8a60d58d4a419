"""Run a compiled recipe's real build.sh on the stand-in Mac with no conda-build, for speed."""

import shutil
import tarfile
from itertools import pairwise
from pathlib import Path

import yaml

from support.cli import REPOSITORY
from support.standins.dependencies import make_prefix
from support.standins.nvidia import copy_cudnn
from support.tools import tool


def stack(cuda):
    """The variant keys of a stack, as conda-build exports them."""
    files = [REPOSITORY / "conda_build_config.yaml", *REPOSITORY.glob(f"variants/cuda-{cuda}.yaml")]
    return {key: values[0] for path in files for key, values in yaml.safe_load(path.read_text()).items()}


class DirectBuild:
    """A copy of a recipe, with the folders and variables that conda-build would give it.

    The helpers run on Python 3.6. `cudnn` is the version that cudnn-mac has put in the prefix, if any.
    """

    def __init__(self, mac, folder, recipe, cuda="10.0", cudnn=None):
        self.mac = mac
        self.recipe = Path(shutil.copytree(REPOSITORY / "recipes" / recipe, folder / "recipe"))
        self.source = folder / "work"
        self.source.mkdir()
        self.prefix = make_prefix(folder / "host")
        self.site_packages = self.prefix / "lib/python3.6/site-packages"
        if cudnn:
            copy_cudnn(cudnn, self.prefix / "include", self.prefix / "lib")
        if recipe == "tensorflow":
            self._unpack_tensorflow()
        variant = stack(cuda)
        self.environment = {
            **variant,
            "SYS_PYTHON": tool("python-3.6", "python"),
            "RECIPE_DIR": self.recipe,
            "SRC_DIR": self.source,
            "PREFIX": self.prefix,
            "BUILD_PREFIX": folder / "build",
            "PKG_NAME": {"pytorch": "pytorch-cuda-mac", "tensorflow": "tensorflow-gpu-mac"}[recipe],
            "PKG_VERSION": variant[f"{recipe}_version"],
            "PY_VER": variant["python"],
            "CPU_COUNT": 8,
        }

    def _unpack_tensorflow(self):
        downloads = self.mac.state / "sources"
        with tarfile.open(downloads / "v1.12.0.tar.gz") as archive:
            for member in archive:
                path = self.source / "tensorflow" / member.name.partition("/")[2]
                path.parent.mkdir(parents=True, exist_ok=True)
                path.write_bytes(archive.extractfile(member).read())
        (self.source / "bazel-installer").mkdir()
        shutil.copy(next(downloads.glob("*.sh")), self.source / "bazel-installer")

    def change(self, name, old, new):
        """Break the recipe's copy of a file on purpose."""
        text = (self.recipe / name).read_text()
        assert old in text
        (self.recipe / name).write_text(text.replace(old, new))

    def swap_package(self, name, version):
        """Put another version of a dependency in the prefix, or with None, none."""
        (record,) = self.prefix.glob(f"conda-meta/{name}-[0-9]*.json")
        if version:
            record.rename(record.with_name(f"{name}-{version}-0.json"))
        else:
            record.unlink()

    def run(self, **variables):
        command = ["/bin/bash", "-o", "errexit", self.recipe / "build.sh"]
        return self.mac.run(*command, env={**self.environment, **variables}, cwd=self.source)

    def succeed(self, **variables):
        """Run the build, and return its log."""
        result = self.run(**variables)
        assert result.returncode == 0, result.stdout
        return result.stdout

    def fail(self, **variables):
        """Run a build that must end with a cause and a fix, and return its log."""
        result = self.run(**variables)
        assert result.returncode == 1, result.stdout
        assert "Traceback" not in result.stdout, result.stdout
        assert errors(result.stdout), result.stdout
        return result.stdout


def errors(log):
    """The helpers' own error lines, which each have a fix on the next."""
    return [line for line, after in pairwise(log.splitlines()) if after.startswith("  fix: ")]
