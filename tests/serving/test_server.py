import json
import os
import random
import signal
import socket
import ssl
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from types import SimpleNamespace

import pytest

from macgpu.channel import add_extras, open_channel, publish
from macgpu.serving.tokens import TokenStore
from support.channels import run
from support.hosting import SIGN_IN, basic, doc_block, make_certificate, served, shell, wait_for
from support.locks import add_lock
from support.packages import make_package

pytestmark = pytest.mark.slow

PACKAGE = "/macgpu/osx-64/big-1.0-0.conda"
INDEX = "/macgpu/osx-64/repodata.json"
LONG_AGO = "Mon, 01 Jan 2001 00:00:00 GMT"


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    folder = tmp_path_factory.mktemp("site")
    channel = open_channel(folder / "a channel", create=True)
    package = make_package(folder, "big", files={"data": random.Random(0).randbytes(12_000_000)})
    publish(channel, [package, make_package(folder, "odd", "1!2.0+local", suffix=".tar.bz2")])
    add_extras(channel, {"macgpu-doctor.pyz": b"PK", "environments/a.yml": b"", "environments/b.yml": b"b"})
    add_lock(channel, "env", PACKAGE.removeprefix("/macgpu/"))
    tokens = TokenStore(channel)
    token = tokens.add("alice")
    return SimpleNamespace(
        channel=channel,
        data=package.read_bytes(),
        tokens=tokens,
        token=token,
        alice=basic("alice", token),
        tls=make_certificate(folder),
    )


@pytest.fixture(scope="module")
def server(site):
    with served(site.channel.root) as server:
        yield server


@pytest.fixture(scope="module", params=["http", "https"])
def either(request, site, server):
    """With TLS the file's bytes take another path to the socket."""
    if request.param == "http":
        yield server
    else:
        with served(site.channel.root, tls=site.tls) as secure:
            yield secure


def test_every_public_file_is_served_both_ways(either, site):
    assert "frozen/osx-64/micromamba-2.5.0-0.conda" in site.channel.public_files()
    for path in site.channel.public_files():
        expected = (site.channel.root / path).read_bytes()
        for response in (
            either.ask(f"/macgpu/{path}", site.alice),
            either.ask(f"/t/{site.token}/macgpu/{path.replace('+', '%2B').replace('!', '%21')}?query"),
        ):
            assert (response.status, response.body == expected) == (200, True), path


def test_a_stranger_cannot_tell_what_exists(server, site):
    strangers = [
        {},
        basic("alice", "wrong"),
        basic("bob", site.token),
        basic("alice", site.token[:-1]),
        basic("", ""),
        {"Authorization": "Basic é!"},
        {"Authorization": "Basic /w=="},
        {"Authorization": "Basic"},
    ]
    paths = ["/", "/macgpu", "/macgpu/", PACKAGE, "/macgpu/nothing", f"/t/wrong{INDEX}", f"/t/{INDEX}"]
    responses = [server.ask(path, headers) for path in paths for headers in strangers]
    responses.append(server.ask(PACKAGE, method="DELETE"))
    answers = {(each.status, each.headers["WWW-Authenticate"], each.body) for each in responses}
    assert answers == {(401, 'Basic realm="macgpu"', SIGN_IN)}


def test_a_missing_a_revoked_and_an_expired_token_get_the_same_advice(server, site):
    people = [basic(name, site.tokens.add(name, "2940-01-01T00:00:00Z")) for name in ("carol", "dave")]
    assert [server.ask(INDEX, each).status for each in people] == [200, 200]
    site.tokens.revoke("dave")
    site.tokens.path.write_text(site.tokens.path.read_text().replace("2940-01-01", "2020-01-01"))
    responses = [server.ask(INDEX, each) for each in ({}, *people)]
    assert [(each.status, each.body) for each in responses] == [(401, SIGN_IN)] * 3


def test_tokens_come_and_go_without_a_restart_even_on_an_open_connection(server, site):
    def status(token):
        connection.request("GET", INDEX, headers=basic("bob", token))
        with connection.getresponse() as response:
            response.read()
            return response.status

    connection = server.connection()
    first = site.tokens.add("bob")
    assert status(first) == 200
    site.tokens.revoke("bob")
    second = site.tokens.add("bob")
    assert (status(first), status(second)) == (401, 200)
    assert server.ask(f"/t/{first}{INDEX}").status == 401
    assert server.ask(f"/t/{second}{INDEX}", basic("bob", first)).status == 200
    connection.close()


