"""Binding imports as dyld does, and the order and wording of what is found."""

import json

import pytest
from click.testing import CliRunner

from macgpu.audit import audit_environment, audit_paths
from macgpu.cli import cli
from support.audits import EXTENSION, only, verdicts
from support.machos import LIBSYSTEM, assemble, make_macho
from support.packages import make_package
from support.symbol_tables import ANY_LIBRARY, WEAK_DEFINITION, WEAK_IMPORT, linked
from support.wheels import make_wheel

A, B, C = (f"@rpath/lib{letter}.dylib" for letter in "abc")
LIBCXX = "@rpath/libc++.1.dylib"
CHKSTK, FILESYSTEM = "____chkstk_darwin", "__ZNKSt3__14__fs10filesystem4path10__filenameEv"


def library(name, *arguments, **options):
    """A file of lib/, for an environment."""
    content = linked(*arguments, install_name=name, rpaths=["@loader_path"], **options)
    return {name.replace("@rpath", "lib"): content}


def extension(imports, **options):
    return {EXTENSION: linked(imports, kind="bundle", **options)}


def counts(report):
    return dict(+report.symbols)


def test_a_library_of_another_release_as_a_real_linker_made_them(audit, tmp_path):
    built_against = make_macho(
        tmp_path / "libb.dylib", source="int old, added;", install_name="@loader_path/libb.dylib"
    )
    front = make_macho(tmp_path / "liba.dylib", flags=["-reexport_library", built_against])
    source = "extern int old, added; int use(void) { return old + added; }"
    user = make_macho(tmp_path / "user", kind="bundle", source=source, flags=[front])
    files = {EXTENSION: user.read_bytes(), "lib/liba.dylib": front.read_bytes()}
    sound = audit({**files, "lib/libb.dylib": built_against.read_bytes()})
    assert (verdicts(sound), counts(sound)) == ([], {"bound": 2})
    older = make_macho(tmp_path / "libb.dylib", source="int old;")
    finding = audit({**files, "lib/libb.dylib": older.read_bytes()}).findings[0]
    assert finding[:3] == ("missing-symbol", "error", A)
    assert finding.message == f"lib/liba.dylib lacks 1 symbol:\n  _added\nIt is needed by {EXTENSION}."


def test_one_finding_for_each_library_with_a_count_a_few_names_and_the_users(audit):
    report = audit(
        extension({A: ["_a", *(f"_gone{number}" for number in range(9))], B: ["_a"]})
        | library(A, exports=["_a"])
        | library(B, {A: ["_a"]})
        | library(C, {A: ["_gone0", "_other"]})
    )
    first, second = report.findings
    assert (first.subject, second.subject, counts(report)) == (A, B, {"bound": 2, "missing": 12})
    assert first.message.splitlines() == [
        "lib/liba.dylib lacks 10 symbols:",
        *(f"  _gone{number}" for number in range(4)),
        "  and 6 more",
        f"They are needed by {EXTENSION} and lib/libc.dylib.",
    ]


