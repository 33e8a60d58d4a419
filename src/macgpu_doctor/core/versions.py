"""Compare versions by their numbers: as text, 10.0 sorts before 9.2."""

from __future__ import absolute_import, unicode_literals

import re

HIGH_SIERRA = "10.13"
SAME_CUDNN, LATER_CUDNN, WRONG_CUDNN = "same", "later", "wrong"


def version_key(version):
    # type: (str) -> tuple[int, ...]
    """The numbers of a version without its trailing zeros, so that 9.4 equals 9.4.0."""
    numbers = [int(number) for number in re.findall(r"[0-9]{1,9}", version)]
    while numbers and numbers[-1] == 0:
        numbers.pop()
    return tuple(numbers)


def major_minor(version):
    # type: (str) -> str
    """10.0 from 10.0.130, and 11.0 from 11."""
    return ".".join((version.split(".") + ["0"])[:2])


def has_prefix(version, prefix):
    # type: (str, str) -> bool
    """Whether 7.5.1 is a 7.5, which 7.50 is not."""
    return (version + ".").startswith(prefix + ".")


def is_after_high_sierra(macos):
    # type: (str) -> bool
    """True of 10.14, and not of 10.13.6."""
    return version_key(macos)[:2] > version_key(HIGH_SIERRA)


def cudnn_fit(found, wanted):
    # type: (str, str) -> str
    """How the cuDNN `found` serves a framework that is built for `wanted`.

    The frameworks run on a cuDNN of the same major version and at least the same minor one, which is
    LATER_CUDNN. They must be compiled against SAME_CUDNN, or they would refuse the one that they pin.
    A file name tells only the major version, and gets the benefit of the doubt.
    """
    if has_prefix(found, wanted):
        return SAME_CUDNN
    has, needs = version_key(major_minor(found)), version_key(major_minor(wanted))
    return LATER_CUDNN if has[:1] == needs[:1] and (has >= needs or "." not in found) else WRONG_CUDNN
