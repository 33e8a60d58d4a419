"""What the channel's page says. test_page_in_browser.py has its script, its style and its commands."""

import json
import re
from dataclasses import replace
from html.parser import HTMLParser

import pytest

from macgpu.audit.gpus import describe
from macgpu.channel import Entry, add_extras, open_channel
from macgpu.channel.page import render
from macgpu.channel.storage.catalog import Catalog
from macgpu.channel.storage.entries import Patch, SmokeResult
from macgpu.channel.storage.locks import Lock
from macgpu.formats.fatbin import Container
from macgpu_doctor.pyz import pyz_bytes
from macgpu_doctor.tables.gpus import NAMES
from support.channels import findings

MARKUP = '</td><script>alert(1)</script><img src=x> {{ 7 * 7 }} & "é" \''
DOCTOR = {"macgpu-doctor.pyz": pyz_bytes()}


def gpus(*cubins, ptx=()):
    return describe([Container(frozenset(cubins), frozenset(ptx))])


ALL, PASCAL = gpus(30, 35, 50, 52, 61), gpus(61)


def entry(name="pytorch-cuda-mac", version="1.0.1", build="cuda100_0", number=0, depends=(), **facts):
    record = {"name": name, "version": version, "build": build, "build_number": number, "depends": depends}
    record |= {"size": facts.pop("size", 1234), "sha256": "", "md5": "", **facts.pop("record", {})}
    return Entry.from_record(f"{name}-{version}-{build}.conda", "osx-64", record, **facts)


def stack(name="pytorch-cuda-mac", version="1.0.1", cuda="10.0", cudnn="7.4.2", python="3.6", **facts):
    """A framework's build, the full cuDNN and the empty toolkit."""
    toolkit = f"cudatoolkit-mac {cuda}.*"
    depends = [f"python {python}.*", toolkit, f"cudnn-mac {cudnn}.*"]
    return [
        entry(name, version, f"{cuda}_{cudnn}_{python}", depends=depends, stack=cuda, **facts),
        entry("cudnn-mac", cudnn, cuda, depends=[toolkit], stack=cuda),
        entry("cudatoolkit-mac", cuda, stack=cuda),
    ]


def yanked(entry):
    return replace(entry, yank_reason="Broken")


def environment(stem, *specs):
    return {f"environments/{stem}.yml": json.dumps({"dependencies": specs}).encode()}


def html(entries, extras=None, **parts):
    catalog = Catalog(extras=dict.fromkeys(extras or {}, ""), **parts).with_entries(entries)
    return render(catalog, extras or {})


class Page(HTMLParser):
    """The tags of a rendered page, its text, its commands, and the rows of each section's table."""

    def __init__(self, entries, extras=None, **parts):
        super().__init__()
        self.tags, self.text, self._tables, self._in_table = [], "", {}, False
        self.feed(html(entries, extras, **parts))
        self.commands = re.findall(r"(?m)^(?:python|conda|machine) .*", self.text)
        self.by_name = re.findall(r"conda create -n (\S+) -c macgpu -c conda-forge (.*)", self.text)

    def rows(self, section="packages"):
        return [[" ".join(cell.split()) for cell in row] for row in self._tables[section] if row]

    def notes(self, section="packages"):
        return [row[0] for row in self.rows(section) if len(row) == 1]

    def names(self):
        return [row[0] for row in self.rows() if len(row) > 1]

    def handle_starttag(self, tag, attributes):
        self.tags.append((tag, dict(attributes)))
        if tag == "section":
            self._rows = self._tables[dict(attributes)["id"]] = []
        elif tag == "tr":
            self._rows.append([])
        elif tag == "td":
            self._rows[-1].append("")
            self._in_table = True
        elif tag in ("small", "div"):
            self.handle_data("\n")

    def handle_endtag(self, tag):
        self._in_table &= tag != "table"

    def handle_data(self, data):
        self.text += data * (self.cdata_elem is None)  # The style and the script are not text.
        if self._in_table:
            self._rows[-1][-1] += data


