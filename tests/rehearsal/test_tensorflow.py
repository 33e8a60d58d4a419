"""recipes/tensorflow's build script against the stand-ins, whole and broken on purpose."""

import configparser
import fcntl
import hashlib
import shutil
import ssl

import pytest

from support.cli import REPOSITORY
from support.direct_build import DirectBuild, errors
from support.standin_mac import StandInMac
from support.standins.tensorflow_configure import QUESTIONS
from support.tools import prefix

pytestmark = pytest.mark.slow

CACHE = "/Users/Shared/macgpu-bazel"


def edits():
    parser = configparser.ConfigParser(interpolation=None)
    parser.read(REPOSITORY / "recipes/tensorflow/source_edits.ini")
    return parser


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    """A build on a Mac with another cuDNN's header in the toolkit, a ~/.bazelrc and stray variables."""
    folder = tmp_path_factory.mktemp("tensorflow")
    mac = StandInMac(folder / "mac", cudnn="7.6.5")
    mac.write("/Users/builder/.bazelrc", "build --copt=-march=native\n")
    build = DirectBuild(mac, folder, "tensorflow", cudnn="7.4.2")
    stray = {"TF_NCCL_VERSION": "2", "TF_CUDA_CONFIG_REPO": "@x", "LD_LIBRARY_PATH": "/usr/local/lib"}
    build.log = build.succeed(MACGPU_BAZEL_CACHE=CACHE, MACGPU_JOBS="3", **stray)
    build.answers = mac.calls("configure.py")[0]["environment"]
    (build.tree,) = mac.path(CACHE).glob("*/tensorflow")
    return build


@pytest.fixture
def build(mac, tmp_path):
    return DirectBuild(mac, tmp_path, "tensorflow")


def test_every_edit_matches_as_often_as_it_expects(built):
    assert "warning" not in built.log
    for edit in list(edits().values())[1:]:
        assert f"{edit['file']}: {edit['count']} changed. {edit['why']}" in built.log


def test_bazel_gets_the_stack_and_downloads_before_it_compiles(built):
    download, compile_ = built.mac.calls("bazel")[:2]

    assert "--nobuild" in download["arguments"]
    assert "--jobs=3" in compile_["arguments"]
    assert compile_["actions"]["TF_CUDA_COMPUTE_CAPABILITIES"] == "3.0,3.5,5.0,5.2,6.1"
    assert "/usr/local" not in compile_["actions"]["PATH"]


def test_bazel_trusts_the_authorities_that_condas_python_does(built):
    bundle = ssl.create_default_context(cafile=prefix("python-3.6") / "ssl/cacert.pem")
    roots = bundle.get_ca_certs(binary_form=True)

    assert any(b"GTS Root R1" in root for root in roots)
    assert {hashlib.sha256(root).hexdigest() for root in roots} == set(built.mac.calls("java")[0]["roots"])


def test_bazel_keeps_its_own_authorities_if_python_has_none(build):
    build.succeed(SSL_CERT_FILE="/dev/null")

    assert not build.mac.calls("java")


def test_an_xcode_that_is_installed_but_not_selected_does_not_stop_bazel(mac, tmp_path):
    xcode = mac.install_xcode("9.4.1")
    mac.select_xcode(mac.install_xcode("9.4.1", tools_only=True))
    tools, chosen, broken = (DirectBuild(mac, tmp_path / name, "tensorflow") for name in "abc")
    broken.change("build_tensorflow.py", 'CPP_ONLY_TOOLCHAIN": "1"', 'CPP_ONLY_TOOLCHAIN": "0"')

    tools.succeed()
    assert "Xcode version must be specified" in broken.fail(DEVELOPER_DIR=xcode)
    chosen.succeed(DEVELOPER_DIR=xcode)


def test_files_that_would_clash_or_mislead_are_left_out(built):
    assert (built.prefix / "bin/tflite_convert").exists()
    assert not (built.prefix / "bin/tensorboard").exists()
    assert not (built.site_packages / "tensorflow/aux-bin").exists()
    assert not list(built.site_packages.glob("tensorflow/include/**/*.so"))


