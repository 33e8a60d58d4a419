"""Find out in seconds whether this machine can finish a compile that takes hours.

One attempt names everything that is wrong. The trials, which compile and link, are left out only when the
compile itself is: when an earlier attempt has finished it.
"""

import glob
import os
import re
import sys
import tempfile
from typing import List, NamedTuple, Optional, Sequence

import cuda_toolkit
from compiled_build import DRIVER_FRAMEWORKS, Build, Output, capture, clean_environment, step, warn
from cuda_toolkit import ADVISED_FREE_GIB, LEAST_FREE_GIB
from cudnn_files import Cudnn, dotted, find_cudnn
from cudnn_toolkit import toolkit_of
from macgpu_error import MacgpuError
from versions import SAME_CUDNN, cudnn_fit, has_prefix, version_key

_KERNEL = """#include <memory>
__global__ void twice(float *values) { values[threadIdx.x] *= 2; }
void launch(float *values) { twice<<<1, 32>>>(values); }
"""
_GET_DRIVER = "Install NVIDIA's CUDA driver for Mac. `macgpu doctor` names the version."


class Needs(NamedTuple):
    """What one framework asks of the machine, beyond its stack."""

    name: str
    host_compiler: str
    nvcc_flags: Sequence[str]
    toolkit_files: Sequence[str]
    folders: Sequence[str]


class CompileTools(NamedTuple):
    cudnn: Cudnn
    toolkit: str  # the whole version, such as 10.0.130
    compiler: str  # Apple's own number, such as 902.0.39.2
    sdk: Optional[str]  # the one that the compiler picks; none if it reads /usr/include
    developer_folder: str  # of the Xcode or the Command Line Tools in use


def _last_line(output: Output) -> str:
    return output.text.splitlines()[-1] if output.text else "no output"


