"""Name a destination the way rclone wants it, and run rclone without showing the secrets in that name."""

import json
import os
import re
import shlex
import shutil
import subprocess
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from urllib.parse import unquote, urlsplit

from macgpu.errors import MacgpuError
from macgpu.tools.environments import ensure_environment
from macgpu_doctor.core.redaction import redact

FORMS = "Give a folder, s3://BUCKET/PATH, sftp://USER@HOST/PATH, or an rclone remote as NAME:PATH."

# Older ones write straight to a file's final name, and cannot use OpenSSH.
OLDEST_RCLONE = (1, 64)

_FOLDER_NOT_FOUND = 3
_OTHER_BYTES = "immutable file modified"
_NO_SUCH_REMOTE = "didn't find section in config file"

_VALUE = r"""(?:"(?:[^"]|"")*"|'(?:[^']|'')*'|[^,:]*)"""
_OPTION = re.compile(rf",(\w+)(?:=({_VALUE}))?")
_REMOTE = re.compile(rf"(?P<name>:?\w[\w.+@ -]*)(?P<options>(?:{_OPTION.pattern})*):(?P<path>.*)", re.DOTALL)
_SECRET_OPTION = re.compile(r"pass|secret|key|token|sas|credentials|headers")
_SSH_LOCATION = re.compile(r"(\w[\w.@-]*@)?[\w:][\w.:-]*")
_LOG_PREFIX = re.compile(r"^[\d/]+ [\d:]+ \w+ ?: ", re.MULTILINE)


@dataclass(frozen=True)
class Destination:
    """`remote` is for rclone, and `shown` for people. `folder` is set if it is on this machine.

    `advice` is what to check when rclone fails.
    """

    remote: str = field(repr=False)
    shown: str
    advice: str
    folder: Path | None = None
    secrets: tuple[str, ...] = field(default=(), repr=False)


def parse_destination(text: str) -> Destination:
    if re.match(r"\w+://", text):
        return _from_url(text)
    if remote := _REMOTE.fullmatch(text):
        options = _OPTION.findall(remote["options"])
        secrets = (value.strip("'\"") for name, value in options if value and _SECRET_OPTION.search(name))
        shown, advice = f"{remote['name']}:{remote['path']}", "Check the remote's settings: `rclone config`."
        return Destination(text, shown, advice, secrets=tuple(filter(None, secrets)))
    if not text.strip() or text.startswith(":"):
        raise MacgpuError("The destination is empty or malformed.", FORMS)
    return _folder(Path(os.path.expanduser(text)))


def _folder(path: Path) -> Destination:
    real = Path(os.path.realpath(path))
    if os.path.lexists(path) and not path.is_dir():
        raise MacgpuError(f"{path} is a file or a broken link, not a folder.", FORMS)
    return Destination(str(real), str(path), "Check its permissions and free space.", real)


def _from_url(text: str) -> Destination:
    try:
        url = urlsplit(text)
        host, port, path = url.hostname or "", url.port, unquote(url.path)
    except ValueError:
        raise MacgpuError("The destination has a malformed host or port.", FORMS) from None
    if url.password is not None:
        raise MacgpuError(
            "A password cannot be part of the destination.", "Use an SSH key, or AWS_ variables for S3."
        )
    if url.scheme == "file" and not host and path:
        return _folder(Path(path))
    if url.scheme == "s3" and host and "@" not in url.netloc:
        advice = "Check AWS_ACCESS_KEY_ID, AWS_SECRET_ACCESS_KEY, AWS_REGION and AWS_ENDPOINT_URL."
        return Destination(f":s3,{_s3_options()}:{url.netloc}{path}", text, advice)
    location = f"{unquote(url.username)}@{host}" if url.username else host
    if url.scheme == "sftp" and _SSH_LOCATION.fullmatch(location):
        # Through OpenSSH, which knows the user's keys and checks the host's. rclone's own client does not.
        ssh = shlex.join(["ssh", *(["-p", str(port)] if port else []), location])
        advice = f"Check that `{ssh}` signs in with no question asked, and that the path can be written."
        return Destination(f':sftp,ssh="{ssh}":{path.removeprefix("/~/")}', text, advice)
    raise MacgpuError("A channel cannot be mirrored to that kind of URL.", FORMS)


