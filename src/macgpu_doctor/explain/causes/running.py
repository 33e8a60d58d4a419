"""Failures once the framework has loaded: the drivers, and whether it sees the GPU and has code for it."""

from __future__ import absolute_import, unicode_literals

import re

from macgpu_doctor.core.versions import version_key
from macgpu_doctor.explain.causes.cause import (  # noqa: F401
    RUN_DOCTOR,
    Advice,
    Cause,
    Seen,
    either,
    install_ours,
    says,
    source_edit,
)
from macgpu_doctor.explain.causes.wordings import CRASH, cuda_error, pytorch_status
from macgpu_doctor.tables.drivers import BEST_CUDA_DRIVER

_WEB_DRIVER = Advice(
    "NVIDIA's web driver for this exact macOS build is not installed or not loaded, or the Mac has no NVIDIA "
    "GPU. Each security update needs a new web driver, and there is none after High Sierra.",
    "Install the web driver for your build, then the CUDA driver, and restart. " + RUN_DOCTOR,
)
_HIDDEN = Advice(
    "The GPU is switched off or hidden: a MacBook Pro is using its Intel graphics, or "
    "CUDA_VISIBLE_DEVICES leaves it out.",
    "Turn off automatic graphics switching (Energy Saver), and unset CUDA_VISIBLE_DEVICES.",
)
_NAME_PART = re.compile(r"nvidia|geforce|quadro|titan|[gr]tx|gt|[a-z]?\d{2,4}(?:mx?)?|.+", re.IGNORECASE)


def _card(seen):
    # type: (Seen) -> str
    """The GPU's name, spaced afresh: a wrapped line may have broken at a space."""
    return " ".join(_NAME_PART.findall(seen["gpu"].replace(" ", "")))


def _capability(seen):
    # type: (Seen) -> str
    """3.0 from 3.0, from 30 and from "3 minor: 0"."""
    return ".".join(re.findall(r"\d", seen["capability"]))


def _cpu_only(seen):
    # type: (Seen) -> Advice
    return Advice(
        "The installed framework was built without CUDA, as the official macOS packages are.",
        "If this Mac has a usable NVIDIA GPU (`macgpu doctor` checks), install a CUDA build instead: "
        "{}.".format(install_ours(seen)),
    )


def _no_gpu(seen):
    # type: (Seen) -> Advice
    if "cuda_build" in seen:
        return either("The framework was built with CUDA, but sees no GPU.", _WEB_DRIVER, _HIDDEN)
    return either("The framework loads, but without a GPU.", _cpu_only(seen), _WEB_DRIVER)


