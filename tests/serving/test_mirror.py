"""`macgpu mirror`, with real rclone, to a folder, to MinIO and to sshd."""

import functools
import json
import os
import platform
import random
import re
import shutil
import signal
import subprocess
import urllib.request
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import replace
from types import SimpleNamespace
from urllib.parse import quote

import pytest

from macgpu.channel import add_extras, open_channel, publish
from macgpu.channel.storage.entries import SmokeResult
from macgpu.channel.upkeep.pruning import prune
from macgpu.channel.upkeep.yanking import undo_yank, yank
from macgpu.errors import MacgpuError
from macgpu.serving.destinations import parse_destination
from macgpu.serving.mirror import prepare_mirror
from macgpu.serving.rclone import Rclone
from macgpu.serving.tokens import TokenStore
from macgpu.tools.rclone import _version
from support.channels import findings, lose_catalogs, offered, run
from support.cli import MACGPU, macgpu
from support.clients import Client, installed
from support.faults import may_mount
from support.hosting import doc_block, free_port, running, shell, wait_for, wait_for_port
from support.locks import add_lock
from support.machos import assemble
from support.old_channels import old_channel
from support.packages import make_package
from support.sshd import USER, sshd
from support.tools import prefix, tool

pytestmark = pytest.mark.slow

A = "osx-64/a-1.0-0.conda"
remembered_version = functools.cache(_version)


@pytest.fixture(autouse=True)
def nobodys_settings(monkeypatch, tmp_path):
    for name in [name for name in os.environ if name.startswith(("AWS_", "RCLONE_"))]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("RCLONE_CONFIG", str(tmp_path / "rclone.conf"))
    monkeypatch.setenv("AWS_EC2_METADATA_DISABLED", "true")


@pytest.fixture(autouse=True)
def each_rclone_is_asked_its_version_once(monkeypatch):
    monkeypatch.setattr("macgpu.tools.rclone._version", remembered_version)


@pytest.fixture
def channel(tmp_path):
    channel = open_channel(tmp_path / "channel", create=True)
    built = tmp_path / "built"
    publish(
        channel,
        [make_package(built, "a"), make_package(built, "b", "1!2+x", subdir="noarch", noarch="generic")],
    )
    add_extras(channel, {"macgpu-doctor.pyz": b"PK", "environments/a.yml": b"name: a\n"})
    TokenStore(channel).add("alice")
    return channel


@pytest.fixture
def copy(tmp_path):
    return tmp_path / "the copy"


def mirror(destination, channel, *options, status=0):
    return run("mirror", destination, *options, channel=channel.root, status=status).output


