"""Compare a step with the package that the channel has under its name."""

import shlex
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from macgpu.building.fingerprint import INPUTS_FILE, Fingerprint, Inputs
from macgpu.building.nvidia_copies import TITLES, UNSEEN
from macgpu.building.request import Request
from macgpu.building.steps import Step, StepOutcome
from macgpu.channel import Entry, open_channel
from macgpu.errors import MacgpuError
from macgpu.formats.specs import spec_name

if TYPE_CHECKING:
    from macgpu.formats.conda_manifest import PackageInfo


def published_outcome(step: Step, entry: Entry, request: Request) -> StepOutcome:
    """`published`, `yanked`, or a failure that asks for a higher build number.

    A package that was made without macgpu is taken as it is.
    """
    file = request.channel.absolute() / entry.path
    if entry.yanked:
        fix = f"macgpu yank {entry.filename} --undo, or raise the build number"
        return StepOutcome(step, "yanked", entry.yank_reason or "", fix, file)
    stored = entry.fingerprint or str(step.fingerprint)
    fix = f"Raise the build number in {step.recipe.folder / 'meta.yaml'}: a published file is never replaced."
    if _is_other_copy(step, Fingerprint.parse(stored).nvidia, file):
        change = f"this copy of {TITLES[step.recipe.package]} is a different one"
    elif step.fingerprint.has_other_source(Fingerprint.parse(stored)):
        change = f"its source in {' or '.join(map(str, step.recipe.outside_sources.values()))} changed since"
    elif step.fingerprint.is_same_recipe(stored):
        return StepOutcome(step, "published", file=file)
    elif not (before := _stored_inputs(file)):
        change = f"{step.recipe.folder} or its stack has changed since"
    else:
        change = f"{' and '.join(_changes(step, before))} changed since"
        if step.inputs.differs_only_in_pins(before):
            if not (options := list(_patch_options(step.inputs, before, entry))):
                return StepOutcome(step, "published", file=file)
            words = ["macgpu", "patch", entry.filename, *options, "--reason", "WHY", *request.channel_option]
            fix += f"\nOr, since only its run pins changed, correct the index: {shlex.join(words)}"
    return StepOutcome(step, "failed", f"it is already published, but {change}", fix, file, needs_bump=True)


def published_meanwhile(step: Step, request: Request) -> StepOutcome | None:
    """The outcome, if another build has published this step since the plan was made."""
    entries = open_channel(request.channel).entries()
    return next((published_outcome(step, e, request) for e in entries if e.stem == step.stem), None)


def has_other_shared_files(step: Step, entry: Entry) -> bool:
    """Whether the helpers, the license or the doctor may have changed since `entry` was built."""
    return (
        bool(entry.fingerprint)
        and Fingerprint.parse(entry.fingerprint or "").shared != step.fingerprint.shared
    )


def has_unknown_source(step: Step, entry: Entry) -> bool:
    """Whether the recipe has a source folder, and `entry` does not record what that folder held."""
    return bool(step.fingerprint.source) and not Fingerprint.parse(entry.fingerprint or "").source


def _is_other_copy(step: Step, stored: str, package: Path) -> bool:
    """Whether the user gave other files of NVIDIA's than those in the published package."""
    if not step.nvidia or step.nvidia.digest in (stored, UNSEEN):
        return False
    if stored != UNSEEN:
        return True
    info = _stored_info(package)
    return bool(info and info.paths and step.nvidia.files - {file.sha256 for file in info.paths.values()})


def _stored_info(package: Path) -> "PackageInfo | None":
    from macgpu.formats.conda_package import read_info

    try:
        return read_info(package)
    except (MacgpuError, OSError):  # That is for `verify` to report.
        return None


def _stored_inputs(package: Path) -> Inputs | None:
    info = _stored_info(package)
    return Inputs.decode(info.files.get(f"recipe/{INPUTS_FILE}", b"")) if info else None


def _changes(step: Step, before: Inputs) -> Iterator[str]:
    yield from (str(step.recipe.folder / name) for name in step.inputs.changed_files(before))
    for key in step.inputs.changed_keys(before):
        yield f"{key} ({step.stack.places[key]}; it was {before.values[key]})"
    if not step.inputs.changed_files(before) and not step.inputs.changed_keys(before):
        yield f"the keys of {step.stack.files[-1]}"


def _patch_options(now: Inputs, before: Inputs, entry: Entry) -> Iterator[str]:
    """What `macgpu patch` has yet to be told, for the index to have the recipe's pins."""
    constrains: Sequence[str] = entry.record.get("constrains", ())
    for option, wanted, old, indexed in (
        ("--depends", now.depends, before.depends, entry.depends),
        ("--constrains", now.constrains, before.constrains, constrains),
    ):
        originally = {spec_name(spec): spec for spec in old}
        for spec in wanted:
            if spec != originally.get(spec_name(spec)) and spec.split() not in map(str.split, indexed):
                yield from (option, spec)
        gone = (originally.keys() - set(map(spec_name, wanted))) & set(map(spec_name, indexed))
        for name in sorted(gone):
            yield from ("--drop", name)
