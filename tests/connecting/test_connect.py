"""`macgpu connect` against the real server, and against servers that misbehave."""

import netrc
import os
import pty
import shutil
import ssl
import stat
import subprocess
import sys
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, HTTPServer
from types import SimpleNamespace

import pytest
import requests
import yaml
from click.testing import CliRunner

from macgpu.channel import open_channel, publish
from macgpu.channel.upkeep.yanking import yank
from macgpu.cli import cli
from macgpu.connecting import address, asking, locations
from macgpu.serving.tokens import TokenStore
from macgpu.tools import condarc
from support.cli import MACGPU
from support.clients import BUNDLE_VARIABLES, PERSONAL, PROGRAMS, Client, installed
from support.hosting import free_port, make_certificate, served
from support.locks import add_lock
from support.loopback import proxy_to, serve_folder
from support.machos import assemble, fatbin
from support.packages import make_package
from support.tools import tool

pytestmark = pytest.mark.slow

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
    monkeypatch.setattr(asking, "find_conda", lambda: None)  # Not this machine's own, nor its micromamba.
    monkeypatch.setenv("MAMBA_EXE", str(tmp_path / "no micromamba"))
    return tmp_path / "home"


def connect(*arguments, typed="", status=0):
    result = CliRunner().invoke(cli, ["connect", *map(str, arguments)], input=typed, catch_exceptions=False)
    assert result.exit_code == status, result.output
    assert "mg-" not in result.output
    return result.output


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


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
    assert yaml.safe_load((home / ".condarc").read_text()) == {
        "custom_channels": {"macgpu": site.server.origin}
    }
    assert stored(home / ".netrc") == ("macgpu", site.token)
    assert mode(home / ".netrc") == 0o600
    once = contents(home)
    for typed in (site.token, "", f"\ufeff {site.token} \r\n"):
        assert "Stored" not in connect(site.url + "/", typed=typed)
        assert contents(home) == once


def test_a_new_token_replaces_the_old(site, home):
    connect(site.url, typed=site.token)
    connect(site.url, "--user", "bob", typed=site.second)
    assert contents(home).keys() == {".condarc", ".netrc"}
    assert (home / ".netrc").read_text() == f"machine 127.0.0.1 login bob password {site.second}\n"


@pytest.mark.parametrize("form", ["http://{host}/t/{token}/macgpu/", "http://alice:{token}@{host}"])
def test_a_token_in_the_address_goes_to_netrc_alone(site, home, form):
    connect(form.format(host=f"127.0.0.1:{site.server.port}", token=site.token))
    assert (home / ".condarc").read_text() == f'custom_channels:\n  macgpu: "{site.server.origin}"\n'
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
    assert "Connection refused" in connect(f"http://127.0.0.1:{free_port()}/macgpu", status=1)
    assert "begins with http://" in connect(site.url.replace("http:", "https:"), status=1)


def test_a_dry_run_checks_and_changes_nothing(site, home):
    assert "Would store the token" in connect(site.url, "--dry-run", typed=site.token)
    connect(site.url, "--dry-run", typed="wrong", status=1)
    assert not contents(home)


def test_plain_http_off_loopback_is_warned_of(site, monkeypatch):
    monkeypatch.setattr(address, "is_loopback", lambda host: False)
    assert connect(site.url, typed=site.token).startswith(f"warning: {site.url} is plain HTTP")


def test_a_folder_needs_no_token_and_replaces_a_server(site, home):
    connect(site.url, typed=site.token)
    connect(site.root)
    settings, url = yaml.safe_load((home / ".condarc").read_text()), site.root.as_uri()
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
    connect(site.url, typed=site.token)
    assert all(path.is_symlink() for path in home.iterdir())
    assert (
        condarc.read_bytes() == before + f'custom_channels:\r\n  macgpu: "{site.server.origin}"\r\n'.encode()
    )
    ours = f"machine 127.0.0.1 login macgpu password {site.token}\n".encode()
    assert netrc_file.read_bytes() == (OTHER + ours).replace(b"\n", b"\r\n")
    assert (mode(condarc), mode(netrc_file)) == (0o640, 0o600)


