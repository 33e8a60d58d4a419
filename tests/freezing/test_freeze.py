"""What a freeze stores, and what it does when conda-forge or the channel changes."""

import hashlib
import shutil

import pytest

from support.channels import findings, index, offered, run, snapshot
from support.mock_conda_forge import codes, explicit_lines, library, pins
from support.packages import make_package

APP, BASE = "frozen/osx-64/app-1.0-0.conda", "frozen/osx-64/base-1.0-0.conda"
MICROMAMBA = "frozen/osx-64/micromamba-2.5.0-0.tar.bz2"
LOCK = "environments/lab.lock.yml"


def test_the_locks_name_upstreams_bytes_in_the_order_of_installing(upstream, channel):
    assert pins(channel) == ["app=1.0=0", "base=1.0=0"]
    originals = {path: (upstream.root / path.removeprefix("frozen/")).read_bytes() for path in (BASE, APP)}
    assert explicit_lines(channel) == [
        f"./{path}#{hashlib.md5(data).hexdigest()}" for path, data in originals.items()
    ]
    assert {path: (channel / path).read_bytes() for path in originals} == originals
    assert sorted(offered(channel / "frozen")) == [path.split("/")[-1] for path in (APP, BASE, MICROMAMBA)]
    assert offered(channel) == {}
    assert findings("verify", channel=channel) == []


def test_a_second_run_needs_no_upstream_and_writes_nothing(upstream, channel):
    shutil.rmtree(upstream.root)
    before = snapshot(channel), {path: path.stat().st_mtime_ns for path in channel.rglob("*.*[a-z]")}
    del before[1][channel / ".macgpu"]
    for arguments in ([upstream.file("app")], ["lab.yml"], []):
        report = upstream.report(*arguments, channel=channel)
        assert [(each["name"], each["action"]) for each in report["environments"]] == [("lab", "unchanged")]
        assert report["micromamba"] == MICROMAMBA
    assert (snapshot(channel), {path: path.stat().st_mtime_ns for path in before[1]}) == before
    assert "Could not solve" in upstream.freeze("--update", channel=channel, status=1).stderr
    assert snapshot(channel) == before[0]


def test_a_newer_build_waits_for_update_and_the_old_one_stays_with_its_revision(upstream, channel):
    upstream.add("base", "2.0", files=library("libbase"))
    upstream.add("base", "3.0", files=library("libbase"), depends=["__osx >=11.0"])
    before = snapshot(channel)
    assert "Already frozen: lab" in upstream.freeze(channel=channel).stdout
    planned = upstream.freeze("--update", "--dry-run", channel=channel).stdout
    assert "Would update lab" in planned and "  - base-1.0-0\n  + base-2.0-0\n" in planned
    assert snapshot(channel) == before

    (row,) = upstream.report("--update", channel=channel)["environments"]
    assert (row["removed"], row["added"]) == ([BASE], ["frozen/osx-64/base-2.0-0.conda"])
    assert pins(channel) == ["app=1.0=0", "base=2.0=0"] and (channel / BASE).exists()
    (channel / BASE).unlink()
    assert upstream.report(channel=channel)["restored"] == [BASE]
    run("lock", "drop", "lab", "1", channel=channel)
    run("prune", channel=channel)
    assert not (channel / BASE).exists() and (channel / MICROMAMBA).exists()

    upstream.freeze(upstream.file("app", "base=1.0"), channel=channel)  # A changed file needs no --update.
    assert pins(channel) == ["app=1.0=0", "base=1.0=0"]
    assert (channel / BASE).read_bytes() == before[BASE]
    assert findings("verify", channel=channel) == []


def test_the_frozen_index_has_upstreams_patched_record_and_not_the_packages_own(upstream, channel):
    upstream.patch_record("app-1.0-0.conda", depends=["base >=1.0,<2"], constrains=["other <3"])
    (row,) = upstream.report("--update", channel=channel)["environments"]
    record = index(channel / "frozen")["packages.conda"]["app-1.0-0.conda"]
    assert record == index(upstream.root)["packages.conda"]["app-1.0-0.conda"]
    assert row["action"] == "updated"


