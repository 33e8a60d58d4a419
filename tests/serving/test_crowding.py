"""Silent and stalled clients, against a server with macOS's 256 descriptors."""

import random
import resource
import socket
import sys
from contextlib import ExitStack, closing, suppress
from types import SimpleNamespace

import psutil
import pytest

from macgpu.channel import open_channel, publish
from macgpu.serving.connections import raise_descriptor_limit
from macgpu.serving.tokens import TokenStore
from support.hosting import basic, make_certificate, served, wait_for
from support.packages import make_package

pytestmark = pytest.mark.slow

PACKAGE = "/macgpu/osx-64/big-1.0-0.conda"


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    raise_descriptor_limit()  # For the clients.
    folder = tmp_path_factory.mktemp("site")
    channel = open_channel(folder / "channel", create=True)
    package = make_package(folder, "big", files={"data": random.Random(0).randbytes(12_000_000)})
    publish(channel, [package])
    alice = basic("alice", TokenStore(channel).add("alice"))
    return SimpleNamespace(
        root=channel.root, data=package.read_bytes(), alice=alice, tls=make_certificate(folder)
    )


def macgpu_after(setup):
    return [sys.executable, "-c", f"{setup}\nfrom macgpu.cli import main; main()"]


def with_descriptors(soft, hard):
    return macgpu_after(f"import resource; resource.setrlimit(resource.RLIMIT_NOFILE, ({soft}, {hard}))")


def silent(server, site):
    return socket.create_connection(("127.0.0.1", server.port), timeout=60)


def stalled(server, site):
    connection = server.connection()
    connection.connect()
    connection.sock.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 4096)
    connection.request("GET", PACKAGE, headers=site.alice)
    return connection.sock


def notices(server):
    """The log's lines, but for the first and those of requests."""
    return [line for line in server.log.read_text().splitlines()[1:] if not line.endswith(" 200")]


def sockets(server):
    return len(psutil.Process(server.process.pid).net_connections())


def test_it_raises_its_limit_and_so_drops_nobody(site):
    hard = min(resource.getrlimit(resource.RLIMIT_NOFILE)[0], 1024)
    with served(site.root, program=with_descriptors(256, hard)) as server, ExitStack() as crowd:
        for _ in range(300):
            crowd.enter_context(silent(server, site))
        assert server.ask(PACKAGE, site.alice).body == site.data
        assert sockets(server) > 300 and notices(server) == []


@pytest.mark.parametrize(
    ("client", "count", "secure"),
    [
        (silent, 300, True),
        (stalled, 130, False),
        pytest.param(silent, 300, False, marks=pytest.mark.optin),
        pytest.param(stalled, 130, True, marks=pytest.mark.optin),
    ],
)
def test_with_no_higher_limit_a_crowd_makes_room_for_a_valid_client(site, client, count, secure):
    options = {"program": with_descriptors(256, 256), "tls": site.tls if secure else None}
    with served(site.root, **options) as server, ExitStack() as crowd:
        for _ in range(count):
            crowd.enter_context(client(server, site))
        assert server.ask(PACKAGE, site.alice).body == site.data
        (line,) = notices(server)
        assert line.startswith("Dropping silent or stalled connections")


def test_a_download_outlasts_a_silent_crowd(site):
    with served(site.root, program=with_descriptors(256, 256)) as server, ExitStack() as crowd:
        download = crowd.enter_context(closing(server.connection()))
        download.request("GET", PACKAGE, headers=site.alice)
        response = download.getresponse()
        for _ in range(120):
            crowd.enter_context(silent(server, site))
        assert server.ask("/macgpu/", site.alice).status == 200
        assert response.read() == site.data


def test_with_room_to_spare_they_are_dropped_in_time(site):
    hasty = "from macgpu.serving import connections as c; c.SILENT_SECONDS = c.STALLED_SECONDS = 2"
    with served(site.root, program=macgpu_after(hasty)) as server, ExitStack() as crowd:
        mute, trickle, _ = (crowd.enter_context(each(server, site)) for each in (silent, silent, stalled))
        trickle.sendall(b"GET / HTTP/1.1\r\nEndless: ")

        def all_are_gone():
            with suppress(OSError):
                trickle.sendall(b"x")
            return notices(server) and sockets(server) == 1

        wait_for(all_are_gone)
        assert mute.recv(1) == b"" and len(notices(server)) == 1
        assert not [file for file in psutil.Process(server.process.pid).open_files() if "big" in file.path]