def test_another_kind_of_password_for_the_host_is_kept_in_a_copy(site, home):
    for name in (".netrc.before-macgpu", ".netrc.before-macgpu-2"):
        old = f"machine 127.0.0.1 login ftp password {name}\n"
        (home / ".netrc").write_text(old)
        assert "replaces the old one" in connect(site.url, typed=site.token)
        assert ((home / name).read_text(), mode(home / name)) == (old, 0o600)


@pytest.mark.parametrize(
    ("name", "data", "cause"),
    [
        (".condarc", b"channels: [a\n", "is not valid YAML"),
        (".condarc", b"a: 1\n# caf\xe9\n", "line 2, is not UTF-8"),
        (".netrc", b"machine other password two secrets\n", "fault near line"),
        (".netrc", b"#" * (1024 * 1024 + 1), "at most 1 MiB"),
    ],
    ids=["yaml", "latin-1", "netrc", "huge"],
)
def test_a_fault_in_one_file_leaves_both_alone(site, home, name, data, cause):
    (home / name).write_bytes(data)
    output = connect(site.url, typed=site.token, status=1)
    assert cause in output
    assert "secrets" not in output
    assert contents(home) == {name: data}


@pytest.mark.skipif(os.geteuid() == 0, reason="root may write anything")
def test_a_read_only_file_leaves_both_alone(site, home):
    (home / ".condarc").touch(mode=0o444)
    assert "cannot be written" in connect(site.url, typed=site.token, status=1)
    assert contents(home) == {".condarc": b""}


@pytest.mark.parametrize(
    ("chosen", "written"),
    [("new/my.yaml", "new/my.yaml"), (".", "macgpu.yml"), ("ignored-by-conda.txt", "home/.condarc")],
)
def test_the_files_that_the_environment_names(site, tmp_path, monkeypatch, chosen, written):
    monkeypatch.setenv("CONDARC", str(tmp_path / chosen))
    monkeypatch.setenv("NETRC", str(tmp_path / "passwords"))
    connect(site.url, typed=site.token)
    files = {str(path.relative_to(tmp_path)) for path in tmp_path.rglob("*") if path.is_file()}
    assert files == {written, "passwords"}


SETTINGS = [
    (".condarc", "allowlist_channels: [conda-forge]", True),
    (".condarc", "allowlist_channels: [conda-forge, macgpu]", False),
    (".conda/condarc.d/a b.yml", "custom_multichannels: {macgpu: ['file:///old/x']}", True),
    ("active/.condarc", "custom_channels: {macgpu: 'file:///old'}", True),
    (".conda/.condarc", "custom_channels: {macgpu: 'file:///old'}", False),
    (".config/conda/condarc", "denylist_channels: [macgpu]", True),
    ("CONDA_OFFLINE", "offline: true", True),
    ("CONDA_ALLOWLIST_CHANNELS", "allowlist_channels: a,b", True),
]


def use(kind, monkeypatch):
    if kind == "micromamba":
        monkeypatch.setenv("MAMBA_EXE", str(tool(kind)))
    elif kind:
        monkeypatch.setattr(asking, "find_conda", condarc.find_conda)
        monkeypatch.setenv("CONDA_EXE", str(tool(*PROGRAMS[kind])))


