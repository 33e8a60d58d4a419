"""The bottom layer: the facts and the types that the builder, the doctor and the recipes share.

cuda_toolkit, errors and versions are also linked into scripts/helpers, so they import no module of ours.
"""
