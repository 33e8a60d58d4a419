"""What the commands that look after a channel print in the same way."""

from collections.abc import Iterable
from typing import TYPE_CHECKING

from macgpu.commands.output import print_findings, print_json, say
from macgpu.findings import report_document

if TYPE_CHECKING:
    from macgpu.channel import Entry
    from macgpu.channel.upkeep.editing import CatalogEdit


def privacy_warning(entries: Iterable["Entry"]) -> str:
    """Empty unless one of the packages holds NVIDIA's files."""
    held = [entry for entry in entries if entry.holds_nvidia_files and not entry.pruned]
    names = ["CUDA libraries"] * any(entry.holds_toolkit for entry in held)
    names += ["cuDNN"] * any(entry.holds_cudnn for entry in held)
    return f"This channel holds NVIDIA's {' and '.join(names)}, so it should stay private." if held else ""


def print_edit(edit: "CatalogEdit", lines: Iterable[str], *, as_json: bool) -> None:
    if as_json:
        packages = [entry.document() for entry in edit.entries]
        print_json(report_document(edit.findings, packages=packages, changed=edit.changed))
        return
    print_findings(edit.findings, err=True)
    for line in lines:
        say(line)