@pytest.mark.parametrize(
    ("kind", "source", "text", "blocks"),
    [
        *((None, *case) for case in SETTINGS),
        ("conda", *SETTINGS[0]),
        *(pytest.param("conda", *case, marks=pytest.mark.optin) for case in SETTINGS[1:]),
        ("conda-4.9", *SETTINGS[2]),
        ("micromamba", ".mambarc", "offline: true", True),
    ],
)
def test_a_setting_in_the_way_is_named_with_its_source(site, home, monkeypatch, kind, source, text, blocks):
    use(kind, monkeypatch)
    setting, _, value = text.partition(": ")
    monkeypatch.setenv("CONDA_PREFIX", str(home / "active"))
    if source.isupper():
        monkeypatch.setenv(source, value)
    else:
        source = home / source
        source.parent.mkdir(parents=True, exist_ok=True)
        source.write_text(text)
    if kind == "micromamba":
        source = f"~/{source.name}"
    for options in (["--dry-run"], []):
        output = connect(site.url, *options, typed=site.token, status=int(blocks))
        assert (f"`{setting}` in {source} " in output) == blocks
        assert ("-c macgpu` means" in output) == (not blocks and not options)
        assert (home / ".netrc").exists() == (not options)


@pytest.mark.parametrize("kind", [None, "conda-4.9", "micromamba"])
@pytest.mark.parametrize("chosen", ["", "my.yml", "."])
def test_a_dry_run_judges_the_file_as_it_would_be(site, home, tmp_path, monkeypatch, kind, chosen):
    use(kind, monkeypatch)
    monkeypatch.setenv("CONDARC", chosen and str(tmp_path / chosen))
    locations.condarc_path().write_text(old := "custom_multichannels: {macgpu: ['file:///old']}")
    connect(site.url, "--dry-run", typed=site.token)
    assert locations.condarc_path().read_text() == old


@pytest.mark.parametrize(
    ("kind", "folder", "warns"),
    [("micromamba", "NO NAME", True), ("micromamba", "USB", False), ("conda-4.9", "NO NAME", False)],
)
def test_micromambas_user_hears_that_a_space_will_stop_it(site, tmp_path, monkeypatch, kind, folder, warns):
    use(kind, monkeypatch)
    output = connect(shutil.copytree(site.root, tmp_path / folder / "macgpu"))
    assert ("has a space in its path" in output) == warns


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
    (home / "..netrc.k3_x9abc").write_bytes(once[".netrc"])  # As macgpu 0.1 named them.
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
        files = {f"lib/lib{name}.dylib": assemble(device_code=fatbin([30, 35, 50, 52, 61]))}
        depends = [f"cudatoolkit-mac {cuda}.*"]
        packages.append(make_package(tmp_path, name, version, files=files, depends=depends))
    publish(channel, packages)
    return channel


def suggested(*arguments, **options):
    return [
        line.strip() for line in connect(*arguments, **options).splitlines() if line.startswith("  conda ")
    ]


def test_it_suggests_only_what_the_channel_has_and_names_the_toolkit(site, stocked):
    assert "has no PyTorch or TensorFlow" in connect(site.url, typed=site.token)
    torch, tensorflow = suggested(stocked.root)
    assert torch.endswith("-c macgpu -c conda-forge pytorch-cuda-mac=1.7.1 cudatoolkit-mac=10.1")
    assert tensorflow.endswith("tensorflow-gpu-mac=1.1.0 cudatoolkit-mac=8.0")
    yank(stocked, "cudatoolkit-mac-10.1-0.conda", "Wrong.")
    assert suggested(stocked.root) == [tensorflow]
    (stocked.root / "macgpu-channel.json").unlink()
    assert "conda search" in connect(stocked.root) and not suggested(stocked.root)


LOCKED = ("osx-64/cudatoolkit-mac-10.1-0.conda", "osx-64/pytorch-cuda-mac-1.7.1-0.conda")


def test_a_lock_is_suggested_only_if_conda_may_use_it(home, stocked):
    add_lock(stocked, "torch", *LOCKED)
    assert suggested(stocked.root)[0].endswith("lock.yml'  # pytorch-cuda-mac=1.7.1 cudatoolkit-mac=10.1")
    (home / ".condarc").write_text("allowlist_channels: [macgpu]")
    output = connect(stocked.root)
    assert "lock.yml" not in output and "pytorch-cuda-mac=1.7.1" in output
    assert "does not list `macgpu/frozen`" in output and "does not list `conda-forge`" in output


