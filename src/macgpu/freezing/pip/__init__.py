"""Freeze an environment file's `pip:` section: read it, choose wheels, and make conda packages of them."""
