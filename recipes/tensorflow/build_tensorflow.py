"""Compile TensorFlow 1.12 with CUDA and cuDNN, and install it into conda-build's prefix."""

import os
import shutil
from typing import Dict, List

import bazel_setup
from compiled_build import (
    DRIVER_FRAMEWORKS,
    HEADER_PADDING,
    Build,
    call,
    clean_environment,
    from_conda_build,
    only_wheel,
    read_build,
    step,
)
from cuda_result import require_cuda
from cudnn_files import sha256_of
from entry_point import run
from folder_settings import kept_file, kept_sources
from gpu_pins import write_pins
from kept_compile import KeptCompile, compiles_folder, digest, remove
from macgpu_error import MacgpuError
from preflight import CompileTools, Needs, preflight, run_trials
from relink import relink
from source_edits import SourceEdit, apply_edits, effects, recipe_edits
from wheel_install import install_wheel

# Apple's clang, under the name that TensorFlow expects.
HOST_COMPILER = "/usr/bin/gcc"
# The oldest CPU of the 2010 Mac Pro. The default, native, would crash on any Mac older than the builder.
CPU_FLAGS = "-march=nehalem"
TARGET = "tensorflow/tools/pip_package:build_pip_package"
SETTINGS_FILE = ".tf_configure.bazelrc"

LEFT_OUT = [
    # The tensorboard package installs its own.
    "bin/tensorboard",
    # A launcher that works only inside Bazel's output. bin/tflite_convert is the real one.
    "tensorflow/aux-bin/*",
    # Built for protobuf's Python package, and swept up with its headers.
    "tensorflow/include/*.so",
]
# A package that needs a name which pip does not know would bring another build over this one.
PIP_NAMES = ["tensorflow", "tensorflow-gpu", "tensorflow-cpu"]
# These open CUPTI by name when a session is traced.
OPENS_CUDA = ["libtensorflow_framework.so", "_pywrap_tensorflow_internal.so"]


def unpack_kept_sources(folder: str) -> None:
    """Lay out the files of MACGPU_SOURCES as conda-build lays out the recipe's `source` section."""
    sources = kept_sources()
    tree, installer = (os.path.join(folder, name) for name in ("tensorflow", "bazel-installer"))
    if not sources or os.path.isdir(installer):  # `macgpu build` has conda-build unpack them, through a link.
        return
    archive = kept_file(sources, from_conda_build("TENSORFLOW_SHA256"), "TensorFlow's source")
    bazel = kept_file(sources, from_conda_build("BAZEL_SHA256"), "Bazel's installer")
    os.makedirs(tree, exist_ok=True)
    command = ["tar", "-xzf", archive, "--strip-components=1", "--no-same-owner"]
    call(command, tree, clean_environment(), "Unpacking TensorFlow", "Check that the disk is not full.")
    os.makedirs(installer)
    shutil.copy(bazel, installer)


def source_digest(folder: str) -> str:
    """Of all that conda-build has unpacked: TensorFlow, and Bazel's installer."""
    walks = (os.walk(os.path.join(folder, name)) for name in ("tensorflow", "bazel-installer"))
    paths = sorted(
        os.path.join(parent, name) for walk in walks for parent, _, names in walk for name in names
    )
    return digest(
        [[os.path.relpath(path, folder), sha256_of(path)] for path in paths if os.path.isfile(path)]
    )


def prepare_tree(build: Build, kept: KeptCompile, edits: List[SourceEdit]) -> None:
    """Make the tree, or bring that of the last attempt up to date."""
    kept.lay_out()
    if not kept.is_done("source"):
        for folder in (kept.tree, kept.originals):
            remove(folder)
        shutil.copytree(os.path.join(build.source, "tensorflow"), kept.tree, symlinks=True)
        kept.mark_done("source")
    step("Editing the source")
    apply_edits(edits, kept.tree, kept.originals)
    for path in (kept.path("bin"), kept.path("wheels"), os.path.join(kept.tree, SETTINGS_FILE)):
        remove(path)
    os.makedirs(kept.path("home"), exist_ok=True)
    bazel_setup.install_bazel(
        os.path.join(build.source, "bazel-installer"), kept.path("bin"), kept.path("output")
    )


def bazel_environment(kept: KeptCompile, machine: CompileTools) -> Dict[str, str]:
    # Bazel runs every action again when DEVELOPER_DIR appears or goes, so it is always set. macgpu 0.1.0
    # set it only where an Xcode was chosen, and a compile that began that way continues that way.
    if not kept.is_done("source"):
        kept.mark_done("xcode")
    return {
        # The compiler's wrapper starts with `env python`.
        **clean_environment([kept.path("bin"), os.path.dirname(kept.python)], machine.sdk),
        **({"DEVELOPER_DIR": machine.developer_folder} if kept.is_done("xcode") else {}),
        # A home of its own keeps ~/.bazelrc out of the package.
        "HOME": kept.path("home"),
        # Bazel sets up its own toolchain although CUDA's replaces it. The one for Xcode ignores
        # DEVELOPER_DIR, and stops the build if an Xcode is installed but not selected.
        "BAZEL_USE_CPP_ONLY_TOOLCHAIN": "1",
    }


