"""The nginx set-up of docs/hosting.md, with only its paths and its port changed."""

import shutil
from types import SimpleNamespace

import pytest

from macgpu.channel import layout, open_channel
from macgpu.serving.tokens import TokenStore
from support.cli import macgpu
from support.clients import Client, installed
from support.host import missing
from support.hosting import SIGN_IN, basic, doc_block, free_port, make_certificate, nginx, served, shell
from support.locks import add_lock
from support.lookalikes import make_lookalikes

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    folder = tmp_path_factory.mktemp("nginx")
    lookalikes = make_lookalikes(folder)
    TokenStore(lookalikes.channel).add("alice")
    add_lock(lookalikes.channel, "env")
    files = lookalikes.channel.public_files()
    root = lookalikes.channel.root.rename(folder / "macgpu")
    certificate, _ = make_certificate(folder)
    port = free_port()

    def local(text):
        text = text.replace("/etc/nginx/macgpu", str(folder)).replace("root /srv;", f"root {folder};")
        return text.replace("listen 443", f"listen 127.0.0.1:{port}")

    password = "0123456789abcdef"
    (folder / "htpasswd").write_text(f"alice:{{PLAIN}}{password}\n")
    with nginx(folder, local(doc_block("hosting.md", "server {")), port, certificate) as server:
        yield SimpleNamespace(
            root=root, files=files, server=server, local=local, password=password, lookalikes=lookalikes
        )


def test_public_files_need_a_password(site):
    assert {"frozen/osx-64/micromamba-2.5.0-0.conda", "environments/env.explicit.txt"} <= {*site.files}
    assert layout.CATALOG_COPY in site.files
    for path in site.files:
        response = site.server.ask(f"/macgpu/{path}", basic("alice", site.password))
        assert (response.status, response.body) == (200, (site.root / path).read_bytes())
    for path in ("/", "/macgpu", "/macgpu/", "/macgpu/nothing", f"/macgpu/{site.files[0]}"):
        for stranger in ({}, basic("alice", "wrong")):
            response = site.server.ask(path, stranger)
            assert (response.status, response.body) == (401, SIGN_IN)
            assert response.headers.get_all("WWW-Authenticate") == ['Basic realm="macgpu"']
            assert response.headers["Content-Type"] == "text/plain"


def test_the_page_is_at_the_channels_address(site):
    alice = basic("alice", site.password)
    assert site.server.ask("/macgpu", alice).headers["Location"] == "/macgpu/"
    assert site.server.ask("/macgpu/", alice).headers["Content-Type"] == "text/html"


def test_nothing_else_is_served(site):
    (site.root / "noarch/link-1-0.conda").symlink_to("../.macgpu/tokens.json")
    (site.root / "frozen/noarch/link-1-0.conda").symlink_to("../../.macgpu/tokens.json")
    for folder in ("", "frozen", "frozen/noarch", "environments"):
        (site.root / folder / "notes.txt").touch()
    paths = [
        "frozen/",
        "frozen/notes.txt",
        "frozen/noarch/notes.txt",
        "frozen/noarch/link-1-0.conda",
        "environments/notes.txt",
        ".macgpu/tokens.json",
        ".macgpu/lock",
        "notes.txt",
        "noarch/link-1-0.conda",
        "../htpasswd",
        "noarch/",
    ]
    for path in paths:
        assert site.server.ask(f"/macgpu/{path}", basic("alice", site.password)).status in (403, 404), path


def test_htpasswd_adds_replaces_and_revokes_a_password_without_a_reload(site, tmp_path):
    if not shutil.which("htpasswd"):
        missing("htpasswd is not on PATH")

    def paste(opening):
        lines = site.local(doc_block("hosting.md", opening)).replace("alice", "bob")
        return shell(lines, tmp_path).stdout.strip()

    def statuses(*passwords):
        return [site.server.ask("/macgpu/", basic("bob", password)).status for password in passwords]

    first = paste("password=")
    assert statuses(first) == [200]
    second = paste("password=")
    assert statuses(first, second) == [401, 200]
    paste("htpasswd -D")
    assert statuses(first, second) == [401, 401]
    assert site.server.ask("/macgpu/", basic("alice", site.password)).status == 200


def test_connect_and_install(site, tmp_path):
    client = site.lookalikes.furnish(Client(tmp_path, "conda-4.9"))
    client.env["REQUESTS_CA_BUNDLE"] = str(site.server.certificate)
    options = {
        "stdin": site.password,
        "env": {name: client.env[name] for name in ("HOME", "REQUESTS_CA_BUNDLE")},
    }
    assert "--user NAME" in macgpu("connect", site.server.url, status=1, **options).stderr
    macgpu("connect", "--user", "alice", site.server.url, **options)
    client.shell(doc_block("use.md", "conda create -n pytorch"))
    assert installed(tmp_path / "envs/pytorch")["pytorch-cuda-mac"]["url"].startswith(site.server.url)
    lock = doc_block("use.md", "conda env create -n").replace("pytorch-cuda-10.0", "env")
    client.shell(lock.replace("pytorch", "locked").replace("https://conda.example.org", site.server.origin))
    assert installed(tmp_path / "envs/locked")["six"]["url"].startswith(f"{site.server.url}/frozen/")


def test_as_a_proxy_it_names_the_client_and_logs_no_token(site, tmp_path):
    token, port = TokenStore(open_channel(site.root)).add("carol"), free_port()
    with served(site.root) as behind:
        location = doc_block("internals/serving.md", "location /").replace("8080", str(behind.port))
        with nginx(tmp_path, f"server {{ listen 127.0.0.1:{port}; {location} }}", port) as proxy:
            assert proxy.ask(f"/t/{token}/macgpu/", {"X-Forwarded-For": "192.0.2.7"}).status == 200
            behind.process.terminate()
            behind.process.wait()
            assert proxy.ask(f"/t/{token}/macgpu/").status == 502
        assert "127.0.0.1 carol GET" in behind.log.read_text()
    assert not any(token in log.read_text() for log in tmp_path.glob("*.log"))