def test_a_damaged_store_lets_nobody_in(server, site):
    intact = site.tokens.path.read_bytes()
    site.tokens.path.write_bytes(intact[:-20])
    refused = server.ask(INDEX, site.alice)
    site.tokens.path.write_bytes(intact)
    assert (refused.status, server.ask(INDEX, site.alice).status) == (503, 200)
    assert "is damaged" in server.log.read_text()


@pytest.mark.parametrize(
    "path",
    [
        "/macgpu/.macgpu/tokens.json",
        "/macgpu/.macgpu/lock",
        "/macgpu/%2Emacgpu/tokens.json",
        "/macgpu/osx-64/../.macgpu/tokens.json",
        "/macgpu/osx-64/..%2F.macgpu%2Ftokens.json",
        "/macgpu/../big-1.0-0.conda",
        "/macgpu/osx-64/.hidden-1-0.conda",
        "/macgpu/notes.txt",
        "/macgpu/frozen/",
        "/macgpu/frozen/../.macgpu/tokens.json",
        "/macgpu/environments/notes.txt",
        "/macgpu/osx-64/",
        "/macgpu/osx-64/repodata.json.zst",
        "/macgpu/osx-64/repodata.json%00",
        "/macgpu/osx-64/%ff.conda",
        "/macgpu/osx-64/absent-1-0.conda",
        "/macgpu//index.html",
        "/index.html",
    ],
)
def test_only_channel_files_are_served(server, site, path):
    for name in ("notes.txt", "environments/notes.txt", "osx-64/.hidden-1-0.conda"):
        (site.channel.root / name).write_text("private")
    assert server.ask(path, site.alice).status == 404


def test_links_pipes_and_folders_with_public_names_are_not_served(server, site, tmp_path):
    root = site.channel.root
    (root / "noarch/link-1-0.conda").symlink_to(site.tokens.path)
    os.mkfifo(root / "noarch/pipe-1-0.conda")
    (root / "noarch/folder-1-0.conda").mkdir()
    for name in ("link", "pipe", "folder"):
        assert server.ask(f"/macgpu/noarch/{name}-1-0.conda", site.alice).status == 404

    (root / "environments").rename(tmp_path / "outside")
    (root / "environments").symlink_to(tmp_path / "outside")
    status = server.ask("/macgpu/environments/b.yml", site.alice).status
    (root / "environments").unlink()
    (tmp_path / "outside").rename(root / "environments")
    assert status == 404


@pytest.mark.parametrize("method", ["PUT", "POST", "DELETE"])
def test_it_is_read_only(server, site, method):
    response = server.ask(PACKAGE, site.alice, method)
    assert (response.status, response.headers["Allow"]) == (405, "GET, HEAD")


def test_the_page_is_found_from_shorter_addresses(server, site):
    for path in ("/", "/macgpu", f"/t/{site.token}/", f"/t/{site.token}/macgpu"):
        assert server.ask(path, site.alice).headers["Location"] == "macgpu/"
    page = server.ask("/macgpu/", site.alice)
    assert page.headers["Content-Type"] == "text/html; charset=utf-8"
    assert page.headers["Cache-Control"] == "private, no-cache"


def test_head_has_the_headers_of_get_and_keeps_the_connection_in_step(either, site):
    connection, seen = either.connection(), []
    for method, headers in (("HEAD", {"Range": "bytes=0-9"}), ("HEAD", {}), ("GET", {})):
        connection.request(method, PACKAGE, headers={**site.alice, **headers})
        response = connection.getresponse()
        seen.append((response.status, {k: v for k, v in response.getheaders() if k != "Date"}))
        body = response.read()
    connection.close()
    assert seen[0] == seen[1] == seen[2]
    assert body == site.data


def test_ranges(either, site):
    size = len(site.data)
    for asked, first, last in (("5-9", 5, 9), ("1000-", 1000, size - 1), ("-7", size - 7, size - 1)):
        response = either.ask(PACKAGE, {**site.alice, "Range": f"bytes={asked}"})
        assert (response.status, response.headers["Content-Range"]) == (206, f"bytes {first}-{last}/{size}")
        assert response.body == site.data[first : last + 1]
    beyond = either.ask(PACKAGE, {**site.alice, "Range": f"bytes={size}-"})
    assert (beyond.status, beyond.headers["Content-Range"]) == (416, f"bytes */{size}")


