"""Who may read a channel: named tokens, of which only hashes are kept.

A token is 160 random bits, so a plain SHA-256 is enough: there is nothing to guess, and no need for a salt.
docs/internals/serving.md has the store's format.
"""

import hashlib
import json
import os
import re
import secrets
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import asdict, dataclass
from datetime import datetime, timezone

from macgpu.channel import Channel
from macgpu.channel.storage.modes import make_folder, share
from macgpu.errors import MacgpuError
from macgpu.files import write_atomically
from macgpu.mutex import mutex
from macgpu_doctor.core.access import ANY_LOGIN, TOKEN

FORMAT_VERSION = 2

_NAME = re.compile(r"[A-Za-z0-9][A-Za-z0-9._@+-]{0,63}")
_DIGEST = re.compile(r"[0-9a-f]{64}")
_TIME = "%Y-%m-%dT%H:%M:%SZ"  # Such times sort as text.
_YEAR_FIRST = re.compile(r"(\d{4})[-/.](\d\d?)[-/.](\d\d?)")


@dataclass(frozen=True)
class Token:
    name: str
    sha256: str
    created: str
    expires: str = ""
    """The last second in which it is valid. Empty if it never expires."""

    def is_named(self, name: str) -> bool:
        return self.name.lower() == name.lower()

    @property
    def has_expired(self) -> bool:
        return bool(self.expires) and self.expires < _now()

    def document(self) -> dict[str, str]:
        return {key: value for key, value in asdict(self).items() if value or key != "expires"}


def new_token() -> str:
    return f"mg-{secrets.token_hex(20)}"


def parse_expiry(text: str) -> str:
    """A token's `expires`, from a day, which lasts to its end in UTC, or from an ISO 8601 time."""
    text = text.strip().upper()
    if day := _YEAR_FIRST.fullmatch(text):
        text = "{}-{:0>2}-{:0>2}T23:59:59".format(*day.groups())
    try:
        if ":" not in text:  # Python reads more forms of a day, and would take each at its first second.
            raise ValueError(text)
        moment = datetime.fromisoformat(text.replace("Z", "+00:00"))
        moment = moment.replace(tzinfo=moment.tzinfo or timezone.utc).astimezone(timezone.utc)
    except (ValueError, OverflowError):
        raise MacgpuError(
            "That is not a valid date with the year first.",
            "Write the date as YYYY-MM-DD, or a time in UTC as YYYY-MM-DDTHH:MM:SSZ.",
        ) from None
    if moment < datetime.now(timezone.utc):
        raise MacgpuError(f"That date has passed: it is now {_now()}.", "Choose a later date.")
    return moment.strftime(_TIME)


