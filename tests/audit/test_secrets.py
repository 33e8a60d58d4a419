import pytest

from macgpu.formats.members import CHUNK
from macgpu.serving.tokens import new_token
from support.audits import only, verdicts

SECRET = "s3cr3tValue0123456789abcdefABCDEF012"


@pytest.mark.parametrize(
    "text",
    [
        '{"channels": ["https://me:%s@conda.test/macgpu"]}',
        "url: https://conda.test:8443/t/%s/macgpu/osx-64",
        "macgpu: https://conda.test/repo/t/%s",
        "export GITHUB_TOKEN=ghp_%s",
        "script_env:\r\n  - API_KEY=%s\r\n",
        '{"env_vars": {"AWS_SECRET_ACCESS_KEY": "%s"}}',
        "password: '%s'",
        "git_url: https://%s@code.test/x.git",
        "machine conda.test login me password %s",
        "machine conda.test\n  password %s\n  login me\n",
        "curl -H 'Authorization: Bearer %s'",
        "-----BEGIN OPENSSH PRIVATE KEY-----\n%s",
        "AKIA" + "A1" * 8 + " %s",
    ],
)
def test_a_secret_is_named_by_its_place_and_never_repeated(audit, text):
    content = (text % SECRET).encode()
    info = {
        "recipe/meta.yaml": content,
        "recipe/build.sh": b"\xef\xbb\xbf" + content,
        "recipe/bld.bat": content.decode().encode("utf-16"),
        "recipe/no-mark.txt": content.decode().encode("utf-16-be"),
    }
    finding = only(audit({}, info=info), "error secret-in-package")
    assert [name for name in info if f"info/{name} (line " not in finding.message] == []
    assert SECRET not in repr(finding)


@pytest.mark.parametrize(
    "text",
    [
        "https://conda.test/t/<TOKEN>/macgpu https://conda.test/t/*****/macgpu https://conda.test/t/$TOKEN/x",
        "https://me:${PASSWORD}@conda.test https://me:{{ password }}@conda.test ssh://git@code.test:22/x",
        "https://files.test/packages/source/t/tensorflow/tensorflow-1.12.0.tar.gz",
        "https://forum.test/t/a-question-about-libcxx/62814 https://forum.test/t/1234567",
        "script_env:\n  - GITHUB_TOKEN\n  - API_KEY=$API_KEY\nsha256: " + "0f" * 32,
        'token: {{ environ["TOKEN"] }}\nBINSTAR_TOKEN:\n  secure: abcdefgh\npassword=MY_PASSWORD',
        "description: Type the machine account password when asked.",
        "description: Write `machine HOST login NAME password SECRET`. Or 'login me password MY_TOKEN', too.",
        "description: Session(key, client_secret='client_secret')",
    ],
)
def test_what_only_looks_like_a_secret(audit, text):
    assert verdicts(audit({}, info={"recipe/meta.yaml": text.encode()})) == []


def test_code_and_upstream_tests_may_speak_of_passwords(audit):
    info = {"recipe/helper.py": b"token = arguments", "test/tests/urls.py": b"http://me:made-up@host.test"}
    assert verdicts(audit({"share/key": b"-----BEGIN PRIVATE KEY-----"}, info=info)) == []


def test_a_secret_across_two_reads_of_a_large_file(audit):
    lines = CHUNK - 20
    content = b"\n" * lines + f"https://me:{SECRET}@conda.test".encode()
    assert f"(line {lines + 1})" in only(audit({}, info={"log": content}), "error secret-in-package").message


@pytest.mark.parametrize(
    "text", ["echo %s | macgpu connect", "https://me:%s@conda.test", "http://h/t/%s/macgpu"]
)
def test_a_token_of_our_own_is_one_finding_wherever_it_stands(audit, text):
    only(audit({}, info={"recipe/build.sh": (text % new_token()).encode()}), "error secret-in-package")
