"""Answer macgpu's requests for as long as one SSH connection lasts.

A request is a line of JSON, {"op", "arguments", "size"}, then `size` bytes. A reply is MARK and a line of
JSON, {"value" or "error", "size"}, then `size` bytes. Paths are relative to the runner's folder.
"""

import errno
import fcntl
import glob
import hashlib
import json
import os
import shutil
import signal
import stat
import subprocess
import sys
import tempfile
import time

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import IO, Any  # noqa: F401

MARK = b"\nmacgpu-reply "  # A login script may print before us.
CHUNK = 4 << 20
# sshd may take hours to notice a laptop that closed while it was sending a job.
SILENT_SECONDS = 300
HOME = os.path.expanduser("~")
WORK = os.environ.get("MACGPU_WORK") or "/var/tmp/macgpu-{}".format(os.getuid())
# A command over SSH has a bare PATH.
CONDA_PLACES = [
    parent + name
    for name in ("miniforge3", "mambaforge", "*conda*")
    for parent in ("~/", "~/opt/", "/opt/", "/", "/usr/local/")
] + ["/usr/local/Caskroom/mini*/base"]


def _output(command):
    # type: (list[str]) -> str
    try:
        return subprocess.check_output(command).decode("utf-8", "replace").strip()
    except (OSError, subprocess.CalledProcessError):
        return ""


def _native(value):
    # type: (Any) -> Any
    """Text as the system takes it: UTF-8, whatever the locale of this login."""
    if not hasattr(value, "encode"):
        return value
    return getattr(os, "fsdecode", bytes)(value.encode("utf-8"))


def _text(path):
    # type: (Any) -> Any
    """The reverse of `_native`."""
    return path and getattr(os, "fsencode", bytes)(path).decode("utf-8", "replace")


def _known_environments():
    # type: () -> list[Any]
    try:
        with open(os.path.join(HOME, ".conda/environments.txt"), "rb") as file:
            return [getattr(os, "fsdecode", bytes)(line.strip()) for line in file if line.startswith(b"/")]
    except IOError:
        return []


def _conda_folder():
    # type: () -> str | None
    folders = os.environ.get("PATH", "").split(os.pathsep)
    for place in CONDA_PLACES:
        folders += sorted(glob.glob(os.path.expanduser(place + "/bin")))
    for folder in folders + [prefix + "/bin" for prefix in _known_environments()]:
        complete = all(os.access(os.path.join(folder, name), os.X_OK) for name in ("conda", "conda-build"))
        # The Anaconda of High Sierra's day has conda-build 3, which lacks options that we pass. 24 came next.
        if complete and not glob.glob(os.path.join(folder, "../conda-meta/conda-build-[0-3].*.json")):
            return folder
    return None


def _load(path):
    # type: (str) -> Any
    try:
        with open(path) as file:
            return json.load(file)
    except (IOError, ValueError):
        return None


def _save(path, content):
    # type: (str, bytes) -> None
    with open(path + ".new", "wb") as file:
        file.write(content)
    os.rename(path + ".new", path)


def _end_group(leader):
    # type: (int) -> None
    try:
        os.killpg(leader, signal.SIGTERM)
    except OSError:
        pass


def _take_lock():
    # type: () -> IO[str] | None
    """The worker and its conda-build hold this lock while they live, so a crash or a restart frees it."""
    lock = open("lock", "a")  # noqa: SIM115
    for _ in range(5):  # Another agent holds it for a moment while it looks.
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            return lock
        except IOError:
            time.sleep(0.02)
    lock.close()
    return None


