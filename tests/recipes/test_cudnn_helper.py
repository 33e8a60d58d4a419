"""recipes/cudnn/repackage.py, on the forms in which people have cuDNN and on what they mistake for it."""

import gzip
import hashlib
import io
import json
import os
import random
import shutil
import subprocess
import sys
import tarfile
import zipfile

import pytest

from support.cli import REPOSITORY
from support.loopback import serve_folder
from support.recipe_helpers import HELPERS, helper, python36, refusal
from support.standin_cudnn import LICENSE, cudnn_folder, header, pack
from support.tools import tool

REPACKAGE = REPOSITORY / "recipes/cudnn/repackage.py"
ARCHIVE = "cudnn-10.0-osx-x64-v7.4.2.24.tgz"
LIBRARY = "lib/libcudnn.7.dylib"


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    folder = cudnn_folder(tmp_path_factory.mktemp("cudnn"), cuda="10.0")
    (folder / "lib/libcudnn_static.a").write_bytes(random.Random(0).randbytes(50_000))
    return folder


@pytest.fixture
def folder(tmp_path, original):
    return shutil.copytree(original, tmp_path / "My Downloads/cuda", symlinks=True)


def inspect(path):
    return json.loads(helper(REPACKAGE, "inspect", path).stdout)


def packaging(tmp_path, cuda="10.0", cudnn="7.4.2"):
    places = ["--prefix", tmp_path / "env", "--license-file", tmp_path / "license"]
    return ["package", *places, "--cuda", cuda, "--cudnn", cudnn]


def linked_install(folder):
    """As /usr/local/cuda is: include is a link, and lib holds a link to each library."""
    install = folder.with_name("usr-local-cuda")
    (install / "lib").mkdir(parents=True)
    (install / "include").symlink_to(folder / "include")
    for library in (folder / "lib").iterdir():
        (install / "lib" / library.name).symlink_to(library)
    return install


def repacked_by_finder(folder):
    (folder / "lib/._libcudnn.7.dylib").write_bytes(b"\0\5\26\7")
    (folder / "include/._cudnn.h").write_bytes(b"\0\5\26\7")
    return pack(folder, folder.with_name("CUDNN COPY.TGZ"))


def beside_an_older_major_version(folder):
    (folder / "lib/libcudnn.5.dylib").write_bytes(b"old")
    return folder


