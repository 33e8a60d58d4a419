"""Say in conda's terms what a wheel needs from conda-forge."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from posixpath import basename

from packaging.markers import UndefinedComparison, UndefinedEnvironmentName
from packaging.requirements import InvalidRequirement, Requirement
from packaging.specifiers import Specifier, SpecifierSet
from packaging.utils import canonicalize_name
from packaging.version import InvalidVersion, Version

from macgpu.errors import MacgpuError
from macgpu.formats.wheel import high_sierra_markers, tidy_requirement
from macgpu.importing.wheel import Wheel
from macgpu_doctor.core.frameworks import PYTORCH

# Where conda-forge's name is not the normalised name on PyPI.
CONDA_NAMES = {
    "backports-weakref": "backports.weakref",
    "flatbuffers": "python-flatbuffers",
    "opt-einsum": "opt_einsum",
    "tensorflow-gpu-estimator": "tensorflow-estimator",
    "tensorflow-tensorboard": "tensorboard",
    "typing-extensions": "typing_extensions",
}
# Nightly builds have no conda packages. The release of the same number stands in.
NIGHTLIES = {"tb-nightly": "tensorboard", "tf-estimator-nightly": "tensorflow-estimator"}
# TensorFlow imports without these, and conda-forge has no package that fills the same role.
LEFT_TO_PIP = ("libclang", "tensorflow-io-gcs-filesystem")
_PART_OF_PYTHON_3 = ("enum34", "functools32", "typing")
# Later conda-forge builds claim to run on Python 3.6, but fail at import.
PYTHON_36_BOUNDS = {"absl-py": "<2", "markdown": "<3.4"}

# The packages for libraries that a wheel links through its rpaths, but does not hold.
LIBRARY_PACKAGES = (
    (r"libmkl_\w+\.dylib", "mkl", "<2021"),
    (r"libmkl_\w+\.1\.dylib", "mkl", "2021.*"),
    (r"libmkl_\w+\.2\.dylib", "mkl", ">=2022"),
    (r"lib(i?omp5?|gomp\.1)\.dylib", "llvm-openmp", ""),
    (r"libc\+\+(\.1)?\.dylib", "libcxx", ""),
    (r"libopenblas(\.0)?\.dylib", "openblas", ""),
    (r"libuv(\.1)?\.dylib", "libuv", ""),
)


@dataclass
class Needs:
    """`bounds` has each package to install, with the terms that its version must meet."""

    bounds: dict[str, list[str]] = field(default_factory=dict)
    constraints: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    def add(self, name: str, *terms: str) -> None:
        known = self.bounds.setdefault(name, [])
        known += [term for term in terms if term and term not in known]

    def cap(self, name: str, bound: str) -> None:
        """Keep a package below `bound`, such as "<1.20", if the wheel admits versions on both sides of it."""
        if name not in self.bounds:
            self.constraints.append(f"{name} {bound}")
            return
        terms = self.bounds[name]
        admitted = SpecifierSet(",".join(f"=={term}" if term[0].isdigit() else term for term in terms))
        *series, last = Version(bound.removeprefix("<")).release
        if all(".".join(map(str, [*series, *end])) in admitted for end in ([last], [last - 1, 99])):
            self.bounds[name] = [*(term for term in terms if not term.startswith("<")), bound]

    @property
    def specs(self) -> list[str]:
        return [f"{name} {','.join(terms)}".strip() for name, terms in sorted(self.bounds.items())]


def third_party_needs(wheel: Wheel, python: str, without: Sequence[str]) -> Needs:
    needs = Needs()
    needs.add("numpy")  # Both frameworks are compiled against it, and PyTorch's wheels do not say so.
    for requirement in requirements_of(wheel, python):
        if canonicalize_name(requirement.name) != PYTORCH.module:  # That one is ours.
            _add_requirement(needs, requirement, python)
    held = {basename(path) for path in wheel.binaries}
    for name in (dylib.name.removeprefix("@rpath/") for dylib in wheel.links):
        for pattern, package, bound in LIBRARY_PACKAGES:
            if name not in held and re.fullmatch(pattern, name):
                needs.add(package, bound)

    bounds: dict[str, str] = {}
    for ceiling in wheel.kind.ceilings:
        if Version(wheel.version.base_version) < Version(ceiling.until):
            bounds.setdefault(ceiling.package, ceiling.bound)
    for name, bound in bounds.items():
        needs.cap(name, bound)
    if python == "3.6" and "absl-py" in needs.bounds:
        for name, bound in PYTHON_36_BOUNDS.items():
            needs.cap(name, bound)
    for name in dict.fromkeys(map(_conda_name, without)):
        if needs.bounds.pop(name, None) is None:
            fix = f"Choose from {', '.join(sorted(needs.bounds))}."
            raise MacgpuError(f"--without {name}: the package does not depend on {name}.", fix)
    return needs


def requirements_of(wheel: Wheel, python: str) -> Iterator[Requirement]:
    """Those that apply on High Sierra with no extras, whatever machine this is."""
    high_sierra = high_sierra_markers(python)
    for line in wheel.info.requires:
        try:
            requirement = Requirement(tidy_requirement(line))
            if not requirement.marker or requirement.marker.evaluate(high_sierra):
                yield requirement
        except (InvalidRequirement, InvalidVersion, UndefinedComparison, UndefinedEnvironmentName):
            raise MacgpuError(
                f"{wheel.path.name} has a requirement that cannot be read: {line}",
                "Correct that line of its METADATA, between `wheel unpack` and `wheel pack`.",
            ) from None


def _conda_name(name: str) -> str:
    normalised = canonicalize_name(name)
    return NIGHTLIES.get(normalised) or CONDA_NAMES.get(normalised, normalised)


def _add_requirement(needs: Needs, requirement: Requirement, python: str) -> None:
    name = canonicalize_name(requirement.name)
    if name in _PART_OF_PYTHON_3 and python.startswith("3."):
        return
    if name in LEFT_TO_PIP:
        needs.notes.append(f"{requirement.name} has no conda package. Install it with pip if you need it.")
        return
    # Lower bounds first, as people write them.
    specifiers = sorted(requirement.specifier, key=lambda item: (item.operator[0] != ">", str(item)))
    terms = [term for specifier in specifiers for term in _terms(specifier)]
    if name in NIGHTLIES:
        floors = (re.match(r"[>=]=(\d+\.\d+)", term) for term in terms)
        terms = [f"{floor[1]}.*" for floor in floors if floor][:1]
        needs.notes.append(f"Taking the release {' '.join([NIGHTLIES[name], *terms])} for {name}.")
    elif requirement.url:
        needs.notes.append(f"Taking conda-forge's {name}, and not the one at the URL that the wheel names.")
    needs.add(_conda_name(name), *terms)


def _terms(specifier: Specifier) -> list[str]:
    operator = specifier.operator.replace("===", "==")
    if specifier.version.endswith(".*"):
        series = Version(specifier.version.removesuffix(".*")).public
        return [f"{'' if operator == '==' else operator}{series}.*"]
    try:
        version = Version(specifier.version)
    except InvalidVersion:  # Only `===` allows one, and no conda package would have it.
        return []
    if operator == "~=":
        return [f">={version.public}", ".".join([*map(str, version.release[:-1]), "*"])]
    return [f"{operator}{version.public}"]
