import json
import netrc
import re
import shutil
import stat
import subprocess
from dataclasses import asdict, replace
from html.parser import HTMLParser
from types import SimpleNamespace

import pytest
import yaml

from macgpu.audit.gpus import describe
from macgpu.channel import Entry, add_extras, open_channel
from macgpu.channel.page import render
from macgpu.channel.storage.catalog import Catalog
from macgpu.channel.storage.entries import Patch, SmokeResult
from macgpu.channel.storage.locks import Lock
from macgpu.checksums import checksums
from macgpu.formats.fatbin import Container
from macgpu.serving.tokens import TokenStore
from macgpu_doctor.tables.conda import FIRST_SOUND
from support.browser import chromium
from support.channels import index, run
from support.cli import macgpu
from support.clients import PROGRAMS, Client, installed
from support.hosting import doc_block, served
from support.lookalikes import make_lookalikes
from support.loopback import serve_folder
from support.packages import index_folder, make_package
from support.tools import tool

MARKUP = '</td><script>alert(1)</script><img src=x> $style & "é" \''
DOCTOR = {"macgpu-doctor.pyz": b""}
DASH = "\N{EN DASH}"


def entry(name="pytorch-cuda-mac", version="1.0.1", build="cuda100_0", number=0, depends=(), **facts):
    record = {"name": name, "version": version, "build": build, "build_number": number, "depends": depends}
    record |= {"size": facts.pop("size", 1234), "sha256": "", "md5": ""}
    return Entry.from_record(f"{name}-{version}-{build}.conda", "osx-64", record, **facts)


def stack(name="pytorch-cuda-mac", version="1.0.1", cuda="10.0", cudnn="7.4.2", python="3.6"):
    """A framework's build, and what it needs of the channel."""
    toolkit = f"cudatoolkit-mac {cuda}.*"
    depends = [f"python {python}.*", toolkit, f"cudnn-mac {cudnn}.*"]
    return [
        entry(name, version, f"{cuda}_{cudnn}_{python}", depends=depends, stack=cuda),
        entry("cudnn-mac", cudnn, cuda, depends=[toolkit], stack=cuda),
        entry("cudatoolkit-mac", cuda, stack=cuda),
    ]


def environment(stem, *specs, **keys):
    return {f"environments/{stem}.yml": json.dumps({"dependencies": specs, **keys}).encode()}


def html(entries, extras=None, **parts):
    catalog = Catalog(extras=dict.fromkeys(extras or {}, ""), **parts).with_entries(entries)
    return render(catalog, extras or {})


class Page(HTMLParser):
    """The tags of a rendered page, its text, and the cells of its table's rows."""

    def __init__(self, entries, extras=None, **parts):
        super().__init__()
        self.tags, self.text, self.rows, self._in_table = [], "", [], False
        self.feed(html(entries, extras, **parts))
        self.rows = [[" ".join(cell.split()) for cell in row] for row in self.rows if row]
        self.by_name = re.findall(r"conda create -n \S+ -c macgpu -c conda-forge (.*)", self.text)
        self.by_file = re.findall(r"conda env create -n (\S+) -f \S+/environments/(\S+)", self.text)

    def handle_starttag(self, tag, attributes):
        self.tags.append((tag, dict(attributes)))
        if tag == "tr":
            self.rows.append([])
        elif tag == "td":
            self.rows[-1].append("")
            self._in_table = True
        elif tag == "small":
            self.handle_data(" ")

    def handle_endtag(self, tag):
        self._in_table &= tag != "table"
        if tag in ("div", "label"):
            self.handle_data("\n")

    def handle_data(self, data):
        self.text += data
        if self._in_table:
            self.rows[-1][-1] += data


