"""What a channel's server and its clients agree on: the form of a credential, and where it is safe."""

import ipaddress
import re
import secrets

ANY_LOGIN = "macgpu"
"""In HTTP Basic, this serves as well as a token's own name, so the token alone is enough to connect."""

# conda finds a token in a URL only if it is made of letters, digits and hyphens.
TOKEN = re.compile(r"mg-[0-9a-f]{40}")


def new_token() -> str:
    return f"mg-{secrets.token_hex(20)}"


def is_loopback(host: str) -> bool:
    """Whether a credential sent to `host` stays on this machine."""
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host.lower() == "localhost"
