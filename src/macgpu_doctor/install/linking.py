"""Have the client put packages into an environment.

A lock's checked downloads become a small local channel, with the real channel's records. So the client needs
no network, token or certificate, and keeps conda-forge's patched dependencies, which an explicit file loses.
"""

from __future__ import absolute_import, unicode_literals

import json
import os
import subprocess
import sys
import tempfile

from macgpu_doctor.compat import TYPE_CHECKING, native, to_text
from macgpu_doctor.core.conda_settings import ALLOWLISTS, CHANNEL
from macgpu_doctor.core.errors import MacgpuError
from macgpu_doctor.core.redaction import redact
from macgpu_doctor.core.wording import few
from macgpu_doctor.install import disk, environment
from macgpu_doctor.install.address import file_url, is_plain
from macgpu_doctor.install.changes import is_installed
from macgpu_doctor.install.clients import root_variables
from macgpu_doctor.probes.machine import Machine

if TYPE_CHECKING:
    from typing import Any, Mapping, Sequence  # noqa: F401

    from macgpu_doctor.install.catalog import Package  # noqa: F401
    from macgpu_doctor.install.changes import Plan  # noqa: F401
    from macgpu_doctor.install.clients import Client  # noqa: F401

_SUBDIRS = ("osx-64", "noarch")
_PATCHED = ("depends", "constrains")
_WITHHELD = ("DYLD_", "PYTHONHOME", "PYTHONPATH")
_VARIABLES = {
    "CONDA_SUBDIR": "osx-64",
    "CONDA_ALWAYS_YES": "true",
    "CONDA_NOTIFY_OUTDATED_CONDA": "false",
    "CONDA_REPORT_ERRORS": "false",  # Told to answer yes, conda would send its crash reports.
}
_LINES_SHOWN = 25


def run_program(command, variables, output=None):
    # type: (Sequence[str], Mapping[str, str], Any) -> tuple[int, str]
    """The exit status, and the end of what the program printed, unless that went to the file `output`."""
    environ = {name: value for name, value in Machine().environ.items() if not name.startswith(_WITHHELD)}
    environ.update(variables)
    with open(os.devnull, "rb") as nothing, tempfile.TemporaryFile() as log:
        try:
            child = subprocess.Popen(
                [native(word) for word in command],
                stdin=nothing,
                stdout=output or log,
                stderr=subprocess.STDOUT,
                env={native(name): native(value) for name, value in environ.items()},
                close_fds=False,  # It keeps the mutex, should this process be killed.
            )
        except EnvironmentError as error:
            return 1, "{} does not start: {}.".format(command[0], to_text(error.strerror))
        try:
            child.wait()
        finally:
            if child.poll() is None:
                child.kill()
                child.wait()
        log.seek(0)
        lines = [line.rstrip() for line in to_text(log.read()).splitlines() if line.strip()]
    return child.returncode, redact("\n".join(lines[-_LINES_SHOWN:]))


