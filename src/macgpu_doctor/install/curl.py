"""Requests through the system's curl, with conda's proxies and certificates.

The Python of High Sierra has no certificates of its own to trust. Every option here is in curl 7.54, and all
of them go through standard input, where `ps` shows no token.
"""

from __future__ import absolute_import, unicode_literals

import os
import re
import subprocess
import tempfile

from macgpu_doctor.compat import TYPE_CHECKING, NamedTuple, native, to_text, urlsplit
from macgpu_doctor.core.errors import MacgpuError
from macgpu_doctor.core.redaction import redact
from macgpu_doctor.install import certificates, disk
from macgpu_doctor.install.address import folder_of
from macgpu_doctor.probes.machine import Machine

if TYPE_CHECKING:
    from typing import Sequence

    from macgpu_doctor.install.clients import Client  # noqa: F401
    from macgpu_doctor.install.netrc_text import Credential  # noqa: F401

    Options = Sequence[tuple[str, str]]

# curl's exit statuses.
HTTP_ERROR = 22
CANNOT_RESUME = (33, 36)
_CANNOT_WRITE = 23
_NO_FILE = 37
_TOO_LARGE = 63
_NO_TLS = 35
_UNTRUSTED = (51, 60)
_PASSING = (6, 7, 16, 18, 28, _NO_TLS, 52, 55, 56, 92)
_REASONS = {
    5: "the proxy's name is not known",
    6: "the host's name is not known",
    7: "nothing accepts the connection",
    18: "the connection was cut",
    28: "there was no answer in time",
    47: "the server redirects without end",
    52: "the server closed the connection",
    56: "the connection was cut",
}
_PROXY_STATUSES = (407, 502, 503, 504)
_REPORT = re.compile(r"([0-9]+) ([0-9]+) (.*)\n")
_LARGEST_ANSWER = 256 * 1024 * 1024

# `code` is curl's exit status. The rest is about its last request: `url` is where any redirects ended.
_Fields = NamedTuple("_Fields", [("code", int), ("status", int), ("url", str), ("message", str)])


class Outcome(_Fields):
    __slots__ = ()

    @property
    def may_pass(self):
        # type: () -> bool
        """Whether the failure is of a kind that goes away by itself."""
        return self.code in _PASSING or self.status == 429 or self.status >= 500


def _config(options):
    # type: (Options) -> bytes
    def quoted(value):
        # type: (str) -> str
        for character, escaped in (("\\", "\\\\"), ('"', '\\"'), ("\n", "\\n"), ("\r", "\\r")):
            value = value.replace(character, escaped)
        return ' = "{}"'.format(value) if value else ""

    return "".join(name + quoted(value) + "\n" for name, value in options).encode("utf-8")


class Transfer(object):
    """One running curl."""

    def __init__(self, options):
        # type: (Options) -> None
        program = Machine().which("curl")
        if not program:
            raise MacgpuError("curl was not found.", "Install curl. On a Mac, it is /usr/bin/curl.")
        self._out, self._err = tempfile.TemporaryFile(), tempfile.TemporaryFile()  # noqa: SIM115
        command = [native(word) for word in (program, "-q", "--config", "-")]  # -q ignores ~/.curlrc.
        environ = {name: value for name, value in os.environ.items() if not name.startswith(native("DYLD_"))}
        self.child = subprocess.Popen(
            command, stdin=subprocess.PIPE, stdout=self._out, stderr=self._err, env=environ, close_fds=True
        )
        assert self.child.stdin
        self.child.stdin.write(_config(options))
        self.child.stdin.close()

    def outcome(self):
        # type: () -> Outcome
        code = self.child.wait()
        with self._out, self._err:
            self._out.seek(0)
            self._err.seek(0)
            reports, errors = to_text(self._out.read()), to_text(self._err.read()).splitlines()
        status, tunnel, url = (_REPORT.findall(reports) or [("0", "0", "")])[-1]
        message = next((line.partition(") ")[2] for line in errors if line.startswith("curl: (")), "")
        return Outcome(code, int(status) or (int(tunnel) if int(tunnel) >= 400 else 0), url, redact(message))


