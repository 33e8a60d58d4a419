"""How yank, patch, record and prune print their result."""

from collections.abc import Iterable
from typing import TYPE_CHECKING

from macgpu.commands.output import print_findings, print_json, say
from macgpu.findings import report_document

if TYPE_CHECKING:
    from macgpu.channel.upkeep.editing import CatalogEdit


def print_edit(edit: "CatalogEdit", lines: Iterable[str], *, as_json: bool) -> None:
    if as_json:
        packages = [entry.document() for entry in edit.entries]
        print_json(report_document(edit.findings, packages=packages, changed=edit.changed))
        return
    print_findings(edit.findings, err=True)
    for line in lines:
        say(line)
