"""wheel_fetch.py, with real pip and a private index on a loopback port."""

import hashlib
import json
import os

import pytest

from support.loopback import serve_folder
from support.recipe_helpers import helper
from support.wheels import make_wheel

pytestmark = pytest.mark.slow

PASSWORD, TOKEN = "pa55word", "t0ken"


@pytest.fixture
def wheel(tmp_path):
    folder = tmp_path / "index" / TOKEN / "pkg"
    make_wheel(folder, "pkg", "1.0", {}, tag="cp36-cp36m-manylinux1_x86_64")
    return make_wheel(folder, "pkg", "1.0", {}, tag="cp36-cp36m-macosx_10_11_x86_64")


@pytest.fixture
def index(tmp_path, wheel):
    with serve_folder(tmp_path / "index", login=f"me:{PASSWORD}") as address:
        yield f"http://me:{PASSWORD}@{address}/{TOKEN}"


@pytest.fixture
def fetch(tmp_path, wheel):
    def fetch(index, sha256=None, status=0):
        settings = tmp_path / "pip.json"
        settings.write_text(json.dumps({"PIP_INDEX_URL": index, "PIP_RETRIES": 1}))
        env = {"MACGPU_PIP_ENVIRONMENT": settings, "PIP_NO_INDEX": "True", "PIP_CONFIG_FILE": os.devnull}
        sha256 = sha256 or hashlib.sha256(wheel.read_bytes()).hexdigest()
        options = ["--sha256", sha256, "--python", "3.6", "--dest", tmp_path / "out"]
        result = helper("wheel_fetch", "pkg==1.0", *options, env=env, status=status)
        output = result.stdout + result.stderr
        assert PASSWORD not in output and TOKEN not in output
        return output

    return fetch


def test_the_macs_wheel_comes_from_the_users_index(tmp_path, fetch, index, wheel):
    fetch(index)
    assert os.listdir(tmp_path / "out") == [wheel.name]


def test_other_bytes_are_refused(tmp_path, fetch, index):
    assert "does not have the pinned sha256" in fetch(index, "0" * 64, status=1)
    assert not list(tmp_path.glob("out/*"))


def test_a_failure_shows_no_credential(tmp_path, fetch, index, wheel):
    (wheel.parent / "index.html").write_text('<a href="pkg-1.0-py3-none-any.whl">a dead link</a>')
    output = fetch(index, status=1)
    assert "pip could not download pkg==1.0" in output and "404" in output


def test_an_index_that_is_down_shows_no_credential(tmp_path, fetch):
    with serve_folder(tmp_path) as address:
        pass
    assert "pip could not download pkg==1.0" in fetch(f"http://me:{PASSWORD}@{address}/{TOKEN}", status=1)
