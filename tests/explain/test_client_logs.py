"""What real clients print when an install from the real server fails. support/client_failures.py makes it."""

import re

import pytest

from support import client_failures
from support.client_failures import FAILURES, LOGS, Attempt, fresh_logs, saved_logs
from support.logs import codes, explain

# These two print the same for every fault on the way to a server, and list __osx in every conflict.
_OLD = ("conda-4.8", "conda-4.9")
_NO_REASON = dict.fromkeys(_OLD, ("channel-unreachable", "does not say why"))
_NOT_NAMED = dict.fromkeys(_OLD, ("conflict-not-named", "macOS is not the cause"))
_NO_DATES = {**_NO_REASON, "conda-4.5": ("certificate-untrusted", "the Mac's date or the certificate's")}
_NO_INDEX = {"curl": ("file-not-on-server", "1. The address is wrong")}

_FOLDERS = {"/Users/ana", "/Users/Shared", "/usr/bin", "/macgpu/osx", "/macgpu/noarch"}
# The last four are named in the clients' own advice.
_HOSTS = {"127.0.0.1", "conda.example.invalid", "public.example", "conda.io", "curl.se", "github.com"}
# Those that the attempt sets, and those that conda adds.
_VARIABLES = {"PATH"} | {
    f"CONDA_{name}"
    for name in [
        "ADD_PIP_AS_PYTHON_DEPENDENCY",
        "CHANNEL_ALIAS",
        "DEFAULT_CHANNELS",
        "ENVS_PATH",
        "NOTIFY_OUTDATED_CONDA",
        "NUMBER_CHANNEL_NOTICES",
        "OVERRIDE_OSX",
        "PKGS_DIRS",
        "REPORT_ERRORS",
        "SUBDIR",
        "ALLOW_SOFTLINKS",
        "NO_PLUGINS",
        "ROOT",
    ]
}

# For each failure: the code, words of the finding, and the same for each client that says too little.
EXPECTED = {
    "server-down": ("channel-unreachable", "may be down|is down", {}),
    "server-silent": ("channel-unreachable", "does not answer in time", _NO_REASON),
    "unknown-host": ("host-unknown", "does not resolve", _NO_REASON),
    "proxy-down": (
        "proxy-failed",
        "which is down",
        dict.fromkeys(["pixi", "curl"], ("channel-unreachable", "the proxy that is down")),
    ),
    "proxy-unknown": ("proxy-failed", "unknown on this", {"pixi": ("host-unknown", "may be the proxy's")}),
    "proxy-wants-login": ("proxy-failed", "login|a password", {}),
    "proxy-wants-login-for-tls": ("proxy-failed", "login|a password", {}),
    "certificate-self-signed": ("certificate-untrusted", "SSL_CERT_FILE", _NO_REASON),
    "certificate-unknown-authority": ("certificate-untrusted", "ssl_verify FILE", _NO_REASON),
    "certificate-expired": ("certificate-out-of-date", "certificate has expired", _NO_DATES),
    "certificate-not-yet-valid": ("certificate-out-of-date", "1. This Mac's clock", _NO_DATES),
    "certificate-other-host": ("certificate-for-other-host", "subjectAltName", _NO_REASON),
    "certificate-bundle-missing": ("certificate-file-missing", "ssl_verify", {}),
    "https-to-plain-port": ("https-not-spoken", "Write http://", _NO_REASON),
    "http-to-tls-port": ("channel-unreachable", "1. The server uses https", _NO_REASON),
    "401-no-token": ("channel-refuses-login", "answers 401", {}),
    "401-wrong-token-in-address": ("channel-refuses-login", "answers 401", {}),
    "401-other-address": ("channel-refuses-login", "answers 401", {}),
    "403-other-address": ("channel-refuses-login", "answers 403", {}),
    "404-other-address": ("package-not-in-channel", "index. The address is wrong", _NO_INDEX),
    "404-channel-moved": ("package-not-in-channel", "the channel has moved", _NO_INDEX),
    "404-package-file": ("file-not-on-server", "was removed from the server", {}),
    "503-damaged-tokens": ("server-error", "answers 503", {}),
    "package-damaged": ("download-damaged", "macgpu verify", {}),
    "channel-not-allowed": ("channel-not-allowed", "address to (allow|white)list_channels", {}),
    "channel-denied": ("channel-not-allowed", "out of denylist_channels", {}),
    "conda-too-old-for-osx": ("not-high-sierra", "1. conda is too old", {}),
    "conda-too-old-for-format": ("package-not-in-channel", "1. conda is older than 4.7", {}),
    "mojave": ("not-high-sierra", "not macOS 10.13", {}),
    "sierra": ("not-high-sierra", "not macOS 10.13", {}),
    "needs-macos-11": ("needs-later-macos", "only for macOS 11.0", {}),
    "python-asked-for": (
        "built-for-other-python",
        r"for Python 3\.[67]",
        {"pixi": ("dependency-missing", "1. pixi.toml asks for another version of python")},
    ),
    "python-installed": ("built-for-other-python", r"for Python 3\.[67]", {}),
    "add-on-wants-later": ("add-on-conflict", "another version of pytorch", _NOT_NAMED),
    "cpu-build-asked-for": ("add-on-conflict", "pytorch-cpu would overwrite", _NOT_NAMED),
    "add-on-meets-pin": ("add-on-conflict", "another version of pytorch .* condarc.d", {}),
    "cpu-build-meets-pin": ("add-on-conflict", "pytorch-cpu would overwrite", _NOT_NAMED),
    "cpu-release-meets-pin": ("add-on-conflict", "another version of pytorch", _NOT_NAMED),
    "conda-too-old-for-unix": ("conda-too-old-for-lock", "conda 4.9 or later", {}),
    "default-packages-and-lock": ("default-packages-in-the-way", "--no-default-packages", {}),
    "default-packages-and-files": ("default-packages-in-the-way", "--no-default-packages", {}),
    "other-toolkit": ("toolkit-conflict", "one toolkit", {}),
    "no-conda-forge": ("dependency-missing", "-c conda-forge", _NOT_NAMED),
    "package-not-built": ("package-not-in-channel", "does not hold the package yet", {}),
    "version-not-built": ("package-not-in-channel", "does not hold the package yet", {}),
    "official-toolkit": ("no-official-mac-package", "cudatoolkit-mac=", {}),
}


