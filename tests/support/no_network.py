"""Run a command with a loopback of its own and no other network."""

from pathlib import Path

from support.host import require_user_namespaces
from support.tools import tool


def cut_off():
    """What goes before the command. It holds for all that the command starts."""
    require_user_namespaces()
    namespaces = ["--unshare-user", "--uid", "501", "--gid", "20", "--unshare-net"]
    # /run may hold the socket of a resolver, which would look names up for the command.
    files = ["--dev-bind", "/", "/", "--tmpfs", "/run"]
    return [tool("bubblewrap", "bwrap"), "--die-with-parent", *files, *namespaces]


def is_cut_off():
    """Whether this process has no route but loopback's."""
    tables = [Path("/proc/net", name) for name in ("route", "ipv6_route")]
    routes = [line.split() for table in tables if table.exists() for line in table.read_text().splitlines()]
    return all("lo" in route or "Iface" in route for route in routes)
