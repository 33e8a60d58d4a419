"""The doctor's tables are sound, and its pages say what the code does."""

import json
import re
import shlex
import shutil

import pytest
from click.testing import CliRunner

from macgpu.cli import cli
from macgpu_doctor import tables
from macgpu_doctor.checks.codes import CODES
from macgpu_doctor.cli import main
from macgpu_doctor.core.versions import version_key
from macgpu_doctor.facts import Macos
from macgpu_doctor.facts_file import write_facts
from macgpu_doctor.tables import conda, drivers, gpus, homebrew, toolkits, xcodes
from support.cli import REPOSITORY


@pytest.fixture(scope="module")
def page():
    return (REPOSITORY / "docs/doctor.md").read_text()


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


def test_every_code_is_given_somewhere():
    checks = (REPOSITORY / "src/macgpu_doctor/checks").glob("*.py")
    source = "".join(path.read_text() for path in checks if path.name not in ("codes.py", "packages.py"))
    assert [code for code in CODES.rows if f'"{code}"' not in source] == []


def test_every_key_of_the_facts_file_is_listed(ready):
    rows = (REPOSITORY / "docs/internals/facts-file.md").read_text().split("\n| ")[3:]
    first_cells = " ".join(row.split(" | ")[0] for row in rows)
    assert re.findall(r"`(\w+)`", first_cells) == list(json.loads(write_facts(ready)))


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
        assert "pytorch-cuda-mac=" in CliRunner().invoke(cli, shlex.split(command, comments=True)).stdout
