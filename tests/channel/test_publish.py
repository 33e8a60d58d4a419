"""What `publish` lets in, and what it refuses."""

import errno
import itertools
import json
import os
import random
import shutil
from pathlib import Path

import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from rattler import Version

from macgpu.channel import PublishRefused, open_channel, publish
from macgpu.channel.admission import auditing
from macgpu.channel.admission.index_json import record_faults
from support.channels import findings, index, offered, run, snapshot
from support.cli import REPOSITORY
from support.machos import fatbin, make_macho
from support.packages import Link, make_package

FORMATS = [".conda", ".tar.bz2"]
NOISE = {"share/noise": random.Random(1).randbytes(20_000)}


@pytest.fixture
def refuse(channel, make):
    """Assert that packages are refused along with a good one, and return the findings."""

    def refuse(*packages):
        before = snapshot(channel)
        good = make("good")
        found = findings("publish", good, *packages, channel=channel, status=1)
        assert findings("publish", good, *packages, "--dry-run", channel=channel, status=1) == found
        assert snapshot(channel) == before
        return found

    return refuse


@pytest.mark.parametrize("suffix", FORMATS)
@pytest.mark.parametrize("subdir", ["osx-64", "noarch"])
def test_the_subdir_comes_from_the_package(channel, tmp_path, subdir, suffix):
    package = make_package(tmp_path / "linux-64", "a", subdir=subdir, suffix=suffix)
    package.chmod(0o600)
    assert run("publish", package, channel=channel).stdout == f"Published {subdir}/{package.name}\n"
    published = channel / subdir / package.name
    assert published.read_bytes() == package.read_bytes()
    assert published.stat().st_mode == (channel / "index.html").stat().st_mode
    assert package.name in index(channel, subdir)["packages.conda" if suffix == ".conda" else "packages"]
    assert package.name in (channel / "index.html").read_text()


