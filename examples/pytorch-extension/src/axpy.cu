__global__ void axpy_kernel(float a, const float* x, float* y, long long count) {
  for (long long i = blockIdx.x * blockDim.x + threadIdx.x; i < count; i += blockDim.x * gridDim.x) {
    y[i] += a * x[i];
  }
}

// Returns CUDA's description of an error, or nullptr if the kernel was launched.
const char* launch_axpy(float a, const float* x, float* y, long long count) {
  axpy_kernel<<<64, 256>>>(a, x, y, count);
  const cudaError_t status = cudaGetLastError();
  return status == cudaSuccess ? nullptr : cudaGetErrorString(status);
}
