"""Refuse a build that finished without CUDA or cuDNN, as both frameworks can with no error."""

import os
from typing import Sequence

from load_commands import read_image
from macgpu_error import MacgpuError

_FIX = "Look for the first mention of CUDA or cuDNN in the log above, and report it to macgpu."


def require_cuda(framework: str, files: Sequence[str], cuda: str, cudnn_major: int) -> None:
    """Judge the installed `files` by their load commands, which needs no GPU."""
    images = [image for image in map(read_image, files) if image]
    linked = {os.path.basename(name) for image in images for name in image.needs}
    runtimes = sorted(name for name in linked if name.startswith("libcudart."))
    if not runtimes:
        problem = "was built without CUDA: none of its libraries links libcudart"
    elif runtimes != [f"libcudart.{cuda}.dylib"]:
        problem = f"was to be built with CUDA {cuda}, but it links {' and '.join(runtimes)}"
    elif f"libcudnn.{cudnn_major}.dylib" not in linked:
        problem = f"was built without cuDNN: none of its libraries links libcudnn.{cudnn_major}.dylib"
    elif not any("__NV_CUDA" in image.segments for image in images):
        problem = "links CUDA, but none of its libraries holds code for a GPU"
    else:
        return
    raise MacgpuError(f"{framework} {problem}.", _FIX)
