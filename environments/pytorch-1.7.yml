# PyTorch 1.7 with CUDA 10.1, for macOS 10.13. The packages set the bounds of their own dependencies.
# Connect conda to your channel first. Until then, conda looks for `macgpu` on its public server.
#
#   macgpu connect URL
#   conda env create -f pytorch-1.7.yml
name: pytorch-1.7
channels:
  - macgpu
  - conda-forge
  - nodefaults
dependencies:
  - python=3.7
  - cudatoolkit-mac=10.1
  - cudnn-mac=7.6.5
  - pytorch-cuda-mac=1.7.1
  - torchvision-cuda-mac=0.8.2
