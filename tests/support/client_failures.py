"""Make real clients fail against the real server, in each way that a user of the channel can meet.

All of it runs in a network namespace that has only loopback, so no request or name lookup can leave.
To write the logs of tests/explain/client_logs again, all or some:

    PYTHONPATH=tests scripts/run --dev support.client_failures [FAILURE...]
"""

import json
import os
import re
import shutil
import socket
import subprocess
import sys
import tempfile
from contextlib import ExitStack
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from urllib.parse import urlsplit

from macgpu.channel import open_channel, publish
from macgpu.serving.tokens import TokenStore
from support.cli import REPOSITORY
from support.clients import PROGRAMS, Client
from support.hosting import free_port, nginx, served, shell
from support.loopback import proxy_to
from support.machos import fatbin, make_macho
from support.no_network import cut_off, is_cut_off
from support.packages import index_folder, make_package
from support.tools import prefix, tool

LOGS = REPOSITORY / "tests/explain/client_logs"
CONDAS = ("conda-4.8", "conda-4.9", "conda")
SOLVERS = (*CONDAS, "micromamba", "pixi")
INSTALLERS = ("conda-4.5", *SOLVERS)
CLIENTS = (*INSTALLERS, "curl")

# Before 4.9, conda heeds CONDA_OVERRIDE_OSX only where it believes that it runs on a Mac.
_AS_ON_A_MAC = """
import sys
from conda.base.context import Context
from conda.cli import main
Context.os_distribution_name_version = ("OSX", "")
sys.exit(main())
"""
_MAKE_LOGS = """
import json, sys
from support.client_failures import _make_logs
json.dump(_make_logs(json.load(sys.stdin)), sys.stdout)
"""
_PYTHON = {"bin/python": b"#!/bin/sh\necho '{}'\n"}  # micromamba asks it what pip has installed.
_PINS = {"condarc.d/pytorch-cuda-mac.yml": b'pinned_packages: ["pytorch * macgpu_*", "pytorch-cpu <0a0"]\n'}


@dataclass
class Attempt:
    """One try at installing. `url` is the channel's whole address, never a bare name."""

    url: str
    specs: tuple = ("pytorch-cuda-mac",)
    token: str = ""
    macos: str = "10.13.6"
    with_conda_forge: bool = True
    installed: tuple = ()
    condarc: dict = field(default_factory=dict)
    variables: dict = field(default_factory=dict)
    file: tuple = ()  # The name and the text of a file to install from, in place of `specs`.
    path: str = "osx-64/repodata.json"  # What curl asks for.


