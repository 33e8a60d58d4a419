# Pure Python, but not noarch: it is tied to our PyTorch, which is for osx-64 alone.
{% set build_number = 2 %}
{% set cuda_tag = "cuda" ~ cuda_version | replace(".", "") %}
{% set python_tag = "py" ~ (python | string).split(".")[:2] | join %}

package:
  name: torchvision-cuda-mac
  version: "{{ torchvision_version }}"

# There is no `source` section: build.sh asks pip for the wheel, so that your own index is used.

build:
  number: {{ build_number }}
  string: {{ cuda_tag }}_{{ python_tag }}_{{ build_number }}
  skip: true  # [torchvision_version != "0.2.2" or pytorch_version != "1.0.1"]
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
    # The last wheel of this release.
    - WHEEL_VERSION={{ torchvision_version }}.post3
    - WHEEL_SHA256=4911188843c10a2c66e8f3d0c3989647e626a7a75b8387e2dbbb3e5aa96887ad
    - MACGPU_PIP_ENVIRONMENT
    - MACGPU_SOURCES

requirements:
  run:
    - python {{ python }}.*
    - pytorch-cuda-mac {{ pytorch_version }} {{ cuda_tag }}_*
    - numpy >=1.11
    # It imports PILLOW_VERSION, which Pillow 7.0 removed.
    - pillow >=5,<7
    - six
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
