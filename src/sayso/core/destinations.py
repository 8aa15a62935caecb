"""Judges where a call goes: which destinations are known, and what may not go unasked."""

from msgspec.structs import replace

from sayso.base.addresses import UNTOLD, is_registry, repository_of, split
from sayso.base.secrets import holds_token
from sayso.base.terms import Access
from sayso.base.text import shortened
from sayso.core.case import Case
from sayso.core.parts import Part
from sayso.shell.parts import Destination


def judge_destinations(case: Case, parts: list[Part]) -> None:
    """Gives each part its strangers and its concerns, and the decision its `destinations`."""
    names: dict[str, None] = {}
    for part in parts:
        if not part.destinations:
            continue
        names.update(dict.fromkeys(each.name for each in part.destinations))
        part.destinations = tuple(_placed(case, each) for each in part.destinations)
        part.strangers = tuple(each for each in part.destinations if not _is_known(case, each))
        asks_always = case.policy.network.asks_always
        part.concerns += tuple(_why(each) for each in part.strangers if each.sends or asks_always)
        if secret := _secret_sent(part, parts):
            part.sends_secret = True
            part.concerns += (f"it may send {secret} to {_shown(part.destinations[0])}",)
    case.decision.destinations = [*names]


def _placed(case: Case, destination: Destination) -> Destination:
    """The remote of some other repository, such as a clone, is not the project's."""
    if not destination.repository or _is_the_project(case, destination.repository):
        return destination
    remotes = _own_remotes(case)
    if destination.name in remotes:
        usual = destination.usual and remotes[0] == destination.name
        return replace(destination, usual=usual, repository=case.run.root)
    return replace(destination, usual=False)


def _is_the_project(case: Case, repository: str) -> bool:
    root = case.run.root
    if repository == root:
        return True
    return root.startswith(f"{repository}/") and not case.facts.machine.exists(f"{root}/.git")


def _is_known(case: Case, destination: Destination) -> bool:
    name = destination.name
    if destination.usual or destination.on_this_machine or is_registry(name):
        return True
    if destination.repository and _is_the_project(case, destination.repository):
        return name != UNTOLD
    if case.policy.network.allows(name, destination.word if "://" in destination.word else ""):
        return True
    return bool(split(name)[2]) and name in _own_remotes(case)


def _own_remotes(case: Case) -> list[str]:
    """With `origin` first."""
    if case.remotes is None:
        lines = case.facts.machine.network_setting("git", case.run.root)
        settings = sorted(
            (line.partition(" ") for line in lines), key=lambda s: ".origin." not in s[0]
        )
        urls = (
            url for key, _, url in settings if key.startswith("remote.") and key.endswith("url")
        )
        case.remotes = [name for name in map(repository_of, urls) if name != UNTOLD]
    return case.remotes


def _why(stranger: Destination) -> str:
    verb = "sends local data to" if stranger.sends else "connects to"
    if stranger.name == UNTOLD:
        return f"it {verb} {_shown(stranger)}"
    return (
        f"it {verb} {_shown(stranger)}, which is not a known destination "
        "(add it to `network.allow` in the policy if it is yours)"
    )


def _shown(destination: Destination) -> str:
    if destination.name == UNTOLD:
        return "an address that is not known until it runs"
    return shortened(destination.name, 200)


def _secret_sent(part: Part, parts: list[Part]) -> str:
    command = part.command
    if command and command.secret_variables:
        return f"the secret ${command.secret_variables[0]}"
    if all(each.on_this_machine for each in part.destinations):
        return ""
    words = [each.word for each in part.destinations]
    if any(map(holds_token, [command.text, *words] if command else words)):
        return "a key or token"
    if not any(each.sends for each in part.destinations):
        return ""
    # What another part has read can come back in a variable, a substitution or a pipe.
    for other in parts:
        if command and not (other.owner is part or command.hides_text):
            continue
        if file := other.file:
            if file.secret and file.use.access is Access.READ and not file.use.unshown:
                return f"the secrets in {other.targets[0]}"
        elif other.command and other.command.secret_variables:
            return f"the secret ${other.command.secret_variables[0]}"
        elif other.command and other.command.prints_secret:
            return f"the secrets that `{shortened(other.text, 60)}` prints"
    return ""
