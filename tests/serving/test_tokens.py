import errno
import json
import os
import stat
from concurrent.futures import ThreadPoolExecutor

import pytest
from click.testing import CliRunner

from macgpu.channel import open_channel
from macgpu.cli import cli
from macgpu.errors import MacgpuError
from macgpu.serving.tokens import TokenStore
from macgpu_doctor.core.access import TOKEN
from support.faults import channels_left
from support.hosting import doc_block

# As the first release wrote it. Never change this text: every later release must still read it.
VERSION_1 = """\
{
  "version": 1,
  "tokens": [
    {
      "name": "alice",
      "sha256": "3e8d37ac766729490c26a05c014282499300d96fbbb60ff5cf92f50b4bced5dc",
      "created": "2026-01-31T09:30:00Z"
    }
  ]
}
"""
VERSION_2 = VERSION_1.replace(": 1", ": 2").replace('Z"', 'Z",\n      "expires": "2040-06-30T23:59:59Z"')
VERSION_1_SECRET = "mg-" + "0" * 40


@pytest.fixture
def store(tmp_path):
    return TokenStore(open_channel(tmp_path / "channel", create=True))


@pytest.fixture
def token(tmp_path):
    def run(*arguments, status=0):
        command = ["token", *arguments, "--channel", str(tmp_path / "channel")]
        result = CliRunner().invoke(cli, command, catch_exceptions=False)
        assert result.exit_code == status, result.output
        return result

    return run


def test_add_prints_only_the_secret_and_stores_only_its_hash(token, store):
    result = token("add", "alice")
    secret = result.stdout.removesuffix("\n")
    assert TOKEN.fullmatch(secret)
    assert store.holder(secret) == "alice"
    assert secret[3:] not in result.stderr + store.path.read_text() + token("list").output
    assert stat.S_IMODE(store.path.stat().st_mode) == 0o600


def test_add_prints_a_message_for_the_new_user_with_the_next_step(token):
    message = token("add", "alice@example.org").stderr
    assert "with the name alice@example.org," in message
    assert "macgpu-doctor.pyz install ADDRESS\n" in message


def test_revoke_says_that_other_servers_are_not_affected(token, store):
    store.add("alice")
    for options in (["--dry-run"], []):
        assert "only `macgpu serve`" in token("revoke", "ALICE", *options).stderr


def test_list_and_revoke(token, store):
    assert "There are no tokens" in token("list").stdout
    secrets = {name: store.add(name) for name in ("bob", "alice@example.org", "Carol")}
    token("revoke", "carol")
    listing = json.loads(token("list", "--json").stdout)
    assert [(row["name"], sorted(row)) for row in listing["tokens"]] == [
        ("alice@example.org", ["created", "name"]),
        ("bob", ["created", "name"]),
    ]
    assert [store.holder(secret) for secret in secrets.values()] == ["bob", "alice@example.org", None]


def test_a_leaked_secret_can_be_revoked_without_knowing_whose_it_is(token, store):
    secret = store.add("alice")
    result = token("revoke", secret)
    assert result.stdout == "Revoked the token of alice.\n" and secret not in result.stderr
    assert secret not in token("revoke", secret, status=1).output


@pytest.mark.parametrize(
    ("login", "holder"), [(None, "alice"), ("ALICE", "alice"), ("macgpu", "alice"), ("bob", None), ("", None)]
)
def test_a_login_must_be_the_tokens_own_or_the_common_one(store, login, holder):
    store.add("bob")
    assert store.holder(store.add("alice"), login) == holder


def test_the_stored_hash_is_not_a_token(store):
    store.add("alice")
    assert store.holder(store.tokens()[0].sha256) is None


def test_a_name_is_not_given_twice(token, store):
    secret = store.add("alice")
    assert "macgpu token revoke alice" in token("add", "Alice", status=1).stderr
    assert store.holder(secret) == "alice"