@pytest.mark.parametrize(
    ("kind", "place"),
    [
        pytest.param(kind, place, marks=[pytest.mark.optin] * (kind == "conda"))
        for kind in ("conda", "conda-4.9", "micromamba")
        for place in ("server", "folder", "top of a host")
    ],
)
def test_the_line_for_a_lock_installs_it(home, stocked, tmp_path, kind, place):
    add_lock(stocked, "torch", *LOCKED)
    token, client = TokenStore(stocked).add("alice"), Client(home, kind)
    stick = shutil.copytree(stocked.root, tmp_path / "stick")
    with served(stocked.root) as server, serve_folder(stick) as host:
        where = {"server": server.url, "folder": stick, "top of a host": f"http://{host}"}[place]
        client.shell(suggested(where, typed=token)[0])
    records = installed(home / "envs/torch")
    assert records.keys() == {"six", "cudatoolkit-mac", "pytorch-cuda-mac"}
    assert records["six"]["url"].replace("/./", "/").endswith(f"{where}/frozen/noarch/six-1.0-0.conda")


def test_certificates_are_trusted_as_conda_trusts_them(site, home, tmp_path, monkeypatch):
    tls = make_certificate(tmp_path)
    with served(site.root, tls=tls) as server:
        assert "ssl_verify" in connect(server.url, typed=site.token, status=1)
        assert "http:// against https://" in connect(server.url.replace("https:", "http:"), status=1)
        (home / ".condarc").write_text(f"ssl_verify: {tls[0]}\n")
        connect(server.url, typed=site.token)
        for variable in BUNDLE_VARIABLES[::-1]:
            monkeypatch.setenv(variable, requests.certs.where())
            assert f"${variable}, which is set" in connect(server.url, typed=site.token, status=1)
        monkeypatch.setenv(variable, str(tls[0]))
        (home / ".condarc").unlink()
        connect(server.url, typed=site.token)


def test_a_server_that_wants_condas_client_certificate(site, home, tmp_path):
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

    tls = make_certificate(tmp_path)
    url = f"{scheme}://127.0.0.1:{free_port()}/macgpu"
    with served(site.root, tls=tls if scheme == "https" else None) as server:
        with proxy_to(server.port, login="me:hunter2") as proxy:
            assert "Could not reach" in connect(url, typed=site.token, status=1)
            use_proxy(f"http://me:hunter3@{proxy}")
            refusal = connect(url, typed=site.token, status=1)
            assert f"through the proxy {proxy}: HTTP status 407" in refusal and "hunter" not in refusal
            monkeypatch.setenv("PROXY_PASSWORD", "hunter2")
            use_proxy(f"http://me:$PROXY_PASSWORD@{proxy}")
            connect(url, typed=site.token)
        assert f"through the proxy {proxy}: Connection refused" in connect(url, status=1)
    assert stored(home / ".netrc") == ("macgpu", site.token)


@pytest.mark.parametrize(
    "proxy", ["http://me:hunter2@", "http://me:hunter2@[", "socks5://me:hunter2@127.0.0.1:{}"]
)
def test_a_proxy_that_cannot_be_used_keeps_its_password(site, home, proxy):
    (home / ".condarc").write_text(f"proxy_servers: {{http: '{proxy.format(free_port())}'}}")
    output = connect(site.url, typed=site.token, status=1)
    assert "proxy_servers" in output and "hunter2" not in output


def test_the_line_that_goes_around_a_proxy_does_so_for_conda_too(site, home):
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
    assert f"macgpu connect {other}/macgpu\n" in output
    assert leaked == [None]


def test_the_token_follows_a_redirect_on_its_own_server(home):
    def moved(request):
        if not request.headers["Authorization"]:
            return 401, {}, b""
        return (200, {}, b'{"packages": {}}') if request.path == "/new" else (301, {"Location": "/new"}, b"")

    with answering(moved) as (url, _):
        connect(f"{url}/macgpu", typed="mg-secret")
    assert stored(home / ".netrc") == ("macgpu", "mg-secret")
