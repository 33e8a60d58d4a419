"""What a channel's server and its clients agree on: the form of a credential, and where it is safe."""

from __future__ import absolute_import, unicode_literals

import re

# In HTTP Basic, this serves as well as a token's own name, so the token alone is enough to connect.
ANY_LOGIN = "macgpu"

# conda finds a token in a URL only if it is made of letters, digits and hyphens.
TOKEN = re.compile(r"mg-[0-9a-f]{40}")

_LOOPBACK = re.compile(r"(?:localhost|127(?:\.(?:25[0-5]|2[0-4][0-9]|1?[0-9]?[0-9])){3}|[0:]*:0{0,3}1)\Z")


def is_loopback(host):
    # type: (str) -> bool
    """Whether a credential sent to `host` stays on this machine."""
    return bool(_LOOPBACK.match(host.lower()))
