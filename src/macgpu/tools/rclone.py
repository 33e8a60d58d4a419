"""Find an rclone that can do the job, and the environment in which it does only what it is told."""

import os
import platform
import re
import shutil
import subprocess
from collections.abc import Callable

from macgpu.errors import MacgpuError
from macgpu.tools.environments import ensure_environment

OLDEST = (1, 63)  # Older ones write straight to a file's final name.
OLDEST_FOR_SSH = (1, 64)
LAST_FOR_HIGH_SIERRA = "1.63.1"  # By rclone's own table of old systems.

# rclone takes every flag from a variable too, such as RCLONE_DRY_RUN. These say only how to reach a remote.
_HOW_TO_CONNECT = re.compile(
    r"RCLONE_(CONFIG|PASSWORD_COMMAND|BWLIMIT|TPSLIMIT|TRANSFERS|CHECKERS|(CON)?TIMEOUT|BIND|USER_AGENT"
    r"|CA_CERT|CLIENT|NO_CHECK_CERTIFICATE|DISABLE_HTTP2|HEADER)(_.*)?"
)


def find_rclone(notify: Callable[[str], None], *, for_ssh: bool) -> str:
    """The rclone on PATH, if it is new enough; or else one from conda-forge."""
    oldest = OLDEST_FOR_SSH if for_ssh else OLDEST
    wanted = "rclone {}.{} or later".format(*oldest)
    if found := shutil.which("rclone"):
        if _version(found) >= oldest:
            return found
        notify(f"Not using {found}: this needs {wanted}.")
    on_high_sierra = platform.mac_ver()[0].startswith("10.13")
    if on_high_sierra and for_ssh:
        raise MacgpuError(
            f"sftp:// needs {wanted}, and the last one for High Sierra is {LAST_FOR_HIGH_SIERRA}.",
            "Make an SFTP remote with `rclone config` and give it as NAME:PATH, or use another machine.",
        )
    spec = f"rclone={LAST_FOR_HIGH_SIERRA}" if on_high_sierra else "rclone"
    program = str(ensure_environment("rclone", [spec], notify) / "bin" / "rclone")
    if _version(program) < oldest:
        raise MacgpuError(
            f"{program}, from conda-forge, does not start here or is too old.", f"Put {wanted} on PATH."
        )
    return program


def rclone_environment(program: str) -> dict[str, str]:
    """Ours, less each RCLONE_ variable that is not about the connection or a kind of remote."""
    others = {
        name for name in os.environ if name.startswith("RCLONE_") and not _HOW_TO_CONNECT.fullmatch(name)
    }
    if others:
        backends = re.findall(r"(?m)^  (\w+) ", _output(program, "help", "backends"))
        prefixes = tuple(f"RCLONE_{backend.upper()}_" for backend in backends)
        others = {name for name in others if not name.startswith(prefixes)}
    return {name: value for name, value in os.environ.items() if name not in others}


def _version(program: str) -> tuple[int, ...]:
    """Empty if it does not start."""
    version = re.search(r"v(\d+)\.(\d+)", _output(program, "version"))
    return tuple(map(int, version.groups())) if version else ()


def _output(*command: str) -> str:
    plain = {name: value for name, value in os.environ.items() if not name.startswith("RCLONE_")}
    try:
        child = subprocess.run(command, env=plain, input="", capture_output=True, text=True, errors="replace")
    except OSError:
        return ""
    return child.stdout
