"""Install Bazel for one build, and tell it where its downloads are."""

import glob
import hashlib
import os
import shlex
import shutil
import ssl
import struct
import zipfile
from typing import List, Optional

from compiled_build import warn
from folder_settings import folder_setting, is_in_home, kept_sources, path_setting
from macgpu_error import MacgpuError


def download_folders() -> List[str]:
    """Where Bazel looks for an archive, by its name and hash, before it downloads it."""
    sources, chosen = kept_sources(), folder_setting("MACGPU_BAZEL_DISTDIR")
    kept = sorted(glob.glob(glob.escape(sources) + "/files/*")) if sources else []
    return [*kept, chosen] if chosen else kept


def cache_folder() -> Optional[str]:
    """The folder that the user has chosen for TensorFlow's kept compiles, made if need be."""
    folder = path_setting("MACGPU_BAZEL_CACHE")
    if not folder:
        return None
    try:
        os.makedirs(folder, exist_ok=True)
    except OSError as error:
        raise MacgpuError(
            f"MACGPU_BAZEL_CACHE is {folder}, where no folder can be made: {error.strerror}.",
            "Name a folder that you can write to, such as /Users/Shared/macgpu-bazel.",
        ) from None
    if is_in_home(folder):
        warn("MACGPU_BAZEL_CACHE is in your home folder, whose path may end up in the binaries.")
    return os.path.realpath(folder)


def _key_store(certificates: List[bytes]) -> bytes:
    """A Java key store (JKS) that trusts these DER certificates, and has an empty password."""

    def text(value: str) -> bytes:
        return struct.pack(">H", len(value)) + value.encode("ascii")

    store = struct.pack(">III", 0xFEEDFEED, 2, len(certificates))
    for number, certificate in enumerate(certificates):
        # The kind of entry, its name, its date, and the certificate's type and length.
        store += struct.pack(">I", 2) + text(str(number)) + bytes(8) + text("X.509")
        store += struct.pack(">I", len(certificate)) + certificate
    return store + hashlib.sha1(b"Mighty Aphrodite" + store).digest()


def trust_options(folder: str) -> List[str]:
    """Startup options with which Bazel trusts the authorities that conda's Python does.

    Bazel's own Java has the list of 2018, without the roots of Google, which runs Bazel's mirror.
    """
    certificates = ssl.create_default_context().get_ca_certs(binary_form=True)
    if not certificates:
        return []
    path = os.path.join(folder, "roots.jks")
    with open(path, "wb") as file:
        file.write(_key_store(certificates))
    return ["--host_jvm_args=-Djavax.net.ssl.trustStore=" + path]


def install_bazel(installer_folder: str, programs: str, output_root: str) -> None:
    """Put a `bazel` in the folder `programs` that keeps all its files under `output_root`.

    The installer is a script with a zip file after it. It is not run, because the script has at times
    demanded a JDK, and Bazel carries its own.
    """
    names = [name for name in os.listdir(installer_folder) if name.endswith(".sh")]
    real = os.path.join(programs, "bazel-real")
    os.makedirs(programs, exist_ok=True)
    try:
        installer = zipfile.ZipFile(os.path.join(installer_folder, names[0]))
        with installer, installer.open("bazel-real") as source, open(real, "wb") as target:
            shutil.copyfileobj(source, target)
    except (IndexError, KeyError, zipfile.BadZipFile):
        raise MacgpuError(
            f"{installer_folder} holds no Bazel installer with a bazel-real inside.",
            "Check the second source in the recipe's meta.yaml.",
        ) from None

    # TensorFlow's configure runs whatever `bazel` is on PATH, with no way to give it options.
    launcher = os.path.join(programs, "bazel")
    words = [real, "--output_user_root=" + output_root, *trust_options(programs)]
    command = " ".join(map(shlex.quote, words))
    with open(launcher, "wb") as file:
        file.write(os.fsencode(f'#!/bin/sh\nexec {command} "$@"\n'))
    for path in (real, launcher):
        os.chmod(path, 0o755)
