"""Correct a published package's dependencies in the index, as conda-forge's repodata patches do."""

import re
from collections.abc import Iterator, Sequence

from macgpu.channel.admission.index_json import record_faults
from macgpu.channel.storage.catalog import Catalog
from macgpu.channel.storage.channel import Channel
from macgpu.channel.storage.dependencies import Pool
from macgpu.channel.storage.entries import PATCHABLE, Entry, Patch
from macgpu.channel.storage.lock_checks import affected_locks
from macgpu.channel.upkeep.editing import CatalogEdit, checked_reason, editing, find_entries
from macgpu.errors import MacgpuError
from macgpu.findings import Finding
from macgpu.formats.specs import admits_series, is_spec, spec_name
from macgpu_doctor.core.frameworks import TOOLKIT_PACKAGE
from macgpu_doctor.core.redaction import redact


def patch(
    channel: Channel,
    file: str,
    reason: str,
    *,
    depends: Sequence[str] = (),
    constrains: Sequence[str] = (),
    drop: Sequence[str] = (),
    dry_run: bool = False,
) -> CatalogEdit:
    """Add to a package's patches. Specs replace those of the same name. `drop` clears both lists of one."""
    reason = checked_reason(reason)
    given = {"depends": list(map(_index_form, depends)), "constrains": list(map(_index_form, constrains))}
    with editing(channel, dry_run) as change:
        found = find_entries(channel, file)
        wanted: dict[tuple[str, str], tuple[str, ...]] = dict.fromkeys(_dropped(found[0], drop), ())
        for key, specs in given.items():
            for name in map(spec_name, specs):
                wanted[key, name] = tuple(dict.fromkeys(spec for spec in specs if spec_name(spec) == name))
        patches = [Patch(key, name, specs, reason) for (key, name), specs in wanted.items()]
        entries = [_patched(entry, patches) for entry in found]
        after = channel.catalog().with_entries(entries)
        _require_usable(entries[0], found[0], after)
        if change:
            channel.save(change, after)
    return CatalogEdit(entries, entries != found, _findings(after, entries, found))


def undo_patches(channel: Channel, file: str, dry_run: bool = False) -> CatalogEdit:
    """Give the index the package's own dependencies again."""
    with editing(channel, dry_run) as change:
        found = find_entries(channel, file)
        entries = [entry.with_patches(()) for entry in found]
        after = channel.catalog().with_entries(entries)
        if change:
            channel.save(change, after)
    return CatalogEdit(entries, entries != found, _findings(after, entries, found))


def _index_form(spec: str) -> str:
    """As conda-build would write it: old clients read only NAME VERSION BUILD in an index."""
    from rattler import MatchSpec

    spec = " ".join(spec.split())
    if spec_name(spec) and is_spec(spec) and not {"[", ":", "/"} & set(spec):
        if re.fullmatch(r"[a-z0-9_.-]+( [^\s=]\S*| ==\S+)?( [\w.*+]+)?", spec):
            return spec
        return str(MatchSpec(spec))
    raise MacgpuError(
        f"`{redact(spec):.200}` is not a dependency that an index can hold.",
        "Write NAME, then a version and perhaps a build, all in quotes: 'numpy >=1.16,<1.20'.",
    )


def _dropped(entry: Entry, names: Sequence[str]) -> Iterator[tuple[str, str]]:
    """Each name, with each list that has it. To drop a name again is no fault."""
    known = {(key, spec_name(spec)) for key in PATCHABLE for spec in entry.record.get(key) or ()}
    known |= {(patch.key, patch.name) for patch in entry.patches}
    for name in names:
        if not (places := sorted(place for place in known if place[1] == name.strip().lower())):
            choices = ", ".join(sorted({name for _, name in known})) or "none"
            raise MacgpuError(
                f"{entry.filename} neither depends on nor constrains `{name:.200}`.",
                f"--drop takes one of these names: {choices}.",
            )
        yield from places


def _patched(entry: Entry, patches: Sequence[Patch]) -> Entry:
    """A later patch of a name replaces an earlier one. One that gives what the file has is none."""
    merged = {(patch.key, patch.name): patch for patch in (*entry.patches, *patches)}
    original = entry.unpatched_record or entry.record
    return entry.with_patches(
        patch
        for patch in merged.values()
        if [*patch.specs] != [spec for spec in original.get(patch.key) or () if spec_name(spec) == patch.name]
    )


def _require_usable(entry: Entry, before: Entry, catalog: Catalog) -> None:
    """A patch must not get past what a publish would refuse."""
    fix = "Correct the spec."
    if faults := record_faults(entry.record):
        raise MacgpuError(f"conda clients could not use the patched record: {'; '.join(faults)}.", fix)
    new = [spec for spec in entry.depends if spec not in before.depends]
    if entry.name in map(spec_name, new):
        raise MacgpuError(f"{entry.filename} cannot depend on {entry.name}.", fix)
    pins = [spec for spec in new if spec_name(spec) == TOOLKIT_PACKAGE]
    if entry.stack and not admits_series(pins, entry.stack):
        raise MacgpuError(
            f"{entry.filename} was built for CUDA {entry.stack}, and `{', '.join(pins)}` rules that out.",
            "A patch cannot change the CUDA version. Build the package for that version instead.",
        )
    pool = Pool(catalog.published())
    for spec in pool.unmet(entry):
        if spec in new:
            finding = pool.unmet_finding(entry, spec, "error")
            raise MacgpuError(f"{entry.filename} was not patched. {finding.message}", finding.fix)


def _findings(catalog: Catalog, entries: list[Entry], before: list[Entry]) -> list[Finding]:
    if entries[0].record == before[0].record:
        return []
    pool = Pool(catalog.published())
    unmet = [pool.unmet_finding(entries[0], spec, "warning") for spec in pool.unmet(entries[0])]
    return [*unmet, *affected_locks(catalog, entries)]
