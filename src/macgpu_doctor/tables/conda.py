"""The releases of conda that serve on High Sierra."""

from __future__ import absolute_import, unicode_literals

# The oldest conda that can install from the channel. Locks need `__unix`, which came in conda 4.9.0.
FIRST_SOUND = "4.9"

# Where `install` unpacks the channel's micromamba, under the home folder.
MICROMAMBA_PROGRAM = "micromamba/bin/micromamba"

LAST_MINIFORGE = "26.1.1-3"
MINIFORGE_INSTALLER = "Miniforge3-{}-MacOSX-x86_64.sh".format(LAST_MINIFORGE)
MINIFORGE_URL = "https://github.com/conda-forge/miniforge/releases/download/{}/{}".format(
    LAST_MINIFORGE, MINIFORGE_INSTALLER
)
