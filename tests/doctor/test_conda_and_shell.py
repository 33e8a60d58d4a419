import os
from dataclasses import replace

import pytest

from macgpu_doctor.checks import judge
from macgpu_doctor.checks.packages import packages
from macgpu_doctor.core.findings import has_errors
from macgpu_doctor.facts import ChannelRoute
from macgpu_doctor.facts_file import read_facts, write_facts
from macgpu_doctor.probes import conda
from macgpu_doctor.probes.machine import Machine
from support.clients import PROGRAMS
from support.mac_outputs import HOME, READY, conda_script, script
from support.tools import tool

NO_CONDA = replace(READY, conda=None)


@pytest.mark.parametrize(
    ("version", "severities"), [("4.7.12", ["error"]), ("4.8.5", ["warning"]), ("4.9.0", []), ("4.10.3", [])]
)
def test_conda_version(examine, ready, version, severities):
    findings = examine(ready._replace(conda=ready.conda._replace(version=version)))
    assert [finding.severity for finding in findings.values()] == severities


@pytest.mark.parametrize(
    ("parent", "code"), [(None, "channel-not-configured"), ("host.example/macgpu", "channel-name-doubled")]
)
def test_where_the_channel_leads(examine, parent, code):
    assert "custom_channels.macgpu" in examine(replace(READY, channel_parent=parent))[code].fix


@pytest.mark.parametrize(
    ("prefix", "files", "environ"),
    [
        ("/anaconda3", {}, {}),
        ("~/tools/mine", {"~/.conda/environments.txt": f"{HOME}/tools/mine\n"}, {}),
        ("~/tools/mine", {"~/.bash_profile": 'export PATH="$HOME/tools/mine/bin:$PATH"\r\n'}, {}),
        ("/x y", {}, {"CONDA_EXE": "/x y/bin/conda"}),
    ],
)
def test_conda_is_found_off_the_path(facts_of, prefix, files, environ):
    found = facts_of(replace(READY, conda_prefix=prefix, files=files), **environ).conda
    assert (found.version, found.has_conda_build) == ("4.9.2", True)


@pytest.mark.parametrize("conda_version", [None, "4.8.5"])
@pytest.mark.parametrize(
    ("path", "environ"),
    [("~/micromamba/bin", {}), ("~/bin", {}), ("/x y", {"MAMBA_EXE": "/x y/micromamba"})],
)
def test_micromamba_is_found_off_the_path_and_replaces_an_old_conda(facts_of, conda_version, path, environ):
    files = {f"{path}/micromamba": script({"--version": "2.5.0\n"})}
    assert facts_of(replace(READY, conda=conda_version, files=files), **environ).conda[:2] == (
        "micromamba",
        "2.5.0",
    )


def test_the_users_own_conda_is_judged_and_any_may_build(facts_of):
    mac = READY.with_files({"/usr/bin/conda": conda_script("4.6.14", None)})
    assert facts_of(mac).conda[:4] == ("conda", "4.6.14", ChannelRoute("", ""), True)


@pytest.mark.parametrize(
    ("answers", "code"),
    [({}, "conda-unresponsive"), ({"--version": (0, "", "conda 4.9.2\n")}, "channel-unknown")],
)
def test_a_broken_conda_is_unknown_and_not_wrong(examine, answers, code):
    (finding,) = examine(NO_CONDA.with_files({"/usr/bin/conda": script(answers)})).values()
    assert (finding.code, finding.severity) == (code, "warning")


OURS = "custom_channels: {macgpu: 'https://u:s3cret@host.example/t/s3cret'}\n"
BY_PARENT = ("custom_channels", "https://*/macgpu")
BY_URL = "custom_multichannels:\n  macgpu:\n    - file:///srv/macgpu\n"

