"""The `pip:` section: which wheels are chosen, and what is said when there is none."""

import hashlib
import shutil

import pytest

from macgpu.channel import open_channel
from macgpu.errors import MacgpuError
from macgpu.formats.conda_package import read_package
from support.channels import findings, snapshot
from support.loopback import serve_folder
from support.machos import assemble
from support.mock_conda_forge import codes, pins, said, versions

MAC = "cp37-cp37m-macosx_10_9_x86_64"


def from_wheels(channel, name="lab"):
    return dict(pin.split("=")[:2] for pin in pins(channel, name) if "=wheel_" in pin)


def test_markers_and_tags_are_those_of_the_locks_python_on_high_sierra(forge, gpu_channel):
    needs = ["mac; sys_platform == 'darwin'", "linux; sys_platform == 'linux'", "new; python_version > '3.7'"]
    forge.wheel(
        "tool", requires=[*needs, "old; python_version < '3.8'", "fast; extra == 'fast'", "x; extra == 'x'"]
    )
    for name in ("mac", "linux", "old", "new", "fast", "x"):
        forge.wheel(name)
    forge.wheel("binary", "1.0", tag=MAC)
    forge.wheel("binary", "2.0", tag="cp37-cp37m-macosx_10_14_x86_64")
    forge.wheel("binary", "3.0", tag="cp311-cp311-macosx_10_9_x86_64")
    forge.wheel("binary", "4.0", tag="cp37-cp37m-manylinux1_x86_64")
    forge.wheel("binary", "5.0rc1", tag=MAC)
    forge.wheel("binary", "6.0", requires=["six\nRequires-Python: >=3.8"])
    forge.freeze(
        forge.file("python=3.7", pip=["tool[fast]", "binary", "x; os_name == 'nt'"]), channel=gpu_channel
    )
    assert from_wheels(gpu_channel) == dict.fromkeys(["tool", "mac", "old", "fast", "binary"], "1.0")
    assert findings("verify", channel=gpu_channel) == []


def test_what_conda_supplies_counts_and_its_bounds_hold(forge, gpu_channel):
    forge.wheel("lightning", "1.0", requires=["torch>=1.3", "numpy"])
    forge.wheel("lightning", "2.0", requires=["torch>=1.11"])
    for name, version in (("numpy", "1.22"), ("torch", "1.11"), ("keras", "2.2.5"), ("keras", "2.4")):
        forge.wheel(name, version)
    for name in ("pysocks", "graphviz"):
        forge.wheel(name)
    file = forge.file(
        "python=3.7", "requests", "graphviz", pip=["lightning", "keras", "requests[socks]", "graphviz"]
    )
    report = forge.report(file, channel=gpu_channel)
    assert from_wheels(gpu_channel) == {
        "lightning": "1.0",
        "keras": "2.2.5",
        "pysocks": "1.0",
        "graphviz-pypi": "1.0",
    }
    expected = {"pytorch-cuda-mac": "1.7.1", "pytorch": "1.7.1", "numpy": "1.21.0", "graphviz": "2.40"}
    assert expected.items() <= versions(gpu_channel).items()
    assert "pytorch-cuda-mac was added, since lightning" in said(report, "translated")


def test_a_pin_on_what_conda_installs_is_met_by_conda_or_else_by_a_wheel_in_its_place(forge, gpu_channel):
    forge.wheel("numpy", "1.20.0", tag=MAC)
    files = [
        forge.file("pytorch=1.7", name=f"v{each}", pip=[f"numpy=={each}"]) for each in ("1.19.5", "1.20.0")
    ]
    forge.freeze(*files, channel=gpu_channel)
    assert (versions(gpu_channel, "v1.19.5")["numpy"], from_wheels(gpu_channel, "v1.19.5")) == ("1.19.5", {})
    assert from_wheels(gpu_channel, "v1.20.0") == {"numpy": "1.20.0"}
    assert findings("verify", channel=gpu_channel) == []


