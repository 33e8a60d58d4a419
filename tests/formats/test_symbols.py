"""The readers of the symbol table, the bind opcodes and the export trie."""

import io
import struct
from unittest.mock import patch

import pytest
from hypothesis import given
from hypothesis import strategies as st

from macgpu.formats import symbols
from macgpu.formats.macho import MachOError, read_macho
from macgpu.formats.members import CHUNK, Cursor
from macgpu.formats.symbols import FLAT, Export
from support.machos import LIBSYSTEM, assemble, fat, make_macho
from support.symbol_tables import ANY_LIBRARY, WEAK_DEFINITION, WEAK_IMPORT, linked, uleb

A, B = "@rpath/liba.dylib", "@rpath/libb.dylib"
SOUND = linked({A: ["_a", "_ab"], B: ["_b"]}, ["_x", "_xy", "_z"], forwards={"_f": (B, "_g")})
CLASSIC = linked({A: ["_a", "_ab"]}, ["_x", "_xy"], classic=True)

# Few letters, so that names share their starts. As bind opcodes, @ names a symbol and \x80 takes a number.
names = st.lists(st.sampled_from(b"_a@\x80\xff"), min_size=1, max_size=6).map(bytes)
name_lists = st.lists(names, unique=True, max_size=8)
numbers = st.sampled_from([0, 0x40, 0x4F, 0x2040, 2**64 - 8]).map(uleb)
other_opcodes = st.one_of(
    st.sampled_from([b"\x00", b"\x11", b"\x3e", b"\x51", b"\x90", b"\xb4"]),
    st.tuples(st.sampled_from([b"\x20", b"\x60", b"\x72", b"\x80", b"\xa0"]), numbers).map(b"".join),
    st.tuples(st.just(b"\xc0"), numbers, numbers).map(b"".join),
)


def read(data):
    return read_macho(Cursor(io.BytesIO(data).read, len(data)))


def test_reads_what_a_real_linker_wrote(tmp_path):
    exported = "int plain, spare; __attribute__((weak)) int shared(void) { return 1; }"
    library = make_macho(tmp_path / "liba.dylib", source=exported)
    source = """
        extern int plain, anywhere, spare __attribute__((weak_import)); int shared(void);
        static int hidden(void) { return plain + spare + anywhere; }
        int use(void) { return hidden() + shared(); }
    """
    user = make_macho(tmp_path / "libuser.dylib", source=source, flags=[library, "-U", "_anywhere"])
    binary = read(user.read_bytes())
    assert [binary.imports(position) for position in (0, FLAT)] == [[b"_plain", b"_shared"], [b"_anywhere"]]
    assert list(binary.symbols.exports([b"_use", b"_us", b"_used", b"_hidden", b"_plain"])) == [b"_use"]
    assert list(read(library.read_bytes()).symbols.exports([b"_shared"])) == [b"_shared"]


@given(
    first=name_lists, second=name_lists, anywhere=name_lists, classic=st.booleans(), step=st.integers(1, 9)
)
def test_imports_come_back_by_library_however_the_stream_is_cut_up(first, second, anywhere, classic, step):
    data = linked({A: first, B: second, ANY_LIBRARY: anywhere}, ["_own"], classic=classic)
    with patch.object(symbols, "CHUNK", step):
        binary = read(fat(arm64=assemble(arch="arm64"), x86_64=data))
    assert [binary.imports(position) for position in (0, 1, 2, FLAT)] == [first, second, [], anywhere]
    assert binary.symbols.exports([b"_own"]) == {b"_own": Export()}


@given(exported=name_lists, others=name_lists, classic=st.booleans())
def test_only_whole_exported_names_are_found(exported, others, classic):
    sought = [*exported, *others, *(name[:-1] for name in exported if name[:-1])]
    found = read(linked({A: others}, exported, classic=classic)).symbols.exports(sought)
    assert found == dict.fromkeys(exported, Export())


@given(st.dictionaries(names, st.tuples(st.sampled_from([A, B]), names | st.just(b"")), max_size=6))
def test_a_forwarded_name_has_its_library_and_its_name_there(forwards):
    found = read(linked({A: [], B: []}, forwards=forwards)).symbols.exports(forwards)
    assert found == {
        name: Export([A, B].index(library), there or name) for name, (library, there) in forwards.items()
    }


