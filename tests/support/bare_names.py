"""Keep a bare channel name, as in `-c macgpu`, from leading a client to its public host."""

import json
import re
import subprocess
from urllib.parse import urlsplit

_LOOPBACK = ("127.0.0.1", "::1", "localhost")
# `conda info` says the same, and takes three times as long.
_ASK_CONDA = """
import json, sys
from conda.base.context import context
from conda.models.channel import Channel
context.__init__()
print(json.dumps({"channels": Channel(sys.argv[1]).urls()}))
"""


def bare_names(command):
    """conda-forge is left out: it is the one public channel that tests may use."""
    plain = re.sub("['\"]", "", command)
    names = re.findall(r"(?:^|\s)(?:-c|--channel)[ =](\w[\w./-]*)(?=\s|$)", plain)
    names += re.findall(r"(?:^|\s)(\w[\w./-]*)::\w", plain)
    return sorted(set(names) - {"conda-forge"})


def addresses(program, env, name):
    """Where this very client, with these settings, would look for the name. Asking fetches nothing."""
    if program.name == "conda":
        command = [program.with_name("python"), "-c", _ASK_CONDA, name]
    else:
        assert program.name == "micromamba", f"{program.name} cannot be asked. Give it an address for {name}."
        command, env = [program, "info", "--json"], {**env, "CONDA_CHANNELS": name}
    urls = json.loads(subprocess.check_output(command, env=env, stdin=subprocess.DEVNULL))["channels"]
    return [url for url in urls if "/conda-forge/" not in url]


def assert_names_stay_here(program, env, command):
    """Each bare name in the command must lead to a folder or to a server on loopback."""
    for name in bare_names(command):
        urls = addresses(program, env, name)
        here = (urlsplit(url).scheme == "file" or urlsplit(url).hostname in _LOOPBACK for url in urls)
        assert urls and all(here), f"{program.name} would look for {name} at {urls}"
