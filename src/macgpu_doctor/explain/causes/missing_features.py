"""Operations that a working PyTorch or torchvision lacks on a Mac."""

from __future__ import absolute_import, unicode_literals

from macgpu_doctor.core.frameworks import TORCHVISION
from macgpu_doctor.explain.causes.cause import Advice, Cause, Seen, install_ours, our_lines, says  # noqa: F401


def _built_without(seen):
    # type: (Seen) -> Advice
    return Advice(
        seen.format("The build did not find {part}, and went on without it."),
        "Install {} and build from clean, or use macgpu's build: {}.".format(
            seen["part"], install_ours(seen)
        ),
    )


def _other_torchvision(seen):
    # type: (Seen) -> Advice
    return Advice(
        "Each torchvision is compiled for one release of PyTorch, and hides the error when it cannot load "
        "its operators under another.",
        "Remove torchvision, with pip if pip installed it, and install the release that matches macgpu's "
        "PyTorch: {}.".format(our_lines(seen, "conda install -c macgpu", [TORCHVISION])),
    )


CAUSES = [
    Cause(
        "magma-missing",
        "This operation needs MAGMA",
        [
            r"no cuda implementation of (?P<operation>\w{1,20}?)\. install magma",
            r"magma library not found in compilation",
            r"requires compiling pytorch with magma",
        ],
        says(
            "PyTorch does linear algebra such as svd, eig and solve on the GPU through MAGMA, which is not "
            "packaged for macOS.",
            "Move the tensor to the CPU for that step, with .cpu().",
        ),
        "TomHeaven/pytorch-osx-build#18",
    ),
    Cause(
        "fft-needs-mkl",
        "Fourier transforms on the CPU need MKL",
        [r"fft: aten not compiled with mkl support"],
        says(
            "PyTorch does fft and stft on the CPU through MKL. This build has another BLAS, such as Apple's "
            "Accelerate.",
            "Move the tensor to the GPU for that step, with .cuda(), or use numpy.fft.",
        ),
        "pytorch/pytorch#18996",
    ),
    Cause(
        "cpu-library-left-out",
        "This PyTorch has no quantized or MKL-DNN operators",
        [
            r"didn't find engine for operation quantized::",
            r"quantized engine (?:fbgemm|qnnpack) is not supported",
            r"mkl-?dnn build is disabled",
            r"aten not compiled with (?:mkldnn|nnpack) support",
        ],
        says(
            "These operators come from FBGEMM, QNNPACK, NNPACK and MKL-DNN, libraries for the CPU that a "
            "CUDA build for the Mac leaves out.",
            "Use the model in float32, or run that step with the official CPU build, in an environment of "
            "its own.",
        ),
        "the messages in PyTorch 1.7.1",
        unless=["other_system"],
    ),
    Cause(
        "built-without-library",
        "PyTorch was built without NumPy or LAPACK",
        [
            r"pytorch was compiled without (?P<part>numpy) support",
            r": (?P<part>lapack) library not found in compil",
        ],
        _built_without,
        "PyTorch's own messages",
        unless=["other_system"],
    ),
    Cause(
        "fuser-needs-newer-gpu",
        "TorchScript's fuser writes code that compute capability 3.0 lacks",
        [r"default_program\(\d{1,5}\): error: identifier __ldg is undefined"],
        says(
            "TorchScript fuses operations into a kernel that it compiles at run time. That kernel calls "
            "__ldg, which cards such as the GT 650M and GT 750M do not have. Eager code is not affected.",
            "Call torch._C._jit_override_can_fuse_on_gpu(False) before the model runs.",
        ),
        "pytorch/vision#6470",
        hides=["intrinsic-needs-newer-gpu"],
    ),
    Cause(
        "torchvision-operator-on-cpu",
        "torchvision's compiled operators run only on the CPU",
        [
            r"error: not compiled with gpu support",
            r"could not run torchvision::\w{1,30} with arguments from the cuda",
        ],
        says(
            "torchvision for macOS has no GPU code for nms, roi_align and the like, so detection models fail "
            "on the GPU. Classifiers, transforms and datasets do not use them.",
            "Move the boxes and features to the CPU for that step, or run the whole detection model there.",
        ),
        "the messages in torchvision 0.8.2",
        unless=["other_system"],
    ),
    Cause(
        "torchvision-for-other-torch",
        "torchvision's compiled operators do not load",
        [r"couldn't load custom c\+\+ ops", r"no such operator torchvision::"],
        _other_torchvision,
        "torchvision's extension.py",
        unless=["other_system"],
    ),
]
