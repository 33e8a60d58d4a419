"""The steps of `install`, in order."""

from __future__ import absolute_import, unicode_literals

import sys
from collections import OrderedDict

from macgpu_doctor.checks.environment import check_machine
from macgpu_doctor.command import load_facts, origin
from macgpu_doctor.compat import TYPE_CHECKING, NamedTuple
from macgpu_doctor.core.errors import MacgpuError
from macgpu_doctor.core.findings import has_errors, report_document
from macgpu_doctor.core.wording import few
from macgpu_doctor.display import print_to_do
from macgpu_doctor.install import choosing, disk, environment, finishing, micromamba, offers, places
from macgpu_doctor.install.catalog import read_catalog
from macgpu_doctor.install.changes import Plan, is_installed, plan_changes
from macgpu_doctor.install.downloads import download
from macgpu_doctor.install.environment import READY, Marker
from macgpu_doctor.install.linking import Linker
from macgpu_doctor.install.settings_file import client_url
from macgpu_doctor.install.terminal import size_in_words

if TYPE_CHECKING:
    from typing import Any, Sequence  # noqa: F401

    from macgpu_doctor.core.findings import Finding  # noqa: F401
    from macgpu_doctor.facts import Facts  # noqa: F401
    from macgpu_doctor.install.catalog import Catalog, Package  # noqa: F401
    from macgpu_doctor.install.clients import Client  # noqa: F401
    from macgpu_doctor.install.connection import Connection  # noqa: F401
    from macgpu_doctor.install.offers import Offer  # noqa: F401
    from macgpu_doctor.install.terminal import Terminal  # noqa: F401

# `name` and `prefix` are empty if they were not given. `facts` is the path of a facts file, or None.
Wishes = NamedTuple("Wishes", [("name", str), ("prefix", str), ("facts", "str | None"), ("dry_run", bool)])

_REPORTED = ("environment", "revision", "prefix", "client", "kernel", "smoke_passed")


