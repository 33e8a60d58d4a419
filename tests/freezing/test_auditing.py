"""Builds whose metadata admits macOS 10.13, and that will not load there."""

import pytest

from macgpu.freezing import resolving
from support.channels import offered, run, snapshot
from support.machos import LIBSYSTEM, assemble
from support.mock_conda_forge import codes, library, pins
from support.packages import make_package
from support.symbol_tables import linked

BASE = "@rpath/libbase.dylib"
BAD_BASES = {
    "macos-too-new": library("libbase", min_macos="11.0"),
    "missing-symbol": {"lib/libbase.dylib": linked({LIBSYSTEM: ["____chkstk_darwin"]}, install_name=BASE)},
    "unresolved-dylib": library("libbase", needs=["@rpath/libgone.dylib"]),
}


@pytest.mark.parametrize("fault", BAD_BASES)
def test_a_bad_build_is_left_out_with_its_reason(upstream, channel, fault):
    upstream.add("base", "2.0", files=BAD_BASES[fault])
    before = snapshot(channel)
    (finding,) = upstream.report("lab.yml", "--update", channel=channel)["findings"]
    assert (finding["code"], finding["subject"]) == ("build-excluded", "base-2.0-0")
    assert f"[{fault}]" in finding["message"]
    assert snapshot(channel) == before


def test_an_unguarded_fortran_runtime_goes_back_to_the_last_that_loads(upstream, channel):
    for version, macos in (("14.2.0", "10.13"), ("15.2.0", "11.0"), ("16.2.0", "11.0")):
        upstream.add("libgfortran5", version, files=library("libgfortran.5", min_macos=macos))
    needs = ["@rpath/libgfortran.5.dylib"]
    upstream.add("libopenblas", depends=["libgfortran5"], files=library("libopenblas", needs=needs))
    report = upstream.report(upstream.file("libopenblas"), channel=channel)
    assert codes(report) == [("build-excluded", f"libgfortran5-{each}.2.0-0") for each in (16, 15)]
    assert pins(channel) == ["libgfortran5=14.2.0=0", "libopenblas=1.0=0"]
    assert [name for name in offered(channel / "frozen") if "fortran" in name] == [
        "libgfortran5-14.2.0-0.conda"
    ]


def test_a_library_that_dropped_a_symbol_of_our_package_is_the_one_to_go(upstream, channel, tmp_path):
    for version, exports in (("2.0", ["_old"]), ("3.0", ["_new"])):
        upstream.add("base", version, files={"lib/libbase.dylib": linked({}, exports, install_name=BASE)})
    files = {"lib/libours.dylib": linked({BASE: ["_old"]}, rpaths=["@loader_path"])}
    run("publish", make_package(tmp_path, "ours", depends=["base"], files=files), channel=channel)
    (finding,) = upstream.report(upstream.file("ours"), "--update", channel=channel)["findings"]
    assert finding["subject"] == "base-3.0-0" and "_old" in finding["message"]
    assert pins(channel) == ["base=2.0=0", "ours=1.0=0"]


def test_a_plug_in_for_something_absent_is_only_a_warning(upstream, channel):
    files = (
        library("libmkl_rt") | library("libmkl_core") | library("libmkl_tbb", needs=["@rpath/libtbb.dylib"])
    )
    upstream.add("mkl", files=files)
    report = upstream.report(upstream.file("mkl"), channel=channel)
    assert codes(report) == [("optional-part", "mkl-1.0-0.conda")]
    assert pins(channel) == ["mkl=1.0=0"]


def test_with_no_solution_left_the_package_is_named_and_no_file_is_frozen(upstream, channel):
    upstream.add("new", files={"bin/new": assemble(kind="execute", min_macos="11.0")})
    files = (
        upstream.file("base", name="good"),
        upstream.file("app", "new"),
        upstream.file("app>1", name="pin"),
    )
    before = snapshot(channel)
    report = upstream.report(*files, channel=channel, status=1)
    assert codes(report) == [("will-not-load", "new"), ("no-solution", "pin")]
    assert "11.0" in report["findings"][0]["message"]
    assert snapshot(channel) == before


def test_the_search_ends_and_a_refusal_makes_no_channel(upstream, tmp_path, monkeypatch):
    monkeypatch.setattr(resolving, "MAX_SOLUTIONS", 2)
    for version in ("2.0", "3.0"):
        upstream.add("base", version, files=BAD_BASES["macos-too-new"])
    refusal = upstream.freeze(upstream.file("app"), channel=tmp_path / "new", status=1).stderr
    assert "Pin an older base" in refusal and "Nothing was frozen." in refusal
    assert not (tmp_path / "new").exists()
