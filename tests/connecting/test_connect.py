"""`macgpu connect` against the real server, and against servers that misbehave."""

import netrc
import os
import pty
import shutil
import ssl
import stat
import subprocess
import sys
import tempfile
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path
from types import SimpleNamespace

import pytest
import requests
import yaml
from click.testing import CliRunner

from macgpu.channel import open_channel, publish
from macgpu.channel.upkeep.yanking import yank
from macgpu.cli import cli
from macgpu.serving.tokens import TokenStore
from macgpu_doctor.core.conda_settings import Settings
from macgpu_doctor.install import clients
from macgpu_doctor.install.netrc_text import Credential
from macgpu_doctor.install.tokens import token_edits
from support.bare_names import addresses
from support.cli import MACGPU
from support.clients import BUNDLE_VARIABLES, PERSONAL, PROGRAMS, Client, installed
from support.hosting import free_port, make_certificate, served
from support.locks import add_lock
from support.loopback import proxy_to, serve_folder
from support.owners import framework
from support.packages import make_package
from support.tools import tool

pytestmark = pytest.mark.slow

OWN = ".conda/condarc.d/macgpu.yml"
OTHER = b"machine other login o password p\n"


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    channel = open_channel(tmp_path_factory.mktemp("channel"), create=True)
    tokens = TokenStore(channel)
    token, second = tokens.add("alice"), tokens.add("bob")
    with served(channel.root) as server:
        yield SimpleNamespace(root=channel.root, url=server.url, server=server, token=token, second=second)


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    for name in [name for name in os.environ if name.startswith(PERSONAL + BUNDLE_VARIABLES)]:
        monkeypatch.delenv(name)
    (tmp_path / "home").mkdir()
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    for search in ("conda_programs", "micromamba_programs"):  # Not this machine's own.
        monkeypatch.setattr(clients, search, lambda machine: [])
    monkeypatch.setenv("CONDA_REPORT_ERRORS", "false")
    monkeypatch.setenv("MAMBA_ROOT_PREFIX", str(tmp_path / "mamba"))
    return tmp_path / "home"


def connect(*arguments, typed="", status=0):
    result = CliRunner().invoke(cli, ["connect", *map(str, arguments)], input=typed, catch_exceptions=False)
    assert result.exit_code == status, result.output
    assert "mg-" not in result.output
    return result.output


def contents(folder):
    return {str(path.relative_to(folder)): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def own_settings(home):
    return yaml.safe_load((home / OWN).read_text())


def mode(path):
    return stat.S_IMODE(path.stat().st_mode)


def stored(path):
    login, _, password = netrc.netrc(path).hosts["127.0.0.1"]
    return login, password


@contextmanager
def answering(answer):
    """Serve `answer(request)`, which is (status, headers, body). Yields its URL, and the logins sent."""
    credentials = []

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            credentials.append(self.headers["Authorization"])
            status, headers, body = answer(self)
            self.send_response_only(status)
            for header in headers.items():
                self.send_header(*header)
            self.end_headers()
            self.wfile.write(body)

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}", credentials
        finally:
            server.shutdown()


def test_connecting_twice_leaves_what_connecting_once_did(site, home):
    assert "warning" not in connect(site.url, typed=f"{site.token}\n")
    assert own_settings(home) == {"custom_channels": {"macgpu": site.server.origin}}
    assert stored(home / ".netrc") == ("macgpu", site.token)
    assert mode(home / ".netrc") == 0o600
    once = contents(home)
    for typed in (site.token, "", f"\ufeff {site.token} \r\n"):
        assert "Stored" not in connect(site.url + "/", typed=typed)
        assert contents(home) == once


def test_a_new_token_replaces_the_old(site, home):
    connect(site.url, typed=site.token)
    connect(site.url, "--user", "bob", typed=site.second)
    assert contents(home).keys() == {OWN, ".netrc"}
    assert (home / ".netrc").read_text() == f"machine 127.0.0.1 login bob password {site.second}\n"


