"""The channel's index.html: one file that loads nothing else, for Safari 11 and later.

The modules here work out what the page says, and assets/page.html is its only markup. The page's own address
is not known when it is written, so assets/page.js fills that in.
"""

import base64
import hashlib
import shlex
from collections.abc import Mapping
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

from macgpu.channel import layout
from macgpu.channel.page import gpus
from macgpu.channel.page.environments import list_environments, needed_for
from macgpu.channel.page.packages import framework_builds, list_packages
from macgpu.channel.storage.catalog import Catalog
from macgpu.channel.storage.dependencies import Pool
from macgpu_doctor.tables.conda import FIRST_SOUND
from macgpu_doctor.tables.drivers import BEST_CUDA_DRIVER

if TYPE_CHECKING:
    from jinja2 import Template

_ASSETS = Path(__file__).with_name("assets")
# A zip file spells out its members' names. The doctor of macgpu 0.1 has no `install` command.
_INSTALL_COMMAND = b"macgpu_doctor/install/"


def render(catalog: Catalog, extras: Mapping[str, bytes]) -> str:
    """The page. `extras` has the bytes of the doctor and of each environment file, by path."""
    pool = Pool(catalog.entries.values())
    packages = list_packages(catalog, pool)
    builds = framework_builds(packages)
    needs = {build.title: needed_for(pool, build.specs) for build in builds}
    environments, unusable_files = list_environments(catalog, pool, packages, extras)
    pieces = _template().stream(
        has_installer=_INSTALL_COMMAND in extras.get(layout.DOCTOR, b""),
        has_micromamba=bool(catalog.micromamba),
        packages=packages,
        builds=builds,
        needs=needs,
        drivers_suffice=not any([*needs.values(), *(each.needed_on_the_mac for each in environments)]),
        environments=environments,
        unusable_files=unusable_files,
        architectures=gpus.architectures(),
        is_private=any(each.entry.holds_nvidia_files and not each.entry.pruned for each in packages),
    )
    pieces.enable_buffering(1000)  # Kept apart until the end, the pieces take ten times the page's size.
    return "".join(pieces)


@cache
def _template() -> "Template":
    import jinja2  # Commands that only read a channel need not wait for it.

    engine = jinja2.Environment(
        loader=jinja2.FileSystemLoader(_ASSETS),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        optimized=False,
    )
    engine.filters.update(policy_hash=_policy_hash, shell_words=shlex.join)
    engine.globals.update(
        style=(_ASSETS / "page.css").read_text(encoding="utf-8"),
        script=(_ASSETS / "page.js").read_text(encoding="utf-8"),
        doctor=layout.DOCTOR,
        oldest_conda=FIRST_SOUND,
        cuda_driver=BEST_CUDA_DRIVER,
    )
    return engine.get_template("page.html")


def _policy_hash(text: str) -> str:
    """How a content security policy names an inline style or script."""
    return "sha256-" + base64.b64encode(hashlib.sha256(text.encode()).digest()).decode()
