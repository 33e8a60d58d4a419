"""Environment files as users write them."""

import pytest

from support.channels import snapshot
from support.mock_conda_forge import codes, pins

PLAIN = "name: lab\nchannels:\n  - macgpu\n  - conda-forge\ndependencies:\n  - app\n"
SAME = {
    "CRLF and a BOM": ("\ufeff" + PLAIN.replace("\n", "\r\n")).encode(),
    "UTF-16": PLAIN.encode("utf-16"),
    "capitals in the keys": PLAIN.replace("dependencies", "Dependencies").encode(),
    "a comment and an empty item": f"# Zoë's\n{PLAIN}  -\n".encode(),
    "a channel before the name, and twice": f"{PLAIN}  - conda-forge::app\n".encode(),
    "one line": b"{name: lab, dependencies: [app], prefix: /Users/me/lab}",
}
REFUSED = {
    b"": "lists no conda package",
    b"dependencies:\n\t- app\n": "line 2",
    b"# caf\xe9\ndependencies: [app]\n": "Save it as UTF-8",
    b"dependencies:\n  - app: 1.0\n": "NAME=VERSION",
    b"dependencies:\n  - app=>=1\n": "not a conda dependency",
    b"dependencies:\n  - bioconda::app\n": "another place",
}


@pytest.mark.parametrize("form", SAME)
def test_another_spelling_of_a_frozen_file_changes_nothing(upstream, channel, tmp_path, form):
    (path := tmp_path / "LAB.yaml").write_bytes(SAME[form])
    before = snapshot(channel)
    report = upstream.report(path, channel=channel)
    assert ([row["action"] for row in report["environments"]], codes(report)) == (["unchanged"], [])
    assert snapshot(channel) == before


@pytest.mark.parametrize("data", REFUSED, ids=REFUSED.values())
def test_a_bad_file_is_named_with_its_fault(upstream, channel, tmp_path, data):
    (path := tmp_path / "lab.yml").write_bytes(data)
    before = snapshot(channel)
    refusal = upstream.freeze(path, channel=channel, status=1).stderr
    assert str(path) in refusal and REFUSED[data] in refusal
    assert snapshot(channel) == before


def test_what_is_not_frozen_is_said_and_none_of_it_is_stored(upstream, channel, tmp_path):
    (path := tmp_path / "My lab.yml").write_text(
        "# hunter2\nname: mine\nchannels: ['http://me:hunter2@127.0.0.1:1/private']\n"
        "variables: {KEY: hunter2}\ndependencies:\n  - base\n  - pip: [hunter2-tools]\n"
    )
    result = upstream.freeze(path, channel=channel)
    assert "`pip:` section is not frozen" in result.stderr
    assert result.stderr.count("not-frozen") == 3 and "hunter2" not in result.output
    assert pins(channel, "My-lab") == ["base=1.0=0"]
    assert 'name: "mine"' in (channel / "environments/My-lab.lock.yml").read_text()
    assert [path for path, data in snapshot(channel).items() if b"hunter2" in (data or b"")] == []


def test_a_lock_or_two_files_of_one_name_are_refused(upstream, channel, tmp_path):
    lock = channel / "environments/lab.lock.yml"
    assert "named as a lock" in upstream.freeze(lock, channel=channel, status=1).stderr
    (other := tmp_path / "Lab.yaml").write_text("dependencies: [base]")
    assert (
        "Two different files"
        in upstream.freeze(upstream.file("app"), other, channel=channel, status=1).stderr
    )
