"""Run a compiled recipe's real build.sh on the stand-in Mac with no conda-build, for speed."""

import configparser
import json
import shutil
import signal
import subprocess
import tarfile
import time
from itertools import pairwise
from pathlib import Path

import yaml

from support.cli import REPOSITORY
from support.machos import assemble
from support.standin_mac import StandInMac
from support.standins.dependencies import make_prefix
from support.standins.nvidia import copy_cudnn
from support.tools import tool

PACKAGES = {"pytorch": "pytorch-cuda-mac", "tensorflow": "tensorflow-gpu-mac"}
# The relink would change this install name, and with it NVIDIA's signature.
TOOLKIT_LIBRARY = assemble(install_name="/usr/local/cuda/lib/libcudart.dylib")
# A Mac that is ready for each recipe's first stack.
MACS = {
    "pytorch": {},
    "pytorch-1.7": {"xcode": "10.1", "cuda": "10.1.243", "cudnn": "7.6.5"},
    "tensorflow": {},
}
# Each would change the result if it reached a framework's own build.
STRAY_VARIABLES = {
    "BLAS": "MKL",
    "CFLAGS": "-march=native",
    "CUDA_PATH": "/Developer/NVIDIA/CUDA-8.0",
    "DYLD_LIBRARY_PATH": "/usr/local/lib",
    "LD_LIBRARY_PATH": "/usr/local/lib",
    "MACOSX_DEPLOYMENT_TARGET": "10.14",
    "NO_CUDA": "1",
    "SDKROOT": "/opt/MacOSX11.0.sdk",
    "TF_CUDA_CONFIG_REPO": "@x",
    "TF_NCCL_VERSION": "2",
    "USE_CUDA": "0",
    "USE_STATIC_CUDNN": "0",
}


def stack(name):
    """The variant keys of a stack, as conda-build exports them."""
    files = [REPOSITORY / "conda_build_config.yaml", *REPOSITORY.glob(f"variants/{name}.yaml")]
    return {key: values[0] for path in files for key, values in yaml.safe_load(path.read_text()).items()}


