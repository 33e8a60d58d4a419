"""Real servers on loopback: `macgpu serve`, and nginx with the very text of docs/hosting.md."""

import base64
import getpass
import http.client
import os
import re
import socket
import ssl
import subprocess
import tempfile
import time
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import urlsplit

from support.cli import MACGPU, REPOSITORY
from support.tools import prefix

SIGN_IN = b"401 Unauthorized\nSign in with your name and token, or ask the channel's owner for a new token.\n"


def doc_block(page, opening):
    """The one fenced block of docs/PAGE that starts with `opening`."""
    blocks = re.findall(r"^```\w*\n(.*?)^```", (REPOSITORY / "docs" / page).read_text(), re.M | re.S)
    (block,) = (block for block in blocks if block.startswith(opening))
    return block


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def wait_for(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "timed out"
        time.sleep(0.02)
    return result


@contextmanager
def running(command, log, **options):
    """A process that ends with the block. All that it prints goes to the file `log`."""
    with open(log, "wb") as output:
        process = subprocess.Popen(
            list(map(str, command)), stdin=subprocess.DEVNULL, stdout=output, stderr=output, **options
        )
    try:
        yield process
    finally:
        process.terminate()
        process.wait()


def wait_for_port(process, port, log):
    def listening():
        assert process.poll() is None, Path(log).read_text()
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", port)) == 0

    wait_for(listening)


def basic(login, token):
    return {"Authorization": "Basic " + base64.b64encode(f"{login}:{token}".encode()).decode()}


@dataclass(frozen=True)
class Server:
    """`url` is the channel's, with no closing slash."""

    url: str
    process: subprocess.Popen
    log: Path
    certificate: Path | None = None

    @property
    def origin(self):
        return self.url.removesuffix(urlsplit(self.url).path)

    @property
    def port(self):
        return urlsplit(self.url).port

    def connection(self):
        if self.certificate:
            context = ssl.create_default_context(cafile=self.certificate)
            return http.client.HTTPSConnection("127.0.0.1", self.port, context=context, timeout=60)
        return http.client.HTTPConnection("127.0.0.1", self.port, timeout=60)

    def ask(self, path, headers=(), method="GET"):
        """Send `path` exactly as it is. The response gains `body`."""
        connection = self.connection()
        try:
            connection.request(method, path, headers=dict(headers))
            response = connection.getresponse()
            response.body = response.read()
            return response
        finally:
            connection.close()


@contextmanager
def served(channel, *options, tls=None, program=MACGPU):
    """`macgpu serve` on a free port. `tls` is a certificate and its key."""
    with tempfile.TemporaryDirectory() as scratch:
        log = Path(scratch, "log")
        options = (*options, *(("--cert", tls[0], "--key", tls[1]) if tls else ()))
        with running([*program, "serve", "--channel", channel, "--port", "0", *options], log) as process:

            def announced():
                assert process.poll() is None, log.read_text()
                return re.search(r" at (http\S+)/\n", log.read_text())

            yield Server(wait_for(announced)[1], process, log, tls and tls[0])


def shell(lines, cwd, typed="", **variables):
    """Run lines from the docs, with macgpu and the tests' own openssl on PATH."""
    path = os.pathsep.join([str(Path(MACGPU[0]).parent), os.environ["PATH"], str(prefix("nginx") / "bin")])
    env = {**os.environ, "PATH": path, **{name: str(value) for name, value in variables.items()}}
    result = subprocess.run(
        ["bash", "-ec", lines], cwd=cwd, env=env, input=typed, capture_output=True, text=True
    )
    assert result.returncode == 0, result.stdout + result.stderr
    return result


def make_certificate(folder, usage="serverAuth"):
    """A certificate for 127.0.0.1 and its key, made by the command in the docs."""
    command = doc_block("hosting.md", "openssl req").replace("serverAuth", usage)
    shell(command.replace("DNS:conda.example.org", "IP:127.0.0.1"), folder)
    return folder / "cert.pem", folder / "key.pem"


@contextmanager
def nginx(folder, server_block, port, certificate=None):
    """nginx with one worker, and `server_block` in its http section."""
    kinds = ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")
    scratch = "".join(f"{kind}_temp_path {folder}/{kind};" for kind in kinds)
    user = f"user {getpass.getuser()};" if os.geteuid() == 0 else ""
    (folder / "nginx.conf").write_text(
        f"daemon off; {user} pid {folder}/nginx.pid; error_log stderr; events {{}}\n"
        f"http {{ {scratch} access_log {folder}/access.log;\n{server_block} }}\n"
    )
    log = folder / "nginx.log"
    program = prefix("nginx") / "sbin" / "nginx"
    with running([program, "-e", "stderr", "-c", folder / "nginx.conf"], log) as process:
        wait_for_port(process, port, log)
        yield Server(
            f"{'https' if certificate else 'http'}://127.0.0.1:{port}/macgpu", process, log, certificate
        )
