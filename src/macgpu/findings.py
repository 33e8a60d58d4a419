"""Findings, under their public names."""

from typing import Literal

from macgpu_doctor.core.findings import REPORT_VERSION, CodeTable, Finding, has_errors, report_document

__all__ = ["REPORT_VERSION", "CodeTable", "Finding", "Severity", "has_errors", "report_document"]

Severity = Literal["error", "warning", "info"]
