"""A stand-in for a High Sierra Mac with Xcode and CUDA: this machine, with a Mac's folders laid over it.

conda, conda-build, git, make, Python and install_name_tool are real. support/standins has the rest.
Processes, the network and every other folder (/tmp, the repository) are shared with the caller.
"""

import json
import os
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

from macgpu.tools import toolchain
from macgpu.tools.environments import cache_folder
from macgpu_doctor.core import cuda_toolkit
from support.mac_outputs import XCODES
from support.standins import nvidia, sources
from support.standins.dependencies import PYTHONS, add_python, stub_dependencies
from support.standins.machine import STATE
from support.tools import prefix, tool
from support.wheels import wheel

HOME = "/Users/builder"
CONDA_BIN = HOME + "/miniforge3/bin"
SYSTEM_PATH = "/usr/bin:/bin:/usr/sbin:/sbin"
QUICK_PACKING = "conda_build:\n  zstd_compression_level: 1\n"

_TESTS = Path(__file__).resolve().parents[1]
_OVERLAID = ("Applications", "Developer", "Library", "System", "Users", "usr/bin", "usr/local", "var/tmp")
_LINUX = "/.linux"
_COMPILERS = ("clang++", "gcc", "g++", "cc", "c++")
_NOT_ON_A_MAC = ("bazel", "cmake", "conda", "conda-build", "nvcc", "ninja", "nvidia-smi", "setsid", "flock")


