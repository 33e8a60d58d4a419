"""Installed as `torch` by the tests: what framework_checks.py calls, on NumPy, with a make-believe GPU.

STANDIN_FAULT chooses what goes wrong. test_linux_builds.py runs the same checks on the real frameworks.
"""

import atexit
import itertools
import os
import signal
import sys
from types import SimpleNamespace

import numpy
from numpy.lib.stride_tricks import as_strided

FAULT = os.environ.get("STANDIN_FAULT")
assert not any(name.startswith("DYLD_") for name in os.environ)
if FAULT == "crash-at-exit":
    atexit.register(os.abort)


class Tensor(numpy.ndarray):
    on_gpu = False

    def to(self, device):
        moved = self.view()
        moved.on_gpu = device == "cuda"
        return moved

    def numpy(self):
        return numpy.asarray(self)

    def pow(self, power):
        return self**power

    def cpu(self):
        return self

    def clone(self):
        return self.copy()

    requires_grad_ = backward = cpu


def tensor(values):
    return numpy.array(values).view(Tensor)


def mm(left, right):
    return left.dot(right) * ({"wrong": 1.01, "nan": numpy.nan}.get(FAULT, 1) if left.on_gpu else 1)


def conv2d(images, filters):
    if images.on_gpu and FAULT == "crash":
        os.kill(os.getpid(), signal.SIGSEGV)
    count, channels, height, width = images.shape
    shape, strides = (count, channels, height - 2, width - 2, 3, 3), images.strides + images.strides[2:]
    result = numpy.tensordot(as_strided(images, shape, strides), filters, ([1, 4, 5], [1, 2, 3]))
    return tensor(result.transpose(0, 3, 1, 2))


def _descent(parameters, lr):
    """The targets are noise, so smaller filters lower the loss."""
    return SimpleNamespace(zero_grad=lambda: None, step=lambda: parameters[0].__imul__(1 - lr))


def dot(left, right):
    return numpy.float32(0) if FAULT == "wrong-dot" else left.dot(right)


def inverse(matrix):
    return tensor(numpy.linalg.inv(matrix))


def _trace(function, inputs, check_trace):
    """As in 1.7, the first run is only watched, and the second is fused."""
    runs = itertools.count()

    def traced(*tensors):
        if next(runs) and tensors[0].on_gpu and FAULT == "fusers-on":
            raise RuntimeError('default_program(21): error: identifier "__ldg" is undefined')
        return function(*tensors)

    return traced


def _loader(dataset, batch_size, num_workers, timeout):
    if FAULT == "no-workers" and num_workers and timeout:
        raise RuntimeError("DataLoader worker (pid 7) exited unexpectedly")
    return [[rows[:batch_size] for rows in dataset]]


__version__ = os.environ.get("STANDIN_VERSION", "1.0.1")
jit = SimpleNamespace(trace=_trace)
from_numpy, tanh = tensor, numpy.tanh
version = SimpleNamespace(cuda=None if FAULT == "cpu-only" else "10.0.130")
optim = SimpleNamespace(SGD=_descent)
_C = SimpleNamespace(has_lapack=FAULT != "no-lapack")
cuda = SimpleNamespace(
    is_available=lambda: FAULT != "no-gpu",
    init=lambda: None,
    get_device_properties=lambda index: SimpleNamespace(name="GeForce GT 650M", major=3, minor=0),
)
backends = SimpleNamespace(
    cudnn=SimpleNamespace(
        version=lambda: None if FAULT == "no-cudnn" else 7402, is_acceptable=lambda tensor: True
    )
)
sys.modules["torch.backends.cudnn"] = backends.cudnn
sys.modules["torch.utils.data"] = SimpleNamespace(TensorDataset=lambda *rows: rows, DataLoader=_loader)
sys.modules["torch.nn.functional"] = SimpleNamespace(conv2d=conv2d)
