import pytest
import yaml

from macgpu_doctor.install.condarc_text import with_entries, without_addresses, without_ssl_verify

FOLDER = '  macgpu: ["file:///a%20b"]\n  macgpu/frozen: ["file:///./a%20b/frozen"]\n'
CASES = [
    ('custom_channels:\n  macgpu: "https://h"\n', ""),
    ("a: 1\ncustom_channels:\n  macgpu: https://h\nb: 2", "a: 1\nb: 2"),
    ("custom_channels:\n    macgpu: https://h", ""),
    (f"custom_multichannels:\n{FOLDER}  lab: [x]\n", "custom_multichannels:\n  lab: [x]\n"),
    (
        f"custom_multichannels:\n{FOLDER}\n# mine\nchannels:\n  - macgpu\n",
        "\n# mine\nchannels:\n  - macgpu\n",
    ),
    (
        "custom_multichannels:\n  macgpu:\n  - file:///a\n  - file:///b\n  lab:\n    - macgpu\n",
        "custom_multichannels:\n  lab:\n    - macgpu\n",
    ),
    ("custom_multichannels:\n  'macgpu': [\n    a,\n  ]\nb: 2\n", "b: 2\n"),
    ("custom_channels: # labs\n  # ours\n  macgpu: h # old\n", "# labs\n  # ours\n# old\n"),
    (
        "custom_channels:\n  a: x\n\n# old\n  macgpu: h\n  b: y\n",
        "custom_channels:\n  a: x\n\n# old\n  b: y\n",
    ),
    ('custom_channels: {macgpu: "https://h", lab: x}\n', "custom_channels: {lab: x}\n"),
    ("custom_channels: {lab: x, macgpu: https://h:1}\n", "custom_channels: {lab: x, }\n"),
    ('custom_multichannels: {macgpu: ["a"], macgpu/frozen: ["b"]}\n', ""),
    ('{custom_channels: {macgpu: "https://h"}, quiet: true}\n', "{custom_channels: {}, quiet: true}\n"),
    ('{"custom_channels": {"macgpu": "https://h"}}', '{"custom_channels": {}}'),
    ("  quiet: true\n  custom_channels:\n    macgpu: h\n  a: 1\n", "  quiet: true\n  a: 1\n"),
]
UNTOUCHED = [
    "custom_channels:\n  macgpu2: h\n  lab/macgpu: h\n",
    "custom_channels:\n",
    "# custom_channels:\n#   macgpu: h\n",
    "migrated_custom_channels:\n  macgpu: h\n",
    "migrated_custom_channels: {macgpu: h}\n",
    "custom_channels: &shared\n  macgpu: h\nother: *shared\n",
    "custom_channels: {lab: x}\nother: {macgpu: h}\n",
]


@pytest.mark.parametrize(("mark", "newline"), [("", "\n"), ("\xef\xbb\xbf", "\r\n")])
def test_only_the_channels_entries_go(mark, newline):
    for before, after in CASES + [(text, text) for text in UNTOUCHED]:
        yaml.safe_load(before), yaml.safe_load(after)
        assert without_addresses(mark + before.replace("\n", newline)) == mark + after.replace("\n", newline)


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("a: 1\nssl_verify: true\nb: 2\n", "a: 1\n# ssl_verify: true\nb: 2\n"),
        ("verify_ssl:\n  /my/long bundle.pem", "# verify_ssl:\n#   /my/long bundle.pem"),
        ("ssl_verify: False\n", "ssl_verify: False\n"),
    ],
)
def test_ssl_verify_becomes_a_comment_unless_it_is_off(before, after):
    assert without_ssl_verify(before) == after


@pytest.mark.parametrize(
    "text",
    [
        "",
        "a: 1",
        "custom_channels:  # labs\r\n# first\r\n\r\n    lab: x\r\n",
        "custom_channels: {lab: x}\na: 1\n",
    ],
)
def test_entries_join_the_others_and_leave_no_trace(text):
    before, added = yaml.safe_load(text) or {}, with_entries(text, "custom_channels", ['macgpu: "h"'])
    assert yaml.safe_load(added) == {
        **before,
        "custom_channels": {**before.get("custom_channels", {}), "macgpu": "h"},
    }
    assert without_addresses(added).rstrip() == text.rstrip()
