"""What `macgpu build` makes of a package that is published, after a change."""

import shlex
import subprocess
import zipfile

import pytest

from support.machos import gpu_library
from support.packages import make_package
from support.plans import dry_run, pretend_published, run, states
from support.projects import add_recipe, edit

TOOLKIT = "cudatoolkit-mac-10.0-cuda100_2"
CUDNN = "cudnn-mac-7.4.2-cuda100_external_2"
DOCTOR = "macgpu-doctor-0.2.0-py_0"
PYTORCH = "pytorch-cuda-mac-1.0.1-cuda100_py36_cudnn742_2"
NOTICE = "Their packages stay published"


def test_a_change_to_a_recipes_own_file_names_it_and_the_others_go_on(project):
    pretend_published(project, CUDNN)
    edit(project.recipes / "cudnn/build.sh", "set -euo", "set -xeuo")
    found = dry_run("--on", "mac", status=1)
    assert "recipes/cudnn/build.sh changed" in found[CUDNN]["reason"]
    assert found[CUDNN]["fix"].startswith("Raise the build number in")
    assert (found[TOOLKIT]["state"], found[PYTORCH]["state"]) == ("planned", "planned-on-mac")

    edit(project.recipes / "cudnn/meta.yaml", "build_number = 2", "build_number = 3")
    assert states()["cudnn-mac-7.4.2-cuda100_external_3"] == "planned"


def test_a_stacks_value_counts_only_for_the_recipes_that_use_it(project):
    pretend_published(project, TOOLKIT, CUDNN, DOCTOR, PYTORCH)
    edit(project.base_config, '"3.0 3.5 5.0 5.2 6.1"', '"6.1"')
    found = dry_run(status=1)
    assert [stem for stem, step in found.items() if step["state"] == "failed"] == [PYTORCH]
    reason = found[PYTORCH]["reason"]
    assert "cuda_architectures (" in reason and "config.yaml, line" in reason and "it was 3.0 3.5" in reason


@pytest.mark.parametrize(
    ("path", "stem"),
    [("scripts/helpers/relink.py", PYTORCH), ("LICENSE", TOOLKIT), ("src/macgpu_doctor/cli.py", DOCTOR)],
)
def test_a_change_to_a_shared_file_gives_one_notice(project, path, stem):
    pretend_published(project, TOOLKIT, CUDNN, DOCTOR, PYTORCH)
    assert NOTICE not in run("build", "--dry-run").stderr
    with (project.root / path).open("a") as file:
        file.write("# A comment.\n")
    assert states()[stem] == "published"
    assert run("build", "--dry-run").stderr.count(NOTICE) == 1


def test_a_released_fingerprint_stays_published_and_the_doctor_is_refreshed(project):
    pretend_published(project, TOOLKIT, fingerprint="5d6f1e46aa15ca10fe09d723e8eaf8bd")
    (project.variants / "new.yaml").write_text('cudnn_version: "7.6"')
    result = run("build", "cudatoolkit", "--cuda", "10.0")
    assert "up to date" in result.stdout and result.stderr.count(NOTICE) == 1
    with zipfile.ZipFile(project.root / "channel/macgpu-doctor.pyz") as doctor:
        assert b'"new"' in doctor.read("macgpu_doctor/stacks.json")


def test_what_does_not_reach_a_package_needs_no_bump(project):
    pretend_published(project, TOOLKIT, PYTORCH)
    edit(project.base_config, '"9.4.1"', '"9.4"')
    edit(project.base_config, "3.0 3.5", "3.0, 3.5")
    folder = project.recipes / "cudatoolkit"
    (folder / ".DS_Store").write_text("x")
    (folder / "meta.yaml").write_bytes(
        (folder / "meta.yaml").read_text().replace("\n", "\r\n").encode("utf-8-sig")
    )
    assert (states()[TOOLKIT], states()[PYTORCH]) == ("published", "published")


def test_changed_run_pins_give_a_patch_command_that_settles_them(project):
    pretend_published(project, PYTORCH)
    meta = project.recipes / "pytorch/meta.yaml"
    edit(meta, "    - numpy >=1.16,<1.20\n", "    # A reason.\n    - numpy >=1.16,<1.19\n")
    edit(meta, "    - caffe2 <0a0\n", "    - ignite <1\n")
    bump, patch = dry_run(status=1)[PYTORCH]["fix"].splitlines()
    words = shlex.split(patch[patch.index("macgpu patch") :])
    assert bump.startswith("Raise")
    assert words[3:9] == ["--depends", "numpy >=1.16,<1.19", "--constrains", "ignite <1", "--drop", "caffe2"]
    run(*words[1:])
    assert states()[PYTORCH] == "published"

    edit(meta, "numpy 1.16.*", "numpy 1.17.*")  # A host requirement.
    assert "macgpu patch" not in dry_run(status=1)[PYTORCH]["fix"]


