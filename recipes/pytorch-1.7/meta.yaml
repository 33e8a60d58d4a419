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
  skip: true  # [pytorch_version != "1.7.1" or py < 36 or py > 38 or not osx]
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
  # No compiler package: nvcc accepts only Apple's clang. No MKL: BLAS and LAPACK are Apple's Accelerate.
  build:
    # The releases with which 1.7 is reported to build.
    - cmake >=3.15,<3.19
    - git >=2.20
    - make
  host:
    - python {{ python }}
    - cudatoolkit-mac {{ cuda_version }}.*
    - cudnn-mac {{ cudnn_version }}.* {{ cuda_tag }}_*
    - dataclasses  # [py == 36]
    # The last release for Python 3.6. A build also runs on later ones.
    - numpy 1.19.*
    - pyyaml
    # setup.py reaches into the standard library's distutils.
    - setuptools <60
    - typing_extensions
    - wheel
  run:
    - python {{ python }}.*
    - cudatoolkit-mac {{ cuda_version }}.*
    - cudnn-mac {{ cudnn_version }}.* {{ cuda_tag }}_*
    - dataclasses  # [py == 36]
    # torch.utils.tensorboard uses np.float, which NumPy 1.24 removed.
    - numpy >=1.19,<1.24
    - typing_extensions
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
