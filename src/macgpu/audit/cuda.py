"""The versions of NVIDIA's libraries that the binaries were linked to, against the package's pins."""

from collections import defaultdict
from collections.abc import Iterator
from posixpath import basename

from macgpu.audit.codes import Fault, fault
from macgpu.audit.contents import Contents
from macgpu.audit.dependencies import Dependencies
from macgpu.audit.nvidia import TOOLKIT_VERSIONS, parse_library
from macgpu.formats.macho import Dylib
from macgpu.formats.specs import admits_series
from macgpu_doctor.core.frameworks import CUDNN_PACKAGE, TOOLKIT_PACKAGE
from macgpu_doctor.core.versions import WRONG_CUDNN, cudnn_fit, has_prefix
from macgpu_doctor.core.wording import few, listing

_CUDNN_SERIES = [f"{major}.{minor}" for major in range(1, 10) for minor in range(20)]  # More than macOS had.


def pinned_toolkits(dependencies: Dependencies) -> list[str]:
    """The toolkits that may be installed with the package: all of them, if it has no pin."""
    pins = dependencies.pins(TOOLKIT_PACKAGE)
    return [toolkit for toolkit in TOOLKIT_VERSIONS if admits_series(pins, toolkit)]


def disagrees_with_pin(dylib: Dylib, dependencies: Dependencies) -> bool:
    library = parse_library(dylib.name)
    if not library or not (pins := dependencies.pins(library.package)):
        return False
    if library.package == TOOLKIT_PACKAGE:
        return not set(library.toolkits()) & set(pinned_toolkits(dependencies))
    return not any(admits_series(pins, series) for series in _cudnn_series(dylib))


def _cudnn_release(dylib: Dylib) -> str:
    """Every cuDNN 7 has the same file name, but its header has the release, and the linker copies that."""
    library = parse_library(dylib.name)
    named = library.version if library else ""
    return str(dylib.current_version) if named == str(dylib.current_version.major) else named


def _cudnn_series(dylib: Dylib) -> list[str]:
    """The series of cuDNN that serve a binary with this link. Any does, if the link has no version."""
    release = _cudnn_release(dylib)
    return [series for series in _CUDNN_SERIES if not release or cudnn_fit(series, release) != WRONG_CUDNN]


def check_cuda_versions(contents: Contents, dependencies: Dependencies) -> Iterator[Fault]:
    users: dict[Dylib, list[str]] = defaultdict(list)
    for path, binary in contents.binaries.items():
        for dylib in binary.dependencies:
            if parse_library(dylib.name):
                users[dylib].append(path)

    wrong: dict[str, list[Dylib]] = defaultdict(list)
    for dylib in users:
        if (library := parse_library(dylib.name)) and disagrees_with_pin(dylib, dependencies):
            wrong[library.package].append(dylib)
    for package, dylibs in wrong.items():
        is_cudnn = package == CUDNN_PACKAGE
        names = (f"{basename(d.name)}{f' (cuDNN {_cudnn_release(d)})' if is_cudnn else ''}" for d in dylibs)
        paths = [path for dylib in dylibs for path in users[dylib]]
        yield fault(
            "cudnn-version-mismatch" if is_cudnn else "cuda-version-mismatch",
            listing(dependencies.pins(package)),
            f"This pin does not supply {listing(names, at_most=6)}, needed by {few(paths)}.",
            f"Build against the pinned version, or pin {package} to the version that was used.",
            severity="warning" if all(dylib.weak for dylib in dylibs) else "error",
            binaries=paths,
        )
    if TOOLKIT_PACKAGE not in wrong:
        yield from _check_pin_is_tight(list(users), dependencies)
    yield from _check_packed_cudnn(contents)
    yield from _check_packed_toolkit(contents)


def _check_pin_is_tight(dylibs: list[Dylib], dependencies: Dependencies) -> Iterator[Fault]:
    libraries = [library for dylib in dylibs if (library := parse_library(dylib.name))]
    if not libraries or not dependencies.pins(TOOLKIT_PACKAGE):
        return
    admitted = pinned_toolkits(dependencies)
    working = [toolkit for toolkit in admitted if all(toolkit in library.toolkits() for library in libraries)]
    if working != admitted:
        yield fault(
            "loose-cuda-pin" if working else "cuda-version-mismatch",
            listing(dependencies.pins(TOOLKIT_PACKAGE)),
            f"This pin admits CUDA {listing(admitted)}, but the binaries load with "
            + (
                f"{listing(working)} alone."
                if working
                else "none of those, because they mix the libraries of several toolkits."
            ),
            f"Pin it as `{TOOLKIT_PACKAGE} {working[-1]}.*`." if working else "Build against one toolkit.",
            severity="warning" if working else "error",
        )


def _check_packed_cudnn(contents: Contents) -> Iterator[Fault]:
    if not contents.package or contents.package.name != CUDNN_PACKAGE:
        return
    version = contents.package.version
    for path, binary in contents.binaries.items():
        release = _cudnn_release(binary.identity) if binary.identity else ""
        if release and not (has_prefix(release, version) or has_prefix(version, release)):
            yield fault(
                "cudnn-version-mismatch",
                path,
                f"This library is cuDNN {release}, but the package has version {version}.",
                f"Build {CUDNN_PACKAGE} from the archive of cuDNN {version}.",
            )


def _check_packed_toolkit(contents: Contents) -> Iterator[Fault]:
    if not contents.package or contents.package.name != TOOLKIT_PACKAGE:
        return
    version = contents.package.version
    strays = [
        path
        for path in contents.binaries
        if (library := parse_library(path))
        and not any(has_prefix(version, each) for each in library.toolkits())
    ]
    if strays:
        yield fault(
            "cuda-version-mismatch",
            listing(strays, at_most=1),
            f"The package has version {version}, but holds libraries of another toolkit: {few(strays)}.",
            f"Build {TOOLKIT_PACKAGE} from NVIDIA's installer of CUDA {version}.",
        )
