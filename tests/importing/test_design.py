"""What package a wheel becomes: its versions, and its requirements in conda's terms."""

import re

import pytest
from packaging.specifiers import SpecifierSet
from rattler import Version, VersionSpec

from macgpu.building.stacks import load_stacks
from macgpu.errors import MacgpuError
from macgpu.importing.package import Choices, design_package
from macgpu.importing.wheel import open_wheel
from macgpu.project import Project
from macgpu_doctor.core.frameworks import FRAMEWORKS
from support.cli import REPOSITORY
from support.machos import assemble

STACKS = load_stacks(Project(REPOSITORY))
BUILD_INFO = "tensorflow_core/python/platform/build_info.py"
CONFIG = "tensorflow/include/external/local_config_cuda/cuda/cuda/cuda_config.h"


@pytest.fixture
def design(gpu_wheel, tmp_path):
    def design(*arguments, rename=None, choices=None, **options):
        path = gpu_wheel(*arguments, **options)
        path = path.rename(path.with_name(rename)) if rename else path
        return design_package(open_wheel(path, tmp_path), STACKS, choices or Choices())

    return design


def cudart(version):
    return f"@rpath/libcudart.{version}.dylib"


def cudnn(release):
    return (f"@rpath/libcudnn.{release.split('.')[0]}.dylib", release, "0")


@pytest.mark.parametrize(
    ("name", "version", "package", "expected"),
    [
        ("torch", "1.0.0a0+8322165", "pytorch-cuda-mac", "1.0.0a0"),
        ("pytorch-gpu-macosx", "1.7.0", "pytorch-cuda-mac", "1.7.0"),
        ("TensorFlow_GPU", "1.13.0-rc2", "tensorflow-gpu-mac", "1.13.0rc2"),
        ("tf-nightly", "2.3.0.dev20200601", "tensorflow-gpu-mac", "2.3.0.dev20200601"),
    ],
)
def test_name_and_version(design, name, version, package, expected):
    found = design(name, version)
    assert (found.name, found.version) == (package, expected)
    assert any("+8322165" in note for note in found.notes) == ("+" in version)


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({"tag": "cp37-cp37m-macosx_10_13_x86_64"}, ["python 3.7.*", "python_abi 3.7.* *_cp37m"]),
        ({"tag": "cp38-none-macosx_10_9_x86_64"}, ["python 3.8.*", "python_abi 3.8.* *_cp38"]),
        ({"tag": "cp310-cp310-macosx_10_9_x86_64"}, ["python 3.10.*", "python_abi 3.10.* *_cp310"]),
        ({"tag": "cp27-cp27m-macosx_10_12_intel"}, ["python 2.7.*"]),
        ({"tag": "cp35-cp35m-any", "rename": "torch-1.4.0-cp38-cp38-any (1).WHL"}, ["python 3.5.*"]),
        ({"tag": "cp35-cp35m-any", "rename": "backup.zip"}, ["python 3.5.*"]),
        ({"tag": "py3-none-any", "rename": "torch-1.4.0-cp35-cp35m-any.whl"}, ["python 3.5.*"]),
        ({"tag": "py3-none-any", "choices": Choices(python="3.5")}, ["python 3.5.*"]),
        ({"files": {"torch/_C.cpython-35m-darwin.so": assemble(kind="bundle")}}, ["python 3.5.*"]),
    ],
)
def test_python(design, options, expected):
    assert [spec for spec in design(**options).depends if spec.startswith("python")] == expected


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({"needs": ["/usr/local/cuda/lib/libcudart.9.2.dylib"]}, "9.2"),
        ({"needs": ["@rpath/libcublas.10.dylib", cudart("10.2")]}, "10.2"),
        ({"needs": [cudart("9.0")], "version": "1.0+cu100"}, "9.0"),
        ({"needs": ["@rpath/libcublas.10.dylib"], "version": "1.5.0+cu101"}, "10.1"),
        ({"needs": ["@rpath/libcublas.10.dylib"], "choices": Choices(cuda="10.2")}, "10.2"),
        ({"needs": [], "rpaths": ["/Developer/NVIDIA/CUDA-9.1/lib"]}, "9.1"),
        ({"needs": [], "files": {"torch/version.py": "debug = False\r\ncuda = '10.1.243'\r\n"}}, "10.1"),
        ({"needs": [], "files": {"torch/version.py": "cuda: Optional[str] = '10.2'\n"}}, "10.2"),
        ({"needs": [], "files": {BUILD_INFO: "cuda_version_number = '10.0'\n"}}, "10.0"),
        ({"needs": [], "files": {BUILD_INFO: "build_info = {'cuda_version': '10.1'}\n"}}, "10.1"),
        ({"needs": [], "files": {BUILD_INFO: "OrderedDict([('cuda_version', '10.2')])\n"}}, "10.2"),
        ({"needs": [], "files": {CONFIG: '#define TF_CUDA_VERSION "10.1"\n'}}, "10.1"),
    ],
)
def test_cuda(design, options, expected):
    assert f"cudatoolkit-mac {expected}.*" in design(**options).depends


