"""`macgpu explain`, and the same command in the pyz on the Mac's own Pythons."""

import json
import subprocess
from pathlib import Path

import pytest
import yaml
from click.testing import CliRunner

from macgpu.cli import cli
from macgpu_doctor.pyz import pyz_bytes
from support.logs import explain
from support.tools import tool

HERE = Path(__file__).parent
LOGS = HERE / "logs"


def run(*arguments, status, stdin=None):
    result = CliRunner().invoke(cli, ["explain", *map(str, arguments)], input=stdin, catch_exceptions=False)
    assert result.exit_code == status, result.output
    return result


def test_a_cause_is_an_error_with_its_line_and_its_fix():
    lines = run(LOGS / "ld-gomp.log", status=1).stdout.splitlines()
    assert lines[0] == "error: The build links GNU OpenMP [openmp-library]"
    assert lines[2] == "  line 3: ld: library not found for -lgomp"
    assert lines[3].startswith("  fix: ")


def test_json_from_standard_input():
    report = json.loads(run("-", "--json", status=1, stdin=(LOGS / "ld-gomp.log").read_bytes()).stdout)
    assert report["version"] == 1
    assert list(report["findings"][0]) == ["code", "severity", "subject", "message", "fix"]
    assert report["first_error"] == {"number": 3, "text": "ld: library not found for -lgomp"}


def test_no_known_cause():
    log = LOGS / "none-conda-big-sur.log"
    assert run(log, status=0).stdout.startswith("No known cause. The first real error is:\n  line 4: Attr")
    assert json.loads(run(log, "--json", status=0).stdout)["findings"] == []


def test_a_warning_does_not_hide_an_unknown_error():
    log = (LOGS / "old-gpu-warning.log").read_text() + "KeyError: 'loss'\n"
    output = run("-", status=0, stdin=log).stdout
    assert output.startswith("warning: ") and output.endswith("KeyError: 'loss'\n")


def test_an_empty_log():
    assert "no line of this log looks like an error" in run("-", status=0, stdin="").stdout


def test_the_log_cannot_drive_the_terminal():
    output = run("-", status=0, stdin="error: a\x07\x1bc\x08b\n").stdout
    assert "error: a\\x07\\x1bc\\x08b" in output


@pytest.mark.parametrize("name", ["missing.log", "."])
def test_a_path_that_is_not_a_log(name, tmp_path):
    assert f"error: Cannot read {tmp_path / name}: " in run(tmp_path / name, status=1).stderr


_EXPLAIN_ALL = """
import io, json, sys
sys.path.insert(0, sys.argv[1])
from macgpu_doctor.explain import explain_stream
print(json.dumps([explain_stream(io.BytesIO(log.encode("utf-8"))) for log in json.load(sys.stdin)]))
"""


@pytest.mark.slow
@pytest.mark.parametrize("environment", ["python-2.7", pytest.param("python-3.6", marks=pytest.mark.optin)])
def test_the_pyz_gives_the_same_answers_on_old_pythons(environment, tmp_path):
    python, pyz = tool(environment, "python"), tmp_path / "macgpu-doctor.pyz"
    pyz.write_bytes(pyz_bytes())
    cases = yaml.safe_load((HERE / "cases.yaml").read_text(encoding="utf-8"))
    logs = [case["log"] for case in cases] + [path.read_text() for path in HERE.glob("*logs/*.log")]
    answers = subprocess.check_output([python, "-c", _EXPLAIN_ALL, pyz], input=json.dumps(logs), text=True)
    assert json.loads(answers) == json.loads(json.dumps([explain(log) for log in logs]))

    log = tmp_path / "caf\xe9 log.txt"
    log.write_text("Unsupported gpu architecture \u2018compute_70\u2019\r\n", encoding="utf-16")
    for source in (log, "-"):
        command = [python, pyz, "explain", source]
        result = subprocess.run(command, input=log.read_bytes(), capture_output=True, env={"LC_ALL": "C"})
        assert (result.returncode, result.stderr) == (1, b"")
        assert b"[unknown-gpu-architecture]" in result.stdout
