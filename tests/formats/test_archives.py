"""Conda packages and wheels: whole, damaged, unsafe and too large."""

import bz2
import io
import json
import random
import tarfile
import zipfile

import pytest
import zstandard

from macgpu.formats import archives, conda_package
from macgpu.formats.archives import ArchiveError, OversizedArchiveError, UnsafeArchiveError
from macgpu.formats.conda_package import SUFFIXES, read_index, read_info, read_package
from macgpu.formats.wheel import installed_path, read_wheel
from support.packages import Link, make_package
from support.wheels import make_wheel

FILES = {"lib/data": random.Random(0).randbytes(3000), "lib/link": Link("data"), "empty": b""}
INDEX = json.dumps({"name": "a", "version": "1", "build": "0"}).encode()

both_formats = pytest.mark.parametrize("suffix", SUFFIXES)


def header(name, kind=tarfile.REGTYPE, size=0, target=""):
    member = tarfile.TarInfo(name)
    member.type, member.size, member.linkname = kind, size, target
    return member.tobuf(tarfile.GNU_FORMAT)


def entry(name, content):
    return header(name, size=len(content)) + content + bytes(-len(content) % 512)


def raw_package(folder, *parts):
    path = folder / "a-1-0.tar.bz2"
    path.write_bytes(bz2.compress(entry("info/index.json", INDEX) + b"".join(parts) + bytes(1024)))
    return path


def rezip(path, prefix, change):
    """Change one member of a zip, leaving its CRC right."""
    with zipfile.ZipFile(path) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    with zipfile.ZipFile(path, "w") as archive:
        for name, content in members.items():
            archive.writestr(name, change(content) if name.startswith(prefix) else content)
    return path


@both_formats
def test_one_pass_shows_every_member_and_returns_the_metadata(tmp_path, suffix):
    info = {"recipe/meta.yaml": b"package:"}
    path = make_package(tmp_path, "a", files=FILES, info=info, extra={"k": 1}, depends=["b"], suffix=suffix)
    seen = {}
    package = read_package(path, lambda member: seen.update({member.path: member.content.read(8)}))
    assert seen["lib/data"] == FILES["lib/data"][:8]
    assert seen["info/recipe/meta.yaml"] == package.files["recipe/meta.yaml"] == b"package:"
    assert (package.name, package.version, package.depends, package.extra) == ("a", "1.0", ["b"], {"k": 1})
    assert set(package.paths) == set(FILES)
    assert (read_info(path), read_index(path)) == (package, package.index)


@both_formats
def test_a_package_may_have_no_files(tmp_path, suffix):
    assert read_package(make_package(tmp_path, "a", suffix=suffix)).paths == {}


def test_the_metadata_of_a_conda_file_is_read_without_its_payload(tmp_path):
    path = rezip(make_package(tmp_path, "a", files=FILES), "pkg-", lambda content: b"junk")
    assert read_info(path).name == "a"
    with pytest.raises(ArchiveError):
        read_package(path)


@pytest.mark.parametrize("suffix", [*SUFFIXES, ".whl"])
def test_no_cut_passes_and_no_changed_byte_gives_other_content(tmp_path, suffix):
    if suffix == ".whl":
        path, read = (
            make_wheel(tmp_path, "toy", "1.0", {"lib/data": FILES["lib/data"]}, deflate=True),
            read_wheel,
        )
    else:
        path, read = make_package(tmp_path, "a", files=FILES, suffix=suffix), read_package

    def everything():
        seen = []
        return read(path, lambda member: seen.append(b"".join(member.content.chunks()))), seen

    whole, expected = path.read_bytes(), everything()
    choose = random.Random(1)
    for size in [0, len(whole) - 1, *choose.sample(range(len(whole)), 15)]:
        path.write_bytes(whole[:size])
        with pytest.raises(ArchiveError, match=path.name):
            read(path)
    refused = 0
    for offset in [*choose.sample(range(len(whole)), 30), *range(len(whole) - 250, len(whole), 3)]:
        path.write_bytes(
            whole[:offset] + bytes([whole[offset] ^ choose.randint(1, 255)]) + whole[offset + 1 :]
        )
        try:
            assert everything() == expected  # The byte was a date or the like.
        except ArchiveError:
            refused += 1
    assert refused > 30


@pytest.mark.parametrize("prefix", ["pkg-", "info-"])
def test_a_cut_zstd_stream_is_noticed_in_a_sound_zip(tmp_path, prefix):
    def without_last_block(content):
        packer = zstandard.ZstdCompressor().compressobj()
        return packer.compress(zstandard.decompress(content)) + packer.flush(
            zstandard.COMPRESSOBJ_FLUSH_BLOCK
        )

    with pytest.raises(ArchiveError, match="cut short"):
        read_package(rezip(make_package(tmp_path, "a", files=FILES), prefix, without_last_block))


