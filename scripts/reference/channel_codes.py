"""The findings of the channel's commands."""

from macgpu.channel.codes import CODES
from scripts.reference import code_table


def files() -> dict[str, str]:
    intro = "The [channel's commands](../channel.md) give these, beside the findings of the audit."
    return {"docs/reference/channel-codes.md": f"# Channel findings\n\n{intro}\n\n{code_table(CODES)}"}