class TokenStore:
    """The file .macgpu/tokens.json. Every call reads it afresh, so a change counts at once."""

    def __init__(self, channel: Channel) -> None:
        self.path = channel.private / "tokens.json"
        self._root = channel.root
        self._decoded: tuple[bytes, dict[str, Token]] | None = None

    def tokens(self) -> list[Token]:
        """Those that have expired are among them."""
        return sorted(self._by_digest().values(), key=lambda token: token.name.lower())

    def holder(self, secret: str, login: str | None = None) -> str | None:
        """The name of the token `secret`, if it is valid. A `login` must be that name, or ANY_LOGIN."""
        # The time of this look-up can tell something of a hash, and so nothing of a token.
        token = self._by_digest().get(_digest(secret))
        if token and not token.has_expired and (login in (None, ANY_LOGIN) or token.is_named(login or "")):
            return token.name
        return None

    def check_new(self, name: str) -> None:
        if not _NAME.fullmatch(name) or TOKEN.search(name):
            raise MacgpuError(
                "That name cannot be used for a token.",
                "Use up to 64 ASCII letters, digits and . _ @ + -, and begin with a letter or a digit.",
            )
        if taken := next((token for token in self.tokens() if token.is_named(name)), None):
            raise MacgpuError(
                f"There is already {'an expired' if taken.has_expired else 'a'} token named {taken.name}.",
                f"Choose another name, or first run `macgpu token revoke {taken.name}`.",
            )

    def add(self, name: str, expires: str = "") -> str:
        """Make a token, and return its secret, which cannot be had again. See `parse_expiry`."""
        secret = new_token()
        with self._mutex():
            self.check_new(name)
            self._save([*self.tokens(), Token(name, _digest(secret), _now(), expires)])
        return secret

    def find(self, name: str) -> Token:
        """The token of that name. The secret itself also finds it, for when one turns up in the open."""
        for token in self.tokens():
            if token.is_named(name) or token.sha256 == _digest(name):
                return token
        raise MacgpuError(
            f"There is no token named {TOKEN.sub('***', name)}.", "Run `macgpu token list` to see the names."
        )

    def revoke(self, name: str) -> Token:
        revoked = self.find(name)
        try:
            with self._mutex():
                self._save([token for token in self.tokens() if not token.is_named(revoked.name)])
        except OSError as error:
            state = "" if revoked.has_expired else ", and it still works"
            raise MacgpuError(
                f"The token of {revoked.name} was not revoked{state}. "
                f"{self.path} cannot be written: {error.strerror}.",
                "Free some disk space, or check that folder's permissions, and run the command again. "
                "Until then, the only way to block the token is to stop `macgpu serve`.",
            ) from error
        return revoked

    def _by_digest(self) -> dict[str, Token]:
        try:
            data = self.path.read_bytes()
        except FileNotFoundError:
            return {}
        if self._decoded is None or self._decoded[0] != data:
            self._decoded = data, {token.sha256: token for token in self._decode(data)}
        return self._decoded[1]

    def _decode(self, data: bytes) -> list[Token]:
        with suppress(ValueError, KeyError, TypeError, RecursionError):
            document = json.loads(data)
            if (version := document["version"]) > FORMAT_VERSION:
                raise MacgpuError(
                    f"{self.path} has format {version}, but this macgpu reads only up to {FORMAT_VERSION}.",
                    "Upgrade macgpu.",
                )
            tokens = [
                Token(row["name"], row["sha256"], str(row["created"]), _stored_expiry(row))
                for row in document["tokens"]
            ]
            if all(_NAME.fullmatch(token.name) and _DIGEST.fullmatch(token.sha256) for token in tokens):
                return tokens
        raise MacgpuError(
            f"The token store, {self.path}, is damaged.",
            "Restore the file from a backup, or delete it and give everyone a new token.",
        )

    @contextmanager
    def _mutex(self) -> Iterator[None]:
        """A mutex apart from the channel's, so that revoking never waits for a large publish."""
        make_folder(self._root, self.path.parent)
        path = self.path.with_suffix(".lock")
        with mutex(path):
            share(self._root, path)
            yield

    def _save(self, tokens: list[Token]) -> None:
        rows = [token.document() for token in tokens]
        text = json.dumps({"version": FORMAT_VERSION, "tokens": rows}, indent=2) + "\n"
        is_new = not self.path.exists()
        write_atomically(self.path, text.encode(), new_mode=0o600)
        if is_new and os.geteuid() == 0:  # After `sudo macgpu token add`, the server must be able to read it.
            with suppress(OSError):
                os.chown(self.path, self._root.stat().st_uid, self._root.stat().st_gid)


def _stored_expiry(row: dict[str, str]) -> str:
    """Raises ValueError or TypeError for one that cannot be read, which must not count as none."""
    return datetime.strptime(row["expires"], _TIME).isoformat() + "Z" if "expires" in row else ""


def _now() -> str:
    return datetime.now(timezone.utc).strftime(_TIME)


def _digest(secret: str) -> str:
    return hashlib.sha256(secret.encode(errors="replace")).hexdigest()
