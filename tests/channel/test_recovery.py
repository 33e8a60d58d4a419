"""The catalog survives: from its second copy, or else from what the indexes and the locks state."""

import json
import shutil
from dataclasses import replace

import pytest

from macgpu.channel import add_extras, layout, open_channel, publish
from macgpu.channel.layout import CATALOG, CATALOG_COPY, CATALOGS
from macgpu.channel.storage.entries import LOST_REASON, SmokeResult
from support.channels import findings, lose_catalogs, offered, public, run, snapshot, unstamped
from support.locks import add_lock
from support.packages import make_package

APP, OLD, GONE, PATCHED = (f"osx-64/{name}-1.0-0.conda" for name in ("app", "old", "gone", "patched"))
INDEX = "osx-64/repodata.json"
LOCK, EXPLICIT = "environments/lab.lock.yml", "environments/lab.explicit.txt"


@pytest.fixture(scope="module")
def made(tmp_path_factory):
    """built/ has the packages, then/ an early state of the channel, and now/ its state after many changes."""
    top = tmp_path_factory.mktemp("recovery")
    now, names = top / "now", ("app", "old", "gone", "patched", "back", "late")
    *first, late = (make_package(top / "built", name, files={f"share/{name}": b"x"}) for name in names)
    channel = open_channel(now, create=True)
    publish(channel, first)
    add_extras(channel, {layout.DOCTOR: b"doctor"})
    add_lock(channel, "lab", APP, with_file=True)
    run("yank", "back-1.0-0", "--reason", "A mistake", channel=now)
    shutil.copytree(now, top / "then")

    publish(channel, [late])
    run("yank", "back-1.0-0", "--undo", channel=now)
    run("yank", GONE, "--reason", "Superseded", channel=now)
    run("prune", channel=now)
    run("yank", OLD, "--reason", "Crashes", channel=now)
    run("patch", PATCHED, "--depends", "six <2", "--reason", "Old API", channel=now)
    for version in ("2.0", "3.0"):
        add_lock(channel, "lab", APP, version=version, with_file=True)
    passed = SmokeResult("GTX 1080", "10.13.6", "17G14042", "", True, "")
    with channel.transaction() as change:
        entry = replace(channel.catalog().package(APP), smoke_results=(passed,))
        channel.save(change, channel.catalog().with_entries([entry]))
    return top


@pytest.fixture
def full(made, tmp_path):
    return shutil.copytree(made / "now", tmp_path / "full")


def stated(channel):
    """All that a client can see."""
    locks = [(channel / path).read_bytes() for path in (LOCK, EXPLICIT)]
    return [unstamped(channel, subdir) for subdir in layout.ALL_SUBDIRS], locks


def lost(channel, status=0):
    report = json.loads(run("verify", "--repair", "--json", channel=channel, status=status).stdout)
    return {each["subject"]: each["message"] for each in report["findings"] if each["code"] == "history-lost"}


DAMAGE = {
    "deleted": lambda path, made: path.unlink(),
    "empty": lambda path, made: path.write_bytes(b""),
    "cut": lambda path, made: path.write_bytes(path.read_bytes()[:500]),
    "a list": lambda path, made: path.write_bytes(b"[]"),
    "no record": lambda path, made: path.write_text('{"version": 1, "packages": {"osx-64/a-1-0.conda": {}}}'),
    "valid but altered": lambda path, made: path.write_text(path.read_text().replace("Crashes", "Crushes")),
    "another version": lambda path, made: path.write_text(path.read_text().replace(":3,", ":7,", 1)),
    "older": lambda path, made: shutil.copy(made / "then" / CATALOG, path),
}