@pytest.mark.parametrize("form", ["http://{host}/t/{token}/macgpu/", "http://alice:{token}@{host}"])
def test_a_token_in_the_address_goes_to_netrc_alone(site, home, form):
    connect(form.format(host=f"127.0.0.1:{site.server.port}", token=site.token))
    assert own_settings(home) == {"custom_channels": {"macgpu": site.server.origin}}
    assert stored(home / ".netrc")[1] == site.token


def test_on_a_terminal_the_token_is_asked_for_and_not_echoed(site, home):
    ours, theirs = pty.openpty()
    command = [*MACGPU, "connect", site.url]
    with subprocess.Popen(
        command, stdin=theirs, stdout=theirs, stderr=theirs, start_new_session=True
    ) as child:
        shown = b""
        while b"Token:" not in shown:
            shown += os.read(ours, 1000)
        os.write(ours, f"{site.token}\n".encode())
        child.wait()
        while b"means" not in shown and child.returncode == 0:
            shown += os.read(ours, 1000)
    os.close(ours), os.close(theirs)
    assert site.token.encode() not in shown
    assert stored(home / ".netrc")[1] == site.token


@pytest.mark.parametrize(
    ("path", "typed", "cause"),
    [
        ("/macgpu", "wrong", "refused the token"),
        ("/macgpu", "", "needs a token"),
        ("/macgpu", "a\tmachine b", ".netrc cannot hold"),
        ("/elsewhere", None, "no channel at"),
    ],
)
def test_a_failed_check_changes_nothing(site, home, path, typed, cause):
    assert cause in connect(site.server.origin + path, typed=site.token if typed is None else typed, status=1)
    assert not contents(home)


def test_a_server_that_is_not_there_or_speaks_no_tls(site):
    assert "nothing accepts the connection" in connect(f"http://127.0.0.1:{free_port()}/macgpu", status=1)
    assert "begins with http://" in connect(site.url.replace("http:", "https:"), status=1)


def test_a_dry_run_checks_and_changes_nothing(site, home):
    assert "Would store the token" in connect(site.url, "--dry-run", typed=site.token)
    connect(site.url, "--dry-run", typed="wrong", status=1)
    assert not contents(home)


def test_plain_http_on_a_network_is_refused_unless_asked_for(site, home, monkeypatch):
    url = "http://lab.invalid/macgpu"
    with proxy_to(site.server.port) as proxy:
        monkeypatch.setenv("http_proxy", f"http://{proxy}")
        log = site.server.log.read_text()
        assert "add --plain-http" in connect(url, typed=site.token, status=1)
        assert not contents(home) and site.server.log.read_text() == log
        connect(url, "--plain-http", typed=site.token)
    assert own_settings(home) == {"custom_channels": {"macgpu": "http://lab.invalid"}}


def test_a_folder_needs_no_token_and_replaces_a_server(site, home):
    connect(site.url, typed=site.token)
    connect(site.root)
    settings, url = own_settings(home), site.root.as_uri()
    frozen = url.replace(":///", ":///./") + "/frozen"
    assert settings == {"custom_multichannels": {"macgpu": [url], "macgpu/frozen": [frozen]}}


def test_links_modes_line_ends_and_marks_are_as_conda_needs_them(site, home, tmp_path):
    condarc, netrc_file = tmp_path / "dotfiles-condarc", tmp_path / "dotfiles-netrc"
    condarc.write_bytes(b"\xef\xbb\xbf# mine\r\nchannels:\r\n    - a\r\n")
    condarc.chmod(0o640)
    netrc_file.write_bytes(b"\xef\xbb\xbf" + OTHER.replace(b"\n", b"\r\n"))
    netrc_file.chmod(0o644)
    (home / ".condarc").symlink_to(condarc)
    (home / ".netrc").symlink_to("../dotfiles-netrc")
    before = condarc.read_bytes()
    condarc.write_bytes(before + b'custom_channels:\r\n  macgpu: "https://old.invalid"\r\n')
    assert "Removed the earlier address" in connect(site.url, typed=site.token)
    assert (home / ".condarc").is_symlink() and (home / ".netrc").is_symlink()
    assert condarc.read_bytes() == before
    ours = f"machine 127.0.0.1 login macgpu password {site.token}\n".encode()
    assert netrc_file.read_bytes() == (OTHER + ours).replace(b"\n", b"\r\n")
    assert (mode(condarc), mode(netrc_file)) == (0o640, 0o600)


