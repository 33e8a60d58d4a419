"""What a build knows of the folder that `macgpu sources --to` fills."""

import posixpath
import re
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path, PurePath
from typing import Any, Protocol
from urllib.parse import quote, unquote

from macgpu.building.steps import Step

# The folder's name on a runner, and that of the link by which a build here reaches it.
KEPT = "kept-sources"


class KeptSources(Protocol):
    @property
    def folder(self) -> Path: ...

    def require(self, steps: Sequence[Step], warn: Callable[[str], None]) -> list[str]:
        """The files in the folder that `steps` read. Raises MacgpuError if it lacks a source."""


def is_sha256(text: object) -> bool:
    return isinstance(text, str) and bool(re.fullmatch("[0-9a-fA-F]{64}", text))


def url_name(url: str) -> str:
    name = posixpath.basename(unquote(re.split("[?#]", url)[0]))
    return name if name.strip(".") and name.isprintable() else "download"


def file_path(sha256: str, name: str) -> str:
    """Where the folder keeps a file, as scripts/helpers/folder_settings.py looks for it."""
    return f"files/{sha256.lower()}/{name}"


def source_urls(source: Mapping[str, Any]) -> list[str]:
    """The addresses of an entry of a recipe's `source` section, if it is a file with a sha256."""
    urls = source.get("url") if is_sha256(source.get("sha256")) else None
    return [str(url) for url in (urls if isinstance(urls, list) else [urls]) if url]


def redirected(source: Mapping[str, Any], kept: PurePath) -> dict[str, Any]:
    """The entry as conda-build is to read it, with the kept file in place of its addresses."""
    if not (urls := source_urls(source)):
        return dict(source)
    path = kept / file_path(source["sha256"], url_name(urls[0]))
    return {**source, "url": f"file://{quote(str(path))}"}
