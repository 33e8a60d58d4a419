"""Check the recipes and the stack files without building them."""

from collections.abc import Callable

from macgpu.building.recipes import recipe_folders
from macgpu.findings import Finding
from macgpu.linting.rules import own_findings
from macgpu.linting.smithy import smithy_findings
from macgpu.project import Project


def lint(project: Project, notify: Callable[[str], None]) -> list[Finding]:
    """Our own rules, then conda-smithy's on each recipe that can be read."""
    findings = own_findings(project)
    unreadable = {finding.subject for finding in findings if finding.code == "unreadable-recipe"}
    folders = [folder for folder in recipe_folders(project) if f"recipes/{folder.name}" not in unreadable]
    return findings + smithy_findings(project, folders, notify)
