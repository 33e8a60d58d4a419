"""What `connect` and `install` share: reach a channel, store its token and address, and check them."""

from __future__ import absolute_import, unicode_literals

from collections import OrderedDict
from contextlib import contextmanager

from macgpu_doctor.compat import TYPE_CHECKING, NamedTuple
from macgpu_doctor.core import conda_settings
from macgpu_doctor.core.conda_settings import CHANNEL, FINAL, FROZEN_CHANNEL, Settings
from macgpu_doctor.core.errors import MacgpuError
from macgpu_doctor.install import certificates, clients, disk, edits, places, settings_file, tokens
from macgpu_doctor.install.address import folder_of, is_plain, parse_address
from macgpu_doctor.install.curl import Source
from macgpu_doctor.install.signing_in import sign_in

if TYPE_CHECKING:
    from typing import Iterator, Sequence  # noqa: F401

    from macgpu_doctor.core.conda_settings import Obstacle  # noqa: F401
    from macgpu_doctor.install.terminal import Terminal  # noqa: F401

# The arguments that both commands take. `login` and `certificate` are empty if they were not given.
Request = NamedTuple(
    "Request",
    [("address", str), ("login", str), ("certificate", str), ("plain_http", bool), ("dry_run", bool)],
)


class Connection(object):
    """A channel that has answered. In a dry run, the methods only say what they would store."""

    def __init__(self, request, source, client, new_certificate, terminal):
        # type: (Request, Source, clients.Client | None, bytes, Terminal) -> None
        self.source = source
        self.client = client
        self._dry_run = request.dry_run
        self._terminal = terminal
        self._certificate = new_certificate or certificates.stored_certificate()
        self._token_edits = []  # type: list[edits.Edit]
        if source.credential:
            host = parse_address(source.url).host
            self._token_edits, warnings = tokens.token_edits(host, source.credential, client)
            for warning in warnings:
                terminal.warn(*warning)
        self._new_certificate = new_certificate
        self._address_edits = (
            self._plan_address()
        )  # A file that cannot be written stops the run at its start.

    def _plan_address(self):
        # type: () -> list[edits.Edit]
        new, for_micromamba = self._new_certificate, bool(self.client and not self.client.is_conda)
        found = certificates.certificate_edits(new, self.client) if new else []
        return found + settings_file.address_edits(
            self.source.url, bool(self._certificate), bool(new), for_micromamba
        )

    def _save(self, changes):
        # type: (Sequence[edits.Edit]) -> None
        if not self._dry_run:
            edits.save(changes)
        for edit in changes:
            words = "Would " + edit.wording.action if self._dry_run else edit.wording.done
            self._terminal.say(words.format(edit.path) + ".")

    def store_token(self):
        # type: () -> None
        if not self._dry_run:
            disk.remove(disk.draft_of(places.netrc()))  # The draft of a killed run holds every password.
        self._save(self._token_edits)

    def store_address(self):
        # type: () -> None
        """Raises an error if one of the client's other settings then keeps it from the channel."""
        folder, link = folder_of(self.source.url), settings_file.link_for(self.source.url)
        if link and not self._dry_run:
            disk.link(link, folder)
        self._address_edits = self._plan_address()  # A download takes long, and the files may have changed.
        self._save(self._address_edits)
        if not link and not is_plain(folder):
            self._terminal.warn(
                "conda and micromamba may fail to add packages from {}, because both that path and your home "
                "folder have a space or an accent.".format(folder),
                "Rename the disk or the folder, and connect again.",
            )
        if self.client:
            if not self._dry_run and self._replaces_an_address(self.client):
                clients.forget_indexes(self.client)
            self._check(self.client)

    def _replaces_an_address(self, client):
        # type: (clients.Client) -> bool
        before, url = client.settings, settings_file.client_url(self.source.url)
        had_one = not client.is_conda or conda_settings.route(before).setting.startswith("custom")
        return had_one and not conda_settings.leads_to(before, CHANNEL, url)

    def _settings(self, client):
        # type: (clients.Client) -> Settings
        def needs_sources(settings):
            # type: (Settings) -> bool
            return any(self._obstacles(settings)) or conda_settings.lacks_platform(settings)

        if not self._address_edits and not needs_sources(client.settings):
            return client.settings
        # A bundle that a dry run has not written would keep conda from starting.
        bundle = certificates.bundle_path().encode("utf-8")
        pending = [edit for edit in self._address_edits if self._dry_run]
        pending = [
            edit._replace(data=b"".join(line for line in edit.data.splitlines(True) if bundle not in line))
            for edit in pending
        ]
        with clients.previewing(pending) as (variables, originals):
            values, sources = clients.ask_settings(client.kind, client.program, variables, needs_sources)
        for copy, original in originals.items():
            sources = {name.replace(copy, original): given for name, given in sources.items()}
        return Settings(values, sources)

    def _obstacles(self, settings):
        # type: (Settings) -> tuple[list[Obstacle], list[Obstacle]]
        """Those that block the channel, and those that block only what goes with it."""
        url = settings_file.client_url(self.source.url)
        blocking = conda_settings.obstacles(settings, CHANNEL, url)
        beside = conda_settings.obstacles(settings, FROZEN_CHANNEL, url + "/frozen")
        return list(map(_narrowed, blocking)), beside + conda_settings.obstacles(settings, "conda-forge")

    def _check(self, client):
        # type: (clients.Client) -> None
        settings = self._settings(client)
        blocking, beside = self._obstacles(settings)
        if blocking:
            causes, fixes = zip(*map(conda_settings.describe, blocking))
            message = "The channel at {} answers, but {} {} not use it.".format(
                self.source.name, client.kind, "would" if self._dry_run else "will"
            )
            raise MacgpuError("\n".join((message,) + causes), "\n".join(OrderedDict.fromkeys(fixes)))
        for cause, fix in map(conda_settings.describe, beside):
            self._terminal.warn("Some installs will fail. " + cause, fix)
        if self._certificate and self.source.url.startswith("https:"):
            self._check_trust(client, settings)

    def _check_trust(self, client, settings):
        # type: (clients.Client, Settings) -> None
        variable, setting = certificates.outranking_variable(), settings.values.get("ssl_verify")
        if client.is_conda and variable:
            if not certificates.holds(disk.variable(variable), self._certificate):
                self._terminal.warn(
                    "conda will not trust the channel's certificate, because ${} is set.".format(variable),
                    "Unset that variable, or set it to " + certificates.bundle_path(),
                )
        elif not (self._dry_run or certificates.is_turned_off(setting)) and not certificates.holds(
            setting, self._certificate
        ):
            self._terminal.warn(
                "{} will not trust the channel's certificate, because `ssl_verify` is set to {} in another "
                "file or in a variable.".format(client.kind, setting),
                "Remove that setting. `conda config --show-sources` shows where it is.",
            )

    def client_variables(self):
        # type: () -> dict[str, str]
        """What a client needs in order to download from the channel in this run."""
        has_rival = self._certificate and certificates.outranking_variable()
        return {"REQUESTS_CA_BUNDLE": self.source.bundle} if has_rival else {}


