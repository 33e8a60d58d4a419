"""The codes of `macgpu lint`."""

from macgpu.linting.codes import CODES
from scripts.reference import code_table


def files() -> dict[str, str]:
    return {"docs/reference/lint-codes.md": f"# The codes of `macgpu lint`\n\n{code_table(CODES)}"}
