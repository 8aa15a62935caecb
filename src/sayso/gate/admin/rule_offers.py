"""A rule for a whole program, such as `npm *`, is too wide. Some of its subcommands are not."""

from sayso.core.rules import command_words
from sayso.gate.admin.rule_review import rule_objection
from sayso.gate.project import Project
from sayso.shell.catalogue.lookup import Catalogue, shipped_entries


def narrower_rules(project: Project, match: str) -> list[str]:
    """Such as `npm test *`: each subcommand in the catalogue that may become a rule by itself."""
    try:
        words = command_words(match)[0] if match.endswith("*") else ()
    except ValueError:
        return []
    if not words:
        return []
    start = match.removesuffix("*").rstrip()
    key = [Catalogue().known_name(words[0]), *words[1:]]
    offers = []
    for each in (f"{start} {word} *" for word in sorted(_next_words(key))):
        too_wide = rule_objection(project, "shell.execute", each)
        offers += narrower_rules(project, each) if too_wide else [each]
    return offers


def _next_words(key: list[str]) -> set[str]:
    """A subcommand has an entry of its own, or is named in a `when` of the entry above it."""
    found, depth = set[str](), len(key)
    for name, entry in shipped_entries().items():
        listed = name.split()
        if listed[:depth] == key and len(listed) > depth:
            found.add(listed[depth])
        elif listed == key[: len(listed)]:
            given = key[len(listed) :]
            for places in (when.words for when in entry.when if len(when.words) > len(given)):
                if all(place.fits(word) for place, word in zip(places, given, strict=False)):
                    found |= places[len(given)].exact
    return found
