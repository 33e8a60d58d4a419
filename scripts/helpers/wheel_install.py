"""Install a wheel into a conda prefix, with its entry points.

pip, run by another Python than the package's, would write the wrong shebangs and cache the wrong bytecode.
"""

import argparse
import configparser
import fnmatch
import os
import re
import shutil
import zipfile
import zlib
from typing import Dict, List, Sequence

from entry_point import run
from macgpu_error import MacgpuError

_SCRIPT = """#!{python}
import sys

from {module} import {head}

if __name__ == "__main__":
    sys.exit({function}())
"""
_ENTRY_POINT = re.compile(r"([\w.]+)\s*:\s*([\w.]+)\s*(\[.*\])?")
# See `mark_as_condas`.
_PIPS_METADATA = ("RECORD", "RECORD.jws", "RECORD.p7s", "INSTALLER")


class Installation:
    def __init__(self, wheel: zipfile.ZipFile, prefix: str, python: str) -> None:
        self.wheel = wheel
        self.prefix = prefix
        self.python = python
        self.interpreter = os.path.join(prefix, "bin", "python")
        self.site_packages = os.path.join(prefix, "lib", "python" + python, "site-packages")
        self.written: List[str] = []
        found = {name.split("/")[0] for name in wheel.namelist() if re.match(r"[^/]+\.dist-info/", name)}
        if len(found) != 1:
            raise MacgpuError(f"{wheel.filename} is not a wheel: it has {len(found)} .dist-info folders.")
        self.dist_info = found.pop()
        self.schemes = {
            "purelib": self.site_packages,
            "platlib": self.site_packages,
            "scripts": os.path.join(prefix, "bin"),
            "headers": os.path.join(prefix, "include", "python" + python, self.dist_info.split("-")[0]),
            "data": prefix,
        }

    def unpack(self, exclude: Sequence[str]) -> None:
        left_out = [f"{self.dist_info}/{name}" for name in _PIPS_METADATA]
        for member in self.wheel.infolist():
            if member.filename.endswith("/") or member.filename in left_out:
                continue
            target = self._target(member.filename)
            if not self._matches(target, exclude):
                self._extract(member, target)

    def write_entry_points(self, exclude: Sequence[str]) -> None:
        for name, value in self._entry_points().items():
            match = _ENTRY_POINT.fullmatch(value)
            if not match or not re.fullmatch(r"\w[\w.+-]*", name):
                raise MacgpuError(f"{self.wheel.filename} has an unreadable entry point: {name} = {value}")
            target = os.path.join(self.schemes["scripts"], name)
            if not self._matches(target, exclude):
                module, function = match.group(1, 2)
                head = function.split(".")[0]
                text = _SCRIPT.format(python=self.interpreter, module=module, head=head, function=function)
                self._write(target, os.fsencode(text), 0o755)

    def reserve_bytecode(self) -> None:
        """Put an empty file where Python will cache each module. The module's first import replaces it.

        conda removes only the paths that a package lists. Caches left behind would keep the package's folder,
        which then imports as an empty module.
        """
        for path in list(self.written):
            folder, name = os.path.split(path)
            if name.endswith(".py") and path.startswith(self.site_packages + "/"):
                tagged = f"__pycache__/{name[:-3]}.cpython-{self.python.replace('.', '')}.pyc"
                cache = os.path.join(folder, name + "c" if self.python.startswith("2.") else tagged)
                if not os.path.exists(cache):
                    self._write(cache, b"", 0o644)

    def rename(self, name: str) -> None:
        """Make the distribution known to pip as `name`."""
        old, self.dist_info = self.dist_info, f"{name.replace('-', '_')}-{self.dist_info.partition('-')[2]}"
        before, after = (os.path.join(self.site_packages, folder, "") for folder in (old, self.dist_info))
        os.rename(before, after)
        self.written = [path.replace(before, after) for path in self.written]
        with open(after + "METADATA", "rb") as file:
            metadata = re.sub(rb"(?m)^Name: *\S+", b"Name: " + name.encode(), file.read(), count=1)
        self.written.remove(after + "METADATA")
        self._write(after + "METADATA", metadata, 0o644)

    def mark_as_condas(self) -> None:
        """With no RECORD, pip cannot uninstall the package, and so stops before it installs a CPU build."""
        self._write(os.path.join(self.site_packages, self.dist_info, "INSTALLER"), b"conda\n", 0o644)

    def claim(self, name: str) -> None:
        """Make pip believe that the same version of `name`, which has the same files, is installed too."""
        version = self.dist_info[: -len(".dist-info")].partition("-")[2]
        folder = os.path.join(self.site_packages, f"{name.replace('-', '_')}-{version}.dist-info")
        metadata = f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n"
        self._write(os.path.join(folder, "METADATA"), metadata.encode(), 0o644)
        self._write(os.path.join(folder, "INSTALLER"), b"conda\n", 0o644)

    def _target(self, name: str) -> str:
        # By way of bytes, because Python 3.6 in the C locale cannot encode other file names.
        parts = os.fsdecode(name.encode("utf-8")).split("/")
        folder = self.site_packages
        if name.startswith("/") or ".." in parts:
            raise MacgpuError(
                f"{self.wheel.filename} holds {name}, which would land outside the environment."
            )
        if parts[0].endswith(".data") and len(parts) > 2:
            if parts[1] not in self.schemes:
                raise MacgpuError(f"{self.wheel.filename} holds {name}, which has no place to be installed.")
            folder, parts = self.schemes[parts[1]], parts[2:]
        return os.path.join(folder, *parts)

    def _matches(self, target: str, globs: Sequence[str]) -> bool:
        base = self.site_packages if target.startswith(self.site_packages + "/") else self.prefix
        return any(fnmatch.fnmatchcase(os.path.relpath(target, base), glob) for glob in globs)

    def _extract(self, member: zipfile.ZipInfo, target: str) -> None:
        is_script = os.path.dirname(target) == self.schemes["scripts"]
        mode = 0o755 if is_script or member.external_attr >> 16 & 0o111 else 0o644
        with self.wheel.open(member) as source:
            start = source.readline(1024)
            if is_script and start.startswith(b"#!python"):
                start = b"#!" + os.fsencode(self.interpreter) + b"\n"
            self._write(target, start, mode)
            with open(target, "ab") as file:
                shutil.copyfileobj(source, file, 1 << 20)

    def _write(self, target: str, content: bytes, mode: int) -> None:
        os.makedirs(os.path.dirname(target), exist_ok=True)
        if os.path.lexists(target):
            os.remove(target)  # It may be a hard link into conda's package cache.
        with open(target, "wb") as file:
            file.write(content)
        os.chmod(target, mode)
        self.written.append(target)

    def _entry_points(self) -> Dict[str, str]:
        name = self.dist_info + "/entry_points.txt"
        if name not in self.wheel.namelist():
            return {}
        parser = configparser.ConfigParser(delimiters="=", interpolation=None, strict=False)
        parser.optionxform = str  # type: ignore[assignment, method-assign]
        parser.read_file(line.strip() for line in self.wheel.read(name).decode("utf-8-sig").splitlines())
        sections = [section for section in ("console_scripts", "gui_scripts") if section in parser]
        return {name: value for section in sections for name, value in parser[section].items()}