def _narrowed(obstacle):
    # type: (Obstacle) -> Obstacle
    """conda does not print which file has the mark, so the suspects are read."""
    if not obstacle.setting.endswith(FINAL):
        return obstacle
    marked = [path for path in obstacle.sources if b"!final" in disk.read(disk.absolute(path))]
    return obstacle._replace(sources=marked or obstacle.sources)


@contextmanager
def connecting(request, terminal, prefers_stored):
    # type: (Request, Terminal, bool) -> Iterator[Connection]
    """With `prefers_stored`, a person at a terminal is asked for a token only if the stored one fails."""
    address = parse_address(request.address)
    if address.is_exposed and not request.plain_http:
        raise MacgpuError(
            "{} is plain HTTP, so others on the network could read your token and alter the packages.".format(
                address.url
            ),
            "Ask the channel's owner for an https:// address. On a network that you trust, add --plain-http.",
        )
    new_certificate = certificates.read_certificate(request.certificate) if request.certificate else b""
    client, passed_over = clients.find_client()
    for sentence in passed_over:
        terminal.say(sentence)
    certificate = new_certificate or certificates.stored_certificate()
    with disk.scratch() as scratch:
        bundle = scratch + "/certificates.pem" if certificate else ""
        if bundle:
            disk.write(bundle, certificates.joined(certificate, client))
        source = Source(address.url, client, bundle)
        sign_in(source, address, request.login, terminal, prefers_stored)
        yield Connection(request, source, client, new_certificate, terminal)
