# A CUDA extension for pytorch-cuda-mac, to copy for your own. docs/add-ons.md describes it.
package:
  name: cuda-axpy
  version: "1.0"

source:
  path: src

build:
  # Raise this after each change to the recipe or to src.
  number: 0
  script_env:
    # Chooses an Xcode, if the selected one does not suit this toolkit's nvcc.
    - DEVELOPER_DIR
  # setup.py sets the rpaths.
  binary_relocation: false
  detect_binary_files_with_prefix: false
  # conda-build's link check can crash on High Sierra's own libraries. `macgpu audit` checks the links.
  overlinking_ignore_patterns:
    - "*"

requirements:
  # No compiler package: nvcc accepts only Apple's clang.
  host:
    - python {{ python }}
    - pytorch-cuda-mac {{ pytorch_version }}.*
    - cudatoolkit-mac {{ cuda_version }}.*
    - setuptools <60
  run:
    # The run_exports of pytorch-cuda-mac add that very PyTorch release and its toolkit.
    - python

test:
  commands:
    - python -c "import torch, cuda_axpy"

about:
  license: BSD-3-Clause
  summary: An example of a CUDA extension for pytorch-cuda-mac

extra:
  macgpu-needs-mac: true
  macgpu-cuda-architectures: "{{ cuda_architectures }}"
