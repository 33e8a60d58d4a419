"""macgpu-doctor.pyz, on the real Pythons that a Mac has."""

import io
import json
import os
import plistlib
import subprocess
import sys
import zipfile
from dataclasses import replace

import pytest

from macgpu.building.stacks import doctor_stacks
from macgpu.project import Project
from macgpu_doctor.cli import main
from macgpu_doctor.facts_file import read_facts
from macgpu_doctor.pyz import PYZ_NAME, pyz_bytes
from support.cli import REPOSITORY
from support.mac_outputs import HOME, MACBOOK_2013_CUDA_8, READY, script
from support.standin_mac import StandInMac
from support.tools import tool

FACTS = REPOSITORY / "tests/doctor/facts-v1.json"
GATHER = """
import sys
sys.path.insert(0, sys.argv[1])
from macgpu_doctor.facts_file import write_facts
from macgpu_doctor.probes import gather
from macgpu_doctor.probes.machine import Machine
sys.stdout.write(write_facts(gather(Machine(sys.argv[2]))).decode())
"""


@pytest.fixture(scope="module")
def pyz(tmp_path_factory):
    path = tmp_path_factory.mktemp("my downloads") / PYZ_NAME
    path.write_bytes(pyz_bytes())
    return path


@pytest.fixture(params=["2.7", pytest.param("3.6", marks=pytest.mark.optin)])
def python(request, tmp_path):
    """Run with no site-packages and in the ASCII locale of a command over ssh."""

    def run(*arguments, status=0, stdin=b"", stdout=subprocess.PIPE):
        command = [tool(f"python-{request.param}", "python"), "-S", "-W", "error", *arguments]
        environ = {"LC_ALL": "C", "HOME": HOME, "PATH": "/usr/bin:/bin"}
        result = subprocess.run(
            command, env=environ, cwd=tmp_path, input=stdin, stdout=stdout, stderr=subprocess.PIPE
        )
        assert b"Traceback" not in result.stderr, result.stderr.decode()
        assert result.returncode == status, result
        return result

    return run


def test_the_same_bytes_each_time_and_only_source_and_stack_files():
    content = pyz_bytes()
    assert content == pyz_bytes(doctor_stacks(Project(REPOSITORY)))
    archive = zipfile.ZipFile(io.BytesIO(content))
    assert {entry.date_time for entry in archive.infolist()} == {(1980, 1, 1, 0, 0, 0)}
    assert {name.rpartition(".")[2] for name in archive.namelist()} == {"py", "json"}
    for name, source in (
        ("stacks.json", "src/macgpu_doctor/stacks.json"),
        ("smoke/framework_checks.py", "scripts/helpers/framework_checks.py"),
    ):
        assert archive.read(f"macgpu_doctor/{name}") == (REPOSITORY / source).read_bytes()


@pytest.mark.slow
@pytest.mark.parametrize(("options", "status"), [([], 0), (["--for", "build", "--json"], 1)])
def test_old_pythons_judge_as_this_one_does(python, pyz, capsys, options, status):
    assert main(["--facts", str(FACTS), *options]) == status
    result = python(pyz, "--facts", "-", *options, status=status, stdin=FACTS.read_text().encode("utf-8-sig"))
    assert result.stdout.decode() == capsys.readouterr().out


@pytest.mark.slow
def test_old_pythons_gather_as_this_one_does(python, pyz, lay_out, facts_of):
    path = "/Library/Frameworks/CUDA.framework/Versions/A/Resources/Info.plist"
    mac = MACBOOK_2013_CUDA_8.with_files(
        {
            "~/.bashrc": "export PYTHONPATH=~/th\xe8se\n".encode() + b"\xff\n",
            "/Applications/Xcode \xe9.app/Contents/Info.plist": "",
            path: plistlib.dumps({"CFBundleVersion": "418.163"}, fmt=plistlib.FMT_BINARY),
        }
    )
    root = lay_out(mac)
    xml = plistlib.dumps({"CFBundleVersion": "418.163"}).decode()
    plutil = script({f"-convert xml1 -o - {root}{path}": xml})
    replace(mac, commands={"plutil": plutil}).write_commands(root / "usr/bin", only=["plutil"])
    gathered = read_facts(python("-c", GATHER, pyz, root).stdout)
    assert gathered._replace(free_disk_gb=100) == facts_of(mac)