def test_it_leads_with_the_download_and_one_command_and_then_has_three_conda_lines():
    page = Page(stack(), DOCTOR)
    assert next(attributes for tag, attributes in page.tags if tag == "a")["href"] == "macgpu-doctor.pyz"
    assert [command.partition(" --cert")[0] for command in page.commands if "ssl_verify" not in command] == [
        "python ~/Downloads/macgpu-doctor.pyz install https://HOST/macgpu",
        "conda config --set custom_channels.macgpu https://HOST",
        "machine HOST login NAME password TOKEN",
        "conda create -n pytorch-1.0.1-cuda-10.0 -c macgpu -c conda-forge pytorch-cuda-mac=1.0.1 "
        "cudatoolkit-mac=10.0",
    ]


@pytest.mark.parametrize(
    "extras", [{}, {"macgpu-doctor.pyz": b"PK macgpu_doctor/cli.py"}], ids=["none", "0.1"]
)
def test_without_a_doctor_that_can_install_it_offers_only_conda(extras):
    page = Page(stack(), extras)
    assert "macgpu-doctor.pyz" not in page.text and "macgpu build" in page.text and page.by_name


def test_each_package_has_its_facts():
    torch, *runtime = stack(size=312_400_000, audit="warnings", tested_on_mac=True, gpus=ALL)
    doctor = entry("macgpu-doctor", "0.1", "0", yank_reason="It misreads a driver.")
    page = Page([torch, *runtime, doctor, entry("pytorch", build="macgpu_0")])
    assert [" | ".join(row) for row in page.rows()[2:]] == [
        "macgpu-doctor 0.1 0 |  |  | 1.2 kB | passed | not run",
        "yanked It misreads a driver.",
        "pytorch 1.0.1 macgpu_0 | Add-ons An alias of pytorch-cuda-mac |  | 1.2 kB | passed | not run",
        "pytorch-cuda-mac 1.0.1 10.0_7.4.2_3.6 | CUDA 10.0, cuDNN 7.4.2, Python 3.6"
        " | runs on Kepler, Maxwell, Pascal | 312.4 MB | warnings | ran",
    ]
    assert "4 to install, 1 yanked." in page.text


@pytest.mark.parametrize(
    ("description", "cell"),
    [
        (gpus(30, 35, 52, ptx=[35]), "runs on Kepler, Maxwell 5.2 slow first start on Maxwell 5.0, Pascal"),
        (gpus(20, 61), "runs on Fermi, Pascal not on Kepler, Maxwell"),
        (gpus(70), "not on Kepler, Maxwell, Pascal"),
    ],
)
def test_the_gpu_column_names_architectures(description, cell):
    assert Page([entry(gpus=description)]).rows()[0][2] == cell


def test_a_package_that_can_no_longer_be_installed_is_marked_and_not_counted():
    torch, *runtime = stack()
    alias = entry("pytorch", build="macgpu_0", depends=["pytorch-cuda-mac ==1.0.1", "numpy"])
    add_on = entry("add-on", depends=["pytorch"])
    assert "5 to install." in Page([torch, *runtime, alias, add_on]).text
    page = Page([yanked(torch), *runtime, alias, add_on])
    assert "2 to install, 1 yanked, 2 that cannot be installed." in page.text
    assert re.findall(r"cannot be installed This package needs (.*), and", "\n".join(page.notes())) == [
        "pytorch",
        "pytorch-cuda-mac ==1.0.1",
    ]


@pytest.mark.parametrize("other", [{"python": "3.7"}, {"cuda": "10.1"}])
def test_a_build_for_another_stack_does_not_make_a_package_installable(other):
    torch, *runtime = stack()
    vision = entry("torchvision-cuda-mac", depends=["python 3.6.*", "pytorch-cuda-mac"], stack="10.0")
    assert "cannot be installed" not in Page([torch, *runtime, *stack(**other), vision]).text
    assert "1 that cannot be installed" in Page([yanked(torch), *runtime, *stack(**other), vision]).text


def test_a_framework_whose_toolkit_is_yanked_has_no_install_line_and_runs_on_no_card():
    torch, cudnn, toolkit = stack(gpus=ALL)
    page = Page([torch, cudnn, yanked(toolkit)], environment("a", "pytorch-cuda-mac"))
    assert "0 to install, 1 yanked, 2 that cannot be installed." in page.text
    assert not page.by_name and "PyTorch 1.0.1" not in page.text


