"""pip's packages and the variables arrive by both files of a lock, in real clients with no network."""

import json
import shlex
import shutil

import pytest

from macgpu.channel import open_channel
from support.channels import run
from support.cli import macgpu
from support.clients import Client, installed
from support.mock_conda_forge import Upstream
from support.no_network import cut_off

pytestmark = pytest.mark.slow

VARIABLES = {
    "KERAS_BACKEND": "tensorflow",
    "PLAIN": 'Zoë\\n "$HOME" `id` 5%',
    "lower": "1",
    "GREETING": 'Zoë said "hi" to $USER; `id` and it\'s 100%',
}
TOOL = "import json, os, dep\ndef main():\n    print(json.dumps([dep.VERSION, dict(os.environ)]))\n"
INSTALL = {
    "lock": "conda env create -q -f environments/lab.lock.yml",
    "explicit": "conda create -q --name Noë --file environments/lab.explicit.txt",
}


@pytest.fixture(scope="module")
def stick(tmp_path_factory, python_world):
    forge = Upstream(tmp_path_factory.mktemp("pip"), start=python_world)
    channel = shutil.copytree(python_world.folder / "channel", forge.folder / "channel")
    forge.wheel("dep", "2.0")
    files = {"tool.py": TOOL, "tool-1.0.data/data/share/tool.txt": "data"}
    forge.wheel(
        "tool", requires=["dep", "torch"], files=files, entry_points="[console_scripts]\ntool = tool:main\n"
    )
    file = forge.file("python=3.7", name="Noë", pip=["tool"], variables=VARIABLES)
    forge.freeze(file, "--name", "lab", channel=channel)
    run("mirror", forge.folder / "stick", channel=channel)
    return forge.folder / "stick"


@pytest.mark.parametrize("way", INSTALL)
@pytest.mark.parametrize("kind", ["conda", "conda-4.9", "micromamba-2.5"])
def test_wheels_and_variables_arrive(stick, tmp_path, kind, way):
    client, prefix = Client(tmp_path, kind), tmp_path / "envs/Noë"
    client.env["LC_ALL"] = "C.UTF-8"
    if way == "lock":
        macgpu("connect", stick, env={"HOME": tmp_path})
    activate = "shell activate -s bash" if "mamba" in kind else "shell.posix activate"
    lines = [
        f"(cd {shlex.quote(str(stick))} && {INSTALL[way]}) >&2",
        f'eval "$(conda {activate} {shlex.quote(str(prefix))})"',
        "tool",
    ]
    version, environment = json.loads(client.shell("\n".join(lines), launcher=cut_off()).stdout)
    assert version == "2.0" and VARIABLES.items() <= environment.items()
    assert (prefix / "share/tool.txt").read_text() == "data"
    catalog = open_channel(stick).catalog()
    assert set(installed(prefix)) == {entry.name for entry in catalog.members(catalog.locks["lab"])}
    assert "pytorch" in installed(prefix)
