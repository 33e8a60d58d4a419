"""The source edits, the check of the result and the search for cut files, called directly."""

import importlib
import subprocess

import pytest

from support.cli import REPOSITORY
from support.machos import assemble, fatbin, make_macho
from support.tools import tool

EDIT = """# A comment.
[alignment]
file = kernel.cu
find = __align__\\((\\d)\\)\\s+
replace = /* \\1 @NOTE@ */
count = 1
needed = yes
why = It does not
    compile.
"""


@pytest.fixture
def helper(monkeypatch):
    monkeypatch.syspath_prepend(REPOSITORY / "scripts/helpers")
    return importlib.import_module


@pytest.fixture
def edit(helper, tmp_path):
    def apply(edits):
        (tmp_path / "source_edits.ini").write_bytes(edits.encode())
        module = helper("source_edits")
        module.apply_edits(module.recipe_edits(tmp_path, NOTE="gone"), tmp_path)

    return apply


@pytest.fixture
def macgpu_error(helper):
    return helper("macgpu_error").MacgpuError


@pytest.mark.parametrize(
    "edits",
    [
        EDIT,
        "\ufeff" + EDIT.replace("\n", "\r\n"),
        EDIT.replace("find", "Find"),
        EDIT.replace(".cu", ".cu  # checked").replace("= 1", "= 1 ; once").replace("yes", "yes # always"),
    ],
)
def test_an_edit_changes_its_match_and_no_other_byte(edit, tmp_path, capsys, edits):
    (tmp_path / "kernel.cu").write_bytes(b"// caf\xe9\r\n__align__(8) char c;\n")

    edit(edits)

    assert (tmp_path / "kernel.cu").read_bytes() == b"// caf\xe9\r\n/* 8 gone */char c;\n"
    assert "kernel.cu: 1 changed. It does not compile." in capsys.readouterr().out


def test_an_edit_may_hold_any_character(edit, tmp_path, capsys):
    (tmp_path / "kernel.cu").write_bytes("\u03b1 #if".encode())

    edit(
        EDIT.replace("__align__\\((\\d)\\)\\s+", "\u03b1 #(if)").replace("/*", "\u2192").replace("It", "\xc9")
    )

    assert (tmp_path / "kernel.cu").read_bytes() == "\u2192 if gone */".encode()
    assert capsys.readouterr().out.isascii()


def test_fewer_matches_than_the_count_are_noted(edit, tmp_path, capsys):
    (tmp_path / "kernel.cu").write_text("__align__(8) ")

    edit(EDIT.replace("count = 1", "count = 2"))

    assert "1 changed, where 2 expected" in capsys.readouterr().out


@pytest.mark.parametrize("needed", ["yes", "no"])
def test_more_matches_than_the_count_stop_the_build_and_nothing_changes(edit, macgpu_error, tmp_path, needed):
    (tmp_path / "kernel.cu").write_text("__align__(8) __align__(4) ")

    with pytest.raises(macgpu_error, match=r"\[alignment\] matches 2 times in kernel.cu, not 1"):
        edit(EDIT.replace("yes", needed))
    assert (tmp_path / "kernel.cu").read_text() == "__align__(8) __align__(4) "


def test_needed_edits_that_match_nothing_are_all_named_and_nothing_changes(edit, macgpu_error, tmp_path):
    (tmp_path / "kernel.cu").write_text("__align__(8) ")
    (tmp_path / "other.cu").write_text("nothing")
    others = [EDIT.replace("alignment", name).replace("kernel", name) for name in ("other", "absent")]

    with pytest.raises(macgpu_error, match=r"\[other\] in other.cu; \[absent\] in absent.cu"):
        edit("".join([EDIT, *others]))
    assert (tmp_path / "kernel.cu").read_text() == "__align__(8) "


