"""What the analysis has found that a call does: its risk, its effects and where it goes."""

import re

from sayso.base.addresses import UNTOLD, host_of
from sayso.base.terms import RISK_ORDER, Effect, Risk
from sayso.shell.evaluate.values import NUMBER, UNKNOWN
from sayso.shell.limits import LimitError
from sayso.shell.parts import Destination, FileUse, Needs, Tag

_MOST_DESTINATIONS = 200
PLAIN = "it runs the program "
"""Starts a note that says so little that any other for the same risk is better."""


class Findings:
    # Most calls have none of these, so they cost nothing until one is set.
    inherited: tuple[str, ...] = ()
    """The environment's variables that its words hold."""
    concerns: tuple[str, ...] = ()
    destinations: tuple[Destination, ...] = ()
    unstarred: tuple[str | None, ...] = ()
    same_as: tuple[str, ...] = ()
    """A plainer command that does the same, whose rule covers it and is proposed for it."""
    if_only_reading: tuple[str, ...] = ()
    """Its `same_as`, should all that it starts turn out to be reads."""
    needs: Needs = ""
    wrapper_needs: Needs = ""
    runs_code = False
    only_connects = False
    """It is a client of a server on this machine, and runs no code itself."""
    shows_secret = False
    reads_nothing = False
    """Its input is /dev/null."""
    emptied: tuple[str, ...] = ()
    """The files that its redirects empty before it starts."""
    unmapped = ""

    def __init__(self, sealed: bool) -> None:
        self.risk = Risk.READ
        self.note = ""
        self.files: list[FileUse] = []
        self.tags: list[Tag] = []
        self.sealed = sealed

    def at_least(self, risk: Risk, note: str = "") -> None:
        says_more = risk is self.risk and note and self.note.startswith(PLAIN)
        if says_more or RISK_ORDER(risk) > RISK_ORDER(self.risk):
            self.risk, self.note = risk, note

    def does(self, note: str) -> None:
        """Says more exactly what it does, unless that is something worse than running."""
        if self.risk is Risk.EXECUTE and not self.sealed:
            self.note = note

    def doubt(self, note: str) -> None:
        self.at_least(Risk.UNKNOWN, note)

    def destroys(self, note: str) -> None:
        self.at_least(Risk.DESTRUCTIVE, note)

    def seal(self, note: str) -> None:
        """It loads code that a rule for the plain command was never meant to cover."""
        self.sealed = True
        self.at_least(Risk.EXECUTE, note)

    def shows_environment(self) -> None:
        self.prints_secret("it prints the environment, which may hold secrets")

    def prints_secret(self, note: str) -> None:
        self.at_least(Risk.EXECUTE, note)
        self.concern(note)
        self.shows_secret = True

    def concern(self, note: str, starred: bool = False) -> None:
        """It is asked about in every mode. Unless `starred`, only an exact rule covers it."""
        self.concerns += (note,)
        if not starred:
            self.unstarred += (None,)

    def inherit(self, wrapper: "Findings") -> None:
        """A wrapper is one part with what it wraps."""
        self.risk, self.note = wrapper.risk, wrapper.note
        self.files, self.tags = wrapper.files, wrapper.tags
        self.inherited = wrapper.inherited
        self.wrapper_needs = wrapper.all_needs()
        self.concerns, self.unstarred = wrapper.concerns, wrapper.unstarred
        self.destinations = wrapper.destinations

    def reaches(self, destination: Destination) -> None:
        if destination not in self.destinations:
            self.destinations += (destination,)
        if len(self.destinations) > _MOST_DESTINATIONS:
            raise LimitError(f"it gives one program more than {_MOST_DESTINATIONS} addresses")

    def reaches_url(self, url: str, sends: bool = False) -> None:
        """What is not known in it is local data: a variable, or what another command prints."""
        origin = re.match(r"(?:[\w+:]+://)?[^/?#]*", url.replace(f":{NUMBER}", ":0"))
        name = host_of(origin[0]) if origin and "\\" not in origin[0] else UNTOLD
        self.reaches(Destination(name, sends or UNKNOWN in url, url))

    def tag(self, effect: Effect, target: str | None = None) -> None:
        self.tags.append(Tag(effect, target))

    def all_needs(self) -> Needs:
        if "credentials" in (self.needs, self.wrapper_needs):
            return "credentials"
        return self.needs or self.wrapper_needs
