"""Which environment files to freeze, under which names, and what to publish of each."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from macgpu.channel import Channel, layout
from macgpu.channel.storage.locks import SIGNATURE, Lock
from macgpu.errors import MacgpuError
from macgpu.findings import Finding
from macgpu.formats.environment_files import (
    MAX_BYTES,
    EnvironmentFile,
    environment_text,
    parse_environment,
    public_environment,
    require_no_secret,
    specs_in,
)
from macgpu.freezing.codes import CODES
from macgpu.freezing.naming import Identity, own_environment_name, source_of, stem_of
from macgpu.freezing.pip.section import read_section
from macgpu.freezing.requests import Request, read_request
from macgpu.project import Project


@dataclass(frozen=True)
class Options:
    """See docs/freeze.md."""

    name: str = ""
    relax: bool = False
    without: Sequence[str] = ()
    update: bool = False
    update_packages: Sequence[str] = ()


@dataclass(frozen=True)
class Job:
    """`name` is that of the lock's files, and `environment` the one that conda gives the environment."""

    name: str
    environment: str
    request: Request
    relax: bool
    source: str
    text: bytes
    """What the channel is to hold as NAME.yml."""
    findings: tuple[Finding, ...]

    def lock(self, packages: Sequence[str], is_relaxed: bool) -> Lock:
        """`verify` compares a lock's specs with those of NAME.yml, which may be the file's own spellings."""
        specs = sorted(specs_in(self.text))
        translated = sorted(self.request.specs)
        parts = {
            "source": self.source,
            "relax": is_relaxed,
            "specs": translated if translated != specs else [],
        }
        request = {**self.request.document(), **{key: value for key, value in parts.items() if value}}
        return Lock(
            self.environment, tuple(specs), tuple(packages), request, self.text.decode(errors="replace")
        )