def test_a_patch_gives_the_earliest_builds_their_aliases_with_no_compile(project):
    first_builds = [
        make_package(
            project.root / "made",
            f"{name}-{kind}-mac",
            version,
            "cuda100_py36_0",
            files={"lib/libgpu.dylib": gpu_library()},
            constrains=[f"{name} <0a0"],
        )
        for name, kind, version in (("pytorch", "cuda", "1.0.1"), ("tensorflow", "gpu", "1.12.0"))
    ]
    run("publish", *first_builds)
    build = ["pytorch-alias", "tensorflow-alias", "--stack", "default"]
    assert set(states(*build, status=1).values()) == {"planned", "waiting"}
    for package, alias in zip(first_builds, ("pytorch 1.0.1", "tensorflow 1.12.0"), strict=True):
        run("patch", package.name, "--constrains", f"{alias} macgpu_*", "--reason", "For add-ons")
    assert states(*build) == {"pytorch-1.0.1-macgpu_0": "planned", "tensorflow-1.12.0-macgpu_0": "planned"}


@pytest.fixture
def library(project, tmp_path):
    """A project with its recipe inside, which takes `path: ..` for its source."""
    folder = tmp_path / "my library"
    (folder / "src").mkdir(parents=True)
    (folder / "src/code.py").write_text("one\ntwo\n")
    add_recipe(project, "library").rename(folder / "recipe")
    edit(folder / "recipe/meta.yaml", "build:\n", "source:\n  path: ..\nbuild:\n")
    return folder


LIBRARY = "library-1.0-cuda100_0"


def library_step(folder, status=0):
    return dry_run(folder, "--stack", "default", status=status)[LIBRARY]


@pytest.mark.parametrize(
    "change",
    [
        lambda src: (src / "code.py").write_text("one\nthree\n"),
        lambda src: (src / "code.py").rename(src / "other.py"),
        lambda src: (src / "new.py").touch(),
        lambda src: (src / "link").symlink_to("nowhere"),
    ],
)
def test_a_changed_source_folder_asks_for_a_higher_build_number(project, library, change):
    pretend_published(project, LIBRARY, recipes=(str(library),))
    (library / "src/code.py").write_bytes(b"one\r\ntwo\r\n")
    for litter in ("src/__pycache__/code.pyc", ".git/index", ".DS_Store", "channel/macgpu-channel.json"):
        (library / litter).parent.mkdir(exist_ok=True)
        (library / litter).touch()
    assert library_step(library)["state"] == "published"

    change(library / "src")
    step = library_step(library, status=1)
    assert f"its source in {library} changed" in step["reason"] and step["fix"].startswith("Raise")
    edit(library / "recipe/meta.yaml", "build_number = 0", "build_number = 1")
    assert states(library, "--stack", "default") == {"library-1.0-cuda100_1": "planned"}


def test_a_new_commit_in_a_local_repository_does_too(project, library):
    def commit():
        author = ["-c", "user.name=Test", "-c", "user.email=test@example.org"]
        subprocess.run(["git", *author, "commit", "-q", "--allow-empty", "-m", "x"], cwd=library, check=True)

    edit(library / "recipe/meta.yaml", "path: ..", "git_url: ..")
    subprocess.run(["git", "init", "-q"], cwd=library, check=True)
    commit()
    pretend_published(project, LIBRARY, recipes=(str(library),))
    (library / "src/code.py").write_text("conda-build does not see what is not committed")
    assert library_step(library)["state"] == "published"
    commit()
    assert library_step(library, status=1)["state"] == "failed"


def test_a_fingerprint_that_macgpu_01_stored_for_a_source_folder_is_understood(project, library):
    stored = "v2-739c7ccc51056913abe304a277c9631a-44136fa355b3678a"
    pretend_published(project, LIBRARY, recipes=(str(library),), fingerprint=stored)
    result = run("build", library, "--stack", "default", "--dry-run")
    assert "up to date" in result.stdout and "do not record their source folders" in result.stderr
    edit(library / "recipe/build.sh", "true", "true; true")
    assert library_step(library, status=1)["state"] == "failed"


def test_no_secret_of_an_environment_file_is_published(project):
    pretend_published(project, TOOLKIT)
    project.environments.mkdir()
    channels = "channels:\n  - https://ana:" + "hunter2@conda.example.org/t/tk-hunter2/lab\n"
    (project.environments / "lab.yml").write_text(channels + "dependencies:\n  - six\n")
    (project.environments / "broken.yml").write_text(channels + "dependencies: [\n")
    result = run("build", "cudatoolkit", "--cuda", "10.0")
    assert "environments/broken.yml was not published" in result.stderr and "hunter2" not in result.output
    channel = project.root / "channel"
    assert "six" in (channel / "environments/lab.yml").read_text()
    assert not any(b"hunter2" in path.read_bytes() for path in channel.rglob("*") if path.is_file())
