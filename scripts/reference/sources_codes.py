"""The codes of `macgpu sources`."""

from macgpu.sources.codes import CODES
from scripts.reference import code_table


def files() -> dict[str, str]:
    return {"docs/reference/sources-codes.md": f"# The codes of `macgpu sources`\n\n{code_table(CODES)}"}