def test_another_kind_of_password_for_the_host_is_kept_in_a_copy(site, home):
    for name in (".netrc.before-macgpu", ".netrc.before-macgpu-2"):
        old = f"machine 127.0.0.1 login ftp password {name}\n"
        (home / ".netrc").write_text(old)
        assert "the token replaces the old one" in connect(site.url, typed=site.token)
        assert ((home / name).read_text(), mode(home / name)) == (old, 0o600)


@pytest.mark.parametrize(
    ("name", "data", "cause"),
    [
        (".netrc", b"\n# caf\xe9\n", "line 2, is not UTF-8"),
        (".netrc", b"#" * (1024 * 1024 + 1), "at most 1 MiB"),
    ],
    ids=["latin-1", "huge"],
)
def test_a_fault_in_one_file_leaves_both_alone(site, home, name, data, cause):
    (home / name).write_bytes(data)
    output = connect(site.url, typed=site.token, status=1)
    assert cause in output
    assert contents(home) == {name: data}


@pytest.mark.skipif(os.geteuid() == 0, reason="root may write anything")
def test_a_read_only_file_leaves_both_alone(site, home):
    (home / ".condarc").write_bytes(old := b"custom_channels: {macgpu: 'file:///old'}")
    (home / ".condarc").chmod(0o444)
    assert "cannot be written" in connect(site.url, typed=site.token, status=1)
    assert contents(home) == {".condarc": old}


def test_a_netrc_that_conda_would_ignore_is_named_by_its_line(site, home, monkeypatch):
    (home / ".netrc").write_bytes(data := OTHER + b"machine third password two secrets\n")
    assert "warning: conda ignores all of" in connect(site.url, "--dry-run", typed=site.token)
    use("conda-4.9", monkeypatch)
    output = connect(site.url, typed=site.token, status=1)
    assert "fault near line " in output and "secrets" not in output
    assert (home / ".netrc").read_bytes() == data and not (home / OWN).exists()


@pytest.mark.parametrize(("chosen", "old"), [("my.yaml", "my.yaml"), (".", "macgpu.yml")])
def test_the_files_that_the_environment_names(site, home, tmp_path, monkeypatch, chosen, old):
    monkeypatch.setenv("CONDARC", str(tmp_path / chosen))
    monkeypatch.setenv("NETRC", str(tmp_path / "passwords"))
    (tmp_path / old).write_text('custom_channels:\n  macgpu: "https://old.invalid"\n')
    connect(site.url, typed=site.token)
    assert contents(tmp_path).keys() == {old, "passwords", f"home/{OWN}"}
    assert (tmp_path / old).read_text() == ""


def test_a_conda_from_before_the_netrc_variable_gets_the_token_too(site, home, tmp_path, monkeypatch):
    root = tmp_path / "conda"
    (root / "conda-meta").mkdir(parents=True)
    (root / "conda-meta/requests-2.24.0-py_0.json").touch()
    client = clients.Client("conda", "conda", "4.9.2", Settings({"root_prefix": str(root)}, {}))
    monkeypatch.setenv("NETRC", str(tmp_path / "passwords"))
    edits, _ = token_edits("h", Credential("ana", "x"), client)
    assert [edit.path for edit in edits] == [str(tmp_path / "passwords"), str(home / ".netrc")]


