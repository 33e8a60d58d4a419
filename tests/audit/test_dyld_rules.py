"""Where dyld looks, within one package."""

import json
import struct

import pytest

from support.audits import EXTENSION, only, verdicts
from support.machos import assemble, load_command
from support.packages import Link

NEEDED = "@rpath/libb.dylib"
LIBB = assemble(install_name=NEEDED)


def program(**options):
    return assemble(kind="execute", **options)


@pytest.mark.parametrize(
    ("name", "rpaths"),
    [
        (NEEDED, ["@loader_path/../lib"]),
        (NEEDED, ["/nowhere", "@executable_path/../lib/"]),
        ("@rpath/../lib/libb.dylib", ["@loader_path"]),
        ("@rpath/LibB.dylib", ["@loader_path/../LIB"]),
        ("@loader_path/../lib/libb.dylib", []),
        ("@executable_path/../lib/libb.dylib", []),
    ],
)
def test_ways_to_reach_a_library(audit, name, rpaths):
    assert verdicts(audit({"bin/a": program(needs=[name], rpaths=rpaths), "lib/libb.dylib": LIBB})) == []


@pytest.mark.parametrize(
    ("name", "rpaths"),
    [
        (NEEDED, []),
        (NEEDED, ["@loader_path"]),
        (NEEDED, ["$ORIGIN/../lib"]),
        (NEEDED, ["lib", "../lib", ""]),
        (NEEDED, ["/lib"]),
        (NEEDED, ["@loader_path/../../lib"]),
        (NEEDED, ["@loader_path/missing/../../lib"]),
        ("libb.dylib", ["@loader_path/../lib"]),
        ("lib/libb.dylib", []),
    ],
)
def test_ways_that_do_not_reach_it(audit, name, rpaths):
    report = audit({"bin/a": program(needs=[name], rpaths=rpaths), "lib/libb.dylib": LIBB})
    (finding,) = (finding for finding in report.findings if finding.code != "useless-rpath")
    assert (finding.severity, finding.code, finding.subject) == ("error", "unresolved-dylib", name)
    assert "@loader_path/../lib" in finding.fix


def test_says_once_who_needs_it_and_where_it_was_sought(audit):
    library = assemble(needs=[NEEDED], rpaths=["@loader_path/deps", "/opt/deps"])
    finding = only(
        audit({f"lib/lib{number}.dylib": library for number in range(9)}), "error unresolved-dylib"
    )
    assert finding.message.splitlines() == [
        "macOS will not find this library. It is needed by lib/lib0.dylib, lib/lib1.dylib, lib/lib2.dylib "
        "and 6 more.",
        "macOS looks for it at:",
        "  $PREFIX/lib/deps/libb.dylib",
        "  /opt/deps/libb.dylib",
        "  /usr/lib/libb.dylib",
    ]


def test_a_library_inherits_the_rpaths_of_each_binary_that_loads_it(audit):
    files = {
        "lib/liba.dylib": assemble(needs=[NEEDED]),
        "lib/libb.dylib": LIBB,
        "bin/good": program(needs=["@rpath/liba.dylib"], rpaths=["@loader_path/../lib"]),
    }
    assert verdicts(audit(files)) == []
    files["bin/bad"] = program(needs=["@loader_path/../lib/liba.dylib"])
    assert "needed by lib/liba.dylib" in only(audit(files), "error unresolved-dylib").message


def test_an_inherited_loader_path_is_that_of_the_binary_that_has_it(audit):
    files = {
        "bin/a": program(needs=["@loader_path/../lib/liba.dylib"], rpaths=["@loader_path"]),
        "lib/liba.dylib": assemble(needs=[NEEDED]),
    }
    assert verdicts(audit({**files, "bin/libb.dylib": LIBB})) == []
    assert verdicts(audit({**files, "lib/libb.dylib": LIBB})) == ["error unresolved-dylib"]


@pytest.mark.parametrize("name", [NEEDED, "@executable_path/../lib/libb.dylib"])
@pytest.mark.parametrize("path", [EXTENSION, "site-packages/toy/_toy.so"])
def test_an_extension_is_loaded_by_the_environments_python(audit, path, name):
    assert verdicts(audit({path: assemble(kind="bundle", needs=[name]), "lib/libb.dylib": LIBB})) == []


