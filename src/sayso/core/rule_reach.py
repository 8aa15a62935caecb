"""A command rule reaches only as far as its question showed, whatever its star would fit.

`git push*` covers pushes to the usual remote. For any other, a rule must name the destination,
as it must name a package or `--no-verify`.
"""

import re
import shlex

from sayso.base.addresses import UNTOLD, host_of, is_loopback, repository_of
from sayso.core.parts import Part
from sayso.core.rules import command_words
from sayso.shell.parts import Destination, Form

_FETCHERS = frozenset(
    ("curl", "wget", "http", "https", "xh", "xhs", "ssh", "scp", "ping", "dig", "nslookup", "host")
)


def rule_reaches(match: str, part: Part) -> bool:
    """Given that the rule's words fit the command's."""
    command = part.command
    assert command is not None
    if not (command.unstarred or part.destinations):
        return True
    if part.sends_secret:
        return False
    words, starred = command_words(match)
    if starred and not all(word in words for word in command.unstarred):
        return False
    unnamed = [each for each in _to_be_named(part) if not _names(words, each, part)]
    return not unnamed or _is_any_one_page(words, part)


def narrowed_proposal(part: Part) -> str | None:
    """The command's proposal, with all that a rule must name put before the star."""
    assert part.command is not None
    match = part.command.proposal
    if forms := narrowed_forms(part):
        match = shlex.join(filter(None, forms[0].words)) + "*"
    return match if match and rule_reaches(match, part) else None


def narrowed_forms(part: Part) -> list[Form]:
    """The form that such a proposal fits, wherever those words stand in the command."""
    command = part.command
    assert command is not None
    if not (command.proposal and (command.unstarred or part.destinations)):
        return []
    stem, starred = command_words(command.proposal)
    more = [word for word in command.unstarred if word not in stem]
    more += [each.name for each in _to_be_named(part) if not _names(stem, each, part)]
    if not (starred and more) or None in more or UNTOLD in more:
        return []
    words = (*stem, *dict.fromkeys(more))
    return [Form((*words, None), len(words))]


def _to_be_named(part: Part) -> list[Destination]:
    return [each for each in part.destinations if not (each.usual or is_loopback(each.name))]


def _names(words: tuple[str, ...], destination: Destination, part: Part) -> bool:
    name = destination.name
    if name == UNTOLD:
        return False
    # In another repository, `origin` may be any place.
    by_word = not (destination.repository and destination in part.strangers)
    pieces = [*words, *" ".join(words).split()]  # a script for ssh or `bash -c` is one word
    values = {value for word in pieces for value in (word, word.partition("=")[2]) if value}
    if name in values or (by_word and destination.word in values):
        return True
    addresses = (value for value in values if "://" in value or re.match(r"[^/]*[.:]", value))
    return any(name in (host_of(each), repository_of(each)) for each in addresses)


def _is_any_one_page(words: tuple[str, ...], part: Part) -> bool:
    """A person who writes `curl*` names no address, and means whichever one is fetched."""
    first, *others = part.destinations
    bare = words[0] in _FETCHERS and all(word.startswith("-") for word in words[1:])
    return bare and not others and first.name != UNTOLD and not (first.sends and part.strangers)