class Preflight:
    def __init__(self, build: Build, needs: Needs, scratch: str) -> None:
        self.build = build
        self.needs = needs
        self.scratch = scratch
        self.problems: List[MacgpuError] = []
        self.toolkit = cuda_toolkit.toolkit_root(build.cuda)
        self.select_xcode = (
            f"Put Xcode {build.xcode_max} in /Applications, under a name like Xcode-{build.xcode_max}.app, "
            "and open it once. If DEVELOPER_DIR is set, unset it."
        )

    def ask(self, *command: str) -> Output:
        return capture(command, self.scratch, clean_environment())

    def fail(self, message: str, fix: str) -> None:
        self.problems.append(MacgpuError(message, fix))

    def require_a_mac(self) -> None:
        system = self.ask("uname", "-s").text
        if system != "Darwin":
            raise MacgpuError(
                f"{self.needs.name} needs a Mac to build: macOS 10.13 with CUDA {self.build.cuda}. "
                f"This machine runs {system}.",
                "Run the same command on such a Mac, or build there over SSH: macgpu build --on USER@MAC",
            )

    def check_macos(self) -> None:
        version = self.ask("sw_vers", "-productVersion").text
        if not has_prefix(version, "10.13"):
            self.fail(
                f"This Mac runs macOS {version}, but the package is for macOS 10.13.",
                "Build on High Sierra, the last macOS for which NVIDIA made a driver.",
            )

    def _xcode_version(self, **variables: str) -> Optional[str]:
        """None for the Command Line Tools alone, which do not say which Xcode they are from."""
        said = capture(["xcodebuild", "-version"], self.scratch, {**clean_environment(), **variables}).text
        found = re.search(r"^Xcode ([\d.]+)", said, re.MULTILINE)
        return found.group(1) if found else None

    def choose_xcode(self) -> None:
        """Unless DEVELOPER_DIR names one, take an Xcode that suits this stack, if the selected does not."""
        if os.environ.get("DEVELOPER_DIR"):
            return
        oldest, newest = version_key(self.build.xcode_min), version_key(self.build.xcode_max)
        usable = {}
        for folder in sorted(glob.glob("/Applications/*Xcode*.app/Contents/Developer")):
            version = self._xcode_version(DEVELOPER_DIR=folder)
            if version and version_key(version) <= newest:
                usable[version] = folder
        if not usable:
            return
        best = max(usable, key=version_key)
        if self.ask("xcode-select", "--print-path").ok:
            selected = self._xcode_version()
            least = min(oldest, version_key(best))
            if least <= version_key(selected) <= newest if selected else self._compile_kernel().ok:
                return
        print(f"Using Xcode {best}, in {usable[best]}, which suits CUDA {self.build.cuda}.", flush=True)
        os.environ["DEVELOPER_DIR"] = usable[best]

    def check_compiler(self) -> Optional[str]:
        """Return the number of Apple's compiler, if it starts."""
        # With no developer tools, clang opens a dialog and xcode-select does not.
        if not self.ask("xcode-select", "--print-path").ok:
            self.fail("No Xcode is installed or selected.", self.select_xcode)
            return None
        compiler = self.ask(self.needs.host_compiler, "--version")
        number = re.search(r"\(clang-([\d.]+)\)", compiler.text)
        if compiler.ok and number:
            self._check_xcode()
            return number.group(1)
        if "license" in compiler.text:
            self.fail("Xcode's license has not been accepted.", "Run: sudo xcodebuild -license")
        else:
            problem = f"{self.needs.host_compiler} is not a working Apple clang: {_last_line(compiler)}"
            self.fail(problem, self.select_xcode)
        return None

    def _check_xcode(self) -> None:
        build = self.build
        found = self._xcode_version()
        if not found:
            return  # nvcc judges the Command Line Tools.
        if version_key(found) > version_key(build.xcode_max):
            self.fail(
                f"Xcode {found} is selected, but the newest that CUDA {build.cuda} accepts "
                f"is {build.xcode_max}.",
                self.select_xcode,
            )
        elif version_key(found) < version_key(build.xcode_min):
            warn(f"This build is reported to work from Xcode {build.xcode_min}, and this is {found}.")

    def find_sdk(self) -> Optional[str]:
        command = self.ask(self.needs.host_compiler, "-###", "-E", "-x", "c", os.devnull).text
        found = re.search(r'"-isysroot" "([^"]+)"', command)
        return found.group(1) if found and os.path.isdir(found.group(1)) else None

    def check_toolkit(self) -> Optional[str]:
        """Return the toolkit's whole version, if its nvcc starts."""
        cuda = self.build.cuda
        install = f"Install the CUDA {cuda} toolkit from NVIDIA's archive. Toolkits install side by side."
        if not os.path.isdir(self.toolkit):
            self.fail(f"The CUDA {cuda} toolkit is not installed in {self.toolkit}.", install)
            return None
        names = ["bin/nvcc", "include/cuda.h", f"lib/libcudart.{cuda}.dylib", *self.needs.toolkit_files]
        missing = [name for name in names if not os.path.exists(os.path.join(self.toolkit, name))]
        if missing:
            self.fail(f"The toolkit in {self.toolkit} lacks {', '.join(missing)}.", install)
        if "bin/nvcc" in missing:
            return None
        nvcc = self.ask(self.toolkit + "/bin/nvcc", "--version")
        release = re.search(rf"\bV({re.escape(cuda)}\.\d+)", nvcc.text)
        if not release:
            self.fail(f"{self.toolkit}/bin/nvcc is not that of CUDA {cuda}: {_last_line(nvcc)}", install)
        elif version_key(release.group(1)) < version_key(self.build.cuda_min or cuda):
            self.fail(
                f"The toolkit in {self.toolkit} is {release.group(1)}, but {self.needs.name} "
                f"{self.build.version} needs {self.build.cuda_min}.",
                f"Install the last update of CUDA {cuda} over it, from NVIDIA's archive.",
            )
        return release.group(1) if release else None

    def _compile_kernel(self) -> Output:
        """Compile a kernel as the build will: with the same compiler and flags, for every architecture."""
        with open(os.path.join(self.scratch, "kernel.cu"), "w") as file:
            file.write(_KERNEL)
        command = [self.toolkit + "/bin/nvcc", "-std=c++11", "-ccbin", self.needs.host_compiler]
        for number in (architecture.replace(".", "") for architecture in self.build.architectures):
            command += ["-gencode", f"arch=compute_{number},code=sm_{number}"]
        return self.ask(*command, *self.needs.nvcc_flags, "-c", "kernel.cu", "-o", "kernel.o")

    def check_nvcc(self) -> None:
        result = self._compile_kernel()
        if not result.ok:
            print(result.text, flush=True)
            fix = f"Install the CUDA {self.build.cuda} toolkit again, and run: xcode-select --install"
            self.fail(
                f"nvcc {self.build.cuda} cannot compile a small kernel: {_last_line(result)}",
                self.select_xcode if "host compiler" in result.text else fix,
            )

    def check_driver(self) -> bool:
        if not os.path.exists(cuda_toolkit.DRIVER_LIBRARY):
            self.fail(f"The CUDA driver's library, {cuda_toolkit.DRIVER_LIBRARY}, is missing.", _GET_DRIVER)
            return False
        return True

    def check_driver_links(self) -> None:
        """The builds link the driver only after most of their compiling."""
        command = [self.needs.host_compiler, "-bundle", "-x", "c", os.devnull, "-o", "empty.so"]
        folder = os.path.dirname(cuda_toolkit.DRIVER_LIBRARY)
        result = self.ask(*command, DRIVER_FRAMEWORKS, "-L" + folder, "-lcuda")
        if not result.ok:
            self.fail(
                f"Apple's linker cannot link the CUDA driver: {' '.join(result.text.split())}", _GET_DRIVER
            )

    def check_cudnn(self) -> Optional[Cudnn]:
        """Return the cuDNN that the loader will find: the environment's, else one installed by hand."""
        series = self.build.cudnn
        fix = (
            f"Build cudnn-mac from NVIDIA's archive of cuDNN {series} for CUDA {self.build.cuda} "
            f"(macgpu build --cudnn PATH), or copy its include and lib into {cuda_toolkit.SHARED_ROOT}."
        )
        library = f"lib/libcudnn.{series.split('.')[0]}.dylib"
        roots = [self.build.prefix, self.toolkit, cuda_toolkit.SHARED_ROOT]
        root = next((root for root in roots if os.path.exists(os.path.join(root, library))), None)
        if root is None:
            self.fail(f"cuDNN is not in the build's environment, {roots[1]} or {roots[2]}.", fix)
            return None
        try:
            cudnn = find_cudnn(root, self.scratch)
        except MacgpuError as error:
            self.fail(error.message, fix)
            return None
        made_for = toolkit_of(cudnn.library)
        if cudnn_fit(dotted(cudnn.version), series) != SAME_CUDNN:
            self.fail(f"{root} holds cuDNN {dotted(cudnn.version)}, but this build needs {series}.", fix)
        elif made_for not in (None, self.build.cuda):
            self.fail(
                f"{root} holds cuDNN for CUDA {made_for}, but this build is for {self.build.cuda}.", fix
            )
        return cudnn

    def check_folders(self) -> None:
        for path in (*self.needs.folders, self.build.prefix):
            if re.search(r"\s", path):
                self.fail(
                    f"{self.needs.name}'s own build scripts cannot work in a path with a space: {path}",
                    "Choose another folder. conda-build takes one with --croot, "
                    "and the compile with MACGPU_WORK.",
                )
                break

    def check_disks(self) -> None:
        for path in {os.stat(path).st_dev: path for path in self.needs.folders}.values():
            self._check_free_space(path)

    def _check_free_space(self, path: str) -> None:
        available = re.search(r"(\d+) +\d+% ", self.ask("df", "-Pk", path).text)
        if not available:
            warn(f"df did not say how much space is free in {path}.")
            return
        free = int(available.group(1)) / (1 << 20)
        found = f"Only {free:.1f} GiB is free on the disk that holds {path}."
        if free < LEAST_FREE_GIB:
            self.fail(found, f"Make room, or build on another disk. Allow {ADVISED_FREE_GIB} GiB.")
        elif free < ADVISED_FREE_GIB:
            warn(f"{found} The build may need {ADVISED_FREE_GIB} GiB.")

    def stop_on_problems(self) -> None:
        if self.problems:
            sys.exit("\n".join(error.report() for error in self.problems))


