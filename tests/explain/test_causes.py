"""Each known cause is named, with the log's own values; look-alikes are not."""

import csv
from pathlib import Path

import pytest
import yaml

from macgpu_doctor.explain.causes import CAUSES
from support.client_failures import FAILURES, saved_logs
from support.logs import REASONS, codes, explain

HERE = Path(__file__).parent
CASES = yaml.safe_load((HERE / "cases.yaml").read_text(encoding="utf-8"))
REPORTS = list(csv.DictReader((HERE / "logs/index.tsv").read_text().splitlines(), delimiter="\t"))


@pytest.mark.parametrize("report", REPORTS, ids=lambda report: report["file"])
def test_public_report(report):
    explanation = explain((HERE / "logs" / report["file"]).read_bytes())
    if not report["code"]:
        assert explanation.findings == []
        assert explanation.first_error.number == int(report["line"])
        return
    (finding,) = explanation.findings
    said, quoted = finding.message.split("\nline ", 1)
    assert finding.code == report["code"]
    assert quoted.startswith(f"{report['line']}: ")
    assert report["message"] in said
    assert report["fix"] in finding.fix


@pytest.mark.parametrize("case", CASES, ids=lambda case: case.get("codes", ["none"])[0])
def test_case(case):
    findings = explain(case["log"]).findings
    assert [finding.code for finding in findings] == case.get("codes", [])
    for words in case.get("says", []):
        assert words in f"{findings[0].message}\n{findings[0].fix}"


def test_every_cause_has_a_case():
    tested = {code for case in CASES for code in case.get("codes", [])} | {row["code"] for row in REPORTS}
    tested |= {code for failure in FAILURES for log in saved_logs(failure).values() for code in codes(log)}
    tested |= {code for _, code, _ in REASONS}
    assert {cause.code for cause in CAUSES} - tested == set()


def test_a_warning_is_not_an_error():
    (finding,) = explain((HERE / "logs/old-gpu-warning.log").read_bytes()).findings
    assert finding.severity == "warning"
