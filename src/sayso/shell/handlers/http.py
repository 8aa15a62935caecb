"""HTTP clients: which files they use, and whether a request changes another machine."""

import re

from sayso.base.terms import Access, Risk
from sayso.shell.evaluate.arguments import Arguments
from sayso.shell.evaluate.call import Call
from sayso.shell.evaluate.values import UNKNOWN, is_known

_LOOPBACK = re.compile(
    r"(?i)(https?://)?(localhost|127(\.\d{1,3}){3}|\[::1\]|0\.0\.0\.0)(:[\d\x01]+)?([/?#].*)?"
)
_READS = ("GET", "HEAD", "OPTIONS")
_CURL_DATA = "-d --data --data-binary --data-ascii --data-raw --data-urlencode --json"
_CURL_FORMS = "-F --form --form-string"
_CURL_DETOURS = "-x --proxy --preproxy --connect-to --resolve --unix-socket --abstract-unix-socket"


def curl(call: Call, args: Arguments) -> None:
    urls = args.operands + args.given("--url")
    for value in args.given(f"{_CURL_DATA} {_CURL_FORMS} -H --header -w --write-out --variable"):
        if match := re.match(r"(?:[\w.\[\]-]*=?@|[^=]*=<)([^;]+)", value):
            if not re.match(r"[\w.+-]+@[\w-]+\.\w+$", value):
                call.use_as("read", match[1].strip('"'))
        elif value.startswith(UNKNOWN):
            call.doubt("it may send a file that is not known until it runs")
        if "%output{" in value:
            call.doubt("its format writes to a file")
    folder = (args.given("--output-dir") or ["."])[-1]
    names = args.given("-o --output")
    if args.has("-O --remote-name --remote-name-all"):
        names += [_file_name(url) for url in urls]
    for name in names:
        call.use_as("write", name if name[:1] in "/-" else f"{folder}/{name}")
    sends = args.has(f"{_CURL_DATA} {_CURL_FORMS}") and not args.has("-G --get")
    uploads = args.has("-T --upload-file -Q --quote")
    methods = args.given("-X --request") or ["POST" if sends else "GET"]
    if uploads or (sends and args.has("-: --next")):
        methods.append("PUT")
    _request(call, urls, methods, detour=args.has(_CURL_DETOURS))


def wget(call: Call, args: Arguments) -> None:
    if not args.has("-O --output-document --spider"):
        folder = (args.given("-P --directory-prefix") or ["."])[-1]
        for url in args.operands:
            call.use(f"{folder}/{_file_name(url) or 'index.html'}", Access.WRITE)
    sends = args.has("--post-data --post-file --body-data --body-file")
    _request(call, args.operands, args.given("--method") or ["POST" if sends else "GET"])


def httpie(call: Call, args: Arguments) -> None:
    operands = list(args.operands)
    named = len(operands) > 1 and operands[0].isalpha() and operands[0] != "localhost"
    method = operands.pop(0) if named else ""
    items = operands[1:]
    for item in items:
        if match := re.match(r"[^=:@]*(?::?=|==|:)?@([^;]+)", item):
            call.use(match[1], Access.READ)
    sends = call.stdin is not None or args.has("--raw")
    sends = sends or any(re.match(r"[^=:]*(:=|=(?!=)|@)", item) for item in items)
    urls = [f"localhost{url}" if url.startswith(":") else url for url in operands[:1]]
    _request(call, urls, [method or ("POST" if sends else "GET")], args.has("--proxy"))


def api(call: Call, args: Arguments) -> None:
    """`gh api` and `az rest`."""
    fields = args.given("-f -F --field --raw-field --body -b")
    for field in fields:
        if match := re.match(r"(?:[^=]*=)?@(.+)", field):
            call.use_as("read", match[1])
    sends = bool(fields) or args.has("--input")
    if args.operands[:1] == ["graphql"] and not args.has("--input"):
        text = " ".join(fields)
        sends = "mutation" in text or "=@" in text or not is_known(text)
        if re.search(r"\bdelete[A-Z]", text):
            call.destroys("it deletes through an API")
    _request(call, ["api"], args.given("-X -m --method") or ["POST" if sends else "GET"])


def _request(call: Call, urls: list[str], methods: list[str], detour: bool = False) -> None:
    for url in urls:
        if url.lower().startswith("file:"):
            call.doubt("it reaches local files through a URL")
            call.use(re.sub(r"(?i)file:(//[^/]*)?", "", url), Access.READ)
        elif UNKNOWN in re.sub(r"^\w+://", "", url).partition("/")[0]:
            call.doubt("its address is not known until it runs")
        elif re.match(r"(?i)(?!https?|s?ftps?|wss?)[\w{},]+://", url):
            call.doubt("it uses a protocol that can carry any command")
    writing = [method.upper() for method in methods if method.upper() not in _READS]
    if not all(map(is_known, methods)):
        call.doubt("its method is not known until it runs")
    proxied = detour or any("proxy" in name.lower() for name, _ in call.context.variables)
    local = not proxied and call.context.remote != "host" and all(map(_LOOPBACK.fullmatch, urls))
    if "DELETE" in writing:
        call.at_least(Risk.EXECUTE if local else Risk.DESTRUCTIVE, "it deletes through an API")
    if writing and not local:
        call.changes_elsewhere()


def _file_name(url: str) -> str:
    return re.split(r"[?#]", url.partition("://")[2] or url)[0].partition("/")[2].rpartition("/")[2]
