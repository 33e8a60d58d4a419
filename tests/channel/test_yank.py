import json
from unittest.mock import ANY

import pytest

from macgpu.channel import add_extras, layout, open_channel
from macgpu.channel.upkeep.yanking import yank
from support.channels import index, offered, run, snapshot, unstamped

CUDNN = "cudnn-mac-7.4.2-cuda100_external_0.conda"
KERNELS = "kernels-mac-1.0-cuda100_0.conda"
VISION = "vision-0.2-0.tar.bz2"


def warnings(channel, file):
    return [
        (finding.code, finding.subject) for finding in yank(open_channel(channel), file, "broken").findings
    ]


def test_a_yank_keeps_the_file_and_can_be_undone_exactly(stack):
    before, indexed = snapshot(stack), unstamped(stack, "noarch")
    assert (
        run("yank", VISION, "--reason", "Crashes at import", channel=stack).output
        == f"Yanked noarch/{VISION}\n"
    )
    assert VISION not in offered(stack)
    assert index(stack, "noarch")["removed"] == [VISION]
    assert (stack / "noarch" / VISION).read_bytes() == before[f"noarch/{VISION}"]
    assert "Crashes at import" in (stack / "index.html").read_text()
    run("verify", channel=stack)
    run("yank", VISION, "--undo", channel=stack)
    assert unstamped(stack, "noarch") == indexed
    assert snapshot(stack) == before | dict.fromkeys((*layout.CATALOGS, *layout.INDEXES), ANY)


def test_a_yank_outlasts_later_publishing_even_of_the_same_bytes(stack, make, tmp_path):
    run("yank", VISION, "--reason", "broken", channel=stack)
    result = run("publish", make("a", subdir="noarch"), tmp_path / "built" / VISION, channel=stack)
    assert "stays yanked: broken" in result.stderr
    assert VISION not in offered(stack)


def test_repeats_and_dry_runs_change_nothing(stack):
    before = snapshot(stack)
    assert "Not yanked" in run("yank", CUDNN, "--undo", channel=stack).stdout
    planned = run("yank", CUDNN, "--reason", "x", "--dry-run", channel=stack)
    assert "Would yank" in planned.stdout
    assert KERNELS in planned.stderr
    assert snapshot(stack) == before
    run("yank", CUDNN, "--reason", "x", channel=stack)
    assert "Already yanked" in run("yank", CUDNN, "--reason", "x", channel=stack).stdout


def test_a_second_yank_replaces_the_reason(channel):
    for reason in ("first", " zweiter Grund: größer \udcff "):
        run("yank", "base-1.0-0.conda", "--reason", reason, channel=channel)
    assert open_channel(channel).entries()[0].yank_reason == "zweiter Grund: größer \udcff"


def test_everything_that_falls_with_it_is_named(stack):
    files = {
        "environments/vision.yml": b"dependencies:\r\n- six\r\n- 'macgpu::vision=0.2'  # pinned\r\n",
        "environments/other.yml": b"dependencies:\n  - vision=0.3\n  - base\n",
    }
    add_extras(open_channel(stack), files)
    subjects = [KERNELS, VISION, "environments/vision.yml"]
    assert warnings(stack, CUDNN) == [("missing-dependency", subject) for subject in subjects]


def test_a_dependent_with_another_choice_gets_a_milder_warning(stack, make):
    run("publish", make("cudnn-mac", "7.4.3"), make("cudnn-mac", "5.1"), channel=stack)
    assert warnings(stack, "cudnn-mac-5.1-0.conda") == []
    assert warnings(stack, CUDNN) == [("dependency-yanked", KERNELS)]


def test_an_undo_warns_of_a_dependency_that_is_still_yanked(stack):
    for file in (VISION, KERNELS):
        run("yank", file, "--reason", "broken", channel=stack)
    assert f"{KERNELS}, which fits, is yanked" in run("yank", VISION, "--undo", channel=stack).stderr


def test_an_altered_file_is_not_offered_again(channel):
    run("yank", "base-1.0-0.conda", "--reason", "broken", channel=channel)
    (channel / "osx-64/base-1.0-0.conda").write_bytes(b"other")
    assert "stays yanked" in run("yank", "base-1.0-0.conda", "--undo", channel=channel, status=1).stderr
    assert offered(channel) == {}


def test_both_formats_of_a_package_go_together(channel, make):
    run("publish", make("base", files={"share/base.txt": b"first"}, suffix=".tar.bz2"), channel=channel)
    run("yank", "base-1.0-0.conda", "--reason", "broken", channel=channel)
    assert offered(channel) == {}


@pytest.mark.parametrize("file", ["osx-64/base-1.0-0.conda", "/any/where/base-1.0-0.conda", "BASE-1.0-0"])
def test_the_file_may_be_given_as_a_path_or_without_its_suffix(channel, file):
    run("yank", file, "--reason", "broken", channel=channel)
    assert offered(channel) == {}


@pytest.mark.parametrize("file", ["base", "base-1.1-0.conda", "bsae-1.0-0.conda"])
def test_a_near_miss_gets_a_suggestion(channel, file):
    assert "Did you mean base-1.0-0.conda?" in run("yank", file, "--undo", channel=channel, status=1).stderr


@pytest.mark.parametrize(
    ("options", "status"),
    [([], 2), (["--undo", "--reason", "x"], 2), (["--reason", " "], 2), (["--reason", "x" * 2001], 1)],
    ids=["neither", "both", "blank", "too long"],
)
def test_a_yank_needs_one_usable_reason(channel, options, status):
    assert "reason" in run("yank", "base-1.0-0.conda", *options, channel=channel, status=status).stderr
    assert len(offered(channel)) == 1


def test_json_holds_the_package_and_what_depends_on_it(stack):
    first, again = (
        json.loads(run("yank", CUDNN, "--reason", "é\n<b>", "--json", channel=stack).stdout) for _ in range(2)
    )
    assert [(row["filename"], row["yank_reason"]) for row in first["packages"]] == [(CUDNN, "é\n<b>")]
    assert [finding["subject"] for finding in first["findings"]] == [KERNELS, VISION]
    assert (first["changed"], again["changed"]) == (True, False)
