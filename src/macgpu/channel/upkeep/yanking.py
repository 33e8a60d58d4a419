"""Take a package out of the index, and put it back. Its file and its name stay."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from macgpu.channel.codes import CODES
from macgpu.channel.storage.catalog import Catalog
from macgpu.channel.storage.channel import Channel
from macgpu.channel.storage.coverage import narrower_build
from macgpu.channel.storage.dependencies import Pool
from macgpu.channel.storage.entries import Entry
from macgpu.channel.storage.lock_checks import affected_locks, hidden_locks
from macgpu.channel.storage.names import clashing
from macgpu.channel.upkeep.editing import CatalogEdit, checked_reason, editing, find_entries
from macgpu.errors import MacgpuError
from macgpu.findings import Finding
from macgpu.formats.environment_files import specs_in
from macgpu.formats.specs import satisfies, spec_name


def yank(channel: Channel, file: str, reason: str, dry_run: bool = False) -> CatalogEdit:
    """Yank `file`, or give a yanked one another reason. The findings name what depends on it."""
    return _set_reason(channel, file, checked_reason(reason), dry_run)


def undo_yank(channel: Channel, file: str, dry_run: bool = False) -> CatalogEdit:
    """Put `file` back in the index. The findings name what it needs that is still yanked."""
    return _set_reason(channel, file, None, dry_run)


def _set_reason(channel: Channel, file: str, reason: str | None, dry_run: bool) -> CatalogEdit:
    with editing(channel, dry_run) as change:
        found = find_entries(channel, file)
        entries = [replace(entry, yank_reason=reason) for entry in found]
        after = channel.catalog().with_entries(entries)
        if reason is None:
            _require_fit(channel, [entry for entry in found if entry.yanked])
            pool = Pool(after.published())
            findings = [pool.unmet_finding(entries[0], spec, "warning") for spec in pool.unmet(entries[0])]
            findings += [*narrower_build(after, entries[0], "warning"), *hidden_locks(after, entries[0])]
        else:
            findings = [*_dependents(channel, after, entries[0]), *affected_locks(after, entries)]
        if change:
            channel.save(change, after)
    return CatalogEdit(entries, entries != found, findings)


def _require_fit(channel: Channel, entries: Sequence[Entry]) -> None:
    for entry, frozen in clashing(entries, channel.catalog().frozen.values()):
        raise MacgpuError(
            f"{entry.filename} stays yanked, because {frozen.path} has the same name and other bytes.",
            "Raise the recipe's build number, and publish the package again.",
        )
    for entry in entries:
        if entry.pruned or not channel.holds_package(entry):
            raise MacgpuError(
                f"{entry.filename} stays yanked, because its file was pruned, lost or altered.",
                "Publish the original file again to restore it, and then undo the yank.",
            )


def _dependents(channel: Channel, catalog: Catalog, gone: Entry) -> Iterator[Finding]:
    """Warn of each package and environment file that could use `gone`, or one that falls with it."""
    pool = Pool(catalog.published())
    users: dict[str, list[tuple[str, str]]] = {}
    for subject, spec in _requirements(channel, catalog):
        users.setdefault(spec_name(spec), []).append((subject, spec))

    fallen, findings = [gone], {}
    out = {gone.filename}
    for lost in fallen:
        for subject, spec in users.get(lost.name, ()):
            if subject in out or not satisfies(lost, spec):
                continue
            left = [other for other in pool.providers(spec) if not other.yanked and other.filename not in out]
            if left or not pool.is_ours(spec):
                other = f"such as {left[0].filename}" if left else "from conda-forge"
                message = f"This needs {spec}, and must now use another build, {other}."
                findings[subject] = CODES.finding("dependency-yanked", subject, message)
                continue
            message = f"This needs {spec}, and can no longer be installed."
            fix = f"Publish a replacement for {gone.filename}."
            findings[subject] = CODES.finding("missing-dependency", subject, message, fix, "warning")
            out.add(subject)
            if subject in catalog.entries:
                fallen.append(catalog.entries[subject])
    yield from findings.values()


def _requirements(channel: Channel, catalog: Catalog) -> Iterator[tuple[str, str]]:
    for entry in catalog.offered():
        for spec in entry.depends:
            yield entry.filename, spec
    for path in catalog.extras:
        if path.endswith(".yml"):
            for spec in specs_in(channel.read(path)):
                yield path, spec
