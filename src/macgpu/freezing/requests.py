"""What an environment file asks for, in terms of macgpu's packages."""

import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any
from urllib.parse import unquote

from packaging.utils import canonicalize_name

from macgpu.channel.storage.locks import Lock
from macgpu.findings import Finding
from macgpu.formats.credentials import masked
from macgpu.formats.environment_files import OWN_CHANNELS, EnvironmentFile
from macgpu.formats.specs import is_spec, pinned_version, spec_name
from macgpu.freezing.codes import CODES, lines
from macgpu.freezing.frameworks import BY_PIP_NAME, CPU_NAMES, asks_for_cpu, conda_spec, own_name, translate
from macgpu.freezing.pip.section import PipEntry, PipSection, read_section
from macgpu.freezing.variables import secret_variables
from macgpu_doctor.core.conda_settings import CHANNEL
from macgpu_doctor.core.wording import listing

# conda-forge has what people take from these. An address counts by its last part.
_REPLACED_CHANNELS = ("anaconda", "defaults", "free", "main", "nvidia", "pytorch", "pytorch-lts", "r")
_NEWEST_PYTHON = "3.7"  # For the markers of a framework's entry, in a file that pins no Python.


@dataclass(frozen=True)
class Request:
    subject: str
    """The file's name, for findings."""
    specs: tuple[str, ...]
    pip: PipSection
    variables: Mapping[str, str]
    without: tuple[str, ...]
    written_as: Mapping[str, str] = field(default_factory=dict)
    """The file's own words for each spec that was translated."""
    left_out: tuple[str, ...] = ()
    """The names in `without` that the file itself lists."""
    findings: tuple[Finding, ...] = ()

    def document(self) -> dict[str, Any]:
        """All but the specs, as a lock stores and publishes it."""
        parts = {
            "pip": list(self.pip.public_lines()),
            "constraints": sorted({each.public for each in self.pip.constraints if self.pip.entries}),
            "variables": dict(sorted(self.variables.items())),
            "without": list(self.without),
        }
        return {key: value for key, value in parts.items() if value}

    def is_frozen_as(self, lock: Lock) -> bool:
        stored = {key: value for key, value in lock.request.items() if key not in ("relax", "source")}
        specs = lock.request.get("specs") or [each for spec in lock.specs for each in translate(spec)]
        stored.pop("specs", None)
        return set(specs) == set(self.specs) and stored == self.document()

    def public_file(self, name: str) -> EnvironmentFile:
        return EnvironmentFile(name, self.specs, self.pip.public_lines(), self.variables)


def read_request(
    file: EnvironmentFile, path: Path, without: Collection[str], offered: Collection[str]
) -> Request:
    """`offered` are the names of the channel's own packages."""
    section, unwanted = read_section(file.pip, path), {plain_name(name): name for name in without}
    left_out, written_as, cpu, notes = [], dict[str, str](), [], []

    def is_left_out(name: str) -> bool:
        found = [
            unwanted[each] for each in {plain_name(name), plain_name(own_name(name))} if each in unwanted
        ]
        left_out.extend(found)
        return bool(found)

    def add(written: str, *specs: str) -> None:
        written_as.update({spec: written_as.get(spec, written) for spec in specs})

    for spec in (spec for spec in file.specs if not is_left_out(spec_name(spec))):
        prefix = file.prefixes.get(spec, "")
        written = f"{masked(prefix)}::{spec}" if prefix else spec
        if asks_for_cpu(spec):
            cpu.append((written, spec_name(spec)))
        add(written, *translate(spec))
        if translate(spec) != (spec,):
            notes.append(f"{written} -> {' and '.join(translate(spec))}")
        elif prefix and prefix.lower() not in OWN_CHANNELS:
            notes.append(
                f"{written} -> {spec}, from {CHANNEL if spec_name(spec) in offered else 'conda-forge'}"
            )

    entries, python = [], pinned_version(file.specs, "python") or _NEWEST_PYTHON
    for entry in (entry for entry in section.entries if not is_left_out(entry.name)):
        if entry.name not in (*BY_PIP_NAME, *CPU_NAMES):
            entries.append(entry)
        elif entry.applies(python) and _is_cpu_wheel(entry):
            cpu.append((entry.text, entry.name))
        elif entry.applies(python):
            spec = conda_spec(BY_PIP_NAME[entry.name].package, entry.requirement.specifier)
            add(entry.text, spec if is_spec(spec) else spec_name(spec))
            notes.append(f"{entry.text} (pip) -> {spec}")
    if (entries or not written_as) and "python" not in map(spec_name, written_as):
        add("python", "python")

    variables = {name: value for name, value in file.variables.items() if name not in without}
    left_out += [name for name in file.variables if name in without]
    findings = [
        *_other_channels(path.name, file, written_as, offered),
        *_cpu_builds(path.name, cpu),
        *secret_variables(path.name, variables),
    ]
    if notes:
        findings.insert(
            0, CODES.finding("translated", path.name, lines("These entries were translated:", notes))
        )
    pip, names = replace(section, entries=entries), tuple(sorted(set(without)))
    return Request(
        path.name, tuple(written_as), pip, variables, names, written_as, tuple(left_out), tuple(findings)
    )


def plain_name(name: str) -> str:
    """The same for conda's and pip's spellings of a name."""
    return canonicalize_name(name)


def _is_cpu_wheel(entry: PipEntry) -> bool:
    label = f"{entry.requirement.specifier} {unquote(entry.url)}"
    return entry.name in CPU_NAMES or bool(re.search(r"\+cpu|/cpu/", label))


def _cpu_builds(subject: str, entries: Sequence[tuple[str, str]]) -> Iterator[Finding]:
    if entries:
        yield CODES.finding(
            "cpu-build",
            subject,
            f"The file asks for a CPU build: {listing(text for text, _ in entries)}. macgpu freezes only "
            "GPU builds.",
            "Ask for pytorch, torchvision or tensorflow without `cpu` in the name, version or build, "
            "and remove `cpuonly`.",
        )


def _other_channels(
    subject: str, file: EnvironmentFile, kept: Mapping[str, str], offered: Collection[str]
) -> Iterator[Finding]:
    def is_usual(channel: str) -> bool:
        last = channel.lower().rstrip("/").rpartition("/")[2]
        return channel.lower() in OWN_CHANNELS or last in (*OWN_CHANNELS, *_REPLACED_CHANNELS)

    publish = "If conda-forge lacks one of its packages, add that file with `macgpu publish`."
    for channel in (channel for channel in file.channels if not is_usual(channel)):
        message = (
            f"The channel {masked(channel)} is not used: every package comes from {CHANNEL} or conda-forge."
        )
        yield CODES.finding("not-frozen", subject, message, publish)
    for spec, prefix in file.prefixes.items():
        if spec not in kept or prefix.lower() == CHANNEL:
            continue
        if spec_name(spec) in offered:
            message = f"`{kept[spec]}` comes from the {CHANNEL} channel, which has a package of that name."
            yield CODES.finding(
                "not-frozen", subject, message, "To use conda-forge's package, yank the channel's."
            )
        elif not is_usual(prefix):
            yield CODES.finding(
                "other-channel",
                subject,
                f"The file takes `{kept[spec]}` from another place than {CHANNEL} or conda-forge.",
                "Name only the package. If conda-forge lacks it, add its file with `macgpu publish` first.",
            )