def test_every_entry_with_no_usable_wheel_is_named_with_its_fix(forge, gpu_channel):
    for version in ("1.0", "1.2", "3.0"):
        forge.wheel("pinned", version)
    forge.wheel("user", "0.1")
    forge.wheel("user", "1.0", requires=["future"])
    forge.wheel("cublas", tag="py3-none-manylinux1_x86_64")
    (forge.wheels / "future-0.18.tar.gz").touch()
    entries = [
        "pinned==1.3",
        "user",
        "cublas",
        "-e git+https://me:hunter2@127.0.0.1:1/lab/CLIP.git@main",
        "numpy==9",
    ]
    file = forge.file("python=3.7", "numpy=1.19", "tqdm=4.59", pip=entries)
    before = snapshot(gpu_channel)
    report = forge.report(file, channel=gpu_channel, status=1)
    rows = said(report, "no-wheel")
    assert "pinned==1.3 has no wheel for Python 3.7 on macOS 10.13. The nearest version is 1.2." in rows
    assert (
        "user: it needs future, and future is published only as source code" in rows
        and "--without future --without clip" in rows
    )
    assert "conda supplies numpy 1.19.5" in rows and "pip wheel" in rows and "hunter2" not in str(report)
    assert "tqdm=4.59" in said(report, "no-solution") and snapshot(gpu_channel) == before

    report = forge.report(file, "--relax", "--without", "future", "--without", "CLIP", channel=gpu_channel)
    assert from_wheels(gpu_channel) == {"pinned": "1.2", "user": "1.0"}
    assert "cublas -> dropped" in said(report, "relaxed") and "CLIP and future" in said(report, "left-out")


def test_requirements_files_and_a_local_wheel_which_never_comes_from_an_index(forge, gpu_channel, tmp_path):
    folder = tmp_path / "my project"
    mine = forge.wheel("mine", requires=["dep"], folder=folder / "dist")
    forge.wheel("mine", "1.0", files={"stranger.py": ""})
    for name, version in (("dep", "1.0"), ("dep", "2.0"), ("listed", "1.0")):
        wheel = forge.wheel(name, version)
    sha256 = hashlib.sha256(wheel.read_bytes()).hexdigest()
    (folder / "requirements.txt").write_bytes(
        f"\ufeff# Ours\r\n-c limits.txt\r\nlisted==1.0 \\\r\n  --hash=sha256:{sha256}  # Pinned\r\n".encode()
    )
    (folder / "limits.txt").write_text("dep<2\n")
    file = forge.file(
        "python=3.7", pip=["-r file:requirements.txt", f"./dist/{mine.name}"], path=folder / "lab.yml"
    )

    def files_of_mine():
        catalog = open_channel(gpu_channel).catalog()
        (entry,) = (entry for entry in catalog.members(catalog.locks["lab"]) if entry.name == "mine")
        return {
            path.rpartition("/")[2] for path in read_package(gpu_channel / entry.path).paths if ".py" in path
        }

    forge.freeze(file, channel=gpu_channel)
    assert from_wheels(gpu_channel) == dict.fromkeys(["mine", "dep", "listed"], "1.0")
    assert b"my project" not in b"".join(filter(None, snapshot(gpu_channel).values()))
    forge.wheel("mine", requires=["dep"], files={"rebuilt.py": ""}, folder=folder / "dist")
    assert "Updated lab" in forge.freeze(file, channel=gpu_channel).stdout
    shutil.rmtree(folder)
    assert "Already frozen" in forge.freeze("lab.yml", "--update", channel=gpu_channel).stdout
    assert files_of_mine() == {"rebuilt.py"}


def test_a_requirements_file_that_includes_itself(forge, gpu_channel):
    (forge.folder / "a.txt").write_text("-r a.txt\n")
    refusal = forge.freeze(forge.file(pip=["-r a.txt"]), channel=gpu_channel, status=1).stderr
    assert "more than 20 requirements files" in refusal


def test_a_wheel_that_will_not_load_gives_way_to_one_that_does(forge, gpu_channel):
    for version, macos in (("1.0", "10.9"), ("2.0", "11.0")):
        forge.wheel("fast", version, files={"fast.so": assemble(kind="bundle", min_macos=macos)}, tag=MAC)
    report = forge.report(forge.file("python=3.7", pip=["fast"]), channel=gpu_channel)
    assert from_wheels(gpu_channel) == {"fast": "1.0"} and "[macos-too-new]" in said(report, "build-excluded")
    report = forge.report(forge.file("python=3.7", pip=["fast==2.0"]), channel=gpu_channel, status=1)
    assert codes(report) == [("will-not-load", "fast")] and "--without fast" in said(report, "will-not-load")


