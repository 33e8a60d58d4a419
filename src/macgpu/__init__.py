"""Build, audit and publish CUDA conda packages for macOS High Sierra."""

__version__ = "0.2.0"
