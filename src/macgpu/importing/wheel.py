"""Read a wheel, and refuse one that cannot become a GPU package for High Sierra."""

import zipfile
from dataclasses import dataclass
from pathlib import Path

from packaging.utils import canonicalize_name
from packaging.version import InvalidVersion, Version

from macgpu.audit import gpus
from macgpu.audit.contents import read_contents
from macgpu.audit.device_code import own_device_code
from macgpu.audit.target import check_files, check_platform
from macgpu.checksums import file_digest
from macgpu.errors import MacgpuError
from macgpu.formats.fatbin import Container
from macgpu.formats.macho import Dylib, MachO
from macgpu.formats.members import CHUNK
from macgpu.formats.wheel import SITE_PACKAGES, WheelInfo, installed_path
from macgpu.importing.frameworks import KINDS, WheelKind
from macgpu_doctor.core.frameworks import Framework

# Where each framework's build writes down its CUDA and cuDNN versions.
_BUILD_RECORDS = ("torch/version.py", "/platform/build_info.py", "/cuda_config.h")


@dataclass(frozen=True)
class Wheel:
    path: Path
    sha256: str
    info: WheelInfo
    kind: WheelKind
    version: Version
    binaries: dict[str, MachO]
    device_code: frozenset[Container]
    build_records: str

    @property
    def framework(self) -> Framework:
        return self.kind.framework

    @property
    def links(self) -> list[Dylib]:
        return [dylib for binary in self.binaries.values() for dylib in binary.dependencies]

    @property
    def architectures(self) -> list[int]:
        """Those for which every kernel was compiled."""
        cubins = [container.cubins for container in self.device_code]
        return sorted(frozenset.intersection(*cubins)) if cubins else []

    @property
    def gpus(self) -> str:
        return gpus.describe(self.device_code)


def open_wheel(path: Path, scratch: Path) -> Wheel:
    """The wheel is known by its content, whatever its file has come to be called."""
    if not path.is_file():
        what = "is a folder" if path.is_dir() else "does not exist"
        raise MacgpuError(f"{path} {what}.", "Give the .whl file of a PyTorch or TensorFlow build.")
    named = path
    if path.suffix.lower() != ".whl":
        if not zipfile.is_zipfile(path) or path.suffix == ".conda":
            fix = "Give a .whl file. To add a conda package, use `macgpu publish`."
            raise MacgpuError(f"{path} is not a wheel.", fix)
        named = scratch / f"{path.name}.whl"
        named.symlink_to(path.absolute())
    contents = read_contents(named)
    assert contents.wheel

    for finding, _ in (*check_platform(contents), *check_files(contents)):
        if finding.severity == "error":
            raise MacgpuError(f"{path.name} cannot run on High Sierra. {finding.message}", finding.fix)
    kind = _kind(path, contents.wheel, list(contents.binaries))
    device_code = frozenset().union(*own_device_code(contents).values())
    if kind.framework.has_gpu_code or device_code:
        _check_device_code(path, kind.framework, device_code)
    version = _version(path, contents.wheel)
    records = _build_records(path)
    return Wheel(
        path, file_digest(path), contents.wheel, kind, version, contents.binaries, device_code, records
    )


def _kind(path: Path, info: WheelInfo, binaries: list[str]) -> WheelKind:
    folders = {installed_path(name).removeprefix(f"{SITE_PACKAGES}/").partition("/")[0] for name in binaries}
    name = canonicalize_name(info.name)
    for kind in KINDS:
        if name in kind.wheel_names or not folders.isdisjoint(kind.folders):
            return kind
    raise MacgpuError(
        f"{path.name} is {info.name}, and only PyTorch, torchvision and TensorFlow can be imported.",
        "Install it with pip, in the environment that has the framework.",
    )


def _check_device_code(path: Path, framework: Framework, device_code: frozenset[Container]) -> None:
    if not device_code:
        raise MacgpuError(
            f"{path.name} is a CPU-only build of {framework.title}: no binary in it holds GPU code.",
            "Import a wheel that was built with CUDA, or compile one with `macgpu build`.",
        )
    if not gpus.runs_on_a_mac(device_code):
        held = sorted({cubin for container in device_code for cubin in container.cubins})
        raise MacgpuError(
            f"{path.name} has no complete GPU code for any card that High Sierra can drive. "
            f"It was compiled for: {spell_architectures(held) or 'none'}.",
            "Import a wheel that was compiled for your card: 3.0, 3.5, 5.0, 5.2 or 6.1.",
        )


def spell_architectures(architectures: list[int]) -> str:
    return " ".join(f"{number // 10}.{number % 10}" for number in architectures)


def _version(path: Path, info: WheelInfo) -> Version:
    try:
        return Version(info.version)
    except InvalidVersion:
        raise MacgpuError(
            f"{path.name} has the version {info.version!r}, which is not a valid version number.",
            "Build it with a version such as 1.4.0 or 1.4.0a0+mine.",
        ) from None


def _build_records(path: Path) -> str:
    texts = []
    with zipfile.ZipFile(path) as archive:
        for name in [name for name in archive.namelist() if name.endswith(_BUILD_RECORDS)][:10]:
            with archive.open(name) as member:
                texts.append(member.read(CHUNK).decode(errors="replace"))
    return "\n".join(texts)
