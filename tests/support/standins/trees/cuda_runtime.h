// What the stand-in nvcc includes first. Each object records the architectures that it was compiled for.
#define __global__
#define __device__
#define __shared__
#define __forceinline__ inline
#define __align__(bytes) __attribute__((aligned(bytes)))

__attribute__((used)) static const char architectures[] = ARCHITECTURES;

#if __CUDA_ARCH__ >= 320
inline float __ldg(const float* address) { return *address; }
#endif

// What the example extension's kernel uses.
static const struct { unsigned x; } blockIdx = {0}, threadIdx = {0}, blockDim = {1}, gridDim = {1};
enum cudaError_t { cudaSuccess };
extern "C" cudaError_t cudaGetLastError();
extern "C" const char* cudaGetErrorString(cudaError_t);
