"""The pages about the compiled recipes, against the recipes."""

import configparser
import re

import pytest

from macgpu_doctor.core.cuda_toolkit import ADVISED_FREE_GIB, LEAST_FREE_GIB
from support.cli import REPOSITORY
from support.standin_mac import StandInMac

PAGE, LIMITS, INTERNALS = (
    (REPOSITORY / f"docs/{name}.md").read_text()
    for name in ("compiled-recipes", "limits", "internals/compiled-builds")
)


@pytest.mark.parametrize("recipe", ["pytorch", "pytorch-1.7", "tensorflow"])
def test_the_settings_are_those_that_the_recipe_passes_on(recipe):
    passed_on = re.findall(
        r"(?m)^    - ([A-Z]+_[A-Z_]+)$", (REPOSITORY / f"recipes/{recipe}/meta.yaml").read_text()
    )

    assert sorted(re.findall(rf"(?m)^\| `(\w+)` \| (?:all|{recipe}) \|", PAGE)) == sorted(passed_on)


def test_the_disk_limits_are_the_preflights():
    assert re.findall(r"nder (\d+) GiB free", INTERNALS) == [str(LEAST_FREE_GIB), str(ADVISED_FREE_GIB)]
    assert f"needs {LEAST_FREE_GIB} to {ADVISED_FREE_GIB} GB" in LIMITS


def test_the_limits_count_pytorch_17s_submodules_and_doubtful_edits():
    source, edits = configparser.ConfigParser(), configparser.ConfigParser(interpolation=None)
    source.read(REPOSITORY / "recipes/pytorch-1.7/git_source.ini")
    edits.read(REPOSITORY / "recipes/pytorch-1.7/source_edits.ini")

    assert "Thirteen submodules" in LIMITS and len(source["repository"]["only"].split()) == 13
    assert "Four of the five edits" in LIMITS
    assert [edits[name]["needed"] for name in edits.sections()] == ["no", "no", "no", "no", "yes"]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("number", "xcode", "cuda", "cudnn", "package"),
    [
        (0, "9.4.1", "10.0", "7.4.2", "pytorch-cuda-mac"),
        (1, "10.1", "10.1.243", "7.6.5", "pytorch-cuda-mac"),
        (2, "9.4.1", "10.1", "7.5.1", "tensorflow-gpu-mac"),
    ],
)
@pytest.mark.optin
def test_one_line_builds_a_framework_and_its_siblings(tmp_path, number, xcode, cuda, cudnn, package):
    line = re.findall(r"(?m)^conda build .*", PAGE)[number]
    mac = StandInMac(tmp_path / "mac", xcode=xcode, cuda=cuda, cudnn=cudnn)
    if "pytorch-1.7" in line:
        mac.publish_pytorch_17()

    result = mac.run("/bin/bash", "-c", line, cwd=REPOSITORY, env={"CONDA_BLD_PATH": tmp_path / "built"})

    assert result.returncode == 0, result.stdout
    names = {path.name.rsplit("-", 2)[0] for path in tmp_path.glob("built/osx-64/*.conda")}
    assert names == {"cudatoolkit-mac", "cudnn-mac", package}
