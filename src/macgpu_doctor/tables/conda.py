"""The releases of conda that serve on High Sierra."""

from __future__ import absolute_import, unicode_literals

# From conda's changelog: `__osx`, which the packages depend on, came in 4.8.0. 4.8.4 mended its solving.
FIRST_WITH_OSX = "4.8"
FIRST_SOUND = "4.8.4"

LAST_MINIFORGE = "26.1.1-3"
MINIFORGE_INSTALLER = "Miniforge3-{}-MacOSX-x86_64.sh".format(LAST_MINIFORGE)
MINIFORGE_URL = "https://github.com/conda-forge/miniforge/releases/download/{}/{}".format(
    LAST_MINIFORGE, MINIFORGE_INSTALLER
)
