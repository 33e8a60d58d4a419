"""NVIDIA's libraries, when the loader cannot find them."""

from __future__ import absolute_import, unicode_literals

from macgpu_doctor.core.cuda_toolkit import TOOLKITS_FOLDER, library_folders
from macgpu_doctor.core.versions import has_prefix
from macgpu_doctor.explain.causes.cause import (  # noqa: F401
    INSTALL,
    RUN_DOCTOR,
    SHARED_LIB,
    Advice,
    Cause,
    Seen,
    either,
    install_ours,
    says,
)
from macgpu_doctor.explain.causes.wordings import CRASH, CUDNN_LIBRARY, TOOLKIT_LIBRARY, not_loaded
from macgpu_doctor.tables.drivers import BEST_CUDA_DRIVER

# What a failure to load a library leads to.
_FOLLOW_ONS = [
    "relative-rpath-ignored",
    "gpu-not-visible",
    "crash-while-loading-cuda",
    "cudnn-cannot-start",
    "gpu-kernel-failed",
    "gpu-input-refused",
    "cuda-symbol-missing",
    "cudart-not-linked",
]


def _hidden_by_sip(seen, folder):
    # type: (Seen, str) -> Advice
    hidden = (
        "The library is installed, but the loader is not told where: System Integrity Protection (SIP) hides "
        "DYLD_LIBRARY_PATH "
    )
    if "bazel" in seen:
        return Advice(
            hidden + "from the tools that Bazel builds and then runs through /bin/bash.",
            "Add the folder as an rpath: pass -Wl,-rpath,{} as both --linkopt and --host_linkopt. SIP can "
            "stay "
            "on.".format(folder),
        )
    return Advice(
        hidden + "from the system's Python and from whatever a shell script starts.",
        "Run `install_name_tool -add_rpath {} FILE` on the file that needs the library, or use a package "
        "that has its own rpath: {}. SIP can stay on.".format(folder, install_ours(seen)),
    )


def _toolkit_library(seen):
    # type: (Seen) -> Advice
    library, installed = seen["library"], seen["toolkit"]
    # From 10.1 on, most names hold the major version alone; NVTX and NVVM have versions of their own.
    wanted = {"10": "10.1 or 10.2", "1": ""}.get(seen["version"], seen["version"])
    wanted = "" if "nvvm" in library else wanted
    folder = library_folders("", "cupti")[-1] if "cupti" in library.lower() else SHARED_LIB
    matches = bool(installed) and any(has_prefix(version, installed) for version in wanted.split(" or "))
    name = ("CUDA " + wanted).strip()
    message = "The CUDA toolkit is not installed."
    if wanted:
        lacking = (
            "and the log shows CUDA " + installed if installed and not matches else "which is not installed"
        )
        message = "The package was built for {}, {}. The version is part of each library's name.".format(
            name, lacking
        )
    sip = _hidden_by_sip(seen, folder)
    absent = Advice(
        message,
        "Install the {} toolkit (toolkits sit side by side in {}), or use macgpu's packages, which bring "
        "these libraries in the full cudatoolkit-mac: run {}. If the channel has only the empty build, its "
        "owner can add the full one with `macgpu build --toolkit PATH`.".format(
            name, TOOLKITS_FOLDER, INSTALL
        ),
    )
    symptom = "The loader cannot find {}.".format(library)
    if seen["folder"].startswith("/"):  # No search path comes into it.
        return Advice("{} {}".format(symptom, absent.message), absent.fix)
    if wanted and installed and not matches:
        return either(symptom, absent, sip)
    if "bazel" in seen:  # The build has just linked against it, so it is there.
        return Advice("{} {}".format(symptom, sip.message), sip.fix)
    if "sip" in seen or matches or not wanted or "cupti" in library.lower():
        return either(symptom, sip, absent)
    return either(symptom, absent, sip)


