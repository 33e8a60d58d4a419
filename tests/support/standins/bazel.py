"""Bazel 0.18.0 in TensorFlow 1.12's workspace, and the build_pip_package that it makes."""

import argparse
import hashlib
import io
import json
import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

from macholib.mach_o import LC_ID_DYLIB
from macholib.MachO import MachO

from support.standin_cudnn import header as cudnn_header
from support.standins import machine
from support.standins.machine import STATE, install_name, link, require, setting

TARGET = "//tensorflow/tools/pip_package:build_pip_package"
CONFIGS = ["opt", "cuda", "mkl", "monolithic", "gdr", "verbs", "ngraph"]
ICU = "release-62-1.tar.gz"
ICU_SHA256 = "86b85fbf1b251d7a658de86ce5a0c8f34151027cc60b01e1b76f167379acf181"
ALIGNMENT = (r"__align__\(sizeof", "error: specified alignment (4) is different from alignment (2)")
NCCL = "tensorflow/contrib/nccl/BUILD"
VARIANT = "tensorflow/core/framework/variant.h"
DRIVER_DIAGNOSIS = "tensorflow/stream_executor/cuda/cuda_diagnostics.cc"
# A file, text in it that does not build on a Mac, and what is then printed.
FAULTS = {
    "tensorflow/core/kernels/concat_lib_gpu_impl.cu.cc": ALIGNMENT,
    "tensorflow/core/kernels/split_lib_gpu.cu.cc": ALIGNMENT,
    VARIANT: (r"constexpr Variant\(\)", "error: cannot be constexpr"),
    "third_party/gpus/cuda/BUILD.tpl": (r"(?m)^[^#]*-lgomp", "ld: library not found for -lgomp"),
    NCCL: (r'gpu_srcs = \w+\(\[\s*"', "fatal error: 'third_party/nccl/nccl.h' file not found"),
}
PACKAGE = "tensorflow-1.12.0.data/purelib/tensorflow/"
SAMPLE = [
    "*.dist-info/*",
    PACKAGE + "__init__.py",
    "*/aux-bin/*",
    "*/_api_implementation.so",
    "*/_nccl_ops.so",
]


def parse(words):
    parser = argparse.ArgumentParser(prog="bazel build", allow_abbrev=False)
    parser.add_argument("--config", action="append", default=[], choices=CONFIGS)
    for name in ("action_env", "copt", "host_copt", "define", "linkopt", "host_linkopt", "distdir"):
        parser.add_argument(f"--{name}", action="append", default=[])
    parser.add_argument("--distinct_host_configuration", choices=["true", "false"], default="true")
    parser.add_argument("--jobs", type=int)
    for name in ("--color", "--curses"):
        parser.add_argument(name, choices=["yes", "no", "auto"])
    for name in ("--nobuild", "--keep_going", "--verbose_failures"):
        parser.add_argument(name, action="store_true")
    parser.add_argument("target", choices=[TARGET])

    files = [Path(".tf_configure.bazelrc"), Path.home() / ".bazelrc"]
    lines = [shlex.split(line) for path in files if path.exists() for line in path.read_text().splitlines()]
    commands = {"build", *(f"build:{name}" for name in parser.parse_args(words).config)}
    return parser.parse_args([*(word for line in lines if line[0] in commands for word in line[1:]), *words])


def action_environment(options):
    pairs = (item.partition("=") for item in options.action_env)
    chosen = {name: value if equals else os.getenv(name, "") for name, equals, value in pairs}
    return {"PATH": os.environ["PATH"], **chosen}


def digest(*facts):
    return hashlib.md5(json.dumps(facts).encode()).hexdigest()


def check_own_toolchain():
    """Bazel analyses its own toolchain whatever --crosstool_top says, and asks for Xcode under `env -i`."""
    if os.getenv("BAZEL_USE_CPP_ONLY_TOOLCHAIN") != "1" and any(Path("/Applications").glob("Xcode*.app")):
        selected = subprocess.run(["/usr/bin/xcodebuild", "-version"], env={}, capture_output=True)
        require(selected.returncode == 0, "ERROR: Xcode version must be specified to use an Apple CROSSTOOL.")


