"""Which GPUs can run a set of fatbin containers, by CUDA's rules, and in the words that owners use."""

from collections.abc import Collection, Iterable
from enum import IntEnum

from macgpu.formats.fatbin import Container
from macgpu_doctor.core import gpu_coverage
from macgpu_doctor.core.cuda_toolkit import cubin_runs_on
from macgpu_doctor.core.gpu_coverage import CARDS, NO_MAC_GPU, coverage_words


class Support(IntEnum):
    NONE = gpu_coverage.NO_CODE
    COMPILED_AT_FIRST_START = gpu_coverage.COMPILED_AT_FIRST_START
    READY = gpu_coverage.READY


def support(containers: Iterable[Container], gpu: int) -> Support:
    """A program runs on a GPU only as well as its worst container does."""
    return min((_support(container, gpu) for container in containers), default=Support.NONE)


def _support(container: Container, gpu: int) -> Support:
    if any(cubin_runs_on(cubin, gpu) for cubin in container.cubins):
        return Support.READY
    return Support.COMPILED_AT_FIRST_START if any(ptx <= gpu for ptx in container.ptx) else Support.NONE


def runs_on_a_mac(containers: Collection[Container]) -> bool:
    return any(support(containers, gpu) for gpu in CARDS)


def describe(containers: Collection[Container]) -> str:
    """Such as "runs on GT 650M ... GTX 1080 Ti". Empty if there is no device code."""
    if not runs_on_a_mac(containers):
        return NO_MAC_GPU if containers else ""
    return coverage_words({gpu: support(containers, gpu) for gpu in CARDS})
