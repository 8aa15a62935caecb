"""Where git's remotes lead, by the repository's settings and by those that the command gives."""

import re
from functools import partial
from itertools import pairwise

from sayso.base.addresses import UNTOLD, repository_of
from sayso.base.terms import Effect, Risk
from sayso.shell.evaluate.arguments import Arguments
from sayso.shell.evaluate.call import Call
from sayso.shell.evaluate.values import UNKNOWN, is_known
from sayso.shell.parts import Destination

Settings = dict[str, list[str]]

_DETOUR_SETTING = r"(?i)include|http\.(.*\.)?(proxy|curloptresolve)|core\.gitproxy|\0"
_DETOUR_VARIABLE = r"GIT_(DIR|COMMON_DIR|CONFIG\w*|SSH|PROXY_COMMAND)|HOME"
_PLAIN_SSH = (
    r"(?i)ssh( -v+| -[ip] ?\S+| -o ?(identitiesonly|stricthostkeychecking|batchmode"
    r"|connecttimeout|userknownhostsfile)=\S+)*"
)


def repository(call: Call) -> str:
    return call.file_view.repository(call.folder) if is_known(call.folder) else UNKNOWN


def stored_settings(call: Call) -> Settings | None:
    """None in a folder that cannot be told, or that this very command fills with a clone."""
    if call.context.remote:
        return {}
    inside = f"{call.folder}/"
    if not is_known(inside) or not call.file_view.surroundings.is_folder(call.folder):
        return None
    written = (call.file_view.surroundings.resolve(path) for path in call.file_view.written)
    if any(inside.startswith(f"{path}/") and path != repository(call) for path in written):
        return None
    settings: Settings = {}
    for line in call.setting("git", call.folder):
        key, _, value = line.partition(" ")
        settings.setdefault(key, []).append(value)
    return settings


def remote_names(settings: Settings) -> list[str]:
    return [key[7:-4] for key in settings if key.startswith("remote.") and key.endswith(".url")]


def urls_of(remote: str, settings: Settings, pushes: bool = False) -> list[str]:
    """Of a remote's name, or of a URL, once `insteadOf` has rewritten it."""
    if pushes and (special := settings.get(f"remote.{remote}.pushurl")):
        return [_rewritten(url, settings, "insteadof") or url for url in special]
    return [
        (pushes and _rewritten(url, settings, "pushinsteadof"))
        or _rewritten(url, settings, "insteadof")
        or url
        for url in settings.get(f"remote.{remote}.url", [remote])
    ]


def _rewritten(url: str, settings: Settings, kind: str) -> str:
    fitting = [
        (len(start), key[4 : -len(kind) - 1] + url[len(start) :])
        for key, starts in settings.items()
        if key.startswith("url.") and key.endswith(f".{kind}")
        for start in starts
        if url.startswith(start)
    ]
    return max(fitting)[1] if fitting else ""


def reach_remote(call: Call, args: Arguments, word: str, branch: str | None = None) -> None:
    """`word` is a remote's name, a URL or a path, or empty for the branch's own remote."""
    pushes = args.key in ("git push", "git send-pack") or "push" in args.operands[:1]
    stored, given = stored_settings(call), _given_settings(args)
    if "::" in word:
        call.doubt("its remote is a helper program")
    if not is_known(word) or "::" in word or _is_diverted(call, args, given):
        _reach_untold(call, word, pushes)
        return
    if stored is None and not _is_address(word):
        _reach_untold(call, word, pushes)
        return
    stored = stored or {}
    settings = {key: [*stored.get(key, ()), *given.get(key, ())] for key in stored | given}
    names = remote_names(stored)
    usual = "origin" if "origin" in names or len(names) != 1 else names[0]
    remotes = [word or _default_remote(settings, branch, pushes) or usual]
    if not pushes and args.has("--all") and args.key != "git ls-remote":
        remotes = remote_names(settings) or remotes
    own = {repository_of(url) for name in names for url in urls_of(name, stored, pushes)}
    usual_places = set(map(repository_of, urls_of(usual, stored, pushes)))
    top = "" if call.context.remote else repository(call)
    for remote in remotes:
        for url in urls_of(remote, settings, pushes):
            if not _is_address(url):
                _reach_name_or_path(call, url, remote in names, pushes, top)
            elif (name := repository_of(url)) in own and name != UNTOLD:
                call.reaches(Destination(name, pushes, word, name in usual_places, repository=top))
            else:
                call.at_least(Risk.EXECUTE, "it reaches a repository that is not a remote here")
                call.reaches(Destination(name, pushes, url))