def test_each_package_has_its_facts():
    torch = replace(stack()[0], build="0", size=312_400_000, audit="warnings", tested_on_mac=True)
    doctor = entry("macgpu-doctor", "0.1", "0", size=999_999, yank_reason="It misreads a driver.")
    page = Page([torch, doctor, entry("pytorch", build="macgpu_0")])
    assert [" | ".join(row) for row in page.rows] == [
        f"macgpu-doctor 0.1 0 | {DASH} | 1.0 MB | {DASH} | passed | not run",
        "yanked It misreads a driver.",
        "pytorch 1.0.1 macgpu_0 | An alias, for add-ons of pytorch-cuda-mac"
        f" | 1.2 kB | {DASH} | passed | not run",
        f"pytorch-cuda-mac 1.0.1 0 | CUDA 10.0 cuDNN 7.4.2, Python 3.6 | 312.4 MB | {DASH} | warnings | ran",
    ]
    assert "2 to install, 1 yanked" in page.text
    assert f"conda {FIRST_SOUND} or later" in page.text


@pytest.mark.parametrize(
    ("cubins", "ptx", "cell"),
    [
        ([30, 35, 50, 52, 61], [], "runs Kepler, Maxwell, Pascal"),
        ([30, 35, 52], [35], "runs Kepler, Maxwell 5.2 slow first start Maxwell 5.0, Pascal"),
        ([20, 61], [], "runs Fermi, Pascal not on Kepler, Maxwell"),
        ([70], [], "runs on no GPU that High Sierra can drive"),
    ],
)
def test_the_gpu_column_names_families(cubins, ptx, cell):
    page = Page([entry(gpus=describe([Container(frozenset(cubins), frozenset(ptx))]))])
    assert page.rows[0][3] == cell
    assert "Pascal 6.1: GT 1030 to GTX 1080 Ti" in page.text


def test_it_shows_patches_smoke_results_and_what_was_pruned():
    passed = SmokeResult("GTX 1080", "10.13.6", "17G14042", "2026-01-02", True, "")
    failed = SmokeResult("GT 650M", "10.13.6", "17G65", "2026-01-03", False, "convolution")
    patches = [Patch("depends", "numpy", ("numpy <1.20",), "ABI"), Patch("constrains", "keras", (), "ABI")]
    results = (failed, passed, replace(passed, date="2026-02-02"))
    pruned = entry("z", yank_reason="Old", pruned=True)
    page = Page([entry(smoke_results=results).with_patches(patches), pruned])
    assert [row[0] for row in page.rows if len(row) == 1] == [
        "patched depends numpy <1.20; constrains drops keras ABI",
        "smoke failed GT 650M, macOS 10.13.6 (17G65), in the convolution check 2026-01-03",
        "smoke passed GTX 1080, macOS 10.13.6 (17G14042) 2026-02-02",
        "yanked and pruned Old",
    ]
    assert ("a", {"href": pruned.path}) not in page.tags


def test_the_newest_comes_first():
    order = [("1.12.0", 1), ("1.12.0", 0), ("1.12", 0), ("1.2", 0)]
    entries = [entry("a", version, str(number), number) for version, number in order]
    assert [row[0] for row in Page(entries[::-1]).rows] == [
        f"a {version} {number}" for version, number in order
    ]


def test_each_build_has_an_install_line_that_tells_it_from_those_that_share_its_toolkit():
    yanked, *rest = stack(version="0.4")
    entries = [
        *stack("tensorflow-gpu-mac", "1.12.0", "10.1", "7.5"),
        *stack("tensorflow-gpu-mac", "1.12.0"),
        *stack(version="1.7.1", cuda="10.1", cudnn="7.6.5", python="3.7"),
        *stack(version="1.7.1", cuda="10.1", cudnn="7.6.5", python="3.8"),
        *(replace(yanked, yank_reason="broken"), *rest),
        stack(version="0.3", cuda="8.0")[0],
    ]
    page = Page(entries)
    assert page.by_name == [
        "pytorch-cuda-mac=1.7.1 cudatoolkit-mac=10.1 cudnn-mac=7.6.5 python=3.7",
        "pytorch-cuda-mac=1.7.1 cudatoolkit-mac=10.1 cudnn-mac=7.6.5 python=3.8",
        "tensorflow-gpu-mac=1.12.0 cudatoolkit-mac=10.0",
        "tensorflow-gpu-mac=1.12.0 cudatoolkit-mac=10.1",
    ]
    names = re.findall(r"conda create -n (\S+)", page.text)
    assert len(set(names)) == 4 and names[-1] == "tensorflow-1.12.0-cuda10.1"
    assert re.findall(r"conda activate (\S+)", page.text) == re.findall(r"--name (\S+)", page.text) == names


