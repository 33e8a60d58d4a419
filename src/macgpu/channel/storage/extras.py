"""Files at a channel's top that are not packages. Unlike a package, an extra may be replaced."""

from collections.abc import Mapping
from dataclasses import replace

from macgpu.channel import layout
from macgpu.channel.storage.channel import Channel
from macgpu.checksums import digest
from macgpu.errors import MacgpuError
from macgpu.formats.environment_files import require_no_secret


def add_extras(channel: Channel, files: Mapping[str, bytes]) -> list[str]:
    """Put in `macgpu-doctor.pyz` and `environments/NAME.yml` files, and return the paths that changed.

    Everyone who uses the channel can read these files, so one that holds a secret is refused.
    """
    for path in files:
        if not layout.is_extra(path):
            raise MacgpuError(
                f"{path} cannot be put in a channel.",
                f"Name it {layout.ENVIRONMENTS}/NAME.yml, with only letters, digits and _ . + - in NAME.",
            )
        if path != layout.DOCTOR:
            require_no_secret(files[path], path)
    with channel.transaction() as change:
        catalog = channel.catalog()
        extras = {**catalog.extras, **{path: digest(data) for path, data in files.items()}}
        spellings: dict[str, str] = {}
        if generated := sorted(catalog.lock_files().keys() & files.keys()):
            raise MacgpuError(
                f"{generated[0]} is a lock's file in the channel.", "Rename the environment file."
            )
        for path in (*extras, *catalog.lock_files()):
            if (other := spellings.setdefault(path.lower(), path)) != path:
                raise MacgpuError(f"{path} and {other} are one file on a Mac's disk.", "Rename one of them.")
        changed = [
            path
            for path, data in sorted(files.items())
            if catalog.extras.get(path) != extras[path] or not channel.holds(path, data)
        ]
        for path in changed:
            change.write(path, files[path])
        channel.save(change, replace(catalog, extras=extras))
    return changed
