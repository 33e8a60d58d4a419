# Google's last official GPU wheel for macOS, relinked. Nothing is compiled, so any machine can make it.
{% set build_number = 2 %}
{% set cuda_tag = "cuda" ~ cuda_version | replace(".", "") %}
{% set python_tag = (python | string).split(".")[:2] | join %}
{% set cudnn_tag = "cudnn" ~ cudnn_version | replace(".", "") %}

package:
  name: tensorflow-gpu-mac
  version: "{{ tensorflow_version }}"

# There is no `source` section: build.sh asks pip for the wheel, so that your own index is used.

build:
  number: {{ build_number }}
  string: {{ cuda_tag }}_py{{ python_tag }}_{{ cudnn_tag }}_{{ build_number }}
  # The wheel is for this toolkit and this Python alone.
  skip: true  # [tensorflow_version != "1.1.0" or cuda_version != "8.0" or py != 36]
  # An extension that is compiled against this package works only with the same release and toolkit.
  run_exports:
    - tensorflow-gpu-mac {{ tensorflow_version }} {{ cuda_tag }}_*
    - cudatoolkit-mac {{ cuda_version }}.*
  script_env:
    - WHEEL_NAME=tensorflow-gpu
    - WHEEL_VERSION=1.1.0
    - WHEEL_SHA256=0d95436c98ef29aedf71ef731fe01809f2dfed3080a3bcb7ecc704fed1c78b6c
    - MACGPU_INSTALL_NAME_TOOL
    - MACGPU_PIP_ENVIRONMENT
    - MACGPU_SOURCES
  # build.sh sets the rpaths. conda-build would add one to every file, and some have no room for it.
  binary_relocation: false
  detect_binary_files_with_prefix: false
  # conda-build cannot see the Mac's toolkit, so it could only warn. `macgpu audit` checks the links.
  overlinking_ignore_patterns:
    - "*.so"

requirements:
  # On a Mac, conda-build comes with install_name_tool. Elsewhere, name your own to save a solve.
{% if build_platform != target_platform and not environ.get("MACGPU_INSTALL_NAME_TOOL") %}
  build:
    - cctools_osx-64
{% endif %}
  run:
    - python {{ python }}.*
    - python_abi {{ python }}.* *_cp{{ python_tag }}m
    - cudatoolkit-mac {{ cuda_version }}.*
    - cudnn-mac {{ cudnn_version }}.* {{ cuda_tag }}_*
    # With numpy 1.17, each import prints a screen of FutureWarnings.
    - numpy >=1.11.0,<1.17
    - protobuf >=3.2.0,<3.20
    - six >=1.10.0
    - werkzeug >=0.11.10
    - wheel >=0.26
  # These packages install the same files. Of `tensorflow`, only our empty alias is let in, for add-ons.
  # TensorBoard is still a part of TensorFlow 1.1.
  run_constrained:
    - tensorboard <0a0
    - tensorflow {{ tensorflow_version }} macgpu_*
    - tensorflow-base <0a0
    - tensorflow-gpu <0a0
    # Later releases install, but are written for a later TensorFlow, and from 2.4 fail to import.
    - keras <2.3

test:
  files:
    - shared/framework_checks.py
  commands:
    - python shared/framework_checks.py tensorflow --version {{ tensorflow_version }} --cuda {{ cuda_version }} --cudnn {{ cudnn_version }}
    - tensorboard --help

about:
  home: https://www.tensorflow.org
  license: Apache-2.0
  license_family: Apache
  license_file: LICENSE.txt
  summary: TensorFlow with CUDA and cuDNN, for Macs with an NVIDIA GPU on macOS High Sierra
  dev_url: https://github.com/tensorflow/tensorflow

extra:
  macgpu-cuda-architectures: "{{ cuda_architectures }}"
  recipe-maintainers:
    - macgpu