def _cudnn_library(seen):
    # type: (Seen) -> Advice
    version = seen["version"]
    symptom = "The loader cannot find {}.".format(seen["library"] or "cuDNN")
    sip = _hidden_by_sip(seen, SHARED_LIB)
    if not version:
        versioned = "libcudnn.{}.dylib".format(seen["cudnn_file"] or "N")
        unlinked = Advice(
            "cuDNN was copied without its libcudnn.dylib link, or was not copied at all.",
            "In {}, run `sudo ln -s {} libcudnn.dylib`.".format(SHARED_LIB, versioned),
        )
        return either(symptom, unlinked, sip)
    other = seen["cudnn_file"] if seen["cudnn_file"] != version else ""
    absent = Advice(
        "cuDNN {} is not installed{}. It is a separate download, and not part of the toolkit.".format(
            version, ": the log shows cuDNN {}, which cannot replace it".format(other) if other else ""
        ),
        "Copy the lib folder of cuDNN {} for your CUDA version into {}, or use macgpu's packages, which "
        "bring their own cuDNN: {}.".format(version, SHARED_LIB, install_ours(seen)),
    )
    return either(symptom, sip, absent) if "bazel" in seen or "sip" in seen else either(symptom, absent, sip)


def _crash_while_loading(seen):
    # type: (Seen) -> Advice
    """TensorFlow up to 1.0 opens cuBLAS, cuDNN, cuFFT, the driver and cuRAND, in that order."""
    last = seen["last"].lower()
    if not last:
        return Advice(
            "TensorFlow crashed while it reported a CUDA library that it could not open, most often "
            "libcuda.1.dylib, a name that the Mac's CUDA driver does not install.",
            _LINK_LIBCUDA.format(library="libcuda.1.dylib"),
        )
    missing = {"cublas": "cuDNN", "cudnn": "cuFFT", "cuda": "cuRAND"}.get(last)
    if missing:
        return Advice(
            "TensorFlow crashed while it opened the next library, {}, most likely because it is not "
            "there.".format(missing),
            "Check that {} holds {}, with its unversioned link, and set LD_LIBRARY_PATH to that folder so "
            "that TensorFlow names the file instead of crashing.".format(SHARED_LIB, missing),
        )
    return Advice(
        "After cuFFT, TensorFlow opens libcuda.1.dylib, a name that the Mac's CUDA driver does not install, "
        "and crashes.",
        _LINK_LIBCUDA.format(library="libcuda.1.dylib"),
    )


def _driver_library(seen):
    # type: (Seen) -> Advice
    absent = Advice(
        "libcuda.dylib and CUDA.framework come with the CUDA driver, not with the toolkit, and the loader "
        "cannot find them. A CUDA build needs them even to be imported.",
        "Install CUDA driver {}. {}".format(BEST_CUDA_DRIVER, RUN_DOCTOR),
    )
    if seen["folder"].startswith("/") or "framework" in seen:  # No search path comes into it.
        return absent
    unsearched = Advice(
        "The library is only in {}, and the loader does not look there.".format(SHARED_LIB),
        "Put {0} in LD_LIBRARY_PATH. If TensorFlow asks for libcuda.1.dylib, also run `sudo ln -s "
        "libcuda.dylib {0}/libcuda.1.dylib`.".format(SHARED_LIB),
    )
    return either("The loader cannot find libcuda.dylib.", unsearched, absent)


_LINK_LIBCUDA = (
    "Run `sudo ln -s libcuda.dylib " + SHARED_LIB + "/{library}`, and have that folder in "
    "LD_LIBRARY_PATH and DYLD_LIBRARY_PATH."
)

