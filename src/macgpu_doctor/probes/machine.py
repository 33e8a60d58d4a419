"""The probes' only way to the machine: commands with a time limit, and files that are only read."""

from __future__ import absolute_import, unicode_literals

import fnmatch
import os
import plistlib
import select
import signal
import subprocess
import time

from macgpu_doctor.compat import TYPE_CHECKING, NamedTuple, native, start_detached, to_text

if TYPE_CHECKING:
    from typing import Any, Mapping  # noqa: F401

Output = NamedTuple("Output", [("status", int), ("text", str)])

# Searched after PATH, which lacks the sbin folders under cron and in some profiles.
_SYSTEM_FOLDERS = ("/usr/bin", "/bin", "/usr/sbin", "/sbin")
# The doctor reports these. They must not also break the commands that it runs.
_WITHHELD = ("DYLD_", "PYTHONHOME", "PYTHONPATH")
_MAX_OUTPUT = 16 * 1024 * 1024
_MAX_FILE = 1024 * 1024


def _collect(child, deadline):
    # type: (subprocess.Popen[bytes], float) -> bytes | None
    """The child's output once it has ended, or None if it overran."""
    assert child.stdout
    output = b""
    while time.time() < deadline and len(output) < _MAX_OUTPUT:
        ended = child.poll() is not None
        readable = select.select([child.stdout], [], [], 0 if ended else 0.05)[0]
        chunk = os.read(child.stdout.fileno(), 65536) if readable else b""
        output += chunk
        if ended and not chunk:
            return output
        if readable and not chunk:
            time.sleep(0.002)
    return None


class Machine(object):
    """The system under `root`. Paths are given and returned as that system sees them."""

    def __init__(self, root="/", environ=None, timeout=30.0):
        # type: (str, Mapping[str, str] | None, float) -> None
        self._root = root.rstrip("/")
        self._timeout = timeout
        source = os.environ if environ is None else environ
        self.environ = {to_text(name): to_text(value) for name, value in source.items()}
        self.home = (self.environ.get("HOME") or to_text(os.path.expanduser(native("~")))).rstrip("/")

    def _local(self, path):
        # type: (str) -> Any
        return native(self._root + path.replace("\0", ""))

    def exists(self, path):
        # type: (str) -> bool
        return os.path.exists(self._local(path))

    def is_broken_link(self, path):
        # type: (str) -> bool
        return os.path.islink(self._local(path)) and not self.exists(path)

    def resolve(self, path):
        # type: (str) -> str
        return to_text(os.path.realpath(self._local(path)))[len(self._root) :]

    def names(self, folder, pattern="*"):
        # type: (str, str) -> list[str]
        try:
            return sorted(fnmatch.filter(map(to_text, os.listdir(self._local(folder))), pattern))
        except EnvironmentError:
            return []

    def read(self, path, offset=0):
        # type: (str, int) -> bytes | None
        """Up to 1 MiB of a regular file. Opening a pipe would never return."""
        if not os.path.isfile(self._local(path)):
            return None
        try:
            with open(self._local(path), "rb") as file:
                file.seek(offset)
                return file.read(_MAX_FILE)
        except EnvironmentError:
            return None

    def read_text(self, path):
        # type: (str) -> str
        return (self.read(path) or b"").decode("utf-8-sig", "replace")

    def read_plist(self, path):
        # type: (str) -> dict[str, Any]
        """A property list's top dictionary, or an empty one."""
        content = self.read(path) or b""
        if content.startswith(b"bplist") and not hasattr(plistlib, "loads"):  # Python 2.7 reads only XML.
            converted = self.output("plutil", "-convert", "xml1", "-o", "-", to_text(self._local(path)))
            content = (converted or "").encode("utf-8")
        parse = getattr(plistlib, "loads", None) or vars(plistlib)["readPlistFromString"]
        try:
            top = parse(content)
        except Exception:  # plistlib lets the errors of each of its parsers through.
            return {}
        return top if isinstance(top, dict) else {}

    def free_gib(self, path):
        # type: (str) -> int | None
        try:
            disk = os.statvfs(self._local(path or "/"))
        except EnvironmentError:
            return None
        return int(disk.f_bavail * disk.f_frsize // 2**30)

    def which(self, program):
        # type: (str) -> str | None
        """The path of a program on PATH or in the system's folders. A full path is checked as it is."""
        folders = self.environ.get("PATH", "").split(":") + list(_SYSTEM_FOLDERS)
        for path in [program] if "/" in program else [folder + "/" + program for folder in folders]:
            local = self._local(path)
            if path.startswith("/") and os.path.isfile(local) and os.access(local, os.X_OK):
                return path
        return None

    def run(self, command, with_errors=False):
        # type: (list[str], bool) -> Output | None
        """None if the program is missing, cannot start or overruns. It has no terminal to prompt on."""
        program = self.which(command[0])
        if not program:
            return None
        environ = {name: value for name, value in self.environ.items() if not name.startswith(_WITHHELD)}
        environ["PYTHONDONTWRITEBYTECODE"] = "1"
        with open(os.devnull, "r+b") as nothing:
            try:
                child = start_detached(
                    [self._local(program)] + [native(word) for word in command[1:]],
                    stdin=nothing,
                    stdout=subprocess.PIPE,
                    stderr=subprocess.STDOUT if with_errors else nothing,
                    env={native(name): native(value) for name, value in environ.items()},
                )
            except EnvironmentError:
                return None
        try:
            output = _collect(child, time.time() + self._timeout)
        finally:
            _release(child)
        return None if output is None else Output(child.returncode, to_text(output))

    def output(self, *command):
        # type: (str) -> str | None
        """What a command printed, if it succeeded."""
        result = self.run(list(command))
        return result.text if result and result.status == 0 else None


def _release(child):
    # type: (subprocess.Popen[bytes]) -> None
    """End a child that still runs, without waiting long: one that is stuck in a driver cannot be killed."""
    assert child.stdout
    if child.poll() is None:
        try:
            os.killpg(child.pid, signal.SIGKILL)
        except EnvironmentError:
            pass
        _collect(child, time.time() + 1)
    child.stdout.close()
