from dataclasses import replace
from plistlib import FMT_BINARY, dumps

import pytest

from macgpu_doctor.checks import judge, judge_file
from macgpu_doctor.facts import Graphics
from macgpu_doctor.facts_file import write_facts
from macgpu_doctor.probes import gather
from macgpu_doctor.probes.machine import Machine
from support.mac_outputs import HD_4000, HOME, READY, Mac, script


def errors(findings):
    return [code for code, finding in findings.items() if finding.severity == "error"]


@pytest.mark.parametrize(
    ("changes", "code", "severity"),
    [
        ({"xcode": "10.1"}, "xcode-too-new", "error"),
        ({"xcode": "10.1", "only_command_line_tools": True}, "xcode-too-new", "error"),
        ({"xcode": None}, "xcode-missing", "error"),
        ({"xcode": "9.2"}, "xcode-unconfirmed", "warning"),
        ({"only_command_line_tools": True}, "xcode-not-selected", "warning"),
    ],
)
def test_xcode_matters_only_to_a_build(examine, facts_of, changes, code, severity):
    facts = facts_of(replace(READY, **changes))
    (finding,) = examine(facts, "build").values()
    assert (finding.code, finding.severity) == (code, severity)
    assert "Download Xcode 9.4.1" in finding.fix
    assert {finding.severity for finding in examine(facts).values()} <= {"info"}


def xcode_app(name, version):
    plist = dumps({"CFBundleShortVersionString": version}, fmt=FMT_BINARY)
    return {f"/Applications/{name}/Contents/version.plist": plist}


@pytest.mark.parametrize(
    ("selected", "other", "notes"),
    [
        ("10.1", "9.4", ["The stack default will be built with Xcode 9.4, in /Applications/Xcode 9.4.app."]),
        # The stack cuda-10.1 keeps to the selected one, which is in its range.
        (
            "9.4.1",
            "10.1",
            ["The stack pytorch-1.7 will be built with Xcode 10.1, in /Applications/Xcode 10.1.app."],
        ),
    ],
)
def test_each_stack_takes_its_own_xcode(facts_of, stacks, selected, other, notes):
    mac = replace(READY, toolkits=("10.1.243", "10.0.130"), xcode=selected)
    facts = facts_of(mac.with_files(xcode_app(f"Xcode {other}.app", other)))
    findings = [each for each in judge(facts, "build", stacks, ["10.0", "10.1"]) if "xcode" in each.code]
    assert [(each.code, each.message) for each in findings] == [("xcode-chosen", note) for note in notes]


@pytest.mark.parametrize("changes", [{"xcode": None}, {"xcode": "10.1", "only_command_line_tools": True}])
def test_an_xcode_need_not_be_selected(examine, changes):
    mac = replace(READY, **changes).with_files(xcode_app("Old Xcode.app", "9.4.1"))
    assert list(examine(mac, "build")) == ["xcode-chosen"]


def test_an_older_xcode_is_taken_before_one_that_nvcc_refuses(examine):
    findings = examine(replace(READY, xcode="10.1").with_files(xcode_app("Xcode-9.app", "9.2")), "build")
    assert list(findings) == ["xcode-unconfirmed", "xcode-chosen"]


def test_developer_dir_takes_the_choice_away(examine):
    mac = replace(READY, xcode="10.1").with_files(xcode_app("Xcode-9.4.app", "9.4"))
    (finding,) = examine(mac, "build", DEVELOPER_DIR="/Applications/Xcode.app").values()
    assert (finding.code, finding.severity) == ("xcode-too-new", "error")
    assert finding.fix.startswith("Run `unset DEVELOPER_DIR`")


@pytest.mark.parametrize(
    ("answer", "expected"),
    [
        (
            (
                69,
                "",
                "\n\nAgreeing to the Xcode/iOS license requires admin privileges.\n",
            ),
            {"xcode-license": "error"},
        ),
        (
            (
                1,
                "",
                "xcrun: error: invalid active developer path (/Applications/Xcode.app)\n",
            ),
            {"xcode-chosen": "info"},
        ),
        ("clang version 8.0.0 (tags/RELEASE_800/final)\n", {"foreign-clang": "warning"}),
    ],
)
def test_a_clang_that_will_not_do(examine, answer, expected):
    findings = examine(replace(READY, commands={"clang": script({"--version": answer})}), "build")
    assert {code: finding.severity for code, finding in findings.items()} == expected


