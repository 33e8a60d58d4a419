"""Which GPUs can run a set of fatbin containers, by CUDA's rules, and in the words that owners use."""

from collections.abc import Collection, Iterable
from enum import IntEnum
from functools import cache
from itertools import groupby, product

from macgpu.formats.fatbin import Container
from macgpu_doctor.core.cuda_toolkit import cubin_runs_on
from macgpu_doctor.core.wording import listing

# Each architecture that High Sierra can drive, with the PCI ids of a small and a large card of it.
_CARDS = {
    20: (0x06DD, 0x1080),
    30: (0x0FD5, 0x1184),
    35: (0x1004, 0x100C),
    50: (0x1381, 0x1380),
    52: (0x1402, 0x17C8),
    61: (0x1D01, 0x1B06),
}
_FERMI = 20  # No toolkit after CUDA 8 serves it, so its absence is not worth a word.


class Support(IntEnum):
    NONE = 0
    COMPILED_AT_FIRST_START = 1
    READY = 2


def support(containers: Iterable[Container], gpu: int) -> Support:
    """A program runs on a GPU only as well as its worst container does."""
    return min((_support(container, gpu) for container in containers), default=Support.NONE)


def _support(container: Container, gpu: int) -> Support:
    if any(cubin_runs_on(cubin, gpu) for cubin in container.cubins):
        return Support.READY
    return Support.COMPILED_AT_FIRST_START if any(ptx <= gpu for ptx in container.ptx) else Support.NONE


def runs_on_a_mac(containers: Collection[Container]) -> bool:
    return any(support(containers, gpu) for gpu in _CARDS)


def describe(containers: Collection[Container]) -> str:
    """Such as "runs on GT 650M ... GTX 1080 Ti". Empty if there is no device code."""
    if not runs_on_a_mac(containers):
        return "runs on no GPU that High Sierra can drive" if containers else ""
    return _words({gpu: support(containers, gpu) for gpu in _CARDS})


def support_in(description: str) -> dict[int, Support]:
    """Read the words of `describe`, which are all that a channel stores. Empty for any other text."""
    choices = (dict(zip(_CARDS, levels, strict=True)) for levels in product(Support, repeat=len(_CARDS)))
    return next((levels for levels in choices if _words(levels) == description), {})


def _words(levels: dict[int, Support]) -> str:
    clauses = {
        "runs on": [gpu for gpu, level in levels.items() if level],
        "slow first start on": [gpu for gpu in levels if levels[gpu] == Support.COMPILED_AT_FIRST_START],
        "not on": [gpu for gpu, level in levels.items() if not level and gpu != _FERMI],
    }
    return "; ".join(f"{words} {name_cards(gpus)}" for words, gpus in clauses.items() if gpus)


def name_cards(gpus: Collection[int]) -> str:
    """Neighbouring architectures make one range. Empty if High Sierra can drive none of them."""
    runs = [list(run) for is_in, run in groupby(_CARDS, key=lambda gpu: gpu in gpus) if is_in]
    return listing(f"{_card(_CARDS[run[0]][0])} ... {_card(_CARDS[run[-1]][1])}" for run in runs)


@cache
def _card(device_id: int) -> str:
    from macgpu_doctor.tables.gpus import NAMES

    return NAMES[device_id].removeprefix("GeForce ")
