"""Make installed Mach-O files find their libraries by rpath alone, with SIP on.

A file that uses CUDA searches its own package, the environment's lib, the toolkit's lib and then
/usr/local/cuda/lib. Rpaths that lead nowhere on a user's Mac are removed, which also makes room.
Every file is planned before any is changed, and each is read back afterwards.
"""

import argparse
import fnmatch
import os
import shutil
import stat
import subprocess
import sys
from typing import Dict, Iterable, List, NamedTuple, Optional, Sequence

import cuda_toolkit
from entry_point import run
from load_commands import Image, find_machos, read_image
from macgpu_error import MacgpuError

# cctools' name on conda-forge, then Apple's.
_TOOL_NAMES = ("x86_64-apple-darwin13.4.0-install_name_tool", "install_name_tool")
_ON_EVERY_MAC = ("/usr/lib/", "/System/Library/", cuda_toolkit.DRIVER_FRAMEWORK + "/")
_RPATH = "@rpath/"
_DYLIB_COMMAND, _RPATH_COMMAND = 24, 12  # bytes before the name
_RESERVED_BYTES = 16  # cctools will not use the last of a header's room.


class Plan(NamedTuple):
    path: str
    before: Image
    install_name: Optional[str]
    needs: List[str]
    rpaths: List[str]

    def is_met_by(self, image: Optional[Image]) -> bool:
        wanted = (self.install_name, self.needs, self.rpaths)
        return image is not None and (image.install_name, image.needs, image.rpaths) == wanted

    def missing_bytes(self) -> int:
        old = _header_bytes(self.before.install_name, self.before.needs, self.before.rpaths)
        growth = _header_bytes(self.install_name, self.needs, self.rpaths) - old
        return growth - max(0, self.before.free_bytes - _RESERVED_BYTES)


