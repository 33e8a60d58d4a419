"""Symbols of macOS's own libraries that came after 10.13. A binary that needs one dies on High Sierra.

The table holds public functions, and those that compilers call by themselves. It is not complete.
Some that a new compiler refuses for 10.13 are there all the same, and so are not here: the 10.13 SDK lists
std::bad_variant_access, std::bad_optional_access, std::bad_any_cast and the aligned operator new.
"""

from __future__ import absolute_import, unicode_literals

import re

from macgpu_doctor.compat import NamedTuple
from macgpu_doctor.tables import CONFIRMED, INFERRED, NO_SOURCE, RECALLED, REPORTED

# `release` is the first macOS that has the family. `pattern` matches whole names, as dyld prints them.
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


def _c(library, release, names, source, confidence=CONFIRMED):
    # type: (str, str, str, str, str) -> LateSymbol
    """C names, in which * is any ending. Mach-O adds an underscore, and to some a suffix like $NOCANCEL."""
    pattern = r"_(?:{})(?:\$\w+)*".format("|".join(names.replace("*", r"\w*").split()))
    return LateSymbol(library, release, confidence, source, ", ".join(names.split()), pattern)


def _libsystem(release, names, headers):
    # type: (str, str, str) -> LateSymbol
    return _c("libSystem", release, names, "the SDK's " + headers)


def _libcxx(release, family, names, llvm):
    # type: (str, str, str, int) -> LateSymbol
    """Names in std::__1, mangled as their length and their letters, with their members and vtables."""
    pattern = r"__Z(?:T[CISTV]|Thn\d+_|Tv0_n\d+_)?NK?St3__1(?:{})\w*".format("|".join(names.split()))
    source = "libc++'s ABI changelog and availability.h, for LLVM {}".format(llvm)
    return LateSymbol("libc++", release, CONFIRMED, source, family, pattern)


_STREAMS = (
    "13basic_filebufIc 14basic_[io]fstreamIc 15basic_stringbufIc 18basic_stringstreamIc "
    "19basic_[io]stringstreamIc"
)
_SYNCHRONISATION = (
    "20__libcpp_atomic_wait 23__cxx_atomic_notify_ 23__libcpp_atomic_monitor "
    r"3\d__[a-z]+_barrier_algorithm_base"
)

