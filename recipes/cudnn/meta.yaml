# The full build holds NVIDIA's cuDNN. It takes cuDNN from MACGPU_CUDNN=PATH, or downloads it with
# MACGPU_ACCEPT_NVIDIA_LICENSE=1, or takes the copy that is installed on this Mac with MACGPU_NVIDIA_FILES=1.
# With none of these, or with MACGPU_NVIDIA_FILES=0, this makes the empty `external` build, which only tells
# conda that cuDNN is installed by hand.
{% set build_number = 2 %}
{% set library = "libcudnn." ~ (cudnn_version | string).split(".")[0] ~ ".dylib" %}
{% set given = environ.get("MACGPU_CUDNN") or environ.get("MACGPU_ACCEPT_NVIDIA_LICENSE") == "1" %}
{% set wish = environ.get("MACGPU_NVIDIA_FILES") %}
{% set external = wish == "0" or not (given or wish == "1") %}

package:
  name: cudnn-mac
  version: "{{ cudnn_version }}"

build:
  number: {{ build_number }}
  string: cuda{{ cuda_version | replace(".", "") }}_{{ "external_" if external else "" }}{{ build_number }}
  run_exports:
    - cudnn-mac {{ cudnn_version }}.*
{% if external %}
  # A solver takes a build with a feature only when it has no other.
  track_features:
    - cudnn_mac_external
{% else %}
  # By name alone: as a `source`, the path would be recorded in the package.
  script_env:
    - HOLDS_CUDNN=1
    - MACGPU_CUDNN
    - MACGPU_ACCEPT_NVIDIA_LICENSE
    - MACGPU_CUDNN_MIRROR
  # NVIDIA's library goes in byte for byte.
  binary_relocation: false
  detect_binary_files_with_prefix: false
  overlinking_ignore_patterns:
    - lib/libcudnn*
{% endif %}

requirements:
  run:
    - cudatoolkit-mac {{ cuda_version }}.*

test:
  commands:
{% if external %}
    - test ! -e "$PREFIX/lib/{{ library }}"
{% else %}
    - test -f "$PREFIX/include/cudnn.h"
    - test -f "$PREFIX/lib/{{ library }}"
    - test "$PREFIX/lib/libcudnn.dylib" -ef "$PREFIX/lib/{{ library }}"
{% endif %}

about:
  home: https://developer.nvidia.com/cudnn
{% if external %}
  license: BSD-3-Clause
  license_file: LICENSE
  summary: Tells conda that cuDNN {{ cudnn_version }} is installed by hand beside CUDA {{ cuda_version }}
{% else %}
  license: LicenseRef-NVIDIA-cuDNN-Software-License-Agreement
  # build.sh puts NVIDIA's own text under this name, where the copy of cuDNN has it.
  license_file: LICENSE-cuDNN.txt
  summary: NVIDIA's cuDNN {{ cudnn_version }} for CUDA {{ cuda_version }} on macOS
{% endif %}

extra:
  recipe-maintainers:
    - macgpu
