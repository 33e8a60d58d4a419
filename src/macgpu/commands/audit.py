"""`macgpu audit`."""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from macgpu.commands import output
from macgpu.commands.options import channel_option, json_option

if TYPE_CHECKING:
    from macgpu.audit import Report
    from macgpu.audit.report import Binding

_BINDINGS: "dict[Binding, str]" = {
    "bound": "found",
    "missing": "missing",
    "from_macos": "expected in macOS",
    "flat": "unchecked (flat namespace)",
    "unreadable": "unchecked (not readable)",
}


@click.command("audit")
@click.argument("paths", metavar="PATH...", nargs=-1, required=True, type=click.Path(path_type=Path))
@channel_option
@json_option
def command(paths: tuple[Path, ...], channel: Path, as_json: bool) -> None:
    """Check that a package will load on High Sierra, and on which GPUs.

    PATH is a .conda, a .tar.bz2, a wheel, one Mach-O file, or a folder such as an installed environment.
    The audit looks for each library and each imported symbol as macOS would. It runs nothing, so it works
    on any machine. Dependencies are read from the channel and from the other paths. The exit status
    is 1 if there is an error.

    \b
    Examples:
      macgpu audit channel/osx-64/*.conda
      macgpu audit tensorflow_gpu-1.1.0-cp36-cp36m-macosx_10_11_x86_64.whl
      macgpu audit ~/miniforge3/envs/torch --json
    """
    from macgpu.audit import audit_paths

    report = audit_paths(paths, channel)
    if not as_json:
        _print_binaries(report, several=len(paths) > 1)
    output.report(
        report.findings,
        as_json=as_json,
        all_clear=_all_clear(report),
        binaries=report.binaries,
        gpus=report.gpus,
        symbols={binding: report.symbols[binding] for binding in _BINDINGS},
    )


def _print_binaries(report: "Report", *, several: bool) -> None:
    if not report.binaries:
        return
    rows = [
        (
            f"{Path(binary['source']).name}: {binary['path']}" if several else binary["path"],
            binary["min_macos"] or "-",
            str(len(binary["needs"])),
            " ".join(map(str, binary["sm"])) or "-",
            " ".join(map(str, binary["ptx"])) or "-",
        )
        for binary in report.binaries
    ]
    output.print_table(("Binary", "Min macOS", "Libraries", "Cubins", "PTX"), rows)
    output.say()
    for line in report.gpus.splitlines() or ["no GPU code of its own"]:
        output.say(f"GPUs: {line}")
    if counts := [
        f"{report.symbols[key]:,} {words}" for key, words in _BINDINGS.items() if report.symbols[key]
    ]:
        output.say(f"Imported symbols: {'; '.join(counts)}")
    output.say()


def _all_clear(report: "Report") -> str:
    count = len(report.binaries)
    summary = f"No errors in {count} Mach-O file{'' if count == 1 else 's'}"
    is_partial = any(finding.code == "unchecked-dylib" for finding in report.findings)
    summary += ", but some libraries could not be checked." if is_partial else "."
    if unchecked := report.symbols["flat"] + report.symbols["unreadable"]:
        summary += f" {unchecked:,} of the {report.symbols.total():,} imported symbols could not be checked."
    return summary