def test_other_bytes_under_a_frozen_name_never_get_in(upstream, channel):
    upstream.add("base", files=library("libbase", min_macos="10.9"))
    before = snapshot(channel)
    assert ("upstream-changed", BASE) in codes(upstream.report("--update", channel=channel))
    assert snapshot(channel) == before
    (channel / BASE).unlink()
    for options in ([], ["--update"]):
        assert "mirror" in upstream.freeze(*options, channel=channel, status=1).stderr
        assert not (channel / BASE).exists()


def test_verify_sees_lost_and_altered_files_and_freeze_fetches_them_again(upstream, channel):
    before = snapshot(channel)
    (channel / APP).unlink()
    (channel / BASE).write_bytes(before[BASE][::-1])
    assert {subject for _, subject in findings("verify", channel=channel, status=1)} == {APP, BASE}
    assert upstream.report(channel=channel)["restored"] == [APP, BASE]
    assert snapshot(channel) == before


@pytest.mark.parametrize("path", [LOCK, "environments/lab.explicit.txt", "frozen/osx-64/repodata.json"])
def test_verify_repairs_a_lock_or_the_frozen_index(channel, path):
    before = snapshot(channel)
    (channel / path).write_bytes(before[path].replace(b"base", b"vase"))
    assert [subject for _, subject in findings("verify", channel=channel, status=1)] == [path]
    run("verify", "--repair", channel=channel)
    assert snapshot(channel) == before


def test_our_packages_outrank_upstreams_and_a_yank_or_a_patch_names_the_lock(upstream, channel, tmp_path):
    ours = [make_package(tmp_path, "app", version, depends=["base"]) for version in ("0.1", "0.2")]
    run("publish", *ours, channel=channel)
    (row,) = upstream.report("--update", channel=channel)["environments"]
    assert row["packages"] == [BASE, "osx-64/app-0.2-0.conda"]

    def change(command, *options):
        return findings(command, "app-0.2-0.conda", *options, channel=channel)

    assert change("patch", "--depends", "base <5", "--reason", "x") == [("lock-affected", LOCK)]
    assert change("patch", "--depends", "base >=5", "--reason", "x") == [("stale-lock", LOCK)]
    change("patch", "--undo")
    assert change("yank", "--reason", "x") == [
        ("dependency-yanked", "environments/lab.yml"),
        ("stale-lock", LOCK),
    ]
    assert ("stale-lock", LOCK) in codes(upstream.report("lab.yml", channel=channel))
    assert codes(upstream.report("lab.yml", "--update", channel=channel)) == []
    assert pins(channel) == ["app=0.1=0", "base=1.0=0"]


def test_python_brings_pip_since_conda_would_ask_for_it(upstream, channel):
    upstream.add("python", "3.6.15")
    upstream.add("pip", subdir="noarch", noarch="python", depends=["python"])
    (row,) = upstream.report(upstream.file("python"), channel=channel)["environments"]
    assert row["packages"] == ["frozen/osx-64/python-3.6.15-0.conda", "frozen/noarch/pip-1.0-0.conda"]


def test_no_micromamba_is_a_warning_and_update_fetches_it_later(upstream, tmp_path):
    channel, filename = tmp_path / "new", MICROMAMBA.split("/")[-1]
    data = (upstream.root / "osx-64" / filename).read_bytes()
    upstream.remove(filename)
    report = upstream.report(upstream.file("app"), channel=channel)
    assert (codes(report), report["micromamba"]) == ([("no-micromamba", "micromamba 2.5.0")], None)
    assert pins(channel) == ["app=1.0=0", "base=1.0=0"]

    (upstream.root / "osx-64" / filename).write_bytes(data)
    upstream.add("micromamba", "2.5.0", "1", build_number=1)  # A .conda, which High Sierra cannot unpack.
    upstream.add("micromamba", "2.6.0", suffix=".tar.bz2")
    assert upstream.report("--update", channel=channel)["micromamba"] == MICROMAMBA


def test_a_file_that_needs_what_we_lack_is_skipped_unless_it_was_given(upstream, channel):
    assert ("not-in-channel", "pytorch-cuda-10.0") in codes(upstream.report(channel=channel))
    refusal = upstream.freeze(upstream.file("pytorch-cuda-mac"), channel=channel, status=1).stderr
    assert "It needs pytorch-cuda-mac" in refusal
    assert pins(channel) == ["app=1.0=0", "base=1.0=0"]