FORMS = {
    "tgz": lambda folder: pack(folder, folder.with_name(ARCHIVE)),
    "tar": lambda folder: pack(folder, folder.with_name("cudnn (1).tar")),
    "folder": lambda folder: folder,
    "parent folder": lambda folder: folder.parent,
    "linked install": linked_install,
    "repacked": repacked_by_finder,
    "two majors": beside_an_older_major_version,
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_same_files(tmp_path, folder, form):
    library, text = (folder / LIBRARY).read_bytes(), (folder / "include/cudnn.h").read_bytes()
    source = FORMS[form](folder)
    found = inspect(source)
    assert (found["version"], found["sha256"]) == ("7.4.2", hashlib.sha256(library + text).hexdigest())
    assert found["cuda"] == "10.0"
    assert len(found["warnings"]) == (1 if source.is_file() else 0)

    result = helper(REPACKAGE, *packaging(tmp_path), env={"MACGPU_CUDNN": source})
    assert ("is not one on record" in result.stderr) == source.is_file()
    env = tmp_path / "env"
    assert sorted(os.listdir(env / "lib")) == ["libcudnn.7.dylib", "libcudnn.dylib"]
    assert not (env / LIBRARY).is_symlink() and (env / LIBRARY).read_bytes() == library
    assert os.readlink(env / "lib/libcudnn.dylib") == "libcudnn.7.dylib"
    assert (env / "include/cudnn.h").read_bytes() == text
    assert form == "linked install" or (tmp_path / "license").read_text() == LICENSE


def test_the_builders_python_gets_the_same_answer(folder):
    output = subprocess.check_output(
        [sys.executable, "-B", REPACKAGE, "inspect", folder], env={"PYTHONPATH": HELPERS}
    )
    assert json.loads(output) == inspect(folder)


def test_a_header_saved_on_windows_is_read(folder):
    (folder / "include/cudnn.h").write_bytes(header("7.4.2").replace("\n", "\r\n").encode("utf-8-sig"))
    assert inspect(folder)["version"] == "7.4.2"


def zipped(name):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        archive.writestr(name, "")
    return buffer.getvalue()


def tar_header(size):
    member = tarfile.TarInfo("cuda/lib/libcudnn.7.dylib")
    member.size = size
    return member.tobuf()


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        (b"", "is empty"),
        (b"\xef\xbb\xbf\r\n<!DOCTYPE html><title>Log in</title>", "is a web page"),
        (b"Forbidden", "is not a cuDNN archive"),
        (b"!<arch>\ndebian-binary", "for Linux"),
        (zipped("cuda/bin/cudnn64_7.dll"), "cuDNN for Windows"),
        (zipped("cuda/lib/libcudnn.7.dylib"), "Unzip it"),
        (gzip.compress(b"not a tar" * 100), "cut short or damaged"),
        (gzip.compress(tar_header(5 << 30)), "over 4 GiB"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_other_files_are_named_for_what_they_are(tmp_path, content, expected):
    (tmp_path / ARCHIVE).write_bytes(content)
    assert expected in refusal(REPACKAGE, "inspect", tmp_path / ARCHIVE)


@pytest.mark.parametrize("name", [ARCHIVE, "cudnn.tar"])
def test_a_cut_download_is_refused_wherever_it_was_cut(tmp_path, folder, name):
    path = pack(folder, tmp_path / name)
    whole = path.read_bytes()
    for length in (600, 2048, len(whole) // 1024 * 512, len(whole) - 3):
        path.write_bytes(whole[:length])
        assert "cut short or damaged" in refusal(REPACKAGE, "inspect", path), length


def test_a_flipped_bit_in_a_part_that_is_not_packaged_is_noticed(tmp_path, folder):
    path = pack(folder, tmp_path / ARCHIVE)
    data = bytearray(path.read_bytes())
    data[len(data) // 2] ^= 1
    path.write_bytes(data)
    assert "cut short or damaged" in refusal(REPACKAGE, "inspect", path)


def as_for_linux(folder):
    shutil.rmtree(folder / "lib")
    (folder / "lib64").mkdir()
    (folder / "lib64/libcudnn.so.7.4.2").write_bytes(b"\x7fELF")


FAULTS = {
    "is cuDNN for Linux": as_for_linux,
    "holds no cudnn.h": lambda folder: (folder / "include/cudnn.h").unlink(),
    "holds no libcudnn dylib": lambda folder: shutil.rmtree(folder / "lib"),
    "defines no cuDNN version": lambda folder: (folder / "include/cudnn.h").write_text("int x;"),
    "its cudnn.h is from 7.6.5": lambda folder: (folder / "include/cudnn.h").write_text(header("7.6.5")),
    "is @rpath/libcudnn.5.dylib": lambda folder: (folder / "include/cudnn.h").write_text(header("5.1.10")),
    "not an x86_64 macOS library": lambda folder: (folder / LIBRARY).write_bytes(b"\x7fELF" + bytes(60)),
    "is cut short": lambda folder: os.truncate(folder / LIBRARY, 3000),
}


@pytest.mark.parametrize("expected", FAULTS)
def test_wrong_content_is_refused_in_a_folder_and_in_an_archive(tmp_path, folder, expected):
    FAULTS[expected](folder)
    assert expected in refusal(REPACKAGE, "inspect", folder)
    assert expected in refusal(REPACKAGE, "inspect", pack(folder, tmp_path / ARCHIVE))


@pytest.mark.parametrize(
    ("macho", "expected"),
    [({"arch": "arm64"}, "not an x86_64"), ({"install_name": "/opt/libcudnn.7.dylib"}, "calls itself /opt/")],
)
def test_a_library_that_could_not_be_loaded_is_refused(tmp_path, macho, expected):
    assert expected in refusal(REPACKAGE, "inspect", cudnn_folder(tmp_path, **macho))


def test_a_folder_one_level_too_deep_is_told_which_folder_to_give(folder):
    assert "the folder that holds cuDNN's include and lib" in refusal(REPACKAGE, "inspect", folder / "lib")


def test_a_missing_path_and_a_dangling_link_are_named(tmp_path, folder):
    assert "no such file or folder" in refusal(REPACKAGE, "inspect", tmp_path / "gone.tgz")
    install = linked_install(folder)
    (folder / LIBRARY).unlink()
    assert f"is a link to {folder / LIBRARY}, which does not exist" in refusal(REPACKAGE, "inspect", install)


@pytest.mark.parametrize(("series", "taken"), [("7.4", True), ("7.5", False), ("7.4.20", False)])
def test_the_stacks_version_is_a_prefix(tmp_path, folder, series, taken):
    result = helper(
        REPACKAGE, *packaging(tmp_path, cudnn=series), env={"MACGPU_CUDNN": folder}, status=not taken
    )
    assert taken or f"is cuDNN 7.4.2, but CUDA 10.0 needs {series}" in result.stderr
    assert (tmp_path / "env").exists() == taken


def test_a_cudnn_for_another_toolkit_is_refused_in_every_form(tmp_path):
    folder = cudnn_folder(tmp_path / "cuda", cuda="9.2")
    for source in (folder, pack(folder, tmp_path / "cudnn-10.0-osx-x64-v7.4.2.24.tar")):
        message = refusal(REPACKAGE, *packaging(tmp_path), env={"MACGPU_CUDNN": source})
        assert "is cuDNN for CUDA 9.2, not for CUDA 10.0" in message


def test_without_ptx_only_the_archives_name_tells(tmp_path):
    folder = cudnn_folder(tmp_path / "cuda")
    assert "does not say which CUDA toolkit" in inspect(folder)["warnings"][0]
    source = pack(folder, tmp_path / "cudnn-9.2-osx-x64-v7.4.2.24.tar")
    assert "is cuDNN for CUDA 9.2" in refusal(REPACKAGE, *packaging(tmp_path), env={"MACGPU_CUDNN": source})


@pytest.mark.parametrize(("body", "expected"), [("return 10010;", "10.1"), ("__builtin_trap();", "None")])
def test_on_a_mac_the_library_is_asked(tmp_path, body, expected):
    """Linux cannot load a Mach-O file, so this one is its own kind."""
    (tmp_path / "c.c").write_text(f"unsigned long cudnnGetCudartVersion(void) {{ {body} }}")
    flags = ["--no-default-config", "-shared", "-nostdlib", "-fPIC", "-fuse-ld=lld"]
    subprocess.run([tool("llvm", "clang-19"), *flags, "c.c", "-o", "libcudnn"], cwd=tmp_path, check=True)
    program = "import sys, cudnn_toolkit as c; sys.platform = 'darwin'; print(c.toolkit_of(sys.argv[1]))"
    assert python36("-c", program, tmp_path / "libcudnn").stdout.strip() == expected


def test_a_relative_path_gets_the_fix(tmp_path):
    assert '"$PWD/c.tgz"' in refusal(REPACKAGE, *packaging(tmp_path), env={"MACGPU_CUDNN": "c.tgz"})


def with_checksum_on_record(archive, *arguments, **options):
    """Run the helper as if the stand-in were NVIDIA's cuDNN 7.4.2 for CUDA 10.0."""
    sha256 = hashlib.sha256(archive.read_bytes()).hexdigest()
    program = (
        f"import sys; sys.path.append({str(REPACKAGE.parent)!r}); import repackage, cudnn_releases as r\n"
    )
    program += f"r.RELEASES.append(r.Release('10.0', '7.4.2.24', '{sha256}'))\nrepackage.run(repackage.main)"
    return python36("-c", program, *arguments, **options)


def test_a_known_checksum_settles_the_cuda_version(tmp_path, folder):
    archive = pack(folder, tmp_path / "renamed.tgz")
    found = json.loads(with_checksum_on_record(archive, "inspect", archive).stdout)
    assert (found["cuda"], found["warnings"]) == ("10.0", [])
    arguments = packaging(tmp_path, cuda="10.1")
    result = with_checksum_on_record(archive, *arguments, env={"MACGPU_CUDNN": archive}, status=1)
    assert "is cuDNN for CUDA 10.0, not for CUDA 10.1" in result.stderr


@pytest.mark.slow
def test_a_download_needs_consent_and_the_recorded_checksum(tmp_path, folder):
    archive = pack(folder, tmp_path / "mirror/v7.4.2" / ARCHIVE)
    with serve_folder(tmp_path / "mirror") as address:
        env = {"MACGPU_CUDNN_MIRROR": f"http://{address}/"}
        assert "No cuDNN was given" in refusal(REPACKAGE, *packaging(tmp_path), env=env)

        env["MACGPU_ACCEPT_NVIDIA_LICENSE"] = "1"
        assert "not 4b1c53af7e50ff04" in refusal(REPACKAGE, *packaging(tmp_path), env=env)
        message = refusal(REPACKAGE, *packaging(tmp_path, "10.1", "7.5"), env=env)
        assert "Could not download cudnn-10.1-osx-x64-v7.5.1.10.tgz: HTTP Error 404" in message
        assert "No checksum is on record" in refusal(REPACKAGE, *packaging(tmp_path, "10.2", "7.6"), env=env)
        assert not (tmp_path / "env").exists()

        assert with_checksum_on_record(archive, *packaging(tmp_path), env=env).stderr == ""
    assert (tmp_path / "env" / LIBRARY).read_bytes() == (folder / LIBRARY).read_bytes()
