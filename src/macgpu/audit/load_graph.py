"""Which binaries load which: whose fault stops `import`, and what else a fault stops."""

from collections import defaultdict
from collections.abc import Callable, Iterable

from macgpu.audit.contents import Contents
from macgpu.audit.dyld import Link
from macgpu.audit.python_packages import is_extension, is_test

NOT_IMPORTED = 10_000  # Deeper than any file can lie.


def import_ranks(contents: Contents, links: Iterable[Link]) -> Callable[[str], int]:
    """A rank for each path, the lowest first. Test programs come last.

    What an extension loads has the depth of the extension's folder, as torch/_C.so is imported always, and
    one that lies deeper only by some.
    """
    loads: dict[str, list[str]] = defaultdict(list)
    for link in links:
        if link.target.source == "file":
            loads[link.user.place] += link.target.places
    depths: dict[str, int] = {}
    extensions = filter(is_extension, (*contents.binaries, *contents.damaged, *contents.linux_libraries))
    for extension in sorted(map(contents.place, extensions), key=lambda place: place.count("/")):
        pending = [extension]
        while pending:
            if (place := pending.pop()) not in depths:
                depths[place] = extension.count("/")
                pending += loads[place]
    return lambda path: depths.get(contents.place(path), NOT_IMPORTED + is_test(path))


def with_their_users(contents: Contents, links: Iterable[Link], paths: Iterable[str]) -> set[str]:
    """These binaries, and those that cannot load without one of them."""
    users: dict[str, list[str]] = defaultdict(list)
    for link in links:
        if link.target.source == "file" and not link.library.weak:
            users[link.target.places[0]].append(link.user.path)
    reached = list(paths)
    for path in reached:
        reached += users.pop(contents.place(path), ())
    return set(reached)