def test_a_limit_that_no_source_confirms_is_not_stated_flatly(examine):
    finding = examine(replace(READY, toolkits=("9.2.148", "10.0.130")), "build")["xcode-too-new"]
    assert finding.severity == "warning"
    assert "CUDA 9.2 probably refuses" in finding.message


def test_homebrew(examine, facts_of):
    facts = facts_of(READY.with_files({"/usr/local/lib/libomp.dylib": "", "/usr/local/lib/libmpi.dylib": ""}))
    assert examine(facts, "build")["homebrew-interference"].fix.endswith(" libomp open-mpi")
    assert examine(facts) == {}


@pytest.mark.parametrize(
    ("free", "severities"), [(4, ["error"]), (5, ["warning"]), (19, ["warning"]), (20, [])]
)
def test_disk_space(examine, ready, free, severities):
    findings = examine(ready._replace(free_disk_gb=free), "build")
    assert [finding.severity for finding in findings.values()] == severities


def test_a_compile_needs_no_gpu_web_driver_cudnn_or_channel(examine):
    mac = Mac(web_driver=None, kexts=(), cuda_driver="396.148", channel_parent=None, has_conda_build=False)
    assert errors(examine(mac, "build", ["10.0"])) == []
    findings = examine(replace(mac, cards=(HD_4000,)), "build", ["10.0"])
    assert (errors(findings), next(iter(findings))) == ([], "no-nvidia-gpu")


def test_a_compile_needs_only_the_cuda_drivers_library(examine, ready):
    for changes, expected in (({"has_libcuda": False}, ["cuda-driver-missing"]), ({"installed": False}, [])):
        facts = ready._replace(cuda_driver=ready.cuda_driver._replace(**changes))
        assert errors(examine(facts, "build", ["10.0"])) == expected


def test_only_the_stacks_about_to_be_built_count(examine, facts_of):
    facts = facts_of(replace(READY, toolkits=("10.0.130", "10.1.105"), xcode="10.1"))
    assert errors(examine(facts, "build", ["10.1"])) == []
    assert errors(examine(facts, "build", ["10.0", "10.1"])) == ["xcode-too-new"]


def test_a_stack_that_compiles_nothing_needs_nothing(examine):
    assert errors(examine(Mac(xcode=None, toolkits=(), cuda_driver=None), "build", ["8.0"])) == []


def test_the_runner_judges_a_files_bytes(ready, stacks):
    content = write_facts(ready._replace(gpus=[Graphics("", "0x10de", "0x1e82", False)]))
    findings = judge_file(content, "build", stacks, ["10.1"])
    (error,) = (finding for finding in findings if finding.severity == "error")
    assert error.code == "toolkit-missing"
    assert "TensorFlow 1.12.0 and PyTorch 1.7.1" in error.message and "Toolkit 10.1.243 from" in error.fix


def test_an_xcode_whose_name_is_hidden_gives_the_shell_no_star(examine):
    mac = replace(READY, only_command_line_tools=True).with_files(xcode_app("Xcode-ana.app", "9.4.1"))
    assert examine(mac, "build")["xcode-not-selected"].fix.endswith("--switch /Applications/ITS-NAME.app")


def test_the_conda_build_of_an_old_anaconda_does_not_count(examine):
    mac = READY.with_files({"~/anaconda3/conda-meta/conda-build-3.18.8-py37_0.json": "{}"})
    assert errors(examine(mac, "build")) == ["conda-build-missing"]
    beside = {f"~/miniforge3/bin/{name}": script({}) for name in ("conda", "conda-build")}
    assert errors(examine(mac.with_files(beside), "build")) == []


@pytest.mark.parametrize("mac", [READY, replace(READY, conda=None), replace(READY, xcode="10.1")])
def test_a_build_is_judged_the_same_without_starting_conda(lay_out, facts_of, examine, mac):
    class Watched(Machine):
        def run(self, command, *arguments, **options):
            started.append(command[0].rpartition("/")[2])
            return super().run(command, *arguments, **options)

    started = []
    quick = gather(Watched(str(lay_out(mac)), {"HOME": HOME, "PATH": "/usr/bin:/bin"}), starts_conda=False)

    assert "sw_vers" in started and "conda" not in started
    assert quick.conda.has_conda_build == facts_of(mac).conda.has_conda_build
    assert examine(quick._replace(free_disk_gb=100), "build") == examine(mac, "build")