@pytest.mark.parametrize("name", ["", "a b", "a:b", "a\n", "../a", "é", "a" * 65, VERSION_1_SECRET])
def test_a_name_that_basic_or_netrc_cannot_carry_is_refused(token, tmp_path, name):
    assert "cannot be used for a token" in token("add", name, status=1).stderr
    assert not (tmp_path / "channel").exists()


def test_dry_runs_change_nothing(token, tmp_path):
    assert token("add", "alice", "--dry-run").stdout == ""
    assert not (tmp_path / "channel").exists()
    token("add", "alice")
    token("revoke", "alice", "--dry-run")
    assert "alice" in token("list").stdout
    assert "no token named bob" in token("revoke", "bob", "--dry-run", status=1).stderr


def test_tokens_added_at_once_all_land(store, tmp_path):
    names = [f"user{number}" for number in range(8)]
    with ThreadPoolExecutor(8) as pool:
        secrets = list(pool.map(lambda name: TokenStore(open_channel(tmp_path / "channel")).add(name), names))
    assert [store.holder(secret) for secret in secrets] == names


def test_a_mode_given_to_the_store_is_kept(store):
    store.add("alice")
    store.path.chmod(0o640)
    store.add("bob")
    assert stat.S_IMODE(store.path.stat().st_mode) == 0o640


def test_revoking_works_where_an_owner_cannot_be_set(store, monkeypatch):
    def refuse(*arguments):
        raise OSError(errno.EINVAL, "Invalid argument")

    secret = store.add("alice")
    monkeypatch.setattr("os.chown", refuse)
    store.revoke("alice")
    assert store.holder(secret) is None


@pytest.mark.parametrize("text", [VERSION_1, VERSION_2], ids=["format 1", "format 2"])
def test_a_store_of_either_format_opens_and_is_written_back_whole_in_format_2(store, monkeypatch, text):
    monkeypatch.setattr("macgpu.serving.tokens._now", lambda: "2030-01-01T00:00:00Z")
    store.path.write_text(text)
    assert store.holder(VERSION_1_SECRET, "alice") == "alice"
    assert store.path.read_text() == text
    store.revoke(store.add("bob"))
    assert json.loads(store.path.read_text()) == {**json.loads(text), "version": 2}
    assert store.holder(VERSION_1_SECRET, "alice") == "alice"


def test_a_store_saved_by_an_editor_still_opens(store):
    store.path.write_bytes(VERSION_1.replace("\n", "\r\n").encode("utf-8-sig"))
    assert store.holder(VERSION_1_SECRET) == "alice"


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (VERSION_1.replace(": 1", ": 3"), "has format 3"),
        (VERSION_2.replace("2040-06-30T23:59:59Z", "June"), "damaged"),
        (VERSION_2.replace('"2040-06-30T23:59:59Z"', "null"), "damaged"),
        (VERSION_1[:60], "damaged"),
        (VERSION_1.replace('"alice"', "7"), "damaged"),
        (VERSION_1.replace('"sha256": "', '"sha256": "x'), "damaged"),
        ("", "damaged"),
        ("[]", "damaged"),
    ],
)
def test_a_newer_or_damaged_store_is_refused_and_left_alone(store, token, text, cause):
    store.path.write_text(text)
    with pytest.raises(MacgpuError, match=cause):
        store.holder(VERSION_1_SECRET)
    assert cause in token("add", "bob", status=1).stderr
    assert store.path.read_text() == text


def test_in_the_wrong_folder_each_command_says_so(token, tmp_path):
    missing = f"There is no channel at {tmp_path / 'channel'}."
    assert token("list").stdout.startswith(missing)
    report = token("list", "--json")
    assert missing in report.stderr and json.loads(report.stdout)["tokens"] == []
    assert missing in token("revoke", "alice", status=1).stderr
    assert "Would make a new, empty channel" in token("add", "alice", "--dry-run").stderr
    assert f"Made a new, empty channel at {tmp_path / 'channel'}." in token("add", "alice").stderr
    assert "empty channel" not in token("add", "bob").stderr


