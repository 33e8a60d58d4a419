"""`macgpu import-wheel`: its refusals, and real conda-build through to a real install."""

import json
import os
import shutil

import pytest
import yaml

from macgpu.channel import open_channel, publish
from macgpu.formats.conda_package import read_info
from support.channels import run, snapshot
from support.clients import Client, installed
from support.machos import assemble, fatbin, gpu_library, make_macho
from support.packages import make_package, stub_channel
from support.wheels import make_wheel
from support.wheels import wheel as official_wheel

CUDART = "@rpath/libcudart.10.0.dylib"
ENVIRONMENT = "environments/pytorch-1.0.1-cuda-10.0-py3.7.yml"


@pytest.fixture
def channel(tmp_path):
    return tmp_path / "a channel"


@pytest.fixture
def refusal(channel, work):
    def refusal(path):
        before = path.read_bytes() if path.is_file() else None
        message = run("import-wheel", path, channel=channel, status=1).stderr
        assert message.count("error: ") == 1 and "\n  fix: " in message
        assert not channel.exists() and not list(work.glob("import-*"))
        assert before is None or path.read_bytes() == before
        return message

    return refusal


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({"needs": [CUDART, "/usr/local/opt/libomp/lib/libomp.dylib"]}, "links /usr/local/opt/libomp/"),
        ({"min_macos": "10.14"}, "minimum macOS is 10.14"),
        ({"arch": "arm64"}, "no x86_64 code"),
        ({"cubins": [75]}, "It was compiled for: 7.5"),
        ({"version": "nightly"}, "has the version 'nightly'"),
        ({"files": {"torch/lib/libc10.dylib": assemble()[:-8]}}, "These files are damaged"),
        ({"files": {"../outside.py": ""}}, "outside.py"),
    ],
)
def test_a_wheel_that_would_not_work_is_refused(gpu_wheel, refusal, options, expected):
    assert expected in refusal(gpu_wheel(**options))


def test_other_wheels_are_named_for_what_they_are(tmp_path, refusal):
    cpu = make_wheel(tmp_path, "torch", "1.4.0", {"torch/_C.so": assemble()})
    assert "CPU-only build of PyTorch" in refusal(cpu)
    linux = {"torch/_C.cpython-36m-x86_64-linux-gnu.so": b"\x7fELF" + bytes(60)}
    assert "made for linux_x86_64" in refusal(
        make_wheel(tmp_path, "torch", "1", linux, tag="cp36-none-linux_x86_64")
    )
    other = make_wheel(tmp_path, "torchvision", "0.2.2", {"torchvision/__init__.py": ""}, tag="py3-none-any")
    assert "The channel has no PyTorch" in refusal(other)
    assert "only PyTorch" in refusal(make_wheel(tmp_path, "jax", "0.1", {"jax.py": ""}, tag="py3-none-any"))


def test_a_header_with_no_room_is_refused(tmp_path, refusal):
    library = make_macho(tmp_path / "full.so", needs=[CUDART], device_code=fatbin([30]), headerpad=0)
    message = refusal(make_wheel(tmp_path, "torch", "1.4.0", {"torch/_C.so": library}))
    assert "torch/_C.so has no room" in message and "-headerpad_max_install_names" in message


def test_what_is_no_wheel_is_refused(tmp_path, gpu_wheel, refusal):
    assert "does not exist" in refusal(tmp_path / "gone.whl")
    assert "is a folder" in refusal(tmp_path)
    (tmp_path / "page.html").write_text("<html>")
    assert "is not a wheel" in refusal(tmp_path / "page.html")
    cut = gpu_wheel()
    os.truncate(cut, 3000)
    assert cut.name in refusal(cut)


def test_a_malformed_version_option_is_bad_usage(gpu_wheel, channel):
    assert (
        "major and a minor"
        in run("import-wheel", gpu_wheel(), "--cuda", "x", channel=channel, status=2).stderr
    )


def test_a_dry_run_shows_the_plan_and_changes_nothing(gpu_wheel, channel):
    wheel = gpu_wheel(tag="cp37-cp37m-macosx_10_13_x86_64")
    lines = run("import-wheel", wheel, "--dry-run", channel=channel).stdout.splitlines()
    assert lines[0].startswith("PyTorch 1.4.0 for Python 3.7, CUDA 10.0 and cuDNN 7.4.2: runs on ")
    assert "Taking the stack's, 7.4.2" in lines[2]
    assert [line.split("_")[0] for line in lines if line.endswith("to build")] == [
        "cudatoolkit-mac-10.0-cuda100",
        "cudnn-mac-7.4.2-cuda100",
        "pytorch-1.4.0-macgpu",
        "pytorch-cuda-mac-1.4.0-cuda100",
    ]
    assert not channel.exists()


