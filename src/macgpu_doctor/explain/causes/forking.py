"""Crashes of worker processes, which Python before 3.8 starts with fork() on macOS."""

from __future__ import absolute_import, unicode_literals

from macgpu_doctor.explain.causes.cause import Advice, Cause, Seen, either, says  # noqa: F401

_SPAWN = (
    'Start the workers with spawn: pass multiprocessing_context="spawn" to a DataLoader (PyTorch 1.7), or '
    'call multiprocessing.set_start_method("spawn") under `if __name__ == "__main__":`.'
)
_ACCELERATE = Advice(
    "Apple's Accelerate library, which macgpu's PyTorch 1.7.1 uses for matrix products on the CPU, crashes "
    "or hangs on large matrices in a process that was started with fork().",
    _SPAWN + " Setting VECLIB_MAXIMUM_THREADS=1 may also help.",
)


def _worker_crashed(seen):
    # type: (Seen) -> Advice
    if "accelerate" in seen:
        return _ACCELERATE
    if "report" in seen:
        return Advice(
            "A process that was started with fork() called a system library of macOS that does not work "
            "after a fork, such as Accelerate or the lookup of proxy settings.",
            _SPAWN,
        )
    own_code = Advice(
        "Compiled code that the dataset calls, such as an image decoder, has crashed.",
        "Run with num_workers=0, which shows where the crash happens.",
    )
    return either("A DataLoader's worker process crashed.", _ACCELERATE, own_code)


CAUSES = [
    Cause(
        "objc-after-fork",
        "macOS aborts a process that was started with fork()",
        [
            r"may have been in progress in another thread when fork\(\) was called",
            r"objc_initializeafterfork",
        ],
        says(
            "Since High Sierra, macOS aborts a forked process that first uses an Objective-C class, if its "
            "parent had several threads. Network requests, plotting and image libraries all use such "
            "classes.",
            _SPAWN + " Or turn the check off, at the risk of a hang: "
            "`export OBJC_DISABLE_INITIALIZE_FORK_SAFETY=YES` before you start Python.",
        ),
        "openai/baselines#205",
        hides=["forked-worker-crashed", "illegal-instruction"],
    ),
    Cause(
        "forked-worker-crashed",
        "A worker process crashes after fork()",
        [
            r"crashed on child side of fork pre-exec.{1,900}?(?P<accelerate>libblas|liblapack|veclib)",
            r"crashed on (?P<report>child) side of fork pre-exec",
            r"unexpected segmentation fault encountered in worker",
            r"dataloader worker \(pid \d{1,7}\) is killed by signal: segmentation fault",
        ],
        _worker_crashed,
        "numpy/numpy#5752, and PyTorch's own messages",
        unless=["other_system"],
        hides=["illegal-instruction"],
    ),
]
