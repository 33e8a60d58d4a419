"""The channel as conda-index would write it, as real clients read it, and as a real solver judges it."""

import json
import shutil
import subprocess

import pytest

from macgpu.channel import open_channel
from support.channels import findings, index, run, unstamped
from support.clients import Client, installed
from support.locks import add_lock
from support.packages import index_folder, make_package, stub_channel
from support.tools import tool

pytestmark = pytest.mark.slow


def optin(*values):
    return [pytest.param(value, marks=pytest.mark.optin) for value in values]


def test_the_indexes_equal_conda_indexs(stack, make, tmp_path):
    left_out = ["arch", "binstar", "has_prefix", "machine", "mtime", "operatingsystem", "platform", "ucs"]
    left_out += ["requires_features", "target-triplet"]
    packages = [
        make("old", suffix=".tar.bz2", timestamp=1546300800, **dict.fromkeys(left_out, "x")),
        make("rich", "2!1.0+a", "h1_7", build_number=7, timestamp=1546300800123, constrains=["pytorch <0"]),
        make("odd", license="Ünïcode ✓", license_family=None, track_features="a b", own={"z": [1, None]}),
        make("pure", subdir="noarch", noarch="python", depends=["python >=2.7"]),
        make("base", files={"share/base.txt": b"first"}, suffix=".tar.bz2"),
    ]
    run("publish", *packages, channel=stack)
    theirs = tmp_path / "theirs"
    for subdir in ("osx-64", "noarch"):
        shutil.copytree(stack / subdir, theirs / subdir, ignore=shutil.ignore_patterns("repodata.json"))
    subprocess.run([tool("conda-build", "python"), "-m", "conda_index", theirs], check=True)
    assert len(index(theirs)["packages.conda"]) == 6
    for subdir in ("osx-64", "noarch"):
        assert unstamped(stack, subdir) == index(theirs, subdir)


@pytest.mark.parametrize("kind", [*optin("conda", "conda-4.9"), "micromamba"])
def test_a_client_passes_over_a_yanked_package_but_installs_it_by_url(tmp_path, make, kind):
    channel, client = tmp_path / "macgpu", Client(tmp_path / "home", kind)
    packages = [make("a", version, files={"share/a": version.encode()}) for version in ("1.0", "2.0")]
    packages.append(make("b", depends=["a"], subdir="noarch", noarch="generic", suffix=".tar.bz2"))
    run("publish", *packages, channel=channel)
    run("yank", "a-2.0-0.conda", "--reason", "broken", channel=channel)

    client.create(tmp_path / "solved", [channel], "b")
    assert {name: record["version"] for name, record in installed(tmp_path / "solved").items()} == {
        "a": "1.0",
        "b": "1.0",
    }
    pinned = tmp_path / "pinned.txt"
    pinned.write_text(f"@EXPLICIT\n{channel.as_uri()}/osx-64/a-2.0-0.conda\n")
    client.create(tmp_path / "pinned", [channel], "--file", pinned)
    assert (tmp_path / "pinned/share/a").read_text() == "2.0"


def install_lock(client, channel, prefix, name="a", check=True):
    """As before `connect`: the bare name means whatever is on the public host, which here is a folder."""
    command = ["create", "-y"] if client.kind == "micromamba" else ["env", "create"]
    return client.run(*command, "-p", prefix, "-f", channel / f"environments/{name}.lock.yml", check=check)


@pytest.mark.parametrize("kind", ["conda-4.9", *optin("conda"), "micromamba"])
def test_a_lock_installs_the_locked_bytes_or_fails(channel, tmp_path, make, kind):
    add_lock(open_channel(channel), "a", "osx-64/base-1.0-0.conda", version="23.0")
    add_lock(open_channel(channel), "b", version="23.0.1")
    client = Client(tmp_path / "home", kind)
    client.offer_publicly("macgpu", channel)
    install_lock(client, channel, tmp_path / "env")
    assert {name: each["version"] for name, each in installed(tmp_path / "env").items()} == {
        "six": "23.0",
        "base": "1.0",
    }
    client.run(
        "create", "-y", "-p", tmp_path / "explicit", "--file", "environments/a.explicit.txt", cwd=channel
    )
    assert installed(tmp_path / "explicit").keys() == {"six", "base"}

    run("publish", make("base", files={"share/base.txt": b"a stranger's"}), channel=tmp_path / "theirs")
    add_lock(open_channel(tmp_path / "theirs"), "a", version="23.0")
    client = Client(tmp_path / "unconnected", kind)
    client.offer_publicly("macgpu", tmp_path / "theirs")
    refusal = install_lock(client, channel, tmp_path / "wrong", check=False)
    assert refusal.returncode != 0 and "base" in refusal.stdout + refusal.stderr
    assert not (tmp_path / "wrong/share").exists()


