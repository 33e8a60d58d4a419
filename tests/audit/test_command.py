"""`macgpu audit`, on each kind of path."""

import json
import os
import subprocess
import sys

import pytest
from click.testing import CliRunner

from macgpu.audit import audit_paths
from macgpu.cli import cli
from support.audits import CUDA_RPATHS, EXTENSION, only, verdicts
from support.machos import LIBSYSTEM, assemble, gpu_library
from support.packages import index_folder, make_package
from support.wheels import make_wheel

NEEDS_B = assemble(needs=["@rpath/libb.dylib"], rpaths=["@loader_path"])


def run(*arguments, status=0):
    result = CliRunner().invoke(cli, ["audit", *map(str, arguments)], catch_exceptions=False)
    assert result.exit_code == status, result.output
    return result


def write(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content)
    return folder


def test_json_has_the_shared_shape(tmp_path):
    library = gpu_library([30, 35], [35], needs=["@rpath/libb.dylib"], rpaths=["/x"], min_macos="10.11")
    package = make_package(tmp_path, "a", files={"lib/no suffix": library})
    document = json.loads(run(package, "--json", status=1).stdout)
    assert list(document) == ["version", "findings", "binaries", "gpus", "symbols"]
    assert list(document["findings"][0]) == ["code", "severity", "subject", "message", "fix"]
    assert document["binaries"] == [
        {
            "path": "lib/no suffix",
            "source": str(package),
            "min_macos": "10.11",
            "needs": ["@rpath/libb.dylib", LIBSYSTEM],
            "rpaths": ["/x"],
            "sm": [30, 35],
            "ptx": [35],
        }
    ]


def test_the_table_ends_with_the_gpus_and_the_verdict(tmp_path):
    lines = run(write(tmp_path, {"[b]\x1b.so": gpu_library()})).stdout.splitlines()
    assert lines[1].split() == ["[b]\\x1b.so", "10.13", "1", "30", "35", "50", "52", "61", "-"]
    assert lines[3:] == ["GPUs: runs on GT 650M ... GTX 1080 Ti", "", "No errors in 1 Mach-O file."]


def test_unchecked_is_not_called_passed_and_the_channel_settles_it(tmp_path):
    package = make_package(tmp_path, "a", files={"lib/liba.dylib": NEEDS_B}, depends=["b"])
    assert "some libraries could not be checked" in run(package, "--channel", tmp_path / "channel").stdout
    assert not (tmp_path / "channel").exists()
    make_package(tmp_path / "channel" / "osx-64", "b", files={"lib/libb.dylib": assemble()})
    assert "unchecked" not in run(package, "--channel", index_folder(tmp_path / "channel")).stdout


def test_one_damaged_archive_does_not_hide_the_others(tmp_path):
    cut, bad, good = (
        make_package(tmp_path, name, files={"lib/a": content})
        for name, content in (("cut", b""), ("bad", NEEDS_B), ("good", gpu_library()))
    )
    cut.write_bytes(cut.read_bytes()[:100])
    report = audit_paths([cut, bad, good, good])
    assert verdicts(report) == ["error damaged-archive", "error unresolved-dylib"]
    assert report.findings[1].message.endswith(f"In {bad}.")
    assert report.gpus == "good-1.0-0.conda: runs on GT 650M ... GTX 1080 Ti"
    assert {path: info.name for path, info in report.packages.items()} == {bad: "bad", good: "good"}


@pytest.mark.parametrize("name", ["missing.conda", "notes.txt", "A.class", "pipe"])
def test_a_path_of_no_known_kind_is_a_clear_error(tmp_path, name):
    write(tmp_path, {"notes.txt": b"text", "A.class": b"\xca\xfe\xba\xbe\0\0\0\x34" + bytes(99)})
    os.mkfifo(tmp_path / "pipe")
    assert f"error: {tmp_path / name} is not a" in run(tmp_path / name, status=1).stderr


def test_a_name_in_capitals_and_with_spaces(tmp_path):
    wheel = make_wheel(tmp_path, "toy", "1.0", {"a.so": assemble()}).rename(tmp_path / "Toy (1).WHL")
    assert "No errors in 1 Mach-O file." in run(wheel).stdout


