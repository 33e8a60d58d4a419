#!/bin/sh
# The start of the post-link script. It only prints a notice, because the toolkit can be updated afterwards.
# The full cudatoolkit-mac holds the right update itself, so the Mac's own toolkit then does not matter.

needed="@CUDA_MIN@"
found=$(sed -n 's/^CUDA Version //p' "/Developer/NVIDIA/CUDA-${needed%.*}/version.txt" 2>/dev/null)
if [ ! -e "$PREFIX/lib/libcudart.${needed%.*}.dylib" ] && [ "${found##*.}" -lt "${needed##*.}" ] 2>/dev/null; then
  {
    echo "pytorch-cuda-mac: this build needs the CUDA toolkit $needed, and this Mac has $found."
    echo "  Install that update from https://developer.nvidia.com/cuda-toolkit-archive before you import torch."
  } >>"$PREFIX/.messages.txt"
fi