def test_it_shows_patches_smoke_results_and_what_was_pruned():
    passed = SmokeResult("GTX 1080", "10.13.6", "17G14042", "2026-01-02", True, "")
    failed = SmokeResult("GT 650M", "10.13.6", "17G65", "2026-01-03", False, "convolution")
    patches = [Patch("depends", "numpy", ("numpy <1.20",), "ABI"), Patch("constrains", "keras", (), "ABI")]
    results = (failed, passed, replace(passed, date="2026-02-02"))
    pruned = entry("z", yank_reason="Old", pruned=True)
    page = Page([entry(smoke_results=results).with_patches(patches), pruned])
    assert page.notes() == [
        "patched depends numpy <1.20; constrains drops keras ABI",
        "smoke test failed GT 650M, macOS 10.13.6 (17G65), in the convolution check, on 2026-01-03",
        "smoke test passed GTX 1080, macOS 10.13.6 (17G14042), on 2026-02-02",
        "yanked and pruned Old",
    ]
    assert ("a", {"href": pruned.path}) not in page.tags


def test_among_builds_for_the_same_gpus_the_newest_comes_first():
    order = [("1.12.0", 1), ("1.12.0", 0), ("1.12", 0), ("1.2", 0)]
    entries = [entry("a", version, str(number), number) for version, number in order]
    assert Page(entries[::-1]).names() == [f"a {version} {number}" for version, number in order]


def test_every_list_has_the_widest_build_first_and_names_the_cards_that_the_others_leave_out():
    wide, *runtime = stack(gpus=ALL)
    narrow = stack(version="1.7.1", gpus=PASCAL)[0]
    extras = environment("a-new", "pytorch-cuda-mac=1.7.1") | environment("b-old", "pytorch-cuda-mac=1.0.1")
    page = Page([wide, narrow, *runtime], extras)
    assert [name.split()[1] for name in page.names()[2:]] == ["1.0.1", "1.7.1"]
    assert [name.split("-")[1] for name, _ in page.by_name] == ["1.0.1", "1.7.1"]
    assert [(row[0].split()[0], row[2]) for row in page.rows("environments")] == [
        ("b-old", "runs on Kepler, Maxwell, Pascal"),
        ("a-new", "runs on Pascal not on Kepler, Maxwell"),
    ]
    assert page.text.count("GT 650M ... GTX 980 Ti") == 2  # Under the package, and under its conda line.
    assert "leaves out" not in Page([yanked(wide), narrow, *runtime]).text


def test_each_card_is_listed_by_name_with_the_builds_that_run_on_it():
    page = Page([*stack(gpus=ALL), stack(version="1.7.1", gpus=PASCAL)[0]])

    def found(card):
        return [(title, builds) for title, cards, builds in page.rows("gpus") if f"{card} " in f"{cards} "]

    assert found("GT 750M") == [("Kepler 3.0", "PyTorch 1.0.1 (CUDA 10.0)")]
    assert found("GTX 750 Ti") == [("Maxwell 5.0", "PyTorch 1.0.1 (CUDA 10.0)")]
    assert found("GTX 1060") == [("Pascal", "PyTorch 1.0.1 (CUDA 10.0) PyTorch 1.7.1 (CUDA 10.0)")]
    assert [title for title, _ in found("GT 730")] == ["Fermi", "Kepler 3.5"]
    assert "too old" in found("GT 330M")[0][1] and "no driver" in found("RTX 2080")[0][1]
    assert all(found(re.sub(r"GeForce | \dGB", "", name)) for name in NAMES.values())


