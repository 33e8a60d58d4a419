"""The source edits and the check of the result, called directly."""

import importlib

import pytest

from support.cli import REPOSITORY
from support.machos import fatbin, make_macho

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


def test_another_count_is_noted(edit, tmp_path, capsys):
    (tmp_path / "kernel.cu").write_text("__align__(8) __align__(4) ")

    edit(EDIT)

    assert "2 changed, where 1 expected" in capsys.readouterr().out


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
