"""Credentials that a build left in a package's info/ folder. A finding never repeats one."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from macgpu.audit.codes import Fault, fault
from macgpu.formats.members import Member
from macgpu_doctor.core.wording import few

# A value that starts like this is a variable, a template or a mask.
_LITERAL = rb"(?![$<{*%])"
_WORD = rb"[^\s'\"`<>{}\\,;()\[\]]"

# The group of each pattern is the secret.
_TOKENS = {
    # Not a forum's /t/title/1234, nor a list by first letter such as /source/t/tensorflow.
    "a channel token in a URL": (
        rb"https?://[^\s/]{1,200}(?:/t/|/[^\s'\"]{1,200}?/t/(?![tT]))((?!\d+\b)[\w-]{6,200})(?![\w.-]|/\d+\b)"
    ),
    "a macgpu token": rb"\b(mg-[0-9a-f]{40})\b",
    "an AWS access key": rb"(A[KS]IA[A-Z0-9]{16})\b",
    "a GitHub token": rb"(gh[pousr]_[A-Za-z0-9]{30,100}|github_pat_\w{40,100})",
    "a PyPI token": rb"(pypi-AgE[\w-]{40,200})",
}
# An upstream test suite makes these up.
_CREDENTIALS = {
    "a password in a URL": rb"://[^\s/:@'\"]{0,200}:" + _LITERAL + rb"([^\s/@'\"{}]{1,300})@[\w\[]",
    "a token in a URL": rb"https?://(?=\w*\d)(\w{20,200}):?@\w",
    "a private key": rb"(-----BEGIN [A-Z ]{0,20}PRIVATE KEY)",
    "an Authorization header": rb"Authorization: (?:Bearer|Basic|token) ([\w+/=.-]{8,300})",
    "a .netrc password": (
        rb"(?:login\s{1,20}\S{1,100}|machine\s{1,20}\S{1,100}"
        rb"(?=\s{1,20}password\s{1,20}\S{1,300}\s{1,20}login\s))"
        rb"\s{1,20}password\s{1,20}" + _LITERAL + rb"(\S{1,300})"
    ),
}
# In code and prose, `token = something` is seldom a setting.
_SETTINGS = {
    "a token or password setting": (
        rb"(?i)(?:token|secret|passw(?:or)?d|(?:api|access|secret)[_-]?key)['\"]?[ \t]{0,4}[:=][ \t]{0,4}"
        rb"['\"]?" + _LITERAL + rb"(" + _WORD + rb"{6,300})(?![^\s'\",;}\\])"
    )
}
_TEST_SUITE = re.compile(r"info/test/.*/")
_CODE_OR_PROSE = re.compile(r"info/licenses/|.*\.(?:py|patch|diff|c|cc|cpp|h|js|pl|md|rst)$")
_STAND_IN = re.compile(
    rb"(?:[A-Z]+(?:_[A-Z]+)+|TOKEN|PASSWORD|SECRET|secure:|(?i:x+|hidden|redacted|required|inherit))[`'\".,]*"
)
_LISTS_OF_FILES = ("info/paths.json", "info/files", "info/has_prefix")
_OVERLAP = 1024


class Secret(NamedTuple):
    kind: str
    path: str
    line: int


def find_secrets(member: Member) -> list[Secret]:
    """The first secret of each kind in a file."""
    found: dict[str, Secret] = {}
    seen = set()  # So that TOKEN=ghp_... is not reported as two kinds.
    text, first_line = b"", 1
    for chunk in member.content.chunks():
        first_line += text[:-_OVERLAP].count(b"\n")
        text = text[-_OVERLAP:] + chunk.replace(b"\0", b"")  # Without its NULs, UTF-16 reads as ASCII.
        for kind, pattern in _patterns(member.path).items():
            for match in re.finditer(pattern, text):
                if kind not in found and match[1] not in seen and not _is_made_up(match):
                    seen.add(match[1])
                    found[kind] = Secret(kind, member.path, first_line + text.count(b"\n", 0, match.start()))
    return list(found.values())


def _is_made_up(match: re.Match[bytes]) -> bool:
    """A mask, or a setting's own name, as in an example's `client_secret="client_secret"`."""
    before = match.string[max(match.start(1) - _OVERLAP, 0) : match.start(1)]
    return bool(_STAND_IN.fullmatch(match[1])) or before.rstrip(b"\"' ").endswith(match[1] + b"=")


def _patterns(path: str) -> dict[str, bytes]:
    if path in _LISTS_OF_FILES:
        return {}
    if _TEST_SUITE.match(path):
        return _TOKENS
    return _TOKENS | _CREDENTIALS | ({} if _CODE_OR_PROSE.match(path) else _SETTINGS)


def check_secrets(secrets: Iterable[Secret]) -> Iterator[Fault]:
    by_kind = defaultdict(list)
    for secret in secrets:
        by_kind[secret.kind].append(secret)
    for kind, group in by_kind.items():
        yield fault(
            "secret-in-package",
            group[0].path,
            f"There is {kind} in {few(f'{secret.path} (line {secret.line})' for secret in group)}. "
            "Everyone who installs the package gets a copy.",
            "Revoke it, keep it out of the recipe and of channel URLs (use ~/.netrc), and build again.",
        )
