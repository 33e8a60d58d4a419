"""Whole families: CUDA's errors in each library's wording, dyld's reasons, and late symbols."""

import re

import pytest

from macgpu_doctor.tables.late_symbols import LATE_SYMBOLS
from support.logs import REASONS, codes, explain

_RUNTIME_WORDINGS = (
    "RuntimeError: CUDA error: {}",
    "RuntimeError: cuda runtime error (9) : {} at /Users/ana/aten/src/THC/THCTensorCopy.cu:20",
    "InternalError: CUDA runtime implicit initialization on GPU:0 failed. Status: {}",
)
# TensorFlow, Numba, JCuda, CuPy, NVIDIA's samples, Julia, PyCUDA (old and new) and PyTorch.
_DRIVER_WORDINGS = (
    "E cuda_driver.cc:1000] could not synchronize on CUDA context: CUDA_ERROR_{name}",
    "numba.cuda.cudadrv.driver.CudaAPIError: [2] Call to cuMemAlloc results in CUDA_ERROR_{name}",
    "jcuda.CudaException: CUDA_ERROR_{name}\n\tat jcuda.driver.JCudaDriver.checkResult",
    "cupy.cuda.driver.CUDADriverError: CUDA_ERROR_{name}: {text}",
    'CUDA error at a.cpp:9 code=2(CUDA_ERROR_{name}) "cuCtxCreate(&context, 0, device)"',
    "ERROR: CUDA error: {text} (code #2, ERROR_{name})",
    "pycuda._driver.LogicError: cuCtxSynchronize failed: {words}",
    "pycuda._driver.LogicError: cuMemHostAlloc failed: {text}",
    "RuntimeError: CUDA driver error: {text}",
)
# The driver's name for an error, the runtime's text for it, and the cause.
ERRORS = [
    ("OUT_OF_MEMORY", "out of memory", "gpu-out-of-memory"),
    ("LAUNCH_TIMEOUT", "the launch timed out and was terminated", "gpu-watchdog"),
    ("LAUNCH_FAILED", "unspecified launch failure", "gpu-kernel-failed"),
    ("LAUNCH_OUT_OF_RESOURCES", "too many resources requested for launch", "gpu-launch-refused"),
    ("INVALID_VALUE", "invalid argument", "gpu-launch-refused"),
    ("ILLEGAL_ADDRESS", "an illegal memory access was encountered", "gpu-bad-access"),
    ("ILLEGAL_INSTRUCTION", "an illegal instruction was encountered", "gpu-bad-access"),
    ("MISALIGNED_ADDRESS", "misaligned address", "gpu-bad-access"),
    ("INVALID_ADDRESS_SPACE", "operation not supported on global/shared address space", "gpu-bad-access"),
    ("ASSERT", "device-side assert triggered", "gpu-bad-access"),
    ("NOT_SUPPORTED", "operation not supported", "gpu-feature-missing"),
    ("OPERATING_SYSTEM", "OS call failed or operation not supported on this OS", "gpu-refused-by-macos"),
    ("MAP_FAILED", "mapping of buffer object failed", "gpu-refused-by-macos"),
    ("UNKNOWN", "unknown error", "gpu-lost"),
    ("CONTEXT_IS_DESTROYED", "context is destroyed", "gpu-lost"),
    ("CONTEXT_ALREADY_IN_USE", "exclusive-thread device already in use by a different thread", "gpu-lost"),
    ("SHARED_OBJECT_INIT_FAILED", "shared object initialization failed", "gpu-lost"),
    ("INVALID_DEVICE", "invalid device ordinal", "gpu-number-unknown"),
    ("NOT_INITIALIZED", "initialization error", "gpu-in-child-process"),
    ("DEINITIALIZED", "driver shutting down", "gpu-used-at-exit"),
    ("NO_DEVICE", "no CUDA-capable device is detected", "no-cuda-device"),
    ("NO_BINARY_FOR_GPU", "no kernel image is available for execution on the device", "no-code-for-gpu"),
    ("NOT_FOUND", "named symbol not found", "no-code-for-gpu"),
    ("INVALID_IMAGE", "device kernel image is invalid", "no-code-for-gpu"),
    ("SYSTEM_DRIVER_MISMATCH", "system has unsupported display driver", "cuda-driver-unusable"),
]
# A library's status, PyTorch's words for it, cuSOLVER's number, and the cause.
STATUSES = [
    ("NOT_INITIALIZED", "library not initialized", 1, "cudnn-cannot-start"),
    ("INVALID_VALUE", "an invalid numeric value was used as an argument", 3, "gpu-input-refused"),
    ("ARCH_MISMATCH", "an absent device architectural feature is required", 4, "no-code-for-gpu"),
    ("MAPPING_ERROR", "an access to GPU memory space failed", 5, "gpu-kernel-failed"),
    ("EXECUTION_FAILED", "the GPU program failed to execute", 6, "gpu-kernel-failed"),
    ("INTERNAL_ERROR", "an internal operation failed", 7, "cudnn-cannot-start"),
]


