"""How a package gets into a channel: the audit, the refusals, and publishing."""
