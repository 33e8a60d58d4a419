"""zstd, from the standard library or its backport. Unlike the zstandard package, it notices a cut stream."""

import sys

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

__all__ = ["zstd"]
