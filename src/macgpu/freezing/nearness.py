"""Order versions by how near they are to one that cannot be had."""

import re
from itertools import zip_longest


def distance(wanted: str, version: str) -> tuple[object, ...]:
    """A sort key. `wanted` may be a range, whose first bound then counts.

    The longest common start wins, then the smallest step, and then the newer of two equal steps.
    """
    target, numbers = _numbers(wanted), _numbers(version)
    is_prerelease = bool(re.search(r"(?:a|b|rc|dev)\d", version))
    for position, (asked, found) in enumerate(zip_longest(target, numbers, fillvalue=0)):
        if asked != found:
            # Above a wanted 1.5.2, the nearest 1.6 is the first. Below it, the nearest 1.4 is the last.
            rest = [number if found > asked else -number for number in numbers[position + 1 :]]
            return is_prerelease, 1, -position, abs(found - asked), found < asked, rest
    return is_prerelease, 0


def series(version: str) -> list[int]:
    """The first two numbers."""
    return _numbers(version)[:2]


def _numbers(text: str) -> list[int]:
    match = re.search(r"\d{1,18}(?:\.\d{1,18})*", text)
    return [int(number) for number in match[0].split(".")] if match else []
