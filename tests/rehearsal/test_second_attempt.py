"""What a mistake costs, counted in runs of the stand-in compiler. Every attempt has new folders and dates.

tests/runner/test_second_attempt.py counts the same under `macgpu build`, on the Mac and over SSH.
"""

import io
import os
import re
import signal
import stat
import sys
from dataclasses import dataclass

import psutil
import pytest

from macgpu_doctor.explain import explain_stream
from support.cli import REPOSITORY
from support.direct_build import errors, ready_build
from support.hosting import wait_for
from support.packages import index_folder, make_package
from support.standins import nvidia, sources

pytestmark = pytest.mark.slow


@dataclass
class Tree:
    """The stand-in source of one recipe."""

    slowest: str
    other_kernels: list[str]
    host_files: list[str]
    commit: str | None = None

    @property
    def kernels(self):
        return names(self.slowest, *self.other_kernels)

    @property
    def everything(self):
        return names(self.slowest, *self.other_kernels, *self.host_files)


TREES = {
    "pytorch": Tree(
        "aten/src/THC/THCTensorMath.cu",
        ["aten/src/THC/THCTensorCopy.cu"],
        ["aten/src/ATen/Context.cpp"],
        sources.PYTORCH_COMMIT,
    ),
    "pytorch-1.7": Tree(
        "aten/src/THC/THCTensorMath.cu",
        ["aten/src/THC/generic/THCTensorMasked.cu", "aten/src/ATen/native/cuda/BatchLinearAlgebraLib.cu"],
        ["torch/csrc/jit/codegen/cuda/kernel_cache.cpp", "torch/csrc/jit/codegen/cuda/instrumentation.cpp"],
        sources.PYTORCH_17_COMMIT,
    ),
    "tensorflow": Tree(
        "tensorflow/core/kernels/depthwise_conv_op_gpu.cu.cc",
        ["tensorflow/core/kernels/concat_lib_gpu_impl.cu.cc", "tensorflow/core/kernels/split_lib_gpu.cu.cc"],
        ["tensorflow/stream_executor/cuda/cuda_diagnostics.cc"],
    ),
}


def names(*paths):
    return sorted(map(os.path.basename, paths))


@pytest.fixture(params=TREES)
def recipe(request):
    return request.param


@pytest.fixture
def tree(recipe):
    return TREES[recipe]


@pytest.fixture
def build(recipe, tmp_path):
    return ready_build(tmp_path, recipe)


def compiled(build):
    """Since the last call, and without the preflight's own small kernel."""
    return [name for name in build.mac.take_compiled() if not name.startswith("kernel.cu")]


def next_attempt(build, **variables):
    """The files that one more attempt compiles on its way to success."""
    build.mac.take_compiled()
    build.again().succeed(**variables)
    return compiled(build)


def test_a_finished_compile_is_kept_in_private_until_fresh_discards_it(build, tree):
    build.change(
        "shared/relink.py", "def relink(", "def relink(*_, **__):\n    raise SystemExit(9)\n\n\ndef whole("
    )
    assert build.run().returncode == 9
    assert compiled(build) == tree.everything
    assert stat.S_IMODE(build.mac.path(f"/var/tmp/macgpu-{os.getuid()}").stat().st_mode) == 0o700
    assert [path.name for path in build.mac.home.iterdir()] == ["miniforge3"]

    build.change("shared/relink.py", "def whole(", "def relink(")
    build.change("source_edits.ini", "why = ", "why = In other words: ")
    build.mac.set_free_space(1)
    log = build.again().succeed(MACGPU_JOBS=2)
    assert build.mac.take_compiled() == []
    assert "Taking the finished compile" in log

    build.mac.set_free_space(200)
    assert next_attempt(build, MACGPU_FRESH=1) == tree.everything


def test_under_conda_build_a_failure_in_packaging_a_new_pin_and_a_bump_start_no_compiler(
    build, recipe, tree, tmp_path
):
    mac, stack = build.mac, build.environment
    for name, key in (("cudatoolkit-mac", "cuda_version"), ("cudnn-mac", "cudnn_version")):
        tag = "cuda" + stack["cuda_version"].replace(".", "")
        make_package(mac.dependencies / "osx-64", name, stack[key], tag + "_0")
    index_folder(mac.dependencies)
    variant = [word for path in REPOSITORY.glob(f"variants/{recipe}.yaml") for word in ("-m", path)]
    command = ["conda", "build", build.recipe, *variant, "--croot", tmp_path / "croot"]

    build.change("meta.yaml", "LICENSE", "NO-SUCH-LICENSE")
    first = mac.run(*command, cwd=REPOSITORY)
    assert first.returncode == 1 and "NO-SUCH-LICENSE" in first.stdout, first.stdout
    assert compiled(build) == tree.everything

    build.change("meta.yaml", "NO-SUCH-LICENSE", "LICENSE")
    build.change("meta.yaml", "set build_number = ", "set build_number = 7")
    build.change("meta.yaml", "  run:\n", "  run:\n    - astor >=0.8\n")
    second = mac.run(*command, cwd=REPOSITORY)
    assert second.returncode == 0, second.stdout
    assert mac.take_compiled() == []
    assert len(list(tmp_path.glob("croot/osx-64/*_7?.conda"))) == 1