@both_formats
@pytest.mark.parametrize(
    ("listed", "fault"),
    [
        ([], "x is in the package but not in"),
        ([{"_path": "x"}, {"_path": "y"}], "y is in info/paths.json but not in the package"),
        ([{"_path": "x", "size_in_bytes": 4}], "x is not the file"),
        ([{"_path": "x", "sha256": "0" * 64}], "x is not the file"),
        ([{"_path": "x", "path_type": "softlink"}], "x is not the file"),
        ([{"_path": 3}], "not a list of files"),
    ],
)
def test_the_payload_must_be_what_paths_json_lists(tmp_path, suffix, listed, fault):
    info = {"paths.json": json.dumps({"paths": listed}).encode()}
    with pytest.raises(ArchiveError, match=fault):
        read_package(make_package(tmp_path, "a", files={"x": b"abc"}, info=info, suffix=suffix))


def test_a_list_that_comes_after_the_payload_is_checked_too(tmp_path):
    with pytest.raises(ArchiveError, match=r"x is in the package but not in info/paths\.json \(and 1 more"):
        read_package(
            raw_package(
                tmp_path, entry("x", b""), entry("y", b""), entry("info/paths.json", b'{"paths": []}')
            )
        )


def test_an_old_package_is_checked_against_info_files(tmp_path):
    info = entry("info/files", b"x\r\ny\r\n") + entry("info/has_prefix", b'/old/prefix binary "x"\n')
    package = read_package(
        raw_package(tmp_path, info, entry("./x", b"1"), header("y", tarfile.LNKTYPE, 0, "x"))
    )
    assert package.paths["x"].placeholder == "/old/prefix"
    with pytest.raises(ArchiveError, match="y is in info/files but not in the package"):
        read_package(raw_package(tmp_path, info, entry("x", b"1")))


@pytest.mark.parametrize(
    ("index", "fault"),
    [
        (b"{", "not a JSON object"),
        (b"[" * 100_000, "not a JSON object"),
        (b'{"name": "a", "version": 1, "build": "0"}', "has no version"),
        (b'{"name": "a", "version": "1", "build": "0", "depends": "b"}', "not a list of strings"),
    ],
    ids=["cut", "deep", "version", "depends"],
)
def test_a_bad_index_is_named(tmp_path, index, fault):
    with pytest.raises(ArchiveError, match=fault):
        read_info(make_package(tmp_path, "a", info={"index.json": index}))


def test_a_newer_conda_format_is_refused(tmp_path):
    path = rezip(make_package(tmp_path, "a"), "metadata", lambda content: content.replace(b"2", b"3"))
    with pytest.raises(ArchiveError, match="format version is 3"):
        read_info(path)


@pytest.mark.parametrize(
    ("parts", "error", "reason"),
    [
        ([entry("../x", b"1")], UnsafeArchiveError, "outside its folder"),
        ([entry("/x", b"1")], UnsafeArchiveError, "outside its folder"),
        ([header("x", tarfile.LNKTYPE, 0, "../y")], UnsafeArchiveError, "outside its folder"),
        ([header("d", tarfile.SYMTYPE, 0, ".."), entry("d/e/x", b"1")], UnsafeArchiveError, "beneath"),
        ([header("D", tarfile.SYMTYPE, 0, ".."), entry("d/x", b"1")], UnsafeArchiveError, "beneath"),
        ([header("x", tarfile.FIFOTYPE)], UnsafeArchiveError, "a pipe"),
        ([entry("x", b"1"), entry("./x", b"2")], ArchiveError, "x twice"),
        ([header("x", tarfile.LNKTYPE, 0, "y")], ArchiveError, "does not hold"),
        ([b"?" * 512, entry("x", b"1")], ArchiveError, "header is corrupt"),
        ([bytes(1024), entry("hidden", b"1")], ArchiveError, "header is corrupt"),
        ([header("x", tarfile.GNUTYPE_LONGNAME, 2**32)], ArchiveError, "header is too long"),
        ([entry("info/paths.json", b'{"paths": []}'), header("x", size=2**29)], ArchiveError, "but not in"),
        ([header("x", size=2**30)], OversizedArchiveError, "more than 1 GiB, the most for its size"),
        ([header("info/x", size=2**29)], OversizedArchiveError, "more than 64 MiB"),
    ],
)
def test_a_bad_tar_is_refused_at_its_header(tmp_path, parts, error, reason):
    with pytest.raises(error, match=reason):
        read_package(raw_package(tmp_path, *parts))


def test_a_corrupt_length_cannot_hide_the_last_members_of_a_zip(tmp_path):
    path = make_wheel(tmp_path, "toy", "1.0", {})
    data = bytearray(path.read_bytes())
    data[data.index(b"PK\x01\x02") + 33] = 1  # The first member's comment now covers the others.
    path.write_bytes(data)
    with pytest.raises(ArchiveError, match="list of members is corrupt"):
        read_wheel(path)


def test_the_last_entry_of_a_condas_list_may_not_run_past_its_end(tmp_path):
    path = make_package(tmp_path, "a")
    data = bytearray(path.read_bytes())
    data[data.rindex(b"PK\x01\x02") + 33] = 1
    path.write_bytes(data)
    with pytest.raises(ArchiveError, match="list of members is corrupt"):
        read_package(path)


