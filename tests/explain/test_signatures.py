"""Every signature keeps the rules that make the search linear, can be found, and yields advice."""

import io
import re

import pytest

from macgpu_doctor.explain.causes import CAUSES
from macgpu_doctor.explain.causes.cause import Seen
from macgpu_doctor.explain.clues import CLUES, derived_clues
from macgpu_doctor.explain.diagnosis import SIGNATURE_LISTS as LISTS
from macgpu_doctor.explain.signatures import Search, prepared, squeeze
from macgpu_doctor.explain.windows import MARGIN, read_windows
from macgpu_doctor.stacks import bundled_stacks

parser = getattr(re, "_parser", None) or __import__("sre_parse")


def example(parsed):
    """A short text that a parsed pattern matches."""
    text = ""
    for operation, argument in parsed:
        match operation.name:
            case "LITERAL":
                text += chr(argument)
            case "RANGE":
                text += chr(argument[1])
            case "IN":
                text += "7" if argument[0][0].name == "NEGATE" else example(argument[:1])
            case "ANY" | "CATEGORY" | "NOT_LITERAL":
                text += "7"
            case "BRANCH":
                text += example(argument[1][0])
            case "SUBPATTERN":
                text += example(argument[3])
            case "MAX_REPEAT" | "MIN_REPEAT":
                text += example(argument[2]) * argument[0]
            case other:
                assert other == "ASSERT_NOT"
    return text


def found(pattern, log):
    search = Search({"name": [pattern]}, {})
    for window in read_windows(io.BytesIO(log.encode())):
        search.feed(window)
    return search.hits.get("name")


@pytest.mark.parametrize("name", LISTS)
def test_signatures_start_with_a_literal_are_bounded_and_can_be_found(name):
    for pattern in LISTS[name]:
        parsed = parser.parse(prepared(pattern).pattern)
        assert parsed[0][0].name == "LITERAL", pattern
        assert parsed.getwidth()[1] < MARGIN // 4, pattern
        assert not re.search(r"[*+]", re.sub(r"\\.", "", pattern)), pattern
        assert squeeze(example(parsed).encode()) == example(parsed).encode(), pattern
        assert found(pattern, example(parsed)), pattern


@pytest.mark.parametrize("cause", CAUSES, ids=lambda cause: cause.code)
def test_every_signature_yields_advice_with_and_without_clues(cause):
    every_clue = {**dict.fromkeys(CLUES, ""), "toolkit": "9.2", "python_version": "3.6", "capability": "3.0"}
    for pattern in [*cause.signatures, *cause.hints]:
        hit = found(pattern, example(parser.parse(prepared(pattern).pattern)))
        for clues in ({}, every_clue):
            advice = cause.advise(Seen({**clues, **hit.values}, bundled_stacks()))
            assert advice.message and advice.fix
            assert not re.search(r"\{[\w.]*\}", advice.message + advice.fix)
            assert all(
                "cudatoolkit-mac=" in line
                for line in re.findall(r"`conda .*?`", advice.fix)
                if "-mac" in line
            )


def test_causes_name_only_what_exists():
    codes = [cause.code for cause in CAUSES]
    clues = {*CLUES, *derived_clues({})}
    assert len({*codes, *CLUES}) == len(codes) + len(CLUES)
    for cause in CAUSES:
        assert set(cause.hides) <= set(codes) - {cause.code}
        assert {*cause.needs, *cause.unless} <= clues
        assert cause.source
