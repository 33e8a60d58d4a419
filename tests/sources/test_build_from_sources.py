"""Builds from a kept folder ask the upstream server for nothing."""

import json
import shutil

import pytest

from macgpu.channel import open_channel
from macgpu.formats.conda_package import read_info
from support.projects import edit

pytestmark = pytest.mark.slow

EVERY_KIND = """
test "$(cat from-archive)" = 1
PYTHONPATH="$RECIPE_DIR/shared" "$SYS_PYTHON" -B -c "
import git_source, os, wheel_fetch
git_source.fetch_tree(git_source.read_git_source(os.environ['RECIPE_DIR']), 'tree')
wheel_fetch.fetch_wheel('all==1.0', os.environ['WHEEL_SHA256'], '3.6', '.')"
test "$(cat tree/inner/from-git)" = 2
test -f all-1.0-*.whl
"""


@pytest.fixture
def recipe(checkout, upstream):
    """One that has an archive, a commit with a submodule, and a wheel. Its sources are kept."""
    archive = checkout.archive_recipe("all", {"from-archive": "1"})
    source = (archive / "meta.yaml").read_text().split("source:")[1].split("build:")[0]
    checkout.git_recipe("all", {}, {"inner": upstream.add_repository("inner.git", {"from-git": "2"})})
    checkout.wheel_recipe("all", EVERY_KIND)
    edit(archive / "meta.yaml", "build:\n", f"source:{source}build:\n")
    (archive / "shared").symlink_to("../../scripts/helpers")
    assert list(checkout.sources()[0].values()) == ["fetched"] * 4
    upstream.requests.clear()
    return archive


def test_a_build_here_fetches_nothing_and_records_no_path_of_the_folder(checkout, upstream, recipe):
    checkout.macgpu("build", MACGPU_SOURCES=f"../{checkout.kept.name}")
    assert upstream.requests == []
    channel = checkout.project.root / "channel"
    (entry,) = open_channel(channel).entries()
    assert b"Ana" not in b"".join(read_info(channel / entry.path).files.values())

    (step,) = json.loads(checkout.macgpu("build", "--json").stdout)["steps"]
    assert step["state"] == "published"


def test_a_folder_that_lacks_a_source_stops_the_build_before_it_starts(checkout, upstream, recipe, tmp_path):
    (archive,) = checkout.kept.glob("files/*/all.tar.gz")
    archive.write_bytes(b"damaged")
    (inner,) = (upstream.folder / "inner.git/refs/heads/main").read_text().split()
    shutil.rmtree(checkout.kept / "git" / f"{inner}.git")
    shown = checkout.macgpu("build", "--sources", checkout.kept, status=1).stderr
    assert f"{upstream.url}/all.tar.gz" in shown and f"{upstream.url}/inner.git" in shown
    assert "macgpu sources --to" in shown and "all==1.0" not in shown
    assert upstream.requests == [] and not list(tmp_path.glob("work/*.log"))

    assert "There is no folder typo" in checkout.macgpu("build", "--sources", "typo", status=1).stderr
