import pytest

from macgpu.errors import MacgpuError
from macgpu_doctor.install.address import Address, parse_address
from support.packages import index_folder

PLAIN = Address("https://h:8443/macgpu", "h")


@pytest.mark.parametrize(
    ("text", "address"),
    [
        (" HTTPS://H:8443/macgpu/\n", PLAIN),
        ("https://h:8443/macgpu/index.html#install", PLAIN),
        ("https://h:8443/macgpu/osx-64/repodata.json?x=1", PLAIN),
        ("https://h:8443/macgpu/noarch/", PLAIN),
        ("https://h:8443/macgpu/macgpu-doctor.pyz", PLAIN),
        ("https://h:8443/t/secret/macgpu", Address(PLAIN.url, "h", "", "secret")),
        ("https://a%40b:secret@h:8443/macgpu", Address(PLAIN.url, "h", "a@b", "secret")),
        ("http://[::1]:80/my channel", Address("http://[::1]:80/my%20channel", "::1")),
    ],
)
def test_addresses_as_people_paste_them(text, address):
    assert parse_address(text) == address
    assert "secret" not in repr(address)


@pytest.mark.parametrize(
    "text",
    [
        "",
        "~nobody-at-all/secret",
        "h/t/secret/macgpu",
        "ftp://a:secret@h/",
        "https://a:secret/macgpu",
        "http://[secret",
        "http:///secret",
    ],
)
def test_a_bad_address_is_refused_without_being_shown(text):
    with pytest.raises(MacgpuError, match="address") as caught:
        parse_address(text)
    assert "secret" not in caught.value.message + caught.value.fix


@pytest.mark.parametrize(
    ("url", "exposed"),
    [
        ("http://lab.example/macgpu", True),
        ("http://192.0.2.7/macgpu", True),
        ("http://127.0.0.1.example/macgpu", True),
        ("https://lab.example/macgpu", False),
        ("http://localhost/macgpu", False),
        ("http://127.0.0.2/macgpu", False),
        ("http://[::1]/macgpu", False),
    ],
)
def test_only_plain_http_off_loopback_is_exposed(url, exposed):
    assert parse_address(url).is_exposed is exposed


def test_a_folder_by_any_of_its_names(tmp_path, monkeypatch):
    folder = index_folder(tmp_path / "my stuff" / "channel")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("HOME", str(tmp_path))
    names = ["my stuff/channel/", "~/my stuff/channel", "my stuff", f"{folder.as_uri()}/index.html"]
    assert {parse_address(name) for name in names} == {Address(folder.resolve().as_uri())}
    with pytest.raises(MacgpuError, match="is not a channel"):
        parse_address(".")
