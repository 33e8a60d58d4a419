import os
import subprocess
import sys

import pytest

from support.recipe_helpers import helper, python36, refusal
from support.tools import tool
from support.wheels import make_wheel

SITE = "lib/python3.6/site-packages"


def install(wheel, prefix, *options, run=helper):
    return run("wheel_install", wheel, "--prefix", prefix, "--python", "3.6", *options)


def files_in(prefix):
    return {str(path.relative_to(prefix)) for path in prefix.rglob("*") if path.is_file()}


def test_each_part_of_a_wheel_goes_to_its_place(tmp_path):
    program = tmp_path / "program"
    program.write_text("binary")
    program.chmod(0o555)
    files = {
        "pkg/__init__.py": "",
        "pkg/café.txt": "",
        "pkg/program": program,
        "pkg-1.0.data/purelib/pure/a.py": "",
        "pkg-1.0.data/platlib/plat/b.so": "",
        "pkg-1.0.data/headers/pkg.h": "",
        "pkg-1.0.data/data/share/doc.txt": "",
        "pkg-1.0.data/scripts/tool": "#!python\r\nprint(1)\n",
    }
    prefix = tmp_path / "an env"
    install(make_wheel(tmp_path, "pkg", "1.0", files), prefix)

    in_site = ["pkg/__init__.py", "pkg/café.txt", "pkg/program", "pure/a.py", "plat/b.so"]
    in_site += [f"pkg-1.0.dist-info/{name}" for name in ("METADATA", "WHEEL", "INSTALLER")]
    in_site += ["pkg/__pycache__/__init__.cpython-36.pyc", "pure/__pycache__/a.cpython-36.pyc"]
    elsewhere = {"include/python3.6/pkg/pkg.h", "share/doc.txt", "bin/tool"}
    assert files_in(prefix) == {f"{SITE}/{name}" for name in in_site} | elsewhere
    assert (prefix / "bin/tool").read_text() == f"#!{prefix}/bin/python\nprint(1)\n"
    modes = [(prefix / SITE / name).stat().st_mode & 0o777 for name in ("pkg/program", "pure/a.py")]
    assert modes == [0o755, 0o644]


def test_entry_points_run_and_can_be_left_out(tmp_path):
    entry_points = "\ufeff[console_scripts]\r\n  My-Tool = pkg.cli:App.main [extra]\r\n  board = pkg:gone\r\n"
    files = {"pkg/__init__.py": "", "pkg/cli.py": "class App:\n  main = lambda: 7\n", "pkg/include/a.h": ""}
    wheel = make_wheel(tmp_path, "pkg", "1.0", files, entry_points=entry_points)
    prefix = tmp_path / "env"
    install(wheel, prefix, "--exclude", "bin/board", "--exclude", "pkg/include/*")
    assert os.listdir(prefix / "bin") == ["My-Tool"]
    assert os.access(prefix / "bin/My-Tool", os.X_OK)
    assert not (prefix / SITE / "pkg/include").exists()
    python36(prefix / "bin/My-Tool", status=7, env={"PYTHONPATH": prefix / SITE})


@pytest.mark.parametrize("python", ["2.7", "3.6", "{}.{}".format(*sys.version_info)])
def test_an_import_fills_the_reserved_caches_and_adds_no_file_that_conda_would_leave(tmp_path, python):
    program = tool(f"python-{python}", "python") if python in ("2.7", "3.6") else sys.executable
    wheel = make_wheel(tmp_path, "pkg", "1.0", {"pkg/__init__.py": "", "pkg/sub.py": "print(6 * 7)"})
    prefix = tmp_path / "env"
    helper("wheel_install", wheel, "--prefix", prefix, "--python", python)
    listed = files_in(prefix)

    search = {"PYTHONPATH": prefix / f"lib/python{python}/site-packages"}
    assert subprocess.check_output([program, "-c", "import pkg.sub"], env=search, cwd=tmp_path) == b"42\n"

    assert files_in(prefix) == listed
    assert [bool(path.read_bytes()) for path in prefix.rglob("*.pyc")] == [True, True]


def test_a_file_that_is_linked_to_condas_cache_is_replaced_not_overwritten(tmp_path):
    cached = tmp_path / "cached"
    cached.write_text("theirs")
    (tmp_path / "env" / SITE).mkdir(parents=True)
    os.link(cached, tmp_path / "env" / SITE / "six.py")
    install(make_wheel(tmp_path, "pkg", "1.0", {"six.py": "ours"}), tmp_path / "env")
    assert cached.read_text() == "theirs"


@pytest.mark.parametrize(
    ("files", "entry_points", "expected"),
    [
        ({"../escape.py": ""}, None, "outside the environment"),
        ({"pkg-1.0.data/data/../../escape.py": ""}, None, "outside the environment"),
        ({"pkg-1.0.data/unknown/a": ""}, None, "no place to be installed"),
        ({"other-2.dist-info/METADATA": ""}, None, "2 .dist-info folders"),
        ({}, "[console_scripts]\n../escape.py = a:b\n", "unreadable entry point"),
        ({}, "[console_scripts]\ntool = no function\n", "unreadable entry point"),
        ({}, "no section", "is damaged"),
    ],
)
def test_a_malformed_wheel_is_refused(tmp_path, files, entry_points, expected):
    wheel = make_wheel(tmp_path, "pkg", "1.0", files, entry_points=entry_points)
    assert expected in install(wheel, tmp_path / "a/env", run=refusal)
    assert not list(tmp_path.rglob("escape.py"))


@pytest.mark.parametrize("damage", [lambda data: data[:-30], lambda data: data.replace(b"text", b"next")])
def test_a_damaged_wheel_is_refused(tmp_path, damage):
    wheel = make_wheel(tmp_path, "pkg", "1.0", {"a.py": "some text"})
    wheel.write_bytes(damage(wheel.read_bytes()))
    assert "is damaged" in install(wheel, tmp_path / "env", run=refusal)
