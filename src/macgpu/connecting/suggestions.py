"""The install lines that `connect` prints: only for what the channel has, and each with its toolkit."""

import shlex
from collections.abc import Iterator

from macgpu.channel import layout
from macgpu.channel.page.choices import Choice, find_choices
from macgpu.channel.storage.catalog import Catalog
from macgpu.connecting.address import folder_of
from macgpu_doctor.core.conda_settings import CHANNEL
from macgpu_doctor.core.frameworks import BY_PACKAGE, install_specs


def install_lines(catalog: Catalog, url: str, *, with_locks: bool) -> list[str]:
    """The page's choices, less the environment files that have no lock."""
    choices, _ = find_choices(catalog if with_locks else Catalog(catalog.entries), {})
    return [line for choice in choices for line in _lines(choice, url)]


def _lines(choice: Choice, url: str) -> Iterator[str]:
    if not (choice.builds and choice.stack.cuda):
        return
    if not choice.lock:
        yield shlex.join(
            ["conda", "create", "-n", choice.name, "-c", CHANNEL, "-c", "conda-forge", *choice.specs]
        )
        return
    build, path = choice.builds[0], f"{folder_of(url) or url}/{layout.lock_path(choice.lock)}"
    specs = install_specs(BY_PACKAGE[build.name], build.version, choice.stack.cuda).split()
    yield f"{shlex.join(['conda', 'env', 'create', '-n', choice.name, '-f', path])}  # {shlex.join(specs)}"
