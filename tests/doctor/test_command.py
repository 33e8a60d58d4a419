"""`macgpu doctor`, and the same command through the pyz's entry point."""

import json
import re

import pytest
from click.testing import CliRunner

import macgpu
import macgpu_doctor
from macgpu.cli import cli
from macgpu_doctor.cli import main
from macgpu_doctor.facts import NO_FACTS, CudaDriver, Graphics, Macos
from macgpu_doctor.facts_file import read_facts, write_facts
from macgpu_doctor.report import printable
from support.cli import REPOSITORY
from support.mac_outputs import READY

NO_DRIVER = CudaDriver(False, "", False, [])


def doctor(*arguments, status=0, stdin=None):
    result = CliRunner().invoke(cli, ["doctor", *map(str, arguments)], input=stdin, catch_exceptions=False)
    assert result.exit_code == status, result.output
    return result


@pytest.fixture
def saved(tmp_path):
    def save(facts):
        path = tmp_path / "my facts \xe9.json"
        path.write_bytes(write_facts(facts))
        return path

    return save


def test_a_ready_mac_is_given_its_packages(saved, ready):
    text = doctor("--facts", saved(ready)).stdout
    assert "GeForce GT 650M, compute capability 3.0" in text
    assert (
        "conda create -n pytorch -c macgpu -c conda-forge pytorch-cuda-mac=1.0.1 cudatoolkit-mac=10.0" in text
    )
    assert "To do" not in text
    assert text.endswith("This Mac is ready to install.\n")


def test_the_to_do_list_is_numbered_and_comes_before_the_packages(saved, ready):
    text = doctor("--facts", saved(ready._replace(kexts=[], cuda_driver=NO_DRIVER)), status=1).stdout
    marks = ["1. error: NVIDIA web driver", "2. error: CUDA driver", "can use: none yet", "not ready"]
    assert sorted(marks, key=text.index) == marks


def test_a_mac_that_can_never_work_hears_that_and_no_more(saved, ready):
    text = doctor("--facts", saved(ready._replace(macos=Macos("10.14.6", "18G103"))), status=1).stdout
    assert text.startswith("error: macOS 10.14.6 [macos-too-new]")
    assert "Packages" not in text


def test_json(ready):
    facts = write_facts(ready._replace(free_disk_gb=1))
    document = json.loads(doctor("--facts", "-", "--for", "Build", "--json", stdin=facts, status=1).stdout)
    assert (document["version"], document["purpose"]) == (1, "build")
    assert [list(finding) for finding in document["findings"]] == [
        ["code", "severity", "subject", "message", "fix"]
    ]
    assert list(document["packages"][0]) == ["name", "version", "cuda", "usable", "needs", "notes", "install"]


@pytest.mark.parametrize(
    ("options", "names", "status"),
    [
        (["--stack", " Default"], ["default"], 0),
        (["--stack", "conda_build_config.yaml"], ["default"], 0),
        (["--cuda", "10"], ["default"], 0),
        (["--stack", "variants/pytorch-1.7.yaml"], ["pytorch-1.7"], 1),
        (["--cuda", "10.1"], ["cuda-10.1", "pytorch-1.7"], 1),
        (["--cuda", "8.0", "--stack", "default"], ["default", "cuda-8.0"], 1),
    ],
)
def test_the_stacks_that_are_named_must_all_fit(saved, ready, empty_builds, capsys, options, names, status):
    facts = ready._replace(
        runtime_packages=[each for each in empty_builds.packages if "toolkit" in each.name]
    )
    options = ["--facts", str(saved(facts)), "--json", *options]
    text = doctor(*options, status=status).stdout
    assert [stack["name"] for stack in json.loads(text)["stacks"]] == names
    errors = [each["code"] for each in json.loads(text)["findings"] if each["severity"] == "error"]
    assert errors == ["toolkit-missing"] * status
    assert (main(options), capsys.readouterr().out) == (status, text)


@pytest.mark.parametrize(("option", "known"), [("--stack", "pytorch-1.7"), ("--cuda", "10.0, 10.1, 8.0")])
def test_an_unknown_stack_is_refused_before_any_mac_is_asked(option, known):
    assert known in doctor(option, "9.2", "--facts", "none.json", status=1).stderr


