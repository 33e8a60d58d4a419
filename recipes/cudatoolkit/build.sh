#!/bin/bash
# shellcheck disable=SC2154  # conda-build sets the variant's keys.
set -euo pipefail

if [ -n "${HOLDS_TOOLKIT:-}" ]; then
  # conda-build's own Python is enough to copy files, and saves solving for a build environment.
  PATH="$BUILD_PREFIX/bin:$PATH" PYTHONPATH="$RECIPE_DIR/shared" \
    "$SYS_PYTHON" -B "$RECIPE_DIR/repackage_toolkit.py" package --prefix "$PREFIX" --cuda "$cuda_version" \
    --license-file LICENSE-CUDA.txt
fi
