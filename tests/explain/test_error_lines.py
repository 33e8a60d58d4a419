"""With no known cause: the first real error, and the recipes' own messages."""

import pytest

from support.logs import explain

HEALTHY = """\
+ echo 'error: this is only an echo'
fatal: Not a git repository (or any of the parent directories): .git
-- Performing Test HAVE_ERROR_H - Failed
-- Could NOT find OpenMP (missing: OpenMP_C_FOUND)
clang++ -Werror -Wno-error=pedantic -c Error.cpp -o Error.o
c10/util/Exception.h:9:3: warning: unused variable 'error' [-Wunused-variable]
    throw std::runtime_error("error: no such device");
ld: warning: directory not found for option '-L/usr/local/cuda/lib64'
WARNING: Download from https://a.example/z.tar.gz failed: class java.io.IOException: timed out
copying torch/errors.py -> build/lib/torch
/e/h5py/__init__.py:36: FutureWarning: this will be an error: soon
2019-01-01 10:00:00.1: I tensorflow/core/gpu_device.cc:1432] Found device 0 with properties:
Train epoch 3, error: 0.12
0 errors generated.
"""


@pytest.mark.parametrize("log", ["", "\n", HEALTHY])
def test_a_healthy_log_gives_nothing(log):
    assert explain(log) == ([], None)


@pytest.mark.parametrize(
    "error",
    [
        "a.cc:3:1: error: unknown type name 'size_typ'",
        "a.cu(3): error: class has no member",
        "nvcc error : 'ptxas' died due to signal 11",
        "ld: library not found for -lssl",
        "ld: 2 duplicate symbols for architecture x86_64",
        "OMP: Error #13: Assertion failure at kmp_runtime.cpp(6480).",
        "fatal: reference is not a tree: 83221655",
        "ValueError: bad shape",
        "conda.exceptions.CondaError: no such thing",
        "2019-01-01 10:00:00.1: F tensorflow/core/a.cc:12] Check failed: n > 0",
        "build.sh: line 3: cmake: command not found",
        "cp: a.dylib: No space left on device",
        "make: *** No rule to make target `install'. Stop.",
        "Segmentation fault: 11",
        "failed cuda This PyTorch was built with CUDA 9.0.176, not 10.0.",
    ],
)
def test_the_first_real_error_comes_before_what_only_reports_it(error):
    for summary in ("ERROR: /w/BUILD:1:1: C++ compilation of rule '//a' failed (Exit 1)", "FAILED: a.o"):
        log = f"{HEALTHY}{summary}\n{error}\nmake: *** [all] Error 2\nOSError: later\n"
        assert explain(log) == ([], (HEALTHY.count("\n") + 2, error))


def test_conda_build_names_the_package_that_it_lacks():
    log = "ERROR: Failed to get package records, max retries exceeded.\nPackagesNotFoundError:\n  - six=9\n"
    assert explain(log).first_error.text == "PackagesNotFoundError: - six=9"


def test_a_follow_on_error_is_better_than_none():
    assert explain(HEALTHY + "make: *** [all] Error 2\n").first_error.text == "make: *** [all] Error 2"


def test_a_heading_brings_its_next_line():
    log = "CMake Error at CMakeLists.txt:9 (message):\n\n  In-source builds are not allowed\n"
    assert explain(log).first_error == (
        1,
        "CMake Error at CMakeLists.txt:9 (message): In-source builds are not allowed",
    )


def test_each_message_of_a_recipe_is_passed_on_once():
    log = (
        "error: unrelated\n"
        "error: Xcode 10.1 is selected.\n  fix: Select 9.4.1.\n"
        "error: The kernel did not compile:\nptxas died\n  fix: Install CUDA 10.0,\n       then restart.\n"
        "Traceback (most recent call last):\n"
    )
    findings = explain(log * 2 + "BUILD START: ['sample-1-0.conda']\n").findings
    assert {finding.code for finding in findings} == {"recipe-check"}
    assert [(finding.message, finding.fix) for finding in findings] == [
        ("line 2: Xcode 10.1 is selected.", "Select 9.4.1."),
        ("line 4: The kernel did not compile:\nptxas died", "Install CUDA 10.0,\nthen restart."),
    ]


@pytest.mark.parametrize(
    "log",
    [
        "error: There is no channel in lab.\n  fix: Build one.\n",
        "BUILD START: ['a-1-0.conda']\nerror: a-1-0.conda [name-taken]\n  It exists.\n  fix: Build one.\n",
    ],
)
def test_a_commands_message_is_not_taken_for_a_recipes(log):
    (finding,) = explain(log).findings
    assert (finding.code, finding.fix) == ("macgpu-message", "Build one.")
