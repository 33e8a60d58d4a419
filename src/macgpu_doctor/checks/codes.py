"""The doctor's codes, in the order in which to fix them."""

from __future__ import absolute_import, unicode_literals

from macgpu_doctor.core.findings import CodeTable, Finding  # noqa: F401

_STOPS_A_RUN = "error or warning"  # A compile needs no GPU, so for a build it is a warning.

CODES = CodeTable(
    ("not-a-mac", "error", "The machine does not run macOS."),
    ("macos-too-new", "error", "NVIDIA made no driver for macOS 10.14 or later."),
    ("macos-too-old", "error", "The packages need macOS 10.13."),
    ("no-nvidia-gpu", _STOPS_A_RUN, "No NVIDIA GPU is listed."),
    ("gpu-too-old", _STOPS_A_RUN, "The GPU is older than Kepler."),
    (
        "gpu-too-new",
        _STOPS_A_RUN,
        "The GPU is newer than Pascal, the last family that the web driver supports.",
    ),
    ("gpu-unknown", "warning", "The GPU's device id is not in the table."),
    ("gpu-unconfirmed", "warning", "The web driver may not support the GPU, or no package has code for it."),
    ("gpu-unused", "info", "One NVIDIA GPU cannot be used, but another can."),
    ("gpu-not-covered", "error", "In `install`: an environment's build has no code for the GPU."),
    ("gpu-slow-start", "warning", "In `install`: the driver must compile a build's code at its first start."),
    ("gpu-switched-off", "warning", "macOS is set to use only the integrated GPU."),
    ("web-driver-missing", _STOPS_A_RUN, "NVIDIA's web driver is not installed."),
    (
        "web-driver-mismatch",
        _STOPS_A_RUN,
        "The web driver was made for another macOS build.",
    ),
    ("web-driver-not-loaded", _STOPS_A_RUN, "The web driver is installed, but macOS does not use it."),
    (
        "web-driver-unconfirmed",
        "info",
        "A web driver is loaded that the table does not pair with this build.",
    ),
    ("egpu-not-driven", "warning", "The web driver does not drive the external GPU."),
    ("cuda-driver-missing", "error or warning", "The CUDA driver, or its `libcuda.dylib`, is not installed."),
    ("cuda-driver-too-old", "error or warning", "The CUDA driver cannot run the toolkit's version."),
    ("cuda-driver-doubtful", "warning", "The CUDA driver may not suit the toolkit or the web driver."),
    ("cuda-driver-unconfirmed", "info", "The CUDA driver's version is not in the table."),
    (
        "toolkit-missing",
        "error or info",
        "A stack's toolkit is needed and is not installed. This is only a note if another stack fits.",
    ),
    ("toolkit-incomplete", "error or info", "A toolkit lacks its runtime or nvcc, or is in another place."),
    (
        "toolkit-too-old",
        "error or warning or info",
        "The toolkit is an earlier update than the stack's `cuda_min`. If another stack fits, it is a note.",
    ),
    (
        "toolkit-shadowed",
        "warning or info",
        "`DYLD_LIBRARY_PATH` puts an earlier toolkit before the packaged one.",
    ),
    (
        "empty-build-installed",
        "warning",
        "An environment still has an empty build, and the Mac lacks NVIDIA's files. A full build exists.",
    ),
    ("stack-fits", "info", "A stack other than the default one fits the toolkit that is installed."),
    ("cudnn-missing", "warning or error or info", "There is no cuDNN where the packages look."),
    ("cudnn-too-old", "warning or error or info", "The cuDNN that would load is older than the stack's."),
    ("cudnn-unconfirmed", "warning or info", "The cuDNN that would load is not the stack's, but may work."),
    ("cudnn-header-missing", "warning or info", "A build needs `cudnn.h` beside the library."),
    ("cudnn-header-mismatch", "warning", "`cudnn.h` and the library are of different versions."),
    ("cudnn-damaged", "warning", "A cuDNN file is unreadable, or is a broken link."),
    ("cudnn-shadowed", "warning or info", "`DYLD_LIBRARY_PATH` puts another cuDNN first."),
    ("cudnn-stray", "warning", "Another cuDNN lies where a build or an import may find it."),
    (
        "conda-missing",
        "error or info",
        "No conda or micromamba was found. This is only a note if the channel has micromamba.",
    ),
    ("conda-too-old", "error or warning", "conda is too old for the channel's packages or locks."),
    ("conda-unresponsive", "warning", "`conda --version` gave no answer."),
    ("channel-unknown", "warning", "conda did not print its settings."),
    ("channel-not-configured", "warning", "`macgpu`, or `macgpu/frozen`, leads to conda's public host."),
    ("channel-name-doubled", "warning", "The channel's address ends in `/macgpu/macgpu`."),
    ("channel-ambiguous", "warning", "conda's settings give `macgpu` more than one address."),
    (
        "channel-blocked",
        "error or warning",
        "A setting keeps conda from `macgpu` (an error), or from `macgpu/frozen` or conda-forge.",
    ),
    ("xcode-missing", "error", "There are no developer tools to compile with."),
    ("xcode-too-new", "error or warning or info", "The toolkit's nvcc refuses the compiler."),
    ("xcode-not-selected", "warning", "Only the Command Line Tools are selected, and TensorFlow is wanted."),
    ("xcode-unconfirmed", "warning", "The compiler is not one that the stack is written for."),
    ("xcode-chosen", "info", "The build will take another Xcode than the selected one."),
    ("xcode-license", "error", "Xcode's license has not been accepted."),
    ("foreign-clang", "warning", "The first clang on `PATH` is not Apple's."),
    ("conda-build-missing", "error or warning", "There is no conda-build 24 or later."),
    ("dyld-library-path", "warning", "`DYLD_LIBRARY_PATH` holds a folder full of other libraries."),
    ("shell-override", "warning", "`PYTHONPATH`, `PYTHONHOME` or `DYLD_INSERT_LIBRARIES` is set."),
    ("gpu-hidden", "warning", "`CUDA_VISIBLE_DEVICES` hides every GPU."),
    ("wrong-architecture-list", "info", "`TORCH_CUDA_ARCH_LIST` leaves out the GPU. The packages ignore it."),
    ("curly-quotes", "warning", "A start-up file has a curly quote where a straight one belongs."),
    ("homebrew-interference", "warning", "A Homebrew formula is installed that is known to break builds."),
    ("low-disk-space", "warning or error", "There is little room for a compile."),
    ("facts-incomplete", "warning", "Some facts could not be read, and were not checked."),
)


def with_severity(finding, severity, more=""):
    # type: (Finding, str, str) -> Finding
    """The same finding, as another of the severities in its row. `more` is added to its message."""
    return CODES.finding(finding.code, finding.subject, finding.message + more, finding.fix, severity)