def trusted_roots(store):
    """The DER certificates in the bytes of a Java key store."""
    require(hashlib.sha1(b"Mighty Aphrodite" + store[:-20]).digest() == store[-20:], "Keystore was tampered")
    stream = io.BytesIO(store[:-20])

    def number(size):
        return int.from_bytes(stream.read(size), "big")

    require((number(4), number(4)) == (0xFEEDFEED, 2), "Invalid keystore format")
    roots = {}
    for _ in range(number(4)):
        kind, alias, _date, form = number(4), stream.read(number(2)), number(8), stream.read(number(2))
        require((kind, form) == (2, b"X.509"), "Unrecognized keystore entry")
        roots[alias] = stream.read(number(4))
    return list(roots.values())


def cudnn_version(library):
    (own,) = (body for head, body, _ in MachO(library).headers[0].commands if head.cmd == LC_ID_DYLIB)
    return str(own.current_version)


def configure_cuda(output_root, environment):
    """cuda_configure.bzl runs once for a workspace and its variables, and keeps the libraries' real paths."""
    kept = Path(output_root, digest(os.getcwd(), environment) + ".json")
    if not kept.exists():
        kept.parent.mkdir(parents=True, exist_ok=True)
        kept.write_text(json.dumps(find_libraries(environment)))
    return json.loads(kept.read_text())


def find_libraries(environment):
    """What cuda_configure.bzl looks for, under the names that it wants."""
    toolkit, cuda = environment["CUDA_TOOLKIT_PATH"], environment["TF_CUDA_VERSION"]
    paths = {
        name: f"{toolkit}/lib/lib{name}.{cuda}.dylib"
        for name in ("cudart", "cublas", "cusolver", "curand", "cufft")
    }
    paths["cuda"] = f"{toolkit}/lib/libcuda.dylib"
    paths["cudnn"] = "{CUDNN_INSTALL_PATH}/lib/libcudnn.{TF_CUDNN_VERSION}.dylib".format_map(environment)
    others = ["bin/nvcc", "include/cuda.h", "lib/libcudart_static.a", "nvvm/libdevice/libdevice.10.bc"]
    others += ["extras/CUPTI/include/cupti.h", f"extras/CUPTI/lib/libcupti.{cuda}.dylib"]
    header = Path(environment["CUDNN_INSTALL_PATH"], "include/cudnn.h")
    for path in [*paths.values(), *(f"{toolkit}/{name}" for name in others), header]:
        require(
            os.path.exists(path),
            f"Cuda Configuration Error: Cannot find cuda library {os.path.basename(path)}",
        )

    compiled = next(path for path in (Path(toolkit, "include/cudnn.h"), header) if path.exists())
    wanted = cudnn_header(cudnn_version(paths["cudnn"]))
    require(compiled.read_text() == wanted, "stand-in: compiled with another cuDNN's header")
    return {name: os.path.realpath(path) for name, path in paths.items()}


def fetch(options):
    failure = f"ERROR: no such package '@icu//': java.io.IOException: Error downloading [{ICU}]"
    is_local = any(Path(folder, ICU).exists() for folder in options.distdir)
    require(is_local or not setting("dead_link"), f"{failure}: GET returned 404 Not Found")
    pinned = re.search(r'sha256 = "(\w+)"', Path("third_party/icu/workspace.bzl").read_text())[1]
    require(pinned == ICU_SHA256, f"{failure}: Checksum was {ICU_SHA256} but wanted {pinned}")


def source_faults(names):
    faults = ((name, *FAULTS[name]) for name in names if name in FAULTS)
    return [f"{name}: {said}" for name, pattern, said in faults if re.search(pattern, Path(name).read_text())]


def check_rules():
    names = [name for name in FAULTS if "BUILD" in name]
    for name in names:
        compile(Path(name).read_text(), name, "exec")
    require(not source_faults(names), "\n".join(source_faults(names)))
    require("nccl_manager.cc" in Path(NCCL).read_text(), "stand-in: an edit reached into another rule")


def content_digest(path):
    return hashlib.md5(Path(path).read_bytes()).hexdigest() if os.path.exists(path) else None