def publish_pytorch(channel, version, build, cubins, **index):
    """A package such as macgpu 0.1.0 published, which has no pins."""
    files = {"lib/python3.6/site-packages/torch/libtorch.dylib": gpu_library(cubins)}
    package = make_package(channel.parent / "made", "pytorch-cuda-mac", version, build, files=files, **index)
    publish(open_channel(channel, create=True), [package])


def test_a_newer_build_for_fewer_gpus_is_refused_before_anything_is_built(gpu_wheel, channel):
    publish_pytorch(channel, "1.0.1", "cuda100_py36_0", (30, 35, 50, 52, 61))
    before, newer = snapshot(channel), gpu_wheel(version="1.4.0", cubins=[61])

    for options in ([], ["--dry-run"]):
        message = run("import-wheel", newer, *options, channel=channel, status=1).stderr
        assert "650M" in message and "pytorch-cuda-mac-1.0.1-" in message and "--fewer-gpus" in message
    assert snapshot(channel) == before

    run("import-wheel", newer, "--fewer-gpus", "--dry-run", channel=channel)
    # Solvers prefer neither an older release nor one for another toolkit than the preferred one.
    run("import-wheel", gpu_wheel(version="0.4.1", cubins=[61]), "--dry-run", channel=channel)
    other_toolkit = gpu_wheel(version="1.5.0", cubins=[61], needs=["@rpath/libcudart.10.1.dylib"])
    run("import-wheel", other_toolkit, "--dry-run", channel=channel)


def test_a_wheel_that_was_imported_without_the_pins_gets_a_new_build(gpu_wheel, channel):
    def plan():
        return json.loads(run("import-wheel", wheel, "--dry-run", "--json", channel=channel).stdout)

    wheel = gpu_wheel()
    first = plan()["package"]
    publish_pytorch(channel, "1.4.0", first.rpartition("-")[2], (30, 35, 50, 52, 61))

    second = plan()

    assert second["package"] == first.removesuffix("_0") + "_1"
    assert second["steps"][-1]["state"] == "planned" and first in second["notes"][-1]


@pytest.mark.slow
def test_the_official_cpu_wheel_is_refused(refusal):
    assert "CPU-only build of PyTorch" in refusal(official_wheel("torch==1.0.1"))


def community_wheel(tmp_path, cubins):
    """As such builds come: a local label, absolute CUDA links, a dead rpath, and a name from a browser."""
    links = ["/usr/local/cuda/lib/libcudart.10.0.dylib", "@rpath/libcudnn.7.dylib"]
    library = make_macho(tmp_path / "libtorch.dylib", needs=links, device_code=fatbin(cubins))
    stub = make_macho(
        tmp_path / "_C.so", kind="bundle", needs=["@rpath/libtorch.dylib"], rpaths=["/Users/tom/build/lib"]
    )
    path = make_wheel(
        tmp_path / "My Downloads",
        "torch",
        "1.0.1+8322165",
        {"torch/lib/libtorch.dylib": library, "torch/_C.cpython-37m-darwin.so": stub},
        tag="cp37-cp37m-macosx_10_13_x86_64",
        requires=["future", 'dataclasses ; python_version < "3.7"'],
        entry_points="[console_scripts]\nconvert = caffe2.convert:main\n",
    )
    return path.rename(path.with_name(f"torch {len(cubins)} (1).whl"))


def torchvision(tmp_path, torch):
    files, requires = {"torchvision/__init__.py": ""}, [f"torch (=={torch})", "pillow"]
    return make_wheel(tmp_path / torch, "torchvision", "0.2.2", files, tag="py3-none-any", requires=requires)


def imported(path, channel, *options):
    """The package's name, and the state of each step."""
    document = json.loads(run("import-wheel", path, "--json", *options, channel=channel).stdout)
    return document["package"], [step["state"] for step in document["steps"]]


@pytest.fixture(scope="module")
def first_import(tmp_path_factory):
    """A community wheel, the new channel that it was imported into, and its package's name there."""
    folder = tmp_path_factory.mktemp("first")
    path, channel = community_wheel(folder, [35, 52]), folder / "a channel"
    before = path.read_bytes()
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("MACGPU_WORK", str(folder / "work"))
        stem, states = imported(path, channel)
    assert states == ["built"] * 4 and path.read_bytes() == before
    return path, channel, stem


