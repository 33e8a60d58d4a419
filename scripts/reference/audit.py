"""The audit's codes and limits."""

from macgpu.audit.codes import CODES
from macgpu.formats import archives, conda_package, fatbin, macho, symbols
from scripts.reference import code_table, table

_PAGE = """# The audit's findings and limits

The audit reports each cause once, however many files it affects. A fault in a weakly linked library is a
warning.

{codes}
## Limits

The audit refuses a file as soon as it reads a header that is past one of these limits. It has to unpack a tar
archive up to that header, unless the archive starts with a list of its files, as conda's packages do.

{limits}"""


def _limits() -> list[tuple[str, str]]:
    any_ratio, bzip2 = archives.BYTES_AT_ANY_RATIO // 2**30, archives.BZIP2_BYTES_AT_ANY_RATIO // 2**30
    return [
        ("Members of an archive", f"{archives.MAX_MEMBERS:,}"),
        (
            "An archive, unpacked",
            f"{archives.MAX_RATIO} times its size, up to {archives.MAX_UNPACKED_BYTES // 2**30} GiB. "
            f"{any_ratio} GiB is always allowed, or {bzip2} GiB for a `.tar.bz2`.",
        ),
        ("A member's name", f"{archives.MAX_PATH_LENGTH:,} characters"),
        ("A package's `info/`", f"{conda_package.MAX_INFO_BYTES // 2**20} MiB"),
        ("The load commands of a binary", f"{macho.MAX_COMMAND_BYTES // 2**20} MiB"),
        ("A binary's imports", f"{symbols.MAX_SYMBOLS:,}"),
        ("The names of its imports, or of its exports", f"{symbols.MAX_NAME_BYTES // 2**20} MiB"),
        ("Containers and entries in a section of device code", f"{fatbin.MAX_HEADERS:,}"),
    ]


def files() -> dict[str, str]:
    page = _PAGE.format(codes=code_table(CODES), limits=table(("What", "At most"), _limits()))
    return {"docs/reference/audit.md": page}
