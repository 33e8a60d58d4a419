"""Stand-ins for NVIDIA's CUDA toolkit: its folder and its disk image, with libraries that hold no code."""

import io
import tarfile
from pathlib import Path

from support.disk_images import disk_image
from support.machos import assemble

EULA = "A stand-in for NVIDIA's end user license agreement.\n"
PAYLOAD = "CUDAMacOSXInstaller.app/Contents/Resources/payload"


def toolkit_folder(folder, release="10.0.130"):
    """Write version.txt, the license and the libraries, among them some that are not packaged."""
    folder, cuda = Path(folder), release.rpartition(".")[0]
    short = "10" if cuda == "10.1" else cuda
    versions = dict.fromkeys(["cublas", "cufft", "curand", "cusolver", "cusparse", "nppc"], short)
    versions |= dict.fromkeys(["cudart", "cupti", "nvrtc", "nvrtc-builtins"], cuda) | {"nvToolsExt": "1"}
    versions |= {"cublasLt": short} if cuda == "10.1" else {}
    for name, number in versions.items():
        library = folder / ("extras/CUPTI/lib" if name == "cupti" else "lib") / f"lib{name}.{number}.dylib"
        needs = ["@rpath/libcublasLt.10.dylib"] if (name, cuda) == ("cublas", "10.1") else []
        library.parent.mkdir(parents=True, exist_ok=True)
        library.write_bytes(assemble(install_name=f"@rpath/{library.name}", needs=needs, min_macos="10.11"))
        library.with_name(f"lib{name}.dylib").unlink(missing_ok=True)
        library.with_name(f"lib{name}.dylib").symlink_to(library.name)
    (folder / "lib/libcudart_static.a").write_bytes(b"!<arch>\n")
    (folder / "version.txt").write_text(f"CUDA Version {release}\n")
    (folder / "EULA.txt").write_text(EULA)
    return folder


def payload(folder, cuda="10.0"):
    """The bytes of the archive in which NVIDIA's installer carries the toolkit."""
    content = io.BytesIO()
    with tarfile.open(fileobj=content, mode="w:gz") as archive:
        archive.add(folder, f"./Developer/NVIDIA/CUDA-{cuda}")
    return content.getvalue()


def toolkit_image(path, archive):
    """Write NVIDIA's .dmg around `archive`, which `payload` gives. With None, it holds only the driver."""
    files = {f"{PAYLOAD}/cuda_mac_installer_drv.tar.gz": b"the driver"}
    files |= {f"{PAYLOAD}/cuda_mac_installer_tk.tar.gz": archive} if archive else {}
    return disk_image(path, "CUDAMacOSXInstaller", files)
