"""The sentence that says which GPUs a build runs on. The audit writes it, and a channel stores only that."""

from __future__ import absolute_import, unicode_literals

from collections import OrderedDict
from itertools import groupby, product

from macgpu_doctor.compat import TYPE_CHECKING
from macgpu_doctor.core.wording import listing

if TYPE_CHECKING:
    from typing import Container, Mapping  # noqa: F401

NO_CODE, COMPILED_AT_FIRST_START, READY = 0, 1, 2
NO_MAC_GPU = "runs on no GPU that High Sierra can drive"

# Each architecture that High Sierra can drive, written as in sm_35, with a small and a large card of it.
CARDS = OrderedDict(
    [
        (20, ("Quadro 4000", "GTX 580")),
        (30, ("GT 650M", "GTX 770")),
        (35, ("GTX 780", "GTX TITAN Black")),
        (50, ("GTX 750", "GTX 750 Ti")),
        (52, ("GTX 950", "GTX 980 Ti")),
        (61, ("GT 1030", "GTX 1080 Ti")),
    ]
)
_FERMI = 20  # No toolkit after CUDA 8 serves it, so its absence is not worth a word.


def name_cards(gpus):
    # type: (Container[int]) -> str
    """Neighbouring architectures make one range. Empty if High Sierra can drive none of them."""
    runs = [list(run) for is_in, run in groupby(CARDS, key=lambda gpu: gpu in gpus) if is_in]
    return listing("{} ... {}".format(CARDS[run[0]][0], CARDS[run[-1]][1]) for run in runs)


def coverage_words(levels):
    # type: (Mapping[int, int]) -> str
    """Such as "runs on GT 650M ... GTX 1080 Ti", from the level of each architecture in CARDS."""
    clauses = [
        ("runs on", [gpu for gpu in CARDS if levels[gpu]]),
        ("slow first start on", [gpu for gpu in CARDS if levels[gpu] == COMPILED_AT_FIRST_START]),
        ("not on", [gpu for gpu in CARDS if not levels[gpu] and gpu != _FERMI]),
    ]
    return "; ".join("{} {}".format(words, name_cards(gpus)) for words, gpus in clauses if gpus)


def coverage_levels(words):
    # type: (str) -> dict[int, int]
    """Read the sentence back. Empty for any other text, as for a package with no device code."""
    if words == NO_MAC_GPU:
        return dict.fromkeys(CARDS, NO_CODE)
    combinations = product((READY, NO_CODE, COMPILED_AT_FIRST_START), repeat=len(CARDS)) if words else ()
    choices = (dict(zip(CARDS, levels)) for levels in combinations)
    return next((levels for levels in choices if coverage_words(levels) == words), {})
