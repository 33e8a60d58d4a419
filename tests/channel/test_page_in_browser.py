"""The channel's page in Chromium, and its commands in a shell, exactly as the browser shows them."""

import json
import re
import shutil
from types import SimpleNamespace

import pytest

from macgpu.channel import add_extras
from macgpu.serving.tokens import TokenStore
from macgpu_doctor.pyz import pyz_bytes
from support.browser import chromium
from support.channels import run
from support.clients import BUNDLE_VARIABLES, Client, installed
from support.hosting import make_certificate, served, wait_for
from support.locks import add_lock
from support.lookalikes import make_lookalikes
from support.loopback import serve_folder
from support.owners import save_facts
from support.tools import tool

pytestmark = pytest.mark.slow

BUILD = "TensorFlow 1.12.0 (CUDA 10.1)"


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    folder = tmp_path_factory.mktemp("site")
    with chromium(folder / "profile") as browser:
        lookalikes = make_lookalikes(folder)
        channel = lookalikes.channel
        add_extras(channel, {"macgpu-doctor.pyz": pyz_bytes()})
        add_lock(channel, "a-lock-with-a-long-name-" + "x" * 60)
        run("yank", "macgpu-doctor-0.1.0-0", "--reason", "Long " + "x" * 200, channel=channel.root)
        token = TokenStore(channel).add("alice")
        with served(channel.root) as server:
            yield SimpleNamespace(
                browser=browser,
                server=server,
                token=token,
                lookalikes=lookalikes,
                root=channel.root,
                url=f"{server.origin}/t/{token}/macgpu/",
            )


def tick(browser, name):
    assert browser.texts(f"input[name={name}]"), "the box cannot be seen"
    browser.value(f"document.querySelector('input[name={name}]').click()")


def choose(browser, title):
    browser.value(
        f"Array.from(document.querySelectorAll('option')).find(each => each.text == {json.dumps(title)})"
        ".selected = true; document.dispatchEvent(new Event('change'))"
    )


@pytest.mark.parametrize(
    "form",
    ["http://{host}/t/{token}/macgpu/index.html?{token}#{token}", "http://alice:{token}@{host}/macgpu"],
)
def test_it_knows_its_address_and_shows_no_token(site, form):
    browser = site.browser
    browser.open(form.format(host=f"127.0.0.1:{site.server.port}", token=site.token))
    *lines, create = browser.texts("pre")
    assert lines == [
        f"python ~/Downloads/macgpu-doctor.pyz install {site.server.url}",
        f"conda config --set custom_channels.macgpu {site.server.origin}",
        "machine 127.0.0.1 login NAME password TOKEN",
    ]
    assert " -c macgpu -c conda-forge pytorch-cuda-mac=" in create
    assert site.token not in browser.value("document.documentElement.outerHTML")
    assert not browser.texts("#unencrypted, input[type=checkbox]")
    assert not browser.seen("Log.entryAdded") + browser.seen("Runtime.exceptionThrown")
    assert {event["type"] for event in browser.seen("Network.requestWillBeSent")} == {"Document"}


def test_every_link_works(site):
    site.browser.open(site.url)
    links = set(site.browser.value("Array.from(document.links, link => link.pathname)"))
    unlinked = set(site.lookalikes.channel.public_files()) - {link.partition("/macgpu/")[2] for link in links}
    assert not [path for path in unlinked if not re.search(r"\.json|index\.html|micromamba", path)]
    assert {site.server.ask(link).status for link in links} == {200}


@pytest.mark.parametrize("width", [320, 390, 780, 1040])
def test_the_gpus_and_the_reasons_can_be_read_without_scrolling_sideways(site, width):
    browser = site.browser
    browser.open(site.url, width)
    browser.value("document.querySelector('details').open = true")
    overflowing = (
        "Array.from(document.querySelectorAll('html, body *:not(select)'))"
        ".filter(each => each.scrollWidth > each.clientWidth + 1 && each.clientWidth"
        " || each.getBoundingClientRect().right > innerWidth).map(each => each.outerHTML.slice(0, 80))"
    )
    assert browser.value(overflowing) == []
    assert "yanked Long " + "x" * 200 in browser.texts("#packages .note")
    assert "runs on Kepler, Maxwell, Pascal" in browser.texts("#packages [data-label=GPUs]")


def luminance(color):
    red, green, blue = (int(number) / 255 for number in re.findall(r"\d+", color)[:3])
    return 0.2126 * red**2.2 + 0.7152 * green**2.2 + 0.0722 * blue**2.2


@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_it_follows_the_color_scheme_and_all_text_stands_out_from_its_background(site, scheme):
    site.browser.open(site.url, scheme=scheme)
    pairs = site.browser.value("""
        Array.from(document.querySelectorAll("body, body *:not(header):not(header > div)"), each => {
            let below = each;
            while (getComputedStyle(below).backgroundColor.startsWith("rgba")) below = below.parentElement;
            return [getComputedStyle(each).color, getComputedStyle(below).backgroundColor];
        })
    """)
    assert (luminance(pairs[0][1]) < 0.1) == (scheme == "dark")
    for pair in set(map(tuple, pairs)):
        darker, lighter = sorted(map(luminance, pair))
        assert (lighter + 0.05) / (darker + 0.05) >= 4.5, pair