CAUSES = [
    Cause(
        "cuda-library-not-loaded",
        "A library of the CUDA toolkit does not load",
        not_loaded(TOOLKIT_LIBRARY),
        _toolkit_library,
        "tensorflow/tensorflow#4875",
        hides=_FOLLOW_ONS,
    ),
    Cause(
        "nvrtc-builtins-missing",
        "NVRTC cannot open its second library",
        [r"failed to open (?P<library>libnvrtc-builtins[\d.]{1,8}dylib)"],
        says(
            "To compile a kernel at run time, as torch.jit does, NVRTC opens {library} by its bare name, "
            "and the loader does not look in the toolkit for it.",
            "Install the full cudatoolkit-mac, which has this library. Or link the toolkit's copy into the "
            "environment's lib folder or /usr/local/lib: `ln -s {cuda_lib}/{library} /usr/local/lib/`.",
        ),
        "yusuketomoto/chainer-fast-neuralstyle#107",
        hides=["relative-rpath-ignored"],
    ),
    Cause(
        "nvrtc-not-loaded",
        "PyTorch cannot open its link to NVRTC",
        [r"dlopen\((?:[^:,]{1,300}?/)?libcaffe2_nvrtc\.dylib, \w{1,6}\): image not found"],
        says(
            "PyTorch opens libcaffe2_nvrtc.dylib by its bare name, and the loader does not look in "
            "torch/lib for it.",
            "In torch/lib, run `install_name_tool -add_rpath @loader_path libtorch_cuda.dylib`.",
        ),
        "PyTorch's CUDAHooks.cpp, in dyld's usual wording",
    ),
    Cause(
        "relative-rpath-ignored",
        "SIP makes the loader ignore a search path",
        [r"being ignored in restricted program because"],
        says(
            "This Python is protected by System Integrity Protection (SIP), so the loader ignores relative "
            "rpaths and DYLD_LIBRARY_PATH. CUDA's libraries will not be found.",
            "Use conda's Python, or run `install_name_tool -add_rpath {cuda_lib} FILE` on the file "
            "named above.",
        ),
        "tensorflow/tensorflow#5141",
        severity="warning",
        needs=["nvidia"],
    ),
    Cause(
        "cudnn-not-loaded",
        "cuDNN does not load",
        not_loaded(CUDNN_LIBRARY)
        + [
            r"libcudnn \(r(?P<version>\d)\) not found in library path",
            r"cudnn library not found\. check your dyld_library_path",
            r"could not find cudnncreate in cudnn dso",
        ],
        _cudnn_library,
        "tensorflow/tensorflow#2920",
        hints=[r"unable to load cudnn dso", r"libcudnn[\w.]{0,10} not found in library path"],
        unless=["other_system"],
        hides=_FOLLOW_ONS,
    ),
    Cause(
        "libcuda-link-missing",
        "The CUDA driver is opened by a name that it lacks",
        not_loaded(r"(?P<library>libcuda\.1\.dylib)")
        + [r"dlopen\((?P<library>libcuda\.so(?:\.1)?), \w{1,6}\): image not found"],
        says(
            "The framework opens {library}, a name that the Mac's CUDA driver does not install.",
            _LINK_LIBCUDA,
        ),
        "tensorflow/tensorflow#3263",
        unless=["libcuda_opened"],
        hides=_FOLLOW_ONS + ["no-cuda-device"],
    ),
    Cause(
        "cuda-driver-not-installed",
        "The CUDA driver's library does not load",
        not_loaded(r"(?:libcuda\.dylib|cuda\.(?P<framework>framework))")
        + [r"cuda driver library (?:not|cannot be) found"],
        _driver_library,
        "tensorflow/tensorflow#6693",
        unless=["other_system"],
        hides=_FOLLOW_ONS + ["no-cuda-device", "cuda-driver-unusable", "libcuda-link-missing"],
    ),
    Cause(
        "crash-while-loading-cuda",
        "TensorFlow crashes while it opens CUDA",
        [
            r"successfully opened cuda library lib(?P<last>cublas|cudnn|cufft|cuda)[\d.]{1,6}dylib "
            r"locally(?:(?!successfully|cuinit).){0,400}?" + CRASH
        ],
        _crash_while_loading,
        "tensorflow/tensorflow#2773",
        hints=[r"strlen\+\d{1,3}.{0,600}?dsoloader(?:::|\d\d)getdsohandle"],
    ),
]
