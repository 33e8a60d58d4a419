"""Take the toolkit's libraries out of NVIDIA's disk image with 7-Zip, which needs no Mac and no mount."""

import gzip
import os
import re
import shutil
import subprocess
import tarfile
import zlib
from typing import IO

from cudnn_files import is_web_page
from macgpu_error import MacgpuError

GET_IMAGE = 'Download the "dmg (local)" installer for macOS from NVIDIA\'s CUDA toolkit archive.'
# Several times what any of the toolkits unpacks to.
MOST_BYTES = 16 << 30

_PAYLOAD = "cuda_mac_installer_tk.tar.gz"
_WANTED = re.compile(
    r"(?:\.?/)?Developer/NVIDIA/CUDA-[\d.]+/"
    r"(version\.txt|(?:doc/)?EULA\.txt|(?:extras/CUPTI/)?lib/lib(?!npp|nvgraph)[\w.+-]+\.dylib)"
)
_TRAILER_SIZE = 512
_OTHER_SYSTEMS = {b"#!": "Linux", b"!<arch>\n": "Linux", b"\xed\xab\xee\xdb": "Linux", b"MZ": "Windows"}


def require_image(source: str) -> None:
    """Two of NVIDIA's file names lack .dmg, so an image is known by its trailer."""
    with open(source, "rb") as file:
        start = file.read(_TRAILER_SIZE)
        file.seek(max(0, os.path.getsize(source) - _TRAILER_SIZE))
        if file.read(4) == b"koly":
            return
    if is_web_page(start):
        raise MacgpuError(f"{source} is a web page, not a disk image.", GET_IMAGE)
    for magic, system in _OTHER_SYSTEMS.items():
        if start.startswith(magic):
            raise MacgpuError(f"{source} is an installer for {system}, not for macOS.", GET_IMAGE)
    raise MacgpuError(f"{source} is not a disk image, or its download did not finish.", GET_IMAGE)


def unpack_image(source: str, scratch: str) -> str:
    """Return a folder in `scratch` that is laid out as the installed toolkit is."""
    # 7-Zip chooses a format by the suffix, and takes * and ? in a path for wildcards.
    image, root = os.path.join(scratch, "image.dmg"), os.path.join(scratch, "toolkit")
    os.symlink(os.path.abspath(source), image)
    program = os.environ.get("MACGPU_7ZIP") or shutil.which("7zz")
    if not program:
        raise MacgpuError(
            f"{source} is a disk image, and 7-Zip is not at hand to read it.",
            "Give the file a name that ends in .dmg, and the recipe installs 7-Zip from conda-forge.",
        )
    command = [program, "e", "-so", image, "-r", _PAYLOAD]
    damaged = MacgpuError(f"{source} is cut short or damaged.", "Download it again, and let it finish.")
    quiet = subprocess.DEVNULL
    with subprocess.Popen(command, stdin=quiet, stdout=subprocess.PIPE, stderr=quiet) as seven_zip:
        assert seven_zip.stdout
        try:
            _extract(source, seven_zip.stdout, root)
        except (tarfile.TarError, EOFError, zlib.error):
            raise damaged from None
        except OSError as error:
            raise (error if error.errno else damaged) from None  # gzip raises OSError with no number.
    if seven_zip.returncode:
        raise damaged
    if not os.path.isdir(root):
        raise MacgpuError(
            f"{source} holds no CUDA toolkit. It is damaged, or it is the driver or the network installer.",
            GET_IMAGE,
        )
    return root


def _extract(source: str, payload: IO[bytes], root: str) -> None:
    with gzip.open(payload) as stream:
        if not stream.peek(1):
            return
        with tarfile.open(fileobj=stream, mode="r|") as tar:
            for member in tar:
                if member.offset_data + member.size > MOST_BYTES:
                    raise MacgpuError(
                        f"{source} holds over {MOST_BYTES >> 30} GiB, so it is not the toolkit.", GET_IMAGE
                    )
                wanted = _WANTED.fullmatch(member.name)
                if wanted:
                    _write(tar, member, os.path.join(root, wanted.group(1)))
        stream.read(1 << 20)  # Past the padding, to gzip's own checksum.


def _write(tar: tarfile.TarFile, member: tarfile.TarInfo, path: str) -> None:
    """A link keeps only the last name of its target, so that nothing leads out of the folder."""
    os.makedirs(os.path.dirname(path), exist_ok=True)
    content = tar.extractfile(member) if member.isfile() else None
    if content:
        with open(path, "xb") as file:
            shutil.copyfileobj(content, file, 1 << 20)
    elif member.linkname:
        os.symlink(os.path.basename(member.linkname), path)
