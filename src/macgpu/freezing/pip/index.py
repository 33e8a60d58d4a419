"""List a project's wheels for one Python on macOS 10.13."""

import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any
from urllib.parse import unquote, urldefrag, urljoin, urlsplit

from mousebender import simple
from packaging import tags
from packaging.specifiers import InvalidSpecifier, SpecifierSet
from packaging.utils import InvalidWheelFilename, canonicalize_name, parse_wheel_filename
from packaging.version import InvalidVersion, Version

from macgpu.errors import MacgpuError
from macgpu.formats.credentials import masked
from macgpu.formats.wheel import tidy_requirement
from macgpu.freezing.pip.sources import Sources
from macgpu.tools.downloading import Downloader, DownloadError, local_path
from macgpu.tools.network import NETWORK_ADVICE

_Link = Mapping[str, Any]  # A file of a project's page, as PEP 691 describes it.
_SOURCE_ARCHIVE = re.compile(r"(.+?)-\d.*\.(?:tar\.gz|tar\.bz2|tgz|zip)")


@dataclass(frozen=True)
class Wheel:
    """`sha256` is empty if the source states none."""

    filename: str
    version: Version
    url: str = field(default="", repr=False, compare=False)
    sha256: str = field(default="", compare=False)
    is_yanked: bool = field(default=False, compare=False)


@dataclass
class Project:
    """`wheels` are those that fit, with the best of each version first."""

    wheels: list[Wheel] = field(default_factory=list)
    has_source: bool = False
    platforms: set[str] = field(default_factory=set)
    """Of all its wheels, whether or not they fit."""

    @property
    def is_source_only(self) -> bool:
        return self.has_source and not self.platforms

    @property
    def is_for_other_systems(self) -> bool:
        is_for_macs = any(name.startswith(("any", "macosx")) for name in self.platforms)
        return bool(self.platforms) and not (is_for_macs or self.has_source)


class Index:
    """`python` is a whole version, such as 3.7.12."""

    def __init__(self, sources: Sources, python: str) -> None:
        self._sources, self._python = sources, python
        self._projects: dict[str, Project] = {}
        release = Version(python).release[:2]
        interpreter = "cp{}{}".format(*release)
        platforms = list(tags.mac_platforms((10, 13), "x86_64"))
        fitting = [
            *tags.cpython_tags(release, [interpreter + "m" * (release < (3, 8))], platforms),
            *tags.compatible_tags(release, interpreter, platforms),
        ]
        self._ranks = {tag: -position for position, tag in enumerate(fitting)}

    def fits(self, filename: str) -> bool:
        return not self._ranks.keys().isdisjoint(parse_wheel_filename(filename)[3])

    def admits(self, requires_python: str) -> bool:
        """As in pip, a condition that cannot be read is no condition."""
        with suppress(InvalidSpecifier):
            return SpecifierSet(tidy_requirement(requires_python)).contains(self._python, prereleases=True)
        return True

    def project(self, name: str) -> Project:
        if name not in self._projects:
            pages = [simple.create_project_url(index, name) for index in self._places[0]]
            links = [*self._loose_links, *(link for page in pages for link in self._links(page, name))]
            self._projects[name] = self._sort_out(name, links)
        return self._projects[name]

    @cached_property
    def _places(self) -> tuple[list[str], list[str]]:
        return self._sources.places()

    @cached_property
    def _downloader(self) -> Downloader:
        return Downloader()

    @cached_property
    def _loose_links(self) -> list[_Link]:
        return [link for place in self._places[1] for link in self._links(place, "")]

    def _sort_out(self, name: str, links: list[_Link]) -> Project:
        project, ranked = Project(), []
        for link in links:
            if source := _SOURCE_ARCHIVE.fullmatch(filename := link["filename"]):
                project.has_source |= canonicalize_name(source[1]) == name
                continue
            with suppress(InvalidWheelFilename, InvalidVersion):
                wheel_name, version, build, its_tags = parse_wheel_filename(filename)
                if wheel_name != name or "/" in filename:
                    continue
                project.platforms |= {tag.platform for tag in its_tags}
                ranks = [self._ranks[tag] for tag in its_tags if tag in self._ranks]
                if ranks and self.admits(link.get("requires-python") or ""):
                    sha256 = link.get("hashes", {}).get("sha256", "")
                    wheel = Wheel(filename, version, link["url"], sha256, bool(link.get("yanked")))
                    ranked.append(((version, max(ranks), build), wheel))
        project.wheels = [wheel for _, wheel in sorted(ranked, key=lambda pair: pair[0], reverse=True)]
        return project

    def _links(self, url: str, name: str) -> Iterator[_Link]:
        if (path := local_path(url)) and path.is_dir() and not (name and (path / "index.html").is_file()):
            yield from ({"filename": file.name, "url": file.as_uri()} for file in sorted(path.iterdir()))
            return
        try:
            base, text, kind = self._page(url)
            files: list[_Link] = list(simple.parse_project_details(text, kind, name)["files"]) if text else []
            for link in files:
                address = urldefrag(urljoin(base, link["url"])).url
                if local_path(address) and not path:
                    continue  # A server cannot offer this machine's files.
                filename = unquote(urlsplit(address).path.rpartition("/")[2])
                yield {**link, "filename": filename, "url": address}
        except DownloadError as error:
            fix = f"{NETWORK_ADVICE}\nTo use another package index, set PIP_INDEX_URL."
            raise MacgpuError(f"Could not read {masked(url)}: {error.reason}.", fix) from None
        except (simple.UnsupportedMIMEType, ValueError, LookupError, TypeError):
            raise MacgpuError(
                f"{masked(url)} is not a page of a package index.",
                "Correct the address in the environment file, or in pip's settings.",
            ) from None

    def _page(self, url: str) -> tuple[str, str, str]:
        """The page's address after any redirect, its text and its type. A missing page has no text."""
        if path := local_path(url):
            page = path / "index.html" if path.is_dir() else path
            return page.as_uri(), page.read_text("utf-8", "replace") if page.is_file() else "", "text/html"
        if (response := self._downloader.page(url, simple.ACCEPT_SUPPORTED)) is None:
            return url, "", ""
        kind = response.headers.get("Content-Type", "text/html").partition(";")[0]
        return response.url, response.content.decode(errors="replace"), kind
