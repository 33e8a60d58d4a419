#!/bin/sh
# The package's post-link script. torch.jit compiles GPU kernels with NVRTC, which opens this library by its
# bare name. dyld then tries NVRTC's rpaths and Python's, never ours, and Python's is the environment's lib.

link="$PREFIX/lib/libnvrtc-builtins.dylib"
[ -e "$link" ] || ln -sf "/Developer/NVIDIA/CUDA-@CUDA_VERSION@/lib/libnvrtc-builtins.dylib" "$link"

exit 0