@pytest.mark.parametrize(
    ("typed", "stored"),
    [
        ("2940-06-30", "2940-06-30T23:59:59Z"),
        (" 2940/6/3 ", "2940-06-03T23:59:59Z"),
        ("2940-06-30t12:00:00z", "2940-06-30T12:00:00Z"),
        ("2940-06-30 01:30+02:00", "2940-06-29T23:30:00Z"),
    ],
)
def test_an_expiry_is_stored_in_utc(token, store, typed, stored):
    assert f"valid until {stored}" in token("add", "alice", "--expires", typed).stderr
    (row,) = json.loads(token("list", "--json").stdout)["tokens"]
    assert (row["expires"], row["expired"]) == (stored, False)


@pytest.mark.parametrize(
    ("typed", "cause"),
    [
        *((typed, "YYYY-MM-DD") for typed in ("01/02/2940", "2940-02-30", "29400630", "30d", "")),
        ("9999-12-31T23:59:59-05:00", "YYYY-MM-DD"),
        ("2020-01-01", "has passed"),
    ],
)
def test_an_expiry_that_is_unclear_or_past_is_refused(token, tmp_path, typed, cause):
    assert cause in token("add", "alice", "--expires", typed, status=2).stderr
    assert not (tmp_path / "channel").exists()


def test_a_token_works_to_the_end_of_its_last_day(token, store, monkeypatch):
    store.path.write_text(VERSION_2)
    eternal = store.add("bob")
    for now, holder in (("2040-06-30T23:59:59Z", "alice"), ("2040-07-01T00:00:00Z", None)):
        monkeypatch.setattr("macgpu.serving.tokens._now", lambda now=now: now)
        assert (store.holder(VERSION_1_SECRET), store.holder(eternal)) == (holder, "bob")
    _, alice, bob = token("list").stdout.splitlines()
    assert alice.endswith("2040-06-30T23:59:59Z (expired)") and bob.endswith("never")
    assert "an expired token named alice" in token("add", "alice", status=1).stderr


@pytest.mark.skipif(os.geteuid() != 0, reason="needs root")
def test_a_store_that_root_makes_belongs_to_the_channels_owner(store, tmp_path):
    os.chown(tmp_path / "channel", 501, 20)
    store.add("alice")
    assert {path.stat().st_uid for path in store.path.parent.glob("tokens.*")} == {501}


@pytest.mark.slow
def test_revoking_on_a_full_disk_says_that_the_token_still_works(store, tmp_path):
    secret = store.add("alice")
    failed, finished = channels_left("fill", tmp_path / "channel", "token", "revoke", "alice")
    assert failed and TokenStore(open_channel(finished)).holder(secret) is None
    for folder in failed:
        log, left = folder.with_suffix(".log").read_text(), TokenStore(open_channel(folder))
        assert "was not revoked, and it still works" in log and "tokens.json cannot be written" in log
        assert left.holder(secret) == "alice"


@pytest.mark.slow
def test_kill_at_every_step_of_a_revoke(store, tmp_path):
    secret, _ = store.add("alice"), store.add("bob")
    killed, finished = channels_left("kill", tmp_path / "channel", "token", "revoke", "bob")
    assert len(killed) > 2
    for again in (TokenStore(open_channel(folder)) for folder in (*killed, finished)):
        again.add("carol")
        assert again.holder(secret) == "alice"
        assert not list(again.path.parent.glob("*draft"))


def test_the_commands_in_the_docs(token):
    commands = doc_block("hosting.md", "macgpu token add").splitlines()
    lines = "".join(token(*command.split()[2:]).stdout for command in commands).splitlines()
    assert TOKEN.fullmatch(lines[0])
    assert lines[-1] == "Revoked the token of alice."
