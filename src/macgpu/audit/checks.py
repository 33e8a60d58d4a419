"""Read each path once, and apply every check to what was found."""

from collections.abc import Iterable, Iterator
from pathlib import Path

from macgpu.audit.codes import CODES
from macgpu.audit.contents import Contents, read_contents
from macgpu.audit.cuda import check_cuda_versions
from macgpu.audit.dependencies import Dependencies, PackageLookup
from macgpu.audit.device_code import check_device_code, describe_gpus
from macgpu.audit.libraries import check_libraries
from macgpu.audit.report import BinarySummary, Report
from macgpu.audit.secrets import check_secrets
from macgpu.audit.target import check_files, check_platform
from macgpu.findings import Finding
from macgpu.formats.archives import ArchiveError
from macgpu.formats.conda_package import SUFFIXES

_GRAVEST_FIRST = ("error", "warning", "info")


def audit_paths(paths: Iterable[Path], channel: Path | None = None, alongside: Iterable[Path] = ()) -> Report:
    """Audit packages, wheels, binaries and folders.

    A package's dependencies are sought among `paths`, among the packages `alongside` (those about to be
    published with it), and in `channel`. A damaged archive is a finding. A path that is missing or of no
    known kind, or a channel that cannot be read, raises MacgpuError.
    """
    paths = list(dict.fromkeys(map(Path, paths)))
    packages = [path for path in paths if path.name.lower().endswith(SUFFIXES) and path.is_file()]
    lookup = PackageLookup(channel, [*packages, *alongside])
    report = Report()
    gpus = {}
    for path in paths:
        try:
            contents = read_contents(path)
        except ArchiveError as error:
            report.findings.append(CODES.finding(error.code, path.name, error.message, error.fix))
            continue
        for finding in _check(contents, Dependencies(contents, lookup)):
            must_name_path = len(paths) > 1 and finding.subject != contents.name
            report.findings.append(
                finding._replace(message=f"{finding.message}\nIn {path}.") if must_name_path else finding
            )
        report.binaries += _summaries(contents)
        if text := describe_gpus(contents):
            gpus[path] = text if len(paths) == 1 else f"{contents.name}: {text}"
        if contents.package:
            report.packages[path] = contents.package
    report.findings.sort(key=lambda finding: _GRAVEST_FIRST.index(finding.severity))
    report.gpus = "\n".join(gpus.values())
    return report


def _check(contents: Contents, dependencies: Dependencies) -> Iterator[Finding]:
    yield from check_files(contents)
    yield from check_platform(contents)
    yield from check_cuda_versions(contents, dependencies)
    yield from check_libraries(contents, dependencies)
    yield from check_device_code(contents, dependencies)
    yield from check_secrets(contents.secrets)


def _summaries(contents: Contents) -> Iterator[BinarySummary]:
    for path, binary in sorted(contents.binaries.items()):
        yield BinarySummary(
            path=path,
            source=str(contents.path),
            min_macos=str(binary.min_macos) if binary.min_macos else None,
            needs=[dylib.name for dylib in binary.dependencies],
            rpaths=binary.rpaths,
            sm=sorted({cubin for container in binary.device_code for cubin in container.cubins}),
            ptx=sorted({ptx for container in binary.device_code for ptx in container.ptx}),
        )
