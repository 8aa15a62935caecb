"""Tells code from a secret, where an unquoted text follows a name such as `token =`.

A bare word may be either: `password = hunter` is a line of Python, and of an INI file too. So a
text counts as code only if it is made of words, and something about it or around it shows code.
"""

import re

_AROUND = 120
_WORD = (
    r"(?:[a-z]{2,}+|[A-Z][a-z]{2,}+|[A-Z]{2,}(?![a-z])|b64|Id|To|By|Of|Or|Is)(?:2|32|64|256|512)?"
)
# `next_token`, `getHTTPToken`, `sha256` and `x`, but not `Xk9fQ2`.
_NAME = rf"(?:(?:{_WORD}|_){{1,12}}+|[a-z])(?!\w)"
_PATH = re.compile(rf"[*!]?{_NAME}(?:(?:\??\.|::){_NAME})*+")
_NO_VALUE = re.compile(
    r"(?:None|null|NULL|nil|undefined|[Tt]rue|[Ff]alse|[-!]?\d|%s|\{[a-z_.]*(?:!r)?\}|[\[\]{}*.]{1,3}"
    r"|str|[Ss]tring|bytes|int|bool|boolean|number|float|[Aa]ny|object|dict|list|void)[,:\]}]*"
)
_KEYWORDS = ("await", "new", "yield", "lambda", "not", "function", "async", "typeof", "match", "if")
_OBJECT = re.compile(r"(?:self|this|cls|process\.env|settings|config|args)\.[\w.]+[,:\]}]*\Z")
_DECLARED = re.compile(r"(?:\b(?:const|let|var|val|mut) +|\b(?:self|this|cls)\.)[\w.]*\Z")
_CALL = re.compile(
    r"""\((?:\)|\r?\n|\Z|[\w .*=:-]*(?:['"(\[{]|[,)](?!\w)))|\[['"]|\[[\w.:+ -]*\](?!\w)"""
)
_GENERIC = re.compile(r"\[[\w\[\]]+(?:, |\](?!\S))")
_OPERATOR = re.compile(r" (?:or|and|if|as|in|is|\|\||&&|\?\??|[-+*/%|=]|[=!]==?) ")
_SIGNS = re.compile(r" (?:\|\|?|&&|\?\??|=) ")
_ENDS_ARGUMENT = re.compile(r",(?:\s|\Z)|\)| ?\}")
_INDENTED = re.compile(r"^[-+]?(?: {2,}|\t)[\w.]*\Z", re.MULTILINE)
_ASSIGNMENT = re.compile(r"""(?<!\w)(\w*+)['"]?( ?:?[=:] ?)\Z""")
_NAMES_ITS_KIND = re.compile(
    r"(?:\b|_|(?=[A-Z]))(?i:token|password|secret|key|credential|cookie|auth|name|id)s?\Z"
)


def is_expression(text: str, start: int, end: int) -> bool:
    """Of the unquoted text between `start` and `end`."""
    before, value = text[max(0, start - _AROUND) : start], text[start:end]
    if not (assignment := _ASSIGNMENT.search(before)):
        return False
    (name, sign), following = assignment.groups(), text[end : end + 1]
    if _NO_VALUE.fullmatch(value) and following in " \t\r\n;)<|&'\"":
        return True
    if (value in _KEYWORDS and following in (" ", "(")) or (value == "f" and following in "'\""):
        return True
    if sign == ":" and value[0] == ":":  # Token::new
        return _PATH.fullmatch(value[1:].rstrip(",")) is not None
    left = before[: assignment.end(1)]
    if _OBJECT.match(value) or (sign == " = " and _DECLARED.search(left)):
        return True
    if (sign == "=" and name.isupper()) or not (found := _PATH.match(value)):
        return False  # a variable of the environment, as in PASSWORD=hunter, is never code
    path, after = found[0], text[start + found.end() : start + found.end() + _AROUND]
    if len(path) > 2 and (_CALL.match(after) or _GENERIC.match(after)):
        return True
    if value.removeprefix(path).strip(",:]}"):
        return False
    return _is_variable(path, left, sign, after)


def _is_variable(path: str, left: str, sign: str, after: str) -> bool:
    if _DECLARED.search(left) or sign == " := ":
        return True
    if sign == " = " and (after[:1] == ";" or _OPERATOR.match(after)):
        return True
    if sign == ": " and _SIGNS.match(after):  # not words, which a passphrase may hold
        return True
    # These places are likely to be code, but a log or a settings file can look the same.
    if sign == " = ":
        likely = bool(_INDENTED.search(left))
    else:
        likely = bool(_ENDS_ARGUMENT.match(after)) or (sign, after[:1]) == (": ", ";")
    # `password=password` passes a variable on, but `password=secret` may well be the password.
    is_word = path.isalpha() and path.islower()
    return likely and bool(left.endswith(path) if is_word else _NAMES_ITS_KIND.search(path))