class Installation(object):
    """`facts` are those of the facts file, if one was given."""

    def __init__(self, wishes, facts, connection, terminal):
        # type: (Wishes, Facts | None, Connection, Terminal) -> None
        self._wishes, self._connection, self._terminal = wishes, connection, terminal
        self._saved_facts = facts
        self._findings = []  # type: list[Finding]
        self._report = dict.fromkeys(_REPORTED)  # type: dict[str, Any]
        self._report.update(dry_run=wishes.dry_run, offers=[], changes=[], activate=[])

    def report(self):
        # type: () -> dict[str, Any]
        return report_document(self._findings, **self._report)

    def run(self):
        # type: () -> bool
        """Whether all went well. The reason has been printed if not."""
        self._connection.store_token()
        facts = self._saved_facts or load_facts(None)
        if not self._passes(check_machine(facts, origin(self._wishes.facts))):
            return False
        catalog = read_catalog(self._connection.source)
        offer, prefix = self._choose(catalog, facts)
        if not self._passes([each for each in offer.findings if each not in self._findings]):
            return False
        self._report.update(environment=offer.name, revision=offer.revision or None, prefix=prefix)
        client, plan = self._connection.client, self._plan(offer, prefix)
        if client:
            self._report["client"] = {"name": client.kind, "version": client.version, "path": client.program}
        else:
            version = micromamba.package_in(catalog).version
            self._report["client"] = {"name": "micromamba", "version": version, "path": places.micromamba()}
            self._terminal.say("The channel's micromamba goes into {}.".format(places.micromamba()))
        if self._wishes.dry_run:
            self._connection.store_address()
            self._terminal.say("This was a dry run, and nothing was changed.")
            return True
        is_update = environment.read_marker(prefix) and (plan.changes or offer.kind != offers.LOCK)
        if is_update and not self._terminal.confirm("Update the environment?", default=True):
            self._terminal.say("The environment was left as it was.")
            return True
        if not client:
            client = self._connection.client = self._set_up_micromamba(catalog)
        if offer.kind == offers.LOCK:
            self._install_lock(offer, prefix, plan, self._linker(client, prefix, facts), client)
        else:
            self._connection.store_address()
            self._install_file(offer, prefix, self._linker(client, prefix, facts), catalog, facts)
        environment.register(prefix)
        disk.remove(places.own("downloads"))
        return self._finish(offer, prefix, client)

    def _passes(self, findings):
        # type: (list[Finding]) -> bool
        self._findings += findings
        if any(finding.severity != "info" for finding in findings):
            print_to_do(findings)
            self._terminal.say()
        if has_errors(findings):
            self._terminal.say("Nothing was installed. Run the same command again when these are fixed.")
        return not has_errors(findings)

    def _choose(self, catalog, facts):
        # type: (Catalog, Facts) -> tuple[Offer, str]
        source, client, name = self._connection.source, self._connection.client, self._wishes.name
        found = offers.find_offers(catalog, source, facts)
        self._report["offers"] = list(map(_document, found))
        if not found:
            message = "{} has no PyTorch or TensorFlow to install yet.".format(source.name)
            raise MacgpuError(message, "Ask the channel's owner to build or import one.")
        parents = client.folders("envs_dirs") if client else [places.micromamba_root() + "/envs"]
        prefix = self._wishes.prefix and disk.real(self._wishes.prefix)
        if prefix:
            marker = environment.read_marker(prefix)
            installed, name = ({marker.name: prefix}, name or marker.name) if marker else ({}, name)
        else:
            installed = environment.made_here(parents)
        if name:
            offer = offers.named(found, name)
        else:
            choosing.show(found, installed, self._terminal)
            offer = choosing.choose(found, installed, self._terminal)
        if offer.fault:
            raise MacgpuError(
                "{} cannot be installed. {}".format(offer.name, offer.fault),
                "Choose another environment, or ask the channel's owner to update this one.",
            )
        prefix = prefix or installed.get(offer.name) or choosing.default_prefix(offer, parents)
        if offer.fits:
            choosing.check_prefix(prefix, offer)
        return offer, prefix

    def _plan(self, offer, prefix):
        # type: (Offer, str) -> Plan
        """Also says what will happen."""
        say = self._terminal.say
        if environment.is_interrupted(prefix):
            say("An earlier run was cut short, and what it did to {} is undone first.".format(prefix))
        aside = "" if self._wishes.dry_run else environment.recover(prefix)
        if aside:
            say("The half-updated copy is now {}. Delete it, unless you have put files there.".format(aside))
        marker = environment.read_marker(prefix)
        say("{} ({}) goes in {}.".format(offer.name, offer.title, prefix))
        if offer.kind != offers.LOCK:
            origin = "its environment file" if offer.kind == offers.FILE else "the names of its packages"
            say(
                "The channel has no lock for it, so it is installed from {}, with what conda-forge has "
                "today.".format(origin)
            )
            return Plan([], [], [])
        plan = plan_changes(offer.packages, environment.installed(prefix), marker.packages if marker else [])
        self._report["changes"] = [change._asdict() for change in plan.changes]
        if not marker:
            say("The lock, revision {}, has {} packages.".format(offer.revision, len(offer.packages)))
        elif not plan.changes:
            say("It already has the current lock, revision {}.".format(offer.revision))
        else:
            say("The current lock, revision {}, makes these changes:".format(offer.revision))
            for name, before, after in plan.changes:
                action = "add" if not before else "remove" if not after else "change"
                builds = (
                    before + " (installed again)"
                    if before == after
                    else " -> ".join(filter(None, (before, after)))
                )
                say("  {:<7}{} {}".format(action, name, builds))
            if plan.add_ons:
                say("What you added stays: {}.".format(few(plan.add_ons)))
        return plan

    def _download(self, packages, caches):
        # type: (Sequence[Package], Sequence[str]) -> str
        folder, size = places.own("downloads"), size_in_words(sum(package.size for package in packages))
        if packages:
            what = packages[0].name if len(packages) == 1 else "{} packages".format(len(packages))
            self._terminal.say("Downloading {} ({}).".format(what, size))
            download(self._connection.source, packages, folder, caches, self._terminal.progress)
        return folder

    def _set_up_micromamba(self, catalog):
        # type: (Catalog) -> Client
        package = micromamba.package_in(catalog)
        client = micromamba.set_up(self._download([package], []) + "/" + package.path)
        finishing.offer_shell_set_up(client, self._terminal)
        return client

    def _linker(self, client, prefix, facts):
        # type: (Client, str, Facts) -> Linker
        variables = self._connection.client_variables()
        if self._saved_facts and facts.macos:
            variables["CONDA_OVERRIDE_OSX"] = facts.macos.version
        return Linker(client, prefix, variables)

    def _install_lock(self, offer, prefix, plan, linker, client):
        # type: (Offer, str, Plan, Linker, Client) -> None
        url = client_url(self._connection.source.url)
        marker = Marker(offer.name, offer.revision, [package.name for package in offer.packages], READY)
        if not plan.changes and environment.read_marker(prefix):
            linker.label(offer.packages, url)
            environment.write_marker(prefix, marker)
            return
        downloads = self._download(plan.incoming, client.folders("pkgs_dirs"))
        self._terminal.say("Installing with {}. This can take a few minutes.".format(client.title))
        with environment.changing(prefix, offer.name):
            linker.install_lock(offer.packages, plan, downloads, url)
            environment.write_marker(prefix, marker)

    def _install_file(self, offer, prefix, linker, catalog, facts):
        # type: (Offer, str, Linker, Catalog, Facts) -> None
        marker, before = environment.read_marker(prefix), environment.installed(prefix)
        add_ons = set(before) - set(marker.packages if marker else [])
        with environment.changing(prefix, offer.name):
            linker.install_file(offer.file)
            installed = environment.installed(prefix)
            builds = [each for each in catalog.builds if is_installed(each, installed)]
            faults = choosing.reasons(offer._replace(findings=offers.judge(facts, builds)))
            lacking = {each.name for each in offer.frameworks} - {each.name for each in builds}
            faults += ["It has no {} from this channel.".format(name) for name in sorted(lacking)]
            if faults:
                raise MacgpuError(
                    "\n".join(["What the solver chose does not fit this Mac, so it was undone."] + faults),
                    "Ask the channel's owner to run `macgpu freeze`, which makes a lock.",
                )
            environment.write_marker(prefix, Marker(offer.name, 0, sorted(set(installed) - add_ons), READY))

    def _finish(self, offer, prefix, client):
        # type: (Offer, str, Client) -> bool
        """A setting that blocks later installs is reported last, since the environment works without them."""
        obstacle = None
        try:
            if offer.kind == offers.LOCK:
                self._connection.store_address()
        except MacgpuError as error:
            obstacle = error
        if offer.frameworks and (not self._saved_facts or sys.platform == "darwin"):
            self._report["smoke_passed"] = finishing.smoke_test(prefix, self._terminal)
        if any(name.rsplit("-", 2)[0] == "ipykernel" for name in disk.names(prefix + "/conda-meta")):
            self._report["kernel"] = finishing.register_kernel(prefix, self._terminal)
        has_failed = self._report["smoke_passed"] is False
        self._report["activate"] = finishing.activation(client, prefix)
        verdict = ", but it failed the smoke test" if has_failed else ""
        self._terminal.say("\n{} is installed{}. To use it:".format(offer.name, verdict))
        for line in self._report["activate"]:
            self._terminal.say("  " + line)
        if obstacle:
            raise MacgpuError("You cannot add packages to it yet. " + obstacle.message, obstacle.fix)
        return not has_failed


def _document(offer):
    # type: (Offer) -> dict[str, Any]
    values = [offer.name, offer.title, offer.kind == offers.LOCK, offer.fits, choosing.reasons(offer)]
    keys = ("name", "title", "locked", "fits", "reasons", "gpus_left_out")
    return OrderedDict(zip(keys, values + [offer.left_out]))
