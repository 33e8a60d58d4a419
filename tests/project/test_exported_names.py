"""What a release exported can still be called as it was.

In exported-names.txt, `*` marks a parameter that is given by name alone, and `=` one that has a default.
"""

import inspect
import pkgutil
import re
from pathlib import Path

import pytest

from support.cli import REPOSITORY

RELEASED = Path(__file__).with_name("exported-names.txt").read_text().splitlines()


@pytest.mark.parametrize("line", RELEASED)
def test_a_released_name_takes_its_released_arguments(line):
    name, _, listed = line.rstrip(")").partition("(")
    exported = pkgutil.resolve_name(name)
    owner = pkgutil.resolve_name(name.rpartition(".")[0])
    if not inspect.isclass(owner):
        page = (REPOSITORY / "docs/reference/python.md").read_text()
        assert re.search(rf"\| `{owner.__name__}` .*`{name.rpartition('.')[2]}\b", page)
    if not listed:
        return
    signature, parameters = inspect.signature(exported), listed.split(", ")
    instance = [None] * inspect.isclass(owner)
    signature.bind(*instance, **{each.lstrip("*"): None for each in parameters if not each.endswith("=")})
    signature.bind(*instance, **{each.strip("*="): None for each in parameters})
    in_order = [each.rstrip("=") for each in parameters if not each.startswith("*")]
    assert list(signature.parameters)[len(instance) :][: len(in_order)] == in_order