def compile_sources(output_base, options, environment):
    """Return the objects. An action runs again if its command, its variables or a file's content differs.

    Dates count for nothing.
    """
    toolkit, compiler = environment["CUDA_TOOLKIT_PATH"], environment["GCC_HOST_COMPILER_PATH"]
    headers = Path(environment["PYTHON_BIN_PATH"]).parents[1] / "include"
    nvcc = machine.nvcc(toolkit, compiler, environment["TF_CUDA_COMPUTE_CAPABILITIES"].split(","))
    sources, objects, has_failed = machine.sources("*.cc"), [], False
    for number, source in enumerate(sources):
        target, record = (output_base / (source.name + suffix) for suffix in (".o", ".key"))
        objects.append(str(target))
        command, inputs = [compiler, *options.copt], [str(source), headers / "Python.h"]
        if source.name.endswith(".cu.cc"):
            command = [*nvcc, *(word for flag in options.copt for word in ("-Xcompiler", flag))]
            inputs += ["kernels.h", VARIANT, f"{toolkit}/include/cudnn.h"]
        command += ["-I.", f"-I{headers}", "-o", str(target), "-c", str(source)]
        action = [command, environment, list(map(content_digest, inputs))]
        if record.exists() and record.read_text() == digest(action, content_digest(target)):
            continue
        print(f"[{9000 * number // len(sources):,} / 9,000] Compiling {source}; 1s local", flush=True)
        faults = source_faults(inputs)
        if faults or subprocess.run(command, env=environment).returncode:
            print(*faults, f"ERROR: output '{target.name}' was not created", sep="\n", flush=True)
            has_failed = True
            if not options.keep_going:
                break
        else:
            record.write_text(digest(action, content_digest(target)))
    require(not has_failed, "FAILED: Build did NOT complete successfully")
    return objects


def link_python_module(compiler):
    """This link's line is past the limit of Xcode 10's clang, which then puts -filelist for its inputs."""
    rules = {}
    exec(Path("tensorflow/tensorflow.bzl").read_text(), rules)
    flags = rules["darwin_linkopts"]("pywrap_versionscript")
    is_too_long = "LLVM version 10." in subprocess.getoutput(f"{compiler} --version")
    if is_too_long and "-Wl,-exported_symbols_list" in flags:
        sys.exit("ld: can't open -exported_symbols_list file: -filelist")
    joined = ",".join(flags)
    require(joined == "-Wl,-exported_symbols_list,$(location pywrap_versionscript.lds)", f"ld: {joined}?")


def open_session_without_gpu():
    """TensorFlow then looks up the driver's version, to say why it has none."""
    command = [STATE / "clang", "--no-default-config", "--analyze", "-o", os.devnull, DRIVER_DIAGNOSIS]
    said = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    require("after it is freed" not in said, f"{said}Segmentation fault: 11")


def check_python(environment):
    require(shutil.which("python", path=environment["PATH"]), "env: python: No such file or directory")
    require(environment.get("PYTHONNOUSERSITE"), "stand-in: the API's generator imports from ~/.local")
    host = machine.installed(Path(environment["PYTHON_BIN_PATH"]).parents[1])
    for name in ("numpy", "six", "mock", "wheel", "setuptools", "keras-applications", "keras-preprocessing"):
        require(name in host, f"ModuleNotFoundError: No module named '{name}'")
    require(host["numpy"] < (1, 19), "bfloat16.cc: error: no matching function for call to object of type")


def rpaths(flags):
    return [flag.removeprefix("-Wl,-rpath,") for flag in flags if flag.startswith("-Wl,-rpath,")]


def link_driver(compiler, flags, driver):
    result = subprocess.run([compiler, "-bundle", *flags, "-L" + os.path.dirname(driver), "-lcuda"])
    require(result.returncode == 0, "ERROR: Linking of rule '//tensorflow:libtensorflow_framework.so' failed")


def run_generators(options, libraries):
    """The build runs what it has just linked, through /bin/bash, so only an rpath can lead to CUDA."""
    folders = rpaths(
        options.host_linkopt if options.distinct_host_configuration == "true" else options.linkopt
    )
    for name in (name for name in libraries.values() if name.startswith("@rpath/")):
        found = any(os.path.exists(name.replace("@rpath", folder)) for folder in folders)
        require(found, f"dyld: Library not loaded: {name}\n  Reason: image not found")