class Site:
    """A channel, a stand-in for conda-forge, and the servers, each started when it is first needed."""

    def __init__(self, folder, stack):
        self.folder, self.keep = folder, stack.enter_context
        self.channel = open_channel(folder / "channel", create=True)
        publish(self.channel, self._our_packages())
        self.token = TokenStore(self.channel).add("ana")
        stubs = folder / "conda-forge/osx-64"
        for version in ("3.6.15", "3.7.12", "3.9.19"):
            make_package(stubs, "python", version, files=_PYTHON)
        make_package(stubs, "numpy", "1.16.6")
        make_package(stubs, "pip", "21.3.1")
        make_package(stubs, "pytorch", "1.9.0", "cpu_0")
        make_package(stubs, "pytorch-cpu", "1.1.0")
        make_package(stubs, "kornia", "0.6.8", depends=["pytorch >=1.8.1"])
        make_package(stubs, "qt6-main", "6.9.1", depends=["__osx >=11.0"])
        make_package(stubs, "ca-certificates", "2026.1", depends=["__unix"])
        self.conda_forge = index_folder(stubs.parent).as_uri()

    def _our_packages(self):
        built = self.folder / "built"
        built.mkdir()
        code = {
            "lib/libtorch.dylib": make_macho(
                built / "libtorch.dylib", device_code=fatbin([30, 35, 50, 52, 61])
            ).read_bytes()
        }
        for version, cuda, python in (("1.0.1", "10.0", "3.6"), ("1.7.1", "10.1", "3.7")):
            tag = "cuda" + cuda.replace(".", "")
            # conda 4.5 reads no .conda file, so this is the one package that it sees.
            yield make_package(
                built,
                "cudatoolkit-mac",
                cuda,
                f"{tag}_0",
                depends=["__osx >=10.13,<10.14"],
                suffix=".tar.bz2",
            )
            yield make_package(
                built,
                "pytorch-cuda-mac",
                version,
                f"{tag}_py{python.replace('.', '')}_0",
                files=code | _PINS,
                depends=[f"python {python}.*", f"cudatoolkit-mac {cuda}.*", "numpy >=1.16"],
                constrains=[f"pytorch {version} macgpu_*", "pytorch-cpu <0a0"],
            )
            yield make_package(
                built, "pytorch", version, "macgpu_0", depends=[f"pytorch-cuda-mac {version}.*"]
            )

    @cached_property
    def server(self):
        return self.keep(served(self.channel.root))

    def attempt(self, *specs, **options):
        """With the right token, at the plain server unless `url` is given."""
        options = {"token": self.token, **options, **({"specs": specs} if specs else {})}
        return Attempt(options.pop("url", None) or self.server.url, **options)

    def socket(self, listening=False):
        """The `host:port` of a socket of ours that refuses connections, or takes them and says nothing."""
        held = self.keep(socket.socket())
        held.bind(("127.0.0.1", 0))
        if listening:
            held.listen(16)
        return f"127.0.0.1:{held.getsockname()[1]}"

    def certificate(self, name, options="-days 9", host="IP:127.0.0.1"):
        shell(
            f"{prefix('nginx')}/bin/openssl req -x509 -newkey rsa:2048 -nodes -keyout {name}.key "
            f"-out {name}.pem -subj /CN={name} -addext subjectAltName={host} {options}",
            self.folder,
        )
        return self.folder / f"{name}.pem", self.folder / f"{name}.key"

    @cached_property
    def authority(self):
        return self.certificate("authority")[0]

    def over_tls(self, name, dates="-days 9", host="IP:127.0.0.1", trusted=True):
        """At a server whose certificate is from an authority of our own, which the client may trust."""
        signed = f"-CA {self.authority} -CAkey authority.key -addext basicConstraints=CA:FALSE {dates}"
        server = self.keep(served(self.channel.root, tls=self.certificate(name, signed, host)))
        bundle = str(self.authority) if trusted else ""
        trust = {"condarc": {"ssl_verify": bundle}, "variables": {"SSL_CERT_FILE": bundle}} if trusted else {}
        return self.attempt(url=server.url, **trust)

    def with_default_packages(self, name, text):
        """An install from a file, in which {url} is the channel, by a conda that adds its own package."""
        file = (name, text.format(url=self.server.url))
        return self.attempt(file=file, condarc={"create_default_packages": ["ipython"]})

    def with_frozen_packages(self):
        make_package(self.folder / "locked/macgpu/frozen/osx-64", "six")
        url = index_folder(self.folder / "locked/macgpu/frozen").as_uri()
        return self.with_default_packages("a.yml", f"channels: [{url}, nodefaults]\ndependencies: [six]\n")

    def self_signed(self):
        return self.attempt(url=self.keep(served(self.channel.root, tls=self.certificate("own"))).url)

    def through_proxy(self, proxy, attempt):
        attempt.variables.update(http_proxy=f"http://{proxy}", https_proxy=f"http://{proxy}")
        return attempt

    def through_proxy_with_login(self, attempt):
        return self.through_proxy(self.keep(proxy_to(urlsplit(attempt.url).port, "ana:secret")), attempt)

    def behind_nginx(self, rule):
        """At an address that does not have the channel's name in it."""
        folder, port = Path(tempfile.mkdtemp(dir=self.folder)), free_port()
        block = f"server {{ listen 127.0.0.1:{port}; root {folder}; location / {{ {rule} }} }}"
        return self.attempt(url=self.keep(nginx(folder, block, port)).origin + "/team/gpu")

    def damaged(self, pattern, damage):
        """At a copy of the channel in which `damage` has been done to some files."""
        copy = shutil.copytree(self.channel.root, Path(tempfile.mkdtemp(dir=self.folder), "channel"))
        server = self.keep(served(copy))
        for path in copy.glob(pattern):
            damage(path)
        package = "osx-64/cudatoolkit-mac-10.0-cuda100_0.tar.bz2"
        return self.attempt("cudatoolkit-mac=10.0", url=server.url, path=package)


def _with(attempt, **changes):
    return Attempt(**{**vars(attempt), **changes})