def test_the_python_at_hand_gives_its_own_rpaths(audit):
    files = {EXTENSION: assemble(needs=[NEEDED]), "lib/libb.dylib": LIBB, "bin/python": Link("python3.6")}
    assert verdicts(audit({**files, "bin/python3.6": program(rpaths=["@loader_path/../lib"])})) == []
    assert verdicts(audit({**files, "bin/python3.6": program()})) == ["error unresolved-dylib"]


def test_a_library_that_is_already_loaded_is_found_by_its_install_name(audit):
    files = {
        "bin/a": program(needs=["@loader_path/../lib/liba.dylib", "@loader_path/../other/libb.dylib"]),
        "lib/liba.dylib": assemble(needs=[NEEDED]),
        "other/libb.dylib": LIBB,
    }
    assert verdicts(audit(files)) == []


def test_libraries_may_need_each_other(audit):
    files = {
        f"lib/lib{ours}.dylib": assemble(needs=[f"@loader_path/lib{theirs}.dylib", f"@rpath/{ours}.dylib"])
        for ours, theirs in ("ab", "ba")
    }
    assert sorted(finding.subject for finding in audit(files).findings) == [
        "@rpath/a.dylib",
        "@rpath/b.dylib",
    ]


def test_a_long_chain_of_libraries_is_followed_to_its_end(audit):
    files = {f"lib/{n}.dylib": assemble(needs=[f"@loader_path/{n + 1}.dylib"]) for n in range(1100)}
    assert only(audit(files), "error unresolved-dylib").subject == "@loader_path/1100.dylib"


@pytest.mark.parametrize(
    ("links", "expected"),
    [
        ({"lib/libb.dylib": Link("libb.1.dylib"), "lib/libb.1.dylib": Link("../real/libb.dylib")}, []),
        ({"lib": Link("real")}, []),
        ({"lib/libb.dylib": Link("/usr/lib/libz.1.dylib")}, []),
        ({"lib/libb.dylib": Link("gone.dylib")}, ["error unresolved-dylib"]),
        ({"lib/libb.dylib": Link("libb.dylib")}, ["error unresolved-dylib"]),
        ({"lib/libb.dylib": Link("/bin/sh")}, ["error unresolved-dylib"]),
        ({"lib/libb.dylib": b"../real/libb.dylib"}, ["error unresolved-dylib", "warning not-a-library"]),
    ],
)
def test_symlinks(audit, links, expected):
    files = {"bin/a": program(needs=[NEEDED], rpaths=["@loader_path/../lib"]), "real/libb.dylib": LIBB}
    assert verdicts(audit({**files, **links})) == expected


@pytest.mark.parametrize(
    ("options", "folder", "expected"),
    [
        ({"needs": [NEEDED], "rpaths": ["@loader_path"]}, "real", []),
        ({"needs": [NEEDED], "rpaths": ["@loader_path"]}, "lib", ["error unresolved-dylib"]),
        ({"needs": ["@loader_path/libb.dylib"]}, "real", []),
        ({"needs": ["@loader_path/libb.dylib"]}, "lib", []),
    ],
)
def test_loader_path_of_a_library_behind_a_link(audit, options, folder, expected):
    files = {
        "bin/a": program(needs=["@loader_path/../lib/liba.dylib"]),
        "lib/liba.dylib": Link("../real/liba.dylib"),
        "real/liba.dylib": assemble(**options),
    }
    assert verdicts(audit({**files, f"{folder}/libb.dylib": LIBB})) == expected


@pytest.mark.parametrize(
    "name",
    [
        "/usr/lib/libc++.1.dylib",
        "@rpath/libc++.1.dylib",
        "libz.dylib",
        "/opt/somewhere/libz.1.dylib",
        "/System/Library/Frameworks/Accelerate.framework/Versions/A/Accelerate",
        "@rpath/Accelerate.framework/Versions/A/Accelerate",
    ],
)
def test_the_system_and_the_fallback_to_it(audit, name):
    assert verdicts(audit({"bin/a": program(needs=[name])})) == []


