"""The downloader, against a server that cuts its connections, and on a disk that fills."""

import hashlib
import random
import socket
import ssl
import subprocess
import sys

import pytest

from macgpu.tools import network
from macgpu.tools.downloading import Downloader, DownloadError, Expected
from support.clients import BUNDLE_VARIABLES
from support.faults import may_mount
from support.hosting import make_certificate
from support.loopback import serve_folder

DATA = random.Random(1).randbytes(300_000)
EXPECTED = Expected(hashlib.sha256(DATA).hexdigest(), size=len(DATA))


def cutting(tmp_path, stops, starts, states_length=True):
    """A server whose answers end at each of `stops` in turn. At None, it does not even send its headers."""
    stops = iter(stops)

    def answer(request):
        starts.append(start := int(request.headers.get("Range", "bytes=0-")[6:-1]))
        if (stop := next(stops, len(DATA))) is None:
            request.connection.shutdown(socket.SHUT_RDWR)
            return True
        request.send_response(206 if start else 200)
        if states_length:
            request.send_header("Content-Length", str(len(DATA) - start))
        request.end_headers()
        request.wfile.write(DATA[start:stop])
        return True

    return serve_folder(tmp_path, meddle=answer)


@pytest.mark.parametrize("states_length", [True, False])
def test_a_download_resumes_wherever_it_is_cut_for_as_long_as_it_advances(tmp_path, states_length):
    stops, starts, sizes = [None, None, 0, 1, 1000, 65_536, 70_000, 262_144, len(DATA) - 1], [], []
    with cutting(tmp_path, stops, starts, states_length) as server:
        Downloader().download(f"http://{server}/a", tmp_path / "new/a", EXPECTED, sizes.append)
    assert (tmp_path / "new/a").read_bytes() == DATA and sum(sizes) == len(DATA)
    assert starts == [0, 0, 0, *stops[2:]]


def test_a_download_that_gets_no_further_is_given_up_and_its_part_is_kept(tmp_path):
    with (
        cutting(tmp_path, [1000] * 20, starts := []) as server,
        pytest.raises(DownloadError, match="broke off"),
    ):
        Downloader().download(f"http://{server}/a", tmp_path / "a", EXPECTED)
    assert len(starts) == 5 and (tmp_path / "a").read_bytes() == DATA[:1000]


@pytest.mark.slow
def test_a_full_disk_is_not_taken_for_a_wrong_hash(tmp_path):
    (tmp_path / "a").write_bytes(DATA[:10_000])  # It arrives in one piece, of which a part fits.
    (disk := tmp_path / "disk").mkdir()
    script = (
        "import pathlib, sys; from macgpu.tools.downloading import *\n"
        "Downloader().download(sys.argv[1], pathlib.Path(sys.argv[2]), Expected('0' * 64))"
    )
    small_disk = [*may_mount(), "sh", "-c", 'mount -t tmpfs -o size=8k x "$0" && exec "$@"', disk]
    with serve_folder(tmp_path) as server:
        command = [*small_disk, sys.executable, "-c", script, f"http://{server}/a", disk / "a"]
        said = subprocess.run(command, capture_output=True, text=True).stderr
    assert f"DiskFull: The disk that holds {disk} is full" in said


def test_a_password_with_a_slash_is_in_no_reason(tmp_path):
    with pytest.raises(DownloadError) as caught:
        Downloader().download("http://localhost:hunter/2@127.0.0.1:1/a", tmp_path / "a", EXPECTED)
    assert "hunter" not in caught.value.reason


def test_truststore_means_the_systems_certificates(tmp_path, monkeypatch):
    certificate, tls = make_certificate(tmp_path), ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    tls.load_cert_chain(*certificate)
    (tmp_path / "a").write_bytes(DATA)
    for name in (*BUNDLE_VARIABLES, "SSL_CERT_FILE"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("CONDA_SSL_VERIFY", "truststore")
    with serve_folder(tmp_path, tls=tls) as server:
        with pytest.raises(DownloadError, match="certificate"):
            Downloader().download(f"https://{server}/a", tmp_path / "b", EXPECTED)
        monkeypatch.setenv("SSL_CERT_FILE", str(certificate[0]))  # On Linux, this is the system's store.
        assert Downloader().download(f"https://{server}/a", tmp_path / "b", EXPECTED).size == len(DATA)
        monkeypatch.setenv("CONDA_SSL_VERIFY", "true")
        with pytest.raises(DownloadError, match="certificate"):
            Downloader().download(f"https://{server}/a", tmp_path / "c", EXPECTED)


def test_on_a_mac_the_advice_for_the_solvers_certificate_error_is_the_keychain(monkeypatch):
    monkeypatch.setattr(network.sys, "platform", "darwin")
    assert "Keychain Access" in network.solver_advice("invalid peer certificate: UnknownIssuer")
    assert "Keychain Access" not in network.solver_advice("Connection refused")
