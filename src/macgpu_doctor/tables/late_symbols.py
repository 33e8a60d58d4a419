"""Symbols that macOS 10.13.6's own libraries lack. A binary that needs one fails on High Sierra.

The table holds public functions, and those that compilers call by themselves. It is not complete.

A private symbol often exists before its header does, so a header's date does not justify a row. Look the name
up in the SDKs' .tbd files, which list private exports too. docs/reference/late-symbols.md has the method.

These symbols are dated later by their headers, but the 10.13.4 SDK lists them, so they have no row:

- SecTrustEvaluateWithError and thread_get_register_pointer_values
- os_signpost_enabled, os_signpost_id_generate, os_signpost_id_make_with_pointer and _os_signpost_emit_impl
- std::bad_variant_access, std::bad_optional_access, std::bad_any_cast and the aligned operator new
"""

from __future__ import absolute_import, unicode_literals

import posixpath
import re

from macgpu_doctor.compat import NamedTuple
from macgpu_doctor.tables import CONFIRMED, INFERRED, REPORTED

# `release` is the macOS that brought the family, mostly as Apple's and libc++'s headers date it.
# `confidence` and `source` are about its absence from 10.13.6.
# `pattern` matches whole names, as dyld prints them.
LateSymbol = NamedTuple(
    "LateSymbol",
    [
        ("library", str),
        ("release", str),
        ("confidence", str),
        ("source", str),
        ("family", str),
        ("pattern", str),
    ],
)

# The three kinds of evidence. The last leaves open whether 10.13.5 or 10.13.6 added the symbol.
_SAME_VERSION = "not in {} of the 10.13.4 SDK; 10.13.6 has the same version"
_BEFORE_AND_AFTER = "not in {} of the 10.13.4 and 10.14 SDKs"
_ONLY_BEFORE = "not in {} of the 10.13.4 SDK; 10.13.6 has a later version"

_ACCELERATE = _SAME_VERSION.format("libBLAS.tbd or libLAPACK.tbd")
_LIBC = _SAME_VERSION.format("libsystem_c.tbd")
_LIBCXX = _SAME_VERSION.format("libc++.1.tbd")
_LIBOBJC = _SAME_VERSION.format("libobjc.A.tbd")
_MALLOC = _SAME_VERSION.format("libsystem_malloc.tbd")
_MATH = _SAME_VERSION.format("libsystem_m.tbd")
_PLATFORM = _SAME_VERSION.format("libsystem_platform.tbd")
_PTHREAD = _SAME_VERSION.format("libsystem_pthread.tbd")
_STACK_PROBE = _SAME_VERSION.format("libcompiler_rt.tbd, libsystem_c.tbd or libsystem_pthread.tbd")
_DISPATCH = _BEFORE_AND_AFTER.format("libdispatch.tbd")
_DYLD = _BEFORE_AND_AFTER.format("libdyld.tbd")
_KERNEL = _BEFORE_AND_AFTER.format("libsystem_kernel.tbd")
_XPC = _BEFORE_AND_AFTER.format("libxpc.tbd")


def _c(library, release, names, source, confidence=CONFIRMED):
    # type: (str, str, str, str, str) -> LateSymbol
    """C names, in which * is any ending. Mach-O adds an underscore, and to some a suffix like $NOCANCEL."""
    pattern = r"_(?:{})(?:\$\w+)*".format("|".join(names.replace("*", r"\w*").split()))
    return LateSymbol(library, release, confidence, source, ", ".join(names.split()), pattern)


def _libsystem(release, names, source, confidence=CONFIRMED):
    # type: (str, str, str, str) -> LateSymbol
    return _c("libSystem", release, names, source, confidence)


def _libcxx(release, family, names):
    # type: (str, str, str) -> LateSymbol
    """Names in std::__1, mangled as their length and their letters, with their members and vtables."""
    pattern = r"__Z(?:T[CISTV]|Thn\d+_|Tv0_n\d+_)?NK?St3__1(?:{})\w*".format("|".join(names.split()))
    return LateSymbol("libc++", release, CONFIRMED, _LIBCXX, family, pattern)