class Agent(object):
    def __init__(self):
        # type: () -> None
        self.lock = None  # type: IO[str] | None
        self.data = b""  # What came with the request.
        self.reply = b""  # What goes with the reply.

    def doctor(self, *options):
        # type: (*str) -> None
        scratch = tempfile.mkdtemp()
        try:
            pyz = os.path.join(scratch, "macgpu-doctor.pyz")
            with open(pyz, "wb") as file:
                file.write(self.data)
            with open(os.devnull) as nothing:
                command = [sys.executable, "-E", pyz, "doctor", "--save-facts", "-"] + list(options)
                self.reply = subprocess.check_output(command, stdin=nothing)
        finally:
            shutil.rmtree(scratch)

    def clean(self, bazel_cache, state):
        # type: (str, str) -> None
        """Run the cleaner, which came with the request."""
        _save("cleaner.py", self.data)
        cache = os.path.expanduser(bazel_cache or os.environ.get("MACGPU_BAZEL_CACHE", ""))
        command = [sys.executable, "-E", "cleaner.py", os.path.dirname(os.getcwd()), cache, state]
        self.reply = subprocess.check_output(command)

    def enter(self):
        # type: () -> dict[str, Any]
        """Go to the runner's folder, and describe the Mac."""
        if not os.path.isdir(WORK):
            os.makedirs(WORK, 0o700)
        found = os.lstat(WORK)
        if not os.environ.get("MACGPU_WORK") and (found.st_uid != os.getuid() or stat.S_ISLNK(found.st_mode)):
            raise OSError(errno.EACCES, "Not a folder of this user", WORK)
        root = os.path.realpath(os.path.join(WORK, "runner"))
        if not os.path.isdir(root):
            os.mkdir(root, 0o700)
        os.chdir(root)
        return {
            "macos": _output(["sw_vers", "-productVersion"]),
            "home": _text(os.path.realpath(HOME)),
            "root": _text(root),
            "conda": _text(_conda_folder()),
            "conda_forge": _text(os.environ.get("MACGPU_CONDA_FORGE")) or "conda-forge",
        }

    def file_starts(self, size, *patterns):
        # type: (int, str) -> dict[str, str]
        """{path: its first `size` bytes} of the readable files that match."""
        starts = {}
        for path in (path for pattern in patterns for path in glob.glob(pattern)):
            if os.path.isfile(path) and os.access(path, os.R_OK):
                with open(path, "rb") as file:
                    starts[_text(path)] = file.read(size).decode("latin-1")
        return starts

    def stay_awake(self, *keep_awake):
        # type: (str) -> None
        """Until this connection ends. An idle Mac would sleep as its build ends, with the package unsent."""
        with open(os.devnull, "r+b") as nothing:
            command = list(keep_awake) + ["-w", str(os.getpid())]
            subprocess.Popen(command, stdin=nothing, stdout=nothing, stderr=nothing, close_fds=True)

    def status(self):
        # type: () -> dict[str, Any]
        lock = _take_lock()  # First: once the worker has gone, all that it did can be read.
        if lock:
            lock.close()
        results = dict((path.split("/")[1], _load(path)) for path in glob.glob("steps/*/result.json"))
        job, state = _load("job.json"), _load("state.json")
        return {"busy": not lock, "job": job, "state": state, "results": results, "now": time.time()}

    def claim(self):
        # type: () -> bool
        """Take the runner for the job that came with the request. False if it is busy."""
        self.lock = _take_lock()
        if self.lock:
            if os.getpgrp() != os.getpid():
                os.setpgid(0, 0)  # `cancel` signals a process group.
            self.remove("worker.log")
            state = {"pid": os.getpid(), "child": None, "doing": "receiving", "stem": None}
            _save("state.json", json.dumps(state).encode("ascii"))
            _save("job.json", self.data)
        return bool(self.lock)

    def start(self):
        # type: () -> None
        """Start the worker, and hand it the lock as its standard input."""
        assert self.lock
        # Apple's nohup also detaches it from the login, or fails: "can't detach from console".
        nohup = ["nohup"] if _output(["nohup", "echo", "works"]) else []
        with open("worker.log", "wb") as log:
            command = nohup + [sys.executable, "-E", "worker.py"]
            subprocess.Popen(
                command, stdin=self.lock, stdout=log, stderr=log, close_fds=True, preexec_fn=os.setsid
            )
        self.lock.close()
        self.lock = None

    def cancel(self):
        # type: () -> bool
        """Whether the runner is free afterwards."""
        told = None
        for _ in range(150):
            status = self.status()
            if not status["busy"]:
                return True
            state = status["state"]
            if state and state["pid"] != told:
                told = state["pid"]
                _end_group(told)
                if state["child"]:  # A live worker ends it, and more thoroughly. One that was killed cannot.
                    time.sleep(1)
                    _end_group(state["child"])
            time.sleep(0.1)
        return False

    def write(self, path, offset):
        # type: (str, int) -> None
        folder = os.path.dirname(path)
        if folder and not os.path.isdir(folder):
            os.makedirs(folder)
        with open(path, "ab" if offset else "wb") as file:
            file.write(self.data)

    def make_executable(self, path):
        # type: (str) -> None
        os.chmod(path, 0o755)

    def unpack(self, archive, folder):
        # type: (str, str) -> None
        """tar needs a UTF-8 locale for names with accents."""
        os.mkdir(folder)
        subprocess.check_output(
            ["tar", "-xf", archive, "-C", folder], env=dict(os.environ, LC_ALL="en_US.UTF-8")
        )
        os.remove(archive)

    def read(self, path, offset):
        # type: (str, int) -> None
        if os.path.exists(path):
            with open(path, "rb") as file:
                file.seek(offset)
                self.reply = file.read(CHUNK)

    def sha256(self, path):
        # type: (str) -> str | None
        if not os.path.exists(path):
            return None
        digest = hashlib.sha256()
        with open(path, "rb") as file:
            for chunk in iter(lambda: file.read(CHUNK), b""):
                digest.update(chunk)
        return digest.hexdigest()

    def remove(self, path):
        # type: (str) -> None
        if os.path.isdir(path):
            for parent, _, _ in os.walk(path):  # Bazel leaves folders that are read-only.
                os.chmod(parent, 0o700)
            shutil.rmtree(path)
        elif os.path.lexists(path):
            os.remove(path)


def serve(requests, replies):
    # type: (IO[bytes], IO[bytes]) -> None
    agent = Agent()
    for line in iter(requests.readline, b""):
        request = json.loads(line.decode("ascii"))
        agent.data, agent.reply = requests.read(request["size"]), b""
        if len(agent.data) != request["size"]:
            return
        try:
            reply = {"value": getattr(agent, request["op"])(*map(_native, request["arguments"]))}
        except (EnvironmentError, subprocess.CalledProcessError) as error:
            reply = {"error": str(error)}
        reply["size"] = len(agent.reply)
        signal.alarm(SILENT_SECONDS if agent.lock else 0)
        replies.write(MARK + json.dumps(reply).encode("ascii") + b"\n" + agent.reply)
        replies.flush()


if __name__ == "__main__":
    if sys.version_info[0] == 2:
        serve(sys.stdin, sys.stdout)
    else:
        serve(sys.stdin.buffer, sys.stdout.buffer)