def test_an_unknown_library_of_apples_is_doubted_unless_it_is_weak(audit):
    later = ["/System/Library/Frameworks/Network.framework/Versions/A/Network", "@rpath/libswiftCore.dylib"]
    only(audit({"bin/a": program(needs=later, rpaths=["/usr/lib/swift"])}), "warning unknown-system-library")
    assert verdicts(audit({"bin/a": program(weak=later, rpaths=["/usr/lib/swift"])})) == []


def test_a_weak_link_is_a_warning_unless_another_binary_needs_it(audit):
    only(audit({"bin/a": program(weak=[NEEDED])}), "warning unresolved-dylib")
    only(audit({"bin/a": program(weak=[NEEDED]), "bin/b": program(needs=[NEEDED])}), "error unresolved-dylib")


@pytest.mark.parametrize("number", [0x8000001F, 0x80000023], ids=["re-exported", "upward"])
def test_other_kinds_of_link_are_needs_too(audit, number):
    command = load_command(number, struct.pack("<4I", 24, 0, 0, 0) + NEEDED.encode() + b"\0")
    only(audit({"lib/liba.dylib": assemble(commands=[command])}), "error unresolved-dylib")


@pytest.mark.parametrize(
    ("required", "provided", "loads"),
    [
        ("2.1", "2.0", False),
        ("2.1", "2.1", True),
        ("1.0", "0", False),
        ("0", "0", True),
        ("65535.255.255", "1.0", True),
        ("65535.255.254", "1.0", False),
    ],
)
def test_compatibility_version(audit, required, provided, loads):
    files = {
        "lib/liba.dylib": assemble(needs=[(NEEDED, "9", required)], rpaths=["@loader_path"]),
        "lib/libb.dylib": assemble(install_name=(NEEDED, "9", provided)),
    }
    assert verdicts(audit(files)) == ([] if loads else ["error incompatible-dylib"])


@pytest.mark.parametrize(
    ("name", "owner"),
    [
        ("/usr/local/opt/libomp/lib/libomp.dylib", "Homebrew"),
        ("/usr/local/lib/libz.1.dylib", "Homebrew"),
        ("/opt/homebrew/lib/libomp.dylib", "Homebrew"),
        ("/opt/local/lib/libomp.dylib", "MacPorts"),
        ("/Users/me/anaconda3/lib/libomp.dylib", "a home folder"),
        ("/private/var/tmp/_bazel_me/libomp.dylib", "a build folder"),
        ("/opt/conda/conda-bld/x_1/_h_env_placehold/lib/libomp.dylib", "a build folder"),
        ("bazel-out/darwin-opt/libomp.dylib", "a build folder"),
    ],
)
def test_links_to_the_builders_machine(audit, name, owner):
    report = audit({"bin/a": program(needs=[name]), "bin/b": program(needs=[name])}, depends=["anything"])
    assert owner in only(report, "error builder-path").message


def test_rpaths_that_do_no_good_are_mentioned_but_fail_nothing(audit):
    library = assemble(install_name="/Users/me/liba.dylib", rpaths=["/usr/local/lib", "$ORIGIN", "/Users/me"])
    assert verdicts(audit({"lib/liba.dylib": library})) == ["warning builder-rpath", "info useless-rpath"]


def test_a_prefix_that_conda_replaces_is_the_environment(audit):
    prefix = "/Users/me/conda-bld/_h_env_placehold"
    files = {"bin/a": program(needs=[NEEDED], rpaths=[f"{prefix}/lib"]), "lib/libb.dylib": LIBB}
    paths = [{"_path": "bin/a", "prefix_placeholder": prefix}, {"_path": "lib/libb.dylib"}]
    assert verdicts(audit(files, info={"paths.json": json.dumps({"paths": paths}).encode()})) == []
    assert verdicts(audit(files)) == ["error unresolved-dylib", "warning builder-rpath"]


@pytest.mark.parametrize(("folder", "expected"), [("A.app", []), ("A", ["error unresolved-dylib"])])
def test_an_applications_plug_in_inherits_the_rpaths_of_its_programs(audit, folder, expected):
    files = {
        f"{folder}/Contents/MacOS/a": program(rpaths=["@executable_path/../Frameworks"]),
        f"{folder}/Contents/PlugIns/p.so": assemble(kind="bundle", needs=[NEEDED]),
        f"{folder}/Contents/Frameworks/libb.dylib": LIBB,
    }
    assert verdicts(audit(files)) == expected
