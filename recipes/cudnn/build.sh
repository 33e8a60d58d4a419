#!/bin/bash
# shellcheck disable=SC2154  # conda-build sets the variant's keys.
set -euo pipefail

if [ -n "${HOLDS_CUDNN:-}" ]; then
  # conda-build's own Python is enough to copy two files, and saves solving for a build environment.
  PYTHONPATH="$RECIPE_DIR/shared" "$SYS_PYTHON" -B "$RECIPE_DIR/repackage.py" package --prefix "$PREFIX" \
    --cuda "$cuda_version" --cudnn "$cudnn_version" --license-file LICENSE-cuDNN.txt
else
  mkdir -p "$PREFIX/bin"
  sed "s/@CUDA_VERSION@/$cuda_version/" "$RECIPE_DIR/external-notice.sh" >"$PREFIX/bin/.$PKG_NAME-post-link.sh"
fi
