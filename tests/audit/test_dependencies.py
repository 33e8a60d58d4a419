"""Libraries that come from other packages, and from NVIDIA's installers."""

import pytest

from macgpu.audit import audit_environment, audit_paths
from macgpu.errors import MacgpuError
from support.audits import CUDA_RPATHS, EXTENSION, only, verdicts
from support.machos import assemble
from support.packages import Link, index_folder, make_package
from support.symbol_tables import linked

LIBB = {"lib/libb.dylib": assemble()}
CUDART = "@rpath/libcudart.10.0.dylib"
CUDNN = ("@rpath/libcudnn.7.dylib", "7.4.2", "0")
PINS = ["cudatoolkit-mac 10.0.*", "cudnn-mac 7.4.2.*"]


def extension(*needs, rpaths=CUDA_RPATHS):
    return {EXTENSION: assemble(needs=needs, rpaths=rpaths)}


@pytest.fixture
def stock(tmp_path):
    def stock(*arguments, **options):
        path = make_package(tmp_path / "channel" / "osx-64", *arguments, **options)
        index_folder(tmp_path / "channel")
        return path

    return stock


def test_a_declared_dependency_is_read_from_the_channel(audit, stock):
    stock("b", "1.0", files=LIBB)
    stock("b", "2.0")
    stock("middle", depends=["b <2", "middle"])
    files = extension("@rpath/libb.dylib")
    assert verdicts(audit(files, depends=["b 1.*"])) == []
    assert verdicts(audit(files, depends=["middle"])) == []
    only(audit(files, depends=["b"]), "error unresolved-dylib")
    only(audit(files), "error unresolved-dylib")


def test_a_dependencys_library_must_be_within_reach(audit, stock):
    stock("b", files={"lib/python3.6/site-packages/b/libb.dylib": assemble()})
    finding = only(audit(extension("@rpath/libb.dylib"), depends=["b"]), "error unresolved-dylib")
    assert "Add the rpath @loader_path/../b." in finding.fix


def test_packages_that_come_together_supply_each_other(tmp_path):
    user = make_package(tmp_path, "a", files=extension("@rpath/libb.dylib"), depends=["b"])
    supplier = make_package(tmp_path, "b", files=LIBB, suffix=".tar.bz2")
    assert verdicts(audit_paths([user], alongside=[user, supplier])) == []
    assert verdicts(audit_paths([user, supplier])) == []
    assert verdicts(audit_paths([user])) == ["info unchecked-dylib"]


def test_what_an_unseen_dependency_may_supply_is_unchecked(audit):
    report = audit(extension("@rpath/libmkl_core.dylib", "@rpath/libiomp5.dylib"), depends=["python", "mkl"])
    assert "libmkl_core.dylib, perhaps from mkl" in only(report, "info unchecked-dylib").message


@pytest.mark.parametrize(
    ("files", "depends"),
    [
        (extension("@rpath/libcaffe2.dylib"), ["python", "numpy", "mkl", "six", "__osx >=10.13", *PINS]),
        (extension("@loader_path/libcaffe2.dylib"), ["anything"]),
        ({**extension("@rpath/libb.dylib"), "share/libb.dylib": assemble()}, ["anything"]),
        ({"lib/liba.dylib": assemble(needs=["@rpath/libb.dylib"])}, ["anything"]),
        (extension(CUDART), ["anything"]),
    ],
    ids=["known dependencies", "own folder", "own library", "no rpath", "toolkit not declared"],
)
def test_an_unseen_dependency_is_no_excuse_for_everything(audit, files, depends):
    only(audit(files, depends=depends), "error unresolved-dylib")


def test_the_channel_is_opened_only_when_a_binary_needs_it(audit, stock, tmp_path):
    stock("b", files=LIBB).unlink()
    with pytest.raises(MacgpuError, match="the file is gone"):
        audit(extension("@rpath/libb.dylib"), depends=["b"])
    (tmp_path / "channel" / "osx-64" / "repodata.json").write_text("torn")
    assert verdicts(audit(extension("@rpath/libc++.1.dylib"), depends=["b"])) == []


