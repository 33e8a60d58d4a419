"""`install` as a new user meets it: the pyz, real clients, the real server over HTTPS, and copied folders."""

import contextlib
import itertools
import json
import os
import pty
import select
import shutil
import subprocess
from dataclasses import replace

import pytest

from macgpu.tools.environments import ensure_environment
from macgpu_doctor.probes.conda import micromamba_programs
from macgpu_doctor.probes.machine import Machine
from support.cli import REPOSITORY
from support.clients import PROGRAMS, installed
from support.loopback import serve_folder
from support.mac_outputs import READY
from support.no_network import cut_off
from support.owners import IN_TORCH, TORCH_BUILDS, freeze_by_hand, third_party, torch_packages
from support.tools import tool

pytestmark = pytest.mark.slow

CLIENTS = ("conda", "conda-4.9", "micromamba-2.5")
PYTHONS = ("2.7", "3.6", "3")


def matrix(*usual, more=((),)):
    """Every client on every Python. All but the `usual` cases are opt-in."""
    cases = [(*pair, *rest) for pair in itertools.product(CLIENTS, PYTHONS) for rest in more]
    assert set(usual) <= set(cases)
    return [pytest.param(*case, marks=() if case in usual else pytest.mark.optin) for case in cases]


def add_extra(owner, prefix, launcher=()):
    """Add a package as the manual says, and return where it came from. Nothing else may change."""
    before = {name: record["url"] for name, record in installed(prefix).items()}
    owner.client.shell(f"conda install -p '{prefix}' --override-channels -c macgpu extra", launcher=launcher)
    after = {name: record["url"] for name, record in installed(prefix).items()}
    url = after.pop("extra")
    assert after == before
    return url


@pytest.mark.parametrize(("kind", "python"), matrix(("conda", "2.7"), ("micromamba-2.5", "3.6")))
def test_over_https_with_the_owners_certificate_and_awkward_settings(lab, https, new_owner, kind, python):
    owner = new_owner(kind, python)
    owner.env["NETRC"] = str(owner.home / "my passwords")
    settings = "create_default_packages: [ipython]\npinned_packages: [python >=3]\nssl_verify: true\n"
    (owner.home / ".condarc").write_text(settings)

    result = owner.install(https.url, "--cert", lab.tls[0], "--yes", typed=lab.token)

    prefix = owner.envs / "torch"
    records = installed(prefix)
    assert records.keys() == IN_TORCH and (prefix / "share/six").read_text() == "1.0"
    assert records["ipykernel"]["depends"] == ["six <3"]
    assert records["six"]["url"] == f"{https.url}/frozen/noarch/six-1.0-0.conda"
    assert "warning" not in result.output and "100% of" in result.stderr
    assert result.stdout.endswith(f"{kind.partition('-')[0]} activate torch\n")
    assert "-m ipykernel install --user --name macgpu-torch" in (owner.home / "python-calls").read_text()
    assert add_extra(owner, prefix) == f"{https.url}/osx-64/extra-1.0-0.conda"
    files = [path for path in owner.home.rglob("*") if path.is_file()]
    assert [path.name for path in files if lab.token.encode() in path.read_bytes()] == ["my passwords"]
    assert not (owner.home / ".conda/macgpu/downloads").exists()
    if kind != "conda":  # The token and the certificate are remembered.
        assert "already has the current lock" in owner.install(https.url, "--yes").stdout


FOLDERS = [("Données",), ("NO NAME",)]


@pytest.mark.parametrize(
    ("kind", "python", "name"),
    matrix(("conda-4.9", "2.7", "Données"), ("micromamba-2.5", "2.7", "NO NAME"), more=FOLDERS),
)
def test_from_a_stick_with_no_network_and_later_from_the_server(
    lab, https, new_owner, tmp_path, kind, python, name
):
    owner, stick = new_owner(kind, python), shutil.copytree(lab.root, tmp_path / name / "macgpu")
    owner.install(stick, "--yes", launcher=cut_off())
    prefix = owner.envs / "torch"
    assert installed(prefix).keys() == IN_TORCH
    assert add_extra(owner, prefix, cut_off()).startswith("file:")

    shutil.rmtree(stick)
    owner.install(https.url, "--cert", lab.tls[0], "--yes", typed=lab.token)
    assert installed(prefix)["six"]["url"].startswith(https.url)
    found = owner.client.run("search", "--json", "--override-channels", "-c", "macgpu", "extra").stdout
    assert https.url in found and "file:" not in found


