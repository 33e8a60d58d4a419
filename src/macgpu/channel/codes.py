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
    (
        "name-taken",
        "error",
        "A published or frozen file with other bytes has this name, or a name that conda or a Mac's disk "
        "would confuse with it.",
    ),
    (
        "fewer-gpus",
        "error or warning",
        "Solvers can prefer this build to one that runs on other GPUs too. `--fewer-gpus` accepts it.",
    ),
    (
        "missing-dependency",
        "error or warning",
        "The package needs another package from this channel, which is absent or yanked.",
    ),
    ("dependency-yanked", "warning", "A build of a dependency is yanked, and another build can replace it."),
    ("still-yanked", "warning", "Publishing the same bytes did not undo a yank."),
    (
        "stale-lock",
        "warning",
        "A lock no longer fits the channel's packages or its environment file, or a published package hides "
        "one of its packages.",
    ),
    ("lock-affected", "warning", "A lock names the package that was patched, and can still be installed."),
    ("other-build", "warning", "Part of a smoke report is about a build that the channel does not have."),
    ("not-pruned", "warning", "A yanked package was kept, because a revision of a lock names it."),
    ("missing-file", "error or warning", "A published file is gone. For a yanked one, this is a warning."),
    ("altered-file", "error", "A file's bytes are not the ones that macgpu wrote."),
    (
        "unreadable-file",
        "error",
        "A public file cannot be read, by you or by some users who may enter the channel's folder.",
    ),
    (
        "stray-file",
        "error or warning",
        "macgpu did not put the file there. For a dotfile at the top, this is a warning.",
    ),
    ("published-secret", "error", "An environment file in the channel holds a password or a token."),
    ("no-channel", "error", "The folder is missing or empty."),
    (
        "damaged-catalog",
        "error",
        "A copy of the catalog is missing, altered or out of date. Until the first copy is repaired, the "
        "channel cannot be changed.",
    ),
    ("unfinished-change", "error", "A change was interrupted, and this run is not allowed to finish it."),
    ("rebuilt", "info", "A repair wrote this file again."),
    ("permissions-reset", "info", "A repair gave this file the permissions of the channel's folder."),
    (
        "history-lost",
        "warning",
        "No current copy of the catalog was left, so a repair could not recover this.",
    ),
    ("unsolvable", "error", "The package cannot be installed on macOS 10.13."),
)
