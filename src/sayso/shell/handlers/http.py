"""HTTP clients: where they go, what they send, and whether that changes another machine."""

import re

from sayso.base.addresses import UNTOLD
from sayso.base.terms import Access, Risk
from sayso.shell.evaluate import variables
from sayso.shell.evaluate.arguments import Arguments
from sayso.shell.evaluate.call import Call
from sayso.shell.evaluate.values import UNKNOWN, is_known, shown
from sayso.shell.handlers.overwrites import watch_output
from sayso.shell.parts import Destination

_LOOPBACK = re.compile(
    r"(?i)(https?://)?(localhost|127(\.\d{1,3}){3}|\[::1\]|0\.0\.0\.0)(:[\d\x01]+)?([/?#].*)?"
)
_SIGNS_IN = re.compile(
    r"(?i)((-H|--header) )?(authorization|[\w-]*(api[-_]?key|token)|cookie):"
    r"|(-u|--user|-a|--auth|--oauth2-bearer) "
)
_OUTPUTS = ("-o", "-O", "-P", "--output", "--output-dir", "--output-document", "-w", "--write-out")
_READS = ("GET", "HEAD", "OPTIONS")
_CURL_DATA = "-d --data --data-binary --data-ascii --data-raw --data-urlencode --json"
_CURL_FORMS = "-F --form --form-string"
_CURL_DETOURS = "-x --proxy --preproxy --connect-to --resolve --unix-socket --abstract-unix-socket"


def curl(call: Call, args: Arguments) -> None:
    urls = _firm_urls(args) + args.given("--url")
    for value in args.given(
        f"{_CURL_DATA} {_CURL_FORMS} -H --header -w --write-out --variable --url-query"
    ):
        if match := re.match(r"(?:[\w.\[\]-]*=?@|[^=]*=<)([^;]+)", value):
            # `text@notes.txt` has the shape of an email address too.
            like_email = re.match(r"[\w.+-]+@[\w-]+\.\w+$", value)
            if not like_email or call.file_view.exists(call.path(match[1])):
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
        call.use_as("write", path := name if name[:1] in "/-" else f"{folder}/{name}")
        if not args.has("-C --continue-at --no-clobber"):
            watch_output(call, path)
    sends = args.has(f"{_CURL_DATA} {_CURL_FORMS}") and not args.has("-G --get")
    uploads = args.has("-T --upload-file -Q --quote")
    methods = args.given("-X --request") or ["POST" if sends else "GET"]
    if uploads or (sends and args.has("-: --next")):
        methods.append("PUT")
    body = uploads or sends or args.has("--variable")
    _request(call, args, urls, methods, body, _CURL_DETOURS)


def wget(call: Call, args: Arguments) -> None:
    if not args.has("-O --output-document --spider"):
        folder = (args.given("-P --directory-prefix") or ["."])[-1]
        for url in args.operands:
            call.use(f"{folder}/{_file_name(url) or 'index.html'}", Access.WRITE)
    for path in args.given("-O --output-document"):
        watch_output(call, path)
    sends = args.has("--post-data --post-file --body-data --body-file")
    methods = args.given("--method") or ["POST" if sends else "GET"]
    _request(call, args, _firm_urls(args), methods, sends)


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
    _request(call, args, urls, [method or ("POST" if sends else "GET")], sends, "--proxy")


def api(call: Call, args: Arguments) -> None:
    """`az rest`."""
    sends = bool(api_fields(call, args))
    for url in args.given("--url --uri -u"):
        if "://" in url:
            call.reaches_url(url, sends)
    judge_request(call, args.given("-m --method") or ["POST" if sends else "GET"], local=False)


def api_fields(call: Call, args: Arguments) -> list[str]:
    fields = args.given("-f -F --field --raw-field --body -b")
    for field in fields:
        if match := re.match(r"(?:[^=]*=)?@(.+)", field):
            call.use_as("read", match[1])
    return fields


def _firm_urls(args: Arguments) -> list[str]:
    """A plain word after an option that is not listed is that option's value."""
    numbered = enumerate(args.operands, args.start)
    return [word for at, word in numbered if at not in args.loose or re.search(r"[.:/\0]", word)]


def _sends_hidden_text(call: Call, args: Arguments) -> bool:
    """Whether a variable or a substitution goes along, other than a secret that signs it in."""
    options = [(name, value) for name, value in args.options if value and name not in _OUTPUTS]
    given = [f"{name} {value}" for name, value in options] + args.operands
    signing = sum(each.count(UNKNOWN) for each in given if _SIGNS_IN.match(each))
    secrets = sum(map(variables.holds_secret, call.inherited))
    return "".join(given).count(UNKNOWN) > (signing if signing <= secrets else 0)


def _request(
    call: Call, args: Arguments, urls: list[str], methods: list[str], body: bool, detours: str = ""
) -> None:
    files = any(f.access is Access.READ and not (f.unshown or f.redirect) for f in call.files)
    sends = body or files or _sends_hidden_text(call, args)
    for url in urls:
        if url.lower().startswith("file:"):
            call.doubt("it reaches local files through a URL")
            call.use(re.sub(r"(?i)file:(//[^/]*)?", "", url), Access.READ)
            continue
        call.reaches_url(url, sends)
        if UNKNOWN in re.sub(r"^\w+://", "", url).partition("/")[0]:
            call.doubt("its address is not known until it runs")
        elif re.match(r"(?i)(?!https?|s?ftps?|wss?)[\w{},]+://", url):
            call.doubt("it uses a protocol that can carry any command")
    for proxy in args.given("-x --proxy --preproxy" if detours else ""):
        call.reaches_url(re.sub(r"^\w+:(?=\w+://)", "", proxy), sends)
    if detours and args.has("--connect-to --resolve --doh-url --socks4 --socks5 --socks5-hostname"):
        call.reaches(Destination(UNTOLD, sends))
    if args.has("--unix-socket --abstract-unix-socket"):
        call.needs = "credentials"
    proxied = args.has(detours) or any("proxy" in n.lower() for n, _ in call.context.variables)
    local = not proxied and call.context.remote != "host" and all(map(_LOOPBACK.fullmatch, urls))
    if call.destinations:
        place = call.destinations[0].name.replace(UNTOLD, "another machine")
        call.does(f"it sends a {shown(methods[-1].upper())} request to {place}")
        _offer_rule_for_server(call, args, local, fetches=not sends and set(methods) <= {*_READS})
    judge_request(call, methods, local)


def _offer_rule_for_server(call: Call, args: Arguments, local: bool, fetches: bool) -> None:
    """One rule for a development server, and one for all the pages of any other."""
    name = call.destinations[0].name
    alone = len(call.destinations) == 1 and call.needs != "credentials" and name != UNTOLD
    if local and alone:
        call.same_as = (call.name, name)
    elif fetches and alone and not (args.unlisted or call.files or call.inherited):
        call.same_as = (call.name, "--get", name)
        return
    if args.words[:1] == ["--get"]:  # it only looks like what that rule is for
        call.unstarred += (None,)


def judge_request(call: Call, methods: list[str], local: bool) -> None:
    writing = [method.upper() for method in methods if method.upper() not in _READS]
    if not all(map(is_known, methods)):
        call.doubt("its method is not known until it runs")
    if "DELETE" in writing:
        call.at_least(Risk.EXECUTE if local else Risk.DESTRUCTIVE, "it deletes through an API")
    if writing and not local:
        call.changes_elsewhere()


def _file_name(url: str) -> str:
    return re.split(r"[?#]", url.partition("://")[2] or url)[0].partition("/")[2].rpartition("/")[2]
