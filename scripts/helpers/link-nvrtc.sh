#!/bin/sh
# The package's post-link script. torch.jit compiles GPU kernels with NVRTC, which opens this library by its
# bare name, so dyld finds it only in the environment's lib. The full cudatoolkit-mac installs it there, and
# this script then does nothing. With the empty build, it links the library of the Mac's own toolkit.

link="$PREFIX/lib/libnvrtc-builtins.dylib"
[ -e "$link" ] || ln -sf "/Developer/NVIDIA/CUDA-@CUDA_VERSION@/lib/libnvrtc-builtins.dylib" "$link"

exit 0
