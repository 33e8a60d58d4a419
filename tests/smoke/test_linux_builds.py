"""The recipes' tests and smoke, on the official Linux builds with our run pins.

The CPU part must pass. The CUDA part must fail, and for the right reason: these wheels are CPU-only, or for
another CUDA on a machine with no driver.
"""

import io
import subprocess

import pytest

from macgpu_doctor.explain import explain_stream
from support.cli import REPOSITORY
from support.linux_builds import linux_build

pytestmark = [pytest.mark.optin, pytest.mark.slow]

CHECKS = REPOSITORY / "scripts/helpers/framework_checks.py"
BUILDS = {
    "pytorch-1.7": ("torch", "pytorch-1.7.yaml", "This PyTorch was built with CUDA 10.2, not 10.1."),
    "pytorch": ("torch", None, "This PyTorch was built with CUDA 9.0.176, not 10.0."),
    "tensorflow": ("tensorflow", None, "This TensorFlow was built without CUDA."),
    "tensorflow-1.1": ("tensorflow", "cuda-8.0.yaml", "This TensorFlow was built without CUDA."),
}

# With the CPU in the GPU's place, the real framework runs the code that a Mac would run on its GPU.
_COMPARE = """
import runpy, sys
script = runpy.run_path(sys.argv[1])
framework = script["FRAMEWORKS"][sys.argv[2]]
framework.gpu = framework.cpu
checks = script["Checks"](script["parse"](sys.argv[2:3]))
checks.load()
sys.exit(not all([checks.check(work, checks.compare, work) for work in checks.framework.gpu_work]))
"""

# What each of the upper bounds in recipes/tensorflow is there for.
_TENSORFLOW_PINS = """
import tempfile, tensorboard.default, tensorflow as tf
model = tf.keras.Sequential([tf.keras.layers.Dense(1, input_shape=(2,))])
with tempfile.TemporaryDirectory() as folder:
    model.save(folder + "/model.h5")
    tf.keras.models.load_model(folder + "/model.h5")
def halve(x):
    while x > 1:
        x = x / 2
    return x
tf.contrib.autograph.to_graph(halve)
"""


@pytest.fixture(scope="module", params=BUILDS)
def build(request, tmp_path_factory):
    project, variant, _ = BUILDS[request.param]
    return linux_build(request.param, project, tmp_path_factory.mktemp("build") / "env", variant)


def run(*command):
    return subprocess.run(command, capture_output=True, text=True)


def test_the_recipes_test(build):
    result = run(build.python, CHECKS, *build.test_arguments)
    checks = {line.split()[1]: line for line in result.stdout.splitlines() if line.strip()}
    assert result.returncode == 1
    assert checks["import"].startswith("passed") and checks["cpu"].startswith("passed"), result.stderr
    assert "tensorflow" in build.recipe.name or checks["dataloader"].startswith("passed"), result.stderr
    assert checks["cuda"] == "failed   cuda         " + BUILDS[build.recipe.name][2]
    # PyTorch's run-time compiler links the driver, which a build Mac has and this machine may lack.
    assert checks["extensions"].startswith("passed") or "libcuda.so.1" in checks["extensions"]


def test_the_comparisons(build):
    result = run(build.python, "-c", _COMPARE, CHECKS, build.test_arguments[0])
    assert result.returncode == 0, result.stdout + result.stderr


def test_the_import_is_quiet(build):
    module = BUILDS[build.recipe.name][0]
    assert run(build.python, "-c", f"import {module}").stderr == ""


@pytest.mark.parametrize("build", ["tensorflow"], indirect=True)
def test_keras_autograph_and_tensorboard(build, tmp_path):
    (tmp_path / "pins.py").write_text(_TENSORFLOW_PINS)  # AutoGraph reads the source from its file.
    result = run(build.python, tmp_path / "pins.py")
    assert result.returncode == 0, result.stderr


@pytest.mark.parametrize("build", ["tensorflow", "tensorflow-1.1"], indirect=True)
def test_smoke_names_a_cpu_build(build, smoke):
    _, report = smoke("--python", build.prefix, status=1)
    assert [finding["code"] for finding in report["findings"]] == ["cpu-only-build"]


@pytest.mark.parametrize("build", ["pytorch", "pytorch-1.7"], indirect=True)
def test_smoke_gets_pytorchs_reason_for_having_no_gpu(build, smoke, tmp_path):
    smoke("--python", build.prefix, status=1)
    # The name of Linux's driver library tells explain to keep the advice for a Mac to itself.
    lines = (tmp_path / "macgpu-smoke-pytorch.log").read_bytes().splitlines(keepends=True)
    as_on_a_mac = io.BytesIO(b"".join(line for line in lines if b"libcuda.so" not in line))
    assert [finding.code for finding in explain_stream(as_on_a_mac).findings] == ["cuda-driver-unusable"]
