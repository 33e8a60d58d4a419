"""Install a real osx-64 lock over HTTPS with `install` on Python 2.7, beside the client by itself."""

import shutil
from collections.abc import Iterator
from pathlib import Path

from benchmarks.measure import MACGPU, Result, Sample, in_turn, measure
from macgpu.channel import open_channel
from macgpu.serving.tokens import TokenStore
from support.bare_names import assert_names_stay_here
from support.clients import installed
from support.hosting import Server, make_certificate, served
from support.owners import Owner, save_facts, save_pyz

CLIENTS = {"conda 26": "conda", "micromamba 2.5": "micromamba-2.5"}
LIMIT = 1.3
ON_A_MAC = {"CONDA_SUBDIR": "osx-64"}


def _compare(title: str, owner: Owner, server: Server, token: str, lock: Path) -> Iterator[Result]:
    prefix, certificate = owner.envs / "jupyter", str(server.certificate)
    counts = set()

    def timed(command: list[str], env: dict[str, str]) -> Sample:
        for folder in (owner.envs, owner.home / "pkgs"):
            shutil.rmtree(folder, ignore_errors=True)
        sample = measure(command, env=env)
        counts.add(len(installed(prefix)))
        return sample

    def ours() -> Sample:
        """A first run, which has yet to store the address and the certificate."""
        shutil.rmtree(owner.home / ".conda", ignore_errors=True)
        return timed(
            owner.command(server.url, "--cert", certificate, "--yes"), {**owner.environment(), **ON_A_MAC}
        )

    def theirs() -> Sample:
        assert_names_stay_here(owner.client.program, owner.env, "-c macgpu -c macgpu/frozen")
        words = ["env", "create", "--yes", "--quiet", "--prefix", str(prefix), "--file", str(lock)]
        return timed([str(owner.client.program), *words], owner.env)

    (owner.home / ".netrc").write_text(f"machine 127.0.0.1 login macgpu password {token}\n")
    install, alone = in_turn(ours, theirs)
    (count,) = counts
    for kind, mine, its in (("CPU", install.cpu, alone.cpu), ("wall", install.wall, alone.wall)):
        detail = f"{mine:.1f} and {its:.1f} s; {count} packages"
        yield Result(f"Install Jupyter, {kind} time against {title}", mine / its, detail, at_most=LIMIT)


def run(scratch: Path) -> Iterator[Result]:
    file, root = scratch / "jupyter.yml", scratch / "channel"
    file.write_text("dependencies: [python=3.7, jupyter]\n")
    measure([*MACGPU, "freeze", file, "--channel", root])
    token = TokenStore(open_channel(root)).add("ana")
    pyz, facts = save_pyz(scratch), save_facts(scratch / "facts.json")
    with served(root, tls=make_certificate(scratch)) as server:
        for title, kind in CLIENTS.items():
            owner = Owner(scratch / kind, pyz, facts, kind)
            yield from _compare(title, owner, server, token, root / "environments/jupyter.lock.yml")
