# Each case is a log, the codes that it must give, in order, and words that the first finding must say.
# The logs were written for these tests, in the wording of the programs that print them.

# Installing
- log: "ERROR: torch-1.2.0-cp37-cp37m-macosx_10_9_x86_64.whl is not a supported wheel on this platform.\npip 19.1 from /opt/x (python 3.6)"
  codes: [wheel-does-not-fit]
  says: ["for Python 3.7, and pip runs under 3.6"]
- log: tensorflow-2.4.0-cp38-cp38-macosx_10_14_x86_64.whl is not a supported wheel on this platform.
  codes: [wheel-does-not-fit]
  says: ["1. The wheel is tagged macosx_10_14_x86_64", "2. The wheel is for Python 3.8"]
- log: torch-1.0.1-cp36-cp36m-manylinux1_x86_64.whl is not a supported wheel on this platform.
  codes: [wheel-does-not-fit]
  says: ["for manylinux1_x86_64, not for macOS"]
- log: "ResolvePackageNotFound:\n  - scipy=1.2\n  - cudnn=7.6"
  codes: [no-official-mac-package]
  says: [no cudnn]
- log: "ERROR: No matching distribution found for tensorflow-gpu==1.12"
  codes: [no-official-mac-package]
  says: [conda install -c macgpu tensorflow-gpu-mac=1.12.0 cudatoolkit-mac=10.0]
- log: "UnsatisfiableError:\n  - cudatoolkit-mac -> __osx[version='>=10.13,<10.14']"
  codes: [not-high-sierra]
- log: "CondaHTTPError: HTTP 403 FORBIDDEN for url <https://mac.example/t/s3cret/macgpu/osx-64/repodata.json>"
  codes: [channel-refuses-login]
  says: ["/t/***/macgpu"]
- log: |
    File "/m/site-packages/conda_build/render.py", line 1, in x
    DependencyNeedsBuildingError: nothing provides requested cudnn-mac 7.4.2.*
  codes: [package-not-in-channel]
  says: ["cannot find cudnn-mac", "1. The channel does not hold the package"]
- log: Mac OS X version 10.13.6 (17G8030) is not supported with this package.
  codes: [web-driver-for-other-build]
  says: [387.10.10.10.40.130]
- log: Mac OS X version 10.13.6 (17G66) is not supported with this package.
  codes: [web-driver-for-other-build]
  says: [Update to macOS build 17G14042]
- log: "installer: Package name is NVIDIA Web Driver\ninstaller: Certificate used to sign package is not trusted."
  codes: [installer-certificate]
- log: |
    fatal: unable to access 'https://git.example/eigen/': SSL certificate problem: certificate has expired
    fatal: clone of 'https://git.example/eigen' into submodule path '/w/pytorch/third_party/eigen' failed
  codes: [old-root-certificates]
- log: "xcode-select: error: invalid argument '—'"
  codes: [dash-for-hyphens]

# Compilers
- log: |
    Cuda compilation tools, release 8.0, V8.0.61
    nvcc fatal : The version (‘90100’) of the host compiler (‘Apple clang’) is not supported
    make: *** [deviceQuery.o] Error 1
    PackagesNotFoundError: The following packages are not available from current channels:

      • cudatoolkit=8.0
    torch.cuda.is_available()
    False
  codes: [xcode-too-new, no-official-mac-package, gpu-not-visible]
  says: ["nvcc 8.0 refuses Apple LLVM 9.1 (Xcode 9.3 or 9.4)", Xcode 8.2.1 or older, use CUDA 10.0]
- log: "-- Caffe2: CUDA detected: 10.0\nnvcc fatal   : The version ('10.0') of the host compiler ('Apple clang') is not supported"
  codes: [xcode-too-new]
  says: ["nvcc 10.0 refuses Apple LLVM 10.0 (Xcode 10.0 or 10.1)", Xcode 9.4.1 or older]
- log: "TF_CUDA_VERSION=9.2\nnvcc fatal   : The version ('100000') of the host compiler ('Apple clang') is not supported"
  codes: [xcode-too-new]
  says: [Apple LLVM 10.0, that limit is unconfirmed]
- log: "CUDA Version 10.0.130\nnvcc fatal   : The version ('90000') of the host compiler ('Apple clang') is not supported"
  codes: [xcode-too-new]
  says: ["Xcode 9.0, 9.1 or 9.2", that of an older toolkit]
- log: "nvcc fatal   : The version ('70002') of the host compiler ('Apple clang') is not supported"
  codes: [xcode-too-new]
  says: [Apple LLVM 7.0.2 (Xcode 7)]
- log: |
    -- The C compiler is /usr/local/opt/ccache/libexec/gcc
    nvcc fatal   : GNU C/C++ compiler is no longer supported as a host compiler on Mac OS X.
  codes: [compiler-not-apple]
  says: [ccache, CUDAHOSTCXX=/usr/bin/clang]
- log: "/Developer/NVIDIA/CUDA-9.1/bin/nvcc -c a.cu\nnvcc fatal   : Unsupported gpu architecture 'compute_20'"
  codes: [unknown-gpu-architecture]
  says: [nvcc 9.1 does not know compute capability 2.0, CUDA 9.0 dropped]
- log: "CUDA Version 10.0\nnvcc fatal   : Value 'sm_75' is not defined for option 'gpu-architecture'"
  codes: [unknown-gpu-architecture]
  says: ["another, older one"]
- log: "xcrun: error: SDK \"macosx10.13\" cannot be located"
  codes: [xcode-not-selected]
- log: "$ cd pytorch && make\nxcrun: error: invalid active developer path (/Library/Developer/CommandLineTools)"
  codes: [developer-tools-missing]
- log: |
    xcode-select: error: tool 'xcodebuild' requires Xcode, but active developer directory '/L' is a command line tools instance
    nvcc fatal   : Unsupported gpu architecture 'compute_61'
  codes: [unknown-gpu-architecture]
- log: "[ 93%] Linking CXX shared library libtorch.dylib\nclang: error: unsupported option '-fopenmp'"
  codes: [openmp-flag]
  says: [-DUSE_OPENMP=OFF]
- log: "building 'torch._C' extension\nld: library not found for -lomp\nclang: error: linker command failed"
  codes: [openmp-library]
  says: [(-lomp), -DUSE_OPENMP=OFF]
- log: 'error: $MACOSX_DEPLOYMENT_TARGET mismatch: now "10.6" but "10.12" during configure'
  codes: [deployment-target-mismatch]
  says: [MACOSX_DEPLOYMENT_TARGET=10.12]
- log: "torch/csrc/a.h:3:10: fatal error: 'cstdint' file not found"
  codes: [deployment-target-too-old]
- log: "torch/csrc/a.h:9:8: error: thread-local storage is not supported for the current target"
  codes: [deployment-target-too-old]
  says: [1. The Xcode is older than 8]
- log: "install_name_tool: changing install names or rpaths can't be redone for: a.so because larger updated load commands do not fit"
  codes: [no-header-room]
- log: 'error: install_name_tool: for: a option "-add_rpath /usr/local/cuda/lib" would duplicate path, file already has LC_RPATH'
  codes: [duplicate-rpath]
  says: [will not add /usr/local/cuda/lib]

# PyTorch's build
- log: "fatal: clone of 'https://git.example/n.git' into submodule path '/w/pytorch/third_party/nervanagpu' failed\nDid you run 'git submodule update --init'?"
  codes: [submodule-unreachable]
  says: [third_party/nervanagpu]
- log: "Could not find /w/third_party/gloo/CMakeLists.txt\nDid you run 'git submodule update --init'?"
  codes: [submodule-missing]
