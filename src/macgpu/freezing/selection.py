"""Which environment files to freeze, and under which names."""

import json
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from macgpu.channel import Channel, layout
from macgpu.channel.storage.dependencies import Pool
from macgpu.errors import MacgpuError
from macgpu.findings import Finding
from macgpu.formats.environment_files import MAX_BYTES, parse_environment, specs_in
from macgpu.freezing.codes import CODES
from macgpu.project import Project
from macgpu_doctor.core.conda_settings import CHANNEL

_LONGEST_NAME = 100
_NOT_IN_A_NAME = re.compile(r"[^A-Za-z0-9_.+-]+")
# conda refuses the first two, and `conda env export` writes the third for an environment with no name.
_NO_NAMES = ("base", "root", "null", "")


@dataclass(frozen=True)
class Request:
    """`name` is that of the lock's files, and `environment` the one that conda gives the environment."""

    name: str
    environment: str
    specs: tuple[str, ...]
    text: bytes
    """What the channel is to hold as NAME.yml."""
    findings: tuple[Finding, ...]


def given_requests(channel: Channel, project: Project, paths: Sequence[Path]) -> list[Request]:
    """A bare name that is no file here means the channel's own copy, or else the project's."""
    known = _known_files(channel, project)
    spellings = {name.lower(): name for name in (*known, *channel.catalog().locks)}
    requests: dict[str, Request] = {}
    for path in paths:
        name = _lock_name(path)
        name = spellings.setdefault(name.lower(), name)
        is_known = len(path.parts) == 1 and not path.is_file() and name in known
        request = _request(channel, project, name, known[name] if is_known else path)
        if set(requests.setdefault(name, request).specs) != set(request.specs):
            raise MacgpuError(f"Two different files would be frozen as {name}.", "Rename one of them.")
    return list(requests.values())


def known_requests(channel: Channel, project: Project) -> list[Request]:
    return [_request(channel, project, *item) for item in sorted(_known_files(channel, project).items())]


def lacking(pool: Pool, specs: Sequence[str], above: tuple[str, ...] = ()) -> str:
    """A package of our own that `specs` need, directly or not, and that the channel cannot supply."""
    for spec in specs:
        if pool.is_ours(spec) and spec not in above:
            builds = [entry for entry in pool.providers(spec) if not entry.yanked]
            gaps = [lacking(pool, entry.depends, (*above, spec)) for entry in builds] or [spec]
            if all(gaps):
                return gaps[-1]
    return ""


def _known_files(channel: Channel, project: Project) -> dict[str, Path]:
    """The channel's environment files, and the project's that it lacks, as when `publish` filled it."""
    paths = [*project.environments.glob("[!.]*.yml"), *(channel.root / path for path in channel.extras())]
    by_spelling = {path.stem.lower(): path for path in paths if path.suffix == ".yml" and path.is_file()}
    return {path.stem: path for path in by_spelling.values()}


def _plain(name: str) -> str:
    return _NOT_IN_A_NAME.sub("-", name).strip(".+-")


def _lock_name(path: Path) -> str:
    name = _plain(re.sub(r"(?i)\.ya?ml$", "", path.name))
    if name.lower().endswith((".lock", ".explicit.txt")):
        raise MacgpuError(
            f"{path} is named as a lock is.", "Give the environment file that it came from, or rename it."
        )
    if not 0 < len(name) <= _LONGEST_NAME:
        raise MacgpuError(
            f"A lock cannot be named after {path}.",
            f"Give the file a name of 1 to {_LONGEST_NAME} letters and digits.",
        )
    return name


def _request(channel: Channel, project: Project, name: str, path: Path) -> Request:
    if not path.is_file():
        raise MacgpuError(f"{path} is not a file.", "Give a conda environment file.")
    with path.open("rb") as stream:
        parsed = parse_environment(stream.read(MAX_BYTES + 1), str(path))
    is_usable = parsed.name.lower() not in _NO_NAMES and not re.search(r"[/\\]", parsed.name)
    environment = (_plain(parsed.name)[:_LONGEST_NAME] if is_usable else "") or name

    own = project.environments / f"{name}.yml"
    projects = own.read_bytes() if own.is_file() else None
    findings = list(_left_out(path, ()))
    if projects and set(specs_in(projects)) != set(parsed.specs):
        message = f"{own} asks for other packages, and `macgpu build` will put it in this file's place."
        fix = "To freeze that file, give its path. To keep this one, give it another name."
        findings.append(CODES.finding("other-file", path.name, message, fix))

    published = channel.read(layout.environment_path(name))
    alike = (
        text for text in (published, projects) if text and _asks_the_same(text, parsed.name, parsed.specs)
    )
    text = next(alike, None) or _public_text(name, environment, parsed.specs)
    return Request(name, environment, parsed.specs, text, tuple(findings))


def _asks_the_same(text: bytes, name: str, specs: Sequence[str]) -> bool:
    return set(specs_in(text)) == set(specs) and parse_environment(text, "").name == name


def _public_text(name: str, environment: str, specs: Sequence[str]) -> bytes:
    """A user's file is not copied: its comments, channels and other sections may hold secrets."""
    lines = [
        f"# What {name}.lock.yml was solved from. Written by `macgpu freeze`.",
        "# Tell conda where the macgpu channel is first, or the name means a channel on conda's public host.",
        f"name: {json.dumps(environment)}",
        "channels:",
        *(f"  - {channel}" for channel in (CHANNEL, "conda-forge", "nodefaults")),
        "dependencies:",
        *(f"  - {json.dumps(spec)}" for spec in sorted(specs)),
    ]
    return "".join(f"{line}\n" for line in lines).encode()


def _left_out(path: Path, parts: Sequence[str]) -> Iterator[Finding]:
    for part in parts:
        if part.startswith("channel "):
            message = f"Its {part} is not used: every package comes from {CHANNEL} or conda-forge."
            fix = "If conda-forge lacks one of its packages, `macgpu publish` that file."
        else:
            message = f"Its {part} is not frozen: the lock holds conda packages only."
            fix = "Apply that section by hand after installing."
            if "pip" in part:
                fix = (
                    "List those that conda-forge has as conda packages, and pip-install the rest afterwards."
                )
        yield CODES.finding("not-frozen", path.name, message, fix)