def check(failure, logs):
    code, words, vaguer = EXPECTED[failure]
    for client, log in logs.items():
        wanted_code, wanted_words = vaguer.get(client, (code, words))
        findings = explain(log).findings
        assert [finding.code for finding in findings] == [wanted_code], client
        assert re.search(wanted_words, f"{findings[0].message}\n{findings[0].fix}"), client


@pytest.mark.parametrize("failure", FAILURES)
def test_saved_log(failure):
    logs = saved_logs(failure)
    assert tuple(logs) == FAILURES[failure][0]
    check(failure, logs)


def test_the_saved_logs_asked_no_public_host():
    assert {path.stem for path in LOGS.glob("*.log")} == set(FAILURES)
    text = "".join(path.read_text() for path in LOGS.glob("*.log"))
    channels = re.findall(r"https?://([\w.-]+)\S*?/(?:osx-64|noarch)\b", text)
    assert set(channels) == {"127.0.0.1", "conda.example.invalid"}


def test_the_saved_logs_say_nothing_of_the_machine_that_made_them():
    text = "".join(path.read_text() for path in LOGS.glob("*.log"))
    assert set(re.findall(r"(?:[\s\"'`(=]|file://)(/\w+/\w+)", text)) <= _FOLDERS
    assert set(re.findall(r"https?://([\w.-]+)", text)) <= _HOSTS
    assert set(re.findall(r"^ *([A-Z][A-Z_]+|\w+_proxy)=(?!<)", text, re.M)) <= _VARIABLES
    assert set(re.findall(r"/t/([^/*<]+)/", text)) == {"mistyped"}
    assert not re.search(r"(?i)linux|glibc|ana:", text)


@pytest.mark.parametrize(
    ("cut_off", "url", "refusal"),
    [(False, "file:///macgpu", "There is a network"), (True, "macgpu", "A bare name")],
)
def test_no_client_runs_with_a_network_or_a_bare_name(cut_off, url, refusal, monkeypatch):
    monkeypatch.setattr(client_failures, "is_cut_off", lambda: cut_off)
    with pytest.raises(AssertionError, match=refusal):
        client_failures.fail(None, Attempt(url), "micromamba")


def test_another_programs_network_fault_is_left_alone():
    assert codes("psql: error: could not connect to server: Connection refused") == []


@pytest.mark.slow
@pytest.mark.optin
def test_the_newest_clients_still_say_so():
    wanted = {"unknown-host": ["micromamba", "curl"], "certificate-expired": ["conda", "pixi"]}
    for failure, logs in fresh_logs(wanted).items():
        check(failure, logs)


@pytest.mark.optin
@pytest.mark.parametrize("failure", FAILURES)
def test_every_client_still_says_so(failure):
    check(failure, fresh_logs({failure: FAILURES[failure][0]})[failure])
