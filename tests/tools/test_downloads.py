"""Solves, tool installs and plain downloads, against a mirror on loopback that misbehaves."""

import json
import os
import ssl
import subprocess
import threading
import time
from pathlib import Path

import pytest
import requests

from macgpu.errors import MacgpuError
from macgpu.tools.environments import ensure_environment
from macgpu.tools.network import conda_network
from macgpu.tools.solver import Limits, solve_for_high_sierra
from support.clients import BUNDLE_VARIABLES, PERSONAL
from support.hosting import free_port, make_certificate
from support.loopback import proxy_to, serve_folder
from support.packages import index_folder, make_package, stub_channel

pytestmark = pytest.mark.slow

INDEX = "/noarch/repodata.json"


@pytest.fixture(scope="module")
def forge(tmp_path_factory):
    folder = tmp_path_factory.mktemp("a forge")
    make_package(folder / "noarch", "tool", subdir="noarch", files={"bin/tool": os.urandom(20_000)})
    make_package(folder / "osx-64", "app", depends=["lib"], license="MIT")
    make_package(folder / "osx-64", "lib", "3", depends=["__osx >=11"])
    make_package(folder / "osx-64", "lib", "2", "new", build_number=1)
    make_package(folder / "osx-64", "lib", "2", "old")
    return index_folder(folder)


@pytest.fixture(scope="module")
def certificate(tmp_path_factory):
    return make_certificate(tmp_path_factory.mktemp("tls"))


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    for name in [name for name in os.environ if name.startswith(PERSONAL + BUNDLE_VARIABLES)]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("MACGPU_CACHE", str(tmp_path / "cache"))
    return tmp_path


def configure(home, **settings):
    (home / ".condarc").write_text(json.dumps(settings))


def files(solution):
    return sorted(record["fn"] for record in solution.records)


def solves(url, **options):
    (solution,) = solve_for_high_sierra([url], [["app"]], **options)
    return files(solution) == ["app-1.0-0.conda", "lib-2-new.conda"]


def downloads(url):
    return "tool" in conda_network().session().get(url + INDEX).text


def installs(url, monkeypatch):
    monkeypatch.setenv("MACGPU_CONDA_FORGE", url)
    return (ensure_environment("tool", ["tool"]) / "bin/tool").stat().st_size == 20_000


def test_each_list_of_specs_gets_the_channels_records_or_a_reason(forge):
    good, too_new, malformed, loose = solve_for_high_sierra(
        [forge], [["app"], ["lib >=3"], ["a >=>"], ["lib 2"]]
    )
    assert (files(good), good.failure) == (["app-1.0-0.conda", "lib-2-new.conda"], "")
    listed = json.loads((forge / "osx-64/repodata.json").read_text())["packages.conda"]["app-1.0-0.conda"]
    (record,) = (record for record in good.records if record["name"] == "app")
    assert listed.items() <= record.items()
    assert record["url"] == (forge / "osx-64/app-1.0-0.conda").as_uri()
    assert "__osx >=11" in too_new.failure and malformed.failure and not too_new.records
    assert files(loose) == ["lib-2-new.conda"]


def test_a_barred_build_gives_way_under_strict_priority(forge, tmp_path):
    later = stub_channel(tmp_path / "later", {"lib": "2.5"})
    other, none = solve_for_high_sierra([forge, later], [["app"], ["lib 2 new"]], Limits(["lib-2-new"]))
    assert files(other) == ["app-1.0-0.conda", "lib-2-old.conda"]
    assert "lib" in none.failure


def test_what_a_withdrawn_package_needs_does_not_narrow_a_solve_that_does_without_it(forge):
    gone = {"name": "gone", "version": "1", "build": "0", "build_number": 0, "depends": ["lib >=3"]}
    gone |= {"subdir": "osx-64", "fn": "gone-1-0.conda", "url": "file:///frozen/osx-64/gone-1-0.conda"}
    assert solves(forge, limits=Limits(spare=[gone]))


def test_a_login_from_netrc_and_a_server_that_fails_once(forge, home, monkeypatch):
    failed = set()

    def fail_once(request):
        if request.path.endswith((INDEX, ".conda")) and request.path not in failed:
            failed.add(request.path)
            request.send_error(503)
            return True

    (home / ".netrc").write_text("machine 127.0.0.1 login me password hunter2\n")
    with serve_folder(forge, "me:hunter2", meddle=fail_once) as server:
        assert installs(f"http://{server}", monkeypatch)
        assert len(failed) == 2
        failed.clear()
        assert downloads(f"http://{server}")


