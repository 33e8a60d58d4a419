#!/bin/sh
# Only a notice: CUDA can as well be installed after the environment.

runtime="libcudart.$PKG_VERSION.dylib"
toolkit="/Developer/NVIDIA/CUDA-$PKG_VERSION"

# Those of this environment, or both where the client has not yet unpacked them.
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
  if [ ! -e "$toolkit/lib/$runtime" ] && [ ! -e "/usr/local/cuda/lib/$runtime" ]; then
    echo "cudatoolkit-mac: the CUDA $PKG_VERSION toolkit is not in $toolkit."
    echo "  Install it from https://developer.nvidia.com/cuda-toolkit-archive before you import a framework."
    for other in /Developer/NVIDIA/CUDA-*/lib/libcudart.dylib; do
      [ -e "$other" ] || continue
      other=${other%/lib/*}
      echo "  Or take the build for CUDA ${other##*-}, which this Mac has. macgpu-doctor says if there is one."
      for framework in $(frameworks); do
        echo "    conda create -n ${framework%%-*}-cuda${other##*-} -c macgpu -c conda-forge $framework cudatoolkit-mac=${other##*-}"
      done
    done
  fi
  if [ ! -e /usr/local/cuda/lib/libcuda.dylib ]; then
    echo "cudatoolkit-mac: the CUDA driver is not installed (there is no /usr/local/cuda/lib/libcuda.dylib)."
    echo "  Install NVIDIA's web driver, and then its CUDA driver. macgpu-doctor names the versions."
  fi
} >>"$PREFIX/.messages.txt"

exit 0
