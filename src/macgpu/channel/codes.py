"""The findings of the commands that look after a channel."""

from macgpu.findings import CodeTable

CODES = CodeTable(
    ("not-a-package", "error", "The path is missing, or is not a `.conda` or `.tar.bz2` file."),
    (
        "bad-metadata",
        "error",
        "`info/index.json` has a value that conda clients cannot use, or is over 256 KiB.",
    ),
    (
        "wrong-file-name",
        "error",
        "The file is not named NAME-VERSION-BUILD as its `info/index.json` has them, or was packed under "
        "another name.",
    ),
    ("wrong-platform", "error", "The package is for neither osx-64 nor noarch."),
    ("not-audited", "error", "The audit could not be finished, for the reason given."),
    ("name-taken", "error", "Other bytes have this name, or one that conda or a Mac would take for it."),
    ("missing-dependency", "error or warning", "One of our packages that it needs is absent or yanked."),
    ("dependency-yanked", "warning", "A package that it could use is yanked, and another will do."),
    ("still-yanked", "warning", "Publishing the same bytes did not undo a yank."),
    ("stale-lock", "warning", "A lock no longer fits the channel's packages, or its environment file."),
    ("lock-affected", "warning", "A lock names the package that was patched, and can still be installed."),
    ("other-build", "warning", "Part of a smoke report is about a build that the channel does not have."),
    ("not-pruned", "warning", "A yanked package was kept, because a lock names it."),
    ("missing-file", "error or warning", "A published file is gone. For a yanked one, this is a warning."),
    ("altered-file", "error", "A file's bytes are not the ones that macgpu wrote."),
    (
        "unreadable-file",
        "error",
        "A public file cannot be read, by you or by some who may enter the channel.",
    ),
    (
        "stray-file",
        "error or warning",
        "macgpu did not put the file there. For a dotfile at the top, this is a warning.",
    ),
    ("no-channel", "error", "The folder is missing or empty."),
    ("damaged-catalog", "error", "The catalog is missing or unreadable, so the channel cannot be changed."),
    ("unfinished-change", "error", "A writer was interrupted, and this run may not finish its work."),
    ("rebuilt", "info", "A repair wrote this file again."),
    ("permissions-reset", "info", "A repair gave this file the permissions of the channel's folder."),
    ("history-lost", "warning", "A repair could not recover this."),
    ("unsolvable", "error", "It cannot be installed on macOS 10.13."),
)
