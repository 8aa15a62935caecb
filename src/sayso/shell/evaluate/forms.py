"""States a call as a `Command`, with the forms that rules match and the rule to propose."""

import re
import shlex
from typing import cast

from msgspec.structs import replace

from sayso.base.terms import Access, Risk
from sayso.shell.evaluate.call import Call, Words
from sayso.shell.evaluate.credentials import secret_variables
from sayso.shell.evaluate.values import TEMPORARY, UNKNOWN, is_known, shown
from sayso.shell.evaluate.variables import holds_secret
from sayso.shell.parts import Command, Destination, Form

_FILLED_IN = r"://\S{0,500}?(\$\((?!\()|\$\{?(HOME|PWD)\b)"
_NEEDS_NO_QUOTES = re.compile(r"[\w@%+=:,./-]+( [\w@%+=:,./-]+)*", re.ASCII)
_RUN_CODE = (Risk.EXECUTE, Risk.UNKNOWN)
_NO_RULE = (Risk.UNKNOWN, Risk.DESTRUCTIVE)


def command_of(call: Call, text: str) -> Command:
    context = call.context
    files = tuple(call.files if len(call.files) < 2 else dict.fromkeys(call.files))
    tags = tuple(dict.fromkeys(call.tags)) if call.tags else ()
    if not call.words:
        bare = Command(text, call.risk, context.programs, files, tags, note=call.note)
        secrets = tuple(filter(holds_secret, call.inherited))
        return replace(bare, concerns=call.concerns, secret_variables=secrets)
    words = _rule_words(call.words)
    secrets = secret_variables(call, text) if call.inherited else ()
    forms, proposal = ((), None) if call.sealed else _forms(call, words)
    needs = "credentials" if context.remote else call.needs
    own_code = call.risk in _RUN_CODE and not (needs or call.only_connects)
    if call.wrapper_needs and not context.remote:
        needs = call.all_needs()
    return Command(
        text,
        call.risk,
        (*context.programs, call.name or shown(call.words[0])),
        files,
        tags,
        forms,
        context.plain + _plain(call, words),
        proposal,
        call.note,
        call.concerns and tuple(dict.fromkeys(call.concerns)),
        _destinations(call, text) if call.destinations else (),
        (*call.unstarred, None) if secrets else call.unstarred,
        secrets,
        None in words or UNKNOWN in (call.stdin or ""),
        needs,
        call.runs_code or own_code,
        call.unmapped if call.unmapped and call.risk is not Risk.DESTRUCTIVE else "",
        call.shows_secret,
    )


def _plain(call: Call, words: Words) -> tuple[Words, ...]:
    name = call.name or None
    listed = name and call.catalogue.known_name(name)
    if listed == words[0] and not (call.spellings or call.tails):
        return (words,)
    plain = [(name, *each) for each in (words[1:], *map(_rule_words, call.spellings))]
    if listed != name:
        plain += [(listed, *each[1:]) for each in plain]
    return (*dict.fromkeys((*plain, *map(_rule_words, call.tails))),)


def _destinations(call: Call, text: str) -> tuple[Destination, ...]:
    if call.risk is Risk.READ and not (call.all_needs() or call.context.remote):
        return ()  # a URL is only text to a program that reads
    # What is filled into a URL is local data, even where its value can be worked out.
    filled = re.search(_FILLED_IN, text) is not None
    return tuple(
        replace(d, sends=d.sends or (filled and "://" in d.word)) for d in call.destinations
    )


def _forms(call: Call, words: Words) -> tuple[tuple[Form, ...], str | None]:
    context = call.context
    if call.open_ended:
        words = (*words, None)
    forms: tuple[Form, ...] = (Form(words, call.fixed),)
    dropped = len(call.harmless)
    if dropped:
        short = tuple(word for index, word in enumerate(words) if index - 1 not in call.harmless)
        forms = (Form(short, max(call.fixed - dropped, 1)), *forms)
    if call.in_system_folder:
        forms += tuple(Form((call.name, *each.words[1:]), each.fixed) for each in forms)
    if context.leads != ((),):
        led = ((lead, each) for lead in context.leads for each in forms)
        forms = tuple(Form(lead + each.words, len(lead) + each.fixed) for lead, each in led)
    if not forms:
        return context.outer, context.outer_proposal
    if call.same_as:
        stems = [lead + call.same_as for lead in context.leads]
        forms = (*(Form((*stem, None), len(stem)) for stem in stems), *forms)
    proposal = None
    if call.proposed is not None and call.risk not in _NO_RULE:
        kept = call.proposed - dropped if call.proposed > 1 else call.proposed
        kept = 0 if None in call.unstarred else len(call.same_as) or kept
        for file in call.files if call.risk is Risk.READ else ():
            if file.tree and file.access is Access.WRITE:
                kept = 0  # `cp*` would cover every later write by cp
        proposal = _proposal(forms[0].words, len(context.leads[0]) + kept if kept else 0)
    return forms + context.outer, proposal


def _proposal(words: Words, kept: int) -> str | None:
    leading = words[:kept] if kept else words
    if None in leading:
        return None
    text = " ".join(cast("tuple[str, ...]", leading))
    if text.endswith("*"):
        return None
    if not _NEEDS_NO_QUOTES.fullmatch(text) or text.count(" ") != len(leading) - 1:
        text = shlex.join(map(str, leading))
    return f"{text}*" if kept else text


def _rule_words(words: list[str]) -> Words:
    return tuple(map(rule_word, words) if rule_word("".join(words)) is None else words)


def rule_word(word: str) -> str | None:
    return word if is_known(word) and TEMPORARY not in word else None
