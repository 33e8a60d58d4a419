"""Read conda's environment files and package lists, and write the form of them that may be published."""

import json
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Any
from urllib.parse import unquote

from macgpu.errors import MacgpuError
from macgpu.formats.credentials import holds_secret, is_secret_variable, masked
from macgpu.formats.selectors import apply_selectors, selects_mac
from macgpu.formats.specs import MAX_SPEC_LENGTH, is_spec, spec_name
from macgpu_doctor.core.conda_settings import CHANNEL, FROZEN_CHANNEL

MAX_BYTES = 256 * 1024
MAX_ENTRIES = 2000
OWN_CHANNELS = (CHANNEL, FROZEN_CHANNEL, "conda-forge", "nodefaults")
NO_INDEX = "--no-index"

_SUBDIR = re.compile(r"/(?:noarch|(?:osx|linux|win)-\w+)$")
_PLACE = re.compile(r"/|::|\b(?:channel|url)\s*=")
_SELECTOR_KEY = re.compile(r"sel\((.*)\)")
_LIST_MARK = re.compile(r"^(?:@EXPLICIT|# platform: \S+)\s*$", re.MULTILINE)
_YAML_MARK = re.compile(r"^[ \t]*(?:[{-]|[\w\"']+:(?:\s|$))", re.MULTILINE)
_PACKAGE_URL = re.compile(r"(.*)/[^/]+/([^/]+)-([^/-]+)-([^/-]+)\.(?:conda|tar\.bz2)(?:#.*)?")
_FROM_PIP = re.compile(r"([\w.-]+)=([^=]+)=(?:pypi_0|<pip>)")
_VARIABLE = re.compile(r"[A-Za-z_][A-Za-z0-9_]*")


@dataclass(frozen=True)
class EnvironmentFile:
    """`specs` name no channel. `prefixes` has the channel that the file wrote before a spec, if it did."""

    name: str
    specs: tuple[str, ...]
    pip: tuple[str, ...] = ()
    variables: Mapping[str, str] = field(default_factory=dict)
    channels: tuple[str, ...] = ()
    prefixes: Mapping[str, str] = field(default_factory=dict)


def decode_text(data: bytes, shown: str) -> str:
    """A file that a person saved, with Unix line ends. `shown` names the file in errors."""
    if len(data) > MAX_BYTES:
        raise MacgpuError(f"{shown} is over {MAX_BYTES // 1024} KiB.", "Give a conda environment file.")
    try:
        return re.sub(r"\r\n?", "\n", data.decode(json.detect_encoding(data)))
    except UnicodeDecodeError:
        raise MacgpuError(f"{shown} is not UTF-8 text.", "Save it as UTF-8.") from None


def parse_environment(data: bytes, shown: str) -> EnvironmentFile:
    """Read an environment file, or the output of `conda list --export` or `conda list --explicit`."""
    text = decode_text(data, shown)
    is_list = not _YAML_MARK.search(text) and (_LIST_MARK.search(text) or shown.lower().endswith(".txt"))
    sections = _list_sections(text, shown) if is_list else _yaml_sections(text, shown)
    prefixes: dict[str, str] = {}
    pip: list[str] = []
    for count, (is_for_pip, entry) in enumerate(_entries(sections.get("dependencies"), shown), 1):
        if count > MAX_ENTRIES:
            raise too_many_entries(shown)
        if is_for_pip:
            pip.append(entry)
        else:
            prefixes.setdefault(*_spec(entry, shown))
    if not (prefixes or pip):
        raise MacgpuError(
            f"{shown} lists no conda package.",
            "An environment file has `dependencies:`, and under it lines such as `  - python=3.6`.",
        )
    name, channels = sections.get("name"), sections.get("channels")
    channels = channels if isinstance(channels, list) else [channels]
    return EnvironmentFile(
        name if isinstance(name, str) else "",
        tuple(prefixes),
        tuple(dict.fromkeys(pip)),
        _variables(sections.get("variables") or {}, shown),
        tuple(dict.fromkeys(each for each in channels if each and isinstance(each, str))),
        {spec: prefix for spec, prefix in prefixes.items() if prefix},
    )