SETTINGS = [
    (".condarc", "allowlist_channels: [conda-forge]", True),
    (".condarc", "allowlist_channels: [conda-forge, macgpu]", False),
    (".conda/condarc.d/a b.yml", "custom_multichannels: {macgpu: ['file:///old/x']}", True),
    ("active/.condarc", "custom_channels: {macgpu: 'file:///old'}", True),
    (".conda/.condarc", "custom_channels: {macgpu: 'file:///old'}", False),
    (".conda/condarc", "custom_channels: #!final\n  lab: file:///lab\nchannel_alias: file:///mirror", True),
    (".config/conda/condarc", "denylist_channels: [macgpu]", True),
    ("CONDA_OFFLINE", "offline: true", True),
    ("CONDA_ALLOWLIST_CHANNELS", "allowlist_channels: a,b", True),
]


def use(kind, monkeypatch):
    search = "micromamba_programs" if kind.startswith("micromamba") else "conda_programs"
    monkeypatch.setattr(clients, search, lambda machine: [str(tool(*PROGRAMS[kind]))])


@pytest.mark.parametrize(
    ("kind", "source", "text", "blocks"),
    [
        *(pytest.param("conda", *case, marks=pytest.mark.optin) for case in SETTINGS),
        ("conda-4.9", *SETTINGS[5]),
        ("micromamba", ".mambarc", "offline: true", True),
        ("micromamba", *SETTINGS[2]),
    ],
)
def test_a_setting_in_the_way_is_named_with_its_source(site, home, monkeypatch, kind, source, text, blocks):
    use(kind, monkeypatch)
    setting, _, value = text.partition(": ")
    setting += ": #!final" * ("#!final" in text)
    monkeypatch.setenv("CONDA_PREFIX", str(home / "active"))
    if source.isupper():
        monkeypatch.setenv(source, value)
    else:
        source = home / source
        source.parent.mkdir(parents=True, exist_ok=True)
        source.write_text(text)
    if kind == "micromamba":
        source = f"~/{source.relative_to(home)}"
    for options in (["--dry-run"], []):
        output = connect(site.url, *options, typed=site.token, status=int(blocks))
        blocks_only_frozen = text.endswith("macgpu]") and not blocks
        assert (f"`{setting}` in {source} " in output) == (blocks or blocks_only_frozen)
        assert not blocks_only_frozen or "does not list macgpu/frozen" in output.replace("`", "")
        assert "channel_alias" not in output
        assert ("-c macgpu` means" in output) == (not blocks and not options)
        assert (home / ".netrc").exists() == (not options)


@pytest.mark.parametrize(
    ("kind", "chosen"),
    [
        ("micromamba", ""),
        ("micromamba", "my.yml"),
        *(pytest.param("conda-4.9", chosen, marks=pytest.mark.optin) for chosen in ("", "my.yml", ".")),
    ],
)
def test_a_dry_run_judges_the_files_as_they_would_be(site, home, tmp_path, monkeypatch, kind, chosen):
    use(kind, monkeypatch)
    monkeypatch.setenv("CONDARC", chosen and str(tmp_path / chosen))
    path = {"": home / ".condarc", ".": tmp_path / "macgpu.yml"}.get(chosen, tmp_path / chosen)
    path.write_text("custom_multichannels: {macgpu: ['file:///old']}")
    before = contents(tmp_path)
    assert f" {path}" in connect(site.url, "--dry-run", typed=site.token)
    assert contents(tmp_path) == before


def test_a_conda_that_cannot_read_its_settings_is_no_success(site, home, monkeypatch):
    use("conda", monkeypatch)
    (home / ".conda").mkdir()
    (home / ".conda/condarc").write_text("channels: [a\n")
    output = connect(site.url, typed=site.token, status=1)
    assert "cannot show its settings" in output and str(home / ".conda/condarc") in output


def test_the_next_run_clears_the_drafts_of_one_that_was_killed(site, home):
    connect(site.url, typed=site.token)
    once = contents(home)
    kill = "import os; os.fsync = lambda file: os.kill(os.getpid(), 9)\nfrom macgpu.cli import main; main()"
    killed = subprocess.run([sys.executable, "-c", kill, "connect", site.url], input=site.second.encode())
    assert killed.returncode == -9 and len(contents(home)) == 3
    connect(site.url)
    assert contents(home) == once