def test_an_environment_file_gets_a_command_only_if_the_channel_has_builds_that_fit_it():
    alias = entry("pytorch", build="macgpu_0", depends=["pytorch-cuda-mac ==1.0.1"])
    entries = [*stack(), alias, *stack("tensorflow-gpu-mac", "1.12.0", "10.1", "7.5")]
    extras = {
        **environment("by-alias", "pytorch", "jupyter", name="course"),
        **environment("no-framework", "numpy", name="base"),
        **environment("other-cudnn", "pytorch-cuda-mac", "cudnn-mac=7.5"),
        **environment("other-python", "pytorch-cuda-mac", "python=3.7"),
        **environment("other-toolkit", "tensorflow-gpu-mac=1.12.0", "cudatoolkit-mac=10.0"),
        **environment("other-version", "pytorch-cuda-mac=1.7.1"),
        "environments/unreadable.yml": b"\xff",
    }
    page = Page(entries, extras)
    assert page.by_file == [("course", "by-alias.yml"), ("no-framework", "no-framework.yml")]
    assert "PyTorch 1.0.1 CUDA 10.0, cuDNN 7.4.2, Python 3.6 course" in page.text
    assert (
        "lacks the builds for other-cudnn.yml, other-python.yml, other-toolkit.yml, other-version.yml, "
        "unreadable.yml." in page.text
    )


def test_a_lock_takes_its_files_place_for_as_long_as_it_holds():
    ours = stack()
    frozen = [replace(entry(name, "3.6.15"), subdir="frozen/osx-64") for name in ("python", "ipykernel")]
    parts = {
        "frozen": {each.path: each for each in frozen},
        "locks": {"a": Lock("gpu", ("pytorch-cuda-mac",), tuple(each.path for each in (*frozen, *ours)))},
    }
    extras = environment("a", "pytorch-cuda-mac")
    page = Page(ours, extras, **parts)
    assert page.by_file == [("gpu", "a.lock.yml")]
    assert "a 5 packages, 6.2 kB" in page.text and "ipykernel 3.6.15" in page.text
    assert "conda install" not in page.text  # The lock has the kernel.

    rebuilt = replace(ours[0], filename="rebuilt.conda")
    page = Page([*ours, rebuilt, replace(ours[0], yank_reason="broken")], extras, **parts)
    assert page.by_file == [("a", "a.yml")]
    assert f"out of date {ours[0].filename} is yanked" in page.text


def test_it_follows_an_environment_file_in_the_change_that_brings_it(channel):
    for name in ("first", "second"):
        add_extras(open_channel(channel), environment("a", "base", name=name))
        assert f"env create -n {name} " in (channel / "index.html").read_text()


def test_without_the_doctor_the_framework_itself_names_the_gpu():
    assert "torch.cuda.get_device_name(0)" in Page(stack()).text
    assert "macgpu-doctor.pyz smoke" in Page(stack(), DOCTOR).text


def test_it_links_what_the_channel_has_and_nothing_outside():
    def links(page):
        return {tag[name] for _, tag in page.tags for name in ("href", "src") if name in tag} - {"data:,"}

    extras = DOCTOR | environment("a", "numpy")
    assert links(Page([entry()], extras)) == {entry().path, *extras}
    empty = Page([])
    assert not links(empty)
    assert "Nothing has been published yet" in empty.text
    assert "macgpu-doctor" not in empty.text and "activate" not in empty.text