@pytest.mark.parametrize(
    ("conditions", "status"),
    [
        ({"If-None-Match": "{tag}"}, 304),
        ({"If-None-Match": '"other", W/{tag}'}, 304),
        ({"If-None-Match": "*"}, 304),
        ({"If-None-Match": '"other"', "If-Modified-Since": "{date}"}, 200),
        ({"If-Modified-Since": "{date}"}, 304),
        ({"If-Modified-Since": LONG_AGO}, 200),
        ({"If-Modified-Since": "yesterday"}, 200),
        ({"If-Modified-Since": f"Fri, 01 Jan {10**20} 00:00:00 GMT"}, 200),
        ({"If-Unmodified-Since": f"Fri, 01 Jan {10**20} 00:00:00 GMT"}, 200),
        ({"If-Match": "{tag}"}, 200),
        ({"If-Match": "W/{tag}"}, 412),
        ({"If-Unmodified-Since": "{date}"}, 200),
        ({"If-Unmodified-Since": LONG_AGO}, 412),
        ({"Range": "bytes=1-", "If-Range": "{tag}"}, 206),
        ({"Range": "bytes=1-", "If-Range": "{date}"}, 206),
        ({"Range": "bytes=1-", "If-Range": "W/{tag}"}, 200),
        ({"Range": "bytes=1-", "If-Range": LONG_AGO}, 200),
        ({"Range": "bytes=1-", "If-Range": "Fri, 01 Jan 2100 00:00:00 GMT"}, 200),
        ({"Range": "bytes=999999-", "If-Range": '"other"'}, 200),
    ],
)
def test_conditions(server, site, conditions, status):
    known = server.ask(INDEX, site.alice).headers
    headers = {k: v.format(tag=known["ETag"], date=known["Last-Modified"]) for k, v in conditions.items()}
    assert server.ask(INDEX, {**site.alice, **headers}).status == status


def test_a_resume_after_a_publish_gets_the_whole_new_index(server, site, tmp_path):
    old = server.ask(INDEX, site.alice).headers["ETag"]
    publish(site.channel, [make_package(tmp_path, "new")])
    resumed = server.ask(INDEX, {**site.alice, "Range": "bytes=10-", "If-Range": old})
    assert resumed.status == 200
    assert "new-1.0-0.conda" in json.loads(resumed.body)["packages.conda"]


def test_clients_that_stall_or_leave_do_not_harm_the_others(either, site):
    logged = len(either.log.read_text())
    stalled = [either.connection() for _ in range(4)]
    for connection in stalled:
        connection.request("GET", PACKAGE, headers=site.alice)
    responses = [connection.getresponse() for connection in stalled]
    with ThreadPoolExecutor(4) as pool:
        assert all(pool.map(lambda _: either.ask(PACKAGE, site.alice).body == site.data, range(4)))
    for each in (*responses, *stalled):
        each.close()
    assert either.ask(INDEX, site.alice).status == 200
    assert all(line.endswith(" 200") for line in either.log.read_text()[logged:].splitlines())


def test_the_log_names_people_and_never_tokens(server, site):
    token = site.token
    for path in (f"/t/{token}{INDEX}", f"/t/{token}", f"/macgpu/t/{token}/x", f"/{token}/", f"/?t={token}"):
        server.ask(path, {"Referer": f"/t/{token}/", **basic(token, token)})
    server.ask(f"//t/{token}/%0Aforged line".replace(" ", "%20"))
    for malformed in (f"GET /t/{token}/a b HTTP/1.1\r\n\r\n", f"GET / HTTP/1.1\r\nBasic {token}\r\n\r\n"):
        with socket.create_connection(("127.0.0.1", server.port)) as connection:
            connection.sendall(malformed.encode())
            assert b" 400 " in connection.recv(100)
    log = server.log.read_text()
    assert f" 127.0.0.1 alice GET {INDEX} 200\n" in log
    assert token[3:15] not in log
    assert "\nforged" not in log


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_stops_it_cleanly_in_the_middle_of_a_download(site, number):
    with served(site.channel.root) as server:
        connection = server.connection()
        connection.request("GET", PACKAGE, headers=site.alice)
        with connection.getresponse():
            server.process.send_signal(number)
            wait_for(lambda: server.process.poll() is not None, 30)
        connection.close()
        assert server.process.returncode == 0
        assert len(server.log.read_text().splitlines()) == 2