@pytest.mark.parametrize(
    ("typed", "cards", "architectures"),
    [
        ("750m", ["GT 750M"], ["Kepler 3.0"]),
        ("NVIDIA GeForce GT 750M 2048 MB", ["GT 750M"], ["Kepler 3.0"]),
        ("gtx750", ["GTX 750", "GTX 750 Ti"], ["Maxwell 5.0"]),
        ("Quadro K5000 for Mac", ["Quadro K5000"], ["Kepler 3.0"]),
        ("GTX 1060 6GB", ["GTX 1060"], ["Pascal"]),
        ("Radeon", [], []),
    ],
)
def test_an_owner_finds_a_card_by_name(site, typed, cards, architectures):
    browser = site.browser
    browser.open(site.url, 390)
    browser.type("#card", typed)
    assert (browser.texts(".card"), browser.texts("#cards b")) == (cards, architectures)
    assert bool(browser.texts("#no-card")) == (not cards)
    assert all(BUILD in builds for builds in browser.texts("#cards [data-label=Builds]"))


def test_the_copy_button_takes_the_visible_command_and_nothing_else(site):
    browser = site.browser
    browser.open(site.url)
    browser.value("document.querySelector('#install button').click()")
    assert browser.texts("#install button") == ["Copied"]
    assert [browser.value("getSelection().toString()").strip()] == browser.texts("#install pre")


def test_plain_http_on_a_network_is_in_the_command_only_if_the_reader_accepts_it(site):
    browser = site.browser
    browser.open(site.url.replace("127.0.0.1", "conda.example.org"))  # Chromium maps this name to loopback.
    assert browser.texts("#unencrypted")
    (command,) = browser.texts("#install pre")
    assert "--plain-http" not in command
    tick(browser, "trusted")
    assert browser.texts("#install pre") == [f"{command} --plain-http"]


def new_owner(site, home, kind):
    client = site.lookalikes.furnish(Client(home, kind))
    for name in BUNDLE_VARIABLES:
        client.env.pop(name, None)
    return client


def assert_the_installer_accepts(client, command, typed=""):
    """Run the page's command on Python 2.7, up to the point where it has chosen an environment."""
    client.env["PATH"] = f"{tool('python-2.7', 'python').parent}:{client.env['PATH']}"
    facts = save_facts(client.home / "facts.json")
    result = client.shell(f"{command} --dry-run --json --facts {facts}", typed)
    assert json.loads(result.stdout)["environment"].startswith("pytorch-")


def assert_has_the_build(client, source):
    (prefix,) = client.home.glob("envs/tensorflow-*")
    records = installed(prefix)
    assert records["cudatoolkit-mac"]["version"].startswith("10.1")
    assert records["tensorflow-gpu-mac"]["url"].startswith(source)


@pytest.mark.parametrize("kind", ["conda-4.9", pytest.param("conda", marks=pytest.mark.optin)])
def test_its_lines_work_with_the_owners_own_certificate(site, tmp_path, kind):
    client, browser = new_owner(site, tmp_path, kind), site.browser
    (downloads := tmp_path / "Downloads").mkdir()
    with served(site.root, tls=make_certificate(downloads)) as server:
        with browser.accepting_certificates():
            browser.open(f"{server.origin}/t/{site.token}/macgpu/")
            browser.call("Browser.setDownloadBehavior", behavior="allow", downloadPath=str(downloads))
            browser.value("document.querySelector('.download').click()")
            wait_for((downloads / "macgpu-doctor.pyz").exists, 30)
        tick(browser, "certificate")
        assert_the_installer_accepts(client, *browser.texts("#install pre"), typed=f"{site.token}\n")
        choose(browser, BUILD)
        (entry,) = browser.texts("#netrc pre")
        (tmp_path / ".netrc").write_text(entry.replace("NAME", "alice").replace("TOKEN", site.token))
        (tmp_path / ".netrc").chmod(0o600)
        trust, connect, create = browser.texts("#conda li:not(#netrc) pre")
        client.shell(f"{trust}\n{connect}")
        client.shell(create)
        assert_has_the_build(client, server.url)


@pytest.mark.parametrize("kind", ["conda", pytest.param("conda-4.9", marks=pytest.mark.optin)])
def test_its_lines_work_from_a_copied_folder(site, tmp_path, kind):
    client, browser = new_owner(site, tmp_path / "home", kind), site.browser
    copy = shutil.copytree(site.root, tmp_path / "NO NAME" / "Al's Données")
    browser.open(f"{copy.as_uri()}/index.html")
    assert not browser.texts(".download")
    assert_the_installer_accepts(client, *browser.texts("#install pre"))
    choose(browser, BUILD)
    link, create = browser.texts("#conda pre")
    client.shell(f"{link}\n{create}")
    assert_has_the_build(client, "file:")


@pytest.mark.parametrize("kind", ["conda-4.9", pytest.param("conda", marks=pytest.mark.optin)])
def test_its_lines_work_from_a_server_at_any_other_address(site, tmp_path, kind):
    client, browser = new_owner(site, tmp_path / "home", kind), site.browser
    copy = shutil.copytree(site.root, tmp_path / "web" / "Al's GPU channel")
    with serve_folder(copy.parent) as host:
        browser.open(f"http://{host}/{copy.name}/")
        choose(browser, BUILD)
        (create,) = browser.texts("#conda li:not(#netrc) pre")
        client.shell(create)
    assert_has_the_build(client, f"http://{host}/")
