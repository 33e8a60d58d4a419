"""recipes/pytorch-1.7's build script against the stand-ins, whole and broken on purpose."""

import shutil
import types
import warnings

import pytest

from support.direct_build import DirectBuild, errors, ready_build
from support.standin_mac import StandInMac
from support.standins.machine import ORDINARY
from support.standins.sources import KERNEL

pytestmark = pytest.mark.slow

RECIPE, SCRIPT = "pytorch-1.7", "build_pytorch_17.py"
STRAY_VARIABLES = {"USE_CUDA": "0", "CUDA_PATH": "/Developer/NVIDIA/CUDA-10.0", "BLAS": "MKL"}


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    """A build on a Mac that is set up for the default stack, and also has what 1.7.1 needs."""
    folder = tmp_path_factory.mktemp("pytorch")
    mac = StandInMac(folder / "mac", xcode="9.4.1", cuda=["10.1.243", "10.0"], cudnn="7.4.2")
    mac.install_xcode("10.1")
    build = DirectBuild(mac, folder, RECIPE, cudnn="7.6.5")
    build.log = build.succeed(**STRAY_VARIABLES)
    build.switches = mac.calls("setup.py")[0]["environment"]
    return build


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


def test_the_default_stack_takes_the_older_xcode_where_a_newer_one_is_selected(mac, tmp_path):
    mac.select_xcode(mac.install_xcode("10.1"))

    assert "Using Xcode 9.4.1" in DirectBuild(mac, tmp_path, "pytorch").succeed()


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


@pytest.mark.parametrize(("release", "is_noted"), [("10.1.105", True), ("10.1.243", False)])
def test_installing_on_an_earlier_update_of_the_toolkit_gives_a_notice(built, tmp_path, release, is_noted):
    mac = StandInMac(tmp_path / "mac", cuda=release, cudnn=None)
    (tmp_path / "lib").mkdir()

    result = mac.run("/bin/sh", built.prefix / "bin/.pytorch-cuda-mac-post-link.sh", env={"PREFIX": tmp_path})

    assert (result.returncode, result.stdout) == (0, "")
    assert (tmp_path / "lib/libnvrtc-builtins.dylib").is_symlink()
    notices = [path.read_text() for path in tmp_path.glob(".messages.txt")]
    assert ["needs the CUDA toolkit 10.1.243" in notice for notice in notices] == [True] * is_noted


def test_the_stand_in_refuses_every_switch_misspelt(built):
    names = [name for name in built.switches if name not in ORDINARY]
    assert len(names) >= 25
    switches = {key + "S" * (key in names): value for key, value in built.switches.items()}

    refused = built.run_setup_py(switches).stdout.partition("reads no variable named ")[2]

    assert refused.strip().split(", ") == sorted(name + "S" for name in names)


@pytest.mark.parametrize(
    ("name", "symptom"),
    [
        ("PYTORCH_BUILD_VERSION", "1.7.0a0"),
        ("USE_XNNPACK", "__cvtu32_mask16"),
        ("USE_NNPACK", "peachpy"),
        ("USE_FBGEMM", "third_party/fbgemm defines no target"),
        ("BUILD_CAFFE2_OPS", '"__ldg" is undefined'),
        ("CMAKE_DISABLE_FIND_PACKAGE_OpenMP", "unsupported option '-fopenmp'"),
        ("CMAKE_DISABLE_FIND_PACKAGE_pybind11", "Homebrew's pybind11"),
        ("TORCH_NVCC_FLAGS", "__ldg"),
    ],
)
def test_the_stand_in_fails_without_a_switch(built, name, symptom):
    result = built.run_setup_py({key: value for key, value in built.switches.items() if key != name})

    assert result.returncode == 1
    assert symptom in result.stdout


def test_each_edit_for_a_macs_types_is_needed(build):
    for name in ("masked copy", "batched inverse", "debug format", "thread id"):
        build.drop_edit(name)
    log = build.fail()
    for symptom in ("is ambiguous", "format specifies type 'long'", "of type 'const unsigned int'"):
        assert symptom in log


def test_without_its_edit_the_masked_copy_fails_to_link(build):
    build.drop_edit("masked copy")

    assert "undefined symbol: __ZNK6Tensor4itemIlEET_v" in build.fail()


def test_an_edit_that_upstream_has_made_needless_is_only_a_warning(build):
    build.mac.publish_pytorch_17(changes={"aten/src/THC/generic/THCTensorMasked.cu": KERNEL})

    (warning,) = (line for line in build.succeed().splitlines() if line.startswith("warning: "))

    assert "[masked copy]" in warning


def without_numpys_headers(build):
    shutil.rmtree(build.prefix / "include/numpy")


@pytest.mark.parametrize(
    ("spoil", "words"),
    [
        (lambda build: build.mac.set(result="cpu-only"), "it turned USE_CUDA off"),
        (lambda build: build.mac.set(result="no-cudnn"), "it turned USE_CUDNN off"),
        (without_numpys_headers, "it turned USE_NUMPY off"),
        (lambda build: shutil.rmtree(build.mac.path("/System/Library/Frameworks")), "it found no LAPACK"),
        (lambda build: (build.prefix / "include/cudnn.h").touch(), "/host/include/cudnn.h for /Developer"),
    ],
    ids=["cuda", "cudnn", "numpy", "lapack", "another-cudnn"],
)
def test_it_stops_before_the_compile_if_cmake_goes_without_a_part(build, spoil, words):
    spoil(build)

    (problem,) = errors(build.fail())

    assert words in problem
    assert [call["arguments"] for call in build.mac.calls("setup.py")] == [["build", "--cmake-only"]]


def test_a_refused_configuration_is_not_taken_up_again(build):
    build.mac.set(result="no-cudnn")
    build.fail()
    build.mac.set(result="cuda")

    build.again().succeed()

    assert (
        "AT_CUDNN_ENABLED() 1" in (build.site_packages / "torch/include/ATen/cuda/CUDAConfig.h").read_text()
    )


def test_the_first_release_of_the_toolkit_is_refused(tmp_path):
    mac = StandInMac(tmp_path / "mac", xcode="10.1", cuda="10.1", cudnn="7.6.5")

    (problem,) = errors(DirectBuild(mac, tmp_path, RECIPE).fail())

    assert "is 10.1.105, but PyTorch 1.7.1 needs 10.1.243" in problem
