"""The frameworks, and the names of the packages that macgpu makes."""

from __future__ import absolute_import, unicode_literals

from macgpu_doctor.compat import NamedTuple

TOOLKIT_PACKAGE = "cudatoolkit-mac"
CUDNN_PACKAGE = "cudnn-mac"
# How the build string of each of our empty alias packages starts. Our frameworks admit no other build.
ALIAS_BUILD = "macgpu_"

Framework = NamedTuple(
    "Framework",
    [
        # conda-forge's name for it, and so that of our empty alias package. NAME_version is its stack key.
        ("name", str),
        ("title", str),
        ("package", str),
        ("module", str),  # For `import`, and for pip.
        ("has_gpu_code", bool),
        ("conflicts", "tuple[str, ...]"),  # Other conda packages that install the same files.
    ],
)

PYTORCH = Framework("pytorch", "PyTorch", "pytorch-cuda-mac", "torch", True, ("pytorch-cpu", "caffe2"))
TORCHVISION = Framework(
    "torchvision", "torchvision", "torchvision-cuda-mac", "torchvision", False, ("torchvision-cpu",)
)
TENSORFLOW = Framework(
    "tensorflow",
    "TensorFlow",
    "tensorflow-gpu-mac",
    "tensorflow",
    True,
    ("tensorflow-base", "tensorflow-gpu"),
)
# pip's names for TensorFlow with GPU code.
TENSORFLOW_GPU_WHEELS = ("tensorflow-gpu", "tf-nightly-gpu")

FRAMEWORKS = (PYTORCH, TORCHVISION, TENSORFLOW)
GPU_FRAMEWORKS = tuple(framework for framework in FRAMEWORKS if framework.has_gpu_code)
BY_NAME = {framework.name: framework for framework in FRAMEWORKS}
BY_PACKAGE = {framework.package: framework for framework in FRAMEWORKS}


def install_specs(framework, version, cuda):
    # type: (Framework, str, str) -> str
    """The specs for an install line. They name the toolkit, or a solver might choose one the Mac lacks."""
    return "{}={} {}={}".format(framework.package, version, TOOLKIT_PACKAGE, cuda)
