import pytest

from macgpu_doctor.install.netrc_text import Credential, credentials, masked, with_credential

NEW = Credential("me", "new")
OURS = "machine h login me password new\n"
OTHER = "machine other login o password p\n"
DEFAULT = "default login anonymous password x\n"
MACRO = "macdef init\nmachine h login not password entry\n"

EDITS = [
    ("", OURS),
    (OTHER, OTHER + OURS),
    (OTHER + OTHER.strip(), OTHER + OTHER + OURS),
    (OTHER + "# anyone\n" + DEFAULT, OTHER + OURS + "# anyone\n" + DEFAULT),
    (OTHER + MACRO + "\n", OTHER + MACRO + "\n" + OURS),
    (OTHER + MACRO, OTHER + MACRO + "\n" + OURS),
    ("# machine h login a password b\n", "# machine h login a password b\n" + OURS),
    ("machine h2 login machine password default\n", "machine h2 login machine password default\n" + OURS),
    ('machine o password "a machine h"\n', 'machine o password "a machine h"\n' + OURS),
    ("machine H login me password old # lab\n" + OTHER, OURS.strip() + " # lab\n" + OTHER),
    ("machine h\n  login me\n  password old\n\n" + OTHER, OURS + "\n" + OTHER),
    ("machine h password a\n" + OTHER + "machine h\n\tpassword b\n", OURS + OTHER),
    ("machine h password old " + OTHER, OURS.strip() + " " + OTHER),
    ("machine h password old\n" + MACRO + "\n", OURS + MACRO + "\n"),
]


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
@pytest.mark.parametrize(("before", "after"), EDITS)
def test_only_our_entry_changes(before, after, newline):
    if before:
        before, after = before.replace("\n", newline), after.replace("\n", newline)
    assert with_credential(before, "h", NEW) == after
    assert with_credential(after, "h", NEW) == after
    assert credentials(after, "h") == [NEW]


def test_the_default_entry_is_never_taken_for_ours():
    assert credentials(OTHER + DEFAULT, "h") == []


def test_the_masked_text_keeps_only_the_shape():
    assert masked('# café\nmachine h password "a b"\n') == '# x\nmachine x password "x x"\n'
