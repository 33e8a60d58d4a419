"""The findings of `macgpu freeze`."""

from collections.abc import Sequence

from macgpu.errors import MacgpuError
from macgpu.findings import CodeTable, Finding

CODES = CodeTable(
    (
        "not-in-channel",
        "error or info",
        "The file needs one of our packages that the channel lacks. If no file was given, it is skipped.",
    ),
    ("no-solution", "error", "The file's packages cannot be installed together on macOS 10.13."),
    ("will-not-load", "error", "Every solution that was tried holds a package that fails the audit."),
    ("build-excluded", "warning", "A third-party build failed the audit, and the lock does without it."),
    (
        "optional-part",
        "warning",
        "A few files of a package need a library that no package in the environment has in any version. "
        "Nothing links to those files, so the build is kept.",
    ),
    ("not-frozen", "warning", "The lock leaves out a `pip:` or `variables:` section, or another channel."),
    (
        "other-file",
        "warning",
        "The project has another environment file of this name, which `macgpu build` puts in the channel.",
    ),
    (
        "upstream-changed",
        "warning",
        "conda-forge has other bytes under the name of a frozen package. The channel keeps its own.",
    ),
    ("no-micromamba", "warning", "No micromamba 2.5.0 that runs by itself on macOS 10.13 could be fetched."),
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
