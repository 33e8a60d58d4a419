# The full build holds NVIDIA's runtime libraries. It takes them from MACGPU_TOOLKIT=PATH, or downloads them
# with MACGPU_ACCEPT_NVIDIA_LICENSE=1, or takes them from this Mac's toolkit with MACGPU_NVIDIA_FILES=1.
# With none of these, or with MACGPU_NVIDIA_FILES=0, this makes the empty build, which only tells conda that
# the toolkit is installed by hand.
{% set build_number = 2 %}
{% set release = {"8.0": "8.0.61", "10.0": "10.0.130", "10.1": "10.1.243"}.get(cuda_version | string) %}
{% set given = environ.get("MACGPU_TOOLKIT", "") %}
{% set downloads = not given and environ.get("MACGPU_ACCEPT_NVIDIA_LICENSE") == "1" %}
{% set wish = environ.get("MACGPU_NVIDIA_FILES") %}
{% set full = wish != "0" and (given or release and (downloads or wish == "1")) %}
# A template cannot look at the disk, so it knows a disk image by NVIDIA's names for them.
{% set file_name = given.split("/") | last | lower %}
{% set reads_image = downloads or "dmg" in file_name or "_mac" in file_name %}

package:
  name: cudatoolkit-mac
  # Every solver prefers 10.0.130 to 10.0, and both meet the frameworks' pin of 10.0.*.
  version: "{{ release if full and release else cuda_version }}"

build:
  number: {{ build_number }}
  string: cuda{{ cuda_version | replace(".", "") }}_{{ build_number }}
  run_exports:
    - cudatoolkit-mac {{ cuda_version }}.*
{% if full %}
  # By name alone: as a `source`, the path would be recorded in the package.
  script_env:
    - HOLDS_TOOLKIT=1
    - MACGPU_TOOLKIT
    - MACGPU_ACCEPT_NVIDIA_LICENSE
    - MACGPU_TOOLKIT_MIRROR
    - MACGPU_7ZIP
  # NVIDIA's libraries are signed, so they go in byte for byte.
  binary_relocation: false
  detect_binary_files_with_prefix: false
  overlinking_ignore_patterns:
    - "*.dylib"
{% endif %}

requirements:
{% if full and reads_image and not environ.get("MACGPU_7ZIP") %}
  build:
    - 7zip
{% endif %}
  run:
    # NVIDIA has no graphics driver for Mojave or later.
    - __osx >=10.13,<10.14
  run_constrained:
    # NumPy loads it. Its builds declare no lowest macOS, and current ones are made for macOS 11.
    # 14 is the last series that holds its own libgcc, which has the same fault.
    - libgfortran5 <15

test:
  commands:
    - test ! -e "$PREFIX/bin/nvcc"
{% if full %}
    - test "$PREFIX/lib/libcudart.dylib" -ef "$PREFIX/lib/libcudart.{{ cuda_version }}.dylib"
    - test -f "$PREFIX/lib/libnvrtc-builtins.dylib"
{% else %}
    - test ! -e "$PREFIX/lib/libcudart.dylib"
{% endif %}

about:
  home: https://developer.nvidia.com/cuda-toolkit-archive
{% if full %}
  license: LicenseRef-NVIDIA-End-User-License-Agreement
  # build.sh puts NVIDIA's own text under this name, where the copy of the toolkit has it.
  license_file: LICENSE-CUDA.txt
  summary: The runtime libraries of NVIDIA's CUDA {{ release }} toolkit for macOS
  description: |
    With this package, a High Sierra Mac needs only NVIDIA's web driver and CUDA driver.
    It holds no compiler and no header.
{% else %}
  license: BSD-3-Clause
  license_file: LICENSE
  summary: Tells conda that the CUDA {{ cuda_version }} toolkit is installed on this High Sierra Mac
  description: |
    This package holds no part of CUDA. It keeps an environment to one CUDA version and to
    macOS 10.13, and says at install time if the toolkit or the CUDA driver is missing.
{% endif %}

extra:
  recipe-maintainers:
    - macgpu