def files(folder):
    return {str(path.relative_to(folder)): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def public(channel):
    return {path: channel.read(path) for path in channel.public_files()}


def add_a_small_and_a_large(channel, folder):
    large = make_package(
        folder, "large", depends=["small"], files={"data": random.Random(0).randbytes(3_000_000)}
    )
    publish(channel, [make_package(folder, "small"), large])


def interrupt(destination, channel, has_begun):
    """Kill a slowed-down mirror, and its rclone, in the middle of the large package."""
    command = [*MACGPU, "mirror", str(destination), "--channel", channel.root]
    env = {**os.environ, "RCLONE_BWLIMIT": "20k"}
    with subprocess.Popen(command, env=env, stdout=subprocess.DEVNULL, start_new_session=True) as process:
        try:
            wait_for(lambda: process.poll() is not None or has_begun())
        finally:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
    assert process.returncode == -signal.SIGKILL


def test_a_mirror_is_the_public_files_and_is_a_whole_channel(channel, copy):
    (channel.root / "notes.txt").write_text("private")
    make_package(channel.root / "osx-64", "stray")
    yank(channel, "a-1.0-0.conda", "Broken.")
    output = mirror(copy, channel)
    assert files(copy) == public(channel)
    assert "2 of 2 packages new" in output
    assert "cuDNN" not in output
    run("verify", channel=copy)
    assert [entry.yank_reason for entry in open_channel(copy).entries()] == ["Broken.", None]


def test_a_second_run_copies_only_what_is_new_and_deletes_nothing(channel, copy, tmp_path):
    shutil.copytree(channel.root, copy, ignore=shutil.ignore_patterns(".macgpu"))
    first = (copy / "osx-64/a-1.0-0.conda").stat().st_ino
    (copy / ".htaccess").write_text("mine")
    publish(channel, [make_package(tmp_path, "c")])
    add_extras(channel, {"environments/a.yml": b"name: z\n"})
    assert "Copying osx-64/c-1.0-0.conda\nMirrored" in mirror(copy, channel)
    assert files(copy) == {**public(channel), ".htaccess": b"mine"}
    assert (copy / "osx-64/a-1.0-0.conda").stat().st_ino == first


def test_a_dry_run_writes_nothing(channel, copy):
    assert "Would copy osx-64/a-1.0-0.conda" in mirror(copy, channel, "--dry-run")
    assert not copy.exists()


def test_it_says_that_a_channel_with_nvidias_files_should_stay_private(channel, copy, tmp_path):
    publish(channel, [make_package(tmp_path, "cudnn-mac", "7.4.2", "cuda100_external_0")])
    assert "private" not in mirror(copy, channel, "--dry-run")
    for name, version, library, words in (
        ("cudatoolkit-mac", "10.0.130", "libcudart.10.0.dylib", "CUDA libraries"),
        ("cudnn-mac", "7.4.2", "libcudnn.7.dylib", "CUDA libraries and cuDNN"),
    ):
        held = {f"lib/{library}": assemble(install_name=f"@rpath/{library}")}
        publish(channel, [make_package(tmp_path, name, version, "cuda100_0", files=held)])
        assert f"holds NVIDIA's {words}, so it should stay private" in mirror(copy, channel, "--dry-run")


def test_a_publish_during_a_run_is_left_for_the_next(channel, copy, tmp_path):
    before = public(channel)
    with prepare_mirror(channel, parse_destination(str(copy)), print) as prepared:
        publish(channel, [make_package(tmp_path, "late")])
        prepared.copy()
    assert files(copy) == before


def test_an_interrupted_run_leaves_the_old_channel_and_the_next_tidies_up(channel, copy, tmp_path):
    shutil.copytree(channel.root, copy, ignore=shutil.ignore_patterns(".macgpu"))
    before = offered(copy)
    add_a_small_and_a_large(channel, tmp_path)
    interrupt(copy, channel, lambda: list(copy.glob("osx-64/large*")))
    assert offered(copy) == before
    (copy / "frozen/noarch").mkdir(parents=True)
    (copy / "frozen/noarch/six-1.0-0.conda.abcdef1.partial").touch()  # rclone 1.69 does not pad its hash.
    mirror(copy, channel)
    assert files(copy) == public(channel)


@pytest.mark.parametrize(
    ("path", "cause"),
    [
        ("osx-64/theirs-1-0.conda", "holds another channel"),
        ("noarch/repodata.json.zst", "holds another channel"),
        ("osx-64/a-1.0-0.conda", "other bytes"),
        ("index.html", "not a channel's"),
    ],
)
def test_what_is_already_there_is_never_overwritten(channel, copy, path, cause):
    (copy / path).parent.mkdir(parents=True)
    (copy / path).write_bytes(b"theirs")
    assert cause in mirror(copy, channel, status=1)
    assert files(copy) == {path: b"theirs"}


@pytest.mark.parametrize("path", [A, "frozen/noarch/six-1.0-0.conda"])
def test_other_bytes_of_the_same_size_stop_a_dry_run_as_they_stop_a_real_one(channel, copy, path):
    add_lock(channel, "env", A)
    theirs = {path: channel.read(path)[::-1]}
    (copy / path).parent.mkdir(parents=True)
    (copy / path).write_bytes(theirs[path])
    refusal = mirror(copy, channel, status=1)
    assert f"has other bytes under the name {path}" in refusal
    assert mirror(copy, channel, "--dry-run", status=1) == refusal
    assert files(copy) == theirs


def clone(channel, folder):
    return open_channel(shutil.copytree(channel.root, folder))


def record_a_pass(channel):
    passed = SmokeResult("GTX 1080", "10.13.6", "17G14042", "", True, "")
    entry = replace(channel.entries()[0], smoke_results=(passed,))
    with channel.transaction() as change:
        channel.save(change, channel.catalog().with_entries([entry]))


def patch(channel):
    run("patch", A, "--depends", "six", "--reason", "Needed.", channel=channel.root)


CHANGES = {
    f"the latest yank of {A} (reason: Broken.)": lambda channel: yank(channel, A, "Broken."),
    f"the undoing of the yank of {A}": lambda channel: undo_yank(channel, A),
    f"the latest patch of six in the depends of {A}": patch,
    f"a smoke result of {A}": record_a_pass,
    "the latest lock of env and the latest revision 1 of the lock env": lambda channel: add_lock(
        channel, "env", A
    ),
}


def test_a_copy_that_is_behind_its_destination_in_anything_is_refused(channel, tmp_path):
    add_lock(channel, "env")
    for number, (words, change) in enumerate(CHANGES.items()):
        backup = clone(channel, tmp_path / f"backup {number}")
        change(channel)
        before = files(channel.root)
        assert f"This channel lacks {words}." in mirror(channel.root, backup, status=1)
        assert files(channel.root) == before
    assert "This channel lacks" in mirror(channel.root, backup, "--dry-run", status=1)
    oldest = tmp_path / "backup 0"
    mirror(oldest, channel)
    assert public(open_channel(oldest)) == public(channel)


def test_a_change_at_the_destination_while_packages_are_copied_is_not_undone(channel, copy, tmp_path):
    live = clone(channel, copy)
    publish(channel, [make_package(tmp_path, "c")])
    with prepare_mirror(channel, parse_destination(str(copy)), print) as prepared:
        yank(live, A, "Broken.")
        with pytest.raises(MacgpuError, match="lacks the latest yank"):
            prepared.copy()
    assert list(offered(copy)) == ["b-1!2+x-0.conda"]


def test_it_waits_for_another_mirror_and_for_a_writer_at_the_destination(channel, copy):
    live, destination, said = clone(channel, copy), parse_destination(str(copy)), []

    def second():
        with prepare_mirror(open_channel(channel.root), destination, said.append) as prepared:
            prepared.copy()

    with ThreadPoolExecutor() as pool, live.transaction():
        with prepare_mirror(channel, destination, print):
            waiting = pool.submit(second)
            wait_for(lambda: said or waiting.done())
            yank(channel, A, "Broken.")
        wait_for(lambda: said[1:] or waiting.done())
        assert [line.split()[:4] for line in said] == [
            ["Waiting", "for", "another", who] for who in ("mirror", "macgpu")
        ]
        assert len(offered(copy)) == 2
    waiting.result()
    assert public(live) == public(channel)


def test_a_catalog_there_of_a_newer_format_is_not_replaced(channel, copy):
    copy.mkdir()
    (copy / "macgpu-channel.json").write_bytes(b'{"version": 99}')
    assert "Upgrade macgpu" in mirror(copy, channel, status=1)
    assert files(copy) == {"macgpu-channel.json": b'{"version": 99}'}


def test_a_mirror_keeps_every_revision_can_be_pruned_and_restores_a_lost_catalog(channel, copy):
    for version in ("1.0", "2.0"):
        add_lock(channel, "env", version=version)
    yank(channel, A, "Broken.")
    mirror(copy, channel)
    assert f"Deleted {A}\n" in run("prune", channel=copy).stdout
    assert "1 of 5 packages new" in mirror(copy, channel)
    before = public(channel)
    assert public(open_channel(copy)) == before and "frozen/noarch/six-1.0-0.conda" in before

    lose_catalogs(channel.root)
    mirror(channel.root, open_channel(copy))
    assert public(channel) == before


def test_a_mirror_brings_back_what_a_repair_with_no_catalog_lost(channel, copy):
    patch(channel)
    record_a_pass(channel)
    yank(channel, "b-1!2+x-0", "Broken.")
    prune(channel)
    backup = clone(channel, copy)
    lose_catalogs(channel.root)
    run("verify", "--repair", channel=channel.root)
    assert "This channel lacks a smoke result" in mirror(copy, channel, status=1)
    mirror(channel.root, backup)
    assert public(channel) == public(backup)


@pytest.mark.parametrize("change", [0, 2], ids=["yank", "patch"])
@pytest.mark.parametrize("left", ["none", "older"])
def test_a_change_that_only_the_destinations_indexes_show_is_not_undone(channel, copy, change, left):
    [*CHANGES.values()][change](clone(channel, copy))
    indexed = offered(copy)
    lose_catalogs(copy)
    if left == "older":
        shutil.copy(channel.root / "macgpu-channel.json", copy)
    before = files(copy)
    refusal = mirror(copy, channel, status=1)
    assert A in refusal and "copy this channel's macgpu-channel.json there" in refusal
    assert files(copy) == before
    shutil.copy(channel.root / "macgpu-channel.json", copy)
    run("verify", "--repair", channel=copy)
    assert offered(copy) == indexed


def test_a_yank_there_that_this_channel_also_made_and_undid_is_named(channel, copy):
    yank(clone(channel, copy), A, "Broken.")
    yank(channel, A, "Broken.")
    undo_yank(channel, A)
    assert "the mirror will offer the package again" in mirror(copy, channel, "--dry-run")


def test_a_channel_of_format_2_is_mirrored_with_a_second_copy(tmp_path, copy):
    old = open_channel(old_channel(2, tmp_path / "old"))
    mirror(copy, old)
    assert findings("verify", channel=copy) == []
    (copy / "macgpu-channel.json").unlink()
    assert "history-lost" not in run("verify", "--repair", channel=copy).stdout
    assert open_channel(copy).entries() == old.entries()


def test_after_each_file_of_an_update_the_lock_that_is_there_installs(channel, copy, tmp_path, monkeypatch):
    add_lock(channel, "env", A)
    mirror(copy, channel)
    assert files(copy) == public(channel)
    assert "frozen/osx-64/micromamba-2.5.0-0.conda" in files(copy)
    publish(channel, [make_package(tmp_path, "c")])
    add_lock(channel, "env", "osx-64/c-1.0-0.conda", version="2.0")
    run("lock", "drop", "env", 1, channel=channel.root)
    prune(channel)
    seen = set()

    def one_by_one(rclone, source, paths):
        for path in sorted(paths):
            shutil.copy(source / path, copy / path)
            pins = re.findall(r'"(.+)==(.+)=(.+)\[', (copy / "environments/env.lock.yml").read_text())
            wanted = {f"{'-'.join(pin)}.conda" for pin in pins}
            assert wanted <= {*offered(copy), *offered(copy / "frozen")}, path
            seen.update(wanted)

    monkeypatch.setattr(Rclone, "replace", one_by_one)
    mirror(copy, channel)
    assert len(seen) == 4
    assert files(copy).keys() - public(channel).keys() == {"frozen/noarch/six-1.0-0.conda"}
    assert findings("verify", channel=copy) == []
    run("prune", channel=copy)
    assert not (copy / "frozen/noarch/six-1.0-0.conda").exists()


def test_a_file_that_the_channel_has_dropped_leaves_the_mirror(channel, copy):
    clone(channel, copy)
    (channel.root / "environments/a.yml").unlink()
    run("verify", "--repair", channel=channel.root)
    mirror(copy, channel)
    assert findings("verify", channel=copy) == []


def test_a_package_that_goes_during_the_run_is_never_listed(channel, copy):
    with prepare_mirror(channel, parse_destination(str(copy)), print) as prepared:
        (channel.root / A).unlink()
        with pytest.raises(MacgpuError, match=f"{A} did not reach"):
            prepared.copy()
    assert not list(copy.rglob("*.json"))


def test_a_full_disk_leaves_the_old_channel(channel, copy, tmp_path):
    old = clone(channel, tmp_path / "old")
    add_a_small_and_a_large(channel, tmp_path)
    copy.mkdir()
    script = 'to=$1 old=$2; shift 2; mount -t tmpfs -o size=1m tmpfs "$to" && cp -r "$old"/* "$to" && '
    script += '! "$@" && cp -r "$to" "$old-after"'
    command = [*MACGPU, "mirror", copy, "--channel", channel.root]
    shown = subprocess.run(
        [*may_mount(), "sh", "-c", script, "sh", copy, old.root, *command], capture_output=True, text=True
    )
    assert shown.returncode == 0 and "free space" in shown.stderr, shown.stderr
    assert offered(tmp_path / "old-after") == offered(old.root)


def test_files_take_the_modes_of_the_folder_whatever_the_umask(channel, copy):
    add_lock(channel, "env", A)
    copy.mkdir()
    copy.chmod(0o750)
    subprocess.run([*MACGPU, "mirror", copy, "--channel", channel.root], umask=0o077, check=True)
    assert {path.stat().st_mode & 0o777 for path in copy.rglob("*")} == {0o640, 0o750}


def test_a_yanked_package_whose_file_is_lost_does_not_stop_a_mirror(channel, copy, tmp_path):
    mirror(copy, channel)
    yank(channel, "a-1.0-0.conda", "Lost.")
    (channel.root / "osx-64/a-1.0-0.conda").unlink()
    mirror(tmp_path / "new", channel)
    assert files(tmp_path / "new") == public(channel)
    mirror(copy, channel)
    assert list(offered(copy)) == ["b-1!2+x-0.conda"]
    assert (copy / "osx-64/a-1.0-0.conda").exists()


@pytest.mark.parametrize(
    "path",
    [
        "osx-64/repodata.json",
        "macgpu-channel.copy.json",
        "index.html",
        "macgpu-doctor.pyz",
        "frozen/noarch/repodata.json",
        "frozen/osx-64/micromamba-2.5.0-0.conda",
        "environments/env.lock.yml",
        "environments/env.explicit.txt",
    ],
)
def test_a_damaged_file_never_replaces_the_mirrors_sound_one(channel, copy, path):
    add_lock(channel, "env", A)
    clone(channel, copy)
    before = files(copy)
    (channel.root / path).write_bytes(b"{")
    assert f"Nothing was copied. {path}" in mirror(copy, channel, status=1)
    assert files(copy) == before


def test_json_names_the_new_packages(channel, copy):
    result = run("mirror", copy, "--json", channel=channel.root)
    assert json.loads(result.stdout) == {
        "version": 1,
        "destination": str(copy),
        "new": ["osx-64/a-1.0-0.conda", "noarch/b-1!2+x-0.conda"],
        "holds_cudnn": False,
        "holds_toolkit": False,
    }
    assert files(copy) == public(channel)


@pytest.mark.parametrize("path", ["osx-64/a-1.0-0.conda", "environments/a.yml"])
def test_a_missing_file_or_a_link_to_a_secret_is_not_copied(channel, copy, path):
    (channel.root / path).unlink()
    assert "macgpu verify" in mirror(copy, channel, status=1)
    (channel.root / path).symlink_to(TokenStore(channel).path)
    assert "macgpu verify" in mirror(copy, channel, status=1)
    assert not copy.exists()


def test_an_altered_package_is_not_copied(channel, copy):
    (channel.root / "osx-64/a-1.0-0.conda").write_bytes(b"altered")
    assert "osx-64/a-1.0-0.conda: The file has 7 bytes" in mirror(copy, channel, status=1)


def test_places_that_make_no_sense(channel, tmp_path):
    assert "inside the channel" in mirror(channel.root / "copy", channel, status=1)
    assert "is a file" in mirror(channel.root / "index.html", channel, status=1)
    assert "no remote for nowhere:x" in mirror("nowhere:x", channel, status=1)
    assert "sftp://USER@HOST/PATH" in mirror("me@127.0.0.1:/srv/macgpu", channel, status=1)
    assert "no channel" in mirror(tmp_path / "copy", open_channel(tmp_path / "typo"), status=1)


@pytest.mark.parametrize(
    ("version", "status", "words"), [("v1.62.2", 0, "Not using"), ("v1.63.1", 1, "not a list of files")]
)
def test_the_rclone_on_path_is_used_unless_it_is_too_old(
    channel, copy, tmp_path, monkeypatch, version, status, words
):
    (tmp_path / "rclone").write_text(f'#!/bin/sh\necho "rclone {version}"\n')
    (tmp_path / "rclone").chmod(0o755)
    monkeypatch.setenv("PATH", f"{tmp_path}:{os.environ['PATH']}")
    assert words in mirror(copy, channel, status=status)
    assert copy.exists() == (status == 0)


@pytest.fixture
def high_sierra(monkeypatch):
    """No rclone on PATH, and the last for 10.13 in the place of whatever gets installed."""
    asked, folder = [], prefix("rclone-1.63")
    monkeypatch.setattr(platform, "mac_ver", lambda: ("10.13.6", ("", "", ""), "x86_64"))
    monkeypatch.setattr("macgpu.tools.rclone.shutil.which", lambda name: None)
    monkeypatch.setattr(
        "macgpu.tools.rclone.ensure_environment", lambda name, specs, notify: asked.extend(specs) or folder
    )
    return asked


def test_on_high_sierra_it_takes_the_last_rclone_that_runs_there(channel, copy, high_sierra):
    add_lock(channel, "env", A)
    refusal = mirror(f"sftp://127.0.0.1:{free_port()}/x", channel, status=1)
    assert "the last one for High Sierra is 1.63.1" in refusal
    mirror(copy, channel)
    assert (files(copy), high_sierra) == (public(channel), ["rclone=1.63.1"])
    (copy / A).write_bytes(channel.read(A)[::-1])
    assert "other bytes" in mirror(copy, channel, status=1)


def test_an_rclone_that_does_not_start_is_named(channel, copy, high_sierra, tmp_path, monkeypatch):
    monkeypatch.setattr("macgpu.tools.rclone.ensure_environment", lambda *arguments: tmp_path)
    assert "does not start here" in mirror(copy, channel, status=1)


def test_rclones_variables_may_say_how_to_connect_and_nothing_else(channel, copy, monkeypatch):
    copy.mkdir()
    stray = {"PROGRESS": "true", "VERBOSE": "1", "DRY_RUN": "true", "EXCLUDE": "*.conda"}
    for name, value in {**stray, "CONFIG_BACKUP_TYPE": "alias", "ALIAS_REMOTE": str(copy)}.items():
        monkeypatch.setenv(f"RCLONE_{name}", value)
    mirror("backup:", channel)
    assert files(copy) == public(channel)


def test_an_encrypted_configuration_matters_only_to_its_own_remotes(channel, copy, tmp_path, monkeypatch):
    (tmp_path / "rclone.conf").write_text(f"[backup]\ntype = alias\nremote = {copy}\n")
    encrypt = [tool("rclone"), "config", "encryption", "set", "--password-command", "echo hunter2"]
    subprocess.run(encrypt, check=True)
    mirror(copy, channel)
    assert "Set RCLONE_CONFIG_PASS" in mirror("backup:", channel, status=1)
    monkeypatch.setenv("RCLONE_CONFIG_PASS", "hunter2")
    assert "0 of 2 packages new" in mirror("backup:", channel, "--dry-run")


def test_the_commands_in_the_docs(channel, tmp_path):
    for start in ("macgpu mirror /Volumes", "macgpu mirror channel"):
        shell(doc_block("mirrors.md", start).replace("/Volumes", str(tmp_path)), tmp_path)
        assert files(tmp_path / "Backup/macgpu") == public(channel)
        lose_catalogs(channel.root)


@pytest.fixture
def minio(tmp_path, monkeypatch):
    """An S3 server, with the AWS_ variables that lead to it."""
    port, user, secret = free_port(), "owner", "a-secret-key"
    url = f"http://127.0.0.1:{port}"
    settings = {"ROOT_USER": user, "ROOT_PASSWORD": secret, "UPDATE": "off", "BROWSER": "off"}
    env = {**os.environ, **{f"MINIO_{name}": value for name, value in settings.items()}}
    for name, value in {"ENDPOINT_URL": url, "ACCESS_KEY_ID": user, "SECRET_ACCESS_KEY": secret}.items():
        monkeypatch.setenv(f"AWS_{name}", value)

    remote = f":s3,provider=Minio,endpoint='{url}',access_key_id={user},secret_access_key={secret}:"

    def is_ready():
        with suppress(OSError), urllib.request.urlopen(f"{url}/minio/health/cluster"):
            return True

    def fetch(folder):
        subprocess.run([tool("rclone"), "sync", "--quiet", f"{remote}conda/macgpu", folder], check=True)
        return folder

    command = [tool("minio"), "server", "--address", f"127.0.0.1:{port}", tmp_path / "minio"]
    with running(command, tmp_path / "minio.log", env=env) as process:
        wait_for_port(process, port, tmp_path / "minio.log")
        wait_for(is_ready)
        subprocess.run([tool("rclone"), "mkdir", "--quiet", f"{remote}conda"], check=True)
        yield SimpleNamespace(
            remote=remote, url=url, user=user, secret=secret, fetch=fetch, data=tmp_path / "minio"
        )


def test_s3_with_an_interrupted_run_and_an_install_from_the_result(channel, minio, copy, tmp_path):
    destination = "s3://conda/macgpu"
    add_lock(channel, "env", A)
    backup = clone(channel, tmp_path / "backup")
    mirror(destination, channel)
    before = offered(minio.fetch(copy))
    add_a_small_and_a_large(channel, tmp_path)
    interrupt(destination, channel, (minio.data / "conda/macgpu/osx-64/small-1.0-0.conda").exists)
    assert offered(minio.fetch(copy)) == before
    assert "1 of 6 packages new" in mirror(destination, channel)
    assert "This channel lacks the package" in mirror(destination, backup, status=1)
    assert files(minio.fetch(copy)) == public(channel)

    # conda cannot sign S3 requests by itself, so the test opens the bucket to readers.
    rule = {"Effect": "Allow", "Principal": "*", "Action": "s3:GetObject", "Resource": "arn:aws:s3:::conda/*"}
    policy = json.dumps({"Version": "2012-10-17", "Statement": [rule]})
    signed = ["--aws-sigv4", "aws:amz:us-east-1:s3", "--user", f"{minio.user}:{minio.secret}"]
    signed += ["-H", "x-amz-content-sha256: UNSIGNED-PAYLOAD"]
    subprocess.run(["curl", "-fsS", *signed, "-XPUT", "-d", policy, f"{minio.url}/conda?policy="], check=True)
    for path in channel.public_files():
        with urllib.request.urlopen(f"{minio.url}/conda/macgpu/{quote(path)}") as response:
            assert response.headers["Cache-Control"] == (None if path.endswith(".conda") else "no-cache")
    client = Client(tmp_path / "user", "conda-4.9")
    macgpu("connect", f"{minio.url}/conda/macgpu", env={"HOME": client.home})
    client.run("create", "-y", "-n", "x", "--override-channels", "-c", "macgpu", "large")
    records = installed(client.home / "envs/x")
    assert records.keys() == {"large", "small"}
    assert records["large"]["url"].startswith(minio.url)


def test_s3_takes_a_mirror_protects_its_changes_and_refuses_without_showing_the_key(
    channel, minio, copy, tmp_path
):
    backup = clone(channel, tmp_path / "backup")
    yank(channel, A, "Broken.")
    mirror("s3://conda/macgpu", channel)
    assert files(minio.fetch(copy)) == public(channel)
    assert "lacks the latest yank" in mirror("s3://conda/macgpu", backup, status=1)
    assert "no bucket named cnoda" in mirror("s3://cnoda/macgpu", channel, status=1)
    remote = f":s3,provider=Minio,endpoint='{minio.url}',access_key_id=owner,secret_access_key=mistyped:conda"
    output = mirror(remote, channel, status=1)
    assert "SignatureDoesNotMatch" in output and "mistyped" not in output


@pytest.mark.parametrize("on_high_sierra", [False, True])
def test_a_mistyped_bucket_is_not_created(channel, minio, request, on_high_sierra):
    if on_high_sierra:
        request.getfixturevalue("high_sierra")
    for words in (["s3://cnoda/macgpu"], [f"{minio.remote}cnoda", "--dry-run"]):
        assert "no bucket named cnoda" in mirror(words[0], channel, *words[1:], status=1)
    assert not (minio.data / "cnoda").exists()
    assert "2 of 2 packages new" in mirror("s3://conda/new/folder", channel)


@pytest.mark.parametrize(
    "settings",
    [pytest.param((), marks=pytest.mark.optin), ("ForceCommand internal-sftp",)],
    ids=["shell", "no-checksums"],
)
def test_sftp_signs_in_once_a_run(channel, copy, tmp_path, monkeypatch, settings):
    publish(channel, [make_package(tmp_path, f"p{number}") for number in range(10)])
    with sshd(tmp_path / "ssh", "Subsystem sftp internal-sftp", *settings) as server:
        monkeypatch.setenv("PATH", server.path)
        destination = f"sftp://{USER}@127.0.0.1:{server.port}{copy}"
        mirror(destination, channel)
        add_extras(channel, {"environments/a.yml": b"name: z\n"})  # Other bytes of the same size.
        output = mirror(destination, channel)
        assert "0 of 12 packages new" in output
        assert ("only their sizes were compared" in output) == bool(settings)
        assert files(copy) == public(channel)
        log = tmp_path / "ssh/log"
        assert log.read_text().count("Accepted publickey") == 2
        wait_for(lambda: log.read_text().count("Disconnected from user") == 2, seconds=20)

        server.known_hosts.write_text("")
        assert "Check that `ssh -p" in mirror(destination, channel, status=1)