def _header_bytes(install_name: Optional[str], needs: List[str], rpaths: List[str]) -> int:
    commands = [(_DYLIB_COMMAND, name) for name in [install_name or "", *needs]]
    commands += [(_RPATH_COMMAND, rpath) for rpath in rpaths]
    return sum((fixed + len(os.fsencode(text)) + 8) // 8 * 8 for fixed, text in commands)


def _unique(items: Iterable[str]) -> List[str]:
    return list(dict.fromkeys(items))


class Planner:
    """Decides the links and rpaths of the files of one package, installed under `prefix`."""

    def __init__(
        self,
        prefix: str,
        paths: Sequence[str],
        cuda: str,
        opens_cuda: Sequence[str],
        renames: Optional[Dict[str, str]] = None,
    ) -> None:
        self.renames = renames or {}
        self.prefix = prefix
        self.lib = os.path.join(prefix, "lib")
        self.cuda = cuda
        self.opens_cuda = opens_cuda
        self.shipped: Dict[str, List[str]] = {}
        for path in paths:
            self.shipped.setdefault(os.path.basename(path), []).append(os.path.dirname(path))

    def plan(self, path: str, image: Image) -> Plan:
        needs = [self._link(path, name) for name in image.needs]
        needs = [self.renames.get(name, name) for name in needs]
        own_name = image.install_name
        if own_name and own_name.startswith("/"):
            own_name = _RPATH + os.path.basename(own_name)
        plan = Plan(path, image, own_name, needs, self._rpaths(path, image, needs))
        if plan.missing_bytes() > 0:
            raise MacgpuError(
                f"{self.shown(path)} has no room in its header for the rpaths that it needs: "
                f"it is {plan.missing_bytes()} bytes short.",
                "Link it again with -Wl,-headerpad_max_install_names.",
            )
        return plan

    def shown(self, path: str) -> str:
        return os.path.relpath(path, self.prefix).rpartition("site-packages/")[2]

    def _link(self, path: str, name: str) -> str:
        leaf = os.path.basename(name)
        if name.startswith(_RPATH + "CUDA.framework/"):
            return os.path.join(os.path.dirname(cuda_toolkit.DRIVER_FRAMEWORK), name[len(_RPATH) :])
        if name.startswith(("@", *_ON_EVERY_MAC)) or name == cuda_toolkit.DRIVER_LIBRARY:
            return name
        if cuda_toolkit.is_cuda_library(name) or leaf in self.shipped:
            return _RPATH + leaf
        if os.path.isabs(name) and os.path.realpath(name).startswith(self.lib + "/"):
            folder = os.path.realpath(os.path.dirname(name))
            return _RPATH + os.path.relpath(os.path.join(folder, leaf), self.lib)
        if os.path.isabs(name):
            raise MacgpuError(
                f"{self.shown(path)} links {name}, which other Macs do not have.",
                "Build it again without Homebrew's, MacPorts' or other local libraries in reach, "
                "or put that library inside the wheel (delocate-wheel does).",
            )
        return name

    def _rpaths(self, path: str, image: Image, needs: List[str]) -> List[str]:
        here = os.path.dirname(path)
        folders = _unique(filter(None, (self._own_folder(here, rpath) for rpath in image.rpaths)))
        uses_lib = False
        for name in (name[len(_RPATH) :] for name in needs if name.startswith(_RPATH)):
            if any(os.path.exists(os.path.join(folder, name)) for folder in folders):
                continue
            homes = [folder for folder in self.shipped.get(name, []) if folder != self.lib]
            if homes:
                folders.append(min(homes, key=lambda folder: os.path.relpath(folder, here).count("..")))
            else:
                uses_lib = True

        opens_cuda = any(fnmatch.fnmatchcase(os.path.basename(path), glob) for glob in self.opens_cuda)
        cuda_links = [
            name for name in needs if name.startswith(_RPATH) and cuda_toolkit.is_cuda_library(name)
        ]
        if uses_lib or opens_cuda or cuda_links:
            folders.append(self.lib)
        rpaths = [_spelled(here, folder, image.rpaths) for folder in folders]
        if opens_cuda or cuda_links:
            rpaths += cuda_toolkit.library_folders(self.cuda)
        if opens_cuda or any("libcupti" in name for name in cuda_links):
            rpaths.append(cuda_toolkit.cupti_folder(self.cuda))
        return rpaths + _unique(rpath for rpath in image.rpaths if rpath.startswith("@executable_path"))

    def _own_folder(self, here: str, rpath: str) -> Optional[str]:
        """The folder of the environment that an rpath means, unless it is lib, which has its own place."""
        folder = _expand(here, rpath.replace("$ORIGIN", "@loader_path"))
        if not os.path.isabs(folder) or not os.path.isdir(folder):
            return None
        folder = os.path.realpath(folder)
        return folder if folder.startswith(self.prefix + "/") and folder != self.lib else None


def _expand(here: str, rpath: str) -> str:
    return os.path.normpath(rpath.replace("@loader_path", here, 1))


def _spelled(here: str, folder: str, existing: List[str]) -> str:
    """The rpath for a folder, as the file already spells it if it does, so that it need not change."""
    for rpath in existing:
        if rpath.startswith("@loader_path") and _expand(here, rpath) == folder:
            return rpath
    return "@loader_path" if folder == here else "@loader_path/" + os.path.relpath(folder, here)


def _find_tool() -> str:
    chosen = os.environ.get("MACGPU_INSTALL_NAME_TOOL")
    names = [chosen] if chosen else _TOOL_NAMES
    # Beside conda-build's Python first: on a Mac without Xcode, /usr/bin's only offers to install it.
    folders = os.path.dirname(sys.executable) + os.pathsep + os.environ.get("PATH", "")
    for name in names:
        tool = shutil.which(name, path=folders)
        if tool:
            return tool
    raise MacgpuError(
        f"{names[-1]} was not found.",
        "Install Apple's Command Line Tools or conda-forge's cctools_osx-64, "
        "or set MACGPU_INSTALL_NAME_TOOL to the program's path.",
    )


def _install_name_tool(path: str, options: List[str]) -> None:
    result = subprocess.run([_find_tool(), *options, path], stdout=subprocess.PIPE, stderr=subprocess.STDOUT)
    if result.returncode:
        raise MacgpuError(f"Could not relink {path}: {os.fsdecode(result.stdout).strip()}")


def _each(option: str, values: Iterable[str]) -> List[str]:
    return [word for value in values for word in (option, value)]


def _rewrite(plan: Plan) -> None:
    rpaths = plan.before.rpaths
    kept = [rpath for rpath in rpaths if rpath in plan.rpaths]
    if kept != plan.rpaths[: len(kept)] or rpaths != _unique(rpaths):
        # One run can neither move an rpath nor remove it twice, so clear them all first.
        for _ in range(max(map(rpaths.count, rpaths))):
            image = read_image(plan.path)
            if image and image.rpaths:
                _install_name_tool(plan.path, _each("-delete_rpath", _unique(image.rpaths)))
        rpaths = kept = []

    options = _each("-delete_rpath", (rpath for rpath in rpaths if rpath not in kept))
    options += _each("-add_rpath", plan.rpaths[len(kept) :])
    for old, new in dict(zip(plan.before.needs, plan.needs)).items():
        if old != new:
            options += ["-change", old, new]
    if plan.install_name and plan.install_name != plan.before.install_name:
        options += ["-id", plan.install_name]
    if options:
        _install_name_tool(plan.path, options)


def apply(plan: Plan) -> None:
    """Change one file, and read it back: the tool also exits 0 when it has done nothing."""
    os.chmod(plan.path, os.stat(plan.path).st_mode | stat.S_IWUSR)
    _rewrite(plan)
    if not plan.is_met_by(read_image(plan.path)):
        raise MacgpuError(
            f"install_name_tool reported success, but {plan.path} does not have the links that it was given.",
            "Put Apple's or cctools' install_name_tool first on PATH.",
        )


def relink(
    prefix: str,
    roots: Sequence[str],
    cuda: str,
    opens_cuda: Sequence[str] = (),
    dry_run: bool = False,
    renames: Optional[Dict[str, str]] = None,
) -> None:
    """Relink the Mach-O files under `roots`, which are inside the environment `prefix`.

    `renames` maps a library's install name to another, by which the files are to ask for it.
    """
    paths = _unique(path for root in roots for path in find_machos(os.path.realpath(root)))
    planner = Planner(os.path.realpath(prefix), paths, cuda, opens_cuda, renames)
    images = [(path, read_image(path)) for path in paths]
    plans = [planner.plan(path, image) for path, image in images if image and image.loadable]
    changes = [plan for plan in plans if not plan.is_met_by(plan.before)]
    for plan in changes:
        print(f"{ascii(planner.shown(plan.path))[1:-1]}: rpaths {plan.rpaths!a}", flush=True)
        if not dry_run:
            apply(plan)
    print(f"{'Would relink' if dry_run else 'Relinked'} {len(changes)} of {len(plans)} Mach-O files.")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("roots", nargs="+", metavar="PATH", help="the package's files or folders")
    parser.add_argument("--prefix", required=True, help="the environment that holds them")
    parser.add_argument("--cuda", required=True, metavar="VERSION", help="the toolkit, such as 10.0")
    parser.add_argument(
        "--opens-cuda",
        action="append",
        default=[],
        metavar="GLOB",
        help="names of files that open CUDA libraries at run time; they also search CUPTI's folder",
    )
    parser.add_argument("--dry-run", action="store_true", help="check every file, and change none")
    arguments = parser.parse_args()
    relink(arguments.prefix, arguments.roots, arguments.cuda, arguments.opens_cuda, arguments.dry_run)


if __name__ == "__main__":
    run(main)
