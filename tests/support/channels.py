"""Look at a channel's folder as a client would, and run the channel's commands in this process."""

import hashlib
import json
import shutil
from contextlib import contextmanager
from pathlib import Path
from unittest.mock import patch

from click.testing import CliRunner

from macgpu.channel import layout
from macgpu.cli import cli


def run(*arguments, channel, status=0):
    """Run a command on `channel`, and assert its exit status. A crash is raised as it is."""
    words = [*map(str, arguments), "--channel", str(channel)]
    result = CliRunner().invoke(cli, words, catch_exceptions=False)
    assert result.exit_code == status, result.output
    return result


def findings(*arguments, channel, status=0):
    """(code, subject) of each finding of a command."""
    report = json.loads(run(*arguments, "--json", channel=channel, status=status).stdout)
    return [(finding["code"], finding["subject"]) for finding in report["findings"]]


def snapshot(folder):
    """Every path under `folder`, with its bytes if it is a file."""
    paths = Path(folder).rglob("*")
    return {str(path.relative_to(folder)): path.read_bytes() if path.is_file() else None for path in paths}


def index(channel, subdir="osx-64"):
    return json.loads(Path(channel, subdir, "repodata.json").read_text())


def unstamped(channel, subdir="osx-64"):
    """An index without the stamp, which changes with every change of the channel."""
    document = index(channel, subdir)
    del document["info"]["macgpu_catalog"]
    return document


def public(channel):
    """The bytes of each file outside the private folder."""
    return {path: data for path, data in snapshot(channel).items() if data and not path.startswith(".macgpu")}


def lose_catalogs(channel):
    for path in layout.CATALOGS:
        Path(channel, path).unlink(missing_ok=True)


def offered(channel):
    """The records that a client sees, by file name. Asserts that each has its file, with those bytes."""
    records = {}
    for subdir in ("osx-64", "noarch"):
        document = index(channel, subdir)
        for filename, record in {**document["packages"], **document["packages.conda"]}.items():
            assert (
                hashlib.sha256(Path(channel, subdir, filename).read_bytes()).hexdigest() == record["sha256"]
            )
            records[filename] = record
    return records


@contextmanager
def moments(channel):
    """Gives a list, which gets a copy of `channel` after each rename: what another process could see."""
    copies, replace = [], Path.replace

    def watched(source, target):
        moved = replace(source, target)
        if Path(target).is_relative_to(channel):
            copies.append(shutil.copytree(channel, f"{channel}-moments/{len(copies)}"))
        return moved

    with patch.object(Path, "replace", watched):
        yield copies
