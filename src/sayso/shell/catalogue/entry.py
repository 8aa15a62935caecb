"""One entry of the catalogue, as it is written and as it is used. docs/shell.md has the format."""

from fnmatch import fnmatchcase
from typing import Literal, get_args

from msgspec import Struct

from sayso.base.addresses import REGISTRIES
from sayso.base.terms import RISK_ORDER, Access, Effect, Risk

Needs = Literal["", "nothing", "network", "credentials"]

FILE_ROLES = {
    f"{access}{suffix}": (access, bool(suffix)) for access in Access for suffix in ("", "-tree")
}
ROLES = frozenset(
    {*FILE_ROLES, "text", "path", "pattern", "pattern-file", "names", "chdir", "shell", "loads"}
    | {"skips", "brings", "variable", "mount", "sql", "sql-file", "unknown", "uses"}
    | {"url", "index", "host", "package"}
)
_SWITCHES = ("administers", "secret", "query", "runs_code", "migrates", "switches", "asks")
_NEEDS: dict[str, Needs] = {"offline": "nothing", "online": "network", "unconfined": "credentials"}
_MOST_KEPT = 100
_RISKS = frozenset(Risk)
_EFFECTS = frozenset(Effect)


class Written(Struct, forbid_unknown_fields=True):
    risk: str = "unknown"
    effects: list[str] = []
    note: str = ""
    operands: str = "path"
    default: str = ""
    takes: dict[str, str] = {}
    flags: str = ""
    joined: str = ""
    recursive: str = ""
    follows: str = ""
    spills: bool = False
    harmless: str = ""
    dry_run: str = ""
    aliases: str = ""
    when: dict[str, str] = {}
    style: Literal["gnu", "long", "ordered", "global", "words"] = "gnu"
    wraps: Literal["", "shell", "plain", "runner", "package", "root", "container", "host"] = ""
    skip: int = 0
    prints: Literal["", "lines", "number", "file", "facts"] = ""
    depth: int = 0
    verbs: bool = False
    helps: bool = False
    version: str = ""
    needs: Needs = ""
    registry: str = ""
    unstarred: str = ""
    queries: bool = False
    finds: str = ""
    handler: str = ""
    examples: list[str] = []


class Traits(Struct):
    risk: Risk | None = None
    effects: tuple[Effect, ...] = ()
    operands: tuple[str, ...] = ()
    """Roles that replace the entry's."""
    here: str = ""
    """A role for the working folder."""
    depth: int = 0
    """Further operands that a proposed rule keeps."""
    administers: bool = False
    """It changes the machine that it runs on, which over ssh is an external change."""
    secret: bool = False
    """It prints a secret."""
    query: bool = False
    """It is a read of some other machine or daemon."""
    needs: Needs = ""
    runs_code: bool = False
    """It runs the project's code, such as git hooks, although that is not its purpose."""
    migrates: bool = False
    switches: bool = False
    """It changes the current Kubernetes or Docker context."""
    asks: bool = False
    """It is asked about in every mode."""
    note: str = ""

    def add(self, other: "Traits") -> None:
        """When two patterns fit one call, the stricter word of each kind holds."""
        if other.risk and (not self.risk or RISK_ORDER(other.risk) > RISK_ORDER(self.risk)):
            self.risk, self.note = other.risk, other.note
        self.note = (other.secret and other.note) or self.note or other.note
        self.effects += other.effects
        self.operands = other.operands or self.operands
        self.here = other.here or self.here
        self.needs = max(self.needs, other.needs, key=get_args(Needs).index)
        self.depth = max(self.depth, other.depth)
        for switch in _SWITCHES:
            setattr(self, switch, getattr(self, switch) or getattr(other, switch))


class Choice(Struct):
    """One place in a `when` pattern, such as `rm|del*` or `-f|--force`."""

    exact: frozenset[str]
    globs: tuple[str, ...]

    def fits(self, word: str) -> bool:
        if word in self.exact:
            return True
        return bool(self.globs) and any(fnmatchcase(word, glob) for glob in self.globs)


class When(Struct):
    words: tuple[Choice, ...]
    options: tuple[Choice, ...]
    without: tuple[Choice, ...]
    traits: Traits


GAP = Choice(frozenset(), ("*",))
END = Choice(frozenset(), ())


