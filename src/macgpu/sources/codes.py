"""The codes of `macgpu sources`."""

from macgpu.findings import CodeTable

CODES = CodeTable(
    ("unreachable", "error", "A server does not answer, or this machine has no network."),
    ("dead-link", "error", "The server answers, but does not give the file, the repository or the commit."),
    (
        "wrong-hash",
        "error or warning",
        "A download does not have the pinned hash. It is a warning if another address has the right file.",
    ),
    ("moved-repository", "warning", "A repository is reached only by a redirect, which may not last."),
    ("unreadable-source", "error", "An archive, `git_source.ini` or `source_edits.ini` cannot be read."),
    (
        "edit-matches-nothing",
        "error or warning",
        "A source edit finds nothing to change. It is a warning if the edit is optional.",
    ),
    (
        "edit-count-differs",
        "error or warning",
        "A source edit matches more often than its `count`. It is a warning if the edit matches less often.",
    ),
    ("unsolvable", "error", "An environment cannot be installed on macOS 10.13."),
    ("unchecked", "warning", "Something could not be checked before the build."),
)
