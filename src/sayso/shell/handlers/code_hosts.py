"""gh, glab and tea: which repository they use, and what a request to their API amounts to."""

import re

from msgspec.structs import replace

from sayso.base.addresses import UNTOLD, repository_of, split
from sayso.base.terms import Risk
from sayso.shell.evaluate.arguments import Arguments
from sayso.shell.evaluate.call import Call
from sayso.shell.evaluate.values import NUMBER, UNKNOWN, is_known
from sayso.shell.handlers.http import api_fields, judge_request
from sayso.shell.handlers.remotes import remote_names, repository, stored_settings, urls_of
from sayso.shell.parts import Destination

_ONLY_TAKE = {"checkout", "clone", "download", "watch", "browse", "view", "list", "diff", "checks"}
_OF_THE_ACCOUNT = {"auth", "search", "gist", "status", "org", "project", "ssh-key", "gpg-key"}
_LOCAL = {"alias", "config", "completion", "help", "version"}
_ADDRESSED = re.compile(
    r"/?(?:repos/([^/?]*/[^/?]*)|projects/([^/?]+))(?:/([^?]*))?(?:\?.*)?", re.S
)
_HERE = re.compile(r"\{owner\}/\{repo\}|:owner/:repo|:id|:fullpath")
_PAGE = re.compile(r"(https?://[^/]+/[^/]+/[^/]+(?:(?:/[^/]+)*(?=/-/))?)(/.*)?")
_N = r"[\d\x01]*"
# What a person can take back on the host's own pages, and the command that does the same.
_UNDOABLE = {
    rf"(pulls|issues)/({_N}/)?comments(/{_N}(/replies|/reactions)?)?": "pr comment",
    rf"issues/{_N}/reactions|commits/[\w\x01]*/comments": "pr comment",
    rf"(merge_requests|issues)/{_N}/(notes|discussions(/\w+(/notes)?)?)(/{_N})?": "mr note",
    rf"pulls/{_N}/reviews(/{_N}(/events)?)?": "pr review",
    rf"pulls/{_N}(/requested_reviewers)?": "pr edit",
    rf"issues/{_N}(/labels|/assignees|/sub_issues)?": "issue edit",
    r"pulls": "pr create",
    r"issues": "issue create",
    r"labels": "label create",
    rf"actions/(runs|jobs)/{_N}/rerun(-failed-jobs)?": "run rerun",
}
_TEXT_OR_COMMENT = r'(?s)"""(?:\\"""|.)*?(?:"""|\Z)|"(?:\\.|[^"\\\n])*+"?|#[^\n\r]*'
_MARKS = re.compile(r"(un)?resolveReviewThread|(un)?minimizeComment|(add|remove)Reaction")
_COMMENTS = re.compile(
    r"(add|update|submit)(Issue|Discussion|PullRequestReview)?(Comment|Thread(Reply)?)?"
)
_IDENTIFIER = re.compile(
    r"""(?x)[\w\s.\[\]|:-]*?(select\([^()]*(\([^()]*\)[^()]*)*\)[\w\s.\[\]|]*?)?
    \.(number|databaseId|id|iid|headRefOid|headSha|sha)"""
)


def client(call: Call, args: Arguments) -> None:
    group, verb = [*args.all_operands, "", ""][:2]
    if group in _LOCAL or not group:
        return
    named = args.given("-R --repo")
    pages = [page[1] for word in args.operands if (page := _PAGE.fullmatch(word))]
    if group == "repo" and not pages:
        named += [word for word in args.operands[2:3] if "/" in word or ":" in word]
    sends = call.risk is not Risk.READ and verb not in _ONLY_TAKE and group != "browse"
    if group in _OF_THE_ACCOUNT or (group, verb) in (("repo", "list"), ("repo", "create")):
        _reach_host(call, args, sends and group != "auth")
    else:
        for word in named + pages or [""]:
            _reach_repository(call, args, word, sends)
    _output(call, args)


def api(call: Call, args: Arguments) -> None:
    endpoint = "".join(args.operands[:1])
    fields = api_fields(call, args)
    has_body = bool(fields) or args.has("--input")
    method = (args.given("-X --method") or ["POST" if has_body else "GET"])[-1].upper()
    endpoint = endpoint.removeprefix("https://api.github.com/")
    if endpoint == "graphql":
        _graphql(call, args, fields)
        return
    sends = method not in ("GET", "HEAD") or args.has("--input") or "=@" in " ".join(fields)
    found = _ADDRESSED.fullmatch(endpoint)
    if found and ".." not in endpoint and "%2e" not in endpoint.lower():
        name = found[1] or found[2].replace("%2F", "/")
        _reach_repository(call, args, "" if _HERE.fullmatch(name) else name, sends)
    elif "://" in endpoint:
        call.reaches_url(endpoint, sends=True)
    else:
        found = None
        _reach_host(call, args, sends)
    path = ((found and found[3]) or "").replace(UNKNOWN, NUMBER)
    same = next((words for each, words in _UNDOABLE.items() if re.fullmatch(each, path)), "")
    if same and method in ("POST", "PATCH", "PUT"):
        call.at_least(Risk.EXECUTE, f"it does what `{call.name} {same}` does")
        call.same_as = (call.name, *same.split())
        call.spellings.append(same.split())
        if UNKNOWN in endpoint:
            call.doubt("part of its path is not known until it runs")
    elif sends:
        call.at_least(Risk.EXECUTE, "it sends a request to an API")
        judge_request(call, [method], local=False)
    _output(call, args)


