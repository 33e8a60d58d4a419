"""What smoke leaves an owner with after a failure: a log to share, and commands that pip can carry out."""

import subprocess
import sys
import sysconfig

import pytest

from support.wheels import make_wheel


def test_the_log_names_neither_the_user_nor_the_mac(make_environment, smoke, tmp_path):
    source = "print('hostname: Anas-MacBook')\nopen('/Users/ana/thesis/data.csv')"
    smoke("--python", make_environment(torch=source), status=1)
    log = (tmp_path / "macgpu-smoke-pytorch.log").read_text()
    assert "data.csv" in log and "$PREFIX/lib/" in log
    assert not [word for word in ("Anas", "/ana", "thesis", tmp_path.name) if word in log]


@pytest.mark.slow
def test_pips_copy_is_removed_although_the_gpu_build_has_no_record(make_environment, smoke, tmp_path):
    prefix = make_environment(tensorflow="")
    site = prefix / f"lib/python{sysconfig.get_python_version()}/site-packages"
    (site / "tensorflow-1.12.0.dist-info").mkdir()
    (site / "tensorflow-1.12.0.dist-info/METADATA").write_text("Name: tensorflow\nVersion: 1.12.0\n")
    (site / "pip").symlink_to(sysconfig.get_path("purelib") + "/pip")
    (prefix / "conda-meta").mkdir()
    (prefix / "conda-meta/tensorflow-gpu-mac-1.12.0-cuda100_py36_2.json").write_text("{}")
    files = {"tensorflow/__init__.py": "raise ImportError"}
    wheel = make_wheel(tmp_path, "tensorflow", "1.1.0", files, tag="py3-none-any")
    pip = [sys.executable, "-m", "pip", "--python", prefix / "bin/python"]
    subprocess.run([*pip, "install", "-q", "--no-index", "--ignore-installed", wheel], check=True)

    result, report = smoke("--python", prefix, status=1)
    assert tmp_path.name not in str(report)
    commands = [line for line in result.stdout.splitlines() if " rm -r " in line or "pip uninstall" in line]
    subprocess.run(["sh", "-ec", "\n".join(commands)], check=True)
    assert list(site.glob("tensorflow*.dist-info")) == []
