"""The downloads that a Bazel workspace declares."""

from collections.abc import Iterator
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any

from macgpu.building.kept_sources import is_sha256, url_name
from macgpu.building.recipes import Recipe
from macgpu.sources.edits import SOURCE_EDITS
from macgpu.sources.files import WantedFile
from macgpu.sources.results import SourcesReport
from macgpu.sources.starlark import Call, Workspace, is_known

_LEFT = "Bazel will download it if needed, or take it from the folder that MACGPU_BAZEL_DISTDIR names."
# The arguments that hold addresses, each with the one that holds their hash.
_ADDRESSES = {"urls": "sha256", "url": "sha256", "jar_urls": "jar_sha256", "srcjar_urls": "srcjar_sha256"}
# Those of git_repository and maven_jar, which take no file from a folder.
_OTHER_ADDRESSES = ("remote", "artifact")


def is_bazel_file(path: str) -> bool:
    return path == "WORKSPACE" or path.endswith(".bzl")


def _declared(call: Call) -> Iterator[tuple[Any, Any]]:
    """The addresses and the hash of each file, as far as they are known."""
    for key, hash_key in _ADDRESSES.items():
        if urls := call.arguments.get(key):
            yield [urls] if isinstance(urls, str) else urls, call.arguments.get(hash_key)
    for key in ("sha256_urls", "sha256_urls_extract", "sha256_urls_macos", "sha256_urls_extract_macos"):
        table = call.arguments.get(key, {})
        yield from zip(table.values(), table, strict=True) if isinstance(table, dict) else [(table, None)]


def _why_unread(call: Call) -> str:
    """Of a call that declares no file: why it may download one all the same."""
    if any(key in call.arguments for key in _OTHER_ADDRESSES):
        address = next(call.arguments[key] for key in _OTHER_ADDRESSES if key in call.arguments)
        return f"It downloads {address if is_known(address) else 'a repository'}, which is not a plain file."
    if call.rule.origin:
        return f"It comes from {call.rule.origin}, which could not be read here."
    return "Its rule chooses what to download when it runs." if call.rule.downloads else ""


def _file_name(url: str, kind: Any) -> str:
    """The name under which Bazel looks for the file in a --distdir."""
    suffix = f".{kind}" if kind and isinstance(kind, str) else ""
    return url_name(url_name(url).removesuffix(suffix) + suffix)


def read_downloads(recipe: Recipe, tree: Path) -> tuple[list[WantedFile], SourcesReport]:
    """The files to fetch, and a report of those that are unchecked or in `macgpu-bazel-unused`."""
    workspace, report, wanted = Workspace(tree), SourcesReport(), dict[tuple[str, str], WantedFile]()
    workspace.load("WORKSPACE")
    for file, reason in workspace.unread.items():
        report.note("unchecked", f"{recipe.name}: {file}", f"It cannot be read: {reason}.", _LEFT)
    unused = recipe.items("extra", "macgpu-bazel-unused")
    for call in workspace.calls:
        given = call.arguments.get("name")
        name = f"@{given}" if isinstance(given, str) else f"{call.rule.name}()"
        is_unused = any(fnmatchcase(name.strip("@()"), pattern) for pattern in unused)
        declared = list(_declared(call))
        problems = [] if declared else [_why_unread(call)]
        for urls, sha256 in declared:
            if not (urls and isinstance(urls, list | tuple) and all(isinstance(url, str) for url in urls)):
                problems.append("Its address could not be worked out.")
            elif not is_sha256(sha256):
                problems.append(f"No sha256 could be read for {urls[0]}.")
            else:
                file_name = _file_name(urls[0], call.arguments.get("type"))
                pinned_in = f"{call.file}, by an edit in {recipe.folder / SOURCE_EDITS}"
                download = WantedFile(recipe.name, name, "bazel", urls, sha256.lower(), file_name, pinned_in)
                if is_unused:
                    report.sources.append(download.source("unused"))
                else:
                    wanted.setdefault((download.sha256, file_name), download)
        for problem in filter(None, () if is_unused else problems):
            where = f"{call.file}, line {call.line}"
            report.note("unchecked", f"{recipe.name}: {name}", f"{where}: {problem}", _LEFT)
    return list(wanted.values()), report
