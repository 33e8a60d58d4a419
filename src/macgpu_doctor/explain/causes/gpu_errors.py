"""What CUDA and its libraries report on a sound install, above all where the GPU also drives the display."""

from __future__ import absolute_import, unicode_literals

from macgpu_doctor.explain.causes.cause import RUN_DOCTOR, Advice, Cause, Seen, either, says  # noqa: F401
from macgpu_doctor.explain.causes.wordings import cuda_error, library_status, pytorch_status, vague_cuda_error

_NVIDIA = "NVIDIA's own names and texts for its errors"
_FREE_MEMORY = (
    "Close other programs that use the GPU, and use smaller batches. In TensorFlow, set "
    "gpu_options.allow_growth, or a lower per_process_gpu_memory_fraction."
)
_FIND_THE_KERNEL = (
    "Run the same step on the CPU, which checks indices and names the bad one, or with "
    "CUDA_LAUNCH_BLOCKING=1, which stops at the right line."
)
_WATCHDOG = Advice(
    "A kernel ran for more than a few seconds, and macOS stopped it, as it does on a GPU that drives a "
    "display.",
    "Use smaller batches or inputs, so that each kernel ends sooner, and restart Python. With two GPUs, "
    "compute on the one that has no display (CUDA_VISIBLE_DEVICES).",
)
_BAD_INDEX = Advice(
    "A kernel read or wrote outside its tensor. The usual cause is a label or an index that is out of range.",
    _FIND_THE_KERNEL,
)
# Once a kernel has failed, every later call fails too.
_AFTERMATH = ["gpu-kernel-failed", "cudnn-cannot-start", "gpu-input-refused", "gpu-lost"]


def _out_of_memory(seen):
    # type: (Seen) -> Advice
    free = " ({} was free)".format(seen["free_memory"]) if "free_memory" in seen else ""
    return Advice(
        "The GPU has too little memory left{}. On a Mac, the display uses part of that memory.".format(free),
        _FREE_MEMORY,
    )


def _cannot_start(seen):
    # type: (Seen) -> Advice
    mismatch = Advice(
        "The library is for another CUDA version, or the driver is too old for it.",
        "Install the cuDNN that was made for your toolkit. " + RUN_DOCTOR,
    )
    memory = _out_of_memory(seen)
    causes = (mismatch, memory) if "driver_suspected" in seen else (memory, mismatch)
    return either("The library fails as it sets itself up on the GPU.", *causes)


def _kernel_failed(seen):
    # type: (Seen) -> Advice
    symptom = "A kernel failed, and CUDA does not say why."
    if "other_system" in seen:
        return either(symptom, _out_of_memory(seen), _BAD_INDEX)
    return either(symptom, _out_of_memory(seen), _WATCHDOG, _BAD_INDEX)


def _refused_by_macos(seen):
    # type: (Seen) -> Advice
    driver = Advice(
        "The graphics driver does not give CUDA the GPU, or does not match the CUDA driver.",
        "Turn off automatic graphics switching (Energy Saver), and restart the Mac. " + RUN_DOCTOR,
    )
    symptom = "On a Mac, this error usually appears when CUDA asks for GPU memory."
    return either(symptom, _out_of_memory(seen), driver)


def _memory_low(seen):
    # type: (Seen) -> Advice
    free = "Only {} of the GPU's memory is free".format(seen["free"]) if "free" in seen else ""
    return Advice(
        "{}. On a Mac, the display uses part of that memory. The program continues, but it may be slower, "
        "and "
        "may run out of memory later.".format(free or "The GPU's memory is nearly full"),
        _FREE_MEMORY,
    )