@pytest.mark.parametrize("rpaths", [CUDA_RPATHS, CUDA_RPATHS[1:2], CUDA_RPATHS[2:]])
def test_the_pinned_toolkit_is_on_the_mac(audit, rpaths):
    needs = [CUDART, CUDNN, "@rpath/libnvToolsExt.1.dylib", "/usr/local/cuda/lib/libcuda.dylib"]
    assert verdicts(audit(extension(*needs, rpaths=rpaths), depends=PINS)) == []


@pytest.mark.parametrize(
    ("name", "rpaths"),
    [
        (CUDART, CUDA_RPATHS[:1]),
        (CUDART, ["/Developer/NVIDIA/CUDA-9.2/lib"]),
        (CUDART, ["/usr/local/cuda/lib64"]),
        ("@rpath/libcuda.dylib", CUDA_RPATHS[:2]),
        ("@rpath/libcuda.1.dylib", CUDA_RPATHS),
        ("@rpath/libcupti.10.0.dylib", CUDA_RPATHS),
        ("@rpath/libnccl.2.dylib", CUDA_RPATHS),
    ],
)
def test_the_toolkit_has_only_its_own_files_in_their_own_folders(audit, name, rpaths):
    only(audit(extension(name, rpaths=rpaths), depends=PINS), "error unresolved-dylib")


def test_each_build_of_cudnn_is_in_its_own_place(audit, stock):
    in_environment, on_the_mac = (
        {"lib/liba.dylib": assemble(needs=[CUDNN], rpaths=[rpath])}
        for rpath in ("@loader_path", CUDA_RPATHS[2])
    )
    stock("cudnn-mac", "7.4.2", "external_0", track_features="external", files={"bin/.post-link.sh": b""})
    assert verdicts(audit(on_the_mac, depends=PINS)) == []
    only(audit(in_environment, depends=PINS), "error unresolved-dylib")
    stock("cudnn-mac", "7.4.2", "0", files={"lib/libcudnn.7.dylib": assemble()})
    assert verdicts(audit(in_environment, depends=PINS)) == []
    only(audit(on_the_mac, depends=PINS), "error unresolved-dylib")


FULL_TOOLKIT = {"lib/libcudart.10.0.dylib": linked(exports=["_cudaMalloc"], install_name=CUDART)}


def calling(name, library=CUDART, rpaths=CUDA_RPATHS):
    return {EXTENSION: linked({library: [name]}, kind="bundle", rpaths=rpaths)}


def test_cuda_symbols_are_bound_against_the_full_toolkit(audit, stock):
    stock("cudatoolkit-mac", "10.0", "cuda100_2", track_features="empty")
    assert +audit(calling("_cudaLater"), depends=PINS[:1]).symbols == {"unreadable": 1}
    stock("cudatoolkit-mac", "10.0.130", "cuda100_2", files=FULL_TOOLKIT)
    report = audit(calling("_cudaMalloc"), depends=PINS[:1])
    assert (report.findings, +report.symbols) == ([], {"bound": 1})
    finding = only(audit(calling("_cudaLater"), depends=PINS[:1]), "error missing-symbol")
    assert "cudatoolkit-mac-10.0.130" in finding.message


@pytest.mark.parametrize(
    ("files", "fix"),
    [
        (
            {"bin/tool": assemble(kind="execute", needs=[CUDART], rpaths=CUDA_RPATHS[1:])},
            "@loader_path/../lib",
        ),
        (calling("_nppiAdd", "@rpath/libnppial.10.0.dylib"), "holds only the libraries"),
    ],
    ids=["only the Mac's toolkit is in reach", "a library that the package leaves out"],
)
def test_with_the_full_toolkit_none_is_expected_on_the_mac(audit, stock, tmp_path, files, fix):
    toolkit = stock("cudatoolkit-mac", "10.0.130", "cuda100_2", files=FULL_TOOLKIT)
    assert fix in only(audit(files, depends=PINS[:1]), "error unresolved-dylib").fix
    user = make_package(tmp_path / "user", "user", files=files, depends=PINS[:1])
    only(audit_environment([toolkit, user])[user], "error unresolved-dylib")


def test_an_installed_full_toolkit_is_all_that_an_environment_has(tmp_path):
    record = {"conda-meta/cudatoolkit-mac-10.0.130-cuda100_2.json": b"{}"}
    for path, content in (record | FULL_TOOLKIT | calling("_f", "@rpath/libcufft.10.0.dylib")).items():
        (tmp_path / path).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / path).write_bytes(content)
    assert only(audit_paths([tmp_path]), "error unresolved-dylib").subject == "@rpath/libcufft.10.0.dylib"