def test_each_build_has_an_install_line_that_tells_it_from_those_that_share_its_toolkit():
    withdrawn, *rest = stack(version="0.4")
    entries = [
        *stack("tensorflow-gpu-mac", "1.12.0", "10.1", "7.5"),
        *stack("tensorflow-gpu-mac", "1.12.0"),
        *stack(version="1.7.1", cuda="10.1", cudnn="7.6.5", python="3.7"),
        *stack(version="1.7.1", cuda="10.1", cudnn="7.6.5", python="3.8"),
        *(yanked(withdrawn), *rest),
        stack(version="0.3", cuda="8.0")[0],
    ]
    lines = dict(Page(entries).by_name)
    assert list(lines.values()) == [
        "pytorch-cuda-mac=1.7.1 cudatoolkit-mac=10.1 cudnn-mac=7.6.5 python=3.7",
        "pytorch-cuda-mac=1.7.1 cudatoolkit-mac=10.1 cudnn-mac=7.6.5 python=3.8",
        "tensorflow-gpu-mac=1.12.0 cudatoolkit-mac=10.0",
        "tensorflow-gpu-mac=1.12.0 cudatoolkit-mac=10.1",
    ]


def test_where_a_later_build_number_has_fewer_gpus_each_install_line_names_its_build():
    wide, *runtime = stack(gpus=ALL)
    narrow = entry(build="pascal_1", number=1, depends=wide.depends, stack="10.0", gpus=PASCAL)
    assert [specs.split()[0] for _, specs in Page([wide, narrow, *runtime]).by_name] == [
        f"pytorch-cuda-mac=1.0.1={wide.build}",
        "pytorch-cuda-mac=1.0.1=pascal_1",
    ]


def test_it_asks_for_conda_only_if_the_channel_has_no_micromamba():
    assert "You need conda 4.9 or later" in Page([], DOCTOR).text
    assert "You need conda" not in Page([], DOCTOR, micromamba="frozen/osx-64/micromamba-2.5.0-0.conda").text


def test_an_environment_file_is_listed_only_if_the_channel_has_builds_that_fit_it():
    alias = entry("pytorch", build="macgpu_0", depends=["pytorch-cuda-mac ==1.0.1"])
    entries = [*stack(), alias, *stack("tensorflow-gpu-mac", "1.12.0", "10.1", "7.5")]
    extras = {
        **environment("by-alias", "pytorch", "jupyter"),
        **environment("a-library", "numpy"),
        **environment("other-cudnn", "pytorch-cuda-mac", "cudnn-mac=7.5"),
        **environment("other-python", "pytorch-cuda-mac", "python=3.7"),
        **environment("other-toolkit", "tensorflow-gpu-mac=1.12.0", "cudatoolkit-mac=10.0"),
        **environment("other-version", "pytorch-cuda-mac=1.7.1"),
        "environments/unreadable.yml": b"\xff",
    }
    page = Page(entries, extras)
    assert [(row[0].split()[0], row[1]) for row in page.rows("environments")] == [
        ("by-alias", "PyTorch 1.0.1 CUDA 10.0, cuDNN 7.4.2, Python 3.6"),
        ("a-library", "No framework"),
    ]
    assert (
        "other-cudnn.yml, other-python.yml, other-toolkit.yml, other-version.yml, unreadable.yml" in page.text
    )


def test_a_mac_needs_only_the_two_drivers_where_the_builds_are_full():
    torch, full_cudnn, empty_toolkit = stack()
    full_toolkit = entry("cudatoolkit-mac", "10.0.130", stack="10.0")
    empty_cudnn = entry("cudnn-mac", "7.4.2", "cuda100_external_9", 9, record={"track_features": "external"})

    def needs(*runtime):
        page = Page([torch, empty_toolkit, empty_cudnn, *runtime], environment("a", "pytorch-cuda-mac"))
        (row,) = page.rows("environments")
        assert ("also need" in page.text) == (row[3] != "Only the two drivers")
        assert re.findall(r"also install NVIDIA.s (.*) on your Mac", page.text) == [
            each.replace(", ", " and ") for each in re.findall("The two drivers, (.*)", row[3])
        ]
        assert page.text.count("Empty build") == 2
        return row[3]

    assert needs() == "The two drivers, CUDA toolkit 10.0, cuDNN 7.4.2"
    assert needs(full_cudnn) == "The two drivers, CUDA toolkit 10.0"
    assert needs(full_cudnn, full_toolkit) == "Only the two drivers"