def test_one_run_lists_every_failing_file_and_the_next_compiles_only_those(build, tree):
    broken = [tree.other_kernels[0], tree.host_files[0]]
    for path in broken:
        build.add_edit(path, r"\Z", "static int late = UNDECLARED;")
    log = build.fail(MACGPU_JOBS=1)
    assert compiled(build) == tree.everything
    said = [finding.message for finding in explain_stream(io.BytesIO(log.encode())).findings]
    assert any(all(name in message for name in names(*broken)) for message in said), said

    build.change("source_edits.ini", "UNDECLARED", "0")
    assert next_attempt(build) == names(*broken)


def test_a_changed_edit_or_switch_compiles_what_depends_on_it(build, tree):
    build.succeed()

    build.add_edit("kernels.h", r"\Z", "typedef int added;")
    assert next_attempt(build) == tree.kernels
    build.drop_edit("kernels.h")
    assert next_attempt(build) == []  # The first wheel is still there.

    # Bazel gives the list to every action, as a variable.
    reached = tree.kernels if tree.commit else tree.everything
    assert next_attempt(build, cuda_architectures="3.0 6.1") == reached
    script = "shared/pytorch_build.py" if tree.commit else "build_tensorflow.py"
    switch = '"LDFLAGS": HEADER_PADDING' if tree.commit else '"--define=grpc_no_ares=true"'
    build.change(
        script, switch, switch + ' + " -Wl,-dead_strip"' if tree.commit else switch + ', "--define=a=b"'
    )
    assert "Taking the finished compile" not in build.again().succeed()


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGKILL], ids=["ctrl-c", "kill-9-or-restart"])
def test_a_compile_that_was_cut_off_goes_on_with_the_file_that_was_half_written(build, tree, ending):
    with build.start_and_hold(MACGPU_JOBS=1) as process:
        os.killpg(process.pid, ending)
        log = process.stdout.read()
    assert process.returncode != 0 and "Traceback" not in log, log
    build.mac.hold_compile().touch()

    assert next_attempt(build) == names(tree.slowest)


def test_no_second_compile_starts_beside_one_that_has_outlived_its_build(build):
    with build.start_and_hold() as process:
        try:
            children = psutil.Process(process.pid).children(recursive=True)
            next(child for child in children if "--architectures" in child.cmdline()).kill()
            wait_for(lambda: process.poll() is not None)
            (problem,) = errors(build.fail())
        finally:
            os.killpg(process.pid, signal.SIGKILL)
    assert problem.startswith("error: Another build is using /var/tmp/macgpu-")


def other_source(build, tree):
    if tree.commit:
        build.mac.add_commit("2" * 40, like=tree.commit)
        build.change("git_source.ini", tree.commit, "2" * 40)
    else:
        build.mac.publish_tensorflow(sources.tensorflow_tree(build.mac.wheels["tensorflow"]) | {"NEW": ""})


def other_toolkit(build, tree):
    nvidia.install_toolkit(build.mac, build.environment["cuda_version"] + ".999")


def other_cudnn(build, tree):
    with build.mac.path("/usr/local/cuda/lib/libcudnn.7.dylib").open("ab") as library:
        library.write(b"\0")


def other_xcode(build, tree):
    older = "9.4.1" if build.environment["xcode_max"] == "10.1" else "9.2"
    build.environment["DEVELOPER_DIR"] = build.mac.install_xcode(older)


def other_package(name):
    return lambda build, tree: build.rebuilt.add(name)


KEY = {
    "source": other_source,
    "toolkit": other_toolkit,
    "cuDNN": other_cudnn,
    "Xcode": other_xcode,
    "python": other_package("python"),
    "numpy": other_package("numpy"),
}


def test_nothing_is_reused_across_a_change_to_any_part_of_the_key(build, recipe, tree):
    build.succeed()
    for part, change in (KEY | ({"mkl": other_package("mkl")} if recipe == "pytorch" else {})).items():
        change(build, tree)
        build.mac.take_compiled()

        log = build.again().succeed()

        assert compiled(build) == tree.everything, part
        assert re.search(rf"(?m)^Not using \S+: it differs in {part}\.$", log), log


def test_clean_shows_the_size_of_a_kept_compile_and_frees_it(build, tree):
    build.succeed()
    clean = [sys.executable, "-m", "macgpu", "clean"]

    shown = build.mac.run(*clean, "--dry-run").stdout
    assert re.search(rf"(?m)^(?=.*{build.kept.name}).*\d [kM]i?B", shown), shown
    assert build.mac.run(*clean).returncode == 0
    assert build.mac.kept_compiles() == []
