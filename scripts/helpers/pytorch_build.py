"""What the PyTorch recipes share: most switches, a tree that make can take up again, and the install."""

import glob
import os
import re
import shutil
from pathlib import Path
from typing import Any, Dict, List

import cuda_toolkit
from compiled_build import (
    DRIVER_FRAMEWORKS,
    HEADER_PADDING,
    Build,
    call,
    capture,
    clean_environment,
    from_conda_build,
    only_wheel,
    step,
)
from cuda_result import require_cuda
from cut_files import remove_cut_files
from git_source import GitSource, add_submodules, fetch_tree, make_placeholders, missing_submodules
from gpu_pins import write_pins
from kept_compile import KeptCompile, remove
from macgpu_error import MacgpuError
from preflight import CompileTools
from source_edits import SourceEdit, apply_edits, recipe_edits
from wheel_install import install_wheel

# nvcc accepts only Apple's clang.
CLANG = "/usr/bin/clang"
# For setup.py's own extensions. Python's link line would give them conda's libc++, and CMake's libraries
# have Apple's.
BUNDLE_LINKER = [CLANG, "-bundle", "-undefined", "dynamic_lookup", DRIVER_FRAMEWORKS]
# Compress the device code, as the official CUDA builds do.
COMPRESS_GPU_CODE = ["-Xfatbin", "-compress-all"]
TOOLKIT_FILES = ["lib/libnvrtc.dylib", "lib/libnvToolsExt.dylib"]

_CUDA_CONFIG = "/ATen/cuda/CUDAConfig.h"
_IMPORT_NUMPY = """
try:
    import numpy
except ImportError as error:
    raise SystemExit(error)
"""


def common_switches(build: Build, kept: KeptCompile) -> Dict[str, str]:
    """PyTorch's build is steered by environment variables alone."""
    return {
        # The tree calls itself an alpha. A number above 1 would add .postN.
        "PYTORCH_BUILD_VERSION": build.version,
        "PYTORCH_BUILD_NUMBER": "1",
        "CC": CLANG,
        "CXX": CLANG + "++",
        "CUDAHOSTCXX": CLANG,
        "LDSHARED": " ".join(BUNDLE_LINKER),
        # No rpath here: CMake adds CUDA's as it installs, and fails on a duplicate.
        "LDFLAGS": HEADER_PADDING,
        "CMAKE_PREFIX_PATH": kept.prefix,
        "CUDA_HOME": kept.view,
        "TORCH_CUDA_ARCH_LIST": ";".join(build.architectures),
    }


def read_edits(build: Build) -> List[SourceEdit]:
    capabilities = [tuple(map(int, architecture.split("."))) for architecture in build.architectures]
    return recipe_edits(build.recipe, CAPABILITIES=repr(capabilities))


def environment(
    build: Build, machine: CompileTools, kept: KeptCompile, switches: Dict[str, str]
) -> Dict[str, str]:
    programs = [os.path.join(root, "bin") for root in (kept.prefix, kept.build_prefix, kept.view)]
    # With -k, make goes on after an error, and one run lists every file that it can reach and that fails.
    pace = {"MAX_JOBS": str(build.jobs), "MAKEFLAGS": "-k"}
    return {**clean_environment(programs, machine.sdk), **switches, **pace}


def prepare_tree(
    kept: KeptCompile, source: GitSource, edits: List[SourceEdit], variables: Dict[str, str]
) -> None:
    """Make the tree, or bring that of the last attempt up to date."""
    kept.lay_out()
    _check_numpy(kept, variables)
    if not kept.is_done("source"):
        remove(kept.originals)
        fetch_tree(source, kept.tree)
        kept.mark_done("source")
    missing = missing_submodules(source, kept.tree)
    if missing:
        forget_configuration(kept)
        add_submodules(source, kept.tree, missing)
    make_placeholders(source, kept.tree)
    step("Editing the source")
    apply_edits(edits, kept.tree, kept.originals)
    # distutils goes by dates alone, and does little: its part starts anew each time.
    for pattern in ("dist", "build/lib.*", "build/temp.*", "build/bdist.*"):
        _remove_all(kept, pattern)
    remove_cut_files(os.path.join(kept.tree, "build"))