def specs_in(data: bytes | None) -> tuple[str, ...]:
    """Empty for a file that is missing or cannot be read: a channel takes any bytes as an extra."""
    with suppress(MacgpuError):
        return parse_environment(data or b"", "").specs
    return ()


def too_many_entries(shown: str) -> MacgpuError:
    return MacgpuError(
        f"{shown} has more than {MAX_ENTRIES:,} entries, counting each repeat.",
        "List each package once, and only the packages that you use.",
    )


def require_no_secret(data: bytes, shown: str) -> None:
    """Raise MacgpuError if a file of any content holds what looks like a secret. It is never quoted."""
    lines = data.decode(json.detect_encoding(data), errors="replace").splitlines()
    places = [f"on line {number}" for number, line in enumerate(lines, 1) if holds_secret(line)]
    if any("variables" in line.lower() for line in lines):
        variables = dict(re.findall(r"(?m)^[ \t]+(\w+):[ \t]+(\S.*)", "\n".join(lines)))
        with suppress(MacgpuError):
            variables = dict(parse_environment(data, shown).variables)
        places += [
            f"in the variable {name}" for name in variables if is_secret_variable(name, variables[name])
        ]
    if places:
        raise MacgpuError(
            f"{shown} has what looks like a password or a token {places[0]}, so it cannot be published.",
            "Remove it from the file. A login for a channel or a package index belongs in ~/.netrc.",
        )


def public_environment(data: bytes, shown: str) -> bytes:
    """The file itself if it holds no secret and no address, or else a copy of it without them.

    Raises MacgpuError for a file that holds a secret and cannot be read.
    """
    try:
        file = parse_environment(data, shown)
    except MacgpuError:
        require_no_secret(data, shown)
        return data
    if not any("://" in each for each in (*file.channels, *file.prefixes.values(), *file.pip)):
        with suppress(MacgpuError):
            require_no_secret(data, shown)
            return data
    pip = [line for line in file.pip if not ("://" in line or holds_secret(line))]
    public = replace(
        file,
        pip=(NO_INDEX, *pip) if len(pip) < len(file.pip) else file.pip,
        variables={
            name: value for name, value in file.variables.items() if not is_secret_variable(name, value)
        },
    )
    text = environment_text(public, "A copy without comments, addresses and secrets. Written by macgpu.")
    require_no_secret(text, shown)
    return text


def environment_text(file: EnvironmentFile, heading: str) -> bytes:
    """An environment file that installs from the macgpu channel and conda-forge."""

    def quoted(text: str) -> str:
        return json.dumps(text, ensure_ascii=not text.isprintable())

    def section(title: str, lines: Sequence[str]) -> list[str]:
        return [title, *lines] if lines else []

    why = {NO_INDEX: "  # The original names its own sources. A public package of the same name will not do."}
    lines = [
        f"# {heading}",
        "# Connect conda to your channel first. Until then, conda looks for `macgpu` on its public server.",
        *([f"name: {quoted(file.name)}"] if file.name else []),
        *section("channels:", [f"  - {channel}" for channel in (CHANNEL, "conda-forge", "nodefaults")]),
        "dependencies:",
        *(f"  - {quoted(spec)}" for spec in sorted(file.specs)),
        *section("  - pip:", [f"      - {quoted(line)}{why.get(line, '')}" for line in file.pip]),
        *section(
            "variables:", [f"  {quoted(key)}: {quoted(value)}" for key, value in file.variables.items()]
        ),
    ]
    return "".join(f"{line}\n" for line in lines).encode()


def _yaml_sections(text: str, shown: str) -> dict[str, Any]:
    from macgpu.formats.strict_yaml import load_yaml  # Most commands have no such file to read.

    document = load_yaml(apply_selectors(text, shown), shown)
    sections = {key.lower(): value for key, value in document.items()} if isinstance(document, dict) else {}
    channels = sections.get("channels")
    under_channels = isinstance(channels, list) and any(isinstance(each, dict) for each in channels)
    if "pip" in sections or (under_channels and any("pip" in each for each in channels or ())):
        raise _misplaced_pip(shown)
    return sections