@pytest.mark.parametrize(
    ("needs", "record", "expected", "note"),
    [
        ([cudart("10.0"), cudnn("7.4.1")], "", "7.4.2.* cuda100_*", None),
        ([cudart("10.0"), cudnn("7.6.5")], "", "7.6.* cuda100_*", None),
        ([cudart("8.0"), cudnn("6.0.21")], "", "6.0.* cuda80_*", None),
        ([cudart("9.2"), cudnn("7.1.4")], "", "7.1.* cuda92_*", None),
        ([cudart("10.0"), "@rpath/libcudnn.7.dylib"], "", "7.4.2.* cuda100_*", "links cuDNN.*the stack's"),
        ([cudart("10.1")], "", "7.5.* cuda101_*", "opens cuDNN at run time.*the stack's, 7.5"),
        ([cudart("10.1")], "cudnn_version_number = '7'", "7.5.* cuda101_*", "the stack's, 7.5"),
        ([cudart("10.1")], "cudnn_version_number = '7.6.5'", "7.6.5.* cuda101_*", None),
        ([cudart("10.2")], "", "7.* cuda102_*", "any cuDNN 7"),
    ],
)
def test_cudnn(design, needs, record, expected, note):
    package = design("tensorflow", "2.0.0", needs, {BUILD_INFO: record})
    assert f"cudnn-mac {expected}" in package.depends
    assert [bool(re.search(note, text)) for text in package.notes] == ([True] if note else [])


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({"tag": "py2.py3-none-any"}, "which version of Python.*--python 3.7"),
        ({"needs": []}, "does not say which CUDA.*--cuda 10.2"),
        ({"needs": ["@rpath/libcublas.10.dylib"]}, "allow: 10.1 and 10.2"),
        ({"needs": [cudart("7.5")]}, "libcudart.7.5.dylib. No single toolkit"),
        ({"needs": [cudart("10.1"), "@rpath/libcufft.10.0.dylib"]}, "No single toolkit"),
        ({"choices": Choices(cuda="10.1")}, "cannot be for CUDA 10.1"),
        ({"choices": Choices(without=("scipy",))}, "does not depend on scipy.*numpy"),
        ({"requires": ["six {{ 1 }}"]}, "requirement that cannot be read"),
        (
            {"choices": Choices(python="3.8"), "files": {"torch/_C.cpython-37m-darwin.so": assemble()}},
            "compiled for Python 3.7, not 3.8",
        ),
    ],
)
def test_what_cannot_be_known_is_not_guessed(design, options, expected):
    with pytest.raises(MacgpuError) as raised:
        design(**options)
    assert re.search(expected, f"{raised.value.message} {raised.value.fix}")


def test_the_gpu_wheels_estimator_is_the_usual_one(design):
    package = design("tensorflow-gpu", "2.3.0", requires=["tensorflow-gpu-estimator (<2.4.0,>=2.3.0)"])
    assert "tensorflow-estimator >=2.3.0,<2.4.0" in package.third_party


