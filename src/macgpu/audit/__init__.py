"""Decide from the files alone whether a package will load on High Sierra."""

from macgpu.audit.checks import audit_environment, audit_paths
from macgpu.audit.report import BinarySummary, Report

__all__ = ["BinarySummary", "Report", "audit_environment", "audit_paths"]
