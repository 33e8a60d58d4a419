"""`macgpu sources`, with real git and pip against a loopback server."""

import json
import os
import shutil
import signal
import subprocess
import threading

import pytest

from macgpu.tools.toolchain import CONDA_BUILD_ON_MAC
from support.cli import MACGPU, REPOSITORY
from support.host import require_user_namespaces
from support.hosting import wait_for
from support.no_network import cut_off
from support.packages import index_folder, make_package
from support.projects import edit
from support.upstream import git, reply, sha256

pytestmark = pytest.mark.slow

BAZEL = "  macgpu-bazel-workspace: tree\n  macgpu-bazel-unused:\n    - arm_*\n"


def rule(name, url, digest):
    return f'http_archive(name = "{name}", urls = ["{url}"], sha256 = "{digest}")\n'


def codes(findings):
    return {subject: (finding["code"], finding["severity"]) for subject, finding in findings.items()}


def test_every_kind_of_source_is_kept_and_a_second_run_fetches_only_what_is_damaged(checkout, upstream):
    icu_url, icu_hash = upstream.add_file("icu.tar.gz", b"today's ICU")
    workspace = rule("icu", icu_url, "0" * 64) + rule("arm_compiler", f"{upstream.url}/arm.zip", "1" * 64)
    flow = checkout.archive_recipe("flow", {"WORKSPACE": workspace}, extra=BAZEL, run=["six"])
    checkout.add_edit(flow, "checksum", "WORKSPACE", "0{64}", icu_hash)
    _, eigen = upstream.add_repository("eigen.git", {"Core.h": "old"})
    submodules = {"third_party/eigen": ("../eigen.git", eigen), "third_party/off": ("../gone.git", "1" * 40)}
    torch = checkout.git_recipe("torch", {"setup.py": "old"}, submodules, run=["flow"])
    edit(torch / "git_source.ini", "commit =", "skip = third_party/off\ncommit =")
    checkout.add_edit(torch, "top", "setup.py", "old")
    checkout.add_edit(torch, "inner", "third_party/eigen/Core.h", "old")
    wheel = checkout.wheel_recipe("vision")

    preview = checkout.macgpu("sources", "--to", checkout.kept, "--dry-run").stdout
    assert preview.count("  missing  ") == 3 and not upstream.requests and not checkout.kept.exists()

    states, findings, report = checkout.sources(MACGPU_SOURCES=checkout.kept)
    used = [
        "flow: flow.tar.gz",
        "flow: @icu",
        "torch: repository",
        "torch: third_party/eigen",
        "vision: vision",
    ]
    assert states == {**dict.fromkeys(used, "fetched"), "flow: @arm_compiler": "unused"}
    assert (findings, report["edits"], report["environments"]) == ({}, 3, 2)
    icu = checkout.kept / "files" / icu_hash / "icu.tar.gz"
    assert icu.read_bytes() == b"today's ICU"
    assert (checkout.kept / "files" / sha256(wheel.read_bytes()) / wheel.name).exists()

    icu.write_bytes(b"today's")
    upstream.requests.clear()
    shown = checkout.macgpu("sources", "--to", checkout.kept).stdout
    assert upstream.requests == [("/icu.tar.gz", None)] and icu.read_bytes() == b"today's ICU"
    assert "1 fetched, 4 kept, 1 unused" in shown and "macgpu build --sources '" in shown


