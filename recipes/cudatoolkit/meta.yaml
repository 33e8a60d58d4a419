{% set build_number = 2 %}

package:
  name: cudatoolkit-mac
  version: "{{ cuda_version }}"

build:
  number: {{ build_number }}
  string: cuda{{ cuda_version | replace(".", "") }}_{{ build_number }}
  run_exports:
    - cudatoolkit-mac {{ cuda_version }}.*

requirements:
  run:
    # NVIDIA has no graphics driver for Mojave or later.
    - __osx >=10.13,<10.14
  run_constrained:
    # NumPy loads it. Its builds declare no lowest macOS, and current ones are made for macOS 11.
    # 14 is the last series that holds its own libgcc, which has the same fault.
    - libgfortran5 <15

test:
  commands:
    # The toolkit is NVIDIA's to distribute, so none of it may be here.
    - test ! -e "$PREFIX/bin/nvcc"
    - test ! -e "$PREFIX/lib/libcudart.dylib"

about:
  home: https://developer.nvidia.com/cuda-toolkit-archive
  license: BSD-3-Clause
  license_file: LICENSE
  summary: Tells conda that the CUDA {{ cuda_version }} toolkit is installed on this High Sierra Mac
  description: |
    This package holds no part of CUDA. It keeps an environment to one CUDA version and to
    macOS 10.13, and says at install time if the toolkit or the CUDA driver is missing.

extra:
  recipe-maintainers:
    - macgpu
