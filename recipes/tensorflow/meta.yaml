{% set build_number = 2 %}
{% set cuda_tag = "cuda" ~ cuda_version | replace(".", "") %}
{% set python_tag = "py" ~ (python | string).split(".")[:2] | join %}
{% set cudnn_tag = "cudnn" ~ cudnn_version | replace(".", "") %}

package:
  name: tensorflow-gpu-mac
  version: "{{ tensorflow_version }}"

{% set tensorflow_sha256 = "3c87b81e37d4ed7f3da6200474fa5e656ffd20d8811068572f43610cae97ca92" %}
{% set bazel_sha256 = "6f07346c72d9eaea0561386a1dc49ae0b8a60f39b180cbbab930e705f3d7a3c4" %}

# MACGPU_SOURCES names a folder that `macgpu sources --to` has filled. The build script then takes both files
# from there by their hashes. conda-build would record their paths, which may hold a user's name, in the package.
{% if not environ.get("MACGPU_SOURCES") %}
source:
  - url: https://github.com/tensorflow/tensorflow/archive/v{{ tensorflow_version }}.tar.gz
    sha256: {{ tensorflow_sha256 }}
    folder: tensorflow
  # Bazel 0.19 ignores the file in which this TensorFlow defines --config=cuda.
  - url: https://releases.bazel.build/0.18.0/release/bazel-0.18.0-installer-darwin-x86_64.sh
    sha256: {{ bazel_sha256 }}
    folder: bazel-installer
{% endif %}

build:
  number: {{ build_number }}
  string: {{ cuda_tag }}_{{ python_tag }}_{{ cudnn_tag }}_{{ build_number }}
  skip: true  # [tensorflow_version != "1.12.0" or not osx]
{% if cuda_version != preferred_cuda %}
  # Where the user names no toolkit, solvers then take the preferred toolkit's build.
  track_features:
    - macgpu_other_toolkit
{% endif %}
  # An extension that is compiled against this package works only with the same release and toolkit.
  run_exports:
    - tensorflow-gpu-mac {{ tensorflow_version }} {{ cuda_tag }}_*
    - cudatoolkit-mac {{ cuda_version }}.*
  script_env:
    - TENSORFLOW_SHA256={{ tensorflow_sha256 }}
    - BAZEL_SHA256={{ bazel_sha256 }}
    - DEVELOPER_DIR
    - MACGPU_BAZEL_CACHE
    - MACGPU_BAZEL_DISTDIR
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
  # No compiler package: nvcc accepts only Apple's clang.
  host:
    - python {{ python }}
    - cudatoolkit-mac {{ cuda_version }}.*
    - cudnn-mac {{ cudnn_version }}.* {{ cuda_tag }}_*
    - keras-applications >=1.0.6
    - keras-preprocessing >=1.0.5
    - mock
    # bfloat16.cc does not compile against NumPy 1.19.
    - numpy 1.16.*
    - pip
    - setuptools <60
    - six >=1.10.0
    - wheel >=0.26
  run:
    - python {{ python }}.*
    - cudatoolkit-mac {{ cuda_version }}.*
    - cudnn-mac {{ cudnn_version }}.* {{ cuda_tag }}_*
    # absl-py 2 and later markdown (for TensorBoard) install on Python 3.6, but do not import.
    - absl-py >=0.1.6,<2
    - markdown <3.4
    - astor >=0.6.0
    # Later releases break AutoGraph.
    - gast 0.2.2
    - grpcio >=1.8.6
    # h5py 3 breaks keras.models.load_model.
    - h5py <3
    - keras-applications >=1.0.6
    - keras-preprocessing >=1.0.5
    # Later releases fill the import with FutureWarnings.
    - numpy >=1.16,<1.17
    - protobuf >=3.6.1,<3.20
    - six >=1.10.0
    - tensorboard >=1.12.0,<1.13.0
    - termcolor >=1.1.0
    - wheel >=0.26
  # These packages install the same files. Of `tensorflow`, only our empty alias is let in, for add-ons.
  run_constrained:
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

about:
  home: https://www.tensorflow.org
  license: Apache-2.0
  license_family: Apache
  license_file: tensorflow/LICENSE
  summary: TensorFlow with CUDA and cuDNN, for Macs with an NVIDIA GPU on macOS High Sierra
  dev_url: https://github.com/tensorflow/tensorflow

extra:
  recipe-maintainers:
    - macgpu
  macgpu-needs-mac: true
  macgpu-bazel-workspace: tensorflow
  # The workspace declares these for other systems, for features that are off, for Java, and for examples and
  # tests. `macgpu sources` skips them. If one is needed after all, Bazel downloads it.
  macgpu-bazel-unused:
    - android_workspace
    - arm_compiler
    - com_google_testing_compile
    - com_google_truth
    - com_squareup_javapoet
    - inception_v1
    - junit
    - llvm
    # Each could download a clang.
    - local_config_cuda
    - local_config_download_clang
    - mkl_*
    - mobile_*
    - ngraph*
    - nlohmann_json_lib
    - org_checkerframework_qual
    - org_hamcrest_core
    - speech_commands
    - stylize
    - tbb
    - tflite_*
  macgpu-cuda-architectures: "{{ cuda_architectures }}"