@pytest.mark.parametrize("name", ["doctor", "smoke"])
def test_the_pyz_has_the_same_options(name, capsys):
    with pytest.raises(SystemExit):
        main([name, "--help"])
    in_pyz = set(re.findall(r"(?m)^  (--[a-z-]+)", capsys.readouterr().out))
    assert in_pyz == {parameter.opts[0] for parameter in cli.get_command(None, name).params} - {"--on"}


def test_another_machine_that_is_no_mac_is_named(saved, monkeypatch):
    path = saved(NO_FACTS._replace(system="Linux"))
    assert f"the machine in {path} is Linux" in doctor("--facts", path, status=1).stdout
    monkeypatch.setattr("macgpu.runner.remote_doctor.gather_facts", lambda *_: path.read_bytes())
    text = doctor("--on", "me@box", status=1).stdout
    assert text.startswith("error: me@box [not-a-mac]") and "me@box is Linux" in text
    assert "this machine" not in text


def test_text_from_a_file_cannot_drive_the_terminal(saved, ready):
    card = Graphics("x\x1b]0;title\x07\nThis Mac is ready\u202e", "0x1002", "0x1", False)
    text = doctor("--facts", saved(ready._replace(gpus=[card])), status=1).stdout
    assert not {"\x1b", "\x07", "\u202e"} & set(text)
    assert "\n  This Mac is ready" not in text


def test_off_a_mac_it_says_what_it_is_for(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))
    text = doctor(status=1).stdout
    assert all(words in text for words in ("High Sierra", "this is Linux", "--on USER@MAC", "--facts"))


def test_a_mac_is_told_by_its_commands_and_its_facts_are_saved_despite_errors(tmp_path, monkeypatch):
    READY.write_commands(tmp_path)
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setenv("HOME", str(tmp_path))
    live = doctor("--json", "--save-facts", tmp_path / "facts.json", status=1).stdout
    assert read_facts((tmp_path / "facts.json").read_bytes()).macos == ("10.13.6", "17G6030")
    assert doctor("--json", "--facts", tmp_path / "facts.json", status=1).stdout == live


def test_saving_to_standard_output_prints_only_the_facts(saved, ready):
    facts = ready._replace(kexts=[])
    assert doctor("--facts", saved(facts), "--save-facts", "-").stdout_bytes == write_facts(facts)


def test_bad_paths_and_bad_usage(saved, ready, tmp_path):
    assert "Cannot read" in doctor("--facts", tmp_path / "none", status=1).stderr
    assert (
        "Cannot write" in doctor("--facts", saved(ready), "--save-facts", tmp_path / "a/b", status=1).stderr
    )
    assert "Give either" in doctor("--facts", "f", "--on", "me@mac", status=2).stderr


def test_the_entry_point_prints_the_same(saved, ready, capsys):
    path = str(saved(ready._replace(kexts=[])))
    expected = doctor("--facts", path, status=1).stdout
    for argv in (["--facts", path], ["doctor", "--facts", path]):
        assert (main(argv), capsys.readouterr().out) == (1, expected)


def test_the_entry_points_own_errors(tmp_path, capsys):
    assert (main(["facts.json"]), main(["--facts", str(tmp_path)])) == (2, 1)
    with pytest.raises(SystemExit, match="2"):
        main(["--on", "me@mac"])
    errors = capsys.readouterr().err
    assert all(words in errors for words in ("put --facts before", "Is a directory", "macgpu doctor --on"))


def test_the_versions_come_from_the_checkouts_stack_files(saved, ready, tmp_path, monkeypatch):
    for folder in ("recipes", "scripts/helpers"):
        (tmp_path / folder).mkdir(parents=True)
    (tmp_path / "conda_build_config.yaml").write_text(
        (REPOSITORY / "conda_build_config.yaml").read_text().replace('"1.0.1"', '"1.0.9"')
    )
    monkeypatch.chdir(tmp_path)
    assert "pytorch-cuda-mac=1.0.9" in doctor("--facts", saved(ready)).stdout


def test_one_version_throughout():
    assert macgpu_doctor.__version__ == macgpu.__version__
    assert f'version: "{macgpu.__version__}"' in (REPOSITORY / "recipes/doctor/meta.yaml").read_text()


def test_any_text_can_be_printed():
    text = "\x1b\u202e\ud800 \udcc3\udca9\udcff\t\U0001f600"
    assert printable(text) == "\\x1b\\u202e\\ud800 \xe9\ufffd\t\U0001f600"
