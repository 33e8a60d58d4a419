#!/bin/sh
# Only a notice. The package works without this script, which pixi does not run.

case $PKG_VERSION in
  *.*.*) cuda=${PKG_VERSION%.*} ;; # The full build.
  *) cuda=$PKG_VERSION ;;
esac
runtime="libcudart.$cuda.dylib"
toolkit="/Developer/NVIDIA/CUDA-$cuda"

# The first series of CUDA drivers that runs this toolkit.
case $cuda in
  9.0 | 9.1) series=387 ;;
  9.2) series=396 ;;
  10.0) series=410 ;;
  10.*) series=418 ;;
  *) series=0 ;;
esac

driver_version() {
  plist=/Library/Frameworks/CUDA.framework/Versions/A/Resources/Info.plist
  { plutil -convert xml1 -o - "$plist" || cat "$plist"; } 2>/dev/null |
    sed -n '/<key>CFBundleVersion</{n;s/.*<string>\([0-9][0-9.]*\).*/\1/p;}'
}

# The frameworks of this environment, or both if the client has not yet unpacked them.
frameworks() {
  found=
  for folder in "$PREFIX"/lib/python*/site-packages; do
    [ ! -d "$folder/torch" ] || found="$found pytorch-cuda-mac"
    [ ! -d "$folder/tensorflow" ] || found="$found tensorflow-gpu-mac"
    [ -z "$found" ] || break
  done
  echo "${found:-pytorch-cuda-mac tensorflow-gpu-mac}"
}

{
  if [ "$cuda" = "$PKG_VERSION" ] && [ ! -e "$toolkit/lib/$runtime" ] && [ ! -e "/usr/local/cuda/lib/$runtime" ]; then
    echo "cudatoolkit-mac: the CUDA $cuda toolkit is not in $toolkit."
    echo "  Install it from https://developer.nvidia.com/cuda-toolkit-archive before you import a framework."
    for other in /Developer/NVIDIA/CUDA-*/lib/libcudart.dylib; do
      [ -e "$other" ] || continue
      other=${other%/lib/*}
      echo "  Or install the build for CUDA ${other##*-}, which this Mac has, if the channel offers one:"
      for framework in $(frameworks); do
        echo "    conda create -n ${framework%%-*}-cuda${other##*-} -c macgpu -c conda-forge $framework cudatoolkit-mac=${other##*-}"
      done
    done
  fi
  driver=$(driver_version)
  if [ ! -e /usr/local/cuda/lib/libcuda.dylib ]; then
    echo "cudatoolkit-mac: the CUDA driver is not installed (there is no /usr/local/cuda/lib/libcuda.dylib)."
    echo "  Install NVIDIA's web driver, and then its CUDA driver. macgpu-doctor names the versions."
  elif [ -n "$driver" ] && [ "${driver%%.*}" -lt "$series" ]; then
    echo "cudatoolkit-mac: this Mac's CUDA driver, $driver, is too old for CUDA $cuda."
    echo "  Install NVIDIA's CUDA driver 418.163 before you import a framework."
  fi
} >>"$PREFIX/.messages.txt"

exit 0