class StandInMac:
    """`StandInMac(tmp_path / "mac").run("sw_vers")`.

    cuda          one toolkit version, or several in the order of their installation
    cudnn         the version that was copied into /usr/local/cuda by hand, or None
    xcode         one of XCODES, or None
    whole_wheels  whether a "compile" yields the whole official wheel, or a sample that packs much faster
    conda_on_path False leaves conda in ~/miniforge3/bin and off PATH, as in a real ssh session
    """

    def __init__(
        self,
        root,
        *,
        macos="10.13.6",
        xcode="9.4.1",
        cuda="10.0",
        cudnn="7.4.2",
        whole_wheels=False,
        conda_on_path=True,
    ):
        self.root = Path(root).absolute()
        for name in _OVERLAID:
            self.path(name).mkdir(parents=True)
        self.state = self.path(STATE)
        self.state.mkdir()
        self.path("/Users/Shared").mkdir()
        self.home = self.path(HOME)
        # No variable reaches conda-build's scripts, and each would start conda once more for `base`.
        self.write(HOME + "/.condarc", QUICK_PACKING + "auto_activate: false\n")

        self.wheels = {"torch": str(wheel("torch==1.0.1")), "tensorflow": str(wheel("tensorflow==1.12.0"))}
        self._settings = {"wheels": self.wheels, "conda": str(prefix("conda-build"))}
        self.set(whole_wheels=whole_wheels, result="cuda", dead_link=False)
        self._install_system(macos)
        self._install_homebrew()
        self.select_xcode(self.install_xcode(xcode) if xcode else "/nowhere")
        toolkits = [cuda] if isinstance(cuda, str) else list(cuda or ())
        for version in toolkits:
            nvidia.install_toolkit(self, version)
        nvidia.install_driver(self)
        if cudnn and toolkits:
            include = self.path(cuda_toolkit.toolkit_root(toolkits[-1]) + "/include")
            nvidia.copy_cudnn(cudnn, include, self.path("/usr/local/cuda/lib"))

        self.dependencies = stub_dependencies(self.state / "channels/conda-forge")
        self._commits = {}
        self.publish_pytorch(sources.pytorch_tree(self.wheels["torch"]))
        self.publish_tensorflow(sources.tensorflow_tree(self.wheels["tensorflow"]))
        self.launcher = self._write_launcher(f"{CONDA_BIN}:{SYSTEM_PATH}" if conda_on_path else SYSTEM_PATH)

    def path(self, path):
        """Where the caller finds one of the Mac's own files, such as /usr/local/cuda or /Users/builder."""
        return self.root / str(path).lstrip("/")

    def command(self, argv):
        """A command line that runs `argv` on the Mac.

        With no arguments, `launcher` runs $SSH_ORIGINAL_COMMAND in the home folder, so it is a ForceCommand.
        """
        return [str(self.launcher), *map(str, argv)]

    def run(self, *argv, env=None, cwd=None):
        """Run a command with the variables `env` and no others. All its output is in `stdout`."""
        return subprocess.run(
            self.command(argv),
            env={name: str(value) for name, value in (env or {}).items()},
            cwd=cwd or self.root,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        )

    def write(self, path, text, mode=0o644):
        path = self.path(path)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.unlink(missing_ok=True)
        path.write_text(text)
        path.chmod(mode)
        return path

    def add_command(self, name, script):
        """Put a command in /usr/bin. `script` is the body of a shell script, unless it starts with #!."""
        self.write(f"/usr/bin/{name}", script if script.startswith("#!") else f"#!/bin/sh\n{script}\n", 0o755)

    def set(self, **settings):
        """`result` may be "cpu-only" or "no-cudnn". With `dead_link`, one of Bazel's downloads is gone."""
        self._settings.update(settings)
        (self.state / "settings.json").write_text(json.dumps(self._settings))

    def fail_compile(self, line):
        """Make the slowest file's compile print `line` and fail. An empty line ends that."""
        self.write(STATE / "failure", line and line + "\n")

    def hold_compile(self):
        """Make the slowest file's compile wait until the returned file exists. `compiling` appears first."""
        (self.state / "hold").touch()
        return self.state / "release"

    @property
    def compiling(self):
        """A file that holds the process id of the latest compile."""
        return self.state / "compiling"

    def take_compiled(self):
        """The name of the file in each run of a compiler since the last call, sorted."""
        log = self.state / "compiled"
        names = sorted(Path(line).name for line in log.read_text().splitlines()) if log.exists() else []
        log.unlink(missing_ok=True)
        return names

    def kept_compiles(self, root=None):
        """Their folders, as the caller finds them."""
        return sorted(self.path(root or f"/var/tmp/macgpu-{os.getuid()}/compiles").glob("*/"))

    def calls(self, program):
        """What setup.py, configure.py or bazel was given, each time that it ran."""
        log = self.state / "calls.jsonl"
        calls = map(json.loads, log.read_text().splitlines()) if log.exists() else ()
        return [call for call in calls if call["program"] == program]

    def set_free_space(self, gib):
        self.write(STATE / "free-kib", f"{int(gib * 2**20)}\n")

    def install_xcode(self, version, tools_only=False):
        """Install an Xcode, or its Command Line Tools alone, and return its developer folder."""
        build, llvm, clang = XCODES[version]
        folder = f"/Applications/Xcode-{version}.app/Contents/Developer"
        if tools_only:
            folder = "/Library/Developer/CommandLineTools"
        else:
            self.write(folder + "/xcode-version", f"Xcode {version}\nBuild version {build}\n")
            self.write(folder + "/Platforms/MacOSX.platform/Developer/SDKs/MacOSX.sdk/SDKSettings.plist", "")
        banner = f"Apple LLVM version {llvm} (clang-{clang})\nTarget: x86_64-apple-darwin17.7.0\n"
        self.write(folder + "/clang-version", banner)
        return folder

    def select_xcode(self, folder):
        self.write(STATE / "developer-folder", folder + "\n")

    def publish_pytorch(self, files):
        self._add_commits(sources.publish_pytorch(self.state / "github", files))

    def publish_pytorch_17(self, python="3.7", changes=None):
        """Make PyTorch 1.7.1 ready to build. It is not at first: its wheel is one more large download."""
        # The wheel refuses 3.6.0, which is what pip takes "3.6" for.
        official = wheel("torch==1.7.1", python=PYTHONS[python] if python == "3.6" else python)
        self.wheels["torch-1.7"] = str(official)
        self.set()
        files = sources.pytorch_17_tree(official) | (changes or {})
        self._add_commits(sources.publish_pytorch_17(self.state / "github", files))
        add_python(self.dependencies, python)

    def add_commit(self, commit, like):
        """Let PyTorch's repository have one more commit, with the same files as another."""
        self._add_commits({commit: self._commits[like]})

    def _add_commits(self, commits):
        self._commits |= commits
        self.write(STATE / "commits", "".join(f"{pinned} {own}\n" for pinned, own in self._commits.items()))

    def publish_tensorflow(self, files):
        sources.publish_tensorflow(self.state / "sources", files)

    def _install_system(self, macos):
        self.write(STATE / "macos", f"{macos} 17G14042\n")
        self.set_free_space(200)
        start = (
            f"import gc, importlib, sys; gc.disable(); sys.path.insert(0, {str(_TESTS)!r}); "
            "importlib.import_module('support.standins.' + sys.argv[1]).main(*sys.argv[2:])"
        )
        python = shlex.join(
            ["/usr/bin/env", f"MACGPU_CACHE={cache_folder()}", sys.executable, "-I", "-c", start]
        )
        self.write(STATE / "run", f'#!/bin/sh\nexec {python} "$@"\n', 0o755)
        for name in ("conda", "conda-build"):
            self.write(f"{CONDA_BIN}/{name}", f'#!/bin/sh\nexec {STATE}/run conda_build {name} "$@"\n', 0o755)

        (self.state / "clang").symlink_to(tool("llvm", "clang-19"))
        frameworks = self.path("/System/Library/Frameworks")
        (frameworks / "Accelerate.framework").mkdir(parents=True)
        # High Sierra has been seen with such links, and conda-build's link check opens each.
        (frameworks / "Accelerate.framework/Gone.tbd").symlink_to("Versions/Current/Gone.tbd")
        git = Path(shutil.which("git")).resolve()
        (self.state / "git").symlink_to(_LINUX + str(git) if git.is_relative_to("/usr") else git)
        standins = {path.name: path for path in (_TESTS / "support/standins/bin").iterdir()}
        links = {
            name: f"{_LINUX}/usr/bin/{name}" for name in os.listdir("/usr/bin") if name not in _NOT_ON_A_MAC
        }
        links |= standins | dict.fromkeys(_COMPILERS, standins["clang"])
        links |= {name: toolchain.cctools() / name for name in ("otool", "install_name_tool")}
        links["python"] = tool("python-2.7", "python2.7")
        for name, target in links.items():
            os.symlink(target, f"{self.root}/usr/bin/{name}")
        for name in os.listdir("/usr/local"):
            if not name.startswith("cuda") and name not in ("opt", "include"):
                self.path(f"/usr/local/{name}").symlink_to(f"{_LINUX}/usr/local/{name}")

    def _install_homebrew(self):
        """The formulae that are known to leak into these builds."""
        self.write("/usr/local/opt/ccache/libexec/gcc", "#!/bin/sh\necho 'gcc (Homebrew GCC)'\n", 0o755)
        self.write("/usr/local/opt/open-mpi/lib/libmpi.40.dylib", "")
        self.write("/usr/local/include/pybind11/pybind11.h", "")
        self.write("/usr/local/include/google/protobuf/message.h", "")

    def _write_launcher(self, search_path):
        words = [tool("bubblewrap", "bwrap")]
        for entry in Path("/").iterdir():
            if entry.is_symlink():
                words += ["--symlink", os.readlink(entry), entry]
            elif entry.is_dir() and entry.name not in _OVERLAID:
                words += ["--dev-bind-try", entry, entry]
        words += ["--bind", "/usr", _LINUX + "/usr"]
        for name in _OVERLAID:
            words += ["--bind", self.path(name), "/" + name]
        words += ["--setenv", "HOME", HOME, "--setenv", "PATH", search_path]
        bwrap = shlex.join(map(str, words))
        script = (
            f'#!/bin/sh\n[ $# -eq 0 ] || exec {bwrap} -- "$@"\n'
            f'exec {bwrap} --chdir {HOME} -- /bin/bash -c "$SSH_ORIGINAL_COMMAND"\n'
        )
        return self.write("launcher", script, 0o755)
