"""py-rattler's client and gateway, set up from conda's settings. Only `rattler_child` imports this."""

import asyncio
import os
import time
from collections.abc import Awaitable
from contextlib import suppress
from pathlib import Path
from tempfile import NamedTemporaryFile
from typing import TypeVar
from urllib.parse import urlsplit

from rattler import Channel, Client, Config, Gateway, SourceConfig
from rattler.networking.fetch_repo_data import CacheAction

from macgpu.errors import MacgpuError
from macgpu.tools.network import Network, conda_network

_Result = TypeVar("_Result")

_TICK_SECONDS = 0.25
_BUSY_CPU_SECONDS = 0.01  # In one tick. Watching takes a small part of this.


class RattlerClient:
    """A client with retries and the logins of .netrc, its gateway, and a limit on silence.

    py-rattler's own timeout covers the whole of a request, and so would cut a slow download short.
    """

    def __init__(self, channels: list[str], cache: Path) -> None:
        network = conda_network()
        self.channels, self.packages, self._repodata = channels, cache / "packages", cache / "repodata"
        self.http = _client(network, channels)
        self._timeout, self._reports = network.timeout, 0

    def gateway(self, *, sharded: bool, offline: bool) -> Gateway:
        action: CacheAction = "force-cache-only" if offline else "cache-or-fetch"
        source = SourceConfig(sharded_enabled=sharded, cache_action=action)
        return Gateway(cache_dir=self._repodata, default_config=source, client=self.http)

    def on_download_progress(self, download_idx: int, progress: int, total: int | None) -> None:
        """py-rattler's installer calls this on its `reporter`."""
        self._reports += 1

    async def watch(self, work: Awaitable[_Result]) -> _Result:
        """Await `work`, unless nothing is downloaded and nothing is computed for the whole timeout."""
        task = asyncio.ensure_future(work)
        seen, cpu, silence = self._downloaded(), time.process_time(), 0.0
        while not (await asyncio.wait([task], timeout=_TICK_SECONDS))[0]:
            seen_before, cpu_before = seen, cpu
            seen, cpu = self._downloaded(), time.process_time()
            moving = seen != seen_before or cpu - cpu_before > _BUSY_CPU_SECONDS
            silence = 0 if moving else silence + _TICK_SECONDS
            if silence >= self._timeout:
                raise MacgpuError(
                    f"The server sent nothing for {self._timeout:g} s (conda's `remote_read_timeout_secs`)."
                )
        return task.result()

    def _downloaded(self) -> int:
        """A number that changes as bytes arrive. The gateway reports none, but its files change."""
        total = self._reports
        for path in self._repodata.glob("*"):
            with suppress(FileNotFoundError):
                status = path.stat()
                total += status.st_size + status.st_mtime_ns
        return total


def _client(network: Network, channels: list[str]) -> Client:
    """py-rattler takes proxies and certificates from the environment, once, as it makes a client."""
    _export_proxies(network.proxies, channels)
    config = Config.from_toml(f"tls-no-verify = {'true' if network.ssl_verify is False else 'false'}")
    trusted = {network.verify, network.ssl_verify, os.environ.get("SSL_CERT_FILE")}
    with NamedTemporaryFile(buffering=0) as bundle:
        for path in (each for each in trusted if isinstance(each, str)):
            if os.path.isdir(path):
                os.environ["SSL_CERT_DIR"] = path
            elif os.path.isfile(path):
                bundle.write(Path(path).read_bytes() + b"\n")
                os.environ["SSL_CERT_FILE"] = bundle.name
        return Client.from_config(config, max_retries=network.retries)


def _export_proxies(proxies: dict[str, str], channels: list[str]) -> None:
    """conda's `proxy_servers` outrank the environment, and a host's own entry outranks its scheme's."""

    def export(name: str, value: str) -> None:
        os.environ[name] = os.environ[name.upper()] = value

    for url in (urlsplit(Channel(channel).base_url) for channel in channels):
        keys = (f"{url.scheme}://{url.hostname}", url.scheme, f"all://{url.hostname}", "all")
        proxy = next((proxies[key] for key in keys if key in proxies), None)
        if url.hostname and proxy:
            export(f"{url.scheme}_proxy", proxy)
        elif url.hostname and proxy is not None:
            export(
                "no_proxy", f"{url.hostname},{os.environ.get('no_proxy') or os.environ.get('NO_PROXY', '')}"
            )
