# PyTorch 1.7.1, on the versions with which 1.7 is reported to build on High Sierra.
# `python` may also be "3.6" or "3.8".
python:
  - "3.7"
cuda_version:
  - "10.1"
# Update 2. The first 10.1 has the same file names, but its cuSPARSE lacks a function that this build imports.
cuda_min:
  - "10.1.243"
cudnn_version:
  - "7.6.5"
xcode_min:
  - "10.1"
xcode_max:
  - "10.1"

pytorch_version:
  - "1.7.1"
torchvision_version:
  - "0.8.2"
tensorflow_version:
  - none
