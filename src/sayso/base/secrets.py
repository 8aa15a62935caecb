"""Recognises secrets by the name that they go under or by their shape."""

import re
from collections.abc import Callable, Iterator
from functools import cache, lru_cache

from sayso.base.expressions import is_expression

_WORDS = (
    "password|passwd|passphrase|pwd|secret|token|credentials?|authorization|cookie"
    "|(?:api|access|private|secret|signing|encryption|license|account)[-_]?key"
)
_FORM = r"s?(?:[-_]?(?:value|string|data|hash|pem|confirm|confirmation|\d))?"
_NAME = re.compile(rf"(?:{_WORDS}|(?:^|[-_.])(?:pass|auth|jwt|bearer|otp|pin)){_FORM}$")
_CURSOR = re.compile(r"(?:page|next|continuation|progress|max|num|input|output)[-_]?tokens?$")

# A mask must not hide what a command does, so a masked value holds shell syntax only as one
# quoted word with no substitution in it.
_BARE = r"""[^\s'"`$;&|<>()\\]+"""
_WORD = r"""(?!\$[A-Z_{])(?:[^\s'"`$]|\$(?![({])){1,128}"""
_QUOTED = rf"""(?:'([^'\n`$;&|<>]+|{_WORD})'|"([^"\n`$;&|<>]+|{_WORD})")"""
_VALUE = rf"(?:{_QUOTED}|({_BARE}))"
_TYPED = r""": (?:str|bytes|[Ss]tring) =(?= b?['"])"""
_SHAPES = (
    r"(-----BEGIN [A-Z ]*PRIVATE KEY-----"
    r"(?:(?:Proc-Type|DEK-Info): [\w,-]+|[A-Za-z0-9+/=\r\n]|\\[rn])*+"
    r"(?:-----END [A-Z ]*KEY-----)?)",
    r"\b((?:gh[pousr]_|github_pat_|glpat-|xox[abeprs]-|[sr]k_(?:live|test)_|sk-|npm_|pypi-|hf_"
    r"|AIza|ya29\.|sayso_[a-z]{3}_)[\w-]{16,})",
    r"\b((?:AKIA|ASIA)[A-Z0-9]{16})\b",
    r"\b(eyJ[\w-]{8,}\.[\w-]{8,}\.[\w-]*)",
    r"""://[^\s/:@'"]{0,256}:([^\s/@'"`$;&|<>]{1,256})@""",
    rf"(?i:authorization)['\"]?: *['\"]?(?i:bearer|basic|token) +({_BARE})",
    r"\b(?i:bearer) +([\w.~+/=-]{12,})",
    rf"(?<![${{])(?i:{_WORDS}|_pass|_auth|_key)['\"]?(?:{_TYPED}| ?:?=| ?:)(?!=) ?"
    rf"(?:[bru]?{_QUOTED}|(?P<bare>{_BARE}))",
    rf"--(?i:[a-z-]{{0,30}}(?:{_WORDS})) +(?!-){_VALUE}",
    rf"\b(?:mysql\w*|mariadb)\b[^\n;|&]{{0,300}}? -p{_VALUE}",
    rf"\b(?:sshpass|login|mongosh)\b[^\n;|&]{{0,300}}? -p ?{_VALUE}",
    rf"\bredis-cli\b[^\n;|&]{{0,300}}? -a {_VALUE}",
    rf"""\bcurl\b[^\n;|&]{{0,300}}? (?:-u ?|--user[ =])['"]?[^\s:]{{0,256}}:({_BARE})""",
)
# Every shape holds one of these. Most text has none, and a one-off hook then compiles nothing.
_SIGNS = (
    *("pass", "pwd", "secret", "token", "credential", "auth", "cookie", "key", "bearer", "://"),
    *("eyj", "akia", "asia", "aiza", "ya29.", "ghp_", "gho_", "ghu_", "ghs_", "ghr_"),
    *("github_pat_", "glpat-", "xox", "k_live_", "k_test_", "sk-"),
    *("npm_", "pypi-", "hf_", "sayso_"),
    *("mysql", "mariadb", "login", "mongosh", "redis-cli", "curl"),
)
_SHORTEST_TOKEN = 19
_LONG = 4000
_STEP = 300
PAIRED = ("value", "Value")


@lru_cache(maxsize=4096)
def is_secret_name(name: str) -> bool:
    name = name[-64:].lower()
    return bool(_NAME.search(name)) and not _CURSOR.search(name)


def is_secret_entry(holder: object, key: str | None) -> bool:
    """By its own name, or as the `value` of a pair such as {"name": "API_TOKEN", "value": …}."""
    if key is None or not isinstance(holder, dict):
        return False
    names = [key]
    if key in PAIRED:
        names += (holder.get(label, "") for label in ("name", "Name", "key", "Key"))
    return any(type(name) is str and is_secret_name(name) for name in names)


def holds_token(text: str) -> bool:
    """By its shape alone, so that prose about a `password: …` does not count."""
    found = (match[0] for match in _tokens().finditer(text)) if _has_sign(text) else ()
    # A branch may be named `sk-fix-the-login-page`, but a token has a long unbroken run.
    return any(re.search(r"[A-Za-z0-9]{16}|PRIVATE KEY", each) for each in found)


def holds_secret(text: str) -> bool:
    if len(text) < _SHORTEST_TOKEN and " " not in text and "=" not in text and ":" not in text:
        return False
    if not _has_sign(text):
        return False
    if len(text) <= _LONG and _shapes().search(text) is None:
        return False
    return any(_secrets(text))


def mask_secrets(text: str, mask: Callable[[str], str]) -> str:
    """The text with each secret in it replaced by its mask."""
    if len(text) <= _LONG and not holds_secret(text):
        return text
    pieces: list[str] = []
    kept = 0
    for match in _secrets(text):
        start, end = match.span(match.lastindex or 0)
        pieces += text[kept:start], mask(text[start:end])
        kept = end
    return "".join(pieces) + text[kept:]


def _has_sign(text: str) -> bool:
    return not text.isascii() or any(map(text.lower().__contains__, _SIGNS))


def secret_around(text: str, at: int) -> tuple[int, int]:
    """The span of a secret, with the name that gives it away, that a cut here would split."""
    for match in _shapes().finditer(text, max(0, at - _LONG), at + _LONG):
        if match.start() < at < match.end():
            return match.span()
    return at, at


def _secrets(text: str) -> Iterator[re.Match[str]]:
    for match in _shapes().finditer(text) if len(text) <= _LONG else _stepwise(text):
        bare = match["bare"]
        if not bare or _tokens().search(bare) or not is_expression(text, *match.span("bare")):
            yield match


def _stepwise(text: str) -> Iterator[re.Match[str]]:
    """As `finditer`, in short steps: no other thread runs while a regular expression does."""
    nearby, at = _shapes_nearby(), 0
    while at < len(text):
        if match := nearby.match(text, at):
            yield match
        at = match.end() if match else at + _STEP + 1


@cache
def _shapes_nearby() -> re.Pattern[str]:
    return re.compile(f"(?s:.{{0,{_STEP}}}?)(?:{'|'.join(_SHAPES)})")


@cache
def _shapes() -> re.Pattern[str]:
    return re.compile("|".join(_SHAPES))


@cache
def _tokens() -> re.Pattern[str]:
    return re.compile("|".join(_SHAPES[:3]))
