"""Recognise the secrets that people leave in environment files."""

import re

from macgpu_doctor.core.redaction import redact

_SECRET_NAME = re.compile(
    r"(?i)(?:token|secret|passw(?:or)?d|passphrase|credential|(?:api|access|secret|private)key)s?(?![a-z])"
    r"|(?<![a-z])(?:auth|key|pass|pat|pwd)(?![a-z])"
)
_TOKEN = re.compile(
    r"\b(?:mg-[0-9a-f]{40}|A[KS]IA[A-Z0-9]{16}|gh[pousr]_\w{30}|github_pat_\w{40}|pypi-AgE[\w-]{40})"
    r"|-----BEGIN [A-Z ]{0,20}PRIVATE KEY"
)
_SETTING = re.compile(
    r"(?i)(?:token|secret|passw(?:or)?d|api[_-]?key|[?&]sig(?:nature)?)(?:=|: +)[^\s$<{]{6}"
)
_LONG_WORD = re.compile(r"[A-Za-z0-9]{24,}")


def holds_secret(line: str) -> bool:
    """Whether text has a login or a token in a URL, a token of a well-known form, or a password setting."""
    return redact(line) != line or bool(_TOKEN.search(line) or _SETTING.search(line))


def is_secret_variable(name: str, value: str) -> bool:
    """Whether the name or the value of an environment variable looks like that of a secret."""
    is_random = any(not (word.isalpha() or word.isdigit()) for word in _LONG_WORD.findall(value))
    return bool(value) and (bool(_SECRET_NAME.search(name)) or holds_secret(value) or is_random)


def masked(text: str) -> str:
    """An entry of a file, as a message may quote it."""
    return f"{redact(text).partition('?')[0]:.200}"
