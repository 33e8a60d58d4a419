"""Turn the solver's records into entries of the channel, each with a checked file to audit."""

import itertools
import json
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import asdict
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any
from urllib.parse import quote

from macgpu.channel import Channel, Entry, layout
from macgpu.checksums import checksums, digest
from macgpu.errors import MacgpuError
from macgpu.findings import Finding
from macgpu.formats.conda_package import SUFFIXES
from macgpu.freezing.codes import CODES
from macgpu.freezing.downloads import CACHE_ADVICE, Download, Downloads
from macgpu.freezing.packing import MADE_FROM, pack
from macgpu.tools.downloading import DiskFull, Expected, is_disk_full, local_path
from macgpu.tools.environments import conda_forge
from macgpu.tools.network import MIRROR_ADVICE
from macgpu.tools.solver import find_builds
from macgpu_doctor.core.redaction import redact

_ADDRESSES = ("fn", "url", "channel")  # The solver adds these to a record.
_SUMS = ("size", "md5", "sha256")


def is_made(entry: Entry) -> bool:
    """Whether `freeze` made this package, from a wheel or from variables."""
    return layout.is_frozen(entry.path) and MADE_FROM in entry.record


class Packages:
    """A file comes from the channel if it is there and whole, and else from conda-forge."""

    def __init__(self, channel: Channel, downloads: Downloads) -> None:
        self._channel = channel
        self.downloads = downloads
        self._is_held: dict[str, bool] = {}
        self._made: dict[str, Entry] = {}
        self.findings: list[Finding] = []

    def is_held(self, entry: Entry) -> bool:
        if entry.path not in self._is_held:
            self._is_held[entry.path] = self._channel.holds_package(entry)
        return self._is_held[entry.path]

    def require(self, entry: Entry) -> Entry:
        """For a package that only the channel can supply."""
        if not self.is_held(entry):
            raise _altered(self._channel.root / entry.path)
        return entry

    def vanished(self) -> str:
        """The path of a file that the channel held when this freeze looked, and that is now gone."""
        held = (path for path, is_held in self._is_held.items() if is_held)
        return next((path for path in held if not (self._channel.root / path).is_file()), "")

    def file(self, entry: Entry) -> Path:
        is_held = self._is_held.get(entry.path)
        return self._channel.root / entry.path if is_held else self.downloads.file(entry.path)

    def on_disk(self) -> list[Entry]:
        """The frozen packages whose files are there."""
        frozen = self._channel.catalog().frozen.values()
        return [entry for entry in frozen if not entry.pruned and (self._channel.root / entry.path).is_file()]

    def spare_records(self) -> list[dict[str, Any]]:
        """What frozen/ can supply to a solve. A name that the channel itself offers would hide it."""
        offered = {entry.name for entry in self._channel.catalog().offered()}
        return [
            {
                **entry.record,
                "fn": entry.filename,
                "subdir": entry.subdir.rpartition("/")[2],
                "url": (self._channel.root.resolve() / entry.path).as_uri(),
            }
            for entry in self.on_disk()
            if entry.name not in offered and not is_made(entry)
        ]

    def obtain(self, records: Sequence[dict[str, Any]]) -> list[Entry]:
        """Download what the channel lacks, all at once."""
        frozen = self._known()
        entries, wanted = [], []
        for record in records:
            if own := self._own(record):
                entries.append(own)
                continue
            path, url, kept = _place(record), record["url"], _kept(record)
            # Given one build in both formats, conda might install the one that was not audited.
            if known := frozen.get(_identity(path)):
                is_changed = known.path == path and kept.get("sha256", known.sha256) != known.sha256
                if (is_held := self.is_held(known)) or known.path == path or not known.pruned:
                    kept |= {key: known.record[key] for key in _SUMS}
                    path, url = known.path, f"{url.rpartition('/')[0]}/{quote(known.filename)}"
                if is_changed:
                    self._note_change(known, is_held)
                if is_held:
                    entries.append(_entry(path, kept))
                    continue
            wanted.append((Download(path, url, _expected(kept)), kept))
        sums = self.downloads.fetch([download for download, _ in wanted])
        return entries + [_entry(each.path, {**kept, **asdict(sums[each.path])}) for each, kept in wanted]

    def make(
        self,
        index: Mapping[str, Any],
        tag: str,
        content: str,
        origin: Mapping[str, Any],
        fill: Callable[[Path], None],
    ) -> Entry:
        """Make a package of the files that `fill` writes into a folder, unless the channel has it already.

        `content` identifies those files, `tag` starts the build string, and `origin` goes into the record.
        """
        start = f"{tag}h{digest(json.dumps([content, index, origin], sort_keys=True).encode())[:10]}_"
        # Another release of the compressor may give other bytes, and a name never gets other bytes.
        for number in itertools.count():
            full = {**index, "build": f"{start}{number}", "build_number": number, "subdir": "osx-64"}
            path = "{}/osx-64/{name}-{version}-{build}.conda".format(layout.FROZEN, **full)
            known = self._known().get(_identity(path))
            if known and self.is_held(known):
                return known
            if path not in self._made:
                self._made[path] = _entry(path, {**full, MADE_FROM: origin, **self._pack(full, path, fill)})
            if not known or known.sha256 == self._made[path].sha256:
                break
        return self._made[path]

    def restore(self, entries: Iterable[Entry]) -> list[Entry]:
        """Download those of these conda-forge packages whose files are lost or altered, and return them."""
        if not (lost := [entry for entry in entries if not self.is_held(entry)]):
            return []
        try:
            found = find_builds([conda_forge()], [exact_spec(entry) for entry in lost])
            folders = {"{}-{}-{}".format(*build): build.url.rpartition("/")[0] for build in found}
            if gone := next((entry for entry in lost if entry.stem not in folders), None):
                raise MacgpuError(f"conda-forge does not list {gone.filename}.", MIRROR_ADVICE)
            self.downloads.fetch(
                [
                    Download(
                        each.path, f"{folders[each.stem]}/{quote(each.filename)}", _expected(each.record)
                    )
                    for each in lost
                ]
            )
        except MacgpuError as error:
            raise MacgpuError(
                f"A frozen package is lost or altered, and could not be downloaded again. {error.message}",
                f"{error.fix}\nA mirror of this channel also has the file, in {layout.FROZEN}/.",
            ) from None
        return lost

    def restore_if_possible(self, entries: Iterable[Entry]) -> list[Entry]:
        """For the packages that only a lock's earlier revisions name. A loss there does not stop a freeze."""
        restored = []
        for entry in entries:
            try:
                restored += self.restore([entry])
            except MacgpuError as error:
                self.findings.append(CODES.finding("not-restored", entry.path, error.message, error.fix))
        return restored

    def _known(self) -> dict[str, Entry]:
        """After a repair, the catalog may know only the name of a pruned file."""
        return {
            _identity(entry.path): entry for entry in self._channel.catalog().frozen.values() if entry.sha256
        }

    def _pack(self, index: Mapping[str, Any], path: str, fill: Callable[[Path], None]) -> dict[str, Any]:
        file = self.downloads.file(path)
        if not layout.is_package(path):
            raise MacgpuError(f"{file.name} cannot be the name of a conda package.", "Pin another version.")
        try:
            file.parent.mkdir(parents=True, exist_ok=True)
            with TemporaryDirectory(dir=file.parent) as tree:
                fill(Path(tree))
                pack(Path(tree), index, file)
        except OSError as error:
            if not is_disk_full(error):
                raise
            raise MacgpuError(
                DiskFull(file, error).message, f"Free some disk space. {CACHE_ADVICE}"
            ) from None
        return asdict(checksums(file))

    def _own(self, record: dict[str, Any]) -> Entry | None:
        """The entry of a record that names one of the channel's own files."""
        path, root, catalog = local_path(record["url"]), self._channel.root.resolve(), self._channel.catalog()
        if not path or path.parent.parent not in (root, root / layout.FROZEN):
            return None
        entry = catalog.frozen.get(path.relative_to(root).as_posix()) or catalog.entries.get(record["fn"])
        if not entry or record.get("sha256") not in (None, entry.sha256):
            raise _altered(path)
        return self.require(entry)

    def _note_change(self, known: Entry, is_held: bool) -> None:
        if not is_held:
            raise MacgpuError(
                f"conda-forge has other bytes than the channel once had as {known.path}, and the name is "
                "taken.",
                f"Copy the file back from a mirror, or pin another version of {known.name}.",
            )
        message = "conda-forge now has other bytes under this name. The lock uses the frozen file."
        self.findings.append(CODES.finding("upstream-changed", known.path, message))


