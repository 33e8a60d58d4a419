"""The findings of `macgpu freeze`."""

from macgpu.freezing.codes import CODES
from scripts.reference import code_table


def files() -> dict[str, str]:
    intro = "[`macgpu freeze`](../freeze.md) gives these, beside the warnings of the [audit](audit.md)."
    return {"docs/reference/freeze-codes.md": f"# Findings of freeze\n\n{intro}\n\n{code_table(CODES)}"}
