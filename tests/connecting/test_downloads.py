"""The real curl, against servers that cut, refuse and damage downloads."""

import hashlib
import random

import pytest

from macgpu_doctor.core.errors import MacgpuError
from macgpu_doctor.install import downloads
from macgpu_doctor.install.catalog import Package
from macgpu_doctor.install.curl import Source
from support.loopback import serve_folder
from support.owners import high_sierras_curl

DATA = random.Random(0).randbytes(100_000)
NAMES = [f"osx-64/p{number}-1+x-0.conda" for number in range(5)]
PACKAGES = [
    Package(path, {"size": len(DATA), "sha256": hashlib.sha256(DATA).hexdigest()}, "", "", "")
    for path in NAMES
]


@pytest.fixture(autouse=True, params=["High Sierra's curl", "this machine's curl"])
def curl(request, monkeypatch):
    if request.param.startswith("High"):
        monkeypatch.setenv("PATH", str(high_sierras_curl()))


@pytest.fixture
def download(tmp_path, monkeypatch):
    """Download from a server that sends `answer(start)`: a status, and some bytes. Returns each `start`."""
    monkeypatch.setattr(downloads, "_PAUSE_SECONDS", 0)

    def run(answer, packages=PACKAGES[:1], caches=()):
        starts, seen = [], []

        def meddle(request):
            starts.append(start := int((request.headers["Range"] or "bytes=0-")[6:-1]))
            status, body = answer(start)
            request.send_response(status)
            if status == 206:
                request.send_header("Content-Range", f"bytes {start}-{len(DATA) - 1}/{len(DATA)}")
            request.send_header("Content-Length", str(len(DATA) - start * (status == 206)))
            request.end_headers()
            request.wfile.write(body)
            return True

        with serve_folder(tmp_path, meddle=meddle) as host:
            source = Source(f"http://{host}", None)
            downloads.download(
                source, packages, str(tmp_path / 'my "é"'), caches, lambda *now: seen.append(now)
            )
        assert all((tmp_path / 'my "é"' / package.path).read_bytes() == DATA for package in packages)
        assert seen[-1] == (len(DATA) * len(packages),) * 2
        return starts

    return run


def rest(start, most=None):
    return 206 if start else 200, DATA[start:][:most]


def test_each_cut_file_goes_on_from_its_end(download):
    starts = download(lambda start: rest(start, 30_000), PACKAGES)
    assert sorted(starts) == sorted([0, 30_000, 60_000, 90_000] * len(PACKAGES))


def test_the_next_run_goes_on_where_a_failed_one_stopped(download):
    with pytest.raises(MacgpuError, match="HTTP status 503"):
        download(lambda start: (503, b"") if start else rest(0, 10))
    assert download(rest) == [10]
    assert download(rest) == []


def test_a_server_that_sends_only_whole_files(download):
    answers = iter([DATA[:10], DATA, DATA])
    assert download(lambda start: (200, next(answers))) == [0, 10, 0]
    with pytest.raises(MacgpuError, match="Could not reach"):
        download(lambda start: (200, DATA[:10]), PACKAGES[1:2])


def test_a_wrong_beginning_from_an_earlier_run_is_thrown_away(download):
    with pytest.raises(MacgpuError):
        download(lambda start: (401, b"") if start else (200, b"wrong"))
    assert download(rest) == [5, 0]


@pytest.mark.parametrize(
    ("answer", "cause"),
    [((200, DATA[::-1]), "does not have the SHA-256"), ((404, b""), "status 404"), ((401, b""), "the token")],
    ids=["altered", "missing", "revoked"],
)
def test_a_lasting_fault_is_named_and_leaves_no_file(download, tmp_path, answer, cause):
    with pytest.raises(MacgpuError, match=cause):
        download(lambda start: answer)
    assert not list(tmp_path.rglob("*.conda"))


def test_the_clients_cache_is_used_only_for_the_right_bytes(download, tmp_path):
    (tmp_path / PACKAGES[0].filename).write_bytes(DATA)
    (tmp_path / PACKAGES[1].filename).write_bytes(DATA[::-1])
    assert download(rest, PACKAGES[:2], [str(tmp_path)]) == [0]


@pytest.mark.parametrize(
    ("data", "cause"), [(DATA[:10], "SHA-256"), (None, "make the copy again")], ids=["cut", "lost"]
)
def test_a_copy_that_was_not_finished(tmp_path, monkeypatch, data, cause):
    monkeypatch.setattr(downloads, "_PAUSE_SECONDS", 0)
    (tmp_path / "stick/osx-64").mkdir(parents=True)
    if data:
        (tmp_path / "stick" / NAMES[0]).write_bytes(data)
    source = Source((tmp_path / "stick").as_uri(), None)
    with pytest.raises(MacgpuError) as caught:
        downloads.download(source, PACKAGES[:1], str(tmp_path / "to"), [], lambda *now: None)
    assert cause in caught.value.report()


def test_a_full_disk_is_called_a_full_disk(download, tmp_path):
    (tmp_path / 'my "é"/osx-64').mkdir(parents=True)
    (tmp_path / 'my "é"' / NAMES[0]).symlink_to("/dev/full")
    with pytest.raises(MacgpuError, match="probably full"):
        download(rest)
