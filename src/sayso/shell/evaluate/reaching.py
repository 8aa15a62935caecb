"""What a call needs beyond the project, and where it goes, by its catalogue entry."""

import re

from msgspec.structs import replace

from sayso.base.addresses import REGISTRIES, is_loopback
from sayso.base.terms import Access, Effect, Risk
from sayso.shell import handlers
from sayso.shell.catalogue.entry import Traits
from sayso.shell.evaluate.arguments import Arguments
from sayso.shell.evaluate.call import Call
from sayso.shell.evaluate.values import UNKNOWN, is_known, shown
from sayso.shell.parts import Destination

_PROXY = re.compile(r"(?i)(https?|all|ftp)_proxy")
_INDEX = re.compile(r"(?i)\w*(registry|index(_url)?|find_links|mirror)\w*|GOPROXY")
_URLS = re.compile(r"(?<![\w+])(?!file|unix|sqlite|url:)[a-z][\w+]*://[^/\s,|][^\s,|]*")


def find_destinations(call: Call, args: Arguments, traits: Traits) -> None:
    """Before its arguments are judged, since a statement is worse on another machine."""
    entry = args.entry
    needs = traits.needs or entry.needs
    if needs == "network" and entry.needs == "credentials":
        needs = entry.needs
    if traits.query and not needs:
        needs = "network" if entry.registry else "credentials"
    if needs != "nothing" and call.needs != "credentials":
        call.needs = needs or call.needs
    if entry.finds:
        handlers.load(entry.finds)(call, args)
    elif needs == "credentials" and any(each.written.verbs for each in (entry, *dict(args.outer))):
        call.reaches(Destination(f"service:{args.key.split()[0]}", usual=True))
    if entry.registry and (traits.needs or traits.query):
        call.reaches(Destination(REGISTRIES[entry.registry][0], usual=True))


def settle_destinations(call: Call, args: Arguments, traits: Traits) -> None:
    """Once its arguments and its handler have had their say."""
    if traits.migrates:
        handlers.load("databases.migrates")(call, args)
    if traits.switches:
        from sayso.shell.handlers.clusters import switch_context

        switch_context(call)
    if call.context.variables and (call.risk is not Risk.READ or call.needs):
        _through_variables(call)
    if call.needs and call.destinations and _carries_local_data(call, args):
        call.at_least(Risk.EXECUTE, "it sends text that is not known until it runs")
        call.destinations = tuple(replace(each, sends=True) for each in call.destinations)
    if call.risk is Risk.READ and any(each.sends for each in call.destinations):
        call.at_least(Risk.EXECUTE, "it sends local data")
    if any(tag.effect is Effect.EXTERNAL_CHANGE for tag in call.tags):
        call.needs = "credentials"
        _soften_if_local(call)
    elif call.destinations and (args.entry.needs == "network" or "host" in args.entry.operands):
        on_loopback = all(is_loopback(each.name) for each in call.destinations)
        call.only_connects = on_loopback and not args.has("--unix-socket --abstract-unix-socket -U")
        call.needs = "" if call.only_connects else call.needs
    is_own_file = "/" in call.words[0] and not call.in_system_folder
    if (call.needs or call.only_connects) and (call.sealed or is_own_file):
        call.runs_code = True


def _through_variables(call: Call) -> None:
    reached = {each.word for each in call.destinations}
    for name, value in call.context.variables:
        proxy = bool(value and _PROXY.fullmatch(name))
        index = bool(call.needs and _INDEX.fullmatch(name))
        # A client hands its credentials to whatever address it is given.
        sends = proxy or index or call.needs == "credentials"
        hidden = (proxy or index) and not is_known(value)
        for url in [value] if proxy or hidden else _URLS.findall(value):
            if url not in reached:
                call.reaches_url(url, sends)


def _carries_local_data(call: Call, args: Arguments) -> bool:
    """For the programs whose handler does not look at each argument itself."""
    if args.entry.written.handler.startswith(("http.", "sql.", "transfers.")):
        return False
    if UNKNOWN in "".join(args.words):
        return True
    takes_hosts = "host" in args.entry.operands
    files = any(f.access is Access.READ and not f.unshown for f in call.files)
    piped = bool(call.stdin and call.stdin.strip()) and not call.reads_nothing
    return takes_hosts and (files or piped)


def _soften_if_local(call: Call) -> None:
    """A cluster on this machine can be made again, so changing it is a plain question."""
    if call.destinations and all(each.local for each in call.destinations):
        call.tags[:] = [tag for tag in call.tags if tag.effect is not Effect.EXTERNAL_CHANGE]
        name = shown(call.destinations[0].name.partition(":")[2])
        call.concern(f"it changes the local cluster `{name}`", starred=True)