- log: "    assert os.getenv('PYTORCH_BUILD_NUMBER') is not None\nAssertionError"
  codes: [build-number-unset]
- log: "    assert os.path.dirname(real_cudnn_library) == real_cudnn_lib_dir, (\nAssertionError"
  codes: [cudnn-linked]
- log: "File \"/w/pytorch/cwrap_parser.py\"\nTypeError: load() missing 1 required positional argument: 'Loader'"
  codes: [pyyaml-too-new]
- log: "CMake Error at /w/pytorch/third_party/a/CMakeLists.txt:1:\n  Compatibility with CMake < 3.5 has been removed from CMake."
  codes: [cmake-too-new]
- log: "a.cpp:4:10: fatal error: 'mkl.h' file not found"
  codes: [mkl-headers-missing]
- log: "CMake Error at cmake/Modules/FindMKL.cmake:301 (MESSAGE):\n  MKL library not found.  Please specify library location"
  codes: [mkl-not-found]
- log: "-- MKL library not found\n-- Configuring done"
- log: "/Users/u/pytorch/build/caffe2/proto/caffe2.pb.h:17:2: error: This file was generated by an older version of protoc which is"
  codes: [protobuf-headers-mixed]
  says: [brew unlink protobuf]
- log: "chat/message.pb.h:12:2: error: This file was generated by a newer version of protoc which is"
- log: "ninja: error: '/w/pytorch/libonnx.a', needed by 'libcaffe2.dylib', missing and no known rule to make it"
  codes: [ninja-in-use]
- log: "Undefined symbols for architecture x86_64:\n  \"__cvtu32_mask16\", referenced from:"
  codes: [avx512-unsupported]
- log: 'reduce.cu(40): error: identifier "__shfl_down" is undefined'
  codes: [intrinsic-needs-newer-gpu]
  says: ["__shfl_down, which needs compute capability 3.0"]
- log: "Undefined symbols for architecture x86_64:\n  \"long* at::Tensor::data_ptr<long>() const\", referenced from:"
  codes: [long-is-not-int64]
- log: "torch/a.cpp:9:5: error: format specifies type 'long' but the argument has type 'int64_t' (aka 'long long')"
  codes: [long-is-not-int64]
- log: |
    BFloat16.h(53): warning: calling a __host__ function from a __host__ __device__ function is not allowed
    CUDALoops.cuh(145): error: identifier "std::__1::tuple< ::thrust::complex<float> > ::tuple<(bool)1, void> " is undefined in device code
    ninja: build stopped: subcommand failed.
  codes: [libcxx-in-device-code]
  says: ["std::tuple", not master, "line 2:"]
- log: "-- Detected CUDA at /usr/local/cuda\n-- Not using cuDNN\nFinished processing dependencies for torch"
  codes: [built-without-cuda]
  says: [did not find cuDNN]
- log: "export TORCH_CUDA_ARCH_LIST=\"7.5\"\ncd /Users/a/pytorch"
  codes: [architecture-has-no-driver]

# TensorFlow's build
- log: Cannot find bazel. Please install bazel.
  codes: [bazel-missing]
- log: "ERROR: Config value cuda is not defined in any .rc file"
  codes: [bazel-version]
- log: "ERROR: /w/WORKSPACE:3:1: name 'http_archive' is not defined"
  codes: [bazel-version]
- log: "ERROR: No default_toolchain found for cpu 'darwin'. Valid cpus are: [k8]"
  codes: [bazel-toolchain-version]
- log: "ERROR: Inconsistent crosstool configuration; no toolchain corresponding to 'local_darwin' found"
  codes: [clang-as-cuda-compiler]
- log: "ERROR: Config value nonccl is not defined in any .rc file"
  codes: [bazel-config-unknown]