@pytest.mark.slow
def test_text_that_is_not_ascii(python, pyz, tmp_path):
    (tmp_path / "\xe9.json").write_text(FACTS.read_text().replace("17G6030", "17G\u20ac"), "utf-8")
    assert b"10.13.6 (17G" in python(pyz, "--facts", "\xe9.json", "--save-facts", "\xe8.json").stdout
    assert read_facts((tmp_path / "\xe8.json").read_bytes()).macos.build == "17G\u20ac"
    assert b"Cannot read" in python(pyz, "--facts", "\xfc.json", status=1).stderr
    assert b"no command" in python(pyz, "\xfc", status=2).stderr


@pytest.mark.slow
def test_an_environment_whose_name_is_not_ascii(python, pyz, tmp_path):
    prefix = tmp_path / "th\xe8se"
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", prefix], check=True)
    (next(prefix.glob("lib/*/site-packages")) / "torch.py").write_text("raise ImportError")
    (prefix / "conda-meta").mkdir()
    (prefix / "conda-meta/pytorch-cuda-mac-1.0.1-cuda100_py36_0.json").touch()
    report = json.loads(python(pyz, "smoke", "--python", prefix, "--json", status=1).stdout)
    assert [package["name"] for package in report["packages"]] == ["pytorch-cuda-mac"]


@pytest.mark.slow
def test_unpacked_in_a_folder_whose_name_is_not_ascii(python, pyz, tmp_path):
    zipfile.ZipFile(pyz).extractall(tmp_path / "th\xe8se")
    assert b"pytorch-cuda-mac" in python(tmp_path / "th\xe8se", "--facts", FACTS).stdout


@pytest.mark.slow
def test_the_other_commands(python, pyz, tmp_path):
    log = b"nvcc fatal   : The version ('90100') of the host compiler ('Apple clang') is not supported\n"
    assert json.loads(python(pyz, "explain", "-", "--json", stdin=log, status=1).stdout)["findings"]
    (tmp_path / "\xe9").mkdir()
    record = {"name": "cudatoolkit-mac", "version": "10.1", "build": "cuda101_2"}
    (tmp_path / "\xe9/macgpu-channel.json").write_text(json.dumps({"packages": {"": {"record": record}}}))
    options = ["--facts", FACTS, "--stack", "pytorch-1.7", "--channel", "\xe9"]
    assert b"needs toolkit 10.1.243" in python(pyz, *options, status=1).stdout
    assert b"smoke" in python(pyz, "smoke", "--help").stdout
    assert b"explain LOG" in python(pyz, "--help").stdout
    assert b"--on USER@MAC" in python(pyz, status=1).stdout


@pytest.mark.slow
def test_a_reader_that_has_gone(python, pyz):
    reader, writer = os.pipe()
    os.close(reader)
    with open(writer, "wb") as gone:
        assert python(pyz, "--facts", FACTS, status=1, stdout=gone).stderr == b""


@pytest.mark.slow
def test_on_a_whole_stand_in_mac_with_its_own_python(pyz, tmp_path):
    mac = StandInMac(tmp_path / "mac", conda_on_path=False)
    READY.write_commands(
        mac.path("/usr/bin"), only=["system_profiler", "ioreg", "kextstat", "nvram", "pmset"]
    )
    READY.write_files(mac.root, under=["/Library"])
    result = mac.run("python", pyz, "--for", "build", env={"MACGPU_WORK": tmp_path})
    assert "Toolkit      10.0.130 in /Developer/NVIDIA/CUDA-10.0" in result.stdout
    assert "Xcode 9.4.1 (Apple LLVM 9.1.0)" in result.stdout
    assert "cuDNN        7.4.2" in result.stdout
    assert result.returncode == 0, result.stdout