def test_wheels_stay_until_they_are_updated_and_a_lost_one_comes_back(forge, gpu_channel):
    forge.wheel("a")
    forge.wheel("b")
    forge.freeze(forge.file("python=3.7", pip=["a", "b"]), channel=gpu_channel)
    for name in "ab":
        forge.wheel(name, "2.0")
    forge.wheel("c", files={"a.py": "The same name as a's file"})
    report = forge.report(forge.file("python=3.7", pip=["a", "b", "c"]), channel=gpu_channel)
    assert from_wheels(gpu_channel) == dict.fromkeys("abc", "1.0") and "a.py" in said(report, "files-overlap")
    forge.freeze("lab.yml", "--update-package", "B", channel=gpu_channel)
    assert from_wheels(gpu_channel) == {"a": "1.0", "b": "2.0", "c": "1.0"}

    before = snapshot(gpu_channel)
    next(gpu_channel.glob("frozen/osx-64/a-1.0-*")).unlink()
    assert len(forge.report("lab.yml", channel=gpu_channel)["restored"]) == 1
    assert snapshot(gpu_channel) == before


@pytest.mark.slow
def test_a_private_index_with_a_login_a_yank_and_a_wrong_hash(forge, gpu_channel, monkeypatch):
    folder, links = forge.folder / "index/simple/mine", []
    for version, attributes in (
        ("1.0", ""),
        ("2.0", 'data-yanked=""'),
        ("3.0", 'data-requires-python="&gt;=3.9"'),
    ):
        wheel = forge.wheel("mine", version, folder=folder)
        sha256 = hashlib.sha256(wheel.read_bytes()).hexdigest()
        links.append(f'<a href="{wheel.name}#sha256={sha256}" {attributes}>{wheel.name}</a>')
    (folder / "index.html").write_text("\n".join(links))
    forge.env |= {"PIP_NO_INDEX": "", "SECRET": "hunter2"}
    with serve_folder(forge.folder / "index", "me:hunter2") as address:
        index = f"-i http://me:${{SECRET}}@{address}/simple"
        result = forge.freeze(forge.file("python=3.7", pip=[index, "mine"]), channel=gpu_channel)
        forge.wheel("mine", "2.0", files={"other.py": ""}, folder=folder)
        refusal = forge.freeze(
            forge.file("python=3.7", pip=[index, "mine==2.0"]), channel=gpu_channel, status=1
        )
    assert from_wheels(gpu_channel) == {"mine": "1.0"} and "hashes of its record" in refusal.stderr
    everything = (
        b"".join(filter(None, snapshot(gpu_channel).values())) + (result.output + refusal.output).encode()
    )
    assert b"hunter2" not in everything and "--no-index" in (gpu_channel / "environments/lab.yml").read_text()


def test_modules_in_the_working_folder_are_not_run(upstream, tmp_path, monkeypatch):
    from macgpu.freezing.pip.sources import Sources
    from macgpu.tools.solver import find_builds

    for name in ("json", "logging", "pip"):
        (tmp_path / f"{name}.py").write_text("raise SystemExit('The project was run.')")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PIP_FIND_LINKS", str(tmp_path))
    assert Sources().places()[1] == [tmp_path.as_uri()]
    assert [build.name for build in find_builds([upstream.root], ["app"])] == ["app"]


def test_pips_own_settings_name_the_sources(tmp_path, monkeypatch):
    from macgpu.freezing.pip.sources import Sources

    (tmp_path / "pip.conf").write_text(
        "[global]\nindex-url = http://a/simple\nextra-index-url =\n  http://b\n"
    )
    for name in ("INDEX_URL", "EXTRA_INDEX_URL", "NO_INDEX"):
        monkeypatch.delenv(f"PIP_{name}", raising=False)
    monkeypatch.setenv("PIP_CONFIG_FILE", str(tmp_path / "pip.conf"))
    monkeypatch.setenv("PIP_FIND_LINKS", str(tmp_path))
    assert Sources().places() == (["http://a/simple", "http://b"], [tmp_path.as_uri()])
    assert Sources("http://c", ["http://d"]).places()[0] == ["http://c", "http://d"]

    (tmp_path / "pip.conf").write_text("index-url = http://me:hunter2@a/simple\n")
    with pytest.raises(MacgpuError, match="pip cannot read its settings") as refusal:
        Sources().places()
    assert "hunter2" not in f"{refusal.value.message} {refusal.value.fix}"