- log: >-
    ERROR: /w/tensorflow/BUILD:1:1: Error downloading [https://a.example/i.tar.gz] to /b/external/icu/i.tar.gz: Checksum was
    86b85fbf1b251d7a658de86ce5a0c8f34151027cc60b01e1b76f167379acf181 but wanted
    e15ffd84606323cbad5515bf9ecdf8061cc3bf80fb883b9e6aa162e485aa9761
  codes: [bazel-checksum]
  says: [third_party/icu/workspace.bzl]
- log: "tensorflow: Error downloading [https://a.example/z.tar.gz] to /b/external/zlib/z.tar.gz: PKIX path building failed"
  codes: [bazel-certificate]
- log: "tensorflow: Error downloading [https://a.example/fd68.tar.gz] to /b/external/eigen/fd68.tar.gz: GET returned 404"
  codes: [bazel-download]
  says: [Find fd68.tar.gz, MACGPU_BAZEL_DISTDIR]
- log: "ERROR: Executing genrule //tensorflow:api failed\nModuleNotFoundError: No module named 'keras_applications'"
  codes: [build-module-missing]
- log: "ERROR: C++ compilation of rule '//tensorflow:a' failed\nenv: python: No such file or directory"
  codes: [python-not-on-path]
- log: "concat_lib_gpu_impl.cu.cc(72): error: specified alignment (16) is different from alignment (8) specified on a previous declaration"
  codes: [shared-memory-alignment]
- log: "variant.h(152): error: defaulted default constructor cannot be constexpr"
  codes: [variant-constexpr]
- log: "nccl_ops.cc:20:10: fatal error: 'third_party/nccl/nccl.h' file not found"
  codes: [nccl-on-macos]
- log: "NotFoundError: dlopen(/Users/a/_nccl_ops.so, 6): Symbol not found: _ncclBcast"
  codes: [nccl-on-macos]
- log: "absl/strings/string_view.h(496): error: constexpr function return is non-constant"
  codes: [debug-build]
- log: "bfloat16.cc:608:8: error: no matching function for call to object of type '(lambda)'"
  codes: [numpy-too-new-to-build]
- log: 'gpu_device_functions.h(142): error: identifier "__nvvm_read_ptx_sreg_laneid" is undefined'
  codes: [release-needs-patches]

# NVIDIA's libraries
- log: "Cuda Configuration Error: Cannot find cuda library libcusolver.10.2.dylib"
  codes: [cuda-library-renamed]
  says: [libcusolver.10.dylib]
- log: "Cuda Configuration Error: Cannot find cuda library libcudart.9.0.dylib"
  codes: [toolkit-not-found]
  says: [/Developer/NVIDIA/CUDA-9.0/bin]
- log: "Could not find any libcudart.10*.dylib in any subdirectory:"
  codes: [toolkit-not-found]
- log: "-bash: nvcc: command not found"
  codes: [toolkit-not-found]
- log: "Invalid path to cuDNN 7 toolkit. None of the following files can be found:"
  codes: [cudnn-not-found]
- log: "CUDA Version 9.2.148\nImportError: dlopen(/a/torch/_C.so, 9): Library not loaded: @rpath/libcurand.10.0.dylib"
  codes: [cuda-library-not-loaded]
  says: ["1. The package was built for CUDA 10.0, and the log shows CUDA 9.2", 2. The library is installed]
- log: "CUDA Version 10.1.243\nOSError: dlopen(/a/b.dylib, 10): Library not loaded: @rpath/libcublas.10.dylib"
  codes: [cuda-library-not-loaded]
  says: [1. The library is installed]
- log: "ERROR: Executing genrule //tensorflow/cc:ops failed\ndyld: Library not loaded: @rpath/libcudart.10.0.dylib\nAbort trap: 6"
  codes: [cuda-library-not-loaded]
  says: [--host_linkopt, "line 2:"]
- log: "dyld: Library not loaded: /Developer/NVIDIA/CUDA-8.0/lib/libcufft.8.0.dylib"
  codes: [cuda-library-not-loaded]
  says: ["dylib. The package was built for CUDA 8.0, which is not installed"]
- log: "Could not load dynamic library 'libcupti.10.0.dylib'; dlerror: dlopen(libcupti.10.0.dylib, 6): image not found"
  codes: [cuda-library-not-loaded]
  says: [/usr/local/cuda/extras/CUPTI/lib]
- log: "dyld: warning, LC_RPATH ../cuda/lib in /a/b.so being ignored in restricted program because it is a relative path"
  codes: [relative-rpath-ignored]
- log: "ImportError: dlopen(/a/b.so, 6): Library not loaded: @rpath/libcudnn.6.dylib\n  Referenced from: /a/b.so\n$ ls\nlibcudnn.7.dylib"
  codes: [cudnn-not-loaded]
  says: ["cuDNN 6 is not installed: the log shows cuDNN 7"]
- log: "Couldn't open CUDA library libcuda.1.dylib. LD_LIBRARY_PATH:\nfailed call to cuInit: CUDA_ERROR_NO_DEVICE"
  codes: [libcuda-link-missing]
- log: "ImportError: dlopen(/a/b.so, 10): Library not loaded: /usr/local/cuda/lib/libcuda.dylib"
  codes: [cuda-driver-not-installed]
- log: |
    ImportError: dlopen(/e/torch/_nvrtc.so, 2): Library not loaded: /usr/local/cuda/lib/libcuda.dylib
    AssertionError: Found no NVIDIA driver on your system.
  codes: [cuda-driver-not-installed]
- log: "successfully opened CUDA library libcublas.8.0.dylib locally\n[1]    77 segmentation fault  python"
  codes: [crash-while-loading-cuda]
  says: ["the next library, cuDNN"]
- log: "Symbol not found: _cudnnSetConvolutionGroupCount\n  Referenced from: /a/b.dylib\n  Expected in: /usr/local/cuda/lib/libcudnn.7.dylib"
  codes: [cuda-symbol-missing]
  says: [libcudnn.7.dylib lacks cudnnSetConvolutionGroupCount]
- log: "Symbol not found: _cudaGetDevice\n  Referenced from: /a/_C.so\n  Expected in: flat namespace"
  codes: [cuda-symbol-missing]
  says: [No loaded library has cudaGetDevice]
- log: "RuntimeError: cuDNN version incompatibility: PyTorch was compiled against 7402 but linked against 7301"
  codes: [cudnn-version-mismatch]
  says: [Replace cuDNN 7.3.1 with 7.4]
- log: |
    could not create cudnn handle: CUDNN_STATUS_INTERNAL_ERROR
    Loaded runtime CuDNN library: 7.1.4 but source was compiled with: 7.5.0.
    Failed to get convolution algorithm. This is probably because cuDNN failed to initialize
  codes: [cudnn-version-mismatch]
  says: [Replace cuDNN 7.1.4 with 7.5]
- log: "RuntimeError: couldn't find libcudart. Make sure CUDA libraries are installed in a default location"
  codes: [cudart-not-linked]
- log: "Symbol not found: ___cudaRegisterLinkedBinary_41_tmpxft_kernel_cpp1_ii\n  Referenced from: /a/torch/_ext.so"
- log: "CMake Error: Could not find nvcc executable in path specified by CUDAToolkit_ROOT=/usr/local/cuda"
  codes: [toolkit-not-found]
  says: [cannot find nvcc]

# Importing
- log: |
    File "tensorflow/python/pywrap_tensorflow.py", line 25, in <module>
      from tensorflow.python.platform import self_check
    ImportError: No module named platform
  codes: [imported-from-source-tree]
- log: "ImportError: Could not import tensorflow. Do not import tensorflow from its source directory; change directory"
  codes: [imported-from-source-tree]
- log: "File \"/e/site-packages/torch/__init__.py\", line 84\nModuleNotFoundError: No module named 'torch._C'"
  codes: [imported-from-source-tree]
  says: [1. The installed package lacks]
- log: "ImportError: dlopen(/e/tensorflow/a.so, 6): Library not loaded: /usr/local/lib/libgomp.1.dylib"
  codes: [builders-library-missing]
  says: [brew install gcc]
- log: "Library not loaded: /usr/local/opt/gflags/lib/libgflags.2.2.dylib\n  Referenced from: /e/torch/lib/libc10.dylib"
  codes: [builders-library-missing]
  says: [brew install gflags]
- log: "ImportError: dlopen(/e/torch/_C.so, 9): Library not loaded: @rpath/libmkl_intel_lp64.dylib"
  codes: [conda-library-missing]
  says: [conda install mkl=2019]
- log: "dlopen(/e/torch/_C.so, 9): Symbol not found: __ZNSt7__cxx1112basic_stringIcSt11char_traitsIcESaIcEE9_M_appendEPKcm"
  codes: [built-with-gcc]
- log: "dlopen(/e/torch/_C.so, 9): Symbol not found: __ZTVSt15basic_stringbufIcSt11char_traitsIcESaIcEE"
  codes: [built-with-gcc]
- log: "Symbol not found: ____chkstk_darwin\n  Referenced from: /e/tensorflow/a.so (which was built for Mac OS X 10.15)"
  codes: [built-for-newer-macos]
  says: [macOS 10.15]
- log: "F cpu_feature_guard.cc:37] The TensorFlow library was compiled to use AVX2 instructions, but these aren't available on your machine."
  codes: [illegal-instruction]
  says: [AVX2 instructions]
- log: "[1]    4711 illegal hardware instruction  python train.py"
  codes: [illegal-instruction]
- log: ">>> import tensorflow\nRuntimeError: module compiled against API version 0xd but this version of numpy is 0xc"
  codes: [numpy-too-old]
- log: "ImportError: cannot import name 'PILLOW_VERSION' from 'PIL' (/e/python3.6/PIL/__init__.py)"
  codes: [pillow-too-new]
- log: "WARNING:tensorflow:Entity could not be transformed: AttributeError: module 'gast' has no attribute 'Num'"
  codes: [gast-too-new]
- log: "File \"/e/python3.6/saving.py\"\n    model_config = json.loads(model_config.decode('utf-8'))\nAttributeError: 'str' object has no attribute 'decode'"
  codes: [h5py-too-new]
- log: "File \"/e/tensorflow/a_pb2.py\"\nTypeError: Descriptors cannot not be created directly."
  codes: [protobuf-too-new]
- log: |
    File "/e/absl/flags/_argument_parser.py", line 82, in <module>
      class ArgumentParser(Generic[_T], metaclass=_ArgumentParserCache):
    TypeError: metaclass conflict: the metaclass of a derived class must be a subclass (tensorflow)
  codes: [absl-too-new]

# Running
- log: "AttributeError: module 'torch._C' has no attribute '_cuda_setDevice'"
  codes: [cpu-only-build]
- log: "AssertionError: The NVIDIA driver on your system is too old (found version 9020)."
  codes: [cuda-driver-unusable]
  says: [CUDA up to 9.2, "418.163"]
- log: "cudaGetDeviceCount returned 35\n-> CUDA driver version is insufficient for CUDA runtime version"
  codes: [cuda-driver-unusable]
- log: "E cuda_driver.cc:300] failed call to cuInit: CUDA_ERROR_NO_DEVICE\nDevice mapping: no known devices."
  codes: [no-cuda-device]
- log: >-
    Ignoring visible gpu device (device: 0, name: GeForce GT 650M, pci bus id: 0000:01:00.0) with Cuda compute
    capability 3.0. The minimum required Cuda capability is 3.5.
  codes: [no-code-for-gpu]
  says: [no code for GeForce GT 650M, built for 3.5 and up]
- log: Ignoring gpu device with Cuda compute capability 1.2. The minimum required Cuda capability is 3.0.
  codes: [no-code-for-gpu]
  says: [There is no fix]
- log: |
    Found GPU0 GeForce GTX 680 which is of cuda capability 3.0.
    RuntimeError: CUDA error: no kernel image is available for execution on the device
  codes: [no-code-for-gpu]
- log: "Ignoring visible gpu device (device: 1) with Cuda multiprocessor count: 2. The minimum required count is 8."
  codes: [gpu-too-small]
  says: [TF_MIN_GPU_MULTIPROCESSOR_COUNT=2]
- log: |
    Found GPU0 GeForce GT 650M which is of cuda capability 3.0.
    RuntimeError: CUDA out of memory. Tried to allocate 20.00 MiB
  codes: [gpu-out-of-memory, old-gpu-warning]
- log: ">>> print(torch.cuda.is_available())\nFalse"
  codes: [gpu-not-visible]
  says: [1. The installed framework was built without CUDA]
- log: "totalMemory: 1.00GiB freeMemory: 31.5MiB\nfailed to create cublas handle: CUBLAS_STATUS_NOT_INITIALIZED"
  codes: [cudnn-cannot-start]
  says: [(31.5MiB was free)]
- log: "RuntimeError: No CUDA implementation of 'gesvd'. Install MAGMA and rebuild cutorch"
  codes: [magma-missing]

# Look-alikes, which are not taken for a fault of CUDA or of a framework
- log: "dyld: Library not loaded: /usr/local/opt/readline/lib/libreadline.7.dylib\n  Referenced from: /usr/local/bin/awk"
- log: "import torch\nLibrary not loaded: /usr/local/opt/openssl/lib/libssl.1.0.0.dylib\n  Referenced from: /e/_ssl.so"
- log: "dyld: Library not loaded: @rpath/libcurl.4.dylib"
- log: "dlopen(/e/torch/a.so, 2): Symbol not found: _curl_easy_init\n  Referenced from: /e/a.so\n  Expected in: /usr/lib/libcurl.4.dylib"
  codes: [symbol-not-found]
- log: "dlopen(/e/torch/_C.so, 2): Symbol not found: __ZNSt3__112basic_stringIcE6appendEPKc\n  Expected in: /usr/lib/libc++.1.dylib"
- log: "ImportError: dlopen(/e/tensorflow/a.so, 6): Symbol not found: _PyUnicode_X\nImportError: No module named _pywrap_tensorflow"
- log: "ModuleNotFoundError: No module named 'torch'"
- log: "ModuleNotFoundError: No module named 'torch._classes'"
- log: "ld: library not found for -lssl"
- log: "Fatal error: Index out of range\nIllegal instruction: 4"
- log: "successfully opened CUDA library libcufft.dylib locally\nsuccessfully opened CUDA library libcurand.dylib locally\nSegmentation fault: 11"
- log: "File \"/home/a/train.py\"\nImportError: libcudart.so.9.0: cannot open shared object file"
- log: "File \"/home/a/train.py\"\nRuntimeError: CUDA driver version is insufficient for CUDA runtime version"
- log: "OOM when allocating tensor with shape[9] and type float on /device:CPU:0 by allocator cpu"
- log: "-- Not using CUDA\ntorch/a.cpp:1:1: error: expected ';'"
- log: "NO_CUDA=1 python setup.py install\n-- Not using CUDA"
- log: "THCGeneral.cpp:9:1: warning: unused\n    case CUBLAS_STATUS_ALLOC_FAILED:\n  if (err == cudaErrorInsufficientDriver) {"
- log: "a.cuh(9): warning: calling a __host__ function(\"std::__1::min\") from a __host__ __device__ function is not allowed"
- log: "The TensorFlow library wasn't compiled to use AVX instructions, but these are available on your machine"
- log: "E cuda_driver.cc:300] failed call to cuInit: CUDA_ERROR_NO_DEVICE\nskipped  gpu          TensorFlow sees no GPU."
- log: "AttributeError: 'str' object has no attribute 'decode' in /e/python3.6/a.py"
- log: "export TORCH_CUDA_ARCH_LIST=\"7.0 6.1\"\ncd /Users/a/pytorch"
- log: "Couldn't open CUDA library libcuda.1.dylib. LD_LIBRARY_PATH:\nsuccessfully opened CUDA library libcuda.dylib locally"
- log: "The following packages are not available from current channels:\n  - six=9\nCurrent channels:\n  - file:///w/one-1.0-cuda100_0/out\n  - file:///w/cudnn-mac-7.4.2-0/out\n  - https://example.org/cudnn/osx-64"
- log: "The following packages are not available from current channels:\n  - one==1.0=cuda100_0"
- log: "ResolvePackageNotFound:\n  - six=9\nsee /w/cudatoolkit-mac-10.0-0.log"

# Other wordings
- log: "nvcc fatal   : Unsupported gpu architecture 'compute_'"
  codes: [unknown-gpu-architecture]
  says: [empty or misspelled]
- log: 'kernels/scan.cu(12): error: identifier "__ballot_sync" is undefined'
  codes: [toolkit-too-old]
  says: [CUDA 9.0 or later]
- log: "CMake Error at cuda.cmake:9 (message):\n  PyTorch requires CUDA 9.2 or above."
  codes: [toolkit-too-old]
  says: [CUDA 9.2 or later]
- log: "Cuda Configuration Error: CUDA version detected from nvcc (9.1.85) does not match TF_CUDA_VERSION (10.0)"
  codes: [toolkits-mixed]
  says: ["nvcc is from CUDA 9.1.85", "set up for CUDA 10.0"]
- log: "xcrun: error: unable to lookup item 'Path' in SDK 'macosx10.14'"
  codes: [xcode-not-selected]
- log: |
    xcode-select: error: tool 'xcodebuild' requires Xcode, but active developer directory '/Library/Developer/CommandLineTools' is a command line tools instance
    expr: syntax error
    nvcc -o bandwidthTest bandwidthTest.o
- log: "Undefined symbols for architecture x86_64:\n  \"_omp_get_num_threads\", referenced from:"
  codes: [openmp-flag]
- log: "c10/util/Lock.h:9:8: error: 'shared_timed_mutex' is unavailable: introduced in macOS 10.12\ntorch build failed"
  codes: [deployment-target-too-old]
  says: [needs macOS 10.12]
- log: "ld: library not found for \u2013lgomp"
  codes: [openmp-library]
- log: "ERROR: /Volumes/home/tf/BUILD:1:1: Linking failed\nld: library not found for -lnccl"
  codes: [nccl-on-macos]
- log: "ld: file not found: -lcufft.8.0"
  codes: [toolkit-not-found]
  says: ["1. Bazel 0.4.4", "2. The build cannot find -lcufft"]
- log: "make sure they are set and tested correctly in the CMake files:\nCUDA_curand_LIBRARY (ADVANCED)"
  codes: [toolkit-not-found]
  says: [cannot find curand]
- log: "make sure they are set and tested correctly in the CMake files:\nCUDA_cublas_device_LIBRARY (ADVANCED)"
  codes: [cmake-too-old]
- log: "rng.cu:3:10: fatal error: 'cuda_fp16.h' file not found"
  codes: [toolkit-not-found]
  says: [cuda_fp16.h]
- log: "Could not find any libcusolver.10.2*.dylib in any subdirectory:"
  codes: [cuda-library-renamed]
- log: "cuDNN version detected from /usr/local/cuda/include/cudnn.h (7.4.2) does not match TF_CUDNN_VERSION (6)"
  codes: [cudnn-not-found]
- log: "Couldn't open CUDA library libcuda.dylib. LD_LIBRARY_PATH: /Developer/NVIDIA/CUDA-7.5/lib"
  codes: [cuda-driver-not-installed]
  says: ["1. The library is only in /usr/local/cuda/lib", "2. Install CUDA driver"]
- log: "nvrtc: error: failed to open libnvrtc-builtins.10.0.dylib."
  codes: [nvrtc-builtins-missing]
  says: [ln -s /usr/local/cuda/lib/libnvrtc-builtins.10.0.dylib]
- log: "could not find cudnnCreate in cudnn DSO; dlerror: dlsym(RTLD_DEFAULT, cudnnCreate): symbol not found"
  codes: [cudnn-not-loaded]
- log: "could not find cudnnRNNForwardTraining in cudnn DSO; dlerror: dlsym(RTLD_DEFAULT, cudnnRNNForwardTraining): symbol not found"
  codes: [cuda-symbol-missing]
  says: [lacks cudnnRNNForwardTraining]
- log: |
    Library not loaded: @rpath/libcudnn.7.dylib
      Reason: Incompatible library version: a.so requires version 7.4.0 or later, but libcudnn.7.dylib provides version 7.0.0
  codes: [cudnn-version-mismatch]
- log: |
    dyld: Symbol not found: _cublasGemmEx
      Referenced from: /x/torch/lib/libcaffe2_gpu.dylib (which was built for Mac OS X 10.13)
      Expected in: /usr/local/cuda/lib/libcublas.8.0.dylib
  codes: [cuda-symbol-missing]
- log: |
    Symbol not found: _clock_gettime
      Referenced from: /x/site-packages/tensorflow/libtensorflow_framework.so
      Expected in: /usr/lib/libSystem.B.dylib
  codes: [built-for-newer-macos]
- log: |
    ImportError: dlopen(/x/torch/_C.so, 2): Symbol not found: ___multf3
      Referenced from: /usr/local/lib/libgfortran.5.dylib
      Expected in: /usr/lib/libSystem.B.dylib
  codes: [builders-library-missing]
  says: [brew install gcc]
- log: "Linking libtorch.dylib\nUndefined symbols for architecture x86_64:\n  \"c10::Error::Error(std::string const&)\", referenced from:"
  codes: [built-with-gcc]
- log: "Linking libtorch.dylib\nUndefined symbols for architecture x86_64:\n  \"f(std::__1::basic_string<char> const&)\", referenced from:"
- log: "File \"/x/torch/__init__.py\"\nImportError: dynamic module does not define module export function (PyInit__C)"
  codes: [built-for-other-python]
- log: "UnsatisfiableError:\n  - pytorch-cuda-mac -> python[version='>=3.6,<3.7.0a0']\n\nYour python: python=3.8"
  codes: [built-for-other-python]
  says: [is for Python 3.6]
- log: "ERROR: No matching distribution found for torch==1.0.1"
  codes: [built-for-other-python]
- log: "ERROR: No matching distribution found for torchsummary"
- log: "Could not fetch URL https://index.example/torch/\nERROR: No matching distribution found for torch==1.0.1"
- log: "File \"tensorflow/python/__init__.py\"\nImportError: No module named core.framework.types_pb2"
  codes: [imported-from-source-tree]
- log: "ERROR: /w/tensorflow/workspace.bzl:20:5: function 'depset' does not exist"
  codes: [bazel-version]
- log: "ERROR: /w/game/rules.bzl:20:5: function 'depset' does not exist"
- log: 'error: static assertion failed with "incompatible 64-bit atomic layout"'
  codes: [release-needs-patches]
- log: 'aten/src/Sort.cu(9): error: argument of type "long *" is incompatible with parameter of type "int64_t *"'
  codes: [long-is-not-int64]
- log: "Check failed: error == cudaSuccess (8 vs. 0)  invalid device function"
  codes: [no-code-for-gpu]
- log: "InternalError: Dst tensor is not initialized."
  codes: [gpu-out-of-memory]
- log: "Allocator (GPU_0_bfc) ran out of memory trying to allocate 64.00MiB.  Current allocation summary follows."
  codes: [gpu-out-of-memory]
- log: "Allocator (GPU_0_bfc) ran out of memory trying to allocate 1.02GiB. The caller indicates that this is not a failure"
  codes: [gpu-memory-low]
- log: "subprocess.CalledProcessError: Command '['python', 'run_test.py']' died with <Signals.SIGILL: 4>."
  codes: [illegal-instruction]
- log: "/usr/include/stdio.h(88): error: extra text after expected end of number"
  codes: [xcode-too-new]
  says: ["Apple's stdio.h"]
- log: "CUDA: 9.0\nnvcc fatal : The version ('90100') of the host comp..."
  codes: [xcode-too-new]
  says: [nvcc 9.0 refuses Apple LLVM 9.1]
- log: "Please specify the CUDA SDK version you want to use. [Leave empty to default to CUDA 9.0]: 10.0\nnvcc fatal : The version ('10.0') of the host compiler ('Apple clang') is not supported"
  codes: [xcode-too-new]
  says: [nvcc 10.0 refuses]
- log: "nvcc fatal : The version ('40001') of the host compiler ('clang') is not supported"
  codes: [compiler-not-apple]
- log: 'half.cuh(20): error: class "__half" has no member "x"'
  codes: [toolkit-too-new]
  says: [__half]
- log: "ERROR: cc_toolchain_suite '@local_config_cc//:toolchain' does not contain a toolchain for cpu 'darwin_x86_64'"
  codes: [xcode-not-selected]
- log: "/usr/local/cuda/include/crt/a.h:9:10: fatal error: 'stdlib.h' file not found"
  codes: [developer-tools-missing]
  says: [xcode-select --install]
- log: "error: pathspec '—' did not match any file(s) known to git"
  codes: [dash-for-hyphens]
- log: "error: pathspec 'v9' did not match any file(s) known to git"
- log: "ERROR: Could not find a version that satisfies the requirement torchvision==0.8.2+cu101 (from versions: 0.8.2)"
  codes: [no-official-mac-package]
  says: [no torchvision==0.8.2+cu101 of]
- log: "ERROR: No matching distribution found for torch==1.4.0+cpu"
- log: "The following packages are not available from current channels:\n  - cudnn=9\nCurrent channels:\n  - https://example.org/main/win-64"
- log: "torch-1.0.1-cp37-none-macosx_10_7_x86_64.whl is not a supported wheel on this platform.\nPython version: 3.6 64-bit"
  codes: [wheel-does-not-fit]
  says: ["pip runs under 3.6."]
- log: "fatal: clone of 'https://git.example/e.git' into submodule path 'third_party/eigen' failed"
  codes: [submodule-unreachable]
- log: "fatal: clone of 'https://git.example/z.git' into submodule path 'third_party/zlib' failed"
- log: "sum.cu(7): error: no instance of overloaded function \"atomicAdd\" matches the argument list\n  argument types are: (double *, double)"
  codes: [intrinsic-needs-newer-gpu]
  says: ["atomicAdd, which needs compute capability 6.0"]
- log: "ptxas a.ptx, line 9; error   : Instruction 'ld.nc' requires .target sm_35 or higher"
  codes: [intrinsic-needs-newer-gpu]
  says: [needs compute capability 3.5]
- log: "pool.cu(9): error: no instance of function template \"THCCeilDiv\" matches the argument list\n  argument types are: (long long, long)"
  codes: [long-is-not-int64]
- log: 'aten/src/a.cu(9): error: a value of type "int64_t *" cannot be used to initialize an entity of type "long *"'
  codes: [long-is-not-int64]
- log: "aten/src/a.cu(9): error: no instance of function template \"f\" matches the argument list\n  argument types are: (long long, long long)"
- log: "tensorflow/compiler/xla/service/gpu/layout.cc:9:18: error: constexpr variable 'k' must be initialized by a constant expression"
  codes: [xla-on-macos]
- log: "You have bazel 0.24.1 installed.\nPlease downgrade your bazel installation to version 0.21.0 or lower to build TensorFlow!"
  codes: [bazel-version]
  says: ["needs Bazel 0.21.0 or earlier, and refuses Bazel 0.24.1"]
- log: "Undefined symbols for architecture x86_64:\n  \"_main\", referenced from:\n    f() in a.o\n  \"_ncclReduce\", referenced from:"
  codes: [nccl-on-macos]
- log: "File \"/e/torch/distributed/a.py\"\nRuntimeError: Distributed package doesn't have NCCL built in"
  codes: [nccl-on-macos]
  says: [PyTorch is asked for NCCL]
- log: "cp: /usr/local/cuda/lib/libcurand.10.1.dylib: No such file or directory"
  codes: [cuda-library-renamed]
  says: [libcurand.10.dylib]
- log: "make[2]: *** No rule to make target `/usr/local/cuda/lib/libcudnn.7.dylib', needed by `a.dylib'.  Stop."
  codes: [cudnn-not-found]
- log: "ld: warning: directory not found for option '-L/usr/local/cuda/lib64'\nld: library not found for -lcurand"
  codes: [toolkit-not-found]
  says: ["1. The build looks in the toolkit's lib64"]
- log: "ld: file not found: @rpath/CUDA.framework/Versions/A/CUDA for architecture x86_64"
  codes: [cuda-framework-not-linked]
- log: "@rpath/libcusolver.10.0.dylib image not found"
  codes: [cuda-library-not-loaded]
- log: "RuntimeError: Error in dlopen: dlopen(libcuda.so.1, 6): image not found"
  codes: [libcuda-link-missing]
  says: [ln -s libcuda.dylib /usr/local/cuda/lib/libcuda.so.1]
- log: "Symbol not found: _cuDevicePrimaryCtxRetain\n  Referenced from: /a/b.so\n  Expected in: flat namespace"
  codes: [cuda-symbol-missing]
- log: "CMake Error at cuda.cmake:9 (message):\n  PyTorch requires cuDNN 7 and above."
  codes: [cudnn-does-not-fit-source]
  says: [needs cuDNN 7 or later]
- log: "Symbol not found: ___emutls_get_address\n  Referenced from: /e/torch/lib/libc10.dylib\n  Expected in: /usr/lib/libSystem.B.dylib"
  codes: [built-with-gcc]
- log: "Symbol not found: __ZN2at3catERKSt6vectorINS_6TensorESaIS1_EE"
  codes: [built-with-gcc]
- log: "Symbol not found: __ZN2at3catERKNSt3__16vectorINS_6TensorENS0_9allocatorIS2_EEEE"
- log: "Library not loaded: /Users/ana/build/libfoo.2.dylib\n  Referenced from: /e/torch/lib/libc10.dylib"
  codes: [builders-library-missing]
  says: [links /Users/ana/build/libfoo.2.dylib]
- log: "Library not loaded: @rpath/libpython3.7m.dylib\n  Referenced from: /e/torch/lib/libtorch_python.dylib"
  codes: [built-for-other-python]
  says: [is for Python 3.7]
- log: "Library not loaded: @rpath/libmklml.dylib\n  Referenced from: /e/libtorch/lib/libtorch.1.dylib"
  codes: [conda-library-missing]
  says: [MKL-DNN]
- log: "File \"/e/torch/utils/a.py\"\nAttributeError: module 'distutils' has no attribute 'version'"
  codes: [setuptools-too-new]
- log: "ImportError: No module named tensorflow.python.platform"
- log: "File \"C:\\Py\\lib\\site-packages\\tensorflow\\__init__.py\"\nImportError: No module named '_pywrap_tensorflow'"
- log: "Found GPU0 GeForce GT 330M which is of cuda capability 1.2.\nRuntimeError: CUDA error: invalid device function"
  codes: [no-code-for-gpu]
  says: ["GeForce GT 330M, whose compute capability is 1.2", There is no fix]
- log: ">>> torch.version.cuda\n'10.0.130'\n>>> torch.cuda.is_available()\nFalse"
  codes: [gpu-not-visible]
  says: ["1. NVIDIA's web driver"]
- log: "if torch.cuda.is_available() == False:"
- log: "failed call to cuInit: CUDA_ERROR_NO_DEVICE\nCUDA_VISIBLE_DEVICES is set to -1 - this hides all GPUs from CUDA"
  codes: [no-cuda-device]
  says: [1. The GPU is switched off or hidden]
- log: "Could not create cudnn handle: CUDNN_STATUS_NOT_INITIALIZED\nPossibly insufficient driver version: 387.10.10"
  codes: [cudnn-cannot-start]
  says: [1. The library is for another CUDA version]
- log: "No OpKernel was registered to support Op 'CudnnRNN' with these attrs.  Registered devices: [CPU], Registered kernels:"
  codes: [gpu-not-visible]
- log: "dlopen(/e/torch/a.so, 2): Symbol not found: __ZN2at4failEiESs\n  Referenced from: /e/torch/a.so"
  codes: [built-with-gcc]
- log: "dlopen(/e/torch/a.so, 2): Symbol not found: __Z4bindRK7Address\n  Referenced from: /e/torch/a.so"
- log: "E common.cpp:9] Cannot create Cublas handle. Cublas won't be available."
  codes: [cudnn-cannot-start]
- log: "ld: library not found for -l:libcudart.so.10.0"
  codes: [toolkit-not-found]

# Hints, which need a log about a framework that nothing else explains
- log: "ERROR: /w/tensorflow/core/BUILD:9:1: no such attribute 'data' in 'proto_library' rule"
  codes: [bazel-version]
- log: "ERROR: /w/game/BUILD:9:1: no such attribute 'data' in 'proto_library' rule"
- log: "torch/a.h:9:5: error: no type named 'nullptr_t' in namespace 'std'"
  codes: [deployment-target-too-old]
- log: "/home/ana/torch/a.h:9:5: error: no type named 'nullptr_t' in namespace 'std'"
- log: "Library not loaded: @rpath/libcudart.8.0.dylib\nyou should not try to import tensorflow from its source directory"
  codes: [cuda-library-not-loaded]
- log: "Error importing tensorflow. Unless you are using bazel, you should not try to import tensorflow from its source directory"
  codes: [imported-from-source-tree]
- log: "Using TensorFlow backend.\nIllegal instruction"
  codes: [illegal-instruction]
- log: "RuntimeError: CUDA error: an illegal instruction was encountered"
  codes: [gpu-bad-access]
- log: "CUDA driver version is insufficient for CUDA runtime version\nUnknownError: Fail to find the dnn implementation."
  codes: [cuda-driver-unusable]

# Whole names
- log: "ld: library not found for -lnccl_helpers"
- log: "ld: library not found for -lgompertz"
- log: "ld: library not found for -lcudnn_wrapper"
- log: "ld: library not found for -lcudart-shim"
- log: "import tensorflow\nModuleNotFoundError: No module named 'mockito'"
- log: "ResolvePackageNotFound:\n  - cudnnenv=0.8"

# Too new for High Sierra, in any program
- log: "dyld: Symbol not found: _aligned_alloc\n  Referenced from: /usr/local/bin/rg\n  Expected in: /usr/lib/libSystem.B.dylib"
  codes: [built-for-newer-macos]
  says: ["_aligned_alloc, which came in libSystem with macOS 10.15"]
- log: "ImportError: dlopen(/e/a.so, 2): Symbol not found: __ZNSt3__14__fs10filesystem8__statusERKNS1_4pathEPNS_10error_codeE\n  Referenced from: /e/a.so\n  Expected in: /usr/lib/libc++.1.dylib"
  codes: [built-for-newer-macos]
  says: [came in libc++ with macOS 10.15]
- log: "Symbol not found: __ZNSt3__14__fs10filesystem8__statusERKNS1_4pathEPNS_10error_codeE\n  Referenced from: /e/a.so\n  Expected in: /e/lib/libc++.1.dylib"
  codes: [built-for-newer-macos]
  says: [conda update libcxx]
- log: "dyld: lazy symbol binding failed: Symbol not found: _objc_alloc_init\n  Referenced from: /e/lib/libSDL2.dylib"
  codes: [built-for-newer-macos]
  says: [libobjc]
- log: "dyld: cannot load 'cmake' (load command 0x80000034 is unknown)"
  codes: [built-for-newer-macos]
- log: "dyld: Symbol not found: _aligned_allocator_new\n  Referenced from: /usr/local/bin/own"
- log: "ERROR: This installer requires macOS >=11.0, but system has 10.13.6."
  codes: [program-refuses-macos]
  says: [needs macOS 11.0]

# Faults that strike after the compile
- log: |
    File "/m/lib/python3.13/site-packages/conda_build/post.py", line 1472, in check_overlinking_impl
    FileNotFoundError: [Errno 2] No such file or directory: '/System/Library/Frameworks/A.framework/A.tbd'
  codes: [link-check-crashed]
  says: [overlinking_ignore_patterns]
- log: "cat: No such file or directory: '/usr/lib/libz.tbd'"
- log: |
    WARNING: failed to get package records, retrying.  exception was: Unsatisfiable dependencies for platform osx-64: {MatchSpec("mkl-include=2019")}
    ERROR: Failed to get package records, max retries exceeded.
  codes: [recipe-unsolvable]
  says: [osx-64, mkl-include=2019, macgpu sources]
- log: 'WARNING: failed to get package records, retrying.  exception was: Unsatisfiable dependencies for platform osx-64: {MatchSpec("six")}'
- log: "ld: can't open -exported_symbols_list file: -filelist"
  codes: [link-line-too-long]
  says: [tensorflow/tensorflow.bzl]
- log: "ImportError: dlopen(/e/torch/_C.so, 9): Library not loaded: @rpath/libomp.dylib\n  Referenced from: /e/torch/lib/libcaffe2.dylib"
  codes: [openmp-runtime-missing]
  says: ["@rpath/libiomp5.dylib"]
- log: "E tensorflow/stream_executor/cuda/cuda_driver.cc:300] failed call to cuInit: CUDA_ERROR_NO_DEVICE\nSegmentation fault: 11"
  codes: [crash-without-gpu]
  says: [CFRelease(kext_infos)]
- log: "BUILD START: ['pytorch-cuda-mac-1.7.1-cuda101_py37_0.conda']\nfatal error: error in backend: IO failure on output stream: No space left on device"
  codes: [disk-full]
  says: [macgpu clean]
- log: "Building caffe2/a.o\nclang: error: unable to execute command: Killed: 9"
  codes: [compiler-killed]
  says: [MACGPU_JOBS]

# PyTorch 1.7
- log: "Undefined symbols for architecture x86_64:\n  \"long at::Tensor::item<long>() const\", referenced from:\n      _THCudaTensor_maskedCopy in torch_cuda_generated_THCTensorMaskedFloat.cu.o"
  codes: [long-is-not-int64]
  says: [--stack pytorch-1.7]
- log: "BUILD START: ['pytorch-cuda-mac-1.7.1-cuda101_py37_0.conda']\ntorch/csrc/jit/codegen/cuda/kernel_cache.cpp:29:22: error: format specifies type 'long' but the argument has type 'int64_t' (aka 'long long') [-Werror,-Wformat]"
  codes: [long-is-not-int64]
  says: ["%lld", source_edits.ini]
- log: "torch/csrc/jit/codegen/cuda/instrumentation.cpp:54:22: error: cannot initialize a variable of type 'const unsigned int' with an rvalue of type 'pthread_t _Nonnull' (aka '_opaque_pthread_t *')"
  codes: [thread-id-is-a-pointer]
- log: "ModuleNotFoundError: No module named 'peachpy.x86_64.avx'"
  codes: [peachpy-missing]
  says: [USE_NNPACK=0]
- log: "Undefined symbols for architecture x86_64:\n  \"_cudnnBatchNormalizationBackwardEx\", referenced from:\n      at::native::cudnn_batch_norm_backward in BatchNorm.cpp.o"
  codes: [cuda-symbol-missing]
  says: [CUDNN_ROOT]
- log: "ValueError: Unknown CUDA arch (3.0) or GPU not supported"
  codes: [extension-architecture-refused]
  says: ["-gencode"]
- log: "RuntimeError: default_program(22): error: identifier \"__ldg\" is undefined"
  codes: [fuser-needs-newer-gpu]
  says: [_jit_override_can_fuse_on_gpu]
- log: "RuntimeError: Error in dlopen or dlsym: dlopen(libcaffe2_nvrtc.dylib, 6): image not found"
  codes: [nvrtc-not-loaded]
- log: "RuntimeError: fft: ATen not compiled with MKL support"
  codes: [fft-needs-mkl]
- log: "RuntimeError: Didn't find engine for operation quantized::linear_prepack NoQEngine"
  codes: [cpu-library-left-out]
- log: "RuntimeError: PyTorch was compiled without NumPy support"
  codes: [built-without-library]
  says: [did not find NumPy]
- log: "    return torch.ops.torchvision.nms(boxes, scores, iou_threshold)\nRuntimeError: Not compiled with GPU support"
  codes: [torchvision-operator-on-cpu]
- log: "RuntimeError: No such operator torchvision::nms"
  codes: [torchvision-for-other-torch]
  says: [torchvision-cuda-mac=0.8.2 cudatoolkit-mac=10.1]
- log: "File \"/e/torch/utils/tensorboard/summary.py\"\nAttributeError: module 'numpy' has no attribute 'float'"
  codes: [numpy-too-new]

# A working install, on a GPU that also drives the display
- log: "I tensorflow/core/common_runtime/gpu/gpu_device.cc:1432] Found device 0 with properties:\ntotalMemory: 2.00GiB freeMemory: 86.21MiB"
  codes: [gpu-memory-low]
  says: [Only 86.21MiB]
- log: "I tensorflow/core/common_runtime/gpu/gpu_device.cc:1432] Found device 0 with properties:\ntotalMemory: 2.00GiB freeMemory: 886.21MiB"
- log: "RuntimeError: cuda runtime error (6) : the launch timed out and was terminated at THCTensorCopy.cu:70\nRuntimeError: cuDNN error: CUDNN_STATUS_EXECUTION_FAILED"
  codes: [gpu-watchdog]
- log: "E cuda_event.cc:48] Error polling for event status: failed to query event: CUDA_ERROR_LAUNCH_TIMEOUT\nF gpu_event_mgr.cc:274] Unexpected Event status: 1"
  codes: [gpu-watchdog]
- log: "File \"/home/a/train.py\"\nRuntimeError: CUDA error: the launch timed out and was terminated"
- log: "RuntimeError: CUDA error: device-side assert triggered"
  codes: [gpu-bad-access]
  says: [CUDA_LAUNCH_BLOCKING=1]
- log: "RuntimeError: cuDNN error: CUDNN_STATUS_EXECUTION_FAILED"
  codes: [gpu-kernel-failed]
  says: ["1. The GPU has too little memory", "2. A kernel ran for more than"]
- log: "RuntimeError: cuda runtime error (4) : unspecified launch failure at THCCachingHostAllocator.cpp:265"
  codes: [gpu-kernel-failed]
- log: "RuntimeError: CUDA error: CUBLAS_STATUS_ALLOC_FAILED when calling `cublasCreate(handle)`"
  codes: [gpu-out-of-memory]
- log: "RuntimeError: cuda runtime error (7) : too many resources requested for launch at SpatialUpSamplingBilinear.cu:67"
  codes: [gpu-launch-refused]
- log: "RuntimeError: cuDNN error: CUDNN_STATUS_NOT_SUPPORTED. This error may appear if you passed in a non-contiguous input."
  codes: [gpu-input-refused]
- log: "RuntimeError: CUDA error: peer access is not supported between these two devices"
  codes: [gpu-feature-missing]
- log: "RuntimeError: CUDA error: all CUDA-capable devices are busy or unavailable"
  codes: [gpu-lost]
- log: "RuntimeError: CUDA error: unknown error"
  codes: [gpu-lost]
  says: [caffeinate]
- log: "RuntimeError: cuda runtime error (63) : OS call failed or operation not supported on this OS at THCStorage.cu:66"
  codes: [gpu-refused-by-macos]
  says: ["1. The GPU has too little memory"]
- log: "RuntimeError: CUDA error: device kernel image is invalid"
  codes: [no-code-for-gpu]
- log: "RuntimeError: CUDA error: system has unsupported display driver / cuda driver combination"
  codes: [cuda-driver-unusable]
- log: "RuntimeError: CUDA error: invalid device ordinal"
  codes: [gpu-number-unknown]
- log: "RuntimeError: cuda runtime error (71) : operation not supported at torch/csrc/generic/StorageSharing.cpp:232"
  codes: [gpu-in-child-process]
- log: "terminate called after throwing an instance of 'c10::Error'\n  what(): CUDA error: driver shutting down"
  codes: [gpu-used-at-exit]
- log: "    case CUDA_ERROR_LAUNCH_TIMEOUT:\n      return cudaErrorLaunchTimeout;"

# The guards of the GPU builds, as pip 18.1, 21.3.1 and 26.3.1 print them
- log: "Could not install packages due to an EnvironmentError: [Errno 2] No such file or directory: '/e/site-packages/tensorflow-1.12.0.dist-info/RECORD'"
  codes: [pip-would-replace-build]
  says: [uninstall tensorflow, --no-deps]
- log: "ERROR: Cannot uninstall torch 1.0.1, RECORD file not found. Hint: The package was installed by conda."
  codes: [pip-would-replace-build]
- log: |
    error: uninstall-no-record-file

    × Cannot uninstall torch 1.0.1
    ╰─> The package's contents are unknown: no RECORD file was found for torch.
  codes: [pip-would-replace-build]
  says: ["uninstall torch,"]
- log: "ERROR: Cannot uninstall torchtext 0.8.1, RECORD file not found. Hint: The package was installed by conda."

# micromamba 2.5.0, as it comes out of its archive
- log: |
    critical libmamba Download error (77) Problem with the SSL CA cert (path? access rights?) [https://mac.example/macgpu/environments/a.lock.yml]
        error adding trust anchors from file: /home/conda/feedstock_root/build_artifacts/micromamba_1767884698715/_h_env_placehold_placehold
  codes: [certificate-path-built-in]
  says: [install ADDRESS, local copy]

# Worker processes
- log: |
    ERROR: Unexpected segmentation fault encountered in worker.
    RuntimeError: DataLoader worker (pid 4134) is killed by signal: Segmentation fault: 11.
  codes: [forked-worker-crashed]
  says: ["1. Apple's Accelerate", 'multiprocessing_context="spawn"', num_workers=0]
- log: |
    File "/home/ana/.local/lib/python3.6/site-packages/torch/utils/data/dataloader.py", line 275, in __next__
    RuntimeError: DataLoader worker (pid 624) is killed by signal: Segmentation fault.
- log: |
    *** multi-threaded process forked ***
    crashed on child side of fork pre-exec

    Thread 0 Crashed:: Dispatch queue: com.apple.main-thread
    0   libdispatch.dylib   0x00007fff8ad2f661 dispatch_group_async + 533
    1   libBLAS.dylib       0x00007fff93d6b228 APL_sgemm + 1100
  codes: [forked-worker-crashed]
  says: [crashes or hangs on large matrices]
- log: "Exception Type: EXC_BAD_INSTRUCTION (SIGILL)\nProcess: Python\ncrashed on child side of fork pre-exec"
  codes: [forked-worker-crashed]
  says: [proxy settings]

# The loader's other reasons. test_families.py has those that follow "Did find".
- log: |
    ImportError: dlopen(/e/matplotlib/ft2font.so, 2): Library not loaded: @rpath/libpng16.16.dylib
      Referenced from: /e/lib/libfreetype.6.dylib
      Reason: Incompatible library version: libfreetype.6.dylib requires version 54.0.0 or later, but libpng16.16.dylib provides version 51.0.0
  codes: [library-too-old]
  says: ["libpng16.16.dylib with compatibility version 51.0.0", needs 54.0.0]
- log: |
    ImportError: dlopen(/e/python3.6/_ssl.so, 2): Library not loaded: /usr/local/opt/openssl/lib/libssl.1.0.0.dylib
      Referenced from: /e/python3.6/_ssl.so
      Reason: image not found
  codes: [library-not-found]
  says: [brew install openssl]
- log: "File \"/e/python3.7/ctypes/__init__.py\"\nOSError: dlopen(libsndfile.dylib, 6): image not found"
  codes: [library-not-found]
  says: [cannot find libsndfile.dylib]
- log: "dyld: Library not loaded: /usr/local/opt/icu4c/lib/libicui18n.62.dylib\n  Referenced from: /usr/local/bin/php\n  Reason: image not found"
- log: "ImportError: dlopen(/e/python2.7/a.so, 2): Library not loaded: libb.dylib\n  Referenced from: /e/a.so\n  Reason: unsafe use of relative rpath libb.dylib in /e/a.so with restricted binary"
  codes: [library-path-restricted]
- log: "dyld: could not load inserted library '/opt/libasan.dylib' because image not found"
  codes: [inserted-library-missing]
- log: "ImportError: dlopen(/e/python3.8/a.so, 2): Symbol not found: __PyThreadState_Current\n  Referenced from: /e/a.so\n  Expected in: flat namespace"
  codes: [symbol-not-found]
  says: ["calls _PyThreadState_Current", another release of Python]
- log: "ImportError: dlopen(/e/lib/python3.9/site-packages/a.so, 2): Symbol not found: __PyObject_FastCallDict\n  Referenced from: /e/a.so\n  Expected in: flat namespace"
  codes: [python-symbol-missing]
  says: [Python 3.9 no longer has]
- log: "ImportError: dlopen(/e/python3.7/a.so, 2): Symbol not found: __ZN3c105ErrorC1ENS_14SourceLocationE\n  Referenced from: /e/a.so\n  Expected in: flat namespace"
  codes: [symbol-not-found]
  says: [another release of the framework]
- log: "dyld: cannot load 'a' because it was built for OS version 10.15 (load command 0x80000034 is unknown)"
  codes: [built-for-newer-macos]
  says: [macOS 10.15]
- log: "pygpu.gpuarray.GpuArrayException: b'cuInit: CUDA_ERROR_UNKNOWN: unknown error'"
  codes: [no-cuda-device]