def build(output_root, words):
    options = parse(words)
    environment = action_environment(options)
    machine.record("bazel", arguments=words, actions=environment)
    is_cuda = "cuda" in options.config and setting("result") != "cpu-only"
    paths = configure_cuda(output_root, environment) if is_cuda else {}
    check_own_toolchain()
    fetch(options)
    if options.nobuild:
        return

    for path in paths.values():
        require(os.path.exists(path), f"cp: {path}: No such file or directory")
    libraries = {name: install_name(path) for name, path in paths.items()}
    check_rules()
    check_python(environment)
    require(options.copt == ["-march=nehalem"], f"stand-in: {options.copt} is not for the 2010 Mac Pro")
    for name in ("DEVELOPER_DIR", "SDKROOT"):
        os.environ.pop(name, None)
    os.environ.update(environment)
    machine.include_own_protobuf(environment["GCC_HOST_COMPILER_PATH"])
    # Each workspace has its own output.
    output_base = Path(output_root, digest(os.getcwd()))
    output_base.mkdir(parents=True, exist_ok=True)
    objects = compile_sources(output_base, options, environment)
    if paths:
        link_driver(environment["GCC_HOST_COMPILER_PATH"], options.linkopt, paths["cuda"])
    link_python_module(environment["GCC_HOST_COMPILER_PATH"])
    run_generators(options, libraries)
    open_session_without_gpu()

    plan = json.dumps({"libraries": libraries, "flags": options.linkopt, "objects": objects})
    packer = Path("bazel-bin", TARGET[2:].replace(":", "/"))
    packer.parent.mkdir(parents=True, exist_ok=True)
    packer.write_text(f'#!/bin/sh\nexec {STATE}/run bazel pack {shlex.quote(plan)} "$@"\n')
    packer.chmod(0o755)


def pack(libraries, flags, objects, destination):
    require(
        os.path.isdir("bazel-bin"), "Could not find bazel-bin.  Did you run from the root of the build tree?"
    )
    if setting("result") == "no-cudnn":
        del libraries["cudnn"]

    def library(name, wanted, own=(), **options):
        return link(
            name,
            needs=[*own, *(libraries[name] for name in wanted.split() if name in libraries)],
            rpaths=[
                "@loader_path/",
                "@loader_path/..",
                "$ORIGIN/../local_config_cuda/cuda/lib",
                *rpaths(flags),
            ],
            padded="-Wl,-headerpad_max_install_names" in flags,
            **options,
        )

    changed = {}
    if libraries:
        framework, pywrap = "libtensorflow_framework.so", "python/_pywrap_tensorflow_internal.so"
        exports = machine.exports_of(setting("wheels")["tensorflow"], PACKAGE + framework)
        changed[PACKAGE + framework] = library(
            framework, "cuda cudart cublas cufft curand cudnn", source=exports
        )
        changed[PACKAGE + pywrap] = library(
            pywrap, "cudart cublas cusolver", own=["@rpath/" + framework], objects=objects
        )
    machine.write_wheel(setting("wheels")["tensorflow"], destination, SAMPLE, changed)


def main(*words):
    if words[0] == "pack":
        return pack(**json.loads(words[1]), destination=words[2])
    parser = argparse.ArgumentParser(prog="bazel", allow_abbrev=False)
    parser.add_argument("--output_user_root", required=True)
    parser.add_argument(
        "--batch", action="store_true", required=True, help="or a server would be left running"
    )
    parser.add_argument("--bazelrc")
    parser.add_argument("--host_jvm_args", action="append", default=[])
    parser.add_argument("command", choices=["build", "version"])
    parser.add_argument("rest", nargs=argparse.REMAINDER)
    options = parser.parse_args(words)
    if options.command == "version":
        return print("Build label: 0.18.0")
    properties = dict(word.removeprefix("-D").split("=", 1) for word in options.host_jvm_args)
    if store := properties.get("javax.net.ssl.trustStore"):
        roots = trusted_roots(Path(store).read_bytes())
        require(roots, "InvalidAlgorithmParameterException: the trustAnchors parameter must be non-empty")
        machine.record("java", roots=[hashlib.sha256(root).hexdigest() for root in roots])
    try:
        return build(options.output_user_root, options.rest)
    except KeyboardInterrupt:
        sys.exit("ERROR: build interrupted")
