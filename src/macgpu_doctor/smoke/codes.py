"""The codes of smoke's own findings. Those for a failure with a known cause are explain's."""

from __future__ import absolute_import, unicode_literals

from macgpu_doctor.core.findings import CodeTable

CODES = CodeTable(
    (
        "framework-overwritten",
        "error or warning",
        "pip, or something else, has replaced files of the GPU build. It is a warning if every check passes.",
    ),
    ("check-failed", "error", "A check failed, and the cause is not a known one."),
    ("framework-crashed", "error", "The process ended during a check, and the cause is not a known one."),
    ("timed-out", "error", "A check did not end within `--timeout`."),
)
