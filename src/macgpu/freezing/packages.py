"""Turn the solver's records into entries of the channel, each with a checked file to audit."""

from collections.abc import Iterable, Sequence
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any
from urllib.parse import quote

from macgpu.channel import Channel, Entry, layout
from macgpu.errors import MacgpuError
from macgpu.findings import Finding
from macgpu.formats.conda_package import SUFFIXES
from macgpu.freezing.codes import CODES
from macgpu.freezing.downloads import Download, Downloads, local_path
from macgpu.tools.environments import conda_forge
from macgpu_doctor.core.redaction import redact

_ADDRESSES = ("fn", "url", "channel")  # The solver adds these to a record.
_SUMS = ("size", "md5", "sha256")


class Packages:
    """A file comes from the channel if it is there and whole, and else from conda-forge."""

    def __init__(self, channel: Channel, downloads: Downloads) -> None:
        self._channel = channel
        self._downloads = downloads
        self._is_held: dict[str, bool] = {}
        self.findings: list[Finding] = []

    def is_held(self, entry: Entry) -> bool:
        if entry.path not in self._is_held:
            self._is_held[entry.path] = self._channel.holds_package(entry)
        return self._is_held[entry.path]

    def file(self, entry: Entry) -> Path:
        is_held = self._is_held.get(entry.path)
        return self._channel.root / entry.path if is_held else self._downloads.file(entry.path)

    def obtain(self, records: Sequence[dict[str, Any]]) -> list[Entry]:
        """Download what the channel lacks, all at once."""
        frozen = {_identity(entry.path): entry for entry in self._channel.catalog().frozen.values()}
        entries, downloads = [], []
        for record in records:
            if own := self._own(record):
                entries.append(own)
                continue
            download = _download(record)
            # Given one build in both formats, conda might install the one that was not audited.
            if known := frozen.get(_identity(download.path)):
                if self.is_held(known):
                    entries.append(self._kept(known, download))
                    continue
                if known.path == download.path or not known.pruned:
                    download = _again(known, download)
            downloads.append(download)
        sums = self._downloads.fetch(downloads)
        for each in downloads:
            entries.append(_entry(each.path, {**each.record, **asdict(sums[each.path])}))
        return entries

    def restore(self, entries: Iterable[Entry]) -> list[Entry]:
        """Download those of these frozen packages whose files are lost or altered, and return them."""
        if not (lost := [entry for entry in entries if not self.is_held(entry)]):
            return []
        from rattler import Channel as Source

        source = conda_forge()
        base = Path(source).as_uri() if Path(source).is_absolute() else Source(source).base_url.rstrip("/")
        downloads = [
            Download(entry.path, f"{base}/{quote(entry.path.partition('/')[2])}", dict(entry.record))
            for entry in lost
        ]
        try:
            self._downloads.fetch(downloads)
        except MacgpuError as error:
            raise MacgpuError(
                f"A frozen package is lost or altered, and could not be fetched again. {error.message}",
                f"{error.fix}\nA mirror of this channel also has the file, in {layout.FROZEN}/.",
            ) from None
        return lost

    def _own(self, record: dict[str, Any]) -> Entry | None:
        path = local_path(record["url"])
        if not path or path.parent.parent != self._channel.root.resolve():
            return None
        entry = self._channel.catalog().entries.get(record["fn"])
        if not (entry and entry.sha256 == record.get("sha256") and self.is_held(entry)):
            raise MacgpuError(f"{path} is not as it was published.", "Run `macgpu verify`.")
        return entry

    def _kept(self, known: Entry, download: Download) -> Entry:
        """The channel's bytes, with conda-forge's present record."""
        if known.path == download.path and download.record.get("sha256", known.sha256) != known.sha256:
            message = "conda-forge now has other bytes under this name. The lock uses the frozen ones."
            self.findings.append(CODES.finding("upstream-changed", known.path, message))
        return _entry(known.path, {**download.record, **{key: known.record[key] for key in _SUMS}})


def _identity(path: str) -> str:
    """The same for all the files that conda, or a Mac's disk, would take for one package."""
    return path.lower().removesuffix(".conda").removesuffix(".tar.bz2")


def _entry(path: str, record: dict[str, Any]) -> Entry:
    subdir, _, filename = path.rpartition("/")
    return Entry.from_record(filename, subdir, dict(sorted(record.items())))


def _download(record: dict[str, Any]) -> Download:
    path = f"{layout.FROZEN}/{record['url'].split('/')[-2]}/{record['fn']}"
    stem = "{name}-{version}-{build}".format_map(record)
    is_named_well = layout.is_package(path) and record["fn"] in (stem + suffix for suffix in SUFFIXES)
    if not (is_named_well and (record.get("sha256") or record.get("md5"))):
        fault = "has no hash" if is_named_well else f"is not that of a file named {stem}"
        raise MacgpuError(
            f"The record of {redact(record['url'])} {fault}.", "Name a sound mirror in MACGPU_CONDA_FORGE."
        )
    kept = {key: value for key, value in record.items() if key not in _ADDRESSES and value is not None}
    return Download(path, record["url"], kept)


def _again(known: Entry, download: Download) -> Download:
    """A file that the channel once had must come back with the same bytes."""
    if known.path == download.path and download.record.get("sha256", known.sha256) != known.sha256:
        raise MacgpuError(
            f"conda-forge has other bytes than the channel once had as {known.path}, and the name is taken.",
            f"Copy the file back from a mirror, or pin another version of {known.name}.",
        )
    url = f"{download.url.rpartition('/')[0]}/{quote(known.filename)}"
    record = {**download.record, **{key: known.record[key] for key in _SUMS}}
    return replace(download, path=known.path, url=url, record=record)
