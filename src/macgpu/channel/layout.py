"""Where things are in a channel's folder, and which of them may leave the machine.

docs/internals/channel-format.md has the table. The public files alone are a whole channel, so a copy or a
mirror forgets no yank and no published name.
"""

import re

SUBDIRS = ("osx-64", "noarch")
FROZEN = "frozen"
FROZEN_SUBDIRS = tuple(f"{FROZEN}/{subdir}" for subdir in SUBDIRS)
ALL_SUBDIRS = (*SUBDIRS, *FROZEN_SUBDIRS)

INDEX = "repodata.json"
CATALOG = "macgpu-channel.json"
CATALOG_COPY = "macgpu-channel.copy.json"
CATALOGS = (CATALOG, CATALOG_COPY)
PAGE = "index.html"
DOCTOR = "macgpu-doctor.pyz"
README = "README.md"  # The repository's channel/ folder has one. It is allowed, and is not public.
ENVIRONMENTS = "environments"
LOCK_SUFFIX = ".lock.yml"
EXPLICIT_SUFFIX = ".explicit.txt"
FOLDERS = (*SUBDIRS, ENVIRONMENTS, FROZEN, *FROZEN_SUBDIRS)

PRIVATE = ".macgpu"
MUTEX = f"{PRIVATE}/lock"
STAGING = f"{PRIVATE}/staging"
DAMAGED_CATALOG = f"{PRIVATE}/damaged-catalog.json"

INDEXES = tuple(f"{subdir}/{INDEX}" for subdir in SUBDIRS)
FROZEN_INDEXES = tuple(f"{subdir}/{INDEX}" for subdir in FROZEN_SUBDIRS)
# Other indexers write these, and clients read them in preference to repodata.json.
RIVAL_INDEXES = tuple(
    f"{subdir}/{name}"
    for subdir in ALL_SUBDIRS
    for name in (f"current_{INDEX}", f"{INDEX}.bz2", f"{INDEX}.zst", "repodata_shards.msgpack.zst")
)

_PACKAGE_NAME = re.compile(r"[A-Za-z0-9_][A-Za-z0-9_.+!-]{0,240}\.(conda|tar\.bz2)")
_ENVIRONMENT = re.compile(rf"{ENVIRONMENTS}/[A-Za-z0-9_][A-Za-z0-9_.+-]{{0,240}}\.(yml|explicit\.txt)")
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


def stem_of(filename: str) -> str:
    """The NAME-VERSION-BUILD of a package's file name."""
    return filename.removesuffix(".conda").removesuffix(".tar.bz2")


def index_path(subdir: str) -> str:
    return f"{subdir}/{INDEX}"


def is_package(path: str) -> bool:
    """Whether a path is that of a published or a frozen package."""
    subdir, _, filename = path.rpartition("/")
    return subdir in ALL_SUBDIRS and is_package_name(filename)


def is_frozen(path: str) -> bool:
    return path.startswith(f"{FROZEN}/")


def environment_path(name: str) -> str:
    return f"{ENVIRONMENTS}/{name}.yml"


def lock_path(name: str) -> str:
    return f"{ENVIRONMENTS}/{name}{LOCK_SUFFIX}"


def explicit_path(name: str) -> str:
    return f"{ENVIRONMENTS}/{name}{EXPLICIT_SUFFIX}"


def is_extra(path: str) -> bool:
    return path == DOCTOR or (path.endswith(".yml") and _ENVIRONMENT.fullmatch(path) is not None)


def is_public(path: str) -> bool:
    """Whether a path, relative to the channel and with forward slashes, may be served or mirrored."""
    return (
        path in (*INDEXES, *FROZEN_INDEXES, *CATALOGS, PAGE, DOCTOR)
        or is_package(path)
        or _ENVIRONMENT.fullmatch(path) is not None
    )


def is_litter(name: str) -> bool:
    """Whether a file browser, a file system or git leaves a file of this name in any folder."""
    return name in _VOLUME_FOLDERS or _LITTER.fullmatch(name) is not None
