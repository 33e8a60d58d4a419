#!/bin/bash
# shellcheck disable=SC2154  # conda-build sets the variant's keys.
set -euo pipefail

# conda-build's own Python runs the helpers: solving for another would take longer than the build.
helper() { "$SYS_PYTHON" -B "$RECIPE_DIR/shared/$1" "${@:2}"; }

helper wheel_fetch.py "$WHEEL_NAME==$WHEEL_VERSION" --sha256 "$WHEEL_SHA256" --python "$PY_VER" --dest .
# pip must know it by every name, or a package that needs another name brings a second build over it.
helper wheel_install.py ./*.whl --prefix "$PREFIX" --python "$PY_VER" \
    --name tensorflow --name tensorflow-gpu --name tensorflow-cpu
helper gpu_pins.py "$PKG_NAME" --prefix "$PREFIX"
# The main library links CUDA and cuDNN, and opens CUPTI when a run is traced.
helper relink.py "$PREFIX" --prefix "$PREFIX" --cuda "$cuda_version" --opens-cuda _pywrap_tensorflow_internal.so
