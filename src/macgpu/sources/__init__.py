"""Fetch and check what the recipes are made from, on any machine."""

from macgpu.sources.checking import check_sources
from macgpu.sources.for_build import KeptFolder
from macgpu.sources.results import Report, Source

__all__ = ["KeptFolder", "Report", "Source", "check_sources"]
