"""Lets Linux import the real torch.utils.cpp_extension of a Mac's PyTorch, without PyTorch's binaries."""

import os
import sys
import types
from distutils import sysconfig

folder = os.path.join(os.path.dirname(__file__), "torch")
if os.path.isdir(folder):
    torch = sys.modules["torch"] = types.ModuleType("torch")
    torch.__path__ = [folder]
    torch.cuda = types.SimpleNamespace(is_available=lambda: False)
    torch._C = types.SimpleNamespace(_GLIBCXX_USE_CXX11_ABI=False)
    for name in ("COMPILER_TYPE", "STDLIB", "BUILD_ABI"):
        setattr(torch._C, "_PYBIND11_" + name, None)
    torch.utils = sys.modules["torch.utils"] = types.ModuleType("torch.utils")
    torch.utils.__path__ = [os.path.join(folder, "utils")]
    __import__("torch.version")
    sysconfig.get_config_vars()["EXT_SUFFIX"] = ".cpython-{}{}m-darwin.so".format(*sys.version_info)
