"""Real pip overwrites what a real conda installed. smoke says so, and its commands put our package back."""

import hashlib
import json
import subprocess
import sys
import sysconfig
from pathlib import Path

import pytest

from support.clients import Client, installed
from support.packages import index_folder, make_package, stub_channel
from support.wheels import make_wheel

SITE = f"lib/python{sysconfig.get_python_version()}/site-packages"
OURS = b"raise ImportError('ours')"
BUILD = {"name": "tensorflow-gpu-mac", "version": "1.1.0", "build": "cuda80_py36_0"}
INFO = "tensorflow-1.1.0.dist-info"
FILES = {
    "tensorflow/__init__.py": OURS,
    f"{INFO}/METADATA": b"Metadata-Version: 2.1\nName: tensorflow\nVersion: 1.1.0\n",
    f"{INFO}/INSTALLER": b"conda\n",
}
# The packages of macgpu 0.1.0 had one, and so pip could replace them.
FILES[f"{INFO}/RECORD"] = "".join(f"{name},,\n" for name in (*FILES, f"{INFO}/RECORD")).encode()


@pytest.fixture
def install(tmp_path, make_environment):
    """Have a client install our package into a folder that also holds a Python, and this test's pip."""

    def run(kind):
        client, channel = Client(tmp_path / "home", kind), tmp_path / "channel"
        files = {f"{SITE}/{name}": content for name, content in FILES.items()}
        make_package(channel / "osx-64", **BUILD, files=files, depends=["cudatoolkit-mac", "python"])
        make_package(channel / "osx-64", "cudatoolkit-mac", "8.0")
        make_package(channel / "osx-64", "python", sysconfig.get_python_version() + ".0")
        client.offer_publicly("macgpu", index_folder(channel))
        for name in ("conda-forge", "defaults"):
            client.offer_publicly(name, stub_channel(tmp_path / name, {"filler": "1"}))
        prefix = tmp_path / ("ana's-env" if kind == "conda" else "ana's env")  # conda 26 refuses a space.
        client.create(prefix, [channel], BUILD["name"])
        make_environment(prefix.name)
        (prefix / SITE / "pip").symlink_to(Path(sysconfig.get_path("purelib"), "pip"))
        (tmp_path / "bin" / kind.partition("-")[0]).symlink_to(client.program)
        client.env |= {"PATH": f"{tmp_path}/bin:/usr/bin:/bin", "MAMBA_ALWAYS_YES": "true"}
        asked = ("config", "list") if kind == "micromamba" else ("config", "--show")
        assert (client.home / "public").as_uri() in client.run(*asked, "channel_alias").stdout
        return client, prefix

    return run


def pip_install(prefix, name, version):
    files = {"tensorflow/__init__.py": "raise ImportError('CPU!')", "tensorflow/later.py": ""}
    wheel = make_wheel(prefix.parent, name, version, files, tag="py3-none-any")
    pip = [sys.executable, "-m", "pip", "--python", prefix / "bin/python", "install", "--no-index"]
    subprocess.run([*pip, "--force-reinstall", "--quiet", wheel], check=True)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("kind", "name", "version"),
    [
        pytest.param("conda", "tensorflow", "2.6.2", marks=pytest.mark.optin),
        pytest.param("conda-4.9", "tensorflow", "1.1.0", marks=pytest.mark.optin),
        ("micromamba", "tf-nightly", "1.15"),
    ],
)
def test_the_printed_commands_restore_our_package(install, smoke, tmp_path, kind, name, version):
    client, prefix = install(kind)
    pip_install(prefix, name, version)
    if kind == "conda":
        client.run("list", "-p", prefix)
        assert BUILD["name"] not in installed(prefix)

    result, report = smoke("--python", prefix, status=1)
    finding = report["findings"][0]
    assert (finding["code"], finding["severity"]) == ("framework-overwritten", "error")
    assert finding["message"] == f"pip has installed {name} {version} over tensorflow-gpu-mac 1.1.0."
    assert report["frameworks"][0]["package"] is None and BUILD not in report["packages"]
    assert "-p $PREFIX " in finding["fix"] and "ana" not in json.dumps(report)

    commands = [
        line for line in result.stdout.splitlines() if "pip uninstall" in line or " install -p" in line
    ]
    assert commands[-1].endswith(" tensorflow-gpu-mac=1.1.0=cuda80_py36_0 cudatoolkit-mac=8.0")
    client.shell("\n".join(commands))
    assert [path.name for path in (prefix / SITE).glob("tensorflow/*.py")] == ["__init__.py"]
    _, report = smoke("--python", prefix, status=1)
    assert [finding["message"] for finding in report["findings"]] == [
        "The import check failed: ImportError: ours"
    ]
    (package,) = tmp_path.glob("channel/osx-64/tensorflow-*")
    assert report["frameworks"][0]["package"] == BUILD | {
        "sha256": hashlib.sha256(package.read_bytes()).hexdigest()
    }


@pytest.mark.slow
def test_files_that_are_changed_or_gone_with_no_word_from_pip(install, smoke):
    _, prefix = install("micromamba")
    module = prefix / SITE / "tensorflow/__init__.py"
    for content in ("raise ImportError('from setup.py install')", None):
        module.unlink()
        if content:
            module.write_text(content)
        finding = smoke("--python", prefix, status=1)[1]["findings"][0]
        assert finding["message"] == "Of the files of tensorflow-gpu-mac 1.1.0, 1 is changed or gone."
        assert "pip" not in finding["fix"]


@pytest.mark.slow
def test_another_build_that_passes_gets_a_warning_and_is_not_ours(standin, smoke):
    info = next(standin.glob("lib/*/site-packages")) / "torch-1.0.1.dist-info"
    info.mkdir()
    (info / "INSTALLER").write_text("pip\n")
    _, report = smoke("--python", standin, status=0)
    assert [(each["code"], each["severity"]) for each in report["findings"]] == [
        ("framework-overwritten", "warning")
    ]
    assert (report["frameworks"][0]["package"], report["packages"]) == (None, [])


def test_a_package_that_conda_removed_is_not_missed(make_environment, smoke):
    prefix = make_environment(torch="raise ImportError")
    (prefix / "conda-meta").mkdir()
    changes = ("+a::%s-1.0.1-b_0", "-a::%s-1.0.1-b_0", "+a::%s-1.7.1-b_0", "-a::%s-1.7.1-b_0")
    (prefix / "conda-meta/history").write_text("".join(line % "pytorch-cuda-mac" + "\n" for line in changes))
    assert [each["code"] for each in smoke("--python", prefix, status=1)[1]["findings"]] == ["check-failed"]
