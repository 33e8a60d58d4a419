"""recipes/pytorch's build script against the stand-ins, whole and broken on purpose."""

import re
import shutil
import types
import warnings
import zipfile
from pathlib import Path

import pytest

from support.direct_build import STRAY_VARIABLES, TOOLKIT_LIBRARY, DirectBuild, errors
from support.standin_mac import StandInMac
from support.standins.nvidia import copy_cudnn, install_toolkit
from support.standins.sources import TREES, pytorch_tree

pytestmark = pytest.mark.slow


@pytest.fixture
def built(built_pytorch):
    return built_pytorch


@pytest.fixture
def build(mac, tmp_path):
    return DirectBuild(mac, tmp_path, "pytorch")


def test_setup_py_gets_the_stack_and_none_of_the_callers_variables(built):
    assert built.switches["TORCH_CUDA_ARCH_LIST"] == "3.0;3.5;5.0;5.2;6.1"
    assert built.switches["MACOSX_DEPLOYMENT_TARGET"] == "10.9"
    assert built.switches["MAX_JOBS"] == "3"
    assert built.switches["CUDNN_LIBRARY"].endswith(f"{built.kept.name}/host/lib/libcudnn.7.dylib")
    assert not STRAY_VARIABLES.items() & built.switches.items()
    assert "/usr/local" not in built.switches["PATH"]
    assert "Using Xcode 9.4.1" in built.log and "warning: " not in built.log


def test_the_full_toolkit_is_neither_compiled_against_nor_relinked(built):
    libraries = [*built.prefix.glob("lib/libcudart*"), *built.prefix.glob("lib/libnvrtc*")]

    assert [path.read_bytes() for path in libraries] == [TOOLKIT_LIBRARY] * 4
    assert not [path for path in libraries if (built.kept / "host/lib" / path.name).exists()]


def test_only_the_submodules_that_are_read_are_fetched(built):
    third_party = built.kept / "pytorch/third_party"

    assert (third_party / "onnx/CMakeLists.txt").read_text()
    assert not list((third_party / "onnx/third_party/nested").iterdir())
    assert not list((third_party / "ideep").iterdir())


def test_the_cmake_files_name_the_real_toolkit_and_the_installed_headers(built):
    text = "".join(path.read_text() for path in built.site_packages.rglob("*.cmake"))

    assert '"/Developer/NVIDIA/CUDA-10.0/lib/libcudart.dylib"' in text
    assert f'ATEN_INCLUDE_DIR "{built.site_packages}/torch/lib/include"' in text
    assert built.kept.name not in text


def test_extensions_are_linked_from_the_folder_that_a_macs_toolkit_has(built):
    text = (built.site_packages / "torch/utils/cpp_extension.py").read_text()

    assert "'lib64'" not in text and "_join_cuda_home('lib')" in text


@pytest.mark.parametrize(("capability", "is_too_old"), [((3, 0), False), ((6, 1), False), ((2, 1), True)])
def test_only_a_gpu_that_was_not_compiled_for_is_called_too_old(built, capability, is_too_old):
    text = (built.site_packages / "torch/cuda/__init__.py").read_text()
    function = text[text.index("def _check_capability") : text.index("def _lazy_call")]
    names = {
        "torch": types.SimpleNamespace(_C=types.SimpleNamespace(_cuda_getCompiledVersion=lambda: 10000)),
        "device_count": lambda: 1,
        "get_device_capability": lambda device: capability,
        "get_device_name": lambda device: "GeForce",
        "warnings": warnings,
    }
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        exec(function + "_check_capability()", names)

    assert ["too old" in str(warning.message) for warning in caught] == [True] * is_too_old


@pytest.mark.parametrize(
    ("file", "old", "new", "symptom"),
    [
        ("build_pytorch.py", '"NO_TEST"', '"NO_CUDA"', "setup.py does not find CUDA"),
        ("build_pytorch.py", '"NO_TEST"', '"NO_CUDNN"', "setup.py does not find cuDNN"),
        ("git_source.ini", "    third_party/fbgemm\n", "", "submodule third_party/fbgemm from"),
        ("git_source.ini", "commit = 8322", "commit = 7777", "pytorch/pytorch.git failed"),
        ("git_source.ini", "commit = 8322", "commit = main #", "main is not a whole commit hash"),
    ],
)
def test_a_broken_recipe_stops_before_the_compile(build, file, old, new, symptom):
    build.change(file, old, new)

    assert symptom in build.fail()
    assert not build.mac.calls("setup.py")


def test_without_mkl_the_build_stops_before_the_compile_and_never_falls_back_to_eigen(build):
    build.swap_package("mkl", None)
    assert "MKL library not found" in build.fail()
    assert not build.mac.compiling.exists()

    build.change("build_pytorch.py", '"-DBLAS=MKL",', "")
    assert errors(build.fail()) == [
        "error: PyTorch was built without MKL: Config.h lacks AT_MKL_ENABLED() 1."
    ]


def test_it_asks_for_openmp_by_the_name_that_comes_with_conda_forges_mkl_and_with_anacondas(built):
    binary = (built.site_packages / "torch/lib/libcaffe2_gpu.dylib").read_bytes()

    assert re.findall(rb"@rpath/(libi?omp5?\.dylib)", binary) == [b"libiomp5.dylib"]


def test_ninja_is_refused_before_the_compile(build):
    (build.site_packages / "ninja.py").touch()

    assert "can import ninja" in build.fail()
    assert not build.mac.calls("setup.py")