def install_wheel(
    path: str, prefix: str, python: str, exclude: Sequence[str] = (), names: Sequence[str] = ()
) -> List[str]:
    """Install for Python `python` (such as "3.6"), and return the paths of the files written.

    `names` are those by which pip is to know it, if not the wheel's own. The first gets its metadata.
    """
    try:
        with zipfile.ZipFile(path) as wheel:
            installation = Installation(wheel, os.path.abspath(prefix), python)
            installation.unpack(exclude)
            installation.write_entry_points(exclude)
            if names:
                installation.rename(names[0])
            for name in names[1:]:
                installation.claim(name)
            # conda-build compiles the modules itself, if the prefix has a Python to do it with.
            if not os.path.exists(installation.interpreter):
                installation.reserve_bytecode()
            installation.mark_as_condas()
            return installation.written
    except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, ValueError, configparser.Error) as error:
        raise MacgpuError(f"{path} is damaged: {error}", "Download or build the wheel again.") from None


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("wheel")
    parser.add_argument("--prefix", required=True)
    parser.add_argument("--python", required=True, metavar="VERSION", help="such as 3.6")
    parser.add_argument(
        "--exclude",
        action="append",
        default=[],
        metavar="GLOB",
        help="leave out files, by their path in site-packages or else in the prefix (bin/tensorboard)",
    )
    parser.add_argument("--name", action="append", default=[], help="a name by which pip is to know it")
    arguments = parser.parse_args()
    written = install_wheel(
        arguments.wheel, arguments.prefix, arguments.python, arguments.exclude, arguments.name
    )
    print(f"Installed {len(written)} files.")


if __name__ == "__main__":
    run(main)
