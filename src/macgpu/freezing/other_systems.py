"""Packages that exported environments list, and that an environment on a Mac has no use for."""

from fnmatch import fnmatchcase

# Linux-only packages need not be complete here, since conda-forge's linux-64 index is asked too.
_NAMES = {
    "exists only for Linux": (
        *("_libgcc_mutex", "_sysroot_linux-*", "*_linux-64", "libgcc-ng", "libgfortran-ng", "libgomp"),
        *("libnsl", "libstdcxx*", "nccl", "magma-cuda*"),
    ),
    "exists only for Windows": (
        *("icc_rt", "m2-*", "m2w64-*", "msys2-*", "pywin32*", "pywinpty", "ucrt", "vc", "vc14_runtime"),
        *("vs20??_runtime", "win_*", "wincertstore", "winpty"),
    ),
    "exists only in Anaconda's or PyTorch's own channels": (
        *("_anaconda_*", "_ipyw_jlab_nb_ext_conf", "_*_select", "_*_mutex", "anaconda", "anaconda-*"),
        *("conda-env", "intel-openmp", "keras-base", "mkl_fft", "mkl_random", "mkl-service"),
        *("navigator-updater", "ninja-base", "numpy-base", "pytorch-mutex"),
    ),
}
LINUX_ONLY = next(iter(_NAMES))


def known_elsewhere(name: str) -> str:
    """Why conda-forge has no usable Mac build of a package, if it is one of the usual ones."""
    return next((why for why, names in _NAMES.items() if any(fnmatchcase(name, each) for each in names)), "")