LATE_SYMBOLS = (
    _libsystem(
        "10.14",
        "dispatch_async_and_wait* dispatch_barrier_async_and_wait* dispatch_set_qos_class_floor "
        "dispatch_workloop_create* dispatch_workloop_set_autorelease_frequency",
        "dispatch/",
    ),
    _libsystem("10.14", "os_signpost_* _os_signpost_emit*", "os/signpost.h"),
    _libsystem("10.14", "backtrace_from_fp backtrace_image_offsets", "execinfo.h"),
    _libsystem("10.14", "thread_get_register_pointer_values", "mach/thread_state.h"),
    _c("libSystem", "10.15", "___chkstk_darwin __chkstk_darwin", "the SDKs' libcompiler_rt.tbd"),
    _c("libSystem", "10.15", "_availability_version_check", "the 10.15 SDK's libxpc.tbd", INFERRED),
    _libsystem("10.15", "aligned_alloc rpmatch timespec_get", "stdlib.h and time.h"),
    _libsystem(
        "10.15", "posix_spawn_file_actions_addchdir_np posix_spawn_file_actions_addfchdir_np", "spawn.h"
    ),
    _libsystem("10.15", "xpc_type_get_name", "xpc/xpc.h"),
    _libsystem("11.0", "__darwin_check_fd_set_overflow", "sys/_types/_fd_def.h"),
    _libsystem("11.0", "preadv pwritev strsignal_r strtonum", "sys/uio.h, string.h and stdlib.h"),
    _libsystem("11.0", "_dyld_shared_cache_contains_path", "mach-o/dyld.h"),
    _libsystem("11.0", "os_workgroup_* dispatch_workloop_set_os_workgroup", "os/workgroup.h and dispatch/"),
    _libsystem("11.0", "pthread_cpu_number_np pthread_jit_write_protect_*", "pthread.h"),
    _libsystem(
        "11.0",
        "posix_spawnattr_getarchpref_np posix_spawnattr_setarchpref_np posix_spawnattr_set_csm_np "
        "posix_spawnattr_setnosmt_np",
        "spawn.h",
    ),
    _libsystem(
        "11.0",
        "proc_pidpath_audittoken proc_set_csm proc_set_no_smt proc_setthread_csm proc_setthread_no_smt",
        "libproc.h",
    ),
    _libsystem("11.0", "xpc_array_create_empty xpc_dictionary_create_empty", "xpc/xpc.h"),
    _c("libSystem", "11.0", "__ulock_wait2", "not in the 10.13 SDK's libsystem_kernel.tbd", INFERRED),
    _libsystem("11.3", "mach_task_is_self", "mach/mach_init.h"),
    _libsystem("11.4", "pthread_jit_write_with_callback_np", "pthread.h"),
    _libsystem("12.0", "backtrace_async", "execinfo.h"),
    _libsystem("12.0", "xpc_connection_copy_invalidation_reason xpc_connection_set_peer_*", "xpc/"),
    _libsystem("12.1", "pthread_jit_write_freeze_callbacks_np", "pthread.h"),
    _libsystem("13.0", "freadlink mkfifoat mknodat", "sys/unistd.h and sys/stat.h"),
    _libsystem("13.0", "xpc_session_*", "xpc/session.h"),
    _libsystem("14.0", "malloc_type_*", "malloc/_malloc_type.h"),
    _libsystem("14.0", "xpc_listener_*", "xpc/listener.h"),
    _libsystem("14.4", "dispatch_allow_send_signals", "dispatch/queue.h"),
    _c("libSystem", "14.4", "os_sync_wait_* os_sync_wake_*", "public code that calls them", REPORTED),
    _libsystem("15.0", "os_unfair_lock_lock_with_flags", "os/lock.h"),
    _libsystem(
        "15.0",
        "__ceilf16 __copysignf16 __fabsf16 __floorf16 __fmaf16 __fmaxf16 __fminf16 __hypotf16 "
        "__nextafterf16 __rintf16 __roundf16 __sqrtf16 __truncf16",
        "math.h",
    ),
    _libsystem("15.4", "strchrnul", "string.h"),
    _libcxx("10.15", "std::filesystem", "4__fs10filesystem", 9),
    LateSymbol(
        "libc++", "10.15", RECALLED, NO_SOURCE, "std::to_chars for integers", r"__ZNSt3__16__itoa8__u\w+"
    ),
    _libcxx("11.0", "std::atomic's wait and notify, std::barrier", _SYNCHRONISATION, 11),
    _libcxx("12.3", "file streams and string streams", _STREAMS, 12),
    _libcxx("12.3", "std::codecvt for char8_t", "7codecvtID[is]Du 14codecvt_bynameID[is]Du", 12),
    _libcxx("13.3", "std::to_chars for floating point", "8to_charsEPcS0_[def]", 14),
    _libcxx("13.3", "std::bad_function_call", "17bad_function_call", 14),
    _libcxx("13.3", "std::__libcpp_verbose_abort", "22__libcpp_verbose_abort", 15),
    _libcxx("14.0", "std::pmr", "3pmr", 16),
    _libcxx("15.0", "std::print", "19__is_posix_terminal", 18),
    _c("libc++", "15.0", "__cxa_init_primary_exception", "libc++'s availability.h, for LLVM 18"),
    _libcxx("15.4", "std::bad_expected_access", "19bad_expected_accessIvE", 19),
    _libcxx("26.0", "std::from_chars for floating point", "27__from_chars_floating_point", 20),
    _c("libobjc", "10.14", "objc_copyClassNamesForImageHeader objc_setHook_getImageName", "libobjc.A.tbd"),
    _c("libobjc", "10.14.4", "objc_alloc_init", "objc4's objc-internal.h"),
    _c("libobjc", "10.14.4", "objc_setHook_getClass _objc_realizeClassFromSwift", "the SDK's objc/runtime.h"),
    _c("libobjc", "10.15", "objc_opt_* objc_sync_try_enter", "objc4's objc-internal.h"),
    _c("libobjc", "10.15", "objc_addLoadImageFunc", "the SDK's objc/runtime.h"),
    _c("libobjc", "11.0", "objc_setHook_lazyClassNamer", "the SDK's objc/runtime.h"),
    _c("libobjc", "13.0", "objc_enumerateClasses", "the SDK's objc/runtime.h"),
    _c("libobjc", "13.0", "objc_claimAutoreleasedReturnValue", "not in the 10.14 SDK's .tbd", INFERRED),
    _c("Security", "10.14", "SecTrustEvaluateWithError", "public copies of SecTrust.h", REPORTED),
    _c("Security", "12.0", "SecTrustCopyCertificateChain", "public code that replaces it", REPORTED),
    _c("IOKit", "12.0", "IOMainPort kIOMainPortDefault", "public code that replaces them", REPORTED),
    LateSymbol(
        "Accelerate", "13.3", CONFIRMED, "numpy/numpy#24053", "LAPACK 3.9", r"_\w+\$NEWLAPACK(?:\$ILP64)?"
    ),
)

# One group for each row. It is compiled at the first use.
_ANY_ROW = "(?:{})\\Z".format("|".join("({})".format(row.pattern) for row in LATE_SYMBOLS))


def late_symbol(name):
    # type: (str) -> LateSymbol | None
    """The row for a name as dyld prints it, such as ____chkstk_darwin. None if it is not known to be late.

    It says nothing of the same name in another library, such as conda-forge's own libc++.
    """
    match = re.match(_ANY_ROW, name)
    return LATE_SYMBOLS[match.lastindex - 1] if match and match.lastindex else None
