"""Find the channel at an address, and a token that it accepts. Nothing is stored here."""

from __future__ import absolute_import, unicode_literals

import re

from macgpu_doctor.compat import TYPE_CHECKING, urlsplit
from macgpu_doctor.core.access import ANY_LOGIN
from macgpu_doctor.core.conda_settings import CHANNEL
from macgpu_doctor.core.errors import MacgpuError
from macgpu_doctor.install import tokens
from macgpu_doctor.install.address import INDEX, parse_address
from macgpu_doctor.install.netrc_text import Credential

if TYPE_CHECKING:
    from typing import Iterator  # noqa: F401

    from macgpu_doctor.install.address import Address  # noqa: F401
    from macgpu_doctor.install.curl import Source  # noqa: F401
    from macgpu_doctor.install.terminal import Terminal  # noqa: F401

_INDEX_OPENING = re.compile(b'\\s*{\\s*"(info|packages|packages\\.conda|removed|repodata_version)"')
_UNAUTHORIZED = 401


def _origin(url):
    # type: (str) -> tuple[str, str | None, int]
    parts = urlsplit(url)
    return parts.scheme, parts.hostname, parts.port or (443 if parts.scheme == "https" else 80)


def _lets_in(source):
    # type: (Source) -> bool
    """False if the server wants another credential. Adds /macgpu to the source's URL if that was left out."""
    outcomes = []
    for folder in [""] if source.url.endswith("/" + CHANNEL) else ["", CHANNEL + "/"]:
        outcome, body = source.get(folder + INDEX, [("range", "0-1023")])
        if _INDEX_OPENING.match(body):
            source.url = (source.url + "/" + folder).rstrip("/")
            return True
        outcomes.append(outcome)
    refusals = [outcome for outcome in outcomes if outcome.status == _UNAUTHORIZED]
    if refusals and _origin(refusals[0].url) != _origin(source.url):
        raise MacgpuError(
            "{} redirects to another server, which asks for a token.".format(source.url),
            "If you trust that server, use its address: " + parse_address(refusals[0].url).url,
        )
    if refusals:
        return False
    cause = "gave HTTP status {}".format(outcomes[0].status) if outcomes[0].code else "is not a conda index"
    raise MacgpuError(
        "There is no channel at {}: {} {}.".format(source.url, INDEX, cause),
        "Ask the channel's owner for its address.",
    )


def _credentials(address, login, terminal, prefers_stored):
    # type: (Address, str, Terminal, bool) -> Iterator[Credential]
    """What to try, in order. Each question is put only once all before it has been refused."""
    stored = tokens.stored(address.host)
    if stored and login:
        stored = stored._replace(login=login)
    is_stored_first = prefers_stored and terminal.is_interactive and not address.token
    if stored and is_stored_first:
        yield stored
        terminal.note("The server refused the token that is stored for it.")
    token = address.token or terminal.ask_token()
    if token:
        yield Credential(login or ANY_LOGIN, token)
        if stored and not login and stored.login not in ("", ANY_LOGIN):
            yield stored._replace(password=token)
        if terminal.asks and terminal.is_interactive and not login:
            name = terminal.ask("The server refused that. If it also needs your name, type the name: ")
            if name:
                yield Credential(name, token)
    elif stored and not is_stored_first:
        yield stored


def sign_in(source, address, login, terminal, prefers_stored):
    # type: (Source, Address, str, Terminal, bool) -> None
    """Give `source` its credential, if the server wants one."""
    if not address.host or _lets_in(source):
        return
    for credential in _credentials(address, login or address.login, terminal, prefers_stored):
        tokens.check_storable(credential)
        source.credential = credential
        if _lets_in(source):
            return
    if not source.credential:
        raise MacgpuError(
            "{} needs a token, and none was given.".format(source.url),
            "Ask the channel's owner for a token. Type it when asked, or give it on standard input.",
        )
    raise MacgpuError(
        "{} refused the token. It may be mistyped, revoked or expired.".format(source.url),
        "Copy the whole token again, or ask the channel's owner for a new one.\n"
        "A server other than `macgpu serve` also needs your name: add --user NAME.",
    )
