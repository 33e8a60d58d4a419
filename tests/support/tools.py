"""The real programs that tests use, installed from conda-forge on first use."""

from macgpu.tools import toolchain
from macgpu.tools.environments import ensure_environment
from support.host import require_user_namespaces

ENVIRONMENTS = {
    "7zip": ["7zip"],
    "actionlint": ["actionlint"],
    "bubblewrap": ["bubblewrap"],
    "cmake-3.14": ["cmake=3.14"],
    "conda-4.5": ["conda=4.5.12", "python=3.6"],
    "conda-4.8": ["conda=4.8.3", "python=3.7", "tqdm"],  # conda imports it, and does not ask for it.
    "conda-4.9": ["conda=4.9.2", "python=3.8"],
    "conda-build": toolchain.CONDA_BUILD,
    "llvm": ["clang-19", "lld=19", "llvm-tools=19"],  # `clang` would bring 700 MB of Linux's libraries.
    "make": ["make"],
    "micromamba": ["micromamba=2.9.0"],
    "micromamba-2.5": ["micromamba=2.5.0"],
    "minio": ["minio-server"],
    "nginx": ["nginx"],
    "openssh": ["openssh"],
    "pixi": ["pixi=0.69.0"],
    "python-2.7": ["python=2.7"],
    "python-3.6": ["python=3.6", "pip"],
    "python-3.7": ["python=3.7"],
    "python-3.8": ["python=3.8"],
    "rclone": ["rclone"],
    "rclone-1.63": ["rclone=1.63.1"],
    "shellcheck": ["shellcheck"],
}


def prefix(environment):
    if environment == "bubblewrap":
        require_user_namespaces()
    return ensure_environment(environment, ENVIRONMENTS[environment])


def tool(environment, program=None):
    """The path of a program, such as tool("llvm", "llvm-otool") or tool("shellcheck")."""
    return prefix(environment) / "bin" / (program or environment)
