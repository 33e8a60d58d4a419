import os

import pytest

from macgpu.errors import MacgpuError
from macgpu.serving.destinations import parse_destination


@pytest.mark.parametrize(
    ("text", "remote", "shown"),
    [
        ("backup:conda/macgpu", "backup:conda/macgpu", None),
        ("sftp://me@host:2222/srv/x", ":sftp:/srv/x", None),
        ("sftp://host/~/x", ":sftp:x", None),
        (":s3,endpoint='http://h:9',secret_access_key=secret:bucket", None, ":s3:bucket"),
        ('box,pass="a,b:secret":x', None, "box:x"),
    ],
)
def test_remotes(text, remote, shown):
    destination = parse_destination(text)
    assert (destination.remote, destination.shown) == (remote or text, shown or text)
    assert destination.folder is None
    assert "secret" not in repr(destination)


def test_sftp_goes_through_the_users_own_ssh():
    assert parse_destination("sftp://me@host:2222/srv/x").ssh == ("-p", "2222", "me@host")


def test_with_keys_rclone_looks_for_no_others_and_gets_them_off_its_command_line(monkeypatch):
    monkeypatch.setattr(os, "environ", {"AWS_ACCESS_KEY_ID": "id", "AWS_SECRET_ACCESS_KEY": "hunter2"})
    destination = parse_destination("s3://b")
    assert destination.remote == ':s3,provider="AWS",env_auth=false:b'
    assert destination.variables["RCLONE_S3_SECRET_ACCESS_KEY"] == "hunter2" not in repr(destination)


def test_s3_follows_the_aws_variables(monkeypatch):
    monkeypatch.setattr(os, "environ", {"AWS_REGION": "eu-west-1"})
    assert (
        parse_destination("s3://b/a%20b").remote
        == ':s3,provider="AWS",region="eu-west-1",env_auth=true:b/a b'
    )
    monkeypatch.setattr(os, "environ", {"AWS_ENDPOINT_URL": "http://h:9"})
    assert parse_destination("s3://b").remote == ':s3,provider="Other",endpoint="http://h:9",env_auth=true:b'


@pytest.mark.parametrize("text", ["copy", "./a:b", "--delete", "my copy/", "~/copy", "~nobody-at-all"])
def test_a_folder_reaches_rclone_as_an_absolute_path(text):
    assert parse_destination(text).remote == os.path.realpath(os.path.expanduser(text))


@pytest.mark.parametrize(
    "text",
    [
        "",
        ":s3,key=secret",
        "s3://",
        "s3://id:secret@bucket",
        "s3://id:sec/secret@bucket",
        "sftp://me:secret@host/x",
        "sftp://-oProxyCommand=secret/x",
        "sftp://host:secret/x",
        "https://host/t/secret/macgpu",
    ],
)
def test_a_bad_destination_is_refused_without_being_shown(text):
    with pytest.raises(MacgpuError) as caught:
        parse_destination(text)
    assert "secret" not in caught.value.message + caught.value.fix