def answers(build: Build, kept: KeptCompile) -> Dict[str, str]:
    """An answer for every question that configure asks on a Mac."""
    return {
        "PYTHON_BIN_PATH": kept.python,
        "PYTHON_LIB_PATH": os.path.join(kept.prefix, "lib", "python" + build.python_version, "site-packages"),
        "TF_NEED_IGNITE": "0",
        "TF_ENABLE_XLA": "0",
        "TF_NEED_OPENCL_SYCL": "0",
        "TF_NEED_ROCM": "0",
        "TF_NEED_CUDA": "1",
        "TF_CUDA_VERSION": build.cuda,
        "CUDA_TOOLKIT_PATH": kept.view,
        "TF_CUDNN_VERSION": build.cudnn.split(".")[0],
        "CUDNN_INSTALL_PATH": kept.view,
        "TF_CUDA_COMPUTE_CAPABILITIES": ",".join(build.architectures),
        "TF_CUDA_CLANG": "0",
        "GCC_HOST_COMPILER_PATH": HOST_COMPILER,
        "TF_NEED_MPI": "0",
        "CC_OPT_FLAGS": CPU_FLAGS,
        "TF_SET_ANDROID_WORKSPACE": "0",
    }


def configure(build: Build, kept: KeptCompile, environment: Dict[str, str]) -> None:
    step("Configuring")
    fix = "Read the last lines of the log above."
    call(
        [kept.python, "configure.py"],
        kept.tree,
        {**environment, **answers(build, kept)},
        "TensorFlow's configure",
        fix,
    )

    # configure exits 0 when it dislikes Bazel, and takes the default for a question with no answer.
    written = os.path.join(kept.tree, SETTINGS_FILE)
    if not os.path.exists(written):
        raise MacgpuError("TensorFlow's configure stopped before it wrote a configuration.", fix)
    with open(written, encoding="utf-8") as file:
        settings = file.read()
    for wanted in ("build --config=cuda\n", "--copt=" + CPU_FLAGS, ",".join(build.architectures)):
        if wanted not in settings:
            raise MacgpuError(f"TensorFlow's configure did not write {wanted.strip()} into {written}.", fix)


def bazel_options(kept: KeptCompile) -> List[str]:
    """Those that decide the binaries. configure has already added --config=cuda."""
    options = [
        "--config=opt",
        "--define=grpc_no_ares=true",
        # Otherwise TensorFlow is compiled a second time, just to generate its Python API.
        "--distinct_host_configuration=false",
        "--action_env=PATH",
        # The build imports TensorFlow, and Python finds the user's own packages even with HOME unset.
        "--action_env=PYTHONNOUSERSITE",
    ]
    # The build runs programs that it has linked to CUDA, and SIP keeps DYLD_LIBRARY_PATH from them.
    folders = [os.path.join(kept.view, "lib"), os.path.join(kept.view, "extras", "CUPTI", "lib")]
    for flag in [*("-Wl,-rpath," + folder for folder in folders), HEADER_PADDING, DRIVER_FRAMEWORKS]:
        options += ["--linkopt=" + flag, "--host_linkopt=" + flag]
    return options


def compile_wheel(build: Build, kept: KeptCompile, environment: Dict[str, str], downloads: List[str]) -> str:
    # --batch leaves no server running afterwards. With --keep_going, one run lists every file that fails.
    command = ["bazel", "--batch", "build", *bazel_options(kept), "--keep_going", f"--jobs={build.jobs}"]
    command += ["--verbose_failures", "--color=no", "--curses=no"]
    command += ["--action_env=" + name for name in ("DEVELOPER_DIR", "SDKROOT") if name in environment]
    command += ["--distdir=" + folder for folder in downloads]

    step("Downloading TensorFlow's dependencies")
    fix = (
        "If a download failed, run `macgpu sources` to check them all. If you find the file elsewhere, "
        "put it in a folder under the same name, and set MACGPU_BAZEL_DISTDIR to that folder. "
        "Otherwise give this log to `macgpu explain`."
    )
    call([*command, "--nobuild", "//" + TARGET], kept.tree, environment, "Bazel's preparation", fix)

    step(f"Compiling TensorFlow {build.version} with {build.jobs} jobs. This takes hours.")
    fix = (
        "Give this log to `macgpu explain`. If memory ran out, set MACGPU_JOBS lower. "
        "The next attempt continues where this one stopped."
    )
    call([*command, "//" + TARGET], kept.tree, environment, "Bazel's build", fix)

    packer = os.path.join(kept.tree, "bazel-bin", TARGET.replace(":", "/"))
    call(
        [packer, kept.path("wheels")],
        kept.tree,
        environment,
        "build_pip_package",
        "Read the last lines of the log above.",
    )
    return only_wheel(kept.path("wheels"))


def main() -> None:
    build = read_build()
    edits, downloads = recipe_edits(build.recipe), bazel_setup.download_folders()
    root = bazel_setup.cache_folder() or compiles_folder()
    toolkit_files = ["lib/libcudart_static.a", "nvvm/libdevice", "extras/CUPTI/include/cupti.h"]
    needs = Needs("TensorFlow", HOST_COMPILER, [], toolkit_files, [build.source, root])
    machine = preflight(build, needs)
    unpack_kept_sources(build.source)

    with KeptCompile(root, "tensorflow", build, machine, source_digest(build.source)) as kept:
        settings = [answers(build, kept), bazel_options(kept), effects(edits)]
        wheel = kept.finished_wheel(settings)
        if not wheel:
            run_trials(build, needs)
            environment = bazel_environment(kept, machine)
            prepare_tree(build, kept, edits)
            configure(build, kept, environment)
            wheel = compile_wheel(build, kept, environment, downloads)
        step("Installing")
        files = install_wheel(wheel, build.prefix, build.python_version, LEFT_OUT, PIP_NAMES)
        require_cuda("TensorFlow", files, build.cuda, machine.cudnn.version[0])
        kept.keep_wheel(wheel, settings)
    write_pins(build.prefix, from_conda_build("PKG_NAME"))
    relink(build.prefix, files, build.cuda, OPENS_CUDA)


if __name__ == "__main__":
    run(main)
