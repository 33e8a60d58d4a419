# An empty package. Add-ons depend on the name tensorflow, and conda has no other way to say "provides".
{% set build_number = 0 %}

package:
  name: tensorflow
  version: "{{ tensorflow_version }}"

build:
  number: {{ build_number }}
  # tensorflow-gpu-mac admits only a build of this name whose string starts so.
  string: macgpu_{{ build_number }}
{% if tensorflow_version | lower == "none" %}
  skip: true
{% endif %}

requirements:
  run:
    - tensorflow-gpu-mac =={{ tensorflow_version }}

test:
  commands:
    - ls "$PREFIX"/conda-meta/tensorflow-gpu-mac-{{ tensorflow_version }}-*.json

about:
  home: https://www.tensorflow.org
  license: BSD-3-Clause
  license_file: LICENSE
  summary: An empty alias of tensorflow-gpu-mac, so that packages that need tensorflow install on it

extra:
  recipe-maintainers:
    - macgpu
