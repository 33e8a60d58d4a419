"""A channel: a plain folder of packages and indexes, changed by one writer at a time. See docs/channel.md."""

from typing import TYPE_CHECKING, Any

from macgpu.channel.storage.channel import Channel, open_channel
from macgpu.channel.storage.entries import Entry
from macgpu.channel.storage.extras import add_extras

if TYPE_CHECKING:
    from macgpu.channel.admission.publishing import PublishOutcome as Outcome
    from macgpu.channel.admission.publishing import PublishRefused, publish

__all__ = ["Channel", "Entry", "Outcome", "PublishRefused", "add_extras", "open_channel", "publish"]


def __getattr__(name: str) -> Any:
    """Publishing brings in the audit, which a command that only reads the channel should not wait for."""
    if name not in __all__:
        raise AttributeError(name)
    from macgpu.channel.admission import publishing

    return publishing.PublishOutcome if name == "Outcome" else getattr(publishing, name)
