"""recipes/cudatoolkit/repackage_toolkit.py, on NVIDIA's disk image, on folders, and on wrong copies."""

import hashlib
import json
import os
import random
import shutil

import pytest

from macgpu.building.recipes import render
from macgpu.building.stacks import load_stacks
from macgpu.project import Project
from macgpu.tools import toolchain
from support.cli import REPOSITORY
from support.loopback import serve_folder
from support.machos import assemble, fat
from support.recipe_helpers import helper, python36, refusal
from support.standin_toolkit import EULA, payload, toolkit_folder, toolkit_image

REPACKAGE = REPOSITORY / "recipes/cudatoolkit/repackage_toolkit.py"
MATH = ("cublas", "cufft", "curand", "cusolver", "cusparse")
OTHERS = ("cudart", "cupti", "nvrtc", "nvrtc-builtins")
EXPECTED = {
    "8.0.61": [f"{name}.8.0" for name in MATH + OTHERS],
    "10.0.130": [f"{name}.10.0" for name in MATH + OTHERS],
    "10.1.243": [f"{name}.10" for name in (*MATH, "cublasLt")] + [f"{name}.10.1" for name in OTHERS],
}


@pytest.fixture
def folder(tmp_path):
    return toolkit_folder(tmp_path / "Téléchargements [1]/CUDA-10.0")


def settings(**variables):
    return {"MACGPU_7ZIP": toolchain.seven_zip(), **variables}


def packaging(tmp_path, cuda="10.0"):
    return ["package", "--prefix", tmp_path / "env", "--license-file", tmp_path / "license", "--cuda", cuda]


def package(tmp_path, source, cuda="10.0"):
    helper(REPACKAGE, *packaging(tmp_path, cuda), env=settings(MACGPU_TOOLKIT=source))
    return tmp_path / "env/lib"


def refused(source):
    return refusal(REPACKAGE, "inspect", source, env=settings())


def image_of(folder, cuda="10.0"):
    """Under a name with no .dmg, as two of NVIDIA's have."""
    return toolkit_image(folder.with_name("cuda_10.0.130_mac"), payload(folder, cuda))


def shared_links(folder):
    """As /usr/local/cuda is, with the driver's library beside the links."""
    shared = folder.with_name("cuda")
    (shared / "lib").mkdir(parents=True)
    for name in ("extras", "version.txt", *(f"lib/{name}" for name in os.listdir(folder / "lib"))):
        (shared / name).symlink_to(folder / name)
    (shared / "lib/libcuda.dylib").write_bytes(assemble())
    return shared


def unpacked_payload(folder):
    shutil.copytree(folder, folder.with_name("payload") / "Developer/NVIDIA/CUDA-10.0", symlinks=True)
    return folder.with_name("payload")


@pytest.mark.parametrize(
    ("release", "form"),
    [
        *((release, image_of) for release in EXPECTED),
        *(("10.0.130", form) for form in (None, shared_links, unpacked_payload)),
    ],
)
def test_every_form_gives_the_runtime_libraries_unchanged(tmp_path, release, form):
    cuda, folder = release.rpartition(".")[0], toolkit_folder(tmp_path / "Données *" / "toolkit", release)
    source = image_of(folder, cuda) if form is image_of else form(folder) if form else folder
    lib = package(tmp_path, source, cuda)

    names = [f"lib{name}.dylib" for name in (*EXPECTED[release], "nvToolsExt.1")]
    links = {name.partition(".")[0] + ".dylib": name for name in names}
    assert sorted(os.listdir(lib)) == sorted([*names, *links])
    originals = {path.name: path.read_bytes() for path in folder.rglob("*.dylib")}
    for name in os.listdir(lib):
        assert (lib / name).read_bytes() == originals[name]
    del links["libnvrtc-builtins.dylib"]
    assert {path.name: os.readlink(path) for path in lib.iterdir() if path.is_symlink()} == links
    assert (tmp_path / "license").read_text() == EULA
    assert (tmp_path / "env/share/doc/cudatoolkit-mac/EULA.txt").read_text() == EULA

    found = json.loads(helper(REPACKAGE, "inspect", source, env=settings()).stdout)
    assert found["version"] == release and len(found["warnings"]) == source.is_file()
    assert found["files"] == sorted(hashlib.sha256(originals[name]).hexdigest() for name in names)


def test_a_fat_library_is_kept_whole_and_what_a_library_loads_comes_along(tmp_path, folder):
    needs = ["@rpath/libhelper.1.dylib", "@rpath/libcuda.dylib", "@rpath/CUDA.framework/Versions/A/CUDA"]
    solver = assemble(install_name="@rpath/libcusolver.10.0.dylib", needs=needs)
    universal = fat(i386=assemble(arch="i386"), x86_64=solver)
    (folder / "lib/libcusolver.10.0.dylib").write_bytes(universal)
    (folder / "lib/libhelper.1.dylib").write_bytes(assemble(install_name=needs[0]))
    (folder / "lib/libcuda.dylib").write_bytes(assemble(install_name=needs[1]))
    lib = package(tmp_path, image_of(folder))
    assert (lib / "libcusolver.dylib").read_bytes() == universal
    assert (lib / "libhelper.1.dylib").exists() and not (lib / "libcuda.dylib").exists()


def remove(*names):
    return lambda folder: [path.unlink() for name in names for path in folder.rglob(name)]


def write(name, content):
    return lambda folder: (folder / name).write_bytes(content)