@pytest.mark.parametrize("damage", DAMAGE)
@pytest.mark.parametrize("path", CATALOGS)
def test_either_copy_restores_the_other_and_nothing_is_lost(full, made, path, damage):
    DAMAGE[damage](full / path, made)
    damaged = snapshot(full)
    assert findings("verify", channel=full, status=1) == [("damaged-catalog", path)]
    assert findings("verify", "--repair", "--dry-run", channel=full, status=1)[0] == ("rebuilt", path)
    if path == CATALOG:
        assert "verify --repair" in run("prune", channel=full, status=1).stderr
    assert snapshot(full) == damaged
    assert findings("verify", "--repair", channel=full) == [("rebuilt", path)]
    assert public(full) == public(made / "now")
    if path == CATALOG and damaged.get(CATALOG):
        assert (full / layout.DAMAGED_CATALOG).read_bytes() == damaged[CATALOG]


def test_one_copy_is_enough_when_all_else_that_macgpu_writes_is_gone_even_in_a_mirror(full, made):
    shutil.rmtree(full / ".macgpu")
    for path in (CATALOG, layout.PAGE, LOCK, EXPLICIT, *layout.INDEXES, *layout.FROZEN_INDEXES):
        (full / path).unlink()
    assert lost(full) == {}
    assert public(full) == public(made / "now")


def test_an_older_first_copy_is_noticed_with_no_index_to_show_it(full, made):
    shutil.copy(made / "then" / CATALOG, full)
    for path in (*layout.INDEXES, *layout.FROZEN_INDEXES):
        (full / path).unlink()
    assert "older than its second copy" in run("list", channel=full, status=1).stderr
    assert lost(full) == {}
    assert public(full) == public(made / "now")


def test_the_catalog_of_a_mirror_that_went_its_own_way_does_not_win_by_having_more_changes(
    full, made, tmp_path
):
    other = shutil.copytree(made / "then", tmp_path / "other")
    for number in range(12):
        run("yank", APP, "--reason", number, channel=other)
    shutil.copy(other / CATALOG, full)
    assert lost(full) == {}
    assert public(full) == public(made / "now")


def test_older_indexes_are_rebuilt_from_the_catalog(full, made):
    for path in (*layout.INDEXES, *layout.FROZEN_INDEXES, LOCK, EXPLICIT):
        shutil.copy(made / "then" / path, full / path)
    assert lost(full) == {}
    assert public(full) == public(made / "now")


def test_two_older_copies_undo_nothing_that_the_indexes_and_locks_state(full, made):
    for path in (*CATALOGS, layout.PAGE):
        shutil.copy(made / "then" / path, full)
    assert "older than the indexes" in run("yank", APP, "--reason", "x", channel=full, status=1).stderr
    losses = lost(full)
    assert stated(full) == stated(made / "now")
    assert losses.keys() == {CATALOG, OLD, GONE, PATCHED, LOCK}
    assert "Revision 2 is lost" in losses[LOCK]
    assert [lock.revision for lock in open_channel(full).catalog().revisions("lab")] == [1, 3]


def test_an_older_catalog_does_not_stand_in_for_a_lost_index_in_silence(full, made):
    for path in CATALOGS:
        shutil.copy(made / "then" / path, full)
    (full / INDEX).unlink()
    assert "taken from the older catalog" in lost(full, status=1)[INDEX]


def test_with_no_copy_left_all_that_clients_see_is_kept_and_each_loss_is_named(full, made, make):
    before = open_channel(full).catalog()
    lose_catalogs(full)
    losses = lost(full)
    after = open_channel(full).catalog()
    assert stated(full) == stated(made / "now")
    assert (after.locks, after.micromamba, after.extras) == (before.locks, before.micromamba, before.extras)
    assert losses.keys() == {CATALOG, OLD, GONE, PATCHED, LOCK, layout.DOCTOR}
    assert "smoke results" in losses[CATALOG] and "Revisions 1 to 2 are lost" in losses[LOCK]
    assert after.package(OLD).yank_reason == LOST_REASON
    for name in ("gone", "old"):
        assert "name-taken" in run("publish", make(name), channel=full, status=1).stderr
    assert "Restored" in run("publish", made / "built/gone-1.0-0.conda", channel=full).stdout
    assert findings("verify", "--repair", channel=full) == []
    assert stated(full) == stated(made / "now")


