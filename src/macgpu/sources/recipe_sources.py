"""Go through one recipe's sources: its own, the edits to them, and then what Bazel will download."""

import tempfile
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from multiprocessing.pool import ThreadPool
from pathlib import Path

from macgpu.building.kept_sources import source_urls, url_name
from macgpu.building.recipes import Recipe
from macgpu.building.steps import Step
from macgpu.errors import MacgpuError
from macgpu.sources import bazel, edits
from macgpu.sources.commits import GIT_SOURCE, keep_commits
from macgpu.sources.files import WantedFile, keep_file
from macgpu.sources.results import SourcesReport
from macgpu.sources.store import Store
from macgpu.sources.unpacking import unpack
from macgpu.sources.wheels import keep_wheel
from macgpu.tools.downloading import Downloader

_DOWNLOADS_AT_ONCE = 6


def with_other_sources(steps: Iterable[Step]) -> list[Step]:
    """One step of each group that has the same recipe and the same sources, as stacks mostly do."""
    unlike: dict[object, Step] = {}
    for step in steps:
        recipe = step.recipe
        unlike.setdefault((recipe.folder, repr(recipe.sources), *recipe.items("build", "script_env")), step)
    return list(unlike.values())


@dataclass
class Fetcher:
    store: Store
    notify: Callable[[str], None] = lambda message: None
    downloader: Downloader = field(default_factory=Downloader)

    def sources_of(self, step: Step) -> SourcesReport:
        recipe, report, edited = step.recipe, keep_wheel(step, self.store), []
        try:
            edited = edits.edited_files(recipe)
        except MacgpuError as error:
            report.note("unreadable-source", f"{recipe.name}: {edits.SOURCE_EDITS}", error.message, error.fix)
        archives = self._archives(recipe, report)
        uses_bazel = recipe.is_set("extra", "macgpu-bazel-workspace")
        with tempfile.TemporaryDirectory(prefix="macgpu-sources-") as scratch:
            tree, lacking = Path(scratch), edited
            has_tree = bool(edited or uses_bazel) and self._unpack(recipe, archives, tree, edited, report)
            if has_tree:
                lacking = []
            elif (recipe.folder / GIT_SOURCE).exists():
                commits, lacking = keep_commits(recipe, self.store, tree, edited, self.notify)
                report.include(commits)
            if edited:
                report.include(edits.make_edits(recipe, tree, lacking))
            if uses_bazel and has_tree:
                downloads, others = bazel.read_downloads(recipe, tree)
                if not self.store.read_only:
                    self.notify(f"{recipe.name}: Bazel will ask for {len(downloads)} files.")
                report.include(self._files(downloads))
                report.include(others)
            elif uses_bazel:
                message = "They are listed in a source that is missing."
                report.note("unchecked", f"{recipe.name}: Bazel's downloads", message)
        return report

    def _files(self, wanted: Sequence[WantedFile]) -> SourcesReport:
        report = SourcesReport()
        with ThreadPool(_DOWNLOADS_AT_ONCE) as pool:  # Ctrl-C does not wait for its threads.
            for each in pool.imap(lambda file: keep_file(file, self.store, self.downloader), wanted):
                report.include(each)
        return report

    def _archives(self, recipe: Recipe, report: SourcesReport) -> dict[int, WantedFile]:
        """Keep the files of the `source` section, and return them by their places in it."""
        wanted, meta = {}, str(recipe.folder / "meta.yaml")
        for number, source in enumerate(recipe.sources):
            if urls := source_urls(source):
                name = url_name(urls[0])
                urls = [u if "://" in u else (recipe.folder / Path(u).expanduser()).as_uri() for u in urls]
                sha256 = source["sha256"].lower()
                wanted[number] = WantedFile(recipe.name, name, "archive", urls, sha256, name, meta)
            elif address := next((source[key] for key in source if key.endswith("url")), None):
                message = f"{address} is not a file with a sha256."
                report.note(
                    "unchecked",
                    f"{recipe.name}: source",
                    message,
                    "conda-build will download it during the build.",
                )
            if source.get("patches"):
                report.note(
                    "unchecked", f"{recipe.name}: patches", "conda-build will apply them during the build."
                )
        report.include(self._files(list(wanted.values())))
        return wanted

    def _unpack(
        self,
        recipe: Recipe,
        archives: dict[int, WantedFile],
        tree: Path,
        edited: list[str],
        report: SourcesReport,
    ) -> bool:
        """Whether there is an archive that holds the tree: the Bazel workspace, or else the first."""
        workspace = recipe.value("extra", "macgpu-bazel-workspace")
        number = next((n for n, source in enumerate(recipe.sources) if source.get("folder") == workspace), 0)
        if number not in archives or not (archive := self.store.kept(archives[number].sha256)):
            return False
        try:
            unpack(archive, tree, lambda path: path in edited or bazel.is_bazel_file(path))
        except MacgpuError as error:
            report.note("unreadable-source", f"{recipe.name}: {archive.name}", error.message, error.fix)
            return False
        return True
