"""Keys, tokens and passwords in text. Erasures name them by fingerprint, so a released pattern never changes."""

import re
from collections.abc import Callable, Container, Iterator
from hashlib import sha256
from itertools import pairwise
from typing import TypeVar, cast

import msgspec

from lorelog.eventlog.events import with_texts

ERASED = "[erased]"
_Json = TypeVar("_Json")

# In a tool call's JSON, a line's first word is joined to the `n` of the line end.
_START = r"(?:\b|(?<=\\[nt]))"
# The first group of each pattern is the secret. The hints spare most texts the pattern.
_PATTERNS = (
    (
        "private key",
        ("private key-----",),
        r"(-----BEGIN [A-Z ]{0,20}PRIVATE KEY-----[A-Za-z0-9+/=\s\\:,]{20,12000}(?:-----END [A-Z ]{0,20}KEY-----)?)",
    ),
    ("API key", ("sk-",), _START + r"(sk-[A-Za-z0-9_-]{20,400})"),
    ("Stripe key", ("k_live_", "k_test_"), _START + r"([sr]k_(?:live|test)_[A-Za-z0-9]{16,200})"),
    ("AWS key", ("akia", "asia"), _START + r"((?:AKIA|ASIA)[A-Z0-9]{16})\b"),
    ("GitHub token", ("ghp_", "gho_", "ghu_", "ghs_", "ghr_"), _START + r"(gh[pousr]_[A-Za-z0-9]{30,255})"),
    ("GitHub token", ("github_pat_",), _START + r"(github_pat_[A-Za-z0-9_]{30,255})"),
    ("GitLab token", ("glpat-",), _START + r"(glpat-[A-Za-z0-9_-]{20,100})"),
    ("Slack token", ("xox",), _START + r"(xox[abeprs]-[A-Za-z0-9-]{10,200})"),
    ("Google key", ("aiza",), _START + r"(AIza[A-Za-z0-9_-]{35})"),
    (
        "registry token",
        ("hf_", "npm_", "pypi-"),
        _START + r"((?:hf_|npm_)[A-Za-z0-9]{30,80}|pypi-AgE[A-Za-z0-9_-]{40,400})",
    ),
    ("Telegram bot token", (":aa",), r"(?<!\d)(\d{8,10}:AA[A-Za-z0-9_-]{30,40})"),
    ("age key", ("age-secret-key-",), r"(AGE-SECRET-KEY-1[A-Z0-9]{58})"),
    ("JWT", ("eyj",), _START + r"(eyJ[A-Za-z0-9_-]{8,2000}\.[A-Za-z0-9_-]{8,8000}\.[A-Za-z0-9_-]{8,2000})"),
    ("bearer token", ("bearer ",), "(?i)" + _START + r"bearer ([A-Za-z0-9._~+/=-]{20,2000})"),
    ("password in a URL", ("://",), r"://[^\s:/@]{0,100}:([^\s/@]{3,200})@"),
    (
        "password",
        ("passw", "secret", "token", "api_key", "apikey", "api-key", "access_key", "пароль"),
        r"(?i)(?:passw(?:or)?d|secret|token|api[_-]?key|(?:secret|access)_key|пароль)\\?[\"']?"
        r"(?: {0,3}[:=] {0,3}|(?: is| —| -)? "
        r"(?=\S{0,200}\d)(?=\S{0,200}[a-z]))\\?[\"'`]?([^\s\"'`\\]{5,200}[^\s\"'`\\.,;)])",
    ),
    ("lorelog token", ("lorelog_",), r"(lorelog_[0-9a-f]{64})"),
)

_HINTS = [hint for _, hints, _ in _PATTERNS for hint in hints]
# No pattern reads further than this.
LONGEST = 12_500
# What the patterns are, for whatever stores their findings.
VERSION = str(len(_PATTERNS))


class Secret(msgspec.Struct, frozen=True):
    kind: str
    start: int
    end: int
    fingerprint: str


def find(text: str) -> Iterator[Secret]:
    """The secrets in a text, in order and without overlaps."""
    lowered = text.lower()
    if not any(map(lowered.__contains__, _HINTS)):
        return
    spans = [
        (found.start(1), order, found.end(1), kind)
        for order, (kind, hints, pattern) in enumerate(_PATTERNS)
        if any(hint in lowered for hint in hints)
        for found in re.finditer(pattern, text)
    ]
    done = 0
    for start, _, end, kind in sorted(spans):
        value = text[start:end]
        if start >= done and not value.startswith(("[erased", "[masked", "$", "<", "{", "***")):
            done = end
            yield Secret(kind, start, end, sha256(value.encode("utf-8", "surrogatepass")).hexdigest()[:12])


def _replace(value: _Json, substitute: Callable[[Secret], str | None]) -> _Json:
    """Works on a text, or on every text in a JSON value but its ref."""

    def replaced(text: str) -> str:
        pieces, done = [], 0
        for secret in find(text):
            if (replacement := substitute(secret)) is not None:
                pieces += [text[done : secret.start], replacement]
                done = secret.end
        return "".join(pieces) + text[done:]

    return cast("_Json", with_texts(value, replaced, but="ref"))


def mask(value: _Json) -> _Json:
    return _replace(value, lambda secret: f"[masked {secret.kind}]")


def mask_between(text: str, *cuts: int) -> list[str]:
    """The stretches between the cuts, masked. A secret that lies across a cut is named where it starts."""
    found, stretches = list(find(text)), []
    for start, end in pairwise(cuts):
        pieces, done = [], start
        for secret in (one for one in found if one.end > start and one.start < end):
            pieces += [text[done : secret.start], f"[masked {secret.kind}]" if secret.start >= start else ""]
            done = secret.end
        stretches.append("".join(pieces) + text[done:end])
    return stretches


def redact(value: _Json, fingerprints: Container[str]) -> _Json:
    return _replace(value, lambda secret: ERASED if secret.fingerprint in fingerprints else None)
