#!/bin/bash
set -euo pipefail

# It is all plain source, so no Python is needed here: conda moves a noarch package's site-packages.
mkdir -p "$PREFIX/site-packages"
cp -RL "$RECIPE_DIR/macgpu_doctor" "$PREFIX/site-packages/macgpu_doctor"
find "$PREFIX/site-packages" -type f ! -name '*.py' ! -name stacks.json -delete
