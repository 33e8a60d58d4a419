"""What `verify` finds, and what `verify --repair` brings back."""

import json
import os
import shutil

import pytest

from macgpu.channel import add_extras, open_channel
from support.channels import findings, run, snapshot

BASE = "osx-64/base-1.0-0.conda"
INDEX = "osx-64/repodata.json"
EXTRA = "environments/a.yml"


@pytest.fixture
def full(stack, make):
    """A channel with extras, a yank, and a package that carries the builder's marks."""
    add_extras(open_channel(stack), {EXTRA: b"name: a\n", "macgpu-doctor.pyz": b"doctor"})
    marks = {"macgpu_fingerprint": "f00d", "macgpu_tests": "macos"}
    run(
        "publish",
        make("marked", extra=marks, files={"lib/libcudnn.7.dylib": b"x"}),
        make("old"),
        channel=stack,
    )
    run("yank", "old-1.0-0.conda", "--reason", "superseded", channel=stack)
    assert findings("verify", channel=stack) == []
    return stack


def cut(path):
    os.truncate(path, path.stat().st_size // 2)


def flip_a_bit_unseen(path):
    """Keeps the size and the time of the file."""
    status, data = path.stat(), bytearray(path.read_bytes())
    data[len(data) // 2] ^= 1
    path.write_bytes(data)
    os.utime(path, ns=(status.st_atime_ns, status.st_mtime_ns))


def replace_with_a_pipe(path):
    path.unlink()
    os.mkfifo(path)


def edit_json(path, change):
    document = json.loads(path.read_text())
    change(document)
    path.write_text(json.dumps(document))


@pytest.mark.parametrize(
    ("damage", "code"),
    [(os.remove, "missing-file"), (cut, "altered-file"), (flip_a_bit_unseen, "altered-file")],
)
def test_any_altered_or_missing_file_is_found(full, damage, code):
    for path in (BASE, "noarch/vision-0.2-0.tar.bz2", INDEX, "noarch/repodata.json", "index.html", EXTRA):
        original = (full / path).read_bytes()
        damage(full / path)
        before = snapshot(full)
        assert findings("verify", channel=full, status=1) == [(code, path)]
        assert snapshot(full) == before
        (full / path).write_bytes(original)


@pytest.mark.parametrize("path", [BASE, INDEX])
def test_a_pipe_in_a_files_place_is_not_read(channel, path):
    replace_with_a_pipe(channel / path)
    assert [subject for _, subject in findings("verify", channel=channel, status=1)] == [path]


def test_a_yanked_file_is_checked_too_but_may_be_deleted(full):
    path = "osx-64/old-1.0-0.conda"
    flip_a_bit_unseen(full / path)
    assert findings("verify", channel=full, status=1) == [("altered-file", path)]
    (full / path).unlink()
    assert findings("verify", channel=full) == [("missing-file", path)]
    assert path not in open_channel(full).public_files()


def test_strays_are_found_and_litter_is_not(full):
    strays = ["linux-64", "notes.txt", "osx-64/.cache", "osx-64/x-1-0.conda", "noarch/repodata.json.zst"]
    strays.append("environments/b.yml")
    for path in [*strays, ".DS_Store", "osx-64/._base-1.0-0.conda"]:
        (full / path).touch()
    assert findings("verify", channel=full, status=1) == [("stray-file", path) for path in strays]


def test_a_web_servers_dotfile_is_only_a_warning(channel):
    (channel / ".htaccess").touch()
    assert findings("verify", channel=channel) == [("stray-file", ".htaccess")]


@pytest.mark.parametrize(
    ("change", "words"),
    [
        (lambda records: records.pop("base-1.0-0.conda"), "lacks base-1.0-0.conda"),
        (lambda records: records.update({"x-1-0.conda": {}}), "should not offer x-1-0.conda"),
        (lambda records: records["base-1.0-0.conda"].update(depends=["x"]), "misdescribes base-1.0-0.conda"),
    ],
)
def test_an_edited_index_is_explained(channel, change, words):
    edit_json(channel / INDEX, lambda document: change(document["packages.conda"]))
    assert words in run("verify", channel=channel, status=1).stdout


def test_a_package_whose_dependency_is_yanked_gets_a_warning(stack):
    run("yank", "kernels-mac-1.0-cuda100_0.conda", "--reason", "broken", channel=stack)
    assert findings("verify", channel=stack) == [("missing-dependency", "vision-0.2-0.tar.bz2")]


@pytest.mark.parametrize("damage", [os.remove, cut])
def test_lost_indexes_and_the_page_are_rebuilt_exactly(full, damage):
    before = snapshot(full)
    paths = ["index.html", INDEX, "noarch/repodata.json"]
    for path in paths:
        damage(full / path)
    damaged = snapshot(full)
    notes = [("rebuilt", path) for path in paths]
    assert findings("verify", "--repair", "--dry-run", channel=full, status=1)[:3] == notes
    assert snapshot(full) == damaged
    assert findings("verify", "--repair", channel=full) == notes
    assert snapshot(full) == before
    assert findings("verify", "--repair", channel=full) == []


def test_a_repair_forgets_a_deleted_extra(full):
    shutil.rmtree(full / "environments")
    run("verify", "--repair", channel=full)
    assert EXTRA not in (full / "index.html").read_text()
