"""`macgpu connect`: store a channel's token and address, and say what can be installed from it."""

from __future__ import absolute_import, unicode_literals

from macgpu_doctor.compat import quote
from macgpu_doctor.core.errors import MacgpuError
from macgpu_doctor.install.catalog import read_catalog
from macgpu_doctor.install.connection import Request, connecting  # noqa: F401
from macgpu_doctor.install.curl import Source  # noqa: F401
from macgpu_doctor.install.offers import find_offers
from macgpu_doctor.install.terminal import Terminal
from macgpu_doctor.tables.conda import FIRST_SOUND


def _suggest(source, is_exposed, terminal):
    # type: (Source, bool, Terminal) -> None
    try:
        offers = [offer for offer in find_offers(read_catalog(source), source, None) if not offer.fault]
    except MacgpuError:  # conda needs only the indexes, and some servers give out nothing else.
        terminal.say("To see the channel's packages: conda search --override-channels -c macgpu")
        return
    if not offers:
        terminal.say("The channel has no PyTorch or TensorFlow to install yet.")
        return
    terminal.say("To install one of its environments:")
    command = "macgpu install " + ("--plain-http " if is_exposed else "") + quote(source.name)
    for offer in offers:
        limit = "; not for " + offer.left_out if offer.left_out else ""
        terminal.say("  {} {}  # {}{}".format(command, quote(offer.name), offer.title, limit))


def run(request):
    # type: (Request) -> None
    terminal = Terminal()
    with connecting(request, terminal, prefers_stored=False) as connection:
        connection.store_token()
        connection.store_address()
        if request.dry_run:
            terminal.say("The channel at {} answers. Nothing was changed.".format(connection.source.name))
        else:
            terminal.say("`-c macgpu` means {}.".format(connection.source.name))
        if not connection.client:
            terminal.say(
                "No conda {} or later was found, so conda's other settings were not checked. "
                "`macgpu install` can set up micromamba.".format(FIRST_SOUND)
            )
        _suggest(connection.source, request.plain_http, terminal)