def preflight(build: Build, needs: Needs) -> CompileTools:
    """Return what the build needs to know of this Mac, or name every problem and stop."""
    step("Checking this machine")
    with tempfile.TemporaryDirectory() as scratch:
        checks = Preflight(build, needs, scratch)
        checks.require_a_mac()
        checks.check_macos()
        checks.choose_xcode()
        compiler = checks.check_compiler()
        sdk = checks.find_sdk() if compiler else None
        developer_folder = checks.ask("xcode-select", "--print-path").text
        toolkit = checks.check_toolkit()
        has_driver = checks.check_driver()
        cudnn = checks.check_cudnn()
        checks.check_folders()
        if checks.problems:
            if toolkit and compiler:
                checks.check_nvcc()
            if has_driver and compiler:
                checks.check_driver_links()
            checks.check_disks()
    checks.stop_on_problems()
    assert cudnn and toolkit and compiler
    print(f"Found CUDA {toolkit}, cuDNN {dotted(cudnn.version)} and Apple clang {compiler}.", flush=True)
    return CompileTools(cudnn, toolkit, compiler, sdk, developer_folder)


def run_trials(build: Build, needs: Needs) -> None:
    """Stop unless a Mac that has passed `preflight` can compile and link, and has the room."""
    with tempfile.TemporaryDirectory() as scratch:
        checks = Preflight(build, needs, scratch)
        checks.check_nvcc()
        checks.check_driver_links()
        checks.check_disks()
    checks.stop_on_problems()