FAULTS = {
    "lacks libcufft.10.0.dylib, libcupti.10.0.dylib.": remove("libcufft.10*", "libcupti*"),
    "lacks libnvrtc-builtins.10.0.dylib": remove("libnvrtc-builtins*"),
    "is CUDA 10.1.105, but cudatoolkit-mac takes only CUDA 10.1.243": write("version.txt", b"CUDA 10.1.105"),
    "is CUDA 9.2.148, but": write("version.txt", b"\xef\xbb\xbfCUDA Version 9.2.148\r\n"),
    "is not an x86_64 macOS library": write("lib/libcurand.10.0.dylib", b"\x7fELF" + bytes(60)),
    "is cut short or damaged": write("lib/libcurand.10.0.dylib", assemble()[:200]),
    "calls itself /opt/": write("lib/libcublas.10.0.dylib", assemble(install_name="/opt/libcublas.dylib")),
    "is not a CUDA toolkit": remove("version.txt", "libcudart*"),
}


@pytest.mark.parametrize("expected", FAULTS)
def test_a_wrong_copy_is_refused_by_name_as_a_folder_and_as_an_image(folder, expected):
    FAULTS[expected](folder)
    for source in (folder, image_of(folder)):
        assert expected in (message := refused(source)) and source.name in message


def test_the_toolkit_of_another_stack_or_system_is_refused(tmp_path, folder):
    message = refusal(REPACKAGE, *packaging(tmp_path, "10.1"), env={"MACGPU_TOOLKIT": folder})
    assert "is CUDA 10.0.130, but this build is for CUDA 10.1" in message
    assert not (tmp_path / "env").exists()
    (folder / "lib64").mkdir()
    (folder / "lib64/libcudart.so.10.0").touch()
    assert "for Linux, not for macOS" in refused(folder)


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        (None, "no such file or folder"),
        (b"", "download did not finish"),
        (b"\r\n<!DOCTYPE html>", "is a web page"),
        (b"#!/bin/sh\n", "an installer for Linux"),
        (b"MZ\x90", "an installer for Windows"),
    ],
)
def test_other_files_are_named_for_what_they_are(tmp_path, content, expected):
    if content is not None:
        (tmp_path / "cuda.dmg").write_bytes(content)
    assert expected in refused(tmp_path / "cuda.dmg")


def test_an_image_that_is_damaged_or_holds_only_the_driver(tmp_path, folder):
    path = tmp_path / "cuda.dmg"
    assert "holds no CUDA toolkit" in refused(toolkit_image(path, None))
    (folder / "lib/libnppc.10.0.dylib").write_bytes(random.Random(0).randbytes(50_000))
    archive = payload(folder)
    whole = toolkit_image(path, archive).read_bytes()
    path.write_bytes(whole[:-1000])
    assert "download did not finish" in refused(path)
    path.write_bytes(whole[:20_000] + bytes(100) + whole[20_100:])
    assert "damaged" in refused(path)
    for spoiled in (archive[:-2000], archive[:20_000] + bytes(100) + archive[20_100:]):
        assert "cut short or damaged" in refused(toolkit_image(path, spoiled))


def with_checksum_on_record(image, *arguments, **options):
    """Run the helper as if the stand-in were NVIDIA's installer of CUDA 10.0."""
    program = (
        f"import sys; sys.path.append({str(REPACKAGE.parent)!r})\n"
        "from repackage_toolkit import RELEASES as r, main, run\n"
        f"r['10.0'] = r['10.0']._replace(sha256='{hashlib.sha256(image.read_bytes()).hexdigest()}')\n"
        "run(main)"
    )
    return python36("-c", program, *arguments, **options)


def test_a_download_needs_consent_and_the_recorded_checksum(tmp_path, folder):
    image = image_of(folder)
    with serve_folder(image.parent) as address:
        env = settings(MACGPU_TOOLKIT_MIRROR=f"http://{address}/")
        assert "No toolkit was given" in refusal(REPACKAGE, *packaging(tmp_path), env=env)

        env["MACGPU_ACCEPT_NVIDIA_LICENSE"] = "1"
        assert "not 4f76261ed46d0d08" in refusal(REPACKAGE, *packaging(tmp_path), env=env)
        message = refusal(REPACKAGE, *packaging(tmp_path, "10.1"), env=env)
        assert "Could not download cuda_10.1.243_mac.dmg: HTTP Error 404" in message
        assert not (tmp_path / "env").exists()

        assert with_checksum_on_record(image, *packaging(tmp_path), env=env).stderr == ""
    assert (tmp_path / "env/lib/libcudart.dylib").read_bytes() == (
        folder / "lib/libcudart.dylib"
    ).read_bytes()
    found = json.loads(with_checksum_on_record(image, "inspect", image).stdout)  # It needs no 7-Zip.
    assert (found["version"], found["warnings"]) == ("10.0.130", [])


def test_the_recipe_names_the_releases_that_its_script_takes():
    program = f"import sys; sys.path.append({str(REPACKAGE.parent)!r}); from toolkit_releases import *\n"
    taken = python36("-c", program + "for each in RELEASES.values(): print(each.version)").stdout.split()
    stacks, full = load_stacks(Project(REPOSITORY)), {"MACGPU_NVIDIA_FILES": "1"}
    assert {render(REPACKAGE.parent, stack, full, "osx-64").version for stack in stacks} == set(taken)