# The name of a case: (~/.condarc, variables, the route, [(code, severity, words of the message)])
SETTINGS = {
    "none": ("", {}, ("", ""), [("channel-not-configured", "warning", "public server")]),
    "sound": (OURS, {}, BY_PARENT, []),
    "alias": ("channel_alias: http://host.example/conda", {}, ("channel_alias", "http://*/macgpu"), []),
    "two addresses": (
        OURS + BY_URL,
        {},
        ("custom_multichannels", "file://*/macgpu"),
        [("channel-ambiguous", "warning", "`custom_multichannels` in ~/.condarc")],
    ),
    "no address for locks": (
        BY_URL,
        {},
        ("custom_multichannels", "file://*/macgpu"),
        [("channel-not-configured", "warning", "`macgpu/frozen`")],
    ),
    "not allowed": (
        OURS + "whitelist_channels: [conda-forge]",
        {},
        BY_PARENT,
        [("channel-blocked", "error", "list_channels` in ~/.condarc does not list `macgpu`")],
    ),
    "only ours allowed": (
        OURS + "whitelist_channels: [macgpu]",
        {},
        BY_PARENT,
        [("channel-blocked", "warning", "`macgpu/frozen`"), ("channel-blocked", "warning", "`conda-forge`")],
    ),
    "offline": (
        OURS,
        {"CONDA_OFFLINE": "true"},
        BY_PARENT,
        [("channel-blocked", "error", "in CONDA_OFFLINE")],
    ),
}
OPTIN = pytest.mark.optin
CONDAS_ONLY = ("not allowed", "only ours allowed", "offline", "no address for locks")


@pytest.mark.slow
@pytest.mark.parametrize(
    ("client", "case"),
    [
        *(("micromamba", case) for case in SETTINGS if case not in CONDAS_ONLY),
        *(("conda-4.9", case) for case in CONDAS_ONLY),
        *(pytest.param("conda-4.9", case, marks=OPTIN) for case in SETTINGS if case not in CONDAS_ONLY),
        ("conda", "sound"),
        pytest.param("conda", "not allowed", marks=OPTIN),
    ],
)
def test_the_real_clients_settings_are_understood(tmp_path, ready, stacks, client, case):
    condarc, variables, route, expected = SETTINGS[case]
    environment, program = PROGRAMS[client]
    (tmp_path / "bin").mkdir()
    (tmp_path / "bin" / program).symlink_to(tool(environment, program))
    (tmp_path / ".condarc").write_text(condarc + "\n")
    content = write_facts(ready._replace(conda=conda.conda(OnlyThis(tmp_path, variables), [])))
    facts = read_facts(content)
    assert (facts.conda.program, facts.conda.channel) == (program, route)
    findings = judge(facts, "install", stacks[:1])
    assert [finding[:2] for finding in findings] == [each[:2] for each in expected]
    assert all(each[2] in finding.message for each, finding in zip(expected, findings, strict=True))
    assert packages(facts, stacks)[0].usable == (not has_errors(findings))
    assert not any(word.encode() in content for word in ("s3cret", "host.example", tmp_path.name))
    assert sorted(os.listdir(tmp_path)) == [".condarc", "bin"]


class OnlyThis(Machine):
    """The real machine, less any conda of its own."""

    def __init__(self, home, variables):
        super().__init__(environ={"HOME": str(home), "PATH": f"{home}/bin", **variables}, timeout=300)

    def which(self, program):
        path = super().which(program)
        return path if path and path.startswith(self.home) else None


