from macgpu.tools.downloading import Downloader

__all__ = ["Downloader"]
