"""Keep a file that is known by its addresses and its sha256."""

from collections.abc import Sequence
from dataclasses import dataclass

from macgpu.sources.results import Kind, Source, SourcesReport, State
from macgpu.sources.store import Store
from macgpu.tools.downloading import Downloader, DownloadError, Expected
from macgpu.tools.network import NETWORK_ADVICE
from macgpu_doctor.core.redaction import redact

FIND_A_COPY = "If you find {} elsewhere, put it in the folder of --to, and run this again."


@dataclass(frozen=True)
class WantedFile:
    """`name` is what the user knows it by, and `pinned_in` the file that holds its hash."""

    recipe: str
    name: str
    kind: Kind
    urls: Sequence[str]
    sha256: str
    file_name: str
    pinned_in: str

    def source(self, state: State, path: str = "", url: str = "") -> Source:
        address = redact(url or self.urls[0])
        return Source(self.recipe, self.name, self.kind, address, self.sha256, state, path)


def keep_file(wanted: WantedFile, store: Store, downloader: Downloader) -> SourcesReport:
    """From the folder, from a file that the user put there, or from the first address that has it."""
    sha256, name = wanted.sha256, wanted.file_name
    with store.mutex_for(sha256):
        if kept := store.kept(sha256, name):
            return SourcesReport([wanted.source("kept", store.relative(kept))])
        if store.read_only:
            return SourcesReport([wanted.source("missing")])
        if found := store.found(sha256):
            return SourcesReport([wanted.source("found", store.relative(store.copy_in(found, sha256, name)))])
        failures: dict[str, DownloadError] = {}
        for url in wanted.urls:
            try:
                downloader.download(url, store.partial(sha256), Expected(sha256))
            except DownloadError as error:
                failures[url] = error
                continue
            path = store.move_in(store.partial(sha256), sha256, name)
            report = SourcesReport([wanted.source("fetched", store.relative(path), url)])
            for changed in (each for each in failures if failures[each].code == "wrong-hash"):
                message = f"{changed}: {failures[changed].reason}.\n{url} gives the right one."
                fix = "A build stops at the wrong file. Keep the sources with --to, and build with --sources."
                report.note("wrong-hash", f"{wanted.recipe}: {wanted.name}", message, fix, "warning")
            return report
    return _failure(wanted, failures, store)


def _failure(wanted: WantedFile, failures: dict[str, DownloadError], store: Store) -> SourcesReport:
    codes = {error.code for error in failures.values()}
    code = next(code for code in ("wrong-hash", "unreachable", "dead-link") if code in codes)
    lines = [f"{url}: {error.reason}" for url, error in failures.items()]
    if other := store.loose().get(store.folder / wanted.file_name):
        lines.append(f"{store.folder / wanted.file_name}: it has the sha256 {other}")
    fix = {
        "wrong-hash": f"Change the hash in {wanted.pinned_in} only if you trust the new content.",
        "unreachable": NETWORK_ADVICE,
        "dead-link": f"If it has a new address, give that in {wanted.pinned_in}.",
    }[code]
    report = SourcesReport([wanted.source("missing")])
    message = "\n".join([*lines, f"The pinned sha256 is {wanted.sha256}."])
    fix += "\n" + FIND_A_COPY.format(wanted.file_name)
    report.note(code, f"{wanted.recipe}: {wanted.name}", message, fix)
    return report
