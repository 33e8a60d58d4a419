"""The one atomic write."""

import errno
import os
import signal
import stat
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from macgpu.files import replacing, write_atomically

KILLED = """
import os, pathlib, sys
from macgpu.files import replacing
with replacing(pathlib.Path(sys.argv[1])) as file:
    file.write(b"half a secret")
    file.flush()
    os.kill(os.getpid(), 9)
"""


def mode(path):
    return stat.S_IMODE(path.stat().st_mode)


@pytest.fixture
def path(tmp_path):
    (tmp_path / "file").write_bytes(b"old")
    return tmp_path / "file"


def test_a_link_and_a_mode_survive_unless_a_mode_is_given(path, tmp_path):
    path.chmod(0o640)
    (link := tmp_path / "link").symlink_to(path.name)
    write_atomically(link, b"new", new_mode=0o600)
    assert (link.is_symlink(), path.read_bytes(), mode(path)) == (True, b"new", 0o640)
    write_atomically(link, b"new", mode=0o600)
    write_atomically(tmp_path / "new/file", b"")
    assert (mode(path), mode(tmp_path / "new/file")) == (0o600, 0o644)


def test_a_failure_names_the_file_and_leaves_it_as_it_was(path):
    with pytest.raises(OSError) as caught, replacing(path) as file:
        file.write(b"half")
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
    assert (caught.value.errno, caught.value.filename) == (errno.ENOSPC, str(path))
    assert (list(path.parent.iterdir()), path.read_bytes()) == ([path], b"old")


def test_the_draft_of_a_killed_writer_is_private_and_the_next_run_deletes_it(path):
    assert subprocess.run([sys.executable, "-c", KILLED, path]).returncode == -signal.SIGKILL
    (draft,) = set(path.parent.iterdir()) - {path}
    assert (path.read_bytes(), mode(draft)) == (b"old", 0o600)
    write_atomically(path, b"old")
    assert list(path.parent.iterdir()) == [path]


def test_writers_at_once_never_mix_and_never_lose_their_drafts(path):
    contents = [bytes([number]) * 20_000 for number in range(40)]

    def write(data):
        write_atomically(path, data)
        return path.read_bytes()

    with ThreadPoolExecutor(8) as pool:
        assert set(pool.map(write, contents)) <= set(contents)
    assert list(path.parent.iterdir()) == [path]
