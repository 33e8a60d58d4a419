"""The channel's index.html: one file, with no outside resource, for Safari 11 and later.

It is written at every publish, so it is made of plain strings: a template engine's import alone would cost
more than all of this. Its own address is unknown here; page.js fills that in.
"""

import base64
import hashlib
from collections.abc import Mapping
from pathlib import Path
from string import Template

from macgpu.channel.page import steps, tables
from macgpu.channel.page.choices import find_choices
from macgpu.channel.storage.catalog import Catalog

_ASSETS = Path(__file__).with_name("assets")
_CUDNN_NOTICE = (
    '<p class="notice">This channel holds NVIDIA&rsquo;s cuDNN, which is under NVIDIA&rsquo;s license. '
    "Keep it private.</p>"
)


def render(catalog: Catalog, environment_files: Mapping[str, bytes]) -> str:
    """The page. `environment_files` has the content of each, by its path."""
    style, script, frame = (
        (_ASSETS / name).read_text(encoding="utf-8") for name in ("page.css", "page.js", "page.html")
    )
    choices, unusable = find_choices(catalog, environment_files)
    entries = catalog.published()
    return Template(frame).substitute(
        style=style,
        style_hash=_policy_hash(style),
        script=script,
        script_hash=_policy_hash(script),
        doctor=steps.check_the_mac(catalog),
        client=steps.get_conda(catalog),
        install=steps.install(choices, unusable),
        use=steps.try_the_gpu(catalog, choices) + steps.add_a_kernel(choices),
        packages=tables.packages(entries),
        locks=tables.locks(catalog),
        notice=_CUDNN_NOTICE if any(entry.holds_cudnn and not entry.pruned for entry in entries) else "",
    )


def _policy_hash(text: str) -> str:
    return "sha256-" + base64.b64encode(hashlib.sha256(text.encode()).digest()).decode()
