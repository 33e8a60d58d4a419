"""`install` and `connect`: from a channel's address and a token to a working environment.

command.py and connect.py hold the two sequences, and only they and terminal.py print or ask.
See docs/internals/connecting.md.
"""
