"""Packages that are installed together, and Python packages that load each other's libraries."""

import zipfile

import pytest

from macgpu.audit import audit_environment, audit_paths, contents
from macgpu.errors import MacgpuError
from support.audits import CUDA_RPATHS, EXTENSION, only, verdicts
from support.machos import assemble
from support.packages import Link, make_package
from support.wheels import make_wheel

SITE = "lib/python3.7/site-packages"
USER = {"lib/liba.dylib": assemble(needs=["@rpath/libb.dylib"], rpaths=["@loader_path"])}
CORE = {
    "core/_C.so": assemble(kind="bundle", needs=["@rpath/libcore.dylib"], rpaths=["@loader_path/lib"]),
    "core/lib/libcore.dylib": assemble(install_name="@rpath/libcore.dylib"),
    "core/lib/libspare.dylib": assemble(install_name="@rpath/libspare.dylib"),
    "core/test/_t.so": assemble(kind="bundle", needs=["@loader_path/../lib/libspare.dylib"]),
}


def by_name(packages):
    reports = audit_environment(packages)
    assert list(reports) == packages
    return {path.name.partition("-")[0]: verdicts(report) for path, report in reports.items()}


def test_each_package_gets_its_own_findings_from_one_reading(tmp_path, monkeypatch):
    packages = [
        make_package(tmp_path, "a", files=USER, depends=["b <1", "gone"], info={"x": b"TOKEN=0123456789"}),
        make_package(tmp_path, "b", files={"lib/libb.dylib": Link("libreal.dylib")}, suffix=".tar.bz2"),
        make_package(tmp_path, "real", files={"lib/libreal.dylib": assemble(needs=["@rpath/libgone.dylib"])}),
        make_package(tmp_path, "new", files={"lib/libnew.dylib": assemble(min_macos="11.0")}),
    ]
    opened, read = [], contents.read_package
    monkeypatch.setattr(
        contents, "read_package", lambda path, visit: opened.append(path) or read(path, visit)
    )
    expected = {"a": [], "b": [], "real": ["error unresolved-dylib"], "new": ["error macos-too-new"]}
    assert (by_name(packages), opened) == (expected, packages)


def test_a_second_environment_reads_only_its_new_packages(tmp_path):
    user, read = make_package(tmp_path, "a", files=USER), {}
    assert verdicts(audit_environment([user], read)[user]) == ["error unresolved-dylib"]
    user.write_bytes(b"This is not read again.")
    library = make_package(tmp_path, "b", files={"lib/libb.dylib": assemble()})
    assert verdicts(audit_environment([user, library], read)[user]) == []
    assert verdicts(audit_environment([user], read)[user]) == ["error unresolved-dylib"]


def test_a_library_inherits_rpaths_from_another_package(tmp_path):
    files = {
        "tool": {
            "bin/a": assemble(kind="execute", needs=["@rpath/liba.dylib"], rpaths=["@loader_path/../lib"])
        },
        "a": {"lib/liba.dylib": assemble(needs=["@rpath/libb.dylib"])},
        "b": {"lib/libb.dylib": assemble()},
    }
    packages = [make_package(tmp_path, name, files=held) for name, held in files.items()]
    assert by_name(packages) == {"tool": [], "a": [], "b": []}


def test_a_damaged_package_is_not_blamed_on_its_users(tmp_path):
    packages = [make_package(tmp_path, "a", files=USER), make_package(tmp_path, "b")]
    packages[1].write_bytes(b"cut")
    assert by_name(packages) == {"a": ["info unchecked-dylib"], "b": ["error damaged-archive"]}
    assert by_name(packages[1:]) == {"b": ["error damaged-archive"]}
    assert audit_environment([]) == {}
    with pytest.raises(MacgpuError, match="not a conda package"):
        audit_environment([tmp_path])


@pytest.mark.parametrize(("toolkit", "expected"), [("10.0", []), ("9.2", ["error cuda-version-mismatch"])])
def test_the_toolkit_in_the_set_is_the_pin(tmp_path, toolkit, expected):
    files = {EXTENSION: assemble(needs=["@rpath/libcudart.10.0.dylib"], rpaths=CUDA_RPATHS)}
    packages = [make_package(tmp_path, "a", files=files), make_package(tmp_path, "cudatoolkit-mac", toolkit)]
    assert by_name(packages) == {"a": expected, "cudatoolkit": []}


def installed(files):
    return {f"{SITE}/{path}": content for path, content in files.items()}


def audit_addon(tmp_path, how, files, requires):
    """An add-on's findings, with `core` beside it."""
    if how in ("packages", "environment"):
        addon = make_package(tmp_path, "addon", files=installed(files), depends=["alias"] if requires else [])
        others = [
            make_package(tmp_path, "alias", depends=["core"]),
            make_package(tmp_path, "core", files=installed(CORE)),
        ]
        if how == "packages":
            return audit_paths([addon], alongside=others)
        return audit_environment([addon, *others])[addon]
    wheels = [
        make_wheel(tmp_path, "addon", "1", files, requires=requires),
        make_wheel(tmp_path, "Core", "1", CORE),
    ]
    if how == "wheels":
        return audit_paths(wheels)
    site = tmp_path / "env" / ("" if how == "any folder" else SITE)
    for path in wheels:
        with zipfile.ZipFile(path) as archive:
            archive.extractall(site)
    return audit_paths([site / "addon/_C.so" if how == "one file" else tmp_path / "env"])


@pytest.mark.parametrize("how", ["packages", "environment", "wheels", "folder", "any folder", "one file"])
@pytest.mark.parametrize(
    ("library", "kind", "requires", "loads"),
    [
        ("libcore", "bundle", ["core (==1)"], True),
        ("libcore", "bundle", [], False),
        ("libcore", "execute", ["core"], False),
        ("libspare", "bundle", ["core"], False),
    ],
    ids=["loaded first", "no dependency", "a program", "never loaded"],
)
def test_what_a_dependency_has_loaded_counts_as_loaded(tmp_path, how, library, kind, requires, loads):
    files = {"addon/_C.so": assemble(kind=kind, needs=[f"@rpath/{library}.dylib"])}
    report = audit_addon(tmp_path, how, files, requires)
    assert verdicts(report) == ([] if loads else ["error unresolved-dylib"])


def test_an_import_shows_a_dependency_that_is_not_declared(tmp_path):
    files = {"addon/_C.so": assemble(kind="bundle", needs=["@rpath/libcore.dylib"])}
    only(audit_addon(tmp_path, "folder", files, ["core; extra == 'x'"]), "error unresolved-dylib")
    files["addon/__init__.py"] = b"\xef\xbb\xbfimport core.nn\r\nimport addon\r\n"
    assert verdicts(audit_addon(tmp_path, "folder", files, [])) == []


def test_a_dependency_that_proves_damaged_is_unchecked(tmp_path):
    user = make_package(tmp_path, "a", files=USER, depends=["b"])
    wrong = {"paths.json": b'{"paths": [{"_path": "lib/libb.dylib", "size_in_bytes": 1}]}'}
    damaged = make_package(tmp_path, "b", files={"lib/libb.dylib": assemble()}, info=wrong)
    only(audit_paths([user], alongside=[damaged]), "info unchecked-dylib")
