"""What macOS 10.13 has of its own, and what only a developer's Mac has."""

import re
from collections.abc import Iterable

FALLBACK_FOLDER = "/usr/lib"
FRAMEWORKS_FOLDER = "/System/Library/Frameworks"
LOCAL_FRAMEWORKS_FOLDER = "/Library/Frameworks"  # dyld falls back to this too. The CUDA driver is in it.

# The libraries of /usr/lib that programs commonly link. Each is also there with no version in its name.
# The list is not complete, so a name that it lacks is doubted, never refused.
_LIBRARIES = """
    libSystem.B libapr-1.0 libaprutil-1.0 libarchive.2 libauto libblas libbsm.0 libbz2.1.0 libc libc++.1
    libc++abi libcblas libcharset.1 libcompression libcrypto.0.9.7 libcrypto.0.9.8 libcrypto.35 libcups.2
    libcupsimage.2 libcurl.3 libcurl.4 libcurses libdl libdtrace libedit.2 libedit.3 libexpat.1 libexslt.0
    libffi libform.5.4 libgcc_s.1 libiconv.2 libicucore.A libiodbc.2 libiodbcinst.2 libkrb5 liblapack
    liblber libldap liblzma.5 libm libmenu.5.4 libncurses.5 libncurses.5.4 libobjc.A libpam.1 libpam.2
    libpanel.5.4 libpcap.A libpcre.0 libpcreposix.0 libpmenergy libpmsample libproc libpthread libpython2.7
    libreadline libresolv.9 libsandbox.1 libsasl2.2 libsqlite3.0 libssl.0.9.7 libssl.0.9.8 libssl.35
    libstdc++.6 libtermcap libtidy.A libutil libxar.1 libxml2.2 libxslt.1 libz.1 libXplugin.1
"""
_LIBRARY_FILES = {
    f"{FALLBACK_FOLDER}/{name}.dylib".casefold()
    for library in _LIBRARIES.split()
    for name in (library, library.partition(".")[0])
}

# Likewise the frameworks.
_FRAMEWORKS = """
    AGL AVFoundation AVKit Accelerate Accounts AddressBook AppKit ApplicationServices AudioToolbox AudioUnit
    CFNetwork Carbon CloudKit Cocoa ColorSync Contacts CoreAudio CoreAudioKit CoreBluetooth CoreData
    CoreFoundation CoreGraphics CoreImage CoreLocation CoreMIDI CoreML CoreMedia CoreMediaIO CoreServices
    CoreText CoreVideo CoreWLAN DirectoryService DiskArbitration EventKit ForceFeedback Foundation GLKit GLUT
    GSS GameController Hypervisor IOBluetooth IOKit IOSurface ImageIO JavaScriptCore JavaVM Kerberos LDAP
    LocalAuthentication MediaPlayer MediaToolbox Metal MetalKit MetalPerformanceShaders OpenAL OpenCL
    OpenDirectory OpenGL PCSC Python QTKit Quartz QuartzCore QuickLook Security SecurityFoundation
    SecurityInterface ServiceManagement SystemConfiguration Tcl Tk VideoDecodeAcceleration VideoToolbox
    Vision WebKit vecLib
"""
_FRAMEWORK_FOLDERS = tuple(f"{FRAMEWORKS_FOLDER}/{name}.framework/" for name in _FRAMEWORKS.split())

_FRAMEWORK_PATH = re.compile(r"(?:^|/)(([^/]+)\.framework/(?:Versions/[^/]+/)?\2)$")

_BUILDER_FOLDERS = {
    "Homebrew": r"/usr/local/(?:opt|Cellar)/|/opt/homebrew(?:/|$)",
    "Homebrew or a hand-made install": r"/usr/local/(?!cuda(?:/|$))",
    "MacPorts": r"/opt/local(?:/|$)",
    "Fink": r"(?:/opt)?/sw(?:/|$)",
    "Xcode": r"/Applications/Xcode[^/]*\.app/|/Library/Developer/",
    "a build folder": (
        r"/(?:private/)?(?:tmp|var/tmp|var/folders)/|/Volumes/|bazel-out/"
        r"|/(?:.*/)?(?:conda-bld|croot|build|_build_env|_h_env[^/]*|_?bazel[^/]*)/"
    ),
    "a home folder": r"/(?:Users|home|root|var/root)/|~",
}


def has_library(path: str) -> bool:
    return path.casefold() in _LIBRARY_FILES or path.startswith(("/usr/lib/system/", *_FRAMEWORK_FOLDERS))


def is_meant_as_apples(install_name: str, places: Iterable[str]) -> bool:
    """Whether a library is expected where only Apple can put one. Swift's are reached through an rpath."""
    return install_name.startswith(("/usr/lib/", "/System/Library/")) or any(
        place.startswith("/usr/lib/swift/libswift") for place in places
    )


def fallback_path(install_name: str, frameworks: str = FRAMEWORKS_FOLDER) -> str:
    """Where dyld looks last. It also tries ~/lib and /usr/local/lib, which a clean Mac does not have."""
    if framework := _FRAMEWORK_PATH.search(install_name):
        return f"{frameworks}/{framework[1]}"
    return f"{FALLBACK_FOLDER}/{install_name.rpartition('/')[2]}"


def builder_folder(path: str) -> str | None:
    """What a path belongs to, such as "Homebrew", if it is one that only the builder's machine has."""
    return next((owner for owner, pattern in _BUILDER_FOLDERS.items() if re.match(pattern, path)), None)