def test_it_says_when_the_channel_holds_cudnn():
    assert "Keep it private" in Page([entry(holds_cudnn=True)]).text
    assert "Keep it private" not in Page([entry()]).text


def test_text_from_people_and_packages_stays_text():
    result = SmokeResult(MARKUP, MARKUP, MARKUP, MARKUP, False, MARKUP)
    marked = entry(stack=MARKUP, gpus=MARKUP, yank_reason=MARKUP, smoke_results=(result,))
    entries = [
        marked.with_patches([Patch("depends", "a", (MARKUP,), MARKUP)]),
        entry(build="1", stack="1; reboot"),
    ]
    page = Page(entries, environment("a", "pytorch-cuda-mac", name="a; reboot"))
    assert page.text.count(MARKUP) == 10
    assert page.text.count("reboot") == 1  # In the table, and in no command.
    assert [tag for tag, _ in page.tags if tag in ("script", "img")] == ["script"]


def test_it_uses_nothing_that_safari_11_lacks():
    style, script = (re.search(rf"<{tag}>(.*)</{tag}>", html([]), re.S)[1] for tag in ("style", "script"))
    assert not re.search(
        r"\bgap:|\binset:|:is\(|:where\(|:has\(|clamp\(|\bm(in|ax)\(|sticky|focus-visible", style
    )
    assert not re.search(r"=>|\?\.|\?\?|\b(let|const|class) |clipboard|replaceAll", script)


OTHERS = "machine other login o password p\n# Mine\ndefault login d password e\n"


@pytest.mark.parametrize(
    "before",
    [
        "machine host login alice password mistyped\n" + OTHERS,
        "machine HOST\r\n  login alice\r\n  password mistyped\r\n" + OTHERS,
        OTHERS.replace("default", "\nmachine host login a password mistyped\n" * 2 + "default").strip(),
    ],
    ids=["one line", "several lines", "twice"],
)
def test_the_token_step_replaces_the_hosts_entry_and_keeps_the_rest(tmp_path, before):
    lines = re.search(r"\(\n.*?\n\)", Page([]).text, re.S)[0].replace("HOST", "host")
    file = tmp_path / "my netrc"
    file.write_bytes(before.encode())

    def paste(typed):
        env = {"NETRC": str(file), "PATH": "/usr/bin:/bin"}
        return subprocess.run(["bash", "-c", lines], env=env, input=typed, capture_output=True).returncode

    assert paste(b"alice\n\n") != 0 and file.read_bytes() == before.encode()
    assert paste(b"alice\nright\n") == 0
    assert (tmp_path / "my netrc.previous").read_bytes() == before.encode()
    assert file.read_text().replace("\n\n", "\n") == "machine host login alice password right\n" + OTHERS
    assert netrc.netrc(file).authenticators("host")[2] == "right"
    assert {stat.S_IMODE(path.stat().st_mode) for path in tmp_path.iterdir()} == {0o600}


LOCKED = "pytorch-cuda-10.0"


def freeze_one(lookalikes):
    """The micromamba that is kept runs this machine's own."""
    folder = lookalikes.conda_forge / "osx-64"
    make_package(folder, "ipykernel")
    document = index(index_folder(folder.parent))
    files = {"bin/micromamba": f'#!/bin/sh\nexec "{tool(*PROGRAMS["micromamba"])}" "$@"\n'.encode()}
    package = make_package(folder, "micromamba", "2.5.0", files=files, suffix=".tar.bz2")
    record = {"name": "micromamba", "version": "2.5.0", "build": "0", "build_number": 0, "subdir": "osx-64"}
    document["packages"][package.name] = {**record, "depends": [], **asdict(checksums(package))}
    (folder / "repodata.json").write_text(json.dumps(document))
    root = lookalikes.channel.root
    macgpu("freeze", f"{LOCKED}.yml", "--channel", root, env={"MACGPU_CONDA_FORGE": folder.parent})


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    folder = tmp_path_factory.mktemp("site")
    with chromium(folder / "profile") as browser:
        lookalikes = make_lookalikes(folder)
        freeze_one(lookalikes)
        run("yank", "macgpu-doctor-0.1.0-0", "--reason", "Long " + "x" * 200, channel=lookalikes.channel.root)
        token = TokenStore(lookalikes.channel).add("alice")
        with served(lookalikes.channel.root) as server:
            yield SimpleNamespace(
                browser=browser,
                server=server,
                token=token,
                lookalikes=lookalikes,
                root=lookalikes.channel.root,
                url=f"{server.origin}/t/{token}/macgpu/",
            )


