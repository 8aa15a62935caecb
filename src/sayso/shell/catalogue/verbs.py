"""Judges a subcommand of a remote service's client by its verb, when no entry lists it."""

import re

from sayso.base.terms import Effect, Risk
from sayso.shell.catalogue.entry import Traits, Written


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


_DESTROYS = _words(
    "delete del destroy purge remove rm rb rmi drop terminate uninstall erase wipe prune truncate "
    "flush deregister deprovision teardown nuke unpublish yank reset clear empty deletion forget "
    "undefine expire"
)
_CHANGES = _words(
    "create update put set unset add apply deploy publish upload patch edit modify start stop "
    "restart reboot scale resize attach detach enable disable invoke send import restore rollback "
    "promote tag untag associate disassociate authorize revoke register cancel merge rename move "
    "mv mb replace rotate submit execute trigger install upgrade grant insert write push up swap "
    "suspend resume pause redeploy provision migrate change copy cp assign deallocate allocate "
    "launch reconcile poweroff shutdown failover accept reject mirror"
)
_READS = _words(
    "get list ls describe show view status logs log tail info inspect search query scan head "
    "lookup filter read wait whoami version help history top explain diff validate ps check "
    "analyze snapshots stats"
)
_QUERIES = _words(
    "get list ls describe show view status logs log tail info whoami version history top search "
    "lookup ps"
)
_ACTS = _words("run call exec ssh sftp console connect shell open local proxy dev test signal fire")
_SECRETS = re.compile(
    r"(^|[-: ])(secrets?|passwords?|tokens?|credentials?|keys|api-key|connection-strings?"
    r"|appsettings|env|variables?|kubeconfig|publishing-profiles|kv)($|[-: ])"
)
_LISTS_VALUES = re.compile(
    r"(account|cosmosdb|authorization-rule) keys|appsettings|connection-string|^variables? |env:"
)
_DATABASE = re.compile(
    r"(^|[-: ])(db|dbs|databases?|sql|rds|dynamodb|redshift|spanner|bigtable|firestore|cosmosdb"
    r"|postgres|mysql|pg|d1|redis|elasticache|tables?)($|[-: ])"
)


def by_verb(operands: list[str], loose: set[int], entry: Written) -> tuple[Traits, int] | None:
    """What the words say, and how many say it. The first `entry.skip` are never verbs."""
    nouns = entry.skip
    verdicts: list[tuple[Traits, int]] = []
    for index, word in enumerate(operands[nouns:12], nouns):
        parts = re.split(r"[-:_]", word.removeprefix("batch-").removeprefix("admin-"))
        verbs = {parts[0], parts[-1]} if ":" in word else {parts[0]}
        # After a verb come names, where only a whole word counts: `gcloud logging logs delete`.
        named = any(end - 1 not in loose for _, end in verdicts)
        compound = not named and not _DESTROYS.isdisjoint(parts) and verbs.isdisjoint(_READS)
        if word in _DESTROYS or compound:
            return _destroying(operands[: index + 1]), index + 1
        changes = verbs & _CHANGES or word.startswith(("run-", "release-"))
        if word in _CHANGES or (changes and not named):
            verdicts.insert(0, (Traits(Risk.EXECUTE, (Effect.EXTERNAL_CHANGE,)), index + 1))
        elif not named and verbs & _READS:
            verdicts.append((_reading(operands, index, loose, entry), index + 1))
    return verdicts[0] if verdicts else None


def _reading(operands: list[str], verb: int, loose: set[int], entry: Written) -> Traits:
    words = operands[: verb + 1]
    lists_names = words[-1] in ("list", "ls") and not _LISTS_VALUES.search(" ".join(words))
    about_names = bool(entry.skip) and words[-1].startswith(("list-", "describe-"))
    if _SECRETS.search(" ".join(words[entry.skip :])) and not (lists_names or about_names):
        return Traits(Risk.EXECUTE, secret=True)
    if entry.skip:  # as for aws, whose verb has a fixed place
        first = words[-1].partition("-")[0]
        names_a_file = first == "get" and not loose.issuperset(range(verb + 1, len(operands)))
        sure = verb == entry.skip and first in {*_QUERIES, "head", "scan", "query"}
        sure = sure and not names_a_file
    else:
        # After a verb that is not known, `list` may be a name or a command to run.
        sure = words[-1].rpartition(":")[2] in _QUERIES and _ACTS.isdisjoint(words[verb > 1 : -1])
    return Traits(Risk.READ, query=True) if sure and entry.queries else Traits(Risk.EXECUTE)


def destroying_word(operands: list[str]) -> str | None:
    """A leading word such as `delete` or `db:drop`."""
    leading = (word for word in operands[:3] if re.fullmatch(r"[a-z:_-]+", word))
    return next((w for w in leading if not _DESTROYS.isdisjoint(re.split(r"[-:_]", w))), None)


def _destroying(words: list[str]) -> Traits:
    database = (Effect.DATABASE_DESTROY,) if _DATABASE.search(" ".join(words)) else ()
    return Traits(Risk.DESTRUCTIVE, (Effect.EXTERNAL_CHANGE, *database))