@pytest.mark.parametrize("path", [APP, PATCHED, OLD, "frozen/noarch/six-3.0-0.conda"])
def test_an_altered_file_never_replaces_the_hash_in_an_index(full, made, path):
    make_package((full / path).parent, *layout.stem_of(path.rpartition("/")[2]).split("-"), files={"a": b""})
    make_package(full / "osx-64", "stray")
    lose_catalogs(full)
    found = findings("verify", "--repair", channel=full, status=1)
    assert found[-2:] == [("stray-file", "osx-64/stray-1.0-0.conda"), ("altered-file", path)]
    assert stated(full) == stated(made / "now")
    shutil.copy(made / "now" / path, full / path)
    run("verify", "--repair", channel=full, status=1)
    assert stated(full) == stated(made / "now")
    present = [entry for entry in open_channel(full).entries() if not entry.pruned]
    assert {(entry.audit, entry.from_index) for entry in present} == {("passed", False)}


def test_publishing_the_original_of_a_patched_package_keeps_the_patch(full, made):
    (full / PATCHED).unlink()
    lose_catalogs(full)
    run("verify", "--repair", channel=full, status=1)
    run("publish", made / "built/patched-1.0-0.conda", channel=full)
    assert stated(full) == stated(made / "now")


@pytest.mark.parametrize("unlisted_by", ["a yank", "losing the index"])
def test_an_altered_file_never_replaces_the_hash_in_a_lock(full, made, make, unlisted_by):
    if unlisted_by == "a yank":
        run("yank", APP, "--reason", "x", channel=full)
    else:
        (full / INDEX).unlink()
    lose_catalogs(full)
    shutil.copy(make("app"), full / APP)
    assert ("altered-file", APP) in findings("verify", "--repair", channel=full, status=1)
    assert stated(full)[1] == stated(made / "now")[1]
    assert "app-1.0-0.conda" not in offered(full)
    assert "name-taken" in run("publish", make("app"), channel=full, status=1).stderr
    assert "Restored" in run("publish", made / "built/app-1.0-0.conda", channel=full).stdout
    run("yank", APP, "--undo", channel=full)
    assert offered(full)["app-1.0-0.conda"] == offered(made / "now")["app-1.0-0.conda"]


def test_with_the_indexes_gone_too_only_what_a_lock_names_is_offered(full, made):
    lose_catalogs(full)
    for path in (*layout.INDEXES, *layout.FROZEN_INDEXES):
        (full / path).unlink()
    assert {INDEX, "frozen/noarch/repodata.json"} < lost(full, status=1).keys()
    assert (set(offered(full)), set(offered(full / "frozen"))) == ({"app-1.0-0.conda"}, {"six-3.0-0.conda"})
    assert stated(full)[1] == stated(made / "now")[1]
    assert ("stray-file", OLD) in findings("verify", channel=full, status=1)
    run("publish", full / PATCHED, channel=full)


def test_a_lock_that_was_cut_is_named_and_left_as_it_is(full):
    cut = (full / EXPLICIT).read_text().partition("./osx-64")[0]
    (full / EXPLICIT).write_text(cut)
    lose_catalogs(full)
    assert "could not be read back" in lost(full, status=1)[LOCK]
    assert (full / EXPLICIT).read_text() == cut and not open_channel(full).catalog().locks


def test_an_environment_file_that_is_named_like_a_lock_stays_an_environment_file(channel):
    add_extras(open_channel(channel), {"environments/mine.lock.yml": b"dependencies: [base]\n"})
    lose_catalogs(channel)
    run("verify", "--repair", channel=channel)
    assert open_channel(channel).extras() == ["environments/mine.lock.yml"]


def test_the_next_change_writes_a_lost_second_copy_again(channel, make):
    (channel / CATALOG_COPY).unlink()
    run("publish", make("a"), channel=channel)
    assert findings("verify", channel=channel) == []
