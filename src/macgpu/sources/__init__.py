"""Fetch and check what the recipes are made from, on any machine."""

from macgpu.sources.checking import check_sources
from macgpu.sources.for_build import KeptFolder
from macgpu.sources.results import Source, SourcesReport

__all__ = ["KeptFolder", "Source", "SourcesReport", "check_sources"]
