"""recipes/pytorch-1.7's build script against the stand-ins, whole and broken on purpose."""

import collections
import os
import shutil
import types
import typing
import warnings

import pytest

from support.direct_build import STRAY_VARIABLES, DirectBuild, errors, ready_build
from support.standin_mac import StandInMac
from support.standins.sources import KERNEL

pytestmark = pytest.mark.slow

RECIPE = "pytorch-1.7"


@pytest.fixture
def built(built_pytorch_17):
    return built_pytorch_17


@pytest.fixture
def build(tmp_path):
    return ready_build(tmp_path, RECIPE)


def test_setup_py_gets_the_stack_and_none_of_the_callers_variables(built):
    assert built.switches["TORCH_CUDA_ARCH_LIST"] == "3.0;3.5;5.0;5.2;6.1"
    assert built.switches["MACOSX_DEPLOYMENT_TARGET"] == "10.13"
    assert not STRAY_VARIABLES.items() & built.switches.items()
    assert "warning: " not in built.log


def test_of_two_xcodes_it_takes_the_one_for_its_stack(built):
    assert built.switches["DEVELOPER_DIR"] == "/Applications/Xcode-10.1.app/Contents/Developer"


def test_extensions_find_the_toolkits_libraries_and_compile_for_a_gt_650m(built):
    text = (built.site_packages / "torch/utils/cpp_extension.py").read_text()
    function = text[text.index("def _get_cuda_arch_flags") : text.index("def _get_rocm_arch_flags")]
    torch = types.SimpleNamespace(cuda=types.SimpleNamespace(get_device_capability=lambda: (3, 0)))
    names = {**vars(typing), "collections": collections, "os": os, "torch": torch}
    exec(function, names)

    assert names["_get_cuda_arch_flags"]() == ["-gencode=arch=compute_30,code=sm_30"]
    assert "'lib64'" not in text


@pytest.mark.parametrize(
    ("release", "has_full_toolkit", "is_noted"),
    [("10.1.105", False, True), ("10.1.243", False, False), ("10.1.105", True, False)],
)
def test_installing_on_an_earlier_update_of_the_toolkit_gives_a_notice(
    built, tmp_path, release, has_full_toolkit, is_noted
):
    built.mac.write("/Developer/NVIDIA/CUDA-10.1/version.txt", f"CUDA Version {release}\n")
    (tmp_path / "lib").mkdir()
    if has_full_toolkit:
        shutil.copy(built.prefix / "lib/libcudart.10.1.dylib", tmp_path / "lib")

    script = built.prefix / "bin/.pytorch-cuda-mac-post-link.sh"
    result = built.mac.run("/bin/sh", script, env={"PREFIX": tmp_path})

    assert (result.returncode, result.stdout) == (0, "")
    assert (tmp_path / "lib/libnvrtc-builtins.dylib").is_symlink()
    notices = [path.read_text() for path in tmp_path.glob(".messages.txt")]
    assert ["needs the CUDA toolkit 10.1.243" in notice for notice in notices] == [True] * is_noted


def test_pybind11_is_upstreams_own_and_unread_submodules_are_only_placeholders(built):
    third_party = built.kept / "pytorch/third_party"

    assert (third_party / "pybind11/CMakeLists.txt").read_text() == "project(x)\n"
    assert (third_party / "fbgemm/CMakeLists.txt").read_text() == ""
    assert not list((third_party / "XNNPACK").iterdir())


@pytest.mark.parametrize(
    ("capability", "is_too_old", "fusers"),
    [((3, 0), False, [False]), ((6, 1), False, []), ((2, 1), True, [])],
)
def test_a_gt_650m_is_not_called_too_old_and_gets_no_fused_kernels(built, capability, is_too_old, fusers):
    text = (built.site_packages / "torch/cuda/__init__.py").read_text()
    function = text[text.index("def _check_capability") : text.index("def _check_cubins")]
    settings = []
    core = types.SimpleNamespace(
        _cuda_getCompiledVersion=lambda: 10010, _jit_override_can_fuse_on_gpu=settings.append
    )
    names = {
        "torch": types.SimpleNamespace(_C=core, version=types.SimpleNamespace(cuda="10.1")),
        "device_count": lambda: 1,
        "get_device_capability": lambda device: capability,
        "get_device_name": lambda device: "GeForce",
        "warnings": warnings,
    }
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        exec(function + "_check_capability()", names)

    assert ["too old" in str(warning.message) for warning in caught] == [True] * is_too_old
    assert settings == fusers


def test_an_edit_that_matches_too_often_stops_the_build_before_it_configures(build):
    build.change("source_edits.ini", r"%ld(?=[^\n]*shape_symbol)", "%ld")

    (problem,) = errors(build.fail())

    assert "[debug format] matches 4 times" in problem
    assert not build.mac.calls("setup.py")


def test_an_edit_that_upstream_has_made_needless_is_only_a_warning(build):
    build.mac.publish_pytorch_17(changes={"aten/src/THC/generic/THCTensorMasked.cu": KERNEL})

    (warning,) = (line for line in build.succeed().splitlines() if line.startswith("warning: "))

    assert "[masked copy]" in warning


def test_it_stops_before_the_compile_if_cmake_goes_without_a_part_and_configures_again_next_time(build):
    build.mac.set(result="cpu-only")
    shutil.rmtree(build.prefix / "include/numpy")
    accelerate = build.mac.path("/System/Library/Frameworks/Accelerate.framework")
    shutil.rmtree(accelerate)
    (build.prefix / "include/cudnn.h").touch()

    (problem,) = errors(build.fail())

    for option in ("USE_CUDA", "USE_CUDNN", "USE_NUMPY"):
        assert f"it turned {option} off" in problem
    assert "it found no LAPACK" in problem and "/host/include/cudnn.h for /Developer" in problem
    assert [call["arguments"] for call in build.mac.calls("setup.py")] == [["build", "--cmake-only"]]

    build.mac.set(result="cuda")
    accelerate.mkdir()
    build.again().succeed()

    config = build.site_packages / "torch/include/ATen/cuda/CUDAConfig.h"
    assert "AT_CUDNN_ENABLED() 1" in config.read_text()


def test_the_first_release_of_the_toolkit_is_refused(tmp_path):
    mac = StandInMac(tmp_path / "mac", xcode="10.1", cuda="10.1", cudnn="7.6.5")

    (problem,) = errors(DirectBuild(mac, tmp_path, RECIPE).fail())

    assert "is 10.1.105, but PyTorch 1.7.1 needs 10.1.243" in problem
