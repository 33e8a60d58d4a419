import copy
import json
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from macgpu_doctor.command import report
from macgpu_doctor.core.errors import MacgpuError
from macgpu_doctor.facts_file import MAX_BYTES, read_facts, write_facts

# Written by the first release. Never regenerate it: every later release must read it.
VERSION_1 = (Path(__file__).parent / "facts-v1.json").read_text()
DOCUMENT = json.loads(VERSION_1)
FACTS = read_facts(VERSION_1.encode())


def places(value, path=()):
    children = (
        value.items() if isinstance(value, dict) else enumerate(value) if isinstance(value, list) else ()
    )
    return [place for key, child in children for place in [(*path, key), *places(child, (*path, key))]]


def edited(place, *value):
    """The file with a value replaced or, if none is given, removed."""
    document = parent = copy.deepcopy(DOCUMENT)
    for key in place[:-1]:
        parent = parent[key]
    if value:
        parent[place[-1]] = value[0]
    else:
        del parent[place[-1]]
    return json.dumps(document).encode()


def test_a_version_1_file_is_still_understood(examine):
    assert (FACTS.macos.build, FACTS.toolkits[0].version) == ("17G6030", "8.0.62")
    expected = [
        "conda-too-old",
        "channel-not-configured",
        "curly-quotes",
        "toolkit-missing",
        "stack-fits",
        "xcode-too-new",
    ]
    assert list(examine(FACTS)) == expected


def test_saving_what_was_read_changes_nothing():
    assert read_facts(write_facts(FACTS)) == FACTS


@pytest.mark.parametrize(
    "content",
    [
        VERSION_1.replace("\n", "\r\n").encode(),
        VERSION_1.replace("\n", "\r").encode(),
        VERSION_1.encode("utf-8-sig"),
        f"ana$ cat {{a,b}}.json\n```json\n{VERSION_1}```\nThanks! \xe9".encode("latin-1"),
        VERSION_1.replace('": ', '"\x1b[0m: \x1b[1;32m').encode(),
        VERSION_1.replace(' "', "\xa0\u201c").replace('"', "\u201d").encode(),
        VERSION_1.replace('"macos"', '"macOS"').replace('"build"', '"Build"').encode(),
        VERSION_1.replace('"17G6030"', '" 17G6030\\u001b[0m\\n"').encode(),
        VERSION_1.replace('"version": 1,', '"version": 1.0,').replace(": 2,", ": 2.0,").encode(),
        edited(["gpus", 1, "external"]),
        edited(["from_a_later_release"], {"x": 1}),
    ],
    ids=lambda content: "",
)
def test_a_file_as_people_save_it_reads_the_same(content):
    assert read_facts(content) == FACTS


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "holds no JSON object"),
        (b"\x89PNG\r\n\x1a\n\0\0", "holds no JSON object"),
        (b"{\\rtf1\\ansi", "rich text"),
        (VERSION_1[:500].encode(), "is damaged"),
        (b'{"a":' * 100_000, "is damaged"),
        (b" " * (MAX_BYTES + 1), "over 1 MiB"),
        (VERSION_1.encode() * 2, "more than one"),
        (b'{"version": 1, "findings": []}', "report from --json"),
        (b'{"version": 1}', "what system"),
        (edited(["format"], "macgpu-smoke"), "format is not"),
        (edited(["version"]), "no version number"),
        (edited(["version"], True), "no version number"),
        (edited(["version"], 2), "format version 2"),
        (edited(["macos", "version"], 10.13), "macos.version must be text"),
        (edited(["gpus", 1, "external"], "no"), r"gpus\[1\].external must be true or false"),
        (edited(["free_disk_gb"], float("inf")), "must be a whole number"),
        (edited(["toolkits"], {}), "toolkits must be a list"),
        (edited(["kexts"], ["x"] * 201), "at most 200"),
        (edited(["conda"], "4.8.5"), "conda must be an object"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_file_is_refused_with_its_cause(content, cause):
    with pytest.raises(MacgpuError, match=cause) as refusal:
        read_facts(content)
    assert refusal.value.fix


@pytest.mark.parametrize("encoding", ["utf-16", "utf-16-le", "utf-16-be", "utf-32"])
def test_a_file_that_is_not_utf_8_is_to_be_saved_again(encoding):
    with pytest.raises(MacgpuError, match="not UTF-8") as refusal:
        read_facts(VERSION_1.encode(encoding))
    assert "save it as UTF-8" in refusal.value.fix


def test_no_missing_key_turns_into_an_error(examine):
    assert len(places(DOCUMENT)) > 50
    for place in places(DOCUMENT):
        if isinstance(place[-1], str) and place != ("version",):
            findings = examine(read_facts(edited(place)))
            assert not [finding for finding in findings.values() if finding.severity == "error"], place


def test_a_missing_part_is_named(examine):
    assert (
        "the CUDA driver"
        in examine(read_facts(edited(["cuda_driver", "installed"])))["facts-incomplete"].message
    )


ODD = st.sampled_from(
    ["", ".", "{0}", "9" * 5000, "1.2.3.4.5", "\x1b]0;x\x07", "\ud800", "\u0663", [], {}, [[]], None]
)


@given(st.sampled_from(places(DOCUMENT)), ODD | st.integers() | st.booleans() | st.text(max_size=8))
def test_any_value_anywhere_is_judged_or_refused(stacks, place, value):
    try:
        facts = read_facts(edited(place, value))
    except MacgpuError as error:
        assert error.fix
    else:
        assert {report(facts, purpose, stacks) for purpose in ("install", "build")} <= {0, 1}