def _driver(seen):
    # type: (Seen) -> Advice
    level = int(seen["level"] or 0)
    runtime = " (it supports CUDA up to {}.{})".format(level // 1000, level % 1000 // 10) if level else ""
    cuda_driver = Advice(
        "The CUDA driver is missing, or too old{} for this CUDA version or this macOS.".format(runtime),
        "Install CUDA driver {}, after the web driver.".format(BEST_CUDA_DRIVER),
    )
    if level:
        return cuda_driver
    return either(
        "CUDA finds no driver that it can use. A Mac needs two, and they must match.",
        _WEB_DRIVER,
        cuda_driver,
    )


def _no_device(seen):
    # type: (Seen) -> Advice
    causes = (_HIDDEN, _WEB_DRIVER) if "gpu_hidden" in seen else (_WEB_DRIVER, _HIDDEN)
    return either("CUDA starts, and finds no device.", *causes)


def _crash_without_gpu(seen):
    # type: (Seen) -> Advice
    return Advice(
        "The CUDA driver is loaded, and finds no usable GPU. As TensorFlow looks up the driver's version to "
        "say so, it reads a record that it has already freed.",
        "{} To run without a GPU, TensorFlow needs an edit. {}".format(
            _WEB_DRIVER.fix,
            source_edit(
                seen,
                "In tensorflow/stream_executor/cuda/cuda_diagnostics.cc, remove the first "
                "CFRelease(kext_infos) of FindKernelDriverVersion.",
            ),
        ),
    )


def _no_code_for_gpu(seen):
    # type: (Seen) -> Advice
    capability = _capability(seen)
    message = "The package has no code for {}".format(_card(seen) or "this GPU")
    if capability and version_key(capability) < (3,):
        return Advice(
            "{}, whose compute capability is {}.".format(message, capability),
            "There is no fix: cuDNN and these frameworks need 3.0 or more. Use the CPU or another card.",
        )
    message += ", whose compute capability is " + capability if capability else ""
    message += "; it was built for {} and up.".format(seen["minimum"]) if "minimum" in seen else "."
    return Advice(
        message,
        "Build with {} in TORCH_CUDA_ARCH_LIST or TF_CUDA_COMPUTE_CAPABILITIES, or use macgpu's packages, "
        "which cover {}: {}.".format(
            capability or "the card's capability", ", ".join(seen.stack.architectures), install_ours(seen)
        ),
    )


def _too_old_warning(seen):
    # type: (Seen) -> Advice
    capability = _capability(seen) or "3.0"
    if version_key(capability) < (3,):
        return _no_code_for_gpu(seen)
    card = ", such as this {},".format(_card(seen)) if "gpu" in seen else ","
    return Advice(
        "PyTorch warns about any card of compute capability {}{} even if it was built with code for it. It "
        "is only a warning.".format(capability, card),
        "Ignore the warning if the program continues. If kernels fail, build with {} in "
        "TORCH_CUDA_ARCH_LIST, "
        "or use macgpu's build: {}.".format(capability, install_ours(seen)),
    )


_NO_DEVICE = [
    "gpu-not-visible",
    "cudnn-cannot-start",
    "gpu-kernel-failed",
    "gpu-input-refused",
    "gpu-lost",
    "gpu-refused-by-macos",
    "gpu-in-child-process",
]

CAUSES = [
    Cause(
        "cpu-only-build",
        "The framework was built without CUDA",
        [
            r"assertionerror: torch not compiled with cuda",
            r"error: cannot [a-z]{1,30}(?:\(\))? without aten_cuda library",
            r"cuda[a-z]{0,20} without aten_cuda library",
            r"torch (?:version )?(?:is |was )?not compiled with cuda",
            r"torch\.cuda\.\w{1,12}tensor is not enabled",
            r"could not run aten::empty[\w.]{0,20} with arguments from the cuda(?:tensorid)? backend",
            r"tried to instantiate dummy base class (?:cuda|_cuda|stream|event)",
            r"error: pytorch is not linked with support for cuda devices",
            r"type torch\.cuda\.\w{1,12}tensor not available",
            r"error: module (?:torch\._c|object) has no attribute _cuda_",
            r"this (?:pytorch|tensorflow) was built without cuda",
            r"is_built_with_cuda\(\)\)? (?:out\[\d{1,4}\]:)? false",
        ],
        _cpu_only,
        "pytorch/pytorch#3717",
        unless=["other_system"],
        hides=_NO_DEVICE,
    ),
    Cause(
        "cuda-driver-unusable",
        "The NVIDIA drivers are missing or too old",
        [
            r"the nvidia driver on your system is too old \(found version (?P<level>\d{4,5})\)",
            r"found no nvidia driver on your system",
            r"cuda driver version is insufficient",
            r"the nvidia driver on your system is too old",
            r"does not match dso version",
            r"cudagetdevicecount returned 35",
            r"cuda runtime error \(35\)",
            r"_cuda_isdriversufficient\(\) false",
            r"kernel driver is installed, but does not appear to be running",
            r": system has unsupported display driver",
            r": ptx jit compiler library not found",
            r": api call is not supported in the installed cuda driver",
        ]
        + cuda_error(
            "insufficient_driver|system_driver_mismatch|jit_compiler_not_found|call_requires_newer_driver"
        ),
        _driver,
        "pytorch/pytorch#3090",
        hints=[
            r"found no nvidia driver",
            r"insufficient cuda driver",
            r"cuda driver error:? \(?35(?!\d)",
        ],
        unless=["other_system", "gpu_optional"],
        hides=_NO_DEVICE + ["no-cuda-device"],
    ),
    Cause(
        "no-cuda-device",
        "The CUDA driver sees no GPU",
        [
            r"failed call to cuinit: (?!cuda_error_out_of)",
            r"cuinit(?:\(0\))?(?::|returned:?|failed(?:with error)?:?)? cuda_error_(?!out_of)",
            r"call to cuinit results in (?!cuda_error_out_of)",
            r"cuinit failed: (?!out of)",
            r"no cuda-capable device is (?:detected|available)",
            r"kernel driver does not appear to be (?:running|installed) on this host",
            r"no cuda gpus are available",
            r"cuda driver initialization failed",
            r"cudagetdevicecount returned (?:38|100)",
        ]
        + cuda_error("no_device"),
        _no_device,
        "tensorflow/tensorflow#2882",
        hints=[
            r"cuda runtime error \((?:30|38|100|999)\) :[^:]{1,300}thcgeneral",
            r"cudagetdevicecount returned (?:30|999)",
            r"no gpu devices available on machine",
        ],
        unless=["other_system", "gpu_optional"],
        hides=_NO_DEVICE,
    ),
    Cause(
        "crash-without-gpu",
        "TensorFlow crashes while it reports that it has no GPU",
        [
            r"diagnostician(?:::|23)findkerneldriverversion",
            r"failed call to cuinit(?:(?!creat|sees no gpu).){1,1500}?" + CRASH,
        ],
        _crash_without_gpu,
        "tensorflow/tensorflow#2980",
        unless=["other_system"],
        hides=_NO_DEVICE + ["no-cuda-device"],
    ),
    Cause(
        "no-code-for-gpu",
        "The package was not built for this GPU",
        [
            r"ignoring (?:visible )?gpu device \(device: \d, name: (?P<gpu>\w{1,40}), [^)]{1,80}\) with cuda "
            r"compute capability (?P<capability>\d\.\d)\. the minimum required cuda capability is "
            r"(?P<minimum>\d\.\d)",
            r"with cuda compute capability (?P<capability>\d\.\d)\. the minimum required cuda capability is "
            r"(?P<minimum>\d\.\d)",
            r"with cuda capability sm_(?P<capability>\d\d) is not compatible with the current pytorch",
            r"no kernel image is available for execution",
            r": cu(?:dnn|blas)_status_arch_mismatch",
            r"vs\. 0\) (?:cu(?:dnn|blas)_status_arch_mismatch|invalid device function)",
            r": invalid device function",
            r": a ptx jit compilation failed",
            r": device kernel image is invalid",
            r": invalid device symbol",
            r": named symbol not found",
        ]
        + cuda_error(
            "no_binary_for_gpu|no_kernel_image_for_device|not_found|unsupported_ptx_version|"
            "invalid_(?:ptx|(?:kernel_)?image|source|device_function|symbol)"
        )
        + pytorch_status("an absent device architectural feature", "4"),
        _no_code_for_gpu,
        "tensorflow/tensorflow#46653",
        hints=[r"invalid device function", r"no kernel image is available"],
        hides=_NO_DEVICE + ["old-gpu-warning"],
    ),
    Cause(
        "gpu-too-small",
        "TensorFlow skips a small GPU",
        [r"with cuda (?:multiprocessor|core) count: (?P<count>\d\d?)\. the minimum required count is"],
        says(
            "TensorFlow passes over a GPU with only {count} multiprocessors, because it sees a larger one.",
            "Set TF_MIN_GPU_MULTIPROCESSOR_COUNT={count} to use the small GPU too.",
        ),
        "TensorFlow's gpu_device.cc",
        severity="warning",
    ),
    Cause(
        "old-gpu-warning",
        "PyTorch calls the GPU too old",
        [
            r"found gpu\d (?P<gpu>[\w-]{1,40}?) which is of cuda capability (?P<capability>\d\.\d)",
            r"pytorch no longer supports this gpu because it is too old",
        ],
        _too_old_warning,
        "pytorch/pytorch#25825",
        severity="warning",
    ),
    Cause(
        "gpu-not-visible",
        "The framework sees no GPU",
        [
            r"torch\.cuda\.is_available\(\)\)? (?:out\[\d{1,4}\]:|is|returns|gives|[-=:])? false",
            r"is_gpu_available\(\)\)? (?:out\[\d{1,4}\]:)? false",
            r"gpu:0 but available devices are \[(?:(?!(?:device:|/)gpu)[^\]]){1,400}\]",
            r"gpu:0 because no devices matching that specification are registered",
            r"no opkernel was registered to support op cudnn.{0,600}?registered devices: \[cpu(?:, "
            r"xla_cpu)?\]",
            r"list_physical_devices\(gpu\)\)? (?:out\[\d{1,4}\]:)? \[\]",
            r"num gpus available: 0(?![\d.])",
            r"device mapping: no known devices",
        ],
        _no_gpu,
        "pytorch/pytorch#50401",
        unless=["other_system"],
    ),
]