@pytest.fixture
def stocked(tmp_path):
    """A channel with two frameworks, each on a toolkit of its own."""
    channel, packages = open_channel(tmp_path / "my channel", create=True), []
    for name, version, cuda in (
        ("pytorch-cuda-mac", "1.7.1", "10.1"),
        ("tensorflow-gpu-mac", "1.1.0", "8.0"),
    ):
        packages.append(make_package(tmp_path, "cudatoolkit-mac", cuda))
        packages.append(framework(tmp_path, name, version, cuda))
    publish(channel, packages)
    return channel


def suggested(*arguments, **options):
    return [
        line.strip() for line in connect(*arguments, **options).splitlines() if line.startswith("  macgpu ")
    ]


def test_it_suggests_only_what_the_channel_has_and_names_the_toolkit(site, stocked):
    assert "has no PyTorch or TensorFlow" in connect(site.url, typed=site.token)
    torch, tensorflow = suggested(stocked.root)
    assert torch == f"macgpu install '{stocked.root}' pytorch-1.7.1-cuda10.1  # PyTorch 1.7.1, CUDA 10.1"
    assert tensorflow.endswith("# TensorFlow 1.1.0, CUDA 8.0")
    yank(stocked, "cudatoolkit-mac-10.1-0.conda", "Wrong.")
    assert suggested(stocked.root) == [tensorflow]
    (stocked.root / "macgpu-channel.json").unlink()
    assert "conda search" in connect(stocked.root) and not suggested(stocked.root)


LOCKED = ("osx-64/cudatoolkit-mac-10.1-0.conda", "osx-64/pytorch-cuda-mac-1.7.1-0.conda")


def test_a_setting_that_blocks_only_the_other_channels_is_a_warning(home, stocked, monkeypatch):
    use("micromamba-2.5", monkeypatch)
    (home / ".mambarc").write_text("mirrored_channels: {macgpu/frozen: ['file:///old']}")
    with serve_folder(stocked.root.parent) as host:
        (stocked.root.parent / "macgpu").symlink_to(stocked.root)
        assert "warning: Some installs will fail. `mirrored_channels` in" in connect(f"http://{host}")


@pytest.mark.parametrize("key", ["custom_channels", "custom_multichannels"])
@pytest.mark.parametrize("place", ["server", "folder"])
def test_micromamba_finds_the_channel_beside_the_users_other_entries(site, home, monkeypatch, key, place):
    use("micromamba-2.5", monkeypatch)
    value = "file:///lab" if key == "custom_channels" else "[file:///lab]"
    (home / ".condarc").write_text(before := f"{key}:\n  lab: {value}\n")
    where, client = site.url if place == "server" else site.root, Client(home, "micromamba-2.5")
    connect(where, typed=site.token)
    assert all(
        str(where) in url.replace("/./", "/") for url in addresses(client.program, client.env, "macgpu")
    )
    assert ((home / ".condarc").read_text() != before) == ((key, place) == ("custom_multichannels", "folder"))
    assert "tored" not in connect(where)


@pytest.mark.parametrize(
    ("kind", "place"),
    [
        pytest.param(
            kind,
            place,
            marks=[pytest.mark.optin] * (kind != "micromamba"),
        )
        for kind in ("conda", "conda-4.9", "micromamba")
        for place in ("server", "folder", "top of a host")
    ],
)
def test_a_client_alone_then_installs_a_lock(home, stocked, tmp_path, kind, place):
    add_lock(stocked, "torch", *LOCKED)
    token, client = TokenStore(stocked).add("alice"), Client(home, kind)
    stick = shutil.copytree(stocked.root, tmp_path / "stick")
    with served(stocked.root) as server, serve_folder(stick) as host:
        where = {"server": server.url, "folder": stick, "top of a host": f"http://{host}"}[place]
        connect(where, typed=token)
        client.shell(f"conda env create -n torch -f {stick}/environments/torch.lock.yml")
    records = installed(home / "envs/torch")
    assert records.keys() == {"six", "cudatoolkit-mac", "pytorch-cuda-mac"}
    assert records["six"]["url"].replace("/./", "/").endswith(f"{where}/frozen/noarch/six-1.0-0.conda")


