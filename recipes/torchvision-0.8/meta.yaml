# The official wheel, unchanged. Its own operators, such as nms and roi_align, are compiled for the CPU alone.
{% set build_number = 2 %}
{% set cuda_tag = "cuda" ~ cuda_version | replace(".", "") %}
{% set python_tag = "py" ~ (python | string).split(".")[:2] | join %}
{% set wheel_sha256 = {
  "py36": "86fae370d222f76ad57c57c3bee03f78b8db727743bfb4c1559a3d395159cea8",
  "py37": "24db8f4c3d812a032273f68563ad5dbd724f5bfbed523d0c6dce8cede26bb153",
  "py38": "afb76a66b9b0693f758a881a2bf333ed97e3c0c3f15a413c4f49d8dd8bd21307",
} %}

package:
  name: torchvision-cuda-mac
  version: "{{ torchvision_version }}"

# There is no `source` section: build.sh asks pip for the wheel, so that your own index is used.

build:
  number: {{ build_number }}
  string: {{ cuda_tag }}_{{ python_tag }}_{{ build_number }}
  skip: true  # [torchvision_version != "0.8.2" or pytorch_version != "1.7.1" or py < 36 or py > 38]
{% if cuda_version != preferred_cuda %}
  # Where the user names no toolkit, solvers then take the preferred toolkit's build.
  track_features:
    - macgpu_other_toolkit
{% endif %}
  # An extension that is compiled against this package works only with the same release and toolkit.
  run_exports:
    - torchvision-cuda-mac {{ torchvision_version }} {{ cuda_tag }}_*
    - cudatoolkit-mac {{ cuda_version }}.*
  script_env:
    - WHEEL_NAME=torchvision
    - WHEEL_VERSION={{ torchvision_version }}
    - WHEEL_SHA256={{ wheel_sha256.get(python_tag) }}
    - MACGPU_PIP_ENVIRONMENT
    - MACGPU_SOURCES
  # Its extensions have no rpath: they find PyTorch's libraries loaded already. `macgpu audit` checks that.
  binary_relocation: false
  detect_binary_files_with_prefix: false
  overlinking_ignore_patterns:
    - "*"

requirements:
  run:
    - python {{ python }}.*
    - python_abi {{ python }}.* *_cp{{ python_tag | replace("py", "") }}{{ "" if python_tag == "py38" else "m" }}
    - pytorch-cuda-mac {{ pytorch_version }} {{ cuda_tag }}_*
    - numpy
    - pillow >=4.1.1
  # These packages install the same files. Of `torchvision`, only our empty alias is let in, for add-ons.
  run_constrained:
    - torchvision {{ torchvision_version }} macgpu_*
    - torchvision-cpu <0a0

# conda-build also runs run_test.py.
test:
  imports:
    - torchvision

about:
  home: https://github.com/pytorch/vision
  license: BSD-3-Clause
  license_family: BSD
  license_file: LICENSE.txt
  summary: Image data sets, transforms and models for pytorch-cuda-mac

extra:
  recipe-maintainers:
    - macgpu
