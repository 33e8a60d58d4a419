"""Run rclone on one destination, and explain its failures without showing a secret."""

import json
import re
import subprocess
import tempfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from macgpu.channel import layout
from macgpu.errors import MacgpuError
from macgpu.serving.destinations import FORMS, Destination
from macgpu.tools.rclone import find_rclone, rclone_environment
from macgpu_doctor.core.redaction import redact

_FOLDER_NOT_FOUND = 3
_OTHER_BYTES = "immutable file modified"
_NO_SUCH_REMOTE = "didn't find section in config file"
_LOCKED_CONFIGURATION = re.compile(r"decrypt configuration|password-command", re.IGNORECASE)
_NO_HASHES = re.compile(r"hashes could not be checked|No common hash")
_LOG_PREFIX = re.compile(r"^[\d/]+ [\d:]+ \w+ ?: ", re.MULTILINE)
_LINGER_SECONDS = 30  # Of a login that a killed run leaves.

_Child = subprocess.CompletedProcess[bytes]


class Rclone:
    """Get one from `open_rclone`."""

    def __init__(self, destination: Destination, program: str, flags: Sequence[str]) -> None:
        self._destination, self._program, self._flags = destination, program, flags
        self._environment = {**rclone_environment(program), **destination.variables}

    def listing(self) -> dict[str, int]:
        """The size of each file in the destination's top and in a channel's folders, by path."""
        flags = ["--recursive", "--files-only", "--no-modtime", "--no-mimetype", "--max-depth=3"]
        flags += ["--include=/*", *(f"--include=/{folder}/*" for folder in layout.FOLDERS)]
        flags.append("--low-level-retries=1")  # This is the first contact: a wrong login should fail once.
        flags.append("--s3-directory-markers=false")  # So that on S3, only a bucket can be missing.
        child = self._start(["lsjson", *flags])
        if child.returncode == _FOLDER_NOT_FOUND:
            self._check_bucket()
            return {}
        try:
            return {row["Path"]: row["Size"] for row in json.loads(self._output(child, "read"))}
        except (ValueError, KeyError, TypeError):
            raise MacgpuError(
                f"What {self._program} printed for {self._destination.shown} is not a list of files.",
                "If that is a script which adds options, put rclone itself first on PATH.",
            ) from None

    def download(self, paths: Sequence[str], folder: Path) -> None:
        if paths:
            self._output(self._start(["copy"], paths=paths, target=folder), "read")

    def compare(self, source: Path, paths: Sequence[str]) -> tuple[list[str], bool]:
        """The files that differ, and whether some could be compared by size alone."""
        if not paths:
            return [], False
        child = self._start(["check", "--one-way", "--differ=-", "--log-level=NOTICE"], source, paths)
        different = sorted({*child.stdout.decode(errors="replace").splitlines()} & {*paths})
        if not different:
            self._output(child, "read")
        return different, bool(_NO_HASHES.search(child.stderr.decode(errors="replace")))

    def add(self, source: Path, paths: Sequence[str]) -> None:
        """Copy files that never change. Each appears whole or not at all."""
        self._write(["copy", "--checksum", "--immutable"], source, paths)

    def replace(self, source: Path, paths: Sequence[str]) -> None:
        """Copy files that do change, even if they look the same: some servers can only compare sizes."""
        self._write(["copy", "--ignore-times", "--header-upload=Cache-Control: no-cache"], source, paths)

    def delete(self, paths: Sequence[str]) -> None:
        self._write(["delete"], None, paths)

    def _check_bucket(self) -> None:
        """rclone would create a bucket whose name is mistyped, and NVIDIA's files would go there."""
        if self._destination.folder or self._destination.ssh:
            return
        if bucket := re.search(rb'"S3 bucket ([\w.-]+)', self._start(["backend", "features"]).stdout):
            raise MacgpuError(
                f"There is no bucket named {bucket[1].decode()}.",
                "Check the name. If it is right, create the bucket first, and keep it private.",
            )

    def _write(self, words: Sequence[str], source: Path | None, paths: Sequence[str]) -> None:
        if paths:
            self._output(self._start(words, source, paths), "write to")

    def _start(
        self,
        words: Sequence[str],
        source: Path | None = None,
        paths: Sequence[str] = (),
        target: Path | None = None,
    ) -> _Child:
        flags = ["--log-level=ERROR", "--retries=1", *self._flags, *["--files-from-raw=-"] * bool(paths)]
        places = [str(place) for place in (source, self._destination.remote, target) if place]
        return subprocess.run(
            [self._program, words[0], *flags, *words[1:], "--", *places],
            input="".join(f"{path}\n" for path in paths).encode(),
            capture_output=True,
            env=self._environment,
            umask=_umask(self._destination.folder),
        )

    def _output(self, child: _Child, action: str) -> bytes:
        if child.returncode == 0:
            return child.stdout
        log, shown = child.stderr.decode(errors="replace"), self._destination.shown
        if _NO_SUCH_REMOTE in log:  # As for USER@HOST:PATH, which is how scp would take it.
            raise MacgpuError(f"rclone has no remote for {shown}.", FORMS)
        if _LOCKED_CONFIGURATION.search(log):
            raise MacgpuError(
                "rclone's configuration is encrypted, and rclone has no password that opens it.",
                "Set RCLONE_CONFIG_PASS, or RCLONE_PASSWORD_COMMAND.",
            )
        advice = self._destination.advice
        if _OTHER_BYTES in log:
            advice = "That package has other bytes there. If that copy is damaged, delete it."
        raise MacgpuError(
            f"rclone could not {action} {shown}:\n{self._last_words(log)}",
            f"{advice} The next run continues from where this one stopped.",
        )

    def _last_words(self, log: str) -> str:
        for spelling in (self._destination.remote, json.dumps(self._destination.remote)[1:-1]):
            log = log.replace(spelling, self._destination.shown)
        for secret in self._destination.secrets:
            log = log.replace(secret, "***")
        lines = list(dict.fromkeys(redact(_LOG_PREFIX.sub("", log)).splitlines()))
        return "\n".join(line[:400] for line in lines[-4:]) or "rclone was stopped."


