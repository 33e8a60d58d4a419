"""`macgpu record` keeps an owner's smoke report beside the builds that it tried."""

import json

import pytest

from macgpu.channel import open_channel
from macgpu_doctor.core.findings import Finding
from macgpu_doctor.probes.machine import Machine
from macgpu_doctor.smoke.environment import Environment, Package
from macgpu_doctor.smoke.owner_report import make_report
from macgpu_doctor.smoke.trial import Check, Trial
from support.channels import findings, run, snapshot
from support.mac_outputs import HOME, READY
from support.machos import assemble, fatbin

GPU = "GeForce GTX 1080"
PLACE = f"{GPU}, macOS 10.13.6"


@pytest.fixture
def torch(channel, make):
    files = {"lib/libtorch.dylib": assemble(device_code=fatbin([30, 35, 50, 52, 61]))}
    builds = (make("pytorch-cuda-mac", "1.0.1", build, files=files) for build in "01")
    run("publish", *builds, channel=channel)
    return channel


@pytest.fixture
def report(tmp_path):
    """Writes what `macgpu smoke` would."""
    READY.write_commands(tmp_path / "mac/usr/bin", only=["sw_vers"])

    def write(build="1", passed=True, gpu=GPU, imported="1.0.1", machine="mac", beside=()):
        packages = [Package("pytorch-cuda-mac", "1.0.1", build), *beside]
        checks = [
            Check("import", "passed", f"PyTorch {imported}"),
            Check("gpu", "passed", f"{gpu}, compute capability 6.1"),
            Check("convolution", "passed" if passed else "failed", ""),
        ]
        faults = [] if passed else [Finding("smoke-failed", "error", "pytorch", "It failed.", "")]
        document = make_report(
            Machine(str(tmp_path / machine), {"HOME": HOME}),
            Environment("python", "3.6.15", f"{HOME}/env", ["pytorch"], [], packages),
            [Trial("pytorch", checks, faults, b"")],
        )
        path = tmp_path / "my report.json"
        path.write_text(json.dumps(document, indent=2))
        return path

    return write


def results(channel):
    entries = open_channel(channel).entries()
    return {
        entry.build: [(result.gpu, result.passed, result.failed_check) for result in entry.smoke_results]
        for entry in entries
        if entry.smoke_results
    }


def test_passes_and_failures_show_beside_the_exact_build(torch, report):
    run("record", report(), channel=torch)
    run("record", report(passed=False, gpu="GT 650M"), channel=torch)
    run("verify", "--repair", channel=torch)
    assert results(torch) == {"1": [("GT 650M", False, "convolution"), (GPU, True, "")]}
    listing, page = run("list", channel=torch).stdout, (torch / "index.html").read_text()
    assert f"passed on {PLACE} (17G" in listing and "failed on GT 650M" in listing
    assert f"passed</span> {PLACE} (17G" in page and "failed</span> GT 650M" in page


def test_a_dry_run_and_a_repeat_change_nothing(torch, report):
    path, before = report(), snapshot(torch)
    assert "Would record" in run("record", path, "--dry-run", channel=torch).stdout
    assert snapshot(torch) == before
    run("record", path, channel=torch)
    after = snapshot(torch)
    assert "Already recorded" in run("record", path, channel=torch).stdout
    assert snapshot(torch) == after


@pytest.mark.parametrize(
    ("facts", "words"),
    [
        ({"build": "2"}, "has no pytorch-cuda-mac-1.0.1-2"),
        ({"machine": "linux"}, "not made on a Mac"),
        ({"imported": "1.3.0"}, "was not the package"),
        ({"imported": "1.3.0", "passed": False}, "was not the package"),
    ],
)
def test_a_report_of_something_else_is_refused(torch, report, facts, words):
    before = snapshot(torch)
    assert words in run("record", report(**facts), channel=torch, status=1).stderr
    assert snapshot(torch) == before


def test_a_dependency_from_elsewhere_gets_a_warning(torch, report):
    path = report(beside=[Package("cudnn-mac", "7.4.2", "0")])
    assert findings("record", path, channel=torch) == [("other-build", path.name)]


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        ("}", "", "not a smoke report"),
        ('"version": 1,', '"version": 2,', "Upgrade macgpu"),
        ('"passed": true', '"passed": "yes"', "its `passed` is missing"),
        ('"status": "passed"', '"status": "failed"', "its checks do not"),
    ],
)
def test_a_damaged_report_is_refused(torch, report, old, new, words):
    path = report()
    path.write_text(path.read_text().replace(old, new))
    assert words in run("record", path, channel=torch, status=1).stderr


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_report_may_have_been_saved_on_windows(torch, report, encoding):
    path = report()
    path.write_text(path.read_text(), encoding=encoding, newline="\r\n")
    run("record", path, channel=torch)
    assert results(torch) == {"1": [(GPU, True, "")]}


def test_its_text_stays_text(torch, report):
    recorded = run("record", report(gpu="<img src=x> [red]\x1b[2J \ud800"), channel=torch)
    for shown in (recorded.stdout, run("list", channel=torch).stdout):
        assert "<img src=x> [red]" in shown and "\x1b" not in shown
    assert "&lt;img src=x&gt; [red]" in (torch / "index.html").read_text()
