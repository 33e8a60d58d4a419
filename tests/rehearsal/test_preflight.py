"""The preflight, reached through each recipe's real build.sh."""

import shutil
import subprocess

import pytest

from support.direct_build import DirectBuild, errors
from support.standin_cudnn import cudnn_folder, header
from support.standin_mac import StandInMac

pytestmark = pytest.mark.slow

TOOLKIT = "/Developer/NVIDIA/CUDA-10.0"


def stops(build, **variables):
    """The problems that the build names, having gone no further than the preflight."""
    log = build.fail(**variables)
    assert log.count("==> ") <= 1, log
    return errors(log)


@pytest.mark.parametrize("recipe", ["pytorch", "tensorflow"])
def test_on_linux_it_asks_for_a_mac_and_nothing_else(mac, tmp_path, recipe):
    build = DirectBuild(mac, tmp_path, recipe)
    variables = {**build.environment, "MACGPU_WORK": tmp_path / "kept"}
    environment = {name: str(value) for name, value in variables.items()}

    result = subprocess.run(
        ["bash", build.recipe / "build.sh"], env=environment, capture_output=True, text=True
    )

    assert result.returncode == 1
    (problem,) = errors(result.stderr)
    assert "needs a Mac" in problem and "This machine runs Linux" in problem
    assert "macgpu build --on USER@MAC" in result.stderr


@pytest.mark.parametrize("recipe", ["pytorch", "tensorflow"])
def test_one_attempt_names_everything_that_is_wrong(tmp_path, recipe):
    mac = StandInMac(tmp_path / "mac", macos="10.14.6", xcode="10.1", cudnn="7.6.5")
    mac.path("/usr/local/cuda/lib/libcuda.dylib").unlink()
    mac.set_free_space(2)

    problems = stops(DirectBuild(mac, tmp_path, recipe))

    expected = [
        "macOS 10.14.6",
        "Xcode 10.1 is selected, but the newest that CUDA 10.0 accepts is 9.4.1",
        "/usr/local/cuda/lib/libcuda.dylib, is missing",
        "holds cuDNN 7.6.5, but this build needs 7.4.2",
        "The version ('10.0') of the host compiler ('Apple clang') is not supported",
        "Only 2.0 GiB is free",
    ]
    assert len(problems) == len(expected)
    for problem, words in zip(problems, expected, strict=True):
        assert words in problem


def remove(*paths):
    def damage(mac):
        for path in map(mac.path, paths):
            shutil.rmtree(path) if path.is_dir() else path.unlink()

    return damage


def leave_only_the_tools_of_xcode_10(mac):
    remove("/Applications/Xcode-9.4.1.app")(mac)
    mac.select_xcode(mac.install_xcode("10.1", tools_only=True))


FAULTS = {
    "No Xcode is installed": remove("/Applications/Xcode-9.4.1.app"),
    "license has not been accepted": lambda mac: mac.add_command(
        "clang", "echo 'Agreeing to the Xcode/iOS license requires admin privileges'; exit 69"
    ),
    "is not a working Apple clang: clang version 15": lambda mac: mac.add_command(
        "clang", "echo clang version 15"
    ),
    # The Command Line Tools do not say which Xcode they are from, so nvcc is the judge.
    "('10.0') of the host compiler": leave_only_the_tools_of_xcode_10,
    "lacks bin/nvcc, lib/libnvrtc.dylib": remove(TOOLKIT + "/bin", TOOLKIT + "/lib/libnvrtc.10.0.dylib"),
    "is not that of CUDA 10.0": lambda mac: mac.write(
        TOOLKIT + "/bin/nvcc", "#!/bin/sh\necho V9.2.148", 0o755
    ),
    "cannot link the CUDA driver: ld: file not found": remove("/Library/Frameworks/CUDA.framework"),
    "cuDNN is not in the build's environment": remove("/usr/local/cuda/lib/libcudnn.7.dylib"),
    "holds cuDNN for CUDA 9.2, but this build is for 10.0": lambda mac: shutil.copy(
        cudnn_folder(mac.home / "cuda", "7.4.2", cuda="9.2") / "lib/libcudnn.7.dylib",
        mac.path("/usr/local/cuda/lib"),
    ),
    "holds no cudnn.h": remove(TOOLKIT + "/include/cudnn.h"),
    "is cuDNN 7.4.2, but its cudnn.h is from 7.6.5": lambda mac: mac.write(
        TOOLKIT + "/include/cudnn.h", header("7.6.5")
    ),
}


@pytest.mark.parametrize("words", FAULTS)
def test_one_fault_is_one_message(mac, tmp_path, words):
    FAULTS[words](mac)

    (problem,) = stops(DirectBuild(mac, tmp_path, "pytorch"))

    assert words in problem


def test_another_toolkit_does_not_do(tmp_path):
    mac = StandInMac(tmp_path / "mac", cuda="10.1")

    assert stops(DirectBuild(mac, tmp_path, "pytorch")) == [
        f"error: The CUDA 10.0 toolkit is not installed in {TOOLKIT}."
    ]


def test_an_architecture_that_nvcc_lacks_is_found_before_the_build(mac, tmp_path):
    (problem,) = stops(DirectBuild(mac, tmp_path, "pytorch"), cuda_architectures="3.0 8.6")

    assert "Unsupported gpu architecture" in problem


def test_a_space_in_the_work_folder_is_refused(mac, tmp_path):
    (problem,) = stops(DirectBuild(mac, tmp_path / "my builds", "tensorflow"))

    assert "a path with a space" in problem


@pytest.mark.parametrize("jobs", ["0", "1.5"])
def test_a_bad_number_of_jobs_is_refused(mac, tmp_path, jobs):
    (problem,) = stops(DirectBuild(mac, tmp_path, "pytorch"), MACGPU_JOBS=jobs)

    assert f"'{jobs}', is not a whole number" in problem


def test_what_is_only_doubtful_is_a_warning(tmp_path):
    mac = StandInMac(tmp_path / "mac", xcode="9.2")
    mac.set_free_space(8)

    log = DirectBuild(mac, tmp_path / "old", "tensorflow").succeed()
    assert "warning: This build is reported to work from Xcode 9.4, and this is 9.2." in log
    assert "warning: Only 8.0 GiB is free" in log


@pytest.mark.parametrize("recipe", [pytest.param("pytorch", marks=pytest.mark.optin), "tensorflow"])
def test_the_command_line_tools_alone_will_do(mac, tmp_path, recipe):
    mac.select_xcode(mac.install_xcode("9.4.1", tools_only=True))

    assert "warning:" not in DirectBuild(mac, tmp_path, recipe).succeed()
    # Their compiler uses no SDK, as in the builds that are reported to work.
    assert "SDKROOT" not in (mac.calls("setup.py") + mac.calls("bazel"))[0]["environment"]


@pytest.mark.parametrize("recipe", ["pytorch", "tensorflow"])
def test_developer_dir_chooses_an_xcode_without_sudo(tmp_path, recipe):
    mac = StandInMac(tmp_path / "mac", xcode="10.1")

    log = DirectBuild(mac, tmp_path, recipe).succeed(DEVELOPER_DIR=mac.install_xcode("9.4.1"))

    assert "Apple clang 902.0.39.2" in log
