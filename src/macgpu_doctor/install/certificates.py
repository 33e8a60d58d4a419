"""Which certificates conda trusts, and how the channel owner's own is added to them."""

from __future__ import absolute_import, unicode_literals

import re

from macgpu_doctor.compat import TYPE_CHECKING, is_text
from macgpu_doctor.core.errors import MacgpuError
from macgpu_doctor.install import disk, edits, places

if TYPE_CHECKING:
    from macgpu_doctor.install.clients import Client  # noqa: F401

# requests lets these outrank the `ssl_verify` that conda gives it.
_VARIABLES = ("REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE")
_SYSTEM_BUNDLES = ("/etc/ssl/cert.pem", "/etc/ssl/certs/ca-certificates.crt", "/etc/pki/tls/cert.pem")
_CERTIFICATE = re.compile(b"-----BEGIN CERTIFICATE-----([A-Za-z0-9+/=\\s]+)-----END CERTIFICATE-----")


def bundle_path():
    # type: () -> str
    """conda trusts one file, so this has the usual authorities too."""
    return places.own("certificates.pem")


def _owners_path():
    # type: () -> str
    return places.own("channel-certificate.pem")


def _certificates(data):
    # type: (bytes) -> list[bytes]
    """Each in one spelling. A private key in the same file is left behind."""
    bodies = (b"\n".join(body.split()) for body in _CERTIFICATE.findall(data))
    return [b"-----BEGIN CERTIFICATE-----\n" + body + b"\n-----END CERTIFICATE-----\n" for body in bodies]


def read_certificate(path):
    # type: (str) -> bytes
    path = disk.absolute(path)
    found = b"".join(_certificates(edits.read_settings(path))) if disk.is_file(path) else b""
    if not found:
        cause = "has no certificate in PEM format" if disk.exists(path) else "does not exist"
        raise MacgpuError(
            "{} {}.".format(path, cause),
            "Give --cert the cert.pem of the channel's owner. It has a line with BEGIN CERTIFICATE.",
        )
    return found


def stored_certificate():
    # type: () -> bytes
    """What an earlier --cert gave, as long as macgpu's settings file still trusts it."""
    is_trusted = b"\nssl_verify:" in disk.read(places.settings_file()) and disk.is_file(bundle_path())
    return disk.read(_owners_path()) if is_trusted else b""


def outranking_variable():
    # type: () -> str
    return next((name for name in _VARIABLES if disk.variable(name)), "")


def is_turned_off(ssl_verify):
    # type: (object) -> bool
    """micromamba prints the value as text."""
    return ssl_verify in (False, "<false>", "false", "False", "0")


def holds(bundle, certificate):
    # type: (object, bytes) -> bool
    """Whether `bundle` is the path of a file with that certificate."""
    trusted = _certificates(disk.read(disk.absolute("{}".format(bundle)))) if is_text(bundle) else []
    return set(_certificates(certificate)) <= set(trusted)


def bundle_in_force(client):
    # type: (Client | None) -> str
    """The file that the client trusts now. Empty if it leaves that to the system."""
    setting = client.settings.values.get("ssl_verify") if client else None
    candidates = [disk.variable(name) for name in _VARIABLES] + [setting if is_text(setting) else ""]
    if client and client.is_conda and setting is True:
        candidates.append(client.root + "/ssl/cacert.pem")
    return next((path for path in candidates if path and disk.is_file(path)), "")


def joined(certificate, client):
    # type: (bytes, Client | None) -> bytes
    """`certificate` with what the client trusts now, less the certificate that it replaces."""
    base = bundle_in_force(client) or next(iter(filter(disk.is_file, _SYSTEM_BUNDLES)), "")
    left_out = set(_certificates(certificate + disk.read(_owners_path())))
    return certificate + b"".join(each for each in _certificates(disk.read(base)) if each not in left_out)


def certificate_edits(certificate, client):
    # type: (bytes, Client | None) -> list[edits.Edit]
    bundle = joined(certificate, client)
    found = edits.needed(bundle_path(), bundle, edits.storing("the certificates that conda trusts"))
    return found + edits.needed(_owners_path(), certificate, edits.storing("the channel's certificate"))