@given(name_lists, st.data())
def test_only_what_the_bind_opcodes_name_is_imported(listed, data):
    bound = [name for name in listed if data.draw(st.booleans())]
    between = st.lists(other_opcodes, max_size=3).map(b"".join)
    binds = b"".join(data.draw(between) + b"\x40" + name + b"\0" for name in bound) + data.draw(between)
    assert read(linked({A: listed}, binds=binds)).imports(0) == bound


def test_weak_imports_are_not_needed_and_a_flat_file_names_no_library():
    imports, flags = {A: ["_a", "_b", "_c"]}, {"_a": WEAK_IMPORT, "_b": WEAK_DEFINITION}
    assert read(linked(imports, flags=flags)).imports(0) == [b"_b", b"_c"]
    flat = read(linked(imports, flags=flags, flat=True))
    assert (flat.imports(0), flat.imports(FLAT)) == ([], [b"_b", b"_c"])


@pytest.mark.parametrize(
    ("table", "found"),
    [
        pytest.param(b"\0\1\0\4" + b"\0\1_a\0\x0a" + b"\2\0\x10\0", True, id="an edge with no letters"),
        pytest.param(b"\0\1\0\0", False, id="a circle"),
        pytest.param(b"\0\1_a\0\x7f", False, id="an edge out of the table"),
        pytest.param(b"\xff" * 50, False, id="an endless number"),
        pytest.param(b"", False, id="empty"),
    ],
)
def test_odd_tries(table, found):
    assert bool(read(linked(exports=["_a"], export_table=table)).symbols.exports([b"_a"])) == found


@given(st.sampled_from([SOUND, CLASSIC]), st.data())
def test_every_cut_of_the_tables_is_noticed(whole, data):
    with pytest.raises(MachOError, match="cut short"):
        read(whole[: -data.draw(st.integers(1, 100))])


@given(st.sampled_from([SOUND, CLASSIC]), st.data())
def test_corruption_raises_nothing_but_its_own_error(whole, data):
    commands_end = read(whole).header_size
    places = st.integers(commands_end - 230, commands_end) | st.integers(len(assemble()), len(whole) - 1)
    damaged = bytearray(whole)
    for place, byte in data.draw(st.lists(st.tuples(places, st.integers(0, 255)), min_size=1, max_size=6)):
        damaged[place] = byte
    try:
        binary = read(bytes(damaged))
    except MachOError as error:
        assert str(error)
        return
    sought = {b"_x", b"_xy", b"_f"}
    assert not binary.symbols or binary.symbols.exports(sought).keys() <= sought
    assert all(name in damaged for position in (FLAT, 0, 1) for name in binary.imports(position))


def test_a_name_with_no_end_is_refused():
    with pytest.raises(MachOError, match="outside its table"):
        read(SOUND[:-1] + b"x")


def test_tables_in_an_order_that_one_pass_cannot_read_are_counted_as_unread():
    symtab = CLASSIC.index(struct.pack("<II", 0x2, 24))
    binary = read(CLASSIC[: symtab + 16] + struct.pack("<I", 4096) + CLASSIC[symtab + 20 :])
    assert (binary.symbols, binary.unread_imports) == (None, 2)


@pytest.mark.parametrize("classic", [False, True])
@pytest.mark.parametrize(("limit", "value"), [("MAX_SYMBOLS", 2), ("MAX_NAME_BYTES", 8)])
def test_limits(monkeypatch, limit, value, classic):
    monkeypatch.setattr(symbols, limit, value)
    with pytest.raises(MachOError, match="more symbols than macgpu reads"):
        read(linked({LIBSYSTEM: ["_one", "_two", "_three"]}, classic=classic))


def test_a_large_string_table_is_passed_over_in_small_reads():
    data = linked({A: ["_last"]}, [b"_" * 20 * CHUNK], export_table=b"\0\0")
    stream, sizes = io.BytesIO(data), []
    binary = read_macho(Cursor(lambda count: sizes.append(count) or stream.read(count), len(data)))
    assert (binary.imports(0), max(sizes)) == ([b"_last"], CHUNK)
