#include <torch/extension.h>

const char* launch_axpy(float a, const float* x, float* y, long long count);

// Returns a * x + y, for two float32 tensors of one shape on the current GPU.
at::Tensor axpy(float a, const at::Tensor& x, const at::Tensor& y) {
  if (!x.is_cuda() || !y.is_cuda() || !x.is_same_size(y)) {
    throw std::invalid_argument("x and y must be CUDA tensors of the same shape.");
  }
  const at::Tensor input = x.contiguous();
  at::Tensor result = y.contiguous().clone();
  if (const char* error = launch_axpy(a, input.data<float>(), result.data<float>(), result.numel())) {
    throw std::runtime_error(error);
  }
  return result;
}

PYBIND11_MODULE(TORCH_EXTENSION_NAME, module) { module.def("axpy", &axpy); }