_STREAMS = (
    "13basic_filebufIc 14basic_[io]fstreamIc 15basic_stringbufIc 18basic_stringstreamIc "
    "19basic_[io]stringstreamIc"
)
_SYNCHRONISATION = (
    "20__libcpp_atomic_wait 23__cxx_atomic_notify_ 23__libcpp_atomic_monitor "
    r"3\d__[a-z]+_barrier_algorithm_base"
)

# High Sierra's libc++abi has this function, but its libc++ does not re-export it.
_ONLY_IN_LIBCXXABI = _c("libc++", "10.15", "__cxa_deleted_virtual", _LIBCXX)

LATE_SYMBOLS = (
    _libsystem(
        "10.14",
        "dispatch_workloop_create* dispatch_workloop_set_autorelease_frequency",
        "not in libdispatch.tbd of the 10.13.4 SDK; 10.13.6's libdispatch-913.60.2 has no workloop type",
    ),
    _libsystem(
        "10.14",
        "dispatch_async_and_wait* dispatch_barrier_async_and_wait* dispatch_set_qos_class_floor",
        _ONLY_BEFORE.format("libdispatch.tbd"),
        INFERRED,
    ),
    _libsystem(
        "10.14",
        "_os_signpost_emit_with_name_impl _os_signpost_emit_unreliably_*",
        _ONLY_BEFORE.format("libsystem_trace.tbd"),
        INFERRED,
    ),
    _libsystem("10.14", "backtrace_from_fp backtrace_image_offsets", _LIBC),
    _libsystem("10.15", "___chkstk_darwin __chkstk_darwin", _STACK_PROBE),
    _libsystem("10.15", "_availability_version_check xpc_type_get_name", _XPC),
    _libsystem("10.15", "aligned_alloc", _MALLOC),
    _libsystem("10.15", "rpmatch timespec_get", _LIBC),
    _libsystem(
        "10.15", "posix_spawn_file_actions_addchdir_np posix_spawn_file_actions_addfchdir_np", _KERNEL
    ),
    _libsystem("11.0", "__darwin_check_fd_set_overflow __ulock_wait2 preadv pwritev", _KERNEL),
    _libsystem("11.0", "strsignal_r strtonum", _LIBC),
    _libsystem("11.0", "_dyld_shared_cache_contains_path", _DYLD),
    _libsystem("11.0", "os_workgroup_* dispatch_workloop_set_os_workgroup", _DISPATCH),
    _libsystem("11.0", "pthread_cpu_number_np pthread_jit_write_protect_*", _PTHREAD),
    _libsystem(
        "11.0",
        "posix_spawnattr_getarchpref_np posix_spawnattr_setarchpref_np posix_spawnattr_set_csm_np "
        "posix_spawnattr_setnosmt_np",
        _KERNEL,
    ),
    _libsystem(
        "11.0",
        "proc_pidpath_audittoken proc_set_csm proc_set_no_smt proc_setthread_csm proc_setthread_no_smt",
        _KERNEL,
    ),
    _libsystem("11.0", "xpc_array_create_empty xpc_dictionary_create_empty", _XPC),
    _libsystem("11.3", "mach_task_is_self", _KERNEL),
    _libsystem("11.4", "pthread_jit_write_with_callback_np", _PTHREAD),
    _libsystem("12.0", "backtrace_async", _LIBC),
    _libsystem("12.0", "xpc_connection_copy_invalidation_reason xpc_connection_set_peer_*", _XPC),
    _libsystem("12.1", "pthread_jit_write_freeze_callbacks_np", _PTHREAD),
    _libsystem("13.0", "freadlink mkfifoat mknodat", _KERNEL),
    _libsystem("13.0", "xpc_session_*", _XPC),
    _libsystem("14.0", "malloc_type_*", _MALLOC),
    _libsystem("14.0", "xpc_listener_*", _XPC),
    _libsystem("14.4", "dispatch_allow_send_signals", _DISPATCH),
    _libsystem("14.4", "os_sync_wait_* os_sync_wake_*", _PLATFORM),
    _libsystem("15.0", "os_unfair_lock_lock_with_flags", _PLATFORM),
    _libsystem(
        "15.0",
        "__ceilf16 __copysignf16 __fabsf16 __floorf16 __fmaf16 __fmaxf16 __fminf16 __hypotf16 "
        "__nextafterf16 __rintf16 __roundf16 __sqrtf16 __truncf16",
        _MATH,
    ),
    _libsystem("15.4", "strchrnul", _LIBC),
    _ONLY_IN_LIBCXXABI,
    _libcxx("10.15", "std::filesystem", "4__fs10filesystem"),
    _libcxx("10.15", "std::to_chars for integers", "6__itoa8__u"),
    _libcxx("11.0", "std::atomic's wait and notify, std::barrier", _SYNCHRONISATION),
    _libcxx("12.3", "file streams and string streams", _STREAMS),
    _libcxx("12.3", "std::codecvt for char8_t", "7codecvtID[is]Du 14codecvt_bynameID[is]Du"),
    _libcxx("13.3", "std::to_chars for floating point", "8to_charsEPcS0_[def]"),
    _libcxx("13.3", "std::bad_function_call", "17bad_function_call"),
    _libcxx("13.3", "std::__libcpp_verbose_abort", "22__libcpp_verbose_abort"),
    _libcxx("14.0", "std::pmr", "3pmr"),
    _libcxx("15.0", "std::print", "19__is_posix_terminal"),
    _c("libc++", "15.0", "__cxa_init_primary_exception", _LIBCXX),
    _libcxx("15.4", "std::bad_expected_access", "19bad_expected_accessIvE"),
    _libcxx("26.0", "std::from_chars for floating point", "27__from_chars_floating_point"),
    _c("libobjc", "10.14", "objc_copyClassNamesForImageHeader objc_setHook_getImageName", _LIBOBJC),
    _c("libobjc", "10.14.4", "objc_alloc_init objc_setHook_getClass _objc_realizeClassFromSwift", _LIBOBJC),
    _c("libobjc", "10.15", "objc_addLoadImageFunc objc_opt_* objc_sync_try_enter", _LIBOBJC),
    _c("libobjc", "11.0", "objc_setHook_lazyClassNamer", _LIBOBJC),
    _c("libobjc", "13.0", "objc_claimAutoreleasedReturnValue objc_enumerateClasses", _LIBOBJC),
    _c(
        "Security",
        "10.14",
        "SecCertificateCopyKey",
        "not in Security.tbd of the 10.13.4 SDK, and reported absent from 10.13.6's Security-58286.70.7",
        REPORTED,
    ),
    _c("Security", "12.0", "SecTrustCopyCertificateChain", _BEFORE_AND_AFTER.format("Security.tbd")),
    _c("IOKit", "12.0", "IOMainPort kIOMainPortDefault", _BEFORE_AND_AFTER.format("IOKit.tbd")),
    LateSymbol("Accelerate", "13.3", CONFIRMED, _ACCELERATE, "LAPACK 3.9", r"_\w+\$NEWLAPACK(?:\$ILP64)?"),
)

# One group for each row. It is compiled at the first use.
_ANY_ROW = "(?:{})\\Z".format("|".join("({})".format(row.pattern) for row in LATE_SYMBOLS))


def late_symbol(name, install_name=""):
    # type: (str, str) -> LateSymbol | None
    """The row for a name as dyld prints it, such as ____chkstk_darwin. None if it is not known to be late.

    `install_name` is the macOS library from which the name is imported, if the caller knows it. The table
    says nothing of the same name in a library that is not part of macOS, such as conda-forge's own libc++.
    """
    match = re.match(_ANY_ROW, name)
    row = LATE_SYMBOLS[match.lastindex - 1] if match and match.lastindex else None
    if row is _ONLY_IN_LIBCXXABI and posixpath.basename(install_name) == "libc++abi.dylib":
        return None
    return row
