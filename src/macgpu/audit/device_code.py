"""Whether a GPU package holds code for the GPUs that it promises."""

import re
from collections.abc import Iterator

from macgpu.audit import gpus
from macgpu.audit.codes import Fault, fault
from macgpu.audit.contents import Contents
from macgpu.audit.dependencies import Dependencies
from macgpu.audit.nvidia import parse_library
from macgpu.formats.conda_manifest import PackageInfo
from macgpu.formats.fatbin import Container
from macgpu.formats.specs import admits_series
from macgpu_doctor.core.frameworks import GPU_FRAMEWORKS, TENSORFLOW_GPU_WHEELS, TOOLKIT_PACKAGE
from macgpu_doctor.core.wording import few, listing

ARCHITECTURES_KEY = "macgpu-cuda-architectures"

_FRAMEWORKS = {framework.package: framework for framework in GPU_FRAMEWORKS}


def own_device_code(contents: Contents) -> dict[str, frozenset[Container]]:
    """The containers of each binary. NVIDIA's libraries are left out: they choose kernels for themselves."""
    return {
        path: binary.device_code
        for path, binary in contents.binaries.items()
        if binary.device_code and not parse_library(path)
    }


def describe_gpus(contents: Contents) -> str:
    return gpus.describe(frozenset().union(*own_device_code(contents).values()))


def check_device_code(contents: Contents, dependencies: Dependencies) -> Iterator[Fault]:
    code = own_device_code(contents)
    if not code:
        if (framework := _gpu_framework(contents)) and not contents.damaged:
            yield fault(
                "no-device-code",
                framework,
                "This package should be a GPU framework, but none of its binaries holds GPU code, so it is "
                "a CPU-only build.",
                "Find in the build log why CUDA was not used, or start from a wheel that was built with it.",
            )
        return

    promised = _promised_architectures(contents.package, dependencies) if contents.package else []
    containers = frozenset().union(*code.values())
    held = {cubin for container in containers for cubin in container.cubins}
    missing = [
        gpu for gpu in promised if gpu not in held or gpus.support(containers, gpu) < gpus.Support.READY
    ]
    if missing:
        yield _missing_architectures(contents, code, missing)
    elif not gpus.runs_on_a_mac(containers):
        # NVIDIA's static libraries have containers that serve one architecture each, and choose among them.
        is_hopeless = not any(gpus.runs_on_a_mac([container]) for container in containers)
        yield fault(
            "no-usable-gpu",
            contents.name,
            f"No GPU that High Sierra can drive can run {'any' if is_hopeless else 'all'} of the kernels in "
            f"{few(code)}. They were compiled for {_spell(sorted(held)) or 'no architecture'}.",
            "Build every source file for 3.0, 3.5, 5.0, 5.2 and 6.1.",
            severity="error" if is_hopeless else "warning",
        )


def _gpu_framework(contents: Contents) -> str | None:
    if package := contents.package:
        return contents.name if package.name in _FRAMEWORKS or package.extra.get(ARCHITECTURES_KEY) else None
    if contents.wheel:
        return contents.name if contents.distribution in TENSORFLOW_GPU_WHEELS else None
    is_whole_environment = contents.disk_folder and (contents.path / "conda-meta").is_dir()
    return listing(sorted(contents.installed.keys() & _FRAMEWORKS)) if is_whole_environment else None


def _promised_architectures(package: PackageInfo, dependencies: Dependencies) -> list[int]:
    """Those that the recipe lists, or else those of the stack that this framework and its pin belong to."""
    listed = package.extra.get(ARCHITECTURES_KEY)
    if listed is None and package.name in _FRAMEWORKS and (pins := dependencies.pins(TOOLKIT_PACKAGE)):
        from macgpu_doctor.stacks import bundled_stacks, frameworks_of

        listed = [
            stack.architectures
            for stack in bundled_stacks()
            if (_FRAMEWORKS[package.name], package.version) in frameworks_of(stack)
            and admits_series(pins, stack.cuda)
        ]
    return sorted({int(major + minor) for major, minor in re.findall(r"(\d\d?)\.?(\d)\b", str(listed))})


def _missing_architectures(
    contents: Contents, code: dict[str, frozenset[Container]], missing: list[int]
) -> Fault:
    lacking = (
        path
        for path, containers in code.items()
        if any(not container.cubins.issuperset(missing) for container in containers)
    )
    return fault(
        "missing-architecture",
        contents.name,
        f"The package's recipe promises {_spell(missing)}, but some or all of the kernels in {few(lacking)} "
        f"were not compiled for that.\nThe package {describe_gpus(contents)}.",
        "Make the build use `cuda_architectures` of the variant file for every source file.",
    )


def _spell(architectures: list[int]) -> str:
    return listing(f"{gpu // 10}.{gpu % 10} (sm_{gpu})" for gpu in architectures)
