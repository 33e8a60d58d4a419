"""What a mistake costs, counted in runs of the stand-in compiler. Every attempt has new folders and dates.

CMake and make are real. Bazel's cache is a stand-in, so TensorFlow's cases show only that its inputs stay.
tests/runner/test_second_attempt.py counts the same under `macgpu build`, on the Mac and over SSH.
"""

import hashlib
import io
import os
import re
import signal
import stat
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

import psutil
import pytest

from macgpu.formats.conda_package import read_info
from macgpu_doctor.explain import explain_stream
from support.cli import REPOSITORY
from support.direct_build import errors, ready_build
from support.hosting import wait_for
from support.standins import nvidia, sources
from support.standins.conda_build import SOURCES
from support.standins.dependencies import add_empty_runtime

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
        ["aten/src/ATen/Context.cpp", "c10/Allocator.cpp"],
        sources.PYTORCH_COMMIT,
    ),
    "pytorch-1.7": Tree(
        "aten/src/THC/THCTensorMath.cu",
        ["aten/src/THC/generic/THCTensorMasked.cu", "aten/src/ATen/native/cuda/BatchLinearAlgebraLib.cu"],
        [
            "torch/csrc/jit/codegen/cuda/kernel_cache.cpp",
            "torch/csrc/jit/codegen/cuda/instrumentation.cpp",
            "c10/Allocator.cpp",
        ],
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


def on(*recipes):
    """Run a test for these recipes. The others share the code that it tests, and are opt-in."""
    cases = [pytest.param(name, marks=[pytest.mark.optin] * (name not in recipes)) for name in TREES]
    return pytest.mark.parametrize("recipe", cases)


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


@on(*TREES)
def test_a_finished_compile_is_kept_in_private_until_fresh_discards_it(build, tree):
    build.change(
        "shared/relink.py", "def relink(", "def relink(*_, **__):\n    raise SystemExit(9)\n\n\ndef whole("
    )
    assert build.run().returncode == 9
    assert compiled(build) == tree.everything
    assert stat.S_IMODE(build.mac.path(f"/var/tmp/macgpu-{os.getuid()}").stat().st_mode) == 0o700
    assert sorted(os.listdir(build.mac.home)) == [".condarc", "miniforge3"]

    build.change("shared/relink.py", "def whole(", "def relink(")
    build.change("source_edits.ini", "why = ", "why = In other words: ")
    build.mac.set_free_space(1)
    log = build.again().succeed(MACGPU_JOBS=2)
    assert build.mac.take_compiled() == []
    assert "Taking the finished compile" in log

    if not tree.commit:  # The recipes share this, and TensorFlow's stand-in is the quickest.
        build.mac.set_free_space(200)
        assert next_attempt(build, MACGPU_FRESH=1) == tree.everything


def keep_tensorflows_sources(build, folder):
    """Fill the folder as `macgpu sources --to` does, and pin the recipe to the stand-in files."""
    for pinned, name in SOURCES.items():
        content = (build.mac.state / "sources" / name).read_bytes()
        sha256 = hashlib.sha256(content).hexdigest()
        build.change("meta.yaml", pinned, sha256)
        (folder / "files" / sha256).mkdir(parents=True)
        (folder / "files" / sha256 / name).write_bytes(content)
    return folder


@on("tensorflow")
def test_under_conda_build_a_failure_in_packaging_a_new_pin_a_bump_and_kept_sources_start_no_compiler(
    build, recipe, tree, tmp_path
):
    mac, stack = build.mac, build.environment
    add_empty_runtime(mac.dependencies, stack["cuda_version"], stack["cudnn_version"])
    variant = [word for path in REPOSITORY.glob(f"variants/{recipe}.yaml") for word in ("-m", path)]
    command = ["conda", "build", build.recipe, *variant, "--croot", tmp_path / "croot"]

    build.change("meta.yaml", "LICENSE", "NO-SUCH-LICENSE")
    first = mac.run(*command, cwd=REPOSITORY)
    assert first.returncode == 1 and "NO-SUCH-LICENSE" in first.stdout, first.stdout
    assert compiled(build) == tree.everything

    build.change("meta.yaml", "NO-SUCH-LICENSE", "LICENSE")
    build.change("meta.yaml", "set build_number = ", "set build_number = 7")
    build.change("meta.yaml", "  run:\n", "  run:\n    - astor >=0.8\n")
    private = tmp_path / "Ana_Lopez's sources"
    env = {} if tree.commit else {"MACGPU_SOURCES": keep_tensorflows_sources(build, private)}
    second = mac.run(*command, cwd=REPOSITORY, env=env)
    assert second.returncode == 0, second.stdout
    assert mac.take_compiled() == []
    (package,) = tmp_path.glob("croot/osx-64/*_7?.conda")
    info = read_info(package)
    assert [name for name, content in info.files.items() if b"Ana_Lopez" in content] == []
    assert f"condarc.d/{info.name}.yml" in info.paths and info.name in info.files["run_exports.json"].decode()


def break_files(build, *paths):
    for path in paths:
        build.add_edit(path, r"\Z", f"static int late = UNDECLARED_{Path(path).name.partition('.')[0]};")


def fix_file(build, path):
    build.change("source_edits.ini", f"UNDECLARED_{Path(path).name.partition('.')[0]}", "0")


def explained(log):
    return " ".join(finding.message for finding in explain_stream(io.BytesIO(log.encode())).findings)


@pytest.mark.parametrize("recipe", ["pytorch", pytest.param("pytorch-1.7", marks=pytest.mark.optin)])
def test_a_failing_host_file_hides_a_failing_kernel_until_the_next_run(build, tree):
    """make -k goes on with the other files of a library, but not with a library that links the failed one."""
    host_file, kernel = tree.host_files[0], tree.other_kernels[0]
    break_files(build, host_file, kernel)

    log = build.fail(MACGPU_JOBS=1)
    assert compiled(build) == names(*tree.host_files)
    assert Path(host_file).name in explained(log) and Path(kernel).name not in explained(log)

    fix_file(build, host_file)
    log = build.again().fail(MACGPU_JOBS=1)
    assert compiled(build) == sorted(names(host_file) + tree.kernels)
    assert Path(kernel).name in explained(log)

    fix_file(build, kernel)
    assert next_attempt(build) == names(kernel)


@pytest.mark.parametrize("recipe", ["tensorflow"])
def test_one_run_of_bazel_lists_every_failing_file_and_the_next_compiles_only_those(build, tree):
    broken = [tree.other_kernels[0], tree.host_files[0]]
    break_files(build, *broken)
    xcode = build.mac.install_xcode("9.4.1")
    build.mac.select_xcode(build.mac.install_xcode("10.1"))
    log = build.fail(MACGPU_JOBS=1)
    assert "Using Xcode 9.4.1" in log and compiled(build) == tree.everything
    assert all(name in explained(log) for name in names(*broken))

    for path in broken:
        fix_file(build, path)
    build.mac.select_xcode(xcode)  # The preflight no longer has to choose it.
    assert next_attempt(build) == names(*broken)


@pytest.mark.parametrize("recipe", ["pytorch"])
def test_a_cut_static_library_a_lost_mode_and_a_missing_submodule_cost_no_compile(build, tree):
    build.change("git_source.ini", "skip =", "skip =\n    third_party/gloo")
    build.change("git_source.ini", "placeholders =", "placeholders = third_party/gloo/CMakeLists.txt")
    build.mac.fail_compile("THCTensorMath.cu(12): error: made up")
    assert "error: made up" in build.fail()
    build.mac.fail_compile("")
    archive = build.kept / "pytorch/build/libc10.a"
    os.truncate(archive, archive.stat().st_size - 100)
    (build.kept / "host/bin/make").chmod(0o644)
    build.change("git_source.ini", "skip =\n    third_party/gloo", "skip =")

    assert next_attempt(build) == names(tree.slowest)
    assert (build.kept / "pytorch/third_party/gloo/CMakeLists.txt").read_text() == "project(live)\n"


@pytest.fixture(scope="module")
def last_release(tmp_path_factory):
    """The recipes of macgpu 0.1.0, from this repository's history."""
    folder = tmp_path_factory.mktemp("0.1.0")
    paths = ["recipes", "scripts/helpers", "src/macgpu_doctor"]
    archive = subprocess.run(["git", "archive", "6c570ff", *paths], cwd=REPOSITORY, capture_output=True)
    if archive.returncode:
        pytest.skip("This checkout lacks the commit of macgpu 0.1.0.")
    subprocess.run(["tar", "-xC", folder], input=archive.stdout, check=True)
    return folder / "recipes"


@on(*TREES)
def test_a_compile_that_macgpu_0_1_0_kept_is_continued(build, recipe, tree, last_release):
    """That release compiled with the Mac's own cuDNN. This one has packaged cuDNN and the toolkit."""
    build.environment["RECIPE_DIR"] = last_release / recipe
    build.add_edit("kernels.h", r"\Z", "")  # It changes no text, but rules out taking a finished wheel.
    if recipe == "pytorch-1.7":  # Its edit of this file was wrong, so it never got as far as the kernels.
        assert "format specifies type 'long long'" in build.fail()
        unfinished = sorted(["kernel_cache.cpp", *tree.kernels])
    else:
        build.succeed()
        unfinished = []
    folder = build.kept

    build.environment["RECIPE_DIR"] = build.recipe
    build.cudnn, build.full_toolkit = build.environment["cudnn_version"], True

    assert next_attempt(build) == unfinished
    assert build.kept == folder


@on("pytorch", "tensorflow")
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
    switch = '"CUDAHOSTCXX": CLANG' if tree.commit else '"--define=grpc_no_ares=true"'
    build.change(script, switch, switch + ' + "++"' if tree.commit else switch + ', "--define=a=b"')
    assert "Taking the finished compile" not in build.again().succeed()


@on("pytorch", "tensorflow")
@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGKILL], ids=["ctrl-c", "kill-9-or-restart"])
def test_a_compile_that_was_cut_off_goes_on_with_the_file_that_was_half_written(build, tree, ending):
    with build.start_and_hold(MACGPU_JOBS=1) as process:
        os.killpg(process.pid, ending)
        log = process.stdout.read()
    assert process.returncode != 0 and "Traceback" not in log, log
    build.mac.hold_compile().touch()
    unfinished = sorted({*tree.everything} - {*compiled(build)} | {*names(tree.slowest)})

    assert next_attempt(build) == unfinished


