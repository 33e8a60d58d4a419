"""What Python has loaded before it comes to a package's binaries.

torchvision's extensions name @rpath/libtorch.dylib and have no rpath. They load because `import torch` comes
first, and dyld reuses a loaded library of that install name.
"""

import re
from collections.abc import Iterator
from contextlib import suppress
from posixpath import dirname

from macgpu.audit.dependencies import required_among
from macgpu.audit.environment import Environment, Image
from macgpu.formats.wheel import is_optional

_TEST = re.compile(r"(?:^|/)(?:(?:tests?|examples?|benchmarks?)/|test_[^/]*$|[^/]*_(?:test|benchmark)$)")
_NAMES_A_PACKAGE = re.compile(r"^[ \t]*(?:import|from|Requires-Dist:) +(\w[\w-]*).*", re.MULTILINE)
_MAX_TEXT = 2**18


def is_test(path: str) -> bool:
    return _TEST.search(path) is not None


def is_extension(path: str) -> bool:
    """Whether importing a package may load this file of it."""
    return path.endswith(".so") and not is_test(path)


def package_folder(environment: Environment, place: str) -> str | None:
    """The top-level Python package or module that holds a file. Wheels may be unpacked into any folder."""
    before, site_packages, after = place.partition("/site-packages/")
    if site_packages:
        return before + site_packages + after.partition("/")[0]
    while folder := dirname(place):
        if any(name.endswith(".dist-info") for name in environment.tree.list_folder(folder)):
            return place
        place = folder
    return None


def imported_first(environment: Environment, image: Image, folder: str) -> Iterator[Image]:
    """The extensions of the Python packages that the one in `folder`, which holds `image`, depends on."""
    declared = required_among(image.owner, environment.audited) if image.owner else []
    for contents in (*environment.dependencies, *declared):
        for other in environment.images[contents]:
            if "/site-packages/" in other.place and is_extension(other.path):
                yield other
    for name in sorted(_named_on_disk(environment, folder)):
        sibling = environment.tree.resolve(f"{dirname(folder)}/{name}")
        for path in environment.tree.files(sibling) if sibling and sibling != folder else ():
            if is_extension(path) and (extension := environment.image(f"{sibling}/{path}")):
                yield extension


def _named_on_disk(environment: Environment, folder: str) -> set[str]:
    """What an unpacked package requires or imports. Many that need torch only import it."""
    site, _, package = folder.rpartition("/")
    metadata = (
        f"{site}/{name}/METADATA"
        for name in environment.tree.list_folder(site)
        if name.lower().startswith(f"{package.partition('.')[0].lower()}-")
    )
    names = set()
    for file in filter(None, map(environment.disk_file, (f"{folder}/__init__.py", *metadata))):
        with suppress(OSError), file.open(encoding="utf-8-sig", errors="replace") as stream:
            lines = _NAMES_A_PACKAGE.finditer(stream.read(_MAX_TEXT))
            names |= {line[1].replace("-", "_") for line in lines if not is_optional(line[0])}
    return names
