# TensorFlow with CUDA 8.0, for macOS 10.13. The packages set the bounds of their own dependencies.
# Connect conda to your channel first. Until then, conda looks for `macgpu` on its public server.
#
#   macgpu connect URL
#   conda env create -f tensorflow-cuda-8.0.yml
name: tensorflow-cuda-8.0
channels:
  - macgpu
  - conda-forge
  - nodefaults
dependencies:
  - python=3.6
  - cudatoolkit-mac=8.0
  - cudnn-mac=5.1
  - tensorflow-gpu-mac=1.1.0