def test_requirements_are_those_for_high_sierra_under_conda_forges_names(design):
    requires = [
        "Keras_Preprocessing (>=1.1.0)",
        "opt-einsum>=2.3.2",
        "typing-extensions",
        "flatbuffers (~=1.12.0)",
        "tensorboard (<2.3.0,>=2.2.0)",
        "tf-estimator-nightly (<2.3.0.dev0,>=2.2.0.dev2020)",
        'scipy (==1.4.1) ; python_version >= "3"',
        'scipy (==1.2.2) ; python_version < "3"',
        'dataclasses ; python_version < "3.7"',
        'appnope ; sys_platform == "darwin" and platform_machine == "x86_64"',
        'triton ; platform_system == "Linux"',
        "pytest ; extra == 'test'",
        "enum34 (>=1.1.6)",
        "libclang (>=9.0.1)",
        "six (>=1.12.*)",
        "wrapt",
        "astor @ https://me:secret@example.org/astor.zip",
    ]
    options = {"tag": "cp37-cp37m-macosx_10_13_x86_64", "choices": Choices(without=("WRAPT",))}
    package = design("tensorflow", "2.2.0", requires=requires, **options)
    assert package.third_party == [
        "appnope",
        "astor",
        "keras-preprocessing >=1.1.0",
        "numpy <1.20",
        "opt_einsum >=2.3.2",
        "python-flatbuffers >=1.12.0,1.12.*",
        "scipy ==1.4.1",
        "six >=1.12",
        "tensorboard >=2.2.0,<2.3.0",
        "tensorflow-estimator 2.2.*",
        "typing_extensions",
    ]
    notes = " ".join(package.notes)
    assert "libclang has no conda package" in notes and "conda-forge's astor" in notes
    assert "secret" not in notes


@pytest.mark.parametrize(
    "specifier", ["==1.2", "==1.2.*", "!=1.2.*", "!=1.2.3", "~=1.2", "~=1.2.3", ">1.2,<=2", "==1.2.3+cpu"]
)
def test_conda_admits_the_versions_that_pip_does(design, specifier):
    (spec,) = (spec for spec in design(requires=[f"dep{specifier}"]).third_party if spec.startswith("dep "))
    versions = ["1.1", "1.2", "1.2.0", "1.2.2", "1.2.3", "1.2.10", "1.3", "1.20", "2.0", "2.1"]
    admitted = [version for version in versions if VersionSpec(spec[4:]).matches(Version(version))]
    assert admitted == list(SpecifierSet(specifier.removesuffix("+cpu")).filter(versions))


def test_later_releases_that_break_it_are_kept_out(design):
    requires = ["gast (>=0.2.0)", "protobuf (>=3.20)", "absl-py (~=0.10)", "numpy (<2.0,>=1.16.0)"]
    package = design("tensorflow", "1.13.1", requires=requires)
    assert package.third_party == [
        "absl-py >=0.10,0.*",
        "gast >=0.2.0,<0.3",
        "numpy >=1.16.0,<1.20",
        "protobuf >=3.20",
    ]
    assert {"h5py <3", "markdown <3.4", "tensorflow-base <0a0"} <= set(package.constrains)
    assert design("tensorflow", "2.9.0rc1", requires=["protobuf"]).third_party == ["numpy", "protobuf"]


def test_libraries_that_it_links_but_does_not_hold_become_dependencies(design):
    needs = [cudart("10.0"), "@rpath/libmkl_core.dylib", "@rpath/libiomp5.dylib", "@rpath/libc++.1.dylib"]
    assert design(needs=needs).third_party == ["libcxx", "llvm-openmp", "mkl <2021", "numpy <2"]
    held = {"torch/lib/libiomp5.dylib": assemble()}
    assert "llvm-openmp" not in design(needs=needs, files=held).third_party


def test_only_one_package_owns_the_tensorboard_script(design):
    old, new = design("tensorflow", "1.1.0"), design("tensorflow", "1.13.1", requires=["tensorboard"])
    assert ("tensorboard <0a0" in old.constrains, old.excluded) == (True, [])
    assert ("tensorboard <0a0" in new.constrains, new.excluded) == (False, ["bin/tensorboard"])


@pytest.mark.parametrize("framework", FRAMEWORKS, ids=lambda framework: framework.name)
def test_it_conflicts_with_what_our_own_recipe_does(framework):
    recipe = (REPOSITORY / "recipes" / framework.name / "meta.yaml").read_text()
    assert sorted(re.findall(r"- (\S+) <0a0", recipe)) == sorted(framework.conflicts)
