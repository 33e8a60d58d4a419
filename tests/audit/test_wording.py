from macgpu_doctor.core.wording import column, listing


def test_listing():
    assert [listing("abcab"[:count]) for count in (0, 1, 2, 5)] == ["", "a", "a and b", "a, b and c"]
    assert listing("abc", "or") == "a, b or c"
    assert [listing(items, at_most=2) for items in ("abc", "abcd")] == ["a, b and c", "a, b and 2 more"]


def test_column():
    assert column("abcd", 2) == "\n  a\n  b\n  and 2 more"
