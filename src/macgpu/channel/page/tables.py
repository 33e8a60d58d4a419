"""The page's lists of packages and of locks."""

from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from html import escape

from macgpu.channel import layout
from macgpu.channel.page.choices import Stack, newest_first
from macgpu.channel.page.markup import link, size, tag
from macgpu.channel.storage.catalog import Catalog
from macgpu.channel.storage.entries import Entry
from macgpu.channel.storage.lock_checks import lock_fault
from macgpu_doctor.core.frameworks import ALIAS_BUILD, BY_NAME, BY_PACKAGE

_AUDIT_STYLES = {"passed": "good", "warnings": "fair", "failed": "bad"}
_NONE = '<span class="none">&ndash;</span>'
_HEADINGS = "<thead><tr><th>Package<th>Stack<th>Size<th>GPUs<th>Audit<th>Tests on a Mac"
_FAMILIES = {"Fermi": (20,), "Kepler": (30, 35), "Maxwell": (50, 52), "Pascal": (61,)}
_NOTE = (
    "The audit reads each binary without running it: its libraries, its minimum macOS and its GPU code. "
    "Solvers pass over a yanked package; its file stays, for environments that pin it, until it is pruned."
)


def packages(entries: Sequence[Entry]) -> str:
    yanked = sum(entry.yanked for entry in entries)
    summary = f"{len(entries) - yanked:,} to install" + (f", {yanked:,} yanked" if yanked else "")
    heading = f"<h2>Packages <small>{summary}</small></h2>\n"
    if not entries:
        return f'{heading}<p class="empty">Nothing has been published yet.</p>'
    order = sorted(entries, key=lambda entry: (entry.name, newest_first(entry.version), -entry.build_number))
    table = f'<div class="scroll"><table>{_HEADINGS}\n{"".join(map(_rows, order))}</table></div>'
    legend = _legend() if any(entry.gpus for entry in entries) else ""
    return f'{heading}{table}{legend}<p class="aside">{_NOTE}</p>'


def _rows(entry: Entry) -> str:
    name = f"<s>{escape(entry.name)}</s>" if entry.pruned else link(entry.path, entry.name)
    audit = tag(entry.audit, _AUDIT_STYLES.get(entry.audit, "bad"))
    tests = tag("ran", "good") if entry.tested_on_mac else tag("not run")
    notes = "".join(f'<tr class="note"><td colspan="6">{note}' for note in _notes(entry))
    return (
        f"<tbody{' class=yanked' * entry.yanked}>"
        f"<tr><td>{name} {escape(entry.version)}<small>{escape(entry.build)}</small><td>{_stack(entry)}"
        f"<td>{size(entry.size)}<td>{_gpus(entry.gpus) if entry.gpus else _NONE}"
        f"<td>{audit}<td>{tests}{notes}\n"
    )


def _stack(entry: Entry) -> str:
    if entry.name in BY_NAME and entry.build.startswith(ALIAS_BUILD):
        return f"An alias, for add-ons<small>of {BY_NAME[entry.name].package}</small>"
    cuda = f"CUDA {escape(entry.stack)}" if entry.stack else _NONE
    if entry.name not in BY_PACKAGE or not (rest := Stack.of(entry)._replace(cuda="").words()):
        return cuda
    return f"{cuda}<small>{', '.join(rest)}</small>"


def _notes(entry: Entry) -> Iterator[str]:
    if entry.yank_reason is not None:
        yield f"{tag('yanked and pruned' if entry.pruned else 'yanked', 'bad')} {escape(entry.yank_reason)}"
    for reason in dict.fromkeys(patch.reason for patch in entry.patches):
        changes = "; ".join(patch.change for patch in entry.patches if patch.reason == reason)
        yield f"{tag('patched', 'fair')} <code>{escape(changes)}</code> {escape(reason)}"
    # They are in order of date for each GPU and macOS, so each kind of result keeps its latest.
    for result in {result.summary: result for result in entry.smoke_results}.values():
        verdict = tag("smoke passed", "good") if result.passed else tag("smoke failed", "bad")
        yield f'{verdict} {escape(result.place)} <span class="none">{escape(result.date)}</span>'


@cache
def _gpus(description: str) -> str:
    """A line for each level of support. A family is split only where its members differ."""
    from macgpu.audit.gpus import Support, support_in  # Only a channel with GPU code waits for the audit.

    levels = support_in(description)
    if not levels:
        return escape(description)
    names: dict[Support, list[str]] = {level: [] for level in Support}
    for family, gpus in _FAMILIES.items():
        if len({levels[gpu] for gpu in gpus}) > 1:
            for gpu in gpus:
                names[levels[gpu]].append(f"{family} {gpu / 10}")
        elif levels[gpus[0]] or family != "Fermi":  # No toolkit after CUDA 8 serves it.
            names[levels[gpus[0]]].append(family)
    lines = (
        (Support.READY, tag("runs", "good")),
        (Support.COMPILED_AT_FIRST_START, tag("slow first start", "fair")),
        (Support.NONE, tag("not on", "bad")),
    )
    return "".join(f"<div>{label} {', '.join(names[level])}</div>" for level, label in lines if names[level])


def _legend() -> str:
    from macgpu.audit.gpus import name_cards

    families = (
        f"<b>{family}</b> "
        + ", ".join(f"{gpu / 10}: {name_cards([gpu]).replace(' ... ', ' to ')}" for gpu in gpus)
        for family, gpus in _FAMILIES.items()
    )
    return f'<p class="aside">{". ".join(families)}. The doctor tells you which yours is.</p>'


def locks(catalog: Catalog) -> str:
    if not catalog.locks:
        return ""
    heading = "<h2>Locks <small>Whole environments, audited together and kept here.</small></h2>\n"
    return f'{heading}<div id="locks">{"".join(_lock(catalog, name) for name in sorted(catalog.locks))}</div>'


def _lock(catalog: Catalog, name: str) -> str:
    members = catalog.members(catalog.locks[name])
    total = f"{len(members):,} packages, {size(sum(entry.size for entry in members))}"
    fault = lock_fault(catalog, catalog.locks[name])
    state = f"{tag('out of date', 'bad')} {escape(fault)}" if fault else ""
    paths = [layout.lock_path(name), layout.explicit_path(name)]
    paths += {layout.environment_path(name)} & catalog.extras.keys()
    files = ", ".join(link(path, path.partition("/")[2]) for path in paths)
    return (
        f"<details><summary><b>{escape(name)}</b> {total} {state}</summary>"
        f'<p>{files}</p><p class="members">{"<br>".join(_members(members))}</p></details>\n'
    )


def _members(members: Iterable[Entry]) -> Iterator[str]:
    for entry in sorted(members, key=lambda entry: entry.name):
        yield f"{link(entry.path, entry.name)} {escape(entry.version)}"
