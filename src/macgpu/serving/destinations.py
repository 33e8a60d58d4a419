"""Name a mirror's destination the way rclone wants it, and keep the secrets in that name apart."""

import os
import re
import shlex
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from urllib.parse import unquote, urlsplit

from macgpu.errors import MacgpuError

FORMS = "Give a folder, s3://BUCKET/PATH, sftp://USER@HOST/PATH, or an rclone remote as NAME:PATH."

_VALUE = r"""(?:"(?:[^"]|"")*"|'(?:[^']|'')*'|[^,:]*)"""
_OPTION = re.compile(rf",(\w+)(?:=({_VALUE}))?")
_REMOTE = re.compile(rf"(?P<name>:?\w[\w.+@ -]*)(?P<options>(?:{_OPTION.pattern})*):(?P<path>.*)", re.DOTALL)
_SECRET_OPTION = re.compile(r"pass|secret|key|token|sas|credentials|headers")
_SSH_LOCATION = re.compile(r"(\w[\w.@-]*@)?[\w:][\w.:-]*")
_S3_KEYS = ("ACCESS_KEY_ID", "SECRET_ACCESS_KEY", "SESSION_TOKEN")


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
    is_configured: bool = False
    """Whether rclone's own configuration has a say in it."""
    ssh: tuple[str, ...] = ()
    """For sftp://, the arguments of the `ssh` that signs in."""
    variables: Mapping[str, str] = field(default_factory=dict, repr=False)
    """For rclone's environment. Other users could read a command line."""


def parse_destination(text: str) -> Destination:
    if re.match(r"\w+://", text):
        return _from_url(text)
    if remote := _REMOTE.fullmatch(text):
        options = _OPTION.findall(remote["options"])
        secrets = (value.strip("'\"") for name, value in options if value and _SECRET_OPTION.search(name))
        shown, advice = f"{remote['name']}:{remote['path']}", "Check the remote's settings: `rclone config`."
        return Destination(text, shown, advice, secrets=tuple(filter(None, secrets)), is_configured=True)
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
        return _s3(f"{url.netloc}{path}", text)
    location = f"{unquote(url.username)}@{host}" if url.username else host
    if url.scheme == "sftp" and _SSH_LOCATION.fullmatch(location):
        # Through OpenSSH, which knows the user's keys and checks the host's. rclone's own client does not.
        ssh = (*(("-p", str(port)) if port else ()), location)
        advice = f"Check that `ssh {shlex.join(ssh)}` signs in, and that the path can be written."
        return Destination(f":sftp:{path.removeprefix('/~/')}", text, advice, ssh=ssh)
    raise MacgpuError("A channel cannot be mirrored to that kind of URL.", FORMS)


def _s3(place: str, shown: str) -> Destination:
    """Not every rclone reads all of AWS's variables. Without keys, it looks for a profile or a role."""
    endpoint = os.environ.get("AWS_ENDPOINT_URL_S3") or os.environ.get("AWS_ENDPOINT_URL")
    region = os.environ.get("AWS_REGION") or os.environ.get("AWS_DEFAULT_REGION")
    options = {"provider": "Other" if endpoint else "AWS", "endpoint": endpoint, "region": region}
    keys = {f"RCLONE_S3_{name}": os.environ.get(f"AWS_{name}", "") for name in _S3_KEYS}
    key_id, secret, session = keys.values()
    has_keys = bool(key_id and secret)
    settings = "".join(f'{name}="{value}",' for name, value in options.items() if value)
    return Destination(
        f":s3,{settings}env_auth={'false' if has_keys else 'true'}:{place}",
        shown,
        "Check AWS_ACCESS_KEY_ID, AWS_SECRET_ACCESS_KEY, AWS_REGION and AWS_ENDPOINT_URL.",
        secrets=tuple(filter(None, (secret, session))),
        variables=keys if has_keys else {},
    )