class Selection:
    def __init__(self, channel: Channel, project: Project, options: Options) -> None:
        self._channel, self._project, self._options = channel, project, options
        self._locks = channel.catalog().locks
        self._offered = {entry.name for entry in channel.catalog().offered()}
        # The channel's environment files, and the project's that it lacks, as when `publish` filled it.
        paths = [*project.environments.glob("[!.]*.yml"), *(channel.root / path for path in channel.extras())]
        by_spelling = {path.stem.lower(): path for path in paths if path.suffix == ".yml" and path.is_file()}
        self._known = {path.stem: path for path in by_spelling.values()}
        self._spellings = {name.lower(): name for name in (*self._known, *self._locks)}

    def known(self) -> list[Job]:
        return [self._known_job(name) for name in sorted({*self._known, *self._locks}) if self._text_of(name)]

    def given(self, paths: Sequence[Path]) -> list[Job]:
        """A bare name that is no file here means the channel's own copy, or else the project's."""
        jobs: dict[str, Job] = {}
        for path in paths:
            name = self._spellings.get(stem_of(path).lower(), "")
            is_copy = path.resolve() == (self._channel.root / layout.environment_path(name)).resolve()
            if (is_copy or (len(path.parts) == 1 and not path.exists())) and self._text_of(name):
                job = self._known_job(name)
            else:
                identity = Identity(path, parse_environment(_read(path), str(path)), self._options.name)
                job = self._job(self._spelled(identity.lock_name(self._locks)), identity, None)
            first = jobs.setdefault(job.name, job)
            if (first.environment, first.request.public_file("")) != (
                job.environment,
                job.request.public_file(""),
            ):
                raise MacgpuError(
                    f"Two different files would be frozen as {job.name}.",
                    "Freeze them one at a time, and give one of them another name with --name.",
                )
        return list(jobs.values())

    def _spelled(self, name: str) -> str:
        """A Mac's disk takes two names that differ only in case for one."""
        return self._spellings.setdefault(name.lower(), name)

    def _text_of(self, name: str) -> bytes:
        lock = self._locks.get(name)
        return (
            _read(self._known[name])
            if name in self._known
            else lock.environment_file.encode()
            if lock
            else b""
        )

    def _known_job(self, name: str) -> Job:
        """With no file at hand, a lock is frozen again with the options that it was frozen with."""
        lock, text = self._locks.get(name), self._text_of(name)
        path = self._known.get(name, self._channel.root / layout.environment_path(name))
        if text == self._projects_text(
            name
        ):  # The original has what the copy leaves out, and its `-r` files.
            path = self._project.environments / f"{name}.yml"
            text = _read(path)
        identity = Identity(path, parse_environment(text, str(path)))
        if self._options.name:
            identity = replace(identity, chosen=self._options.name)
            name = self._spelled(identity.lock_name(self._locks))
        return self._job(name, identity, lock)

    def _job(self, name: str, identity: Identity, earlier: Lock | None) -> Job:
        path, file, stored = identity.path, identity.file, earlier.request if earlier else {}
        request = read_request(
            file, path, [*self._options.without, *stored.get("without", ())], self._offered
        )
        request = replace(request, left_out=(*request.left_out, *stored.get("without", ())))
        is_copy = path.is_relative_to(self._channel.root)
        if is_copy and (constraints := stored.get("constraints")):
            request.pip.constraints = read_section(constraints, path).entries
        environment = own_environment_name(file) or name

        findings = [*request.findings, *self._other_file(name, request)]
        lock = self._locks.get(name)
        is_own_copy = is_copy and not identity.chosen
        if lock and not is_own_copy and not identity.owns(name, lock, request.is_frozen_as(lock)):
            findings.append(_other_environment(name, lock, path, environment))
        source = stored.get("source", "") if is_copy else source_of(path)
        relax = self._options.relax or bool(stored.get("relax"))
        text = self._public_text(name, environment, request, file)
        return Job(name, environment, request, relax, source, text, tuple(findings))

    def _projects_text(self, name: str) -> bytes:
        """What `macgpu build` puts in the channel under this name."""
        with suppress(MacgpuError):
            return public_environment(_read(self._project.environments / f"{name}.yml"), name)
        return b""

    def _public_text(self, name: str, environment: str, request: Request, file: EnvironmentFile) -> bytes:
        """A user's file is never copied: its comments, channels and addresses may hold secrets."""
        wanted = request.public_file(environment)
        projects = self._projects_text(name)
        for text in (self._channel.read(layout.environment_path(name)) or b"", projects):
            with suppress(MacgpuError):
                held = parse_environment(text, name)
                require_no_secret(text, name)
                if _says(held, wanted, name) or (text == projects and _says(held, file, name)):
                    return text
        return environment_text(wanted, f"What {name}.lock.yml was solved from. {SIGNATURE}")

    def _other_file(self, name: str, request: Request) -> Iterator[Finding]:
        own = self._project.environments / f"{name}.yml"
        with suppress(MacgpuError):
            theirs = read_request(parse_environment(_read(own), ""), own, request.without, self._offered)
            if set(theirs.specs) != set(request.specs):
                message = (
                    f"{own} asks for other packages, and `macgpu build` will put it in this file's place."
                )
                fix = (
                    "To freeze that file, give its path. To keep this one, give it another name with --name."
                )
                yield CODES.finding("other-file", request.subject, message, fix)


def _says(one: EnvironmentFile, other: EnvironmentFile, name: str) -> bool:
    def gist(file: EnvironmentFile) -> object:
        return own_environment_name(file) or name, set(file.specs), set(file.pip), dict(file.variables)

    return gist(one) == gist(other)


def _read(path: Path) -> bytes:
    if not path.is_file():
        raise MacgpuError(f"{path} is not a file.", "Give a conda environment file.")
    with path.open("rb") as stream:
        return stream.read(MAX_BYTES + 1)


def _other_environment(name: str, lock: Lock, path: Path, environment: str) -> Finding:
    fix = "Give this file's lock another name with `--name NAME`."
    if lock.environment == environment:
        message = f"The lock {name} was frozen from a file in another folder, which asks for other packages."
        fix += f" If this is the same project, moved, update the lock with `--name {name}`."
    else:
        message = f"The lock {name} is that of the environment {lock.environment}, and not of {environment}."
        fix += f" If the lock is no longer needed, remove it with `macgpu lock drop {name}`."
    return CODES.finding("other-environment", path.name, message, fix)