def exact_spec(entry: Entry) -> str:
    return f"{entry.name} =={entry.version} {entry.build}"


def _altered(path: Path) -> MacgpuError:
    return MacgpuError(f"{path} is not as it was published.", "Run `macgpu verify`.")


def _identity(path: str) -> str:
    """The same for all the files that conda, or a Mac's disk, would take for one package."""
    return path.lower().removesuffix(".conda").removesuffix(".tar.bz2")


def _entry(path: str, record: dict[str, Any]) -> Entry:
    subdir, _, filename = path.rpartition("/")
    return Entry.from_record(filename, subdir, dict(sorted(record.items())))


def _kept(record: dict[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in record.items() if key not in _ADDRESSES and value is not None}


def _expected(record: Mapping[str, Any]) -> Expected:
    return Expected(**{key: record.get(key) for key in _SUMS})


def _place(record: dict[str, Any]) -> str:
    """The record's path in the channel. A mirror's address need not end in the subdir."""
    path = f"{layout.FROZEN}/{record.get('subdir')}/{record['fn']}"
    stem = "{name}-{version}-{build}".format_map(record)
    is_named_well = layout.is_package(path) and record["fn"] in (stem + suffix for suffix in SUFFIXES)
    if not (is_named_well and (record.get("sha256") or record.get("md5"))):
        fault = "has no hash" if is_named_well else f"is not that of a Mac's package named {stem}"
        raise MacgpuError(f"The record of {redact(record['url'])} {fault}.", MIRROR_ADVICE)
    return path