def test_certificates_are_trusted_as_the_client_trusts_them(lab, https, home, monkeypatch):
    use("micromamba-2.5", monkeypatch)
    assert "--cert cert.pem" in connect(https.url, typed=lab.token, status=1)
    assert "http:// or https://" in connect(https.url.replace("https:", "http:"), status=1)
    for value in (lab.tls[0], "false"):
        (home / ".condarc").write_text(f"ssl_verify: {value}\n")
        connect(https.url, typed=lab.token)
    (home / ".condarc").unlink()
    monkeypatch.setenv("REQUESTS_CA_BUNDLE", str(lab.tls[0]))
    connect(https.url, typed=lab.token)


def test_a_certificate_joins_the_users_bundle_and_replaces_the_last(lab, https, home, tmp_path, monkeypatch):
    use("micromamba-2.5", monkeypatch)
    company, earlier = (make_certificate(Path(tempfile.mkdtemp(dir=tmp_path)))[0] for _ in range(2))
    (home / ".condarc").write_text(f"ssl_verify: {company}\n")
    connect(lab.root, "--cert", earlier)
    saved = tmp_path / "my cert.pem"
    saved.write_bytes(
        b"\xef\xbb\xbf" + (lab.tls[0].read_bytes() + lab.tls[1].read_bytes()).replace(b"\n", b"\r\n")
    )
    assert "warning" not in connect(https.url, "--cert", saved, "--dry-run", typed=lab.token)
    assert "warning" not in connect(https.url, "--cert", saved, typed=lab.token)
    assert Path(own_settings(home)["ssl_verify"]).read_text() == lab.tls[0].read_text() + company.read_text()
    assert "has no certificate" in connect(https.url, "--cert", lab.tls[1], status=1)
    assert "does not exist" in connect(https.url, "--cert", tmp_path / "none", status=1)
    (home / ".condarc").write_text("ssl_verify: true\n")
    assert "will not trust the channel's certificate" in connect(https.url)


def test_a_variable_that_outranks_the_certificate_is_named(lab, https, monkeypatch):
    use("conda-4.9", monkeypatch)
    monkeypatch.setenv("CURL_CA_BUNDLE", requests.certs.where())
    assert "because $CURL_CA_BUNDLE is set" in connect(https.url, "--cert", lab.tls[0], typed=lab.token)


def test_a_server_that_wants_condas_client_certificate(site, home, tmp_path, monkeypatch):
    use("conda-4.9", monkeypatch)
    certificate, key = make_certificate(tmp_path, "serverAuth,clientAuth")
    tls = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH, cafile=certificate)
    tls.load_cert_chain(certificate, key)
    tls.verify_mode = ssl.CERT_REQUIRED
    with serve_folder(site.root, tls=tls) as server:
        (home / ".condarc").write_text(trust := f"ssl_verify: {certificate}\n")
        connect(f"https://{server}", status=1)
        (home / ".condarc").write_text(f"{trust}client_cert: {certificate}\nclient_ssl_cert_key: {key}\n")
        connect(f"https://{server}")
        key.unlink()
        assert f"name {key} for a client certificate" in connect(f"https://{server}", status=1)


@pytest.mark.parametrize("scheme", ["http", "https"])
def test_a_channel_that_only_condas_proxy_can_reach(site, home, tmp_path, monkeypatch, scheme):
    def use_proxy(url):
        settings = {"proxy_servers": {scheme: url}, "ssl_verify": str(tls[0])}
        (home / ".condarc").write_text(yaml.safe_dump(settings))

    use("micromamba-2.5", monkeypatch)
    tls = make_certificate(tmp_path)
    url = f"{scheme}://127.0.0.1:{free_port()}/macgpu"
    with served(site.root, tls=tls if scheme == "https" else None) as server:
        with proxy_to(server.port, login="me:hunter2") as proxy:
            assert "Could not reach" in connect(url, typed=site.token, status=1)
            use_proxy(f"http://me:hunter3@{proxy}")
            refusal = connect(url, typed=site.token, status=1)
            assert f"through the proxy {proxy}: HTTP status 407" in refusal and "hunter" not in refusal
            use_proxy(f"http://me:hunter2@{proxy}")
            connect(url, typed=site.token)
        assert f"through the proxy {proxy}: nothing accepts" in connect(url, status=1)
    assert stored(home / ".netrc") == ("macgpu", site.token)


