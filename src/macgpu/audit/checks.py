"""Read each path once, and apply every check to what was found."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from posixpath import basename

from macgpu.audit.codes import CODES
from macgpu.audit.contents import Contents, read_contents
from macgpu.audit.cuda import check_cuda_versions
from macgpu.audit.dependencies import ChannelDependencies, Dependencies, PackageLookup, wheel_dependencies
from macgpu.audit.device_code import check_device_code, describe_gpus
from macgpu.audit.dyld import Link, Loader
from macgpu.audit.environment import Environment
from macgpu.audit.libraries import check_libraries
from macgpu.audit.load_graph import NOT_IMPORTED, import_ranks, with_their_users
from macgpu.audit.report import BinarySummary, Report
from macgpu.audit.secrets import check_secrets
from macgpu.audit.suppliers import Suppliers
from macgpu.audit.symbols import Binder
from macgpu.audit.target import check_files, check_load_commands, check_platform
from macgpu.errors import MacgpuError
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
    read, reports = _read_all(paths, scan_secrets=True)
    lookup = PackageLookup(channel, [*filter(_is_package, paths), *alongside], read)
    for contents in read.values():
        if contents.package:
            dependencies: Dependencies = ChannelDependencies(contents, lookup)
        elif contents.wheel:
            dependencies = wheel_dependencies(contents, read.values())
        else:
            dependencies = Dependencies(contents)
        reports |= _audit([contents], dependencies, _load_with_dependencies(contents, dependencies))
    return reports[paths[0]] if len(paths) == 1 else _combined({path: reports[path] for path in paths})


def audit_environment(
    packages: Sequence[Path], already_read: dict[Path, Contents] | None = None
) -> dict[Path, Report]:
    """Audit conda packages as one whole environment, and give each its own report.

    Each archive is read once. Libraries are sought in all the packages and in no others, whatever their
    metadata asks for, and a fault belongs to the package whose binary will not load. The question is only
    whether they load, so secrets are not sought. A path that is no conda package raises MacgpuError.
    Give the same `already_read` to several calls, and the packages that they share are read only once.
    """
    paths = list(dict.fromkeys(map(Path, packages)))
    if stray := next((path for path in paths if not _is_package(path)), None):
        raise MacgpuError(f"{stray} is not a conda package.", "Give .conda or .tar.bz2 files.")
    known = {} if already_read is None else already_read
    read, reports = _read_all([path for path in paths if path not in known], scan_secrets=False)
    known.update(read)
    members, damaged = [known[path] for path in paths if path in known], [path.name for path in reports]
    installed = {member.package.name: member.package.version for member in members if member.package}
    for member in members:
        member.installed = installed
    if members:
        dependencies = Dependencies(members[0], members, damaged)  # They are the same for all.
        loader = Loader(Environment(members), Suppliers(members[0], dependencies).supplier)
        reports |= _audit(members, dependencies, loader.load_all())
    return {path: reports[path] for path in paths}


def _is_package(path: Path) -> bool:
    return path.name.lower().endswith(SUFFIXES) and path.is_file()


def _read_all(paths: list[Path], *, scan_secrets: bool) -> tuple[dict[Path, Contents], dict[Path, Report]]:
    """What the paths hold, and a report for each archive that cannot be read."""
    read, refused = {}, {}
    for path in paths:
        try:
            read[path] = read_contents(path, scan_secrets=scan_secrets)
        except ArchiveError as error:
            refused[path] = Report([CODES.finding(error.code, path.name, error.message, error.fix)])
    return read, refused


def _load_with_dependencies(contents: Contents, dependencies: Dependencies) -> list[Link]:
    """A dependency is read only once a library is sought that it holds, which may lead to another."""
    supplier = Suppliers(contents, dependencies).supplier
    needed: list[Contents] = []
    while True:
        links = Loader(Environment([contents], needed), supplier).load_all()
        sought = {
            basename(path)
            for link in links
            if _may_be_in_a_dependency(contents, link)
            for path in (link.library.name, *link.target.places)
        }
        if not (more := [other for other in dependencies.holding(sorted(sought)) if other not in needed]):
            return links
        needed += more


def _may_be_in_a_dependency(contents: Contents, link: Link) -> bool:
    if link.user.owner is not contents and not link.library.reexported:
        return False  # That is for the audit of the dependency.
    if link.target.source != "macOS":
        return link.target.source is None
    # conda-forge's libc++ comes before that of macOS. Both load, but they have other symbols.
    is_sought_in_prefix = any(place.startswith(contents.prefix) for place in link.target.places)
    return is_sought_in_prefix and bool(link.library.reexported or link.imports)


def _audit(audited: Sequence[Contents], dependencies: Dependencies, links: list[Link]) -> dict[Path, Report]:
    binder = Binder(links, Suppliers(audited[0], dependencies))
    by_owner = defaultdict(list)
    for link in links:
        by_owner[link.user.owner].append(link)
    return {each.path: _report(each, dependencies, binder, by_owner[each]) for each in audited}


def _report(contents: Contents, dependencies: Dependencies, binder: Binder, links: list[Link]) -> Report:
    rank = import_ranks(contents, links)
    links = sorted(links, key=lambda link: rank(link.user.path))
    missing_symbols, symbols = binder.check(contents, links)
    faults = [
        *check_files(contents),
        *check_cuda_versions(contents, dependencies),
        *check_libraries(contents, dependencies, links),
        *missing_symbols,
    ]
    stopped = (
        path
        for finding, paths in (*faults, *check_load_commands(contents))
        if finding.severity == "error" or finding.code == "missing-symbol"
        for path in paths
    )
    faults += check_platform(contents, with_their_users(contents, links, stopped))
    faults += [*check_device_code(contents, dependencies), *check_secrets(contents.secrets)]
    faults.sort(key=lambda each: min(map(rank, each.binaries), default=NOT_IMPORTED))
    return Report(
        _gravest_first(each.finding for each in faults),
        list(_summaries(contents)),
        describe_gpus(contents),
        {contents.path: contents.package} if contents.package else {},
        symbols,
    )


def _gravest_first(findings: Iterable[Finding]) -> list[Finding]:
    return sorted(findings, key=lambda finding: _GRAVEST_FIRST.index(finding.severity))


def _combined(reports: dict[Path, Report]) -> Report:
    """One report, in which each finding and each line of GPUs names its path."""
    findings = (
        finding
        if finding.subject == path.name
        else finding._replace(message=f"{finding.message}\nIn {path}.")
        for path, report in reports.items()
        for finding in report.findings
    )
    return Report(
        _gravest_first(findings),
        [binary for report in reports.values() for binary in report.binaries],
        "\n".join(f"{path.name or path}: {report.gpus}" for path, report in reports.items() if report.gpus),
        {path: package for report in reports.values() for path, package in report.packages.items()},
        sum((report.symbols for report in reports.values()), Counter()),
    )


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