def choose(browser, words):
    labels = "Array.from(document.querySelectorAll('label'))"
    browser.value(f"{labels}.find(label => label.innerText.includes({json.dumps(words)})).click()")


@pytest.mark.slow
@pytest.mark.parametrize(
    "form",
    ["http://{host}/t/{token}/macgpu/index.html?{token}#{token}", "http://alice:{token}@{host}/macgpu"],
)
def test_in_a_browser_it_knows_its_address_and_shows_no_token(site, form):
    browser = site.browser
    browser.open(form.format(host=f"127.0.0.1:{site.server.port}", token=site.token))
    assert browser.texts("#configuration") == [
        f"conda config --set custom_channels.macgpu {site.server.origin}"
    ]
    assert set(browser.texts(".address")) == {site.server.url}
    assert site.token not in browser.value("document.documentElement.outerHTML")
    assert not browser.texts("#unencrypted")
    assert not browser.seen("Log.entryAdded") + browser.seen("Runtime.exceptionThrown")
    assert {event["type"] for event in browser.seen("Network.requestWillBeSent")} == {"Document"}


@pytest.mark.slow
def test_every_link_works(site):
    site.browser.open(site.url)
    links = set(site.browser.value("Array.from(document.links, link => link.pathname)"))
    unlinked = set(site.lookalikes.channel.public_files()) - {link.partition("/macgpu/")[2] for link in links}
    assert not [path for path in unlinked if not re.search(r"\.json|index\.html|micromamba", path)]
    assert {site.server.ask(link).status for link in links} == {200}


@pytest.mark.slow
@pytest.mark.parametrize("width", [375, 1040])
def test_it_is_styled_and_fits_the_window(site, width):
    site.browser.open(site.url, width)
    assert site.browser.value("getComputedStyle(document.querySelector('pre')).whiteSpace") == "pre-wrap"
    assert site.browser.value("document.documentElement.scrollWidth") == width


@pytest.mark.slow
def test_the_copy_button_takes_the_lines_and_not_itself(site):
    browser = site.browser
    browser.open(site.url)
    browser.value("document.querySelector('#sign-in button').click()")
    assert browser.texts("#sign-in button") == ["Copied"]
    assert [browser.value("getSelection().toString()").strip()] == browser.texts("#sign-in pre")


@pytest.mark.slow
def test_off_loopback_it_warns_of_plain_http_and_has_the_lines_of_the_docs(site):
    site.browser.open(site.url.replace("127.0.0.1", "conda.example.org"))
    assert site.browser.texts("#unencrypted")
    lines = "\n".join([*site.browser.texts("#configuration"), *site.browser.texts("#sign-in pre")]) + "\n"
    lines = lines.replace(f"http://conda.example.org:{site.server.port}", "https://conda.example.org")
    assert lines == doc_block("use.md", "conda config")