@contextmanager
def open_rclone(destination: Destination, notify: Callable[[str], None]) -> Iterator[Rclone]:
    program = find_rclone(notify, for_ssh=bool(destination.ssh))
    flags = ["--ask-password=false" if destination.is_configured else "--config=", "--s3-no-check-bucket"]
    if not destination.ssh:
        yield Rclone(destination, program, flags)
        return
    with _one_login(destination.ssh) as ssh:
        # Each worker takes up to two of the ten sessions that sshd allows a login.
        yield Rclone(destination, program, [*flags, f"--sftp-ssh={ssh}", "--checkers=2", "--transfers=2"])


@contextmanager
def _one_login(arguments: Sequence[str]) -> Iterator[str]:
    """An `ssh` command whose runs share a connection. rclone runs it again for every checksum."""

    def ssh(*words: str) -> bytes:
        return subprocess.run(["ssh", *words, *arguments], input=b"", capture_output=True).stdout

    try:
        settings = ssh("-G")
    except FileNotFoundError:
        raise MacgpuError("sftp:// needs `ssh`, which is not on PATH.", "Install OpenSSH's client.") from None
    if re.search(rb"(?m)^controlpath ", settings):  # The user shares connections, and may have one open.
        yield " ".join(["ssh", *arguments])
        return
    with tempfile.TemporaryDirectory(prefix="macgpu-", dir="/tmp") as folder:  # A Mac's $TMPDIR is too long.
        sharing = [
            f"-oControlPath={folder}/ssh",
            "-oControlMaster=auto",
            f"-oControlPersist={_LINGER_SECONDS}",
        ]
        try:
            yield " ".join(["ssh", *sharing, *arguments])
        finally:
            ssh(sharing[0], "-O", "exit")


def _umask(folder: Path | None) -> int:
    """As in any channel, whoever may enter the folder may read its files. -1 keeps the user's own."""
    if folder is None or not folder.is_dir():
        return -1
    mode = folder.stat().st_mode
    return 0o077 & ~((mode & 0o011) * 0b101 | mode & 0o020)
