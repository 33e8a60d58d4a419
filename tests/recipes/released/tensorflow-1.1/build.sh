#!/bin/bash
# shellcheck disable=SC2154  # conda-build sets the variant's keys.
set -euo pipefail

# conda-build's own Python runs the helpers: solving for another would take longer than the build.
helper() { "$SYS_PYTHON" -B "$RECIPE_DIR/$1" "${@:2}"; }

helper wheel_fetch.py "tensorflow-gpu==$PKG_VERSION" --sha256 "$WHEEL_SHA256" --python "$PY_VER" --dest .
helper wheel_install.py ./*.whl --prefix "$PREFIX" --python "$PY_VER"
# The main library links CUDA and cuDNN, and opens CUPTI when a run is traced.
helper relink.py "$PREFIX" --prefix "$PREFIX" --cuda "$cuda_version" --opens-cuda _pywrap_tensorflow_internal.so