class Linker(object):
    """`variables` are added to the client's own."""

    def __init__(self, client, prefix, variables):
        # type: (Client, str, Mapping[str, str]) -> None
        self._client, self._prefix = client, prefix
        self._variables = dict(_VARIABLES, **root_variables(client.program))
        self._variables.update(variables)

    def _run(self, words, fix, variables=(), output=None):
        # type: (list[str], str, Any, Any) -> None
        command = [self._client.program] + words + ["--prefix", self._prefix]
        status, printed = run_program(command, dict(self._variables, **dict(variables)), output)
        if status:
            message = "{} failed, so the environment was left as it was.".format(self._client.title)
            raise MacgpuError((message + "\n" + printed).strip(), fix)

    def install_file(self, data):
        # type: (bytes) -> None
        """The client solves an environment file and downloads by itself, so its progress is shown."""
        with disk.scratch() as folder:
            disk.write(folder + "/environment.yml", data)
            words = ["env", "update"] if self._client.is_conda else ["install", "--yes"]
            fix = (
                "The cause is printed above. An environment with no lock needs the internet.\n"
                "Ask the channel's owner to run `macgpu freeze`, which makes a lock."
            )
            self._run(words + ["--file", folder + "/environment.yml"], fix, output=sys.stderr)

    def install_lock(self, packages, plan, downloads, url):
        # type: (Sequence[Package], Plan, str, str) -> None
        """`downloads` holds the plan's incoming packages. `url` is the channel's, for the records."""
        fix = "If the cause above is not on this Mac, ask the channel's owner to run `macgpu verify`."
        if plan.add_ons:
            fix = (
                "The lock may conflict with a package that you added: {}.\n".format(few(plan.add_ons))
                + "Remove that package, or give --prefix a new folder for the new lock."
            )
        self.label(packages, url)
        # A client would keep a package that must be installed again under the same version and build.
        outgoing = [change.name for change in plan.changes if change.after in ("", change.before)]
        if outgoing:
            exactly = ["--force"] + ([] if self._client.is_conda else ["--no-prune-deps"])
            self._run(["remove", "--yes"] + exactly + outgoing, fix)
        if plan.incoming:
            with disk.scratch(None if is_plain(to_text(tempfile.gettempdir())) else "/tmp") as scratch:
                self._install(plan.incoming, downloads, scratch + "/" + CHANNEL, url, fix)
        installed = environment.installed(self._prefix)
        wrong = [package.name for package in packages if not is_installed(package, installed)]
        wrong += [name for name in plan.add_ons if name not in installed]
        if wrong:
            message = "{} did not install or keep {}, so the environment was left as it was."
            raise MacgpuError(message.format(self._client.title, few(wrong)), fix)
        self.label(packages, url)

    def _install(self, packages, downloads, local, url, fix):
        # type: (Sequence[Package], str, str, str, str) -> None
        """`local` is a new path with no space or accent in it, through which the client reads `downloads`."""
        disk.link(local, downloads)
        channels = [file_url(local), file_url(local) + "/frozen"]
        for subdir in [top + name for top in ("", "frozen/") for name in _SUBDIRS]:
            disk.write("{}/{}/repodata.json".format(downloads, subdir), _index(subdir, packages))
        variables = {owner + "_ADD_PIP_AS_PYTHON_DEPENDENCY": "false" for owner in ("CONDA", "MAMBA")}
        variables["MAMBA_REPODATA_USE_ZST"] = "false"  # Else it warns that there is no such index.
        if any(self._client.settings.values.get(setting) for setting in ALLOWLISTS):
            variables["CONDA_WHITELIST_CHANNELS"] = ",".join(channels)
        words = ["install", "--yes", "--no-pin", "--override-channels"]
        words += [word for channel in channels for word in ("--channel", channel)]
        words += ["--quiet", "--repodata-fn", "repodata.json"] if self._client.is_conda else ["--no-py-pin"]
        self._run(
            words + ["{name}=={version}={build}".format(**each.record) for each in packages], fix, variables
        )
        history = self._prefix + "/conda-meta/history"
        disk.write(history, disk.read(history).replace(file_url(local).encode("utf-8"), url.encode("utf-8")))

    def label(self, packages, url):
        # type: (Sequence[Package], str) -> None
        """Make each installed package's record name the real channel, and have its current patches."""
        by_name = {package.name: package for package in packages}
        for path, record in environment.records(self._prefix).items():
            package = by_name.get(record["name"])
            if package and is_installed(package, {package.name: record}):
                labels = {key: package.record.get(key) or [] for key in _PATCHED}  # type: dict[str, Any]
                labels.update(url=url + "/" + package.path, channel=url + "/" + os.path.dirname(package.path))
                if any(record.get(key) != value for key, value in labels.items()):
                    record.update(labels)
                    disk.write(path, json.dumps(record).encode("ascii"), durable=False)


def _index(subdir, packages):
    # type: (str, Sequence[Package]) -> bytes
    index = {"info": {"subdir": os.path.basename(subdir)}, "packages": {}, "packages.conda": {}}  # type: Any
    for package in packages:
        if os.path.dirname(package.path) == subdir:
            section = "packages.conda" if package.path.endswith(".conda") else "packages"
            index[section][package.filename] = package.record
    return json.dumps(index).encode("ascii")
