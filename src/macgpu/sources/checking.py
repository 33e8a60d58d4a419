"""`macgpu sources`, from top to bottom: choose the recipes, then fetch, edit and solve side by side."""

import tempfile
from collections.abc import Callable
from contextlib import ExitStack
from multiprocessing.pool import ThreadPool
from pathlib import Path

from macgpu.building.choose import choose
from macgpu.building.request import Request
from macgpu.sources.recipe_sources import Fetcher, with_other_sources
from macgpu.sources.results import SourcesReport
from macgpu.sources.solving import solve_environments
from macgpu.sources.store import Store


def check_sources(
    request: Request,
    folder: Path | None = None,
    notify: Callable[[str], None] = lambda message: None,
    *,
    dry_run: bool = False,
) -> SourcesReport:
    """Check the recipes that `request` would build, and keep their sources in `folder`, if one is given.

    A dry run uses no network and changes nothing. It shows which sources the folder has.
    """
    steps = choose(request, [], "osx-64", notify).steps
    fetching, report = with_other_sources(steps), SourcesReport()
    with ExitStack() as stack:
        if folder is None:
            scratch = tempfile.TemporaryDirectory(prefix="macgpu-sources-", ignore_cleanup_errors=True)
            folder = Path(stack.enter_context(scratch))
        store = Store(folder.absolute(), read_only=dry_run)
        if not dry_run:
            stack.enter_context(store.writing(notify))
            notify("Downloading the sources, and solving the environments for macOS 10.13.")
        fetcher = Fetcher(store, notify)
        pool = stack.enter_context(ThreadPool(len(fetching) + 1))
        jobs = [pool.apply_async(fetcher.sources_of, [step]) for step in fetching]
        jobs += [] if dry_run else [pool.apply_async(solve_environments, [steps])]
        for job in jobs:
            report.include(done := job.get())
            if (wanted := [each for each in done.sources if each.state != "unused"]) and not dry_run:
                had = sum(each.state != "missing" for each in wanted)
                notify(f"{wanted[0].recipe}: {had} of {len(wanted)} sources are available.")
    return report
