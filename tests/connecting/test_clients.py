"""Real clients against the real server, with the commands of docs/use.md."""

import json
import shutil
from types import SimpleNamespace

import pytest
import yaml

from macgpu.serving.tokens import TokenStore
from support.cli import macgpu
from support.clients import Client, installed
from support.hosting import doc_block, served
from support.lookalikes import ENVIRONMENT_FILES, PROJECT, TORCH, make_lookalikes

pytestmark = pytest.mark.slow

EXAMPLE = "https://conda.example.org"


def clients(usual, *others):
    return [usual, *(pytest.param(kind, marks=pytest.mark.optin) for kind in others)]


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    lookalikes = make_lookalikes(tmp_path_factory.mktemp("site"))
    tokens = TokenStore(lookalikes.channel)
    token = tokens.add("alice")
    with served(lookalikes.channel.root) as server:
        yield SimpleNamespace(
            root=lookalikes.channel.root, lookalikes=lookalikes, server=server, tokens=tokens, token=token
        )


def connected(site, home, kind, url=None, token=None):
    client = site.lookalikes.furnish(Client(home, kind))
    (home / ".condarc").write_text("# mine\nchannels:\n  - conda-forge\n")
    (home / ".netrc").write_text("machine other login o password p\ndefault login a password b\n")
    macgpu("connect", url or site.server.url, stdin=token or site.token, env=client.env)
    return client


def prefix_of(client, name):
    return client.home / "envs" / name


def files_with(secret, folder):
    paths = (path for path in folder.rglob("*") if path.is_file() and not path.is_symlink())
    return [path.name for path in paths if secret.encode() in path.read_bytes()]


@pytest.fixture(scope="module", params=clients("conda-4.9", "conda", "micromamba"))
def user(request, site, tmp_path_factory):
    """A client that has run the literal install command, in an environment of its own."""
    client = connected(site, tmp_path_factory.mktemp("home"), request.param)
    client.prefix = prefix_of(client, "active")
    (client.prefix / "conda-meta").mkdir(parents=True)
    (client.prefix / "conda-meta" / "history").touch()
    client.env["CONDA_PREFIX"] = str(client.prefix)
    client.shell(doc_block("use.md", "conda install"))
    return client


def test_install_by_name(user, site):
    records = installed(user.prefix)
    for name in ("pytorch-cuda-mac", "cudnn-mac", "cudatoolkit-mac"):
        assert records[name]["url"].startswith(f"{site.server.url}/osx-64/")
    assert (user.prefix / TORCH).read_bytes() == b"ours"


def test_asking_for_pytorch_gets_the_alias_and_not_the_cpu_build(user, tmp_path):
    prefix = shutil.copytree(user.prefix, tmp_path / "copy")
    user.run("install", "-y", "-p", prefix, "-c", "macgpu", "pytorch")
    assert installed(prefix)["pytorch"]["build"] == "macgpu_0"
    assert (prefix / TORCH).read_bytes() == b"ours"


def test_a_cpu_pytorch_cannot_be_installed_over_ours(user, tmp_path):
    if user.kind == "micromamba":
        pytest.skip("micromamba is held by the pin that the real packages ship, which these lack")
    prefix = shutil.copytree(user.prefix, tmp_path / "copy")
    result = user.run("install", "-y", "-p", prefix, "-c", "macgpu", "conda-forge::pytorch", check=False)
    torches = {name for name in installed(prefix) if name.startswith("pytorch")}
    assert any(word in result.stdout + result.stderr for word in ("macgpu_*", "Unsatisfiable"))
    assert (torches, (prefix / TORCH).read_bytes()) == ({"pytorch-cuda-mac"}, b"ours")


def test_no_secret_reaches_an_environment_an_export_or_a_cache(user, site):
    exports = [user.run(*words).stdout for words in (["list", "--explicit"], ["env", "export"])]
    assert all("pytorch-cuda-mac" in export and site.token not in export for export in exports)
    assert files_with(site.token, user.home) == [".netrc"]
    assert site.token not in site.server.log.read_text()


def expect_environment(client, path):
    wanted = yaml.safe_load(path.read_text())
    records = installed(prefix_of(client, wanted["name"]))
    for spec in wanted["dependencies"]:
        name, version = spec.split("=")[:2]
        assert records[name]["version"] == version + ".0" * (name == "python")


