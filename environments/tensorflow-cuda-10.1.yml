# TensorFlow with CUDA 10.1, for macOS 10.13. The packages set the bounds of their own dependencies.
# Connect conda to your channel first. Until then, conda looks for `macgpu` on its public server.
#
#   macgpu connect URL
#   conda env create -f tensorflow-cuda-10.1.yml
name: tensorflow-cuda-10.1
channels:
  - macgpu
  - conda-forge
  - nodefaults
dependencies:
  - python=3.6
  - cudatoolkit-mac=10.1
  - cudnn-mac=7.5
  - tensorflow-gpu-mac=1.12.0
