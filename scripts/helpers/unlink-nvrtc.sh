#!/bin/sh
# Undo link-nvrtc.sh.

link="$PREFIX/lib/libnvrtc-builtins.dylib"
[ ! -L "$link" ] || rm "$link"

exit 0
