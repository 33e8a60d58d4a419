# This file is the stack `default`: one set of versions that work together. Each file in variants/ is
# another stack, which overrides some of these keys, as `conda build -m` does. A stack's versions are
# written only in its file. The value `none` leaves a framework out of a stack.
#
# Use block lists only. conda-build reads `key: [value]` as a selector, and silently drops the line.

target_platform:
  - osx-64
python:
  - "3.6"

cuda_version:
  - "10.0"
# The oldest update of that toolkit that will do, as nvcc gives it: 10.1.243. `none` takes any.
cuda_min:
  - none
# Where a user names no toolkit, solvers prefer the builds for this one. Variants leave it as it is.
preferred_cuda:
  - "10.0"
cudnn_version:
  - "7.4.2"
# Every GPU that High Sierra can drive and CUDA 10 supports: Kepler, Maxwell and Pascal.
cuda_architectures:
  - "3.0 3.5 5.0 5.2 6.1"
# nvcc 10.0 refuses the compiler of Xcode 10. 9.4 and 9.4.1 have the same compiler.
xcode_min:
  - "9.4"
xcode_max:
  - "9.4.1"

pytorch_version:
  - "1.0.1"
torchvision_version:
  - "0.2.2"
tensorflow_version:
  - "1.12.0"