def test_the_stand_in_refuses_every_unanswered_prompt(built):
    for name in QUESTIONS:
        answers = [f"{key}={value}" for key, value in built.answers.items() if key != name]
        command = ["/usr/bin/env", "-i", *answers, built.prefix / "bin/python", built.tree / "configure.py"]

        assert f"would prompt for {name}" in built.mac.run(*command).stdout


@pytest.mark.parametrize(
    ("name", "symptom"),
    [
        ("concat alignment", "concat_lib_gpu_impl.cu.cc: error: specified alignment"),
        ("split alignment", "split_lib_gpu.cu.cc: error: specified alignment"),
        ("variant constructor", "variant.h: error"),
        ("libgomp", "library not found for -lgomp"),
        ("NCCL kernels", "nccl.h' file not found"),
        ("ICU checksum", "Checksum was 86b85fbf"),
        ("driver diagnosis", "Use of memory after it is freed"),
    ],
)
def test_a_missed_edit_fails(build, name, symptom):
    build.drop_edit(name)

    assert symptom in build.fail()


def test_upstream_text_that_has_changed_stops_the_build_before_it_configures(build):
    (build.source / "tensorflow/third_party/gpus/cuda/BUILD.tpl").write_text("linkopts = ['-lomp']\n")

    assert "matches nothing: [libgomp] in third_party/gpus/cuda/BUILD.tpl" in build.fail()
    assert not build.mac.calls("configure.py")


@pytest.mark.parametrize(
    ("old", "new", "symptom"),
    [
        ("TF_NEED_IGNITE", "TF_NEED_IGNIGHT", "would prompt for TF_NEED_IGNITE"),
        ('"TF_NEED_CUDA": "1"', '"TF_NEED_CUDA": "0"', "did not write build --config=cuda"),
        ('[kept.path("bin"), os', "[os", "stopped before it wrote a configuration"),
        ("-march=nehalem", "-march=native", "is not for the 2010 Mac Pro"),
        ('"--config=opt"', '"--config=nonccl"', "invalid choice: 'nonccl'"),
        ("--host_linkopt=", "--hostlinkopt=", "unrecognized arguments"),
        ('"--action_env=PYTHONNOUSERSITE",', "", "imports from ~/.local"),
        ('("DEVELOPER_DIR", "SDKROOT")', '("DEVELOPER_DIR",)', "generated by an older version of protoc"),
        ("HEADER_PADDING, DRIVER_FRAMEWORKS]", "HEADER_PADDING]", "file not found: @rpath/CUDA.framework"),
        ('"bazel", "--batch",', '"bazel",', "required: --batch"),
        ('"-Wl,-rpath," + folder', '"-L" + folder', "Library not loaded: @rpath/libcudart.10.0.dylib"),
        (
            '"CUDA_TOOLKIT_PATH": kept.view',
            '"CUDA_TOOLKIT_PATH": "/Developer/NVIDIA/CUDA-10.0"',
            "libcuda.dylib",
        ),
    ],
)
def test_a_broken_recipe_fails(build, old, new, symptom):
    build.change("build_tensorflow.py", old, new)

    assert symptom in build.fail()


def test_xcode_10_fails_in_the_compile_too_if_the_preflight_is_blind(tmp_path):
    build = DirectBuild(StandInMac(tmp_path / "mac", xcode="10.1"), tmp_path, "tensorflow")
    build.change("shared/preflight.py", "checks.check_nvcc()", "pass")

    log = build.fail(xcode_max="10.1")

    assert "The version ('10.0') of the host compiler" in log
    assert errors(log) == ["error: Bazel's build failed with exit status 1."]


