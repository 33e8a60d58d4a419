# PyTorch's build in small: a static library, a CPU library, and a GPU library that links the CPU library.
cmake_minimum_required(VERSION 3.5)

# CMake runs on Linux, and the stand-in compiler cannot build CMake's probes, so their answers are given.
set(CMAKE_SYSTEM_NAME Darwin)
set(CMAKE_CXX_COMPILER_ID AppleClang)
set(CMAKE_CXX_COMPILER_ID_RUN ON)
set(CMAKE_CXX_COMPILER_FORCED ON)
project(torch CXX)
set(CMAKE_CROSSCOMPILING OFF)
set(CMAKE_SIZEOF_VOID_P 8)

# This is PyTorch's own FindCUDA, from the official wheel.
list(APPEND CMAKE_MODULE_PATH ${PROJECT_SOURCE_DIR}/cmake/Modules_CUDA_fix)
set(CUDA_USE_STATIC_CUDA_RUNTIME OFF CACHE BOOL "")
find_package(CUDA REQUIRED)
cuda_select_nvcc_arch_flags(CUDA_NVCC_FLAGS ${TORCH_CUDA_ARCH_LIST})
separate_arguments(TORCH_NVCC_FLAGS)
list(APPEND CUDA_NVCC_FLAGS ${TORCH_NVCC_FLAGS})

include_directories(${PROJECT_SOURCE_DIR} ${PYTHON_INCLUDE_DIR})
add_compile_options(-Werror=format)
file(GLOB_RECURSE host_files aten/*.cpp torch/*.cpp)
file(GLOB_RECURSE kernels aten/*.cu)

add_library(c10 STATIC c10/Allocator.cpp)
add_library(torch_cpu SHARED ${host_files})
target_link_libraries(torch_cpu c10)
cuda_add_library(torch_cuda SHARED ${kernels})
target_link_libraries(torch_cuda torch_cpu)
if(LINK_DRIVER)
  target_link_libraries(torch_cuda ${CUDA_TOOLKIT_ROOT_DIR}/lib/libcuda.dylib)
endif()
