# An empty package. Add-ons depend on the name torchvision, and conda has no other way to say "provides".
{% set build_number = 0 %}

package:
  name: torchvision
  version: "{{ torchvision_version }}"

build:
  number: {{ build_number }}
  # torchvision-cuda-mac admits only a build of this name whose string starts so.
  string: macgpu_{{ build_number }}
{% if torchvision_version | lower == "none" %}
  skip: true
{% endif %}

requirements:
  run:
    - torchvision-cuda-mac =={{ torchvision_version }}

test:
  commands:
    - ls "$PREFIX"/conda-meta/torchvision-cuda-mac-{{ torchvision_version }}-*.json

about:
  home: https://github.com/pytorch/vision
  license: BSD-3-Clause
  license_file: LICENSE
  summary: An empty alias of torchvision-cuda-mac, so that packages that need torchvision install on it

extra:
  recipe-maintainers:
    - macgpu
