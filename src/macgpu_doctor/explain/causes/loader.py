"""The reasons that dyld, the loader of macOS, gives for refusing any library."""

from __future__ import absolute_import, unicode_literals

import re

from macgpu_doctor.core.versions import major_minor, version_key
from macgpu_doctor.explain.causes.cause import Advice, Cause, Seen, says  # noqa: F401
from macgpu_doctor.explain.causes.wordings import IN_WHICH, NEXT_LINE
from macgpu_doctor.tables.python_symbols import python_release

_DYLD = "dyld's source"
_REINSTALL = "Reinstall the package that holds the file: `conda install --force-reinstall NAME`."
_FOR_INTEL_MAC = (
    "Install the package's build for 64-bit Intel Macs (osx-64 in conda, macosx x86_64 in a wheel's name). "
    "`macgpu audit` finds such files in a wheel or an environment."
)
# dyld starts with "Library not loaded", whatever its reason. These causes take that to mean "not found".
_NOT_FOUND = [
    "cuda-library-not-loaded",
    "cuda-library-renamed",
    "cudnn-not-loaded",
    "cuda-driver-not-installed",
    "libcuda-link-missing",
    "builders-library-missing",
    "conda-library-missing",
    "openmp-runtime-missing",
    "imported-from-source-tree",
    "gpu-not-visible",
]
# Having refused one file, dyld goes on to other paths, and lists each that it could not read.
REFUSED = _NOT_FOUND + ["library-unreadable"]
_FIRST_BYTES = (
    ("7F454C46", "a Linux library"),
    ("4D5A", "a Windows library"),
    ("213C6172", "a static archive, which can be linked but not loaded"),
    ("CAFEBABF", "a universal file with a 64-bit header, which High Sierra cannot read"),
    ("76657273", "a Git LFS pointer to a library that was never downloaded"),
    ("00000000", "empty at its start, so it is damaged"),
)
_LIBRARY = r"(?P<library>[^:]{1,300}?)"
_VERSION = r"\d{1,5}\.\d{1,3}\.\d{1,3}"


def _not_for_macos(seen):
    # type: (Seen) -> Advice
    start = re.sub("0X| ", "", seen["bytes"].upper())
    kind = next((kind for magic, kind in _FIRST_BYTES if start.startswith(magic)), "not a macOS library")
    if "simulator" in seen:
        return Advice(
            "The file was compiled for iOS or its simulator, and not for macOS.",
            "Build the package again from clean, with SDKROOT and IPHONEOS_DEPLOYMENT_TARGET unset.",
        )
    if "filetype" in seen:
        kind = "a program, an object file or a file of debugging symbols, and not a library"
    return Advice("The file that the loader found is {}.".format(kind), _FOR_INTEL_MAC)


def _signature_refused(seen):
    # type: (Seen) -> Advice
    if "validation" in seen:
        return Advice(
            "This program is signed, and may load only libraries that have the same signer.",
            "Run the code with conda's Python, and not with the Python of macOS, Xcode or another app.",
        )
    return Advice(
        "The library's code signature no longer matches the file. NVIDIA's libraries are signed, so any "
        "change breaks them, such as an edit by install_name_tool or conda-build's relocation.",
        "Replace the file with an unchanged copy. " + _REINSTALL + " In a recipe that packages a signed "
        "library, set `binary_relocation: false`.",
    )


def _not_found(seen):
    # type: (Seen) -> Advice
    library = seen["library"]
    formula = re.match(r"/usr/local/(?:opt|Cellar)/([^/]+)/", library)
    if formula:
        return Advice(
            "The loader cannot find {}, which comes from Homebrew. The formula is not installed, or an "
            "upgrade has renamed the library.".format(library),
            "Run `brew install {}`, or reinstall the package that needs the library from conda-forge, which "
            "does not use Homebrew.".format(formula.group(1)),
        )
    return Advice(
        "The loader cannot find {}. The package that provides the library is not installed, or is a "
        "release in which the file has another name.".format(library),
        "Install that package in the same environment, and take all compiled packages from conda-forge. "
        "`macgpu audit` on the environment's folder lists every library that is missing.",
    )


