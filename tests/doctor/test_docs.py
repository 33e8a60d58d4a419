"""docs/doctor.md says what the code does."""

import json
import re
import shlex
import shutil

import pytest
from click.testing import CliRunner

from macgpu.cli import cli
from macgpu_doctor import tables
from macgpu_doctor.checks import build_tools, conda
from macgpu_doctor.cli import main
from macgpu_doctor.core.versions import version_key
from macgpu_doctor.facts import Macos
from macgpu_doctor.facts_file import write_facts
from macgpu_doctor.tables import drivers, gpus, homebrew, toolkits, xcodes
from support.cli import REPOSITORY


def table(headings, rows):
    lines = [headings, ["---"] * len(headings), *rows]
    return "\n".join("| " + " | ".join(line) + " |" for line in lines)


TABLES = {
    "builds": table(
        ["macOS", "Build", "Security Update", "Web driver", "Confidence", "Source"],
        (row._replace(web_driver=row.web_driver or "none") for row in drivers.MACOS_BUILDS),
    ),
    "cuda drivers": table(
        ["CUDA driver", "Runs CUDA up to", "Reported to break", "Confidence", "Source"], drivers.CUDA_DRIVERS
    ),
    "toolkits": table(
        ["Toolkit", "Newest Xcode", "Newest Apple LLVM", "Oldest capability", "Confidence", "Source"],
        toolkits.TOOLKITS,
    ),
    "xcodes": table(["Xcode", "Apple LLVM", "clang", "Confidence", "Source"], xcodes.XCODES),
    "gpus": table(
        ["Device ids", "Chips", "Family", "Capability", "Confidence", "Source"],
        ([f"{row.first_id:04x} to {row.last_id:04x}", *row[2:]] for row in gpus.CHIPS),
    ),
    "homebrew": table(["Formula", "Told by", "Harm", "Confidence", "Source"], homebrew.FORMULAE),
}


@pytest.fixture(scope="module")
def page():
    return (REPOSITORY / "docs/doctor.md").read_text()


def section(page, heading):
    return page.split(f"\n## {heading}\n")[1].split("\n## ")[0]


@pytest.mark.parametrize("name", TABLES)
def test_each_table_is_the_codes(page, name):
    assert f"\n\n{TABLES[name]}\n\n" in page + "\n", f"The page should have:\n{TABLES[name]}"


def test_every_row_has_its_evidence_and_its_place():
    rows = [*drivers.MACOS_BUILDS, *drivers.CUDA_DRIVERS, *toolkits.TOOLKITS, *xcodes.XCODES, *gpus.CHIPS]
    for row in [*rows, *homebrew.FORMULAE]:
        assert row.confidence in (tables.CONFIRMED, tables.REPORTED, tables.INFERRED, tables.RECALLED)
        assert row.source and (row.source != tables.NO_SOURCE or row.confidence == tables.RECALLED)
    for keys in (
        [(row.build[:3], version_key(row.build)) for row in drivers.MACOS_BUILDS],
        [version_key(row.version) for row in drivers.CUDA_DRIVERS],
        [edge for row in gpus.CHIPS for edge in ((row.first_id, 0), (row.last_id, 1))],
    ):
        assert keys == sorted(set(keys))
    assert all(gpus.find_gpu(device_id) for device_id in gpus.NAMES)


def test_no_stack_allows_an_xcode_that_its_toolkit_refuses(stacks):
    for stack in filter(lambda stack: stack.xcode_max, stacks):
        ceiling = toolkits.find_toolkit(stack.cuda).newest_llvm
        assert version_key(xcodes.llvm_of_xcode(stack.xcode_max)) <= version_key(ceiling)


def test_the_miniforge_is_the_one_that_prepare_mac_installs():
    assert f"release={conda.LAST_MINIFORGE}\n" in (REPOSITORY / "scripts/prepare-mac").read_text()


def test_every_code_is_listed(page):
    source = "".join(path.read_text() for path in (REPOSITORY / "src/macgpu_doctor/checks").glob("*.py"))
    codes = set(re.findall(r'(?:Finding\(\s*|code(?:, message)? = )"([a-z-]+)"', source))
    listed = {
        code
        for row in section(page, "Checks").splitlines()
        for code in re.findall(r"`([a-z-]+)`", row.rpartition(" | ")[2])
        if row.startswith("|")
    }
    assert listed == codes


def test_the_thresholds(page):
    assert f"{build_tools.AMPLE_DISK_GB} GB free; under {build_tools.HOPELESS_DISK_GB} GB is an error" in page
    assert f"{conda.FIRST_SOUND} or later" in page


def test_every_key_of_the_facts_file_is_listed(page, ready):
    first_cells = [row.split(" | ")[0] for row in section(page, "The facts file").split("\n| ")[3:]]
    assert re.findall(r"`(\w+)`", " ".join(first_cells)) == list(json.loads(write_facts(ready)))


def test_the_example_is_real_output(page, ready, tmp_path, capsys):
    (tmp_path / "facts.json").write_bytes(
        write_facts(ready._replace(macos=Macos("10.13.6", "17G8030"), kexts=[]))
    )
    main(["--facts", str(tmp_path / "facts.json")])
    example = page.split("```text\n")[1].split("\n```")[0]
    assert example in capsys.readouterr().out


def test_the_commands_that_need_no_mac_run(page, tmp_path, monkeypatch):
    shutil.copy(REPOSITORY / "tests/doctor/facts-v1.json", tmp_path / "facts.json")
    monkeypatch.chdir(tmp_path)
    commands = re.findall(r"^macgpu (doctor .*--facts .*)", page, re.MULTILINE)
    assert commands
    for command in commands:
        assert "TensorFlow 1.1.0 fits" in CliRunner().invoke(cli, shlex.split(command, comments=True)).stdout
