"""A build that runs on fewer GPUs must not become the solvers' choice, and NVIDIA's files are private."""

import json

import pytest

from macgpu.channel import open_channel
from support.channels import findings, run, snapshot
from support.machos import assemble, gpu_library
from support.packages import Link

ALL = (30, 35, 50, 52, 61)


@pytest.fixture
def build(make):
    def build(version, cubins, number=0, name="kernels", ptx=(), **index):
        files = {"lib/libkernels.dylib": gpu_library(cubins, ptx)}
        return make(name, version, f"sm{len(cubins)}_{number}", build_number=number, files=files, **index)

    return build


@pytest.mark.parametrize(
    ("version", "cubins", "options", "is_refused"),
    [
        ("1.10", (61,), {}, True),
        ("1.9", (61,), {"number": 2}, True),
        ("1.9", (61,), {"number": 1}, True),
        ("2.0", (30, 35, 50, 52), {}, True),
        ("1.9", (61,), {}, False),
        ("1.8", (61,), {"number": 5}, False),
        ("2.0", (61,), {"track_features": "other_cuda"}, False),
        ("2.0", (61,), {"name": "other"}, False),
        ("2.0", (61,), {"ptx": (30,)}, False),
        ("2.0", ALL, {}, False),
    ],
)
def test_a_build_that_would_outrank_a_wider_one_is_refused(
    channel, build, version, cubins, options, is_refused
):
    run("publish", build("1.9", (20, *ALL), 1), channel=channel)
    package, before = build(version, cubins, **options), snapshot(channel)
    expected = [("fewer-gpus", package.name)] * is_refused
    assert findings("publish", package, "--dry-run", channel=channel, status=is_refused) == expected
    assert findings("publish", package, channel=channel, status=is_refused) == expected
    assert (snapshot(channel) == before) == is_refused


def test_the_flag_accepts_it_and_the_list_puts_the_widest_first(channel, build):
    wide, narrow = build("1.2", ALL), build("1.10", (61,))
    refusal = run("publish", narrow, wide, channel=channel, status=1).stderr
    assert "no code for GT 650M ... GTX 980 Ti" in refusal and "--fewer-gpus" in refusal
    assert "warning" in run("publish", narrow, wide, "--fewer-gpus", channel=channel).stderr
    assert findings("publish", narrow, channel=channel) == []
    _, _, first, second = run("list", channel=channel).stdout.splitlines()
    assert first.startswith(wide.name) and "leaves out" not in first
    assert second.startswith(narrow.name) and second.endswith("leaves out GT 650M ... GTX 980 Ti")

    run("yank", narrow.name, "--reason", "Too narrow", channel=channel)
    assert findings("yank", narrow.name, "--undo", channel=channel) == [("fewer-gpus", narrow.name)]


def test_a_yanked_build_protects_no_gpu(channel, build):
    run("publish", wide := build("1.0", ALL), channel=channel)
    run("yank", wide.name, "--reason", "Crashes", channel=channel)
    assert findings("publish", build("2.0", (61,)), channel=channel) == []


def test_the_list_says_that_a_channel_with_the_full_toolkit_is_private(channel, make):
    empty = make("cudatoolkit-mac", "10.0", files={"lib/libnvrtc.dylib": Link("libnvrtc.10.0.dylib")})
    run("publish", empty, channel=channel)
    assert "NVIDIA" not in run("list", channel=channel).stdout
    library = assemble(install_name="@rpath/libcudart.10.0.dylib")
    run(
        "publish",
        make("cudatoolkit-mac", "10.0.130", files={"lib/libcudart.10.0.dylib": library}),
        channel=channel,
    )
    assert "holds NVIDIA's CUDA libraries, so it should stay private" in run("list", channel=channel).stdout
    rows = json.loads(run("list", "--json", channel=channel).stdout)["packages"]
    assert [row["version"] for row in rows if row["holds_toolkit"]] == ["10.0.130"]
    assert [entry.holds_nvidia_files for entry in open_channel(channel).entries()] == [False, False, True]
