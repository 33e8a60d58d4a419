#!/bin/bash
set -euo pipefail

# conda-build's own Python runs the helpers: solving for another would take longer than the build.
helper() { "$SYS_PYTHON" -B "$RECIPE_DIR/shared/$1" "${@:2}"; }

helper wheel_fetch.py "$WHEEL_NAME==$WHEEL_VERSION" --sha256 "$WHEEL_SHA256" --python "$PY_VER" --dest .
helper wheel_install.py ./*.whl --prefix "$PREFIX" --python "$PY_VER"
helper gpu_pins.py "$PKG_NAME" --prefix "$PREFIX"
cp "$PREFIX/lib/python$PY_VER/site-packages/torchvision-$WHEEL_VERSION.dist-info/LICENSE" LICENSE.txt
