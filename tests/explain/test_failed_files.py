"""A build that goes on after errors has its failing files listed by cause."""

from pathlib import Path

import pytest

from macgpu_doctor.explain import failed_files, windows
from support.logs import explain

LOGS = Path(__file__).parent / "build_logs"
_KERNELS = "tensorflow/core/kernels/_objs/"
_CLANG = [
    ("long-is-not-int64", ["aten/src/Inverse.cpp", "aten/src/Masked.cpp", "torch/csrc/kernel_cache.cpp"]),
    ("thread-id-is-a-pointer", ["torch/csrc/instrumentation.cpp"]),
    ("build-error", ["caffe2/queue.cpp"]),
    ("build-error", ["aten/src/Scan.cpp", "aten/src/Sort.cpp"]),
]
GROUPS = {
    "make-clang.log": _CLANG,  # Its jobs tore each other's lines.
    "ninja-clang.log": _CLANG,
    "make-nvcc.log": [
        ("intrinsic-needs-newer-gpu", ["aten/src/THC/THCTensorIndex.cu"]),
        ("long-is-not-int64", ["aten/src/ATen/native/cuda/BatchLinearAlgebraLib.cu"]),
        ("compiler-killed", ["aten/src/THC/THCTensorSort.cu"]),
        ("build-error", ["lib/libshm.dylib"]),
    ],
    "bazel.log": [
        (
            "shared-memory-alignment",
            [
                _KERNELS + "concat_lib_gpu/concat_lib_gpu_impl.cu.pic.o",
                _KERNELS + "split_lib_gpu/split_lib_gpu.cu.pic.o",
            ],
        ),
        ("nccl-on-macos", ["tensorflow/contrib/nccl/_objs/nccl_kernels/nccl_ops.pic.o"]),
        ("link-line-too-long", ["tensorflow/python/_pywrap_tensorflow_internal.so"]),
        ("build-error", [_KERNELS + "gather_functor_gpu/gather_functor_gpu.cu.pic.o"]),
    ],
}


def groups(log):
    lists = ((finding.code, finding.message.split("\n  ")[1:]) for finding in explain(log).findings)
    return sorted((code, sorted(files)) for code, files in lists if files)


def made(*sources):
    return "".join(f"make[2]: *** [CMakeFiles/torch.dir/{source}.o] Error 1\n" for source in sources)


def failing(count, error):
    return "".join(f"/w/f{n}.cpp:1:1: error: {error.format(n)}\n" + made(f"f{n}.cpp") for n in range(count))


@pytest.mark.parametrize("name", GROUPS)
def test_each_file_is_under_its_cause(name):
    log = (LOGS / name).read_text()
    assert groups(log) == groups(log.replace("\n", "\r\n")) == sorted(GROUPS[name])


def test_wherever_a_block_ends(monkeypatch):
    monkeypatch.setattr(windows, "BLOCK_SIZE", 3 * windows.MARGIN)
    log = (LOGS / "make-clang.log").read_text()
    for inside in range(0, len(log), 700):
        filler = "compiling\n" * ((2 * windows.MARGIN - inside) // 10)
        assert groups(filler + log + filler * 2) == sorted(_CLANG)


def test_two_sources_of_one_name_keep_their_own_errors():
    log = "/w/cpu/Sort.cpp:1:1: error: one\n/w/gpu/Sort.cpp:1:1: error: two\n"
    first, second = explain(log + made("gpu/Sort.cpp", "cpu/Sort.cpp")).findings
    assert first.message.endswith("error: one\nin 1 file:\n  cpu/Sort.cpp")
    assert second.message.endswith("error: two\nin 1 file:\n  gpu/Sort.cpp")


def test_nvcc_jobs_that_fail_together_in_one_header():
    log = '/w/THC/Utils.cuh(41): error: identifier "__ldg" is undefined\n' * 2
    for name in "AB":
        log += f'1 error detected in the compilation of "/t/tmpxft_0076c6_00000000-6_{name}.cpp1.ii".\n'
    assert groups(log + made("A.cu", "B.cu")) == [("intrinsic-needs-newer-gpu", ["A.cu", "B.cu"])]


def test_a_long_list_is_counted_and_cut():
    (finding,) = explain(failing(25, "no member")).findings
    assert "\nin 25 files:\n  f0.cpp\n" in finding.message
    assert finding.message.endswith("f19.cpp\n  and 5 more")


def test_many_different_errors_lose_no_file():
    findings = explain(failing(30, "no member m{}")).findings
    assert len(findings) == 20
    assert findings[-1].message.startswith("11 other errors, from line 39 on\nin 11 files:")


def test_past_the_limit_the_count_is_a_lower_bound(monkeypatch):
    monkeypatch.setattr(failed_files, "MOST_LINES", 10)
    assert "in at least 5 files:" in explain(failing(25, "no member")).findings[0].message


def test_a_recipes_build_is_told_where_an_edit_goes_and_is_not_sent_back_here():
    start = "BUILD START: ['pytorch-cuda-mac-1.7.1-cuda101_py37_0.conda']\n"
    end = "error: setup.py failed.\n  fix: Give this log to `macgpu explain`. Set MACGPU_JOBS lower.\n"
    stopped, unknown = explain(start + failing(1, "no member") + end).findings
    assert stopped.fix == "Set MACGPU_JOBS lower."
    assert unknown.message.endswith("in 1 file:\n  f0.cpp") and "source_edits.ini" in unknown.fix