def _symbol_missing(seen):
    # type: (Seen) -> Advice
    symbol = seen["symbol"].split()[0]
    if re.match(r"_{1,2}Py", symbol):
        return Advice(
            "The module calls {}, which this Python does not have. It was compiled for another release of "
            "Python.".format(symbol[1:]),
            "Reinstall the package with the Python that runs it, as in `python -m pip install "
            "--force-reinstall --no-cache-dir NAME`, or use the Python that it was built for.",
        )
    if re.match(r"_*Z[A-Z]*(?:2at|3c10|5torch|6caffe2|10tensorflow)", symbol):
        return Advice(
            "The extension was compiled against another release of the framework than the installed one, "
            "or was loaded before the framework.",
            "Import the framework first. If that does not help, compile the extension again from clean in "
            "this environment.",
        )
    return Advice(
        "A library needs {}, and the library that should provide the symbol is another release than the "
        "one that it was built with.".format(symbol),
        "Update the package that holds the file after `Expected in`, and unset DYLD_LIBRARY_PATH, which can "
        "put another copy first. `macgpu audit` on the environment's folder lists every missing symbol.",
    )


def _python_symbol(seen):
    # type: (Seen) -> Advice
    symbol = seen["python_symbol"].split()[0]
    release = python_release(symbol)
    if version_key(seen["python_version"]) > version_key(major_minor(release)):
        return Advice(
            "The module calls {}, which came with Python {}, and which Python {} no longer has.".format(
                symbol[1:], release, seen["python_version"]
            ),
            "Install a release of the package that was built for your Python.",
        )
    message = "The module calls {}, which came with Python {}, so the Python that loads it is older.".format(
        symbol[1:], release
    )
    if release.count(".") == 2:
        series = release.rpartition(".")[0]
        fix = 'Update the environment to Python {0} or a later {1}: `conda install "python>={0},{1}.*"`.'
        return Advice(message, fix.format(release, series))
    return Advice(
        message,
        "Install a release of the package that was built for your Python, or use Python {} or later in a "
        "new environment.".format(release),
    )