@pytest.mark.parametrize(
    "proxy", ["http://me:hunter2@", "http://me:hunter2@[", "socks5://me:hunter2@127.0.0.1:{}"]
)
def test_a_proxy_that_cannot_be_used_keeps_its_password(site, home, monkeypatch, proxy):
    use("micromamba-2.5", monkeypatch)
    (home / ".condarc").write_text(f"proxy_servers: {{http: '{proxy.format(free_port())}'}}")
    output = connect(site.url, typed=site.token, status=1)
    assert "proxy_servers" in output and "hunter2" not in output


def test_the_line_that_goes_around_a_proxy_does_so_for_conda_too(site, home, monkeypatch):
    use("conda", monkeypatch)
    dead = f"http://127.0.0.1:{free_port()}"
    (home / ".condarc").write_text(settings := f"proxy_servers:\n  http: {dead}\n")
    line = connect(site.url, typed=site.token, status=1).rpartition("`proxy_servers`: ")[2]
    (home / ".condarc").write_text(f"{settings}  {line}")
    connect(site.url, typed=site.token)
    search = Client(home).run("search", "--override-channels", "-c", "macgpu", "absent", check=False)
    assert "PackagesNotFound" in search.stderr and site.url in search.stderr


def test_an_open_channel_is_sent_no_credential_and_none_is_stored(home):
    (home / ".netrc").write_text("default login a password b\n")
    with answering(lambda request: (200, {}, b'{"info": {}}')) as (url, credentials):
        connect(f"{url}/macgpu", typed="mg-unwanted")
    assert set(credentials) == {None}
    assert (home / ".netrc").read_text() == "default login a password b\n"


@pytest.mark.parametrize(
    ("answer", "cause"),
    [
        ((200, {}, b"<html>Sign in to the hotel's network"), "is not a conda index"),
        ((500, {}, b""), "status 500"),
        ((302, {"Location": "/again"}, b""), "redirects without end"),
        ((302, {"Location": "file:///etc/hosts"}, b""), "Could not reach"),
        ((302, {"Location": "http://127.0.0.1:port/"}, b""), "Could not reach"),
    ],
)
def test_a_server_that_is_no_channel(home, answer, cause):
    with answering(lambda request: answer) as (url, _):
        assert cause in connect(f"{url}/macgpu", status=1)
    assert not contents(home)


@pytest.mark.parametrize("asks_first", [True, False])
def test_the_token_does_not_follow_a_redirect_to_another_server(home, asks_first):
    (home / ".netrc").write_text("machine 127.0.0.1 login macgpu password mg-stored\n")

    def redirect(request):
        if asks_first and not request.headers["Authorization"]:
            return 401, {}, b""
        return 302, {"Location": f"{other}/t/mg-theirs{request.path}"}, b""

    with answering(lambda request: (401, {}, b"")) as (other, leaked), answering(redirect) as (url, _):
        output = connect(f"{url}/macgpu", typed="mg-secret", status=1)
    assert f"its address: {other}/macgpu\n" in output
    assert leaked == [None]


def test_the_token_follows_a_redirect_on_its_own_server(home):
    def moved(request):
        if not request.headers["Authorization"]:
            return 401, {}, b""
        return (200, {}, b'{"packages": {}}') if request.path == "/new" else (301, {"Location": "/new"}, b"")

    with answering(moved) as (url, _):
        connect(f"{url}/macgpu", typed="mg-secret")
    assert stored(home / ".netrc") == ("macgpu", "mg-secret")
