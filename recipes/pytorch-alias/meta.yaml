# An empty package. Add-ons depend on the name pytorch, and conda has no other way to say "provides".
{% set build_number = 0 %}

package:
  name: pytorch
  version: "{{ pytorch_version }}"

build:
  number: {{ build_number }}
  # pytorch-cuda-mac admits only a build of this name whose string starts so.
  string: macgpu_{{ build_number }}
{% if pytorch_version | lower == "none" %}
  skip: true
{% endif %}

requirements:
  run:
    - pytorch-cuda-mac =={{ pytorch_version }}

test:
  commands:
    - ls "$PREFIX"/conda-meta/pytorch-cuda-mac-{{ pytorch_version }}-*.json

about:
  home: https://pytorch.org
  license: BSD-3-Clause
  license_file: LICENSE
  summary: An empty alias of pytorch-cuda-mac, so that packages that need pytorch install on it

extra:
  recipe-maintainers:
    - macgpu
