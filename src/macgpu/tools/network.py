"""How conda's settings say to reach a server: proxies, certificates, patience and retries."""

import os
import sys
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from macgpu.errors import MacgpuError
from macgpu.tools.condarc import all_settings

if TYPE_CHECKING:
    import requests

NETWORK_ADVICE = (
    "Check the network, and `proxy_servers` and `ssl_verify` in .condarc. A login goes in ~/.netrc."
)
MIRROR_ADVICE = "To use a mirror of conda-forge, set MACGPU_CONDA_FORGE to its address."

_ALIASES = {
    "verify_ssl": "ssl_verify",
    "client_cert": "client_ssl_cert",
    "client_cert_key": "client_ssl_cert_key",
}
# requests lets these outrank the `ssl_verify` that conda gives it.
_BUNDLE_VARIABLES = ("REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE")


@dataclass(frozen=True)
class Network:
    """`verify`, `cert` and `proxies` are requests' arguments. A proxy's URL may hold a password."""

    ssl_verify: bool | str
    cert: str | tuple[str, str] | None
    proxies: dict[str, str] = field(repr=False)
    timeout: float  # Seconds of silence. A download that keeps moving may take any time.
    retries: int
    bundle_variable: str  # The variable that outranks `ssl_verify`, if one is set.
    uses_system_trust: bool = False  # `ssl_verify: truststore`

    @property
    def verify(self) -> bool | str:
        return os.environ[self.bundle_variable] if self.bundle_variable else self.ssl_verify

    def session(self) -> "requests.Session":
        """A session that downloads as conda would, with the logins of .netrc. Threads may share it."""
        import requests
        from requests.adapters import HTTPAdapter, Retry

        settings = {"verify": self.verify, "cert": self.cert, "timeout": self.timeout}
        proxies, trust = self.proxies, _system_trust() if self.uses_system_trust else {}

        class Session(requests.Session):
            # The environment outranks a session's own settings, but not those of a request.
            def request(self, *arguments: Any, **options: Any) -> requests.Response:
                return super().request(*arguments, **{**settings, "proxies": dict(proxies), **options})

        class Adapter(HTTPAdapter):
            def build_connection_pool_key_attributes(self, *arguments: Any, **options: Any) -> Any:
                host, pool = super().build_connection_pool_key_attributes(*arguments, **options)
                return host, {**pool, **trust}

        retry = Retry(
            self.retries,
            connect=min(self.retries, 1),  # Each of these two may take a whole timeout.
            read=min(self.retries, 1),
            other=0,  # Such as a certificate that is not trusted.
            backoff_factor=0.5,
            status_forcelist=(429, 500, 502, 503, 504),
            raise_on_status=False,
            respect_retry_after_header=False,
        )
        session = Session()
        for scheme in ("http://", "https://"):
            session.mount(scheme, Adapter(max_retries=retry))
        return session


def conda_network() -> Network:
    merged: dict[Any, Any] = {}
    proxies: dict[str, str] = {}
    for _, settings in all_settings():
        merged |= {_ALIASES.get(key, key): value for key, value in settings.items()}
        if isinstance(servers := settings.get("proxy_servers"), dict):
            # An empty value exempts a host, also from the proxy that the environment names.
            proxies |= {str(key): os.path.expandvars(str(url or "")) for key, url in servers.items()}

    def setting(name: str) -> str:
        value = os.environ.get(f"CONDA_{name.upper()}") or merged.get(name)
        return "" if value is None else os.path.expanduser(os.path.expandvars(str(value)))

    def number(name: str, default: int) -> float:
        if not (text := setting(name) or str(default)).replace(".", "", 1).isdecimal():
            raise MacgpuError(
                f"conda's setting `{name}` is not a number.",
                f"Correct it in .condarc, or in $CONDA_{name.upper()}.",
            )
        return float(text)

    return Network(
        ssl_verify=_trust(setting("ssl_verify")),
        cert=_client_certificate(setting("client_ssl_cert"), setting("client_ssl_cert_key")),
        proxies=proxies,
        timeout=number("remote_read_timeout_secs", 60) or 60,
        retries=int(number("remote_max_retries", 3)),
        bundle_variable=next(filter(os.environ.get, _BUNDLE_VARIABLES), ""),
        uses_system_trust=setting("ssl_verify").lower() == "truststore",
    )


def causes(error: BaseException) -> Iterator[BaseException]:
    """The error, then the one that caused it, and so on."""
    cause: BaseException | None = error
    while cause:
        yield cause
        cause = cause.__cause__ or cause.__context__


def root_cause(error: BaseException) -> str:
    """The system's own words for a failure, without the layers that requests puts around them."""
    *_, first = causes(error)
    return getattr(first, "strerror", None) or str(first)


def solver_advice(reason: str) -> str:
    """The fix for a failure of py-rattler, which on macOS checks certificates against the keychain alone."""
    if sys.platform == "darwin" and "certificate" in reason.lower():
        return (
            "On macOS, the solver does not read the file that `ssl_verify` names. "
            "Add your certificate authority in Keychain Access, and set it to Always Trust."
        )
    return f"{NETWORK_ADVICE}\n{MIRROR_ADVICE}"


def _system_trust() -> dict[str, Any]:
    import ssl

    import truststore

    return {"ssl_context": truststore.SSLContext(ssl.PROTOCOL_TLS_CLIENT)}


def _trust(ssl_verify: str) -> bool | str:
    """Whether to check certificates, or the bundle to check them against."""
    if ssl_verify.lower() in ("false", "no", "off", "0"):
        return False
    return ssl_verify if os.path.exists(ssl_verify) else True


def _client_certificate(certificate: str, key: str) -> str | tuple[str, str] | None:
    for path in filter(None, (certificate, key)):
        if not os.path.isfile(path):
            raise MacgpuError(
                f"conda's settings name {path} for a client certificate, and there is no such file.",
                "Correct `client_ssl_cert` and `client_ssl_cert_key` in .condarc.",
            )
    return (certificate, key) if certificate and key else certificate or None
