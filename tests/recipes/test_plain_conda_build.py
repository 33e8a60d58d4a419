"""The recipes that compile nothing, under plain conda-build from the repository's root."""

import pytest

from macgpu.audit import audit_paths
from macgpu.formats.conda_package import read_info, read_package
from support.clients import Client, installed
from support.plain_conda_build import CondaBuild
from support.standin_cudnn import LICENSE, cudnn_folder, pack

pytestmark = pytest.mark.slow

TOOLKIT = "cudatoolkit-mac-10.0-cuda100_2.conda"
EXTERNAL = "cudnn-mac-7.4.2-cuda100_external_2.conda"
REPACKAGED = "cudnn-mac-7.4.2-cuda100_2.conda"


@pytest.fixture(scope="module")
def cudnn(tmp_path_factory):
    return cudnn_folder(tmp_path_factory.mktemp("cudnn"))


@pytest.fixture(scope="module")
def built(tmp_path_factory, cudnn):
    """The toolkit and both builds of cuDNN, with the recipes' own tests run."""
    build = CondaBuild(tmp_path_factory.mktemp("build"))
    build("recipes/cudatoolkit", "recipes/cudnn")
    archive = pack(cudnn, tmp_path_factory.mktemp("home") / "Private Downloads/cudnn.tgz")
    build("recipes/cudnn", MACGPU_CUDNN=str(archive))
    return build


def test_the_packages_say_what_they_need_and_export(built):
    toolkit, external, real = (read_info(built.package(name)) for name in (TOOLKIT, EXTERNAL, REPACKAGED))
    assert list(toolkit.depends) == ["__osx >=10.13,<10.14"]
    assert b'"cudatoolkit-mac 10.0.*"' in toolkit.files["run_exports.json"]
    for cudnn in (external, real):
        assert list(cudnn.depends) == ["cudatoolkit-mac 10.0.*"]
        assert b'"cudnn-mac 7.4.2.*"' in cudnn.files["run_exports.json"]
    assert list(toolkit.paths) == ["bin/.cudatoolkit-mac-post-link.sh"]
    assert list(external.paths) == ["bin/.cudnn-mac-post-link.sh"]
    assert audit_paths(built.channel.glob("osx-64/*.conda")).findings == []


def test_the_repackaged_cudnn_has_nvidias_licence_and_not_the_users_path(built):
    info = read_info(built.package(REPACKAGED))
    assert info.files["licenses/LICENSE-cuDNN.txt"].decode() == LICENSE

    def check(member):
        assert b"Private Downloads" not in b"".join(member.content.chunks()), member.path
        assert "__pycache__" not in member.path

    read_package(built.package(REPACKAGED), check)


@pytest.mark.parametrize("kind", ["conda", "micromamba"])
def test_the_external_build_is_taken_only_on_request(tmp_path, built, cudnn, kind):
    client = Client(tmp_path, kind)
    result = client.create(tmp_path / "real", [built.channel], "cudnn-mac")
    assert installed(tmp_path / "real")["cudnn-mac"]["build"] == "cuda100_2"
    for path in ("lib/libcudnn.7.dylib", "lib/libcudnn.dylib", "include/cudnn.h"):
        assert (tmp_path / "real" / path).read_bytes() == (cudnn / path).read_bytes()
    assert "you install yourself" not in result.stdout + result.stderr

    result = client.create(tmp_path / "external", [built.channel], "cudnn-mac=*=*external*")
    assert not (tmp_path / "external/lib").exists()
    if kind == "conda":
        assert "CUDA 10.0 toolkit is not in" in result.stdout and "cuDNN 7.4.2 for CUDA 10.0" in result.stdout


def test_mojave_is_refused(tmp_path, built):
    result = Client(tmp_path, macos="10.14.6").create(
        tmp_path / "e", [built.channel], "cudnn-mac", check=False
    )
    assert result.returncode and "__osx" in result.stdout + result.stderr


def test_the_wrong_cudnn_stops_the_build_with_its_message(tmp_path, cudnn):
    build = CondaBuild(tmp_path)
    log = build(
        "recipes/cudnn", "-m", "variants/cuda-10.1.yaml", "--no-test", status=1, MACGPU_CUDNN=str(cudnn)
    )
    assert f"error: {cudnn} is cuDNN 7.4.2, but CUDA 10.1 needs 7.5." in log
    assert not list(build.channel.rglob("*.conda"))