@pytest.mark.parametrize(
    ("version", "needs", "expected"),
    [
        ("10.0.130", [CUDART, "@rpath/libcuda.dylib", "@rpath/CUDA.framework/Versions/A/CUDA"], []),
        ("10.0.130", ["@rpath/libcusparse.10.0.dylib"], ["error unresolved-dylib"]),
        ("10.1.243", [], ["error cuda-version-mismatch"]),
    ],
)
def test_the_full_toolkit_itself(audit, version, needs, expected):
    files = {**FULL_TOOLKIT, "lib/libcupti.10.0.dylib": assemble(needs=needs, rpaths=["@executable_path/"])}
    assert verdicts(audit(files, "cudatoolkit-mac", version)) == expected


def test_a_pin_may_come_through_a_dependency(audit, stock):
    stock("framework", depends=PINS)
    assert verdicts(audit(extension(CUDART), depends=["framework"])) == []
    only(audit(extension("@rpath/libcudart.9.2.dylib"), depends=["framework"]), "error cuda-version-mismatch")


def test_the_wrong_toolkit_is_one_finding(audit):
    report = audit(extension("@rpath/libcudart.9.2.dylib", "@rpath/libcublas.9.2.dylib"), depends=PINS)
    finding = only(report, "error cuda-version-mismatch")
    assert finding.subject == "cudatoolkit-mac 10.0.*"
    assert "libcudart.9.2.dylib and libcublas.9.2.dylib" in finding.message


@pytest.mark.parametrize(
    ("pin", "names", "expected"),
    [
        ("10.1.*", ["cudart.10.1", "cublas.10", "cusolver.10"], []),
        ("10.1.*", ["cublas.10.1"], ["error cuda-version-mismatch"]),
        ("10.0.*", ["cublas.10"], ["error cuda-version-mismatch"]),
        (">=10.0.130,<10.1", ["cudart.10.0"], []),
        (">=9", ["cudart.10.0"], ["warning loose-cuda-pin"]),
        (">=9", ["cudart.10.0", "cublas.9.2"], ["error cuda-version-mismatch"]),
    ],
)
def test_names_in_each_toolkit(audit, pin, names, expected):
    files = extension(*(f"@rpath/lib{name}.dylib" for name in names))
    assert verdicts(audit(files, depends=[f"cudatoolkit-mac {pin}"])) == expected


@pytest.mark.parametrize(
    ("major", "release", "is_sound"),
    [(7, "7.4.2", True), (7, "7.3.0", True), (7, "1", True), (7, "7.6.5", False), (5, "5.1.5", False)],
)
def test_the_pinned_cudnn_must_be_as_new_as_the_linked_one(audit, major, release, is_sound):
    report = audit(extension((f"@rpath/libcudnn.{major}.dylib", release, "0")), depends=PINS)
    assert verdicts(report) == ([] if is_sound else ["error cudnn-version-mismatch"])


@pytest.mark.parametrize(("version", "is_sound"), [("7.4.2", True), ("7.4", True), ("7.5", False)])
def test_cudnn_mac_holds_the_cudnn_of_its_version(audit, version, is_sound):
    files = {"lib/libcudnn.7.dylib": assemble(install_name=CUDNN, needs=[CUDART])}
    report = audit(files, "cudnn-mac", version, depends=PINS[:1])
    assert verdicts(report) == ([] if is_sound else ["error cudnn-version-mismatch"])


@pytest.mark.parametrize("needs", [[], ["@rpath/libb.dylib"]])
@pytest.mark.parametrize("target", ["/usr/local/opt/b/lib/libb.dylib", "/Users/me/libb.dylib"])
def test_a_symlink_to_the_builders_machine_is_one_error(audit, needs, target):
    report = audit({**extension(*needs), "lib/libb.dylib": Link(target)})
    assert f"lib/libb.dylib -> {target}" in only(report, "error builder-path").message


def test_a_symlink_to_the_driver_is_sound(audit):
    assert verdicts(audit({"lib/libcuda.dylib": Link("/usr/local/cuda/lib/libcuda.dylib")})) == []