@pytest.mark.parametrize("kind", clients("micromamba", "conda", "conda-4.9"))
def test_install_by_environment_file(site, tmp_path, kind):
    client = connected(site, tmp_path, kind)
    shutil.copytree(PROJECT.environments, tmp_path / "environments")
    command = doc_block("use.md", "conda env create -f")
    documented = PROJECT.root / command.split()[-1]
    for path in ENVIRONMENT_FILES if kind != "conda" else [documented]:
        client.shell(command.replace(documented.name, path.name))
        expect_environment(client, path)


@pytest.mark.parametrize(
    ("kind", "folder", "name"),
    [
        pytest.param("conda", "my channel", "pytorch", marks=pytest.mark.optin),
        pytest.param("conda-4.9", "c", "tensorflow", marks=pytest.mark.optin),
        ("micromamba", "Données", "tensorflow"),
    ],
)
def test_the_other_commands_in_the_docs_from_a_folder(site, tmp_path, kind, folder, name):
    client = connected(site, tmp_path / "home", kind, url=shutil.copytree(site.root, tmp_path / folder))
    client.shell(doc_block("use.md", f"conda create -n {name}"))
    toolkit = installed(prefix_of(client, name))["cudatoolkit-mac"]
    assert (toolkit["version"], toolkit["url"][:5]) == ("10.0", "file:")


def test_pixi_by_full_url(site, tmp_path):
    client = Client(tmp_path, "pixi")
    client.env["NETRC"] = str(tmp_path / "own-netrc")
    macgpu("connect", site.server.url, stdin=site.token, env={"HOME": tmp_path, "NETRC": client.env["NETRC"]})
    manifest = doc_block("use.md", "[workspace]").replace(EXAMPLE, site.server.origin)
    (tmp_path / "project").mkdir()
    (tmp_path / "project/pixi.toml").write_text(
        manifest.replace('"conda-forge"', f'"{site.lookalikes.conda_forge.as_uri()}"')
    )
    client.run("install", cwd=tmp_path / "project")
    assert (tmp_path / "project/.pixi/envs/default" / TORCH).read_bytes() == b"ours"
    assert site.server.url in (tmp_path / "project/pixi.lock").read_text()
    assert files_with(site.token, tmp_path) == ["own-netrc"]


@pytest.mark.parametrize("kind", clients("conda-4.9", "conda"))
def test_conda_takes_the_token_in_the_path(site, tmp_path, kind):
    client = Client(tmp_path, kind)
    url = f"{site.server.origin}/t/{site.token}/macgpu"
    client.run("create", "-y", "-n", "x", "--override-channels", "-c", url, "cudatoolkit-mac")
    assert "cudatoolkit-mac" in installed(prefix_of(client, "x"))


@pytest.mark.parametrize("kind", clients("micromamba", "conda", "conda-4.9"))
def test_a_revoked_token_installs_nothing(site, tmp_path, kind):
    client = connected(site, tmp_path, kind, token=site.tokens.add(kind))
    site.tokens.revoke(kind)
    result = client.shell(doc_block("use.md", "conda create -n pytorch"), check=False)
    assert result.returncode != 0
    assert not installed(prefix_of(client, "pytorch"))
    assert site.server.log.read_text().endswith(" 401\n")


@pytest.mark.parametrize("kind", clients("conda-4.9", "conda"))
def test_the_lines_for_conda_alone(site, tmp_path, kind):
    client = site.lookalikes.furnish(Client(tmp_path, kind))
    client.shell(doc_block("use.md", "conda config").replace(EXAMPLE, site.server.origin))
    entry = doc_block("use.md", "machine ").replace("conda.example.org", "127.0.0.1")
    (tmp_path / ".netrc").write_text(entry.replace("NAME", "alice").replace("TOKEN", site.token))
    (tmp_path / ".netrc").chmod(0o600)
    client.shell(doc_block("use.md", "conda create -n pytorch"))
    assert installed(prefix_of(client, "pytorch"))["pytorch-cuda-mac"]["url"].startswith(site.server.url)


def test_install_takes_the_projects_own_environment_files(site, lab, new_owner):
    owner = new_owner()
    site.lookalikes.furnish(owner.client)
    report = json.loads(owner.install(site.root, "--yes", "--json").stdout)
    assert {offer["name"] for offer in report["offers"]} >= {path.stem for path in ENVIRONMENT_FILES}
    assert report["environment"] == "pytorch-cuda-10.0"
    expect_environment(owner.client, PROJECT.environments / "pytorch-cuda-10.0.yml")