def _flip_a_byte(path):
    data = path.read_bytes()
    path.write_bytes(data[:-1] + bytes([data[-1] ^ 1]))


def _other_scheme(attempt):
    scheme, rest = attempt.url.split(":", 1)
    return _with(attempt, url=f"{'http' if scheme == 'https' else 'https'}:{rest}")


_PAST = "-not_before 20200101000000Z -not_after 20210101000000Z"
_FUTURE = "-not_before 20900101000000Z -not_after 20910101000000Z"
_IMPATIENT = {"remote_read_timeout_secs": 1}
_ALLOWED = ["conda-forge"]
_EXPLICIT = "@EXPLICIT\n{url}/osx-64/cudatoolkit-mac-10.0-cuda100_0.tar.bz2\n"
_GPU_BUILD = ("pytorch-cuda-mac=1.7.1",)

# For each failure, the clients that can have it, and the attempt that makes it.
FAILURES = {
    "server-down": (CLIENTS, lambda site: site.attempt(url=f"http://{site.socket()}/macgpu")),
    "server-silent": (
        ("conda-4.5", *CONDAS, "curl"),
        lambda site: site.attempt(url=f"http://{site.socket(listening=True)}/macgpu", condarc=_IMPATIENT),
    ),
    "unknown-host": (CLIENTS, lambda site: site.attempt(url="https://conda.example.invalid/macgpu")),
    "proxy-down": (CLIENTS, lambda site: site.through_proxy(site.socket(), site.attempt())),
    "proxy-unknown": (CLIENTS, lambda site: site.through_proxy("proxy.example.invalid:3128", site.attempt())),
    "proxy-wants-login": (CLIENTS, lambda site: site.through_proxy_with_login(site.attempt())),
    "proxy-wants-login-for-tls": (CLIENTS, lambda site: site.through_proxy_with_login(site.over_tls("far"))),
    "certificate-self-signed": (CLIENTS, Site.self_signed),
    "certificate-unknown-authority": (CLIENTS, lambda site: site.over_tls("unknown", trusted=False)),
    "certificate-expired": (CLIENTS, lambda site: site.over_tls("expired", _PAST)),
    "certificate-not-yet-valid": (CLIENTS, lambda site: site.over_tls("early", _FUTURE)),
    "certificate-other-host": (
        CLIENTS,
        lambda site: site.over_tls("other", host="DNS:other.example.invalid"),
    ),
    "certificate-bundle-missing": (
        ("conda-4.5", *CONDAS, "micromamba", "curl"),
        lambda site: _with(site.over_tls("sound"), condarc={"ssl_verify": str(site.folder / "gone.pem")}),
    ),
    "https-to-plain-port": (CLIENTS, lambda site: _other_scheme(site.attempt())),
    "http-to-tls-port": (CLIENTS, lambda site: _other_scheme(site.over_tls("strict"))),
    "401-no-token": (CLIENTS, lambda site: site.attempt(token="")),
    "401-wrong-token-in-address": (
        CLIENTS,
        lambda site: site.attempt(url=f"{site.server.origin}/t/mistyped/macgpu", token=""),
    ),
    "401-other-address": (
        CLIENTS,
        lambda site: site.behind_nginx("auth_basic gpu; auth_basic_user_file /dev/null;"),
    ),
    "403-other-address": (CLIENTS, lambda site: site.behind_nginx("deny all;")),
    "404-other-address": (CLIENTS, lambda site: site.attempt(url=f"{site.server.origin}/team/gpu")),
    "404-channel-moved": (CLIENTS, lambda site: site.attempt(url=f"{site.server.origin}/old/macgpu")),
    "404-package-file": ((*SOLVERS, "curl"), lambda site: site.damaged("*/cudatoolkit*", Path.unlink)),
    "503-damaged-tokens": (
        CLIENTS,
        lambda site: site.damaged(".macgpu/tokens.json", lambda path: path.write_text("{")),
    ),
    "package-damaged": (SOLVERS, lambda site: site.damaged("*/cudatoolkit*", _flip_a_byte)),
    "channel-not-allowed": (
        ("conda-4.5", *CONDAS),
        lambda site: site.attempt(condarc={"whitelist_channels": _ALLOWED}),
    ),
    "channel-denied": (
        ("conda",),
        lambda site: site.attempt(condarc={"denylist_channels": [site.server.url]}),
    ),
    "conda-too-old-for-osx": (("conda-4.5",), lambda site: site.attempt("cudatoolkit-mac")),
    "conda-too-old-for-format": (("conda-4.5",), lambda site: site.attempt()),
    "mojave": (SOLVERS, lambda site: site.attempt(macos="10.14.6")),
    "sierra": (SOLVERS, lambda site: site.attempt(macos="10.12.6")),
    "needs-macos-11": (SOLVERS, lambda site: site.attempt("pytorch-cuda-mac", "qt6-main")),
    "python-asked-for": (SOLVERS, lambda site: site.attempt("pytorch-cuda-mac", "python=3.9")),
    "python-installed": ((*CONDAS, "micromamba"), lambda site: site.attempt(installed=("python=3.9",))),
    "add-on-wants-later": (SOLVERS, lambda site: site.attempt("pytorch-cuda-mac", "kornia")),
    "cpu-build-asked-for": (SOLVERS, lambda site: site.attempt("pytorch-cuda-mac", "pytorch-cpu")),
    "add-on-meets-pin": (
        ("conda-4.9", "conda", "micromamba"),
        lambda site: site.attempt("kornia", installed=_GPU_BUILD),
    ),
    "cpu-build-meets-pin": (
        ("conda-4.9", "conda", "micromamba"),
        lambda site: site.attempt("pytorch-cpu", installed=_GPU_BUILD),
    ),
    "cpu-release-meets-pin": (
        ("conda-4.9", "conda", "micromamba"),
        lambda site: site.attempt("pytorch=1.9", installed=_GPU_BUILD),
    ),
    "conda-too-old-for-unix": (("conda-4.8",), lambda site: site.attempt("ca-certificates")),
    "default-packages-and-lock": (("conda",), Site.with_frozen_packages),
    "default-packages-and-files": (("conda",), lambda site: site.with_default_packages("a.txt", _EXPLICIT)),
    "other-toolkit": (SOLVERS, lambda site: site.attempt("pytorch-cuda-mac=1.7.1", "cudatoolkit-mac=10.0")),
    "no-conda-forge": (SOLVERS, lambda site: site.attempt(with_conda_forge=False)),
    "package-not-built": (SOLVERS, lambda site: site.attempt("tensorflow-gpu-mac")),
    "version-not-built": (SOLVERS, lambda site: site.attempt("pytorch-cuda-mac=1.4")),
    "official-toolkit": (INSTALLERS, lambda site: site.attempt("cudatoolkit=8.0")),
}


