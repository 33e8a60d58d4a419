"""The wrong system, and files that are not whole."""

import struct

import pytest

from macgpu.audit import audit_paths
from support.audits import EXTENSION, only, verdicts
from support.machos import assemble, fat, load_command
from support.wheels import make_wheel

ELF = b"\x7fELF" + bytes(60)
ARM = assemble(arch="arm64")


def built_for(platform, major):
    return assemble(
        min_macos=None, commands=[load_command(0x32, struct.pack("<4I", platform, major << 16, 0, 0))]
    )


@pytest.mark.parametrize(
    ("content", "code"),
    [
        (assemble(min_macos="10.14"), "macos-too-new"),
        (built_for(1, 11), "macos-too-new"),
        (built_for(7, 9), "wrong-platform"),
        (ELF, "wrong-platform"),
        (ARM, "wrong-architecture"),
        (assemble(arch="x86_64h"), "wrong-architecture"),
        (fat(i386=assemble(arch="i386"), arm64=ARM), "wrong-architecture"),
        (assemble(commands=[load_command(0x80000034, bytes(8))]), "unsupported-load-command"),
        (assemble(commands=[load_command(0x80000099)]), "unsupported-load-command"),
        (assemble(rpaths=[f"@loader_path/{n:0999}" for n in range(33)]), "header-too-large"),
        (assemble()[:-1], "damaged-binary"),
        (assemble()[:16], "damaged-binary"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_one_fault_in_many_files_is_one_error(audit, content, code):
    finding = only(audit({"lib/a.so": content, "lib/b.so": content}), f"error {code}")
    assert "lib/a.so" in finding.message
    assert "lib/b.so" in finding.message


@pytest.mark.parametrize(
    "files",
    [
        {"lib/a": assemble(min_macos="10.9"), "lib/b": assemble(min_macos="10.13.6")},
        {"lib/a": assemble(min_macos=None, commands=[load_command(0x99)])},
        {"lib/a": fat(arm64=assemble(arch="arm64", min_macos="11.0"), x86_64=assemble())},
        {"bin/launcher_arm64": ARM, "bin/launcher_x86_64": assemble()},
        {"lib/attach_linux.so": ELF, "lib/attach_mac.dylib": assemble()},
        {"lib/libhelper.so": ELF, "lib/libhelper.dylib": assemble(), "share/kernel.cubin": ELF},
        {
            "share/A.class": b"\xca\xfe\xba\xbe\x00\x00\x00\x34" + bytes(100),
            "lib/a.o": assemble(kind="object"),
        },
    ],
    ids=[
        "older",
        "optional command",
        "universal",
        "twins",
        "helper for each system",
        "helper's twin",
        "not loadable",
    ],
)
def test_sound_files_are_quiet(audit, files):
    assert verdicts(audit(files)) == []


def test_a_32_bit_program_runs_but_a_32_bit_library_does_not_load(audit):
    only(audit({"bin/a": assemble(kind="execute", arch="i386")}), "warning wrong-architecture")
    only(audit({"lib/a.so": assemble(arch="i386")}), "error wrong-architecture")


def test_a_damaged_library_is_not_also_missing_and_not_also_without_device_code(audit):
    files = {EXTENSION: assemble(needs=["@rpath/libb.dylib"]), "lib/libb.dylib": assemble()[:5000]}
    assert only(audit(files, "pytorch-cuda-mac"), "error damaged-binary").subject == "lib/libb.dylib"


@pytest.mark.parametrize(
    "path", ["lib/a.cpython-36m-x86_64-linux-gnu.so", EXTENSION, "lib/liba.so.1", "lib/liba.dylib", "bin/a"]
)
def test_a_linux_binary_among_the_macs(audit, path):
    assert only(audit({path: ELF, "lib/b.dylib": assemble()}), "error wrong-platform").subject == path


@pytest.mark.parametrize("content", [b"", assemble()[:3], bytes(4) + assemble()[4:]], ids=len)
def test_an_extension_whose_start_is_lost(audit, content):
    only(audit({"lib/a.cpython-36m-darwin.so": content}), "error damaged-binary")


def test_a_sound_binary_does_not_excuse_a_label_for_another_platform(audit, tmp_path):
    only(audit({"lib/a.dylib": assemble()}, subdir="osx-arm64"), "error wrong-platform")
    only(audit({"lib/a.dylib": ARM}, subdir="osx-arm64"), "error wrong-architecture")
    wheel = make_wheel(tmp_path, "toy", "1.0", {"a.so": assemble()}, tag="cp36-cp36m-manylinux1_x86_64")
    only(audit_paths([wheel]), "error wrong-platform")


def test_a_package_for_another_platform(audit):
    assert "linux-64" in only(audit({"lib/a.so": ELF}, subdir="linux-64"), "error wrong-platform").message


def test_a_file_that_conda_installed_is_to_be_replaced_and_not_rebuilt(tmp_path):
    (tmp_path / "libz.dylib").write_bytes(assemble(min_macos="11.0"))
    assert "MACOSX_DEPLOYMENT_TARGET" in only(audit_paths([tmp_path]), "error macos-too-new").fix
    (tmp_path / "conda-meta").mkdir()
    (tmp_path / "conda-meta/libzlib-1.3.2-0.json").write_text("{}")
    assert "Install older builds" in only(audit_paths([tmp_path]), "error macos-too-new").fix


def test_a_universal_file_with_a_64_bit_header_is_refused(audit):
    thin = assemble()
    header = struct.pack(">IIIIQQII", 0xCAFEBABF, 1, 0x1000007, 3, 4096, len(thin), 12, 0)
    only(audit({"lib/liba.dylib": header.ljust(4096, b"\0") + thin}), "error unsupported-fat-header")


@pytest.mark.parametrize(
    "wrap", [lambda thin: thin, lambda thin: fat(x86_64=thin)], ids=["thin", "universal"]
)
@pytest.mark.parametrize(("size", "expected"), [(4095, ["error damaged-binary"]), (4096, [])])
def test_a_binary_has_at_least_one_page(audit, wrap, size, expected):
    segment = load_command(0x19, struct.pack("<16s4Q4I", b"__TEXT", 0, 4096, 0, size, 7, 5, 0, 0))
    header = struct.pack("<8I", 0xFEEDFACF, 0x1000007, 3, 8, 1, len(segment), 0, 0)
    assert verdicts(audit({"lib/tiny.so": wrap((header + segment).ljust(size, b"\0"))})) == expected