@pytest.mark.parametrize(
    ("profile", "codes"),
    [
        ("export DYLD_LIBRARY_PATH=/usr/local/cuda/lib:/usr/local/lib", ["dyld-library-path"]),
        (
            'export DYLD_LIBRARY_PATH="${HOME}/anaconda3/lib${DYLD_LIBRARY_PATH:+:$DYLD_LIBRARY_PATH}"',
            ["dyld-library-path"],
        ),
        ("\ufeffPYTHONPATH=~/pytorch; export PYTHONPATH\r\n", ["shell-override"]),
        ("export CUDA_VISIBLE_DEVICES=", ["gpu-hidden"]),
        ("export CUDA_VISIBLE_DEVICES=-1  # CPU only", ["gpu-hidden"]),
        ("export CUDA_VISIBLE_DEVICES=1", ["gpu-hidden"]),
        ("export CUDA_VISIBLE_DEVICES=-1\nexport CUDA_VISIBLE_DEVICES=0", []),
        ("export PYTHONPATH=/x\nunset PYTHONPATH", []),
        ("# export PYTHONPATH=/x\nPYTHONPATH=/x python y.py\nalias cpu='CUDA_VISIBLE_DEVICES= python'", []),
        ("export TORCH_CUDA_ARCH_LIST='3.0;7.0'\nexport PS1=\"Ana\u2019s Mac $ \"", []),
        ("export A=1 PYTHONHOME=/x", ["shell-override"]),
        ("[ -d /x ] && export A='a;b'; if true; then declare -x PYTHONPATH=/x; fi", ["shell-override"]),
        ("cpu() {\n  export CUDA_VISIBLE_DEVICES=\n}\nexport PYTHONHOME=/x", ["shell-override"]),
        ("function cpu { export CUDA_VISIBLE_DEVICES=; }\nexport PYTHONHOME=/x", ["shell-override"]),
        ("echo 'a; export PYTHONPATH=/x'  # b; export PYTHONPATH=/x\nsource ~/.bash_profile", []),
    ],
)
def test_start_up_files(examine, profile, codes):
    assert list(examine(READY.with_files({"~/.bash_profile": profile}))) == codes


def test_only_the_files_that_the_shell_reads_count(examine):
    mac = READY.with_files({"~/.zshrc": "export PYTHONHOME=/x", "~/.profile": "export PYTHONPATH=/x"})
    assert examine(mac) == {}
    assert examine(mac, SHELL="/bin/zsh")["shell-override"].subject == "PYTHONHOME"
    chained = mac.with_files({"~/.bash_profile": "source ~/.profile"})
    assert "~/.profile, line 1" in examine(chained)["shell-override"].fix


@pytest.mark.parametrize(
    ("shell", "file", "text"),
    [
        (
            "/usr/local/bin/fish",
            ".config/fish/config.fish",
            "set -x PYTHONHOME /x; set -e PYTHONHOME\nset -gx DYLD_LIBRARY_PATH /x /usr/local/lib\n"
            "set -q CUDA_VISIBLE_DEVICES\nfunction cpu\n  set -x CUDA_VISIBLE_DEVICES -1\nend",
        ),
        (
            "/bin/tcsh",
            ".cshrc",
            "setenv PYTHONHOME /x; unsetenv PYTHONHOME\nsetenv DYLD_LIBRARY_PATH /usr/local/lib",
        ),
    ],
)
def test_fish_and_tcsh(examine, shell, file, text):
    mac = READY.with_files({f"~/{file}": text, "~/.bash_profile": "export PYTHONPATH=/x"})
    (finding,) = examine(mac, SHELL=shell).values()
    assert finding.code == "dyld-library-path" and f"~/{file}, line 2" in finding.fix


def test_a_file_that_the_profile_reads_counts_and_is_not_named(examine):
    files = {"~/.bash_profile": '\n. "$HOME/my thesis/env"', "~/my thesis/env": "export PYTHONHOME=/x"}
    fix = examine(READY.with_files(files))["shell-override"].fix
    assert fix.startswith("Remove PYTHONHOME from the file read by ~/.bash_profile, line 2,")


def test_the_environment_adds_what_no_file_explains(facts_of, examine):
    facts = facts_of(READY, DYLD_LIBRARY_PATH="/opt/local/lib:/usr/local/cuda/lib:")
    assert [(setting.value, setting.source) for setting in facts.shell] == [
        ("/usr/local/cuda/lib", "~/.bash_profile, line 2"),
        ("/opt/local/lib", "the environment"),
    ]
    assert "unset DYLD_LIBRARY_PATH" in examine(facts)["dyld-library-path"].fix