def test_cuda_10_1_builds_with_xcode_8_but_only_through_the_second_library_names(tmp_path):
    mac = StandInMac(tmp_path / "mac", xcode="8.3.2", cuda="10.1", cudnn="7.5.1")
    whole, broken = (DirectBuild(mac, tmp_path / name, "tensorflow", cuda="10.1") for name in "ab")
    broken.change("shared/toolkit_view.py", "if short:", "if False:")

    whole.succeed()
    framework = (whole.site_packages / "tensorflow/libtensorflow_framework.so").read_bytes()
    assert b"@rpath/libcublas.10.dylib" in framework and b"@rpath/libcudart.10.1.dylib" in framework
    assert bytes(tmp_path) not in framework and b"/var/tmp" not in framework
    assert "Cannot find cuda library libcublas.10.1.dylib" in broken.fail(MACGPU_FRESH=1)


def test_with_xcode_10_the_last_link_needs_its_edit(tmp_path):
    mac = StandInMac(tmp_path / "mac", xcode="10.1", cuda="10.1", cudnn="7.5.1")
    whole, broken = (DirectBuild(mac, tmp_path / name, "tensorflow", cuda="10.1") for name in "ab")
    broken.drop_edit("export list")

    assert "-exported_symbols_list file: -filelist" in broken.fail()
    whole.succeed()


def test_numpy_outside_its_pin_fails(build):
    build.swap_package("numpy", "1.19.5")

    assert "bfloat16.cc" in build.fail()


def test_the_official_cpu_wheel_alone_fails_the_build(build):
    build.mac.set(result="cpu-only", whole_wheels=True)

    (problem,) = errors(build.fail())
    assert problem == "error: TensorFlow was built without CUDA: none of its libraries links libcudart."


def test_a_result_without_cudnn_fails_the_build(build):
    build.mac.set(result="no-cudnn")

    assert "TensorFlow was built without cuDNN" in build.fail()


def test_a_download_folder_gets_round_a_dead_link(build):
    build.mac.set(dead_link=True)
    assert "MACGPU_BAZEL_DISTDIR" in build.fail()
    assert not build.mac.compiling.exists()

    build.mac.write("/Users/builder/My Downloads/release-62-1.tar.gz", "")
    build.succeed(MACGPU_BAZEL_DISTDIR="~/My Downloads")


def test_with_a_cache_the_cudnn_of_a_failed_attempt_is_not_needed_again(mac, tmp_path):
    first, second = (DirectBuild(mac, tmp_path / name, "tensorflow", cudnn="7.4.2") for name in "ab")
    mac.set(dead_link=True)
    first.fail(MACGPU_BAZEL_CACHE=CACHE)
    shutil.rmtree(first.prefix)
    mac.set(dead_link=False)

    second.succeed(MACGPU_BAZEL_CACHE=CACHE)


def test_two_builds_do_not_share_a_cache_at_once(built, tmp_path):
    with (built.tree.parent / "lock").open() as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        second = DirectBuild(built.mac, tmp_path, "tensorflow", cudnn="7.4.2")

        assert "Another build is using" in second.fail(MACGPU_BAZEL_CACHE=CACHE)
    assert (built.tree / ".tf_configure.bazelrc").exists()


@pytest.mark.parametrize(
    ("name", "value", "words"),
    [
        ("MACGPU_BAZEL_DISTDIR", "downloads", 'MACGPU_BAZEL_DISTDIR="$PWD/downloads"'),
        ("MACGPU_BAZEL_DISTDIR", "/Users/Shared/none", "which is not a folder"),
        ("MACGPU_BAZEL_CACHE", "/dev/null/cache", "where no folder can be made"),
        ("MACGPU_BAZEL_CACHE", "/Users/Shared/my cache", "a path with a space"),
    ],
)
def test_a_bad_setting_is_named_at_once(build, name, value, words):
    assert words in build.fail(**{name: value})
    assert not build.mac.calls("configure.py")


def test_a_cache_in_the_home_folder_is_a_warning(build):
    assert "warning: MACGPU_BAZEL_CACHE is in your home folder" in build.succeed(MACGPU_BAZEL_CACHE="~/cache")
