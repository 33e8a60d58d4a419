"""One SSH connection to the agent on a Mac, made with the user's own OpenSSH and its configuration."""

import contextlib
import hashlib
import json
import re
import subprocess
import tempfile
from collections import deque
from collections.abc import Iterator
from importlib import resources
from pathlib import Path
from typing import IO, Any

from macgpu.errors import MacgpuError
from macgpu.runner.on_mac.agent import CHUNK, MARK
from macgpu.tools.toolchain import system_program
from macgpu_doctor.core.redaction import redact

# The only text that the Mac's login shell sees. All else, the agent first, goes by standard input.
# The home folder leaves sys.path, since a ~/random.py would hide Python's own. -E is for a stray PYTHONHOME.
LOADER = (
    "python -E -c 'import sys;sys.path=[p for p in sys.path if p];"
    """s=getattr(sys.stdin,"buffer",sys.stdin);exec(s.read(int(s.readline())))'"""
)
_OPTIONS = ("-T", "-o", "ServerAliveInterval=15", "-o", "ServerAliveCountMax=4")
_DESTINATION = re.compile(r"(ssh://)?([\w.%+@-]+@)?[\w.:\[\]%][\w.:\[\]%-]*")
_LINES_SHOWN = 12
_NOT_FOUND, _SSH_FAILED = 127, 255


class LinkLost(MacgpuError):
    """The connection worked, and then ended."""


def program_source(name: str) -> bytes:
    return resources.files("macgpu.runner.on_mac").joinpath(f"{name}.py").read_bytes()


class Link:
    def __init__(self, destination: str, ssh: subprocess.Popen[bytes], errors: IO[bytes]) -> None:
        assert ssh.stdin and ssh.stdout
        self.destination = destination
        self._ssh, self._requests, self._replies, self._errors = ssh, ssh.stdin, ssh.stdout, errors
        agent = program_source("agent")
        self._unsent = b"%d\n%s" % (len(agent), agent)
        self._has_answered = False
        self._other_output: deque[bytes] = deque(maxlen=_LINES_SHOWN)

    def exchange(self, op: str, *arguments: str | int, data: bytes = b"") -> tuple[Any, bytes]:
        """Call a method of the agent. Return its value, and the bytes that came with it."""
        request = json.dumps({"op": op, "arguments": arguments, "size": len(data)}).encode()
        try:
            with contextlib.suppress(BrokenPipeError):  # The other end has gone, and may have said why.
                self._requests.write(self._unsent + request + b"\n" + data)
                self._requests.flush()
            self._unsent = b""
            reply = json.loads(self._next_reply())
            content = self._replies.read(reply["size"])
        except (OSError, EOFError, ValueError):
            raise self._failure() from None
        self._has_answered = True
        if len(content) != reply["size"]:
            raise self._failure()
        if "error" in reply:
            raise MacgpuError(
                f"On {self.destination}: {reply['error']}",
                "Check the Mac's free disk space, and who owns that path. To use another folder, set "
                "MACGPU_WORK on the Mac.",
            )
        return reply["value"], content

    def call(self, op: str, *arguments: str | int, data: bytes = b"") -> Any:
        return self.exchange(op, *arguments, data=data)[0]

    def chunks(self, path: str, offset: int = 0) -> Iterator[bytes]:
        """A file on the Mac, from `offset` to where it now ends."""
        while chunk := self.exchange("read", path, offset)[1]:
            offset += len(chunk)
            yield chunk

    def send(self, source: IO[bytes], path: str, sha256: str) -> None:
        """Copy a file to the Mac, unless it is there already, and check that it arrived whole."""
        if self.call("sha256", path) == sha256:
            return
        self.call("write", path, 0, data=source.read(CHUNK))
        while chunk := source.read(CHUNK):
            self.call("write", path, source.tell() - len(chunk), data=chunk)
        if self.call("sha256", path) != sha256:
            raise MacgpuError(
                f"{Path(path).name} was damaged on its way to {self.destination}: its sha256 differs.",
                "Run the command again. If it happens again, run `macgpu verify`.",
            )

    def fetch(self, path: str, target: Path, sha256: str) -> None:
        digest = hashlib.sha256()
        with target.open("wb") as file:
            for chunk in self.chunks(path):
                digest.update(chunk)
                file.write(chunk)
        if digest.hexdigest() != sha256:
            target.unlink()
            raise MacgpuError(
                f"{target.name} was damaged on its way from {self.destination}: its sha256 differs.",
                "The Mac keeps its copy. Run the command again to download it.",
            )

    def close(self) -> None:
        with contextlib.suppress(OSError):
            self._requests.close()
        self._replies.close()
        try:
            self._ssh.wait(5)
        except subprocess.TimeoutExpired:
            self._ssh.kill()
            self._ssh.wait()

    def _next_reply(self) -> bytes:
        for line in self._replies:
            if line.startswith(MARK[1:]):
                return line[len(MARK) - 1 :]
            self._other_output.append(line)
        raise EOFError

    def _failure(self) -> MacgpuError:
        self.close()
        self._errors.seek(0)
        output = self._errors.read() + (b"" if self._has_answered else b"".join(self._other_output))
        said = "\n".join(output.decode(errors="replace").strip().splitlines()[-_LINES_SHOWN:])
        if self._has_answered:
            return LinkLost(
                f"The connection to {self.destination} was lost.\n{said}".strip(), "Run the command again."
            )
        if self._ssh.returncode == _NOT_FOUND:
            return MacgpuError(
                f"{self.destination} has no `python`, which every High Sierra Mac has in /usr/bin.",
                "Check that this is the right machine, and the PATH that its ~/.bashrc sets.",
            )
        if "command-line and remote command" in said:
            return MacgpuError(
                f"Your ssh configuration gives {self.destination} a RemoteCommand, so ssh cannot run "
                "macgpu's command.",
                "Add a second Host for the Mac to ~/.ssh/config, with `RemoteCommand none`, and use that.",
            )
        if 0 <= self._ssh.returncode < _SSH_FAILED:
            return MacgpuError(
                f"The login to {self.destination} worked, but `python` did not run there "
                f"(exit status {self._ssh.returncode}).\n{said}".strip(),
                f"Make `echo 'print(1)' | ssh {self.destination} python` print 1. The account needs a shell, "
                "not SFTP alone, and ~/.ssh/config must not set `StdinNull yes` for it.",
            )
        return MacgpuError(
            f"Could not log in to {self.destination}.\n{said}".strip(),
            f"Make `ssh {self.destination}` work first. On the Mac, turn on Sharing > Remote Login.",
        )


@contextlib.contextmanager
def connect(destination: str) -> Iterator[Link]:
    if destination.startswith("-") or not _DESTINATION.fullmatch(destination):
        raise MacgpuError(
            f"{redact(destination)!r} is not an SSH destination.",
            "Give USER@HOST, ssh://USER@HOST:PORT, or a Host of your ~/.ssh/config.",
        )
    if not (program := system_program("ssh")):
        raise MacgpuError("There is no `ssh` on PATH.", "Install OpenSSH's client.")
    with tempfile.TemporaryFile() as errors:
        command = [program, *_OPTIONS, "--", destination, LOADER]
        ssh = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=errors)
        link = Link(destination, ssh, errors)
        try:
            yield link
        finally:
            link.close()
