#!/bin/bash
# shellcheck disable=SC2154  # conda-build sets the variant's keys.
set -euo pipefail

# conda-build's own Python starts on any machine, so off a Mac the preflight can still say what it needs.
PYTHONPATH="$RECIPE_DIR/shared" "$SYS_PYTHON" -B "$RECIPE_DIR/build_pytorch.py" --cuda "$cuda_version" \
  --cudnn "$cudnn_version" --architectures "$cuda_architectures" --xcode "$xcode_min" "$xcode_max"
