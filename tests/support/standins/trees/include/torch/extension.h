// What the example extension uses of PyTorch's headers. The real ones need Apple's SDK.
namespace std {
struct invalid_argument { invalid_argument(const char*) {} };
struct runtime_error { runtime_error(const char*) {} };
}
namespace at {
struct Tensor {
  bool is_cuda() const { return true; }
  bool is_same_size(const Tensor&) const { return true; }
  Tensor contiguous() const { return *this; }
  Tensor clone() const { return *this; }
  long long numel() const { return 0; }
  template <typename T> T* data() const { return nullptr; }
};
}
struct Module { template <typename F> void def(const char*, F) {} };
#define DEFINE_MODULE(name, variable) extern "C" void PyInit_##name(Module variable)
#define PYBIND11_MODULE(name, variable) DEFINE_MODULE(name, variable)