def test_sighup_does_not_stop_a_server_that_has_no_certificate(server, site):
    server.process.send_signal(signal.SIGHUP)
    wait_for(lambda: server.process.poll() is not None or "SIGHUP" in server.log.read_text())
    assert server.ask(INDEX, site.alice).status == 200


@pytest.mark.parametrize(
    ("header", "logged"),
    [("made-up, 192.0.2.7", "192.0.2.7"), ("2001:db8::1%a b", "2001:db8::1"), ("not one", "127.0.0.1")],
)
def test_a_proxy_on_this_machine_names_the_client(server, site, header, logged):
    server.ask(INDEX, {**site.alice, "X-Forwarded-For": header})
    assert server.log.read_text().endswith(f"Z {logged} alice GET {INDEX} 200\n")


def test_sighup_takes_a_renewed_certificate_and_survives_a_broken_one(site, tmp_path):
    with served(site.channel.root, tls=make_certificate(tmp_path)) as server:
        make_certificate(tmp_path)
        with pytest.raises(ssl.SSLCertVerificationError):
            server.ask(INDEX, site.alice)
        for line in ("Reloaded the certificate", "Keeping the old certificate"):
            server.process.send_signal(signal.SIGHUP)
            wait_for(lambda line=line: line in server.log.read_text())
            assert server.ask(INDEX, site.alice).status == 200
            (tmp_path / "key.pem").write_text("half")


def test_a_new_channel_is_created_and_said_to_have_no_readers(tmp_path):
    with served(tmp_path / "new") as server:
        assert server.url.startswith("http://127.0.0.1:")
        assert f"Made a new, empty channel at {tmp_path / 'new'}" in server.log.read_text()
        assert "nobody can read it yet" in server.log.read_text()
        assert server.ask("/macgpu/").status == 401


def test_the_command_in_the_docs(site):
    words = doc_block("hosting.md", "macgpu serve").split()[2:]
    local = {"0.0.0.0": "127.0.0.1", "8443": "0", "cert.pem": site.tls[0], "key.pem": site.tls[1]}
    with served(site.channel.root, *(local.get(word, word) for word in words)) as server:
        assert replace(server, certificate=site.tls[0]).ask("/macgpu/", site.alice).status == 200


@pytest.fixture
def started(monkeypatch):
    """The hosts that `serve` would listen on. No socket is opened, so that tests stay on loopback."""
    hosts = []
    monkeypatch.setattr("macgpu.serving.server.serve", lambda channel, host, *rest: hosts.append(host))
    return hosts


@pytest.mark.parametrize(
    "host", ["0.0.0.0", "::", "0", "192.0.2.7", "conda.example.org", "localhost.example"]
)
def test_a_network_address_needs_tls_or_plain_http(site, tmp_path, started, host):
    refusal = run("serve", "--host", host, channel=tmp_path / "new", status=1).stderr
    assert "--cert" in refusal and "--plain-http" in refusal
    assert not started and not (tmp_path / "new").exists()
    choices = [("--plain-http",), ("--cert", site.tls[0], "--key", site.tls[1])]
    outputs = [run("serve", "--host", host, *each, channel=site.channel.root).stderr for each in choices]
    assert ["can read the tokens" in output for output in outputs] == [True, False]
    assert started == [host, host]


@pytest.mark.parametrize("host", ["127.0.0.1", "127.0.0.2", "::1", "LocalHost"])
def test_loopback_needs_neither(site, started, host):
    assert run("serve", "--host", host, channel=site.channel.root).output == ""
    assert started == [host]


def test_what_stops_it_from_starting_is_explained(server, site, tmp_path):
    def failure(*options, status=1):
        return run("serve", *options, channel=site.channel.root, status=status).stderr

    certificate, key = site.tls
    other_key = make_certificate(tmp_path)[1]
    shell("openssl pkey -in key.pem -aes128 -passout pass:secret -out locked.pem", tmp_path)
    assert "Choose another --port" in failure("--port", server.port)
    assert "used together" in failure("--cert", certificate, status=2)
    assert "--host is empty" in failure("--host", "", status=2)
    assert "do not belong together" in failure("--cert", certificate, "--key", other_key)
    assert "not a PEM certificate" in failure("--cert", key, "--key", certificate)
    assert "passphrase" in failure("--cert", certificate, "--key", tmp_path / "locked.pem")
