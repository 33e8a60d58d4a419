"""NVIDIA's cuDNN archives for macOS, and downloading one."""

from typing import NamedTuple, Optional

from macgpu_error import MacgpuError
from nvidia_files import download, mirror_setting
from versions import has_prefix

NVIDIA = "https://developer.download.nvidia.com/compute/redist/cudnn"
_BY_HAND = "Download it with a browser, and pass --cudnn PATH (MACGPU_CUDNN=PATH for plain conda-build)."


class Release(NamedTuple):
    cuda: str
    version: str  # as the archive's name gives it
    sha256: str

    @property
    def file_name(self) -> str:
        return f"cudnn-{self.cuda}-osx-x64-v{self.version}.tgz"

    @property
    def folder(self) -> str:
        return "v" + ".".join(self.version.split(".")[:3])


# Oldest first. The checksums are those in cudnnenv (github.com/unnonouno/cudnnenv, commit 36c7748).
RELEASES = [
    Release("8.0", "5.1", "2528f09bfbfafc7397682308d0809f22609b57eea9faec51f320ce8aab2ebec6"),
    Release("9.2", "7.2.1.38", "62f92b4b70fa876715fcef062776046f9d2a4ff11d0b6d6eabddefa48626d34f"),
    Release("10.0", "7.3.0.29", "a722448a4efa2448028543fdb563ea1b8c3bb8a99da53d041e668b1dfdc76099"),
    Release("10.0", "7.4.1.5", "82cdd28ea38724e0be4cac8dd67cec5ec2936a662a992a8740682e837972ec2d"),
    Release("10.0", "7.4.2.24", "4b1c53af7e50ff046ed53d4ba9129900da9bef0008b93cefad2e4195f1ee8ebb"),
    Release("10.0", "7.5.0.56", "5f72e5776eef6a4c5fc5c677404511faabc929864bd0886b884560e5bcdc8f54"),
    Release("10.1", "7.5.0.56", "58f7e5b51e3229cb294c1c134eef3ca1a0be1b3d12c3277d24d1912051f54840"),
    Release("10.0", "7.5.1.10", "152aaaba608f1cb55bc84fa51b26bb7515ae9b791d2a847a542c48b57d52f540"),
    Release("10.1", "7.5.1.10", "2035071b11ffd7da8473f47a63ffd6610cb73108e072ff44b708ec833c218b45"),
    Release("10.0", "7.6.0.64", "30ea0ef517d1f8a2be29a13bdefa9abd71d952d0cddfb8b2c3fba36a48c46f0f"),
    Release("10.1", "7.6.0.64", "8d1417e8f528cfda4e859cf41ecb843bad0a8920935ce0dadde5f7327d8427fb"),
    Release("10.0", "7.6.1.34", "a8e18c9f0b9641e0d35369ce8be36ab22aa45b979275b55fce86a09918922bd5"),
    Release("10.1", "7.6.1.34", "22f7783cf5a1c11f53d040e16fdf5210f9a4e7db0f610e9b4674651801a667bc"),
    Release("10.0", "7.6.2.24", "412d3790c496e518bbcde56f6125b2cecc0c93ad87b91431f87b753b1d2f01df"),
    Release("10.1", "7.6.2.24", "84c3298bad04b2944350001a9302b200846ccf3c41e01d7269027b52352608b9"),
    Release("10.0", "7.6.3.30", "2b93e5c07345b08dec4b7bb5ed0c41b78ab39f413ae93edc881fbbfcba00976c"),
    Release("10.1", "7.6.3.30", "081703baa7c117d93ab0c753e4029c5b3c6f9517cde2ce4f8bebd324a67900f0"),
    Release("10.0", "7.6.4.38", "af01ab841caec25087776a6b8fc7782883da12e590e24825ad1031f9ae0ed4b1"),
    Release("10.1", "7.6.4.38", "bfced062c3689ced2c1fb49c7d5052e6bc3da6974c1eb707e4dcf8cd209d4236"),
    Release("10.0", "7.6.5.32", "6fa0b819374da49102e285ecf7fcb8879df4d0b3cc430cc8b781cdeb41009b47"),
    Release("10.1", "7.6.5.32", "8ecce28a5ed388a2b9b2d239e08d7c550f53b79288e6d9e5eb4c152bfc711aff"),
]


def release_with(sha256: str) -> Optional[Release]:
    return next((release for release in RELEASES if release.sha256 == sha256), None)


def newest_release(cuda: str, series: str) -> Release:
    for release in reversed(RELEASES):
        if release.cuda == cuda and has_prefix(release.version, series):
            return release
    raise MacgpuError(f"No checksum is on record for cuDNN {series} for CUDA {cuda}.", _BY_HAND)


def download_archive(release: Release, folder: str) -> str:
    """Download an archive from NVIDIA, or from a mirror with the same layout."""
    place = mirror_setting("MACGPU_CUDNN_MIRROR", _BY_HAND) or NVIDIA
    return download(f"{place}/{release.folder}/{release.file_name}", release.sha256, folder, _BY_HAND)