CAUSES = [
    Cause(
        "gpu-memory-low",
        "The GPU has little memory left",
        [
            r"free memory: (?P<free>(?:\d\d?|1\d\d|2[0-4]\d)\.\d\d?mib|[\d.]{1,6}kib)",
            r"ran out of memory trying to allocate .{1,40}? the caller indicates that this is not a failure",
            r"garbage collection: deallocate free memory regions",
        ],
        _memory_low,
        "TensorFlow's bfc_allocator.cc and gpu_device.cc",
        severity="warning",
        needs=["gpu_used"],
    ),
    Cause(
        "gpu-out-of-memory",
        "The GPU is out of memory",
        cuda_error("out_of_memory|memory_allocation")
        + [
            r"cuda out of memory",
            r"oom when allocating tensor(?!.{0,300}?allocator (?:mkl)?cpu)",
            r"cudasuccess \(2 vs\. 0\) out of memory",
            r"cuda error[^:]{1,80}: out of memory",
            r"error=2 : out of memory",
            r"failed\. status: out of memory",
            r"could not create cuda event: out of device memory",
            r"cnmem_status_out_of_memory",
            r"gpu_?\d?_?bfc.{1,30}?ran out of memory trying to allocate [\w.]{1,12}?\. "
            r"(?:see logs|current alloc)",
            r"error: dst tensor is not initialized",
            r": cufft_alloc_failed",
            r"thrust::system::detail::bad_alloc",
            r"failed to allocate scratch buffer for device",
        ]
        + vague_cuda_error("out of memory")
        + library_status("alloc(?:ation)?_failed"),
        _out_of_memory,
        "TomHeaven/tensorflow-osx-build#5",
        hints=[
            r"bytes of device memory \(out of memory\)",
            r"cudamalloc[^:]{0,60}: out of memory",
            r"outofmemoryerror: out of memory",
            r"unable to find a valid cudnn algorithm to run convolution",
            r"no algorithm (?:without scratch )?worked!",
        ],
        hides=_AFTERMATH + ["gpu-memory-low"],
    ),
    Cause(
        "cudnn-cannot-start",
        "cuDNN or cuBLAS cannot start",
        [
            r"could not create cudnn handle",
            r"failed to create (?:cublas handle|cufft \w{2,7} plan|cusolverdn instance)",
            r"cannot create cublas handle",
            r"create cublas handle failed",
            r"failed to get convolution algorithm\. this is probably because cudnn failed to initialize",
            r"error: \d: b?cudnn_status_(?:internal_error|not_initialized)",
            r"blas [sdx]?gem[mv](?:batched)? launch failed",
            r"blas operation using streamexecutor without blas support",
            r"check failed: stream-parent\(\)-getconvolve\w{0,20}algorithms",
            r": cufft_(?:internal_error|setup_failed)",
        ]
        + pytorch_status("library not initialized|resource allocation failed|an internal op", "127")
        + library_status("internal_error|not_initialized|initialization_failed"),
        _cannot_start,
        "tensorflow/tensorflow#8879",
        hints=[
            r"failed to get convolution algorithm",
            r"fail to find the dnn implementation",
            r"dnn operation using streamexecutor without dnn support",
        ],
        hides=["gpu-kernel-failed", "gpu-input-refused", "gpu-memory-low"],
    ),
    Cause(
        "gpu-watchdog",
        "macOS stopped a kernel that ran too long",
        cuda_error("launch_timeout", "the launch timed out and was terminated"),
        says(*_WATCHDOG),
        _NVIDIA,
        unless=["other_system"],
        hides=_AFTERMATH,
    ),
    Cause(
        "gpu-bad-access",
        "A kernel went outside its memory",
        cuda_error(
            "illegal_address|misaligned_address|assert|illegal_instruction|hardware_stack_error|invalid_pc|"
            "invalid_address_space|invalid_device_pointer",
            "an illegal (?:memory access|instruction) was encountered",
            "device-side assert triggered",
            "misaligned address",
            "invalid device pointer",
            "hardware stack error",
            "invalid program counter",
            "operation not supported on global/shared address space",
        ),
        says(
            _BAD_INDEX.message + " On a Mac, PyTorch leaves out the checks in its kernels, so the error may "
            "come some steps later.",
            _FIND_THE_KERNEL + " Then restart Python: CUDA does not recover.",
        ),
        _NVIDIA,
        hides=_AFTERMATH,
    ),
    Cause(
        "gpu-kernel-failed",
        "A kernel failed on the GPU",
        cuda_error("launch_failed|launch_failure", "unspecified launch failure")
        + library_status("execution_failed|mapping_error|launch_failure")
        + pytorch_status("the gpu program failed to execute|an access to gpu memory space", "56")
        + [
            r": cufft_exec_failed",
            r"cudnn (?:backward \w{4,6} function )?launch failure",
        ],
        _kernel_failed,
        _NVIDIA,
        hints=[r"unexpected event status: 1", r"gpu sync failed", r"memcpy failed"],
    ),
    Cause(
        "gpu-launch-refused",
        "The GPU refuses a kernel of this size",
        cuda_error(
            "launch_out_of_resources|invalid_configuration|invalid_value|cooperative_launch_too_large",
            "too many resources requested for launch",
            "invalid configuration argument",
            "too many blocks in cooperative launch",
        )
        + vague_cuda_error("invalid argument"),
        says(
            "The kernel asks for more threads, registers or blocks than this GPU has, or was given an empty "
            "tensor. The frameworks were tuned on later cards than Kepler.",
            "Check that no tensor is empty. Then use a smaller batch, or float32 in place of float64, or run "
            "that step on the CPU.",
        ),
        _NVIDIA,
        hides=["gpu-kernel-failed"],
    ),
    Cause(
        "gpu-input-refused",
        "cuDNN or cuBLAS refuses this input",
        library_status("not_supported|bad_param|invalid_value")
        + pytorch_status("an invalid numeric value", "3")
        + [r": cufft_invalid_(?:size|value)"],
        says(
            "The library has no code for this shape, layout or type on this GPU. The tensor may be empty, "
            "very large, not contiguous, or in half precision.",
            "Check the shapes, call .contiguous(), and use float32 and a smaller batch. In PyTorch, "
            "torch.backends.cudnn.enabled = False avoids cuDNN.",
        ),
        _NVIDIA,
        hides=["gpu-kernel-failed"],
    ),
    Cause(
        "gpu-feature-missing",
        "CUDA lacks this feature on a Mac, or on this GPU",
        cuda_error(
            "not_supported|peer_access_unsupported|unsupported_limit",
            "limit is not supported on this architecture",
            "peer access is not supported between these two devices",
        )
        + vague_cuda_error("operation not supported(?! on global)")
        + library_status("runtime_prerequisite_missing"),
        says(
            "The call needs what CUDA for macOS or this card does not have, such as memory that processes "
            "share, direct copies between two GPUs, or cuDNN's persistent RNNs.",
            "Use one GPU from one process, and cuDNN's standard algorithms, or run that step on the CPU.",
        ),
        _NVIDIA,
        unless=["other_system"],
    ),
    Cause(
        "gpu-refused-by-macos",
        "macOS refuses a request from CUDA",
        cuda_error(
            "operating_system|(?:un)?map_(?:buffer_object_)?failed",
            "os call failed or operation not supported on this os",
            "mapping of buffer object failed",
        ),
        _refused_by_macos,
        "pytorch/pytorch#2029, facebookresearch/deepmask#85",
        unless=["other_system"],
        hides=_AFTERMATH,
    ),
    Cause(
        "gpu-lost",
        "The GPU has gone away, or is busy",
        cuda_error(
            "unknown|devices_unavailable|context_is_destroyed|invalid_context|invalid_(?:resource_)?handle|"
            "(?:context|device)_already_in_use|shared_object_init_failed|device_unavailable|"
            "incompatible_driver_context",
            "exclusive-thread device already in use",
            "shared object initialization failed",
            "all cuda-capable devices are busy or unavailable",
            "context is destroyed",
            "invalid device context",
            "incompatible driver context",
            "unspecified driver error",
            "invalid resource handle",
        )
        + vague_cuda_error("unknown error(?![^:]{1,300}thcgeneral)")
        + [r"cuda unknown error"],
        says(
            "CUDA has lost the GPU, or cannot get it. On a Mac, this happens after sleep, after a switch to "
            "the Intel graphics, when an eGPU is unplugged, or when the GPU's memory is full.",
            "Restart Python, and if that fails, restart the Mac. Turn off automatic graphics switching "
            "(Energy Saver), and run long jobs under `caffeinate -i`.",
        ),
        _NVIDIA,
        unless=["other_system"],
    ),
    Cause(
        "gpu-number-unknown",
        "The code asks for a GPU that this Mac lacks",
        cuda_error("invalid_device", "invalid device ordinal")
        + [r"deserialize object on cuda device [1-9]", r"assertionerror: invalid device id"],
        says(
            "The code, or a saved model, names a GPU that this Mac does not have. The first GPU is 0, and "
            "the Mac's Intel or AMD graphics do not count.",
            "Use cuda:0, and load saved models with map_location='cuda:0'. Check CUDA_VISIBLE_DEVICES.",
        ),
        _NVIDIA,
    ),
    Cause(
        "gpu-in-child-process",
        "CUDA is used across processes",
        [r"cannot re-initialize cuda in forked subprocess"]
        + vague_cuda_error("initialization error")
        + cuda_error("not_initialized|initialization_error")
        + [r"operation not supported at [^:]{0,300}?storagesharing"],
        says(
            "A process that was forked after CUDA had started cannot use the GPU, and macOS cannot pass GPU "
            "tensors between processes.",
            "Keep workers on the CPU, and move their results to the GPU in the main process. A DataLoader "
            "with num_workers=0 has no workers.",
        ),
        "PyTorch's torch/cuda/__init__.py, and " + _NVIDIA,
        hides=["gpu-feature-missing", "gpu-refused-by-macos"],
    ),
    Cause(
        "gpu-used-at-exit",
        "CUDA is called while the program ends",
        cuda_error("deinitialized|cudart_unloading", "driver shutting down"),
        says(
            "A tensor was freed, or a thread was still at work, after CUDA had shut down. Earlier "
            "results are not affected.",
            "Ignore the message, or stop data loaders and threads before the program ends.",
        ),
        _NVIDIA,
        severity="warning",
    ),
]
