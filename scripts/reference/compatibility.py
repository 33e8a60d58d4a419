"""The doctor's tables of drivers, toolkits, compilers, GPUs and Homebrew formulae."""

from macgpu_doctor.tables import drivers, gpus, homebrew, toolkits, xcodes
from scripts.reference import table

_PAGE = """# What works with what

[The doctor](../doctor.md) judges by these tables. `owner/repo#N` is a GitHub issue.

| Confidence | Meaning |
| --- | --- |
| confirmed | The source states or shows it. |
| reported | Second-hand, from a public guide. |
| inferred | It follows from other facts, such as release dates. |
| recalled | No source was found. |

The doctor words a driver or a compiler limit of the last two kinds as unconfirmed.

## Web driver for each macOS build

Each driver is made for exactly one build. The last pair is the safest for a new install, because macOS is
reported to refuse the signatures of the older installers. A driver that is loaded gets at most a note,
whatever the table says.

{builds}
## CUDA drivers

{cuda_drivers}
## Toolkits and the compilers that they accept

nvcc judges the Apple LLVM version. The limit is a ceiling, and the confidence is that of the limit.

{toolkits}
{xcodes}
## GPUs

Ids and chips are from the PCI ID database of April 2023. The confidence is that of the compute capability.
The web driver ends with Pascal, and the packages begin with Kepler.

{gpus}
## Homebrew

{homebrew}"""

_EVIDENCE = ("Confidence", "Source")


def files() -> dict[str, str]:
    builds = (row._replace(web_driver=row.web_driver or "none") for row in drivers.MACOS_BUILDS)
    chips = ([f"{row.first_id:04x} to {row.last_id:04x}", *row[2:]] for row in gpus.CHIPS)
    page = _PAGE.format(
        builds=table(("macOS", "Build", "Security Update", "Web driver", *_EVIDENCE), builds),
        cuda_drivers=table(
            ("CUDA driver", "Runs CUDA up to", "Reported to break", *_EVIDENCE), drivers.CUDA_DRIVERS
        ),
        toolkits=table(
            ("Toolkit", "Newest Xcode", "Newest Apple LLVM", "Oldest capability", *_EVIDENCE),
            toolkits.TOOLKITS,
        ),
        xcodes=table(("Xcode", "Apple LLVM", "clang", *_EVIDENCE), xcodes.XCODES),
        gpus=table(("Device ids", "Chips", "Family", "Capability", *_EVIDENCE), chips),
        homebrew=table(("Formula", "Told by", "Harm", *_EVIDENCE), homebrew.FORMULAE),
    )
    return {"docs/reference/compatibility.md": page}
