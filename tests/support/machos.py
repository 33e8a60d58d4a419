"""Small Mach-O files, made with no Apple SDK.

`make_macho` compiles and links a real one with clang and lld. `assemble` writes the headers of one directly:
it holds no code, but takes no time, and can describe what no linker would make.
"""

import hashlib
import os
import struct
import subprocess
import tempfile
from pathlib import Path

from macgpu.tools.environments import cache_folder
from support.tools import tool

LIBSYSTEM = "/usr/lib/libSystem.B.dylib"
CPUS = {"i386": (7, 3), "x86_64": (0x1000007, 3), "x86_64h": (0x1000007, 8), "arm64": (0x100000C, 0)}

_STUB = """--- !tapi-tbd
tbd-version: 4
targets: [ {arch}-macos ]
install-name: '{name}'
compatibility-version: 0
exports:
  - targets: [ {arch}-macos ]
    symbols: [ {symbol} ]
...
"""


def fatbin(cubins=(), ptx=()):
    """One fatbin container, in CUDA 8's layout, with a token payload for each architecture (30 is sm_30)."""
    entries = b""
    for kind, size, architectures in ((2, 64, cubins), (1, 72, ptx)):
        for architecture in architectures:
            payload = (b"\x7fELF" if kind == 2 else b"//").ljust(16, b"\0")
            header = struct.pack("<HHIQIIHHI", kind, 0x0101, size, len(payload), 0, 0, 7, 1, architecture)
            entries += (header + struct.pack("<QQ", 0, 0x25)).ljust(size, b"\0") + payload
    return struct.pack("<IHHQ", 0xBA55ED50, 1, 16, len(entries)) + entries


def _compiled(source, target):
    """The bytes of an object. Most files need the same one, so the cache keeps it for every process."""
    command = [tool("llvm", "clang-19"), "--no-default-config", "-target", target, "-nostdinc"]
    command += ["-x", "c", "-c", "-", "-o", "-"]
    kept = cache_folder() / "test-objects" / hashlib.sha256(repr((command, source)).encode()).hexdigest()
    if not kept.exists():
        kept.parent.mkdir(exist_ok=True)
        unfinished = kept.with_suffix(f".{os.getpid()}")
        unfinished.write_bytes(subprocess.check_output(command, input=source.encode()))
        unfinished.rename(kept)
    return kept.read_bytes()


def make_macho(
    path,
    *,
    kind="dylib",
    install_name=None,
    needs=(),
    weak=(),
    rpaths=(),
    min_macos="10.13",
    arch="x86_64",
    version=None,
    headerpad=0x400,
    device_code=b"",
    source="",
    flags=(),
):
    """Link a dylib, bundle or executable ("execute") at `path`. `needs` and `weak` are install names."""
    path = Path(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory() as folder:
        scratch = Path(folder)
        source = f"int {'main' if kind == 'execute' else 'f'}(void) {{ return 0; }}\n{source}"
        (scratch / "c.o").write_bytes(_compiled(source, f"{arch}-apple-macos{min_macos}"))
        link = [tool("llvm", "ld64.lld"), "-arch", arch, "-platform_version", "macos", min_macos, min_macos]
        link += [f"-{kind}", "-headerpad", hex(headerpad), "-o", path.absolute(), "c.o", *flags]
        if kind == "dylib":
            link += ["-install_name", install_name or f"@rpath/{path.name}", "-compatibility_version", "1"]
        if version:
            link += ["-current_version", version]
        for number, name in enumerate([*needs, *weak, LIBSYSTEM]):
            symbol = "dyld_stub_binder" if name == LIBSYSTEM else f"_unused{number}"
            (scratch / f"{number}.tbd").write_text(_STUB.format(arch=arch, name=name, symbol=symbol))
            link += ["-weak_library" if name in weak else "-needed_library", f"{number}.tbd"]
        for rpath in rpaths:
            link += ["-rpath", rpath]
        if device_code:
            (scratch / "fatbin").write_bytes(device_code)
            link += ["-sectcreate", "__NV_CUDA", "__nv_fatbin", "fatbin"]
        subprocess.run(link, cwd=scratch, check=True)
    return path


def _packed_version(text):
    major, minor, patch = [*map(int, text.split(".")), 0, 0][:3]
    return major << 16 | minor << 8 | patch


def load_command(number, body=b""):
    body += bytes(-len(body) % 8)
    return struct.pack("<II", number, 8 + len(body)) + body


def dylib_command(number, library):
    """`library` is a name, or (name, current version, compatibility version)."""
    name, *versions = (library, "1", "1") if isinstance(library, str) else library
    fields = struct.pack("<4I", 24, 2, *map(_packed_version, versions))
    return load_command(number, fields + name.encode() + b"\0")


def _segment_command(name, offset, size, section=None):
    body = struct.pack("<16s4Q4I", name, offset, size, offset, size, 7, 5, bool(section), 0)
    if section:
        body += struct.pack("<16s16s2Q8I", section, name, offset, size, offset, *[0] * 7)
    return load_command(0x19, body)


def assemble(
    *,
    kind="dylib",
    install_name="@rpath/libassembled.dylib",
    needs=(),
    weak=(),
    rpaths=(),
    min_macos="10.13",
    arch="x86_64",
    device_code=b"",
    commands=(),
    filler=0,
):
    """The bytes of a Mach-O file. It claims `filler` more bytes at its end, for the caller to add."""
    commands = [
        *([dylib_command(0xD, install_name)] if kind == "dylib" else []),
        *(dylib_command(0xC, library) for library in [*needs, LIBSYSTEM]),
        *(dylib_command(0x80000018, library) for library in weak),
        *(load_command(0x8000001C, struct.pack("<I", 12) + rpath.encode() + b"\0") for rpath in rpaths),
        *([load_command(0x24, struct.pack("<II", _packed_version(min_macos), 0))] if min_macos else []),
        *commands,
    ]
    text_size = (sum(map(len, commands)) // 4096 + 2) * 4096
    commands.insert(0, _segment_command(b"__TEXT", 0, text_size))
    if device_code:
        commands.append(_segment_command(b"__NV_CUDA", text_size, len(device_code), b"__nv_fatbin"))
    commands.append(_segment_command(b"__LINKEDIT", text_size + len(device_code), 16 + filler))
    file_type = {"object": 1, "execute": 2, "dylib": 6, "bundle": 8}[kind]
    body = b"".join(commands)
    header = struct.pack("<8I", 0xFEEDFACF, *CPUS[arch], file_type, len(commands), len(body), 0, 0)
    return (header + body).ljust(text_size, b"\0") + device_code + bytes(16)


def fat(**slices):
    """The bytes of a universal file, from those of each architecture: `fat(x86_64=..., arm64=...)`."""
    header, body = struct.pack(">II", 0xCAFEBABE, len(slices)), b""
    for arch, content in slices.items():
        body += bytes(-len(body) % 4096)
        header += struct.pack(">5I", *CPUS[arch], 4096 + len(body), len(content), 12)
        body += content
    return header.ljust(4096, b"\0") + body


def gpu_library(cubins=(30, 35, 50, 52, 61), ptx=(), **options):
    """The bytes of a sound library with device code, which is what makes a package a GPU framework."""
    return assemble(device_code=fatbin(cubins, ptx), **options)
