"""Environment files as users write them."""

import pytest

from macgpu.errors import MacgpuError
from macgpu.formats.credentials import is_secret_variable
from macgpu.formats.environment_files import parse_environment, public_environment, require_no_secret
from macgpu_doctor.core.redaction import redact
from support.channels import snapshot
from support.mock_conda_forge import codes, pins, said

PLAIN = "name: lab\nchannels:\n  - macgpu\n  - conda-forge\ndependencies:\n  - app\n"
SAME = {
    "CRLF and a BOM": ("\ufeff" + PLAIN.replace("\n", "\r\n")).encode(),
    "UTF-16": PLAIN.encode("utf-16"),
    "capitals in the keys": PLAIN.replace("dependencies", "Dependencies").encode(),
    "a comment and an empty item": f"# Zoë's\n{PLAIN}  -\n".encode(),
    "a channel before the name, and twice": f"{PLAIN}  - conda-forge::app\n".encode(),
    "one line": b"{name: lab, dependencies: [app], prefix: /Users/me/lab}",
    "selectors": f"{PLAIN}  - pywin32  # [win]\n  - sel(linux): nccl\n".encode(),
}
REPEATS = b"x: &a [" + b"a, " * 100 + b"]\ndependencies: [" + b"{pip: *a}, " * 100 + b"]"
REFUSED = {
    "lists no conda package": b"",
    "line 2": b"dependencies:\n\t- app\n",
    "Save it as UTF-8": b"# caf\xe9\ndependencies: [app]\n",
    "NAME=VERSION": b"dependencies:\n  - app: 1.0\n",
    "not a conda dependency": b"dependencies:\n  - app=>=1\n",
    "another place": b"dependencies:\n  - https://me:hunter/2@127.0.0.1:1/osx-64/app-1-0.conda\n",
    "line 3, cannot be read: the key `Dependencies` is repeated": b"dependencies: [a]\n\nDependencies: [b]",
    "the key `A` is repeated": b"dependencies: [app]\nvariables: {A: b, a: c, A: d}",
    "more than 10 levels": b"dependencies: " + b"[" * 20_000,
    "more than 500 characters": b"dependencies: ['app " + b"(" * 20_000 + b"1" + b")" * 20_000 + b"']",
    "more than 2,000 entries": REPEATS,
    "over 256 KiB": b"#" * 300_000,
    "cannot evaluate": b"dependencies:\n  - app  # [py<37]\n",
    "variable that cannot be set": b"dependencies: [app]\nvariables: {A B: c}",
    "20 brackets": b"dependencies: [pip: ['a; " + b"(" * 300 + b"']]",
    "two equals signs": b"dependencies: [pip: [tqdm=4.0]]",
    "no such file here": b"dependencies: [pip: [-r missing.txt]]",
    "option `--no-binary`": b"dependencies: [pip: ['--no-binary :all:', a]]",
}
MISPLACED = [
    "dependencies: [app]\npip: [tqdm]",
    "dependencies:\n- app\n- pip:\n- tqdm",
    "dependencies:\n- pip\n  - tqdm",
    "dependencies:\n- pip: tqdm",
    "channels:\n- pip: [tqdm]\ndependencies: [app]",
]
SECRETS = [
    "channels: ['https://example.org/t/hunter2/lab']",
    "channels: ['https://me:hun/ter2@example.org/lab']",
    "variables: {HF_TOKEN: hunter2}",
    "variables:\n  DB: 'postgres://me:hunter2@db/x'",
    "# password: hunter2",
    "  - pip: ['--extra-index-url https://me:hunter2@example.org/simple', mine]",
]


@pytest.mark.parametrize("form", SAME)
def test_another_spelling_of_a_frozen_file_changes_nothing(upstream, channel, tmp_path, form):
    (path := tmp_path / "LAB.yaml").write_bytes(SAME[form])
    before = snapshot(channel)
    report = upstream.report(path, channel=channel)
    assert ([row["action"] for row in report["environments"]], codes(report)) == (["unchanged"], [])
    assert snapshot(channel) == before


@pytest.mark.parametrize("fault", REFUSED)
def test_a_bad_file_is_named_with_its_fault(upstream, channel, tmp_path, fault):
    (path := tmp_path / "lab.yml").write_bytes(REFUSED[fault])
    before = snapshot(channel)
    refusal = upstream.freeze(path, channel=channel, status=1).stderr
    assert str(path) in refusal and fault in refusal and "hunter" not in refusal
    assert snapshot(channel) == before


@pytest.mark.parametrize("text", MISPLACED)
def test_a_misplaced_pip_section_is_refused(text):
    with pytest.raises(MacgpuError, match="misplaced `pip:`"):
        parse_environment(text.encode(), "lab.yml")


