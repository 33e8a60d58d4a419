import re

import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

from macgpu.connecting.condarc_text import UneditableError, with_channel

SERVED, ELSEWHERE = "https://h:8/macgpu", "file:///a%20b/channel"
OURS = 'macgpu: "https://h:8"'
SECTION = f"custom_channels:\n  {OURS}\n"

EDITS = [
    ("", SECTION),
    ("{}\n", SECTION),
    ("# only a comment", f"# only a comment\n{SECTION}"),
    ("---\n", f"---\n{SECTION}"),
    (
        "channels:\n    -   'a'  # é\nssl_verify: yes",
        f"channels:\n    -   'a'  # é\nssl_verify: yes\n{SECTION}",
    ),
    ("---\na: 1\n...\n", f"---\na: 1\n{SECTION}...\n"),
    ("  a: 1\n", f"  a: 1\n  custom_channels:\n    {OURS}\n"),
    ("{a: 1}\n", f"{{custom_channels: {{{OURS}}}, a: 1}}\n"),
    ("custom_channels:  # none\na: 1\n", f"custom_channels: {{{OURS}}}  # none\na: 1\n"),
    ("custom_channels: null\n", f"custom_channels: {{{OURS}}}\n"),
    ("custom_channels: {}\n", f"custom_channels: {{{OURS}}}\n"),
    ("custom_channels: {b: u}\n", f"custom_channels: {{{OURS}, b: u}}\n"),
    ("custom_channels:\n    # work\n    b: u\n", f"custom_channels:\n    {OURS}\n    # work\n    b: u\n"),
    ("custom_channels:\n  macgpu: http://old/t/x  # lab\n# end\n", f"{SECTION[:-1]}  # lab\n# end\n"),
    ("custom_channels:\n  macgpu:\n  b: u\n", f"{SECTION}  b: u\n"),
    ("custom_channels:\n  macgpu: https://h:8\n", "custom_channels:\n  macgpu: https://h:8\n"),
    ("custom_multichannels:\n  macgpu:\n  - u\n  - v\n# next\na: 1\n", f"# next\na: 1\n{SECTION}"),
    ("custom_multichannels: {macgpu: [u]}\n", SECTION),
    ("custom_multichannels: {macgpu: [u], b: [v]}\n", f"custom_multichannels: {{b: [v]}}\n{SECTION}"),
    (
        "custom_multichannels:\n  macgpu: [u]\n  # work\n  b:\n    - v\n",
        f"custom_multichannels:\n  # work\n  b:\n    - v\n{SECTION}",
    ),
]


@pytest.mark.parametrize(("before", "after"), EDITS)
def test_only_our_lines_change(before, after):
    assert with_channel(before, SERVED) == after
    assert with_channel(after, SERVED) == after
    if "\n" in before and after != SECTION:
        assert with_channel(before.replace("\n", "\r\n"), SERVED) == after.replace("\n", "\r\n")


def test_an_address_that_does_not_end_in_the_name_is_given_whole():
    frozen = re.sub(r"(//[^/]*)", r"\1/.", ELSEWHERE) + "/frozen"
    whole = f'custom_multichannels:\n  macgpu: ["{ELSEWHERE}"]\n  macgpu/frozen: ["{frozen}"]\n'
    assert with_channel(SECTION, ELSEWHERE) == whole
    assert with_channel(whole, SERVED) == SECTION
    assert yaml.safe_load(with_channel("", "http://macgpu")) == {
        "custom_multichannels": {"macgpu": ["http://macgpu/."], "macgpu/frozen": ["http://macgpu/frozen"]}
    }


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("a: 1\nproxy: [secret\nb: 2\n", "not valid YAML at line 3"),
        ("channels:\n\t- secret\n", "not valid YAML at line 2"),
        ("- secret\n", "does not hold"),
        ("custom_channels:\n  - secret\n", "`custom_channels` that is not"),
        ("a: &shared {b: secret}\ncustom_channels: *shared\n", "anchors"),
        ("custom_multichannels: {macgpu: &a [secret]}\nb: *a\n", "anchors"),
    ],
)
def test_what_cannot_be_edited_is_refused_without_being_quoted(text, cause):
    with pytest.raises(UneditableError, match=cause) as caught:
        with_channel(text, SERVED)
    assert "secret" not in str(caught.value)


NAMES = st.sampled_from(["macgpu", "macgpu/frozen", "work", "lab"])
SETTINGS = st.fixed_dictionaries(
    {},
    optional={
        "channels": st.lists(NAMES, max_size=2),
        "custom_channels": st.dictionaries(NAMES, st.just("https://old")),
        "custom_multichannels": st.dictionaries(NAMES, st.lists(st.just("https://old/x"), max_size=2)),
        "ssl_verify": st.booleans(),
    },
)


@given(
    SETTINGS, st.sampled_from([True, False, None]), st.integers(2, 5), st.sampled_from([SERVED, ELSEWHERE])
)
def test_any_layout_keeps_its_other_settings_and_every_comment(settings, flow, indent, url):
    def others(document):
        kept = {
            key: {name: each for name, each in value.items() if not name.startswith("macgpu")}
            if isinstance(value, dict)
            else value
            for key, value in document.items()
        }
        return {key: value for key, value in kept.items() if value != {}}

    lines = yaml.dump(settings, default_flow_style=flow, indent=indent, width=1000).splitlines()
    text = "".join(f"# above {number}.\n{line}  # beside {number}.\n" for number, line in enumerate(lines))
    edited = with_channel(text, url)
    assert others(yaml.safe_load(edited)) == others(settings)
    assert edited.count("macgpu:") == 1
    assert all(
        f"# {place} {number}." in edited for place in ("above", "beside") for number in range(len(lines))
    )
