"""Looking after what a channel already holds: yank, patch, record, prune, verify and repair."""
