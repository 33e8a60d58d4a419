{% set build_number = 2 %}
{% set cuda_tag = "cuda" ~ cuda_version | replace(".", "") %}
{% set python_tag = "py" ~ (python | string).split(".")[:2] | join %}
{% set cudnn_tag = "cudnn" ~ cudnn_version | replace(".", "") %}

package:
  name: pytorch-cuda-mac
  version: "{{ pytorch_version }}"

# There is no `source` section. conda-build would mirror the whole history and every nested submodule
# before the preflight could run, so the build fetches the commit and the submodules in git_source.ini.

build:
  number: {{ build_number }}
  string: {{ cuda_tag }}_{{ python_tag }}_{{ cudnn_tag }}_{{ build_number }}
  skip: true  # [pytorch_version != "1.0.1" or not osx]
{% if cuda_version != preferred_cuda %}
  # Where the user names no toolkit, solvers then take the preferred toolkit's build.
  track_features:
    - macgpu_other_toolkit
{% endif %}
  # An extension that is compiled against this package works only with the same release and toolkit.
  run_exports:
    - pytorch-cuda-mac {{ pytorch_version }} {{ cuda_tag }}_*
    - cudatoolkit-mac {{ cuda_version }}.*
  script_env:
    - DEVELOPER_DIR
    - MACGPU_FRESH
    - MACGPU_JOBS
    - MACGPU_SOURCES
    - MACGPU_WORK
  # The build script sets every rpath, in the order in which the loader must try them.
  binary_relocation: false
  detect_binary_files_with_prefix: false
  # conda-build's link check can crash on a broken link among High Sierra's own libraries, after the compile.
  # `macgpu audit` checks the links.
  overlinking_ignore_patterns:
    - "*"

requirements:
  # No compiler package: nvcc accepts only Apple's clang. No ninja: the build is reported to work without it.
  build:
    - cmake >=3.12,<3.15
    - git >=2.20
    - make
  host:
    - python {{ python }}
    - cudatoolkit-mac {{ cuda_version }}.*
    - cudnn-mac {{ cudnn_version }}.* {{ cuda_tag }}_*
    - libcxx
    # MKL 2021 renames its libraries and drops High Sierra.
    - mkl 2019.*
    - mkl-include 2019.*
    - numpy 1.16.*
    # ATen's generator calls yaml.load with no loader.
    - pyyaml <6
    # setup.py reaches into the standard library's distutils.
    - setuptools <60
    - wheel
  run:
    - python {{ python }}.*
    - cudatoolkit-mac {{ cuda_version }}.*
    - cudnn-mac {{ cudnn_version }}.* {{ cuda_tag }}_*
    - libcxx
    - mkl 2019.*
    - numpy >=1.16,<1.20
  # These packages install the same files. Of `pytorch`, only our empty alias is let in, for add-ons.
  run_constrained:
    - pytorch {{ pytorch_version }} macgpu_*
    - pytorch-cpu <0a0
    - caffe2 <0a0

test:
  files:
    - shared/framework_checks.py
  commands:
    - python shared/framework_checks.py pytorch --version {{ pytorch_version }} --cuda {{ cuda_version }} --cudnn {{ cudnn_version }}

about:
  home: https://pytorch.org
  license: BSD-3-Clause
  license_family: BSD
  license_file:
    - LICENSE
    - NOTICE
  summary: PyTorch with CUDA and cuDNN, for Macs with an NVIDIA GPU on macOS High Sierra
  dev_url: https://github.com/pytorch/pytorch

extra:
  recipe-maintainers:
    - macgpu
  macgpu-needs-mac: true
  macgpu-cuda-architectures: "{{ cuda_architectures }}"