def _pixi_project(attempt, channels):
    wanted = (spec.partition("=") for spec in attempt.specs)
    return (
        f'[workspace]\nchannels = {json.dumps(channels)}\nplatforms = ["osx-64"]\n'
        f'[system-requirements]\nmacos = "{attempt.macos}"\n[dependencies]\n'
    ) + "".join(f'{name} = "{version + "." if version else ""}*"\n' for name, _, version in wanted)


def _commands(kind, attempt, home, conda_forge):
    """What prepares the attempt, if anything does, and then the attempt itself."""
    if kind == "curl":
        bundle = attempt.condarc.get("ssl_verify")
        options = ["--netrc-optional", "--max-time", "5", *(["--cacert", bundle] if bundle else [])]
        return [["curl", "-fsSO", *options, f"{attempt.url}/{attempt.path}"]]
    channels = [attempt.url, *([conda_forge] if attempt.with_conda_forge else [])]
    if kind == "pixi":
        (home / "pixi.toml").write_text(_pixi_project(attempt, channels))
        return [[tool("pixi"), "install"]]
    program = [tool(kind, "python"), "-c", _AS_ON_A_MAC] if kind == "conda-4.8" else [tool(*PROGRAMS[kind])]
    if attempt.file:
        (home / attempt.file[0]).write_text(attempt.file[1])
        create = ["env", "create"] if attempt.file[0].endswith(".yml") else ["create"]
        return [[*program, *create, "-y", "-n", "gpu", "--file", attempt.file[0]]]
    options = [
        "-y",
        "-n",
        "gpu",
        "--override-channels",
        *(word for name in channels for word in ("-c", name)),
    ]
    if attempt.installed:
        return [
            [*program, "create", *options, *attempt.installed],
            [*program, "install", *options, *attempt.specs],
        ]
    return [[*program, "create", *options, *attempt.specs]]


