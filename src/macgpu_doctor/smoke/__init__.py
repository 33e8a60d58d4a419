"""Try the installed frameworks on the GPU, and write a report.

The checks themselves are framework_checks.py, which the recipes also run as their test. It is never imported
here: it runs in the user's own Python, in a process that is free to crash.
"""