def test_a_login_in_the_url_reaches_no_command_line_and_no_message(forge, monkeypatch):
    commands, run = [], subprocess.run
    monkeypatch.setattr(subprocess, "run", lambda words, **rest: commands.append(words) or run(words, **rest))
    with serve_folder(forge, "me:hunter2") as server:
        with pytest.raises(MacgpuError, match="401") as caught:
            installs(f"http://me:hunter3@{server}/t/hunter4", monkeypatch)
        assert installs(f"http://me:hunter2@{server}", monkeypatch)
    assert len(commands) == 2
    assert "hunter" not in f"{commands} {caught.value.report()}"


@pytest.mark.parametrize("slow", [INDEX, ".conda"])
@pytest.mark.parametrize("stalls", [False, True])
def test_the_timeout_is_for_silence_and_not_for_a_slow_download(forge, home, monkeypatch, slow, stalls):
    configure(home, remote_read_timeout_secs=1 if stalls else 3)
    over = threading.Event()

    def trickle(request):
        if request.path.endswith(slow):
            data = Path(request.translate_path(request.path)).read_bytes()
            request.wfile.write(b"HTTP/1.0 200 OK\r\nContent-Length: %d\r\n\r\n" % len(data))
            for start in range(0, len(data), step := len(data) // 40):
                request.wfile.write(data[start : start + step])
                if stalls:
                    return over.wait()
                time.sleep(0.1)
            return True

    with serve_folder(forge, meddle=trickle) as server:
        try:
            if stalls:
                with pytest.raises(MacgpuError, match="sent nothing for 1 s"):
                    installs(f"http://{server}", monkeypatch)
            else:
                assert installs(f"http://{server}", monkeypatch)
        finally:
            over.set()


def test_condas_proxy_outranks_the_environments_and_a_host_can_be_exempt(forge, home, monkeypatch):
    nowhere = f"http://127.0.0.1:{free_port()}"
    monkeypatch.setenv("http_proxy", nowhere)
    for name in ("no_proxy", "NO_PROXY"):
        monkeypatch.delenv(name, raising=False)
    with serve_folder(forge) as server:
        configure(home, proxy_servers={"http": nowhere, "http://127.0.0.1": ""})
        assert solves(f"http://{server}") and downloads(f"http://{server}")

    def by_proxy(request):
        request.path = request.path.removeprefix(nowhere)

    with (
        serve_folder(forge, meddle=by_proxy) as server,
        proxy_to(int(server.partition(":")[2]), login="me:hunter2") as proxy,
    ):
        configure(home, proxy_servers={"http": f"http://me:hunter2@{proxy}"})
        assert solves(nowhere) and downloads(nowhere)


def test_certificates_are_checked_as_condas_settings_say(certificate, forge, home):
    tls = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    tls.load_cert_chain(*certificate)
    with serve_folder(forge, tls=tls) as server:
        url = f"https://{server}"
        configure(home, remote_max_retries=0)
        with pytest.raises(MacgpuError, match="certificate") as caught:
            solves(url)
        assert "ssl_verify" in caught.value.fix
        with pytest.raises(requests.exceptions.SSLError):
            downloads(url)
        configure(home, ssl_verify=str(certificate[0]))
        assert solves(url) and downloads(url)
        configure(home, ssl_verify=False)
        assert solves(url)


def test_a_bucket_that_answers_403_for_what_it_lacks(forge):
    def forbid(request):
        if not os.path.exists(request.translate_path(request.path)):
            request.send_error(403)
            return True

    with serve_folder(forge, meddle=forbid) as server:
        assert solves(f"http://{server}")


def test_with_the_mirror_down_a_cached_index_serves_those_who_ask_for_it(forge, home):
    configure(home, remote_max_retries=0)
    notices = []
    with pytest.raises(MacgpuError, match="Connection refused"):
        solves(f"http://127.0.0.1:{free_port()}", on_stale=notices.append)
    with serve_folder(forge) as server:
        assert solves(f"http://{server}", on_stale=notices.append)
    assert not notices
    with pytest.raises(MacgpuError, match="Connection refused"):
        solves(f"http://{server}")
    assert solves(f"http://{server}", on_stale=notices.append)
    assert len(notices) == 1 and "may be out of date" in notices[0]


def test_a_setting_that_is_no_number_is_named(home):
    configure(home, remote_max_retries="many")
    with pytest.raises(MacgpuError, match="`remote_max_retries` is not a number"):
        conda_network()
