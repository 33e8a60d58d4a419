"""What an audit returns."""

from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal, TypedDict

from macgpu.findings import Finding
from macgpu.formats.conda_package import PackageInfo

# How the search for an imported symbol ends. One "from_macos" is only not known to be late. The last two are
# unchecked: dyld seeks a "flat" one in whatever is loaded, and an "unreadable" one in a library not at hand.
Binding = Literal["bound", "missing", "from_macos", "flat", "unreadable"]


class BinarySummary(TypedDict):
    """One entry of `binaries` in the JSON report. `source` is the audited path that holds it."""

    path: str
    source: str
    min_macos: str | None
    needs: list[str]
    rpaths: list[str]
    sm: list[int]
    ptx: list[int]


@dataclass
class Report:
    """`gpus` says in users' words where the device code runs, and is empty if there is none.

    `packages` holds the metadata of each conda package that proved whole, by the path that was given.
    `symbols` counts the imports of each binary, but for the weak ones.
    """

    findings: list[Finding] = field(default_factory=list)
    binaries: list[BinarySummary] = field(default_factory=list)
    gpus: str = ""
    packages: dict[Path, PackageInfo] = field(default_factory=dict)
    symbols: Counter[Binding] = field(default_factory=Counter)
