"""What a build needs beside its compilers: no Homebrew in the way, and room on the disk."""

from __future__ import absolute_import, unicode_literals

from macgpu_doctor.checks.codes import CODES
from macgpu_doctor.compat import TYPE_CHECKING
from macgpu_doctor.core.cuda_toolkit import ADVISED_FREE_GIB, LEAST_FREE_GIB
from macgpu_doctor.core.wording import listing
from macgpu_doctor.tables.homebrew import FORMULAE

if TYPE_CHECKING:
    from macgpu_doctor.core.findings import Finding  # noqa: F401
    from macgpu_doctor.facts import Facts  # noqa: F401


def check_homebrew(facts):
    # type: (Facts) -> list[Finding]
    found = [formula for formula in FORMULAE if formula.name in (facts.homebrew or [])]
    names = [formula.name for formula in found]
    lines = [
        "The recipes try to keep {} out of the build, which is unconfirmed on a Mac.".format(listing(names))
    ]
    lines += ["{0.name}: {0.harm}.".format(formula) for formula in found]
    fix = "To be safe, uninstall them until the build is done:\n  brew uninstall --ignore-dependencies "
    finding = CODES.finding("homebrew-interference", "Homebrew", "\n".join(lines), fix + " ".join(names))
    return [finding] if found else []


def check_disk(facts):
    # type: (Facts) -> list[Finding]
    free = facts.free_disk_gb
    if free is None or free >= ADVISED_FREE_GIB:
        return []
    message = "Only {} GiB of disk space is free. A build is estimated to need {} GiB."
    fix = "Free some disk space. Start with `macgpu clean` and `conda clean --all`."
    severity = "error" if free < LEAST_FREE_GIB else "warning"
    return [CODES.finding("low-disk-space", "disk", message.format(free, ADVISED_FREE_GIB), fix, severity)]
