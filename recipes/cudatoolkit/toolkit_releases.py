"""NVIDIA's toolkit installers for macOS."""

from typing import NamedTuple

from macgpu_error import MacgpuError
from nvidia_files import download, mirror_setting

_BY_HAND = "Download it with a browser, and pass --toolkit PATH (MACGPU_TOOLKIT=PATH for plain conda-build)."


class Release(NamedTuple):
    version: str
    url: str
    sha256: str


# The one release of each toolkit that is packaged. Before 10.1.243, cuSPARSE has the same file name but lacks
# functions that PyTorch 1.7 imports. The addresses are those in Numba's and Julia's recipes, and the
# checksums are from the history of Homebrew's cask.
RELEASES = {
    "8.0": Release(
        "8.0.61",
        "https://developer.nvidia.com/compute/cuda/8.0/Prod2/local_installers/cuda_8.0.61_mac-dmg",
        "b70a193cbe0a798d7363abab88ab5190409d237d7e13bf8682682fbbeac01847",
    ),
    "10.0": Release(
        "10.0.130",
        "https://developer.nvidia.com/compute/cuda/10.0/Prod/local_installers/cuda_10.0.130_mac",
        "4f76261ed46d0d08a597117b8cacba58824b8bb1e1d852745658ac873aae5c8e",
    ),
    "10.1": Release(
        "10.1.243",
        "http://developer.download.nvidia.com/compute/cuda/10.1/Prod/local_installers/cuda_10.1.243_mac.dmg",
        "432a2f07a793f21320edc5d10e7f68a8e4e89465c31e1696290bdb0ca7c8c997",
    ),
}


def download_image(cuda: str, folder: str) -> str:
    """Download an installer from NVIDIA, or from a mirror that has it under the same file name."""
    if cuda not in RELEASES:
        raise MacgpuError(f"No installer is on record for CUDA {cuda}.", "Set MACGPU_NVIDIA_FILES=0.")
    release = RELEASES[cuda]
    place, _, name = release.url.rpartition("/")
    url = f"{mirror_setting('MACGPU_TOOLKIT_MIRROR', _BY_HAND) or place}/{name}"
    return download(url, release.sha256, folder, _BY_HAND)