def _list_sections(text: str, shown: str) -> dict[str, Any]:
    specs, channels = [], []
    for line in map(str.strip, apply_selectors(text, shown).split("\n")):
        if len(line) <= 2 * MAX_SPEC_LENGTH and (match := _PACKAGE_URL.fullmatch(line)) and line[0] != "#":
            specs.append(unquote("=".join(match.groups()[1:])))
            channels.append(match[1])
        elif line != "@EXPLICIT":
            specs.append(line.partition("#")[0].strip())
    return {"dependencies": specs, "channels": channels}


def _entries(dependencies: object, shown: str) -> Iterator[tuple[bool, str]]:
    """Whether each entry is for pip, and its text."""
    items = dependencies if isinstance(dependencies, list) else []
    for position, item in enumerate(items, 1):
        if isinstance(item, dict) and len(item) == 1 and (selector := _SELECTOR_KEY.fullmatch(*item)):
            item = item[selector[0]] if selects_mac(selector[1], shown) else ""
        if isinstance(item, str):
            if re.match(r"(?i)pip(?::[^:]| +- )", item):
                raise _misplaced_pip(shown)
            if exported := _FROM_PIP.fullmatch(item):
                yield True, f"{exported[1]}=={exported[2]}"
            elif item:
                yield False, item
        elif isinstance(item, dict) and "pip" in map(str.lower, item):
            lines, *others = item.values()
            if others or not (isinstance(lines, list) or (lines == "" and position == len(items))):
                raise _misplaced_pip(shown)
            for line in lines:
                if not isinstance(line, str):
                    raise _not_text(line, shown)
                yield from [(True, line)] if line else ()
        else:
            raise _not_text(item, shown)


def _misplaced_pip(shown: str) -> MacgpuError:
    return MacgpuError(
        f"{shown} has a misplaced `pip:` section.",
        "Write `- pip:` as an entry of `dependencies:`, and indent pip's packages further than that line.",
    )


def _not_text(item: object, shown: str) -> MacgpuError:
    what = f"`{masked(next(iter(item), ''))}:`" if isinstance(item, dict) else "a list"
    return MacgpuError(
        f"{shown} has {what} among its dependencies.",
        "Write each as `- NAME=VERSION`, or as `- NAME==VERSION` under `pip:`.",
    )


def _spec(item: str, shown: str) -> tuple[str, str]:
    """The spec, and the channel before it."""
    if len(item) > MAX_SPEC_LENGTH:
        raise MacgpuError(
            f"{shown} has an entry of more than {MAX_SPEC_LENGTH} characters: `{masked(item):.40}...`.",
            "Write it as NAME or NAME=VERSION.",
        )
    prefix, _, spec = " ".join(item.split()).rpartition("::")
    if _PLACE.search(spec):
        raise MacgpuError(
            f"{shown} takes `{masked(item)}` from another place than macgpu or conda-forge.",
            "Name only the package. If conda-forge lacks it, add its file with `macgpu publish` first.",
        )
    if not (spec_name(spec) and is_spec(spec)):
        raise MacgpuError(
            f"{shown} has `{masked(item)}`, which is not a conda dependency.",
            "Write it as NAME or NAME=VERSION.",
        )
    return spec.strip(), _SUBDIR.sub("", prefix.strip())


def _variables(section: object, shown: str) -> dict[str, str]:
    fix = "Under `variables:`, write one `NAME: value` on each line. Use letters, digits and _ in a name."
    if not isinstance(section, dict):
        raise MacgpuError(f"The `variables:` section of {shown} is not a list of names and values.", fix)
    if len(section) > MAX_ENTRIES:
        raise too_many_entries(shown)
    for name, value in section.items():
        if name.lower() == "pip" and isinstance(value, list):
            raise _misplaced_pip(shown)
        if not (_VARIABLE.fullmatch(name) and isinstance(value, str)):
            raise MacgpuError(f"{shown} has a variable that cannot be set: `{name:.60}`.", fix)
    if sum(map(len, section.values())) > MAX_BYTES:
        raise MacgpuError(f"The variables of {shown} are over {MAX_BYTES // 1024} KiB in all.", fix)
    return section
