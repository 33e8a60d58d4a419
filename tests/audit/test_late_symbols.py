import subprocess

import pytest

from macgpu_doctor.core.versions import version_key
from macgpu_doctor.tables import is_sourced
from macgpu_doctor.tables.late_symbols import LATE_SYMBOLS, late_symbol
from support.cli import REPOSITORY
from support.tools import tool

STRING = "IcNS_11char_traitsIcEENS_9allocatorIcEEE"


@pytest.mark.parametrize(
    ("name", "library", "release"),
    [
        ("____chkstk_darwin", "libSystem", "10.15"),
        ("_aligned_alloc", "libSystem", "10.15"),
        ("___darwin_check_fd_set_overflow", "libSystem", "11.0"),
        ("_preadv$NOCANCEL", "libSystem", "11.0"),
        ("_mkfifoat", "libSystem", "13.0"),
        ("_malloc_type_calloc", "libSystem", "14.0"),
        ("__os_signpost_emit_with_name_impl", "libSystem", "10.14"),
        ("__os_signpost_emit_unreliably_with_name_impl", "libSystem", "10.14"),
        ("___cxa_deleted_virtual", "libc++", "10.15"),
        ("__ZNSt3__16__itoa8__u64toaEyPc", "libc++", "10.15"),
        ("__ZNKSt3__14__fs10filesystem4path10__filenameEv", "libc++", "10.15"),
        ("__ZTINSt3__14__fs10filesystem16filesystem_errorE", "libc++", "10.15"),
        ("__ZNSt3__123__cxx_atomic_notify_allEPVKv", "libc++", "11.0"),
        ("__ZNSt3__134__construct_barrier_algorithm_baseERl", "libc++", "11.0"),
        (f"__ZNKSt3__115basic_stringbuf{STRING}3strEv", "libc++", "12.3"),
        ("__ZTTNSt3__114basic_ifstreamIcNS_11char_traitsIcEEEE", "libc++", "12.3"),
        ("__ZNSt3__18to_charsEPcS0_d", "libc++", "13.3"),
        ("__ZNSt3__122__libcpp_verbose_abortEPKcz", "libc++", "13.3"),
        ("__ZNSt3__13pmr20get_default_resourceEv", "libc++", "14.0"),
        ("_objc_alloc_init", "libobjc", "10.14.4"),
        ("_objc_opt_respondsToSelector", "libobjc", "10.15"),
        ("_SecCertificateCopyKey", "Security", "10.14"),
        ("_cblas_caxpy$NEWLAPACK$ILP64", "Accelerate", "13.3"),
    ],
)
def test_a_late_symbol_has_its_library_and_release(name, library, release):
    assert late_symbol(name)[:2] == (library, release)


@pytest.mark.parametrize(
    "name",
    [
        *["", "aligned_alloc", "_aligned_alloc_wrapper", "_my_preadv", "_aligned_alloc\n"],
        *["_clock_gettime", "_futimens", "_pread$NOCANCEL", "___ulock_wait", "_objc_alloc", "_cblas_caxpy"],
        *["__ZTISt18bad_variant_access", "__ZNKSt19bad_optional_access4whatEv", "__ZnwmSt11align_val_t"],
        f"__ZNKSt3__112basic_string{STRING}2atEm",
        "__ZTINSt3__115basic_streambufIcNS_11char_traitsIcEEEE",
        "__ZTINSt3__17codecvtIDic11__mbstate_tEE",
        "__ZN2my4openERKNSt3__14__fs10filesystem4pathE",
    ],
)
def test_what_high_sierra_has_and_what_only_looks_alike(name):
    assert late_symbol(name) is None


@pytest.mark.parametrize(
    "name",
    [
        *["_SecTrustEvaluateWithError", "_thread_get_register_pointer_values", "__os_signpost_emit_impl"],
        *["_os_signpost_enabled", "_os_signpost_id_generate", "_os_signpost_id_make_with_pointer"],
        "_os_signpost_set_introspection_hook_4Perf",
    ],
)
def test_a_symbol_that_high_sierra_exports_privately_is_not_late(name):
    assert late_symbol(name) is None


def test_a_function_of_libcxxabi_is_missing_only_when_it_is_imported_from_libcxx():
    assert late_symbol("___cxa_deleted_virtual", "/usr/lib/libc++.1.dylib").release == "10.15"
    assert late_symbol("___cxa_deleted_virtual", "/usr/lib/libc++abi.dylib") is None
    assert late_symbol("___cxa_init_primary_exception", "/usr/lib/libc++abi.dylib").release == "15.0"


@pytest.mark.parametrize(
    ("name", "is_certain"),
    [
        ("__os_signpost_emit_with_name_impl", False),
        ("_dispatch_async_and_wait_f", False),
        ("_dispatch_workloop_create_inactive", True),
        ("___cxa_deleted_virtual", True),
        ("___ulock_wait2", True),
    ],
)
def test_a_symbol_that_a_high_sierra_update_may_have_added_is_not_certain(name, is_certain):
    assert is_sourced(late_symbol(name).confidence) == is_certain


def test_every_row_is_later_than_high_sierra():
    assert min(version_key(row.release) for row in LATE_SYMBOLS) == (10, 14)


def test_the_table_works_on_the_macs_own_python():
    script = "from macgpu_doctor.tables.late_symbols import *; print(late_symbol('_mknodat').release)"
    python = [tool("python-2.7", "python"), "-B", "-c", script]
    assert subprocess.check_output(python, cwd=REPOSITORY / "src", text=True) == "13.0\n"
