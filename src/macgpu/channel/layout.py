"""Where things are in a channel's folder, and which of them may leave the machine.

    osx-64/, noarch/        packages, and each subdir's repodata.json
    macgpu-channel.json     the catalog: the format version, every name ever published, the yanks
    index.html              the page
    macgpu-doctor.pyz       extras, which may be replaced
    environments/*.yml
    README.md               the repository's note on its channel/ folder: allowed, and not public
    .macgpu/                private: the lock, the staging folder and the token store

The public files alone are a whole channel, so a copy or a mirror forgets no yank and no published name.
"""

import re

SUBDIRS = ("osx-64", "noarch")

INDEX = "repodata.json"
CATALOG = "macgpu-channel.json"
PAGE = "index.html"
DOCTOR = "macgpu-doctor.pyz"
README = "README.md"
ENVIRONMENTS = "environments"
FOLDERS = (*SUBDIRS, ENVIRONMENTS)

PRIVATE = ".macgpu"
LOCK = f"{PRIVATE}/lock"
STAGING = f"{PRIVATE}/staging"
DAMAGED_CATALOG = f"{PRIVATE}/damaged-catalog.json"

INDEXES = tuple(f"{subdir}/{INDEX}" for subdir in SUBDIRS)
# Other indexers write these, and clients read them in preference to repodata.json.
RIVAL_INDEXES = tuple(
    f"{subdir}/{name}"
    for subdir in SUBDIRS
    for name in (f"current_{INDEX}", f"{INDEX}.bz2", f"{INDEX}.zst", "repodata_shards.msgpack.zst")
)

_PACKAGE_NAME = re.compile(r"[A-Za-z0-9_][A-Za-z0-9_.+!-]{0,240}\.(conda|tar\.bz2)")
_ENVIRONMENT = re.compile(rf"{ENVIRONMENTS}/[A-Za-z0-9_][A-Za-z0-9_.+-]{{0,240}}\.yml")
_LITTER = re.compile(
    r"\.DS_Store|\._.*|\.localized|\.gitkeep|\.gitignore|\.keep|Thumbs\.db|desktop\.ini|Icon\r"
)
_VOLUME_FOLDERS = {"lost+found", ".Spotlight-V100", ".Trashes", ".fseventsd", ".TemporaryItems"}


def is_package_name(filename: str) -> bool:
    """Whether a file name is one that every disk, web server and conda client takes as it is."""
    return _PACKAGE_NAME.fullmatch(filename) is not None


def package_of(filename: str) -> str:
    """The NAME of NAME-VERSION-BUILD.conda."""
    return filename.rsplit("-", 2)[0]


def is_package(path: str) -> bool:
    subdir, _, filename = path.partition("/")
    return subdir in SUBDIRS and is_package_name(filename)


def is_extra(path: str) -> bool:
    return path == DOCTOR or _ENVIRONMENT.fullmatch(path) is not None


def is_public(path: str) -> bool:
    """Whether a path, relative to the channel and with forward slashes, may be served or mirrored."""
    return path in (*INDEXES, CATALOG, PAGE) or is_package(path) or is_extra(path)


def is_litter(name: str) -> bool:
    """Whether a file browser, a file system or git leaves a file of this name in any folder."""
    return name in _VOLUME_FOLDERS or _LITTER.fullmatch(name) is not None
