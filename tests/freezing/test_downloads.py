"""Packages that come over HTTP, from a mirror that wants a login and sometimes fails."""

import random
import threading
from contextlib import contextmanager

import pytest

from support.channels import snapshot
from support.loopback import serve_folder
from support.mock_conda_forge import pins

pytestmark = pytest.mark.slow

LOGIN = "me:hunter2"


@pytest.fixture
def big(upstream):
    return upstream.add("big", files={"share/noise": random.Random(1).randbytes(600_000)})


@contextmanager
def over_http(upstream, on_package):
    def meddle(request):
        return request.path.endswith(".conda") and on_package(request)

    with serve_folder(upstream.root, LOGIN, meddle=meddle) as address:
        upstream.env["MACGPU_CONDA_FORGE"] = f"http://{LOGIN}@{address}"
        yield


def send(request, data, length):
    request.send_response(200)
    request.send_header("Content-Length", str(length))
    request.end_headers()
    request.wfile.write(data)
    return True


def test_downloads_run_together_and_neither_address_nor_login_is_stored(upstream, channel):
    names, together = ["a", "b", "c"], threading.Barrier(3, timeout=60)
    for name in names:
        upstream.add(name)
    with over_http(upstream, lambda request: together.wait() is None):
        result = upstream.freeze(upstream.file("app", *names), channel=channel)
    assert "Downloading 3 packages" in result.stderr and not together.broken
    assert len(pins(channel)) == 5
    stored = b"".join(filter(None, snapshot(channel).values())) + result.output.encode()
    assert b"hunter2" not in stored and b"http://127.0.0.1" not in stored
    assert list(upstream.folder.glob("cache/**/*.conda")) == []


@pytest.mark.parametrize(
    ("answer", "said"),
    [
        (lambda request, data: request.send_error(404) is None, "HTTP 404"),
        (lambda request, data: send(request, data[::-1], len(data)), "hashes of its record"),
    ],
    ids=["withdrawn", "other bytes"],
)
def test_a_bad_download_changes_nothing(upstream, channel, big, answer, said):
    before = snapshot(channel)
    with over_http(upstream, lambda request: answer(request, big.read_bytes())):
        refusal = upstream.freeze(upstream.file("big"), channel=channel, status=1).stderr
    assert big.name in refusal and said in refusal and "hunter2" not in refusal
    assert snapshot(channel) == before


def test_a_cut_download_is_tried_again_and_a_dry_runs_files_serve_the_real_one(upstream, channel, big):
    data, asked = big.read_bytes(), []

    def cut_the_first(request):
        asked.append(request.path)
        return len(asked) == 1 and send(request, data[:1000], len(data))

    with over_http(upstream, cut_the_first):
        upstream.freeze(upstream.file("big"), "--dry-run", channel=channel)
        upstream.freeze(upstream.file("big"), channel=channel)
    assert len(asked) == 2
    assert (channel / "frozen/osx-64" / big.name).read_bytes() == data