def _s3_options() -> str:
    """rclone takes the keys from AWS's variables by itself, but not every release takes the rest."""
    endpoint = os.environ.get("AWS_ENDPOINT_URL_S3") or os.environ.get("AWS_ENDPOINT_URL")
    region = os.environ.get("AWS_REGION") or os.environ.get("AWS_DEFAULT_REGION")
    options = {"provider": "Other" if endpoint else "AWS", "endpoint": endpoint, "region": region}
    return "".join(f'{name}="{value}",' for name, value in options.items() if value) + "env_auth=true"


def _program(notify: Callable[[str], None]) -> str:
    """The rclone on PATH, if it is new enough; or else one from conda-forge."""
    if found := shutil.which("rclone"):
        banner = subprocess.run([found, "version"], capture_output=True, text=True, errors="replace").stdout
        version = re.search(r"v(\d+)\.(\d+)", banner)
        if version and tuple(map(int, version.groups())) >= OLDEST_RCLONE:
            return found
    return str(ensure_environment("rclone", ["rclone"], notify) / "bin" / "rclone")


class Rclone:
    """rclone, at work on one destination."""

    def __init__(self, destination: Destination, notify: Callable[[str], None]) -> None:
        self._destination = destination
        self._program = _program(notify)

    def listing(self) -> dict[str, int]:
        """The size of each file in the destination's top two levels, by path."""
        flags = ["--recursive", "--max-depth=2", "--files-only", "--no-modtime", "--no-mimetype"]
        flags.append("--low-level-retries=1")  # This is the first contact: a wrong login should fail once.
        output = self._run("lsjson", flags, tolerated=_FOLDER_NOT_FOUND)
        return {row["Path"]: row["Size"] for row in json.loads(output or "[]")}

    def copy(self, source: Path, paths: Sequence[str], *flags: str) -> None:
        """Copy the files that differ. Each appears whole or not at all."""
        if paths:
            self._run("copy", ["--checksum", "--files-from-raw=-", *flags], source, paths)

    def delete(self, paths: Sequence[str]) -> None:
        if paths:
            self._run("delete", ["--files-from-raw=-"], None, paths)

    def _run(
        self,
        verb: str,
        flags: Sequence[str],
        source: Path | None = None,
        paths: Sequence[str] = (),
        tolerated: int = 0,
    ) -> str:
        places = [*([str(source)] if source else []), self._destination.remote]
        child = subprocess.run(
            [self._program, verb, "--log-level=ERROR", "--retries=1", *flags, "--", *places],
            input="".join(f"{path}\n" for path in paths),
            capture_output=True,
            encoding="utf-8",
            errors="replace",
        )
        if child.returncode == 0:
            return child.stdout
        if child.returncode == tolerated:
            return ""
        advice = self._destination.advice
        if _NO_SUCH_REMOTE in child.stderr:  # As for USER@HOST:PATH, which is how scp would take it.
            raise MacgpuError(f"rclone has no remote for {self._destination.shown}.", FORMS)
        if _OTHER_BYTES in child.stderr:
            advice = "That package has other bytes there. If that copy is damaged, delete it."
        raise MacgpuError(
            f"rclone could not {'read' if verb == 'lsjson' else 'write to'} {self._destination.shown}:\n"
            + self._last_words(child.stderr),
            f"{advice} The next run goes on from where this one stopped.",
        )

    def _last_words(self, log: str) -> str:
        for spelling in (self._destination.remote, json.dumps(self._destination.remote)[1:-1]):
            log = log.replace(spelling, self._destination.shown)
        for secret in self._destination.secrets:
            log = log.replace(secret, "***")
        lines = list(dict.fromkeys(redact(_LOG_PREFIX.sub("", log)).splitlines()))
        return "\n".join(line[:400] for line in lines[-4:]) or "It was stopped."
