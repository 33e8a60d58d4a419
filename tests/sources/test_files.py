"""One file, from servers that misbehave in the ways that old ones do."""

import gzip
import threading

import pytest

from macgpu.sources.files import WantedFile, keep_file
from macgpu.sources.store import Store
from macgpu.sources.unpacking import unpack
from macgpu.tools.downloading import Downloader
from support.loopback import serve_folder
from support.upstream import reply, sha256, tarball

DATA = gzip.compress(bytes(range(256)) * 1000, 0)
HASH = sha256(DATA)


@pytest.fixture
def store(tmp_path):
    store = Store(tmp_path / "kept", read_only=False)
    with store.writing(print):
        yield store


def keep(store, *urls, name="a.tar.gz"):
    """(the kept bytes, the findings)"""
    report = keep_file(WantedFile("r", "a", "bazel", urls, HASH, name, "WORKSPACE"), store, Downloader())
    (source,) = report.sources
    return source.path and (store.folder / source.path).read_bytes(), report.findings


def test_a_dead_mirror_is_passed_over_and_a_changed_one_is_a_warning(store, upstream):
    good, changed = upstream.add_file("a", DATA)[0], upstream.add_file("b", b"other")[0]
    data, (finding,) = keep(store, f"{upstream.url}/dead", changed, good)
    assert (data, finding.code, finding.severity) == (DATA, "wrong-hash", "warning")
    assert changed in finding.message


@pytest.mark.parametrize("earlier", [DATA[:1000], b"of another file", DATA, DATA + b"more"], ids=len)
@pytest.mark.parametrize("ranges", [True, False])
def test_whatever_part_was_left_the_file_comes_whole(store, upstream, earlier, ranges):
    url, _ = upstream.add_file("a", DATA)
    if not ranges:
        upstream.answers["/a"] = lambda request: reply(request, 200, DATA)
    store.partial(HASH).write_bytes(earlier)
    assert keep(store, url) == (DATA, [])
    assert not store.partial(HASH).exists()


def test_a_cut_connection_is_taken_up_again(store, upstream):
    def cut(request):
        del upstream.answers["/a"]
        reply(request, 200, DATA[: 1 << 17], Content_Length=len(DATA))

    upstream.answers["/a"] = cut
    assert keep(store, upstream.add_file("a", DATA)[0]) == (DATA, [])
    assert upstream.requests == [("/a", None), ("/a", f"bytes={1 << 17}-")]


def test_an_archive_that_is_called_encoded_is_not_unpacked(store, upstream):
    upstream.answers["/a"] = lambda request: reply(request, 200, DATA, Content_Encoding="gzip")
    assert keep(store, f"{upstream.url}/a") == (DATA, [])


def test_one_file_under_two_names_is_fetched_once(store, upstream):
    url, _ = upstream.add_file("a", DATA)
    assert keep(store, url) == keep(store, url, name="b.tar.gz") == (DATA, [])
    assert len(upstream.requests) == 1 and len(list(store.folder.glob("files/*/*"))) == 2


def test_a_silent_server_is_given_up(store, upstream, monkeypatch):
    monkeypatch.setenv("CONDA_REMOTE_READ_TIMEOUT_SECS", "0.2")
    release = threading.Event()
    upstream.answers["/a"] = lambda request: release.wait()
    try:
        _, (finding,) = keep(store, f"{upstream.url}/a")
    finally:
        release.set()
    assert finding.code == "unreachable" and "timed out" in finding.message


def test_a_server_that_is_down_is_named_without_its_password(store, tmp_path):
    with serve_folder(tmp_path) as address:
        pass
    _, (finding,) = keep(store, f"http://ana:pa55word@{address}/a")
    assert finding.code == "unreachable" and f"http://***@{address}/a: Connection refused" in finding.message
    assert "pa55word" not in repr(finding)


@pytest.mark.parametrize("top", ["", "./", "tree-1.0/", "./tree-1.0/"])
def test_files_are_unpacked_where_conda_build_would_put_them(tmp_path, top):
    (tmp_path / "a.tgz").write_bytes(tarball({"a": "1", "b/c": "2", "d": "3", "../../up": "4"}, top))
    unpack(tmp_path / "a.tgz", tmp_path / "x/y/tree", lambda path: path != "d" and not path.endswith("/d"))
    files = (path for path in (tmp_path / "x").rglob("*") if path.is_file())
    assert {str(path.relative_to(tmp_path / "x/y/tree")): path.read_text() for path in files} == {
        "a": "1",
        "b/c": "2",
    }
