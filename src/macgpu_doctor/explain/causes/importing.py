"""Failures at `import` that have nothing to do with NVIDIA's libraries."""

from __future__ import absolute_import, unicode_literals

import re

from macgpu_doctor.explain.causes.cause import Advice, Cause, Seen, create_ours, either, install_ours, says  # noqa: F401
from macgpu_doctor.explain.causes.wordings import (
    ALLOWED,
    IN_A_FRAMEWORK,
    IN_WHICH,
    allowed_versions,
    clashing_versions,
    missing_symbol,
)

_FORMULAS = {
    "libmpi": "open-mpi",
    "libopen-rte": "open-mpi",
    "libopen-pal": "open-mpi",
    "libomp": "libomp",
    "libgomp": "gcc",
    "libopenblas": "openblas",
    "libgfortran": "gcc",
    "libquadmath": "gcc",
}
_LEAKS = (
    "mpi|open-(?:rte|pal)|omp|gomp|openblas|gfortran|quadmath|magma|gcc_s|stdc|gflags|glog|opencv|leveldb"
)
# Any folder but the system's and NVIDIA's.
_BUILDERS_FOLDER = r"/(?!usr/local/cuda|usr/lib/|system/|developer/|library/frameworks/)"
# Only in Python 2, then only in Python 3.
_OF_ANOTHER_PYTHON = (
    "int_|string_|cobject_|unicodeucs[24]_|_zerostruct|class_type|_initmodule4|bytes_|module_create2"
)
_DECODES_TEXT = r"\.decode\(utf-?8\).{0,200}?str object has no attribute decode"
# Mangled names: std::string, the streams and the rest of `std` outside libc++'s `std::__1`; `__gnu_cxx`.
_IN_LIBSTDCXX = r"_{0,2}z(?:t[vist])?(?:nk?)?(?:s[sodi][cd]?\d|st(?!3_{0,2}1)(?:\d|l[st])|9_{0,2}gnu_cxx)"
_TAKES_GNU_TYPE = (
    r"_{0,2}z\w{0,200}?(?:st7_{0,2}cxx11|b5cxx11|rkss|(?<![rcl])ess referenced from|"
    r"st\d\d?(?:vector|function|basic_|(?:shared|unique)_ptr))"
)
_GNU_STRING_DEMANGLED = r"(?:std::(?:_{0,2}cxx11::|string|basic_[a-z]{1,12}<)|\[abi:cxx11\])"


def _source_tree(seen):
    # type: (Seen) -> Advice
    tree = Advice(
        "Python was started in the framework's source tree, so it imported the unbuilt folder there.",
        "Start Python from another folder.",
    )
    broken = Advice(
        "The installed package lacks its compiled part, or that part was built for another Python version.",
        "Uninstall the package and install it again, with the Python that you run.",
    )
    if "swig" in seen:
        broken = Advice(
            broken.message + " TensorFlow also says this when that part cannot load a CUDA library.",
            broken.fix + " `macgpu doctor` shows whether CUDA's libraries are there.",
        )
    symptom = "Python found the package without its compiled part."
    if "installed_package" in seen:
        return either(symptom, broken, tree)
    return tree if "source_tree" in seen else either(symptom, tree, broken)


def _other_python(seen):
    # type: (Seen) -> Advice
    if "allowed" in seen:
        return Advice(
            "The macgpu build that conda tried is for Python {}, but the environment or the command has "
            "another version.".format(" or ".join(allowed_versions(seen["allowed"]))),
            "Make a new environment, and let conda choose its Python: {}.".format(create_ours(seen)),
        )
    built = "is for Python " + seen["built"] if "built" in seen else "has no build for this Python"
    return Advice(
        "This release of the package {}, and a compiled package works with one version only.".format(built),
        "Make an environment with `conda create -n NAME python={}`, and install there. Renaming a "
        "wheel does not help.".format(seen["built"] or seen.stack.python),
    )


def _builders_library(seen):
    # type: (Seen) -> Advice
    library = seen["library"]
    keg = re.search(r"/(?:opt|Cellar)/([^/]+)/(?:[\d._]+/)?lib/", library.replace("/opt/homebrew/", "/"))
    stem = re.split(r"[._]", library.split("/")[-1])[0]
    formula = keg.group(1) if keg and keg.group(1) != "local" else _FORMULAS.get(stem)
    get_it = (
        "Run `brew install {}`".format(formula)
        if formula
        else "Get the library from whoever built the package"
    )
    return Advice(
        "The package links {}, which its builder had (usually from Homebrew) and this Mac lacks, or has in "
        "another build.".format(library),
        "{}, or use a build that does not need it: {}.".format(get_it, install_ours(seen)),
    )