def test_one_file_finds_its_neighbours(tmp_path):
    library = write(tmp_path, {"liba.dylib": NEEDS_B}) / "liba.dylib"
    assert f"{tmp_path}/libb.dylib" in only(audit_paths([library]), "error unresolved-dylib").message
    write(tmp_path, {"libb.dylib": assemble()})
    report = audit_paths([library])
    assert (report.findings, [binary["path"] for binary in report.binaries]) == ([], ["liba.dylib"])


def test_this_machines_own_files_do_not_count(tmp_path):
    write(tmp_path, {"elsewhere/libb.dylib": assemble()})
    folder = write(tmp_path / "env", {"a": assemble(needs=[f"{tmp_path}/elsewhere/libb.dylib"])})
    assert [finding.severity for finding in audit_paths([folder]).findings] == ["error"]


def test_an_installed_environment(tmp_path):
    files = {
        EXTENSION: gpu_library(
            needs=["@rpath/libcudart.10.0.dylib", f"{tmp_path}/lib/libb.dylib"], rpaths=CUDA_RPATHS
        ),
        "lib/libb.dylib": assemble(),
        "conda-meta/cudatoolkit-mac-10.0-cuda100_0.json": b"{}",
        "conda-meta/pytorch-cuda-mac-1.0.1-0.json": b"{}",
    }
    write(tmp_path, files)
    (tmp_path / "loop").symlink_to(tmp_path)
    os.mkfifo(tmp_path / "pipe")
    for path in (tmp_path, tmp_path / "lib" / "python3.6", tmp_path / EXTENSION):
        assert verdicts(audit_paths([path])) == []
    write(tmp_path, {EXTENSION: assemble(needs=["@rpath/libcudart.9.2.dylib"], rpaths=CUDA_RPATHS)})
    assert verdicts(audit_paths([tmp_path])) == ["error cuda-version-mismatch", "error no-device-code"]


def test_an_unpacked_package_keeps_its_pins_and_its_secrets(tmp_path):
    index = {"name": "a", "version": "1", "build": "0", "depends": ["cudatoolkit-mac 8.0.*"]}
    files = {
        EXTENSION: assemble(needs=["@rpath/libcudart.10.0.dylib"]),
        "info/index.json": json.dumps(index).encode(),
        "info/recipe/build.sh": b"TOKEN=0123456789",
    }
    assert verdicts(audit_paths([write(tmp_path, files)])) == [
        "error cuda-version-mismatch",
        "error secret-in-package",
        "warning no-file-list",
    ]


def test_a_folder_of_packages_is_not_passed_in_silence(tmp_path):
    make_package(tmp_path, "a", files={"lib/liba.dylib": NEEDS_B})
    only(audit_paths([tmp_path]), "warning nothing-to-audit")


@pytest.mark.parametrize(
    ("files", "options", "expected"),
    [
        ({"a/a.so": NEEDS_B, "toy-1.0.data/platlib/a/libb.dylib": assemble()}, {}, []),
        ({"a/a.so": NEEDS_B}, {"requires": ["six", "b; extra == 'x'"]}, ["error unresolved-dylib"]),
        ({"a/a.so": NEEDS_B}, {"requires": ["b (>=1)"]}, ["info unchecked-dylib"]),
        ({"a.so": assemble(needs=["/usr/local/cuda/lib/libcudart.9.0.dylib"])}, {}, ["info unchecked-dylib"]),
        ({"a.so": assemble()}, {"name": "tensorflow_gpu"}, ["error no-device-code"]),
        ({"a.py": b""}, {"tag": "py3-none-any"}, []),
        ({"a.py": b""}, {"tag": "cp36-cp36m-win_amd64"}, ["error wrong-platform"]),
    ],
)
def test_a_wheel_is_audited_as_pip_would_install_it(tmp_path, files, options, expected):
    wheel = make_wheel(tmp_path, version="1.0", files=files, **{"name": "toy", **options})
    assert verdicts(audit_paths([wheel])) == expected


def test_a_plain_package_is_audited_without_the_heavy_libraries(tmp_path):
    package = make_package(tmp_path, "a", files={"lib/a": assemble()}, depends=["cudatoolkit-mac 10.0.*"])
    script = "import sys; from macgpu.audit import *; audit_paths(sys.argv[1:]); print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", script, package], text=True).split()
    assert "macgpu.audit.dyld" in loaded
    assert not {"rattler", "rich", "yaml", "email.parser"} & set(loaded)
