"""The environment file of an imported framework."""

from collections.abc import Sequence

import yaml

from macgpu.channel import Entry
from macgpu.formats.specs import satisfies, spec_name
from macgpu.importing.partner import Build
from macgpu_doctor.core.frameworks import BY_PACKAGE, CUDNN_PACKAGE, TOOLKIT_PACKAGE, TORCHVISION
from macgpu_doctor.core.versions import version_key


def environment_file(build: Build, published: Sequence[Entry]) -> tuple[str, bytes]:
    """Its path in the channel, and its content. A PyTorch gets the newest torchvision that goes with it."""
    framework = build.entry
    name = f"{BY_PACKAGE[framework.name].name}-{framework.version}-cuda-{build.cuda}-py{build.python}"
    specs = [f"python={build.python}", f"{TOOLKIT_PACKAGE}={build.cuda}", f"{CUDNN_PACKAGE}={build.cudnn}"]
    specs.append(f"{framework.name}={framework.version}")
    companions = [
        entry
        for entry in published
        if entry.name == TORCHVISION.package
        and not entry.yanked
        and any(spec_name(spec) == framework.name and satisfies(framework, spec) for spec in entry.depends)
    ]
    if companions:
        newest = max(companions, key=lambda entry: version_key(entry.version))
        specs.append(f"{newest.name}={newest.version}")
    document = {"name": name, "channels": ["macgpu", "conda-forge", "nodefaults"], "dependencies": specs}
    return f"environments/{name.replace('!', '_')}.yml", yaml.safe_dump(document, sort_keys=False).encode()