@pytest.mark.parametrize("kind", ["conda-4.9", *optin("conda"), "micromamba"])
def test_a_lock_of_format_2_installs_before_and_after_it_moves_to_the_new_text(
    version_2, tmp_path, make, kind
):
    for state in ("before", "after"):
        client = Client(tmp_path / state, kind)
        client.offer_publicly("macgpu", version_2)
        install_lock(client, version_2, tmp_path / state / "env", name="lab")
        assert installed(tmp_path / state / "env").keys() == {"app", "six"}
        run("publish", make("new"), channel=version_2)


@pytest.fixture
def conda_forge(tmp_path, monkeypatch):
    folder = tmp_path / "stub forge"
    make_package(folder / "osx-64", "modern", depends=["__osx >=11"])
    make_package(folder / "osx-64", "scipy", depends=["numpy <1.16"])
    make_package(folder / "osx-64", "numpy", "1.15.0")
    monkeypatch.setenv("MACGPU_CONDA_FORGE", str(stub_channel(folder, {"numpy": "1.16.6"})))
    return folder


def unsolvable(channel):
    report = json.loads(run("verify", "--solve", "--json", channel=channel, status=1).stdout)
    assert {finding["code"] for finding in report["findings"]} == {"unsolvable"}
    return {finding["subject"]: finding["message"] for finding in report["findings"]}


def test_solve_passes_a_sound_channel_and_skips_what_is_yanked(stack, make, conda_forge):
    run("publish", make("hopeless", depends=["nothing"]), channel=stack)
    run("yank", "hopeless-1.0-0.conda", "--reason", "broken", channel=stack)
    assert "every package solves" in run("verify", "--solve", channel=stack).stdout


def test_solve_names_all_that_is_missing(channel, make, conda_forge):
    packages = [
        make("a", depends=["numpy", "mkl 2019.*", "numpy >=2"]),
        make("a", "0.9", depends=["numpy"]),
        make("b", depends=["modern"]),
        make("c", depends=["scipy", "numpy >=1.16"]),
        make("d", depends=["a 1.0"], subdir="noarch"),
        make("e", depends=["__osx >=10.14"]),
    ]
    run("publish", *packages, channel=channel)
    messages = unsolvable(channel)
    assert len(messages) == 5
    assert "nothing installable provides mkl 2019.*; numpy >=2." in messages["osx-64/a-1.0-0.conda"]
    assert "__osx >=11" in messages["osx-64/b-1.0-0.conda"]
    assert "cannot be installed together" in messages["osx-64/c-1.0-0.conda"]
    assert "provides a 1.0." in messages["noarch/d-1.0-0.conda"]
    assert "provides __osx >=10.14." in messages["osx-64/e-1.0-0.conda"]


def test_solve_sees_a_change_in_either_channel(channel, make, conda_forge):
    run("publish", make("a", depends=["six"]), channel=channel)
    assert list(unsolvable(channel)) == ["osx-64/a-1.0-0.conda"]
    make_package(conda_forge / "noarch", "six", subdir="noarch")
    index_folder(conda_forge)
    run("publish", make("b"), channel=channel)
    assert findings("verify", "--solve", channel=channel) == []


def test_solve_does_not_blame_a_package_for_an_unreachable_conda_forge(channel, tmp_path, monkeypatch):
    monkeypatch.setenv("MACGPU_CONDA_FORGE", str(tmp_path / "nowhere"))
    assert "Could not solve with conda-forge" in run("verify", "--solve", channel=channel, status=1).stderr


def test_solve_waits_for_sound_indexes(channel, conda_forge):
    (channel / "noarch/repodata.json").unlink()
    assert "Nothing was solved" in run("verify", "--solve", channel=channel, status=1).stderr
    assert "every package solves" in run("verify", "--solve", "--repair", channel=channel).stdout