def test_one_run_reports_every_problem_and_copies_found_elsewhere_fix_them(checkout, upstream, tmp_path):
    dead_url, changed_url = f"{upstream.url}/dead.zip", upstream.add_file("changed.zip", b"repacked")[0]
    workspace = rule("dead", dead_url, sha256(b"dead")) + rule("changed", changed_url, sha256(b"changed"))
    workspace += 'load("@closure//:defs.bzl", "repositories")\nrepositories()\n'
    flow = checkout.archive_recipe("flow", {"WORKSPACE": workspace, "a.cc": "x x"}, extra=BAZEL, run=["late"])
    checkout.add_edit(flow, "needed", "a.cc", "y")
    checkout.add_edit(flow, "optional", "b.cc", "x", needed="no")
    checkout.add_edit(flow, "twice", "a.cc", "x", needed="no")
    checkout.add_edit(flow, "once", "a.cc", " ", count=2)
    make_package(tmp_path / "third-party/osx-64", "late", depends=["__osx >=11"])
    index_folder(tmp_path / "third-party")
    gone = upstream.add_repository("gone.git", {"a.h": "old"})
    live = upstream.add_repository("live.git", {"b.h": "old"})
    torch = checkout.git_recipe("torch", {}, {"gone": gone, "live": live})
    checkout.add_edit(torch, "in the gone one", "gone/a.h", "old")
    elsewhere = (upstream.folder / "gone.git").rename(tmp_path / "elsewhere.git")
    wheel = checkout.wheel_recipe("vision")
    official = wheel.read_bytes()
    wheel.write_bytes(official + b"!")

    states, findings, _ = checkout.sources(status=1)
    assert codes(findings) == {
        "flow: @dead": ("dead-link", "error"),
        "flow: @changed": ("wrong-hash", "error"),
        "flow: repositories()": ("unchecked", "warning"),
        "flow: the edit [needed]": ("edit-matches-nothing", "error"),
        "flow: the edit [optional]": ("edit-matches-nothing", "warning"),
        "flow: the edit [twice]": ("edit-count-differs", "error"),
        "flow: the edit [once]": ("edit-count-differs", "warning"),
        "flow-1.0-cuda100_0: the run environment": ("unsolvable", "error"),
        "torch: gone": ("dead-link", "error"),
        "torch: source edits": ("unchecked", "warning"),
        "vision: vision==1.0": ("wrong-hash", "error"),
    }
    assert all(finding["fix"] for finding in findings.values() if finding["severity"] == "error")
    assert f"{dead_url}: HTTP 404" in findings["flow: @dead"]["message"]
    assert all(sha256(data) in findings["flow: @changed"]["message"] for data in (b"repacked", b"changed"))
    assert f"insteadOf {gone[0]}" in findings["torch: gone"]["fix"]
    assert "__osx >=11" in findings["flow-1.0-cuda100_0: the run environment"]["message"]
    assert states["torch: live"] == "fetched"

    (checkout.kept / "dead (1).zip").write_bytes(b"dead")
    (checkout.kept / "changed.zip").write_bytes(b"not this one either")
    (checkout.kept / "download").write_bytes(official)
    git("clone", "--branch=main", elsewhere, checkout.kept / "my clone")
    states, findings, _ = checkout.sources(status=1)
    assert [name for name in states if states[name] == "found"] == [
        "flow: @dead",
        "torch: gone",
        "vision: vision",
    ]
    assert sha256(b"not this one either") in findings["flow: @changed"]["message"]
    assert not [subject for subject in findings if subject.startswith(("torch", "vision"))]
    assert (checkout.kept / "files" / sha256(official) / wheel.name).exists()
    assert (checkout.kept / "dead (1).zip").exists()


def test_a_moved_repository_is_followed_by_its_redirect_or_by_the_advice(checkout, upstream, tmp_path):
    checkout.git_recipe("torch", {})
    old, new = f"{upstream.url}/torch.git", f"{upstream.url}/new.git"
    (upstream.folder / "torch.git").rename(upstream.folder / "new.git")
    _, findings, _ = checkout.sources(status=1)
    assert codes(findings) == {
        "torch: repository": ("dead-link", "error"),
        "torch: submodules": ("unchecked", "warning"),
    }

    advice = findings["torch: repository"]["fix"].splitlines()[0].split(": git ")[1]
    settings = {"GIT_CONFIG_GLOBAL": str(tmp_path / "gitconfig")}
    git(*advice.replace("NEW_ADDRESS", new).split(), **settings)
    assert checkout.sources(**settings)[:2] == ({"torch: repository": "fetched"}, {})

    shutil.rmtree(checkout.kept)
    upstream.answers["/torch.git/info/refs"] = lambda request: reply(
        request, 301, Location=request.path.replace("torch", "new")
    )
    shown = checkout.macgpu("sources").stdout
    assert "[moved-repository]" in shown and f"{old} now leads to {new}" in shown and "1 fetched" in shown


