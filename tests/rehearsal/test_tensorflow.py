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
from support.tools import prefix

pytestmark = pytest.mark.slow

CACHE = "/Users/Shared/macgpu-bazel"


def edits():
    parser = configparser.ConfigParser(interpolation=None)
    parser.read(REPOSITORY / "recipes/tensorflow/source_edits.ini")
    return parser


@pytest.fixture
def built(built_tensorflow):
    return built_tensorflow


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


def test_pip_knows_it_by_every_name_and_can_uninstall_none(built):
    folders = sorted(built.site_packages.glob("*.dist-info"))

    assert [path.name for path in folders] == [
        "tensorflow-1.12.0.dist-info",
        "tensorflow_cpu-1.12.0.dist-info",
        "tensorflow_gpu-1.12.0.dist-info",
    ]
    assert not [path for path in folders if (path / "RECORD").exists()]


def test_files_that_would_clash_or_mislead_are_left_out(built):
    assert (built.prefix / "bin/tflite_convert").exists()
    assert not (built.prefix / "bin/tensorboard").exists()
    assert not (built.site_packages / "tensorflow/aux-bin").exists()
    assert not list(built.site_packages.glob("tensorflow/include/**/*.so"))


def test_upstream_text_that_has_changed_stops_the_build_before_it_configures(build):
    (build.source / "tensorflow/third_party/gpus/cuda/BUILD.tpl").write_text("linkopts = ['-lomp']\n")

    assert "matches nothing: [libgomp] in third_party/gpus/cuda/BUILD.tpl" in build.fail()
    assert not build.mac.calls("configure.py")


def test_cuda_10_1_builds_with_xcode_8(tmp_path):
    mac = StandInMac(tmp_path / "mac", xcode="8.3.2", cuda="10.1", cudnn="7.5.1")
    whole = DirectBuild(mac, tmp_path, "tensorflow", cuda="10.1")

    whole.succeed()
    framework = (whole.site_packages / "tensorflow/libtensorflow_framework.so").read_bytes()
    assert b"@rpath/libcublas.10.dylib" in framework and b"@rpath/libcudart.10.1.dylib" in framework
    assert bytes(tmp_path) not in framework and b"/var/tmp" not in framework


@pytest.mark.parametrize(
    ("old", "new", "symptom"),
    [
        ('"TF_NEED_CUDA": "1"', '"TF_NEED_CUDA": "0"', "did not write build --config=cuda"),
        ('[kept.path("bin"), os', "[os", "stopped before it wrote a configuration"),
    ],
)
def test_a_wrong_configuration_stops_the_build_although_configure_succeeds(build, old, new, symptom):
    build.change("build_tensorflow.py", old, new)

    assert symptom in build.fail()


def test_a_folder_of_sources_that_lacks_the_archive_is_named(build, tmp_path):
    shutil.rmtree(build.source / "bazel-installer")

    (problem,) = errors(build.fail(MACGPU_SOURCES=tmp_path, TENSORFLOW_SHA256="0" * 64))

    assert f"{tmp_path} does not have TensorFlow's source" in problem


def test_the_official_cpu_wheel_alone_fails_the_build(build):
    build.mac.set(result="cpu-only")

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

        assert "Another build is using" in second.fail(MACGPU_BAZEL_CACHE=built.cache)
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


def test_it_copes_with_an_unselected_xcode_no_authorities_and_a_cache_in_the_home_folder(build):
    xcode = build.mac.install_xcode("9.4.1")
    build.mac.select_xcode(build.mac.install_xcode("9.4.1", tools_only=True))

    log = build.succeed(DEVELOPER_DIR=xcode, SSL_CERT_FILE="/dev/null", MACGPU_BAZEL_CACHE="~/cache")

    assert "warning: MACGPU_BAZEL_CACHE is in your home folder" in log
    assert not build.mac.calls("java")  # Bazel keeps its own authorities.