class Source(object):
    """A channel's server or folder. `bundle` is a file of certificates to trust in place of the client's."""

    def __init__(self, url, client, bundle=""):
        # type: (str, Client | None, str) -> None
        self.url = url
        self.credential = None  # type: Credential | None
        self._settings = client.settings.values if client else {}
        self._verifies = bool(bundle) or not certificates.is_turned_off(self._settings.get("ssl_verify"))
        self.bundle = bundle or certificates.bundle_in_force(client)
        self._scheme, self._host = urlsplit(url).scheme, urlsplit(url).hostname or ""
        proxies = dict(self._settings.get("proxy_servers") or {})
        for key in [key for key in proxies if ":*****@" in (proxies[key] or "")]:
            del proxies[key]  # micromamba 2.9 hides the password, so the environment must name the proxy.
        keys = ["{}://{}".format(self._scheme, self._host), self._scheme, "all://" + self._host, "all"]
        # Empty if the setting exempts the host, and None if it leaves the matter to the environment.
        self._proxy = next((proxies[key] or "" for key in keys if key in proxies), None)  # type: str | None

    @property
    def name(self):
        # type: () -> str
        """The address as a person would type it."""
        return folder_of(self.url) or self.url

    def _network_options(self):
        # type: () -> list[tuple[str, str]]
        options = [("location", ""), ("max-redirs", "5"), ("connect-timeout", "20"), ("speed-time", "60")]
        # curl sends the token on to another address of the same host, so that must be encrypted too.
        options.append(("proto-redir", "=https" if self._scheme == "https" else "=http,https"))
        if self.credential:
            options.append(("user", ":".join(self.credential)))
        if not self._verifies:
            options.append(("insecure", ""))
        elif self.bundle:
            options.append(("cacert", self.bundle))
        if self._proxy is not None:
            options.append(("proxy", self._proxy) if self._proxy else ("noproxy", "*"))
        for option, setting in (("cert", "client_ssl_cert"), ("key", "client_ssl_cert_key")):
            path = self._settings.get(setting)
            if path and not disk.is_file(path):
                raise MacgpuError(
                    "conda's settings name {} for a client certificate, but it does not exist.".format(path),
                    "Correct `{}` in .condarc.".format(setting),
                )
            options += [(option, path)] if path else []
        return options

    def start(self, options):
        # type: (Options) -> Transfer
        report = ("write-out", "%{http_code} %{http_connect} %{url_effective}\n")
        common = [("silent", ""), ("show-error", ""), ("globoff", ""), ("fail", ""), report]
        return Transfer(common + (self._network_options() if self._host else []) + list(options))

    def get(self, path, options=()):
        # type: (str, Options) -> tuple[Outcome, bytes]
        """Raises an error unless the server itself answered, with whatever status."""
        with disk.scratch() as folder:
            request = [("url", self.url + "/" + path), ("output", folder + "/body")]
            outcome = self.start(request + [("max-filesize", str(_LARGEST_ANSWER))] + list(options)).outcome()
            if outcome.code not in (0, HTTP_ERROR, _NO_FILE) or self._is_proxys(outcome):
                raise self.failure(outcome, path)
            return outcome, disk.read(folder + "/body")

    def read(self, path):
        # type: (str) -> bytes
        outcome, body = self.get(path)
        if outcome.code:
            raise self.failure(outcome, path)
        return body

    def _proxy_place(self):
        # type: () -> str
        """The host and port of the proxy, without its password."""
        variables = [self._scheme + "_proxy", "HTTPS_PROXY" if self._scheme == "https" else "", "all_proxy"]
        exempt = (disk.variable("no_proxy") or disk.variable("NO_PROXY")).replace(" ", "").split(",")
        proxy = self._proxy
        if proxy is None and self._host and not {self._host, "*"} & set(exempt):
            proxy = next((disk.variable(name) for name in variables if name and disk.variable(name)), "")
        return (proxy.rpartition("@")[2].rpartition("//")[2].rstrip("/") or "that is set") if proxy else ""

    def _is_proxys(self, outcome):
        # type: (Outcome) -> bool
        return outcome.status in _PROXY_STATUSES and bool(self._proxy_place())

    def failure(self, outcome, path):
        # type: (Outcome, str) -> MacgpuError
        """Why the request for `path` failed."""
        proxy = self._proxy_place()
        reason = _REASONS.get(outcome.code) or outcome.message.rstrip(".") or "curl failed"
        if outcome.code == _CANNOT_WRITE:
            message = "Could not write {} to the disk, which is probably full.".format(path)
            return MacgpuError(message, "Free some disk space, and run the command again.")
        if outcome.code in _UNTRUSTED:
            return self._untrusted(reason)
        if outcome.status == 401:
            return MacgpuError("{} refused the token.".format(self.name), "Ask its owner for a new token.")
        if outcome.code in (HTTP_ERROR, _NO_FILE, _TOO_LARGE) and not self._is_proxys(outcome):
            cause = "HTTP status {}".format(outcome.status) if outcome.status >= 400 else reason
            return MacgpuError(
                "Could not get {} from {}: {}.".format(path, self.name, cause),
                "If this is a copy, make the copy again. Or ask the channel's owner to run `macgpu verify`.",
            )
        if outcome.code == _NO_TLS:
            return MacgpuError(
                "Could not start TLS with {}.".format(self.name),
                "Check whether the address begins with http://, or the server needs `client_ssl_cert`.",
            )
        if proxy:
            cause = "HTTP status {}".format(outcome.status) if outcome.status >= 400 else ""
            cause = cause or _REASONS.get(outcome.code, "curl cannot use the proxy's URL")
            return MacgpuError(
                "Could not reach {} through the proxy {}: {}.".format(self.name, proxy, cause),
                "Check `proxy_servers` in .condarc, or ${0}_proxy. A login goes in the proxy's URL.\n"
                "To go around the proxy, put this line under `proxy_servers`: '{0}://{1}': ''".format(
                    self._scheme, self._host
                ),
            )
        return MacgpuError(
            "Could not reach {}: {}.".format(self.name, reason),
            "Check the address, including http:// or https://, and that the server is running.",
        )

    def _untrusted(self, reason):
        # type: (str) -> MacgpuError
        fix = "Ask the channel's owner for its certificate, and add this to the command: --cert cert.pem"
        if self._settings.get("ssl_verify") == "truststore":
            fix += "\nmacgpu connects through curl, which does not follow `ssl_verify: truststore`."
        return MacgpuError("The certificate of {} is not trusted: {}.".format(self.name, reason), fix)