class Entry:
    def __init__(self, written: Written, parent: "Entry | None" = None) -> None:
        """Raises ValueError for a word that the format does not have."""
        self.written = written
        self.traits = _traits(" ".join([written.risk, *written.effects]))
        self.operands = _roles(written.operands.split()) or ("path",)
        self.long: bool = written.style == "long" or bool(parent and parent.long)
        self.helps: bool = written.helps or bool(parent and parent.helps)
        inherited = parent if parent and parent.written.style != "global" else None
        self.needs: Needs = written.needs or (parent.needs if parent else "")
        self.registry: str = written.registry or (parent.registry if parent else "")
        self.finds: str = written.finds or (parent.finds if parent else "")
        if self.registry and self.registry not in REGISTRIES:
            raise ValueError(f"`registry` is one of {', '.join(REGISTRIES)}")
        self.takes: dict[str, str] = dict(inherited.takes) if inherited else {}
        self.flags: set[str] = {*written.flags.split(), *written.recursive.split()}
        for flag in self.flags:
            self.takes.pop(flag, None)
        self.flags |= inherited.flags if inherited else set()
        for role in _roles(list(written.takes)):
            self.takes.update(dict.fromkeys(written.takes[role].split(), role))
        self.joined = written.joined.split()
        self.harmless = frozenset(written.harmless.split())
        self.dry_run = _choice("|".join(written.dry_run.split())) if written.dry_run else None
        groups = [tuple(group.split()) for group in written.aliases.split(",")]
        self.aliases = {word: group for group in groups for word in group}
        self.when = [_when(pattern, traits) for pattern, traits in written.when.items()]
        self._by_first_word: dict[str, list[When]] = {}
        self.has_subcommands = written.verbs or any(rule.words for rule in self.when)

    def when_starting(self, word: str) -> list[When]:
        """The patterns that can hold if this is the first operand."""
        if word not in self._by_first_word:
            fitting = [
                rule
                for rule in self.when
                if not rule.words
                or rule.words[0].fits(word)
                or rule.words[0].fits(self.canonical(word))
            ]
            if len(self._by_first_word) > _MOST_KEPT or len(word) > _MOST_KEPT:
                return fitting
            self._by_first_word[word] = fitting
        return self._by_first_word[word]

    def canonical(self, word: str) -> str:
        return self.aliases[word][0] if word in self.aliases else word


def _roles(names: list[str]) -> tuple[str, ...]:
    for name in names:
        if name not in ROLES:
            raise ValueError(f"`{name}` is not a role; use one of {', '.join(sorted(ROLES))}")
    return tuple(names)


def _traits(text: str) -> Traits:
    text, _, note = text.partition("; ")
    traits = Traits(note=note)
    for word in text.split():
        if word in _RISKS:
            traits.risk = Risk(word)
        elif word in _EFFECTS:
            traits.effects += (Effect(word),)
        elif (switch := word.replace("-", "_")) in _SWITCHES:
            setattr(traits, switch, True)
            traits.risk = Risk.READ if word == "query" else traits.risk
        elif word in _NEEDS:
            traits.needs = _NEEDS[word]
        elif word == "installs":
            traits.needs, traits.operands = traits.needs or "network", ("package",)
        elif word.startswith("operands:"):
            traits.operands = _roles(word.partition(":")[2].split(","))
        elif word.startswith("here:"):
            (traits.here,) = _roles([word.partition(":")[2]])
        elif word[0] == "+" and word[1:].isdigit():
            traits.depth = int(word)
        else:
            risks, effects = ", ".join(Risk), ", ".join(Effect)
            raise ValueError(f"`{word}` is neither a risk ({risks}) nor an effect ({effects})")
    return traits


def _when(pattern: str, traits: str) -> When:
    places = pattern.split()
    return When(
        tuple(_choice(place) for place in places if place[0] not in "-!"),
        tuple(_choice(place) for place in places if place[0] == "-"),
        tuple(_choice(place[1:]) for place in places if place[0] == "!"),
        _traits(traits),
    )


def _choice(place: str) -> Choice:
    if place in ("...", "$"):
        return GAP if place == "..." else END
    words = place.split("|")
    globs = tuple(word for word in words if "*" in word or "[" in word)
    return Choice(frozenset(words).difference(globs), globs)
