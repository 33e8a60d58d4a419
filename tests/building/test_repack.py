import random
import zipfile

import pytest

from macgpu.building.publish import publish_package
from macgpu.building.repack import repack
from macgpu.channel import open_channel
from macgpu.formats.conda_package import read_package
from support.packages import make_package


def test_far_repeats_are_found_and_the_package_stays_whole(tmp_path):
    block = random.Random(1).randbytes(5 << 20)
    package = make_package(tmp_path, "twins", files={"lib/a": block, "lib/b": block})
    before, names = read_package(package), zipfile.ZipFile(package).namelist()
    assert package.stat().st_size > 2 * len(block)
    repack(package)
    assert package.stat().st_size < 1.5 * len(block)
    assert (read_package(package).files, zipfile.ZipFile(package).namelist()) == (before.files, names)
    assert list(tmp_path.iterdir()) == [package]


@pytest.mark.parametrize("suffix", [".conda", ".tar.bz2"])
def test_what_cannot_be_repacked_is_left_as_it_is(tmp_path, suffix):
    package = make_package(tmp_path, "one", files={"a": b"a" * 1000}, suffix=suffix)
    package.write_bytes(cut := package.read_bytes()[:-30])
    repack(package)
    assert package.read_bytes() == cut
    assert list(tmp_path.iterdir()) == [package]


def test_a_package_that_names_the_home_folder_is_not_published(tmp_path):
    package = make_package(tmp_path, "leaky", info={"recipe/meta.yaml": b"summary: In /Users/ana/src"})
    channel = open_channel(tmp_path / "channel", create=True)
    outcome = publish_package(None, package, channel, "/Users/ana", False)
    assert "holds the path of the builder's home folder" in outcome.reason and not channel.entries()
    assert publish_package(None, package, channel, "/Users/an", False).state == "built"
