"""Findings, under their public names."""

from dataclasses import dataclass
from typing import Literal

from macgpu_doctor.core.findings import REPORT_VERSION, CodeTable, Finding, has_errors, report_document

__all__ = ["REPORT_VERSION", "CodeTable", "Finding", "Severity", "has_errors", "report_document"]

Severity = Literal["error", "warning", "info"]

# Programs may treat a finding as a dataclass, with `asdict` and `replace`. Python 2.7 has no such thing.
Finding.__annotations__ = dict.fromkeys(Finding._fields, str)
dataclass(init=False, repr=False, eq=False)(Finding)