def test_a_numpy_that_does_not_load_is_refused_before_the_fetch(build):
    (build.site_packages / "numpy/__init__.py").write_text("raise ImportError('Library not loaded: libblas')")

    log = build.fail()

    assert "Library not loaded: libblas" in log
    assert "cannot import NumPy" in log
    assert "Fetching" not in log


def test_a_python_for_a_later_macos_is_refused_before_the_compile(build):
    patch = "import sysconfig; sysconfig.get_config_vars().update(MACOSX_DEPLOYMENT_TARGET='10.13')\n"
    (build.site_packages / "target.pth").write_text(patch)

    assert "is for macOS 10.13, and cannot target 10.9" in build.fail()


def test_a_cudnn_that_is_linked_into_usr_local_cuda_is_resolved(tmp_path):
    mac = StandInMac(tmp_path / "mac", cudnn=None)
    unpacked = "/Users/builder/cuda"
    copy_cudnn("7.4.2", mac.path(unpacked + "/include"), mac.path(unpacked + "/lib"))
    mac.path("/usr/local/cuda/lib/libcudnn.7.dylib").symlink_to(unpacked + "/lib/libcudnn.7.dylib")
    mac.path("/Developer/NVIDIA/CUDA-10.0/include/cudnn.h").symlink_to(unpacked + "/include/cudnn.h")

    DirectBuild(mac, tmp_path, "pytorch").succeed()

    assert mac.calls("setup.py")[0]["environment"]["CUDNN_LIB_DIR"] == unpacked + "/lib"


def test_the_official_cpu_wheel_alone_fails_the_build(build):
    build.mac.set(result="cpu-only")

    assert errors(build.fail()) == [
        "error: PyTorch was built without CUDA: none of its libraries links libcudart."
    ]


def test_a_result_without_cudnn_fails_the_build(build):
    build.mac.set(result="no-cudnn")

    assert "PyTorch was built without cuDNN" in build.fail()


def test_upstream_text_that_has_changed_stops_the_build_before_it_compiles(mac, build):
    mac.publish_pytorch({**pytorch_tree(mac.wheels["torch"]), "torch/cuda/__init__.py": "pass\n"})

    assert "matches nothing: [old GPU warning] in torch/cuda/__init__.py" in build.fail()
    assert not mac.calls("setup.py")


def test_a_failed_compile_shows_its_own_words_and_can_be_run_again_in_place(build):
    build.mac.fail_compile("THCTensor.cu(12): error: made up")
    log = build.fail()
    assert "THCTensor.cu(12): error: made up" in log
    assert errors(log) == ["error: PyTorch's setup.py failed with exit status 1."]

    build.mac.fail_compile("")
    build.succeed()


def test_the_link_for_nvrtc_comes_and_goes_with_the_package_and_spares_the_full_toolkits(built, tmp_path):
    link = tmp_path / "lib/libnvrtc-builtins.dylib"
    link.parent.mkdir()
    post_link, pre_unlink = (
        built.prefix / "bin/.pytorch-cuda-mac-post-link.sh",
        built.prefix / "bin/.pytorch-cuda-mac-pre-unlink.sh",
    )

    def run(*command):
        result = built.mac.run(*command, env={"PREFIX": tmp_path})
        assert (result.returncode, result.stdout) == (0, "")

    for _ in range(2):
        run("/bin/sh", post_link)
    run("test", link, "-ef", "/Developer/NVIDIA/CUDA-10.0/lib/libnvrtc-builtins.10.0.dylib")
    run("/bin/sh", pre_unlink)
    assert not link.is_symlink()

    # The full cudatoolkit-mac, or the user, may have put a file or a link there.
    own = link.with_name("libnvrtc-builtins.10.0.dylib")
    own.write_text("NVIDIA's")
    for make in (lambda: link.symlink_to(own.name), lambda: link.write_text("NVIDIA's")):
        make()
        run("/bin/sh", post_link)
        run("/bin/sh", pre_unlink)
        assert link.read_text() == "NVIDIA's"
        link.unlink()


def test_pytorchs_own_cmake_code_finds_one_toolkit_and_one_cudnn_through_the_folder_of_links(built, tmp_path):
    install_toolkit(built.mac, "10.1")  # /usr/local/cuda now leads to the other toolkit.
    view = Path(built.switches["CUDA_HOME"])
    with zipfile.ZipFile(built.mac.wheels["torch"]) as wheel:
        wheel.extractall(tmp_path, [name for name in wheel.namelist() if name.endswith(".cmake")])
    shutil.copy(TREES / "find_cuda.cmake", tmp_path / "CMakeLists.txt")

    # CUDA_BIN_PATH is setup.py's addition.
    variables = [f"{name}={value}" for name, value in {**built.switches, "CUDA_BIN_PATH": view}.items()]
    result = built.mac.run("/usr/bin/env", *variables, "cmake", ".", cwd=tmp_path)

    assert result.returncode == 0, result.stdout
    found = dict(line.split("=", 1) for line in (tmp_path / "found").read_text().splitlines())
    assert (found.pop("CUDA_VERSION"), found.pop("CUDNN_VERSION")) == ("10.0", "7.4.2")
    assert found.pop("CUDA_HOST_COMPILER") == "/usr/bin/clang"
    assert [flag for flag in found.pop("CUDA_NVCC_FLAGS").split(";") if flag.startswith("arch=")] == [
        f"arch=compute_{number},code=sm_{number}" for number in (30, 35, 50, 52, 61)
    ]
    assert [name for name, path in found.items() if not Path(path).is_relative_to(view)] == []
    assert found["CUDA_LIBRARIES"] == str(view / "lib/libcudart.dylib")
