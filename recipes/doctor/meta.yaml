{% set build_number = 0 %}

package:
  name: macgpu-doctor
  version: "0.2.0"

build:
  number: {{ build_number }}
  string: py_{{ build_number }}
  noarch: python
  entry_points:
    - macgpu-doctor = macgpu_doctor.cli:main

requirements:
  run:
    - python >=2.7,!=3.0.*,!=3.1.*,!=3.2.*,!=3.3.*,!=3.4.*,!=3.5.*

test:
  imports:
    - macgpu_doctor.command
    - macgpu_doctor.explain.command
    - macgpu_doctor.install.command
    - macgpu_doctor.smoke.command
  commands:
    - macgpu-doctor --version
    - python -c "from macgpu_doctor.stacks import bundled_stacks; assert len(bundled_stacks()) > 1"

about:
  license: BSD-3-Clause
  license_file: LICENSE
  summary: Checks a High Sierra Mac for CUDA, installs a GPU environment, and explains failure logs
  description: |
    `macgpu-doctor` lists what a Mac still needs, and `macgpu-doctor install ADDRESS` installs an
    environment from a channel. `macgpu-doctor explain LOG` names the cause of a failure, and
    `macgpu-doctor smoke` runs each installed framework on the GPU.

extra:
  recipe-maintainers:
    - macgpu
