#!/bin/sh
# The external build's post-link script. Only a notice: cuDNN can as well be installed afterwards.

cuda="@CUDA_VERSION@"
library="libcudnn.${PKG_VERSION%%.*}.dylib"

if [ ! -e "/Developer/NVIDIA/CUDA-$cuda/lib/$library" ] && [ ! -e "/usr/local/cuda/lib/$library" ]; then
  {
    echo "cudnn-mac: this build relies on a cuDNN that you install yourself, and $library was not found."
    echo "  Get cuDNN $PKG_VERSION for CUDA $cuda from NVIDIA, and copy its lib folder's files to /usr/local/cuda/lib."
  } >>"$PREFIX/.messages.txt"
fi

exit 0
