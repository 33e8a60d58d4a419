"""What the compiled recipes start from: the stack, conda-build's folders, and a clean environment."""

import argparse
import os
import re
import subprocess
from typing import Dict, List, NamedTuple, Optional, Sequence

from macgpu_error import MacgpuError

# Homebrew and MacPorts are left out: their GNU ar, libtool and gcc would be taken for Apple's.
SYSTEM_PATH = ["/usr/bin", "/bin", "/usr/sbin", "/sbin"]
# Room in each binary's header for the rpaths that are added after the build.
HEADER_PADDING = "-Wl,-headerpad_max_install_names"
# libcuda.dylib stands on CUDA.framework, which ld does not find unaided when it uses an SDK.
DRIVER_FRAMEWORKS = "-F/Library/Frameworks"

_INHERITED = ("HOME", "TMPDIR", "DEVELOPER_DIR", "HTTP_PROXY", "HTTPS_PROXY")


class Build(NamedTuple):
    cuda: str
    cudnn: str
    architectures: List[str]
    xcode_min: str
    xcode_max: str
    version: str
    python_version: str
    prefix: str
    build_prefix: str
    source: str
    recipe: str
    jobs: int
    cuda_min: Optional[str] = None


def from_conda_build(name: str) -> str:
    if not os.environ.get(name):
        raise MacgpuError(f"{name} is not set.", "Run this through `conda build` or `macgpu build`.")
    return os.environ[name]


def _jobs() -> int:
    chosen = os.environ.get("MACGPU_JOBS", "").strip() or os.environ.get("CPU_COUNT") or "1"
    if not chosen.isdecimal() or int(chosen) < 1:
        raise MacgpuError(
            f"The number of jobs, {chosen!a}, is not a whole number above 0.",
            "Set MACGPU_JOBS to a number such as 4.",
        )
    return int(chosen)


def read_build() -> Build:
    """The build that the command line and conda-build's variables describe."""
    parser = argparse.ArgumentParser()
    parser.add_argument("--cuda", required=True, metavar="VERSION")
    parser.add_argument("--cudnn", required=True, metavar="VERSION", help="7.5 takes 7.5.0 and 7.5.1")
    parser.add_argument("--architectures", required=True, help='such as "3.0 6.1"')
    parser.add_argument("--cuda-min", default="none", metavar="VERSION", help="the toolkit's oldest update")
    parser.add_argument("--xcode", required=True, nargs=2, metavar=("OLDEST", "NEWEST"))
    arguments = parser.parse_args()
    return Build(
        cuda=arguments.cuda,
        cudnn=arguments.cudnn,
        architectures=re.sub("[,;]", " ", arguments.architectures).split(),
        xcode_min=arguments.xcode[0],
        xcode_max=arguments.xcode[1],
        version=from_conda_build("PKG_VERSION"),
        python_version=from_conda_build("PY_VER"),
        prefix=from_conda_build("PREFIX"),
        build_prefix=from_conda_build("BUILD_PREFIX"),
        source=os.path.realpath(from_conda_build("SRC_DIR")),
        recipe=from_conda_build("RECIPE_DIR"),
        jobs=_jobs(),
        cuda_min=None if arguments.cuda_min.lower() == "none" else arguments.cuda_min,
    )


def clean_environment(programs: Sequence[str] = (), sdk: Optional[str] = None) -> Dict[str, str]:
    """An environment with the folders `programs` on PATH, and nothing else that could steer a build.

    A stray CUDA_PATH, USE_STATIC_CUDNN, TF_NCCL_VERSION or CFLAGS would change the result in silence.
    When Apple's compiler picks an SDK by itself, it puts /usr/local/include before every -isystem folder, so
    Homebrew's protobuf or OpenSSL would replace the build's own. Told to use the same `sdk`, it does not.
    """
    return {
        **({"SDKROOT": sdk} if sdk else {}),
        **{name: os.environ[name] for name in _INHERITED if os.environ.get(name)},
        "PATH": os.pathsep.join([*programs, *SYSTEM_PATH]),
        # In the C locale, Python 3.6 reads source files as ASCII.
        "LANG": "en_US.UTF-8",
        "PYTHONNOUSERSITE": "1",
    }


def step(title: str) -> None:
    print("==> " + title, flush=True)


def warn(message: str) -> None:
    print("warning: " + message, flush=True)


def call(command: Sequence[str], folder: str, environment: Dict[str, str], what: str, fix: str) -> None:
    """Run a command with its output in the log and nothing to read, so that no prompt can hang it."""
    # It inherits the lock on a kept compile, so that no second compile starts beside one that outlives us.
    process = subprocess.Popen(
        command, cwd=folder, env=environment, stdin=subprocess.DEVNULL, close_fds=False
    )
    try:
        status = process.wait()
    except KeyboardInterrupt:
        # The command got Ctrl-C too. Killed now, Bazel would leave its compilers running.
        process.wait()
        raise MacgpuError(f"{what} was interrupted.") from None
    if status:
        ending = f"was ended by signal {-status}" if status < 0 else f"failed with exit status {status}"
        raise MacgpuError(f"{what} {ending}.", fix)


class Output(NamedTuple):
    ok: bool
    text: str


def capture(command: Sequence[str], folder: str, environment: Dict[str, str]) -> Output:
    """Run a quick command, which need not exist, and return all that it printed."""
    try:
        result = subprocess.run(
            command,
            cwd=folder,
            env=environment,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
        )
    except OSError as error:
        return Output(False, f"{command[0]}: {error.strerror}")
    return Output(result.returncode == 0, result.stdout.decode("ascii", "ignore").strip())


def only_wheel(folder: str) -> str:
    names = [name for name in os.listdir(folder) if name.endswith(".whl")] if os.path.isdir(folder) else []
    if len(names) != 1:
        raise MacgpuError(f"The build left {len(names)} wheels in {folder}, not one.", "Read the log above.")
    return os.path.join(folder, names[0])
