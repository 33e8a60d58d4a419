"""Ask a server for a channel's index, through the HTTP library and the network settings that conda uses."""

import re
from dataclasses import dataclass
from http import HTTPStatus
from itertools import islice
from urllib.parse import urljoin, urlsplit

import requests
from requests import exceptions
from requests.utils import get_environ_proxies, select_proxy

from macgpu.channel import layout
from macgpu.connecting.address import parse_address
from macgpu.connecting.netrc_text import Credential
from macgpu.errors import MacgpuError
from macgpu.tools.network import Network
from macgpu_doctor.core.conda_settings import CHANNEL

TIMEOUT_SECONDS = 20
MOST_REDIRECTS = 5
LARGEST_CATALOG = 32 * 1024 * 1024

_INDEX = "/noarch/repodata.json"
_INDEX_OPENING = re.compile(rb'\s*\{\s*"(info|packages|packages\.conda|removed|repodata_version)"')
_PROXY_STATUSES = (407, 502, 503, 504)
# The last two come of a proxy's address that is malformed, or needs SOCKS.
_PROXY_ERRORS = (exceptions.ProxyError, exceptions.InvalidURL, exceptions.InvalidSchema)


class RefusedError(MacgpuError):
    """The server wants a credential, or another one."""


@dataclass(frozen=True)
class _Answer:
    url: str
    status: int
    body: bytes

    @property
    def is_index(self) -> bool:
        return bool(_INDEX_OPENING.match(self.body))


def find_channel(url: str, credential: Credential | None, network: Network) -> str:
    """The URL that holds the channel: `url`, or `url`/macgpu."""
    candidates = [url] if url.endswith(f"/{CHANNEL}") else [url, f"{url}/{CHANNEL}"]
    answers = []
    for candidate in candidates:
        answers.append(_fetch(candidate + _INDEX, credential, network))
        if answers[-1].is_index:
            return candidate
    refusal = next((answer for answer in answers if answer.status == HTTPStatus.UNAUTHORIZED), None)
    if refusal and _origin(refusal.url) != _origin(url):
        raise MacgpuError(
            f"{url} redirects to another server, which asks for a token. None was sent there.",
            f"If you trust it, run: macgpu connect {parse_address(refusal.url).url}",
        )
    if refusal:
        raise RefusedError(
            f"{url} refused the token.",
            "Check that it was copied whole and has not been revoked. "
            "A server other than `macgpu serve` also needs your name: --user NAME.",
        )
    status = answers[0].status
    cause = "is not a conda index" if status == HTTPStatus.OK else f"gave HTTP status {status}"
    raise MacgpuError(
        f"There is no channel at {url}: {_INDEX[1:]} {cause}.", "Ask the channel's owner for its address."
    )


def fetch_catalog(url: str, credential: Credential | None, network: Network) -> bytes:
    """Empty if the server does not give it."""
    return _fetch(f"{url}/{layout.CATALOG}", credential, network, LARGEST_CATALOG).body


def _origin(url: str) -> tuple[str, str | None, int]:
    parts = urlsplit(url)
    return parts.scheme, parts.hostname, parts.port or (443 if parts.scheme == "https" else 80)


def _unchanged(request: requests.PreparedRequest) -> requests.PreparedRequest:
    """As `auth`, this keeps requests from sending what it finds in .netrc."""
    return request


def _fetch(url: str, credential: Credential | None, network: Network, most: int = 1024) -> _Answer:
    """GET up to `most` bytes. Redirects are followed here, so that the credential stays at its own origin."""
    first, proxy = url, _proxy(url, network)
    try:
        for _ in range(MOST_REDIRECTS + 1):
            at_home = _origin(url) == _origin(first)
            auth = (credential.login, credential.password) if credential and at_home else _unchanged
            with requests.get(
                url,
                auth=auth,
                verify=network.verify,
                cert=network.cert,
                proxies=dict(network.proxies),  # requests adds the environment's to it.
                allow_redirects=False,
                stream=True,
                timeout=TIMEOUT_SECONDS,
            ) as response:
                if response.status_code in _PROXY_STATUSES and proxy:
                    raise _proxy_failed(first, proxy, f"HTTP status {response.status_code}")
                if not response.is_redirect:
                    pieces = islice(response.iter_content(1024), most // 1024) if response.ok else ()
                    return _Answer(url, response.status_code, b"".join(pieces))
                url = urljoin(url, response.headers["Location"])
    except (OSError, ValueError) as error:  # Every error of requests is an OSError.
        if isinstance(error, _PROXY_ERRORS) and proxy:
            raise _proxy_failed(first, proxy, _cause(error)) from None
        raise _unreachable(first.removesuffix(_INDEX), error, network) from None
    raise MacgpuError(f"{first} redirects without end.", "Tell the channel's owner.")


def _proxy(url: str, network: Network) -> str:
    """The host and port of the proxy for `url`, or nothing."""
    proxies = get_environ_proxies(url, network.proxies.get("no_proxy")) | network.proxies
    chosen = select_proxy(url, proxies) or ""
    place = chosen.rpartition("@")[2].rpartition("//")[2].rstrip("/")
    if chosen and not place:
        raise _proxy_failed(url, "that is set", "its URL has no host")
    return place


def _proxy_failed(url: str, proxy: str, cause: str) -> MacgpuError:
    scheme, host, _ = _origin(url)
    return MacgpuError(
        f"Could not reach {url.removesuffix(_INDEX)} through the proxy {proxy}: {cause}.",
        f"Check `proxy_servers` in .condarc, or ${scheme}_proxy. A login goes in the proxy's URL.\n"
        f"To go around the proxy, put this line under `proxy_servers`: '{scheme}://{host}': ''",
    )


def _innermost(error: BaseException) -> BaseException:
    while inner := error.__cause__ or error.__context__:
        error = inner
    return error


def _cause(error: BaseException) -> str:
    """Never the error's own text, which can quote a password."""
    inner = _innermost(error)
    if isinstance(error, requests.Timeout):
        return "no answer in time"
    if status := re.match(r"Tunnel connection failed: (\d+)", str(inner)):
        return f"HTTP status {status[1]}"
    if "SOCKS" in str(error):
        return "SOCKS needs the PySocks package beside macgpu"
    return getattr(inner, "strerror", None) or type(inner).__name__


def _unreachable(url: str, error: BaseException, network: Network) -> MacgpuError:
    if reason := getattr(_innermost(error), "verify_message", None):
        setting = "`conda config --set ssl_verify FILE`"
        if network.bundle_variable:
            setting = f"${network.bundle_variable}, which is set and outranks conda's `ssl_verify`"
        return MacgpuError(
            f"The certificate of {url} is not trusted ({reason}), so conda would refuse it too.",
            "Ask the channel's owner for the certificate, add it to a copy of conda's bundle, and name "
            f"that file with {setting}.",
        )
    if isinstance(error, exceptions.SSLError):
        return MacgpuError(
            f"Could not start TLS with {url}.",
            "Check whether its address begins with http://, or whether it wants conda's `client_ssl_cert`.",
        )
    return MacgpuError(
        f"Could not reach {url}: {_cause(error)}.",
        "Check the address, http:// against https://, and that the server is running.",
    )