@pytest.mark.slow
def test_a_community_wheel_is_published_once_and_conda_installs_it(tmp_path, channel, first_import):
    path, original, stem = first_import
    shutil.copytree(original, channel)
    info = read_info(channel / "osx-64" / f"{stem}.conda")
    assert info.extra["macgpu-cuda-architectures"] == "3.5 5.2"
    exports = json.loads(info.files["run_exports.json"])["weak"]
    assert sorted(exports) == ["cudatoolkit-mac 10.0.*", "pytorch-cuda-mac 1.0.1 cuda100_*"]
    assert not [path for path in info.paths if path.endswith("/RECORD")]
    assert not any(b"My Downloads" in content for content in info.files.values())

    published = snapshot(channel)
    assert imported(shutil.copy(path, tmp_path / "renamed.zip"), channel) == (stem, ["published"])
    assert snapshot(channel) == published
    steps = json.loads(run("build", "--dry-run", "--json", "--cuda", "10.0", channel=channel).stdout)["steps"]
    published = [step["recipe"] for step in steps if step["state"] == "published"]
    assert published == ["cudatoolkit", "cudnn", "pytorch-alias"]

    rebuilt = community_wheel(tmp_path, [52])
    later, second = imported(rebuilt, channel, "--fewer-gpus")
    assert second == ["built"] and (stem[-2:], later[-2:]) == ("_0", "_1")

    stubs = {"python": "3.7.12", "python_abi": ("3.7", "2_cp37m"), "numpy": "1.21.6", "future": "0.18.2"}
    prefix = tmp_path / "env"
    channels = [channel, stub_channel(tmp_path / "stubs", stubs)]
    client = Client(tmp_path / "client")
    environment = yaml.safe_load((channel / ENVIRONMENT).read_text())
    assert "pytorch-cuda-mac=1.0.1" in environment["dependencies"]
    client.create(prefix, channels, "pytorch", *environment["dependencies"])
    assert later.endswith(installed(prefix)["pytorch-cuda-mac"]["build"])
    assert (prefix / "bin/convert").read_text().startswith(f"#!{prefix}/bin/python\n")
    report = json.loads(run("audit", prefix, "--json", channel=channel).stdout)
    assert report["findings"] == []
    assert [binary["rpaths"] for binary in report["binaries"]] == [
        ["@loader_path/lib"],
        ["@loader_path/../../../..", "/Developer/NVIDIA/CUDA-10.0/lib", "/usr/local/cuda/lib"],
    ]

    assert "pytorch * macgpu_*" in (prefix / "condarc.d/pytorch-cuda-mac.yml").read_text()
    builtins = prefix / "lib/libnvrtc-builtins.dylib"
    assert os.readlink(builtins) == "/Developer/NVIDIA/CUDA-10.0/lib/libnvrtc-builtins.dylib"

    run("yank", f"{later}.conda", "--reason", "it crashes", channel=channel)
    assert "yanked: it crashes" in run("import-wheel", rebuilt, channel=channel, status=1).stderr


@pytest.mark.slow
def test_a_torchvision_wheel_joins_the_pytorch_that_it_asks_for(tmp_path, channel, first_import):
    shutil.copytree(first_import[1], channel)
    refused = run("import-wheel", torchvision(tmp_path, "1.4.0"), channel=channel, status=1)
    assert "goes with torch==1.4.0" in refused.stderr

    vision, states = imported(torchvision(tmp_path, "1.0.1"), channel)

    assert states == ["built"] * 2
    info = read_info(channel / f"osx-64/{vision}.conda")
    assert "pytorch-cuda-mac 1.0.1 cuda100_*" in info.depends
    assert "condarc.d/torchvision-cuda-mac.yml" in info.paths
    assert "- torchvision-cuda-mac=0.2.2\n" in (channel / ENVIRONMENT).read_text()


@pytest.mark.slow
@pytest.mark.optin
def test_a_tensorflow_that_opens_cuda_at_run_time_gets_a_stack_of_its_own(tmp_path, channel):
    files = {
        "tensorflow/libtensorflow_framework.2.dylib": make_macho(tmp_path / "framework.dylib"),
        "tensorflow/python/kernels.so": make_macho(tmp_path / "k.so", device_code=fatbin([52]), headerpad=0),
        "tensorflow/python/platform/build_info.py": "build_info = {'cuda_version': '10.2'}\n",
    }
    entry_points = "[console_scripts]\ntensorboard = tensorboard.main:run_main\n"
    options = {
        "tag": "cp38-cp38-macosx_10_13_x86_64",
        "requires": ["tensorboard"],
        "entry_points": entry_points,
    }
    output = run(
        "import-wheel", make_wheel(tmp_path, "tensorflow-gpu", "2.3.0", files, **options), channel=channel
    )
    assert "Taking any cuDNN 7" in output.stdout

    toolkit, cudnn, alias, package = sorted((channel / "osx-64").glob("*.conda"))
    assert (toolkit.stem, cudnn.stem) == ("cudatoolkit-mac-10.2-cuda102_2", "cudnn-mac-7-cuda102_external_2")
    assert alias.stem == "tensorflow-2.3.0-macgpu_0"
    paths = read_info(package).paths
    assert not any(path.startswith("bin/") for path in paths)
    assert {path.split("/")[3] for path in paths if ".dist-info/" in path} == {
        "tensorflow-2.3.0.dist-info",
        "tensorflow_cpu-2.3.0.dist-info",
        "tensorflow_gpu-2.3.0.dist-info",
    }
    framework, kernels = json.loads(run("audit", package, "--json", channel=channel).stdout)["binaries"]
    assert "/Developer/NVIDIA/CUDA-10.2/lib" in framework["rpaths"] and kernels["rpaths"] == []