@pytest.mark.slow
def test_it_shows_the_lines_of_one_choice_at_a_time(site):
    browser = site.browser
    browser.open(site.url)
    assert not browser.texts(".miniforge")
    assert "cudatoolkit-mac=10.0" in browser.texts(".by-name pre")[0]
    choose(browser, "from the internet")
    assert "Miniforge3-" in browser.texts(".miniforge")[0]
    for name in browser.texts(".choices code"):
        choose(browser, name)
        lines = browser.texts("#install pre, #try pre, #kernel pre")
        assert len(lines) == 4 and all(f" {name}" in line for line in lines)
        assert " cudatoolkit-mac=" in lines[1]


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["conda", "conda-4.9", "micromamba"])
def test_its_very_lines_take_an_owner_all_the_way(site, tmp_path, kind):
    client, browser = site.lookalikes.furnish(Client(tmp_path, kind)), site.browser
    browser.open(site.url)
    (sign_in,), (check,) = browser.texts("#sign-in pre"), browser.texts("#doctor pre")
    client.env["PATH"] += f":{tool('conda-build', 'python').parent}"
    client.shell(sign_in, typed="alice\nmistyped\n")
    assert client.shell(check, check=False).returncode != 0
    assert site.token not in client.shell(sign_in, typed=f"alice\n{site.token}\n").stdout
    assert client.shell(check).stdout == "the doctor ran\n"

    choose(browser, "micromamba" if kind == "micromamba" else "I have conda")
    choose(browser, LOCKED)
    *getting, configure = browser.texts("#connect pre")
    start = getting[0] if getting else f'eval "$({client.program} shell.bash hook)"'
    client.shell(configure)
    (settings,) = (*tmp_path.glob(".condarc"), *tmp_path.glob(".conda/condarc.d/*"))
    assert yaml.safe_load(settings.read_text()) == {"custom_channels": {"macgpu": site.server.origin}}
    # micromamba searches every channel that has a mirror, asked for or not.
    mirrors = (tmp_path / ".mambarc").rename(tmp_path / "mirrors")
    client.shell("\n".join([start, *browser.texts(".by-lock pre")]))
    mirrors.rename(tmp_path / ".mambarc")
    (prefix,) = tmp_path.glob(f"**/envs/{LOCKED}")
    locked = site.lookalikes.channel.catalog().locks[LOCKED].packages
    assert {record["url"] for record in installed(prefix).values()} == {
        f"{site.server.url}/{path}" for path in locked
    }

    with (prefix / "bin/python").open("a") as python:
        python.write('echo "$*" >> ~/asked\n')
    client.shell("\n".join([start, *browser.texts("#try pre, #kernel pre")]))
    asked = (tmp_path / "asked").read_text().splitlines()
    assert asked[0] == f"{tmp_path}/macgpu-doctor.pyz smoke"
    assert asked[-1] == f"-m ipykernel install --user --name {LOCKED}"
    assert installed(prefix).keys() - {path.split("/")[-1].rsplit("-", 2)[0] for path in locked} == {
        "ipykernel"
    }

    choose(browser, "tensorflow-cuda-10.1")
    client.shell("\n".join([start, *browser.texts(".by-file pre")]))
    assert installed(prefix.with_name("tensorflow-cuda-10.1"))["cudatoolkit-mac"]["version"] == "10.1"


@pytest.mark.slow
@pytest.mark.parametrize(
    ("kind", "scheme"), [pytest.param("conda", "http", marks=pytest.mark.optin), ("conda-4.9", "file")]
)
def test_its_lines_work_from_a_copy_at_any_other_address(site, tmp_path, kind, scheme):
    client, browser = site.lookalikes.furnish(Client(tmp_path / "home", kind)), site.browser
    copy = shutil.copytree(site.root, tmp_path / "web" / "Al's GPU channel")
    with serve_folder(copy.parent) as host:
        browser.open(f"http://{host}/{copy.name}/" if scheme == "http" else f"{copy.as_uri()}/index.html")
        assert bool(browser.texts("#sign-in")) == (scheme == "http")
        client.shell(*browser.texts("#connect pre"))
        for name, way in ((LOCKED, "lock"), ("tensorflow-cuda-8.0", "name"), ("pytorch-1.7", "file")):
            choose(browser, name)
            client.shell(*browser.texts(f".by-{way} pre"))
            assert installed(client.home / "envs" / name)["cudatoolkit-mac"]["url"].startswith(scheme)
