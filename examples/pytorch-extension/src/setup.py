import os

from setuptools import setup
from torch.utils.cpp_extension import CUDA_HOME, BuildExtension, CUDAExtension

# Compile for every GPU that PyTorch was compiled for, and not only for this Mac's.
nvcc_flags = []
for number in os.environ["CUDA_ARCHITECTURES"].replace(".", "").split():
    nvcc_flags += ["-gencode", f"arch=compute_{number},code=sm_{number}"]

# The module is installed in site-packages. It searches PyTorch, the environment's lib and then the toolkit.
rpaths = ["@loader_path/torch/lib", "@loader_path/../..", os.path.join(CUDA_HOME, "lib")]

setup(
    name="cuda-axpy",
    version="1.0",
    ext_modules=[
        CUDAExtension(
            "cuda_axpy",
            ["binding.cpp", "axpy.cu"],
            extra_compile_args={"cxx": [], "nvcc": nvcc_flags},
            extra_link_args=["-Wl,-rpath," + rpath for rpath in rpaths],
        )
    ],
    cmdclass={"build_ext": BuildExtension},
)
