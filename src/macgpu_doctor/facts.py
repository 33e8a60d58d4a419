"""What the doctor knows of a Mac: probes/ gathers it, checks/ judges it, and facts_file.py stores it.

None always means "could not be read", never "absent". The field names are the keys of the facts file, and
the types below are what its reader enforces. A field added later must allow None.
"""

from __future__ import absolute_import, unicode_literals

from macgpu_doctor.compat import NamedTuple
from macgpu_doctor.core.conda_settings import Obstacle  # noqa: F401
from macgpu_doctor.core.runtime import RuntimePackage  # noqa: F401

Macos = NamedTuple("Macos", [("version", str), ("build", str)])

# The ids are written as macOS prints them, such as 0x10de.
Graphics = NamedTuple("Graphics", [("name", str), ("vendor_id", str), ("device_id", str), ("external", bool)])

WebDriver = NamedTuple("WebDriver", [("installed", bool), ("version", str), ("required_build", str)])

# `libraries` has one file name for each branch of the graphics driver that the CUDA driver serves.
CudaDriver = NamedTuple(
    "CudaDriver", [("installed", bool), ("version", str), ("has_libcuda", bool), ("libraries", "list[str]")]
)

Toolkit = NamedTuple("Toolkit", [("path", str), ("version", str), ("has_runtime", bool), ("has_nvcc", bool)])

# cudnn.h or libcudnn.N.dylib. `problem` is empty, "broken-link" or "unreadable".
CudnnFile = NamedTuple("CudnnFile", [("path", str), ("version", str), ("problem", str)])

# `setting` is the .condarc key that decides where `-c macgpu` leads, or empty if it leads to the public host.
ChannelRoute = NamedTuple("ChannelRoute", [("setting", str), ("url", str)])

# `program` is conda or micromamba, or empty if there is none. `cudnn_packages` has the versions of
# cudnn-mac, other than `external` builds, in its environments. `obstacles` keep it from a channel that an
# install uses. `overriding` is the setting that wins where several give `macgpu` an address.
Conda = NamedTuple(
    "Conda",
    [
        ("program", str),
        ("version", str),
        ("channel", "ChannelRoute | None"),
        ("has_conda_build", bool),
        ("cudnn_packages", "list[str]"),
        ("obstacles", "list[Obstacle] | None"),
        ("overriding", "Obstacle | None"),
    ],
)

# One assignment. `source` is a start-up file and line, or "the environment".
ShellSetting = NamedTuple(
    "ShellSetting", [("name", str), ("value", str), ("source", str), ("curly_quotes", bool)]
)

XcodeApp = NamedTuple("XcodeApp", [("path", str), ("version", str)])

# `selected` is "xcode", "command-line-tools", "broken", or empty if there are no developer tools.
DeveloperTools = NamedTuple(
    "DeveloperTools",
    [
        ("selected", str),
        ("version", str),
        ("llvm", str),
        ("foreign_clang", bool),
        ("needs_license", bool),
        ("apps", "list[XcodeApp]"),
        ("by_variable", "bool | None"),  # Whether DEVELOPER_DIR selects them.
    ],
)

Facts = NamedTuple(
    "Facts",
    [
        ("system", "str | None"),
        ("macos", "Macos | None"),
        ("gpus", "list[Graphics] | None"),
        ("gpu_switch", "int | None"),
        ("kexts", "list[str] | None"),
        ("nvda_drv", "bool | None"),
        ("boot_arguments", "list[str] | None"),
        ("web_driver", "WebDriver | None"),
        ("cuda_driver", "CudaDriver | None"),
        ("toolkits", "list[Toolkit] | None"),
        ("cudnn", "list[CudnnFile] | None"),
        ("conda", "Conda | None"),
        ("shell", "list[ShellSetting] | None"),
        ("developer_tools", "DeveloperTools | None"),
        ("homebrew", "list[str] | None"),
        ("free_disk_gb", "int | None"),  # In GiB.
        ("runtime_packages", "list[RuntimePackage] | None"),  # Those in the user's environments.
    ],
)

# The values of these fields in a file that lacks them. To lack any other makes its whole part unknown.
DEFAULTS = {"name": "", "external": False, "build": "", "required_build": "", "problem": ""}

NO_FACTS = Facts._make([None] * len(Facts._fields))