CAUSES = [
    Cause(
        "library-wrong-architecture",
        "A library is for another kind of processor",
        [
            r"mach-o, but wrong architecture",
            r"no matching architecture in universal wrapper",
            r"but (?:is an incompatible|missing compatible) architecture",
            r": bad cpu type in executable",
        ],
        says(
            "The file has no code for this program's processor. It is for Apple Silicon, or one of the two "
            "is 32-bit. `file FILE` shows what each of them is.",
            _FOR_INTEL_MAC,
        ),
        _DYLD,
        hides=REFUSED,
    ),
    Cause(
        "library-not-for-macos",
        "A file is not a macOS library",
        [
            r"unknown file type, first eight bytes: (?P<bytes>(?:0x[0-9a-f]{2}){4})",
            r"mach-o, but built for (?P<simulator>simulator|ios)",
            r"mach-o, but wrong (?P<filetype>filetype)",
            r"can't load another (?P<filetype>mh_execute)",
            r"unknown file type, first eight bytes",
            r"\(not a mach-o file\)",
        ],
        _not_for_macos,
        "google/dopamine#14, and " + _DYLD,
        hides=REFUSED,
    ),
    Cause(
        "library-damaged",
        "A library is cut short or damaged",
        [
            r"did find: .{1,1500}?: (?:file too short|fat header too large|pread of [a-z4]{1,20} failed)",
            r"truncated (?:mach-o error|fat file)",
            r"malformed mach-o(?: image)?:",
            r"load commands not in a segment",
            r"bad mach-o binary,",
            r": bad (?:lazy )?(?:bind|rebase) (?:opcode|type) \d",
            r"not in mapped image for",
            r"has malformed address range for",
            r"that does not link with libsystem\.dylib",
        ],
        says(
            "The loader cannot make sense of the file. A download or a copy was interrupted, the disk was "
            "full, or a tool such as strip or install_name_tool has damaged the file.",
            "Run `conda clean --packages --tarballs`, because conda's cached copy may be damaged too. "
            + _REINSTALL
            + " If you built the file, link it again from clean.",
        ),
        _DYLD,
        hides=REFUSED,
    ),
    Cause(
        "library-signature-refused",
        "macOS refuses a library's code signature",
        [
            r"process using library (?P<validation>validation)",
            r"required code signature (?P<validation>missing) for",
            r"code signature invalid for",
            r"code signing blocked mmap\(\)",
            r"mmap\(\) page compare failed",
        ],
        _signature_refused,
        "conda-forge/staged-recipes#6240, and " + _DYLD,
        hides=REFUSED,
    ),
    Cause(
        "library-unreadable",
        "The loader cannot read a library",
        [
            r"file system sandbox blocked (?:open|stat|mmap)\(\)",
            r"open\(\) failed with errno=(?!20?(?!\d))\d",
            r"stat\(\) failed with errno=(?:13|62)(?!\d)",
            r"in segment::map\(\) mapping",
            r"mmap\(\) errno=\d{1,3} validating first page",
            r"did find: .{1,1500}?: (?:not a file|can't map|out of address space)",
        ],
        says(
            "The path exists, but the loader cannot open or map the file. You may lack permission to read "
            "it, the path may be a folder or a loop of links, or the disk may not allow programs to run.",
            "Check the path with `ls -lL FILE`. Make a copied library readable with `sudo chmod a+r FILE`, "
            "and keep the environment on a local disk.",
        ),
        _DYLD,
        hides=_NOT_FOUND,
    ),
    Cause(
        "library-too-old",
        "A library is older than the one that was built against",
        [
            r"requires version (?P<needed>" + _VERSION + r") or later, but (?!libcudnn)" + _LIBRARY + r" "
            r"provides version (?P<found>" + _VERSION + ")"
        ],
        says(
            "The loader found {library} with compatibility version {found}, and the file that uses it needs "
            "{needed} or later.",
            "Update the package that holds {library}. Unset DYLD_LIBRARY_PATH, which can put an older copy "
            "first. `macgpu audit` on the environment's folder lists every such library.",
        ),
        _DYLD,
        hides=REFUSED,
    ),
    Cause(
        "python-symbol-missing",
        "A module needs another release of Python",
        [r"symbol not found" + IN_WHICH + r"(?P<python_symbol>_{1,2}py\w{1,80}?)" + NEXT_LINE],
        _python_symbol,
        "pytorch/pytorch#17237",
        hides=["built-for-other-python", "imported-from-source-tree"],
    ),
    Cause(
        "library-path-restricted",
        "A protected program refuses a relative path to a library",
        [
            r"unsafe use of (?:relative rpath|@(?:executable_path|loader_path|rpath))",
            r"file system relative paths not allowed in (?:restricted|hardened) programs",
        ],
        says(
            "System Integrity Protection (SIP) protects this program, as it does the Python of macOS, so "
            "the loader refuses a library that is named by a relative path.",
            "Use conda's Python, or give the library its full path with `install_name_tool -change OLD NEW "
            "FILE`. SIP can stay on.",
        ),
        _DYLD,
        fallback=True,
        hides=["library-not-found"],
    ),
    Cause(
        "inserted-library-missing",
        "DYLD_INSERT_LIBRARIES names a library that does not load",
        [r"could not load inserted library"],
        says(
            "The variable DYLD_INSERT_LIBRARIES makes every program load a library, which is missing or "
            "does not fit.",
            "Run `unset DYLD_INSERT_LIBRARIES`, and remove the line that sets it. `macgpu doctor` finds that "
            "line.",
        ),
        _DYLD,
        fallback=True,
        hides=["library-not-found"],
    ),
    Cause(
        "library-not-found",
        "The loader cannot find a library",
        [
            r"library not loaded: " + _LIBRARY + r" referenced from: .{1,900}?reason: (?:image not found|"
            r"no suitable image|tried:)",
            r"dlopen\(" + _LIBRARY + r", \w{1,6}\): image not found",
            r"can't resolve symbol .{1,900}? because (?P<library>dependent dylib \d{1,3}) could not",
        ],
        _not_found,
        _DYLD,
        needs=["python_or_ours"],
        fallback=True,
    ),
    Cause(
        "symbol-not-found",
        "A library lacks a symbol that another needs",
        [r"symbol not found: (?P<symbol>_[\w$]{1,900}?) referenced from: .{1,900}?expected in:"],
        _symbol_missing,
        "pypa/cibuildwheel#2, and " + _DYLD,
        needs=["python_or_ours"],
        fallback=True,
    ),
]
