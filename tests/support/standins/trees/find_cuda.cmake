# Runs PyTorch's own search for CUDA and cuDNN, and writes what it found into the file `found`.
cmake_minimum_required(VERSION 3.5)
project(probe NONE)
set(CMAKE_SIZEOF_VOID_P 8)
set(CMAKE_FIND_LIBRARY_SUFFIXES .dylib .a)
# No compiler is enabled, so the one program that upstream runs, to print cuda.h's version, is answered here.
macro(try_run)
  set(compile_result ON)
  set(cuda_version_from_header 10.0)
endmacro()
include(torch/share/cmake/Caffe2/public/utils.cmake)
include(torch/share/cmake/Caffe2/public/cuda.cmake)
foreach(name
    CUDA_VERSION CUDA_NVCC_EXECUTABLE CUDA_HOST_COMPILER CUDA_INCLUDE_DIRS CUDA_NVCC_FLAGS CUDNN_VERSION
    CUDA_LIBRARIES CUDA_CUBLAS_LIBRARIES CUDA_CUFFT_LIBRARIES CUDA_curand_LIBRARY CUDA_cusparse_LIBRARY
    CUDA_NVRTC_LIB)
  file(APPEND ${CMAKE_BINARY_DIR}/found "${name}=${${name}}\n")
endforeach()
