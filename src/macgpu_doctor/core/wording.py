"""Lists, as messages spell them. Repeats are dropped, and the order is kept."""

from __future__ import absolute_import, unicode_literals

from collections import OrderedDict

from macgpu_doctor.compat import TYPE_CHECKING

if TYPE_CHECKING:
    from typing import Iterable  # noqa: F401


def listing(items, conjunction="and", at_most=None):
    # type: (Iterable[str], str, int | None) -> str
    """Such as "a, b and c", or with `at_most` "a, b, c and 16 more"."""
    shown = _shortened(items, at_most, "{} more")
    return " {} ".format(conjunction).join(part for part in [", ".join(shown[:-1])] + shown[-1:] if part)


def few(items):
    # type: (Iterable[str]) -> str
    """A listing of what may be very many, such as files."""
    return listing(items, at_most=3)


def column(items, at_most=12):
    # type: (Iterable[str], int) -> str
    """One indented line for each item."""
    return "".join("\n  " + item for item in _shortened(items, at_most, "and {} more"))


def _shortened(items, at_most, rest):
    # type: (Iterable[str], int | None, str) -> list[str]
    """A last item is shown, since "1 more" would take as much room."""
    shown = list(OrderedDict.fromkeys(items))
    if at_most is not None and len(shown) > at_most + 1:
        shown[at_most:] = [rest.format(len(shown) - at_most)]
    return shown
