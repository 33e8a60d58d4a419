"""What LLVM's tools read in a Mach-O file, to compare with what macgpu reads."""

import io
import re
import subprocess
from posixpath import basename

from macgpu.formats.macho import read_macho
from macgpu.formats.members import Cursor
from macgpu.formats.symbols import FLAT
from support.tools import tool

_UNDEFINED = re.compile(r"^ +\(undefined[^)]*\) (?:weak )?external (\S+)(?: \(from (.*)\))?", re.MULTILINE)
_RAW_UNDEFINED = re.compile(r"^\w{16} 01 00 (\w{4}) \w{8} (\S+)", re.MULTILINE)
_DEFINED = re.compile(r"^(?:\w{16} [A-Z]| {16} I) (\S+)", re.MULTILINE)


def otool(path):
    """What llvm-otool reads in the x86_64 slice."""
    text = subprocess.check_output([tool("llvm", "llvm-otool"), "-arch", "x86_64", "-l", path], text=True)
    minimum = re.search(r"LC_VERSION_MIN_MACOSX\n.*\n *version (\S+)|minos (\S+)", text)
    return {
        "needs": re.findall(r"cmd LC_(?!ID_)\w+_DYLIB\n.*\n *name (.*) \(offset", text),
        "rpaths": re.findall(r"cmd LC_RPATH\n.*\n *path (.*) \(offset", text),
        "min_macos": minimum and (minimum[1] or minimum[2]),
    }


def _nm(path, *options):
    command = [tool("llvm", "llvm-nm"), "--arch=x86_64", "--no-sort", "--quiet", *options, path]
    return subprocess.check_output(command, text=True)


def assert_symbols_read_as_in_llvm_nm(path):
    """Return how many imports and exports were compared."""
    data = path.read_bytes()
    binary = read_macho(Cursor(io.BytesIO(data).read, len(data)))
    # llvm-nm can read the tables that dyld reads, where a file has them, in place of the symbol table.
    tables = "--dyldinfo-only" if 0x80000022 in binary.required_commands else "--no-dyldinfo"

    # llvm-nm calls both a weak import and a reference to a weak definition "weak", so read the raw flags.
    raw = _RAW_UNDEFINED.findall(_nm(path, "--no-dyldinfo", "-x"))
    weak_imports = {name for flags, name in raw if int(flags, 16) & 0x40}
    listed = _undefined(path, "--no-dyldinfo")
    needed = {name: listed[name] for name in _undefined(path, tables) if name not in weak_imports}
    libraries = {FLAT: "", **{at: basename(each.name) for at, each in enumerate(binary.dependencies)}}
    imports = {name.decode(): library for at, library in libraries.items() for name in binary.imports(at)}
    assert imports.keys() == needed.keys()
    for name, library in imports.items():  # llvm-nm leaves out a library's version and ending.
        assert library.startswith(needed[name]) if needed[name] else not library, name

    exported = set(_DEFINED.findall(_nm(path, tables, "--extern-only")))
    others = {*_nm(path, "--no-dyldinfo", "--just-symbol-name").split(), *(name[:-1] for name in exported)}
    found = binary.symbols.exports(name.encode() for name in exported | others)
    assert {name.decode() for name in found} == exported
    return len(imports), len(exported)


def _undefined(path, tables):
    """The library of each undefined symbol."""
    return dict(_UNDEFINED.findall(_nm(path, tables, "-m", "--undefined-only")))
