#!/bin/sh
# The start of the post-link script. Only a notice: the toolkit can as well be updated afterwards.

needed="@CUDA_MIN@"
found=$(sed -n 's/^CUDA Version //p' "/Developer/NVIDIA/CUDA-${needed%.*}/version.txt" 2>/dev/null)
if [ "${found##*.}" -lt "${needed##*.}" ] 2>/dev/null; then
  {
    echo "pytorch-cuda-mac: this build needs the CUDA toolkit $needed, and this Mac has $found."
    echo "  Install that update from https://developer.nvidia.com/cuda-toolkit-archive before you import torch."
  } >>"$PREFIX/.messages.txt"
fi