@pytest.mark.parametrize("recipe", ["tensorflow"])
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
    "mkl": other_package("mkl"),
}


@pytest.mark.parametrize(
    ("recipe", "parts"),
    [
        ("pytorch", ["source", "mkl"]),
        ("pytorch-1.7", ["source"]),
        ("tensorflow", ["source", "toolkit", "cuDNN", "Xcode", "python", "numpy"]),
    ],
)
def test_nothing_is_reused_across_a_change_to_any_part_of_the_key(build, tree, parts):
    build.succeed()
    for part in parts:
        KEY[part](build, tree)
        build.mac.take_compiled()

        log = build.again().succeed()

        assert compiled(build) == tree.everything, part
        assert re.search(rf"(?m)^Not using \S+: it differs in {part}\.$", log), log


@pytest.mark.parametrize("recipe", ["tensorflow"])
def test_clean_shows_the_size_of_a_kept_compile_and_frees_it(build):
    build.succeed()
    clean = [sys.executable, "-m", "macgpu", "clean"]

    shown = build.mac.run(*clean, "--dry-run").stdout
    assert re.search(rf"(?m)^(?=.*{build.kept.name}).*\d [kM]i?B", shown), shown
    assert build.mac.run(*clean).returncode == 0
    assert build.mac.kept_compiles() == []