@pytest.mark.parametrize("how, status", [(signal.SIGINT, 130), (signal.SIGKILL, -9)])
def test_an_interrupted_download_goes_on(checkout, upstream, how, status):
    data, release = os.urandom(1 << 20), threading.Event()
    url, digest = upstream.add_file("big.tar", data)
    checkout.recipe("big", top=f"source:\n  url: {url}\n  sha256: {digest}\n")

    def stall(request):
        reply(request, 200, data[: 1 << 19], Content_Length=len(data))
        release.wait()

    upstream.answers["/big.tar"], partial = stall, checkout.kept / "partial" / digest
    with subprocess.Popen(
        [*MACGPU, "sources", "--to", checkout.kept],
        cwd=checkout.project.root,
        env={**os.environ, **checkout.env},
        stderr=subprocess.PIPE,
        start_new_session=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as child:
        try:
            wait_for(lambda: partial.exists() and partial.stat().st_size == 1 << 19)
            os.killpg(child.pid, how)
            assert child.wait(30) == status and b"Traceback" not in child.stderr.read()
        finally:
            release.set()
    del upstream.answers["/big.tar"]
    assert checkout.sources()[0] == {"big: big.tar": "fetched"}
    assert upstream.requests[-1] == ("/big.tar", f"bytes={1 << 19}-")
    assert (checkout.kept / "files" / digest / "big.tar").read_bytes() == data


def test_what_cannot_be_read_or_checked_is_reported_beside_the_rest(checkout, upstream):
    url, digest = upstream.add_file("page.tar.gz", b"<html>")
    page = checkout.recipe("page", top=f"source:\n  url: {url}\n  sha256: {digest}\n")
    checkout.add_edit(page, "any", "a.cc", "x")
    ini = checkout.recipe("ini")
    (ini / "git_source.ini").write_text("[repository]\nurl = here\n")
    (ini / "source_edits.ini").write_text("[edit]\nfile = a\n")
    checkout.recipe("loose", top=f"source:\n  url: {url}\n  md5: {'0' * 32}\n")
    assert codes(checkout.sources(status=1)[1]) == {
        "page: page.tar.gz": ("unreadable-source", "error"),
        "page: source edits": ("unchecked", "warning"),
        "ini: git_source.ini": ("unreadable-source", "error"),
        "ini: source_edits.ini": ("unreadable-source", "error"),
        "loose: source": ("unchecked", "warning"),
    }


def test_with_no_network_each_source_of_the_real_recipes_is_named(tmp_path):
    require_user_namespaces()
    command = [*cut_off(), *MACGPU, "sources", "--json"]
    settings = {"MACGPU_CACHE": str(tmp_path), "CONDA_REMOTE_MAX_RETRIES": "0"}
    result = subprocess.run(command, cwd=REPOSITORY, env={**os.environ, **settings}, capture_output=True)
    report = json.loads(result.stdout)
    errors = [finding for finding in report["findings"] if finding["severity"] == "error"]
    assert result.returncode == 1 and {finding["code"] for finding in errors} == {"unreachable"}
    assert {(source["recipe"], source["kind"]) for source in report["sources"]} == {
        ("pytorch", "commit"),
        ("pytorch-1.7", "commit"),
        ("tensorflow", "archive"),
        ("tensorflow-1.1", "wheel"),
        ("torchvision", "wheel"),
        ("torchvision-0.8", "wheel"),
    }
    assert len(errors) == len(report["sources"]) + 1  # And conda-forge.
    for source, error in zip(report["sources"], errors, strict=False):
        assert source["address"] in error["subject"] + error["message"]


def test_the_conda_build_that_is_solved_is_the_one_that_prepare_mac_installs(checkout, tmp_path):
    assert f'"{CONDA_BUILD_ON_MAC[0]}"' in (REPOSITORY / "scripts/prepare-mac").read_text()
    (package,) = tmp_path.glob("third-party/osx-64/conda-build-*")
    package.unlink()
    make_package(package.parent, "conda-build", "26.3.0", depends=["__osx >=11"])
    index_folder(tmp_path / "third-party")
    checkout.recipe("plain")
    findings = checkout.sources(status=1)[1]
    assert codes(findings) == {"scripts/prepare-mac: conda-build": ("unsolvable", "error")}