def _check_numpy(kept: KeptCompile, variables: Dict[str, str]) -> None:
    """When NumPy is there but does not load, setup.py goes on without it."""
    result = capture([kept.python, "-B", "-c", _IMPORT_NUMPY], kept.folder, variables)
    if not result.ok:
        print(result.text, flush=True)
        raise MacgpuError(
            "The build's Python cannot import NumPy, so PyTorch would lack from_numpy() and .numpy().",
            "The lines above name a package. Pin it to an older version in the recipe's host requirements.",
        )


def _remove_all(kept: KeptCompile, pattern: str) -> None:
    for path in glob.glob(os.path.join(glob.escape(kept.tree), pattern), recursive=True):
        remove(path)


def forget_configuration(kept: KeptCompile) -> None:
    """CMake keeps its first answers. Configured anew, it compiles again only what gets other flags."""
    kept.mark_undone("configure")
    for pattern in ("build/CMakeCache.txt", "build/Makefile", "torch/lib/**/*.dylib"):
        _remove_all(kept, pattern)


def compile_wheel(build: Build, kept: KeptCompile, variables: Dict[str, str]) -> str:
    step(f"Compiling PyTorch {build.version} with {build.jobs} jobs. This takes hours.")
    fix = (
        "Give this log to `macgpu explain`. If memory ran out, set MACGPU_JOBS lower. "
        "The next attempt continues where this one stopped."
    )
    call([kept.python, "setup.py", "bdist_wheel"], kept.tree, variables, "PyTorch's setup.py", fix)
    return only_wheel(os.path.join(kept.tree, "dist"))


def require_features(files: List[str], features: Dict[str, List[str]]) -> None:
    """`features` is {name: [a header's path, the definition that it must hold]}.

    The links alone do not tell: Caffe2's half of the library can link what ATen goes without.
    """
    for feature, (header, definition) in features.items():
        texts = (Path(path).read_text("latin-1") for path in files if path.endswith(header))
        if not any(f"#define {definition}" in text for text in texts):
            raise MacgpuError(
                f"PyTorch was built without {feature}: {os.path.basename(header)} lacks {definition}.",
                f"Look for the first mention of {feature} in the log above, and report it to macgpu.",
            )


def install(
    build: Build, kept: KeptCompile, wheel: str, features: Dict[str, List[str]], settings: Any
) -> List[str]:
    """Install the wheel with its license, pins and link scripts, keep it, and return its files."""
    step("Installing")
    files = install_wheel(wheel, build.prefix, build.python_version)
    require_cuda("PyTorch", files, build.cuda, kept.cudnn.version[0])
    require_features(files, {"cuDNN": [_CUDA_CONFIG, "AT_CUDNN_ENABLED() 1"], **features})
    kept.keep_wheel(wheel, settings)

    # The CMake files for C++ users name their libraries by the paths that the compile saw.
    # ATenConfig.cmake also names folders of the source, whose headers are installed.
    headers = next(name for name in files if name.endswith(_CUDA_CONFIG))[: -len(_CUDA_CONFIG)]
    places = {kept.view: cuda_toolkit.toolkit_root(build.cuda), kept.prefix: build.prefix}
    for path in (Path(name) for name in files if name.endswith(".cmake")):
        text = re.sub(
            re.escape(kept.tree) + r'(/[^\s";)]*)?', lambda _: headers, os.fsdecode(path.read_bytes())
        )
        for seen, real in places.items():
            text = text.replace(seen, real)
        path.write_bytes(os.fsencode(text))
    write_pins(build.prefix, from_conda_build("PKG_NAME"))
    for name in ("LICENSE", "NOTICE"):
        shutil.copy(os.path.join(kept.tree, name), build.source)
    for action, script in (("post-link", "link-nvrtc.sh"), ("pre-unlink", "unlink-nvrtc.sh")):
        text = Path(__file__).with_name(script).read_text().replace("@CUDA_VERSION@", build.cuda)
        Path(build.prefix, "bin", f".{from_conda_build('PKG_NAME')}-{action}.sh").write_text(text)
    return files
