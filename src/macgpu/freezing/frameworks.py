"""The usual names of the frameworks and of CUDA, in conda and in pip, and macgpu's packages for them."""

import re

from packaging.specifiers import Specifier, SpecifierSet
from packaging.version import InvalidVersion, Version

from macgpu.formats.specs import spec_name, version_and_build
from macgpu_doctor.core.frameworks import (
    ALIAS_BUILD,
    BY_NAME,
    BY_PACKAGE,
    CUDNN_PACKAGE,
    FRAMEWORKS,
    PYTORCH,
    TENSORFLOW,
    TENSORFLOW_GPU_WHEELS,
    TOOLKIT_PACKAGE,
    TORCHVISION,
    Framework,
)

BY_PIP_NAME: dict[str, Framework] = {
    **{framework.module: framework for framework in FRAMEWORKS},
    **dict.fromkeys(("pytorch", "torch-nightly"), PYTORCH),
    **dict.fromkeys((*TENSORFLOW_GPU_WHEELS, "tf-nightly"), TENSORFLOW),
}
CPU_NAMES: dict[str, Framework] = {
    **dict.fromkeys(("cpuonly", "pytorch-cpu", "pytorch-nightly-cpu"), PYTORCH),
    "torchvision-cpu": TORCHVISION,
    **dict.fromkeys(("tensorflow-cpu", "tensorflow-eigen", "tensorflow-mkl", "tf-nightly-cpu"), TENSORFLOW),
    **dict.fromkeys(("intel-tensorflow", "tensorflow-intel", "tensorflow-macos"), TENSORFLOW),
}
_BY_CONDA_NAME: dict[str, Framework] = {
    **BY_PIP_NAME,
    **dict.fromkeys(("pytorch-base", "pytorch-gpu"), PYTORCH),
    **dict.fromkeys(("tensorflow-base", "tensorflow-gpu-base"), TENSORFLOW),
}
_TOOLKITS = ("cudatoolkit", "cuda-toolkit", "cuda-version", "cupti", "pytorch-cuda")
_TOOLKIT_FEATURE = re.compile(r"cuda(\d{1,2})(\d)")  # cuda100, in the first releases of PyTorch.
_PACKAGES = {
    **{name: framework.package for name, framework in _BY_CONDA_NAME.items()},
    **dict.fromkeys(_TOOLKITS, TOOLKIT_PACKAGE),
    "cudnn": CUDNN_PACKAGE,
}

# With these, no solve can bring in another build of a framework, whatever depends on it.
GPU_BUILDS_ONLY = (
    *(f"{name} * {ALIAS_BUILD}*" for name in BY_NAME),
    *(f"{name} <0a0" for name in sorted({*_BY_CONDA_NAME, *CPU_NAMES} - {*BY_NAME})),
)


def own_name(name: str) -> str:
    """macgpu's package for one of the usual names. Any other name is returned as it is."""
    return TOOLKIT_PACKAGE if _TOOLKIT_FEATURE.fullmatch(name) else _PACKAGES.get(name, name)


def is_own_name(name: str) -> bool:
    return name in (*BY_PACKAGE, TOOLKIT_PACKAGE, CUDNN_PACKAGE)


def foreign_framework(name: str, build: str) -> Framework | None:
    """The framework of which this conda package is another's build. On a Mac, those all use only the CPU."""
    return None if build.startswith(ALIAS_BUILD) else _BY_CONDA_NAME.get(name) or CPU_NAMES.get(name)


def asks_for_cpu(spec: str) -> bool:
    name = spec_name(spec)
    is_framework = name in _BY_CONDA_NAME or name == "pytorch-mutex"
    return name in CPU_NAMES or (is_framework and "cpu" in " ".join(version_and_build(spec)).lower())


def translate(spec: str) -> tuple[str, ...]:
    """The specs that give what `spec` asks for, on the GPU builds."""
    name = spec_name(spec)
    if name == "keras-gpu":  # Anaconda's name for the two together.
        return _spec("keras", version_and_build(spec)[0]), TENSORFLOW.package
    if (package := own_name(name)) == name:
        return (spec,)
    version = re.sub(r"\+[a-z0-9]+|\.post\d+", "", version_and_build(spec)[0])
    if feature := _TOOLKIT_FEATURE.fullmatch(name):
        version = f"{feature[1]}.{feature[2]}.*"
    elif package == TOOLKIT_PACKAGE:  # The third number differs between NVIDIA's Linux and Mac releases.
        version = re.sub(r"^(?:==)?(\d+\.\d+)[\d.*]*$", r"\1.*", version)
    elif package == CUDNN_PACKAGE:
        version = re.sub(r"^(?:==)?(\d+\.\d+(?:\.\d+)?)[\d.*]*$", r"\1.*", version)
    return (_spec(package, version),)


def conda_spec(name: str, specifier: SpecifierSet) -> str:
    """A pip requirement in conda's terms. Labels such as +cu101 and .post2 name builds, and are left out."""
    return _spec(name, ",".join(filter(None, map(_term, sorted(specifier, key=str, reverse=True)))))


def _term(specifier: Specifier) -> str:
    operator, series = specifier.operator.replace("===", "=="), specifier.version.removesuffix(".*")
    try:
        version = Version(series)
    except InvalidVersion:  # Only `===` allows one.
        return ""
    if series != specifier.version:
        return f"{operator.replace('==', '')}{version.public}.*"
    return f"{operator}{version.base_version if version.is_postrelease else version.public}"


def _spec(name: str, version: str) -> str:
    """Spelled as people write it."""
    if series := re.fullmatch(r"([\w.]+)\.\*", version):
        return f"{name}={series[1]}"
    return f"{name}{' ' * version[:1].isalnum()}{version}"