def _reach_untold(call: Call, word: str, pushes: bool) -> None:
    call.at_least(Risk.EXECUTE, "which repository it reaches cannot be told")
    call.reaches(Destination(UNTOLD, pushes or UNKNOWN in word))


def _reach_name_or_path(call: Call, word: str, listed: bool, pushes: bool, top: str) -> None:
    if word.startswith(("/", ".", "file://")) or "/" in word:
        if not listed:
            call.at_least(Risk.EXECUTE, "it uses another repository on this machine")
            call.maybe_path(word)
    else:  # all that can be said if the machine has not told where it leads
        call.reaches(Destination(f"remote:{word}", pushes, word, word == "origin", repository=top))


def _is_address(word: str) -> bool:
    return ":" in word.partition("/")[0] and not word.startswith("file:")


def _default_remote(settings: Settings, branch: str | None, pushes: bool) -> str:
    keys = [f"branch.{branch}.pushremote", "remote.pushdefault"] if pushes else []
    return next((settings[k][-1] for k in (*keys, f"branch.{branch}.remote") if k in settings), "")


def _given_settings(args: Arguments) -> Settings:
    settings: Settings = {}
    for option, setting in pairwise(args.words[: args.positions[0]]):
        if option == "-c":
            key, _, value = setting.partition("=")
            names = key.split(".")  # only the middle of a key keeps its case
            names[0], names[-1] = names[0].lower(), names[-1].lower()
            settings.setdefault(".".join(names), []).append(value)
    return settings


def _is_diverted(call: Call, args: Arguments, given: Settings) -> bool:
    variables = dict(call.context.variables)
    commands = [*given.get("core.sshcommand", ()), variables.get("GIT_SSH_COMMAND", "ssh")]
    before = args.words[: args.positions[0]]
    return (
        any(map(partial(re.match, _DETOUR_SETTING), given))
        or any(map(partial(re.fullmatch, _DETOUR_VARIABLE), variables))
        or not all(map(partial(re.fullmatch, _PLAIN_SSH), commands))
        or any(word.startswith(("--git-dir", "--config-env")) for word in before)
    )


def remote(call: Call, args: Arguments) -> None:
    """`git remote`. Whatever it adds would count as known from then on."""
    verb, *rest = args.operands or [""]
    if verb in ("add", "set-url", "rename", "remove", "rm"):
        call.proposed = 0
        call.concern("a change to a remote decides where later pushes go")
        for url in filter(_is_address, rest[1:]):
            call.reaches(Destination(repository_of(url) if is_known(url) else UNTOLD, word=url))
    elif verb in ("show", "update", "prune"):
        for name in rest or [""]:
            reach_remote(call, args, name)


def elsewhere(call: Call, args: Arguments) -> None:
    """`git submodule add`, `git subtree push`, `git lfs push` and `git send-pack`."""
    firm = [word for at, word in enumerate(args.operands, args.start) if at not in args.loose]
    if args.key == "git send-pack":
        firm = ["push", *firm]
    if args.key == "git subtree" and firm[:1] == ["push"]:
        call.tag(Effect.BRANCH_WRITE)
    if firm[:1] in (["add"], ["push"], ["pull"], ["fetch"]):
        addresses = [*filter(_is_address, args.operands)]
        for word in addresses or firm[1:2] or [""]:
            reach_remote(call, args, word)