def test_a_lock_shows_its_revision_and_what_it_holds_and_says_when_it_is_out_of_date():
    ours = stack()
    python = replace(entry("python", "3.6.15"), subdir="frozen/osx-64")
    lock = Lock("gpu", ("pytorch-cuda-mac",), tuple(each.path for each in (python, *ours)), revision=3)
    parts = {"frozen": {python.path: python}, "locks": {"a": lock}}
    extras = environment("a", "pytorch-cuda-mac")
    full_toolkit = entry("cudatoolkit-mac", "10.0.130", stack="10.0")  # The lock has the empty one.
    (name, _, _, needs), (members,) = Page([*ours, full_toolkit], extras, **parts).rows("environments")
    assert (name, needs) == ("a locked, revision 3", "The two drivers, CUDA toolkit 10.0")
    assert members.startswith("4 packages, 4.9 kB a.lock.yml, a.explicit.txt, a.yml ")
    assert "python 3.6.15" in members

    note, _ = Page([*ours, yanked(ours[0])], extras, **parts).notes("environments")
    assert note.startswith("out of date") and f"{ours[0].filename} is yanked" in note


def test_it_follows_the_doctor_and_an_environment_file_in_the_change_that_brings_them(channel):
    for version in ("3.6", "3.7"):
        add_extras(open_channel(channel), DOCTOR | environment("a", f"python={version}"))
        text = (channel / "index.html").read_text()
        assert f"Python {version}" in text and 'href="macgpu-doctor.pyz"' in text


def test_a_page_that_another_release_wrote_is_sound_until_the_next_change_replaces_it(channel, monkeypatch):
    with monkeypatch.context() as earlier:
        earlier.setattr("macgpu.channel.storage.channel.render", lambda *arguments: "Paste each box.")
        add_extras(open_channel(channel), environment("a", "numpy"))
    assert (channel / "index.html").read_text() == "Paste each box."
    assert findings("verify", channel=channel) == []
    add_extras(open_channel(channel), DOCTOR)
    assert "Download macgpu-doctor.pyz" in (channel / "index.html").read_text()


def test_it_links_what_the_channel_has_and_nothing_outside():
    def links(page):
        found = {tag[name] for _, tag in page.tags for name in ("href", "src") if name in tag}
        return found - {"data:,"}

    extras = DOCTOR | environment("a", "numpy")
    assert links(Page([entry()], extras)) == {entry().path, *extras}
    empty = Page([])
    assert not links(empty) and not empty.commands
    assert "Nothing has been published yet" in empty.text


@pytest.mark.parametrize("fact", ["holds_cudnn", "holds_toolkit"])
def test_it_says_when_the_channel_holds_nvidias_files(fact):
    private = entry(**{fact: True})
    shown = [private, yanked(private), replace(yanked(private), pruned=True), entry()]
    assert ["Keep it private" in Page([each]).text for each in shown] == [True, True, False, False]


def test_text_from_people_and_packages_stays_text():
    result = SmokeResult(MARKUP, MARKUP, MARKUP, MARKUP, False, MARKUP)
    marked = entry(stack=MARKUP, gpus=MARKUP, yank_reason=MARKUP, smoke_results=(result,))
    entries = [
        marked.with_patches([Patch("depends", "a", (MARKUP,), MARKUP)]),
        entry("b", depends=[f"other-mac {MARKUP}"]),
        entry(version="1;reboot", build="1", stack="1; reboot"),
    ]
    page = Page(entries)
    assert page.text.count(MARKUP) == 10
    assert page.by_name == [("pytorch-1-reboot", "'pytorch-cuda-mac=1;reboot'")]
    assert [tag for tag, _ in page.tags if tag in ("script", "img")] == ["script"]


def test_it_uses_nothing_that_safari_11_lacks():
    style, script = (re.search(rf"<{tag}>(.*)</{tag}>", html([]), re.S)[1] for tag in ("style", "script"))
    late_css = (
        r"\bgap:|\binset:|:is\(|:where\(|:has\(|clamp\(|\bm(in|ax)\(|sticky|focus-visible|anywhere|light-dark"
    )
    assert not re.search(late_css, style)
    assert not re.search(r"=>|\?\.|\?\?|\(\?<|\b(let|const|class) |clipboard|replaceAll|flatMap", script)
