"""The post-link scripts say what is missing from the Mac, and never fail."""

import plistlib
import re
import subprocess

import pytest

from macgpu_doctor.tables.drivers import BEST_CUDA_DRIVER, CUDA_DRIVERS
from support.cli import REPOSITORY

TOOLKIT = "Developer/NVIDIA/CUDA-10.0/lib"
SHARED = "usr/local/cuda/lib"


def run_script(script, version, mac, prefix):
    """Run it with NVIDIA's folders moved under `mac`."""
    text = (REPOSITORY / "recipes" / script).read_text().replace("@CUDA_VERSION@", "10.0")
    text = text.replace("@CUDA_MIN@", "10.1.243")
    text = re.sub(r"/Developer/|/usr/local/|/Library/", lambda match: f"{mac}{match.group()}", text)
    env = {"PREFIX": str(prefix), "PKG_VERSION": version}
    subprocess.run(["/bin/sh", "-c", text], env=env, check=True, stderr=subprocess.DEVNULL)


def notices(tmp_path, script, version, files):
    for name in files:
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).touch()
    messages = tmp_path / "an env/.messages.txt"
    messages.parent.mkdir(exist_ok=True)
    messages.write_text("")
    run_script(script, version, tmp_path, messages.parent)
    return messages.read_text()


@pytest.mark.parametrize(
    ("files", "missing"),
    [
        ([], ["toolkit", "driver"]),
        ([f"{TOOLKIT}/libcudart.10.0.dylib"], ["driver"]),
        ([f"{SHARED}/libcuda.dylib", f"{SHARED}/libcudart.10.1.dylib"], ["toolkit"]),
        ([f"{SHARED}/libcuda.dylib", f"{TOOLKIT}/libcudart.10.0.dylib"], []),
        ([f"{SHARED}/libcuda.dylib", f"{SHARED}/libcudart.10.0.dylib"], []),
    ],
)
def test_the_toolkits_notice(tmp_path, files, missing):
    text = notices(tmp_path, "cudatoolkit/post-link.sh", "10.0", files)
    assert re.findall(r"(toolkit|driver) is not", text) == missing


@pytest.mark.parametrize(
    ("file", "is_missing"),
    [
        (f"{SHARED}/libcudnn.5.dylib", True),
        (f"{SHARED}/libcudnn.7.dylib", False),
        (f"{TOOLKIT}/libcudnn.7.dylib", False),
    ],
)
def test_the_external_cudnns_notice(tmp_path, file, is_missing):
    text = notices(tmp_path, "cudnn/external-notice.sh", "7.4.2", [file])
    assert ("libcudnn.7.dylib was not found" in text) == is_missing


@pytest.mark.parametrize("script", ["cudatoolkit/post-link.sh", "cudnn/external-notice.sh"])
def test_a_notice_that_cannot_be_written_is_no_failure(tmp_path, script):
    run_script(script, "10.0", tmp_path, tmp_path / "missing")


@pytest.mark.parametrize("other", ["10.1", None])
def test_the_toolkits_notice_gives_the_line_that_fits_this_mac(tmp_path, other):
    files = [f"Developer/NVIDIA/CUDA-{other}/lib/libcudart.dylib"] if other else []
    (tmp_path / "an env/lib/python3.6/site-packages/torch").mkdir(parents=True)
    lines = re.findall(r"conda create.*", notices(tmp_path, "cudatoolkit/post-link.sh", "10.0", files))
    fitting = (
        "conda create -n pytorch-cuda10.1 -c macgpu -c conda-forge pytorch-cuda-mac cudatoolkit-mac=10.1"
    )
    assert lines == ([fitting] if other else [])


@pytest.mark.parametrize(("found", "is_old"), [("10.1.105", True), ("10.1.243", False), (None, False)])
def test_pytorch_17_tells_of_an_older_update_of_its_toolkit(tmp_path, found, is_old):
    if found:
        (tmp_path / "Developer/NVIDIA/CUDA-10.1").mkdir(parents=True)
        (tmp_path / "Developer/NVIDIA/CUDA-10.1/version.txt").write_text(f"CUDA Version {found}\n")
    text = notices(tmp_path, "pytorch-1.7/toolkit-notice.sh", "1.7.1", [])
    assert ("needs the CUDA toolkit 10.1.243, and this Mac has 10.1.105" in text) == is_old == bool(text)


@pytest.mark.parametrize("version", ["8.0.61", "9.2", "10.0", "10.0.130", "10.1.243"])
def test_a_driver_that_is_too_old_is_named_and_the_full_build_asks_for_no_toolkit(tmp_path, version):
    plist = tmp_path / "Library/Frameworks/CUDA.framework/Versions/A/Resources/Info.plist"
    plist.parent.mkdir(parents=True)
    for driver in CUDA_DRIVERS:
        plist.write_bytes(plistlib.dumps({"CFBundleName": "CUDA 1", "CFBundleVersion": driver.version}))
        text = notices(tmp_path, "cudatoolkit/post-link.sh", version, [f"{SHARED}/libcuda.dylib"])
        is_old = float(driver.runtime) < float(".".join(version.split(".")[:2]))
        assert (f"driver, {driver.version}, is too old" in text and BEST_CUDA_DRIVER in text) == is_old
        assert ("toolkit is not in" in text) == (version.count(".") == 1)
