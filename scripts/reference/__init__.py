"""The pages of docs/reference, one module for each, and the Markdown that they share."""

from collections.abc import Iterable, Sequence

from macgpu.findings import CodeTable


def table(headings: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    lines = [headings, ["---"] * len(headings), *rows]
    return "".join("| " + " | ".join(cell.replace("|", "\\|") for cell in line) + " |\n" for line in lines)


def code_table(codes: CodeTable) -> str:
    rows = ((f"`{code.name}`", code.severity, code.meaning) for code in codes.rows.values())
    return table(("Code", "Severity", "Meaning"), rows)
