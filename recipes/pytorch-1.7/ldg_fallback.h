// Included before every CUDA file. Compute capability 3.0 has no __ldg, a load through the read-only cache,
// and PyTorch no longer guards each use of it. A plain load gives the same value.
#pragma once

#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ < 320
template <typename T>
__device__ __forceinline__ T __ldg(const T* address) {
  return *address;
}
#endif