class DirectBuild:
    """A copy of a recipe, with the folders and variables that conda-build would give it.

    The helpers run on Python 3.6. `cudnn` is the version that cudnn-mac has put in the prefix, if any.
    With `full_toolkit`, cudatoolkit-mac has put its libraries there.
    """

    def __init__(self, mac, folder, recipe, cuda="10.0", cudnn=None, python=None, full_toolkit=False):
        self.mac = mac
        self.recipe = Path(shutil.copytree(REPOSITORY / "recipes" / recipe, folder / "recipe"))
        self._folder, self._attempts, self.cudnn = folder, 0, cudnn
        self.full_toolkit = full_toolkit
        self.rebuilt = set()  # The host packages of which later attempts get another build.
        self._framework = recipe.partition("-")[0]
        variant = stack(recipe if recipe == "pytorch-1.7" else f"cuda-{cuda}")
        self._python = python or variant["python"]
        if recipe == "pytorch-1.7" and "torch-1.7" not in mac.wheels:
            mac.publish_pytorch_17(self._python)
        self.environment = {
            **variant,
            "SYS_PYTHON": tool("python-3.6", "python"),
            "RECIPE_DIR": self.recipe,
            "PKG_NAME": PACKAGES[self._framework],
            "PKG_VERSION": variant[f"{self._framework}_version"],
            "PY_VER": self._python,
            "CPU_COUNT": 8,
        }
        self._make_folders()

    def _make_folders(self):
        self._attempts += 1
        self._attempt = self._folder / f"attempt-{self._attempts}"
        self.source = self._attempt / "work"
        self.source.mkdir(parents=True)
        self.prefix = make_prefix(self._attempt / "host", self._python)
        for name in self.rebuilt:
            (record,) = self.prefix.glob(f"conda-meta/{name}-[0-9]*.json")
            record.rename(record.with_name(record.name.replace("-0.json", "-1.json")))
        self.site_packages = self.prefix / f"lib/python{self._python}/site-packages"
        if self.cudnn:
            copy_cudnn(self.cudnn, self.prefix / "include", self.prefix / "lib")
            self._record("cudnn-mac", self.prefix.glob("*/*cudnn*"))
        if self.full_toolkit:
            names = [f"cudart.{self.environment['cuda_version']}", "cudart", "nvrtc", "nvrtc-builtins"]
            libraries = [self.prefix / f"lib/lib{name}.dylib" for name in names]
            for library in libraries:
                library.write_bytes(TOOLKIT_LIBRARY)
            self._record("cudatoolkit-mac", libraries)
        if self._framework == "tensorflow":
            self._unpack_tensorflow()
        folders = {"SRC_DIR": self.source, "PREFIX": self.prefix, "BUILD_PREFIX": self._attempt / "build"}
        self.environment |= folders

    def _record(self, package, paths):
        files = [str(path.relative_to(self.prefix)) for path in paths]
        (self.prefix / f"conda-meta/{package}-1.0-0.json").write_text(json.dumps({"files": files}))

    def again(self):
        """Start as conda-build's next run does: in folders with new names and dates, the last ones gone."""
        shutil.rmtree(self._attempt)
        self._make_folders()
        return self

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

    def add_edit(self, file, find, replace):
        keys = {"file": file, "find": find, "replace": replace, "count": 1, "needed": "yes", "why": "A test."}
        with (self.recipe / "source_edits.ini").open("a") as edits:
            edits.write(f"\n[{file}]\n" + "".join(f"{key} = {value}\n" for key, value in keys.items()))

    def drop_edit(self, name):
        edits = configparser.ConfigParser(interpolation=None)
        edits.read(self.recipe / "source_edits.ini")
        assert edits.remove_section(name)
        with (self.recipe / "source_edits.ini").open("w") as file:
            edits.write(file)

    def swap_package(self, name, version):
        """Put another version of a dependency in the prefix, or with None, none."""
        (record,) = self.prefix.glob(f"conda-meta/{name}-[0-9]*.json")
        if version:
            record.rename(record.with_name(f"{name}-{version}-0.json"))
        else:
            record.unlink()

    def start_and_hold(self, **variables):
        """Start the build in a process group of its own, and return once the slowest file is compiling."""
        self.mac.hold_compile()
        self.mac.compiling.unlink(missing_ok=True)
        process = subprocess.Popen(
            self.mac.command(["/bin/bash", self.recipe / "build.sh"]),
            env={name: str(value) for name, value in {**self.environment, **variables}.items()},
            cwd=self.source,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            start_new_session=True,
            # A test run that was started in the background ignores the signal, and so would its children.
            preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
        )
        while not (self.mac.compiling.exists() and self.mac.compiling.read_text()):
            assert process.poll() is None, process.stdout.read()
            time.sleep(0.05)
        return process

    def run(self, **variables):
        command = ["/bin/bash", "-o", "errexit", self.recipe / "build.sh"]
        return self.mac.run(*command, env={**self.environment, **variables}, cwd=self.source)

    @property
    def kept(self):
        """The folder of the Mac's one kept compile, as the caller finds it."""
        (folder,) = self.mac.kept_compiles()
        return folder

    def run_setup_py(self, variables):
        """Run the kept tree's setup.py with these variables and no others, as if for the first time."""
        shutil.rmtree(self.kept / "pytorch/build", ignore_errors=True)
        kept = "/" / self.kept.relative_to(self.mac.root)
        command = ["/usr/bin/env", "-i", "-C", kept / "pytorch", *map("=".join, variables.items())]
        return self.mac.run(*command, kept / "host/bin/python", "setup.py", "bdist_wheel")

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


def ready_build(folder, recipe, **options):
    """A build on a new Mac that has what the recipe needs."""
    return DirectBuild(StandInMac(folder / "mac", **MACS[recipe]), folder, recipe, **options)


def errors(log):
    """The helpers' own error lines, which each have a fix on the next."""
    return [line for line, after in pairwise(log.splitlines()) if after.startswith("  fix: ")]
