"""What the catalog stores, and in what one copy of a channel is behind another."""

import json
import shutil
from dataclasses import replace

import pytest

from macgpu.channel import add_extras, layout, open_channel
from macgpu.channel.storage.entries import Entry, Patch, SmokeResult
from macgpu.channel.storage.history import behind_in
from macgpu.channel.storage.locks import Lock
from support.channels import findings, run

BASE = "osx-64/base-1.0-0.conda"
SIX = "frozen/noarch/six-1.0-0.conda"


def store(folder, change):
    channel = open_channel(folder)
    with channel.transaction() as transaction:
        channel.save(transaction, change(channel.catalog()))


def base(**fields):
    def change(catalog):
        entry = replace(catalog.entries["base-1.0-0.conda"], **fields)
        return catalog.with_entries([entry.with_patches(entry.patches)])

    return change


def six(*depends):
    record = {"name": "six", "version": "1.0", "build": "0", "build_number": 0, "size": 1, "sha256": "5"}
    entry = Entry.from_record("six-1.0-0.conda", "frozen/noarch", {**record, "depends": list(depends)})
    return lambda catalog: catalog.with_frozen([entry])


def locks(**specs):
    return lambda catalog: replace(
        catalog, locks={name: Lock(name, (spec,), (BASE,)) for name, spec in specs.items()}
    )


def behind(copy, other):
    return behind_in(open_channel(copy).catalog(), open_channel(other).catalog())


PATCH = f"patch of numpy in the depends of {BASE}"
CHANGES = [
    (base(yank_reason="broken"), f"the latest yank of {BASE} (reason: broken)"),
    (base(yank_reason="worse"), f"the latest yank of {BASE} (reason: worse)"),
    (base(yank_reason=None), f"the undoing of the yank of {BASE}"),
    (base(yank_reason="again"), f"the latest yank of {BASE} (reason: again)"),
    (base(patches=(Patch("depends", "numpy", ("numpy <2",), "ABI"),)), f"the latest {PATCH}"),
    (base(patches=()), f"the undoing of the {PATCH}"),
    (base(smoke_results=(SmokeResult("GTX", "10.13.6", "17G", "", True, ""),)), f"a smoke result of {BASE}"),
    (six(), f"the package {SIX}"),
    (six("python"), f"the latest record of {SIX}"),
    (locks(a="base"), "the latest lock of a"),
    (locks(a="base=1"), "the latest lock of a"),
    (locks(), "the undoing of the lock of a"),
]


def test_a_copy_is_behind_in_the_change_that_it_missed_and_no_later_one_is(channel, tmp_path):
    copies = []
    for change, words in CHANGES:
        copies.append(shutil.copytree(channel, tmp_path / str(len(copies))))
        store(channel, change)
        assert behind(copies[-1], channel) == [words]
        assert not any(behind(channel, copy) for copy in copies)
        assert behind(channel, channel) == []


def test_copies_that_went_different_ways_are_each_behind_until_the_change_is_repeated(channel, tmp_path):
    copy = shutil.copytree(channel, tmp_path / "copy")
    run("yank", BASE, "--reason", "one", channel=channel)
    run("yank", BASE, "--reason", "other", channel=copy)
    assert behind(copy, channel) == [f"the latest yank of {BASE} (reason: one)"]
    assert behind(channel, copy) == [f"the latest yank of {BASE} (reason: other)"]
    run("yank", BASE, "--reason", "other", channel=channel)
    assert behind(channel, copy) == []


def test_other_bytes_under_one_name_count_as_another_package(channel, tmp_path, make):
    run("publish", make("base"), channel=tmp_path / "other")
    assert behind(tmp_path / "other", channel) == [f"the package {BASE}"]


def test_an_older_extra_is_behind_but_one_of_unknown_age_is_not(channel, tmp_path):
    path, lacking = "environments/a.yml", ["the latest file environments/a.yml"]
    without, unrelated = (shutil.copytree(channel, tmp_path / name) for name in "ab")
    add_extras(open_channel(unrelated), {path: b"as format 1 replaced it"})
    add_extras(open_channel(channel), {path: b"first"})
    older = shutil.copytree(channel, tmp_path / "older")
    add_extras(open_channel(channel), {path: b"second"})
    assert behind(without, channel) == behind(older, channel) == lacking
    assert behind(channel, older) == behind(channel, unrelated) == []


def test_all_that_is_stored_is_read_back(channel):
    for change in (base(pruned=True, holds_toolkit=True), *(change for change, _ in CHANGES)):
        wanted = change(open_channel(channel).catalog())
        store(channel, change)
        assert replace(open_channel(channel).catalog(), page="", history={}) == replace(
            wanted, page="", history={}
        )


def test_a_catalog_that_lacks_a_field_or_has_an_unknown_one_is_read(channel):
    store(channel, locks(a="base"))
    before, document = open_channel(channel).catalog(), json.loads((channel / layout.CATALOG).read_text())
    document["packages"][BASE] = {"record": document["packages"][BASE]["record"], "later": 1}
    del document["locks"]["a"]["revision"], document["locks"]["a"]["request"], document["earlier"]
    for path in layout.CATALOGS:
        (channel / path).write_text(json.dumps({**document, "later": {}}))
    assert open_channel(channel).catalog() == before
    assert findings("verify", channel=channel) == []


@pytest.mark.parametrize(
    ("key", "value"),
    [
        ("locks", {"../a": {"environment": "a", "specs": [], "packages": []}}),
        ("locks", {"a": {"environment": "a", "specs": [], "packages": [SIX]}}),
        ("locks", {"a": {"environment": "a", "specs": "base", "packages": []}}),
        ("frozen", {BASE: {"record": {}}}),
        ("micromamba", SIX),
        ("history", {"lock of a": [1]}),
        ("earlier", {"b": [{"packages": [BASE]}]}),
        ("earlier", {"a": [{"packages": [SIX]}]}),
        ("earlier", {"a": [{"revision": "1"}]}),
    ],
)
def test_a_value_of_the_wrong_kind_is_damage_even_in_both_copies(channel, key, value):
    store(channel, locks(a="base"))
    assert findings("verify", channel=channel) == []
    document = {**json.loads((channel / layout.CATALOG).read_text()), key: value}
    for path in layout.CATALOGS:
        (channel / path).write_text(json.dumps(document))
    assert findings("verify", channel=channel, status=1) == [("damaged-catalog", layout.CATALOG)]