@pytest.mark.parametrize(("kind", "python"), matrix(("micromamba-2.5", "2.7")))
def test_the_folder_that_the_last_release_put_in_condarc_gives_way(lab, https, new_owner, kind, python):
    owner = new_owner(kind, python)
    old = (
        '  macgpu: ["file:///Volumes/USB/macgpu"]\n  macgpu/frozen: ["file:///./Volumes/USB/macgpu/frozen"]\n'
    )
    (owner.home / ".condarc").write_text(f"# mine\nquiet: true\ncustom_multichannels:\n{old}")
    owner.install(https.url, "--cert", lab.tls[0], "--yes", typed=lab.token)
    assert (owner.home / ".condarc").read_text() == "# mine\nquiet: true\n"
    assert add_extra(owner, owner.envs / "torch").startswith(https.url)


@pytest.mark.parametrize(("kind", "python"), matrix(("micromamba-2.5", "2.7")))
def test_a_mistyped_or_revoked_token_is_named_as_such(lab, https, new_owner, kind, python):
    owner, revoked = new_owner(kind, python), lab.tokens.add(f"{kind}-{python}")
    lab.tokens.revoke(f"{kind}-{python}")
    for token in (lab.token[:-1], revoked):
        result = owner.install(https.url, "--cert", lab.tls[0], "--yes", typed=token, status=1)
        assert "refused the token" in result.stderr and "owner for a new one" in result.stderr
    assert not (owner.home / ".netrc").exists() and not (owner.envs / "torch").exists()


@pytest.mark.parametrize(
    ("old_conda", "python"),
    [
        ("4.8.5", "2.7"),
        pytest.param("real", "3.6", marks=pytest.mark.optin),
        pytest.param(None, "3", marks=pytest.mark.optin),
    ],
)
def test_without_a_new_enough_conda_it_sets_up_micromamba(lab, https, new_owner, old_conda, python):
    owner = new_owner(None, python)
    if old_conda == "real":
        owner.env["CONDA_EXE"] = str(tool(*PROGRAMS["conda-4.8"]))
    elif old_conda:
        owner.env["CONDA_EXE"] = str(program := owner.home / "conda")
        program.write_text(f"#!/bin/sh\necho conda {old_conda}\n")
        program.chmod(0o755)
    result = owner.install(https.url, "--cert", lab.tls[0], "--yes", "--json", typed=lab.token)

    report, program = json.loads(result.stdout), str(owner.home / "micromamba/bin/micromamba")
    assert ("need 4.9 or later" in result.stderr) == bool(old_conda)
    assert report["client"] == {"name": "micromamba", "version": "2.5.0", "path": program}
    assert micromamba_programs(Machine(environ=owner.env))[0] == program
    assert report["prefix"] == str(owner.home / "micromamba/envs/torch")
    assert not list(owner.home.glob(".bash*"))
    lines = [*report["activate"], "micromamba install -y --override-channels -c macgpu extra >&2"]
    assert owner.client.shell("\n".join([*lines, "echo $CONDA_PREFIX"])).stdout.strip() == report["prefix"]
    assert installed(report["prefix"]).keys() == IN_TORCH | {"extra"}


def test_the_shell_file_is_changed_only_when_the_owner_agrees(lab, new_owner):
    owner = new_owner(None)
    result = owner.install(lab.root, typed="1\ny\n")
    assert "Which one do you want? [torch]" in result.stderr and "Add micromamba to ~/.bash" in result.stderr
    assert any("mamba initialize" in path.read_text() for path in owner.home.glob(".bash*"))