@pytest.mark.parametrize("suffix", FORMATS)
@pytest.mark.parametrize(
    "damage",
    [
        pytest.param(lambda data: data[: len(data) // 2], id="cut in half"),
        pytest.param(lambda data: data[:-3], id="cut at the end"),
        pytest.param(lambda data: b"", id="empty"),
        pytest.param(lambda data: data[:5000] + bytes(100) + data[5100:], id="100 payload bytes zeroed"),
        pytest.param(lambda data: b"<html>404</html>", id="an error page"),
    ],
)
def test_a_damaged_file_is_refused_by_name(refuse, make, suffix, damage):
    package = make("a", files=NOISE, suffix=suffix)
    package.write_bytes(damage(package.read_bytes()))
    assert refuse(package) == [("damaged-archive", package.name)]


def test_a_refusal_names_the_users_file_and_not_the_staged_copy(channel, make):
    package = make("a")
    package.write_bytes(b"")
    message = run("publish", package, channel=channel, status=1).stderr
    assert str(package) in message
    assert "staging" not in message
    assert message.endswith("Nothing was published.\n")


@pytest.mark.parametrize("name", ["b-1.0-0.conda", "a-1.1-0.conda", "a-1.0-0 (1).conda", "A-1.0-0.CONDA"])
def test_a_file_renamed_after_packing_is_refused(refuse, make, name):
    package = make("a")
    assert refuse(package.rename(package.with_name(name))) == [("wrong-file-name", name)]


def test_a_file_name_that_disagrees_with_index_json_is_refused(refuse, make):
    other = {"name": "b", "version": "1.0", "build": "0", "build_number": 0, "subdir": "osx-64"}
    package = make("a", info={"index.json": json.dumps(other).encode()})
    assert refuse(package) == [("wrong-file-name", package.name)]


def test_a_file_that_got_its_right_name_only_after_packing_is_refused(refuse, make):
    proper = {"name": "b", "version": "1.0", "build": "0", "build_number": 0, "subdir": "osx-64"}
    package = make("a", info={"index.json": json.dumps(proper).encode()})
    assert [subject for _, subject in refuse(package.rename(package.with_name("b-1.0-0.conda")))] == [
        "b-1.0-0.conda"
    ]


def test_a_name_at_the_edge_of_what_disks_take_is_refused(refuse, make):
    package = make("a" * 240)
    assert refuse(package) == [("wrong-file-name", package.name)]


@pytest.mark.parametrize("subdir", ["linux-64", "osx-arm64", "../up"])
def test_another_platform_is_refused(refuse, tmp_path, subdir):
    package = make_package(tmp_path / "osx-64", "a", subdir=subdir)
    assert refuse(package) == [("wrong-platform", package.name)]


@pytest.mark.parametrize(
    "index",
    [
        {"name": "Upper"},
        {"version": "1..0"},
        {"version": "1.0-rc1"},
        {"version": "1." + "9" * 30},
        {"build": "a b"},
        {"build_number": "0"},
        {"build_number": -1},
        {"subdir": None},
        {"depends": None},
        {"depends": [""]},
        {"depends": ["numpy >=>1"]},
        {"constrains": ["numpy >=>1"]},
        {"timestamp": "today"},
        {"noarch": "rust"},
        {"license": ["MIT"]},
        {"other": float("nan")},
        {"other": "\ud800"},
        {"other": "x" * 300_000},
    ],
    ids=lambda index: ascii(index)[:40],
)
def test_a_record_that_would_trouble_clients_is_refused(refuse, make, index):
    package = make(**{"name": "a", **index})
    assert refuse(package) == [("bad-metadata", package.name)]


@given(st.text("019ab._+!", min_size=1, max_size=7))
@example("1.0_+a")
def test_every_version_that_is_let_in_can_be_parsed_by_a_solver(version):
    index = {"name": "a", "version": version, "build": "0", "build_number": 0, "subdir": "osx-64"}
    assert record_faults(index) or Version(version)


@pytest.mark.parametrize(
    "version", ["1", "1.0.1.post2", "1.12.0rc0", "2!1.0", "1.1.1_", "1.2.0a0+8554416", "2019_4"]
)
def test_real_versions_are_let_in(channel, make, version):
    run("publish", make("a", version), channel=channel)
    assert f"a-{version}-0.conda" in offered(channel)


def test_paths_that_are_not_packages_are_refused(refuse, tmp_path):
    paths = [tmp_path / name for name in ("gone.conda", "pipe.conda", "folder.conda", "a.whl", "a.txt")]
    os.mkfifo(paths[1])
    paths[2].mkdir()
    paths[3].touch()
    paths[4].touch()
    assert refuse(*paths) == [("not-a-package", str(path)) for path in paths]


@pytest.mark.slow
def test_a_failed_audit_is_refused_by_name(refuse, channel, make, tmp_path):
    library = make_macho(tmp_path / "liba.dylib", needs=["@rpath/libgone.dylib"]).read_bytes()
    package = make("a", files={"lib/liba.dylib": library})
    assert [code for code, _ in refuse(package)] == ["unresolved-dylib"]
    assert package.name in run("publish", package, channel=channel, status=1).stderr
    unreadable_pin = make("b", files={"lib/liba.dylib": library}, depends=["base >=>1"])
    assert ("bad-metadata", unreadable_pin.name) in refuse(unreadable_pin)


@pytest.mark.slow
@pytest.mark.parametrize("together", [True, False])
def test_the_audit_sees_dependencies_in_the_batch_and_in_the_channel(channel, make, tmp_path, together):
    def library(name, **options):
        return {f"lib/{name}": make_macho(tmp_path / name, rpaths=["@loader_path"], **options).read_bytes()}

    low, middle = make("low", files=library("liblow.dylib")), make("middle", depends=["low"])
    code = fatbin(cubins=[30, 35, 52, 61])
    top = make(
        "top",
        depends=["middle"],
        files=library("libtop.dylib", needs=["@rpath/liblow.dylib"], device_code=code),
    )
    if not together:
        run("publish", low, middle, channel=channel)
    assert findings("publish", top, middle, low, channel=channel) == []
    entries = {entry.name: entry for entry in open_channel(channel).entries()}
    assert "GTX 1080" in entries["top"].gpus
    assert entries["low"].gpus == ""

    wrong = make("wrong", depends=["middle"], files=library("libwrong.dylib", needs=["@rpath/libtop.dylib"]))
    assert "unresolved-dylib" in run("publish", wrong, channel=channel, status=1).stderr


def test_only_a_package_with_cudnns_library_is_said_to_hold_it(channel, make):
    inside = make("inside", files={"lib/libcudnn.7.dylib": b"stand-in"})
    linked = make("linked", depends=["inside"], files={"lib/libcudnn.dylib": Link("libcudnn.7.dylib")})
    run("publish", inside, linked, channel=channel)
    assert [entry.name for entry in open_channel(channel).entries() if entry.holds_cudnn] == ["inside"]


@pytest.mark.parametrize(
    ("spec", "cause"),
    [
        ("cudatoolkit-mac 10.0.*", "the channel has no cudatoolkit-mac"),
        ("macgpu-doctor", "the channel has no macgpu-doctor"),
        ("base >=2", "the channel has only 1.0 0"),
        ("base 1.0 cuda*", "the channel has only 1.0 0"),
    ],
)
def test_a_missing_dependency_of_our_own_is_refused(refuse, channel, make, spec, cause):
    package = make("a", depends=["numpy >=1.16", "__osx >=10.13", spec])
    assert refuse(package) == [("missing-dependency", package.name)]
    assert f"needs {spec}, and {cause}." in run("publish", package, channel=channel, status=1).stderr


def test_every_recipes_package_counts_as_our_own(refuse, make):
    recipes = sorted(REPOSITORY.glob("recipes/*/meta.yaml"))
    names = {path.read_text().split("\npackage:\n  name: ")[1].split()[0] for path in recipes}
    assert "pytorch-cuda-mac" in names
    names -= {"pytorch", "tensorflow", "torchvision"}  # conda-forge has these names too.
    assert len(refuse(make("a", depends=sorted(names)))) == len(names)


def test_a_yanked_dependency_does_not_count(refuse, channel, make):
    run("publish", make("base-mac"), channel=channel)
    run("yank", "base-mac-1.0-0.conda", "--reason", "broken", channel=channel)
    assert refuse(make("a", depends=["base-mac"])) == [("missing-dependency", "a-1.0-0.conda")]


def test_a_third_partys_package_is_ours_only_until_it_is_yanked(channel, make):
    run("publish", make("numpy", "1.11"), channel=channel)
    ours = make("a-mac", depends=["numpy >=1.16"])
    assert "the channel has only 1.11" in run("publish", ours, channel=channel, status=1).stderr
    run("yank", "numpy-1.11-0", "--reason", "conda-forge has it", channel=channel)
    run("publish", ours, channel=channel)
    assert findings("verify", channel=channel) == []


def test_a_refused_dependency_is_one_finding(refuse, make):
    needed = make("cudnn-mac")
    needed.write_bytes(b"")
    assert refuse(make("a", depends=["cudnn-mac"]), needed) == [("damaged-archive", needed.name)]


def test_the_order_of_the_arguments_does_not_matter(tmp_path, make):
    packages = [
        make("a-mac"),
        make("b-mac", depends=["a-mac"], subdir="noarch"),
        make("c-mac", depends=["b-mac 1.0.*"], suffix=".tar.bz2"),
    ]
    results = []
    for number, order in enumerate(itertools.permutations(packages)):
        run("publish", *order, channel=tmp_path / str(number))
        results.append(snapshot(tmp_path / str(number)))
    assert all(result == results[0] for result in results)


def test_packages_may_need_each_other_across_subdirs(channel, make):
    run("publish", make("a", depends=["b"]), make("b", depends=["a"], subdir="noarch"), channel=channel)
    assert len(offered(channel)) == 3


def test_the_same_bytes_again_touch_nothing(channel, tmp_path):
    package = tmp_path / "built" / "base-1.0-0.conda"
    before = {path: (path.stat().st_ino, path.stat().st_mtime_ns) for path in channel.rglob("*")}
    result = run("publish", package, package, channel / "osx-64" / package.name, channel=channel)
    assert result.output == "Already published: osx-64/base-1.0-0.conda\n"
    assert {path: (path.stat().st_ino, path.stat().st_mtime_ns) for path in channel.rglob("*")} == before


@pytest.mark.parametrize("state", ["offered", "yanked", "deleted"])
@pytest.mark.parametrize("form", [{}, {"subdir": "noarch"}, {"suffix": ".tar.bz2"}], ids=str)
def test_other_bytes_under_a_published_name_are_refused(refuse, channel, make, state, form):
    if state != "offered":
        run("yank", "base-1.0-0.conda", "--reason", "broken", channel=channel)
    if state == "deleted":
        (channel / "osx-64/base-1.0-0.conda").unlink()
    package = make("base", files={"share/base.txt": b"other"}, **form)
    assert refuse(package) == [("name-taken", package.name)]


def test_one_package_may_be_published_in_both_formats(channel, make):
    run("publish", make("base", files={"share/base.txt": b"first"}, suffix=".tar.bz2"), channel=channel)
    assert set(offered(channel)) == {"base-1.0-0.conda", "base-1.0-0.tar.bz2"}


def test_two_files_of_one_name_are_refused(refuse, make, tmp_path):
    assert refuse(make("a"), make_package(tmp_path, "a", files=NOISE)) == [("name-taken", "a-1.0-0.conda")]


def test_names_that_differ_only_by_case_are_refused(refuse, channel, make, tmp_path):
    lower, upper = make("a", "1.0rc1"), make_package(tmp_path, "a", "1.0RC1")
    assert refuse(lower, upper) == [("name-taken", upper.name)]
    run("publish", lower, channel=channel)
    assert refuse(upper) == [("name-taken", upper.name)]


def test_a_file_copied_in_by_hand_is_published_in_place_but_never_overwritten(refuse, channel, make):
    by_hand = make_package(channel / "osx-64", "a", files=NOISE)
    assert refuse(make("a")) == [("stray-file", by_hand.name)]
    run("publish", by_hand, channel=channel)
    run("verify", channel=channel)


def replace_with_a_link(path):
    path.symlink_to(path.rename(path.parents[2] / "elsewhere"))


@pytest.mark.parametrize(
    "damage", [os.remove, replace_with_a_link, lambda path: path.write_bytes(bytes(path.stat().st_size))]
)
def test_the_original_restores_a_lost_or_altered_file(channel, tmp_path, damage):
    before = snapshot(channel)
    damage(channel / "osx-64/base-1.0-0.conda")
    run("verify", channel=channel, status=1)
    result = run("publish", tmp_path / "built/base-1.0-0.conda", channel=channel)
    assert result.output == "Restored osx-64/base-1.0-0.conda\n"
    assert snapshot(channel) == before


def test_publishing_warns_of_a_cut_package_and_of_a_rival_index(channel, make):
    os.truncate(channel / "osx-64/base-1.0-0.conda", 100)
    (channel / "noarch/repodata.json.zst").touch()
    assert findings("publish", make("a"), channel=channel) == [
        ("stray-file", "noarch/repodata.json.zst"),
        ("altered-file", "osx-64/base-1.0-0.conda"),
    ]


def test_a_torn_index_is_rebuilt_by_the_next_publish(channel, make):
    os.truncate(channel / "osx-64/repodata.json", 40)
    run("publish", make("a", subdir="noarch"), channel=channel)
    assert set(offered(channel)) == {"base-1.0-0.conda", "a-1.0-0.conda"}


def test_the_bytes_that_were_checked_are_the_bytes_that_go_in(channel, make, monkeypatch):
    package, audit = make("a"), auditing.audit_paths
    checked = package.read_bytes()

    def audit_then_overwrite(*arguments, **options):
        report = audit(*arguments, **options)
        package.write_bytes(b"rebuilt meanwhile")
        return report

    monkeypatch.setattr(auditing, "audit_paths", audit_then_overwrite)
    run("publish", package, channel=channel)
    assert (channel / "osx-64" / package.name).read_bytes() == checked


def test_an_obstacle_is_met_before_anything_moves(channel, make):
    (channel / "noarch/repodata.json").unlink()
    (channel / "noarch/repodata.json").mkdir()
    before = snapshot(channel)
    assert "is a folder" in run("publish", make("a"), channel=channel, status=1).stderr
    assert snapshot(channel) == before


def test_a_disk_too_full_for_a_rename_leaves_the_change_to_the_next_run(channel, make, monkeypatch):
    rename = Path.replace

    def full_folder(source, target):
        if target.parent.name == "osx-64":
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
        return rename(source, target)

    with monkeypatch.context() as patch:
        patch.setattr(Path, "replace", full_folder)
        assert "The next run will finish" in run("publish", make("a"), channel=channel, status=1).stderr
    assert set(offered(channel)) == {"base-1.0-0.conda"}
    run("verify", channel=channel)
    assert set(offered(channel)) == {"base-1.0-0.conda", "a-1.0-0.conda"}


def test_a_lost_subdir_is_made_again(channel, make):
    shutil.rmtree(channel / "noarch")
    run("publish", make("a"), channel=channel)
    run("verify", channel=channel)


def test_the_librarys_refusal_says_everything_in_its_message(channel, make):
    with pytest.raises(PublishRefused) as refusal:
        publish(open_channel(channel), [make("a", subdir="win-64"), make("base")])
    assert "a-1.0-0.conda [wrong-platform]" in refusal.value.message
    assert "base-1.0-0.conda [name-taken]" in refusal.value.message
    assert "build number" in refusal.value.fix