@pytest.mark.parametrize(("name", "text", "code"), ERRORS, ids=[row[0] for row in ERRORS])
def test_an_error_of_cuda(name, text, code):
    logs = [wording.format(text) for wording in _RUNTIME_WORDINGS]
    words = name.lower().replace("_", " ")
    for log in logs + [wording.format(name=name, text=text, words=words) for wording in _DRIVER_WORDINGS]:
        assert codes(log) == [code], log


@pytest.mark.parametrize(
    "line",
    [
        "    if e.code == enums.CUDA_ERROR_OUT_OF_MEMORY:",
        "    case CUDA_ERROR_LAUNCH_TIMEOUT:",
        "    if (status != cudaErrorNoDevice) return cudaErrorInsufficientDriver;",
        "a.cc:3:1: error: use of undeclared identifier 'CUDA_ERROR_INVALID_PTX'",
    ],
)
def test_an_errors_name_in_source_code_is_left_alone(line):
    assert codes(line) == []


@pytest.mark.parametrize(("name", "words", "number", "code"), STATUSES, ids=[row[0] for row in STATUSES])
def test_a_status_of_a_library(name, words, number, code):
    for text in (
        f"cuDNN error: CUDNN_STATUS_{name}",
        f"CUDA error: CUBLAS_STATUS_{name} when calling `cublasSgemm(handle)`",
        f"cublas runtime error : {words} at THCBlas.cu:258",
        f"cusparse runtime error : {words} at THCGeneral.cpp:200",
        f"cusolver error: {number}, when calling `cusolverDnCreate(handle)`",
    ):
        assert codes(f"RuntimeError: {text}") == [code], text


@pytest.mark.parametrize("text", ["invalid argument", "unknown error", "operation not supported"])
def test_the_same_words_from_another_program_are_left_alone(text):
    assert codes(f"Upload failed. Status: {text}\nOSError: {text}") == []


_FOUND = "no suitable image found.  Did find:\n\t/e/lib/{0}: {1}\n\t/e/lib/{0}: stat() failed with errno=1"


@pytest.mark.parametrize(("reason", "code", "words"), REASONS, ids=[row[0][:40] for row in REASONS])
def test_a_library_that_dyld_refuses_is_not_called_missing(reason, code, words):
    for library in ("libcublas.10.0.dylib", "libcudnn.7.dylib", "libomp.dylib", "libpng16.16.dylib"):
        (finding,) = explain(
            f"ImportError: dlopen(/e/torch/_C.so, 9): Library not loaded: @rpath/{library}\n"
            f"  Referenced from: /e/torch/lib/libtorch.dylib\n  Reason: {_FOUND.format(library, reason)}\n"
        ).findings
        assert finding.code == code
        assert words in finding.message + finding.fix


@pytest.mark.parametrize(
    ("symbol", "release"),
    [
        ("PySlice_AdjustIndices", "3.6.1"),
        ("PyOS_FSPath", "3.6"),
        ("PyThread_tss_get", "3.7"),
        ("PyCode_NewWithPosOnlyArgs", "3.8"),
        ("_Py_FatalErrorFunc", "3.9"),
        ("PyCMethod_New", "3.9"),
        ("PyModule_AddObjectRef", "3.10"),
    ],
)
def test_a_missing_function_of_python_points_to_its_release(symbol, release):
    log = f"ImportError: dlopen(/e/a.so, 2): Symbol not found: _{symbol}\n  Referenced from: /e/a.so\n"
    (finding,) = explain(log + "  Expected in: flat namespace\n").findings
    assert f"{symbol}, which came with Python {release}," in finding.message
    assert f"Python {release} or" in finding.fix


def test_each_c_symbol_that_the_audit_calls_late_is_late_in_any_log():
    rows = [row for row in LATE_SYMBOLS if re.fullmatch(r"[\w*]+(?:, [\w*]+)*", row.family)]
    assert {row.library for row in rows} >= {"libSystem", "libc++", "libobjc"}
    for row in rows:
        for name in row.family.replace("*", "x").split(", "):
            (finding,) = explain(f"dyld: Symbol not found: _{name}\n  Referenced from: /opt/tool\n").findings
            assert f"_{name}, which " in finding.message
            assert f" in {row.library} with macOS {row.release}." in finding.message


def test_a_late_name_may_hold_the_words_that_end_one():
    (finding,) = explain(
        "dyld: Symbol not found: __ZNSt3__122__libcpp_verbose_abortEPKczAbort trap: 6"
    ).findings
    assert "verbose_abortEPKcz, which came in libc++ with macOS 13.3." in finding.message