def _conda_library(seen):
    # type: (Seen) -> Advice
    if "mklml" in seen["library"]:
        return Advice(
            seen.format("The package was built with MKL-DNN's own {library}, and was shipped without it."),
            "Put libmklml.dylib and libiomp5.dylib, from a release of MKL-DNN, beside the library that "
            "asks for them, or use a build made without it: {}.".format(install_ours(seen)),
        )
    package = "libcxx" if "c++" in seen["library"] else "mkl=2019"
    return Advice(
        "The package wants {} from its conda environment. The file is missing or renamed: MKL renamed "
        "its libraries in 2021.".format(seen["library"])
        if package != "libcxx"
        else "The package wants conda's own {}, and was installed where there is none.".format(
            seen["library"]
        ),
        "In a conda environment, run `conda install {}`.".format(package),
    )


def _openmp_runtime(seen):
    # type: (Seen) -> Advice
    return Advice(
        "The package was linked against LLVM's OpenMP runtime, which comes with conda-forge's MKL. "
        "Anaconda's MKL brings Intel's instead, which has only the name libiomp5.dylib.",
        "Run `install_name_tool -change @rpath/libomp.dylib @rpath/libiomp5.dylib FILE` on the file that "
        "asks for it: both runtimes have that name. Or start a new environment from conda-forge: {}.".format(
            create_ours(seen)
        ),
    )


def _illegal_instruction(seen):
    # type: (Seen) -> Advice
    return Advice(
        "Most likely the package was compiled for a newer processor, and uses {} that this one lacks. "
        "-march=native, TensorFlow's default, does that.".format(
            seen["feature"] + " instructions" if "feature" in seen else "instructions, such as AVX or AVX2,"
        ),
        "Use a build for an older CPU ({}), or build with a fixed -march=nehalem in CC_OPT_FLAGS.".format(
            install_ours(seen)
        ),
    )


def _too_new(code, package, pin, signatures, breaks, needs):
    # type: (str, str, str, list[str], str, str) -> Cause
    message = "This {} is too new for the framework: {}.".format(package, breaks)
    fix = 'Run `conda install "{}"`.'.format(pin)
    subject = "{} is too new".format(package)
    return Cause(code, subject, signatures, says(message, fix), "the pins in recipes/", needs=[needs])