def test_selectors_are_evaluated_for_an_intel_mac():
    text = """\
dependencies:
  - a  # [osx and x86_64]
  - b  # [osx and arm64]
  - c  # [not (win or linux)]
  - d  # [optional]
  - sel(unix): e
  - sel(win): f
  - pip:  # [linux]
    - g
  - pip:
    - h  # [win]
    - i
variables:
  LIBRARY: x.so  # [linux]
  LIBRARY: x.dylib  # [osx]
"""
    file = parse_environment(text.encode(), "")
    assert (file.specs, file.pip, file.variables) == (("a", "c", "d", "e"), ("i",), {"LIBRARY": "x.dylib"})


def test_the_lists_that_conda_exports_are_read():
    exported = "# platform: linux-64\r\npython=3.7.9=h7579374_0\r\ntqdm=4.60.0=pypi_0\r\n"
    file = parse_environment(exported.encode("utf-16"), "saved")
    assert (file.specs, file.pip) == (("python=3.7.9=h7579374_0",), ("tqdm==4.60.0",))
    explicit = "@EXPLICIT\nhttps://example.org/pkgs/main/linux-64/x264-1%21152-h7b_0.tar.bz2#0123\n"
    file = parse_environment(explicit.encode(), "saved")
    assert (file.specs, file.channels) == (("x264=1!152=h7b_0",), ("https://example.org/pkgs/main",))


@pytest.mark.parametrize("secret", SECRETS)
def test_the_public_form_of_a_file_has_no_secret(secret):
    data = f"name: lab\ndependencies:\n  - app\n{secret}\n".encode()
    with pytest.raises(MacgpuError, match="cannot be published") as caught:
        require_no_secret(data, "lab.yml")
    public = public_environment(data, "lab.yml")
    assert "ter2" not in public.decode() + caught.value.report()
    file = parse_environment(public, "")
    assert (file.name, file.specs) == ("lab", ("app",)) and file.pip in ((), ("--no-index", "mine"))


def test_a_file_with_no_secret_is_published_as_it_is():
    data = f"# For the tokenizer.\n{PLAIN}variables: {{TOKENIZERS_PARALLELISM: 'false'}}\n".encode()
    assert public_environment(data, "") == data


def test_which_variables_look_like_secrets():
    secret = {"WANDB_API_KEY": "x", "PGPASSWORD": "x", "db_pass": "x", "HOOK": "https://h/a/" + "a1" * 12}
    plain = {"KERAS_BACKEND": "tensorflow", "CUDA_VISIBLE_DEVICES": "0", "AUTHOR": "me", "DATA_PATH": "/a/b"}
    assert [name for name, value in (secret | plain).items() if is_secret_variable(name, value)] == [*secret]


@pytest.mark.parametrize("login", ["me:a/b", "me:12/b", "me:a@b/c", "me:/", "token"])
def test_a_password_is_masked_whatever_it_holds(login):
    text = "See https://{}@example.org/x and http://127.0.0.1:80/a@b."
    assert redact(text.format(login)) == text.format("***")


def test_no_secret_is_stored_or_shown(upstream, channel, tmp_path):
    (path := tmp_path / "My lab.yml").write_text(
        "# hunter2\nname: mine\nchannels: ['http://me:hunter2/x@127.0.0.1:1/private']\n"
        "variables: {KEY: hunter2, MODE: fast}\ndependencies:\n  - base\n"
    )
    refusal = upstream.report(path, channel=channel, status=1)
    assert "--without KEY" in said(refusal, "secret-variable") and "hunter2" not in str(refusal)

    result = upstream.freeze(path, "--without", "KEY", channel=channel)
    assert "127.0.0.1:1/private is not used" in result.stderr and "hunter2" not in result.output
    assert "published with the lock: MODE." in result.stderr and "left out KEY." in result.stderr
    assert [pin.split("=")[0] for pin in pins(channel, "My-lab")] == ["base", "environment-variables"]
    stored = b"".join(filter(None, snapshot(channel).values()))
    assert b"hunter2" not in stored and bytes(tmp_path) not in stored
    assert "Already frozen: My-lab" in upstream.freeze("My-lab.yml", channel=channel).stdout


def test_a_token_in_a_checkouts_own_file_is_not_published(upstream, channel, tmp_path, monkeypatch):
    for folder in ("recipes", "scripts/helpers", "environments"):
        (tmp_path / folder).mkdir(parents=True)
    (tmp_path / "conda_build_config.yaml").touch()
    monkeypatch.chdir(tmp_path)
    channels = ["https://example.org/t/hunter2/lab"]
    upstream.file("base", name="own", path="environments/own.yml", channels=channels)
    upstream.freeze(channel=channel)
    assert pins(channel, "own") == ["base=1.0=0"]
    assert b"hunter2" not in b"".join(filter(None, snapshot(channel).values()))


def test_a_package_of_another_channel_is_refused_and_one_that_ours_hides_is_named(forge, gpu_channel):
    report = forge.report(
        forge.file("bioconda::app", "conda-forge::cudnn-mac"), channel=gpu_channel, status=1
    )
    assert "bioconda::app" in said(report, "other-channel")
    assert "`conda-forge::cudnn-mac` comes from the macgpu channel" in said(report, "not-frozen")
