#!/bin/sh
# Remove the link that link-nvrtc.sh made. Any other file of that name belongs to cudatoolkit-mac or the user.

link="$PREFIX/lib/libnvrtc-builtins.dylib"
case "$(readlink "$link")" in
  /Developer/NVIDIA/*) rm "$link" ;;
esac

exit 0
