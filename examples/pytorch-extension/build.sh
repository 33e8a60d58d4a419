#!/bin/bash
# shellcheck disable=SC2154  # conda-build sets the variant's keys.
set -euo pipefail

# /usr/local/cuda leads to whichever toolkit was installed last, so name the one that PyTorch was built with.
export CUDA_HOME="/Developer/NVIDIA/CUDA-$cuda_version"
export CUDA_ARCHITECTURES="$cuda_architectures"
# conda's Python would otherwise ask for conda's compiler.
export CC=/usr/bin/clang CXX=/usr/bin/clang++ LDSHARED="/usr/bin/clang -bundle -undefined dynamic_lookup"
export MACOSX_DEPLOYMENT_TARGET=10.13

"$PYTHON" setup.py install --single-version-externally-managed --record=installed.txt