def test_it_judges_this_machine_unless_it_is_given_facts(lab, new_owner):
    owner = new_owner()
    owner.facts = None
    assert "not-a-mac" in owner.install(lab.root, "--yes", status=1).stdout
    replace(READY, conda=None).write_commands(owner.home / "mac")
    owner.env["PATH"] = f"{owner.home}/mac:{owner.env['PATH']}"
    assert "cuda-driver-missing" in owner.install(lab.root, "--yes", status=1).stdout
    assert not (owner.envs / "torch").exists()


def test_on_a_mac_it_tries_the_gpu_and_registers_the_kernel(lab, channel, new_owner, tmp_path):
    """The environment's Python is a real one, with NumPy, ipykernel and the stand-in for PyTorch."""
    real = ensure_environment("notebook-3.6", ["python=3.6", "numpy=1.16", "ipykernel"]) / "bin/python"
    files = {
        "bin/python": f'#!/bin/sh\nPYTHONPATH="${{0%/*/*}}/site" exec "{real}" "$@"\n'.encode(),
        "site/torch/__init__.py": (REPOSITORY / "tests/smoke/standin_torch.py").read_bytes(),
    }
    packages = torch_packages(tmp_path) | {"python": third_party(tmp_path, "python", "3.6.16", files=files)}
    freeze_by_hand(channel, "torch", TORCH_BUILDS, packages.values())
    owner = new_owner(python="3")
    as_a_mac = f"""
import sys
sys.path.insert(0, {str(lab.pyz)!r})
from macgpu_doctor import cli, command
command.gather = lambda machine: command.load_facts({str(lab.facts)!r})
sys.exit(cli.main())
"""
    owner.start, owner.facts = [*owner.start[:-1], "-c", as_a_mac], None
    report = json.loads(owner.install(channel.root, "--yes", "--json").stdout)
    assert (report["smoke_passed"], report["kernel"]) == (True, "macgpu-torch")
    assert (owner.home / "macgpu-smoke.json").exists() and list(owner.home.rglob("macgpu-torch/kernel.json"))
    owner.env["STANDIN_FAULT"] = "crash-at-exit"
    assert "failed the smoke test" in owner.install(channel.root, "--yes", status=1).stdout


def converse(owner, arguments, dialogue):
    """Run on a terminal, and answer each prompt as it comes. Returns all that the terminal showed."""
    ours, theirs = pty.openpty()
    streams = dict.fromkeys(("stdin", "stdout", "stderr"), theirs)
    command, shown = owner.command(*arguments), b""
    with subprocess.Popen(command, env=owner.environment(), start_new_session=True, **streams) as child:
        os.close(theirs)
        try:
            with contextlib.suppress(OSError):  # The end of a terminal's output.
                while select.select([ours], [], [], 120)[0] and (more := os.read(ours, 4096)):
                    shown += more
                    if dialogue and shown.endswith(dialogue[0][0].encode()):
                        os.write(ours, dialogue.pop(0)[1].encode() + b"\n")
            assert child.wait(5) == 0 and not dialogue, shown.decode()
        finally:
            child.kill()
            os.close(ours)
    return shown.decode()


def test_on_a_terminal_it_asks_for_the_token_once_and_for_a_name_if_need_be(lab, new_owner):
    owner = new_owner()
    with serve_folder(lab.root.parent, login="ana:secret-word") as host:
        dialogue = [("Token: ", "secret-word"), ("name: ", "ana"), ("[torch] ", "7"), ("[torch] ", "1")]
        shown = converse(owner, [f"http://{host}"], dialogue)
        assert "secret-word" not in shown and "\r  100% of" in shown and "Type a number" in shown
        assert "Token" not in converse(owner, [f"http://{host}", "torch"], [])


@pytest.mark.parametrize(("kind", "python"), matrix(("micromamba-2.5", "2.7")))
def test_a_home_folder_with_a_space_and_an_accent(lab, https, new_owner, kind, python):
    owner = new_owner(kind, python, home="Noë Smith")
    owner.install(https.url, "--cert", lab.tls[0], "--yes", typed=lab.token)
    assert installed(owner.envs / "torch").keys() == IN_TORCH
