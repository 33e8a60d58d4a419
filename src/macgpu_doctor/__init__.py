"""The doctor, explain and smoke: standard library only, for Python 2.7 and 3.6 or later."""

__version__ = "0.2.0"
