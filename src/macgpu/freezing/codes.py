"""The findings of `macgpu freeze`."""

from collections.abc import Sequence

from macgpu.errors import MacgpuError
from macgpu.findings import CodeTable, Finding

CODES = CodeTable(
    (
        "not-in-channel",
        "error or info",
        "The file needs a macgpu package or a framework release that the channel lacks. "
        "If no file was given, the file is skipped.",
    ),
    (
        "cpu-build",
        "error or warning",
        "The file asks for a CPU build of a framework. It is a warning if an existing lock holds one.",
    ),
    ("no-solution", "error", "Some of the file's conda packages or pins cannot be installed on macOS 10.13."),
    (
        "no-wheel",
        "error",
        "Some entries under `pip:` have no wheel that fits the environment on macOS 10.13.",
    ),
    ("will-not-load", "error", "Every solution that was tried holds a package that fails the audit."),
    ("secret-variable", "error", "A variable looks like a secret, and freezing would publish it."),
    ("other-channel", "error", "The file takes a package from a channel that macgpu does not use."),
    (
        "other-environment",
        "error or warning",
        "A lock of this name belongs to another environment. If no file was given, the file is skipped.",
    ),
    ("relaxed", "warning", "`--relax` loosened these pins or dropped these packages."),
    ("build-excluded", "warning", "A build cannot be used on macOS 10.13, and the lock does without it."),
    (
        "optional-part",
        "warning",
        "A few files of a package need a library that no package in the environment has in any version. "
        "Nothing links to those files, so the build is kept.",
    ),
    ("files-overlap", "warning", "A wheel installs files that another package in the lock installs too."),
    (
        "not-frozen",
        "warning",
        "The file names a channel that is not used, or `--without` could not leave a name out.",
    ),
    (
        "other-file",
        "warning",
        "The project has another environment file of this name, which `macgpu build` puts in the channel.",
    ),
    ("not-restored", "warning", "A file of a lock's earlier revision is lost, and could not be downloaded."),
    (
        "upstream-changed",
        "warning",
        "conda-forge has other bytes under the name of a frozen package. The channel keeps the frozen file.",
    ),
    (
        "no-micromamba",
        "warning",
        "No micromamba 2.5.0 that runs by itself on macOS 10.13 could be downloaded.",
    ),
    ("update-available", "info", "The channel has a GPU build or a newer build of a package in the lock."),
    ("translated", "info", "These entries of the file were replaced by macgpu's or conda-forge's packages."),
    ("left-out", "info", "`--without` left these packages or variables out."),
    ("variables", "info", "These variables are published with the lock, and are set on activation."),
)


class FreezeRefused(MacgpuError):
    """The channel is unchanged. `findings` holds every reason, and the warnings so far."""

    def __init__(self, findings: Sequence[Finding]) -> None:
        errors = [finding for finding in findings if finding.severity == "error"]
        super().__init__(
            "\n".join(f"{error.subject}: {error.message}" for error in errors),
            "\n".join(dict.fromkeys(error.fix for error in errors)),
        )
        self.findings = list(findings)


def changed_meanwhile(what: str) -> MacgpuError:
    return MacgpuError(
        f"The channel changed during the freeze: {what}. Nothing was frozen.", "Run the command again."
    )


def lines(heading: str, items: Sequence[str]) -> str:
    """A heading and every item, however many there are."""
    return "\n  ".join([heading, *dict.fromkeys(items)])
