"""Read conda's environment files."""

import re
from contextlib import suppress
from dataclasses import dataclass

from macgpu.errors import MacgpuError
from macgpu.formats.specs import is_spec, spec_name
from macgpu_doctor.core.conda_settings import CHANNEL, FROZEN_CHANNEL
from macgpu_doctor.core.redaction import redact

MAX_BYTES = 256 * 1024

_CHANNELS = (CHANNEL, FROZEN_CHANNEL, "conda-forge", "nodefaults")
_PREFIX = re.compile(rf"^(?:{'|'.join(_CHANNELS)})(?:/osx-64|/noarch)?::", re.IGNORECASE)
_PLACE = re.compile(r"/|::|\b(?:channel|url)\s*=")


@dataclass(frozen=True)
class EnvironmentFile:
    """`specs` name no channel. `left_out` describes each part that is not a package from our two channels."""

    name: str
    specs: tuple[str, ...]
    left_out: tuple[str, ...]


def parse_environment(data: bytes, shown: str) -> EnvironmentFile:
    """`shown` names the file in errors."""
    import yaml  # Most commands that change a channel have no such file to read.

    if len(data) > MAX_BYTES:
        raise MacgpuError(f"{shown} is over {MAX_BYTES // 1024} KiB.", "Give a conda environment file.")
    try:
        document = yaml.load(data, yaml.BaseLoader)  # Every value stays text, as 1.10 must.
    except yaml.MarkedYAMLError as error:
        line = f", line {error.problem_mark.line + 1}," if error.problem_mark else ""
        raise MacgpuError(f"{shown}{line} is not valid YAML: {error.problem}.", "Correct it.") from None
    except (yaml.YAMLError, RecursionError):
        raise MacgpuError(f"{shown} is not YAML text.", "Save it as UTF-8.") from None
    sections = {key.lower(): value for key, value in document.items()} if isinstance(document, dict) else {}
    dependencies, channels = sections.get("dependencies"), sections.get("channels")
    items = dependencies if isinstance(dependencies, list) else []
    for_pip = [item for item in items if isinstance(item, dict) and [*map(str.lower, item)] == ["pip"]]
    specs = dict.fromkeys(_spec(item, shown) for item in items if item and item not in for_pip)
    if not specs:
        raise MacgpuError(
            f"{shown} lists no conda package.",
            "An environment file has `dependencies:`, and under it lines such as `  - python=3.6`.",
        )
    left_out = ["`pip:` section"] * bool(for_pip) + ["`variables:` section"] * bool(sections.get("variables"))
    for channel in channels if isinstance(channels, list) else ():
        if isinstance(channel, str) and channel.lower() not in _CHANNELS:
            left_out.append(f"channel {redact(channel).partition('?')[0]}")
    name = sections.get("name")
    return EnvironmentFile(name if isinstance(name, str) else "", tuple(specs), tuple(left_out))


def specs_in(data: bytes | None) -> tuple[str, ...]:
    """Empty for a file that is missing or cannot be read: a channel takes any bytes as an extra."""
    with suppress(MacgpuError):
        return parse_environment(data or b"", "").specs
    return ()


def _spec(item: object, shown: str) -> str:
    if not isinstance(item, str):
        what = f"`{redact(next(iter(item))):.80}:`" if isinstance(item, dict) else "a list"
        raise MacgpuError(f"{shown} has {what} among its dependencies.", "Write each as `- NAME=VERSION`.")
    spec = _PREFIX.sub("", " ".join(item.split()))
    if _PLACE.search(spec):
        place = redact(spec).partition("?")[0]
        raise MacgpuError(
            f"{shown} takes `{place:.200}` from another place than macgpu or conda-forge.",
            "Name only the package. If conda-forge lacks it, `macgpu publish` its file first.",
        )
    if not (spec_name(spec) and is_spec(spec)):
        raise MacgpuError(
            f"{shown} has `{spec:.200}`, which is not a conda dependency.",
            "Write it as NAME or NAME=VERSION.",
        )
    return spec