@pytest.mark.parametrize(
    ("libraries", "binding"),
    [
        (library(A, exports=["_x"], classic=True), "bound"),
        (library(A, reexports=[B]) | library(B, reexports=[C]) | library(C, exports=["_x"]), "bound"),
        (library(A, reexports=[LIBSYSTEM, B]) | library(B, exports=["_x"]), "bound"),
        (library(A, forwards={"_x": (B, "_y")}) | library(B, exports=["_y"]), "bound"),
        (library(A, forwards={"_x": (B, "_y")}) | library(B, exports=["_x"]), "missing"),
        (library(A, {B: ["_x"]}) | library(B, exports=["_x"]), "missing"),
        (library(A, reexports=[B]) | library(B, reexports=[A]), "missing"),
        (library(A, forwards={"_x": (B, "")}) | library(B, forwards={"_x": (A, "")}), "missing"),
        (library(A, exports=["_X", "_xy", "_"]), "missing"),
        (library(A, reexports=["/usr/lib/libc++.1.dylib"]), "from_macos"),
        (library(A, forwards={"_x": (LIBSYSTEM, CHKSTK)}), "missing"),
        ({"lib/liba.dylib": assemble()}, "unreadable"),
        (library(A, reexports=[B]) | {"lib/libb.dylib": assemble()}, "unreadable"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_where_an_import_is_sought(audit, libraries, binding):
    report = audit(extension({A: ["_x"]}) | libraries)
    assert binding in counts(report)
    assert verdicts(report) == (["error missing-symbol"] if binding == "missing" else [])


@pytest.mark.parametrize(
    ("imports", "options", "expected"),
    [
        ({A: ["_x"], LIBSYSTEM: [CHKSTK]}, {"flags": {"_x": WEAK_IMPORT, CHKSTK: WEAK_IMPORT}}, {}),
        ({A: ["_x"]}, {"binds": b""}, {}),
        ({A: ["_x"]}, {"flat": True}, {"flat": 1}),
        ({ANY_LIBRARY: ["_PyErr_Clear"], LIBSYSTEM: ["_malloc"]}, {}, {"flat": 1, "from_macos": 1}),
    ],
    ids=["weak import", "listed but not bound", "flat file", "dynamic lookup"],
)
def test_what_is_no_fault(audit, imports, options, expected):
    report = audit(extension(imports, **options) | library(A))
    assert (report.findings, counts(report)) == ([], expected)


def test_a_reference_to_a_weak_definition_must_be_bound(audit, tmp_path):
    built_against = make_macho(
        tmp_path / "liba.dylib", source="__attribute__((weak)) int foo(void) { return 1; }"
    )
    source = "int foo(void); int use(void) { return foo(); }"
    files = {
        EXTENSION: make_macho(
            tmp_path / "user", kind="bundle", source=source, flags=[built_against]
        ).read_bytes()
    }
    assert verdicts(audit({**files, "lib/liba.dylib": built_against.read_bytes()})) == []
    without = make_macho(tmp_path / "liba.dylib").read_bytes()
    assert "_foo" in only(audit({**files, "lib/liba.dylib": without}), "error missing-symbol").message
    only(audit(extension({A: ["_x"]}, flags={"_x": WEAK_DEFINITION}) | library(A)), "error missing-symbol")


@pytest.mark.parametrize(("holder", "has_it"), [("libc++.1", False), ("libc++abi", True)])
def test_a_symbol_that_only_one_library_of_high_sierra_has(audit, holder, has_it):
    report = audit(extension({f"/usr/lib/{holder}.dylib": ["___cxa_deleted_virtual"]}))
    assert verdicts(report) == ([] if has_it else ["error missing-symbol"])


def test_a_missing_library_is_one_finding_and_its_symbols_are_unchecked(audit):
    report = audit(extension({A: ["_x"]}))
    assert (verdicts(report), counts(report)) == (["error unresolved-dylib"], {"unreadable": 1})


@pytest.mark.parametrize(
    ("holder", "name", "severity", "release"),
    [
        (LIBSYSTEM, CHKSTK, "error", "10.15"),
        ("/usr/lib/libc++.1.dylib", FILESYSTEM, "error", "10.15"),
        ("/usr/lib/libobjc.A.dylib", "_objc_alloc_init", "error", "10.14.4"),
        (LIBSYSTEM, "_dispatch_async_and_wait", "warning", "10.14"),
    ],
)
def test_a_symbol_that_came_after_high_sierra(audit, holder, name, severity, release):
    finding = only(audit(extension({holder: [name, "_malloc"]})), f"{severity} missing-symbol")
    assert finding.subject == holder
    assert f"lacks 1 symbol:\n  {name} (macOS {release})\n" in finding.message


def test_the_environments_libcxx_comes_before_that_of_macos(tmp_path):
    files = extension({LIBCXX: [FILESYSTEM]})
    alone, user = (
        make_package(tmp_path, name, files=files, depends=depends)
        for name, depends in (("alone", []), ("user", ["libcxx"]))
    )
    libcxx = make_package(tmp_path, "libcxx", files=library(LIBCXX, exports=[FILESYSTEM]))
    only(audit_paths([alone]), "error missing-symbol")
    unread, read = audit_paths([user]), audit_paths([user], alongside=[libcxx])
    assert (verdicts(unread), counts(unread)) == ([], {"unreadable": 1})
    assert (verdicts(read), counts(read)) == ([], {"bound": 1})


@pytest.mark.parametrize("whole_environment", [False, True])
def test_imports_are_bound_through_dependencies(tmp_path, whole_environment):
    user = make_package(tmp_path, "user", files=extension({A: ["_x", "_y"]}), depends=["a"])
    others = [
        make_package(tmp_path, "a", files=library(A, reexports=[B]), depends=["b"]),
        make_package(tmp_path, "b", files=library(B, exports=["_x"])),
    ]
    report = (
        audit_environment([user, *others])[user] if whole_environment else audit_paths([user], None, others)
    )
    assert "lib/liba.dylib of a-1.0-0.conda lacks 1 symbol:\n  _y\n" in report.findings[0].message
    assert counts(report) == {"bound": 1, "missing": 1}


def test_a_name_that_is_long_or_not_text_is_shown_safely(audit):
    report = audit(extension({A: [b"_\xff", "_" * 5000]}) | library(A))
    assert only(report, "error missing-symbol").message.splitlines()[1:3] == ["  _\\xff", f"  {'_' * 200}..."]


@pytest.mark.parametrize(
    ("files", "may_load"),
    [
        (extension({LIBSYSTEM: ["_malloc"]}, min_macos="10.15"), True),
        (extension({LIBSYSTEM: [CHKSTK]}, min_macos="10.15"), False),
        (extension({LIBSYSTEM: ["_dispatch_async_and_wait"]}, min_macos="11.0"), False),
        (extension({A: []}, min_macos="10.15"), False),
        (extension({A: []}, min_macos="10.15") | library(A, {LIBSYSTEM: [CHKSTK]}), False),
    ],
    ids=["stamp alone", "a late symbol", "a doubtful symbol", "no library", "its library's symbol"],
)
def test_a_stamp_that_is_too_high_says_whether_the_file_may_load(audit, files, may_load):
    (finding,) = [finding for finding in audit(files).findings if finding.code == "macos-too-new"]
    assert finding.severity == "error"
    assert ("so the file may load" in finding.message) == may_load


def test_the_cause_that_stops_import_comes_first(tmp_path):
    files = {
        "a/test/a_test": assemble(kind="execute", needs=["@rpath/libgtest.dylib"]),
        "a/bin/tool": assemble(kind="execute", needs=["@rpath/libtool.dylib"]),
        "a/contrib/ops/_op.so": assemble(kind="bundle", needs=["@rpath/libop.dylib"]),
        "a/lib/libz.dylib": linked({LIBSYSTEM: [CHKSTK]}),
        "a/_C.so": assemble(kind="bundle", needs=["@loader_path/lib/libz.dylib"]),
    }
    findings = audit_paths([make_wheel(tmp_path, "a", "1", files)]).findings
    later = [f"@rpath/lib{name}.dylib" for name in ("op", "tool", "gtest")]
    assert [finding.subject for finding in findings] == [LIBSYSTEM, *later]


def test_the_verdict_says_how_much_was_unchecked(tmp_path):
    imports = {A: ["_a"], B: ["_b", "_c"], LIBSYSTEM: ["_malloc"], ANY_LIBRARY: ["_Py_None"]}
    package = make_package(
        tmp_path, "a", files=extension(imports) | library(A, exports=["_a"]), depends=["b"]
    )
    command = ["audit", str(package), "--channel", str(tmp_path / "channel")]
    assert (
        CliRunner()
        .invoke(cli, command)
        .stdout.endswith("3 of the 5 imported symbols could not be checked.\n")
    )
    document = json.loads(CliRunner().invoke(cli, [*command, "--json"]).stdout)
    assert document["symbols"] == {"bound": 1, "missing": 0, "from_macos": 1, "flat": 1, "unreadable": 2}