def test_an_optional_edit_that_matches_nothing_is_a_warning(edit, capsys):
    edit(EDIT.replace("yes", "no"))

    assert "warning: The optional edit [alignment] matches nothing in kernel.cu." in capsys.readouterr().out


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("why", "reason"),
        ("yes", "maybe"),
        ("= 1", "= one"),
        ("(\\d)", "(\\d"),
        ("\\1", "\\2"),
        ("[alignment]", ""),
        ("kernel.cu", ""),
        ("__align__\\((\\d)\\)\\s+", ""),
        (EDIT, ""),
    ],
)
def test_a_faulty_edits_file_is_named(edit, macgpu_error, old, new):
    with pytest.raises(macgpu_error, match=r"source_edits\.ini cannot be read"):
        edit(EDIT.replace(old, new))


@pytest.mark.parametrize(
    ("needs", "device_code", "problem"),
    [
        (["libcudart.10.1.dylib", "libcudnn.7.dylib"], [30], "with CUDA 10.0, but it links libcudart.10.1"),
        (["libcudart.10.0.dylib", "libcudnn.5.dylib"], [30], "without cuDNN"),
        (["libcudart.10.0.dylib", "libcudnn.7.dylib"], [], "none of its libraries holds code for a GPU"),
    ],
)
def test_a_result_that_is_not_for_the_stack_is_refused(
    helper, macgpu_error, tmp_path, needs, device_code, problem
):
    code = fatbin(device_code) if device_code else b""
    library = make_macho(tmp_path / "gpu.dylib", needs=[f"@rpath/{name}" for name in needs], device_code=code)

    with pytest.raises(macgpu_error, match=problem):
        helper("cuda_result").require_cuda("PyTorch", [library], "10.0", 7)


def test_aten_without_cudnn_is_refused(helper, macgpu_error, tmp_path):
    config = tmp_path / "ATen/cuda/CUDAConfig.h"
    config.parent.mkdir(parents=True)
    config.write_text("#define AT_CUDNN_ENABLED() 0\n")
    features = {"cuDNN": ["/ATen/cuda/CUDAConfig.h", "AT_CUDNN_ENABLED() 1"]}

    with pytest.raises(macgpu_error, match=r"without cuDNN: CUDAConfig\.h lacks AT_CUDNN_ENABLED\(\) 1"):
        helper("pytorch_build").require_features([str(config)], features)


@pytest.mark.parametrize("kind", ["darwin", "gnu"])
def test_a_static_library_is_removed_wherever_it_was_cut_and_a_whole_one_stays(helper, tmp_path, kind):
    for name in "ab":
        compile_ = [tool("llvm", "clang-19"), "--no-default-config", "-target", "x86_64-apple-darwin17"]
        source = f"int {name}(void) {{ return 0; }}".encode()
        subprocess.run([*compile_, "-xc", "-c", "-", "-o", tmp_path / f"{name}.o"], input=source, check=True)
    archiver = [tool("llvm", "llvm-ar"), f"--format={kind}"]
    subprocess.run([*archiver, "rcs", "whole.a", "a.o", "b.o"], cwd=tmp_path, check=True)
    subprocess.run([*archiver, "rcS", "before-ranlib.a", "a.o", "b.o"], cwd=tmp_path, check=True)
    whole = (tmp_path / "whole.a").read_bytes()
    for length in range(len(whole)) if kind == "darwin" else [len(whole) - 9]:
        (tmp_path / f"cut-{length}.a").write_bytes(whole[:length])

    helper("cut_files").remove_cut_files(tmp_path)

    # Only Apple's linker needs the table of contents.
    kept = {"a.o", "b.o", "whole.a", *["before-ranlib.a"] * (kind == "gnu")}
    assert {path.name for path in tmp_path.iterdir()} == kept


def test_a_cut_program_of_the_build_is_removed(helper, tmp_path):
    program = assemble(kind="execute")
    files = {"whole": program, "script": b"#!/bin/sh\n", "cut": program[:-8], "empty": b""}
    (tmp_path / "bin").mkdir()
    for name, content in files.items():
        (tmp_path / "bin" / name).write_bytes(content)

    helper("cut_files").remove_cut_files(tmp_path)

    assert {path.name for path in (tmp_path / "bin").iterdir()} == {"whole", "script"}