CAUSES = [
    Cause(
        "imported-from-source-tree",
        "The source tree shadows the installed package",
        [
            r"do not import tensorflow from its (?P<source_tree>source) directory",
            r"failed to load pytorch c extensions",
            r"no module named (?:torch\._c|torch\._dl|torch\.version)(?!_[a-z]|ontrib|lasses|ompile|"
            r"ustom|\._)",
            r"import torch\._dl as _dl_flags (?:importerror|modulenotfounderror): no module named _dl",
            r"from torch\._c import .{0,400}?error: no module named _c",
            r"no module named (?:(?:tensorflow\.)?python\.)?_?(?P<swig>pywrap)_tensorflow",
            r"cannot import name (?:pywrap_tensorflow|build_info)",
            r"no module named (?:(?:tensorflow\.)?core\.framework|"
            r"(?:tensorflow\.)?python\.platform\.build_info)",
            r"cannot import name (?:(?:graph|function)_pb2|"
            r"_c from (?:partially initialized module )?torch(?!vision))",
            r"in dir\(_c\).{0,300}?nameerror: name _c is not defined",
            r"cannot import name \w{1,40} from torch\._c \(unknown location\)",
        ],
        _source_tree,
        "pytorch/pytorch#788",
        hints=[
            r"you should not try to import tensorflow from its source directory",
            r"file (?:\./)?(?:torch|tensorflow)/_{0,2}init.{0,1500}?error: (?:no module named|cannot "
            r"import name) (?:torch|tensorflow|_|core\.|python\.|version)",
            r"nameerror: name _c is not defined",
            r"file (?:\./)?(?:torch|tensorflow)/[\w/]{1,80}?\.py, line \d{1,5}, in <module "
            r"(?:from|import) (?:torch|tensorflow).{0,120}?error: no module named",
        ],
        unless=["loader_failed", "windows_package"],
    ),
    Cause(
        "built-for-other-python",
        "The package is for another Python version",
        [
            r"python version mismatch: module was compiled for (?:python|version) (?P<built>[23]\.\d\d?)",
            r"does not define (?:module export|init) function \((?:py)?init_{0,2}(?:pywrap_tensorflow|c\))",
            r"symbol not found" + IN_WHICH + "_{0,2}py(?:" + _OF_ANOTHER_PYTHON + ")",
            r"library not loaded: [^:]{0,200}?(?:libpython|python\.framework/versions/)(?P<built>[23]\.\d\d?)"
            r"[^:]{1,20} " + IN_A_FRAMEWORK,
            r"def tfe_\w{1,60}\(\w{1,8}, async\):",
            r"-mac[^/]{0,300}?python " + ALLOWED + " (?:but none of|which conflicts with)",
            r"satisfies the requirement (?:tensorflow|torch)(?:[=<~]{1,2}[\w.]{1,12})? \(from",
            r"no matching distribution found for (?:tensorflow|torch)(?![-_a-z]|={2,3}[\d.]{1,8}\+)",
        ]
        + clashing_versions("python"),
        _other_python,
        "pytorch/pytorch#574",
        needs=["ours"],
        unless=["other_system", "index_unreachable"],
        hides=["imported-from-source-tree", "add-on-conflict", "conflict-not-named"],
    ),
    Cause(
        "builders-library-missing",
        "The package links a library from its builder's Mac",
        [
            r"library not loaded: (?P<library>(?:[@/][^:]{0,160}?/)?lib(?:"
            + _LEAKS
            + r")[^:/]{0,40}?\.dylib)",
            r"library not loaded: (?P<library>"
            + _BUILDERS_FOLDER
            + r"(?![^:]{0,200}/lib(?:cu|nv|python|mkl|iomp))"
            r"[^:]{1,200}?\.dylib) " + IN_A_FRAMEWORK,
            r"symbol not found: \w{1,200}? referenced from: (?P<library>/usr/local/[^:]{0,160}?lib(?:"
            + _LEAKS
            + r")[^:/]{0,40}?\.dylib)",
        ],
        _builders_library,
        "TomHeaven/pytorch-osx-build#8",
        needs=["ours"],
    ),
    Cause(
        "conda-library-missing",
        "MKL or libc++ is missing from the environment",
        [
            r"library not loaded: (?!/usr/lib/)(?:[^:]{1,200}?/)?(?P<library>lib(?:mkl[a-z_0-9]{1,20}|iomp5|"
            r"c\+\+(?:abi)?)[\d.]{1,4}dylib)"
        ],
        _conda_library,
        "pytorch/pytorch#36941",
        needs=["ours"],
    ),
    Cause(
        "built-with-gcc",
        "The build mixed GNU's C++ library with Apple's",
        [
            r"symbol not found" + IN_WHICH + _TAKES_GNU_TYPE,
            r"symbol not found" + IN_WHICH + "_{0,3}gomp_",
            r"library not found for -?lgcc(?:_s|_eh|_ext)\b",
            r"expected in: /usr/lib/libstdc\+\+",
            r"undefined symbols for architecture x86_64: [^,]{0,200}?" + _GNU_STRING_DEMANGLED,
            r"error: unrecognized command-?line option "
            r"-(?:stdlib=libc\+\+|wshorten-64-to-32|qunused-arguments)",
        ]
        + missing_symbol("(?:" + _IN_LIBSTDCXX + "|_{0,3}emutls_)"),
        says(
            "Part of the package was compiled with GNU gcc (conda's or Homebrew's), so it wants symbols of "
            "GNU's runtime libraries, which are not loaded.",
            "Run `python setup.py clean`, and build again with CC=clang CXX=clang++ "
            "MACOSX_DEPLOYMENT_TARGET=10.9.",
        ),
        "pytorch/pytorch#1228",
        needs=["python_or_ours"],
        unless=["other_system"],
    ),
    Cause(
        "openmp-runtime-missing",
        "LLVM's OpenMP runtime is missing from the environment",
        [r"library not loaded: @rpath/libomp\.dylib"],
        _openmp_runtime,
        "the install name in conda-forge's llvm-openmp",
        needs=["pytorch"],
        hides=["builders-library-missing"],
    ),
    Cause(
        "two-openmp-runtimes",
        "Two OpenMP runtimes are loaded",
        [
            r"error 15: initializing \w{1,30}\.\w{1,6}, but found",
            r"multiple copies of the openmp runtime have been linked",
        ],
        says(
            "Two packages each bring an OpenMP runtime, and the second to start aborts the process. Usually "
            "Anaconda's intel-openmp meets conda-forge's llvm-openmp, or the copy inside a pip wheel.",
            "Keep only one runtime; `conda list openmp` shows them. In a new environment, take every "
            "compiled package from conda-forge, and none from pip. KMP_DUPLICATE_LIB_OK=TRUE only hides the "
            "check, and may give wrong results.",
        ),
        "pytorch/pytorch#78490",
    ),
    Cause(
        "illegal-instruction",
        "The package needs a newer CPU",
        [
            r"library was compiled to use (?P<feature>[a-z0-9.]{3,10}?) instructions, but these aren't "
            r"available",
            r"illegal instruction(?:: 4|\(core dumped\))",
            r"illegal hardware instruction",
            r"illegal instruction (?:python|/\w)",
            r"fatal python error: illegal instruction",
            r"exc_bad_instruction \(sigill\)",
            r"interrupted by signal 4: sigill",
            r"died with <signals\.sigill",
            r"received signal sigill",
            r"failed:? \(illegal instruction\)",
            r"import (?:tensorflow(?: as tf)?|torch|keras)\)? illegal instruction",
        ],
        _illegal_instruction,
        "TomHeaven/tensorflow-osx-build#8",
        hints=[r"illegal instruction(?!was encountered)", r"with exit code 132(?!\d)"],
        needs=["python_or_ours"],
    ),
    Cause(
        "numpy-too-old",
        "NumPy is older than the one built against",
        [
            r"module compiled against api version (?:0x)?[0-9a-f]{1,2} but this version of numpy is",
            r"no module named numpy\.core\._multiarray_umath",
            r"numpy\.core\._multiarray_umath failed to import",
        ],
        says(
            "The framework was compiled against a newer NumPy than the installed one.",
            'Run `conda install "numpy>=1.16"`.',
        ),
        "NumPy's own message",
        needs=["ours"],
    ),
    _too_new(
        "numpy-too-new",
        "NumPy",
        "numpy<1.24",
        [r"module numpy has no attribute (?:float|int|bool|object|typedict)\b"],
        "NumPy 1.24 removed np.float and its like",
        "ours",
    ),
    _too_new(
        "pillow-too-new",
        "Pillow",
        "pillow<7",
        [r"cannot import name pillow_version"],
        "Pillow 7 removed PILLOW_VERSION, which torchvision imports",
        "python_or_ours",
    ),
    _too_new(
        "gast-too-new",
        "gast",
        "gast=0.2.2",
        [r"module gast has no attribute", r"bad argument number for (?:name|arguments): \d, expecting \d"],
        "releases after 0.2.2 break AutoGraph",
        "python_or_ours",
    ),
    _too_new(
        "h5py-too-new",
        "h5py",
        "h5py<3",
        [r"model_config\)?" + _DECODES_TEXT, r"attrs\[(?:keras_version|backend)\]" + _DECODES_TEXT],
        "h5py 3 returns text where Keras expects bytes, so saved models do not load",
        "python_or_ours",
    ),
    _too_new(
        "absl-too-new",
        "absl-py",
        "absl-py<2",
        [r"metaclass=_argumentparsercache\): typeerror: metaclass conflict"],
        "version 2 installs on Python 3.6, but cannot be imported there",
        "python_or_ours",
    ),
    _too_new(
        "setuptools-too-new",
        "setuptools",
        "setuptools<59.6",
        [r"module (?:setuptools\._)?distutils has no attribute"],
        "it puts its own distutils in place of Python's",
        "pytorch",
    ),
    _too_new(
        "protobuf-too-new",
        "protobuf",
        "protobuf<3.20",
        [r"descriptors cannot (?:not )?be created directly"],
        "protobuf 4 refuses code that an older protoc generated",
        "ours",
    ),
]
