"""NVIDIA's files: the two drivers, the toolkits, and every copy of cuDNN that a program could find."""

from __future__ import absolute_import, unicode_literals

import re

from macgpu_doctor.compat import to_text
from macgpu_doctor.core.cuda_toolkit import DRIVER_FRAMEWORK, DRIVER_LIBRARY, SHARED_ROOT, TOOLKITS_FOLDER
from macgpu_doctor.core.versions import has_prefix, major_minor, version_key
from macgpu_doctor.facts import CudaDriver, CudnnFile, Toolkit, WebDriver
from macgpu_doctor.probes.dylib import current_version
from macgpu_doctor.probes.machine import Machine  # noqa: F401
from macgpu_doctor.probes.privacy import public_path

_STARTUP_PLIST = "/Library/Extensions/NVDAStartupWeb.kext/Contents/Info.plist"
_FRAMEWORK = DRIVER_FRAMEWORK + "/Versions/A"
_NVCC_VERSION = r", V([0-9]+(?:\.[0-9]+)+)"


def _first_group(pattern, text):
    # type: (str, object) -> str
    match = re.search(pattern, to_text(text or ""))
    return match.group(1) if match else ""


def web_driver(machine):
    # type: (Machine) -> WebDriver
    # Sierra's driver, which an upgrade may leave behind, is under /System.
    path = next((path for path in (_STARTUP_PLIST, "/System" + _STARTUP_PLIST) if machine.exists(path)), None)
    if not path:
        return WebDriver(False, "", "")
    plist = machine.read_plist(path)
    required = plist  # type: object
    for key in ("IOKitPersonalities", "NVDAStartup", "NVDARequiredOS"):
        required = required.get(key) if isinstance(required, dict) else None
    version = _first_group(r"\b([0-9]{3}(?:\.[0-9a-z]+){3,})", plist.get("CFBundleGetInfoString"))
    return WebDriver(True, version, _first_group(r"(\w+)", required))


def cuda_driver(machine):
    # type: (Machine) -> CudaDriver
    path = _FRAMEWORK + "/Resources/Info.plist"
    plist = machine.read_plist(path)
    version = plist.get("CFBundleVersion") or plist.get("CFBundleShortVersionString")
    return CudaDriver(
        installed=machine.exists(path),
        version=_first_group(r"([0-9]+(?:\.[0-9]+)+)", version),
        has_libcuda=machine.exists(DRIVER_LIBRARY),
        libraries=machine.names(_FRAMEWORK + "/Libraries", "libcuda_*.dylib"),
    )


def _toolkit_folders(machine):
    # type: (Machine) -> list[str]
    names = sorted(machine.names(TOOLKITS_FOLDER, "CUDA-*"), key=version_key)
    return [TOOLKITS_FOLDER + "/" + name for name in names if re.match(r"CUDA-[0-9]+\.[0-9]+$", name)]


def _toolkit(machine, folder):
    # type: (Machine, str) -> Toolkit
    nvcc = folder + "/bin/nvcc"
    version = (
        _first_group(r"CUDA Version ([0-9]+(?:\.[0-9]+)+)", machine.read_text(folder + "/version.txt"))
        or _first_group(_NVCC_VERSION, machine.output(nvcc, "--version"))
        or _first_group(r"CUDA-([0-9.]+)$", folder)
    )
    runtime = "{}/lib/libcudart.{}.dylib".format(folder, major_minor(version))
    return Toolkit(folder, version, machine.exists(runtime), machine.exists(nvcc))


def toolkits(machine):
    # type: (Machine) -> list[Toolkit]
    """/usr/local/cuda is mostly links into one of the others. It counts if it has a toolkit of its own."""
    found = [_toolkit(machine, folder) for folder in _toolkit_folders(machine)]
    default = _toolkit(machine, SHARED_ROOT)
    if default.version and default.version not in [toolkit.version for toolkit in found]:
        found.append(default)
    return found + _toolkit_on_path(machine, found)


def _toolkit_on_path(machine, known):
    # type: (Machine, list[Toolkit]) -> list[Toolkit]
    """Another release, outside the usual folders. Its nvcc runs, but no package can find its runtime."""
    nvcc = machine.which("nvcc")
    version = _first_group(_NVCC_VERSION, machine.output("nvcc", "--version"))
    if not nvcc or not version or major_minor(version) in [major_minor(each.version) for each in known]:
        return []
    return [Toolkit(public_path(nvcc.rsplit("/", 2)[0] or "/", machine.home), version, False, True)]


def _header_version(machine, path):
    # type: (Machine, str) -> str | None
    text = machine.read_text(path)
    parts = [
        _first_group(r"#\s*define\s+CUDNN_{}\s+([0-9]+)".format(name), text)
        for name in ("MAJOR", "MINOR", "PATCHLEVEL")
    ]
    return ".".join(parts) if all(parts) else None


def _library_version(machine, path, major):
    # type: (Machine, str, str) -> str | None
    """The release, or only its major number if the library does not carry the release."""
    version = current_version(machine, path)
    return version if version is None or has_prefix(version, major) else major


def _cudnn_file(machine, path, version):
    # type: (Machine, str, str | None) -> CudnnFile
    problem = "" if version else "broken-link" if machine.is_broken_link(path) else "unreadable"
    return CudnnFile(public_path(path, machine.home), version or "", problem)


def cudnn_files(machine, library_path):
    # type: (Machine, list[str]) -> list[CudnnFile]
    """Those in the toolkits, where guides copy them, and in the folders of DYLD_LIBRARY_PATH."""
    roots = _toolkit_folders(machine) + [SHARED_ROOT, "/usr/local"]
    found = []
    for root in roots:
        if machine.names(root + "/include", "cudnn.h"):
            header = root + "/include/cudnn.h"
            found.append(_cudnn_file(machine, header, _header_version(machine, header)))
    folders = [root + "/lib" for root in roots]
    for folder in folders + sorted(set(library_path) - set(folders)):
        for name in machine.names(folder, "libcudnn.*.dylib"):
            major = _first_group(r"^libcudnn\.([0-9]+)\.dylib$", name)
            if major:
                path = folder + "/" + name
                found.append(_cudnn_file(machine, path, _library_version(machine, path, major)))
    return found
