"""A real sshd on loopback, and a real `ssh` that knows it by the name `mac`."""

import os
import shlex
import subprocess
from contextlib import contextmanager
from pathlib import Path
from types import SimpleNamespace

from support.host import require_user_namespaces
from support.hosting import free_port, running, wait_for_port
from support.tools import tool

USER = "builder"


@contextmanager
def sshd(folder, *settings):
    """`settings` are lines of sshd_config. Put the result's `bin` first on PATH."""
    folder, port = Path(folder), free_port()
    (folder / "bin").mkdir(parents=True)
    for key in ("host", "user"):
        keygen = [tool("openssh", "ssh-keygen"), "-q", "-t", "ed25519", "-N", "", "-f", folder / key]
        subprocess.run(keygen, check=True)
    (folder / "known_hosts").write_text(f"[127.0.0.1]:{port} {(folder / 'host.pub').read_text()}")
    (folder / "ssh_config").write_text(
        f"Host *\nHostName 127.0.0.1\nPort {port}\nUser {USER}\nIdentityFile {folder}/user\n"
        f"IdentitiesOnly yes\nUserKnownHostsFile {folder}/known_hosts\nBatchMode yes\n"
    )
    client = shlex.join([str(tool("openssh", "ssh")), "-F", str(folder / "ssh_config")])
    (folder / "bin/ssh").write_text(f'#!/bin/sh\nexec {client} "$@"\n')
    (folder / "bin/ssh").chmod(0o755)
    own = [
        f"ListenAddress 127.0.0.1:{port}",
        f"HostKey {folder}/host",
        f"AuthorizedKeysFile {folder}/user.pub",
    ]
    (folder / "sshd_config").write_text("\n".join([*own, "StrictModes no", "PidFile none", *settings, ""]))

    # An account of its own: as root, sshd would want a system user and a folder under /run.
    require_user_namespaces()
    (folder / "passwd").write_text(f"{USER}:*:501:20::{folder}:/bin/sh\n")
    account = ["--unshare-user", "--uid", "501", "--gid", "20", "--ro-bind", folder / "passwd", "/etc/passwd"]
    sandbox = [tool("bubblewrap", "bwrap"), "--die-with-parent", "--dev-bind", "/", "/", *account]
    with running(
        [*sandbox, tool("openssh", "sshd"), "-D", "-e", "-f", folder / "sshd_config"], folder / "log"
    ) as server:
        wait_for_port(server, port, folder / "log")
        path = f"{folder / 'bin'}{os.pathsep}{os.environ['PATH']}"
        yield SimpleNamespace(bin=folder / "bin", path=path, port=port, known_hosts=folder / "known_hosts")