def test_a_wheel_may_not_lead_out_of_its_folder(tmp_path):
    with pytest.raises(UnsafeArchiveError):
        read_wheel(make_wheel(tmp_path, "toy", "1.0", {"a/../../x": b""}))


@pytest.mark.parametrize(("limit", "value"), [("MAX_MEMBERS", 20), ("MAX_UNPACKED_BYTES", 20_000)])
def test_limits_are_applied_before_a_payload_is_read(tmp_path, monkeypatch, limit, value):
    monkeypatch.setattr(archives, limit, value)
    files = {f"f{number}": bytes(1000) for number in range(21)}
    seen = []
    with pytest.raises(OversizedArchiveError):
        read_wheel(make_wheel(tmp_path, "toy", "1.0", files), seen.append)
    for suffix in SUFFIXES:
        with pytest.raises(OversizedArchiveError):
            read_package(make_package(tmp_path, "a", files=files, suffix=suffix), seen.append)
    assert all(member.path.startswith("info/") for member in seen)


@both_formats
def test_a_large_archive_may_unpack_to_more_than_a_small_one(tmp_path, monkeypatch, suffix):
    monkeypatch.setattr(archives, "BYTES_AT_ANY_RATIO", 20_000)
    monkeypatch.setattr(archives, "BZIP2_BYTES_AT_ANY_RATIO", 20_000)
    zeros = {"zeros": bytes(50_000)}
    assert read_package(make_package(tmp_path, "a", files=FILES | zeros, suffix=suffix)).name == "a"
    with pytest.raises(OversizedArchiveError):
        read_package(make_package(tmp_path, "b", files=zeros, suffix=suffix))


@pytest.mark.parametrize(
    ("limit", "value", "size"),
    [("MAX_MEMBERS", 20, 0), ("MAX_UNPACKED_BYTES", 20_000, 0), ("MAX_UNPACKED_BYTES", 40_000, 1000)],
)
def test_a_package_with_no_list_is_refused_at_the_member_that_passes_a_limit(
    tmp_path, monkeypatch, limit, value, size
):
    def package(count):  # A long name takes a header of its own, which counts as bytes but is no member.
        return raw_package(tmp_path, *(entry(f"{'long' * 30}{n}", bytes(size)) for n in range(count)))

    monkeypatch.setattr(archives, limit, value)
    assert read_package(package(19)).name == "a"
    seen = []
    with pytest.raises(OversizedArchiveError):
        read_package(package(200), seen.append)
    assert len(seen) == 20


@pytest.mark.parametrize("style", ["plain", "zip64", "streamed"])
def test_a_conda_whose_two_zip_headers_disagree_is_damaged(tmp_path, style):
    class Pipe(io.BytesIO):
        def seek(self, *arguments):
            raise OSError

    path, buffer = make_package(tmp_path, "a", files=FILES), Pipe() if style == "streamed" else io.BytesIO()
    with zipfile.ZipFile(path) as source, zipfile.ZipFile(buffer, "w") as archive:
        for name in source.namelist():
            with archive.open(name, "w", force_zip64=style == "zip64") as member:
                member.write(source.read(name))
    path.write_bytes(whole := buffer.getvalue())
    assert read_package(path).name == "a"

    method, crc, packed_size, size, zip64_size = 8, 14, 18, 22, 30 + len("metadata.json") + 4
    offsets = {"plain": [method, crc, packed_size, size], "zip64": [crc, zip64_size], "streamed": [method]}
    for offset in offsets[style]:
        path.write_bytes(whole[:offset] + bytes([whole[offset] ^ 1]) + whole[offset + 1 :])
        with pytest.raises(ArchiveError, match=r"two headers of metadata\.json disagree"):
            read_package(path)


def test_a_large_info_file_is_shown_but_not_kept(tmp_path):
    sizes = {}
    path = make_package(tmp_path, "a", info={"test/data": bytes(2**20)})
    package = read_package(path, lambda member: sizes.update({member.path: member.content.size}))
    assert sizes["info/test/data"] == 2**20 < conda_package.MAX_INFO_BYTES
    assert "test/data" not in package.files


def test_reads_a_wheels_metadata(tmp_path):
    wheel = read_wheel(make_wheel(tmp_path, "a-b", "2.0", {}, requires=["six (>=1)"], tag="py3-none-any"))
    assert (wheel.name, wheel.version, wheel.requires, wheel.tags) == (
        "a-b",
        "2.0",
        ["six (>=1)"],
        ["py3-none-any"],
    )


def test_a_zip_without_metadata_is_not_a_wheel(tmp_path):
    buffer = io.BytesIO()
    zipfile.ZipFile(buffer, "w").close()
    (tmp_path / "x.whl").write_bytes(buffer.getvalue())
    with pytest.raises(ArchiveError, match="not a wheel"):
        read_wheel(tmp_path / "x.whl")


def test_members_of_a_wheel_go_where_pip_puts_them():
    assert installed_path("a-1.data/purelib/a/x.so") == installed_path("a/x.so")
    assert installed_path("a-1.data/scripts/a") == "bin/a"
    assert installed_path("a-1.data/data/lib/liba.dylib") == "lib/liba.dylib"