def _graphql(call: Call, args: Arguments, fields: list[str]) -> None:
    text = " ".join(field for field in fields if field.startswith(("query=", UNKNOWN)))
    unseen = args.has("--input") or text.startswith("query=@") or UNKNOWN in text
    if not unseen and not re.search(r"\bmutation\b", text):
        _reach_host(call, args, sends="=@" in " ".join(fields))
        return
    code = re.sub(_TEXT_OR_COMMENT, " ", text)
    changes = re.findall(r"\b(\w++)[^\w(]*+\([^\w$]*+input\b", code)
    if re.search(r"\bdelete[A-Z]", code):
        call.destroys("it deletes through an API")
    if changes and not unseen and all(map(_MARKS.fullmatch, changes)):
        call.at_least(Risk.EXECUTE, "it marks a review thread or a comment")
        call.same_as = (call.name, "pr", "review")
        _reach_host(call, args, sends=False)
        return
    _reach_host(call, args, sends=True)  # an id does not show whose repository it is in
    comments = all(_MARKS.fullmatch(each) or _COMMENTS.fullmatch(each) for each in changes)
    if changes and comments and not unseen:
        call.at_least(Risk.EXECUTE, "it posts a comment in a repository that only an id names")
    else:
        call.changes_elsewhere("it changes something through an API")


def _host(call: Call, args: Arguments) -> str:
    given = args.given("--hostname") or [call.variable("GH_HOST", "GITLAB_HOST", "GL_HOST") or ""]
    name = "GH_HOST" if call.name == "gh" else "GITLAB_HOST"
    return given[-1].rpartition("://")[2] or "".join(call.setting("variable", name))


def _reach_host(call: Call, args: Arguments, sends: bool) -> None:
    host = _host(call, args)
    sends = sends or UNKNOWN in "".join(args.words)
    name = host or ("github.com" if call.name == "gh" else "gitlab.com")
    told = args.has("--hostname") or call.variable("GH_HOST", "GITLAB_HOST", "GL_HOST")
    call.reaches(Destination(repository_of(name), sends, host, usual=not (sends or told)))


def _reach_repository(call: Call, args: Arguments, word: str, sends: bool) -> None:
    word = word or call.variable("GH_REPO", "GITLAB_REPO") or ""
    word = word or "".join(call.setting("variable", "GH_REPO") if call.name == "gh" else ())
    remotes, host = _remotes(call), _host(call, args)
    if not word and not (host and remotes):
        untold = Destination(UNTOLD, sends)
        call.reaches(untold if remotes is None else replace(remotes[0], sends=sends))
        return
    remotes = remotes or []
    path = word or split(remotes[0].name)[2]
    if ":" not in path and "." not in path.partition("/")[0]:
        usual_host = "github.com" if call.name == "gh" else "gitlab.com"
        # ssh may know github.com as `github-work`, and glab takes its host from the remotes.
        alike = (h for h, _, p in (split(each.name) for each in remotes) if p == path.lower())
        alias = next((h for h in alike if call.name != "gh" or "." not in h or ".com-" in h), "")
        path = f"{host or alias or usual_host}/{path}"
    name = repository_of(path) if is_known(path) else UNTOLD
    own = next((each for each in remotes if each.name == name), Destination(name))
    call.reaches(replace(own, sends=sends, word=word))


def _remotes(call: Call) -> list[Destination] | None:
    """The one that the client would choose comes first."""
    settings = stored_settings(call)
    if settings is None or call.variable("GIT_DIR") is not None:
        return None
    top = "" if call.context.remote else repository(call)
    order = {"upstream": 1, "github": 2, "origin": 3}
    names = sorted(
        remote_names(settings),
        key=lambda name: 0 if f"remote.{name}.gh-resolved" in settings else order.get(name, 4),
    )
    places = [repository_of(urls_of(name, settings)[0]) for name in names]
    places = [place for place in places if place != UNTOLD] or ["remote:origin"]
    return [Destination(each, usual=each == places[0], repository=top) for each in places]


def _output(call: Call, args: Arguments) -> None:
    """A number or a hash is harmless in a later command, where other text might be an option."""
    queries = args.given("-q --jq")
    if len(queries) != 1 or call.risk is not Risk.READ or len(call.destinations) != 1:
        return
    path = split(call.destinations[0].name)[2]
    if _IDENTIFIER.fullmatch(queries[0]) and "contents" not in "".join(args.operands):
        call.output = NUMBER
    elif args.operands[:2] == ["repo", "view"] and path.count("/") == 1:
        owner, name = path.split("/")
        known = {".nameWithOwner": path, ".owner.login": owner, ".name": name}
        call.output = known.get(queries[0], UNKNOWN)