def _even_if_wrapped(text):
    return r"(?:\n[ │]*)?".join(map(re.escape, str(text)))


def _as_on_a_mac(log, site, home):
    """Without this machine's paths, the token, the public hosts, and what differs from run to run."""
    for pattern, replacement in (
        (_even_if_wrapped(home), "/Users/ana"),
        (_even_if_wrapped(site.folder), "/Users/Shared"),
        (_even_if_wrapped(site.token), "TOKEN"),
        (r" Linux/\S+ \S+ glibc/\S+|\n *__glibc=\S+|\rExamining \S+__glibc[^\r]*", ""),
        (re.escape(str(prefix("conda-build").parent)) + r"/[\w.-]+", "/Users/ana/miniforge3"),
        (r"[\w.]*anaconda\.(?:org|com)|[\w.]*prefix\.dev", "public.example"),
        (r"(?<=127\.0\.0\.1[:_])\d{5}|(?<=port=)\d{5}|(?<=port )\d{5}", "8080"),
        (r"0x[0-9a-f]{9,}", "0x10377a4a8"),
        (r"[-\\|/] \x08\x08| +(?=\n)", ""),
    ):
        log = re.sub(pattern, replacement, log)
    return log.strip("\n") + "\n"


def fail(site, attempt, kind):
    """The log of one client's attempt, which must fail."""
    assert is_cut_off(), "There is a network. Use fresh_logs."
    assert "://" in attempt.url, "A bare name could lead to the public host."
    home = Path(tempfile.mkdtemp(dir=site.folder))
    own = Client(home, "conda", attempt.macos).env
    # No variable of this machine: its certificate settings would outrank ours, and conda may print the rest.
    env = {name: value for name, value in own.items() if name.startswith(("CONDA", "MAMBA", "PIXI", "HOME"))}
    env.update(PATH="/usr/bin:/bin", LC_ALL="C.UTF-8", CONDA_REPORT_ERRORS="false", **attempt.variables)
    if attempt.installed:  # As in an active environment, whose own settings then count.
        env["CONDA_PREFIX"] = str(home / "envs/gpu")
    (home / ".condarc").write_text(json.dumps({"remote_max_retries": 1, **attempt.condarc}))
    if attempt.token:
        (home / ".netrc").touch(0o600)
        (home / ".netrc").write_text(f"machine 127.0.0.1 login ana password {attempt.token}\n")
    options = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    *before, last = (
        subprocess.run(command, cwd=home, env=env, start_new_session=True, timeout=300, **options)
        for command in _commands(kind, attempt, home, site.conda_forge)
    )
    assert last.returncode and not any(done.returncode for done in before), [*before, last]
    return _as_on_a_mac(last.stdout.decode(), site, home)


def _make_logs(wanted):
    logs = {}
    with tempfile.TemporaryDirectory() as scratch, ExitStack() as stack:
        site = Site(Path(scratch), stack)
        for failure, kinds in wanted.items():
            attempt = FAILURES[failure][1](site)
            logs[failure] = {kind: fail(site, attempt, kind) for kind in kinds}
    return logs


def fresh_logs(wanted):
    """{failure: {client: its log}}, from {failure: clients}. Servers and clients run cut off, together."""
    for kind in {kind for kinds in wanted.values() for kind in kinds} - {"curl"}:
        tool(*PROGRAMS[kind])  # Installed while there is still a network.
    prefix("nginx"), prefix("llvm"), prefix("conda-build")
    env = {**os.environ, "PYTHONPATH": str(REPOSITORY / "tests")}
    command = [*cut_off(), sys.executable, "-c", _MAKE_LOGS]
    return json.loads(subprocess.check_output(command, input=json.dumps(wanted), env=env, text=True))


def saved_logs(failure):
    _, *parts = re.split(r"^==> (\S+) <==\n", (LOGS / f"{failure}.log").read_bytes().decode(), flags=re.M)
    return dict(zip(parts[::2], parts[1::2], strict=True))


if __name__ == "__main__":
    for failure, logs in fresh_logs({name: FAILURES[name][0] for name in sys.argv[1:] or FAILURES}).items():
        (LOGS / f"{failure}.log").write_text("".join(f"==> {kind} <==\n{log}" for kind, log in logs.items()))
