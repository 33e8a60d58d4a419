"""Channels as earlier releases wrote them, from tests/channel/version-N.yaml."""

from functools import cache
from string import Template

import yaml

from macgpu.checksums import checksums
from support.cli import REPOSITORY
from support.packages import make_package

RELEASED_FINGERPRINT = "7ea3be705f5a3586ea9811d09e456b0b"  # Of cudatoolkit-mac-10.0-cuda100_0, by macgpu 0.1.


@cache
def description(version):
    text = (REPOSITORY / f"tests/channel/version-{version}.yaml").read_text()
    return yaml.safe_load(text.replace("5eed", RELEASED_FINGERPRINT))


def old_channel(version, folder, sections=("files",)):
    figures, described = {}, description(version)
    for label, package in described["packages"].items():
        package = dict(package)
        path = make_package(folder / package.pop("folder", package.get("subdir", "osx-64")), **package)
        figures |= {f"{label}_{key}": value for key, value in vars(checksums(path)).items()}
    for section in sections:
        for path, text in described[section].items():
            (folder / path).parent.mkdir(parents=True, exist_ok=True)
            (folder / path).write_text(Template(text).substitute(figures))
    return folder
